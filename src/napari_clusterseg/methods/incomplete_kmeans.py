"""Incomplete k-means with category optimisation. docs/methods/incomplete-kmeans.md has the algorithm."""

import math
from typing import ClassVar, Literal

import numpy as np

from ..classify.base import Outputs
from ..classify.nearest_centre import CentreCosts, NearestCentre
from ..classify.potts import Potts
from ..clustering.points import WeightedPoints
from ..core.frozen import setting
from ..core.job import Job
from ..features.choosing.training_data import TrainingData
from ..features.tile import FeatureTile
from ..tiling.grid import Extent
from ..tiling.masked_image import RelativeSpacing, halo_of
from .base import FINAL, FitResult, Method
from .centre_fitting import converge, histogram, with_rims

_WINDOW_RADIUS = 4
_SHARE_TO_KEEP = 30 / 81
_STILL = 1e-5  # centres that move by less have converged


class IncompleteKMeans(Method):
    """K-means on a histogram, which leaves doubtful pixels to a vote of their neighbours. The fastest method."""

    slug = "incomplete-kmeans"
    title = "Incomplete k-means"
    stages = class_stages = ("incomplete clusters", "completed clusters", FINAL)
    paper: ClassVar[dict[str, object]] = {"colour": "hsv", "radius_rule": "mean", "vote": "window", "bins": 32}

    radius_rule: Literal["none", "nearest", "mean", "overall"] = setting(
        "none",
        "Radius rule",
        "Fit each centre only on the values near it: within half its distance to the nearest centre, half its "
        "mean distance to the others, or half the overall mean. None uses every value.",
    )
    vote: Literal["weighted", "window"] = setting(
        "weighted", "Vote", "Weighted keeps thin lines and small objects. Window is a 9 × 9 majority that erases them."
    )
    keep_decided: bool = setting(
        True,
        "Keep decided",
        "Start the vote from the pixels that are already decided. Off starts every pixel from its smoothed value.",
    )
    bins: int | None = setting(None, "Bins", "Histogram cells along each feature.", ge=2, le=1024)

    def fit(self, data: TrainingData, job: Job) -> FitResult:
        cells = histogram(data.sample, self.bins)

        def cut(count: int, job: Job) -> NearestCentre:
            if self.radius_rule == "none":
                starts = cells.sqrt_weighted().random_starts(count)
                centres, converged = converge(starts, cells, count, self.max_iterations, data)
            else:
                centres, converged = self._cluster_incompletely(cells, count)
            self.note_if_unconverged(converged, job)
            classifier = NearestCentre.dark_to_bright(centres, data.sample)
            return with_rims(classifier, data.sample) if self.radius_rule == "none" else classifier

        return FitResult(cut)

    def _cluster_incompletely(self, cells: WeightedPoints, count: int) -> tuple[np.ndarray, bool]:
        centres = cells.maximin(count, 1.0)
        for _ in range(self.max_iterations):
            decided, before = in_one_box(cells.features, centres, self.radius_rule), centres.copy()
            for number in np.unique(decided[decided > 0]):
                members = decided == number
                centres[number - 1] = np.average(cells.features[:, members], axis=1, weights=cells.weights[members])
            if np.abs(centres - before).max() < _STILL:
                return centres, True
        return centres, False

    def halo(self, spacing: RelativeSpacing) -> Extent:
        return halo_of(_WINDOW_RADIUS, spacing) if self.vote == "window" else super().halo(spacing)

    def label(self, potts: Potts) -> Outputs:
        costs, tile = potts.costs, potts.costs.tile
        assert isinstance(costs, CentreCosts)

        def incomplete() -> np.ndarray:
            if self.radius_rule == "none":
                return potts.decided
            return tile.masked(in_one_box(tile.smooth, costs.centres.centres, self.radius_rule))

        def completed() -> np.ndarray:
            if self.radius_rule == "none":
                return potts.completed
            decided = incomplete()
            return np.where(decided, decided, costs.first_guess)

        def optimized() -> np.ndarray:
            if self.vote == "window":
                return window_vote(completed() * tile.present(), tile, costs.centres.numbers[-1])
            return potts.smoothed(completed() if self.keep_decided or self.radius_rule != "none" else None)

        return dict(zip(self.stages, (incomplete, completed, optimized), strict=True))


def radii(centres: np.ndarray, rule: str) -> np.ndarray:
    """Each centre's radius, by the paper's equation 3 (nearest), 4 (mean) or 5 (overall)."""
    count = len(centres)
    if count == 1:
        return np.array([math.inf])
    gaps = np.linalg.norm(centres[:, None] - centres, axis=2)[~np.eye(count, dtype=bool)].reshape(count, -1)
    return {"nearest": gaps.min(axis=1), "mean": gaps.mean(axis=1), "overall": np.full(count, gaps.mean())}[rule] / 2


def in_one_box(features: np.ndarray, centres: np.ndarray, rule: str) -> np.ndarray:
    """The number of the one centre whose box holds each value; 0 where none or several do."""
    boxes, number = np.zeros((2, features.shape[1]), np.uint8)
    for index, (centre, radius) in enumerate(zip(centres, radii(centres, rule), strict=True)):
        inside = (np.abs(features - centre[:, None]) <= radius).all(axis=0)
        boxes += inside
        number[inside] = index + 1
    return np.where(boxes == 1, number, 0)


def window_vote(labels: np.ndarray, tile: FeatureTile, count: int) -> np.ndarray:
    """A pixel keeps a label that fills over 30/81 of its window; any other takes the commonest."""
    from scipy.ndimage import uniform_filter

    labels = labels.reshape(tile.batch.dims)
    sides = (1, *(2 * radius + 1 for radius in halo_of(_WINDOW_RADIUS, tile.batch.relative_spacing)))
    own, most, voters = np.zeros((3, *labels.shape))
    commonest = labels
    for label in range(1, count + 1):
        votes = np.rint(uniform_filter(labels == label, sides, np.float32) * math.prod(sides))
        own, voters = np.where(labels == label, votes, own), voters + votes
        commonest, most = np.where(votes > most, np.uint8(label), commonest), np.maximum(votes, most)
    keeps = (own > _SHARE_TO_KEEP * voters + 1e-9) | (own == most) | (labels == 0)
    return np.where(keeps, labels, commonest).ravel()

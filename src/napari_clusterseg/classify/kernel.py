"""The kernel classifier of the seeded method, and the local term by which a seed mends like pixels near it."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import model_validator

from ..clustering.points import least_squares
from ..core.cached import cached_property
from ..core.frozen import Floats, Matrix, Numbers
from ..features.sampling.seed_sample import SeedSample
from ..features.tile import FeatureTile
from ..kernels.discriminants import winners
from ..kernels.kernel_sums import AT_ONCE, REACH, add_local_means, distance_to_nth, kernel_scores
from ..kernels.lanes import WIDTH
from ..kernels.memory import aligned
from ..tiling.masked_image import RelativeSpacing
from .base import IMPOSSIBLE, Classifier, Costs
from .nearest_centre import MOST_CENTRES, discriminants_of

SHARPNESS = 6.0  # nats for each unit of score
_NEIGHBOUR_SHARE = 0.4  # of the vote's strength: the features have already pooled the neighbourhood
_NTH, _WIDEST, _NARROWEST = 6, 40.0, 4.0  # a seed's radius is the distance to its nth neighbour, within these pixels
_LOCAL_LIKENESS = 1.5  # distances in feature space count so many times as much in the local term
_INERTIA = 0.15  # the weight of leaving a pixel as it is, against 1 for a seed on that very pixel
_PEAK, _PEAK_WIDTH = 8.0, 3.0  # within about so many pixels, a seed outweighs so many further off
_LEAD = 0.6  # the score by which a seed's own class is to lead at the seed
_GAIN = 1.4  # makes up for the seeds around one, which dilute it


class KernelClassifier(Classifier):
    """A class scores the sum of its `weights` times exp(−distance) from each of the `centres`, plus its bias.

    Centres lie in the space of (feature − mean) × scale.
    """

    kind = "kernel"
    means: Floats
    scales: Floats
    initial: Matrix  # the clusters that competed to become the centres
    centres: Matrix
    weights: Matrix  # (centre, class)
    biases: Floats
    classes: Numbers

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        widths = {len(self.means), len(self.scales), self.centres.shape[1], self.initial.shape[1]}
        is_whole = self.weights.shape == (len(self.centres), len(self.classes)) and len(self.biases) == len(
            self.classes
        )
        if len(widths) > 1 or not is_whole or max(len(self.centres), len(self.initial)) > MOST_CENTRES:
            raise ValueError("its centres and their weights do not fit together")
        return self

    @property
    def numbers(self) -> list[int]:
        return self.classes.tolist()

    def takes(self, n_features: int) -> bool:
        return len(self.means) == n_features

    def scaled(self, features: np.ndarray) -> np.ndarray:
        return (features - self.means[:, None]) * self.scales[:, None]

    def nearest_among(self, centres: np.ndarray, features: np.ndarray) -> np.ndarray:
        """The number, from 1, of each point's nearest. The scaling is moved from the points into the discriminants."""
        lines, owners = discriminants_of(centres, np.arange(len(centres)) + 1)
        lines[:, :-1] *= self.scales
        lines[:, -1] -= lines[:, :-1] @ self.means
        winners(features, lines, owners, numbers := aligned(features.shape[1:], np.uint8))
        return numbers

    def misfits(self, features: np.ndarray) -> np.ndarray:
        return least_squares(self.scaled(features), self.centres)

    def scores(self, features: np.ndarray, valid: np.ndarray | None = None) -> np.ndarray:
        """As (class, point). They mean nothing at points that are not `valid`."""
        spare = ((0, -len(self.centres) % AT_ONCE), (0, 0))
        centres, weights = np.pad(self.centres, spare), np.pad(self.weights, spare)
        out = aligned((len(self.classes), features.shape[1]))
        valid, run = np.empty(0, bool) if valid is None else valid, aligned((len(features) * WIDTH,))
        kernel_scores(features, self.means, self.scales, centres, weights, valid, run, out)
        out += self.biases[:, None]
        return out

    def costs(self, tile: FeatureTile, local: "LocalTerm | None" = None) -> "KernelCosts":
        return KernelCosts(tile, self, local)


@dataclass(frozen=True, eq=False)
class LocalTerm:
    """What the classifier still gets wrong at the seeds of one image. It is no part of a model."""

    seeds: SeedSample
    places: np.ndarray  # rows of (z, y, x, radius, weight), in the finest pixels
    features: np.ndarray
    residuals: np.ndarray  # (seed, class)

    @classmethod
    def of(cls, classifier: KernelClassifier, seeds: SeedSample, spacing: RelativeSpacing) -> Self:
        features = np.ascontiguousarray(seeds.features.T)
        scores, own = classifier.scores(features), classifier.classes[:, None] == seeds.numbers
        # Each rival is pushed down until the seed's class leads it. One that is further behind is left alone.
        residuals = -np.maximum(_LEAD + scores - (scores * own).sum(axis=0), 0) * ~own * np.float32(_GAIN)
        places, radii = seeds.where[:, 1:] * _lengths(spacing), np.empty(len(seeds.where))
        for frame in np.unique(seeds.where[:, 0]):
            here = seeds.where[:, 0] == frame
            distance_to_nth(places[here], _NTH, found := np.empty(np.count_nonzero(here)))
            radii[here] = found.clip(_NARROWEST, _WIDEST)
        places = np.column_stack([places, radii, seeds.independence()])
        scaled = np.ascontiguousarray(classifier.scaled(features).T * np.float32(_LOCAL_LIKENESS))
        return cls(seeds, places, scaled, np.ascontiguousarray(residuals.T, np.float32))

    def add_to(self, scores: np.ndarray, tile: FeatureTile, classifier: KernelClassifier) -> None:
        box, lengths = tile.batch.box, _lengths(tile.batch.relative_spacing)
        places = self.places - (*(box.start * lengths), 0, 0)
        reach = REACH * places[:, 3:4]
        near = (self.seeds.where[:, 0] == box.frame) & (
            (places[:, :3] > -reach) & (places[:, :3] < box.shape * lengths + reach)
        ).all(1)
        scales = classifier.scales * np.float32(_LOCAL_LIKENESS)
        if near.any():
            add_local_means(
                tile.features, classifier.means, scales, np.array(box.shape), lengths,
                self.features[near], places[near], self.residuals[near], _INERTIA,
                (_PEAK * _PEAK_WIDTH**2, _PEAK_WIDTH**2),
                aligned((len(tile.features) * WIDTH,)), scores,
            )  # fmt: skip


def _lengths(spacing: RelativeSpacing) -> np.ndarray:
    """Of a pixel. Planes that are kept apart lie beyond any seed's reach."""
    return np.array([2 * REACH * _WIDEST if math.isinf(length) else length for length in spacing])


class KernelCosts(Costs):
    def __init__(self, tile: FeatureTile, classifier: KernelClassifier, local: LocalTerm | None) -> None:
        super().__init__(tile)
        self.classifier, self.local, self.neighbour_share = classifier, local, _NEIGHBOUR_SHARE

    @cached_property
    def _nats(self) -> np.ndarray:
        classifier, tile = self.classifier, self.tile
        scores = classifier.scores(tile.features, tile.valid)
        if self.local and len(tile.batch.corners) == 1:
            self.local.add_to(scores, tile, classifier)
        scores *= np.float32(-SHARPNESS)
        if len(scores) == classifier.classes[-1]:
            return scores
        nats = np.full((classifier.classes[-1], scores.shape[1]), IMPOSSIBLE)
        nats[classifier.classes - 1] = scores
        return nats

    def nats(self) -> np.ndarray:
        return self._nats

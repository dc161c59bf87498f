"""The histogram that fits start from, and the last refinement of their centres."""

import numpy as np

from ..classify.nearest_centre import NearestCentre
from ..clustering.points import WeightedPoints
from ..features.choosing.intensity import is_mostly_dark
from ..features.choosing.training_data import TrainingData
from ..features.sampling.pixel_sample import PixelSample
from ..features.steps.log_compression import LogCompression
from ..features.steps.ridges import Ridges
from ..features.steps.stain_unmixing import StainUnmixing

_STEEP, _STEEPEST, _CHANGE, _LEAST_BLUR = 10, 4, 0.3, 0.3  # see `purity`
_RARE, _COMMON, _OPPOSITE = 0.05, 5, -0.7  # a share; times that; the cosine between the ways to two common classes
_FEW_ROUNDS, _RIDGE_ROUNDS, _ALL_ROUNDS = 2, 3, 30


def histogram(sample: PixelSample, bins: int | None = None) -> WeightedPoints:
    points = WeightedPoints.of(sample.smooth, purity(sample))
    return points.binned(points.side(bins))


def purity(sample: PixelSample) -> np.ndarray:
    """Near 0 for the mixed values on a border, which would take a class from a rare phase, and near 1 for the rest.

    Those lie on a steep slope that smoothing does not change. A thin line has a slope too, but smoothing flattens it.
    """
    tile = sample.sources[0][0]
    if not tile.smoothing or tile.smoothing < _LEAST_BLUR * tile.batch.lengths.max(initial=0):
        return np.ones(len(sample))  # across an axis that is not smoothed, the two cannot be told apart
    steps, changes = sample.smooth_differences.sum(axis=0), ((sample.raw - sample.smooth) ** 2).sum(axis=0)
    usual = (
        _STEEP * np.partition(steps, len(steps) // 2)[len(steps) // 2]
        + _CHANGE / min(tile.smoothing, 1) ** 3 * changes
        + 1e-20
    )
    return np.maximum(1 - (steps / usual) / _STEEPEST, 1e-6) / (1 + np.minimum(steps / usual, _STEEPEST) ** 2)


def converge(
    starts: list[np.ndarray], cells: WeightedPoints, count: int, rounds: int, data: TrainingData
) -> tuple[np.ndarray, bool]:
    """Converge from the best of `starts` with rare values favoured, then lean back to the true counts.

    Two rounds of that keep a rare tissue from being swallowed. Over a dark background the rare values are
    only the tail of the objects, so there it runs to the end.
    """
    starts = [centres for centres in starts if len(centres) == count]
    centres, converged = cells.sqrt_weighted().best_centres(count, rounds, starts)
    cells.refine(centres, _leaning_rounds(data))
    return centres, converged


def _leaning_rounds(data: TrainingData) -> int:
    if data.extractor.find(Ridges):
        return _RIDGE_ROUNDS
    is_compressed = data.extractor.find(LogCompression) and not data.extractor.find(StainUnmixing)
    return _ALL_ROUNDS if is_compressed or is_mostly_dark(data.sample.smooth).all() else _FEW_ROUNDS


def with_rims(classifier: NearestCentre, sample: PixelSample) -> NearestCentre:
    """With the classes' shares, if a rare one lies between two common ones and would take their borders."""
    if len(classifier.centres) < 3:
        return classifier
    shares = np.bincount(classifier.classes_of(sample.smooth) - 1, purity(sample), classifier.numbers[-1])
    shares, centres = shares / shares.sum() + 1e-6, classifier.centres
    for rare in np.flatnonzero(shares < _RARE):
        gaps = centres[shares > _COMMON * shares[rare]] - centres[rare]
        lengths = np.linalg.norm(gaps, axis=1) + 1e-30
        if (gaps @ gaps.T < _OPPOSITE * np.outer(lengths, lengths)).any():
            return classifier.replace(shares=shares)
    return classifier

"""The histogram that fits start from, and the last refinement of their centres."""

import numpy as np

from ..clustering.points import WeightedPoints
from ..features.choosing.intensity import is_mostly_dark
from ..features.choosing.training_data import TrainingData
from ..features.sampling.pixel_sample import PixelSample
from ..features.steps.log_compression import LogCompression
from ..features.steps.stain_unmixing import StainUnmixing

_FEW_ROUNDS, _ALL_ROUNDS = 2, 30


def histogram(sample: PixelSample, bins: int | None = None) -> WeightedPoints:
    points = WeightedPoints.of(sample.smooth)
    return points.binned(points.side(bins))


def converge(
    starts: list[np.ndarray], cells: WeightedPoints, count: int, rounds: int, data: TrainingData
) -> tuple[np.ndarray, bool]:
    """Converge from the best of `starts` with rare values favoured, then lean back to the true counts.

    Two rounds of that keep a rare tissue from being swallowed. Over a dark background the rare values are
    only the tail of the objects, so there it runs to the end.
    """
    starts = [centres for centres in starts if len(centres) == count]
    centres, converged = cells.sqrt_weighted().best_centres(count, rounds, starts)
    cells.refine(centres, _ALL_ROUNDS if _has_dark_background(data) else _FEW_ROUNDS)
    return centres, converged


def _has_dark_background(data: TrainingData) -> bool:
    is_compressed = data.extractor.find(LogCompression) and not data.extractor.find(StainUnmixing)
    return bool(is_compressed or is_mostly_dark(data.sample.smooth).all())

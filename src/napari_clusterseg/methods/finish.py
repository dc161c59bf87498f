"""The histogram that fits start from, and the last refinement of their centres."""

import numpy as np

from ..features.sample import PixelSample
from ..features.study import Study
from .base import Method
from .points import WeightedPoints


def histogram(sample: PixelSample, bins: int | None = None) -> WeightedPoints:
    points = WeightedPoints.of(sample.smooth)
    return points.pooled(points.side(bins))


def finish(starts: list[np.ndarray], cells: WeightedPoints, count: int, method: Method, study: Study) -> np.ndarray:
    centres, converged = converge(starts, cells, count, method.max_iterations, study)
    method.note_if_unconverged(study, converged)
    return centres


def converge(
    starts: list[np.ndarray], cells: WeightedPoints, count: int, rounds: int, study: Study
) -> tuple[np.ndarray, bool]:
    """Converge from the best of `starts` with rare values favoured, then lean back to the true counts.

    Two rounds of that keep a rare tissue from being swallowed. Over a dark background the rare values are
    only the tail of the objects, so there it runs to the end.
    """
    starts = [centres for centres in starts if len(centres) == count]
    centres, converged = cells.levelled().best_centres(count, rounds, starts)
    cells.refine(centres, 30 if study.is_tailed else 2)
    return centres, converged

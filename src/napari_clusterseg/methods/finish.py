"""The histogram that fits start from, and the last refinement of their centres."""

import numpy as np

from ..features.sample import Sample
from ..features.study import Study
from ..features.tone import is_mostly_dark
from .base import Method
from .points import Points


def histogram(sample: Sample, bins: int | None = None) -> Points:
    points = Points.of(sample.smooth)
    return points.pooled(points.side(bins))


def finish(centres: np.ndarray, cells: Points, count: int, method: Method, study: Study) -> np.ndarray:
    """Converge with rare values favoured, then lean back towards the true counts.

    Two rounds of that keep a rare tissue from being swallowed. Over a dark background the rare values are
    only the tail of the objects, so there it runs to the end.
    """
    if len(centres) < count:
        centres = cells.levelled().spaced(count, 2.0)
    method.note_if_unconverged(study, cells.levelled().refine(centres, method.max_iterations)[1])
    tailed = study.space.knees is not None or is_mostly_dark(study.sample.smooth).all()
    cells.refine(centres, 30 if tailed else 2)
    return centres

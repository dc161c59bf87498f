"""Ward's merge tree over weighted points."""

from dataclasses import dataclass

import numpy as np

from ..kernels.trees import ward
from ..tiling.components import joined
from .points import WeightedPoints


@dataclass(frozen=True, eq=False)
class Dendrogram:
    points: WeightedPoints
    merges: np.ndarray
    costs: np.ndarray  # in the order of `merges`

    @classmethod
    def of(cls, points: WeightedPoints) -> "Dendrogram":
        merges, costs = np.empty((points.count - 1, 2), np.int32), np.empty(points.count - 1)
        ward(np.array(points.features.T, float, order="C"), points.weights.astype(float), merges, costs)
        return cls(points, merges, costs)

    def groups(self, count: int) -> np.ndarray:
        return joined(self.points.count, self.merges[: max(0, self.points.count - count)])

    def centres(self, count: int) -> np.ndarray:
        return np.ascontiguousarray(self.points.grouped(self.groups(count), count).features.T)

"""Ward's merge tree over weighted points."""

from dataclasses import dataclass

import numpy as np

from ..kernels.trees import ward
from ..tiling.components import joined
from .points import WeightedPoints, nearest

_ROUNDS, _SETTLED = 50, 1e-5  # of k-means; the relative fall in its error at which it stops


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

    def consolidated(self, count: int) -> np.ndarray:
        """The groups after k-means from their centres, which undoes the chance in the order of the early merges."""
        self.points.refine(centres := self.centres(count), _ROUNDS, _SETTLED)
        return np.unique(nearest(self.points.features, centres), return_inverse=True)[1]

    def with_consolidated_forks(self, levels: int) -> "Dendrogram":
        """The same for each fork of the top `levels`, so that the cuts stay nested. Each branch is then merged anew."""
        if not levels or self.points.count < 3 or not (sides := self.consolidated(2)).any():
            return self
        merges, costs, (features, weights) = [], [], self.points
        for branch in (np.flatnonzero(sides == side) for side in (0, 1)):
            tree = Dendrogram.of(WeightedPoints.of(features[:, branch], weights[branch]))
            tree = tree.with_consolidated_forks(levels - 1)
            merges, costs = [*merges, *branch[tree.merges]], [*costs, *tree.costs]
        merges.append((sides.argmin(), sides.argmax()))
        costs.append(max([*costs, *Dendrogram.of(self.points.grouped(sides, 2)).costs]))
        order = np.argsort(costs, kind="stable")
        return Dendrogram(self.points, np.array(merges, np.int32)[order], np.array(costs)[order])

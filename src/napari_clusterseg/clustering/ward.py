"""Ward's merge tree over weighted points."""

from dataclasses import dataclass

import numpy as np

from ..kernels.trees import ward
from ..tiling.components import joined
from .points import WeightedPoints, nearest

_ROUNDS, _SETTLED = 50, 1e-5  # of k-means; the relative fall in its error at which it stops
_JUDGED_CUTS, _WORSE = 4, 1.1  # a fork is left alone if the error of one of so many cuts would grow by this factor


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
        (features, weights), branches = self.points, [np.flatnonzero(sides == side) for side in (0, 1)]
        parts = (Dendrogram.of(WeightedPoints.of(features[:, branch], weights[branch])) for branch in branches)
        left, right = (part.with_consolidated_forks(levels - 1) for part in parts)
        merges = np.vstack([branches[0][left.merges], branches[1][right.merges], [sides.argmin(), sides.argmax()]])
        costs = np.concatenate([left.costs, right.costs, Dendrogram.of(self.points.grouped(sides, 2)).costs])
        costs[-1] = costs.max()
        order = np.argsort(costs, kind="stable")
        tree = Dendrogram(self.points, merges[order].astype(np.int32), costs[order])
        # Two halves may run through the middle one of three classes, which the next cuts then cannot make whole.
        return tree if (tree._errors() <= _WORSE * self._errors()).all() else self

    def _errors(self) -> np.ndarray:
        """The squared error of the cuts into 2, 3 and a few more groups."""
        return self.costs.cumsum()[-_JUDGED_CUTS - 1 : -1]

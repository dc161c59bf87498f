"""Weighted points, and k-means on them."""

from typing import NamedTuple

import numpy as np

from ..kernels import cells, kmeans
from ..kernels import nearest as nearest_kernel
from ..kernels.sums import add_up

_DRAWS = np.random.default_rng(0).random((8, 256))
_BINS = {1: 128, 2: 40, 3: 20}
_CLOSE_ENOUGH = 2e-3  # the relative fall in squared error at which a start is judged


class WeightedPoints(NamedTuple):
    planes: np.ndarray  # (feature, point), float32
    weights: np.ndarray

    @classmethod
    def of(cls, planes: np.ndarray, weights: np.ndarray | None = None) -> "WeightedPoints":
        weights = np.ones(planes.shape[1]) if weights is None else weights
        return cls(np.ascontiguousarray(planes, np.float32), np.ascontiguousarray(weights, np.float32))

    @property
    def count(self) -> int:  # type: ignore[override]
        return len(self.weights)

    def levelled(self) -> "WeightedPoints":
        """With the square roots of the weights, so that a dominant background does not take every centre."""
        return WeightedPoints(self.planes, np.sqrt(self.weights))

    def side(self, bins: int | None = None) -> float:
        """The side of a cubic cell that cuts the widest feature into `bins`."""
        widest = float((self.planes.max(axis=1) - self.planes.min(axis=1)).max())
        return widest / (bins or _BINS.get(len(self.planes), 10)) or 1.0

    def pooled(self, side: float | None = None) -> "WeightedPoints":
        """The occupied cells of a histogram, each at the mean of its points."""
        groups = np.empty(self.count, np.int32)
        count = cells.find_cells(self.planes, side or self.side(), groups)
        return self.grouped(groups, count)

    def grouped(self, groups: np.ndarray, count: int) -> "WeightedPoints":
        """The mean and weight of each group that has any."""
        sums = np.zeros((count, len(self.planes) + 1))
        add_up(self.planes, self.weights, groups.astype(np.int32, copy=False), sums)
        sums = sums[sums[:, -1] > 0].T
        return WeightedPoints.of(sums[:-1] / sums[-1], sums[-1])

    def scattered(self, count: int, start: int = 0) -> np.ndarray:
        """`count` centres by k-means++, the same on every run."""
        centres = np.empty((count, len(self.planes)), np.float32)
        kmeans.scatter_centres(self.planes, self.weights, _DRAWS[start], centres)
        return centres

    def random_starts(self, count: int) -> list[np.ndarray]:
        return [self.scattered(count, start) for start in range(3)]

    def spaced(self, count: int, power: float) -> np.ndarray:
        """`count` centres by density and distance, from the heaviest points."""
        heaviest = np.argsort(-self.weights, kind="stable")[np.arange(count) % self.count]
        centres = np.ascontiguousarray(self.planes.T[heaviest])
        kmeans.space_centres(self.planes, self.weights, power, centres)
        return centres

    def refine(self, centres: np.ndarray, rounds: int, tolerance: float = _CLOSE_ENOUGH) -> tuple[float, bool]:
        return kmeans.lloyd(self.planes, self.weights, centres, rounds, tolerance)

    def quantised(self, count: int, rounds: int = 2) -> np.ndarray:
        """Up to `count` distinct centres that cover the points."""
        centres = self.scattered(min(count, self.count))
        self.refine(centres, rounds)
        return np.unique(centres, axis=0)

    def best_centres(self, count: int, rounds: int, starts: list[np.ndarray] | None = None) -> tuple[np.ndarray, bool]:
        """The best of `starts` (by default, three random ones) and a spaced one, and whether it converged."""
        starts = [*(self.random_starts(count) if starts is None else starts), self.spaced(count, 2.0)]
        outcomes = [self.refine(centres, rounds) for centres in starts]
        best = outcomes.index(min(outcomes))
        return starts[best], outcomes[best][1]


def nearest(planes: np.ndarray, centres: np.ndarray, owners: np.ndarray | None = None) -> np.ndarray:
    """For each pixel, the owner of the nearest centre; without `owners`, its index."""
    out = np.empty(planes.shape[1], np.uint8)
    owners = np.arange(len(centres), dtype=np.uint8) if owners is None else owners
    nearest_kernel.nearest(planes, np.ascontiguousarray(centres), owners, out)
    return out


def squared_distances(planes: np.ndarray, centres: np.ndarray, shapes: np.ndarray | None = None) -> np.ndarray:
    """As (cluster, point)."""
    gaps = planes - centres[:, :, None]
    return (gaps * (gaps if shapes is None else np.einsum("kab,kbp->kap", shapes, gaps))).sum(axis=1)

"""Weighted points, and k-means on them."""

from typing import NamedTuple

import numpy as np

from ..kernels import density, kmeans
from ..kernels import nearest as nearest_kernel
from ..kernels.sums import add_up

_DRAWS = np.random.default_rng(0).random((8, 256))
_BINS, _FEWEST_BINS = {1: 128, 2: 40, 3: 20}, 10  # along each feature, by the count of features
_FEW_FEATURES = 16  # of more, distances come from a product of matrices, which is quicker and less exact
_CLOSE_ENOUGH = 2e-3  # the relative fall in squared error at which a start is judged


class WeightedPoints(NamedTuple):
    features: np.ndarray  # (feature, point), float32
    weights: np.ndarray

    @classmethod
    def of(cls, features: np.ndarray, weights: np.ndarray | None = None) -> "WeightedPoints":
        weights = np.ones(features.shape[1]) if weights is None else weights
        return cls(np.ascontiguousarray(features, np.float32), np.ascontiguousarray(weights, np.float32))

    @property
    def count(self) -> int:  # type: ignore[override]
        return len(self.weights)

    def sqrt_weighted(self) -> "WeightedPoints":
        """With the square roots of the weights, so that a dominant background does not take every centre."""
        return WeightedPoints(self.features, np.sqrt(self.weights))

    def side(self, bins: int | None = None) -> float:
        """The side of a cubic cell that cuts the widest feature into `bins`."""
        widest = float((self.features.max(axis=1) - self.features.min(axis=1)).max())
        return widest / (bins or _BINS.get(len(self.features), _FEWEST_BINS)) or 1.0

    def binned(self, side: float | None = None) -> "WeightedPoints":
        """The occupied cells of a histogram, each at the mean of its points."""
        groups = np.empty(self.count, np.int32)
        count = density.find_cells(self.features, side or self.side(), groups)
        return self.grouped(groups, count)

    def grouped(self, groups: np.ndarray, count: int) -> "WeightedPoints":
        """The mean and weight of each group that has any."""
        sums = np.zeros((count, len(self.features) + 1))
        add_up(self.features, self.weights, groups.astype(np.int32, copy=False), sums)
        sums = sums[sums[:, -1] > 0].T
        return WeightedPoints.of(sums[:-1] / sums[-1], sums[-1])

    def grouped_by_nearest(self, centres: np.ndarray) -> "WeightedPoints":
        return self.grouped(nearest(self.features, centres), len(centres))

    def kmeans_plus_plus(self, count: int, start: int = 0) -> np.ndarray:
        """`count` centres by k-means++, the same on every run."""
        centres = np.empty((count, len(self.features)), np.float32)
        kmeans.kmeans_plus_plus(self.features, self.weights, _DRAWS[start], centres)
        return centres

    def random_starts(self, count: int) -> list[np.ndarray]:
        return [self.kmeans_plus_plus(count, start) for start in range(3)]

    def maximin(self, count: int, power: float) -> np.ndarray:
        """`count` centres by density and distance, from the heaviest points."""
        heaviest = np.argsort(-self.weights, kind="stable")[np.arange(count) % self.count]
        centres = np.ascontiguousarray(self.features.T[heaviest])
        kmeans.maximin(self.features, self.weights, power, centres)
        return centres

    def refine(self, centres: np.ndarray, rounds: int, tolerance: float = _CLOSE_ENOUGH) -> tuple[float, bool]:
        return kmeans.lloyd(self.features, self.weights, centres, rounds, tolerance)

    def quantised(self, count: int, rounds: int = 2) -> np.ndarray:
        """Up to `count` distinct centres that cover the points."""
        centres = self.kmeans_plus_plus(min(count, self.count))
        self.refine(centres, rounds)
        return np.unique(centres, axis=0)

    def best_centres(self, count: int, rounds: int, starts: list[np.ndarray] | None = None) -> tuple[np.ndarray, bool]:
        """The best of `starts` (by default, three random ones) and a spaced one, and whether it converged."""
        starts = [*(self.random_starts(count) if starts is None else starts), self.maximin(count, 2.0)]
        outcomes = [self.refine(centres, rounds) for centres in starts]
        best = outcomes.index(min(outcomes))
        return starts[best], outcomes[best][1]


def nearest(features: np.ndarray, centres: np.ndarray, owners: np.ndarray | None = None) -> np.ndarray:
    """For each point, the owner of the nearest centre; without `owners`, its index."""
    out = np.empty(features.shape[1], np.uint8)
    owners = np.arange(len(centres), dtype=np.uint8) if owners is None else owners
    nearest_kernel.nearest(features, np.ascontiguousarray(centres), owners, out)
    return out


def least_squares(features: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Each point's squared distance from its nearest centre."""
    out = np.empty(features.shape[1], np.float32)
    nearest_kernel.least_squares(features, np.ascontiguousarray(centres, np.float32), out)
    return out


def squared_distances(features: np.ndarray, centres: np.ndarray, shapes: np.ndarray | None = None) -> np.ndarray:
    """As (cluster, point). `shapes` are each cluster's Mahalanobis matrix."""
    if shapes is None and len(features) > _FEW_FEATURES:
        lengths = np.einsum("fp,fp->p", features, features) + np.einsum("cf,cf->c", centres, centres)[:, None]
        return np.maximum(lengths - 2 * centres @ features, 0)
    gaps = features - centres[:, :, None]
    return (gaps * (gaps if shapes is None else np.einsum("kab,kbp->kap", shapes, gaps))).sum(axis=1)

"""Weighted k-means on a few thousand points, held as planes."""

import numpy as np

from .jit import kernel
from .lanes import HALF, WIDTH, fill, minimum, total, where
from .moves import load, load_half, store
from .nearest import squared_distance


@kernel
def _approach(points: np.ndarray, centres: np.ndarray, number: int, gaps: np.ndarray, owners: np.ndarray) -> None:
    """Hand centre `number` the points that lie nearer to it than `gaps` says."""
    for i in range(0, len(gaps), HALF):
        squares = squared_distance(points, i, centres, number)
        store(owners, i, where(squares < load_half(gaps, i), number, load_half(owners, i)))
        store(gaps, i, minimum(squares, load_half(gaps, i)))


@kernel
def _weighted_sum(values: np.ndarray, weights: np.ndarray) -> float:
    sums = fill(np.float32(0))
    for i in range(0, len(values), WIDTH):
        sums += load(values, i) * load(weights, i)
    return total(sums)


@kernel
def kmeans_plus_plus(points: np.ndarray, weights: np.ndarray, draws: np.ndarray, centres: np.ndarray) -> None:
    """k-means++, with a uniform draw for each centre."""
    gaps, owners = np.full(len(weights), 1, np.float32), np.empty(len(weights), np.uint8)
    for number in range(len(centres)):
        left, chosen = draws[number] * _weighted_sum(gaps, weights), 0
        while chosen < len(gaps) - 1 and left >= gaps[chosen] * weights[chosen]:
            left -= gaps[chosen] * weights[chosen]
            chosen += 1
        for feature in range(len(points)):
            centres[number, feature] = points[feature, chosen]
        if number == 0:
            gaps[:] = np.inf
        _approach(points, centres, number, gaps, owners)


@kernel
def maximin(points: np.ndarray, weights: np.ndarray, power: float, centres: np.ndarray) -> None:
    """Move each centre in turn to the point with the most weight × distance**`power` from the others."""
    gaps, owners = np.empty(len(weights), np.float32), np.empty(len(weights), np.uint8)
    for _ in range(10 if len(centres) > 1 else 0):
        moved = False
        for number in range(len(centres)):
            gaps[:] = np.inf
            for other in range(len(centres)):
                if other != number:
                    _approach(points, centres, other, gaps, owners)
            best, chosen = -1.0, 0
            for point in range(len(gaps)):
                claim = weights[point] * (gaps[point] if power == 2 else np.sqrt(gaps[point]))
                if claim > best:
                    best, chosen = claim, point
            for feature in range(len(points)):
                moved |= centres[number, feature] != points[feature, chosen]
                centres[number, feature] = points[feature, chosen]
        if not moved:
            break


@kernel
def lloyd(
    points: np.ndarray, weights: np.ndarray, centres: np.ndarray, rounds: int, tolerance: float
) -> tuple[float, bool]:
    """Refine `centres` in place. Returns the squared error, and whether it fell by under `tolerance`."""
    count, features = centres.shape
    gaps, owners = np.empty(len(weights), np.float32), np.zeros(len(weights), np.uint8)
    sums = np.empty((count, features + 1))
    before = np.inf
    for _ in range(rounds):
        gaps[:] = np.inf
        for number in range(count):
            _approach(points, centres, number, gaps, owners)
        error = _weighted_sum(gaps, weights)
        sums[:] = 0
        for point in range(len(weights)):
            for feature in range(features):
                sums[owners[point], feature] += weights[point] * points[feature, point]
            sums[owners[point], features] += weights[point]
        for number in range(count):
            for feature in range(features if sums[number, features] else 0):
                centres[number, feature] = sums[number, feature] / sums[number, features]
        if before - error <= tolerance * error:
            return error, True
        before = error
    return before, False

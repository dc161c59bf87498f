"""Mean shift among weighted points, each with a bandwidth of its own."""

import numpy as np

from .points import WeightedPoints, squared_distances


def adaptive_modes(points: WeightedPoints, share: float, steps: int) -> np.ndarray:
    """Where each point has got to after so many `steps`, as (feature, point).

    A point's bandwidth reaches as far as its nearest `share` of all the weight, so it is narrow where points are dense.
    """
    features, weights = points.features.astype(float), points.weights / points.weights.sum()
    squares = squared_distances(features, features.T)
    order = np.argsort(squares, axis=1)
    reached = np.maximum((np.cumsum(weights[order], axis=1) >= share).argmax(axis=1), min(1, points.count - 1))
    bandwidths = np.take_along_axis(squares, order, axis=1)[np.arange(points.count), reached] + 1e-12
    modes = features
    for _ in range(steps):
        pull = np.exp(-squared_distances(features, modes.T) / bandwidths) * weights / bandwidths + 1e-300
        modes = features @ (pull / pull.sum(axis=1, keepdims=True)).T
    return modes

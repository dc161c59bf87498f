"""Clusters that are chains of near points, such as curves and rings: the components of a neighbour graph."""

import numpy as np

from ..tiling.components import joined
from .points import WeightedPoints, squared_distances

_GAP = 1.3  # the shortest link that is cut, over the longest that is kept
_SMALLEST = 0.02  # of all the weight, in a chain
_MOST = 8


def separate_chains(points: WeightedPoints, count: int | None) -> np.ndarray | None:
    """The chain of each point, if the graph falls clearly into `count` of them or, without a count, into a few."""
    links, lengths = _spanning_tree(np.sqrt(squared_distances(points.features, points.features.T)))
    order = np.argsort(-lengths, kind="stable")
    for cuts in range(min(_MOST + (count or 0), len(order) - 1), 0, -1):
        if lengths[order[cuts - 1]] > _GAP * lengths[order[cuts]]:
            chains = joined(points.count, links[order[cuts:]])
            is_large = np.bincount(chains, points.weights) >= _SMALLEST * points.weights.sum()
            if is_large.sum() == count or (count is None and 1 < is_large.sum() <= _MOST):
                return np.where(is_large, np.cumsum(is_large) - 1, -1)[chains]
    return None


def _spanning_tree(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The links of the minimum spanning tree and their lengths, by Prim's algorithm."""
    count = len(distances)
    links, lengths = np.empty((count - 1, 2), np.int32), np.empty(count - 1)
    gaps, nearest, is_out, newest = np.full(count, np.inf), np.zeros(count, int), np.ones(count, bool), 0
    for link in range(count - 1):
        is_out[newest], gaps[newest] = False, np.inf
        closer = is_out & (distances[newest] < gaps)
        gaps[closer], nearest[closer] = distances[newest][closer], newest
        newest = int(gaps.argmin())
        links[link], lengths[link] = (nearest[newest], newest), gaps[newest]
    return links, lengths

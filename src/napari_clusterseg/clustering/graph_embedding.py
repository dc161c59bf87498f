"""The leading eigenvectors of a graph that joins points to their nearest neighbours, and to those that they touch."""

import numpy as np

from ..core.blas import one_blas_thread
from .points import WeightedPoints, squared_distances

_NEIGHBOURS = 8
_EVERYONE = 1e-3  # the weight of a faint edge between all points, so that no stray one is a cluster by itself


@one_blas_thread()
def graph_eigenvectors(points: WeightedPoints, contacts: np.ndarray, weight: float) -> np.ndarray:
    """Those of the normalised affinity matrix, as (vector, point), the leading one first.

    All the `contacts` together have this `weight`, against 1 for all the edges to neighbours.
    """
    shares, features = points.weights.astype(float) / points.weights.sum(), points.features.astype(float)
    squares = squared_distances(features, features.T)
    reach = np.sort(squares, axis=1)[:, min(_NEIGHBOURS, points.count // 4 + 1, points.count - 1)] + 1e-12
    # Each point's scale is the distance to its last neighbour (Zelnik-Manor and Perona, 2004).
    scaled = squares / np.sqrt(np.outer(reach, reach))
    near = np.where((squares <= reach) | (squares <= reach[:, None]), np.exp(-scaled), 0) * shares
    near *= (shares / near.sum(axis=1))[:, None]
    affinities = (near + near.T) / 2 + weight * contacts / (contacts.sum() or 1) + _EVERYONE * np.outer(shares, shares)
    degrees = affinities.sum(axis=1)
    return np.linalg.eigh(affinities / np.sqrt(np.outer(degrees, degrees)))[1].T[::-1]

"""Affinity propagation (Frey and Dueck, 2007)."""

import numpy as np

from ..kernels.spectral import propagate
from .points import WeightedPoints, squared_distances

_DAMPING = 0.9
_PATIENCE = 30  # rounds for which the exemplars must hold
_PREFERENCE = 0.0005  # what one more exemplar costs, as a share of the points' variance
_JITTER = 1e-9  # of the preference; it breaks ties


def find_exemplars(similarities: np.ndarray, preference: float, rounds: int) -> tuple[np.ndarray, bool]:
    """Which points are chosen, and whether the choice converged."""
    if len(similarities) == 1:
        return np.array([True]), True
    similarities = np.array(similarities, float, order="C")
    np.fill_diagonal(similarities, preference)
    similarities += _JITTER * abs(preference) * np.random.default_rng(0).random(similarities.shape)
    chosen = np.zeros(len(similarities), bool)
    return chosen, propagate(similarities, _DAMPING, rounds, _PATIENCE, chosen)


def weighted_exemplars(points: WeightedPoints, rounds: int) -> tuple[np.ndarray, bool]:
    """The same for weighted points, with a preference that leaves a few exemplars in each clear cluster."""
    features, shares = points.features.astype(float), points.weights / points.weights.sum()
    similarities = -shares[:, None] * squared_distances(features, features.T)
    return find_exemplars(similarities, _PREFERENCE * (shares @ similarities.sum(axis=0)) / 2, rounds)

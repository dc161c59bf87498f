"""Affinity propagation (Frey and Dueck, 2007)."""

import numpy as np

from ..kernels.spectral import propagate

_DAMPING = 0.9
_PATIENCE = 30  # rounds for which the exemplars must hold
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

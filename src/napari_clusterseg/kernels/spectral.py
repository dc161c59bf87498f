"""The Nyström embedding of any pixel, and affinity propagation."""

import numpy as np

from .jit import kernel
from .lanes import HALF, expm1, fill_half, minimum, root
from .moves import load_half, store
from .nearest import squared_distance


@kernel
def embed(
    features: np.ndarray, landmarks: np.ndarray, projection: np.ndarray, sums: np.ndarray, out: np.ndarray
) -> None:
    """unit(exp(−distance² to the landmarks) · `projection`), where `sums` adds up each of its columns.

    The nearest landmark's distance is taken off, which cancels and so prevents underflow. Affinities
    are held less 1, since under a wide kernel all that tells pixels apart is how far they fall short of it.
    """
    affinities = np.empty((len(landmarks), HALF), np.float32)
    for i in range(0, features.shape[1], HALF):
        least = fill_half(np.float32(np.inf))
        for landmark in range(len(landmarks)):
            squares = squared_distance(features, i, landmarks, landmark)
            least = minimum(squares, least)
            store(affinities, (landmark, 0), squares)
        for landmark in range(len(landmarks)):
            store(affinities, (landmark, 0), expm1(least - load_half(affinities, (landmark, 0))))
        length = fill_half(np.float32(1e-30))
        for vector in range(len(out)):
            value = fill_half(sums[vector])
            for landmark in range(len(landmarks)):
                value += load_half(affinities, (landmark, 0)) * projection[landmark, vector]
            length += value * value
            store(out, (vector, i), value)
        shrink = 1 / root(length)
        for vector in range(len(out)):
            store(out, (vector, i), load_half(out, (vector, i)) * shrink)


@kernel
def propagate(similarities: np.ndarray, damping: float, rounds: int, patience: int, exemplars: np.ndarray) -> bool:
    """Affinity propagation, with the preferences on the diagonal. True once `exemplars` held for `patience`."""
    count = len(similarities)
    responsibility, availability = np.zeros((count, count)), np.zeros((count, count))
    support, steady = np.empty(count), 0
    for _ in range(rounds):
        support[:] = 0
        for i in range(count):
            best, second, choice = -np.inf, -np.inf, 0
            for k in range(count):
                offer = availability[i, k] + similarities[i, k]
                if offer > second:
                    best, second, choice = (offer, best, k) if offer > best else (best, offer, choice)
            for k in range(count):
                fresh = similarities[i, k] - (second if k == choice else best)
                responsibility[i, k] = damping * responsibility[i, k] + (1 - damping) * fresh
                support[k] += responsibility[i, k] if i == k else max(responsibility[i, k], 0.0)
        steady, found = steady + 1, False
        for i in range(count):
            for k in range(count):
                fresh = (
                    support[k] - responsibility[i, k]
                    if i == k
                    else min(support[k] - max(responsibility[i, k], 0.0), 0.0)
                )
                availability[i, k] = damping * availability[i, k] + (1 - damping) * fresh
            chosen = availability[i, i] + responsibility[i, i] > 0
            if chosen != exemplars[i]:
                exemplars[i], steady = chosen, 0
            found |= chosen
        if found and steady >= patience:
            return True
    return False

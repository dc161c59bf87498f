"""Distances from pixels to centres."""

import numpy as np

from .jit import inlined, kernel
from .lanes import HALF, Lanes, fill_half, minimum, where
from .moves import load_half, store


@inlined
def squared_distance(features: np.ndarray, i: int, centres: np.ndarray, centre: int) -> Lanes:
    squares = fill_half(np.float32(0))
    for feature in range(len(features)):
        gap = load_half(features, (feature, i)) - centres[centre, feature]
        squares += gap * gap
    return squares


@kernel
def nearest(features: np.ndarray, centres: np.ndarray, owners: np.ndarray, out: np.ndarray) -> None:
    """The owner of the nearest centre, at each pixel."""
    for i in range(0, len(out), HALF):
        least, owner = fill_half(np.float32(np.inf)), fill_half(np.uint8(owners[0]))
        for centre in range(len(centres)):
            squares = squared_distance(features, i, centres, centre)
            owner = where(squares < least, owners[centre], owner)
            least = minimum(squares, least)
        store(out, i, owner)


@kernel
def least_squares(features: np.ndarray, centres: np.ndarray, out: np.ndarray) -> None:
    """The squared distance from the nearest centre, at each pixel."""
    for i in range(0, len(out), HALF):
        least = fill_half(np.float32(np.inf))
        for centre in range(len(centres)):
            least = minimum(squared_distance(features, i, centres, centre), least)
        store(out, i, least)

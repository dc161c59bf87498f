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
def nearest(
    features: np.ndarray, centres: np.ndarray, offsets: np.ndarray, owners: np.ndarray, out: np.ndarray
) -> None:
    """The owner of the centre whose squared distance plus offset is least, at each pixel."""
    for i in range(0, len(out), HALF):
        least, owner = fill_half(np.float32(np.inf)), fill_half(np.uint8(owners[0]))
        for centre in range(len(centres)):
            squares = squared_distance(features, i, centres, centre) + offsets[centre]
            owner = where(squares < least, owners[centre], owner)
            least = minimum(squares, least)
        store(out, i, owner)


@kernel
def distances(
    features: np.ndarray, centres: np.ndarray, offsets: np.ndarray, rows: np.ndarray, out: np.ndarray
) -> None:
    """Lower each centre's row of `out` to the squared distance from it, plus its offset."""
    for i in range(0, features.shape[1], HALF):
        for centre in range(len(centres)):
            squares = squared_distance(features, i, centres, centre) + offsets[centre]
            store(out, (rows[centre], i), minimum(squares, load_half(out, (rows[centre], i))))


@kernel
def unary_costs(
    features: np.ndarray,
    centres: np.ndarray,
    offsets: np.ndarray,
    owners: np.ndarray,
    gain: float,
    most: int,
    by_class: np.ndarray,
    out: np.ndarray,
) -> None:
    """How much worse each class fits than the best, times `gain` and up to `most`. `owners` is sorted.

    `by_class` is scratch space, HALF wide, for each row of `out`.
    """
    by_class[:] = np.inf
    for i in range(0, features.shape[1], HALF):
        least = own = fill_half(np.float32(np.inf))
        for centre in range(len(centres)):
            squares = squared_distance(features, i, centres, centre) + offsets[centre]
            own = minimum(squares, own) if centre and owners[centre] == owners[centre - 1] else squares
            least = minimum(squares, least)
            store(by_class, (owners[centre] - 1, 0), own)
        for row in range(len(out)):
            store(out, (row, i), minimum((load_half(by_class, (row, 0)) - least) * gain + 0.5, most))

"""Where points lie thickly: the occupied cells of a histogram, and a smooth density."""

import numpy as np

from .jit import kernel
from .lanes import HALF, exp, fill_half, total
from .moves import load_half
from .nearest import squared_distance


@kernel
def find_cells(points: np.ndarray, side: float, cells: np.ndarray) -> int:
    """Number each point's cubic cell, in order of first use, and return how many there are."""
    slots = 64
    while slots < 2 * len(cells):
        slots *= 2
    keys, numbers = np.empty(slots, np.int64), np.full(slots, -1, np.int32)
    count = 0
    for point in range(len(cells)):
        key = 0
        for feature in range(len(points)):
            key = key * 1_000_003 + int(np.floor(points[feature, point] / side))
        slot = ((key * 2_654_435_761) >> 16) & (slots - 1)
        while numbers[slot] >= 0 and keys[slot] != key:
            slot = (slot + 1) & (slots - 1)
        if numbers[slot] < 0:
            keys[slot], numbers[slot] = key, count
            count += 1
        cells[point] = numbers[slot]
    return count


@kernel
def density_at(places: np.ndarray, points: np.ndarray, weights: np.ndarray, width: float, out: np.ndarray) -> None:
    """The weight of the points around each row of `places`, under a Gaussian of `width`."""
    for place in range(len(places)):
        sums = fill_half(np.float32(0))
        for i in range(0, len(weights), HALF):
            squares = squared_distance(points, i, places, place)
            sums += exp(squares * (-0.5 / width**2)) * load_half(weights, i)
        out[place] = total(sums)

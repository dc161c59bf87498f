"""Pool points into the occupied cells of a histogram."""

import numpy as np

from .jit import kernel
from .lanes import WIDTH, exp, fill, load, total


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
        for plane in range(len(points)):
            key = key * 1_000_003 + int(np.floor(points[plane, point] / side))
        slot = ((key * 2_654_435_761) >> 16) & (slots - 1)
        while numbers[slot] >= 0 and keys[slot] != key:
            slot = (slot + 1) & (slots - 1)
        if numbers[slot] < 0:
            keys[slot], numbers[slot] = key, count
            count += 1
        cells[point] = numbers[slot]
    return count


@kernel
def add_up(planes: np.ndarray, groups: np.ndarray, sums: np.ndarray) -> None:
    """Add each pixel to its group's row of `sums`: its planes, and then 1."""
    for i in range(len(groups)):
        for plane in range(len(planes)):
            sums[groups[i], plane] += planes[plane, i]
        sums[groups[i], len(planes)] += 1


@kernel
def density_at(places: np.ndarray, points: np.ndarray, weights: np.ndarray, width: float, out: np.ndarray) -> None:
    """The weight of the points around each row of `places`, under a Gaussian of `width`."""
    for place in range(len(places)):
        sums = fill(np.float32(0))
        for i in range(0, len(weights), WIDTH):
            squares = fill(np.float32(0))
            for plane in range(len(points)):
                gap = load(points, (plane, i)) - places[place, plane]
                squares += gap * gap
            sums += exp(squares * (-0.5 / width**2)) * load(weights, i)
        out[place] = total(sums)


@kernel
def add_up_runs(pixels: np.ndarray, labels: np.ndarray, sums: np.ndarray) -> None:
    """Add each pixel of (z, y, x, channel) to its label's row of `sums`: its place, its channels, and then 1."""
    depth, height, width, channels = pixels.shape
    for z in range(depth):
        for y in range(height):
            start = 0
            while start < width:
                label, stop = labels[z, y, start], start + 1
                while stop < width and labels[z, y, stop] == label:
                    stop += 1
                for c in range(channels):
                    run = 0.0
                    for x in range(start, stop):
                        run += pixels[z, y, np.uint64(x), c]
                    sums[label, 3 + c] += run
                length = stop - start
                sums[label, 0] += z * length
                sums[label, 1] += y * length
                sums[label, 2] += (start + stop - 1) * length / 2
                sums[label, 3 + channels] += length
                start = stop

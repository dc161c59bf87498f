"""Merge the basins of a watershed, given which of them meet and how high."""

import heapq
import math

import numpy as np

from .jit import inlined, kernel
from .pieces import renumber, root_of


@kernel
def merge_ridges(ends: np.ndarray, saddles: np.ndarray, peaks: np.ndarray, neck: float, groups: np.ndarray) -> None:
    """Number the `groups` of basins that no neck parts. The pairs come highest first, and `peaks` is spoilt.

    A saddle is a neck if it lies below the lower peak by more than `neck` of its height, and by over half a pixel.
    """
    for pair in range(len(ends)):
        a, b = root_of(groups, ends[pair, 0]), root_of(groups, ends[pair, 1])
        lower = min(peaks[a], peaks[b])
        if lower - saddles[pair] <= max(neck * lower, 0.5):
            groups[max(a, b)], peaks[min(a, b)] = min(a, b), max(peaks[a], peaks[b])
    renumber(groups)


@kernel
def misfit(m: np.ndarray, dimensions: int) -> float:
    """By how many pixels the ellipsoid with a shape's moments `m` is larger than the shape."""
    size = m[0]
    z, y, x = m[1] / size, m[2] / size, m[3] / size
    zz, yy, xx = m[4] / size - z * z + 1 / 12, m[5] / size - y * y + 1 / 12, m[6] / size - x * x + 1 / 12
    zy, zx, yx = m[7] / size - z * y, m[8] / size - z * x, m[9] / size - y * x
    root = math.sqrt(max(zz * (yy * xx - yx * yx) - zy * (zy * xx - yx * zx) + zx * (zy * yx - yy * zx), 0.0))
    if dimensions == 3:
        return 4 / 3 * math.pi * 5**1.5 * root - size
    return 4 * math.pi * math.sqrt(12) * root - size


@kernel
def find_misfits(moments: np.ndarray, dimensions: int, misfits: np.ndarray) -> None:
    for row in range(len(moments)):
        misfits[row] = misfit(moments[row], dimensions) if moments[row, 0] else 0.0


@inlined
def _cost(
    a: int,
    b: int,
    saddle: float,
    moments: np.ndarray,
    misfits: np.ndarray,
    peaks: np.ndarray,
    terms: tuple,
) -> float:
    dimensions, typical, for_misfit, for_neck, for_size, _ = terms
    union = moments[0]  # the background's row is spare
    for column in range(10):
        union[column] = moments[a, column] + moments[b, column]
    worse = (misfit(union, int(dimensions)) - misfits[a] - misfits[b]) / union[0]
    neck = 1 - saddle / min(peaks[a], peaks[b])
    return for_misfit * worse + for_neck * neck + for_size * math.log(2 * min(moments[a, 0], moments[b, 0]) / typical)


@kernel
def merge_cheapest(
    ends: np.ndarray, saddles: np.ndarray, peaks: np.ndarray, moments: np.ndarray, terms: tuple, groups: np.ndarray
) -> None:
    """Merge basins, the cheapest pair first, and number the `groups`, which start as 0, 1, 2, ... The rest is spoilt.

    `terms` holds the number of dimensions, a typical object's size, the three costs' weights, and the most to pay.
    """
    count, most, sides = len(peaks), terms[5], ends.reshape(-1)
    misfits, costs = np.zeros(count), np.zeros(len(ends))
    find_misfits(moments, int(terms[0]), misfits)
    first, following = np.full(count, -1), np.empty(len(sides), np.int64)  # each basin's list of its pairs' sides
    for side in range(len(sides)):
        following[side], first[sides[side]] = first[sides[side]], side
    queue = [(most, -1)]
    for pair in range(len(ends)):
        costs[pair] = _cost(ends[pair, 0], ends[pair, 1], saddles[pair], moments, misfits, peaks, terms)
        if costs[pair] < most:
            heapq.heappush(queue, (costs[pair], pair))
    pair_with = np.full(count, -1)
    while True:
        cost, pair = heapq.heappop(queue)
        if pair < 0:
            break
        a, b = root_of(groups, ends[pair, 0]), root_of(groups, ends[pair, 1])
        if a == b or cost != costs[pair]:
            continue
        a, b = min(a, b), max(a, b)
        groups[b], peaks[a] = a, max(peaks[a], peaks[b])
        for column in range(10):
            moments[a, column] += moments[b, column]
        misfits[a] = misfit(moments[a], int(terms[0]))
        kept = -1
        for side in (first[a], first[b]):  # join the lists, keeping one pair for each neighbour
            while side >= 0:
                after, pair, other = following[side], side // 2, root_of(groups, sides[side ^ 1])
                if other != a and costs[pair] < np.inf:
                    twin = pair_with[other]
                    if twin >= 0:
                        saddles[twin], costs[pair] = max(saddles[twin], saddles[pair]), np.inf
                    else:
                        pair_with[other], following[side], kept = pair, kept, side
                side = after
        first[a] = side = kept
        while side >= 0:
            pair, other = side // 2, root_of(groups, sides[side ^ 1])
            pair_with[other], side = -1, following[side]
            costs[pair] = _cost(a, other, saddles[pair], moments, misfits, peaks, terms)
            if costs[pair] < most:
                heapq.heappush(queue, (costs[pair], pair))
    renumber(groups)

"""A watershed on the Euclidean distance transform, up to a limit that lets each pixel look no further than it must."""

import numpy as np

from .jit import kernel
from .lanes import WIDTH, maximum, total
from .moves import load, store


@kernel
def reach_in(nearness: np.ndarray, stride: int, step: float, limit: float, out: np.ndarray) -> None:
    """One axis of the transform, along rows in which neighbours lie `stride` apart and `step` long.

    Nearness is `limit`² less the squared distance from the background, so that the zeros past a row's ends are far.
    """
    for row in range(len(out)):
        for i in range(0, out.shape[1], WIDTH):
            best, away = load(nearness, (row, i)), 1
            while away * step < limit:
                cost = (away * step) ** 2
                if away % 4 == 1 and total(maximum((limit**2 - cost) - best, 0)) == 0:
                    break
                either = maximum(load(nearness, (row, i - away * stride)), load(nearness, (row, i + away * stride)))
                best, away = maximum(either - cost, best), away + 1
            store(out, (row, i), best)


@kernel
def soften(values: np.ndarray, stride: int, weight: float, out: np.ndarray) -> None:
    """Mix each value of a row with those `stride` before and after it. Past the row's ends, it stands in for them."""
    side, length = np.float32(weight), values.shape[1]
    centre = np.float32(1) - np.float32(2) * side
    for row in range(len(values)):
        source, target = values[row], out[row]
        before, own, after, middle = source, source[stride:], source[2 * stride :], target[stride:]
        for i in range(length - 2 * stride):
            middle[i] = centre * own[i] + side * (before[i] + after[i])
        for i in range(min(stride, length)):
            target[i], target[length - 1 - i] = source[i], source[length - 1 - i]
        for i in range(min(stride, length - stride)):
            j = length - 1 - i
            target[i] += side * (source[i + stride] - source[i])
            target[j] += side * (source[j - stride] - source[j])


@kernel
def climb(heights: np.ndarray, inside: np.ndarray, runs: np.ndarray, lengths: np.ndarray, basins: np.ndarray) -> int:
    """Number from 1 the basins of the pixels `inside`: each goes with the peak that its steepest ascent reaches.

    `runs` covers those pixels, `lengths` is a pixel's along each axis, and `basins` starts as zeros.
    """
    depth, height, width = heights.shape
    level, valid, found = heights.reshape(-1), inside.reshape(-1), basins.reshape(-1)
    per_z, per_y, per_x = np.float32(1 / lengths[0]), np.float32(1 / lengths[1]), np.float32(1 / lengths[2])
    plane, count = height * width, 0
    for run in range(len(runs)):
        z, y, start, stop = runs[run, 0], runs[run, 1], runs[run, 2], runs[run, 3]
        row = z * plane + y * width
        above, below = -plane if z else 0, plane if z + 1 < depth else 0
        up, down = -width if y else 0, width if y + 1 < height else 0
        for i in range(row + start, row + stop):
            left, right = -1 if i > row + start else 0, 1 if i + 1 < row + stop else 0
            own, steepest, step = level[np.uint64(i)], np.float32(0), 0
            for offset, per in ((above, per_z), (up, per_y), (left, per_x)):  # a plateau drains backwards
                slope = (level[np.uint64(i + offset)] - own) * per
                if (slope >= steepest) & valid[np.uint64(i + offset)] & (offset != 0):
                    steepest, step = slope, offset
            for offset, per in ((below, per_z), (down, per_y), (right, per_x)):
                slope = (level[np.uint64(i + offset)] - own) * per
                if (slope > steepest) & valid[np.uint64(i + offset)]:
                    steepest, step = slope, offset
            if step:
                found[np.uint64(i)] = -1 - (i + step)
            else:
                count += 1
                found[i] = count
    for run in range(len(runs)):
        row = runs[run, 0] * plane + runs[run, 1] * width
        for i in range(row + runs[run, 2], row + runs[run, 3]):
            basin = found[np.uint64(i)]
            while basin < 0:
                basin = found[np.uint64(-1 - basin)]
            at = i
            while found[np.uint64(at)] < 0:
                link = found[np.uint64(at)]
                found[np.uint64(at)], at = basin, -1 - link
    return count


@kernel
def find_saddles(
    heights: np.ndarray, basins: np.ndarray, runs: np.ndarray, peaks: np.ndarray, ends: np.ndarray, saddles: np.ndarray
) -> int:
    """Fill `peaks`, a row of `ends` for each pair of basins that meet, and the highest place where they do.

    Returns how many pairs there are, or -1 if `ends` is too short.
    """
    depth, height, width = heights.shape
    level, found, plane = heights.reshape(-1), basins.reshape(-1), height * width
    latest, earlier, count = np.full(len(peaks), -1, np.int32), np.empty(len(ends), np.int32), 0
    for run in range(len(runs)):
        z, y, start, stop = runs[run, 0], runs[run, 1], runs[run, 2], runs[run, 3]
        row = z * plane + y * width
        below, down = plane if z + 1 < depth else 0, width if y + 1 < height else 0
        for i in range(row + start, row + stop):
            own, here = found[np.uint64(i)], level[np.uint64(i)]
            peaks[np.uint64(own)] = max(peaks[np.uint64(own)], here)
            for offset in (below, down, 1 if i + 1 < row + stop else 0):
                other = found[np.uint64(i + offset)]
                if (other != own) & (other != 0):
                    first, second = min(own, other), max(own, other)
                    pair = latest[second]
                    while pair >= 0 and ends[pair, 0] != first:
                        pair = earlier[pair]
                    if pair < 0:
                        if count == len(ends):
                            return -1
                        pair, count = count, count + 1
                        ends[pair, 0], ends[pair, 1], saddles[pair] = first, second, 0
                        earlier[pair], latest[second] = latest[second], pair
                    saddles[pair] = max(saddles[pair], min(here, level[np.uint64(i + offset)]))
    return count

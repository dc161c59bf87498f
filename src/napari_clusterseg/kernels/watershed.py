"""A watershed on the Euclidean distance transform, up to a limit that lets each pixel look no further than it must."""

import numpy as np

from .jit import kernel
from .lanes import SHORT, fill_short, floats, maximum, minimum, root, total, where
from .moves import load_short, store

_LANE = np.arange(SHORT, dtype=np.float32)
_PEAK = 7  # the direction of a pixel that has no higher neighbour; the other six count from 1

# These kernels visit only the `runs` of the objects. A vector may spill past the end of its run: it then writes 0 on
# the background, and what it writes on a later run is replaced in its turn.


@kernel
def reach_along(runs: np.ndarray, step: float, limit: float, squares: np.ndarray) -> None:
    """The squared distance from the background along x, up to `limit`². Past the ends of a row there is none."""
    _, height, width = squares.shape
    flat, lane = squares.reshape(-1), load_short(_LANE, 0)
    for run in range(len(runs)):
        row, start, stop = (runs[run, 0] * height + runs[run, 1]) * width, runs[run, 2], runs[run, 3]
        far = limit / step
        behind, ahead = 1.0 if start else far, 0.0 if stop < width else far
        for x in range(start, stop, SHORT):
            left = (stop - x) - lane
            distance = minimum(minimum(lane + (x - start + behind), left + ahead) * step, limit)
            store(flat, row + x, where(left > 0, distance * distance, 0))


@kernel
def reach_across(squares: np.ndarray, runs: np.ndarray, axis: int, step: float, is_last: bool, out: np.ndarray) -> None:
    """Take the transform on along z or y, whose pixels are `step` long. The last pass gives distances, not squares."""
    _, height, width = squares.shape
    source, target, stride = squares.reshape(-1), out.reshape(-1), width if axis else height * width
    for run in range(len(runs)):
        row = (runs[run, 0] * height + runs[run, 1]) * width
        before, after = runs[run, axis], squares.shape[axis] - 1 - runs[run, axis]
        for i in range(row + runs[run, 2], row + runs[run, 3], SHORT):
            best = load_short(source, i)
            for away in range(1, max(before, after) + 1):
                cost = np.float32(away * step) ** 2
                if away % 2 == 0 and total(maximum(best - cost, 0)) == 0:
                    break
                back, on = min(away, before) * stride, min(away, after) * stride
                best = minimum(minimum(load_short(source, i - back), load_short(source, i + on)) + cost, best)
            store(target, i, root(best) if is_last else best)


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

    `lengths` is a pixel's along each axis, and `basins` starts as zeros. A plateau drains towards its first pixel.
    """
    depth, height, width = heights.shape
    level, valid, found = heights.reshape(-1), inside.reshape(-1), basins.reshape(-1)
    plane, lane = height * width, load_short(_LANE, 0)
    offsets = np.array([0, -plane, -width, -1, plane, width, 1, 0])
    for run in range(len(runs)):
        z, y, start, stop = runs[run, 0], runs[run, 1], runs[run, 2], runs[run, 3]
        row, exists = z * plane + y * width, (False, z > 0, y > 0, True, z + 1 < depth, y + 1 < height, True)
        for x in range(start, stop, SHORT):
            own, left = load_short(level, row + x), (stop - x) - lane
            steepest, direction = fill_short(np.float32(0)), fill_short(np.float32(_PEAK))
            for way in range(1, _PEAK):
                if exists[way]:
                    at = row + x + offsets[way]
                    room = lane + (x - start) if way == 3 else left - 1 if way == 6 else floats(load_short(valid, at))
                    slope = where(room > 0, (load_short(level, at) - own) * (1 / lengths[(way - 1) % 3]), -1)
                    is_steeper = steepest <= slope if way < 4 else steepest < slope
                    steepest, direction = where(is_steeper, slope, steepest), where(is_steeper, way, direction)
            store(found, row + x, where(left > 0, 0 - direction, 0))
    count = 0
    for run in range(len(runs)):
        row = runs[run, 0] * plane + runs[run, 1] * width
        for i in range(row + runs[run, 2], row + runs[run, 3]):
            if found[np.uint64(i)] == -_PEAK:
                count += 1
                found[i] = count
    for run in range(len(runs)):
        row = runs[run, 0] * plane + runs[run, 1] * width
        for i in range(row + runs[run, 2], row + runs[run, 3]):
            top, basin = i, found[np.uint64(i)]
            while basin < 0:
                top += offsets[np.uint64(-basin)]
                basin = found[np.uint64(top)]
            at = i
            while at != top:
                way, found[np.uint64(at)] = found[np.uint64(at)], basin
                at += offsets[np.uint64(-way)]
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
            if here > peaks[np.uint64(own)]:
                peaks[np.uint64(own)] = here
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

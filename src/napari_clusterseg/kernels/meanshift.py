"""The mean-shift filter, for fixed and adaptive bandwidths alike."""

import numpy as np

from .jit import kernel
from .lanes import exp, total, where
from .moves import load_as


@kernel
def seek_modes(
    features: np.ndarray,
    lanes: tuple[int, ...],
    runs: np.ndarray,
    dims: np.ndarray,
    margin: np.ndarray,
    gaussian: bool,
    tolerance: float,
    rounds: int,
    sharing: float,
    modes: np.ndarray,
) -> float:
    """Move each pixel to the mean of its like neighbours until it settles, and write the colour there.

    `features` holds three colours, each pixel's squared bandwidth, and its weight (0 where masked). The
    window is `runs` of at most len(`lanes`) pixels, as (offset, dz, dy, dx, length), and its centre stays `margin`
    inside `dims`. A path that passes a pixel within `sharing` of its own colour shares that pixel's mode.
    Returns the share of the paths that were still moving after so many `rounds`.
    """
    lane = load_as(lanes, np.arange(len(lanes)).astype(np.float32), 0)
    zeros = where(lane < 0, lane, 0)
    settled, path = np.zeros(features.shape[1], np.bool_), np.empty(rounds + 1, np.int64)
    paths = unsettled = 0
    for start_z in range(margin[0], dims[0] - margin[0]):
        for start_y in range(margin[1], dims[1] - margin[1]):
            for start_x in range(margin[2], dims[2] - margin[2]):
                z, y, x = start_z, start_y, start_x
                i = (z * dims[1] + y) * dims[2] + x
                if settled[i] or features[4, i] == 0:
                    continue
                a, b, c = features[0, i], features[1, i], features[2, i]
                path[0], steps = i, 1
                for _ in range(rounds):
                    mass = sum_a = sum_b = sum_c = sum_z = sum_y = sum_x = zeros
                    for run in range(len(runs)):
                        j = i + runs[run, 0]
                        da, db = load_as(lanes, features, (0, j)) - a, load_as(lanes, features, (1, j)) - b
                        dc, band = load_as(lanes, features, (2, j)) - c, load_as(lanes, features, (3, j))
                        squares = da * da + db * db + dc * dc
                        weight = where(lane < runs[run, 4], load_as(lanes, features, (4, j)), 0)
                        weight = weight * exp(squares * -2 / band) if gaussian else where(squares <= band, weight, 0)
                        mass += weight
                        sum_a, sum_b, sum_c = sum_a + weight * da, sum_b + weight * db, sum_c + weight * dc
                        sum_z, sum_y = sum_z + weight * runs[run, 1], sum_y + weight * runs[run, 2]
                        sum_x += weight * (lane + runs[run, 3])
                    if not total(mass) > 0:
                        break
                    share = np.float32(1) / total(mass)
                    move_a, move_b, move_c = total(sum_a) * share, total(sum_b) * share, total(sum_c) * share
                    a, b, c, before = a + move_a, b + move_b, c + move_c, i
                    z = min(max(z + int(np.rint(total(sum_z) * share)), margin[0]), dims[0] - margin[0] - 1)
                    y = min(max(y + int(np.rint(total(sum_y) * share)), margin[1]), dims[1] - margin[1] - 1)
                    x = min(max(x + int(np.rint(total(sum_x) * share)), margin[2]), dims[2] - margin[2] - 1)
                    i = (z * dims[1] + y) * dims[2] + x
                    if i == before and move_a**2 + move_b**2 + move_c**2 < tolerance**2:
                        break
                    gap = (features[0, i] - a) ** 2 + (features[1, i] - b) ** 2 + (features[2, i] - c) ** 2
                    if gap < sharing**2 and features[4, i] > 0:
                        if settled[i]:
                            a, b, c = modes[0, i], modes[1, i], modes[2, i]
                            break
                        path[steps], steps = i, steps + 1
                else:
                    unsettled += 1
                paths += 1
                for step in range(steps):
                    i = path[step]
                    modes[0, i], modes[1, i], modes[2, i], settled[i] = a, b, c, True
    return unsettled / max(paths, 1)


@kernel
def lift(features: np.ndarray, coarse: np.ndarray, usable: np.ndarray, modes: np.ndarray) -> None:
    """Give each pixel the likest of the up to four modes around it, found on every second row and column.

    `features` and `modes` are (colour, z, y, x). A pixel with no `usable` mode around it keeps its colour.
    """
    _, depth, height, width = features.shape
    for z in range(depth):
        for y in range(height):
            for x in range(width):
                a, b, c = features[0, z, y, x], features[1, z, y, x], features[2, z, y, x]
                least, best_a, best_b, best_c = np.float32(np.inf), a, b, c
                for row in range(y // 2, min(y + 1, height - 1) // 2 + 1):
                    for column in range(x // 2, min(x + 1, width - 1) // 2 + 1):
                        u, v, w = (coarse[0, z, row, column], coarse[1, z, row, column], coarse[2, z, row, column])
                        gap = (u - a) ** 2 + (v - b) ** 2 + (w - c) ** 2
                        if gap < least and usable[z, row, column]:
                            least, best_a, best_b, best_c = gap, u, v, w
                modes[0, z, y, x], modes[1, z, y, x], modes[2, z, y, x] = best_a, best_b, best_c

"""Sums of Laplacian kernels: over centres in feature space, and over seeds that lie near in the image as well."""

import numpy as np

from .jit import inlined, kernel
from .lanes import SHORT, WIDTH, Lanes, exp, fill_short, maximum, root, where
from .moves import load, load_within, prefetch, store

AT_ONCE = 6  # centres; their sums fill the registers, and share each load of a feature
REACH = 2.5  # radii, past which a seed has no effect


@inlined
def _scale_run(features: np.ndarray, i: int, means: np.ndarray, scales: np.ndarray, run: np.ndarray) -> None:
    """Fill `run` with WIDTH pixels of each scaled feature."""
    flat = features.reshape(-1)
    for feature in range(len(features)):
        store(run, feature * WIDTH, (load(features, (feature, i)) - means[feature]) * scales[feature])
        # So many rows at once are more than the processor's own look-ahead follows.
        for ahead in range(WIDTH, 2 * WIDTH, SHORT):
            prefetch(flat, feature * features.shape[1] + i + ahead)


@inlined
def _likeness(squares: Lanes) -> Lanes:
    return exp(0 - root(maximum(squares, 0)))


@kernel
def kernel_scores(
    features: np.ndarray,
    means: np.ndarray,
    scales: np.ndarray,
    centres: np.ndarray,
    weights: np.ndarray,
    valid: np.ndarray,
    run: np.ndarray,
    out: np.ndarray,
) -> None:
    """Σ weights[centre, row] × exp(−distance from the centre), for each row of `out`.

    The number of centres is a multiple of AT_ONCE. `run` is scratch space, WIDTH for each feature. Where a whole
    run of pixels is not `valid` the sums are 0; an empty `valid` stands for all.
    """
    count, squares = len(centres), np.empty(len(centres) * SHORT, np.float32)
    lengths = np.zeros(count, np.float32)
    for centre in range(count):
        for feature in range(len(features)):
            lengths[centre] += centres[centre, feature] ** 2
    for i in range(0, features.shape[1], WIDTH):
        if len(valid) and not valid[i : i + WIDTH].any():
            out[:, i : i + WIDTH] = 0
            continue
        _scale_run(features, i, means, scales, run)
        for part in range(0, WIDTH, SHORT):
            own = fill_short(np.float32(0))
            for feature in range(len(features)):
                value = load_within(run, feature * WIDTH + part)
                own += value * value
            for n in range(0, count, AT_ONCE):
                a = b = c = d = e = f = fill_short(np.float32(0))
                for feature in range(len(features)):
                    value = load_within(run, feature * WIDTH + part)
                    a, b = a + value * centres[n, feature], b + value * centres[n + 1, feature]
                    c, d = c + value * centres[n + 2, feature], d + value * centres[n + 3, feature]
                    e, f = e + value * centres[n + 4, feature], f + value * centres[n + 5, feature]
                for step, product in enumerate((a, b, c, d, e, f)):
                    store(squares, (n + step) * SHORT, own + lengths[n + step] - product * 2)
            for start in range(0, len(squares), WIDTH):
                store(squares, start, _likeness(load(squares, start)))
            for row in range(len(out)):
                even = odd = fill_short(np.float32(0))
                for n in range(0, count, 2):
                    even += load_within(squares, n * SHORT) * weights[n, row]
                    odd += load_within(squares, (n + 1) * SHORT) * weights[n + 1, row]
                store(out, (row, i + part), even + odd)


@kernel
def add_local_means(
    features: np.ndarray,
    means: np.ndarray,
    scales: np.ndarray,
    dims: np.ndarray,
    lengths: np.ndarray,
    seeds: np.ndarray,
    places: np.ndarray,
    residuals: np.ndarray,
    inertia: float,
    peak: tuple[float, float],
    run: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add to `out` the mean of the seeds' `residuals`, weighted by likeness and nearness, and of 0 by `inertia`.

    `features` cover `dims` pixels of these `lengths`. `places` has a row of (z, y, x, radius, weight) for each seed, in
    lengths from the first pixel. Nearness has a `peak` of (height, width²). `run` is scratch space as above.
    """
    lane = load(np.arange(WIDTH).astype(np.float32), 0)
    near, sums = np.empty(len(seeds), np.int64), np.empty((len(out) + 1, WIDTH), np.float32)
    squares = np.empty(WIDTH, np.float32)
    for line in range(dims[0] * dims[1]):
        z, y, count = line // dims[1] * lengths[0], line % dims[1] * lengths[1], 0
        for seed in range(len(seeds)):
            near[count] = seed
            count += (places[seed, 0] - z) ** 2 + (places[seed, 1] - y) ** 2 < (REACH * places[seed, 3]) ** 2
        for x in range(0, dims[2], WIDTH):
            i, is_read = line * dims[2] + x, False
            for seed in near[:count]:
                across, reach = (places[seed, 0] - z) ** 2 + (places[seed, 1] - y) ** 2, REACH * places[seed, 3]
                start = x * lengths[2] - places[seed, 2]
                if across + max(start, -start - (WIDTH - 1) * lengths[2], 0) ** 2 >= reach**2:
                    continue
                if not is_read:
                    _scale_run(features, i, means, scales, run)
                    sums[:], is_read = 0, True
                a = b = c = d = fill_short(np.float32(0))
                for feature in range(len(features)):
                    at, value = feature * WIDTH, seeds[seed, feature]
                    p, q = load_within(run, at) - value, load_within(run, at + SHORT) - value
                    a, b = a + p * p, b + q * q
                    p, q = load_within(run, at + 2 * SHORT) - value, load_within(run, at + 3 * SHORT) - value
                    c, d = c + p * p, d + q * q
                for step, part in enumerate((a, b, c, d)):
                    store(squares, step * SHORT, part)
                along = lane * lengths[2] + start
                apart = along * along + across
                left = maximum(1 - apart * (1 / reach**2), 0)
                nearness = left * left * left * (peak[0] / (apart + peak[1]) + places[seed, 4])
                weight = _likeness(load(squares, 0)) * nearness
                for row in range(len(sums)):
                    store(
                        sums, (row, 0), load(sums, (row, 0)) + weight * (residuals[seed, row] if row < len(out) else 1)
                    )
            for row in range(len(out) if is_read else 0):
                mean = load(sums, (row, 0)) / (load(sums, (len(out), 0)) + inertia)
                store(out, (row, i), load(out, (row, i)) + where(lane < dims[2] - x, mean, 0))


@kernel
def distance_to_nth(places: np.ndarray, nth: int, out: np.ndarray) -> None:
    """How far each row of (z, y, x) lies from its `nth` nearest other; infinite where there are too few."""
    nearest = np.empty(nth)
    for point in range(len(places)):
        nearest[:] = np.inf
        for other in range(len(places)):
            squares = (places[point, 0] - places[other, 0]) ** 2 + (places[point, 1] - places[other, 1]) ** 2
            squares += (places[point, 2] - places[other, 2]) ** 2
            if squares < nearest[-1] and other != point:
                rank = nth - 1
                while rank and nearest[rank - 1] > squares:
                    nearest[rank], rank = nearest[rank - 1], rank - 1
                nearest[rank] = squares
        out[point] = np.sqrt(nearest[-1])

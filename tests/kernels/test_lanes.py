"""The vector type, and its loads and stores, against numpy."""

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from napari_clusterseg.kernels import lanes
from napari_clusterseg.kernels.lanes import SHORT, WIDTH, fill, fill_short, floats, maximum, minimum, total, where
from napari_clusterseg.kernels.moves import load, load_fours, load_short, load_thirds, load_within, prefetch, store


@numba.njit
def operations(first, second, out):
    a, b = load(first, 0), load(second, 0)
    results = (a + b, a - b, a * b, 3 - a, a * 2, minimum(a, b), maximum(a, 7))
    choices = (where(a < b, a, 1), where(a <= b, 1, b), where(a > 7, a, b), where(a == b, a, 0))
    for row, result in enumerate(results + choices):
        store(out, (row, 0), result)


@pytest.mark.parametrize("dtype", ["f4", "u1"])
def test_operations_equal_numpy(rng, dtype):
    a, b = rng.choice([0, 5, 7, 130, 250], (2, WIDTH)).astype(dtype)  # bytes wrap round, and compare unsigned
    operations(a, b, out := np.empty((11, WIDTH), dtype))
    results = [a + b, a - b, a * b, 3 - a, a * 2, np.minimum(a, b), np.maximum(a, 7)]
    choices = [np.where(a < b, a, 1), np.where(a <= b, 1, b), np.where(a > 7, a, b), np.where(a == b, a, 0)]
    assert_array_equal(out, results + choices)


@numba.njit
def functions(values, out):
    x = load(values, 0)
    results = (lanes.exp(x), lanes.expm1(x), lanes.log(x), lanes.root(x), 1 / x, minimum(x, 2), maximum(x, 2))
    for row, result in enumerate(results):
        store(out, (row, 0), result)
    return total(x), total(fill(np.float32(2))), total(fill_short(np.float32(2)))


def test_functions_are_as_precise_as_they_say():
    out, x = np.empty((7, WIDTH), "f4"), np.linspace(-4, 4, WIDTH, dtype="f4")
    functions(x, out)
    assert_allclose(out[:2], [np.exp(x), np.expm1(x)], rtol=1e-3)
    x = np.geomspace(1e-9, 1e-2, WIDTH, dtype="f4")
    assert functions(x, out) == pytest.approx((x.sum(), 2 * WIDTH, 2 * SHORT))
    assert_allclose(out[1:5], [np.expm1(x), np.log(x), np.sqrt(x), 1 / x], rtol=1e-6)


def test_infinity_and_nan_have_known_outcomes():
    out = np.empty((7, WIDTH), "f4")
    functions(np.array([-np.inf, -1e30, np.nan], "f4"), out)
    assert_allclose(out[0, :2], 0, atol=1e-7)
    assert_array_equal(out[5:, 2], 2)


@numba.njit
def move(source, start, loaded, target):
    prefetch(source[1], start * 10**6)
    store(loaded, (0, 0), floats(load(source, (1, start))))
    store(loaded, (1, 0), floats(load_short(source, (1, start))))
    store(loaded, (2, 0), floats(load_thirds(source, (1, start))))
    store(target, (1, start), fill(np.float32(9.9)))


@pytest.mark.parametrize("dtype", ["u1", "i2", "f8"])
@pytest.mark.parametrize("length", [1, 63, 64, 65, 300])
def test_lanes_past_a_row_load_as_zero_and_are_not_stored(rng, dtype, length):
    source = rng.integers(-128, 128, (3, length)).astype(dtype)
    padded = np.pad(source[1], 600)
    for start in range(-200, length + 3):
        loaded, target = np.zeros((3, WIDTH), "f4"), np.zeros_like(source)
        move(source, start, loaded, target)
        onwards, expected = padded[600 + start :], np.zeros_like(source)
        assert_array_equal(loaded, [onwards[:WIDTH], np.pad(onwards[:SHORT], (0, WIDTH - SHORT)), onwards[::3][:WIDTH]])
        expected[1, max(start, 0) : max(start + WIDTH, 0)] = np.float32(9.9)
        assert_array_equal(target, expected)


@pytest.mark.parametrize("length", [20 * SHORT, 307, 306, 100])
def test_load_fours_and_load_within_equal_slices(rng, length):
    @numba.njit
    def turn(values, out):
        for row, loaded in enumerate((*load_fours(values, 3, 20), load_within(values, 5))):
            store(out, (row, 0), loaded)

    values, out = rng.random(length, "f4"), np.zeros((5, SHORT), "f4")
    turn(values, out)
    assert_array_equal(out, [*np.pad(values, (0, 20 * SHORT - length)).reshape(SHORT, 20)[:, 3:7].T, values[5:21]])


def test_a_strided_array_is_refused():
    with pytest.raises(numba.TypingError):
        numba.njit(lambda values: total(load(values, 0)))(np.ones(200, "f4")[::2])

"""Aligned arrays, and the reuse of their memory."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from napari_clusterseg.kernels import memory
from napari_clusterseg.kernels.memory import aligned

LARGE = (4, 2**16)


@pytest.mark.parametrize("shape", [(1,), (3, 77), LARGE])
@pytest.mark.parametrize("dtype", ["u1", "f4", "f8"])
def test_arrays_start_on_a_cache_line(shape, dtype):
    array = aligned(shape, dtype)
    assert (array.shape, array.dtype, array.ctypes.data % 64) == (shape, dtype, 0)
    assert array.flags.c_contiguous and array.flags.writeable


def test_memory_is_reused_only_when_the_last_view_has_gone():
    array = aligned(LARGE)
    address, view = array.ctypes.data, array[1:, ::2].view("u4")
    del array
    other = aligned(LARGE)
    assert not np.shares_memory(view, other)
    del view
    assert aligned(LARGE).ctypes.data == address


def test_only_so_much_is_kept(monkeypatch):
    monkeypatch.setattr(memory, "_MOST_KEPT", 2**22)
    tracemalloc.start()
    try:
        assert len([aligned(LARGE) for _ in range(30)]) == 30
        assert tracemalloc.get_traced_memory()[0] < 1.1 * 2**22
    finally:
        tracemalloc.stop()


def test_arrays_that_pass_between_threads_keep_their_values():
    def filled(value):
        (array := aligned(LARGE)).fill(value)
        return array

    with ThreadPoolExecutor(4) as pool:
        for _ in range(5):
            assert all((array == value).all() for value, array in enumerate(pool.map(filled, range(20))))

"""Arrays that suit the kernels."""

import math
import threading
import weakref
from collections import defaultdict
from ctypes import addressof, c_char

import numpy as np
from numpy.typing import DTypeLike

_CACHE_LINE = 64
_SMALLEST_KEPT = 2**16  # bytes; below this the allocator reuses memory by itself
_MOST_KEPT = 2**26  # bytes, for each thread
_SIZES_IN_AN_OCTAVE = 4


class _Spares(threading.local):
    """Buffers by size, each with the array that last used it. Fresh ones would cost a page fault for every 4 kB."""

    def __init__(self) -> None:
        self.buffers: defaultdict[int, list[tuple[memoryview, weakref.ref]]] = defaultdict(list)
        self.bytes = 0

    def take(self, size: int) -> memoryview:
        """The free buffer that was used last, and so is likeliest to be in the cache; or else a new one."""
        alike = self.buffers[size]
        for index in range(len(alike) - 1, -1, -1):
            if alike[index][1]() is None:
                return alike.pop(index)[0]
        if self.bytes + size > _MOST_KEPT:
            self.buffers.clear()
            self.bytes = 0
        self.bytes += size
        return _new(size)


_spares = _Spares()


def aligned(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> np.ndarray:
    """Like np.empty, but starting on a cache line, so that a vector is one access and not two."""
    count = int(math.prod(shape))
    size = count * np.dtype(dtype).itemsize
    if not _SMALLEST_KEPT <= size <= _MOST_KEPT // 2:
        return np.frombuffer(_new(size), dtype, count).reshape(shape)
    unit = (1 << size.bit_length()) // (2 * _SIZES_IN_AN_OCTAVE)
    buffer = _spares.take(size := -(-size // unit) * unit)
    # Every view refers to this array, so the buffer is free once the array has gone.
    array = np.frombuffer(buffer, dtype, count)
    _spares.buffers[size].append((buffer, weakref.ref(array)))
    return array.reshape(shape)


def _new(size: int) -> memoryview:
    raw = np.empty(size + _CACHE_LINE, np.uint8).data
    return raw[-addressof(c_char.from_buffer(raw)) % _CACHE_LINE :]

"""Arrays that suit the kernels."""

import math
import threading
import weakref
from ctypes import addressof, c_char

import numpy as np
from numpy.typing import DTypeLike

_CACHE_LINE = 64
_SMALLEST_KEPT = 2**17  # bytes; below this the allocator reuses memory by itself
_MOST_KEPT = 2**26  # bytes, for each thread


class _Spares:
    """Buffers that earlier tiles have let go of. Fresh ones would cost a page fault for every 4 kB."""

    def __init__(self) -> None:
        self._buffers: dict[int, np.ndarray] = {}
        self._lock = threading.RLock()  # a buffer can come back from any thread, or during a collection

    def take(self, size: int) -> np.ndarray:
        """The fitting buffer that was freed last, and so is likeliest to be in the cache; or else a new one."""
        with self._lock:
            for key, buffer in reversed(self._buffers.copy().items()):
                if size <= len(buffer) <= 2 * size and self._buffers.pop(key, None) is not None:
                    return buffer
        return np.empty(size + size // 16, np.uint8)  # with room for the next tile, which may be a row larger

    def give_back(self, buffer: np.ndarray) -> None:
        with self._lock:
            self._buffers[id(buffer)] = buffer
            while sum(map(len, self._buffers.values())) > _MOST_KEPT:
                del self._buffers[next(iter(self._buffers))]


_thread = threading.local()


def aligned(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> np.ndarray:
    """Like np.empty, but starting on a cache line, so that a vector is one access and not two."""
    count = math.prod(shape)
    size = count * np.dtype(dtype).itemsize + _CACHE_LINE
    is_kept = _SMALLEST_KEPT <= size <= _MOST_KEPT
    if not hasattr(_thread, "spares"):
        _thread.spares = _Spares()
    buffer = _thread.spares.take(size) if is_kept else np.empty(size, np.uint8)
    # Every view refers to this array, so the buffer is free once the array has gone.
    array = np.frombuffer(buffer.data, dtype, count, -addressof(c_char.from_buffer(buffer.data)) % _CACHE_LINE)
    if is_kept:
        weakref.finalize(array, _thread.spares.give_back, buffer)
    return array.reshape(shape)

"""Arrays whose values are made when a part is asked for."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from types import EllipsisType

import numpy as np
from numpy.typing import DTypeLike

from .arrays import Array

Index = int | slice | EllipsisType


class LazyArray(ABC):
    """Indexed with whole numbers and slices, like a Zarr array. Its dataclass fields are all that it depends on."""

    shape: tuple[int, ...]
    dtype: np.dtype
    chunks: tuple[int, ...]

    @abstractmethod
    def read(self, box: tuple[slice, ...]) -> np.ndarray:
        """The values in `box`, which has a start and a later stop within each axis."""

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __getitem__(self, index: Index | tuple[Index, ...]) -> np.ndarray:
        given = list(index) if isinstance(index, tuple) else [index]
        rest = given.index(...) if ... in given else len(given)
        parts = [part for part in given if not isinstance(part, EllipsisType)]
        parts[rest:rest] = [slice(None)] * (self.ndim - len(parts))
        picks = [range(length)[part] for length, part in zip(self.shape, parts, strict=True)]
        if not all(pick for pick in picks if isinstance(pick, range)):
            return np.empty([len(pick) for pick in picks if isinstance(pick, range)], self.dtype)
        ends = [sorted((pick[0], pick[-1])) if isinstance(pick, range) else (pick, pick) for pick in picks]
        values = self.read(tuple(slice(first, last + 1) for first, last in ends))
        return values[tuple(slice(None, None, pick.step) if isinstance(pick, range) else 0 for pick in picks)]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[...], dtype)


def loaded(array: Array, box: tuple[slice, ...]) -> np.ndarray:
    """A part of any array. The caller may itself be a task, so no threads are started."""
    part = array[box]
    return np.asarray(part.compute(scheduler="synchronous") if hasattr(part, "compute") else part)


def chunk_shape(array: Array) -> tuple[int, ...]:
    return tuple(getattr(array, "chunksize", None) or getattr(array, "chunks", None) or array.shape)


@dataclass(eq=False)
class _Converted(LazyArray):
    source: Array
    convert: Callable[[np.ndarray], np.ndarray]
    leading: int

    def __post_init__(self) -> None:
        sample = self.convert(np.zeros((1,) * self.leading + self.source.shape[self.leading :], self.source.dtype))
        self.shape, self.dtype = self.source.shape[: self.leading] + sample.shape[self.leading :], sample.dtype
        self.chunks = chunk_shape(self.source)[: self.leading] + sample.shape[self.leading :]

    def read(self, box: tuple[slice, ...]) -> np.ndarray:
        values = self.convert(loaded(self.source, box[: self.leading]))
        return values[(slice(None),) * self.leading + box[self.leading :]]


def converted(array: Array, convert: Callable[[np.ndarray], np.ndarray], trailing: int = 0) -> Array:
    """`convert(array)`, on demand if the array is. `convert` works pixel by pixel, on the `trailing` axes whole."""
    return convert(array) if isinstance(array, np.ndarray) else _Converted(array, convert, array.ndim - trailing)

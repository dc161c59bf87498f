"""Connected pieces of a tile, and the rule that absorbs small ones."""

import numpy as np

from ..kernels import pieces
from ..kernels.sums import add_up


def link(planes: np.ndarray, valid: np.ndarray, offsets: np.ndarray, tolerance: float = 0.0) -> np.ndarray:
    """Numbers from 1 for the pieces in which neighbours differ by at most `tolerance`."""
    numbers = np.empty(len(valid), np.int32)
    pieces.link(np.ascontiguousarray(planes, np.float32), valid, offsets, float(tolerance), numbers)
    return numbers


def sums_by(numbers: np.ndarray, planes: np.ndarray) -> np.ndarray:
    """A row for each number from 0: the sum of each plane, and then the count of pixels."""
    sums = np.zeros((numbers.max() + 1, len(planes) + 1))
    add_up(planes, None, numbers, sums)
    return sums


def painted(numbers: np.ndarray, planes: np.ndarray) -> np.ndarray:
    """`planes` with each piece at its mean."""
    sums = sums_by(numbers, planes)
    return (sums[:, :-1] / np.maximum(sums[:, -1:], 1)).T.astype(np.float32, order="C").take(numbers, axis=1)


def neighbours(numbers: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Two rows of flattened places: neighbouring pixels of different pieces."""
    pairs = np.empty((2, len(numbers) * len(offsets) + 1), np.int32)
    return pairs[:, : pieces.borders(numbers, offsets, pairs)]


def absorbed(sums: np.ndarray, first: np.ndarray, second: np.ndarray, least: int) -> np.ndarray:
    """New numbers for pieces with these `sums` and borders, once those under `least` pixels are absorbed."""
    numbers = np.arange(len(sums), dtype=np.int32)
    pieces.absorb(sums.copy(), first.astype(np.int32), second.astype(np.int32), least, numbers)
    return numbers


def without_small(numbers: np.ndarray, planes: np.ndarray, offsets: np.ndarray, least: int) -> np.ndarray:
    first, second = numbers.take(neighbours(numbers, offsets))
    return absorbed(sums_by(numbers, planes), first, second, least).take(numbers)


def joined(count: int, pairs: np.ndarray) -> np.ndarray:
    """A group number for each of `count` things, where the rows of `pairs` belong together."""
    numbers = np.arange(count, dtype=np.int32)
    first, second = np.ascontiguousarray(pairs.T, np.int32)
    pieces.join(first, second, numbers)
    return numbers

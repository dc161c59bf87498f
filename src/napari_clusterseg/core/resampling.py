"""An array seen on another grid."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product

import numpy as np

from .arrays import Array
from .axes import arranged
from .lazy import LazyArray, loaded

_TIE = 1e-4  # of a pixel; a centre on the border of two goes to the later, whatever the rounding errors


def corners(matrix: np.ndarray, low: Iterable[float], high: Iterable[float]) -> np.ndarray:
    """The least and the greatest (z, y, x) to which a 4 × 4 `matrix` takes the box from `low` to `high`."""
    places = np.array(list(product(*zip(low, high, strict=True)))) @ matrix[:3, :3].T + matrix[:3, 3]
    return np.array([places.min(axis=0), places.max(axis=0)])


def nearest(places: np.ndarray) -> np.ndarray:
    return np.floor(places + 0.5 + _TIE).astype(np.int64)


@dataclass(eq=False)
class Resampled(LazyArray):
    """`matrix` takes this array's (z, y, x, 1) to the source's.

    Labels take the nearest value, and are 0 outside the source. `linear` values are interpolated, and NaN outside.
    """

    source: Array
    source_axes: str
    matrix: np.ndarray
    axes: str
    shape: tuple[int, ...]
    linear: bool

    def __post_init__(self) -> None:
        self.dtype = np.promote_types(self.source.dtype, np.float32) if self.linear else np.dtype(self.source.dtype)
        side = 256 if "z" in self.axes else 2048
        sides = {"t": 1, "z": 64, "y": side, "x": side}
        self.chunks = tuple(min(n, sides.get(axis, n)) for axis, n in zip(self.axes, self.shape, strict=True))

    def read(self, box: tuple[slice, ...]) -> np.ndarray:
        wanted = dict.fromkeys("tczyx", slice(0, 1)) | dict(zip(self.axes, box, strict=True))
        out = np.full([part.stop - part.start for part in wanted.values()], np.nan if self.linear else 0, self.dtype)
        part, low = self.behind(box)
        if part.size and (self.linear or part.any()):
            offset = self.matrix[:3] @ (*(wanted[axis].start for axis in "zyx"), 1) - low
            for index in np.ndindex(out.shape[:2]):
                (_interpolate if self.linear else _pick)(part[index], self.matrix[:3, :3], offset, out[index])
        return arranged(out, "tczyx", self.axes)

    def behind(self, box: tuple[slice, ...]) -> tuple[np.ndarray, np.ndarray]:
        """The part of the source that the values in `box` come from, as (t, c, z, y, x), and its first (z, y, x)."""
        wanted = dict.fromkeys("tczyx", slice(0, 1)) | dict(zip(self.axes, box, strict=True))
        lengths = dict(zip(self.source_axes, self.source.shape, strict=True))
        ends = corners(self.matrix, [wanted[a].start for a in "zyx"], [wanted[a].stop - 1 for a in "zyx"])
        low = np.maximum(np.floor(ends[0]), 0).astype(int)
        high = np.minimum(np.floor(ends[1]) + 2, [lengths.get(axis, 1) for axis in "zyx"]).astype(int)
        if (low >= high).any():
            return np.empty((0,) * 5, self.dtype), low
        needed = wanted | dict(zip("zyx", map(slice, low.tolist(), high.tolist()), strict=True))
        part = loaded(self.source, tuple(needed[axis] for axis in self.source_axes))
        return arranged(part, self.source_axes, "tczyx"), low


def _pick(values: np.ndarray, linear: np.ndarray, offset: np.ndarray, out: np.ndarray) -> None:
    if np.count_nonzero(linear) > 3:
        from scipy.ndimage import affine_transform

        affine_transform(values, linear, offset + _TIE, output=out, order=0, mode="grid-constant")
        return
    # Each axis lies along one of the source's, so whole rows can be taken: ten times as fast.
    sources = np.abs(linear).argmax(axis=0)
    values, inside = values.transpose(sources), [slice(None)] * 3
    # Taking single values along x is the slow step, so it comes when the array is smallest.
    for axis in (2, 1, 0) if out.size > values.size else (0, 1, 2):
        taken = nearest(np.arange(out.shape[axis]) * linear[sources[axis], axis] + offset[sources[axis]])
        if not len(kept := np.flatnonzero((taken >= 0) & (taken < values.shape[axis]))):
            return
        values = values.take(taken[kept], axis)
        inside[axis] = slice(kept[0], kept[-1] + 1)
    out[tuple(inside)] = values


def _interpolate(values: np.ndarray, linear: np.ndarray, offset: np.ndarray, out: np.ndarray) -> None:
    from scipy.ndimage import affine_transform

    covered = np.zeros(out.shape, bool)
    _pick(np.ones(values.shape, bool), linear, offset, covered)
    affine_transform(values.astype(out.dtype), linear, offset, output=out, order=1, mode="nearest")
    out[~covered] = np.nan

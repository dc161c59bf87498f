"""How an image is cut up: blocks are read and written at once, and hold tiles that fit the cache.

The cuts depend on the image's shape alone. That is why labels do not depend on chunks or threads.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, product
from typing import Any, NamedTuple

Extent = tuple[int, ...]  # along z, y and x

BLOCK_PIXELS = 2**25
_WIDEST_RUN, _LONGEST_RUN = 8, 16  # blocks; the first bounds what a cache keeps, the second what a lost worker loses
_PLANE_TILE, _VOLUME_TILE = 2**17, 2**19  # pixels, of an image with up to four channels
_PLANE_HALOS, _VOLUME_HALOS = 8, 4  # a tile is about so many times as wide as its halo, at least


class Box(NamedTuple):
    """A part of one frame."""

    frame: int
    start: Extent
    stop: Extent

    @property
    def shape(self) -> Extent:
        return tuple(b - a for a, b in zip(self.start, self.stop, strict=True))

    @property
    def slices(self) -> tuple[slice, ...]:
        return tuple(map(slice, self.start, self.stop))

    def grown(self, halo: Extent) -> "Box":
        start = tuple(a - h for a, h in zip(self.start, halo, strict=True))
        return Box(self.frame, start, tuple(b + h for b, h in zip(self.stop, halo, strict=True)))

    def clipped(self, to: "Box") -> "Box":
        return Box(self.frame, tuple(map(max, self.start, to.start)), tuple(map(min, self.stop, to.stop)))

    def meets(self, other: "Box") -> bool:
        return min(self.clipped(other).shape) > 0

    def within(self, outer: "Box", *before: Any) -> Any:
        """The index of this box in an array that covers `outer`, after any indices `before` it."""
        return (*before, *(slice(a - o, b - o) for a, b, o in zip(self.start, self.stop, outer.start, strict=True)))


def inner(shape: Extent, halo: Extent) -> Any:
    """The index that takes `halo` off each side of an array whose last axes have `shape`."""
    return (..., *(slice(reach, side - reach) for reach, side in zip(halo, shape, strict=True)))


def add(*extents: Extent) -> Extent:
    return tuple(map(sum, zip(*extents, strict=True)))


def widest(*extents: Extent) -> Extent:
    return tuple(map(max, zip(*extents, strict=True)))


def tile_halo(*extents: Extent) -> Extent:
    """Their sum. That of a plane is even, so that a tile's features are mostly a whole number of cache lines long."""
    halo = add(*extents)
    return halo if min(halo) else tuple(reach + reach % 2 for reach in halo)


@lru_cache(maxsize=256)
def cell_shape(shape: Extent, pixels: int) -> Extent:
    """Sides, powers of two, of a compact cell of at most about `pixels` that suits an image of `shape`."""
    sides, filled = [1, 1, 1], 1
    while growing := [axis for axis in (2, 1, 0) if sides[axis] < shape[axis]]:
        axis = min(growing, key=sides.__getitem__)
        filled = filled // sides[axis] * min(2 * sides[axis], shape[axis])
        if filled > pixels:
            break
        sides[axis] *= 2
    return tuple(sides)


@dataclass(frozen=True)
class Grid:
    frames: int
    shape: Extent
    block: Extent
    tile_pixels: int

    @classmethod
    def of(cls, frames: int, shape: Extent, channels: int = 1) -> "Grid":
        tile_pixels = _VOLUME_TILE if min(shape) > 1 else _PLANE_TILE
        tile_pixels //= 1 if channels <= 4 else 2 if channels <= 16 else 4
        return cls(frames, shape, cell_shape(shape, BLOCK_PIXELS // channels), tile_pixels)

    @property
    def cuts(self) -> list[list[int]]:
        return [[*range(0, length, side), length] for length, side in zip(self.shape, self.block, strict=True)]

    def blocks(self) -> list[Box]:
        cuts = self.cuts
        return [box for frame in range(self.frames) for box in _boxes(frame, cuts)]

    def runs(self, blocks: Iterable[Box], least: int = 1) -> list[list[Box]]:
        """`blocks` as columns along the first axis that is cut, a few blocks across, and thinner to make `least`."""
        counts = [len(cuts) - 1 for cuts in self.cuts]
        along = next((axis for axis in (0, 1) if counts[axis] > 1), 2)
        parts = [-(-count // _LONGEST_RUN) if axis == along else 1 for axis, count in enumerate(counts)]
        while True:
            widths = {axis: -(-counts[axis] // parts[axis]) for axis in (0, 1, 2) if counts[axis] > parts[axis]}
            across = {axis: width for axis, width in widths.items() if axis != along}
            is_wide = math.prod(across.values()) > _WIDEST_RUN
            if not is_wide and (not widths or self.frames * math.prod(parts) >= least):
                break
            parts[max(across if is_wide else widths, key=lambda axis: widths[axis] * self.block[axis])] += 1
        runs: dict[tuple[int, ...], list[Box]] = {}
        for block in blocks:
            place = (
                start // side * n // count
                for start, side, n, count in zip(block.start, self.block, parts, counts, strict=True)
            )
            runs.setdefault((block.frame, *place), []).append(block)
        return list(runs.values())

    def tiles(self, block: Box, halo: Extent, pixels: int | None = None) -> list[Box]:
        """Even tiles of `block`, large enough that their halo is a minor cost. They line up across blocks."""
        is_3d = min(self.shape) > 1
        cell = cell_shape(self.shape, pixels or self.tile_pixels)
        cuts = []
        for start, length, side, reach in zip(block.start, block.shape, cell, halo, strict=True):
            count = max(1, round(length / max(side, (_VOLUME_HALOS if is_3d else _PLANE_HALOS) * reach)))
            cuts.append([start + math.ceil(length * step / count) for step in range(count + 1)])
        return list(_boxes(block.frame, cuts))


def boxes_over(box: Box, cuts: list[list[int]]) -> list[Box]:
    """The cells between `cuts` that `box` reaches into."""
    spans = zip(cuts, box.start, box.stop, strict=True)
    return list(_boxes(box.frame, [at[bisect_right(at, a) - 1 : bisect_left(at, b) + 1] for at, a, b in spans]))


def _boxes(frame: int, cuts: list[list[int]]) -> Iterator[Box]:
    for (z0, z1), (y0, y1), (x0, x1) in product(*map(pairwise, cuts)):
        yield Box(frame, (z0, y0, x0), (z1, y1, x1))

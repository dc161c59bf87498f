"""Read boxes of any array, and decode each chunk once for a run of neighbouring blocks.

A block's halo of a few pixels reaches into every chunk around it. In a volume that is six times the chunks of the
block itself, so a `ChunkCache` keeps from each decoded chunk the parts that the later blocks of its run will ask for.
"""

import math
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextvars import Context, ContextVar
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..core.arrays import Array
from ..core.axes import arranged
from ..core.lazy import loaded
from ..core.resampling import Resampled
from .grid import Box, boxes_over

Outcome = TypeVar("Outcome")
_MOST_KEPT = 5 * 2**27  # bytes; past this, chunks are decoded again
_LEAST_CELL, _MOST_CELL = 2**22, 2**25  # values read in one call

_current: ContextVar[tuple["ChunkCache", Box] | None] = ContextVar("current", default=None)


def read_box(array: Array, axes: str, box: Box) -> np.ndarray:
    """`box` of any array as (z, y, x, channel): a view where the array is in memory."""
    if not (current := _current.get()) or isinstance(array, np.ndarray | Resampled):
        return read_part(array, axes, box)
    cache, block = current
    return Context().run(cache.read, array, axes, block, box)  # a lazy array's own reads are no part of the run


def box_index(axes: str, box: Box) -> tuple[slice, ...]:
    where = dict(zip("tzyxc", (slice(box.frame, box.frame + 1), *box.slices, slice(None)), strict=True))
    return tuple(where[axis] for axis in axes)


def read_part(array: Array, axes: str, box: Box) -> np.ndarray:
    """As `read_box`, but past the cache, which would decode the chunks around the box too."""
    return arranged(loaded(array, box_index(axes, box)), axes, "zyxc")


class _Piece(NamedTuple):
    box: Box
    values: np.ndarray
    array: Array  # held, so that no other array can take its id


class ChunkCache:
    """A cache for the reads of one run of blocks. Threads may share it; sent to another process, it arrives empty."""

    def __init__(self, blocks: Sequence[Box]) -> None:
        starts, stops = zip(*((block.start, block.stop) for block in blocks), strict=True)
        self._bounds = Box(
            blocks[0].frame, tuple(map(min, zip(*starts, strict=True))), tuple(map(max, zip(*stops, strict=True)))
        )
        self._kept: dict[Box, dict[tuple[int, Box], _Piece]] = {block: {} for block in blocks}
        self._decoding: dict[tuple[int, Box], threading.Lock] = defaultdict(threading.Lock)
        self._lock = threading.Lock()
        self.nbytes = 0

    def __reduce__(self) -> tuple[Callable, tuple]:
        return ChunkCache, (list(self._kept) or [self._bounds],)

    def __sizeof__(self) -> int:
        return self.nbytes  # so that dask leaves the next block with the worker that holds this

    def do(self, work: Callable[[Box], Outcome], block: Box) -> Outcome:
        """Call `work`, with the reads that it makes on this thread served from here."""
        token = _current.set((self, block))
        try:
            return work(block)
        finally:
            _current.reset(token)
            with self._lock:
                self.nbytes -= sum(piece.values.nbytes for piece in self._kept.pop(block, {}).values())
                if not self._kept:
                    self._decoding.clear()

    def read(self, array: Array, axes: str, block: Box, box: Box) -> np.ndarray:
        """`box` is `block` and a halo, which the other blocks are expected to need too."""
        cuts = _cell_cuts(array, axes)
        cells = boxes_over(box, cuts) if cuts else []
        if all(cell.clipped(box) == cell for cell in cells):
            return read_part(array, axes, box)
        margins = np.subtract(block.start, box.start), np.subtract(box.stop, block.stop)
        halo = tuple(np.max(margins, axis=0, initial=0).tolist())
        out = None
        for cell in cells:
            wanted = cell.clipped(box)
            piece = self._piece(array, axes, block, cell.clipped(self._bounds.grown(halo)), wanted, halo)
            if out is None:
                out = np.empty_like(piece.values, shape=(*box.shape, piece.values.shape[-1]))
            out[wanted.within(box)] = piece.values[wanted.within(piece.box)]
        assert out is not None
        return out

    def _piece(self, array: Array, axes: str, block: Box, cell: Box, wanted: Box, halo: tuple[int, ...]) -> _Piece:
        key = id(array), cell
        with self._lock:
            decoding = self._decoding[key]
        with decoding:
            with self._lock:
                if piece := self._kept.get(block, {}).pop(key, None):
                    self.nbytes -= piece.values.nbytes
            if piece and wanted.clipped(piece.box) == wanted:
                return piece
            values = read_part(array, axes, cell)
            for other in list(self._kept):
                if other != block and self.nbytes < _MOST_KEPT and other.grown(halo).meets(cell):
                    part = cell.clipped(other.grown(halo))
                    kept = values if part == cell else values[part.within(cell)].copy("K")
                    self._keep(other, key, _Piece(part, kept, array))
            return _Piece(cell, values, array)

    def _keep(self, block: Box, key: tuple[int, Box], piece: _Piece) -> None:
        with self._lock:
            if block in self._kept and self._kept[block].setdefault(key, piece) is piece:
                self.nbytes += piece.values.nbytes


@dataclass(frozen=True)
class BlockTask:
    """One item of a run. No tuple, since dask would look inside one for tasks."""

    item: Any
    cache: ChunkCache | None = None

    def do(self, work: Callable[[Any], Outcome]) -> Outcome:
        return self.cache.do(work, self.item) if self.cache else work(self.item)


def _cell_cuts(array: Any, axes: str) -> list[list[int]] | None:
    """Where to cut z, y and x into cells of whole chunks, each worth a call. None if chunks are too large to keep."""
    cuts = {axis: [0, 1] for axis in "zyx"}
    for axis, length, chunks in zip(axes, array.shape, array.chunks or array.shape, strict=True):
        cuts[axis] = (
            sorted({0, *accumulate(chunks)}) if isinstance(chunks, tuple) else [*range(0, length, chunks), length]
        )
    channels = cuts["c"][-1] if "c" in axes else 1
    sides = {axis: int(np.diff(cuts[axis]).max()) for axis in "zyx"}
    while channels * math.prod(sides.values()) < _LEAST_CELL and (divided := [a for a in "xyz" if len(cuts[a]) > 2]):
        axis = min(divided, key=sides.__getitem__)
        cuts[axis], sides[axis] = [*cuts[axis][:-1:2], cuts[axis][-1]], 2 * sides[axis]
    return [cuts[axis] for axis in "zyx"] if channels * math.prod(sides.values()) <= _MOST_CELL else None

"""Join pieces that were numbered tile by tile, through a table of their shared borders."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .components import joined, link
from .grid import Box, Extent, inner


class BorderFace(NamedTuple):
    """One side of a tile, flattened."""

    numbers: np.ndarray
    continues: np.ndarray  # whether the tile saw the same piece go on in its halo
    strengths: np.ndarray | None


class TileBorders(NamedTuple):
    pieces: int
    faces: dict[tuple[int, int], BorderFace]  # by (axis, 0 for the near side or 1 for the far one)


def core_pieces(regions: np.ndarray, halo: Extent) -> np.ndarray:
    """Numbers from 1 for the connected pieces that `regions` form inside the halo, with 0 over the halo."""
    core = inner(regions.shape, halo)
    valid = np.zeros(regions.shape, bool)
    valid[core] = regions[core] > 0
    strides = (regions.shape[1] * regions.shape[2], regions.shape[2], 1)
    offsets = np.array([stride for stride, reach in zip(strides, halo, strict=True) if reach], np.int64)
    return link(regions.reshape(1, -1), valid.ravel(), offsets).reshape(regions.shape)


def borders_of(
    pieces: np.ndarray, regions: np.ndarray, halo: Extent, strengths: np.ndarray | None = None
) -> TileBorders:
    core, faces = inner(regions.shape, halo)[1:], {}
    for axis in np.flatnonzero(halo).tolist():
        for side, (last, beyond) in enumerate([(halo[axis], halo[axis] - 1), (-halo[axis] - 1, -halo[axis])]):
            at, past = (core[:axis] + (place,) + core[axis + 1 :] for place in (last, beyond))  # noqa: RUF005
            faces[axis, side] = BorderFace(
                pieces[at].flatten(),
                (regions[at] == regions[past]).ravel(),
                None if strengths is None else strengths[at].flatten(),
            )
    return TileBorders(int(pieces.max()), faces)


def tally(first: np.ndarray, second: np.ndarray, *amounts: np.ndarray, greatest: Any = None) -> np.ndarray:
    """A row for each distinct pair: its two numbers, the sum of each of `amounts`, and the most of any `greatest`."""
    keys, which = np.unique(first.astype(np.int64) << 32 | second, return_inverse=True)
    columns = [keys >> 32, keys & 0xFFFFFFFF, *(np.bincount(which, a, len(keys)) for a in amounts)]
    if greatest is not None:
        columns.append(np.zeros(len(keys)))
        np.maximum.at(columns[-1], which, greatest.astype(float))
    return np.column_stack(columns)


@dataclass(frozen=True, eq=False)
class LabelMap:
    """A new number for every piece of every tile. Piece p of a tile is entry `starts[tile] + p`."""

    starts: dict[Box, int]
    counts: dict[Box, int]
    numbers: np.ndarray

    def renumbered(self, table: np.ndarray) -> "LabelMap":
        return replace(self, numbers=table[self.numbers])

    def compact(self) -> "LabelMap":
        return replace(self, numbers=self.numbers.astype(np.min_scalar_type(self.numbers.max())))

    def apply(self, box: Box, pieces: np.ndarray) -> np.ndarray:
        if pieces.max() != self.counts[box]:
            raise ValueError("The image has changed since it was read, or the workers' processors round differently.")
        table = self.numbers[self.starts[box] : self.starts[box] + self.counts[box] + 1].copy()
        table[0] = 0
        return table.take(pieces)

    def add_up(self, tables: Iterable[np.ndarray]) -> np.ndarray:
        """Sum the tiles' tables, which have a row for each piece from 1, into a row for each number from 0."""
        rows = np.concatenate(list(tables))
        sums = np.zeros((int(self.numbers.max()) + 1, rows.shape[1]), rows.dtype)
        width = np.arange(rows.shape[1])
        np.add.at(
            sums.reshape(-1), (self.numbers[1:, None].astype(np.int64) * len(width) + width).ravel(), rows.ravel()
        )
        return sums


class Stitcher:
    """Takes tiles in any order, and keeps a face only until the tile across it has come."""

    def __init__(self, shape: Extent) -> None:
        self._shape = shape
        self._counts: dict[Box, int] = {}
        self._waiting: dict[tuple, tuple[Box, BorderFace]] = {}
        self._seams: dict[tuple[Box, Box], np.ndarray] = {}

    def add(self, box: Box, tile_borders: TileBorders) -> None:
        self._counts[box] = tile_borders.pieces
        for (axis, side), face in tile_borders.faces.items():
            place = (box.start, box.stop)[side][axis]
            key = (box.frame, axis, *box.start[:axis], place, *box.start[axis + 1 :])
            if key in self._waiting:
                (near, a), (far, b) = sorted([self._waiting.pop(key), (box, face)], key=lambda pair: pair[0])
                both = (a.numbers > 0) & (b.numbers > 0)
                contrast = both if a.strengths is None or b.strengths is None else (a.strengths + b.strengths) / 2
                amounts = (both, contrast, a.continues & b.continues)
                pairs = a.numbers[both], b.numbers[both]
                self._seams[near, far] = tally(*pairs, *(amount[both] for amount in amounts), greatest=contrast[both])
            elif 0 < place < self._shape[axis]:
                self._waiting[key] = box, face

    def finish(self, sift: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None) -> tuple[LabelMap, np.ndarray]:
        """Numbers from 1 in the order of the tiles, and the seams as rows of (entry, entry, length, contrast).

        Pieces join where, over most of their border, both tiles saw them as one. Given such pairs and the
        greatest strength on each one's border, `sift` may drop some.
        """
        boxes = sorted(self._counts)
        ends = np.cumsum([0, *(self._counts[box] for box in boxes)]).tolist()
        starts = dict(zip(boxes, ends, strict=False))
        shifted = [self._seams[a, b] + (starts[a], starts[b], 0, 0, 0, 0) for a, b in sorted(self._seams)]
        seams = np.concatenate([np.empty((0, 6)), *shifted])
        agreed = seams[2 * seams[:, 4] >= seams[:, 2]]
        pairs = agreed[:, :2].astype(np.int64)
        numbers = joined(ends[-1] + 1, sift(pairs, agreed[:, 5]) if sift else pairs)
        return LabelMap(starts, self._counts, numbers), seams[:, :4]

"""Join pieces that were numbered tile by tile, through a table of their shared borders."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from .components import joined, link
from .grid import Box, Extent, inner
from .runs import connected, painted

Face = TypeVar("Face")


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


def tally(first: np.ndarray, second: np.ndarray, *amounts: np.ndarray) -> np.ndarray:
    """A row for each distinct pair: its two numbers and the sum of each of `amounts`."""
    keys, which = np.unique(first.astype(np.int64) << 32 | second, return_inverse=True)
    return np.column_stack([keys >> 32, keys & 0xFFFFFFFF, *(np.bincount(which, a, len(keys)) for a in amounts)])


@dataclass(frozen=True, eq=False)
class LabelMap:
    """A new number for every piece of every tile. Piece p of a tile is entry `starts[tile] + p`."""

    starts: dict[Box, int]
    counts: dict[Box, int]
    numbers: np.ndarray

    def renumbered(self, table: np.ndarray) -> "LabelMap":
        return replace(self, numbers=table[self.numbers])

    def joining(self, pairs: np.ndarray) -> "LabelMap":
        """With one number for the numbers in each row of `pairs`."""
        return self.renumbered(joined(int(self.numbers.max()) + 1, pairs))

    def compact(self) -> "LabelMap":
        return replace(self, numbers=self.numbers.astype(np.min_scalar_type(self.numbers.max())))

    def of_tile(self, box: Box, count: int) -> np.ndarray:
        """The number of each of a tile's `count` pieces, after a 0."""
        if count != self.counts[box]:
            raise ValueError("The image has changed since it was read, or the workers' processors round differently.")
        table = self.numbers[self.starts[box] : self.starts[box] + count + 1].copy()
        table[0] = 0
        return table

    def apply(self, box: Box, pieces: np.ndarray) -> np.ndarray:
        return self.of_tile(box, int(pieces.max())).take(pieces)

    def add_up(self, tables: Iterable[np.ndarray]) -> np.ndarray:
        """Sum the tiles' tables, which have a row for each piece from 1, into a row for each number from 0."""
        rows = np.concatenate(list(tables))
        sums = np.zeros((int(self.numbers.max()) + 1, rows.shape[1]), rows.dtype)
        width = np.arange(rows.shape[1])
        np.add.at(
            sums.reshape(-1), (self.numbers[1:, None].astype(np.int64) * len(width) + width).ravel(), rows.ravel()
        )
        return sums


class Seams(Generic[Face]):
    """Takes the faces of tiles in any order, and keeps each only until the tile across it has come.

    `compare` takes the two faces of a seam, the earlier tile's first, and gives rows of (its piece, the other's piece,
    and `amounts` numbers more).
    """

    def __init__(self, shape: Extent, compare: Callable[[Face, Face], np.ndarray], amounts: int = 0) -> None:
        self._shape, self._compare, self._amounts = shape, compare, amounts
        self._counts: dict[Box, int] = {}
        self._waiting: dict[tuple, tuple[Box, Face]] = {}
        self._seams: dict[tuple[Box, Box], np.ndarray] = {}

    def add(self, box: Box, pieces: int, faces: dict[tuple[int, int], Face]) -> None:
        self._counts[box] = pieces
        for (axis, side), face in faces.items():
            place = (box.start, box.stop)[side][axis]
            key = (box.frame, axis, *box.start[:axis], place, *box.start[axis + 1 :])
            if key in self._waiting:
                (near, a), (far, b) = sorted([self._waiting.pop(key), (box, face)], key=lambda pair: pair[0])
                self._seams[near, far] = self._compare(a, b)
            elif 0 < place < self._shape[axis]:
                self._waiting[key] = box, face

    def loose_ends(self) -> list[tuple[Box, Face, Box]]:
        """For each face that has no tile across it yet: its tile, the face, and a pixel just beyond it."""
        ends = []
        for (frame, axis, *corner), (box, face) in self._waiting.items():
            corner[axis] -= corner[axis] == box.start[axis]
            ends.append((box, face, Box(frame, tuple(corner), tuple(at + 1 for at in corner))))
        return ends

    def finish(self) -> tuple[LabelMap, np.ndarray]:
        """An entry from 1 for every piece, in the order of the tiles, and all the rows with entries for pieces."""
        boxes = sorted(self._counts)
        ends = np.cumsum([0, *(self._counts[box] for box in boxes)]).tolist()
        starts, zeros = dict(zip(boxes, ends, strict=False)), [0] * self._amounts
        shifted = [self._seams[a, b] + (starts[a], starts[b], *zeros) for a, b in sorted(self._seams)]
        entries = LabelMap(starts, self._counts, np.arange(ends[-1] + 1, dtype=np.int32))
        return entries, np.concatenate([np.empty((0, 2 + self._amounts)), *shifted])


class Stitcher:
    """Joins pieces where, over most of their border, both tiles saw them as one."""

    def __init__(self, shape: Extent) -> None:
        self._seams = Seams(shape, _shared_borders, 3)

    def add(self, box: Box, tile_borders: TileBorders) -> None:
        self._seams.add(box, *tile_borders)

    def finish(self) -> tuple[LabelMap, np.ndarray]:
        """Numbers from 1 in the order of the tiles, and the seams as rows of (entry, entry, length, contrast)."""
        entries, seams = self._seams.finish()
        return entries.joining(seams[2 * seams[:, 4] >= seams[:, 2], :2]), seams[:, :4]


def _shared_borders(a: BorderFace, b: BorderFace) -> np.ndarray:
    both = (a.numbers > 0) & (b.numbers > 0)
    contrast = both if a.strengths is None or b.strengths is None else (a.strengths + b.strengths) / 2
    amounts = (both, contrast, a.continues & b.continues)
    return tally(a.numbers[both], b.numbers[both], *(amount[both] for amount in amounts))


def same_objects(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The pairs of labels that stand for one object, where two tiles have labelled the same slab of pixels.

    Two connected patches do so if what they share is most of either.
    """
    both = np.flatnonzero((a > 0) & (b > 0))
    patches = [painted(connected(labels), labels.shape).ravel()[both] for labels in (a, b)]
    first, second, shared = tally(*patches, np.ones(len(both))).astype(np.int64).T
    agreed = 2 * shared > np.minimum(np.bincount(first, shared)[first], np.bincount(second, shared)[second])
    owners = np.zeros((2, a.size + 1), np.int32)
    owners[0, patches[0]], owners[1, patches[1]] = a.ravel()[both], b.ravel()[both]
    return np.column_stack([owners[0, first[agreed]], owners[1, second[agreed]]])

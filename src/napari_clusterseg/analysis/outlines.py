"""The outline of each label as a valid polygon with holes, whole across tiles."""

from functools import partial

import numpy as np
import shapely

from ..core.job import Job
from ..kernels.tracing import find_turns, follow_rings
from ..tiling.blocks import over_blocks
from ..tiling.grid import Box
from ..tiling.threads import parallel_map
from .field import Field
from .regions import corner_map

MAX_CORNERS = 50_000_000
_TILE = 2**20  # pixels


def outlines_of(field: Field, job: Job) -> tuple[np.ndarray, np.ndarray]:
    """A row of (frame, plane, label) for each outline, and the outlines, in (x, y) from the image's outer corner."""
    parts: list[np.ndarray] = []
    count = 0

    def take(_: Box, turns: list[np.ndarray]) -> None:
        nonlocal count
        parts.extend(turns)
        if (count := count + sum(map(len, turns))) > MAX_CORNERS:
            raise ValueError(
                f"The outlines have over {MAX_CORNERS:,} corners, more than other programs can open. "
                "Drop small pieces, work at a coarser resolution, or write a label image."
            )

    over_blocks(partial(_turns_in, field, job), field.masked.grid, take, job, "Tracing", field.labelled.lazy)
    if not count:
        return np.empty((0, 3), np.int64), np.empty(0, object)
    keys, outlines = _polygons(np.concatenate(parts))
    if field.image is not field.original:
        matrix = corner_map(field.image, field.original)
        keys[:, 1] = np.floor(matrix[0, 0] * (keys[:, 1] + 0.5) + matrix[0, 3])
        outlines = shapely.transform(outlines, lambda xy: (xy * matrix.diagonal()[2:0:-1] + matrix[2:0:-1, 3]).round(2))
    return keys, outlines


def _turns_in(field: Field, job: Job, block: Box) -> list[np.ndarray]:
    """Rows of (frame, z, label, y, x, weight)."""
    if (box := field.needed(block)) is None:
        return []
    labels = field.labelled.read(box, job)[0]

    def turns_in(tile: Box) -> list[np.ndarray]:
        planes, found = labels[tile.within(box)], []
        for z in np.flatnonzero(planes.any(axis=(1, 2))).tolist():
            padded = np.pad(planes[z].astype(np.uint8 if planes.itemsize == 1 else np.int64, order="C"), 1)
            turns = np.empty((padded.size // 16, 4), np.int64)
            while (count := find_turns(padded, turns)) > len(turns):
                turns = np.empty((count, 4), np.int64)
            place = np.broadcast_to([tile.frame, tile.start[0] + z], (count, 2))
            found.append(np.column_stack([place, turns[:count] + np.array([0, *tile.start[1:], 0])]))
        return found

    tiles = field.masked.grid.tiles(box, (0, 0, 0), _TILE)
    return [turns for found in parallel_map(turns_in, tiles, job) for turns in found]


def _starts(rows: np.ndarray) -> np.ndarray:
    """Which of these sorted rows differ from the one before."""
    return np.append(True, (rows[1:] != rows[:-1]).any(axis=1))


def _polygons(turns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    vertices, numbers, owners, keys = _rings(turns)
    firsts = np.flatnonzero(np.diff(numbers, prepend=-1))
    rings, owners = shapely.linearrings(vertices, indices=numbers), owners[firsts]
    is_shell, ahead = shapely.is_ccw(rings), np.sign(vertices[firsts + 1] - vertices[firsts])
    beside = shapely.points(vertices[firsts] + (ahead + ahead[:, ::-1] * (-1, 1)) / 2)
    order = np.lexsort((~is_shell, _shell_of_each(rings, is_shell, owners, beside), owners))
    polygons = shapely.polygons(rings[order], indices=np.cumsum(is_shell[order]) - 1)
    outlines = shapely.multipolygons(polygons, indices=owners[order][is_shell[order]])
    return keys, np.where(shapely.get_num_geometries(outlines) == 1, shapely.get_geometry(outlines, 0), outlines)


def _rings(turns: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The (x, y) of the vertices in order, the ring and the outline of each, and each outline's (frame, z, label)."""
    turns = turns[np.lexsort(turns.T[4::-1])]
    firsts = np.flatnonzero(_starts(turns[:, :5]))
    weights = np.add.reduceat(turns[:, 5], firsts)
    # Where a label touches itself at a corner, its outline turns twice.
    vertices, weights = np.repeat(turns[firsts, :5], np.abs(weights), axis=0), np.repeat(weights, np.abs(weights))
    is_new, index = _starts(vertices[:, :3]), np.arange(len(vertices))
    owners, is_second = np.cumsum(is_new) - 1, ~_starts(vertices)
    twins = np.where(np.abs(weights) == 2, index + np.where(is_second, -1, 1), -1)
    # Along each row, and each column, the vertices pair up as edges. With the label on its right, an outline leaves
    # those of positive weight along the row. Twins pair up so as to keep the label's two pixels apart.
    by_column = np.lexsort((is_second == (weights > 0), vertices[:, 3], vertices[:, 4], owners))
    along_column, order, numbers = np.empty((3, len(index)), np.int64)
    along_column[by_column] = by_column[index ^ 1]
    follow_rings(np.where(weights > 0, index ^ 1, along_column), twins, order, numbers)
    return vertices[order][:, [4, 3]].astype(float), numbers, owners[order], vertices[is_new, :3]


def _shell_of_each(rings: np.ndarray, is_shell: np.ndarray, owners: np.ndarray, beside: np.ndarray) -> np.ndarray:
    """For a hole, the smallest shell of the same label around the pixel `beside` it. A shell is its own."""
    shells = np.arange(len(rings))
    order = np.argsort(owners, kind="stable")
    bounds = np.searchsorted(owners[order], np.unique(owners[~is_shell])[:, None] + np.arange(2))
    for members in (order[start:stop] for start, stop in bounds):
        outer, holes = members[is_shell[members]], members[~is_shell[members]]
        areas = shapely.polygons(rings[outer])
        area, hole = shapely.STRtree(beside[holes]).query(areas, predicate="contains")
        smallest_first = np.argsort(shapely.area(areas)[area], kind="stable")
        best = smallest_first[np.unique(hole[smallest_first], return_index=True)[1]]
        shells[holes[hole[best]]] = outer[area[best]]
    return shells

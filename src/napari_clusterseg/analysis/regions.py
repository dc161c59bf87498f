"""Regions on the pixels of an image, as runs that are labelled by region from 1 and may overlap."""

from abc import ABC, abstractmethod
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import shapely

from ..core.axes import arranged
from ..core.geometry import extent, on_grid
from ..core.image import Image
from ..core.lazy import LazyArray
from ..core.regions import Regions
from ..tiling.chunk_cache import read_box
from ..tiling.grid import Box, cell_shape
from ..tiling.runs import dense, painted, relabelled

_EVERY = -1  # for a plane or a frame


@dataclass(frozen=True, eq=False)
class PlacedRegions(ABC):
    names: tuple[str, ...]
    shape: tuple[int, ...]

    @abstractmethod
    def runs_in(self, box: Box) -> np.ndarray:
        """Counted from the corner of `box`, in no set order."""

    def bounds_in(self, box: Box) -> Box | None:
        """The least part of `box` that holds all that the regions cover of it."""
        runs = self.runs_in(box.clipped(Box(0, (0, 0, 0), self.shape)))
        if not len(runs):
            return None
        corner = np.maximum(box.start, 0)
        start, stop = runs[:, :3].min(axis=0), runs[:, [0, 1, 3]].max(axis=0) + np.array([1, 1, 0])
        return Box(box.frame, tuple((corner + start).tolist()), tuple((corner + stop).tolist()))

    def holding(self, places: np.ndarray) -> np.ndarray:
        """A row of (index, region from 0) for each region that holds each of the pixels (frame, z, y, x)."""
        cell, pairs = np.array([1, *cell_shape(self.shape, 2**22)]), [np.empty((0, 2), np.int64)]
        cells, which = np.unique(places // cell, axis=0, return_inverse=True)
        for corner, members in zip(cells * cell, _grouped(which), strict=False):
            start, stop = corner[1:], np.minimum(corner[1:] + cell[1:], self.shape)
            runs = self.runs_in(Box(int(corner[0]), tuple(start.tolist()), tuple(stop.tolist())))
            keys = np.ravel_multi_index(tuple((places[members, 1:] - start).T), tuple(cell[1:]))
            order, firsts = np.argsort(keys), np.ravel_multi_index(tuple(runs[:, :3].T), tuple(cell[1:]))
            low, high = np.searchsorted(keys[order], [firsts, firsts + runs[:, 3] - runs[:, 2]])
            run, point = _ranges(low, high)
            pairs.append(np.column_stack([members[order[point]], runs[run, 4] - 1]))
        return np.concatenate(pairs)


@dataclass(frozen=True, eq=False)
class _Drawn(PlacedRegions):
    lines: np.ndarray  # rows of (plane, y, first x, x past the last, region, frame), by y

    def runs_in(self, box: Box) -> np.ndarray:
        (first, top, left), (last, bottom, right) = box.start, box.stop
        lines = self.lines[slice(*np.searchsorted(self.lines[:, 1], (top, bottom)))]
        lines = lines[(lines[:, 3] > left) & (lines[:, 2] < right) & np.isin(lines[:, 5], (_EVERY, box.frame))]
        everywhere, planes = lines[:, 0] == _EVERY, lines[:, 0].clip(first, last)
        line, z = _ranges(planes, np.where(everywhere, last, (lines[:, 0] + 1).clip(first, last)))
        runs = lines[line, :5] - np.array([0, top, left, left, 0], np.int32)
        runs[:, 0], runs[:, 2:4] = z - first, runs[:, 2:4].clip(0, right - left)
        return np.ascontiguousarray(runs)


@dataclass(frozen=True, eq=False)
class _Labelled(PlacedRegions):
    labels: Image
    numbers: dict[int, int]

    def runs_in(self, box: Box) -> np.ndarray:
        part = read_box(self.labels.data, self.labels.axes, box)[..., 0]
        runs, values = dense(part.astype(np.int64) if part.dtype.kind == "f" else part)
        return relabelled(runs, np.array([self.numbers.get(value, 0) for value in values.tolist()]))


def placed(regions: Regions, image: Image, original: Image) -> PlacedRegions:
    """`regions`, which were drawn on `original`, on the pixels of `image`, which is the same or a coarser copy."""
    if not isinstance(regions, Regions):
        raise ValueError("Give regions as cs.read_regions, cs.Regions.of_polygons or cs.Regions.of_labels makes them.")
    if not regions.names:
        raise ValueError("There are no regions to measure in: points and lines enclose nothing.")
    shape, numbers = tuple(extent(image).tolist()), {name: n for n, name in enumerate(regions.names, 1)}
    if regions.labels:
        labels = on_grid(regions.labels, original, "image of regions")
        labels = labels if image is original else on_grid(labels, image, "image of regions")
        return _Labelled(regions.names, shape, labels, {value: numbers[name] for value, name in regions.values.items()})
    # Labels that were saved at a working resolution stand for an image of more pixels.
    shrinking = extent(original) / original.header.get("full shape", extent(original))
    matrix = corner_map(original, image) @ np.diag([*shrinking, 1])
    areas = _areas(regions, original)
    moved = shapely.transform(list(areas.values()), lambda xy: xy @ matrix[2:0:-1, 2:0:-1].T + matrix[2:0:-1, 3])
    runs, keys = _scanned(moved, *shape[1:]), np.array([(plane, numbers[name], frame) for name, plane, frame in areas])
    keys = keys.reshape(-1, 3)[runs[:, 0]]
    ends = np.ceil(matrix[0, 0] * (keys[:, 0] + np.arange(2)[:, None]) + matrix[0, 3] - 0.5).astype(np.int64)
    run, z = _ranges(*np.where(keys[:, 0] == _EVERY, [[_EVERY], [0]], np.maximum.accumulate(ends)))
    rows = np.column_stack([z, runs[run, 1:], keys[run, 1:]]).astype(np.int32)
    if not ((rows[:, 0] < shape[0]) & (rows[:, 5] < image.length("t"))).any():
        raise ValueError(
            f"None of the regions covers a pixel of the image, whose shape is {original.label_shape}. "
            "Their coordinates must be in pixels of the image at full resolution."
        )
    return _Drawn(regions.names, shape, rows[np.argsort(rows[:, 1], kind="stable")])


def corner_map(source: Image, target: Image) -> np.ndarray:
    """The matrix between the (z, y, x, 1) of two grids over one field, each counted from its outer corner."""
    if source is target:
        return np.eye(4)
    matrix = np.linalg.solve(target.affine, source.affine)
    matrix[:3, 3] += 0.5 - 0.5 * matrix[:3, :3].sum(axis=1)
    return matrix


def _areas(regions: Regions, image: Image) -> dict[tuple[str, int, int], shapely.Geometry]:
    """What each region covers, by name, plane and frame, such that no pixel is in one region twice."""
    parts = defaultdict(list)
    for geometry, name, _, plane, frame in regions.shapes:
        if "z" not in image.axes:  # a stack's one leading axis is then time
            plane, frame = None, plane if frame is None else frame
        if geometry.area and min(plane or 0, frame or 0) >= 0:
            frame = _EVERY if frame is None or "t" not in image.axes else frame
            parts[name, _EVERY if plane is None else plane, frame].append(geometry)
    areas = {key: shapely.union_all(found) if found[1:] else found[0] for key, found in parts.items()}
    for name, plane, frame in areas:
        for wider in {(name, _EVERY, _EVERY), (name, plane, _EVERY), (name, _EVERY, frame)} - {(name, plane, frame)}:
            if wider in areas:
                areas[name, plane, frame] = areas[name, plane, frame].difference(areas[wider])
    return areas


def _scanned(areas: np.ndarray, height: int, width: int) -> np.ndarray:
    """Rows of (area, y, first x, x past the last) for the pixels whose centres lie in each area."""
    parts, area_of = shapely.get_parts(areas, return_index=True)
    rings, part_of = shapely.get_rings(parts, return_index=True)
    points, ring_of = shapely.get_coordinates(rings, return_index=True)
    is_edge = ring_of[:-1] == ring_of[1:]
    (x0, y0), (x1, y1) = points[:-1][is_edge].T, points[1:][is_edge].T
    edge, y = _ranges(*np.ceil(np.sort([y0, y1], axis=0) - 0.5).clip(0, height).astype(np.int64))
    x = np.ceil(x0[edge] + (y + 0.5 - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge] - 0.5).clip(0, width)
    area, x = area_of[part_of[ring_of[1:][is_edge][edge]]], x.astype(np.int64)
    order = np.argsort((area * height + y) * (width + 1) + x)
    runs = np.column_stack([area[order[::2]], y[order[::2]], x[order].reshape(-1, 2)])
    return runs[runs[:, 3] > runs[:, 2]]


def _ranges(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For every number in each of the ranges: the index of its range, and the number."""
    counts = stops - starts
    index = np.repeat(np.arange(len(counts)), counts)
    return index, np.arange(len(index)) + (starts - np.cumsum(counts) + counts)[index]


def _grouped(groups: np.ndarray) -> list[np.ndarray]:
    return np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])


@dataclass(eq=False)
class _Covered(LazyArray):
    regions: PlacedRegions
    axes: str
    shape: tuple[int, ...]

    def __post_init__(self) -> None:
        sides = dict(zip("tzyx", (1, *cell_shape(self.regions.shape, 2**22)), strict=True))
        self.dtype, self.chunks = np.dtype(bool), tuple(map(min, self.shape, map(sides.__getitem__, self.axes)))

    def read(self, box: tuple[slice, ...]) -> np.ndarray:
        frames, *parts = (dict.fromkeys("tzyx", slice(0, 1)) | dict(zip(self.axes, box, strict=True))).values()
        start, stop = tuple(part.start for part in parts), tuple(part.stop for part in parts)
        inside = np.ones(len(self.regions.names) + 1, bool)
        boxes = [Box(frame, start, stop) for frame in range(frames.start, frames.stop)]
        covered = np.stack([painted(self.regions.runs_in(box), box.shape, inside) for box in boxes])
        return arranged(covered, "tzyx", self.axes)


def region_mask(regions: Regions, image: Image) -> Image:
    """Where any of the regions lies, to pass as `mask`. That of a lazy image is drawn as it is read."""
    mask = _Covered(placed(regions, image, image), image.label_axes, image.label_shape)
    return image.with_labels(mask if image.lazy else np.asarray(mask))

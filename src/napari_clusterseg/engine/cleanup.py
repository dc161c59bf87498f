"""Drop small pieces, fill holes and keep the largest, the same in tiles as whole.

One pass finds the connected components of every class and which of them touch. The rules work on that graph alone.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from ..core.image import Image
from ..core.job import Job
from ..core.units import conversion
from ..kernels.runs import find_contacts
from ..model.cleanup import Cleanup
from ..tiling.blocks import over_blocks
from ..tiling.components import joined
from ..tiling.grid import Box, boxes_over
from ..tiling.masked_image import MaskedImage
from ..tiling.runs import bounds_of, connected, count_of, cropped, painted, sizes_of
from ..tiling.stitching import LabelMap, Seams, tally
from ..tiling.threads import parallel_map
from ..tiling.tiled_runs import KeptRuns, TileRuns, painted_box

Read = Callable[[Box, Job], np.ndarray]
_TILE = 2**20  # pixels
_ROUNDING = 1e-9  # so that a size which is a whole number of pixels counts as that


class _Graph(NamedTuple):
    """Connected pieces of classes, the masked pixels' class 0 among them."""

    classes: np.ndarray
    sizes: np.ndarray
    frames: np.ndarray
    firsts: np.ndarray  # the place of each one's first pixel, which settles ties
    at_border: np.ndarray
    contacts: np.ndarray  # rows of (piece, piece, area)


class _Face(NamedTuple):
    pieces: np.ndarray
    area: float  # of one pixel's face


class _Tile(NamedTuple):
    box: Box
    graph: _Graph
    faces: dict[tuple[int, int], _Face]
    runs: np.ndarray


@dataclass(frozen=True, eq=False)
class Cleaning:
    """Gives the cleaned labels in any box of an image."""

    masked: MaskedImage
    read: Read
    graph: _Graph
    classes: LabelMap
    kept: KeptRuns

    @classmethod
    def of(cls, masked: MaskedImage, read: Read, job: Job) -> Self:
        """With no rules as yet. `read` gives the labels in a box before they are cleaned."""
        seams, kept, graphs = Seams(masked.shape, _contacts_across, 1), KeptRuns(masked.lazy), dict[Box, _Graph]()

        def take(_: Box, tiles: list[_Tile]) -> None:
            for box, graphs[box], faces, runs in tiles:
                seams.add(box, len(graphs[box].sizes), faces)
                kept.add(box, runs)

        over_blocks(partial(_survey, masked, read, job), masked.grid, take, job, "Cleaning", masked.lazy)
        entries, across = seams.finish()
        return cls(masked, read, _whole(graphs, entries, across), entries, kept).with_rules((), masked)

    def with_rules(self, rules: Sequence[Cleanup], original: MaskedImage) -> Self:
        """`original` is the image of which this one may be a coarser copy. Nothing is read again."""
        graph = self.graph
        for rule in rules:
            graph = _cleaned(graph, rule, _pixel_size_for(rule, self.masked, original))
        return replace(self, classes=replace(self.classes, numbers=np.append(np.uint8(0), graph.classes)))

    def labels_in(self, box: Box, job: Job) -> np.ndarray:
        blocks = boxes_over(box, self.masked.grid.cuts)
        tiles = [tile for block in blocks for tile in _tiles(self.masked, block) if tile.meets(box)]
        covered = Box(box.frame, min(tiles).start, max(tiles).stop)
        return painted_box(self.classes, partial(self._runs, tiles, job), covered)[box.within(covered)]

    def _runs(self, tiles: list[Box], job: Job, covered: Box) -> Iterator[TileRuns]:
        if self.kept.tiles is not None:
            yield from ((tile, self.kept.tiles[tile], self.classes.counts[tile]) for tile in tiles)
            return
        labels = self.read(covered, job)
        for tile in tiles:
            runs = _pieces(labels[tile.within(covered)])
            yield tile, runs, count_of(runs)


def _tiles(masked: MaskedImage, block: Box) -> list[Box]:
    return masked.grid.tiles(block, (0, 0, 0), _TILE)


def _pieces(labels: np.ndarray) -> np.ndarray:
    if not labels.any():  # glass: one piece, and no need to look for its runs
        z, y = np.indices(labels.shape[:2], np.int32).reshape(2, -1)
        return np.column_stack([z, y, np.full((len(z), 3), (0, labels.shape[2], 1), np.int32)])
    return connected(labels + np.uint8(1) if labels.max() < 255 else labels + np.int32(1))


def _survey(masked: MaskedImage, read: Read, job: Job, block: Box) -> list[_Tile]:
    labels = read(block, job)
    lengths = np.array(masked.image.along("zyx", masked.image.spacing, 1.0))
    areas, is_long = lengths.prod() / lengths, np.greater(masked.shape, 1)

    def survey(tile: Box) -> _Tile:
        part = labels[tile.within(block)]
        runs = _pieces(part)
        count, contacts = count_of(runs), np.empty((5 * len(runs), 4), np.int32)
        contacts = contacts[: find_contacts(runs, contacts)]
        firsts = runs[np.diff(np.maximum.accumulate(runs[:, 4]), prepend=0) > 0, :3]
        starts, stops = (ends[1:] + tile.start for ends in bounds_of(runs, count))
        graph = _Graph(
            part[tuple(firsts.T)].astype(np.uint8),
            sizes_of(runs)[1:],
            np.full(count, tile.frame),
            np.ravel_multi_index(tuple((firsts + tile.start).T), masked.shape),
            ((starts == 0) | (stops == masked.shape))[:, is_long].any(axis=1),
            tally(*np.sort(contacts[:, :2], axis=1).T, contacts[:, 3] * areas[contacts[:, 2]]),
        )
        faces = {}
        for axis in np.flatnonzero(is_long).tolist():
            for side, at in enumerate((0, tile.shape[axis] - 1)):
                layer = tuple(slice(at, at + 1) if a == axis else slice(0, n) for a, n in enumerate(tile.shape))
                faces[axis, side] = _Face(painted(cropped(runs, layer), part[layer].shape).ravel(), areas[axis])
        return _Tile(tile, graph, faces, runs)

    return parallel_map(survey, _tiles(masked, block), job)


def _contacts_across(a: _Face, b: _Face) -> np.ndarray:
    return tally(a.pieces, b.pieces, np.full(len(a.pieces), a.area))


def _whole(graphs: dict[Box, _Graph], entries: LabelMap, across: np.ndarray) -> _Graph:
    """The tiles' graphs as one, in which pieces count from 0. Those that go on across a seam touch, like any others."""
    boxes = sorted(graphs)
    columns = (np.concatenate([graphs[box][field] for box in boxes]) for field in range(5))
    within = (graphs[box].contacts + np.array([1, 1, 0]) * entries.starts[box] for box in boxes)
    return _Graph._make([*columns, np.concatenate([across, *within]) - (1, 1, 0)])


def pixel_size_of(image: Image) -> float:
    """A pixel's area or, in an image of several planes, its volume."""
    return math.prod(image.along("zyx" if image.length("z") > 1 else "yx", image.spacing, 1.0))


def _pixel_size_for(rule: Cleanup, masked: MaskedImage, original: MaskedImage) -> float:
    """That of `masked`, in the rule's unit."""
    if (factor := conversion(original.image.unit, rule.unit)) is None:
        return rule.pixel_size * original.size / masked.size
    return pixel_size_of(masked.image) * factor ** (3 if masked.shape[0] > 1 else 2)


def _cleaned(graph: _Graph, rule: Cleanup, pixel_size: float) -> _Graph:
    if rule.min_size:
        groups, sizes = _components(graph, graph.classes == rule.number)
        graph = _given_away(graph, rule.number, groups, sizes < rule.min_size / pixel_size * (1 - _ROUNDING))
    if rule.fill_holes:
        groups, sizes = _components(graph, graph.classes != rule.number)
        is_open = np.bincount(groups, graph.at_border | (graph.classes == 0)) > 0
        is_hole = ~is_open & (sizes <= rule.fill_holes / pixel_size * (1 + _ROUNDING))
        graph = graph._replace(classes=np.where(is_hole[groups], np.uint8(rule.number), graph.classes))
    if rule.keep_largest:
        groups, sizes = _components(graph, graph.classes == rule.number)
        frames, firsts = np.zeros(len(sizes), np.int64), np.full(len(sizes), np.iinfo(np.int64).max)
        frames[groups] = graph.frames
        np.minimum.at(firsts, groups, graph.firsts)
        order, ranks = np.lexsort((firsts, -sizes, frames)), np.empty(len(sizes), np.int64)
        ranks[order] = np.arange(len(order)) - np.searchsorted(frames[order], frames[order])
        graph = _given_away(graph, rule.number, groups, ranks >= rule.keep_largest)
    return graph


def _components(graph: _Graph, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A group for each piece, which the `chosen` share with those of them they touch, and their pixels in each."""
    pairs = graph.contacts[:, :2].astype(np.int64)
    groups = joined(len(chosen), pairs[chosen[pairs].all(axis=1)])
    return groups, np.bincount(groups, graph.sizes * chosen)


def _given_away(graph: _Graph, number: int, groups: np.ndarray, dropped: np.ndarray) -> _Graph:
    """Each dropped group of a class goes to the class that it shares most of its border with, or else to 0."""
    is_dropped = dropped[groups] & (graph.classes == number)
    contacts = np.concatenate([graph.contacts, graph.contacts[:, [1, 0, 2]]])
    own, other = contacts[:, :2].astype(np.int64).T
    counts = is_dropped[own] & ~np.isin(graph.classes[other], (0, number))
    group, heir, area = tally(groups[own[counts]], graph.classes[other[counts]], contacts[counts, 2]).T
    order = np.lexsort((heir, -area.astype(np.float32), group))  # rounded, as tiles add areas in another order
    best, heirs = order[np.unique(group[order], return_index=True)[1]], np.zeros(len(dropped), np.uint8)
    heirs[group[best].astype(np.int64)] = heir[best]
    return graph._replace(classes=np.where(is_dropped, heirs[groups], graph.classes))

"""Find and measure objects tile by tile. Tiles depend on the image's shape alone, so lazy images give the same."""

import math
from collections.abc import Container, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import NamedTuple, Self

import numpy as np

from ..core.job import Job
from ..engine.label_source import LabelSource
from ..tiling.blocks import over_blocks
from ..tiling.grid import Box, boxes_over
from ..tiling.masked_image import Patch
from ..tiling.runs import cropped, dense, divided, painted, renumbered
from ..tiling.stitching import LabelMap, Seams, same_objects
from ..tiling.threads import parallel_map
from ..tiling.tiled_runs import KeptRuns, painted_frames
from .field import Field
from .properties import Totals, rim_of
from .sizing import splitter_for
from .splitting import Splitter, View
from .stains import Light, white_of

_TILE = 2**21  # pixels
_VOLUME_TILE = 2**24  # of a large volume, in which the halos of smaller tiles would be most of the work
# The sample that the objects' size is learnt from:
_VIEW = {2: 2**18, 3: 2**21}  # pixels in each view, of a plane and of a volume
_ENOUGH = {2: 2**16, 3: 2**17}  # pixels of the class in all views
_MOST_VIEWS, _MOST_PROBES = 6, 64
_ACROSS = 3  # diameters that a view must span
_LARGEST_VIEW = 2**23  # pixels, past which a view grows no further for that


class Survey(NamedTuple):
    """All the objects of an image."""

    totals: Totals
    frames: np.ndarray
    counted: np.ndarray  # as from Field.counted
    white: float | None  # of a bright-field image


class _Tile(NamedTuple):
    totals: Totals
    counted: np.ndarray
    light: Light | None


def _survey(tiles: dict[Box, _Tile], groups: np.ndarray, field: Field) -> Survey:
    """`tiles` are in order, and `groups` has the object, from 0, of each of their rows."""
    totals = Totals.joined([tile.totals for tile in tiles.values()], groups)
    frames, counted = np.zeros(len(totals), np.int64), np.zeros((field.masked.frames, field.parts))
    frames[groups] = np.repeat([box.frame for box in tiles], [len(tile.totals) for tile in tiles.values()])
    for box, tile in tiles.items():
        counted[box.frame] += tile.counted
    return Survey(totals, frames, counted, white_of([tile.light for tile in tiles.values() if tile.light]))


def _measured(
    field: Field, tile: Box, runs: np.ndarray, count: int, pixels: np.ndarray, classes: np.ndarray | None, vote: bool
) -> tuple[_Tile, np.ndarray, np.ndarray]:
    """From the `runs` in a tile and its rim: its measurements, its own runs, and the labels with the rim."""
    rimmed = tile.grown(rim_of(field.image))
    labels, runs = painted(runs, rimmed.shape), cropped(runs, tile.within(rimmed))
    totals = Totals.of(runs, count, labels, tile, pixels, field.image)
    if vote and classes is not None:
        totals = totals.with_classes(runs, classes)
    light = Light.of(pixels) if field.image.colour and count else None
    return _Tile(totals, field.counted_in(tile, classes), light), runs, labels


class _Block(NamedTuple):
    classes: np.ndarray
    patch: Patch


class _Found(NamedTuple):
    box: Box
    tile: _Tile
    faces: dict[tuple[int, int], np.ndarray]
    runs: np.ndarray
    in_regions: np.ndarray  # the objects that have a pixel in any region


@dataclass(frozen=True, eq=False)
class Finder:
    """Makes objects of the classes with these `numbers`."""

    field: Field
    numbers: tuple[int, ...]
    splitter: Splitter

    def fitted(self, diameter: float | None, by_signal: bool, job: Job) -> Self:
        """With a splitter that suits a sample of the classes."""
        masked = self.field.masked
        dimensions = 3 if masked.shape[0] > 1 else 2
        pixels = _VIEW[dimensions]
        while views := self._views(pixels, _ENOUGH[dimensions], job):
            splitter = splitter_for(views, masked.relative_spacing, diameter, by_signal)
            sides = zip(views[0].inside.shape, masked.shape, masked.relative_spacing, strict=True)
            span = min((side * step for side, whole, step in sides if side < whole), default=math.inf)
            if span >= _ACROSS * (splitter.diameter or 0) or pixels >= _LARGEST_VIEW:
                return replace(self, splitter=splitter)
            pixels *= 2**dimensions
        return self

    def _views(self, pixels: int, enough: int, job: Job) -> list[View]:
        """The fullest of some scattered views, so that a sparse class is not judged by its specks."""
        job.report("Sizing objects")
        fullest: list[tuple[int, View]] = []
        for box in islice(self._scattered(pixels), _MOST_PROBES):
            view = self._view(self._read(box, job), box)
            if count := int(np.count_nonzero(view.inside)):
                fullest = sorted([*fullest, (count, view)], key=lambda pair: -pair[0])[:_MOST_VIEWS]
            if sum(count for count, _ in fullest) >= enough:
                break
        return [view for _, view in fullest] or list(islice(self._rare_views(pixels, job), _MOST_VIEWS))

    def _scattered(self, pixels: int) -> Iterator[Box]:
        """Boxes that are worth reading, in an order that is random but always the same."""
        grid, rng = self.field.masked.grid, np.random.default_rng(0)
        blocks = grid.blocks()
        needed = filter(None, (self.field.needed(blocks[index]) for index in rng.permutation(len(blocks))))
        boxes = [box for block in islice(needed, _MOST_PROBES) for box in grid.tiles(block, (0, 0, 0), pixels)]
        return filter(self.field.needed, (boxes[index] for index in rng.permutation(len(boxes))))

    def _rare_views(self, pixels: int, job: Job) -> Iterator[View]:
        """Those of the first block that has any of the classes."""
        grid = self.field.masked.grid
        for needed in filter(None, map(self.field.needed, grid.blocks())):
            job.check()
            if self._inside((block := self._read(needed, job)).classes).any():
                views = (self._view(block, box) for box in grid.tiles(needed, (0, 0, 0), pixels))
                yield from (view for view in views if view.inside.any())
                return

    def _read(self, box: Box, job: Job) -> _Block:
        classes, source = self.field.labelled.read(box, job)
        return _Block(classes, source.read(box))

    def _inside(self, classes: np.ndarray) -> np.ndarray:
        inside = np.equal(classes, self.numbers[0], order="C")
        for number in self.numbers[1:]:
            inside |= classes == number
        return inside

    def _view(self, block: _Block, box: Box) -> View:
        patch, classes = block.patch.cut(box), block.classes[box.within(block.patch.box)]
        return View(self._inside(classes), patch.mask, patch.pixels, classes)

    def _tiles_of(self, block: Box) -> list[Box]:
        masked = self.field.masked
        pixels = _VOLUME_TILE if masked.shape[0] > 1 and masked.size > 2 * _VOLUME_TILE else _TILE
        return masked.grid.tiles(block, self.splitter.halo, pixels)

    def _tiles(self, block: Box, chosen: Container[Box] | None, job: Job) -> tuple[list[Box], _Block | None]:
        """The tiles of a block that are `chosen`, or else needed, and what they and their halos hold."""
        masked, halo = self.field.masked, self.splitter.halo
        tiles = [t for t in self._tiles_of(block) if (self.field.needed(t, halo) if chosen is None else t in chosen)]
        if not tiles:
            return [], None
        starts, stops = zip(*((tile.start, tile.stop) for tile in tiles), strict=True)
        bounds = Box(block.frame, tuple(map(min, zip(*starts, strict=True))), tuple(map(max, zip(*stops, strict=True))))
        return tiles, self._read(bounds.grown(halo).clipped(masked.whole()), job)

    def _runs(self, block: _Block, tile: Box) -> tuple[np.ndarray, int]:
        """The runs of the objects in a tile and its rim, and how many objects there are."""
        seen = tile.grown(self.splitter.halo).clipped(block.patch.box)
        runs = self.splitter.split(self._view(block, seen))
        return renumbered(cropped(runs, tile.grown(rim_of(self.field.image)).within(seen)))

    def _found_in(self, job: Job, chosen: Container[Box] | None, block: Box) -> list[_Found]:
        tiles, held = self._tiles(block, chosen, job)

        def find(box: Box) -> _Found:
            assert held
            where, (runs, count) = box.within(held.patch.box), self._runs(held, box)
            pixels, classes = held.patch.pixels[where], held.classes[where]
            tile, runs, labels = _measured(self.field, box, runs, count, pixels, classes, len(self.numbers) > 1)
            faces, whole = self._faces(box, labels), np.ones(count + 1, bool)
            for face in faces.values():
                whole[face] = False
            in_regions = np.empty(0, np.int32)
            if regions := self.field.regions:
                core = box.within(box.grown(rim_of(self.field.image)))
                in_regions = np.unique(divided(regions.runs_in(box), labels[core])[0][:, 4])
            return _Found(box, tile._replace(totals=tile.totals.with_hulls(whole[1:])), faces, runs, in_regions)

        return parallel_map(find, tiles, job)

    def _faces(self, tile: Box, labels: np.ndarray) -> dict[tuple[int, int], np.ndarray]:
        """At each side where another tile lies, the labels of the last pixels of this one and the first of that."""
        labels, faces = labels[tuple(slice(1, -1) if side else slice(None) for side in rim_of(self.field.image))], {}
        for axis, length in enumerate(self.field.masked.shape):
            for side, (is_shared, layers) in enumerate(
                [(tile.start[axis], (0, 1)), (tile.stop[axis] < length, (-2, -1))]
            ):
                if is_shared:
                    face = np.moveaxis(np.moveaxis(labels, axis, 0)[list(layers)], 0, min(axis, 1))
                    faces[axis, side] = face.astype(np.min_scalar_type(face.max()), order="C")
        return faces

    def survey(self, job: Job) -> tuple[Survey, LabelMap, KeptRuns]:
        """The objects, their number from 1 in each tile, and the tiles' runs."""
        masked, tiles, in_regions = self.field.masked, dict[Box, _Tile](), dict[Box, np.ndarray]()
        seams, kept = Seams(masked.shape, same_objects), KeptRuns(self.field.labelled.lazy)

        def take(_: Box, found: list[_Found]) -> None:
            for box, tiles[box], faces, runs, in_regions[box] in found:
                seams.add(box, len(tiles[box].totals), faces)
                kept.add(box, runs)

        chosen: set[Box] | None = None
        while chosen is None or chosen:
            blocks = chosen and sorted({boxes_over(tile, masked.grid.cuts)[0] for tile in chosen})
            work = partial(self._found_in, job, chosen)
            over_blocks(work, masked.grid, take, job, "Finding objects", kept.lazy, blocks or None)
            entries, pairs = seams.finish()
            label_map = entries.joining(pairs)
            chosen = self._further_tiles(seams, label_map, in_regions)
        if not tiles:
            raise ValueError("The regions lie outside the mask, so there is nothing to measure in them.")
        return _survey(dict(sorted(tiles.items())), label_map.numbers[1:] - 1, self.field), label_map, kept

    def _further_tiles(self, seams: Seams, label_map: LabelMap, in_regions: dict[Box, np.ndarray]) -> set[Box]:
        """Those that were passed over as far from any region, but into which an object of a region goes on."""
        if not self.field.regions:
            return set()
        is_wanted, further = np.zeros(label_map.numbers.max() + 1, bool), set[Box]()
        for tile, pieces in in_regions.items():
            is_wanted[label_map.of_tile(tile, label_map.counts[tile])[pieces]] = True
        is_wanted[0] = False
        for tile, face, beyond in seams.loose_ends():
            if is_wanted[label_map.of_tile(tile, label_map.counts[tile])][face].any():
                block = boxes_over(beyond, self.field.masked.grid.cuts)[0]
                further.update(other for other in self._tiles_of(block) if other.meets(beyond))
        return further

    def _runs_again(self, chosen: Container[Box], block: Box) -> Iterator[tuple[Box, np.ndarray, int]]:
        tiles, held = self._tiles(block, chosen, Job())
        for tile in tiles:
            assert held
            runs, count = self._runs(held, tile)
            yield tile, cropped(runs, tile.within(tile.grown(rim_of(self.field.image)))), count

    def labels(self, label_map: LabelMap, kept: KeptRuns, job: Job) -> np.ndarray:
        """As (frame, z, y, x), and lazy if the image is."""
        again = partial(self._runs_again, label_map.counts)
        return painted_frames(self.field.masked.grid, label_map.compact(), kept, again, job)


def survey_labels(field: Field, objects: LabelSource, job: Job) -> tuple[Survey, np.ndarray]:
    """The objects that each value of a label image forms in each frame, and those values."""
    found: dict[Box, tuple[_Tile, np.ndarray]] = {}
    work = partial(labels_in, field, objects, job)
    over_blocks(work, field.masked.grid, lambda _, tiles: found.update(tiles), job, "Measuring", objects.lazy)
    return joined_labels(field, dict(sorted(found.items())))


def joined_labels(field: Field, found: dict[Box, tuple[_Tile, np.ndarray]]) -> tuple[Survey, np.ndarray]:
    keys = [np.column_stack([np.full(len(values), box.frame), values]) for box, (_, values) in found.items()]
    distinct, groups = np.unique(np.concatenate(keys), axis=0, return_inverse=True)
    return _survey({box: tile for box, (tile, _) in found.items()}, groups, field), distinct[:, 1]


def labels_in(field: Field, objects: LabelSource, job: Job, block: Box) -> dict[Box, tuple[_Tile, np.ndarray]]:
    masked, rim = field.masked, rim_of(field.image)
    around = block.grown(rim).clipped(masked.whole())
    labels = objects.read(around, job)[0]
    blank = np.broadcast_to(np.uint8(0), (*block.shape, masked.channels))
    patch = masked.read(block) if labels.any() else Patch(block, blank, None)
    classes = field.labelled.read(block, job)[0] if field.has_classes else None

    def measure(tile: Box) -> tuple[_Tile, np.ndarray]:
        seen = tile.grown(rim).clipped(around)
        runs, values = dense(labels[seen.within(around)])
        runs, under = (
            cropped(runs, tile.grown(rim).within(seen)),
            None if classes is None else classes[tile.within(block)],
        )
        return _measured(field, tile, runs, len(values) - 1, patch.cut(tile).pixels, under, True)[0], values[1:]

    tiles = masked.grid.tiles(block, rim, _TILE)
    return dict(zip(tiles, parallel_map(measure, tiles, job), strict=True))

"""The features under a user's seeds, and across the image that they lie on."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...core.job import Job
from ...tiling.grid import Box, Extent, add, cell_shape
from ...tiling.masked_image import MaskedImage
from ...tiling.placed_seeds import PlacedSeeds
from ...tiling.prepared_image import PreparedImage
from ...tiling.threads import parallel_map
from ..bias_field import BiasField
from ..extractor import FeatureExtractor
from ..pretrained.tokens import answering_to
from ..tile import FeatureTile
from ..tile_cache import MOST_BYTES, FeatureTiles, TileCache
from .patch_sample import PatchSample
from .pixel_sample import lattice

_MOST_SEEDS, _LEAST_IN_A_CLASS = 4096, 32  # of one image; an even choice of a stroke's pixels says as much as all
_STROKE = 16  # pixels, within which seeds of one class are near copies of each other
_POINTS = 4096
_PLANE_CELL, _VOLUME_CELL, _CELLS = 2**14, 2**15, 24  # the parts of a large image whose features are computed
_WITH_HALOS = 1.25  # a cached tile is about so many times its own pixels
_LEAST_GROWTH = 1.25  # of the cells that seeds are thinned in, each time that too many are left


class SeedSample(NamedTuple):
    features: np.ndarray  # (point, feature)
    numbers: np.ndarray  # the class of each; 0 where none is known
    where: np.ndarray  # rows of (frame, z, y, x)

    @classmethod
    def joined(cls, parts: Sequence["SeedSample"]) -> "SeedSample":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def only(self, kept: np.ndarray) -> "SeedSample":
        return SeedSample(*(part[kept] for part in self))

    def independence(self) -> np.ndarray:
        """What each seed is worth as evidence: 1 for a click, and less for each pixel of a stroke."""
        _, cell, counts = np.unique(_cell_keys(self.where, self.numbers, _STROKE), False, True, True)
        return counts[cell] ** -0.5


@dataclass(eq=False)
class SeededImage:
    """`position` is its place among the images of a sampler. `guess` gives the labels of a result to go on from."""

    masked: PreparedImage
    patches: PatchSample
    seeds: PlacedSeeds
    position: int = 0
    cache: TileCache | None = None
    guess: Callable[[Box], np.ndarray] | None = None

    def sample(
        self, extractor: FeatureExtractor, bias_field: BiasField, halo: Extent, job: Job, across: bool = True
    ) -> tuple[SeedSample, SeedSample]:
        """The features at the seeds and, unless not `across`, at points spread over the image.

        Tiles are those that labelling with this `halo` will ask for, so that it finds them in the cache.
        """
        masked, seeds = self.masked, thinned(self.seeds)
        tiles = FeatureTiles(masked, extractor, bias_field, halo, self.cache)
        is_small = extractor.bytes_for(masked.size) * _WITH_HALOS <= MOST_BYTES
        boxes = _boxes_with(seeds, masked, halo, whole_tiles=is_small)
        spread = [] if not across else _all_tiles(masked, halo) if is_small else _cells_in(self.patches)
        if across:
            tiles.keep_longest({*boxes, *spread})
        area = sum(math.prod(box.shape) for box in spread)

        def sample_in(box: Box) -> tuple[SeedSample, SeedSample]:
            with answering_to(job):
                tile = tiles.at(box)
            here = seeds.only(boxes.get(box, np.empty(0, int)))
            index = np.ravel_multi_index(tuple((here.where[:, 1:] - tile.batch.box.start).T), tile.batch.dims[1:])
            points = np.empty(0, int)
            if box in spread:
                points = lattice(tile.batch, tile.valid, max(1, _POINTS * math.prod(box.shape) // area))
            return _at(tile, index, here.numbers), _at(tile, points, self._guessed(box, tile.batch.locate(points)))

        found = parallel_map(sample_in, sorted({*boxes, *spread}), job, "Computing features")
        at_seeds, elsewhere = map(SeedSample.joined, zip(*found, strict=True))
        if on_mask := len(seeds.numbers) - len(at_seeds.numbers):
            job.note(f"{on_mask} of the seeds lay on masked pixels and had no effect.")
        return at_seeds.only(np.lexsort(at_seeds.where.T[::-1])), elsewhere

    def _guessed(self, box: Box, places: np.ndarray) -> np.ndarray:
        if self.guess is None or not len(places):
            return np.zeros(len(places), np.uint8)
        return self.guess(box)[tuple((places[:, 1:] - box.start).T)]


def _at(tile: FeatureTile, index: np.ndarray, numbers: np.ndarray) -> SeedSample:
    sample = SeedSample(tile.smooth.take(index, axis=1).T, numbers, tile.batch.locate(index))
    return sample if tile.valid is None else sample.only(tile.valid[index])


def thinned(seeds: PlacedSeeds) -> PlacedSeeds:
    """One seed of a class in each cell of a grid that is coarse enough. A lone click is always kept."""
    if len(seeds.numbers) <= _MOST_SEEDS:
        return seeds
    kept = []
    present = np.flatnonzero(np.bincount(seeds.numbers))
    for number in present:
        index, side = np.flatnonzero(seeds.numbers == number), 1.0
        while len(index) > max(_LEAST_IN_A_CLASS, _MOST_SEEDS // len(present)):
            side *= max(_LEAST_GROWTH, (len(index) * len(present) / _MOST_SEEDS) ** (1 / 3))
            keys = _cell_keys(seeds.where[index], seeds.numbers[index], side)
            index = index[np.unique(keys, return_index=True)[1]]
        kept.append(index)
    return seeds.only(np.concatenate(kept))


def _cell_keys(where: np.ndarray, numbers: np.ndarray, side: float) -> np.ndarray:
    """A number for each class in each cell. Frames share a cell only where it is wider than any seeds lie apart."""
    cells = (where / (max(1, side / max(1, where[:, 1:].max(initial=0))), side, side, side)).astype(np.int64)
    return np.ravel_multi_index((numbers, *cells.T), (256, *(cells.max(axis=0, initial=0) + 1)))


def _all_tiles(masked: MaskedImage, halo: Extent) -> list[Box]:
    return [tile for block in masked.grid.blocks() for tile in masked.grid.tiles(block, halo)]


def _cell(shape: Extent) -> Extent:
    return cell_shape(shape, _VOLUME_CELL if min(shape) > 1 else _PLANE_CELL)


def _boxes_with(seeds: PlacedSeeds, masked: MaskedImage, halo: Extent, whole_tiles: bool) -> dict[Box, np.ndarray]:
    """The seeds in each tile that has any or, in a large image, in each small cell."""
    if whole_tiles:
        inside = {tile: np.flatnonzero(seeds.inside(tile)) for tile in _all_tiles(masked, halo)}
        return {tile: index for tile, index in inside.items() if len(index)}
    cell = np.array(_cell(masked.shape))
    corners, group = np.unique(seeds.where // (1, *cell) * (1, *cell), axis=0, return_inverse=True)
    return {
        Box(frame, tuple(start), tuple(np.minimum(start + cell, masked.shape).tolist())): np.flatnonzero(
            group == number
        )
        for number, (frame, *start) in enumerate(corners.tolist())
    }


def _cells_in(image: PatchSample) -> list[Box]:
    """Small boxes, spread over the valid pixels of the sampled patches."""
    cell = tuple(map(min, _cell(image.shape), image.patches[0].box.shape))
    places = image.places(cell, _CELLS)
    starts = {(patch.box.frame, *(start + patch.box.start).tolist()) for patch, starts in places for start in starts}
    return [Box(frame, tuple(start), add(tuple(start), cell)) for frame, *start in sorted(starts)]

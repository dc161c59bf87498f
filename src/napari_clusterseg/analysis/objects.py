"""Turn one class into objects: connected pieces, with touching ones split at their necks."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..core.job import Job
from ..engine.label_source import LabelSource
from ..model.model import Model
from ..tiling.blocks import lazy_array, over_blocks
from ..tiling.grid import Box, Extent
from ..tiling.masked_image import halo_of
from ..tiling.stitching import LabelMap, Stitcher, TileBorders, borders_of, core_pieces
from ..tiling.threads import parallel_map
from .basins import DEEPEST, basins_of, depths_of, without_necks
from .tables import mean_columns, places_of, share, size_columns, sums_of


class _Found(NamedTuple):
    """One tile's pieces, from 1."""

    tile: Box
    tile_borders: Any  # dropped once it is stitched
    sums: np.ndarray
    peaks: np.ndarray
    pieces: Any  # kept only of an image in memory


@dataclass(frozen=True, eq=False)
class _Finder:
    labelled: LabelSource
    number: int
    split: bool

    @property
    def halo(self) -> Extent:
        return halo_of(DEEPEST if self.split else 1, self.labelled.masked.relative_spacing)

    def tiles(self, block: Box) -> list[Box]:
        return self.labelled.masked.grid.tiles(block, self.halo, 2**21)

    def read(self, block: Box, job: Job) -> tuple[np.ndarray, Box]:
        """Where the class is in and around a block, and the box that this covers."""
        around = block.grown(self.halo).clipped(self.labelled.masked.whole())
        return self.labelled.read(around, job)[0] == self.number, around

    def pieces(self, inside: np.ndarray, around: Box, tile: Box) -> tuple[np.ndarray, np.ndarray, TileBorders]:
        """The tile's pieces and their depths, which are all 1 if nothing is to be split."""
        relative_spacing = self.labelled.masked.relative_spacing
        rim, seen = halo_of(1, relative_spacing), tile.grown(self.halo).clipped(around)
        inside = inside[seen.within(around)]
        split = self.split and inside.any()
        depths = np.pad(depths_of(inside, relative_spacing) if split else inside, [(side, side) for side in rim])
        regions = basins_of(depths, rim) if split and not inside.all() else depths > 0
        regions, depths = (array[tile.grown(rim).within(seen.grown(rim))] for array in (regions, depths))
        pieces, core = core_pieces(regions, rim), tile.within(tile.grown(rim))
        return pieces[core], depths[core], borders_of(pieces, regions, rim, depths if split else None)

    def survey(self, job: Job, block: Box) -> list[_Found]:
        inside, around = self.read(block, job)
        patch = self.labelled.masked.read(block)

        def survey_tile(tile: Box) -> _Found:
            pieces, depths, tile_borders = self.pieces(inside, around, tile)
            sums = np.hstack([places_of(pieces), sums_of(pieces, patch.cut(tile).pixels)])[1:]
            sums[:, :3] += sums[:, -1:] * tile.start
            peaks = np.zeros(tile_borders.pieces + 1, np.float32)
            if self.split and tile_borders.pieces:
                np.maximum.at(peaks, pieces.ravel(), depths.ravel())
            kept = None if self.labelled.lazy else pieces.astype(np.min_scalar_type(tile_borders.pieces))
            return _Found(tile, tile_borders, sums, peaks[1:], kept)

        return parallel_map(survey_tile, self.tiles(block), job)

    def paint(self, label_map: LabelMap, block: Box) -> np.ndarray:
        inside, around = self.read(block, Job())
        labels = np.empty(block.shape, label_map.numbers.dtype)
        for tile in self.tiles(block):
            labels[tile.within(block)] = label_map.apply(tile, self.pieces(inside, around, tile)[0])
        return labels


@dataclass(frozen=True, eq=False)
class Objects:
    labels: Any  # a number for each object, counting on through the frames
    table: pd.DataFrame


def find_objects(
    labels: Any,
    which: int | str,
    image: Any = None,
    *,
    min_size: int = 1,
    split: bool = True,
    model: Model | None = None,
    job: Job | None = None,
) -> Objects:
    """The objects of one class, given by name or number: pieces that are connected across faces.

    Those under `min_size` pixels are dropped, and `split` parts touching ones by watershed.
    """
    labelled = LabelSource.of(labels, image, model)
    return objects_of(labelled, labelled.number_of(which), min_size, split, job or Job())


def objects_of(labelled: LabelSource, number: int, min_size: int, split: bool, job: Job) -> Objects:
    masked, finder = labelled.masked, _Finder(labelled, number, split)
    stitcher, found = Stitcher(masked.shape), dict[Box, _Found]()

    def take(_: Box, in_block: list[_Found]) -> None:
        for one in in_block:
            stitcher.add(one.tile, one.tile_borders)
            found[one.tile] = one._replace(tile_borders=None)

    over_blocks(partial(finder.survey, job), masked.grid, take, job, "Finding objects", labelled.lazy)
    tiles = sorted(found)
    peaks = np.concatenate([[0.0], *(found[tile].peaks for tile in tiles)])
    label_map, _ = stitcher.finish(partial(without_necks, peaks=peaks) if split else None)
    sums = label_map.add_up(found[tile].sums for tile in tiles)
    frames = np.zeros(len(sums), np.int64)
    frames[label_map.numbers[1:]] = np.repeat([tile.frame for tile in tiles], [len(found[tile].sums) for tile in tiles])
    large = sums[:, -1] >= max(1, min_size)
    label_map, sums = label_map.renumbered(np.cumsum(large) * large).compact(), sums[large]

    if labelled.lazy:
        labels = lazy_array(partial(finder.paint, label_map), masked.grid, (), label_map.numbers.dtype)
    else:
        labels = np.empty((masked.frames, *masked.shape), label_map.numbers.dtype)

        def fill(tile: Box) -> None:
            labels[tile.frame][tile.slices] = label_map.apply(tile, found[tile].pieces)

        parallel_map(fill, tiles, job)
    centres = dict(zip("zyx", share(sums[:, :3], sums[:, -1:]).T, strict=True))
    columns = {
        "frame": frames[large],
        "object": np.arange(1, len(sums) + 1),
        "name": labelled.names.get(number, f"class {number}"),
        **size_columns(sums[:, -1], masked.image),
        **{axis: centres[axis] for axis in masked.image.spatial_axes},
        **mean_columns(sums[:, 3:], masked.image),
    }
    return Objects(masked.unfolded(labels), pd.DataFrame(columns))

"""Regions of a whole image: pieces joined across tiles, and a tree that merges them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from ..classify.base import Outputs
from ..classify.nearest_centre import NearestCentre
from ..clustering.points import nearest
from ..core.cached import cached_property
from ..core.job import Job
from ..features.tile import FeatureTile
from ..kernels.filters import gradient_magnitude
from ..kernels.trees import merge_neighbours
from ..methods.regional import RegionalMethod
from ..tiling.blocks import over_blocks
from ..tiling.components import absorbed, joined, neighbours, sums_by
from ..tiling.grid import Box
from ..tiling.masked_image import MaskedImage
from ..tiling.stitching import LabelMap, Stitcher, TileBorders, borders_of, core_pieces, tally
from ..tiling.threads import parallel_map
from .predictor import TilePredictor

Found = TypeVar("Found")
_CUT = 0.1  # merging stops at this cost for each pixel and unit of mean gradient
_LARGEST_FIELD = 2**18  # pixels; a larger image holds more things, and not only larger ones
_GAP, _LEAST_COST = 8, 1000  # a clear jump in cost; the number of pixels whose cut price is too low to jump from


class _Table(NamedTuple):
    """One tile's pieces, from 1."""

    sums: np.ndarray  # of each feature, of the gradient, and then the size
    colours: np.ndarray
    borders: np.ndarray  # rows of (piece, piece, length, summed gradient)


def pieces_of(predictor: TilePredictor, box: Box, source: MaskedImage, name: str) -> np.ndarray:
    """The connected pieces of a region output within one tile, numbered from 1."""
    memory = predictor.memory.get(box, {})
    if name in memory:
        return memory[name]
    tile = predictor.tile(box, source)
    _pieces(tile, predictor.outputs(tile), name)
    return tile.memory[name]


def _pieces(tile: FeatureTile, outputs: Outputs, name: str) -> tuple[np.ndarray, np.ndarray]:
    regions = outputs[name]().reshape(tile.batch.dims[1:])
    pieces = core_pieces(regions, tile.batch.halo)
    tile.memory[name] = tile.batch.core(pieces.ravel())[0].astype(np.min_scalar_type(pieces.max()))
    return pieces, regions


def _borders_of(predictor: TilePredictor, names: Sequence[str], tile: FeatureTile) -> list[TileBorders]:
    outputs = predictor.outputs(tile)
    return [borders_of(*_pieces(tile, outputs, name), tile.batch.halo) for name in names]


def _describe(
    predictor: TilePredictor, name: str, palette: np.ndarray, tile: FeatureTile
) -> tuple[TileBorders, _Table]:
    (pieces, regions), batch = _pieces(tile, predictor.outputs(tile), name), tile.batch
    numbers = pieces.ravel()
    features = np.empty((len(tile.features) + 1, batch.size), np.float32)
    features[:-1] = tile.features
    gradient_magnitude(tile.smooth, batch.offsets, batch.lengths, features[-1])
    sums = sums_by(numbers, features)
    colours = np.bincount(numbers * len(palette) + nearest(tile.features, palette), minlength=len(sums) * len(palette))
    pairs = neighbours(numbers, batch.offsets)
    borders = tally(*numbers.take(pairs), np.ones(pairs.shape[1]), features[-1].take(pairs).sum(axis=0) / 2)
    table = _Table(sums[1:], colours.reshape(len(sums), -1)[1:].astype(np.float32), borders)
    return borders_of(pieces, regions, batch.halo, features[-1].reshape(pieces.shape)), table


def _measure_block(
    predictor: TilePredictor, measure: Callable[[FeatureTile], Found], job: Job, title: str, block: Box
) -> list[tuple[Box, Found]]:
    source = predictor.source(block)
    return parallel_map(lambda box: (box, measure(predictor.tile(box, source))), predictor.tiles(block), job, title)


def _over_tiles(
    predictor: TilePredictor, measure: Callable[[FeatureTile], Found], take: Callable[[Box, Found], None], job: Job
) -> None:
    """`measure` every tile, and `take` what it found."""

    def take_each(_: Box, found: list[tuple[Box, Found]]) -> None:
        for pair in found:
            take(*pair)

    masked = predictor.masked
    work = partial(_measure_block, predictor, measure, job, "Filtering" if len(masked.grid.blocks()) == 1 else "")
    over_blocks(work, masked.grid, take_each, job, "Filtering", masked.lazy)


def number_regions(predictor: TilePredictor, names: Sequence[str], job: Job) -> list[LabelMap]:
    """Image-wide numbers for the pieces of several outputs, in one pass."""
    stitchers = [Stitcher(predictor.masked.shape) for _ in names]

    def take(box: Box, all_borders: list[TileBorders]) -> None:
        for stitcher, tile_borders in zip(stitchers, all_borders, strict=True):
            stitcher.add(box, tile_borders)

    _over_tiles(predictor, partial(_borders_of, predictor, names), take, job)
    return [stitcher.finish()[0].compact() for stitcher in stitchers]


def _described(
    predictor: TilePredictor, name: str, palette: np.ndarray, job: Job
) -> tuple[LabelMap, np.ndarray, dict[Box, _Table]]:
    stitcher, tables = Stitcher(predictor.masked.shape), {}

    def take(box: Box, found: tuple[TileBorders, _Table]) -> None:
        tile_borders, tables[box] = found
        stitcher.add(box, tile_borders)

    _over_tiles(predictor, partial(_describe, predictor, name, palette), take, job)
    return *stitcher.finish(), dict(sorted(tables.items()))


@dataclass(frozen=True, eq=False)
class _FrameTree:
    leaves: slice
    merges: np.ndarray
    costs: np.ndarray
    unasked: int  # how many merges to make when no count is given


@dataclass(frozen=True, eq=False)
class RegionTree:
    leaves: LabelMap
    sums: np.ndarray
    frames: list[_FrameTree]
    noise: float

    @classmethod
    def grow(cls, predictor: TilePredictor, palette: NearestCentre, job: Job) -> "RegionTree":
        """Regions are told apart by their histograms over the colours of `palette`."""
        method = predictor.model.method
        assert isinstance(method, RegionalMethod)
        leaves, seams, tables = _described(predictor, method.leaves, palette.centres, job)
        job.report("Merging")
        borders = np.concatenate(
            [seams, *(t.borders + np.array([1, 1, 0, 0]) * leaves.starts[box] for box, t in tables.items())]
        )
        entries = borders[:, :2].astype(np.int64).T
        sums = np.delete(leaves.add_up(table.sums for table in tables.values()), -2, axis=1)
        first, second = leaves.numbers[entries]
        leaves = leaves.renumbered(absorbed(sums, first, second, method.least_pixels))
        sums = leaves.add_up(table.sums for table in tables.values())
        colours = leaves.add_up(table.colours for table in tables.values())
        first, second = np.sort(leaves.numbers[entries], axis=0)
        apart = first != second
        borders = tally(first[apart], second[apart], *borders[apart, 2:].T)

        last_entries = {box.frame: leaves.starts[box] + len(table.sums) for box, table in tables.items()}
        ends = [1, *(np.maximum.accumulate(leaves.numbers)[list(last_entries.values())] + 1).tolist()]
        parts = np.split(borders, np.searchsorted(borders[:, 0], ends[1:-1]))
        frames = [
            _frame_tree(slice(start, stop), sums, colours, part, method.merges_unasked)
            for start, stop, part in zip(ends, ends[1:], parts, strict=False)
        ]
        return cls(leaves.compact(), sums, frames, palette.noise)

    def cut(self, count: int | None) -> tuple[np.ndarray, list[int]]:
        """The region of each leaf, numbered in each frame from dark to bright, and each frame's count."""
        regions, counts = np.zeros(len(self.sums), np.int64), []
        for frame in self.frames:
            sums = self.sums[frame.leaves]
            groups = joined(len(sums), frame.merges[: frame.unasked if count is None else max(0, len(sums) - count)])
            brightness = np.bincount(groups, sums[:, 0]) / np.bincount(groups, sums[:, -1])
            regions[frame.leaves] = np.argsort(np.argsort(brightness, kind="stable"))[groups] + 1
            counts.append(len(brightness))
        return regions.astype(np.min_scalar_type(max(counts))), counts

    @cached_property
    def means(self) -> np.ndarray:
        """The mean features of each leaf, as (feature, leaf)."""
        return (self.sums[:, :-2] / np.maximum(self.sums[:, -1:], 1)).T.astype(np.float32)

    @property
    def costs(self) -> np.ndarray:
        return self.frames[0].costs[::-1]


def _frame_tree(leaves: slice, sums: np.ndarray, colours: np.ndarray, borders: np.ndarray, merge: bool) -> _FrameTree:
    count = leaves.stop - leaves.start
    ends = (borders[:, :2] - leaves.start).astype(np.int32).ravel()
    regions = np.column_stack([sums[leaves, -1], np.bincount(ends, np.repeat(borders[:, 2], 2), count)])
    merges, costs = np.empty((count, 2), np.int32), np.empty(count)
    done = merge_neighbours(colours[leaves], regions, ends, borders[:, 2:].copy(), merges, costs) if len(ends) else 0
    unasked = _merges_to_make(costs[:done], sums[leaves, -1].sum(), sums[leaves, -2].sum()) if merge else 0
    return _FrameTree(leaves, merges[:done], costs[:done], unasked)


def _merges_to_make(costs: np.ndarray, pixels: float, gradient: float) -> int:
    """Those before the first that is too costly, or that costs far more than all before it."""
    per_pixel = _CUT * gradient / max(pixels, 1)
    before = np.maximum.accumulate(np.append(_LEAST_COST * per_pixel, costs))[:-1]
    return int(np.append((costs > per_pixel * min(pixels, _LARGEST_FIELD)) | (costs > _GAP * before), True).argmax())

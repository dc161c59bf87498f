"""Write the labels of a slide as a tiled pyramid. Only compressed tiles and the small levels are held in memory."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import tifffile

from ...core.job import Job
from ...engine.label_source import LabelSource, Summarise
from ...tiling.blocks import over_blocks
from ...tiling.grid import Box
from .write import appearance, deflated, ome_metadata

_TILE = 512
Tiles = dict[tuple[int, int, int], bytes]  # by level, and by top and left on that level; blank tiles are left out


def write_pyramid(
    path: Path, labelled: LabelSource, job: Job, summarise: Summarise | None = None
) -> dict[Box, np.ndarray]:
    """Write the labels of one plane, and return what `summarise` made of each block."""
    masked, dtype = labelled.masked, np.promote_types(labelled.dtype, np.uint8)
    shape, blocks = masked.shape[1:], masked.grid.block[1:]
    narrowest = min((side for side, length in zip(blocks, shape, strict=True) if side < length), default=_TILE)
    side = min(_TILE, narrowest)
    encoder = _BlockEncoder(labelled, dtype, side, (narrowest // side).bit_length(), summarise, job)
    tiles: Tiles = {}
    coarse, summaries = np.zeros(_halved(shape, encoder.levels), dtype), {}

    def take(block: Box, outcome: tuple[Tiles, np.ndarray, np.ndarray]) -> None:
        own, small, summaries[block] = outcome
        tiles.update(own)
        top, left = _halved(block.start[1:], encoder.levels)
        coarse[top : top + small.shape[0], left : left + small.shape[1]] = small

    over_blocks(encoder, masked.grid, take, job, "Labelling", labelled.lazy)
    count = 1 + ((max(shape) - 1) // side).bit_length()
    for level in range(encoder.levels, count):
        tiles |= _encoded(coarse, level, (0, 0), side)
        coarse = coarse[::2, ::2]
    _write(path, labelled, dtype, tiles, side, count)
    return summaries


@dataclass(frozen=True)
class _BlockEncoder:
    labelled: LabelSource
    dtype: np.dtype
    side: int
    levels: int  # those on which a block is still whole tiles
    summarise: Summarise | None
    job: Job

    def __call__(self, block: Box) -> tuple[Tiles, np.ndarray, np.ndarray]:
        labels, source = self.labelled.read(block, self.job)
        plane, tiles = labels[0].astype(self.dtype, copy=False), Tiles()
        for level in range(self.levels):
            tiles |= _encoded(plane, level, _halved(block.start[1:], level), self.side)
            plane = plane[::2, ::2]
        return tiles, plane.copy(), self.summarise(block, labels, source, self.job) if self.summarise else np.empty(0)


def _halved(lengths: tuple[int, ...], times: int) -> tuple[int, ...]:
    return tuple(-(-length >> times) for length in lengths)


def _corners(shape: tuple[int, ...], side: int) -> Iterator[tuple[int, int]]:
    return product(range(0, shape[0], side), range(0, shape[1], side))


def _encoded(plane: np.ndarray, level: int, start: tuple[int, ...], side: int) -> Tiles:
    tiles = Tiles()
    for top, left in _corners(plane.shape, side):
        if (part := plane[top : top + side, left : left + side]).any():
            tile = np.zeros((side, side), plane.dtype)
            tile[: part.shape[0], : part.shape[1]] = part
            tiles[level, start[0] + top, start[1] + left] = deflated(tile)
    return tiles


def _write(path: Path, labelled: LabelSource, dtype: np.dtype, tiles: Tiles, side: int, count: int) -> None:
    shape = labelled.masked.shape[1:]
    labels = labelled.described(np.broadcast_to(np.zeros((), dtype), labelled.masked.image.label_shape))
    labels, blank = labels.transposed("yx"), zlib.compress(bytes(side * side * dtype.itemsize), 9)
    with tifffile.TiffWriter(path, ome=True, bigtiff=True) as tiff:
        for level in range(count):
            tiff.write(
                (tiles.get((level, *corner), blank) for corner in _corners(_halved(shape, level), side)),
                shape=_halved(shape, level),
                dtype=dtype,
                tile=(side, side),
                compression="zlib",
                **appearance(labels, 2**level),
                **({"subfiletype": 1} if level else {"subifds": count - 1, "metadata": ome_metadata(labels)}),
            )

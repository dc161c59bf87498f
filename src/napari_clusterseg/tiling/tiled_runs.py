"""Paint labels from the runs of each tile, which are kept if they fit in memory and found again if not."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from ..core.job import Job
from ..kernels.runs import paint_runs
from .blocks import lazy_array
from .grid import Box, Grid
from .stitching import LabelMap
from .threads import parallel_map

_MOST_KEPT = 2**27  # bytes, of an image that is not itself in memory
TileRuns = tuple[Box, np.ndarray, int]  # a tile, its runs, and how many pieces they are numbered for


class KeptRuns:
    def __init__(self, lazy: bool) -> None:
        self.lazy, self._bytes = lazy, 0
        self.tiles: dict[Box, np.ndarray] | None = {}

    def add(self, tile: Box, runs: np.ndarray) -> None:
        self._bytes += runs.nbytes
        if self.lazy and self._bytes > _MOST_KEPT:
            self.tiles = None
        if self.tiles is not None:
            self.tiles[tile] = runs


def painted_frames(
    grid: Grid, label_map: LabelMap, kept: KeptRuns, again: Callable[[Box], Iterable[TileRuns]], job: Job
) -> np.ndarray:
    """Labels of (frame, z, y, x): in memory, or a dask array. `again` gives the runs of the tiles in a block."""
    if kept.lazy:
        runs_in = again if kept.tiles is None else partial(_kept_in, kept.tiles, label_map)
        return lazy_array(partial(painted_box, label_map, runs_in), grid, (), label_map.numbers.dtype)
    assert kept.tiles is not None
    labels = np.zeros((grid.frames, *grid.shape), label_map.numbers.dtype)

    def fill(item: tuple[Box, np.ndarray]) -> None:
        tile, runs = item
        _paint(label_map, (tile, runs, label_map.counts[tile]), labels[tile.frame], (0, 0, 0))

    parallel_map(fill, list(kept.tiles.items()), job)
    return labels


def painted_box(label_map: LabelMap, runs_in: Callable[[Box], Iterable[TileRuns]], block: Box) -> np.ndarray:
    labels = np.zeros(block.shape, label_map.numbers.dtype)
    for found in runs_in(block):
        _paint(label_map, found, labels, block.start)
    return labels


def _kept_in(tiles: dict[Box, np.ndarray], label_map: LabelMap, block: Box) -> Iterable[TileRuns]:
    return ((t, runs, label_map.counts[t]) for t, runs in tiles.items() if t.frame == block.frame and t.meets(block))


def _paint(label_map: LabelMap, found: TileRuns, labels: np.ndarray, corner: tuple[int, ...]) -> None:
    tile, runs, count = found
    z, y, x = np.subtract(tile.start, corner)
    paint_runs(runs + np.array([z, y, x, x, 0], np.int32), label_map.of_tile(tile, count), labels)

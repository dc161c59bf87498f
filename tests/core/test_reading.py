import pickle
from collections import Counter
from itertools import product

import dask.array as da
import numpy as np
import pytest

from napari_clusterseg.core.job import Job
from napari_clusterseg.tiling import chunk_cache
from napari_clusterseg.tiling.blocks import over_blocks
from napari_clusterseg.tiling.chunk_cache import ChunkCache, read_box
from napari_clusterseg.tiling.grid import Box, Grid


class Chunked:
    """An array that counts how often each of its chunks would be decoded."""

    def __init__(self, values, chunks):
        self.values, self.shape, self.chunks, self.reads = values, values.shape, chunks, []

    def __getitem__(self, index):
        spans = (part.indices(length)[:2] for part, length in zip(index, self.shape, strict=True))
        self.reads += product(*(range(a // c, -(-b // c)) for (a, b), c in zip(spans, self.chunks, strict=True)))
        return self.values[index]


@pytest.fixture(autouse=True)
def small_cells(monkeypatch, small_blocks):
    monkeypatch.setattr(chunk_cache, "_LEAST_CELL", 64)


def with_halos(array, axes, grid, halo):
    whole, found = Box(0, (0, 0, 0), grid.shape), {}

    def read(block):
        box = block.grown(halo).clipped(whole)
        return box, read_box(array, axes, box)

    over_blocks(read, grid, found.__setitem__, Job(), "", lazy=False)
    assert sorted(found) == grid.blocks()
    return found.values()


@pytest.mark.parametrize("seed", range(30))
def test_a_sweep_reads_what_slicing_does(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    axes = "".join(rng.permutation(list("tzyxc")))
    lengths = {"t": 2, "c": 2, **dict(zip("zyx", rng.integers(1, 45, 3).tolist(), strict=True))}
    values = rng.integers(0, 1000, [lengths[axis] for axis in axes])
    chunks = tuple(int(rng.integers(1 + side // 6, side + 1)) for side in values.shape)
    array = Chunked(values, chunks) if seed % 5 else da.from_array(values, chunks)
    monkeypatch.setattr(chunk_cache, "_MOST_KEPT", int(rng.choice([0, 20_000, 2**30])))
    grid = Grid.of(2, tuple(lengths[axis] for axis in "zyx"))
    for box, part in with_halos(array, axes, grid, tuple(rng.integers(0, 20, 3).tolist())):
        np.testing.assert_array_equal(part, read_box(values, axes, box))


@pytest.mark.parametrize("chunks", [(8, 8, 8), (1, 48, 32), (20, 7, 9)])
def test_each_chunk_of_a_run_is_decoded_once(chunks):
    array = Chunked(np.zeros((80, 48, 32)), chunks)
    with_halos(array, "zyx", Grid.of(1, array.shape), (3, 3, 3))
    assert set(Counter(array.reads).values()) == {1}


def test_a_sweep_holds_nothing_in_the_end_and_travels_empty():
    array, grid = Chunked(np.ones((32, 16, 16)), (8, 8, 8)), Grid.of(1, (32, 16, 16))
    cache, (first, second) = ChunkCache(grid.blocks()), grid.blocks()

    def total(block):
        return read_box(array, "zyx", block.grown((2, 2, 2)).clipped(Box(0, (0, 0, 0), grid.shape))).sum()

    cache.do(total, first)
    moved = pickle.loads(pickle.dumps(cache))
    assert cache.nbytes > 0 == moved.nbytes
    assert cache.do(total, second) == moved.do(total, second) == 18 * 16 * 16
    assert cache.nbytes == 0


@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 900, 700), (600, 100, 90), (9, 200, 300), (1, 1, 200_000)])
@pytest.mark.parametrize("least", [1, 7, 10_000])
def test_runs_cover_each_block_once_and_are_enough_for_the_workers(shape, least):
    grid = Grid.of(2, shape)
    runs = grid.runs(grid.blocks(), least)
    assert sorted(block for run in runs for block in run) == grid.blocks()
    assert len(runs) >= min(least, len(grid.blocks())) and max(map(len, runs)) <= 128

"""Volumes beyond memory, from store to store: python benchmarks/large.py [FOLDER with 10 GB free]"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import zarr

import napari_clusterseg as cs
from napari_clusterseg.core.grid import Grid
from napari_clusterseg.core.job import Job
from napari_clusterseg.core.threads import spread

from tools import CLUSTERSEG, in_process, rock, table

SMALL, LARGE = (512, 1024, 768), (1280, 2048, 1536)  # 0.8 and 8.05 GB


def generate(path, shape, tile):
    """The seamless `tile`, repeated. Chunks of 128³ under zarr's default codec."""
    volume = zarr.create_array(path, shape=shape, chunks=(128,) * 3, dtype="u2")
    for corner in np.ndindex(*(length // 256 for length in shape)):
        volume[tuple(slice(256 * c, 256 * c + 256) for c in corner)] = tile
    return volume


def input_and_output_alone(volume, path, labels):
    """Seconds to read every block and write ready labels of its size, on the same threads and codec."""
    grid, start = Grid.of(1, volume.shape), time.perf_counter()
    codec = zarr.codecs.BloscCodec(cname="zstd", clevel=1, shuffle="bitshuffle")
    out = zarr.create_array(path, shape=volume.shape, chunks=(128,) * 3, dtype="u1", compressors=codec, overwrite=True)
    ready = np.tile(labels, [side // 256 for side in grid.block])

    def copy(block):
        out[block.slices] = ready[tuple(map(slice, volume[block.slices].shape))]

    spread(copy, grid.blocks(), Job())
    return time.perf_counter() - start


def rows(folder):
    tile = rock((256,) * 3)
    labels = cs.segment(tile, cs.IncompleteKMeans(n_classes=4)).labels

    def run(title, path, *options):
        shutil.rmtree(folder / "out", ignore_errors=True)
        seconds, peak = in_process(
            [*CLUSTERSEG, "segment", "incomplete-kmeans", path, "-o", folder / "out", "--n-classes", 4, *options]
        )
        return title, f"{seconds:.1f}", f"{peak:,.0f}"

    for shape in (SMALL, LARGE):
        path, size = folder / f"{shape[0]}.zarr", f"{2 * np.prod(shape) / 1e9:.1f} GB"
        volume = generate(path, shape, tile)
        yield run(f"{size}, segment and measure", path)
        yield (
            f"{size}, read and write alone",
            f"{input_and_output_alone(volume, folder / 'alone.zarr', labels):.1f}",
            "",
        )
        if shape == SMALL:
            yield run(f"{size}, with `--objects 1 --no-split`", path, "--objects", 1, "--no-split")
            yield run(f"{size}, with `--objects 1`", path, "--objects", 1)
    for workers in (1, 2):
        yield run(f"{size}, `--workers {workers}`", path, "--workers", workers)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=next(iter(sys.argv[1:]), None)) as scratch:
        table(("run", "seconds", "peak MB of a process"), rows(Path(scratch)))

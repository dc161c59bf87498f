"""Volumes beyond memory, from store to store: python benchmarks/large.py [FOLDER with 15 GB free]"""

import shutil
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import zarr

import napari_clusterseg as cs
from napari_clusterseg.cli.cluster import cluster
from napari_clusterseg.core.job import Job
from napari_clusterseg.tiling.grid import Grid
from napari_clusterseg.tiling.threads import parallel_map

from tools import CLUSTERSEG, in_process, rock, table

SMALL, LARGE, HUGE = (384, 1024, 1024), (1280, 2048, 1536), (2560, 4096, 3840)  # 0.805, 8.05 and 80.5 GB
METHOD = cs.IncompleteKMeans(n_classes=4)


def generate(path, shape, tile, chunks=(128,) * 3):
    """The seamless `tile`, repeated, under Zarr's default codec."""
    volume = zarr.create_array(path, shape=shape, chunks=chunks, dtype="u2")
    for z in range(0, shape[0], 128):
        volume[z : z + 128] = np.tile(tile[z % 256 :][:128], (1, shape[1] // 256, shape[2] // 256))
    return volume


def linked(path, shape, like):
    """The same pattern, with each chunk a hard link to one of `like`, so that it needs no disk."""
    for place in np.ndindex(zarr.create_array(path, shape=shape, chunks=(128,) * 3, dtype="u2").cdata_shape):
        chunk = path.joinpath("c", *map(str, place))
        chunk.parent.mkdir(parents=True, exist_ok=True)
        chunk.hardlink_to(like.joinpath("c", *map(str, np.mod(place, (2, 8, 8)))))


class ReadyLabels:
    """Labels that cost nothing but reading the volume under them."""

    def __init__(self, volume, labels):
        self.volume, self.shape, self.chunks, self.ndim, self.dtype = (
            volume,
            volume.shape,
            volume.chunks,
            3,
            labels.dtype,
        )
        self.blocks = Grid.of(1, self.shape).blocks()
        self.labels = np.tile(labels, [side // 256 for side in self.blocks[0].shape])

    def __getitem__(self, index):
        return self.labels[tuple(map(slice, self.volume[index].shape))]

    def write_plainly(self, path):
        """With Zarr's defaults and no pyramid, on every core."""
        out = zarr.create_array(path, shape=self.shape, chunks=self.chunks, dtype=self.dtype)
        parallel_map(lambda block: out.__setitem__(block.slices, self[block.slices]), self.blocks, Job())


def clock(out, write):
    shutil.rmtree(out, ignore_errors=True)
    start = time.perf_counter()
    write(out)
    return time.perf_counter() - start


def segment(volume, out):
    cs.write(out, cs.segment(volume, METHOD))


def in_python(volume, labels, out):
    """The best of two turns each, taken alternately."""
    ready = ReadyLabels(volume, labels)
    runs = {
        "segment and write": partial(segment, volume),
        "read and write alone, with our writer": lambda path: cs.write(path, ready),
        "read and write alone, with Zarr's defaults": ready.write_plainly,
    }
    times = np.min([[clock(out, run) for run in runs.values()] for _ in range(2)], axis=0)
    yield from zip(runs, map("{:.1f}".format, times), strict=True)
    for workers in (1, 2):
        with cluster(workers, None):
            clock(out, partial(segment, zarr.open(Path(volume.store.root).with_name("small.zarr"), mode="r")))
            yield f"segment and write, on a running cluster of {workers}", f"{clock(out, partial(segment, volume)):.1f}"


def by_command(folder):
    runs = {
        "0.8 GB": ("small",),
        "0.8 GB, stored as whole planes": ("planes",),
        "0.8 GB, `--objects 1 --no-split`": ("small", "--objects", 1, "--no-split"),
        "0.8 GB, `--objects 1`": ("small", "--objects", 1),
        "8.1 GB": ("large",),
        "81 GB": ("huge",),
        "8.1 GB, `--objects 1`": ("large", "--objects", 1),
        "8.1 GB, `--workers 1`": ("large", "--workers", 1),
        "8.1 GB, `--workers 2`": ("large", "--workers", 2),
    }
    for title, (name, *options) in runs.items():
        shutil.rmtree(out := folder / "out", ignore_errors=True)
        words = ["segment", METHOD.slug, folder / f"{name}.zarr", "-o", out, "--n-classes", METHOD.n_classes, *options]
        seconds, peak = in_process([*CLUSTERSEG, *words])
        yield title, f"{seconds:.1f}", f"{peak:,.0f}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=next(iter(sys.argv[1:]), None)) as scratch:
        folder, tile = Path(scratch), rock((256,) * 3)
        generate(folder / "small.zarr", SMALL, tile)
        generate(folder / "planes.zarr", SMALL, tile, (1, *SMALL[1:]))
        linked(folder / "huge.zarr", HUGE, folder / "small.zarr")
        large = generate(folder / "large.zarr", LARGE, tile)
        table(("8.1 GB from Python", "seconds"), in_python(large, cs.segment(tile, METHOD).labels, folder / "out.zarr"))
        table(("by the command line", "seconds", "peak MB of a process"), by_command(folder))

"""From a JPEG pyramid that is one fifth tissue to areas by region and outlines: python benchmarks/slide.py [ROWS]

The slide has ROWS × ROWS equal sections of 4 mm. By default the job at 2 µm has 4 × 4, which is 4.3 gigapixels, and
the comparison at full resolution has one section, since all sixteen take half an hour.
"""

import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import shapely
import tifffile

import napari_clusterseg as cs
from napari_clusterseg.tiling.threads import thread_count

from tools import best_time, in_process, table

# isort: split
from slides import MICRONS, TILE, TUMOUR, core, strokes, write_annotations, write_slide

SIDE, RADIUS = 16384, 4134  # pixels of each section's square, and of its tissue


def generate(folder, rows):
    """Write the slide and its annotations, and give the true area of tumour in a section, in µm²."""
    section = core(SIDE, RADIUS)
    write_slide(folder / "slide.svs", [section], np.zeros((rows, rows), int), (1, 4, 16, 64))
    centres = {f"{y} {x}": (SIDE * (x + 0.5), SIDE * (y + 0.5)) for y, x in np.ndindex(rows, rows)}
    write_annotations(
        folder / "regions.geojson", {n: shapely.Point(c).buffer(RADIUS + 200) for n, c in centres.items()}
    )
    write_annotations(folder / "strokes.geojson", classified=strokes(section.tissue))
    return np.count_nonzero(section.tissue == TUMOUR) * MICRONS**2


def decoding_time(path):
    """Of the tiles at 2 µm that hold any tissue, on every core."""
    with tifffile.TiffFile(path) as file:
        page, data = file.series[0].levels[1].keyframe, path.read_bytes()
        centres = (np.indices(page.chunked[:2]).reshape(2, -1) + 0.5) * 4 * TILE % SIDE
        tiles = np.flatnonzero(np.hypot(*(np.abs(centres - SIDE / 2) - 2 * TILE).clip(0)) < RADIUS)

        def decode(indices):
            for index in indices:
                page.decode(data[page.dataoffsets[index] : page.dataoffsets[index] + page.databytecounts[index]], index)

        with ThreadPoolExecutor(thread_count()) as pool:
            return best_time(lambda: list(pool.map(decode, np.array_split(tiles, 16))))


def job(folder, resolution):
    """Yield each step's name when it is done."""
    slide, regions = cs.read(folder / "slide.svs"), cs.read_regions(folder / "regions.geojson")
    tissue = cs.find_tissue(slide)
    yield "open, and find the tissue"
    seeds = cs.read_seeds(folder / "strokes.geojson")
    result = cs.segment(slide, cs.CompetitiveAgglomeration(resolution=resolution), mask=tissue, seeds=seeds)
    result.model.save(folder / "model.json")
    yield "fit"
    result = result.cleaned("tumour", min_size=500).cleaned("stroma", min_size=500)
    yield "label and clean up"
    np.save(folder / "areas.npy", cs.measure(result, regions=regions).query("name == 'tumour'")["size"])
    yield "measure"
    cs.write(folder / "outlines.geojson", result)
    yield "write the outlines"


def timed(steps):
    times, start = {}, time.perf_counter()
    for name in steps:
        times[name], start = time.perf_counter() - start, time.perf_counter()
    return times


def every_tile(folder):
    cs.measure(cs.segment(cs.read(folder / "slide.svs"), cs.load_model(folder / "model.json")))
    yield "all"


def coarse(folder, rows):
    truth, decoding = generate(folder, rows), decoding_time(folder / "slide.svs")
    peak = in_process([sys.executable, __file__, "--job", folder])[1]  # which also compiles the kernels
    steps = timed(job(folder, 2.0))
    total, error = sum(steps.values()), np.abs(np.load(folder / "areas.npy") / truth - 1).max()
    table(("step at 2 µm", "seconds"), ((name, f"{seconds:.2f}") for name, seconds in steps.items()))
    figures = [f"{total:.2f}", f"{decoding:.2f}", f"{total / decoding:.1f}", f"{peak:,.0f}", f"{error:.1%}"]
    table(("job at 2 µm", "decoding the tissue", "ratio", "peak MB", "largest error of area"), [figures])


def fine(folder, rows):
    generate(folder, rows)
    masked, every = (sum(timed(steps).values()) for steps in (job(folder, None), every_tile(folder)))
    table(
        ("job at 0.5 µm", "labelling every tile", "ratio"), [(f"{masked:.0f}", f"{every:.0f}", f"{masked / every:.2f}")]
    )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--job"]:
        timed(job(Path(sys.argv[2]), 2.0))
    else:
        for run, default in ((coarse, 4), (fine, 1)):
            with tempfile.TemporaryDirectory() as scratch:
                run(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else default)

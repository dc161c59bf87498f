"""Each feature on an input, and on one ten times as large: python benchmarks/scaling.py [SECTION ...]

The aim is that ten times the pixels, seeds, regions, objects, frames or files cost at most twelve times the time.
"""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import shapely
import tifffile
from scipy import ndimage

import napari_clusterseg as cs

from tools import CLUSTERSEG, best_time, five_clicks, in_process, ms, photographs, rock, run_sections, table

# isort: split
from packs import pack, stained
from slides import write_annotations

SIDES = 1012, 3200
THREE = cs.IncompleteKMeans(n_classes=3)
SEEDED = cs.CompetitiveAgglomeration()


def nuclei(side, radius=9):
    """Brown and blue nuclei on white, and their numbers."""
    one = pack((320, 320), radius, 9000 // radius**2)
    copies = np.arange((count := -(-side // 320)) ** 2).reshape(count, count).repeat(320, 0).repeat(320, 1)
    labels = np.where(tiled := np.tile(one, (count, count)), tiled + copies * one.max(), 0)[:side, :side]
    blue, brown = (ndimage.gaussian_filter(np.float32(0.6) * (labels > 0) * (labels % 2 == n), 0.8) for n in (0, 1))
    noise = np.random.default_rng(0).integers(0, 12, (side, side, 3), "u1")
    return stained(blue + 0.05, brown) - noise, labels


def circles(path, side, count):
    """Write about `count` regions that cover half of a square."""
    step = side / (across := round(count**0.5))
    places = {f"{y} {x}": shapely.Point(step * (x + 0.5), step * (y + 0.5)) for y, x in np.ndindex(across, across)}
    write_annotations(path, {name: place.buffer(0.4 * step) for name, place in places.items()})
    return path


def compared(steps, sizes, clock=lambda work: best_time(work, 0.3), shown=ms):
    """`steps` of a size and a folder yields each feature's name and work."""
    times = {}
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            for name, work in steps(size, Path(folder)):
                times.setdefault(name, []).append(clock(work))
    rows = ((name, *map(shown, found), f"{found[-1] / found[-2]:.1f}×") for name, found in times.items())
    table(("", *map("{:,}".format, sizes), "growth"), rows)


def _fresh(result):
    return replace(result, _arrays={})


def _fitting(side, _):
    image = photographs(side)
    segment, clicks = partial(cs.segment, image), five_clicks(image)
    yield "reject", lambda: segment(THREE.replace(reject=True))
    yield "normalise each", lambda: segment(THREE.replace(normalise="each"))
    yield "a coarser resolution", lambda: segment(THREE.replace(resolution=3))
    yield "shading on", lambda: segment(THREE.replace(shading="on"))
    yield "with fill", partial(cs.segment, ndimage.rotate(image, 10, reshape=False, order=0), THREE)
    yield "fit on four images", lambda: cs.fit([np.rot90(image, turns) for turns in range(4)], THREE)
    yield "20 clicks", lambda: segment(SEEDED, seeds=clicks)
    yield "20 clicks, and a further class", lambda: segment(SEEDED.replace(n_classes=5), seeds=clicks)
    yield "20 clicks, connected", lambda: segment(SEEDED.replace(connected=True), seeds=clicks)
    seeded = segment(SEEDED, seeds=clicks)
    yield "a seeded model", lambda: segment(seeded.model)
    for name, result in (("k-means", segment(THREE)), ("seeded", seeded)):
        yield f"probabilities, {name}", lambda result=result: _fresh(result).probabilities
        yield f"next click, {name}", result.next_click
        yield f"feature sample, {name}", result.feature_sample
        yield f"split a class, {name}", lambda result=result: result.split(1).labels
        yield f"clean up, {name}", lambda result=result: result.cleaned(1, min_size=50, fill_holes=50).labels
        yield f"weighted sizes, {name}", partial(cs.measure, result, weighted=True)


def _measuring(side, folder):
    image, labels = nuclei(side)
    result, regions = cs.segment(image, THREE), cs.read_regions(circles(folder / "r.geojson", side, 25))
    objects = cs.find_objects(result, [1, 2])
    yield "find the tissue", lambda: cs.find_tissue(image)
    yield "classes by region", lambda: cs.measure(result, regions=regions)
    yield "objects of two classes", lambda: cs.find_objects(result, [1, 2]).table
    yield "objects by region", lambda: cs.find_objects(result, [1, 2], regions=regions).table
    yield "measure given objects", lambda: cs.measure_objects(labels, image).table
    yield "summary", lambda: objects.filtered("size > 9").summary(1)
    yield "merge two objects", lambda: objects.merged([3, 4]).labels
    yield "cut objects", lambda: objects.cut([(50, 0), (60, 200)]).labels
    yield "outlines of classes", lambda: cs.write(folder / "a.geojson", result)
    yield "outlines of objects", lambda: cs.write(folder / "b.geojson", objects)
    yield "write objects", lambda: cs.write(folder / "b.ome.tif", objects)
    yield "write probabilities", lambda: cs.write(folder / "p.ome.tif", result.probabilities, result)
    for ending in ("ome.tif", "png", "nii.gz", "seg.nrrd", "ome.zarr"):
        yield f"write {ending}", partial(cs.write, folder / f"a.{ending}", result)
        yield f"read {ending}", lambda ending=ending: np.asarray(cs.read(folder / f"a.{ending}").data)
    for metric in cs.metrics.AGAINST_TRUTH:
        yield metric.__name__, partial(metric, result.labels, np.sign(labels) + labels % 2)


def _in_volumes(side, _):
    volume = rock((side,) * 3)
    image = cs.Image(volume, "zyx", (2, 1, 1))
    clicks, result = five_clicks(volume[..., None]), cs.segment(image, THREE)
    yield "20 clicks", lambda: cs.segment(image, SEEDED, seeds=clicks)
    yield "20 clicks, connected", lambda: cs.segment(image, SEEDED.replace(connected=True), seeds=clicks)
    yield "next click", result.next_click
    yield "clean up", lambda: result.cleaned(1, min_size=50, fill_holes=50, keep_largest=5).labels
    yield "objects", lambda: cs.find_objects(result, 3).table
    yield "a turned mask", partial(cs.segment, image, THREE, mask=_turned(volume > 0))
    yield "find the tissue", lambda: cs.find_tissue(image)


def _turned(mask):
    turn = [[2, 0, 0, 0], [0, 0.96, 0.28, 0], [0, -0.28, 0.96, 0], [0, 0, 0, 1]]
    return cs.Image(mask, "zyx", (2, 1, 1), to_world=np.array(turn, float))


def pixels():
    """ms in Python, by the side of the image."""
    compared(_fitting, SIDES)
    compared(_measuring, SIDES)
    compared(_in_volumes, (100, 215))


def seeds():
    """ms on 1024², by the count of seeds."""
    image = photographs(1024)
    classes = np.digitize(image.mean(axis=-1), (70, 130, 190)) + 1

    def steps(count, folder):
        places = np.random.default_rng(0).integers(0, 1024, (count, 2))
        given = cs.Seeds(places, classes[tuple(places.T)])
        np.savetxt(
            folder / "s.csv",
            np.c_[places, classes[tuple(places.T)]],
            "%d",
            ",",
            header="axis-0,axis-1,class",
            comments="",
        )
        yield "read them", lambda: cs.read_seeds(folder / "s.csv")
        yield "segment", lambda: cs.segment(image, SEEDED, seeds=given)
        yield "segment, connected", lambda: cs.segment(image, SEEDED.replace(connected=True), seeds=given)

    compared(steps, (20, 200, 2000, 20_000, 200_000))


def regions():
    """ms on 3200², by the count of regions."""
    objects = cs.find_objects(result := cs.segment(nuclei(3200)[0], THREE), 1)

    def steps(count, folder):
        drawn = cs.read_regions(path := circles(folder / "r.geojson", 3200, count))
        yield "read them", lambda: cs.read_regions(path)
        yield "classes by region", lambda: cs.measure(result, regions=drawn)
        yield "summary by region", lambda: objects.within(drawn).summary()

    compared(steps, (10, 100, 1000, 10_000))


def objects():
    """ms on 3200², by the radius of the nuclei, which are ten times as many at a third of it."""

    def steps(radius, folder):
        found = cs.find_objects(result := cs.segment(nuclei(3200, radius)[0], THREE), [1, 2])
        yield "find and measure", lambda: cs.find_objects(result, [1, 2]).table
        yield "outlines", lambda: cs.write(folder / "a.geojson", found)

    compared(steps, (13, 4))


def frames():
    """ms, by the count of frames of 128²."""

    def steps(count, _):
        rng, cells = np.random.default_rng(0), pack((128, 128), 7, 25)
        movie = (rng.integers(100, 900, (count, 4))[:, cells % 4] * (cells > 0) + rng.poisson(50, cells.shape)).astype(
            "u2"
        )
        segment = partial(cs.segment, movie, axes="tyx")
        result = segment(THREE)
        yield "segment", lambda: segment(THREE)
        yield "with bleaching", lambda: segment(THREE.replace(bleaching=True))
        yield "by time course", lambda: segment(THREE.replace(differ_by="time course"))
        yield "measure", lambda: cs.measure(result)
        yield "clean up", lambda: result.cleaned(3, min_size=20).labels
        yield "objects", lambda: cs.find_objects(result, 3).summary()

    compared(steps, (100, 1000))


def _commands(count, side, folder):
    image = nuclei(side)[0]
    (fields := folder / "fields").mkdir()
    for number in range(count):
        tifffile.imwrite(fields / f"{number}.tif", np.roll(image, number, axis=0))
    (folder / "seeds").mkdir()
    tifffile.imwrite(folder / "seeds" / "0.tif", five_clicks(image, 3))
    cs.fit([image], THREE).save(model := folder / "model.json")
    segment, apply, drawn = ["segment", THREE.slug, fields], ["apply", model, fields], folder / "r.geojson"
    runs = {
        "segment": segment,
        "segment --separately": [*segment, "--separately"],
        "segment --seeds": ["segment", SEEDED.slug, fields, "--seeds", folder / "seeds"],
        "apply --tissue": [*apply, "--tissue"],
        "apply --regions": [*apply, "--regions", circles(drawn, side, 25)],
        "apply --probabilities --weighted": [*apply, "--probabilities", "--weighted"],
        "apply --objects": [*apply, "--objects", 1, "--objects", 2, "--positive", 1, "--object-labels"],
        "apply --outlines": [*apply, "--outlines"],
    }
    for name, words in runs.items():
        yield f"`{name}`", [*words, "-o", out := tempfile.mkdtemp(dir=folder)]
    yield "the same again, resumed", [*words, "-o", out]
    yield "`measure`", ["measure", out, "--image", fields, "-o", tempfile.mkdtemp(dir=folder)]


def command_line():
    """Seconds: for one image by its side, and for fields of 256² by their count."""
    options = {"clock": lambda words: in_process([*CLUSTERSEG, *words])[0], "shown": "{:.1f}".format}
    compared(partial(_commands, 1), (320, *SIDES), **options)
    compared(lambda count, folder: _commands(count, 256, folder), (50, 500), **options)


if __name__ == "__main__":
    run_sections(pixels, seeds, regions, objects, frames, command_line)

"""Segment, split and measure, beside scikit-image: python benchmarks/objects.py [race] [volume]"""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import zarr
from scipy import ndimage
from skimage import feature, filters, measure, segmentation

import napari_clusterseg as cs

from tools import CLUSTERSEG, best_time, in_process, ms, rock, run_sections, table

# isort: split
from packs import f1, glowing, pack

# What our table holds too, less the surface of a volume, which scikit-image's lacks.
SHARED = ["area", "centroid", "bbox", "equivalent_diameter_area", "axis_major_length", "axis_minor_length", "solidity"]
SHARED += ["intensity_mean", "intensity_max"]
FEWEST = ["area", "centroid", "intensity_mean"]


def ours(image):
    return cs.find_objects(cs.segment(image, cs.IncompleteKMeans(n_classes=2)), 2)


def watershed(image):
    """Smooth, threshold by Li's method, fill holes, and flood from the peaks of the distance, as CellProfiler does."""
    smooth = ndimage.gaussian_filter(image.astype(float), 1)
    mask = ndimage.binary_fill_holes(smooth > filters.threshold_li(smooth))
    (pieces, count), distances = ndimage.label(mask), ndimage.distance_transform_edt(mask)
    diameter = 2 * np.median(ndimage.maximum(distances, pieces, np.arange(1, count + 1)))
    distances = ndimage.gaussian_filter(distances, diameter / 12)
    window = np.ones((2 * round(diameter / 3) + 1,) * image.ndim, bool)
    markers = np.zeros(mask.shape, bool)
    markers[tuple(feature.peak_local_max(distances, footprint=window, labels=pieces, exclude_border=False).T)] = True
    return segmentation.watershed(-distances, measure.label(markers), mask=mask)


def raced(shape, radius, count, repeats):
    one = pack(shape, radius, count)
    truth = np.arange(np.prod(repeats)).reshape(repeats) * one.max()
    truth = np.where(np.tile(one, repeats), np.tile(one, repeats) + np.kron(truth, np.ones(shape, int)), 0)
    image = glowing(truth)
    found, labels = ours(image), watershed(image)
    mine, splitting = best_time(lambda: ours(image).table), best_time(lambda: watershed(image))
    alike = SHARED + ["perimeter", "eccentricity"] * (image.ndim == 2)
    theirs = [splitting + best_time(lambda c=c: measure.regionprops_table(labels, image, c)) for c in (alike, FEWEST)]
    times = [f"{ms(seconds)} ({seconds / mine:.1f}×)" for seconds in theirs]
    scores = f"{f1(truth, found.labels):.2f} / {f1(truth, labels):.2f}"
    return " × ".join(map(str, image.shape)), truth.max(), ms(mine), *times, scores


def race():
    """Milliseconds from an image of touching nuclei to their table."""
    cases = [((512, 512), 10, 250, (1, 1)), ((512, 512), 10, 250, (4, 4)), ((64, 128, 128), 9, 90, (1, 2, 2))]
    header = ("image", "objects", "ours", "scikit-image, like columns", "with three columns", "F1, ours / theirs")
    table(header, (raced(*case) for case in cases))


def by_command(folder, name):
    for options in ((), ("--objects", 1, "--no-split"), ("--objects", 1)):
        shutil.rmtree(folder / "out", ignore_errors=True)
        words = ["segment", "incomplete-kmeans", folder / name, "-o", folder / "out", "--n-classes", 4, *options]
        yield options, *in_process([*CLUSTERSEG, *words])


def volume():
    """A rock of 0.8 GB, one fifth pores, from store to store by the command line."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, tile = Path(scratch), rock((256,) * 3)
        zarr.create_array(folder / "warm.zarr", data=tile[:128])
        list(by_command(folder, "warm.zarr"))  # compiles the kernels
        store = zarr.create_array(folder / "rock.zarr", shape=(384, 1024, 1024), chunks=(128,) * 3, dtype="u2")
        for z in range(0, 384, 128):
            store[z : z + 128] = np.tile(tile[z % 256 :][:128], (1, 4, 4))
        runs = list(by_command(folder, "rock.zarr"))
    rows = [
        (" ".join(map(str, options)) or "none", f"{seconds:.1f}", f"{seconds / runs[0][1]:.1f}×", f"{peak:,.0f}")
        for options, seconds, peak in runs
    ]
    table(("options", "seconds", "of the first", "peak MB"), rows)


if __name__ == "__main__":
    run_sections(race, volume)

"""Every method and feature through every interface: python benchmarks/features.py [SECTION ...]"""

import os
import sys
import tempfile
import time
import tracemalloc
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import tifffile

import napari_clusterseg as cs
from napari_clusterseg.methods.registry import methods

from tools import CLUSTERSEG, best_time, five_clicks, in_process, ms, photographs, rock, run_sections, table

KINDS = (cs.IncompleteKMeans, cs.MeanShiftWard, cs.AdaptiveMeanShift, cs.CompetitiveAgglomeration, cs.SpectralAffinity)
assert set(KINDS) == set(methods().values())
HEADER = ("", "k-means", "Ward", "adaptive", "agglomeration", "spectral")


def across(title, image, settings=None, **options):
    runs = (partial(cs.segment, image, kind(**{"n_classes": 4} | (settings or {})), **options) for kind in KINDS)
    return title, *(ms(best_time(run, 0.5)) for run in runs)


def sizes():
    """ms for four classes of RGB, from 128² to 64 megapixels, and of 16-bit volumes."""
    flat = (across(f"{side}²", photographs(side)) for side in (128, 256, 810, 2560, 8096))
    table(HEADER, (*flat, *(across(f"{side}³", rock((side,) * 3)) for side in (100, 215))))


def regions():
    """ms for connected regions, which are most numerous in pure noise."""
    inputs = {
        "photographs": photographs,
        "noise": lambda side: np.random.default_rng(0).integers(0, 256, (side, side, 3), "u1"),
    }
    kinds = (cs.MeanShiftWard, cs.AdaptiveMeanShift, cs.SpectralAffinity)
    table(
        ("", "Ward", "adaptive", "spectral"),
        (
            (
                f"{name}, {side}²",
                *(ms(best_time(partial(cs.segment, make(side), kind(connected=True)), 0.5)) for kind in kinds),
            )
            for name, make in inputs.items()
            for side in (810, 2560)
        ),
    )


def options():
    """ms at 1024² RGB, by count, mask, data type and feature."""
    image = photographs(1024)
    rows = [
        across(f"{count or 'automatic count of'} classes", image, {"n_classes": count}) for count in (2, 4, 8, 32, None)
    ]
    rows.append(across("half masked", image, mask=np.add(*np.indices((1024, 1024))) < 1024))
    rows += [across(dtype, image.astype(dtype)) for dtype in ("uint16", "int32", "float16", "float32", "float64")]
    rows.append(across("channels first", np.moveaxis(image, -1, 0).copy(), axes="cyx"))
    rows += [across(f"differ by {choice}", image, {"differ_by": choice}) for choice in ("stain", "texture", "thin")]
    table(HEADER, [*rows, across("shading on", image, {"shading": "on"})])


def results():
    """ms at 1024² RGB for what is asked of a result."""
    found = [cs.segment(photographs(1024), kind(n_classes=4)) for kind in KINDS]
    with tempfile.TemporaryDirectory() as folder:
        steps = {
            "all stages": lambda r: replace(r, _arrays={}).compute(r.model.method.stages),
            "confidence": lambda r: replace(r, _arrays={}).confidence,
            "recut": lambda r: r.recut(6).labels,
            "apply the model": lambda r: cs.segment(r.image, r.model),
            "measure classes": cs.measure,
            "find and measure objects": lambda r: cs.measure(r, objects=1),
            "write OME-TIFF": lambda r: cs.write(f"{folder}/a.ome.tif", r),
            "read it": lambda _: cs.read(f"{folder}/a.ome.tif"),
        }
        table(HEADER, ((name, *(ms(best_time(partial(step, r), 0.3)) for r in found)) for name, step in steps.items()))


def memory():
    """Peak bytes for each pixel beyond the input, for labels alone, at 4096² RGB."""
    image, peaks = photographs(4096), []
    for kind in KINDS:
        cs.segment(image[:600, :600], kind())
        tracemalloc.start()
        cs.segment(image, kind())
        peaks.append(f"{tracemalloc.get_traced_memory()[1] / 4096**2:.1f}")
        tracemalloc.stop()
    table(HEADER, [("bytes", *peaks)])


def command_line():
    """Seconds for a new process."""
    with tempfile.TemporaryDirectory() as folder:

        def segment(kind, side):
            tifffile.imwrite(path := Path(folder, f"{side}.tif"), photographs(side))
            return min(
                in_process([*CLUSTERSEG, "segment", kind.slug, path, "-o", tempfile.mkdtemp(dir=folder)])[0]
                for _ in range(2)
            )

        def first_labels(kind, cache):
            code = "import napari_clusterseg as cs, skimage.data as d;"
            code += f"cs.segment(d.immunohistochemistry(), cs.{kind.__name__}())"
            return in_process(
                [sys.executable, "-c", code], env=os.environ | {"NUMBA_CACHE_DIR": f"{cache}/{kind.slug}"}
            )[0]

        rows = [
            (title, *(f"{first_labels(kind, folder):.1f}" for kind in KINDS))
            for title in ("Python, compiling", "Python, first labels")
        ]
        table(
            HEADER,
            rows + [(f"`segment`, {side}²", *(f"{segment(kind, side):.1f}" for kind in KINDS)) for side in (128, 4096)],
        )
    commands = {
        "`clusterseg --help`": [*CLUSTERSEG, "--help"],
        "`import napari.layers`": [sys.executable, "-c", "import napari.layers"],
    }
    table(
        ("", "seconds"),
        ((name, f"{min(in_process(command)[0] for _ in range(3)):.2f}") for name, command in commands.items()),
    )


def widget():
    """ms from the action to the layers and, in brackets, the longest stall of the event loop. Needs a screen."""
    import napari
    from qtpy.QtWidgets import QApplication

    viewer = napari.Viewer()

    def clock(panel, action, done=lambda: True):
        moments = [time.perf_counter()]
        action()
        while panel.runner.busy or not done():
            QApplication.processEvents()
            moments.append(time.perf_counter())
            time.sleep(0.001)
        for _ in range(20):
            QApplication.processEvents()
        return f"{ms(moments[-1] - moments[0])} ({1000 * np.diff(moments).max():.0f})"

    def actions(kind, side):
        viewer.layers.clear()
        image = viewer.add_image(photographs(side), rgb=True).data
        dock, panel = viewer.window.add_plugin_dock_widget("napari-clusterseg", kind.title)
        clock(panel, lambda: cs.segment(image[:600, :600], kind()).compute(kind.stages))
        times = [
            clock(panel, panel.segment),
            clock(panel, panel.segment),
            clock(panel, lambda: setattr(panel.form.slider, "value", 11)),
            "",
        ]
        if kind.takes_seeds:
            seeds = five_clicks(image)
            panel.seeds.new_layer(cs.Seeds(np.argwhere(seeds), seeds[seeds > 0]))
            for place in (9, 30):
                before = panel.view
                times[3] = clock(
                    panel,
                    partial(panel.seeds.points.value.add, [place, place]),
                    lambda before=before: panel.view is not before,
                )
        viewer.window.remove_dock_widget(dock)
        return times

    for side in (128, 1024, 4096):
        titles = (f"{side}², {action}" for action in ("first Segment", "again", "count slider", "one more seed"))
        table(HEADER, zip(titles, *(actions(kind, side) for kind in KINDS), strict=True))
    viewer.close()


if __name__ == "__main__":
    run_sections(sizes, regions, options, results, memory, command_line, widget)

"""Redraw docs/images. Needs a screen, or: xvfb-run -a -s "-screen 0 1600x1100x24" python scripts/pictures.py"""

import time
from pathlib import Path

from PIL import Image
from qtpy.QtWidgets import QApplication
from skimage import data

import napari_clusterseg as cs
from napari_clusterseg.cli.demo import picture_of_stages
from napari_clusterseg.widgets.demo import demo_viewer

FOLDER = Path(__file__).parents[1] / "docs" / "images"


def stages():
    tissue, clicks = (
        data.immunohistochemistry(),
        cs.Seeds([(100, 100), (200, 330), (300, 250), (400, 440)], [1, 1, 2, 2]),
    )
    runs = (
        (tissue, cs.IncompleteKMeans(n_classes=3), None),
        (data.coffee(), cs.MeanShiftWard(connected=True), None),
        (data.camera(), cs.AdaptiveMeanShift(connected=True), None),
        (tissue, cs.CompetitiveAgglomeration(), clicks),
        (data.astronaut(), cs.SpectralAffinity(n_classes=5), None),
    )
    for image, method, seeds in runs:
        picture = picture_of_stages(cs.segment(image, method, seeds=seeds))
        picture.thumbnail((1400, 1400))
        picture.save(FOLDER / f"{method.slug}.jpg", quality=82)


def screenshot():
    viewer, widget = demo_viewer()
    viewer.window.resize(1280, 760)

    def settle():
        end = time.monotonic() + 0.5
        while widget.runner.busy or time.monotonic() < end:
            QApplication.processEvents()

    widget.form.controls["n_classes"].value = 3
    widget.segment()
    settle()
    widget.edit_model(lambda model: model.with_names({1: "stain", 2: "nuclei", 3: "glass"}))
    widget.edit_model(lambda model: model.with_hidden(["glass"]).with_colours({1: "#e69f00", 2: "#0072b2"}))
    viewer.reset_view()
    settle()
    Image.fromarray(viewer.screenshot(canvas_only=False, flash=False)[..., :3]).save(FOLDER / "viewer.jpg", quality=88)
    viewer.close()


if __name__ == "__main__":
    stages()
    screenshot()

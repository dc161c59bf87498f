"""How soon the viewer answers: python benchmarks/viewer.py [SECTION ...]. Needs a screen, and scikit-learn."""

import gc
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

from tools import five_clicks, ms, photographs, run_sections, table

SEEDED = "Seeded competitive agglomeration"
REPEATS, PATIENCE = 7, 120


class Screen:
    """A real viewer, which takes mouse events and notes when the labels in view were last drawn anew."""

    def __init__(self, image):
        import napari

        self.viewer = napari.Viewer()
        self.viewer.window.resize(1500, 1000)
        self.viewer.add_image(image, name="image", rgb=True)
        self.canvas = self.viewer.window._qt_viewer.canvas
        self.drawing, self.drawn = 0.0, 0.0  # seconds spent drawing in all, and when that last ended
        draw = self.canvas._scene_canvas.events.draw
        draw.connect(lambda _: setattr(self, "_began", time.perf_counter()), position="first")
        draw.connect(self._drawn, position="last")
        self.wait(lambda: self.drawn > 0)

    def _drawn(self, _):
        self.drawn = time.perf_counter()
        self.drawing += self.drawn - self._began

    def open(self, title):
        from napari_clusterseg.project import recovery

        recovery.recovery_folder = partial(Path, tempfile.mkdtemp())  # in place of the user's unsaved work
        self.widget = self.viewer.window.add_plugin_dock_widget("napari-clusterseg", title)[1]

    def wait(self, done):
        """Run the event loop, and give each turn's length with and without napari's drawing."""
        from qtpy.QtWidgets import QApplication

        moments = [(now := time.perf_counter(), now - self.drawing)]
        while not done():
            QApplication.processEvents()
            time.sleep(0.001)
            if now - moments[0][0] > PATIENCE:
                raise TimeoutError(self.widget.runner.status.text())
            moments.append((now := time.perf_counter(), now - self.drawing))
        return np.diff(moments, axis=0)

    def settle(self, longest=PATIENCE):
        """Until the run is over, or the user has waited for the `longest` seconds."""
        start = time.perf_counter()
        self.wait(
            lambda: (waited := time.perf_counter() - start) > longest or (waited > 0.5 and not self.widget.runner.busy)
        )

    def correct(self, place, tool):
        """Mark a place as another class. Gives the seconds until it shows, and those less napari's drawing."""
        from qtpy.QtCore import QPoint, Qt
        from qtpy.QtTest import QTest

        canvas, session, left = self.canvas.native, self.widget.session, Qt.MouseButton.LeftButton
        final, middle = self.viewer.layers["image · optimized labels"], canvas.rect().center()
        self.viewer.scene.camera.center, self.viewer.scene.camera.zoom = place, 1
        session.choose_class(final.data[place] % 4 + 1)
        session.use_tool(tool)
        self.settle(2)
        near = tuple(slice(at - 30, at + 30) for at in place)
        before = final.data[near].copy()
        QTest.mousePress(canvas, left, pos=middle)
        end = middle + QPoint(20 * (tool == "brush"), 0)
        QTest.mouseMove(canvas, end)
        start, drawing = time.perf_counter(), self.drawing
        QTest.mouseRelease(canvas, left, pos=end)
        self.wait(lambda: (final.data[near] != before).any())
        changed = time.perf_counter()
        self.wait(lambda: self.drawn > changed)
        return self.drawn - start, self.drawn - start - (self.drawing - drawing)


def forest_time(image, seeds):
    """scikit-image's trainable segmentation, as in its gallery."""
    from skimage.feature import multiscale_basic_features
    from skimage.future import fit_segmenter, predict_segmenter
    from sklearn.ensemble import RandomForestClassifier

    start = time.perf_counter()
    features = multiscale_basic_features(image, channel_axis=-1)
    predict_segmenter(features, fit_segmenter(seeds, features, RandomForestClassifier(50, max_depth=10, n_jobs=-1)))
    return time.perf_counter() - start


def corrections():
    """ms from a click, or the end of a stroke, to the changed pixels on screen, at 100% zoom; the median of seven."""
    import napari_clusterseg as cs

    small = photographs(1024)
    seeds = five_clicks(small)

    def rows():
        for side in (1024, 8192):
            screen = Screen(photographs(side))
            screen.open(SEEDED)
            screen.widget.session.seeds.add(cs.Seeds(np.argwhere(seeds), seeds[seeds > 0]))
            screen.settle()
            places = iter(map(tuple, np.random.default_rng(0).integers(200, side - 200, (2 * REPEATS, 2))))
            for tool in ("click", "brush"):
                times = [screen.correct(next(places), tool) for _ in range(REPEATS)]
                yield f"{side}², {tool}", *map(ms, np.median(times, axis=0))
            screen.viewer.close()
            gc.collect()
        yield "1024², random forest", ms(forest_time(small, seeds)), ""

    table(("", "in all", "less napari's drawing"), rows())


def first_segment():
    """ms for which the event loop stalls when the workspace is opened and Segment pressed at once, in a new process."""

    def stalls():
        code = "import viewer; viewer.open_and_segment()"
        environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parent), *sys.path])}
        return np.array(subprocess.check_output([sys.executable, "-c", code], env=environment).split()[-4:], float)

    stalls()  # compiles, if that has not been done
    header = ("importing the plugin", "opening the widget", "longest stall after that", "the same, less drawing")
    table(header, [map(ms, np.median([stalls() for _ in range(3)], axis=0))])


def open_and_segment():
    screen, start = Screen(photographs(1024)), time.perf_counter()
    import napari_clusterseg.widgets.methods  # noqa: F401

    imported = time.perf_counter()
    screen.open("Incomplete k-means")
    screen.widget.run_button.native.click()
    opened = time.perf_counter()
    turns = screen.wait(lambda: not screen.widget.runner.busy)
    print(imported - start, opened - imported, *turns.max(axis=0))
    screen.viewer.close()


if __name__ == "__main__":
    run_sections(corrections, first_segment)

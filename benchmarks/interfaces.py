"""One case and one method through each interface. Each yields (step, seconds), beginning with "segment"."""

import gc
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import tifffile

import napari_clusterseg as cs

from tools import CLUSTERSEG, best_time, five_clicks, in_process


@dataclass(frozen=True)
class Case:
    title: str
    make: Callable[[], np.ndarray]
    axes: str = "yxc"
    settings: dict = field(default_factory=dict)
    masked: bool = False

    def method(self, kind):
        return kind(**{"n_classes": 4} | self.settings)

    def mask(self, image):
        return np.tri(*image.shape[:2], dtype="u1") if self.masked else None

    def save(self, image, folder):
        colour = "rgb" if self.axes.endswith("c") else "minisblack"
        tifffile.imwrite(f"{folder}/image.tif", image, photometric=colour, metadata={"axes": self.axes.upper()})
        return f"{folder}/image.tif"


def python(case, image, kind, folder):
    segment = partial(cs.segment, image, axes=case.axes, mask=case.mask(image))
    clock = partial(best_time, budget=0.3)
    yield "segment", clock(lambda: segment(case.method(kind)))
    result, path = segment(case.method(kind)), case.save(image, folder)
    yield "all stages", clock(lambda: replace(result, _arrays={}).compute(kind.stages))
    yield "confidence", clock(lambda: replace(result, _arrays={}).confidence)
    yield "recut", clock(lambda: result.recut(6).labels)
    yield "apply the model", clock(lambda: segment(result.model))
    yield "measure classes", clock(lambda: cs.measure(result))
    yield "find and measure objects", clock(lambda: cs.measure(result, objects=1))
    yield "write the labels", clock(lambda: cs.write(f"{folder}/labels.ome.tif", result))
    yield "read the image", clock(lambda: cs.read(path))


def command_line(case, image, kind, folder):
    """Each command reads, labels, measures and writes, in a new process."""
    given = [case.save(image, folder), "--axes", case.axes]
    if case.masked:
        tifffile.imwrite(f"{folder}/mask.tif", case.mask(image))
        given += ["--mask", f"{folder}/mask.tif"]
    settings = case.method(kind).model_dump(exclude_defaults=True)
    options = [word for name, value in settings.items() for word in (f"--{name.replace('_', '-')}", value)]

    def clock(*words):
        return in_process([*CLUSTERSEG, *words, *given])[0]

    yield "segment", clock("segment", kind.slug, *options, "-o", tempfile.mkdtemp(dir=folder))
    yield "`fit`", clock("fit", kind.slug, *options, "-o", model := f"{folder}/model.json")
    yield "`apply`", clock("apply", model, "-o", tempfile.mkdtemp(dir=folder))
    yield "`apply --objects`", clock("apply", model, "--objects", 1, "-o", tempfile.mkdtemp(dir=folder))


class Widget:
    """Times from the action to the layers, in a real viewer, and keeps each step's longest stall of the event loop."""

    def __init__(self):
        import napari

        from napari_clusterseg.project import recovery

        recovery.recovery_folder = lambda: Path(tempfile.mkdtemp())  # in place of the user's unsaved work
        self.viewer, self.stalls, self._excused = napari.Viewer(), {}, 0.0
        drawing = self.viewer.window._qt_viewer.canvas._scene_canvas.events.draw
        drawing.connect(lambda _: self._excuse("start"), position="first")
        drawing.connect(lambda _: self._excuse("stop"), position="last")
        gc.callbacks.append(self._excuse)
        self._depth = 0

    def _excuse(self, phase, _=None):
        """Add up the time in which napari draws or Python collects garbage."""
        sign = 1 if phase == "start" else -1
        if self._depth == (phase == "stop"):
            self._excused -= sign * time.perf_counter()
        self._depth += sign

    def _now(self):
        now = time.perf_counter()
        return now, -self._excused if self._depth else now - self._excused

    def __call__(self, case, image, kind, folder):
        viewer = self.viewer
        viewer.add_image(image, rgb=case.axes.endswith("c"))
        mask = viewer.add_labels(case.mask(image)) if case.masked else None
        self._wait("opening", lambda: self._open(kind))
        dock, panel = self._opened
        try:
            panel.live.value, panel.extras.boxes["uncertainty"].value = False, False
            panel.source.axes.value, panel.source.mask.value = case.axes, mask
            panel.form.show(case.method(kind))
            yield from self._steps(panel, image, folder)
        finally:
            viewer.window.remove_dock_widget(dock)
            dock.deleteLater()
            viewer.layers.clear()
            panel.session.wait()
            panel.session.projects.start_new()

    def _open(self, kind):
        self._opened = self.viewer.window.add_plugin_dock_widget("napari-clusterseg", kind.title)

    def _steps(self, panel, image, folder):
        clock, measuring = self._wait, panel.measuring
        yield clock("segment", panel.segment)
        yield clock("segment again", panel.segment)
        yield clock("count slider", lambda: setattr(panel.form.slider, "value", 6))
        yield clock("uncertainty layer", lambda: setattr(panel.extras.boxes["uncertainty"], "value", True))
        yield clock("save the labels", lambda: panel.reuse.save_labels(f"{folder}/labels.ome.tif"))
        yield clock("measure classes", measuring.native.expand, lambda: measuring.table is not None)
        yield clock(
            "objects layer", lambda: setattr(measuring.objects, "value", 1), lambda: "object" in measuring.table
        )
        measuring.native.collapse()
        measuring.objects.value, panel.extras.boxes["uncertainty"].value = [], False
        yield from self._revising(panel, folder)
        if panel.kind.takes_seeds:
            seeds = five_clicks(image if image.shape[-1] == 3 else image[..., None])
            panel.session.seeds.add(cs.Seeds(np.argwhere(seeds), seeds[seeds > 0]))
            panel.form.controls["n_classes"].value, panel.live.value = 0, True
            for place in (9, 30):
                before, add = panel.workspace.outcome, partial(panel.seeds.points.value.add, [place] * seeds.ndim)
                last = clock("one more seed", add, lambda before=before: panel.workspace.outcome is not before)
            yield last

    def _revising(self, panel, folder):
        from napari_clusterseg.widgets.controller import steps

        clock, session, workspace = self._wait, panel.session, panel.workspace
        yield clock("next click", session.go_to_next_click)
        yield clock("plot the clusters", panel.clusters.native.expand, lambda: panel.clusters.sample is not None)
        panel.clusters.native.collapse()
        yield clock("split a class", partial(steps.split_class, workspace, 1))
        yield clock("clean up", partial(steps.clean_up, workspace, 1, 50, 50, None))
        yield clock("save the project", partial(session.projects.save, f"{folder}/work.clusterseg"))
        yield clock("undo twice", lambda: (session.undo(), session.undo()))
        yield clock("compare methods", panel.compare)

    def _wait(self, step, action, done=lambda: True):
        from qtpy.QtCore import QEvent
        from qtpy.QtWidgets import QApplication

        for _ in range(20):  # what the step before left to draw
            QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        moments = [self._now()]
        action()
        moments.append(self._now())
        panel = self._opened[1]
        while any(worker.busy for worker in panel.session.workers) or not done():
            time.sleep(0.001)
            QApplication.processEvents()
            moments.append(self._now())
        self.stalls.setdefault(step, []).append(np.diff(moments, axis=0).max(axis=0))
        return step, moments[-1][0] - moments[0][0]

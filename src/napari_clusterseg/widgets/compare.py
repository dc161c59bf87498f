"""Which method suits my image? Runs them all, and shows the results side by side."""

import time
from typing import Any, NamedTuple

import numpy as np
from magicgui.widgets import CheckBox, PushButton
from napari.layers import Labels
from qtpy.QtCore import QSize
from qtpy.QtGui import QIcon, QImage, QPixmap
from qtpy.QtWidgets import QGridLayout, QToolButton, QWidget

from ..core.job import Job
from ..core.settings import settings_of
from ..engine.label_source import LabelSource
from ..engine.run import prepare
from ..io.overlay import overlay
from ..kernels.jit import on_compile
from ..methods.base import FINAL, Method
from ..methods.registry import methods
from ..tiling.chunk_cache import read_box
from ..tiling.masked_image import MaskedImage, label_axes_of
from .form import control_for
from .panel import LayerBox, Panel, column, fields
from .preview import Viewport
from .runner import plain_label
from .source import SourceChooser, levels_of

_THUMBNAIL = 136


class Entry(NamedTuple):
    method: Method
    picture: np.ndarray
    n_classes: int
    seconds: float
    scores: dict[str, float]

    @property
    def caption(self) -> str:
        scores = (f"{name} {value:.3f}" for name, value in self.scores.items())
        return "\n".join([self.method.title, f"{self.n_classes} classes in {1000 * self.seconds:,.0f} ms", *scores])


def compare(masked: MaskedImage, n_classes: int | None, truth: Any, job: Job) -> list[Entry]:
    from ..analysis import metrics  # in the worker, since scipy is slow to import

    entries = []
    for number, kind in enumerate(methods().values()):
        job.report(kind.title, number / len(methods()))
        method, compiled = kind(n_classes=n_classes), [True]
        while compiled:  # a time that includes compiling would say nothing
            compiled.clear()
            with on_compile(lambda seen=compiled: seen.append(True)):  # type: ignore[misc]
                start, quiet = time.perf_counter(), job.child(quiet=True)
                result = prepare(masked, method, None, quiet)
                labels = result.compute([FINAL], quiet)[FINAL]
                seconds = time.perf_counter() - start
        scores = {
            "uniformity": metrics.uniformity(result, masked.image),
            "contrast": metrics.contrast(result, masked.image),
        }
        if truth is not None:
            # A truth of one class is objects on a background of 0; in any other, 0 is what nobody labelled.
            known = (labels > 0) & ((truth > 0) | (len(np.unique(truth[truth > 0])) < 2))
            against = {"Dice": metrics.dice, "accuracy": metrics.accuracy, "NMI": metrics.nmi}
            scores |= {name: score(labels[known], truth[known]) for name, score in against.items()}
        picture = overlay(LabelSource.of(result), 2 * _THUMBNAIL)
        entries.append(Entry(method, picture, result.n_classes, seconds, scores))
    return entries


class CompareWidget(Panel):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.source = SourceChooser(self)
        self.count = control_for(settings_of(Method)[0])
        self.truth = LayerBox(self, "Truth", "Labels to score against.", lambda layer: isinstance(layer, Labels))
        self.view_only = CheckBox(text="Current view only", tooltip="Use what is on screen. Large images always do.")
        self.run_button = PushButton(text="Compare", tooltip="Run every method with its defaults.")
        self._fields, self._gallery = fields(self.count, self.truth, self.view_only), QWidget()
        self.entries: list[Entry] = []
        self.thumbnails: list[QToolButton] = []
        QGridLayout(self._gallery).setContentsMargins(0, 0, 0, 0)
        self.lay_out(
            self.source.basic,
            self.source.reading,
            self._fields,
            self.source.more,
            self.run_button,
            self.runner,
            self._gallery,
        )
        self.run_button.changed.connect(lambda: self.runner.attempt(self._start))
        self.source.image.changed.connect(lambda: self.runner.cancel("Cancelled."))

    def _start(self) -> None:
        snapshot, count, chosen = self.source.snapshot(), self.count.value or None, self.truth.value
        partly = self.view_only.value or snapshot.is_large
        viewport = Viewport.of(self.viewer, self.source.layer, snapshot.placement.axes) if partly else None
        truth = None if chosen is None else snapshot.placement.unshown(levels_of(chosen)[0])
        if viewport and viewport.level and truth is not None:
            raise ValueError("Zoom in to full resolution to score against a truth.")

        def work(job: Job) -> list[Entry]:
            masked = snapshot.masked(viewport.level if viewport else 0)
            axes = "" if truth is None else label_axes_of(truth, masked.image, "truth")
            if viewport:
                return compare(
                    viewport.crop(masked), count, read_box(truth, axes, viewport.box)[..., 0] if axes else None, job
                )
            return compare(masked, count, np.asarray(truth) if axes else None, job)

        self.runner.start(work, self._present)

    def _present(self, entries: list[Entry]) -> None:
        grid = self._gallery.layout()
        while grid.count():
            grid.takeAt(0).widget().deleteLater()
        self.entries, self.thumbnails = entries, []
        for number, entry in enumerate(entries):
            method, rgb = entry.method, np.ascontiguousarray(entry.picture)
            pixmap = QPixmap.fromImage(
                QImage(rgb.tobytes(), rgb.shape[1], rgb.shape[0], rgb.strides[0], QImage.Format.Format_RGB888).copy()
            )
            thumbnail, text = QToolButton(), plain_label()
            thumbnail.setIcon(QIcon(pixmap.scaledToWidth(2 * _THUMBNAIL)))
            thumbnail.setIconSize(QSize(_THUMBNAIL, _THUMBNAIL))
            thumbnail.setToolTip(f"Open {method.title}")
            thumbnail.clicked.connect(lambda _=False, method=method: self.open_method(method))
            text.setText(entry.caption)
            cell = column(thumbnail, text)
            cell.layout().addStretch()
            grid.addWidget(cell, number // 2, number % 2)
            self.thumbnails.append(thumbnail)
        self.runner.say(
            "Higher scores are better; without a truth, trust your eye more. Click a picture to go on with that method."
        )

    def open_method(self, method: Method) -> Any:
        dock, widget = self.viewer.window.add_plugin_dock_widget("napari-clusterseg", method.title, tabify=True)
        for name in ("image", "axes", "mask", "channels"):
            getattr(widget.source, name).value = getattr(self.source, name).value
        widget.form.show(method)
        dock.show()
        dock.raise_()
        return widget

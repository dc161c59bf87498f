"""The methods side by side."""

from collections.abc import Callable

import numpy as np
from magicgui.widgets import PushButton
from napari.layers import Labels
from qtpy.QtCore import QSize, Qt
from qtpy.QtGui import QColor, QIcon, QImage, QPixmap, QResizeEvent
from qtpy.QtWidgets import QAbstractItemView, QListView, QListWidget, QListWidgetItem, QWidget

from ...core.settings import settings_of
from ...methods.base import Method
from ..layers.geometry import meeting
from ..layers.images import is_users
from .form import control_for
from .frame import Runner, SessionPanel
from .parts import Choice, column, labelled, row

PICTURE_SIDE = 300  # at least; pictures grow to fill the width
_GAP = 10


class _Pictures(QListWidget):
    def __init__(self) -> None:
        super().__init__()
        self.aspect, self.lines = 1.0, 3
        self.setViewMode(QListView.ViewMode.IconMode)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setMovement(QListView.Movement.Static)
        self.setVerticalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setWordWrap(True)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.fit()

    def fit(self) -> None:
        width = self.viewport().width() - 2
        cell = width // max(1, width // (PICTURE_SIDE + _GAP))
        self.setIconSize(picture := QSize(cell - _GAP, round((cell - _GAP) * self.aspect)))
        self.setGridSize(QSize(cell, picture.height() + self.lines * self.fontMetrics().lineSpacing() + 2 * _GAP))
        for line in range(self.count()):
            self.item(line).setSizeHint(self.gridSize() - QSize(2, 2))


class GalleryPanel:
    """`on_adopt` is called after a click has made a picture the result."""

    def __init__(self, panel: SessionPanel, runner: Runner, on_adopt: Callable[[], object]) -> None:
        self._panel, self._session, self._on_adopt = panel, panel.session, on_adopt
        self._gallery, self.pictures = panel.session.gallery, _Pictures()
        self.count = control_for(settings_of(Method)[0])
        self.count.value = panel.workspace.project.method.n_classes or 0
        self.truth = Choice("Truth", "Labels to score against.", lambda _: None)
        self.run_button = PushButton(text="Compare", tooltip="Try every method on what is in view.")
        self.controls = (labelled("Classes", self.count), labelled("Truth", self.truth), self.run_button)
        self.pictures.itemClicked.connect(lambda item: self.adopt(self.pictures.row(item)))
        self.run_button.changed.connect(lambda: self.compare())
        self._runner = runner
        panel.follow([self._gallery.listed, self._gallery.filled], self._show)
        panel.follow_layers(self._list_truths)
        self._list_truths()
        self._shown: list[object] = []

    def laid_out(self, wide: bool) -> QWidget:
        return column((row if wide else column)(*self.controls), self._runner, self.pictures)

    def compare(self) -> None:
        with self._gallery.worker.reporting():
            self._session.catch_up()
            entry, image, truth = self._session.images.required, self._session.workspace.source.image, self.truth.value
            self._gallery.compare(
                int(self.count.value) or None, None if truth is None else meeting(truth, entry.layer, image)
            )

    def adopt(self, number: int) -> None:
        with self._gallery.worker.reporting():
            self._gallery.adopt(number)
            self._on_adopt()

    def _list_truths(self) -> None:
        layers = reversed(self._panel.viewer.layers)
        self.truth.present([(layer.name, layer) for layer in layers if is_users(layer, Labels)], self.truth.value)

    def _show(self) -> None:
        entries, pictures = self._gallery.entries, self.pictures
        if len(entries) != pictures.count():
            pictures.clear()
            self._shown = [None] * len(entries)
            for _ in entries:
                pictures.addItem(QListWidgetItem())
        for line, entry in enumerate(entries):
            if entry is not self._shown[line]:
                self._shown[line] = entry
                pictures.item(line).setText(entry.caption)
                pictures.item(line).setIcon(_icon(entry.picture))
                if entry.picture is not None:
                    pictures.aspect = float(np.clip(entry.picture.shape[0] / entry.picture.shape[1], 0.4, 1.5))
        pictures.lines = max(3, *(entry.caption.count("\n") + 1 for entry in entries))
        pictures.fit()


def _icon(rgb: np.ndarray | None) -> QIcon:
    if rgb is None:
        pixmap = QPixmap(2 * PICTURE_SIDE, 2 * PICTURE_SIDE)
        pixmap.fill(QColor(128, 128, 128, 60))
    else:
        picture = QImage(rgb.tobytes(), rgb.shape[1], rgb.shape[0], 3 * rgb.shape[1], QImage.Format.Format_RGB888)
        pixmap = QPixmap.fromImage(picture.scaledToWidth(max(rgb.shape[1], 2 * PICTURE_SIDE)).copy())
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Mode.Selected)  # untinted
    return icon

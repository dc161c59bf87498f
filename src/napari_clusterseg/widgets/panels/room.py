"""A place under the canvas for what a narrow dock cannot hold: tables and plots."""

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QDockWidget, QMainWindow, QWidget
from superqt import QCollapsible

from .frame import SessionPanel
from .parts import column

_HEIGHT = 280


class Room:
    """Shows `content` while a section is unfolded: in a dock of its own or, without a window, in `inline`."""

    def __init__(self, panel: SessionPanel, title: str, content: QWidget) -> None:
        self._panel, self._title, self._content = panel, title, content
        self._dock: QDockWidget | None = None
        self.inline = column(content)
        content.setMinimumHeight(_HEIGHT - 80)
        self.inline.setVisible(not hasattr(panel.viewer, "window"))

    def open_with(self, section: QCollapsible) -> None:
        section.toggled.connect(self._show)
        self._panel.follow([self._panel.hidden], section.collapse)

    def _show(self, shown: bool) -> None:
        window = self._panel.native.window()
        if self._dock is None and shown and isinstance(window, QMainWindow):
            # napari's own docks are deleted when they are closed, and this one must come back.
            self._dock = QDockWidget(self._title, window)
            self._dock.setFeatures(
                QDockWidget.DockWidgetFeature.DockWidgetMovable | QDockWidget.DockWidgetFeature.DockWidgetFloatable
            )
            self._dock.setObjectName(f"clusterseg {self._title}")
            self._dock.setWidget(self._content)
            self._panel.native.destroyed.connect(self._dock.deleteLater)
            others = [dock for dock in window.findChildren(QDockWidget) if dock.objectName().startswith("clusterseg ")]
            # So that it takes its height from the canvas alone.
            window.setCorner(Qt.Corner.BottomLeftCorner, Qt.DockWidgetArea.LeftDockWidgetArea)
            window.setCorner(Qt.Corner.BottomRightCorner, Qt.DockWidgetArea.RightDockWidgetArea)
            window.addDockWidget(Qt.DockWidgetArea.BottomDockWidgetArea, self._dock)
            if others := [dock for dock in others if dock is not self._dock]:
                window.tabifyDockWidget(others[0], self._dock)
        self.inline.setVisible(self._dock is None and shown)
        if self._dock is not None:
            self._dock.setVisible(shown)
            if shown:
                self._dock.raise_()
                self._dock.parent().resizeDocks([self._dock], [_HEIGHT], Qt.Orientation.Vertical)

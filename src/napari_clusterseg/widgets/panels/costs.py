"""A small plot of merge cost against count."""

import numpy as np
from qtpy.QtCore import QRectF, Qt
from qtpy.QtGui import QColor, QPainter, QPaintEvent
from qtpy.QtWidgets import QWidget

from ...core.colours import class_colour
from ...engine.result import Result


class CostPlot(QWidget):
    """A bar for each count from 2: what it would cost to have one fewer, on a logarithmic scale."""

    def __init__(self) -> None:
        super().__init__()
        self._heights, self._count = np.empty(0), 0
        self.setFixedHeight(58)
        self.setToolTip(
            "<p>The cost of one class fewer, by count. A tall bar before short ones marks a natural count.</p>"
        )
        self.hide()

    def plot(self, result: Result | None) -> None:
        costs, count = (result.merge_costs, result.n_classes) if result else (None, 0)
        shown = np.empty(0) if costs is None else costs[: max(15, min(count + 7, 60))]
        if shown.any():
            logs = np.log(shown + 1e-5 * shown.max())
            self._heights, self._count = 0.08 + 0.92 * (logs - logs.min()) / (np.ptp(logs) or 1), count
        self.setVisible(bool(shown.any()))
        self.update()

    def paintEvent(self, _: QPaintEvent) -> None:
        painter, ink = QPainter(self), self.palette().windowText().color()
        slot, floor = self.width() / max(15, len(self._heights)), self.height() - 15
        for index, height in enumerate(self._heights):
            count = index + 2
            colour = (
                QColor(class_colour(2)) if count == self._count else QColor(ink.red(), ink.green(), ink.blue(), 110)
            )
            painter.fillRect(QRectF(index * slot + 1, floor * (1 - height), slot - 2, floor * height), colour)
            if slot > 16 or count == self._count:
                painter.drawText(
                    QRectF((index + 0.5) * slot - 15, floor, 30, 15), Qt.AlignmentFlag.AlignCenter, str(count)
                )
        painter.drawText(self.rect(), Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignTop, "merge cost")
        painter.end()

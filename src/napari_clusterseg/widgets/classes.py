"""The list of a result's classes, in which the user names, colours, hides, merges and splits them."""

from collections.abc import Callable

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QAbstractItemView, QColorDialog, QHeaderView, QTableWidget, QTableWidgetItem

from ..model.model import Class, Model
from .panel import button, column, row, swatch
from .views import View

_MOST_ROWS_SHOWN, _ROW_HEIGHT = 8, 24


class ClassList:
    """`on_edit` gets a function from the current model to the new one, and `on_split` a class's number."""

    def __init__(self, on_edit: Callable[[Callable[[Model], Model]], None], on_split: Callable[[int], None]) -> None:
        self._on_edit, self._on_split = on_edit, on_split
        self._classes: tuple[Class, ...] = ()
        self.table = QTableWidget(0, 3)
        self.table.setToolTip("Double-click a name to change it. Two classes given one name merge. Untick to hide.")
        self.table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.table.setShowGrid(False)
        self.table.verticalHeader().hide()
        self.table.verticalHeader().setDefaultSectionSize(_ROW_HEIGHT)
        header = self.table.horizontalHeader()
        header.hide()
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(1, QHeaderView.ResizeMode.Stretch)
        # Queued, since an edit refills the table whose item is being changed.
        self.table.cellChanged.connect(self._changed, Qt.ConnectionType.QueuedConnection)
        actions = row(
            button("Colour…", "Choose the colour of the selected class.", self._recolour),
            button("Split", "Cluster the selected class into two.", lambda: on_split(self._selected().number)),
        )
        self.native = column(self.table, actions)
        self.native.hide()

    def show(self, view: View | None) -> None:
        sizes = view.sizes if view else np.empty(0)
        self._classes, selected = view.result.model.classes if view else (), max(0, self.table.currentRow())
        self.table.blockSignals(True)
        self.table.setRowCount(len(self._classes))
        for line, entry in enumerate(self._classes):
            size = sizes[entry.number] if entry.number < len(sizes) else 0
            shown, share = (
                QTableWidgetItem(swatch(entry.colour), str(entry.number)),
                QTableWidgetItem(f"{size / max(1, sizes[1:].sum()):.1%}"),
            )
            shown.setCheckState(Qt.CheckState.Unchecked if entry.hidden else Qt.CheckState.Checked)
            share.setTextAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
            for place, item in enumerate((shown, QTableWidgetItem(entry.name), share)):
                if place != 1:
                    item.setFlags(item.flags() & ~Qt.ItemFlag.ItemIsEditable)
                self.table.setItem(line, place, item)
        self.table.selectRow(min(selected, len(self._classes) - 1))
        self.table.blockSignals(False)
        self.table.setFixedHeight(
            min(len(self._classes), _MOST_ROWS_SHOWN) * self.table.verticalHeader().defaultSectionSize() + 6
        )
        self.native.setVisible(bool(self._classes))

    def _selected(self) -> Class:
        return self._classes[max(0, self.table.currentRow())]

    def _changed(self, line: int, place: int) -> None:
        if place == 1:
            names = {self._classes[line].number: self.table.item(line, 1).text().strip() or self._classes[line].name}
            self._on_edit(lambda model: model.with_names(names))
        else:
            hidden = [
                c.number
                for n, c in enumerate(self._classes)
                if self.table.item(n, 0).checkState() != Qt.CheckState.Checked
            ]
            self._on_edit(lambda model: model.with_hidden(hidden))

    def _recolour(self) -> None:
        entry = self._selected()
        if (colour := QColorDialog.getColor(QColor(entry.colour), self.native)).isValid():
            self._on_edit(lambda model: model.with_colours({entry.number: colour.name()}))

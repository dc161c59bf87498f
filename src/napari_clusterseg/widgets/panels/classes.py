"""The one list of classes, and the tools that put seeds in them."""

from functools import partial
from typing import get_args

from qtpy.QtCore import Qt
from qtpy.QtGui import QColor
from qtpy.QtWidgets import (
    QAbstractItemView,
    QColorDialog,
    QComboBox,
    QHeaderView,
    QSpinBox,
    QTableWidget,
    QTableWidgetItem,
)

from ...model.model import Class
from ..controller import steps
from ..layers.session import CLASS_KEYS, HIDE_KEY, Tool
from ..layers.style import DRAWINGS
from .frame import SessionPanel
from .parts import column, labelled, row, swatch, tamed

_COLOUR, _NAME, _SHARE, _SEEDS, _KEY = range(5)
_MOST_ROWS_SHOWN, _ROW_HEIGHT = 8, 24
_TOOL_TIPS = {
    "click": "Click where the result is wrong, to put a seed of the chosen class there.",
    "brush": "Paint seeds of the chosen class. A stroke inside it is enough.",
    "erase": "Rub out strokes. To delete a click, undo it, or select it in its layer and press Delete.",
}


class ClassList:
    def __init__(self, panel: SessionPanel) -> None:
        self._panel, self._session, self._workspace = panel, panel.session, panel.workspace
        self._classes: tuple[Class, ...] = ()
        self.table = self._new_table()
        self.tools = {
            tool: panel.button(tool.capitalize(), _TOOL_TIPS[tool], partial(self._use, tool), checkable=True)
            for tool in get_args(Tool)
        }
        self.size, self.drawing = QSpinBox(), QComboBox()
        self.size.setRange(1, 200)
        self.size.setToolTip("The width of the brush.")
        self.size.valueChanged.connect(self._session.strokes.set_brush_size)
        self.drawing.addItems(DRAWINGS)
        self.drawing.textActivated.connect(self._session.outputs.draw_as)
        workspace = self._workspace
        self._of_chosen = [
            panel.button("Colour…", "Choose the colour of the chosen class.", self._recolour),
            panel.button(
                "Split", "Cluster the chosen class into two.", lambda: steps.split_class(workspace, workspace.chosen)
            ),
            panel.button(
                "Remove",
                "Remove the chosen class, with its seeds.",
                lambda: steps.remove_class(workspace, workspace.chosen),
            ),
        ]
        add = panel.button("Add class", "Add a class to the list.", lambda: steps.add_class(workspace))
        hide = panel.button(f"Hide ({HIDE_KEY})", "Hide the labels, or show them again.", self._session.outputs.toggle)
        tools = tamed(row(*self.tools.values(), self.size))
        self.native = column(self.table, row(add, *self._of_chosen), tools, labelled("Show", self.drawing, hide))
        panel.follow([workspace.changed], self.refresh)
        panel.follow([self._session.tool_changed, workspace.changed], self._show_tool)
        self.refresh()
        self._show_tool()

    def _new_table(self) -> QTableWidget:
        table = QTableWidget(0, 5)
        table.setToolTip("Double-click a name to change it. Two classes given one name merge. Untick to hide.")
        table.setHorizontalHeaderLabels(["", "class", "share", "seeds", "key"])
        table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        table.setEditTriggers(
            QAbstractItemView.EditTrigger.DoubleClicked | QAbstractItemView.EditTrigger.EditKeyPressed
        )
        table.setShowGrid(False)
        table.verticalHeader().hide()
        table.verticalHeader().setDefaultSectionSize(_ROW_HEIGHT)
        table.horizontalHeader().setHighlightSections(False)
        table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        table.horizontalHeader().setSectionResizeMode(_NAME, QHeaderView.ResizeMode.Stretch)
        table.keyboardSearch = lambda _: None  # letters are shortcuts
        # Queued, since an edit refills the table whose item is being changed.
        table.cellChanged.connect(self._changed, Qt.ConnectionType.QueuedConnection)
        table.cellClicked.connect(lambda line, _: self._panel.attempt(self.choose, line))
        table.currentCellChanged.connect(self._current_changed)
        table.cellDoubleClicked.connect(lambda _, place: self._recolour() if place == _COLOUR else None)
        return table

    def choose(self, line: int) -> None:
        if line < len(self._classes):
            self._session.choose_class(self._classes[line].number)

    def _current_changed(self, line: int, *_: int) -> None:
        if 0 <= line < len(self._classes):
            self._workspace.choose(self._classes[line].number)

    def refresh(self) -> None:
        workspace, table = self._workspace, self.table
        project, outcome = workspace.project, workspace.outcome
        shares, (clicks, pixels) = outcome.shares(workspace.work.edits) if outcome else {}, project.seed_counts()
        self._classes = project.classes
        table.blockSignals(True)
        table.setRowCount(len(self._classes))
        for line, entry in enumerate(self._classes):
            number = entry.number
            seeds = filter(None, (f"{clicks[number] or ''}", f"{pixels[number]:,} px" if pixels[number] else ""))
            share = f"{shares.get(number, 0):.1%}" if outcome else ""
            texts = (str(number), entry.name, share, " + ".join(seeds), f"Alt+{line + 1}" if line < CLASS_KEYS else "")
            for place, text in enumerate(texts):
                if table.item(line, place) is None:
                    table.setItem(line, place, _new_item(place))
                if table.item(line, place).text() != text:
                    table.item(line, place).setText(text)
            is_clear = outcome is not None and number == self._session.outputs.left_clear
            table.item(line, _COLOUR).setIcon(swatch(entry.colour, hollow=is_clear))
            table.item(line, _COLOUR).setCheckState(Qt.CheckState.Unchecked if entry.hidden else Qt.CheckState.Checked)
            if number == workspace.chosen and table.currentRow() != line:
                table.selectRow(line)
        table.blockSignals(False)
        table.setColumnHidden(_SEEDS, not project.has_seeds)
        rows = min(len(self._classes), _MOST_ROWS_SHOWN) * table.verticalHeader().defaultSectionSize()
        table.setFixedHeight(rows + table.horizontalHeader().sizeHint().height() + 6)
        table.setVisible(bool(self._classes))
        for made in self._of_chosen:
            made.setEnabled(bool(self._classes))

    def _show_tool(self) -> None:
        for tool, made in self.tools.items():
            made.setChecked(tool == self._session.tool)
        self.size.blockSignals(True)
        self.size.setValue(self._session.strokes.brush_size)
        self.size.blockSignals(False)
        self.drawing.setCurrentText(self._session.outputs.drawing)

    def _use(self, tool: Tool) -> None:
        try:
            self._session.use_tool(None if tool == self._session.tool else tool)
        finally:
            self._show_tool()

    def _changed(self, line: int, place: int) -> None:
        if line >= len(self._classes):
            return
        number, item = self._classes[line].number, self.table.item(line, place)
        with self._workspace.worker.reporting():
            if place == _NAME:
                steps.rename(self._workspace, number, item.text())
            else:
                steps.restyle(self._workspace, number, hidden=item.checkState() != Qt.CheckState.Checked)
        self.refresh()

    def _recolour(self) -> None:
        entry = next(entry for entry in self._classes if entry.number == self._workspace.chosen)
        if (colour := QColorDialog.getColor(QColor(entry.colour), self.native)).isValid():
            steps.restyle(self._workspace, entry.number, colour=colour.name())


def _new_item(place: int) -> QTableWidgetItem:
    item = QTableWidgetItem()
    if place != _NAME:
        item.setFlags(item.flags() & ~Qt.ItemFlag.ItemIsEditable)
    if place > _NAME:
        item.setTextAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
    return item

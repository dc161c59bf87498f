"""The table of classes or objects, which follows the labels as they are edited."""

import math
from collections.abc import Callable
from typing import Any

from magicgui.widgets import CheckBox, SpinBox
from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt
from qtpy.QtWidgets import QFileDialog, QTableView

from ..core.job import Job
from .outputs import Output, label_colours
from .panel import Choice, Panel, button, fields, folded
from .runner import Runner
from .views import View

OBJECTS = "objects"
Table = Any  # a DataFrame or None; pandas is left for the worker to import, since it would delay opening the widget


class _Rows(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.table: Table = None

    def show(self, table: Table) -> None:
        self.beginResetModel()
        self.table = table
        self.endResetModel()

    def sort(self, column: int, order: Any = Qt.SortOrder.AscendingOrder) -> None:
        if 0 <= column < self.columnCount():
            self.show(
                self.table.sort_values(self.table.columns[column], ascending=order == Qt.SortOrder.AscendingOrder)
            )

    def rowCount(self, _: Any = None) -> int:
        return 0 if self.table is None else len(self.table)

    def columnCount(self, _: Any = None) -> int:
        return 0 if self.table is None else self.table.shape[1]

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        value = self.table.iat[index.row(), index.column()]
        if not isinstance(value, float):
            return str(value)
        return "" if math.isnan(value) else format(value, ",.0f" if abs(value) >= 1e4 else ".4g")

    def headerData(self, section: int, orientation: Any, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        wanted = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return str(self.table.columns[section]) if wanted and section < self.columnCount() else None


def _as_shown(table: Table) -> Table:
    """Without the columns that say the same in every row. The export has them all."""
    alike = ["unit", *["frame"] * (not table["frame"].any()), *["name"] * ("object" in table)]
    return table.drop(columns=alike).rename(columns={"size": table["unit"].iloc[0] if len(table) else "size"})


class MeasurePanel:
    """Measures while it is unfolded. `labels` gives the layer's data as it is now, and `show` adds a layer."""

    def __init__(self, panel: Panel, labels: Callable[[], Any], show: Callable[[Output | None], None]) -> None:
        self._labels, self._show = labels, show
        self._view: View | None = None
        self.table: Table = None
        self.runner, self._rows, self._grid = Runner(panel.native), _Rows(), QTableView()
        self.background = Choice(
            choices=self._choices, label="Background", tooltip="A class that fractions leave out.", nullable=True
        )
        self.objects = Choice(
            choices=self._choices, label="Objects of", tooltip="List each object of this class.", nullable=True
        )
        self.min_size = SpinBox(
            value=1, min=1, max=10**9, label="Smallest, px", tooltip="Drop objects of fewer pixels."
        )
        self.split = CheckBox(
            value=True, text="Split touching objects", tooltip="Part objects at their necks, by watershed."
        )
        self._fields = fields(self.background, self.objects, self.min_size, self.split)
        self._grid.setModel(self._rows)
        self._grid.verticalHeader().hide()
        self._grid.horizontalHeader().setResizeContentsPrecision(20)
        self._grid.verticalHeader().setDefaultSectionSize(22)
        self._grid.setSortingEnabled(True)
        self._grid.horizontalHeader().setSortIndicatorShown(False)
        self._grid.setFixedHeight(220)
        export = button("Export CSV…", "Save the table.", lambda: self.runner.attempt(self._ask_and_export))
        self.native = folded("Measure", self._fields, self._grid, self.runner, export)
        self.refresh = panel.debounced(self._measure, 100)
        self._fields.changed.connect(self.refresh)
        self.native.toggled.connect(self.refresh)

    def _choices(self, _: Any) -> list[tuple[str, int]]:
        names = self._view.result.model.names if self._view else {}
        return [(name, number) for number, name in names.items()]

    def follow(self, view: View | None, same_labels: bool = False) -> None:
        before, self._view = self._view, view
        if same_labels and view and before and view.result.model.names == before.result.model.names:
            return
        self.runner.cancel()
        for box in (self.background, self.objects):
            chosen = box.value
            box.reset_choices()
            box.value = chosen if chosen in box.choices else None
        self._fill(None)
        self.refresh()

    def _measure(self) -> None:
        for control in (self.min_size, self.split):
            control.enabled = self.objects.value is not None
        if not self.native.isExpanded() and self.objects.value is None:
            self.runner.cancel()
            self._present(None, None)
            return
        if (view := self._view) is None or (labels := self._labels()) is None:
            self.runner.say("Press Segment first.")
            return
        image, model, placement = view.result.image, view.result.model, view.placement
        background, objects, least, split = (box.value for box in self._fields)

        def work(job: Job) -> tuple[Table, Output | None]:
            from ..analysis.measurements import measure
            from ..analysis.objects import find_objects

            table = measure(labels, image, background=background, model=model, job=job)
            if objects is None:
                return table, None
            found = find_objects(
                labels, objects, image, min_size=least, split=split, background=background, model=model, job=job
            )
            layer = Output(
                OBJECTS,
                "labels",
                placement.shown(found.labels),
                placement.keywords(),
                {"colormap": label_colours(), "opacity": 0.9},
            )
            # Lazy objects would be computed by napari as it draws, so they are only listed.
            return found.table, None if view.result.masked.lazy else layer

        if (objects is not None) != (self.table is not None and "object" in self.table):
            self._fill(None)
        self.runner.start(work, lambda found: self._present(*found))

    def _present(self, table: Table, layer: Output | None) -> None:
        self._fill(table)
        self._show(layer)

    def _fill(self, table: Table) -> None:
        self.table = table
        self._rows.show(None if table is None else _as_shown(table))
        self._grid.resizeColumnsToContents()
        self.runner.say(f"{len(table)} objects." if table is not None and "object" in table else "")

    def _ask_and_export(self) -> None:
        from ..io.tables import write_table

        if self.runner.busy:
            raise ValueError("The table is still being measured. Export it when it is shown.")
        if self.table is None:
            raise ValueError("There is no table yet. Press Segment first.")
        if path := QFileDialog.getSaveFileName(self.native, "Export table", "measurements.csv", "CSV (*.csv)")[0]:
            write_table(path, self.table)

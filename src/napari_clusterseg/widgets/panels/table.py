"""A DataFrame on screen."""

import math
from typing import TYPE_CHECKING

from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt
from qtpy.QtWidgets import QAbstractItemView, QTableView

if TYPE_CHECKING:
    from pandas import DataFrame


def as_shown(table: "DataFrame") -> "DataFrame":
    """Without the columns that say nothing, or say what another does. The export has them all."""
    alike = ["frame"] if "frame" in table and not table["frame"].any() else []
    if "unit" not in table or "size" not in table or table.empty:
        return table.drop(columns=alike)
    unit = table["unit"].iloc[0]
    is_in_pixels = "pixels" in table and (table["size"] == table["pixels"]).all()
    alike += ["unit", *(["pixels"] if is_in_pixels else [])]
    return table.drop(columns=alike).rename(columns={"size": f"size, {unit}"})


class _Rows(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.table: DataFrame | None = None

    def show(self, table: "DataFrame | None") -> None:
        self.beginResetModel()
        self.table = table
        self.endResetModel()

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        if self.table is not None and 0 <= column < self.columnCount():
            ascending = order == Qt.SortOrder.AscendingOrder
            self.show(self.table.sort_values(self.table.columns[column], ascending=ascending, kind="stable"))

    def rowCount(self, _: QModelIndex | None = None) -> int:
        return 0 if self.table is None else len(self.table)

    def columnCount(self, _: QModelIndex | None = None) -> int:
        return 0 if self.table is None else self.table.shape[1]

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        if role != Qt.ItemDataRole.DisplayRole or self.table is None:
            return None
        value = self.table.iat[index.row(), index.column()]
        if self.table.dtypes.iloc[index.column()].kind != "f":
            return str(value)
        return "" if math.isnan(value) else format(value, ",.0f" if abs(value) >= 1e4 else ".4g")

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> str | None:
        wanted = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return (
            str(self.table.columns[section])
            if wanted and self.table is not None and section < self.columnCount()
            else None
        )


class TableView(QTableView):
    """A click on a heading sorts. `table` is the whole, and `shown` what is on screen, in its order."""

    def __init__(self) -> None:
        super().__init__()
        self.table: DataFrame | None = None
        self._rows = _Rows()
        self.setModel(self._rows)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(22)
        self.horizontalHeader().setResizeContentsPrecision(0)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self.setSortingEnabled(True)

    @property
    def shown(self) -> "DataFrame | None":
        return self._rows.table

    def present(self, table: "DataFrame | None") -> None:
        if table is self.table:
            return
        before, self.table, header = self.shown, table, self.horizontalHeader()
        self._rows.show(None if table is None else as_shown(table))
        if before is not None and self.shown is not None and list(before) == list(self.shown):
            self._rows.sort(header.sortIndicatorSection(), header.sortIndicatorOrder())
        else:
            header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
            self._fit_columns()

    def _fit_columns(self) -> None:
        """By their headings, and for text by the rows in sight: measuring every cell would take long."""
        for column, dtype in enumerate(() if self.shown is None else self.shown.dtypes):
            width = 0 if dtype.kind in "buif" else self.sizeHintForColumn(column) + 12
            self.setColumnWidth(column, max(self.horizontalHeader().sectionSizeHint(column), width, 72))

    def rows_as_sorted(self) -> "DataFrame":
        """With every column."""
        assert self.table is not None and self.shown is not None
        return self.table.loc[self.shown.index]

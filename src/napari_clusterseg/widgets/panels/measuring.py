"""The controls of the tables and objects."""

import math
from functools import partial
from typing import TYPE_CHECKING, get_args

import numpy as np
from magicgui.widgets import CheckBox, FloatSpinBox, LineEdit, Slider, SpinBox
from napari.layers import Labels, Shapes
from qtpy.QtCore import QModelIndex
from qtpy.QtWidgets import QFileDialog, QTabWidget, QWidget

from ..controller import steps
from ..layers.images import is_users
from ..layers.objects import Action
from ..layers.regions import load_regions
from .frame import Runner, SessionPanel
from .parts import Choice, column, fields, folded, labelled, present, row
from .room import Room
from .source import ticked_list
from .table import TableView

if TYPE_CHECKING:
    from pandas import DataFrame

_TABS = ("Classes", "Objects", "Summary")
_SLIDER_STEPS = 24  # to each doubling of the diameter
_SLIDER_DOUBLINGS = (1, 8)  # it runs from 2 to 256 pixels
_ACTION_TIPS = {
    "merge": "Drag from one object to another, and they become one.",
    "cut": "Draw a line across an object, and it becomes two.",
    "delete": "Click an object, or drag over several, to delete them.",
}


class MeasurePanel:
    """Measures while it is unfolded, or while there are objects to show."""

    def __init__(self, panel: SessionPanel) -> None:
        self._panel, self._session, self._workspace = panel, panel.session, panel.workspace
        self._objects, self._measurer = panel.session.objects, panel.session.objects.measurer
        self.runner = Runner(panel, self._measurer.worker)
        self.views, self._tabs = {name: TableView() for name in _TABS}, QTabWidget()
        for name, view in self.views.items():
            self._tabs.addTab(view, name)
        self._room = room = Room(panel, "Measurements", self._tabs)
        what, self._of_objects = self._controls_of_classes(), self._controls_of_objects()
        exports = row(
            self._panel.button("Export CSV…", "Save the table that is showing.", self._ask_and_export),
            self._panel.button(
                "Save objects…", "Save the objects as a label image, or as GeoJSON for QuPath.", self._ask_and_save
            ),
        )
        self.native = folded("Measure", what, self._of_objects, self.runner, room.inline, exports)
        room.open_with(self.native)
        self.native.toggled.connect(lambda is_open: self._objects.change(is_wanted=is_open))
        self.views["Objects"].selectionModel().currentRowChanged.connect(self._row_chosen)
        self._objects.picked.connect(self._object_picked)
        self._is_following = False
        panel.follow([self._workspace.changed, self._objects.changed, self._session.images.changed], self._refresh)
        panel.follow([self._measurer.measured], self._fill)
        panel.follow_layers(self._refresh)
        self._fill()

    def _set(self, name: str, value: object) -> None:
        with self._measurer.worker.reporting():
            steps.set_measuring(self._workspace, **{name: value})

    def _controls_of_classes(self) -> QWidget:
        objects, images = self._objects, self._session.images
        self.labels = Choice(
            "Labels",
            "Any Labels layer can be measured in place of the result.",
            lambda layer: objects.change(labels=layer),
            False,
        )
        self.are_objects = CheckBox(text="Each label is one object", tooltip="Rather than a class.")
        self.regions = Choice(
            "Regions",
            "A row for each shape or label of this layer. Shapes are named by their feature 'name'.",
            lambda layer: images.change(regions=layer),
        )
        self.background = Choice("Background", "A class that fractions leave out.", partial(self._set, "background"))
        self.objects = ticked_list("Objects of", "List each object of these classes.", lambda _: self._class_choices())
        self.are_objects.changed.connect(lambda value: objects.change(are_objects=value))
        self.objects.changed.connect(lambda numbers: self._set("objects", tuple(sorted(numbers))))
        self._what = fields(self.background, self.objects)
        load = self._panel.button("…", "Load regions from GeoJSON or ImageJ ROIs.", self._ask_for_regions)
        return column(
            labelled("Labels", self.labels), self.are_objects, labelled("Regions", self.regions, load), self._what
        )

    def _controls_of_objects(self) -> QWidget:
        low, high = (_SLIDER_STEPS * doublings for doublings in _SLIDER_DOUBLINGS)
        self.slider = Slider(min=low, max=high, readout=False, tooltip="The usual diameter of an object.")
        self.diameter = FloatSpinBox(min=0, max=1e6, step=0.5, tooltip="Auto finds it.")
        self.min_size = SpinBox(
            min=0, max=10**9, label="Smallest, px", tooltip="Drop objects of fewer pixels. 0 drops specks."
        )
        self.split = CheckBox(text="Split touching objects", tooltip="Part objects at their necks.")
        self.keep = LineEdit(label="Keep", tooltip="Conditions on any columns, joined by 'and'.")
        self.positive = Choice(
            "Positive", "The class whose percentage the summary gives.", partial(self._set, "positive")
        )
        self.thresholds = LineEdit(
            label="H-score", tooltip="The optical densities of DAB from which an object is 1+, 2+ and 3+."
        )
        self.colour = Choice(
            "Colour by", "Colour the objects by a column.", lambda name: self._objects.colour_by(name or "")
        )
        self.keep.native.setPlaceholderText("size > 30 and solidity > 0.9")
        self.diameter.native.setSpecialValueText("auto")
        self.diameter.native.setKeyboardTracking(False)
        self.diameter.max_width = 110
        self.slider.changed.connect(
            lambda place: setattr(self.diameter, "value", self._pixel * 2 ** (place / _SLIDER_STEPS))
        )
        for name in ("diameter", "min_size"):
            getattr(self, name).changed.connect(lambda value, name=name: self._set(name, value or None))
        self.split.changed.connect(partial(self._set, "split"))
        self.keep.native.editingFinished.connect(lambda: self._set("keep", self.keep.value))
        self.thresholds.native.editingFinished.connect(
            lambda: self._set("thresholds", self.thresholds.value.replace(",", " ").split())
        )
        self.actions = {
            action: self._panel.button(action.capitalize(), _ACTION_TIPS[action], partial(self._use, action), True)
            for action in get_args(Action)
        }
        self._finding, self._listing = (
            fields(self.min_size, self.split),
            fields(self.keep, self.positive, self.thresholds, self.colour),
        )
        self._of_finding = column(labelled("Diameter", self.slider, self.diameter), self._finding)
        return column(self._of_finding, self._listing, row(*self.actions.values()))

    @property
    def table(self) -> "DataFrame | None":
        """That of the objects if there are any, else that of the classes."""
        tables = self._measurer.tables
        return tables.classes if tables.objects is None else tables.objects.table

    @property
    def _pixel(self) -> float:
        return self._workspace.source.pixel_size if self._workspace.key else 1.0

    def _class_choices(self) -> list[tuple[str, int]]:
        names, table = self._workspace.project.names, self._measurer.tables.classes
        if self._objects.labels is not None:
            names = {} if table is None else dict(zip(table["class"].tolist()[:255], table["name"], strict=False))
        return [(name, number) for number, name in names.items()]

    def _refresh(self) -> None:
        objects, entry, settings = self._objects, self._session.images.current, self._workspace.project.measuring
        layers, classes = list(reversed(self._panel.viewer.layers)), self._class_choices()
        users = [(layer.name, layer) for layer in layers if is_users(layer, Labels)]
        self.labels.present([("the result", None), *users], objects.labels)
        self.regions.present(
            [(layer.name, layer) for layer in layers if is_users(layer, Labels, Shapes)], entry and entry.regions
        )
        self.background.present(classes, settings.background)
        self.positive.present([pair for pair in classes if pair[1] in settings.objects], settings.positive)
        with self.objects.changed.blocked():
            if [self.objects.native.item(n).text() for n in range(self.objects.native.count())] != [
                name for name, _ in classes
            ]:
                self.objects.native.clear()
                self.objects.reset_choices()
            present(self.objects, [number for number in settings.objects if number in self.objects.choices])
        are_objects = objects.labels is not None and objects.are_objects
        for control, value in (
            (self.diameter, settings.diameter or 0),
            (self.min_size, settings.min_size or 0),
            (self.split, settings.split),
            (self.are_objects, objects.are_objects),
        ):
            present(control, value)
        for control, text in ((self.keep, settings.keep), (self.thresholds, ", ".join(map(str, settings.thresholds)))):
            if not control.native.hasFocus():
                present(control, text)
        for action, made in self.actions.items():
            made.setChecked(action == objects.action)
        self.are_objects.native.setVisible(objects.labels is not None)
        self._what.native.setVisible(not are_objects)
        self._of_finding.setVisible(not are_objects)
        self._of_objects.setVisible(are_objects or bool(settings.objects))

    def _fill(self) -> None:
        tables, had_objects = self._measurer.tables, self.views["Objects"].table is not None
        found = tables.objects
        for place, table in enumerate((tables.classes, found and found.table, tables.summary)):
            self.views[_TABS[place]].present(table)
            self._tabs.setTabVisible(place, table is not None)
        if found and not had_objects:
            self._tabs.setCurrentIndex(1)
        if found and found.diameter and not self.slider.native.hasFocus():
            place = round(_SLIDER_STEPS * math.log2(found.diameter / self._pixel))
            present(self.slider, int(np.clip(place, self.slider.min, self.slider.max)))
        self.thresholds.visible = bool(found and "od_dab" in found.table)
        names = [name for name in found.rows if name not in ("object", "class", "unit")] if found else []
        self.colour.present([(name, name) for name in names], self._objects.coloured_by)
        self._refresh()

    def _use(self, action: Action) -> None:
        self._objects.set_action(None if action == self._objects.action else action)

    def _row_chosen(self, index: QModelIndex) -> None:
        view = self.views["Objects"]
        if index.isValid() and not self._is_following:
            chosen = view.rows_as_sorted().iloc[index.row()]
            self._objects.look_at(int(chosen["frame"]), int(chosen["object"]))

    def _object_picked(self, frame: int, number: int) -> None:
        view = self.views["Objects"]
        rows = view.rows_as_sorted()
        if len(lines := np.flatnonzero((rows["frame"] == frame) & (rows["object"] == number))):
            self._is_following = True
            self._tabs.setCurrentWidget(view)
            view.selectRow(int(lines[0]))
            self._is_following = False

    def _ask_for_regions(self) -> None:
        if path := QFileDialog.getOpenFileName(
            self.native, "Load regions", "", "Regions (*.geojson *.json *.roi *.zip)"
        )[0]:
            images = self._session.images
            images.change(regions=load_regions(self._session.viewer, images.required, path))

    def _ask_and_export(self) -> None:
        from ...io.tables import write_table

        if self.runner.busy:
            raise ValueError("The table is still being measured. Export it when it is shown.")
        if (table := self._tabs.currentWidget().table) is None:
            raise ValueError("There is no table yet. Press Segment first.")
        name = ("measurements.csv", "objects.csv", "summary.csv")[self._tabs.currentIndex()]
        if path := QFileDialog.getSaveFileName(self.native, "Export table", name, "CSV (*.csv)")[0]:
            write_table(path, table)

    def _ask_and_save(self) -> None:
        from ...io.write import write

        if (found := self._measurer.tables.objects) is None or self.runner.busy:
            raise ValueError("There are no objects yet. Choose a class under Objects of.")
        errands = self._session.errands
        kinds = "Label image (*.ome.tif *.nii.gz *.nrrd *.ome.zarr);;GeoJSON (*.geojson)"
        if path := QFileDialog.getSaveFileName(self.native, "Save objects", "objects.ome.tif", kinds)[0]:
            errands.start(lambda job: write(path, found, job=job), lambda _: errands.say(f"Saved {path}."))

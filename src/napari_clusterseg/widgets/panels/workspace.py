"""The workspace's widget, which each method's entry in the menu opens."""

from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import ClassVar, TypeVar

from magicgui.widgets import CheckBox, FileEdit, PushButton
from napari.components import ViewerModel
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QDialog, QDockWidget, QLabel, QVBoxLayout

from ...methods.base import Method
from ...methods.registry import methods
from ..controller import steps
from ..controller.outcomes import Outcome
from .classes import ClassList
from .cleanup import CleanupPanel
from .clusters import ClusterPanel
from .costs import CostPlot
from .extras import ExtrasPanel
from .form import SettingsForm
from .frame import Runner, SessionPanel
from .gallery import PICTURE_SIDE, GalleryPanel
from .measuring import MeasurePanel
from .network import NetworkPanel
from .parts import Choice, Notice, column, fields, labelled, present, row
from .project import ProjectBar
from .reuse import ReusePanel
from .seeds import SeedPanel
from .source import SourcePanel

Section = TypeVar("Section", SeedPanel, CleanupPanel, ExtrasPanel, ClusterPanel, MeasurePanel, ReusePanel)

_SECTIONS = ("seeds", "cleanup", "form", "extras", "clusters", "measuring", "reuse")
_BUILDING_PAUSE = 15  # milliseconds between sections, in which the viewer can answer


class MethodWidget(SessionPanel):
    """A viewer has one workspace. Opening it under another method's name closes this widget."""

    kind: ClassVar[type[Method]]

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer, self.kind(), lambda session: session.workspace.worker)
        workspace, self._is_replaced = self.workspace, False
        self._forms: dict[type[Method], SettingsForm] = {}
        self.gallery: GalleryPanel | None = None
        self.run_button = PushButton(text="Segment", tooltip="Segment the image, and add each stage as a layer.")
        self.live = CheckBox(text="Live", tooltip="Segment again whenever something changes.")
        self.store = FileEdit(mode="w", filter="*.zarr", label="Save to", tooltip="Where a large image's labels go.")
        self.store.choose_btn.text = "…"
        self.method = Choice("Method", "The image, mask, classes and seeds stay.", self._switch, False)
        self.in_force = Notice(self.button("Put away", "Go on without it.", partial(steps.start_afresh, workspace)))
        self.project, self.source, self.classes = ProjectBar(self), SourcePanel(self), ClassList(self)
        self.network = NetworkPanel(self)
        self.costs, self._store_row = CostPlot(), fields(self.store)
        self._basic, self._places = column(), {name: column() for name in _SECTIONS}
        compare = self.button("Compare…", "Choose a method by eye, on what is in view.", self.compare)
        self.lay_out(
            *(self.source.basic, labelled("Method", self.method), self._basic, self.network, self.costs, self.in_force),
            *(self._store_row, row(self.run_button, compare, self.live, stretch=0), self.classes),
            *(self.runner, Runner(self, self.session.errands, quiet=True), self.source.more, *self._places.values()),
            top=[self.project],
        )
        self._unbuilt, self._builder = list(_SECTIONS), QTimer(self.native)
        self._builder.timeout.connect(lambda: self._build_next())
        self._builder.start(_BUILDING_PAUSE)
        self.run_button.changed.connect(lambda: self.segment())
        self.live.changed.connect(workspace.set_live)
        self.store.changed.connect(self._store_chosen)
        self.follow([workspace.changed, self.session.images.changed], self._refresh)
        self._take_over()
        self.follow([self.session.opened], self._give_way)
        self._refresh()

    @property
    def form(self) -> SettingsForm:
        """That of the present method."""
        kind = type(self.workspace.project.method)
        if kind not in self._forms:
            form = self._forms[kind] = SettingsForm(self, kind, lambda _: True)
            self._basic.layout().addWidget(form.basic)
            self._places["form"].layout().addWidget(form.more)
            self._unbuilt.append("form")
            self._builder.start()
        return self._forms[kind]

    # Folded sections are built after the widget has opened, or when they are asked for.

    def _build_next(self) -> None:
        section = getattr(self, self._unbuilt.pop(0))
        if isinstance(section, SettingsForm):
            _ = section.controls
        if not self._unbuilt:
            self._builder.stop()

    def _placed(self, name: str, section: Section) -> Section:
        self._places[name].layout().addWidget(section.native)
        return section

    @cached_property
    def seeds(self) -> SeedPanel:
        return self._placed("seeds", SeedPanel(self))

    @cached_property
    def cleanup(self) -> CleanupPanel:
        return self._placed("cleanup", CleanupPanel(self))

    @cached_property
    def extras(self) -> ExtrasPanel:
        return self._placed("extras", ExtrasPanel(self))

    @cached_property
    def clusters(self) -> ClusterPanel:
        return self._placed("clusters", ClusterPanel(self))

    @cached_property
    def measuring(self) -> MeasurePanel:
        return self._placed("measuring", MeasurePanel(self))

    @cached_property
    def reuse(self) -> ReusePanel:
        return self._placed("reuse", ReusePanel(self))

    @property
    def view(self) -> Outcome | None:
        """What is showing, under the names of the list."""
        outcome = self.workspace.outcome
        return outcome and replace(outcome, result=self.workspace.result)

    def segment(self) -> None:
        self.attempt(self.session.segment)

    def compare(self) -> None:
        """Open the gallery in a window of its own, where its pictures have room."""
        if self.gallery is None:
            self._dialog = dialog = QDialog(self.native)
            dialog.setWindowTitle("Compare methods")
            self.gallery = GalleryPanel(self, Runner(self, self.session.gallery.worker), dialog.accept)
            QVBoxLayout(dialog).addWidget(self.gallery.laid_out(wide=True))
            dialog.finished.connect(lambda: self.session.gallery.worker.cancel())
            room = self.native.screen().availableSize()
            dialog.resize(min(4 * PICTURE_SIDE + 110, room.width()), min(3 * PICTURE_SIDE, room.height()))
        self.gallery.count.value = self.workspace.project.method.n_classes or 0
        self._dialog.show()
        self._dialog.raise_()
        self.gallery.compare()

    def _switch(self, kind: type[Method]) -> None:
        self.attempt(steps.switch_method, self.workspace, kind)
        self.session.seeds.adopt_any()

    def _store_chosen(self, path: Path) -> None:
        stores, key = self.workspace.chosen_stores, self.workspace.key or ""
        stores.pop(key, None)
        if path.name:
            stores[key] = path

    def _refresh(self) -> None:
        workspace, form = self.workspace, self.form
        project, kind, is_large = workspace.project, type(workspace.project.method), workspace.is_large
        self.method.present([(other.title, other) for other in methods().values()], kind)
        for other in self._forms.values():
            other.basic.setVisible(other is form)
            other.more.setVisible(other is form)
        form.refresh()
        self._name_dock(kind.title)
        present(self.live, workspace.live)
        self.costs.plot(workspace.outcome.result if workspace.outcome and not project.is_seeded else None)
        self.in_force.say(self._what_is_in_force())
        self.live.native.setVisible(not is_large)
        self._store_row.native.setVisible(is_large)
        if is_large and not (workspace.is_writing or self.store.line_edit.native.hasFocus()):
            present(self.store, workspace.store)

    def _what_is_in_force(self) -> str:
        project = self.workspace.project
        if project.applied:
            name = Path(project.applied).name
            return f"The seeds correct the model {name}." if project.is_seeded else f"The model {name} is in force."
        if project.method.takes_seeds and self.workspace.key and (start := self.workspace.planner().start):
            return f"Seeds correct the result of {start.method.title}."
        return ""

    # One widget at a time

    def _name_dock(self, title: str) -> None:
        """napari's title names the method that the widget was opened on."""
        dock = self.native.parent()
        if isinstance(dock, QDockWidget) and (bar := dock.titleBarWidget()) and (label := bar.findChild(QLabel)):
            label.setText(title)

    def _take_over(self) -> None:
        self._switch(self.kind)
        self._is_replaced = False
        self.session.in_front = id(self)
        self.session.opened.emit()

    def _give_way(self) -> None:
        if isinstance(dock := self.native.parent(), QDockWidget) and self.session.in_front != id(self):
            self._is_replaced = True
            dock.hide()

    def _shown(self, shown: bool) -> None:
        super()._shown(shown)
        if shown and self._is_replaced:
            self._take_over()

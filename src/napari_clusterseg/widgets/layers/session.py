"""One viewer's workspace, joined to its layers. Every panel of that viewer shows the same session."""

import contextlib
import weakref
from functools import partial
from importlib import import_module
from typing import ClassVar, Literal

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels, Layer
from napari.utils.events import Event
from psygnal import Signal

from ...engine.run import segment
from ...methods.base import Method
from ..controller.gallery import Gallery
from ..controller.network import Network
from ..controller.outcomes import Output
from ..controller.worker import Worker
from ..controller.workspace import Workspace
from .events import Agenda, OwnChanges
from .geometry import look_at
from .images import OURS, ImageLayers, Images
from .objects import ObjectLayer
from .outputs import NEXT_CLICK, Outputs
from .projects import Projects
from .seeds import SeedLayer
from .sides import mark_sides
from .strokes import StrokeLayer
from .style import class_colours, region_colours

Tool = Literal["click", "brush", "erase"]

HIDE_KEY, UNDO_KEY, REDO_KEY, CLASS_KEYS = "H", "Control-Z", "Control-Shift-Z", 9
_MODES: dict[Tool, str] = {"click": "add", "brush": "paint", "erase": "erase"}
_PAN_PAUSE = 0.15  # seconds for which the view must rest before what covers only the view follows it


class Session:
    """Nothing happens of itself: whoever shows it calls `poll` from `woke` until `is_idle`."""

    woke, tool_changed, opened = Signal(), Signal(), Signal()
    _of_viewers: ClassVar["weakref.WeakValueDictionary[int, Session]"] = weakref.WeakValueDictionary()

    def __init__(self, viewer: ViewerModel, method: Method) -> None:
        self.viewer, self.workspace, self.agenda = viewer, Workspace(method), Agenda()
        self.own = own = OwnChanges(viewer.layers)
        self.images = Images(viewer, self.workspace, self.agenda, own)
        shared = (viewer, self.workspace, self.images)
        self.outputs = Outputs(*shared, self.agenda, own)
        self.seeds, self.strokes = SeedLayer(*shared, self.agenda, own), StrokeLayer(*shared, self.agenda, own)
        self.objects = ObjectLayer(*shared, self.outputs, self.agenda, own)
        self.projects = Projects(*shared, self.agenda, own)
        self.gallery, self.plotting, self.errands = Gallery(self.workspace), Worker(), Worker()
        self.network = Network(self.workspace)
        self.errands.said.connect(self.workspace.worker.say)
        self._followers = (self.objects.measurer.worker, self.gallery.worker, self.plotting)
        self.workers = (self.workspace.worker, *self._followers, self.errands, self.network.worker)
        self.in_front = 0  # the id of the workspace's widget that was opened last
        self._panels: set[int] = set()
        self._tool_to_take_up: Tool | None = None
        self._connect()
        has_labels = any(isinstance(layer, Labels) for layer in viewer.layers)
        self.workspace.worker.prepare(partial(_warm_up, type(method), not has_labels))
        self.images.choose_any()

    @classmethod
    def of(cls, viewer: ViewerModel, method: Method) -> "Session":
        """The viewer's session, which starts with `method` if it is new."""
        viewer = getattr(viewer, "__wrapped__", viewer)  # napari hands plugins proxies, between which `is` fails
        if (session := cls._of_viewers.get(id(viewer))) is None:
            session = cls._of_viewers[id(viewer)] = cls(viewer, method)
        return session

    def _connect(self) -> None:
        viewer, camera = self.viewer, self.viewer.scene.camera.events
        for signal in (self.agenda.added, *(worker.started for worker in self.workers)):
            signal.connect(self._wake)
        for event in (camera.center, camera.zoom, viewer.dims.events.point, viewer.dims.events.order):
            event.connect(self._moved)
        # napari holds a lambda, unlike a method, so this also makes the session last as long as its viewer.
        viewer.layers.events.inserted.connect(lambda event: self._inserted(event))
        viewer.layers.events.removing.connect(self._removing)
        viewer.layers.selection.events.active.connect(self._tool_changed)
        self.images.switched.connect(self._switched)
        self.projects.closing.connect(self._close_layers)
        keys = {
            HIDE_KEY: lambda _: self.outputs.toggle(),
            UNDO_KEY: lambda _: self.undo(),
            REDO_KEY: lambda _: self.redo(),
        }
        keys |= {f"Alt-{line + 1}": partial(self._class_key, line) for line in range(CLASS_KEYS)}
        for key, action in keys.items():
            with contextlib.suppress(ValueError):  # it is taken
                viewer.bind_key(key, action)
        mark_sides(viewer)

    def _removing(self) -> None:
        """napari frees a layer's buffers in whatever OpenGL context is current. In the wrong one, drawing crashes."""
        with contextlib.suppress(AttributeError, RuntimeError):  # the viewer has no window, or none any more
            self.viewer.window._qt_viewer.canvas.native.makeCurrent()

    # The event loop

    @property
    def is_idle(self) -> bool:
        return not (self.agenda or any(worker.busy for worker in self.workers))

    def poll(self) -> None:
        with self.workspace.worker.reporting():
            self.agenda.poll()
        for worker in self.workers:
            worker.poll()

    def wait(self) -> str:
        """Do all that is waiting or running, now. For scripts and tests. Gives the latest message."""
        while not self.is_idle:
            for worker in self.workers:
                worker.wait()
            self.agenda.poll(early=True)
        return self.workspace.worker.message

    def set_shown(self, panel: int, shown: bool) -> None:
        """With the last panel, all work stops."""
        if shown == (panel in self._panels):
            return
        self._panels = self._panels | {panel} if shown else self._panels - {panel}
        if not self._panels:
            for worker in self._followers:
                worker.cancel()
            self._take_paint()
            self.projects.keep_copy(wait=True)
        self.workspace.set_paused(not self._panels)

    def _wake(self) -> None:
        self.woke.emit()

    def _moved(self) -> None:
        if self.workspace.key and self.workspace.source.is_big:
            self.agenda.add(self._follow_view, _PAN_PAUSE)

    def _follow_view(self) -> None:
        self.strokes.show()
        self.workspace.pan()

    # What the user asks for

    def catch_up(self) -> None:
        """Notice changes that were made in place, of which napari says nothing."""
        self._take_paint()
        self.images.refresh()

    def _take_paint(self) -> None:
        self.outputs.take_edits()
        self.strokes.take_paint()

    def segment(self) -> None:
        self.catch_up()
        self.workspace.segment()

    def undo(self) -> None:
        self._take_paint()
        self.workspace.undo()

    def redo(self) -> None:
        self.workspace.redo()

    def choose_class(self, number: int) -> None:
        """The next click or stroke marks this class."""
        self.workspace.choose(number)
        if self.workspace.key and self.workspace.project.method.takes_seeds and self.tool in (None, "erase"):
            self.use_tool("brush" if self.tool else "click")

    @property
    def tool(self) -> Tool | None:
        active = self.viewer.layers.selection.active
        if active is None or active not in (self.seeds.layer, self.strokes.layer):
            return None
        return next((tool for tool, mode in _MODES.items() if active.mode == mode), None)

    def use_tool(self, tool: Tool | None) -> None:
        if tool:
            layer = self.seeds.ensure() if tool == "click" else self.strokes.ensure()
            self.viewer.layers.selection.active, layer.visible, layer.mode = layer, True, _MODES[tool]
        elif self.tool:
            self.viewer.layers.selection.active.mode = "pan_zoom"
        self.tool_changed.emit()

    def go_to_next_click(self) -> None:
        result, entry = self.workspace.result, self.images.required

        def go(place: np.ndarray) -> None:
            if entry is self.images.current:
                look_at(self.viewer, entry.layer, entry.geometry, place)
                self.outputs.show(Output(NEXT_CLICK, "points", np.array([place])))

        self.errands.start(lambda job: np.array(result.next_click(job)), go)

    # Layers that come and go

    def _class_key(self, line: int, _: object) -> None:
        if line < len(classes := self.workspace.project.classes):
            self.choose_class(classes[line].number)

    def _inserted(self, event: Event) -> None:
        layer = event.value
        layer.events.mode.connect(self._tool_changed)
        if OURS in layer.metadata and isinstance(layer, Labels):  # which has these keys for a history of its own
            layer.bind_key(UNDO_KEY, lambda layer: (self if OURS in layer.metadata else layer).undo(), overwrite=True)
            layer.bind_key(REDO_KEY, lambda layer: (self if OURS in layer.metadata else layer).redo(), overwrite=True)

    def _tool_changed(self) -> None:
        self.tool_changed.emit()

    def _layers_of(self, entry: ImageLayers) -> list[Layer]:
        layers = [*self.outputs.layers_of(entry), entry.points, self.strokes.layer_of(entry)]
        return [layer for layer in layers if layer is not None]

    def _switched(self, before: ImageLayers | None, after: ImageLayers | None) -> None:
        """Only the current image's labels and seeds are in sight."""
        self.gallery.worker.cancel()
        if before and before.layer in self.viewer.layers:
            self._take_paint()
            self._tool_to_take_up = self.tool
            self.use_tool(None)
            before.hidden = [layer for layer in self._layers_of(before) if layer.visible]
            for layer in before.hidden:
                layer.visible = False
            self.agenda.add(self._take_up_tool)
        for layer in after.hidden if after else ():
            layer.visible = True

    def _take_up_tool(self) -> None:
        if self._tool_to_take_up and self.workspace.key:
            self.use_tool(self._tool_to_take_up)

    def _close_layers(self) -> None:
        self.outputs.forget_all()
        self.strokes.forget_all()
        with self.own():
            for entry in self.images.entries:
                if entry.points is not None and entry.points in self.viewer.layers and OURS in entry.points.metadata:
                    self.viewer.layers.remove(entry.points)


def _warm_up(kind: type[Method], is_first_labels: bool) -> None:
    """Load or compile the kernels before the first result needs them: ours, and napari's for its first labels."""
    ramp = np.add.outer(np.arange(48), np.arange(48))[..., None] * (2, 1, 1)
    result = segment(ramp.astype(np.uint8), kind(n_classes=2))
    import_module("pandas")  # which napari needs for a Labels layer
    if is_first_labels:  # a whole layer must not be made here, since napari's units are not safe across threads
        for colours in (class_colours(result.model.classes), region_colours()):
            colours.map(result.labels)

"""What is measured, and the layer of objects, in which they are picked, merged, cut and deleted."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Generic, Literal, TypeVar

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels
from napari.utils.colormaps import CyclicLabelColormap, ensure_colormap
from napari.utils.colormaps.standardize_color import transform_color
from napari.utils.events import Event
from psygnal import Signal

from ...core.colours import class_colour
from ...project.marks import ObjectEdit
from ..controller import steps
from ..controller.measuring import Measurer, OtherLabels, pixels_under
from ..controller.outcomes import Output
from ..controller.workspace import Workspace
from .events import Agenda, Listener, OwnChanges
from .geometry import axes_of, image_of, look_at, meeting
from .images import ImageLayers, Images, signature_of
from .outputs import CHOSEN_OBJECT, OBJECTS, Outputs
from .regions import regions_of
from .style import region_colours

if TYPE_CHECKING:
    from pandas import DataFrame

    from ...core.regions import Regions

Action = Literal["merge", "cut", "delete"]
Value = TypeVar("Value")

_MOST_COLOURED = 2**16 - 2  # napari's limit on the colours of a layer
_CLICK = 4  # pixels of the screen; the mouse moves further in a drag


class ObjectLayer:
    """Measures while `is_wanted`. `picked` gives the frame and number of an object that was clicked."""

    picked, changed = Signal(int, int), Signal()

    def __init__(
        self,
        viewer: ViewerModel,
        workspace: Workspace,
        images: Images,
        outputs: Outputs,
        agenda: Agenda,
        own: OwnChanges,
    ) -> None:
        self._viewer, self._workspace, self._images, self._outputs = viewer, workspace, images, outputs
        self._agenda, self._own, self._watcher = agenda, own, Listener()
        self.measurer = Measurer(workspace)
        self.is_wanted, self.are_objects, self.coloured_by = False, False, ""
        self.labels: Labels | None = None  # to measure in place of the result
        self.action: Action | None = None
        self._painted, self._other, self._regions = 0, _Kept[OtherLabels](), _Kept["Regions"]()
        for signal in (workspace.changed, images.changed):
            signal.connect(self.refresh)
        images.switched.connect(self._switched)
        self.measurer.measured.connect(self._show)
        viewer.mouse_drag_callbacks.append(self._mouse)

    @property
    def layer(self) -> Labels | None:
        return self._outputs.layer(OBJECTS)

    def change(self, **changes: object) -> None:
        """Set `is_wanted`, `labels` or `are_objects`."""
        for name, value in changes.items():
            setattr(self, name, value)
        self.refresh()
        self.changed.emit()

    def refresh(self) -> None:
        if self.is_wanted or self._workspace.project.measuring.objects or self.layer is not None:
            self._agenda.add(self._measure, 0.05)

    def _switched(self) -> None:
        self.labels = None
        self.measurer.clear()

    def _measure(self) -> None:
        workspace, entry = self._workspace, self._images.current if self._workspace.key else None
        if self.labels not in self._viewer.layers:
            self.labels = None
        self._watcher.stop()
        if workspace.paused or not (self.is_wanted or workspace.project.measuring.objects):
            self.measurer.clear()
            return
        regions = entry.regions if entry else None
        for layer in (layer for layer in (self.labels, regions) if layer is not None):
            names = (
                "data",
                "scale",
                "translate",
                "features",
                *(("paint", "set_data") if isinstance(layer, Labels) else ()),
            )
            self._watcher.listen((getattr(layer.events, name) for name in names), self._layer_changed)
        with self.measurer.worker.reporting():
            self.measurer.measure(self._other_labels(entry), self._regions_of(entry) if entry else None)

    def _layer_changed(self, event: Event) -> None:
        self._painted += event.type in ("paint", "features")
        self.refresh()
        if event.type != "set_data":
            self._images.edited.emit()

    def _other_labels(self, entry: ImageLayers | None) -> OtherLabels | None:
        if (layer := self.labels) is None:
            return None

        def make() -> OtherLabels:
            image = meeting(layer, entry.layer, entry.source().image) if entry else image_of(layer, axes_of(layer))
            return OtherLabels(image, self.are_objects)

        return self._other.get(make, signature_of(layer), self.are_objects, self._painted, entry and entry.source())

    def _regions_of(self, entry: ImageLayers) -> "Regions | None":
        if (layer := entry.regions) is None:
            return None
        return self._regions.get(partial(regions_of, layer, entry), signature_of(layer), self._painted, entry.source())

    # The layer

    def _show(self) -> None:
        objects, entry = self.measurer.tables.objects, self._images.current
        if entry is None or not self._workspace.key:
            return
        self._outputs.remove(entry, CHOSEN_OBJECT)
        # napari would compute lazy objects as it draws, so they are only listed.
        if objects is None or not isinstance(objects.labels, np.ndarray):
            self._outputs.remove(entry, OBJECTS)
            return
        layer = self._outputs.show(Output(OBJECTS, "regions", objects.labels), objects.labels.copy()).layer
        rows = objects.rows.drop_duplicates("object")
        with self._own():
            layer.editable = False  # they come from the final labels, so that is the layer to paint in
            layer.features = rows.assign(index=rows["object"]).reset_index(drop=True)
            layer.mouse_pan = self.action is None
        self.colour_by(self.coloured_by)

    def colour_by(self, column: str) -> None:
        """Colour the objects by a column of their table or, without one, each differently."""
        was_plain, self.coloured_by = not self.coloured_by, column
        if (layer := self.layer) is not None and (column or not was_plain):
            with self._own():
                layer.colormap = self._colours(layer.features, column) or region_colours()

    def _colours(self, rows: "DataFrame", column: str) -> CyclicLabelColormap | None:
        if column not in rows or not 0 < len(rows) <= (highest := rows["object"].max()) <= _MOST_COLOURED:
            return None
        if column in ("class", "name"):
            listed = {entry.number: entry.colour for entry in self._workspace.project.classes}
            colours = transform_color([listed.get(n) or class_colour(max(1, n)) for n in rows["class"].tolist()])
        else:
            values = rows[column] if rows[column].dtype.kind in "buif" else rows[column].factorize()[0]
            values = np.nan_to_num(np.asarray(values, float))
            colours = ensure_colormap("viridis").map((values - values.min()) / (np.ptp(values) or 1))
        table = np.zeros((highest + 2, 4), np.float32)
        table[rows["object"]] = colours
        return CyclicLabelColormap(colors=table)

    def look_at(self, frame: int, number: int) -> None:
        """Bring an object to the middle of the view, and ring it."""
        entry, objects = self._images.current, self.measurer.tables.objects
        if entry is None or objects is None:
            return
        row = objects.rows.query("frame == @frame and object == @number").iloc[0]
        place = np.array([row["frame" if axis == "t" else axis] for axis in entry.geometry.label_axes], float)
        look_at(self._viewer, entry.layer, entry.geometry, place)
        self._ring(place, number)

    def _ring(self, place: np.ndarray, number: int) -> None:
        self._outputs.show(Output(CHOSEN_OBJECT, "points", np.rint(place)[None]))
        if self.layer is not None:
            self.layer.selected_label = number

    # The mouse

    def set_action(self, action: Action | None) -> None:
        """What a drag over the objects does."""
        self.action = action
        if (layer := self.layer) is not None:
            layer.mouse_pan = action is None
            if action:
                self._viewer.layers.selection.active, layer.visible = layer, True
        self.changed.emit()

    def _place(self, layer: Labels, event: Event) -> np.ndarray:
        return self._images.required.geometry.from_layer_points(np.array([layer.world_to_data(event.position)]))[0]

    def _mouse(self, viewer: ViewerModel, event: Event) -> Iterator[None]:
        layer, active = self.layer, viewer.layers.selection.active
        is_busy = getattr(active, "mode", "pan_zoom") != "pan_zoom"
        if layer is None or not layer.visible or is_busy or viewer.dims.ndisplay == 3 or event.button != 1:
            return
        action, path, pressed = (
            self.action if active is layer else None,
            [self._place(layer, event)],
            np.array(event.pos),
        )
        yield
        while event.type == "mouse_move":
            path.append(self._place(layer, event))
            if action == "cut":
                self._outputs.sketch(OBJECTS, pixels_under(np.array(path[-2:]), self._workspace.work.shape))
            yield
        if action:
            steps.edit_objects(self._workspace, ObjectEdit(action=action, path=np.round(path, 2).tolist()))
        elif np.abs(event.pos - pressed).max() < _CLICK and (number := layer.get_value(event.position, world=True)):
            axes = self._images.required.geometry.label_axes
            self._ring(path[0], int(number))
            self.picked.emit(round(path[0][axes.index("t")]) if "t" in axes else 0, int(number))


class _Kept(Generic[Value]):
    """A value that stays the same object while what it is made from does not change."""

    def __init__(self) -> None:
        self._kept: tuple[tuple[object, ...], Value] | None = None

    def get(self, make: Callable[[], Value], *inputs: object) -> Value:
        if self._kept is None or self._kept[0] != inputs:
            self._kept = inputs, make()
        return self._kept[1]

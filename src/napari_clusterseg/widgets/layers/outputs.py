"""The layers that show a result. They are known by identity, updated in place, and never overwrite the user."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels, Layer
from napari.utils.events import Event

from ...methods.base import FINAL
from ...project.marks import Marks
from ..controller import steps
from ..controller.outcomes import DOUBTFUL, MODEL_ALONE, PREVIEW, Outcome, Output, Patch
from ..controller.workspace import Workspace
from .events import Agenda, OwnChanges
from .geometry import LayerGeometry, place_layer
from .images import OURS, ImageLayers, Images
from .style import Drawing, Look, background_among

OBJECTS, CHOSEN_OBJECT, NEXT_CLICK = "objects", "chosen object", "next click"

_COMPARED = 2**18  # pixels at a time, so that they stay in the processor's cache
_MAIN = (FINAL, PREVIEW)
_RINGS = {"face_color": "transparent", "border_width": 0.2, "canvas_size_limits": (16, 28)}
_RING_COLOURS = {DOUBTFUL: "red", "exemplars": "yellow", NEXT_CLICK: "cyan"}


@dataclass(eq=False)
class Shown:
    """A layer of ours, and what we last put in it. Whatever differs from that is the user's."""

    layer: Layer
    name: str
    output: Output
    geometry: LayerGeometry
    given: Any = None
    look: Look | None = None
    outcome: Outcome | None = None  # of the final labels and the preview, as are the rest
    key: str = ""
    edits: Marks = field(default_factory=Marks)

    @property
    def data(self) -> Any:
        return self.geometry.from_layer(self.layer.data)

    @property
    def is_edited(self) -> bool:
        if self.layer.multiscale or self.output.kind == "points":
            return False
        if self.output.kind == "image":
            return self.layer.data is not self.given
        data, given = self.data, self.given
        rows = max(1, _COMPARED * len(given) // given.size)
        parts = (slice(first, first + rows) for first in range(0, len(given), rows))
        return data.shape != given.shape or not all(np.array_equal(data[part], given[part]) for part in parts)


class Outputs:
    def __init__(
        self, viewer: ViewerModel, workspace: Workspace, images: Images, agenda: Agenda, own: OwnChanges
    ) -> None:
        self._layers, self._workspace, self._images = viewer.layers, workspace, images
        self._agenda, self._own = agenda, own
        self._shown: dict[ImageLayers, dict[str, Shown]] = {}
        self.drawing: Drawing = "clear background"
        self.clear: int | None = None  # the class that is taken for the background
        self._guess: int | None = None
        workspace.updated.connect(self._update)
        workspace.stepped.connect(self._follow_step)
        viewer.layers.selection.events.active.connect(self._selected)
        viewer.layers.events.removing.connect(self._removing)

    def layer(self, name: str) -> Layer | None:
        shown = self._of(self._images.current).get(name)
        return shown.layer if shown else None

    @property
    def left_clear(self) -> int | None:
        return None if self.drawing == "filled" else self._workspace.project.measuring.background or self.clear

    def layers_of(self, entry: ImageLayers) -> list[Layer]:
        return [shown.layer for shown in self._of(entry).values()]

    def _of(self, entry: ImageLayers | None) -> dict[str, Shown]:
        return self._shown.get(entry, {}) if entry else {}

    def _main(self, entry: ImageLayers | None) -> Shown | None:
        return next((shown for name, shown in self._of(entry).items() if name in _MAIN), None)

    # What the user asks for

    def draw_as(self, drawing: Drawing) -> None:
        self.drawing = drawing
        self._restyle()
        self._workspace.changed.emit()

    def toggle(self) -> None:
        """Hide the labels, or show them again."""
        layers = [self.layer(name) for name in (MODEL_ALONE, *_MAIN)]
        if (top := next((layer for layer in layers if layer is not None), None)) is not None:
            top.visible = not top.visible
            if (objects := self.layer(OBJECTS)) is not None:
                objects.visible = top.visible

    def take_edits(self) -> None:
        """Make whatever has changed in the final labels, by any means, hand edits of the project."""
        for entry in list(self._shown):
            if entry is self._images.current or entry.layer not in self._layers:
                self._take_edits(entry)

    def _take_edits(self, entry: ImageLayers) -> None:
        shown = self._main(entry)
        if not (shown and shown.outcome and shown.is_edited and shown.key in self._workspace.project.images):
            return
        data, window = np.asarray(shown.data), shown.outcome.window
        if data.shape != shown.given.shape or window.is_thinned:
            self._release(entry, shown.output.name)
            return
        work = self._workspace.project.images[shown.key]
        changed, shown.given = Marks.changed(shown.given, data), data.copy()
        shown.edits = window.pasted(work.edits, changed, work.shape)
        steps.set_edits(self._workspace, shown.key, shown.edits)

    # Following the workspace

    def _update(self, update: Outcome | Output | Patch | None) -> None:
        if (entry := self._images.current) is None:
            return
        if isinstance(update, Output):
            self.show(update)
            return
        main = self._main(entry)
        if isinstance(update, Outcome) and main and main.output is update.labels:
            self.keep_only(entry, (*update.layers, OBJECTS))
            return
        self._take_edits(entry)
        if update is None:
            self.keep_only(entry, ())
        elif isinstance(update, Patch):
            self._patch(update)
        else:
            self._show_main(entry, update)
            self.keep_only(entry, (*update.layers, OBJECTS) if update.layers else {*self._of(entry)} - {NEXT_CLICK})

    def _show_main(self, entry: ImageLayers, outcome: Outcome) -> None:
        workspace, before = self._workspace, self._main(entry)
        if before and before.outcome and workspace.work.edits:
            old, new = before.outcome.result.model.method, outcome.result.model.method
            if old != new and (old.gives_regions or new.gives_regions):  # the numbers painted would mean nothing
                self._release(entry, before.output.name, "edited")
                steps.set_edits(workspace, entry.key, Marks())
        edits, project = workspace.work.edits, workspace.project
        # The guess must not change under the user's hands, nor with each part of a large image that comes into view.
        is_same_image = before and before.outcome and before.outcome.source is outcome.source
        if not is_same_image or not (outcome.result.seeded or project.is_worked_on or outcome.source.is_large):
            self._guess = None
        self._guess = outcome.background if self._guess is None else self._guess
        self.clear = background_among(project.classes, outcome.shares(edits), self._guess)
        self.remove(entry, FINAL if outcome.labels.name == PREVIEW else PREVIEW)
        shown = self.show(outcome.labels, None if outcome.store else outcome.edited(edits))
        shown.outcome, shown.key, shown.edits = outcome, entry.key, edits
        if outcome.window.is_thinned:
            shown.layer.editable = False
        self._restyle()

    def _patch(self, patch: Patch) -> None:
        shown, work = self._main(self._images.current), self._workspace.work
        if shown is None or shown.key != self._workspace.key or shown.layer.name != shown.name:
            return
        labels, part = patch.window.cut(work.edits, work.shape).over(patch.labels), shown.given[patch.window.slices]
        changed = np.nonzero(labels != part)
        self.sketch(FINAL, tuple((np.transpose(changed) + patch.window.start).T), labels[changed])

    def _follow_step(self) -> None:
        entry, workspace = self._images.current, self._workspace
        shown = self._main(entry)
        if entry and shown and shown.outcome and shown.key == workspace.key:
            if shown.edits is not workspace.work.edits and not shown.outcome.store and not shown.is_edited:
                self._show_main(entry, shown.outcome)
            self.clear = background_among(workspace.project.classes, shown.outcome.shares(shown.edits), self._guess)
        self._restyle()

    def _restyle(self) -> None:
        for shown in self._of(self._images.current).values():
            self._give_look(shown)

    def _give_look(self, shown: Shown) -> None:
        output, project = shown.output, self._workspace.project
        if not isinstance(shown.layer, Labels) or (output.name == OBJECTS and shown.look):
            return
        drawing = self.drawing if output.name in (*_MAIN, MODEL_ALONE) else "filled"
        look = Look(project.classes if output.kind == "classes" else (), drawing, self.left_clear)
        with self._own():
            look.apply(shown.layer, shown.look)
        shown.look = look

    # Layers

    def show(self, output: Output, given: np.ndarray | None = None) -> Shown:
        """Add or update a layer of the current image. `given` stands in for the output's data."""
        entry = self._images.required
        geometry, name = entry.geometry, output.name
        keywords = geometry.keywords(output.window)
        shown = self._of(entry).get(name)
        if shown and shown.output.data is output.data and given is None and shown.layer.name == shown.name:
            place_layer(shown.layer, keywords)
            return shown
        if shown and (self._is_users(shown) or not _suits(shown, output, len(keywords["scale"]))):
            self.remove(entry, name)
        given = output.data if given is None else given
        data: Any
        if output.kind == "points":
            data = geometry.to_layer_points(given)
        elif isinstance(given, list):
            data = list(map(geometry.to_layer, given))
        elif output.kind == "image":
            data = given = geometry.to_layer(given)
        else:
            data = geometry.to_layer(given.copy("K"))
        with self._own():
            if shown := self._of(entry).get(name):
                shown.layer.data = data
                place_layer(shown.layer, keywords)
                shown.output, shown.geometry, shown.given = output, geometry, given
                self._give_look(shown)
            else:
                shown = self._add(entry, output, data, keywords)
                shown.given = given
        return shown

    def sketch(self, name: str, index: tuple[np.ndarray, ...], values: np.ndarray | int = 0) -> None:
        """Change some pixels of a layer until its next update. Only they are drawn again."""
        shown = self._shown[self._images.required][name]
        shown.given[index] = values
        with self._own():
            shown.layer.data_setitem(tuple(shown.geometry.to_layer_points(np.transpose(index)).T), values)

    def _add(self, entry: ImageLayers, output: Output, data: Any, keywords: dict[str, Any]) -> Shown:
        # napari's narrow list cuts the middle out of a name, so what tells the layers apart goes at one end.
        is_main = output.name in (*_MAIN, OBJECTS)
        name = f"{entry.layer.name} · {output.name}" if is_main else f"{output.name} · {entry.layer.name}"
        kind, style = "labels" if output.kind in ("classes", "regions") else output.kind, dict(output.style)
        is_stage = kind == "labels" and not is_main and output.name != MODEL_ALONE
        if kind == "points":
            size = 1.8 * entry.geometry.marker_size
            style |= _RINGS | {"border_color": _RING_COLOURS.get(output.name, "white"), "size": size}
        metadata = {OURS: output.name}
        layer = Layer.create(
            data, keywords | style | {"name": name, "metadata": metadata, "visible": not is_stage}, kind
        )
        _show_brushes(layer, False)
        shown = self._shown.setdefault(entry, {})[output.name] = Shown(layer, name, output, entry.geometry)
        self._give_look(shown)
        above = [other for other in self._layers if other is entry.points or other.metadata.get(OURS) == "strokes"]
        if is_stage and (main := self._main(entry)):
            above = [main.layer]
        lowest = self._layers.index(entry.layer) + 1
        places = [place for place in map(self._layers.index, above) if place >= lowest]
        self._layers.insert(max(places) if is_stage and places else self._top(entry, places), layer)
        shown.name = layer.name  # napari may have numbered it
        if output.name in _MAIN:
            for event in (layer.events.paint, layer.events.data, layer.events.set_data):
                event.connect(self._edited)
        if output.name == MODEL_ALONE:
            self._show_final(entry, False)
        return shown

    def _top(self, entry: ImageLayers, marks: list[int]) -> int:
        """The highest place that is beneath the seeds and strokes, if they are above every image."""
        highest_image = max(map(self._layers.index, self._images.choices))
        return min((place for place in marks if place > highest_image), default=len(self._layers))

    def _show_final(self, entry: ImageLayers, visible: bool) -> None:
        if main := self._main(entry):
            main.layer.visible = visible

    def _is_users(self, shown: Shown) -> bool:
        """Whether the user has made a layer their own: renamed, edited, or put to use."""
        in_use = any(shown.layer in (entry.mask, entry.regions) for entry in self._images.entries)
        return in_use or shown.layer.name != shown.name or shown.is_edited

    def remove(self, entry: ImageLayers, name: str) -> None:
        if (shown := self._of(entry).get(name)) is None:
            return
        if self._is_users(shown) or shown.layer.multiscale:  # a store took long to write
            self._release(entry, name)
        else:
            del self._shown[entry][name]
            with self._own():
                self._layers.remove(shown.layer)
        if name == MODEL_ALONE:
            self._show_final(entry, True)

    def keep_only(self, entry: ImageLayers, names: Collection[str]) -> None:
        for name in [name for name in self._of(entry) if name not in names]:
            self.remove(entry, name)

    def forget_all(self) -> None:
        for entry in list(self._shown):
            self.keep_only(entry, ())

    def _release(self, entry: ImageLayers, name: str, remark: str = "") -> None:
        shown = self._shown[entry].pop(name)
        layer = shown.layer
        if layer.name == shown.name:
            layer.name = f"{layer.name} ({remark or ('edited' if shown.is_edited else 'kept')})"
        layer.visible = False
        del layer.metadata[OURS]

    def _edited(self, event: Event) -> None:
        if self._own:
            return
        # `set_data` also comes for each new slice. And when code paints, the event comes before the paint.
        self._agenda.add(self.take_edits, 0.3 if event.type == "set_data" else 0)

    def _selected(self, event: Event) -> None:
        if not self._own:
            _show_brushes(event.value, True)

    def _removing(self, event: Event) -> None:
        layer = self._layers[event.index]
        for entry, found in list(self._shown.items()):
            for name, shown in list(found.items()):
                if shown.layer is layer:
                    self._take_edits(entry)
                    found.pop(name, None)
            if entry.layer is layer:  # its labels stay, as the user's own
                self._take_edits(entry)
                for shown in self._shown.pop(entry).values():
                    del shown.layer.metadata[OURS]


def _show_brushes(layer: Layer, shown: bool) -> None:
    """napari builds what its painting tools draw with when that is first shown, which is most of adding a layer."""
    for name in ("polygon", "brush_stroke"):
        if (overlay := getattr(layer, "_overlays", {}).get(name)) is not None:
            overlay.visible = shown


def _suits(shown: Shown, output: Output, ndim: int) -> bool:
    """Whether the layer can take the new data in place."""
    layer = shown.layer
    same_kind = getattr(layer, "rgb", False) == output.style.get("rgb", False)
    return same_kind and layer.ndim == ndim and not (isinstance(output.data, list) or layer.multiscale)

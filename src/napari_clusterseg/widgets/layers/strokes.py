"""The built-in brush, and scribbles from a layer of the user's. Both become the current image's strokes."""

from dataclasses import dataclass

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels
from napari.utils.events import Event

from ...core.job import Job
from ...core.seeds import MAX_CLASSES
from ...project.marks import Marks
from ...tiling.masked_image import MaskedImage
from ...tiling.placed_seeds import place
from ..controller import steps
from ..controller.source import placed
from ..controller.window import Window
from ..controller.workspace import Workspace
from .events import Agenda, Listener, OwnChanges
from .geometry import LayerGeometry, meeting, place_layer
from .images import OURS, ImageLayers, Images
from .style import Look

STROKES, SCRIBBLES = "strokes", "scribbles"

_CANVAS_SIDE = 1024  # cells; the brush's layer on a big image covers only the view
_BRUSH_SIZE = 5


@dataclass(eq=False)
class _Canvas:
    """The layer that the brush paints in, and what we last put there."""

    layer: Labels
    key: str
    window: Window
    geometry: LayerGeometry
    given: np.ndarray
    strokes: Marks
    look: Look | None = None


class StrokeLayer:
    def __init__(
        self, viewer: ViewerModel, workspace: Workspace, images: Images, agenda: Agenda, own: OwnChanges
    ) -> None:
        self._layers, self._workspace, self._images = viewer.layers, workspace, images
        self._agenda, self._own, self._watcher = agenda, own, Listener()
        self._canvases: dict[ImageLayers, _Canvas] = {}
        self._scribbled: dict[ImageLayers, Marks] = {}  # those of its strokes that came from its scribbles
        self._brush_size = _BRUSH_SIZE
        workspace.changed.connect(self.show)
        images.changed.connect(self._watch)
        viewer.layers.events.removed.connect(self._removed)

    @property
    def layer(self) -> Labels | None:
        return self.layer_of(self._images.current)

    @property
    def brush_size(self) -> int:
        return self._brush_size if self.layer is None else int(self.layer.brush_size)

    def set_brush_size(self, size: int) -> None:
        self._brush_size = size
        for canvas in self._canvases.values():
            canvas.layer.brush_size = size

    def layer_of(self, entry: ImageLayers | None) -> Labels | None:
        return self._canvases[entry].layer if entry in self._canvases else None

    def ensure(self) -> Labels:
        entry = self._images.required
        if entry not in self._canvases:
            steps.ensure_classes(self._workspace)
        if entry not in self._canvases:
            self._make(entry)
        return self._canvases[entry].layer

    def forget_all(self) -> None:
        for entry in list(self._canvases):
            self._drop(entry)
        self._scribbled.clear()

    def _window(self) -> Window:
        source, view = self._workspace.source, self._images.view()
        if not (source.is_big and view):
            return Window.whole(source.image)
        is_flat = sum(length > 1 for length in view.shape) < 3
        return (view if is_flat else Window.middle_plane(source.image)).thinned(_CANVAS_SIDE)

    def _make(self, entry: ImageLayers) -> None:
        window, geometry = self._window(), entry.geometry
        blank = np.zeros(window.shape, np.uint8)
        layer = Labels(
            geometry.to_layer(blank.copy()),
            name=f"{entry.layer.name} · {STROKES}",
            metadata={OURS: STROKES},
            **geometry.keywords(window),
        )
        layer.brush_size = self._brush_size
        self._canvases[entry] = _Canvas(layer, entry.key, window, geometry, blank, Marks())
        for event in (layer.events.paint, layer.events.data):
            event.connect(self._painted)
        layer.events.selected_label.connect(self._label_chosen)
        with self._own():
            self._layers.append(layer)
        self.show()

    def _drop(self, entry: ImageLayers) -> None:
        layer = self._canvases.pop(entry).layer
        if layer in self._layers:
            with self._own():
                self._layers.remove(layer)

    def show(self) -> None:
        """Put the strokes into the layer, and the chosen class on the brush."""
        entry, workspace = self._images.current, self._workspace
        if entry is None or workspace.key != entry.key:
            return
        work = workspace.work
        if entry in self._canvases and self._canvases[entry].key != entry.key:
            self._drop(entry)
        if (canvas := self._canvases.get(entry)) is None:
            if len(work.strokes.without(self._scribbled.get(entry, Marks()))):
                self._make(entry)
            return
        layer, window, geometry = canvas.layer, self._window(), entry.geometry
        with self._own():
            if canvas.strokes is not work.strokes or canvas.window != window:
                canvas.given = window.cut(work.strokes, work.shape).over(np.zeros(window.shape, np.uint8))
                canvas.strokes, canvas.window, canvas.geometry = work.strokes, window, geometry
                layer.data = geometry.to_layer(canvas.given.copy())
            place_layer(layer, geometry.keywords(window))
            look = Look(tuple(listed.replace(hidden=False) for listed in workspace.project.classes))
            look.apply(layer, canvas.look)
            if canvas.look is None:
                layer.opacity = 1
            canvas.look, layer.selected_label = look, workspace.chosen

    def _label_chosen(self, event: Event) -> None:
        if not self._own:
            self._workspace.choose(event.source.selected_label)

    def _painted(self) -> None:
        if not self._own:
            self.take_paint()
            self._agenda.add(self.take_paint)  # when code paints, the event comes before the paint

    def take_paint(self) -> None:
        for canvas in list(self._canvases.values()):
            if canvas.key in self._workspace.project.images:
                with self._workspace.worker.reporting():
                    self._read(canvas)

    def _read(self, canvas: _Canvas) -> None:
        data, work = (
            np.asarray(canvas.geometry.from_layer(canvas.layer.data)),
            self._workspace.project.images[canvas.key],
        )
        if data.shape != canvas.given.shape or not 0 <= data.min() <= data.max() <= MAX_CLASSES:
            raise ValueError(f"Strokes need the shape {canvas.given.shape}, and classes up to {MAX_CLASSES}.")
        if len(changed := Marks.changed(canvas.given, data.astype(np.uint8, copy=False))):
            canvas.given = data.astype(np.uint8)
            canvas.strokes = canvas.window.pasted(work.strokes, changed, work.shape).without_class(0)
            steps.set_seeds(self._workspace, canvas.key, strokes=canvas.strokes)

    def _removed(self, event: Event) -> None:
        if not self._own:
            self._agenda.add(self._tidy)

    def _tidy(self) -> None:
        """Deleting an image's layer of strokes deletes the strokes, unless the image has gone with it."""
        for entry, canvas in list(self._canvases.items()):
            if entry.layer not in self._layers:
                self._drop(entry)
            elif canvas.layer not in self._layers:
                del self._canvases[entry]
                steps.set_seeds(self._workspace, canvas.key, strokes=self._scribbled.get(entry, Marks()))

    # The user's own layer of scribbles

    def use(self, layer: Labels | None) -> None:
        if (entry := self._images.current) and layer is not entry.scribbles:
            entry.scribbles = layer
            self._watch()
            self._read_scribbles()

    def _watch(self) -> None:
        self._watcher.stop()
        entry = self._images.current
        if entry and entry.scribbles is not None:
            names = ("paint", "data", "set_data", "scale", "translate", "affine")
            self._watcher.listen((getattr(entry.scribbles.events, name) for name in names), self._scribbles_changed)
        elif entry and (entry in self._scribbled or SCRIBBLES in entry.refusals):
            self._agenda.add(self._read_scribbles)
        self.show()

    def _scribbles_changed(self, event: Event) -> None:
        self._agenda.add(self._read_scribbles, 0.2 if event.type == "set_data" else 0)

    def _read_scribbles(self) -> None:
        entry, workspace = self._images.current, self._workspace
        if entry is None or entry.key not in workspace.project.images:
            return
        try:
            new = Marks() if entry.scribbles is None else _scribbles_on(entry, entry.scribbles)
        except ValueError as error:
            self._images.refuse(SCRIBBLES, str(error))
            return
        old = self._scribbled.pop(entry, Marks())
        if entry.scribbles is not None:
            self._scribbled[entry] = new
        if not (np.array_equal(new.places, old.places) and np.array_equal(new.numbers, old.numbers)):
            strokes = workspace.project.images[entry.key].strokes.without(old).updated(new)
            steps.set_seeds(workspace, entry.key, strokes=strokes)
        self._images.refuse(SCRIBBLES, "")


def _scribbles_on(entry: ImageLayers, scribbles: Labels) -> Marks:
    image = entry.source().image
    if scribbles.ndim < len(image.label_axes):
        raise ValueError(f"The scribbles are {scribbles.ndim}-D, but the image is {len(image.label_axes)}-D.")
    seeds = place(meeting(scribbles, entry.layer, image), MaskedImage(placed(image)), Job())
    if seeds is None:
        return Marks()
    where = seeds.where[:, ["tzyx".index(axis) for axis in image.label_axes]]
    places, first = np.unique(np.ravel_multi_index(tuple(where.T), image.label_shape), return_index=True)
    return Marks(places, seeds.numbers[first])

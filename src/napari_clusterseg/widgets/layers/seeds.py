"""The current image's clicks as a Points layer, whose feature `class` names their classes."""

import numpy as np
from napari.components import ViewerModel
from napari.layers import Points
from napari.utils.events import Event

from ...core.axes import among
from ...core.seeds import Seeds
from ...project.classes import Classes, tidy_name, with_names
from ...project.marks import Clicks
from ..controller import steps
from ..controller.workspace import Workspace
from .events import Agenda, Listener, OwnChanges
from .geometry import place_layer, to_pixels
from .images import OURS, ImageLayers, Images, is_users

FEATURE, SEEDS = "class", "seeds"


def classes_of(layer: Points) -> list[str]:
    """Each point's class as text. Without the feature, all points are one class."""
    if FEATURE not in layer.features:
        return ["1"] * len(layer.data)
    values = layer.features[FEATURE].to_numpy(object, na_value="")
    return [f"{value:g}" if isinstance(value, float) else str(value) for value in values]


class SeedLayer:
    """What the user does in the layer becomes a step, and what a step changes is put into the layer."""

    def __init__(
        self, viewer: ViewerModel, workspace: Workspace, images: Images, agenda: Agenda, own: OwnChanges
    ) -> None:
        self._layers, self._workspace, self._images = viewer.layers, workspace, images
        self._agenda, self._own, self._watcher = agenda, own, Listener()
        self._watched: Points | None = None
        self._held: tuple[Clicks, Classes] | None = None  # what the layer is known to hold
        self._is_reading = False
        workspace.changed.connect(self._show)
        images.changed.connect(self._show)
        viewer.layers.events.inserted.connect(self._inserted)
        viewer.layers.events.removed.connect(self._removed)

    @property
    def layer(self) -> Points | None:
        return self._images.current.points if self._images.current else None

    def is_free(self, layer: object) -> bool:
        """Whether a layer could be the current image's seeds. Seeds belong to one image."""
        others = (entry for entry in self._images.entries if entry is not self._images.current)
        return layer is self.layer or (is_users(layer, Points) and all(entry.points is not layer for entry in others))

    def ensure(self) -> Points:
        entry = self._images.required
        if entry.points is None:
            steps.ensure_classes(self._workspace)
        return entry.points if entry.points is not None else self._make(entry)

    def use(self, layer: Points | None) -> None:
        """Take the current image's clicks from this layer, or have none."""
        entry = self._images.current
        if entry is None or layer is entry.points:
            return
        before, entry.points = entry.points, layer
        if before is not None and before.metadata.pop(OURS, None):
            before.visible = False  # and now it is the user's
        self._watch()
        self._read()

    def adopt_any(self) -> None:
        """With the seeded method, a Points layer that the user has made is most likely meant as seeds."""
        workspace = self._workspace
        if self.layer is None and workspace.key and workspace.project.method.takes_seeds and not workspace.work.clicks:
            free = [layer for layer in self._layers if self.is_free(layer)]
            self.use(free[-1] if free else None)

    def add(self, seeds: Seeds) -> None:
        """Add seeds from a file, whose coordinates are pixels."""
        workspace, image = self._workspace, self._workspace.source.image
        if seeds.coordinates.shape[1] != len(image.label_axes):
            raise ValueError(f"The seeds need {len(image.label_axes)} coordinates, for the axes {image.label_axes}.")
        order = seeds.axes or among("tzyx", image.label_axes)
        places = seeds.coordinates[:, [order.index(axis) for axis in image.label_axes]]
        classes, numbers = with_names(workspace.project.classes, map(str, seeds.classes))
        added, known = np.array([numbers[str(name)] for name in seeds.classes], np.uint8), workspace.work.clicks
        clicks = Clicks(np.vstack([known.places.reshape(-1, len(order)), places]), np.append(known.numbers, added))
        steps.set_seeds(workspace, workspace.key or "", clicks, classes=classes)

    def _make(self, entry: ImageLayers) -> Points:
        geometry = entry.geometry
        entry.points = layer = Points(
            ndim=len(geometry.shown_axes),
            name=f"{entry.layer.name} · {SEEDS}",
            metadata={OURS: SEEDS},
            size=geometry.marker_size,
            canvas_size_limits=(8, 14),
            border_color="white",
            border_width=0.15,
            **geometry.keywords(),
        )
        with self._own():
            self._layers.append(layer)
        self._show()
        self._images.changed.emit()
        return layer

    def _watch(self) -> None:
        if (layer := self.layer) is not self._watched:
            self._watcher.stop()
            self._watched, self._held = layer, None
            if layer is not None:
                self._watcher.listen([layer.events.data, layer.events.features], self._edited)
                self._watcher.listen([layer.events.feature_defaults], self._default_changed)

    # From the layer to the project

    def _edited(self, event: Event) -> None:
        if not self._own and not str(getattr(event, "action", "")).endswith("ing"):
            self._read()

    def _default_changed(self) -> None:
        layer, numbers = self.layer, {name: number for number, name in self._workspace.project.names.items()}
        if not self._own and layer is not None and FEATURE in layer.feature_defaults:
            name = str(layer.feature_defaults[FEATURE].iloc[0])
            self._workspace.choose(numbers.get(tidy_name(name), self._workspace.chosen))

    def _read(self) -> None:
        entry, workspace = self._images.current, self._workspace
        if entry is None or entry.key not in workspace.project.images:
            return
        if entry.points is not None and len(classes_of(entry.points)) != len(entry.points.data):
            return  # the features have yet to follow
        self._is_reading = True
        try:
            clicks, classes = self._clicks_in(entry)
        except ValueError as error:
            self._images.refuse(SEEDS, str(error))
        else:
            steps.set_seeds(workspace, entry.key, clicks, classes=classes)
            self._held = workspace.project.images[entry.key].clicks, ()
            self._images.refuse(SEEDS, "")
        finally:
            self._is_reading = False
        self._agenda.add(self._show)  # napari is in the middle of its own update

    def _clicks_in(self, entry: ImageLayers) -> tuple[Clicks, Classes]:
        layer, geometry = entry.points, entry.geometry
        if layer is None or not len(layer.data):
            return Clicks(), ()
        places = geometry.from_layer_points(to_pixels(layer.data, layer, entry.layer))
        if places.shape[1] < len(geometry.label_axes):
            raise ValueError(
                f"The points of {layer.name!r} are {layer.ndim}-D, so they do not say which plane of the "
                f"{len(geometry.label_axes)}-D image they are on. Press New seeds for a layer that does."
            )
        names = classes_of(layer)
        classes, numbers = with_names(self._workspace.project.classes, names)
        return Clicks(places.round(6), np.array([numbers[name] for name in names], np.uint8)), classes

    # From the project to the layer

    def _show(self) -> None:
        self._watch()
        entry, workspace = self._images.current, self._workspace
        if self._is_reading or entry is None or workspace.key != entry.key or SEEDS in entry.refusals:
            return
        clicks, layer = workspace.work.clicks, entry.points
        if layer is not None and OURS in layer.metadata and layer.ndim != len(entry.geometry.shown_axes):
            entry.points = None
            with self._own():
                self._layers.remove(layer)
            self._show()
        elif layer is None and clicks:
            self._make(entry)
        elif layer is not None and layer in self._layers:
            with self._own():
                self._write(entry, layer, clicks, workspace.project.classes)

    def _write(self, entry: ImageLayers, layer: Points, clicks: Clicks, classes: Classes) -> None:
        import pandas as pd  # here, since it would delay opening the widget

        geometry, listed = entry.geometry, {entry.number: entry for entry in classes}
        held_clicks, held_classes = self._held or (None, ())
        if OURS in layer.metadata:
            place_layer(layer, geometry.keywords())
        if held_clicks is not clicks and (clicks or len(layer.data)):
            places = to_pixels(geometry.to_layer_points(clicks.places, geometry.axes), entry.layer, layer)
            layer.selected_data = set()
            layer.data = np.pad(places.round(6), ((0, 0), (layer.ndim - places.shape[1], 0)))
        names = [listed[number].name for number in clicks.numbers.tolist()]
        # A saved layer says so where its columns are not in the usual order, as those of a sagittal scan are not.
        is_turned = layer.ndim == len(geometry.label_axes) and geometry.label_axes != among("tzyx", geometry.label_axes)
        further = (
            {"axes": geometry.label_axes} if OURS in layer.metadata and (is_turned or "axes" in layer.features) else {}
        )
        is_stale = any(list(layer.features.get(name, [None])) != [text] * len(names) for name, text in further.items())
        if is_stale or classes_of(layer) != names or layer.features.dtypes.get(FEATURE) != np.dtype(object):
            columns = {FEATURE: names} | {name: [text] * len(names) for name, text in further.items()}
            layer.features = layer.features.assign(
                **{name: pd.Series(column, dtype=object) for name, column in columns.items()}
            )
        if names and (held_clicks is not clicks or held_classes != classes):
            layer.face_color = [listed[number].colour for number in clicks.numbers.tolist()]
        self._held, chosen = (clicks, classes), listed.get(self._workspace.chosen)
        defaults = layer.feature_defaults.iloc[0].to_dict() if len(layer.feature_defaults) else {}
        if chosen and (defaults.get(FEATURE) != chosen.name or held_classes != classes):
            layer.selected_data = set()
            layer.feature_defaults = defaults | {FEATURE: chosen.name} | further
            layer.current_face_color = chosen.colour

    # The list of layers

    def _inserted(self, event: Event) -> None:
        if not self._own and isinstance(event.value, Points):
            self.adopt_any()

    def _removed(self, event: Event) -> None:
        if not self._own and isinstance(event.value, Points):
            self._agenda.add(self._tidy)

    def _tidy(self) -> None:
        """Deleting an image's layer of seeds deletes the seeds, unless the image has gone with it."""
        for entry in self._images.entries:
            if entry.points is not None and entry.points not in self._layers:
                entry.points = None
                entry.refusals.pop(SEEDS, None)
                if entry.layer in self._layers and entry.key in self._workspace.project.images:
                    steps.set_seeds(self._workspace, entry.key, Clicks())
        self._images.refresh()

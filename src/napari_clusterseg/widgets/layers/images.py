"""Which image the workspace works on, and which layers go with each."""

import math
import uuid
import zlib
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image as ImageLayer
from napari.layers import Labels, Layer, Points, Shapes
from napari.utils.events import Event
from psygnal import Signal

from ...core.frozen import explain
from ..controller.source import Source
from ..controller.window import Window
from ..controller.workspace import Workspace
from .events import Agenda, Listener, OwnChanges
from .geometry import LayerGeometry, axes_of, image_of, levels_of, matrix_of, meeting, outlines, view_of

OURS = "clusterseg output"  # the metadata key that marks a layer made by the workspace

_WATCHED = ("data", "scale", "translate", "rotate", "shear", "affine", "units", "paint", "set_data")
_CHECKED_VALUES = 2**20  # of a layer, to notice that it was changed in place


def is_users(layer: Layer, *kinds: type) -> bool:
    return OURS not in layer.metadata and isinstance(layer, kinds)


@dataclass(eq=False)
class ImageLayers:
    """An image layer, and the layers that belong to it."""

    layer: ImageLayer
    axes: str
    name: str = field(default_factory=lambda: uuid.uuid4().hex[:12])
    mask: Labels | Shapes | ImageLayer | None = None
    channels: list[ImageLayer] = field(default_factory=list)
    channel_names: str = ""  # as typed, in place of the file's
    regions: Labels | Shapes | None = None
    points: Points | None = None
    scribbles: Labels | None = None
    refusals: dict[str, str] = field(default_factory=dict)  # why its seeds or scribbles cannot be used
    is_replaced: bool = False  # whether its pixels are no longer those of its file
    hidden: list[Layer] = field(default_factory=list)  # those of ours that were showing when the user went elsewhere
    strokes_painted: int = 0  # on the mask
    _source: Source | None = None
    _signature: tuple[object, ...] = ()

    @property
    def key(self) -> str:
        """Of its work in the project. Seeds fit only labels of one shape, so other axes may mean other work."""
        lengths = (str(length) for axis, length in zip(self.axes, self.layer.data.shape, strict=False) if axis != "c")
        return f"{self.name} {'x'.join(lengths)}"

    @property
    def geometry(self) -> LayerGeometry:
        return LayerGeometry.of(self.layer, self.axes)

    @property
    def inputs(self) -> list[Layer]:
        return [self.layer, *self.channels, *([] if self.mask is None else [self.mask])]

    def source(self) -> Source:
        """The same object for as long as nothing that it depends on changes."""
        signature = (self.axes, self.channel_names, self.strokes_painted, *map(signature_of, self.inputs))
        if self._source is None or signature != self._signature:
            self._source, self._signature = self._new_source(), signature
        return self._source

    def _new_source(self) -> Source:
        layer, mask = self.layer, self.mask
        image = image_of(layer, self.axes)
        if names := tuple(filter(None, map(str.strip, self.channel_names.split(",")))):
            if len(set(names)) != len(names) or len(names) != image.length("c") - image.alpha:
                raise ValueError(f"Give each of the {image.length('c') - image.alpha} channels a name of its own.")
            image = replace(image, channel_names=names)
        return Source(
            image,
            tuple(meeting(channel, layer, image) for channel in self.channels),
            meeting(mask, layer, image) if isinstance(mask, Labels | ImageLayer) else None,
            tuple(outlines(mask, layer, self.geometry).values()) if isinstance(mask, Shapes) else (),
            Path(path) if (path := image.header.get("path") or layer.source.path) else None,
        )


def signature_of(layer: Layer) -> tuple[object, ...]:
    """Differs once a layer has been moved or given other data, and mostly once that has been changed in place."""
    placement = (layer.unique_id, matrix_of(layer).tobytes(), tuple(map(str, layer.units)))
    if isinstance(layer, Shapes):
        return (*placement, *layer.shape_type, *(corners.tobytes() for corners in layer.data))
    if not isinstance(data := levels_of(layer)[0], np.ndarray):
        return (*placement, id(layer.data))
    stride = math.ceil((data.size / _CHECKED_VALUES) ** (1 / layer.ndim))
    return (
        *placement,
        id(layer.data),
        zlib.crc32(np.ascontiguousarray(data[(slice(None, None, stride),) * layer.ndim]).data),
    )


class Images:
    """Follows the last image that the user selected, and keeps the workspace's source in step with its layers.

    `edited` tells of a change that the user made to something that a project holds.
    """

    changed, edited, switched = Signal(), Signal(), Signal(object, object)

    def __init__(self, viewer: ViewerModel, workspace: Workspace, agenda: Agenda, own: OwnChanges) -> None:
        self._viewer, self._workspace, self._agenda, self._own = viewer, workspace, agenda, own
        self.entries: list[ImageLayers] = []  # also of images that were closed with seeds or edits on them
        self.current: ImageLayers | None = None
        self._watcher = Listener()
        viewer.layers.selection.events.active.connect(self._follow_selection)
        viewer.layers.events.inserted.connect(self._inserted)
        viewer.layers.events.removed.connect(self._removed)
        workspace.view = self.view

    @property
    def choices(self) -> list[ImageLayer]:
        return [layer for layer in self._viewer.layers if is_users(layer, ImageLayer)]

    @property
    def required(self) -> ImageLayers:
        """The current image, which must be fit to work on."""
        _ = self._workspace.source
        assert self.current
        return self.current

    def view(self) -> Window | None:
        return view_of(self._viewer, self.current.layer, self.current.geometry) if self.current else None

    def entry_of(self, layer: ImageLayer) -> ImageLayers:
        """An image that was closed and is opened again gets its work back."""
        for entry in self.entries:
            if entry.layer is layer:
                return entry
        for entry in self.entries:
            same_file = layer.source.path and (entry.layer.source.path, entry.layer.name) == (
                layer.source.path,
                layer.name,
            )
            if same_file and entry.layer not in self._viewer.layers and entry.layer.data.shape == layer.data.shape:
                entry.layer = layer
                for other in entry.inputs[1:]:
                    if other not in self._viewer.layers:
                        with self._own():
                            self._viewer.layers.append(other)
                return entry
        self.entries.append(ImageLayers(layer, axes_of(layer)))
        return self.entries[-1]

    def choose_any(self) -> None:
        """The selected image, else the one worked on last, else the topmost."""
        active, choices = self._viewer.layers.selection.active, self.choices
        known = [entry.layer for entry in self.entries if entry.layer in choices]
        self.choose(active if active in choices else (known or choices or [None])[-1])

    def choose(self, layer: ImageLayer | None) -> None:
        before, entry = self.current, None if layer is None else self.entry_of(layer)
        if entry is not before:
            self.switched.emit(before, entry)
            self.current = entry
        self.refresh()

    def go_to(self, layer: ImageLayer) -> None:
        """Choose an image and bring it into sight, from under any others."""
        before = self.current
        self.choose(layer)
        wanted = self.entry_of(layer).inputs
        for other in self.choices:
            other.visible = other in wanted and other is not self.entry_of(layer).mask
        if self._viewer.layers.selection.active in self.choices:
            self._viewer.layers.selection.active = layer
        if before and not np.array_equal(before.layer.extent.world, layer.extent.world):
            self._viewer.reset_view()

    def step(self, direction: int) -> None:
        """To the next image or the one before, past those that are the channels or masks of another."""
        channels = [other for entry in self.entries for other in entry.inputs[1:]]
        layers = [layer for layer in self.choices if layer not in channels or layer is self.required.layer]
        if self.current and layers:
            self.go_to(layers[(layers.index(self.current.layer) + direction) % len(layers)])

    def change(self, **changes: object) -> None:
        """Give the current image other `axes`, `mask`, `channels`, `channel_names` or `regions`."""
        if self.current:
            key = self.current.key
            for name, value in changes.items():
                setattr(self.current, name, value)
            if self.current.key != key:
                self._workspace.drop_image(key, keep_source=False)
            self.refresh()
            self.edited.emit()

    def refresh(self) -> None:
        """Hand the workspace the current image as it is now."""
        self._watcher.stop()
        if (entry := self.current) is None:
            self._workspace.show_problem()
        else:
            for layer in entry.inputs:
                watched = _WATCHED if isinstance(layer, Labels) else _WATCHED[:-2]
                self._watcher.listen((getattr(layer.events, name) for name in watched), self._layer_changed)
            try:
                self._workspace.refusal = "\n".join(entry.refusals.values())
                self._workspace.show_image(entry.key, entry.source())
            except ValueError as error:
                self._workspace.show_problem(explain(error))
        self.changed.emit()

    def refuse(self, what: str, reason: str) -> None:
        """Say why a layer cannot be used, and let nothing run until it can. No reason means that now it can."""
        if self.current and reason != self.current.refusals.get(what, ""):
            self.current.refusals.pop(what, None)
            if reason:
                self.current.refusals[what] = reason
            self._workspace.refuse("\n".join(self.current.refusals.values()))
            self.changed.emit()

    def forget_all(self) -> None:
        self.choose(None)
        self.entries = []

    def _layer_changed(self, event: Event) -> None:
        if (entry := self.current) is None:
            return
        entry.strokes_painted += event.type == "paint"
        entry.is_replaced |= event.type == "data" and event.source is entry.layer
        self._agenda.add(self.refresh, 0.03)
        if event.type != "set_data":
            self.edited.emit()

    def _follow_selection(self) -> None:
        active, is_held = self._viewer.layers.selection.active, self._own or self._workspace.is_writing
        if active in self.choices and not is_held and not (self.current and active in self.current.inputs):
            self.choose(active)

    def _inserted(self) -> None:
        if self.current is None and not self._own:
            self.choose_any()

    def _removed(self, event: Event) -> None:
        if self.current and event.value is self.current.layer:
            self.choose(None)
        # Closing the viewer removes a mask before its image, and that must not count as giving up the mask.
        self._agenda.add(self._tidy)

    def _tidy(self) -> None:
        layers, workspace = self._viewer.layers, self._workspace
        for entry in list(self.entries):
            if entry.layer not in layers:
                work = workspace.project.images.get(entry.key)
                workspace.drop_image(entry.key, keep_source=bool(work and work.is_marked))
                if not (work and work.is_marked):
                    self.entries.remove(entry)
                continue
            entry.channels = [channel for channel in entry.channels if channel in layers]
            for name in ("mask", "regions", "scribbles"):
                if getattr(entry, name) not in layers:
                    setattr(entry, name, None)
        if self.current is None:
            self.choose_any()
        else:
            self.refresh()

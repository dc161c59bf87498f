"""Which image a widget works on, how its axes are read, and what masks it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from magicgui.widgets import LineEdit, Select
from napari.layers import Image as ImageLayer
from napari.layers import Labels, Shapes

from ..core.image import Image, as_array, as_image
from ..tiling.masked_image import MaskedImage
from . import masks
from .geometry import Placement, axes_of
from .panel import LayerBox, Panel, fields, folded
from .runner import plain_label

OURS = "clusterseg output"  # the metadata key that marks a layer made by a widget
_LARGE = 2**26  # values; a smaller lazy image is simply loaded
_AXIS_WORDS = {"t": "frames", "z": "planes", "y": "rows", "x": "columns", "c": "channels"}


@dataclass(frozen=True, eq=False)
class Snapshot:
    """All that a worker needs of the layers. Nothing is loaded until it asks for a scene."""

    image: Image
    placement: Placement
    others: tuple[Any, ...]  # the data of further channels
    mask: Any
    polygons: list[np.ndarray] | None

    @property
    def is_large(self) -> bool:
        return self.image.lazy and math.prod(self.image.shape) > _LARGE

    def is_like(self, other: "Snapshot") -> bool:
        """Whether both see one layer's data in the same way. Masks are not compared."""
        a, b = self.image, other.image
        return (
            a.data is b.data
            and (a.axes, a.spacing, a.unit) == (b.axes, b.spacing, b.unit)
            and not (self.others or other.others)
        )

    def masked(self, level: int = 0) -> MaskedImage:
        image, mask = self.image, self.mask
        if self.polygons:
            mask = (masks.filled_lazily if self.is_large else masks.filled)(self.polygons, image.label_shape)
        if level:
            coarse = replace(image, data=image.levels[level - 1], levels=())
            factors = (image.length(axis) / coarse.length(axis) for axis in image.spatial_axes)
            spacing = tuple(
                n * f for n, f in zip(image.along(image.spatial_axes, image.spacing, 1.0), factors, strict=True)
            )
            image, mask = (
                replace(coarse, spacing=spacing),
                None if mask is None else _shrunk(mask, coarse.label_shape),
            )
        arrays = [image.data, *(levels[level] for levels in self.others)]
        if not self.is_large:
            arrays, mask = list(map(np.asarray, arrays)), None if mask is None else np.array(mask, bool)
        elif self.others:
            import dask.array as da

            arrays = list(map(da.asarray, arrays))
        if self.others:
            return MaskedImage.of(replace(image, data=np.stack(arrays), axes="c" + image.axes, colour=False), mask=mask)
        return MaskedImage.of(replace(image, data=arrays[0]), mask=mask)


def _shrunk(mask: Any, shape: tuple[int, ...]) -> Any:
    import dask.array as da

    mask = da.asarray(mask, name=False) if isinstance(mask, np.ndarray) else da.asarray(mask)
    for axis, length in enumerate(shape[-mask.ndim :]):
        mask = da.take(mask, np.arange(length) * mask.shape[axis] // length, axis)
    return mask


def levels_of(layer: Any) -> list[Any]:
    return [as_array(level) for level in (layer.data if layer.multiscale else [layer.data])]


def is_users(layer: Any, *kinds: type) -> bool:
    return OURS not in layer.metadata and isinstance(layer, kinds)


class SourceChooser:
    """Follows the last image that the user selected. `basic` and `more` go into a layout."""

    def __init__(self, panel: Panel) -> None:
        self._layers = panel.viewer.layers
        self.on_change: Callable[[], None] = lambda: None
        self.is_held: Callable[[], bool] = lambda: False  # while true, the selection is not followed
        self._typed: dict[Any, str] = {}
        self._watcher = panel.listener()
        self.image = LayerBox(
            panel,
            "Image",
            "The image to segment. Selecting an image layer chooses it.",
            lambda layer: is_users(layer, ImageLayer),
            False,
        )
        self.axes = LineEdit(
            label="Axes", tooltip="A letter for each axis: t time, z depth, y rows, x columns, c channels."
        )
        self.mask = LayerBox(
            panel,
            "Mask",
            "Segment only inside these labels or shapes.",
            lambda layer: isinstance(layer, Labels | Shapes),
        )
        self.channels = Select(
            choices=self._like_layers, label="Channels", tooltip="Other layers to cluster together with the image."
        )
        self.channels.max_height = 70
        self.reading = plain_label()
        self._basic, self._more = fields(self.image, self.axes), fields(self.mask, self.channels)
        self.basic, self.more = self._basic.native, folded("Mask and channels", self._more)
        events = self._layers.events
        panel.listener().listen([self._layers.selection.events.active], self._follow_selection)
        panel.listener().listen([events.inserted, events.removed, events.renamed], self._list_channels)
        self._follow_selection()
        self._show_image()
        self.image.changed.connect(self._show_image)
        self.axes.changed.connect(self._axes_typed)
        self.mask.changed.connect(self._changed)
        self.channels.changed.connect(self._changed)
        self._watch()

    @property
    def layer(self) -> Any:
        return self.image.value

    @property
    def is_large(self) -> bool:
        try:
            return self.snapshot().is_large
        except ValueError:
            return False

    def _like_layers(self, _: Any) -> list[tuple[str, Any]]:
        chosen = self.layer
        others = (
            layer
            for layer in self._layers
            if is_users(layer, ImageLayer) and chosen is not None and layer is not chosen
        )
        return [(layer.name, layer) for layer in others if layer.data.shape == chosen.data.shape and not layer.rgb]

    def _list_channels(self, _: Any = None) -> None:
        before = list(self.channels.value)
        with self.channels.changed.blocked():
            self.channels.reset_choices()
            self.channels.value = [layer for layer in before if layer in self.channels.choices]
        self.channels.visible = bool(self.channels.choices)

    def _follow_selection(self, _: Any = None) -> None:
        if (
            (active := self._layers.selection.active) is not None
            and active in self.image.choices
            and not self.is_held()
        ):
            self.image.value = active

    def _show_image(self, _: Any = None) -> None:
        with self.axes.changed.blocked():
            self.axes.value = "" if self.layer is None else self._typed.get(self.layer.unique_id, axes_of(self.layer))
        self._list_channels()
        self._changed()

    def _axes_typed(self, text: str) -> None:
        if self.layer is not None:
            self._typed[self.layer.unique_id] = text
        self._changed()

    def _watch(self) -> None:
        self._watcher.stop()
        for layer in (self.layer, self.mask.value, *self.channels.value):
            if layer is not None:
                names = ("data", "scale", "paint") if isinstance(layer, Labels) else ("data", "scale")
                self._watcher.listen((getattr(layer.events, name) for name in names), self._data_changed)

    def _changed(self, _: Any = None) -> None:
        self._watch()
        self._data_changed()

    def _data_changed(self, _: Any = None) -> None:
        try:
            image = self._image()
            parts = (
                "colour" if axis == "c" and image.colour else f"{n} {_AXIS_WORDS[axis]}"
                for axis, n in zip(image.axes, image.shape, strict=True)
            )
            self.reading.setText(" × ".join(parts))
        except ValueError as error:
            self.reading.setText(str(error))
        self.on_change()

    def _image(self) -> Image:
        layer, axes = self.layer, self.axes.value.strip().lower()
        if layer is None:
            raise ValueError("Open an image, or try File > Open Sample > ClusterSeg.")
        if not axes:
            raise ValueError(f"Name the axes of shape {layer.data.shape} with the letters t, z, y, x and c.")
        if layer.rgb and not axes.endswith("c"):
            raise ValueError("The layer is RGB, so its axes must end with c.")
        data, *levels = levels_of(layer)
        known = layer.metadata.get("from file", {})
        alpha = layer.rgb and data.shape[-1] == 4
        return as_image(
            Image(data, axes, colour=layer.rgb, alpha=alpha, name=layer.name, levels=tuple(levels), **known)
        )

    def snapshot(self) -> Snapshot:
        image, mask = self._image(), self.mask.value
        placement = Placement.of(self.layer, image.axes)
        others = sorted(self.channels.value, key=self._layers.index)
        if others and "c" in image.axes:
            raise ValueError("The image has channels of its own, so other layers cannot be added to them.")
        names = tuple(layer.name for layer in (self.layer, *others)) if others else image.channel_names
        return Snapshot(
            replace(image, spacing=placement.spacing, unit=placement.unit, channel_names=names),
            placement,
            tuple(map(levels_of, others)),
            placement.unshown(levels_of(mask)[0]) if isinstance(mask, Labels) else None,
            masks.outlines(mask, self.layer, placement) if isinstance(mask, Shapes) else None,
        )

"""The layers that a widget makes. They are known by identity, updated in place, and never paint over the user."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from napari.layers import Labels, Layer
from napari.utils.colormaps import CyclicLabelColormap, DirectLabelColormap

from ..core.colours import class_colour
from ..methods.model import Model
from .panel import Listener
from .source import OURS


class Output(NamedTuple):
    name: str
    kind: str  # labels, image or points
    data: Any
    keywords: dict[str, Any]  # set on every run
    first: dict[str, Any] = {}  # noqa: RUF012 - never changed; set once, and then left to the user


def label_colours(model: Model | None = None) -> Any:
    if model is None or not model.classes:
        return CyclicLabelColormap(colors=["transparent", *map(class_colour, range(1, 97))])
    colours: dict[int | None, str] = {
        number: class_colour(number) for number in range(1, max(model.names) + 9)
    }  # some spare, to paint with
    colours |= {entry.number: "transparent" if entry.hidden else entry.colour for entry in model.classes}
    return DirectLabelColormap(color_dict={None: "white", 0: "transparent", **colours})


class OutputLayers:
    def __init__(self, viewer: Any, listener: Listener, on_edit: Callable[[], None]) -> None:
        self._viewer, self._on_edit = viewer, on_edit
        self._layers: dict[tuple[Any, str], Any] = {}
        self._painted: set[Any] = set()
        listener.listen([viewer.layers.events.removed], self._forget)

    def get(self, image: Any, name: str) -> Any:
        return self._layers.get((image.unique_id, name))

    def is_painted(self, layer: Any) -> bool:
        return layer.unique_id in self._painted

    def show(self, image: Any, outputs: list[Output], in_use: tuple[Any, ...] = ()) -> None:
        """Add or update layers. One that is painted on, or `in_use` as an input, is left to the user."""
        with self._selection_kept():
            for output in outputs:
                layer = self.get(image, output.name)
                if layer is not None and (self.is_painted(layer) or layer in in_use):
                    layer.name = f"{layer.name} ({'edited' if self.is_painted(layer) else 'kept'})"
                    layer.visible = False
                    self._release(layer)
                elif layer is not None and _suits(layer, output):
                    _update(layer, output)
                    continue
                elif layer is not None:
                    self._viewer.layers.remove(layer)
                self._add(image, output)

    def keep_only(self, image: Any, names: list[str]) -> None:
        for (owner, name), layer in list(self._layers.items()):
            if owner == image.unique_id and name not in names and not self.is_painted(layer):
                with self._selection_kept():
                    self._viewer.layers.remove(layer)

    def _add(self, image: Any, output: Output) -> None:
        keywords = {
            "name": f"{image.name} · {output.name}",
            "metadata": {OURS: True},
            **output.first,
            **output.keywords,
        }
        layer = Layer.create(output.data, keywords, output.kind)
        self._layers[image.unique_id, output.name] = layer
        if isinstance(layer, Labels):
            layer.events.paint.connect(self._note_paint)
            layer.events.set_data.connect(self._note_undo)
        self._viewer.layers.append(layer)

    def _note_paint(self, event: Any) -> None:
        self._painted.add(event.source.unique_id)
        self._on_edit()

    def _note_undo(self, event: Any) -> None:
        if self.is_painted(event.source):  # undo and redo have no event of their own
            self._on_edit()

    def _forget(self, event: Any) -> None:
        self._layers = {key: layer for key, layer in self._layers.items() if layer is not event.value}

    def _release(self, layer: Any) -> None:
        del layer.metadata[OURS]
        self._layers = {key: kept for key, kept in self._layers.items() if kept is not layer}

    @contextmanager
    def _selection_kept(self) -> Iterator[None]:
        layers = self._viewer.layers
        selected = set(layers.selection)
        yield
        if set(layers.selection) != selected and (selected := {layer for layer in selected if layer in layers}):
            layers.selection.clear()
            layers.selection.update(selected)


def _suits(layer: Any, output: Output) -> bool:
    """Whether the layer can take the new data in place."""
    pyramid = isinstance(output.data, list)
    same_kind = getattr(layer, "rgb", False) == output.first.get("rgb", False) and not (pyramid or layer.multiscale)
    return same_kind and layer.ndim == len(output.keywords["scale"])


def _update(layer: Any, output: Output) -> None:
    layer.data = output.data
    for name, value in output.keywords.items():
        current = layer.affine.affine_matrix if name == "affine" else getattr(layer, name)
        # Each assignment redraws, so only what changed is set.
        if not (_same_colours(current, value) if name == "colormap" else np.array_equal(current, value)):
            setattr(layer, name, value)


def _same_colours(a: Any, b: Any) -> bool:
    return type(a) is type(b) and str(getattr(a, "color_dict", "")) == str(getattr(b, "color_dict", ""))

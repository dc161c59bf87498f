"""The layers that a widget makes. They are known by identity, updated in place, and never paint over the user."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from napari.layers import Labels, Layer
from napari.utils.colormaps import CyclicLabelColormap, DirectLabelColormap

from ..core.colours import class_colour
from ..model.model import Model
from .panel import Listener
from .source import OURS

_PAINTED = "clusterseg painted"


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
    """What a layer is, and whether it was painted on, is kept in its metadata, so a reopened widget knows it."""

    def __init__(self, viewer: Any, owner: str, listener: Listener, on_edit: Callable[[], None]) -> None:
        self._viewer, self._owner, self._listener, self._on_edit = viewer, owner, listener, on_edit
        self._watched: set[Any] = set()

    def get(self, image: Any, name: str) -> Any:
        return self._of(image).get(name)

    def show(self, image: Any, output: Output, in_use: Any = None, beneath: Any = None) -> Any:
        """Add or update a layer. One that is painted on, or `in_use` as an input, is left to the user."""
        layer = self.get(image, output.name)
        with self._selection_kept():
            if layer is not None and (_PAINTED in layer.metadata or layer is in_use):
                _leave_to_user(layer)
            elif layer is not None and _suits(layer, output):
                _update(layer, output)
                return self._watch(layer)
            elif layer is not None:
                self._viewer.layers.remove(layer)
            identity = {OURS: (self._owner, str(image.unique_id), output.name)}
            keywords = {
                "name": f"{image.name} · {output.name}",
                "metadata": identity,
                **output.first,
                **output.keywords,
            }
            layers, layer = self._viewer.layers, Layer.create(output.data, keywords, output.kind)
            layers.insert(len(layers) if beneath is None else layers.index(beneath), layer)
            return self._watch(layer)

    def remove(self, image: Any, name: str) -> None:
        if (layer := self.get(image, name)) is not None and _PAINTED not in layer.metadata:
            with self._selection_kept():
                self._viewer.layers.remove(layer)

    def keep_only(self, image: Any, names: list[str]) -> None:
        for name, layer in self._of(image).items():
            if name not in names and layer.multiscale:  # a store, which took long to write
                _leave_to_user(layer)
            elif name not in names:
                self.remove(image, name)

    def _of(self, image: Any) -> dict[str, Any]:
        marks = ((layer.metadata.get(OURS, ()), layer) for layer in self._viewer.layers)
        return {mark[2]: layer for mark, layer in marks if mark[:2] == (self._owner, str(image.unique_id))}

    def _watch(self, layer: Any) -> Any:
        if isinstance(layer, Labels) and layer.unique_id not in self._watched:
            self._watched.add(layer.unique_id)
            layer.events.paint.connect(_mark_painted)
            # Undo and redo have no event of their own.
            self._listener.listen([layer.events.paint, layer.events.set_data], self._edited)
        return layer

    def _edited(self, event: Any) -> None:
        if event.type == "paint" or _PAINTED in event.source.metadata:
            self._on_edit()

    @contextmanager
    def _selection_kept(self) -> Iterator[None]:
        layers = self._viewer.layers
        selected = set(layers.selection)
        yield
        if set(layers.selection) != selected and (selected := {layer for layer in selected if layer in layers}):
            layers.selection.clear()
            layers.selection.update(selected)


def _leave_to_user(layer: Any) -> None:
    layer.name = f"{layer.name} ({'edited' if layer.metadata.pop(_PAINTED, False) else 'kept'})"
    layer.visible = False
    del layer.metadata[OURS]


def _mark_painted(event: Any) -> None:
    event.source.metadata[_PAINTED] = True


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

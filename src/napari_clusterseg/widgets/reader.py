"""Open images with their spacing, and our label files on the image that they came from."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import napari
import numpy as np

from ..core.axes import among, arranged
from ..core.image import Image, as_image, unloaded
from ..io.formats import can_read
from ..io.read import read
from ..io.units import METRES
from .geometry import Placement, axes_of
from .outputs import label_colours


def get_reader(path: str | list[str]) -> Callable[[str], list[tuple]] | None:
    if not isinstance(path, str):
        return None
    folder = Path(path)
    return None if folder.is_dir() and not can_read(folder) else read_layers


def read_layers(path: str) -> list[tuple]:
    image = as_image(read(path))
    is_labels = image.name.endswith(".labels")
    if is_labels and (layer := _on_open_image(image)):
        return [layer]
    if image.alpha and not image.colour:  # napari has no layer for grey with alpha
        image = replace(
            image, data=np.asarray(image.data).take((0, 0, 0, 1), image.axes.index("c")), colour=True, levels=()
        )
    order = "".join(axis for axis in ("tzyxc" if image.colour else "ctzyx") if axis in image.axes)
    axes = order.removesuffix("c")
    unit = image.unit if image.unit in METRES else "pixel"
    keywords = {
        "name": image.name,
        "scale": image.along(axes, image.spacing, 1.0),
        "translate": image.along(axes, image.origin, 0.0),
        "units": [unit if axis in "zyx" else "pixel" for axis in axes],
        "axis_labels": tuple(axes),
    }
    data = _levels(image, lambda level: _in_order(level, image.axes, order))
    if is_labels:
        return [(data, keywords | {"colormap": label_colours()}, "labels")]
    origin = image.along(among(axes, "zyx"), image.origin, 0.0)
    known = {"channel_names": image.channel_names, "header": {**image.header, "axes": image.axes}, "origin": origin}
    return [(data, keywords | {"rgb": image.colour, "metadata": {"from file": known}}, "image")]


def _levels(image: Image, convert: Callable[[Any], Any]) -> Any:
    return [convert(level) for level in (image.data, *image.levels)] if image.levels else convert(image.data)


def _in_order(array: Any, axes: str, order: str) -> Any:
    return array if axes == order else arranged(unloaded(array), axes, order)


def _on_open_image(labels: Image) -> tuple | None:
    """The labels with the geometry of the open layer that they are named after, however that was read."""
    viewer, stem = napari.current_viewer(), labels.name.removesuffix(".labels")
    for layer in viewer.layers if viewer else ():
        if hasattr(layer, "rgb") and layer.name.removesuffix(".ome") == stem and (axes := axes_of(layer)):
            placement = Placement.of(layer, axes)
            lengths = {axis: n for axis, n in zip(placement.axes, placement.shape, strict=True) if axis != "c"}
            if lengths == dict(zip(labels.axes, labels.shape, strict=True)):
                keywords = placement.keywords() | {"name": labels.name, "colormap": label_colours()}
                return (_levels(labels, partial(placement.shown, axes=labels.axes)), keywords, "labels")
    return None

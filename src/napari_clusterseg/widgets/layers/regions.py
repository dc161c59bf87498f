"""Named regions, from a layer of shapes or labels, and from a file to such a layer."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels, Shapes

from .geometry import meeting, outlines, to_pixels
from .images import ImageLayers

if TYPE_CHECKING:
    from ...core.regions import Regions

NAME = "name"  # the feature that names a shape
_INK = "#e0218a"  # shows on glass and on a dark field


def region_names(shapes: Shapes) -> list[str]:
    """A shape without a name is numbered."""
    names = shapes.features[NAME].to_numpy(object, na_value="") if NAME in shapes.features else [""] * len(shapes.data)
    return [str(name).strip() or f"region {number}" for number, name in enumerate(names, 1)]


def regions_of(layer: Labels | Shapes, entry: ImageLayers) -> "Regions":
    from ...core.regions import Regions  # with shapely
    from ..controller.polygons import polygon_regions

    if isinstance(layer, Shapes):
        polygons, names = outlines(layer, entry.layer, entry.geometry), region_names(layer)
        return polygon_regions(list(polygons.values()), [names[number] for number in polygons], entry.source().image)
    return Regions.of_labels(meeting(layer, entry.layer, entry.source().image))


def add_shapes(viewer: ViewerModel, corners: list, kinds: list[str], names: list[str], **keywords: object) -> Shapes:
    """A layer of named outlines."""
    style = {"face_color": "transparent", "edge_color": _INK, "text": {"string": NAME, "color": _INK}}
    return viewer.add_shapes(corners, shape_type=kinds or "polygon", features={NAME: names}, **style | keywords)


def load_regions(viewer: ViewerModel, entry: ImageLayers, path: str) -> Shapes:
    """The regions of a GeoJSON or ImageJ file as shapes on the image, on every plane."""
    from ...io.regions import read_regions

    names, corners = zip(*read_regions(path).polygons(), strict=True)
    geometry, flat = entry.geometry, Shapes(ndim=2, units=entry.layer.units[-2:])
    if geometry.axes[-2:] not in ("yx", "xy"):
        raise ValueError("Outlines from a file lie along rows and columns, and those are not the axes on screen.")
    order, width = slice(None, None, 1 if geometry.axes.endswith("x") else -1), max(geometry.shape[-2:]) / 400
    placed = [
        to_pixels(np.pad(one[:, order], ((0, 0), (entry.layer.ndim - 2, 0))), entry.layer, flat) for one in corners
    ]
    keywords = {"name": Path(path).stem, "units": flat.units, "edge_width": width * abs(entry.layer.scale[-1])}
    return add_shapes(viewer, placed, ["polygon"] * len(placed), list(names), **keywords)

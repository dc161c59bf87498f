"""Open images with their spacing, scans in patient space, label files on their image, and projects."""

from collections.abc import Callable
from dataclasses import replace
from itertools import permutations
from pathlib import Path
from typing import Any

import napari
import numpy as np
from napari.layers import Image as ImageLayer
from napari.utils.notifications import show_info

from ..core.axes import among
from ..core.geometry import as_labels, extent, grid_map
from ..core.image import Image, as_image
from ..core.units import conversion
from ..io.formats import can_read
from ..io.read import list_series, load
from ..model.model import Class
from ..project.file import SUFFIX
from .layers.geometry import FROM_FILE, FileOrigin, LayerGeometry, axes_of, image_of
from .layers.sides import mark_sides
from .layers.style import class_colours, region_colours

LayerData = tuple[Any, ...]

MOST_SERIES = 16  # of a file with more, such as a plate, only the first are opened
# The viewer's axes run to the feet, the back and the patient's left, so that napari's own views are a radiologist's.
_TO_VIEWER = np.diag([-1.0, 1, 1, 1])
_SIDES = ("SI", "AP", "RL")


def get_reader(path: str | list[str]) -> Callable[[str], list[LayerData]] | None:
    if not isinstance(path, str):
        return None
    return open_project if Path(path).suffix.lower() == SUFFIX else read_layers if can_read(path) else None


def open_project(path: str) -> list[LayerData]:
    from ..methods.incomplete_kmeans import IncompleteKMeans
    from .demo import open_workspace
    from .layers.session import Session

    if (viewer := napari.current_viewer()) is None:
        raise ValueError("A project opens in a napari window, and there is none.")
    Session.of(viewer, IncompleteKMeans()).projects.open(path)
    open_workspace(viewer)
    return [(None,)]  # napari's way to say that a reader has nothing more to add


def read_layers(path: str | Path) -> list[LayerData]:
    """A layer for each image in a file or folder."""
    found = list_series(path := Path(path))
    images = [as_image(load(path, one, n if len(found) > 1 else None)) for n, one in enumerate(found[:MOST_SERIES])]
    notes = [note for image in images for note in image.notes]
    if len(found) > MOST_SERIES:
        notes.append(f"{path.name} holds {len(found)} images, and these are the first. A batch takes them all.")
    if viewer := napari.current_viewer():
        if notes:
            show_info(" ".join(dict.fromkeys(notes)))
        if any(image.patient for image in images):
            mark_sides(viewer)
    layers = list(map(layer_of, images))
    return [
        (data, keywords | {"visible": n == len(layers) - 1}, kind)
        for n, (data, keywords, kind) in enumerate(layers[::-1])
    ]


def layer_of(image: Image) -> LayerData:
    is_labels = image.name.endswith((".labels", ".objects")) or bool(image.header.get("labels"))
    if is_labels:
        image = as_labels(image, f"file {image.name}")
        if layer := _on_open_image(image):
            return layer
    if image.alpha and not image.colour:  # napari has no layer for grey with alpha
        image = replace(
            image, data=np.asarray(image.data).take((0, 0, 0, 1), image.axes.index("c")), colour=True, levels=()
        )
    space, scale, translate, sides = _in_patient_space(image) if image.patient else _as_stored(image)
    image = image.transposed(among(f"t{space}c" if image.colour else f"ct{space}", image.axes))
    leading = image.axes[: image.axes.index(space[0])]
    scale, translate = (1.0,) * len(leading) + scale, (0.0,) * len(leading) + translate
    has_unit = image.unit and conversion(image.unit, "m") and (image.spacing or image.plane_spacing)
    origin = FileOrigin(image, scale, translate, ("  ",) * len(leading) + sides if sides else ())
    keywords = {
        "name": image.name,
        "scale": scale,
        "translate": translate,
        "units": ["pixel"] * len(leading) + [image.unit if has_unit else "pixel"] * len(space),
        "axis_labels": (*leading, *"zyx"[-len(space) :]),
        "metadata": {FROM_FILE: origin},
    }
    if is_labels:
        return _levels(image), keywords | _colours(image), "labels"
    return _levels(image), keywords | {"rgb": image.colour}, "image"


Placing = tuple[str, tuple[float, ...], tuple[float, ...], tuple[str, ...]]


def _as_stored(image: Image) -> Placing:
    """The axes of space in the viewer's order, with their scale, their offset and, of a patient, their sides."""
    space = among("zyx", image.axes)
    lengths = dict(zip("yx", image.plane_spacing or (), strict=False))
    lengths |= zip(image.spatial_axes, image.spacing or (), strict=False)
    scale = tuple(lengths.get(axis, min(lengths.values(), default=1.0)) for axis in space)
    return space, scale, image.along(space, image.origin, 0.0), ()


def _in_patient_space(image: Image) -> Placing:
    """Each axis along the patient's nearest, mirrored by a negative scale so that voxels keep their coordinates.

    napari cannot slice a slanted volume, so one is straightened about its middle.
    """
    affine, columns = _TO_VIEWER @ image.affine, ["zyx".index(axis) for axis in image.spatial_axes]
    directions = np.abs(affine[:3, columns]) / np.linalg.norm(affine[:3, columns], axis=0)
    rows = max(permutations(range(3), len(columns)), key=lambda rows: directions[rows, range(len(columns))].sum())
    middle = (extent(image) - 1) / 2
    centre, placed = affine[:3] @ (*middle, 1), []
    for row, column, length in sorted(zip(rows, columns, image.spacing or (1.0,) * len(rows), strict=True)):
        scale = float(np.copysign(length, affine[row, column]))
        placed.append(
            ("zyx"[column], scale, float(centre[row] - scale * middle[column]), _SIDES[row][:: int(np.sign(scale))])
        )
    letters, scales, offsets, sides = zip(*placed, strict=True)
    return "".join(letters), scales, offsets, sides


def _levels(image: Image) -> Any:
    return [image.data, *image.levels] if image.levels else image.data


def _colours(labels: Image) -> dict[str, object]:
    names, colours = labels.header.get("classes", {}), labels.header.get("colours", {})
    classes = [Class.numbered(number) for number in names if 0 < number < 256]
    classes = [entry.replace(colour=colours.get(entry.number, entry.colour)) for entry in classes]
    if not classes or len(classes) < len(names):
        return {"colormap": region_colours()}
    features = {"index": list(names), "name": list(names.values())}
    return {"colormap": class_colours(tuple(classes)), "features": features}


def _on_open_image(labels: Image) -> LayerData | None:
    """The labels with the geometry of the open layer that they are named after, however that was read."""
    viewer, stem = napari.current_viewer(), labels.name.rpartition(".")[0]
    for layer in viewer.layers if viewer else ():
        if isinstance(layer, ImageLayer) and layer.name.removesuffix(".ome") == stem and (axes := axes_of(layer)):
            image, geometry = image_of(layer, axes), LayerGeometry.of(layer, axes)
            matrix = grid_map(labels, image) if labels.patient and image.patient else None
            lengths = [dict(zip(one.label_axes, one.label_shape, strict=True)) for one in (image, labels)]
            if lengths[0] == lengths[1] and (matrix is None or (matrix == np.eye(4)).all()):
                turned = labels.transposed(image.label_axes)
                levels = [geometry.to_layer(level) for level in (turned.data, *turned.levels)]
                keywords = geometry.keywords() | {"name": labels.name} | _colours(labels)
                return levels if turned.levels else levels[0], keywords, "labels"
    return None

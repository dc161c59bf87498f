"""Between layers and arrays: a layer's axes and spacing, and where other layers fall on it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels, Layer, Shapes
from napari.utils.transforms import CompositeAffine
from numpy.lib.stride_tricks import as_strided

from ...core.axes import among, arranged
from ...core.geometry import in_unit
from ...core.image import Image, as_array, as_image, unloaded
from ...core.units import conversion, short_unit
from ..controller.window import Window

FROM_FILE = "clusterseg file"  # the metadata key of a FileOrigin

_LETTERS = {"time": "t", "frame": "t", "channel": "c", "depth": "z", **{letter: letter for letter in "tzyxc"}}
_TURN = np.linspace(0, 2 * np.pi, 96, endpoint=False)[:, None]
_COMPOSED = ("scale", "translate", "rotate", "shear")


class FileOrigin(NamedTuple):
    """What our reader knew of a layer: its image, in the layer's order of axes, and where the layer was put."""

    image: Image
    scale: tuple[float, ...]
    translate: tuple[float, ...]
    sides: tuple[str, ...] = ()  # of a scan, the sides of the patient at the start and the end of each axis of space


def levels_of(layer: Layer) -> list[Any]:
    return [as_array(level) for level in (layer.data if layer.multiscale else [layer.data])]


def matrix_of(layer: Layer) -> np.ndarray:
    """From the layer's pixels to the viewer's world."""
    composed = CompositeAffine(**{name: getattr(layer, name) for name in _COMPOSED})
    return layer.affine.affine_matrix @ composed.affine_matrix


def origin_of(layer: Layer) -> FileOrigin | None:
    origin = layer.metadata.get(FROM_FILE)
    return origin if origin and origin.image.shape == tuple(layer.data.shape) else None


def _lies_as_read(layer: Layer) -> bool:
    if (origin := origin_of(layer)) is None:
        return False
    same_unit = short_unit(str(layer.units[-1])) in (None, short_unit(origin.image.unit))
    as_read = CompositeAffine(origin.scale, origin.translate).affine_matrix
    return same_unit and np.allclose(matrix_of(layer), as_read)


def axes_of(layer: Layer) -> str:
    """From the layer's file, its axis labels or else its number of axes. Empty where that is too much to guess."""
    if origin := origin_of(layer):
        return origin.image.axes
    axes = "".join(_LETTERS.get(str(label).lower(), "") for label in layer.axis_labels)
    if len(set(axes)) != layer.ndim or not set("yx") <= set(axes):
        axes = "tzyx"[-layer.ndim :] if layer.ndim <= 4 else ""
    return axes + "c" * bool(axes and getattr(layer, "rgb", False))


def image_of(layer: Layer, axes: str) -> Image:
    """The layer's pixels under these axis letters, with its spacing and all that is known of its file."""
    rgb = getattr(layer, "rgb", False)
    if not axes:
        raise ValueError(f"Name the axes of shape {layer.data.shape} with the letters t, z, y, x and c.")
    if rgb and not axes.endswith("c"):
        raise ValueError("The layer is RGB, so its axes must end with c.")
    data, *levels = levels_of(layer)
    origin = origin_of(layer)
    image = origin.image if origin else Image(data, colour=rgb, alpha=rgb and data.shape[-1] == 4)
    image = as_image(replace(image, data=data, levels=tuple(levels), name=layer.name), axes)
    image = replace(image, colour=image.colour and rgb)
    if _lies_as_read(layer):
        return image
    geometry = LayerGeometry.of(layer, axes)
    if geometry.unit and conversion(image.unit, geometry.unit):
        image = in_unit(image, geometry.unit)
    unscaled = image.spacing and (1.0,) * len(image.spacing)
    return as_image(replace(image, unit=geometry.unit), spacing=geometry.spacing or unscaled)


def _converted(lengths: Sequence[float], units: Sequence[Any], wanted: Sequence[Any]) -> list[float]:
    pairs = zip(lengths, units, wanted, strict=True)
    return [n * (conversion(str(unit), str(to)) or 1) for n, unit, to in pairs]


def to_pixels(points: np.ndarray, source: Layer, target: Layer) -> np.ndarray:
    """Rows in the data coordinates of layer `source`, in those of `target`, on the last axes that both have."""
    shared, forth, back = min(source.ndim, target.ndim), matrix_of(source), np.linalg.inv(matrix_of(target))
    world = np.reshape(points, (-1, source.ndim)) @ forth[:-1, :-1].T + forth[:-1, -1]
    world = world[:, -shared:] * _converted([1.0] * shared, source.units[-shared:], target.units[-shared:])
    return world @ back[-shared - 1 : -1, -shared - 1 : -1].T + back[-shared - 1 : -1, -1]


def _label_names(layer: Layer) -> dict[int, str]:
    """From the feature `name`, which our reader fills with those of a label file."""
    if not isinstance(layer, Labels) or "name" not in (table := layer.features):
        return {}
    return dict(zip(table.get("index", table.index).tolist(), map(str, table["name"]), strict=True))


def meeting(other: Layer, layer: Layer, image: Image) -> Image:
    """Another layer's pixels, placed so that they meet `image`, which is `layer`'s, where the viewer shows them."""
    data, rgb = levels_of(other)[0], getattr(other, "rgb", False)
    if other.ndim > layer.ndim:
        raise ValueError(f"{other.name!r} has shape {data.shape}, with more axes than the image's {image.shape}.")
    axes = image.axes[: layer.ndim][-other.ndim :]
    own = origin_of(other)
    if own and own.image.patient and image.patient and _lies_as_read(other) and _lies_as_read(layer):
        return replace(own.image, data=data, name=other.name)  # a slanted scan is shown straightened
    plain = Image(data, axes + "c" * rgb, alpha=rgb and data.shape[-1] == 4, colour=rgb, name=other.name)
    plain = replace(
        plain, channel_names=own.image.channel_names if own else (), header={"classes": _label_names(other)}
    )
    if isinstance(other, Labels) and "c" in axes:  # painted on any channel
        plain = plain.with_labels(unloaded(data).max(axis=axes.index("c")))
    if "z" in image.axes and "z" not in axes:  # the viewer shows it on every plane
        repeated = np.broadcast_to(unloaded(plain.data), (image.length("z"), *plain.shape))
        plain = replace(plain, data=repeated, axes="z" + plain.axes)
    if all(np.allclose(matrix_of(one), np.eye(one.ndim + 1)) for one in (other, layer)):
        return plain  # nobody has placed either, so their shapes must agree
    corner, *ends = to_pixels(np.vstack([np.zeros(other.ndim), np.eye(other.ndim)]), other, layer)
    spatial = [axes.index(axis) for axis in among("zyx", axes)]
    rows, matrix = ["zyx".index(axes[index]) for index in spatial], np.eye(4)
    matrix[np.ix_(rows, rows)] = (np.array(ends) - corner).T[np.ix_(spatial, spatial)]
    matrix[rows, 3] = corner[spatial]
    return replace(plain, to_world=image.affine @ matrix, unit=image.unit, patient=image.patient)


@dataclass(frozen=True, eq=False)
class LayerGeometry:
    """How labels lie on an image layer."""

    axes: str  # of the layer, without the colours of an RGB one
    shape: tuple[int, ...]
    transform: dict[str, Any]
    spacing: tuple[float, ...] | None
    unit: str | None

    @classmethod
    def of(cls, layer: Layer, axes: str) -> "LayerGeometry":
        axes = axes[: layer.ndim]
        transform = {name: getattr(layer, name) for name in (*_COMPOSED, "units", "axis_labels")}
        transform["affine"] = layer.affine.affine_matrix.copy()
        unit = layer.units[axes.index("x")]
        lengths = _converted(np.linalg.norm(matrix_of(layer)[:-1, :-1], axis=0), layer.units, [unit] * layer.ndim)
        spacing = tuple(float(f"{length:.10g}") for length, axis in zip(lengths, axes, strict=True) if axis in "zyx")
        name, shape = short_unit(str(unit)), tuple(map(int, layer.level_shapes[0][: layer.ndim]))
        return cls(axes, shape, transform, spacing if name or set(spacing) != {1} else None, name)

    @property
    def label_axes(self) -> str:
        return self.axes.replace("c", "")

    @property
    def shown_axes(self) -> str:
        """napari aligns axes from the right, so only a leading channel axis can be left out."""
        return self.axes.removeprefix("c")

    @property
    def marker_size(self) -> float:
        return max(3.0, max(self.shape[-2:]) / 60)

    def keywords(self, window: Window | None = None) -> dict[str, Any]:
        """The geometry of a layer that covers the image, or a window of it."""
        return self.keywords_of(window.start, window.step) if window else self.keywords_of((), ())

    def keywords_of(self, start: Sequence[float], step: Sequence[float]) -> dict[str, Any]:
        """The geometry of labels that begin at pixel `start`, and whose pixels span `step` of the image's."""
        first, factors = (
            np.array([dict(zip(self.label_axes, values, strict=False)).get(axis, default) for axis in self.axes])
            for values, default in ((start, 0.0), (step, 1.0))
        )
        moved = dict(self.transform)
        moved["translate"] = CompositeAffine(**{name: moved[name] for name in _COMPOSED})(first + (factors - 1) / 2)
        moved["scale"] = moved["scale"] * factors
        if self.shown_axes == self.axes:
            return moved
        dropped = len(self.axes) - 1
        return {
            name: value[1:, 1:] if np.ndim(value) == 2 else value[dropped if name == "shear" else 1 :]
            for name, value in moved.items()
        }

    def to_layer(self, labels: Any) -> Any:
        """Labels, perhaps with colours after them, in a layer's axes. Along a channel axis they repeat, uncopied."""
        if "c" not in self.shown_axes:
            return labels
        axis = self.shown_axes.index("c")
        labels = unloaded(labels)[(slice(None),) * axis + (None,)]
        shape = (*labels.shape[:axis], self.shape[self.axes.index("c")], *labels.shape[axis + 1 :])
        repeated = np.broadcast_to(labels, shape)
        return as_strided(labels, shape, repeated.strides) if isinstance(labels, np.ndarray) else repeated

    def from_layer(self, data: Any) -> Any:
        """The reverse of `to_layer`."""
        has_channels = "c" in self.shown_axes and data.ndim == len(self.shown_axes)
        return arranged(data, self.shown_axes, self.label_axes) if has_channels else data

    def to_layer_points(self, points: np.ndarray, axes: str = "") -> np.ndarray:
        """Points of the labels, with the columns of a layer of ours or of `axes`. They lie on the first channel."""
        points, axes = np.reshape(points, (-1, len(self.label_axes))), axes or self.shown_axes
        return np.insert(points, axes.index("c"), 0, axis=1) if "c" in axes else points

    def from_layer_points(self, points: np.ndarray) -> np.ndarray:
        """Points on the layer's last axes, without the column of a channel axis."""
        return points[:, [axis != "c" for axis in self.axes[-points.shape[1] :]]]


def place_layer(layer: Layer, keywords: dict[str, Any]) -> None:
    """Each assignment redraws, so only what has changed is set."""
    for name, value in keywords.items():
        if not np.array_equal(layer.affine.affine_matrix if name == "affine" else getattr(layer, name), value):
            setattr(layer, name, value)


def outlines(shapes: Shapes, layer: Layer, geometry: LayerGeometry) -> dict[int, np.ndarray]:
    """The closed shapes, by their place in the Shapes layer, as polygons in the pixels of the image `layer`."""
    found = {}
    for number, (corners, kind) in enumerate(zip(shapes.data, shapes.shape_type, strict=True)):
        if kind == "ellipse":
            across, down = (corners[1] - corners[0]) / 2, (corners[3] - corners[0]) / 2
            corners = corners.mean(axis=0) + np.cos(_TURN) * across + np.sin(_TURN) * down
        if kind not in ("line", "path"):
            found[number] = geometry.from_layer_points(to_pixels(corners, shapes, layer))
    if not found:
        raise ValueError(f"{shapes.name!r} is empty: draw a rectangle, an ellipse or a polygon in it.")
    return found


def view_of(viewer: ViewerModel, layer: Layer, geometry: LayerGeometry) -> Window:
    """The part of an image layer that is on screen."""
    shape, dims = np.array(geometry.shape), viewer.dims
    level = int(layer.data_level) if layer.multiscale else 0
    start = np.clip(np.rint(layer.world_to_data(dims.point)), 0, shape - 1).astype(int)
    stop = start + 1
    shown = [axis for displayed in dims.displayed if (axis := displayed - dims.ndim + layer.ndim) >= 0]
    for axis in shown:
        first, last = (layer.corner_pixels[:, axis] + (0, 1)) * layer.downsample_factors[level][axis]
        is_known = len(shown) == 2 and np.ptp(layer.corner_pixels[:, axis]) > 0 and first < shape[axis]
        start[axis], stop[axis] = (max(0, first), min(shape[axis], round(last))) if is_known else (0, shape[axis])
    start, stop = geometry.from_layer_points(np.array([start, stop])).tolist()
    return Window(geometry.label_axes, tuple(start), tuple(stop), (1,) * len(start))


def look_at(viewer: ViewerModel, layer: Layer, geometry: LayerGeometry, place: np.ndarray) -> None:
    """Put a pixel of the labels in the middle of the view, on the channel that is showing."""
    dims, pixel = viewer.dims, dict(zip(geometry.label_axes, place, strict=True))
    here = layer.world_to_data(dims.point)
    world = layer.data_to_world([pixel.get(axis, now) for axis, now in zip(geometry.axes, here, strict=True)])
    dims.set_point(range(dims.ndim - len(world), dims.ndim), world)
    viewer.scene.camera.center = [dims.point[axis] for axis in dims.displayed]

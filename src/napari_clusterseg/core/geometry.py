"""Where images lie, and how one is brought onto the grid of another.

The world's axes are z, y and x, in that order. In a patient they point to the head, the back and the left, as in DICOM.
"""

from dataclasses import replace

import numpy as np

from .axes import among, arranged
from .image import Image, Pixels, as_array, unloaded
from .resampling import Resampled, corners
from .units import conversion

# From a file's (x, y, z, 1) to the world's (z, y, x, 1), by where the file's three axes point.
LPS = np.eye(4)[[2, 1, 0, 3]]
RAS = LPS @ np.diag([-1.0, -1, 1, 1])
LAS = LPS @ np.diag([1.0, -1, 1, 1])

_SAME_PLACE = 0.02  # of a pixel, anywhere in the image; headers round positions, some to six digits


def extent(image: Image) -> np.ndarray:
    return np.array([image.length(axis) for axis in "zyx"])


def spacing_of(affine: np.ndarray, spatial_axes: str) -> tuple[float, ...]:
    """Lengths whose product is a pixel's volume: of slanted planes, z is the distance between them."""
    x, y, z = np.abs(np.diag(np.linalg.qr(affine[:3, 2::-1], mode="r")))
    return tuple(float(f"{length:.7g}") for length in map({"x": x, "y": y, "z": z}.__getitem__, spatial_axes))


def grid_map(source: Image, image: Image) -> np.ndarray | None:
    """The matrix from the (z, y, x, 1) of `image` to that of `source`. None where they can meet only by shape."""
    factor, same_shape = conversion(image.unit, source.unit), (extent(source) == extent(image)).all()
    if factor is None or not source.axes:
        return None
    flat = min(source.length("z"), image.length("z")) == 1 and not (source.patient and image.patient)
    if flat and source.length("z") != image.length("z") and "z" not in among(source.axes, image.axes):
        return None
    both_placed = source.positioned and image.positioned and source.patient == image.patient
    # An image that states no position lies at the origin, as do the levels of its pyramid.
    if both_placed or (source.positioned and not same_shape and (image.positioned or not source.patient)):
        matrix = np.linalg.solve(source.affine, np.diag([factor, factor, factor, 1]) @ image.affine)
    elif source.unit and source.spacing and image.spacing and not same_shape:
        # Without positions, only two views of the same field can be laid on each other.
        steps = factor * np.divide(image.along("zyx", image.spacing, 1.0), source.along("zyx", source.spacing, 1.0))
        steps[0] = 1 if flat else steps[0]
        if (np.abs(steps * extent(image) - extent(source)) > np.maximum(steps, 1)).any():
            return None
        matrix = np.diag([*steps, 1])
        matrix[:3, 3] = (steps - 1) / 2
    else:
        return None
    if flat and source.length("z") == image.length("z"):
        matrix[0] = 1, 0, 0, 0
    error = np.abs(matrix - matrix.round()) * (*extent(image), 1)
    rounded = np.where(error < _SAME_PLACE, matrix.round(), matrix)
    return rounded if np.count_nonzero(rounded[:3, :3]) == 3 else matrix


def on_grid(source: Pixels, image: Image, what: str = "mask", *, linear: bool = False) -> Image:
    """`source` on the pixels of `image`, under its axis letters. What is lazy stays so.

    Two Images with known positions meet where they lie, and anything else by its shape. Labels take the nearest value,
    and 0 where `source` does not reach. With `linear`, `source` holds intensities and keeps its channels: they are
    interpolated, and NaN where it does not reach. One without time serves every frame. Errors call it `what`.
    """
    if not isinstance(source, Image):
        source = Image(source)
    source = replace(source, data=as_array(source)) if linear else as_labels(source, what)
    source = _without_spare_axes(source, image)
    matrix = grid_map(source, image)
    if matrix is not None and source.length("t") not in (1, image.length("t")):
        if _axes_by_shape(source, image) is None:
            raise ValueError(f"The {what} has {source.length('t')} frames, but the image has {image.length('t')}.")
        matrix = None
    if matrix is None or ((matrix == np.eye(4)).all() and (extent(source) == extent(image)).all()):
        data, axes = source.data, _axes_by_shape(source, image)
    else:
        _check_overlap(source, image, matrix, what)
        axes = "".join(a for a in image.label_axes if a != "t" or source.length("t") > 1) + among(source.axes, "c")
        shape = tuple((source if axis == "c" else image).length(axis) for axis in axes)
        data = Resampled(source.data, source.axes, matrix, axes, shape, linear)
        if not (source.lazy or image.lazy):
            data = np.asarray(data)
    if axes is None:
        raise ValueError(
            f"The {what} has shape {source.shape}, but the image, read as {image.axes!r}, needs {image.label_shape}."
        )
    spatial = among(axes, "zyx")
    return replace(
        source,
        data=data,
        axes=axes,
        spacing=image.spacing and image.along(spatial, image.spacing, 1.0),
        origin=image.origin and image.along(spatial, image.origin, 0.0),
        unit=image.unit,
        to_world=image.to_world,
        patient=image.patient,
        levels=(),
    )


def as_labels(image: Image, what: str = "mask") -> Image:
    """A mask or label image. A palette gives its numbers, and grey saved as colour gives the grey."""
    if (stored := image.header.get("stored")) is not None and tuple(stored.shape) == image.label_shape:
        return image.with_labels(stored)
    image = replace(image, data=as_array(image))
    if "c" not in image.axes:
        return image
    channels = np.moveaxis(unloaded(image.data), image.axes.index("c"), 0)
    if image.alpha:
        channels = np.where(channels[-1] > 0, channels[:-1], 0)
    if len(channels) > 1 and (channels != channels[0]).any():
        raise ValueError(
            f"The {what} is in colour, so its classes have no numbers. Save it as a grey or palette image."
        )
    return image.with_labels(channels[0])


def _without_spare_axes(source: Image, image: Image) -> Image:
    """Without a single frame, which serves every frame anyway, or a single plane where the image has no depth."""
    spare = "t" if source.patient or "z" in image.axes else "tz"
    kept = "".join(axis for axis in source.axes if axis not in spare or source.length(axis) > 1)
    return source if kept == source.axes else source.transposed(kept)


def _axes_by_shape(source: Image, image: Image) -> str | None:
    channels = source.axes.find("c")
    shape = tuple(length for index, length in enumerate(source.shape) if index != channels)
    options, own = [image.label_axes, image.spatial_axes], source.label_axes
    if own and all(axis in own or image.length(axis) == 1 for axis in image.spatial_axes):
        # Its own letters come first, unless it is of the image's format, whose letters the user may have changed.
        alike = source.header.get("path") and source.header.get("format") == image.header.get("format")
        options.insert(2 if alike else 0, own)
    axes = next((axes for axes in options if shape == tuple(map(image.length, axes))), None)
    return axes if axes is None or channels < 0 else f"{axes[:channels]}c{axes[channels:]}"


def _check_overlap(source: Image, image: Image, matrix: np.ndarray, what: str) -> None:
    shares = []
    for one, other, mapping in ((image, source, matrix), (source, image, np.linalg.inv(matrix))):
        low, high = corners(mapping, (-0.5,) * 3, extent(one) - 0.5) + 0.5
        shares.append(np.prod((np.minimum(high, extent(other)) - np.maximum(low, 0)).clip(0) / (high - low)))
    if min(shares) == 0:
        raise ValueError(f"The {what} does not overlap the image: it spans {_span(source)}, the image {_span(image)}.")
    # Programs that drop a scan's position write the identity in its place.
    unplaced = any((source.affine == blank @ LPS).all() for blank in (RAS, LPS))
    if source.patient and unplaced and (extent(source) == extent(image)).all() and shares[1] < 0.5:
        raise ValueError(
            f"The {what} has the image's shape, but seems to have lost its position: most of it does not overlap the "
            "image. Save it with the image's affine."
        )


def _span(image: Image) -> str:
    low, high = corners(image.affine, (-0.5,) * 3, extent(image) - 0.5)
    spans = (f"{axis} {a:.5g} to {b:.5g}" for axis, a, b in zip("zyx", low, high, strict=True))
    return f"{', '.join(spans)} {image.unit or ''}".strip()


def in_unit(image: Image, unit: str) -> Image:
    """The image with its lengths converted. Where it had no unit, they are taken to be in this one."""
    if (factor := conversion(image.unit, unit) if image.unit else 1.0) is None:
        raise ValueError(f"Cannot convert the image's {image.unit} to {unit}.")

    def scaled(lengths: tuple[float, ...] | None) -> tuple[float, ...] | None:
        return lengths and tuple(factor * length for length in lengths)

    return replace(
        image,
        unit=unit,
        spacing=scaled(image.spacing),
        origin=scaled(image.origin),
        plane_spacing=scaled(image.plane_spacing),
        to_world=None if image.to_world is None else np.diag([factor, factor, factor, 1]) @ image.to_world,
    )


def scan_layout(labels: Image, convention: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Labels as a scan's file holds them, three axes of space first, and their affine to `convention`.

    The axes are in the order of the scan that the labels came from, even where the user has renamed them.
    """
    order = labels.header.get("scan axes", "")
    if not set(labels.label_axes) <= set(order):
        order = "xyzt"
    order = order[:3] + among(order[3:].replace("c", ""), labels.axes) + among("c", labels.axes)
    spare = (axis for axis in "xyz" if axis not in order[:3])
    columns = ["zyx".index(axis if axis in "zyx" else next(spare)) for axis in order[:3]]
    return arranged(labels.data, labels.axes, order), convention.T @ labels.affine[:, [*columns, 3]]

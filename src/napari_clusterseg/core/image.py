"""An array together with what its axes mean."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .arrays import Array, Computed
from .axes import among, arranged

MAX_CHANNELS = 1024
MAX_PIXELS = 2**42


@dataclass(frozen=True, eq=False)
class Image:
    """Pixels and their geometry. Accepted wherever an array is.

    Parameters
    ----------
    data
        A numpy, dask or zarr array.
    axes
        A letter of ``t z y x c`` for each of its axes.
    spacing
        A pixel's length along each spatial axis, in array order. One given later changes sizes, but not the position.
    unit
        The unit of all lengths, such as "um" or "mm".
    colour
        Whether the channels are red, green and blue. By default they are if a last axis holds three.
    alpha
        Whether the last channel is opacity.
    origin
        Where the first pixel lies along each spatial axis, in array order.
    name
        What the image is called.
    channel_names
        What its channels are called, in tables and when a model matches them.
    levels
        Coarser copies of `data`.
    header
        What a writer needs to put labels back on the file that this came from.
    to_world
        The `affine` of an image that is turned or mirrored.
    patient
        Whether that world is a patient's.
    plane_spacing
        The (y, x) spacing of a stack whose z step is unknown.
    modality
        As in DICOM, such as "MR" or "CT".
    padding
        The first and the last of a range of values that are no part of the image.
    remarks
        What its reader has to tell the user.

    Examples
    --------
    >>> stack = cs.Image(np.zeros((5, 2, 64, 64)), "zcyx", spacing=(2, 0.5, 0.5), unit="um")
    >>> stack.label_shape
    (5, 64, 64)
    """

    data: Any
    axes: str = ""
    spacing: tuple[float, ...] | None = None
    unit: str | None = None
    colour: bool | None = None
    alpha: bool = False
    origin: tuple[float, ...] | None = None
    name: str = ""
    channel_names: tuple[str, ...] = ()
    levels: tuple[Any, ...] = field(default=(), repr=False)
    header: Mapping[str, Any] = field(default_factory=dict, repr=False)
    to_world: np.ndarray | None = field(default=None, repr=False)
    patient: bool = False
    plane_spacing: tuple[float, ...] | None = None
    modality: str = ""
    padding: tuple[float, float] | None = None
    remarks: tuple[str, ...] = ()

    @property
    def affine(self) -> np.ndarray:
        """The 4 × 4 matrix from a pixel's (z, y, x, 1), whatever the array's order, to the world's, in `unit`."""
        if self.to_world is not None:
            return self.to_world
        affine = np.diag([*self.steps, 1.0])
        affine[:3, 3] = self.along("zyx", self.origin, 0.0)
        return affine

    @property
    def steps(self) -> tuple[float, ...]:
        """A pixel's length along z, y and x, or 1 where that is unknown."""
        if self.plane_spacing and not self.spacing:
            return (1.0, *self.plane_spacing)
        return self.along("zyx", self.spacing, 1.0)

    @property
    def positioned(self) -> bool:
        return self.to_world is not None or self.origin is not None

    @property
    def notes(self) -> tuple[str, ...]:
        """What the user should know of how the image was read."""
        if self.spacing or not self.plane_spacing:
            return self.remarks
        known = dict(zip("yx", map("{:.6g}".format, self.plane_spacing), strict=True))
        example = ",".join(known.get(axis, "Z") for axis in self.spatial_axes)
        return (
            *self.remarks,
            f"The z step is unknown, so sizes are in pixels. Give it as the Z of a spacing of {example}"
            f"{f' ({self.unit})' if self.unit else ''}: with spacing=, --spacing or the layer's scale.",
        )

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.data.shape)

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(self.data.dtype)

    @property
    def lazy(self) -> bool:
        return not isinstance(self.data, np.ndarray)

    @property
    def spatial_axes(self) -> str:
        return among(self.axes, "zyx")

    @property
    def label_axes(self) -> str:
        return self.axes.replace("c", "")

    @property
    def label_shape(self) -> tuple[int, ...]:
        return tuple(self.length(axis) for axis in self.label_axes)

    def length(self, axis: str) -> int:
        return self.shape[self.axes.index(axis)] if axis in self.axes else 1

    def along(self, axes: str, values: Sequence[float] | None, default: float) -> tuple[float, ...]:
        """Spread `values`, one for each spatial axis, over `axes`."""
        known = dict(zip(self.spatial_axes, values or (), strict=False))
        return tuple(known.get(axis, default) for axis in axes)

    def with_labels(self, labels: Array) -> "Image":
        """`labels` with this image's geometry."""
        plain = replace(self, colour=False, alpha=False, channel_names=(), levels=(), padding=None)
        header = {name: value for name, value in self.header.items() if name != "stored"}
        return replace(plain, data=labels, axes=self.label_axes, header=header)

    def transposed(self, axes: str) -> "Image":
        """The same image with its axes in another order, unloaded. Those added or dropped have length one."""
        if axes == self.axes:
            return self
        data, *levels = (arranged(unloaded(level), self.axes, axes) for level in (self.data, *self.levels))
        header = dict(self.header)
        if "stored" in header:
            header["stored"] = arranged(unloaded(header["stored"]), self.label_axes, axes.replace("c", ""))
        spacing = self.spacing and self.along(among(axes, "zyx"), self.spacing, 1.0)
        origin = self.origin and self.along(among(axes, "zyx"), self.origin, 0.0)
        return replace(self, data=data, axes=axes, spacing=spacing, origin=origin, levels=tuple(levels), header=header)

    def at_level(self, level: int) -> "Image":
        """A level of the pyramid, 0 being the finest, at its place on the image."""
        if level == 0:
            return self
        coarse = replace(self, data=self.levels[level - 1], levels=self.levels[level:])
        factors = np.array([_downsampling(self.length(axis), coarse.length(axis)) for axis in "zyx"])
        to_finest = np.diag([*factors, 1.0])
        to_finest[:3, 3] = (factors - 1) / 2
        steps = dict(zip("zyx", (factors * self.steps).tolist(), strict=True))
        lacks_depth = self.plane_spacing and not self.spacing
        return replace(
            coarse,
            spacing=None if lacks_depth else tuple(steps[axis] for axis in self.spatial_axes),
            plane_spacing=self.plane_spacing and (steps["y"], steps["x"]),
            origin=None,
            to_world=self.affine @ to_finest,
            header={name: value for name, value in self.header.items() if name != "stored"},
        )

    def in_file_order(self) -> "Image":
        """With its axes in the order that `read` gave, under their present letters."""
        axes = among(self.header.get("axes", ""), self.axes)
        return self.transposed(axes) if len(axes) == len(self.axes) else self

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.data, dtype, copy=copy or None)


Pixels: TypeAlias = Image | ArrayLike  # what users may give as an image, a mask or labels


def _downsampling(fine: int, coarse: int) -> float:
    """A whole number where one fits, since a level's size is rounded, up or down."""
    whole = max(1, round(fine / coarse))
    return whole if abs(fine / whole - coarse) < 1 else fine / coarse


def as_array(data: Any) -> Any:
    """The array in `data`, without loading a lazy one. Of a pyramid, its finest level."""
    if isinstance(data, Image):
        data = data.data
    if isinstance(data, Sequence) and len(data) and getattr(data[0], "ndim", 0) >= 2:
        shapes = [tuple(level.shape) for level in data]
        if len(set(shapes)) == len(shapes) and (len(shapes) > 1 or not isinstance(data, list | tuple)):
            data = data[0]
    if isinstance(data, np.ma.MaskedArray):
        return np.ma.filled(data.astype(np.result_type(data.dtype, np.float32)), np.nan)
    lazy = hasattr(data, "chunks") and not hasattr(data, "dims")
    return data if lazy else np.asarray(getattr(data, "data", data) if hasattr(data, "dims") else data)


def unloaded(array: Any) -> Computed:
    """An array that numpy's functions can work on without loading it."""
    if isinstance(array, np.ndarray) or hasattr(array, "dask"):
        return array
    import dask.array as da

    return da.from_array(array, array.chunks)


def guess_axes(shape: Sequence[int]) -> str:
    if len(shape) == 2:
        return "yx"
    if len(shape) == 3:
        return "yxc" if shape[-1] in (3, 4) else "zyx"
    if len(shape) < 2:
        raise ValueError(f"An image needs at least two axes, but this one has shape {tuple(shape)}.")
    raise ValueError(
        f"Cannot tell what the axes of shape {tuple(shape)} mean. "
        "Name them with the letters t, z, y, x and c, as in axes='tzyx'."
    )


def as_image(source: Pixels, axes: str | None = None, spacing: Sequence[float] | None = None) -> Image:
    """Check `source`, and settle its axes, spacing and colour. Arguments override what an Image says."""
    data = as_array(source)
    image = replace(source, data=data) if isinstance(source, Image) else Image(data)
    if image.dtype.kind not in "buif":
        raise ValueError(f"The image must hold real numbers, not {image.dtype}. For a file, use cs.read(path).")
    if 0 in image.shape:
        raise ValueError(f"The image is empty: its shape is {image.shape}.")
    axes = (axes or image.axes or guess_axes(image.shape)).lower()
    _check_axes(axes, image.shape)
    if image.axes and axes != image.axes.lower():
        image = _renamed(image, axes)
    image = replace(image, axes=axes)
    if spacing is not None and image.positioned and image.spacing:
        image = replace(image, to_world=image.affine)
    spacing = image.spacing if spacing is None else spacing
    colour = axes[-1] == "c" if image.colour is None else image.colour
    image = replace(
        image,
        spacing=None if spacing is None else _checked_spacing(spacing, image.spatial_axes),
        colour=colour and image.length("c") - image.alpha == 3,
    )
    if image.length("c") > MAX_CHANNELS:
        raise ValueError(f"The image has {image.length('c')} channels; the limit is {MAX_CHANNELS}.")
    if math.prod(image.label_shape) > MAX_PIXELS:
        raise ValueError(f"An image of shape {image.shape} is past the limit of {MAX_PIXELS:,} pixels.")
    return image


def _check_axes(axes: str, shape: tuple[int, ...]) -> None:
    if len(axes) != len(shape):
        raise ValueError(f"axes={axes!r} names {len(axes)} axes, but the image has shape {shape}.")
    if len(set(axes)) < len(axes) or not {"y", "x"} <= set(axes) <= set("tzyxc"):
        raise ValueError(f"axes={axes!r} must hold y and x, may hold t, z and c, and no letter twice.")


def _checked_spacing(spacing: Sequence[float], spatial_axes: str) -> tuple[float, ...]:
    lengths = np.asarray(spacing, float)
    if lengths.shape != (len(spatial_axes),) or not (np.isfinite(lengths) & (lengths > 0)).all():
        raise ValueError(f"spacing={spacing!r} must give one positive length for each axis of {spatial_axes!r}.")
    return tuple(lengths.tolist())


def _renamed(image: Image, axes: str) -> Image:
    """The image under other axis letters. Lengths and directions stay with the array's axes."""
    was = dict(zip(axes, image.axes, strict=True))
    spatial = [was[axis] for axis in among(axes, "zyx")]
    lengths = dict(zip("yx", image.plane_spacing or (), strict=False))
    lengths |= zip(image.spatial_axes, image.spacing or (), strict=False)
    known = all(axis in lengths or image.length(axis) == 1 for axis in spatial)
    in_plane = not known and was["y"] in lengths and was["x"] in lengths
    spare = (axis for axis in "zyx" if axis not in spatial)
    columns = ["zyx".index(was[axis] if was.get(axis, "t") in "zyx" else next(spare)) for axis in "zyx"]
    letters = str.maketrans(image.axes, axes)
    orders = {name: image.header[name].translate(letters) for name in ("axes", "scan axes") if name in image.header}
    renamed = replace(
        image,
        spacing=tuple(lengths.get(axis, 1.0) for axis in spatial) if lengths and known else None,
        plane_spacing=(lengths[was["y"]], lengths[was["x"]]) if in_plane else None,
        origin=image.origin and image.along("".join(spatial), image.origin, 0.0),
        to_world=image.affine[:, [*columns, 3]] if image.positioned else None,
        header={**image.header, **orders},
    )
    if axes.find("c") != image.axes.find("c"):
        return replace(renamed, colour=None, alpha=False, channel_names=())
    return renamed

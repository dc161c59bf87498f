"""An image and its mask in the one layout that the rest of the code sees: frames of z, y, x, channel."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ..core.axes import arranged
from ..core.cached import cached_property
from ..core.image import Image, as_array, as_image
from .chunk_cache import read_box
from .grid import Box, Extent, Grid

RelativeSpacing = tuple[float, ...]  # a pixel's length along z, y and x, in finest pixels; infinite on an axis of one

_NATIVE = tuple(map(np.dtype, ("u1", "u2", "i2", "f4", "f8")))


class Patch(NamedTuple):
    """Pixels in memory, as (z, y, x, channel), with the mask over them if there is one."""

    box: Box
    pixels: np.ndarray
    mask: np.ndarray | None

    def cut(self, box: Box) -> "Patch":
        where = box.within(self.box)
        return Patch(box, self.pixels[where], None if self.mask is None else self.mask[where])


@dataclass(frozen=True, eq=False)
class MaskedImage:
    image: Image
    mask: Any = None
    mask_axes: str = ""
    held: Patch | None = field(default=None, repr=False)

    @classmethod
    def of(
        cls, source: Any, axes: str | None = None, spacing: Sequence[float] | None = None, mask: Any = None
    ) -> "MaskedImage":
        image = as_image(source, axes, spacing)
        if mask is None:
            return cls(image)
        mask, mask_axes = as_array(mask), label_axes_of(mask, image, "mask")
        if isinstance(mask, np.ndarray) and not mask.any():
            raise ValueError("The mask is empty: it is 0 everywhere. Mark the pixels to segment, or drop it.")
        return cls(image, mask, mask_axes)

    @cached_property
    def shape(self) -> Extent:
        return tuple(map(self.image.length, "zyx"))

    @property
    def frames(self) -> int:
        return self.image.length("t")

    @property
    def channels(self) -> int:
        return self.image.length("c") - self.image.alpha

    @property
    def size(self) -> int:
        return self.frames * math.prod(self.shape)

    @property
    def lazy(self) -> bool:
        return self.image.lazy

    @cached_property
    def grid(self) -> Grid:
        return Grid.of(self.frames, self.shape, self.channels)

    @cached_property
    def relative_spacing(self) -> RelativeSpacing:
        spacing = self.image.along("zyx", self.image.spacing, 1.0)
        lengths = [length if n > 1 else math.inf for length, n in zip(spacing, self.shape, strict=True)]
        # Rounded, so that spacing which has been through a file header gives the same labels.
        return tuple(length if math.isinf(length) else round(length / min(lengths), 4) for length in lengths)

    def whole(self, frame: int = 0) -> Box:
        return Box(frame, (0, 0, 0), self.shape)

    def read(self, box: Box) -> Patch:
        """The part of `box` that lies in the image. Transparent pixels count as masked."""
        box = box.clipped(self.whole())
        if self.held:
            return self.held.cut(box)
        pixels, mask = read_box(self.image.data, self.image.axes, box), self.read_mask(box)
        if self.image.alpha:
            pixels, opaque = pixels[..., :-1], pixels[..., -1] > 0
            mask = opaque if mask is None else mask & opaque
        return Patch(box, pixels, mask)

    def read_mask(self, box: Box) -> np.ndarray | None:
        if self.mask is None:
            return None
        mask = read_box(self.mask, self.mask_axes, box)[..., 0]
        return mask if mask.dtype == bool else (mask > 0) | (mask < 0)  # NaN is outside

    def holding(self, box: Box) -> "MaskedImage":
        """The same image with `box` read once, for many reads inside it."""
        return replace(self, held=self.read(box))

    def unfolded(self, array: Any, leading: str = "") -> Any:
        """An array of (frame, z, y, x), after any `leading` axes, in the user's order of axes."""
        return arranged(array, leading + "tzyx", leading + self.image.label_axes)


def label_axes_of(source: Any, image: Image, what: str) -> str:
    """The axes of a mask or label image. One without a time axis serves every frame."""
    array, options = as_array(source), [image.label_axes, image.spatial_axes]
    if isinstance(source, Image) and sorted(source.axes) in map(sorted, options):
        # Its own letters come first, unless it is of the image's format, whose letters the user may have changed.
        alike = source.header.get("path") and source.header.get("format") == image.header.get("format")
        options.insert(2 if alike else 0, source.axes)
    for axes in options:
        if tuple(array.shape) == tuple(map(image.length, axes)):
            return axes
    raise ValueError(
        f"The {what} has shape {tuple(array.shape)}, but the image, read as {image.axes!r}, needs {image.label_shape}."
    )


def halo_of(pixels: float, relative_spacing: RelativeSpacing) -> Extent:
    """`pixels` of the finest axis, in whole pixels along each axis."""
    return tuple(math.ceil(pixels / step) for step in relative_spacing)


def native(pixels: np.ndarray) -> np.ndarray:
    """`pixels` in one of the few types that kernels are compiled for."""
    if pixels.dtype in _NATIVE:
        return pixels
    return pixels.astype(next((t for t in _NATIVE if np.can_cast(pixels.dtype, t)), np.float64))

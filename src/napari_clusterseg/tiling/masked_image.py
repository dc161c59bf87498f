"""An image and its mask in the one layout that the rest of the code sees: frames of z, y, x, channel."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, Computed
from ..core.axes import arranged
from ..core.cached import cached_property
from ..core.geometry import on_grid
from ..core.image import Image, Pixels, as_image
from ..core.lazy import chunk_shape
from ..core.resampling import Resampled
from .chunk_cache import box_index, read_box, read_part
from .grid import Box, Extent, Grid, boxes_over

RelativeSpacing = tuple[float, ...]  # a pixel's length along z, y and x, in finest pixels; infinite on an axis of one

_NATIVE = tuple(map(np.dtype, ("u1", "u2", "i2", "f4", "f8")))
_LEAST_SKIPPED = 64  # pixels along each axis; thinner chunks are read or skipped several at a time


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
    mask: Array | None = None
    mask_axes: str = ""
    held: Patch | None = field(default=None, repr=False)

    @classmethod
    def of(
        cls, source: Pixels, axes: str | None = None, spacing: Sequence[float] | None = None, mask: Pixels | None = None
    ) -> "MaskedImage":
        image = as_image(source, axes, spacing)
        if mask is None:
            return cls(image)
        mask = on_grid(mask, image, "mask")
        values = mask.data.source if isinstance(mask.data, Resampled) else mask.data
        if isinstance(values, np.ndarray) and not values.any():
            raise ValueError(
                "The mask is empty: it is 0 wherever it overlaps the image. Mark the pixels to segment, or drop it."
            )
        return cls(image, mask.data, mask.axes)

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
        """The part of `box` that lies in the image. Transparent pixels and padding count as masked."""
        box = box.clipped(self.whole())
        if self.held:
            return self.held.cut(box)
        mask = self.read_mask(box)
        # In a volume, most of the chunks that a block needs are its halo's, and only the cache decodes each once.
        if self.lazy and mask is not None and (self.shape[0] == 1 or not mask.any()):
            pixels = self._read_under(mask, box)
        else:
            pixels = read_box(self.image.data, self.image.axes, box)
        if self.image.alpha:
            pixels, opaque = pixels[..., :-1], pixels[..., -1] > 0
            mask = opaque if mask is None else mask & opaque
        if padding := self.image.padding:
            real = (pixels[..., 0] < padding[0]) | (pixels[..., 0] > padding[1])
            mask = real if mask is None else mask & real
        return Patch(box, pixels, mask)

    def _read_under(self, mask: np.ndarray, box: Box) -> np.ndarray:
        """The pixels of the chunks that the mask marks. The others are not read, and are 0."""
        sides = dict(zip(self.image.axes, chunk_shape(self.image.data), strict=True))
        cuts = [[*range(0, n, max(sides.get(a, 1), _LEAST_SKIPPED)), n] for a, n in zip("zyx", self.shape, strict=True)]
        cells = [cell.clipped(box) for cell in boxes_over(box, cuts)]
        marked = [cell for cell in cells if mask[cell.within(box)].any()]
        if len(marked) == len(cells):
            return read_part(self.image.data, self.image.axes, box)
        pixels = np.zeros((*box.shape, self.image.length("c")), self.image.dtype)
        for row in _joined_along_x(marked):
            pixels[row.within(box)] = read_part(self.image.data, self.image.axes, row)
        return pixels

    def is_empty(self, box: Box) -> bool:
        """True only if the mask is 0 all over `box`. Of a coarse mask, only the coarse pixels are looked at."""
        box = box.clipped(self.whole())
        if self.held:
            return (held := self.held.cut(box).mask) is not None and not held.any()
        if isinstance(self.mask, Resampled):
            return not self.mask.behind(box_index(self.mask_axes, box))[0].any()
        return (mask := self.read_mask(box)) is not None and not mask.any()

    def read_mask(self, box: Box) -> np.ndarray | None:
        if self.mask is None:
            return None
        mask = read_box(self.mask, self.mask_axes, box)[..., 0]
        return mask if mask.dtype == bool else (mask > 0) | (mask < 0)  # NaN is outside

    def holding(self, box: Box) -> "MaskedImage":
        """The same image with `box` read once, for many reads inside it."""
        return replace(self, held=self.read(box))

    def unfolded(self, array: Computed, leading: str = "") -> Computed:
        """An array of (frame, z, y, x), after any `leading` axes, in the user's order of axes."""
        return arranged(array, leading + "tzyx", leading + self.image.label_axes)


def _joined_along_x(cells: Sequence[Box]) -> list[Box]:
    rows: list[Box] = []
    for cell in cells:
        if rows and cell.start == (*rows[-1].start[:2], rows[-1].stop[2]):
            rows[-1] = rows[-1]._replace(stop=cell.stop)
        else:
            rows.append(cell)
    return rows


def halo_of(pixels: float, relative_spacing: RelativeSpacing) -> Extent:
    """`pixels` of the finest axis, in whole pixels along each axis."""
    return tuple(math.ceil(pixels / step) for step in relative_spacing)


def native(pixels: np.ndarray) -> np.ndarray:
    """`pixels` in one of the few types that kernels are compiled for."""
    if pixels.dtype in _NATIVE:
        return pixels
    return pixels.astype(next((t for t in _NATIVE if np.can_cast(pixels.dtype, t)), np.float64))


def packed(pixels: np.ndarray) -> np.ndarray:
    """`pixels` as a kernel takes them: native, writeable and in C order."""
    pixels = native(pixels)
    return pixels if pixels.flags.c_contiguous and pixels.flags.behaved else in_c_order(pixels)


def in_c_order(pixels: np.ndarray) -> np.ndarray:
    """A copy. Where rows are not in one piece, a few channels go one by one, as numpy is slow along a short axis."""
    if pixels.shape[-1] > 4 or pixels[(0,) * (pixels.ndim - 2)].flags.c_contiguous:
        return pixels.copy()
    return np.stack([pixels[..., c] for c in range(pixels.shape[-1])], -1, np.empty(pixels.shape, pixels.dtype))

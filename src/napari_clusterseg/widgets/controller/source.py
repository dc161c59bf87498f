"""An image as the workspace is to segment it: frozen, so that any thread can read it."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ...core.arrays import Array
from ...core.axes import arranged
from ...core.cached import cached_property
from ...core.geometry import on_grid
from ...core.image import Image, as_image, unloaded
from ...engine.cache import FitCache
from ...model.model import Model
from ...tiling.chunk_cache import read_box
from ...tiling.grid import Box
from ...tiling.masked_image import MaskedImage
from .window import Window

LARGE = 2**26  # values; a lazy image beyond this is previewed and written to a store, and a smaller one is loaded
BIG = 2**22  # pixels; beyond this, what is in view is labelled first, and the brush covers only the view
_WORKING_PIXELS = 2**26  # what a suggested resolution leaves of a plane


@dataclass(frozen=True, eq=False)
class Source:
    """`channels` and `mask` meet the image by their affines. `outlines` are polygons in its pixels, as a mask."""

    image: Image
    channels: tuple[Image, ...] = ()
    mask: Image | None = None
    outlines: tuple[np.ndarray, ...] = ()
    path: Path | None = None
    cache: FitCache = field(default_factory=FitCache)

    @property
    def is_large(self) -> bool:
        return self.image.lazy and math.prod(self.image.shape) > LARGE

    @property
    def is_big(self) -> bool:
        return self.is_large or math.prod(self.image.label_shape) > BIG

    @property
    def kind(self) -> tuple[int, bool]:
        """What images must share for one model to serve them: the count of channels, and being a volume."""
        channels = sum(image.length("c") - image.alpha for image in (self.image, *self.channels))
        return channels, self.image.length("z") > 1

    def is_like(self, model: Model) -> bool:
        """Whether `model` can have been fitted on an image of this kind."""
        profile, (channels, is_3d) = model.fitted_on, self.kind
        if profile is None or model.extractor is None:
            return True
        may_be_grey = model.extractor.channels == 1 and channels == 3
        has_channels = model.extractor.channels == channels or may_be_grey or profile.time_courses is not None
        return has_channels and profile.is_3d == is_3d

    @property
    def pixel_size(self) -> float:
        return min(self.image.spacing or (1.0,))

    @property
    def suggested_resolution(self) -> float | None:
        """For a slide, the finest pixel size at which it is labelled in seconds."""
        halvings = math.ceil(math.log(self.image.length("y") * self.image.length("x") / _WORKING_PIXELS, 4))
        return float(f"{self.pixel_size * 2**halvings:.3g}") if halvings > 0 else None

    @cached_property
    def masked(self) -> MaskedImage:
        """Loads what is small, so ask for it in a worker."""
        image = self.image if self.is_large else replace(self.image, data=np.asarray(self.image.data))
        if self.channels:
            image = _stacked(image, self.channels)
        if self.outlines:
            from .polygons import polygon_mask  # with shapely

            return MaskedImage.of(image, mask=polygon_mask(self.outlines, image))
        if self.mask is None:
            return MaskedImage.of(image)
        mask = self.mask
        if not (mask.lazy and self.is_large):
            mask = replace(mask, data=np.abs(np.asarray(mask.data)) > 0)  # a copy, since the user may go on painting
        return MaskedImage.of(image, mask=on_grid(mask, placed(image), "mask").data)

    def crop(self, window: Window) -> MaskedImage:
        """The window as an image of its own, in memory, from the coarsest level that has enough pixels."""
        masked, step = self.masked, np.array(window.box_step)
        image = masked.image
        levels = [level for level in image.levels if (_factors(image, level.shape) <= step * 1.01).all()]
        data = levels[-1] if levels else image.data
        pixels = _sampled(data, image.axes, window, _factors(image, data.shape))
        mask = None if masked.mask is None else _sampled(masked.mask, masked.mask_axes, window, np.ones(3))[..., 0]
        spacing = tuple(image.along("zyx", image.spacing, 1.0) * step)
        part = Image(pixels, "zyxc", spacing, image.unit, image.colour, image.alpha, channel_names=image.channel_names)
        return MaskedImage(as_image(part), mask, "" if mask is None else "zyx")


def placed(image: Image) -> Image:
    """The image with its position spelt out, so that what has one meets it there."""
    return replace(image, to_world=image.affine)


def _stacked(image: Image, others: tuple[Image, ...]) -> Image:
    axes, arrays, names = image.label_axes + "c", [], list[str]()
    for part in (image, *(on_grid(other, placed(image), f"channel {other.name!r}", linear=True) for other in others)):
        count = part.length("c") - part.alpha
        data = arranged(unloaded(part.data) if image.lazy else np.asarray(part.data), part.axes, axes)[..., :count]
        arrays.append(np.broadcast_to(data, (*image.label_shape, count)))
        numbered = [part.name] if count == 1 else [f"{part.name} {number + 1}" for number in range(count)]
        names += part.channel_names[:count] or numbered
    stack = np.concatenate(arrays, axis=-1)
    return replace(image, data=stack, axes=axes, colour=False, alpha=False, levels=(), channel_names=tuple(names))


def _factors(image: Image, level_shape: tuple[int, ...]) -> np.ndarray:
    lengths = dict(zip(image.axes, level_shape, strict=True))
    return np.array([image.length(axis) / lengths.get(axis, 1) for axis in "zyx"])


def _sampled(data: Array, axes: str, window: Window, factors: np.ndarray) -> np.ndarray:
    """One pixel of a level for each of the window's cells, as (z, y, x, channel), read in strips."""
    box = window.box
    ranges = map(np.arange, box.start, box.stop, window.box_step)
    z, y, x = ((places / factor).astype(int) for places, factor in zip(ranges, factors, strict=True))
    rows = max(1, int(2**24 / (np.ptp(z) + 1) / (np.ptp(x) + 1) / (window.box_step[1] / factors[1])))
    strips = []
    for part in np.split(y, range(rows, len(y), rows)):
        strip = Box(box.frame, *(tuple(int(along[end]) - end for along in (z, part, x)) for end in (0, -1)))
        strips.append(read_box(data, axes, strip)[np.ix_(z - z[0], part - part[0], x - x[0])])
    return np.concatenate(strips, axis=1)

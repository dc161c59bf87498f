"""An image at a coarser pixel size. The coarser grid spans exactly what the image does."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..core.axes import arranged
from ..core.geometry import extent
from ..core.image import Image
from ..core.lazy import LazyArray
from ..core.resampling import Resampled
from ..kernels.binning import bin_pixels
from .grid import Box, Extent, Grid, boxes_over
from .masked_image import MaskedImage, packed

SAME_SIZE = 1.1  # pixel sizes within this factor count as one


def finest_pixel(image: Image) -> float:
    """The shortest side of a pixel, in the image's unit."""
    lengths = np.array(image.along("zyx", image.spacing, 1.0))
    return float(min(lengths[extent(image) > 1], default=lengths[-1]))


def coarsened(masked: MaskedImage, pixel_size: float) -> MaskedImage:
    """With no side of a pixel much under `pixel_size`: a level of the pyramid, or the next finer one averaged."""
    image, own = masked.image, np.array(masked.shape)
    factors = pixel_size / np.array(image.along("zyx", image.spacing, 1.0))
    shape = np.where(factors > SAME_SIZE, np.maximum(np.rint(own / factors), 1), own)
    if (shape == own).all():
        return masked
    levels = (replace(image, data=level) for level in (image.data, *image.levels))
    level = min((lvl for lvl in levels if (extent(lvl) * SAME_SIZE >= shape).all()), key=lambda lvl: extent(lvl).prod())
    source = masked if level.data is image.data else _regridded(masked, level.data)
    if (extent(level) <= shape * SAME_SIZE).all() and source is not masked:
        return source
    sides = tuple(np.minimum(shape, extent(level)).astype(int).tolist())
    coarse = _regridded(masked, _in_memory_like(source, _Binned(source, sides, False)))
    if image.alpha or image.padding or isinstance(source.mask, np.ndarray):
        valid = _in_memory_like(source, _Binned(source, sides, True))
        return MaskedImage(replace(coarse.image, alpha=False, padding=None), valid, image.label_axes)
    return coarse


def coarse_index(fine: np.ndarray, fine_length: int | np.ndarray, coarse_length: int | np.ndarray) -> np.ndarray:
    """The coarse pixel in which the centre of each `fine` one lies."""
    return (2 * fine + 1) * coarse_length // (2 * fine_length)


def _in_memory_like(source: MaskedImage, array: LazyArray) -> LazyArray | np.ndarray:
    return array if source.lazy else np.asarray(array)


def _regridded(masked: MaskedImage, data: LazyArray | np.ndarray) -> MaskedImage:
    """`data`, which spans the same field with fewer pixels, under the image's geometry and mask."""
    image = replace(masked.image, data=data, levels=())
    steps = np.divide(masked.shape, extent(image))
    matrix = np.diag([*steps, 1])
    matrix[:3, 3] = (steps - 1) / 2
    lengths = dict(zip("zyx", (steps * image.along("zyx", image.spacing, 1.0)).tolist(), strict=True))
    spacing = tuple(lengths[axis] for axis in image.spatial_axes)
    image = replace(image, spacing=spacing, to_world=image.affine @ matrix, origin=None, plane_spacing=None)
    if (mask := masked.mask) is None:
        return MaskedImage(image)
    axes, shape = masked.mask_axes, tuple(map(image.length, masked.mask_axes))
    if isinstance(mask, Resampled):  # straight from a coarse mask, and not through the full grid
        return MaskedImage(image, replace(mask, matrix=mask.matrix @ matrix, shape=shape), axes)
    return MaskedImage(image, Resampled(mask, axes, matrix, axes, shape, False), axes)


@dataclass(eq=False)
class _Binned(LazyArray):
    """The mean of the valid pixels of `source` in each of fewer pixels or, as `validity`, whether there are any."""

    source: MaskedImage
    sides: Extent
    validity: bool

    def __post_init__(self) -> None:
        image = self.source.image
        self.axes = image.label_axes if self.validity else image.axes
        self.dtype = np.dtype(bool) if self.validity else image.dtype
        lengths = {"t": self.source.frames, "c": self.source.channels, **dict(zip("zyx", self.sides, strict=True))}
        self.shape = tuple(lengths[axis] for axis in self.axes)
        self.chunks = tuple(1 if axis == "t" else lengths[axis] for axis in self.axes)

    def read(self, box: tuple[slice, ...]) -> np.ndarray:
        wanted = dict.fromkeys("tzyx", slice(0, 1)) | {"c": slice(None)} | dict(zip(self.axes, box, strict=True))
        whole = Box(0, *zip(*((wanted[axis].start, wanted[axis].stop) for axis in "zyx"), strict=True))
        frames = range(wanted["t"].start, wanted["t"].stop)
        out = np.empty((len(frames), *whole.shape, 1 if self.validity else self.source.channels), self.dtype)
        # In parts of about one block of the source, however much finer that is.
        parts = Grid.of(
            1, self.sides, self.source.channels * self.source.size // self.source.frames // math.prod(self.sides)
        )
        for index, frame in enumerate(frames):
            for part in (block.clipped(whole) for block in boxes_over(whole, parts.cuts)):
                out[index][part.within(whole)] = self._binned(part._replace(frame=frame))
        return arranged(out[..., wanted["c"]], "tzyxc", self.axes)

    def _binned(self, box: Box) -> np.ndarray:
        spans = zip(box.start, box.stop, self.source.shape, self.sides, strict=True)
        edges = [np.arange(start, stop + 1) * fine / coarse for start, stop, fine, coarse in spans]
        start, stop = tuple(int(at[0]) for at in edges), tuple(int(np.ceil(at[-1])) for at in edges)
        _, pixels, valid = self.source.read(Box(box.frame, start, stop))
        precision = np.result_type(pixels.dtype, np.float32)
        if pixels.dtype.kind == "f" and not (finite := np.isfinite(pixels).all(axis=-1)).all():
            valid = finite if valid is None else valid & finite
        is_weighted = valid is not None and not valid.all()
        if valid is not None and is_weighted:
            pixels = np.concatenate([np.where(valid[..., None], pixels, 0), valid[..., None]], axis=-1)
        means = np.empty((*box.shape, pixels.shape[-1]), precision)
        z, y, x = (at - first for at, first in zip(edges, start, strict=True))
        bin_pixels(packed(pixels), z, y, x, means)
        if self.validity:
            return means[..., -1:] > 0 if is_weighted else np.ones((*box.shape, 1), bool)
        if is_weighted:
            empty = np.full_like(means[..., :-1], np.nan if self.dtype.kind == "f" else 0)
            means = np.divide(means[..., :-1], means[..., -1:], out=empty, where=means[..., -1:] > 0)
        return means if self.dtype.kind == "f" else np.rint(means, out=means)

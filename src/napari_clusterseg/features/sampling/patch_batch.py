"""Equal windows of an image, each with a halo: one large one to label, or many small ones to fit on."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ...core.cached import cached_property
from ...kernels.memory import aligned
from ...kernels.pixels import gather
from ...tiling.grid import Box, Extent, add, inner
from ...tiling.masked_image import MaskedImage, Patch, RelativeSpacing, in_c_order, native


@dataclass(frozen=True, eq=False)
class PatchBatch:
    """Past the image's edge, windows hold its mirror image."""

    pixels: np.ndarray  # (window, z, y, x, channel), as stored
    mask: np.ndarray | None
    corners: np.ndarray  # a row of (frame, z, y, x) for each window, halo included
    halo: Extent
    frame_shape: Extent
    relative_spacing: RelativeSpacing

    @classmethod
    def around(cls, box: Box, halo: Extent, masked: MaskedImage) -> "PatchBatch":
        patch = masked.read(box.grown(halo))
        start = np.array([box.start]) - patch.box.start
        return cls.at([(patch, start)], box.shape, halo, masked.shape, masked.relative_spacing)

    @classmethod
    def at(
        cls,
        places: list[tuple[Patch, np.ndarray]],
        core: Extent,
        halo: Extent,
        shape: Extent,
        relative_spacing: RelativeSpacing,
    ) -> "PatchBatch":
        """Windows whose cores start at the given rows of (z, y, x) within each patch."""
        dims = tuple(side + 2 * reach for side, reach in zip(core, halo, strict=True))
        pixels, masks, corners = [], [], []
        for patch, starts in places:
            starts = starts - halo
            pixels.append(_gathered(patch.pixels, starts, dims))
            if patch.mask is not None:
                masks.append(_gathered(patch.mask[..., None], starts, dims)[..., 0].view(bool))
            corners.append(np.full((len(starts), 4), (patch.box.frame, *patch.box.start)))
            corners[-1][:, 1:] += starts
        return cls(_joined(pixels), _joined(masks) if masks else None, _joined(corners), halo, shape, relative_spacing)

    @property
    def dims(self) -> tuple[int, ...]:
        return self.pixels.shape[:4]

    @property
    def size(self) -> int:
        return math.prod(self.dims)

    @property
    def strides(self) -> Extent:
        """How far apart neighbours along z, y and x lie in a flattened plane."""
        return self.dims[2] * self.dims[3], self.dims[3], 1

    @cached_property
    def offsets(self) -> np.ndarray:
        """The strides of the axes that the image extends along."""
        return np.array(
            [s for s, step in zip(self.strides, self.relative_spacing, strict=True) if step < math.inf], np.int64
        )

    @cached_property
    def lengths(self) -> np.ndarray:
        """The step along each of `offsets`."""
        return np.array([step for step in self.relative_spacing if step < math.inf], float)

    @cached_property
    def blurred_masks(self) -> dict[Hashable, tuple[np.ndarray, np.ndarray]]:
        """For each blur, the valid pixels and what it makes of them, since every feature is divided by that."""
        return {}

    @property
    def box(self) -> Box:
        """Where the first window lies, halo included."""
        frame, *start = self.corners[0].tolist()
        return Box(frame, tuple(start), add(tuple(start), self.dims[1:]))

    @property
    def rows(self) -> np.ndarray:
        """The stored pixels, as (pixel, channel)."""
        return self.pixels.reshape(self.size, -1)

    def cropped(self, rim: Extent) -> "PatchBatch":
        """With `rim` cut from its halo."""
        kept = inner(self.dims[1:], rim)
        return replace(
            self,
            pixels=self.pixels[(*kept, slice(None))],
            mask=None if self.mask is None else self.mask[kept],
            corners=self.corners + np.array([0, *rim]),
            halo=tuple(reach - cut for reach, cut in zip(self.halo, rim, strict=True)),
        )

    def core(self, planes: np.ndarray) -> np.ndarray:
        """Flattened `planes` as (..., window, z, y, x), without the halo."""
        return planes.reshape(*planes.shape[:-1], *self.dims)[inner(self.dims[1:], self.halo)]

    def clear_of_edge(self, rim: Extent) -> np.ndarray:
        """Flattened: false within `rim` of a window's edge."""
        clear = np.zeros(self.dims, bool)
        clear[inner(self.dims[1:], rim)] = True
        return clear.ravel()

    def coordinates(self) -> list[np.ndarray]:
        """z, y and x in the frame, each broadcastable to `dims`."""
        return [
            self.corners[:, axis, None, None, None] + np.arange(self.dims[axis]).reshape(-1, *[1] * (3 - axis))
            for axis in (1, 2, 3)
        ]

    def in_image(self) -> np.ndarray:
        """Flattened: false in the mirror image."""
        z, y, x = ((c >= 0) & (c < n) for c, n in zip(self.coordinates(), self.frame_shape, strict=True))
        return (z & y & x).ravel()

    def locate(self, index: np.ndarray) -> np.ndarray:
        """(frame, z, y, x) of flattened pixels."""
        window, *within = np.unravel_index(index, self.dims)
        places = self.corners[window]
        places[:, 1:] += np.transpose(within)
        return places


def is_planar(pixels: np.ndarray) -> bool:
    """Whether each channel, the last axis, lies in memory by itself."""
    return pixels.shape[-1] > 1 and pixels.strides[-1] == max(pixels.strides[-3:])


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _gathered(pixels: np.ndarray, starts: np.ndarray, dims: Extent) -> np.ndarray:
    if is_planar(pixels):
        planes = [_gathered(pixels[..., c, None], starts, dims)[..., 0] for c in range(pixels.shape[-1])]
        return np.moveaxis(np.stack(planes), 0, -1)
    pixels = native(pixels.view(np.uint8) if pixels.dtype == bool else pixels)
    depth, height, width, channels = pixels.shape
    if not pixels[0, 0].flags.c_contiguous or min(pixels.strides) < 0 or not pixels.flags.aligned:
        pixels = in_c_order(pixels)
    rows = pixels.reshape(depth, height, width * channels)
    # The kernel takes the span of memory that the rows lie in, so that a view need not be copied first.
    plane, row = (stride // rows.itemsize for stride in rows.strides[:2])
    length = (depth - 1) * plane + (height - 1) * row + width * channels
    span = as_strided(rows, (length,), (rows.itemsize,), writeable=False)
    out = aligned((len(starts), *dims, channels), pixels.dtype)
    gather(span, (depth, height, width, plane, row), np.ascontiguousarray(starts, np.int64), out)
    return out

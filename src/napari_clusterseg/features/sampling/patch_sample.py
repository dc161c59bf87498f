"""The bounded part of an image that a fit looks at."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

import numpy as np

from ...core.cached import cached_property
from ...core.job import Job
from ...tiling.fill import Fill, find_fill
from ...tiling.grid import Box, Extent
from ...tiling.masked_image import MaskedImage, Patch, RelativeSpacing, in_c_order
from ...tiling.threads import parallel_map
from ..bias_field import frame_gains
from .patch_batch import PatchBatch, is_planar
from .patch_places import Cells, end_to_end, irrational_steps, is_blank, missed_places, overview_of

MOST_PIXELS = 2**23  # of one image; a smaller image is seen whole
_PATCHES = 64
_MOST_FRAMES = 128
_VALUES, _FULL_CHANNELS = 4096, 3  # an image with more channels gives fewer
_MOST_MISSED, _MOST_PROBES = 16, 512  # further patches; the cells that are read to find them, without an overview
_IRRATIONAL = irrational_steps(3)
_SMALLEST_PATCH = 1024  # pixels
_READERS = 8  # threads, for a lazy image


@dataclass(frozen=True, eq=False)
class PatchSample:
    """Patches of equal shape, spread over one image and held in memory."""

    patches: list[Patch]
    shape: Extent
    relative_spacing: RelativeSpacing
    channels: int
    colour: bool
    gains: np.ndarray | None  # of each frame, where bleaching is to be corrected
    name: str = ""
    overview: Sequence[Patch] = ()  # whole frames, with as many of their pixels as are at hand

    @classmethod
    def of(
        cls, masked: MaskedImage, job: Job, bleaching: bool = False, among: int = 1, whole: bool = False
    ) -> "PatchSample":
        """Sample `masked`. As one `among` many it gets a share, and lets go of the rest of the image."""
        budget = min(MOST_PIXELS, 4 * MOST_PIXELS // among) * 4 // max(4, masked.channels)
        boxes: Iterator[Box] = map(masked.whole, range(masked.frames))
        is_whole = whole or (masked.size <= budget and masked.frames <= _MOST_FRAMES)
        cells = Cells.of(masked, max(_SMALLEST_PATCH, budget // _PATCHES))
        if not is_whole:
            boxes = cells.evenly()

        def read(box: Box) -> Patch | None:
            """None where there is nothing to see."""
            if not is_whole and masked.is_empty(box):
                return None
            _, pixels, mask = patch = masked.read(box)
            if (mask is not None and not mask.any()) or not (is_whole or np.isfinite(pixels).any()):
                return None
            if among == 1 and (is_whole or not masked.lazy):
                return patch
            return Patch(
                box,
                pixels.copy("K") if is_planar(pixels) else in_c_order(pixels),
                None if mask is None else mask.copy(),
            )

        def read_all(some: Sequence[Box]) -> list[Patch]:
            step, threads = ("Sampling", _READERS) if masked.lazy else ("", 1)
            return list(filter(None, parallel_map(read, some, job, step, most=threads)))

        patches: list[Patch] = []
        while batch := list(islice(boxes, (masked.frames if is_whole else _PATCHES) - len(patches))):
            patches += read_all(batch)
        if not patches:
            raise ValueError("Nothing is left to segment: every pixel is masked out, transparent or NaN.")
        overview = patches if patches[0].box.shape == masked.shape else []
        if not is_whole and (thinned := overview_of(masked, patches, job)) is not None:
            patches += read_all(missed_places(thinned, cells, patches, _MOST_MISSED))
            frames = map(masked.whole, end_to_end(masked.frames, len(thinned)).tolist())
            overview = overview or [Patch(box, pixels, None) for box, pixels in zip(frames, thinned, strict=True)]
        elif not is_whole and all(map(is_blank, patches)):
            for _ in range(_MOST_PROBES // _PATCHES):
                patches += [patch for patch in read_all(list(islice(boxes, _PATCHES))) if not is_blank(patch)]
                if len(patches) >= _PATCHES + _MOST_MISSED // 4:
                    break
        gains = frame_gains(masked, job) if bleaching and masked.frames > 1 else None
        is_colour = bool(masked.image.colour) and masked.channels == 3
        shape, spacing = masked.shape, masked.relative_spacing
        return cls(patches, shape, spacing, masked.channels, is_colour, gains, masked.image.name, overview)

    @property
    def is_3d(self) -> bool:
        return math.inf not in self.relative_spacing

    @cached_property
    def values(self) -> np.ndarray:
        """Some thousands of the valid pixels, as (point, channel)."""
        count, parts = _VALUES * _FULL_CHANNELS // max(_FULL_CHANNELS, self.channels) // len(self.patches) + 1, []
        for number, patch in enumerate(self.patches):
            area = math.prod(patch.box.shape) if patch.mask is None else int(np.count_nonzero(patch.mask))
            parts.append(patch.pixels[tuple(_centres(patch, area, number * count, count).T)])
        values = np.concatenate(parts)
        return values[np.isfinite(values).all(axis=1)] if values.dtype.kind == "f" else values

    @cached_property
    def is_grey_as_colour(self) -> bool:
        """Whether red, green and blue are all the same."""
        parts = (self.values, *(patch.pixels for patch in self.patches))
        return self.colour and all(np.array_equal(part[..., 0], part[..., c], True) for part in parts for c in (1, 2))

    @property
    def white(self) -> float | None:
        """The value of white, where the data type has one."""
        dtype = self.patches[0].pixels.dtype
        return 255 if dtype == np.uint8 else 1 if dtype.kind == "f" and self.values.max(initial=0) <= 1 else None

    @cached_property
    def fill(self) -> Fill | None:
        return find_fill(self.patches, self.overview, self.shape)

    @property
    def size(self) -> int:
        return len(self.patches) * math.prod(self.patches[0].box.shape)

    def batch(self, halo: Extent, pixels: float, side: int = 4) -> PatchBatch:
        """Windows of about `pixels` in all, halos included, with cores of at least `side`."""
        patch_shape = self.patches[0].box.shape
        core = tuple(min(length, max(side, 2 * reach)) for length, reach in zip(patch_shape, halo, strict=True))
        if self.size <= pixels:
            core, places = patch_shape, [(patch, np.zeros((1, 3), np.int64)) for patch in self.patches]
        else:
            count = max(4, pixels / math.prod(c + 2 * reach for c, reach in zip(core, halo, strict=True)))
            places = self.places(core, count)
        return PatchBatch.at(places, core, halo, self.shape, self.relative_spacing)

    def places(self, core: Extent, count: float) -> list[tuple[Patch, np.ndarray]]:
        """Where about `count` windows of this shape start within each patch, spread over the valid pixels."""
        shape = self.patches[0].box.shape
        areas = [
            math.prod(shape) if patch.mask is None else int(np.count_nonzero(patch.mask)) for patch in self.patches
        ]
        ends = np.rint(np.cumsum([0, *areas]) * (count / sum(areas))).astype(int)
        places = []
        for patch, area, first, last in zip(self.patches, areas, ends[:-1], ends[1:], strict=True):
            if last > first:
                centres = _centres(patch, area, first, last - first)
                starts = np.clip(centres - np.floor_divide(core, 2), 0, np.subtract(shape, core))
                places.append((patch, starts))
        return places


def _centres(patch: Patch, area: int, first: int, count: int) -> np.ndarray:
    """About `count` places, spread evenly over the patch's mask."""
    shape = patch.box.shape
    if patch.mask is None:
        return _even_places(shape, first, count)
    if area * 16 < patch.mask.size or count < 64:
        inside = np.flatnonzero(patch.mask)
        chosen = inside[(area * ((first + np.arange(0.5, count)) * _IRRATIONAL[0] % 1)).astype(int)]
        return np.transpose(np.unravel_index(chosen, shape))
    places = _even_places(shape, first, count * patch.mask.size // area)
    return places[patch.mask[tuple(places.T)]]


@lru_cache(maxsize=16)
def _even_places(shape: Extent, first: int, count: int) -> np.ndarray:
    places = ((0.5 + np.arange(first, first + count)[:, None] * _IRRATIONAL) % 1 * shape).astype(np.int64)
    return places[np.argsort(np.ravel_multi_index(tuple(places.T), shape))]  # in memory order

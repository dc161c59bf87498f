"""Where the patches of a large image lie: evenly, and then wherever the even ones have missed something."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from ...core.axes import arranged
from ...core.job import Job
from ...tiling.fill import has_flat_parts
from ...tiling.grid import Box, Extent, cell_shape
from ...tiling.masked_image import MaskedImage, Patch
from ...tiling.threads import parallel_map

_OVERVIEW = 2**20  # values
_LARGEST_LEVEL = 2**26  # values; a pyramid whose coarsest level is larger gives no overview
_MOST_READ, _READERS = 2**30, 4  # values that are read for an overview, where there is no such level; threads
_UNLIKE = 0.5  # of the range of the patches' values, by which a missed value lies beyond it
_LEAST_DETAIL = 1.5  # a patch's variance over that of its noise, under which it is blank
_FAINTEST = 0.01  # of its mean; a blank patch may vary by this much more
_GOLDEN = (5**0.5 - 1) / 2


def irrational_steps(dimensions: int) -> np.ndarray:
    """Steps of an additive sequence that fills a cube evenly and never falls in with a periodic pattern."""
    root = max(np.roots([1, *[0] * max(0, dimensions - 1), -1, -1]).real)
    return root ** -np.arange(1.0, dimensions + 1)


def spread_over(length: int, count: int) -> np.ndarray:
    """An index in each of `count` equal parts of `length`. An even stride could meet the same columns in every row."""
    parts = np.arange(count)
    return (parts * length + (parts * _GOLDEN % 1 * max(length - count + 1, 0)).astype(int)) // count


@dataclass(frozen=True)
class Cells:
    """A grid of equal boxes over all the frames of an image."""

    frames: int
    shape: Extent
    cell: Extent

    @classmethod
    def of(cls, masked: MaskedImage, pixels: int) -> "Cells":
        return cls(masked.frames, masked.shape, tuple(map(min, cell_shape(masked.shape, pixels), masked.shape)))

    @property
    def counts(self) -> np.ndarray:
        return np.array(
            [self.frames, *(-(-length // side) for length, side in zip(self.shape, self.cell, strict=True))]
        )

    def box(self, place: Sequence[int]) -> Box:
        frame, *index = place
        start = tuple(min(i * side, n - side) for i, side, n in zip(index, self.cell, self.shape, strict=True))
        return Box(frame, start, tuple(first + side for first, side in zip(start, self.cell, strict=True)))

    def evenly(self) -> Iterator[Box]:
        """Every cell once, in an order of which any start is spread evenly."""
        counts, seen = self.counts, set()
        steps = np.zeros(4)
        steps[counts > 1] = irrational_steps(int((counts > 1).sum()))
        even = (tuple(((0.5 + turn * steps) % 1 * counts).astype(int).tolist()) for turn in range(math.prod(counts)))
        for place in chain(even, np.ndindex(*counts)):
            if place not in seen:
                seen.add(place)
                yield self.box(place)


def overview_of(masked: MaskedImage, patches: Sequence[Patch], job: Job) -> np.ndarray | None:
    """About a million values, as (frame, z, y, x, channel), spaced evenly from end to end. None if that is slow.

    An image that must be read whole for it is read only where `patches` hint at fill, which nothing else would show.
    """
    image = masked.image
    level = image.levels[-1] if image.levels else image.data
    if isinstance(level, np.ndarray) or (image.levels and math.prod(level.shape) <= _LARGEST_LEVEL):
        level = arranged(np.asarray(level), image.axes, "tzyxc")[..., : masked.channels]
        return level[np.ix_(*_picks(level.shape))]
    if masked.mask is not None or masked.size * masked.channels > _MOST_READ or not has_flat_parts(patches):
        return None
    picks = _picks((masked.frames, *masked.shape, masked.channels))
    overview = np.empty((*map(len, picks), masked.channels), image.dtype)

    def take(block: Box) -> None:
        starts, stops = (block.frame, *block.start), (block.frame + 1, *block.stop)
        parts = [slice(*np.searchsorted(*each)) for each in zip(picks, zip(starts, stops, strict=True), strict=True)]
        if (target := overview[tuple(parts)]).size:
            within = (pick[part] - start for pick, part, start in zip(picks, parts, starts, strict=True))
            target[:] = masked.read(block).pixels[None][np.ix_(*within)]

    parallel_map(take, masked.grid.blocks(), job, "Looking for fill", most=_READERS)
    return overview


def _picks(shape: tuple[int, ...]) -> list[np.ndarray]:
    thinning = (math.prod(shape) / _OVERVIEW) ** (1 / max(1, sum(length > 1 for length in shape[:4])))
    return [end_to_end(n, min(n, max(int(n / thinning), 2))) for n in shape[:4]]


def end_to_end(length: int, count: int) -> np.ndarray:
    """The indices that an overview of `count` values takes along an axis."""
    return np.linspace(0, length - 1, count).round().astype(int)


def missed_places(overview: np.ndarray, cells: Cells, patches: Sequence[Patch], most: int) -> list[Box]:
    """Up to `most` cells that look like no patch in the overview."""
    *shape, channels = overview.shape
    some = slice(None, None, channels // 8 + 1)
    seen = np.concatenate([_some_values(patch)[:, some] for patch in patches]).T.copy()
    is_unlike = np.zeros(shape, bool)
    for values, known in zip(np.moveaxis(overview, -1, 0)[some], seen if seen.size else (), strict=False):
        low, high = known.min(), known.max()
        is_unlike |= np.isfinite(values) & (np.abs(values - (low + high) / 2) > (0.5 + _UNLIKE) * (high - low))
    where = np.argwhere(is_unlike)
    steps = (np.array([cells.frames, *cells.shape]) - 1) / np.maximum(np.subtract(shape, 1), 1)
    places = np.rint(where * steps).astype(int) // (1, *cells.cell)
    found, hits = np.unique(places, axis=0, return_counts=True)
    return [cells.box(place) for place in found[np.argsort(-hits, kind="stable")][:most].tolist()]


def is_blank(patch: Patch) -> bool:
    """Whether a patch holds nothing but noise, as glass does."""
    rows = patch.pixels[:: len(patch.pixels) // 8 + 1, :: patch.pixels.shape[1] // 16 + 1].astype(np.float32)
    with np.errstate(invalid="ignore"):
        noise = (np.diff(rows, axis=2) ** 2).mean(axis=(0, 1, 2)) / 2 if rows.shape[2] > 1 else 0
        return not (
            rows.var(axis=(0, 1, 2)) > _LEAST_DETAIL * noise + (_FAINTEST * rows.mean(axis=(0, 1, 2))) ** 2
        ).any()


def _some_values(patch: Patch) -> np.ndarray:
    thinned = tuple(slice(None, None, side // 24 + 1) for side in patch.box.shape)
    values = patch.pixels[thinned].reshape(-1, patch.pixels.shape[-1]).astype(np.float32)
    return values[np.isfinite(values).all(axis=1)] if patch.pixels.dtype.kind == "f" else values

"""The mean-shift filter, and the regions that its modes form."""

import math
from functools import lru_cache
from itertools import product
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from ..core.cached import cached_property
from ..core.frozen import Frozen, Matrix
from ..kernels.lanes import SHORT
from ..kernels.meanshift import lift, seek_modes
from ..tiling.components import link, without_small
from ..tiling.grid import Extent
from ..tiling.masked_image import RelativeSpacing, halo_of
from .filters import is_plane
from .sampling.patch_batch import PatchBatch
from .sampling.pixel_sample import PixelSample
from .tile import FeatureTile

FILTERED = 3  # only so many features, the first, are filtered
_PLANE_RADIUS, _VOLUME_RADIUS = 5, 2
_PLANE_GROUPING, _TIGHT_GROUPING = 0.1, 0.03  # volumes and many channels leak sooner
_COARSE_FROM = 6  # a window this wide loses nothing to a grid of every second pixel
_NEARLY_SQUARE = 1.5  # the longest pixel, against the shortest, that such a grid suits
_EXACT_TOLERANCE, _SHARING = 0.01, 0.5  # of the bandwidth
_ROUNDS, _UNSETTLED = 20, 0.2  # the share of paths that may still be moving at the end
_FEW_LANES = 8
_NOISE_WIDTH = 1.25 / math.sqrt(1.4)  # 1.25 standard deviations, from the median step between pixels
_CONTRAST_WIDTH = 0.3


class Pilot(Frozen):
    """The bandwidth's factor in each cell of a histogram: of the first two features, or of lightness and hue."""

    factors: Matrix
    axes: Matrix  # a row of (start, cell width) for each of its two axes
    by_hue: bool = False

    @model_validator(mode="after")
    def _has_two_axes(self) -> Self:
        if self.axes.shape != (2, 2):
            raise ValueError("its pilot histogram and its axes do not fit together")
        return self

    def at(self, features: np.ndarray) -> np.ndarray:
        return self.factors.take(pilot_cells(pilot_values(features, self.by_hue), self.axes, self.factors.shape))


def pilot_values(features: np.ndarray, by_hue: bool) -> np.ndarray:
    if by_hue and len(features) >= 3:
        return np.stack([features[0], np.arctan2(features[2], features[1])])
    return features[:2] if len(features) > 1 else np.stack([features[0], np.zeros_like(features[0])])


def pilot_cells(values: np.ndarray, axes: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    row, column = (
        np.clip((value - start) / width, 0, length - 1).astype(np.int32)
        for value, (start, width), length in zip(values, axes, shape, strict=True)
    )
    return row * shape[1] + column


class MeanShiftFilter(Frozen):
    """`radius` and `grouping` may be left to follow the image's dimensions."""

    bandwidth: float = Field(gt=0)  # in feature units
    radius: float | None = Field(None, ge=1, le=32)
    grouping: float | None = Field(None, gt=0)
    min_size: int = Field(ge=1)
    exact: bool = False
    tolerance: float = Field(0.05, gt=0)  # of the bandwidth; a path that moves less has settled
    gaussian: bool = False
    max_iterations: int = Field(ge=1, le=10_000)
    pilot: Pilot | None = None
    on_half_grid: bool = False  # whether the regions, and not only the modes, are found on every second pixel

    def window(self, spacing: RelativeSpacing) -> float:
        return self.radius or (_PLANE_RADIUS if is_plane(spacing) else _VOLUME_RADIUS)

    def is_coarse(self, spacing: RelativeSpacing) -> bool:
        return (
            not (self.exact or self.on_half_grid)
            and self.window(spacing) >= _COARSE_FROM
            and max(spacing[1:]) <= _NEARLY_SQUARE
        )

    def halo(self, spacing: RelativeSpacing) -> Extent:
        return halo_of(self.window(spacing) + (1 if self.is_coarse(spacing) or self.on_half_grid else 0), spacing)

    def factors(self, features: np.ndarray) -> np.ndarray | float:
        """Each pixel's bandwidth over the common one."""
        return self.pilot.at(features) if self.pilot else 1.0


class PreSegmentation:
    """The modes of one tile, the `groups` of pixels with close modes, and the `regions` left once none is small.

    All are of `tile`, which is the `full` tile or every second pixel of it.
    """

    def __init__(self, settings: MeanShiftFilter, tile: FeatureTile) -> None:
        self.settings, self.full, spacing = settings, tile, tile.batch.relative_spacing
        self.has_converged, finest = True, min(spacing)
        self.steps = tuple(
            2 if settings.on_half_grid and length <= _NEARLY_SQUARE * finest < math.inf else 1 for length in spacing
        )
        self.spacing = tuple(length * step for length, step in zip(spacing, self.steps, strict=True))

    @cached_property
    def tile(self) -> FeatureTile:
        if max(self.steps) == 1:
            return self.full
        batch, present = self.full.batch, self.thinned(self.full.present())
        pixels = batch.pixels[:, :: self.steps[0], :: self.steps[1], :: self.steps[2]]
        half = PatchBatch(pixels, None, 0 * batch.corners, (0, 0, 0), pixels.shape[1:4], self.spacing)
        return FeatureTile(half, self.thinned(self.full.features), present, memory=self.full.memory)

    def thinned(self, values: np.ndarray) -> np.ndarray:
        """Flattened values of the full tile, at the pixels of `tile`."""
        planes = values.reshape(*values.shape[:-1], *self.full.batch.dims)
        kept = np.ascontiguousarray(planes[..., :: self.steps[0], :: self.steps[1], :: self.steps[2]])
        return kept.reshape(*values.shape[:-1], -1)

    def enlarged(self, values: np.ndarray) -> np.ndarray:
        """Flattened values of `tile`, at the pixels of the full tile."""
        if max(self.steps) == 1:
            return values
        planes = values.reshape(*values.shape[:-1], *self.tile.batch.dims)
        out = np.empty((*values.shape[:-1], *self.full.batch.dims), values.dtype)
        for starts in product(*map(range, self.steps)):
            z, y, x = (slice(start, None, step) for start, step in zip(starts, self.steps, strict=True))
            depth, height, width = out[..., z, y, x].shape[-3:]
            out[..., z, y, x] = planes[..., :depth, :height, :width]
        return out.reshape(*values.shape[:-1], -1)

    @cached_property
    def modes(self) -> np.ndarray:
        tile, spacing = self.tile, self.spacing
        planes: np.ndarray = np.zeros((5, tile.batch.size), np.float32)
        planes[: min(FILTERED, len(tile.features))] = tile.features[:FILTERED]
        planes[4] = tile.present()
        patches, depth, height, width = tile.batch.dims
        planes = planes.reshape(5, patches * depth, height, width)
        if not self.settings.is_coarse(spacing):
            return self._seek(planes, spacing).reshape(FILTERED, -1)
        coarse, modes = np.ascontiguousarray(planes[..., ::2, ::2]), np.empty_like(planes[:FILTERED])
        found = self._seek(coarse, (spacing[0], 2 * spacing[1], 2 * spacing[2]))
        lift(planes[:FILTERED], found, coarse[4] > 0, modes)
        return modes.reshape(FILTERED, -1)

    def _seek(self, planes: np.ndarray, spacing: RelativeSpacing) -> np.ndarray:
        settings, dims, flat = self.settings, planes.shape[1:], planes.reshape(5, -1)
        bandwidth, radius = settings.bandwidth, settings.window(self.spacing)
        factors = settings.factors(flat[:FILTERED])
        flat[3] = (bandwidth * factors) ** 2
        flat[4] *= factors ** -(min(FILTERED, len(self.tile.features)) + 2.0)
        lanes = tuple(range(_FEW_LANES if settings.on_half_grid else SHORT))  # its rows are half as long
        margin = np.array([int(radius / length) for length in spacing])
        if settings.exact:
            tolerance, rounds, sharing = _EXACT_TOLERANCE, settings.max_iterations, 0.0
        else:
            tolerance, rounds, sharing = settings.tolerance, min(_ROUNDS, settings.max_iterations), _SHARING
        modes = flat[:FILTERED].copy()
        unsettled = seek_modes(
            flat, lanes, window_runs(radius, spacing, dims, len(lanes)), np.array(dims), margin, settings.gaussian,
            tolerance * bandwidth, rounds, sharing * bandwidth, modes,
        )  # fmt: skip
        self.has_converged = unsettled < _UNSETTLED
        return modes.reshape(FILTERED, *dims)

    @cached_property
    def groups(self) -> np.ndarray:
        tile, settings = self.tile, self.settings
        filtered = tile.batch.clear_of_edge(
            halo_of(settings.window(self.spacing) + (1 if settings.is_coarse(self.spacing) else 0), self.spacing)
        )
        leaks_sooner = not is_plane(self.spacing) or len(tile.features) > FILTERED
        share = settings.grouping or (_TIGHT_GROUPING if leaks_sooner else _PLANE_GROUPING)
        return link(self.modes, filtered & tile.present(), tile.batch.offsets, share * settings.bandwidth)

    @cached_property
    def regions(self) -> np.ndarray:
        memory = self.tile.memory
        if "regions" not in memory:
            regions = without_small(
                self.groups, self.modes, self.tile.batch.offsets, -(-self.settings.min_size // math.prod(self.steps))
            )
            memory["regions"] = regions.astype(np.min_scalar_type(regions.max()))
        return memory["regions"].astype(np.int32)


@lru_cache(maxsize=32)
def window_runs(radius: float, spacing: RelativeSpacing, dims: Extent, longest: int) -> np.ndarray:
    """A round window as runs along x: rows of (offset, dz, dy, dx, length)."""
    runs = []
    for dz, dy in product(*(range(-int(radius / length), int(radius / length) + 1) for length in spacing[:2])):
        left = radius**2 - sum((d * length) ** 2 for d, length in zip((dz, dy), spacing, strict=False) if d)
        if left >= 0:
            half = int(math.sqrt(left) / spacing[2])
            runs += [
                ((dz * dims[1] + dy) * dims[2] + dx, dz, dy, dx, min(longest, half + 1 - dx))
                for dx in range(-half, half + 1, longest)
            ]
    return np.array(runs, np.int32)


def automatic_bandwidth(sample: PixelSample, floor: float | None = None) -> float:
    """Wider than the noise, and than a `floor` that is by default a share of the contrast."""
    noise = _NOISE_WIDTH * math.sqrt(np.median(sample.raw_differences[:FILTERED], axis=1).sum())
    return max(noise, floor or _CONTRAST_WIDTH * math.sqrt(sample.variance[:FILTERED].sum()), 1e-6)

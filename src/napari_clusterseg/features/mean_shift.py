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
from .tile import FeatureTile

FILTERED = 3  # only so many features, the first, are filtered
_PLANE_RADIUS, _VOLUME_RADIUS = 5, 2
_PLANE_GROUPING, _TIGHT_GROUPING = 0.1, 0.03  # volumes and many channels leak sooner
_COARSE_FROM = 6  # a window this wide loses nothing to a grid of every second pixel
_NEARLY_SQUARE = 1.5  # the longest pixel, against the shortest, that such a grid suits
_EXACT_TOLERANCE, _TOLERANCE, _SHARING = 0.01, 0.05, 0.5  # of the bandwidth
_ROUNDS = 20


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
    gaussian: bool = False
    max_iterations: int = Field(ge=1, le=10_000)
    pilot: Pilot | None = None

    def window(self, spacing: RelativeSpacing) -> float:
        return self.radius or (_PLANE_RADIUS if is_plane(spacing) else _VOLUME_RADIUS)

    def is_coarse(self, spacing: RelativeSpacing) -> bool:
        return not self.exact and self.window(spacing) >= _COARSE_FROM and max(spacing[1:]) <= _NEARLY_SQUARE

    def halo(self, spacing: RelativeSpacing) -> Extent:
        return halo_of(self.window(spacing) + (1 if self.is_coarse(spacing) else 0), spacing)

    def factors(self, features: np.ndarray) -> np.ndarray | float:
        """Each pixel's bandwidth over the common one."""
        return self.pilot.at(features) if self.pilot else 1.0


class PreSegmentation:
    """The modes of one tile, the `groups` of pixels with close modes, and the `regions` left once none is small."""

    def __init__(self, settings: MeanShiftFilter, tile: FeatureTile) -> None:
        self.settings, self.tile, self.spacing = settings, tile, tile.batch.relative_spacing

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
        margin = np.array([int(radius / length) for length in spacing])
        if settings.exact:
            tolerance, rounds, sharing = _EXACT_TOLERANCE, settings.max_iterations, 0.0
        else:
            tolerance, rounds, sharing = _TOLERANCE, min(_ROUNDS, settings.max_iterations), _SHARING
        modes = flat[:FILTERED].copy()
        seek_modes(
            flat, window_runs(radius, spacing, dims), np.array(dims), margin, settings.gaussian,
            tolerance * bandwidth, rounds, sharing * bandwidth, modes,
        )  # fmt: skip
        return modes.reshape(FILTERED, *dims)

    @cached_property
    def groups(self) -> np.ndarray:
        tile, settings = self.tile, self.settings
        filtered = tile.batch.clear_of_edge(settings.halo(self.spacing))
        leaks_sooner = not is_plane(self.spacing) or len(tile.features) > FILTERED
        share = settings.grouping or (_TIGHT_GROUPING if leaks_sooner else _PLANE_GROUPING)
        return link(self.modes, filtered & tile.present(), tile.batch.offsets, share * settings.bandwidth)

    @cached_property
    def regions(self) -> np.ndarray:
        memory = self.tile.memory
        if "regions" not in memory:
            regions = without_small(self.groups, self.modes, self.tile.batch.offsets, self.settings.min_size)
            memory["regions"] = regions.astype(np.min_scalar_type(regions.max()))
        return memory["regions"].astype(np.int32)


@lru_cache(maxsize=32)
def window_runs(radius: float, spacing: RelativeSpacing, dims: Extent) -> np.ndarray:
    """A round window as runs along x: rows of (offset, dz, dy, dx, length)."""
    runs = []
    for dz, dy in product(*(range(-int(radius / length), int(radius / length) + 1) for length in spacing[:2])):
        left = radius**2 - sum((d * length) ** 2 for d, length in zip((dz, dy), spacing, strict=False) if d)
        if left >= 0:
            half = int(math.sqrt(left) / spacing[2])
            runs += [
                ((dz * dims[1] + dy) * dims[2] + dx, dz, dy, dx, min(SHORT, half + 1 - dx))
                for dx in range(-half, half + 1, SHORT)
            ]
    return np.array(runs, np.int32)

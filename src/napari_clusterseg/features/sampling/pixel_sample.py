"""Features at a few thousand pixels: all that a fit sees."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from ...core.cached import cached_property
from ...kernels.neighbours import choose_steps, probe
from ...tiling.grid import Extent
from ..filters import projected
from ..tile import FeatureTile
from .patch_batch import PatchBatch
from .patch_places import spread_over

_NOISE_FLOOR, _NOISE_ERRORS = 0.02, 4  # an autocorrelation under this, plus so many standard errors, is white noise's


@dataclass(frozen=True, eq=False)
class PixelSample:
    """Arrays of (feature, point). Differences are the mean squared step to the next pixels."""

    raw: np.ndarray
    raw_differences: np.ndarray
    smooth: np.ndarray
    smooth_differences: np.ndarray
    sources: list[tuple[FeatureTile, np.ndarray]]  # the tile of each image, and the points' index in it
    is_texture: bool = False

    @classmethod
    def of(cls, tiles: Sequence[FeatureTile], most: float, is_texture: bool = False) -> "PixelSample":
        sources, parts = [], []
        for tile in tiles:
            index = lattice(tile.batch, tile.valid, most / len(tiles))
            part = np.empty((4, len(tile.features), len(index)), np.float32)
            steps = np.zeros((3, len(index)), np.int32)
            # Masked values must play no part, and smoothed ones in the halo mean nothing.
            choose_steps(tile.masked(tile.batch.clear_of_edge(tile.batch.halo)), index, tile.batch.offsets, steps)
            probe(tile.features, index, steps, part[0], part[1])
            probe(tile.smooth, index, steps, part[2], part[3])
            sources.append((tile, index))
            parts.append(part)
        raw, raw_differences, smooth, smooth_differences = (
            parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2)
        )
        return cls(raw, raw_differences, smooth, smooth_differences, sources, is_texture)

    def projected(self, matrix: np.ndarray) -> "PixelSample":
        """The sample under a linear map. Differences are mapped as if the features were independent."""
        maps = (matrix, matrix**2) * 2
        features = (self.raw, self.raw_differences, self.smooth, self.smooth_differences)
        raw, raw_differences, smooth, smooth_differences = map(projected, features, maps)
        return PixelSample(raw, raw_differences, smooth, smooth_differences, self.sources)

    def __len__(self) -> int:
        return self.raw.shape[1]

    @cached_property
    def brightness(self) -> np.ndarray:
        """What classes are numbered by: the sum of the stored channels or, of equally bright textures, the grain."""
        if self.is_texture:
            return self.raw[0]
        return np.add.reduce(self.stored.T.astype(float, order="C"))

    @cached_property
    def stored(self) -> np.ndarray:
        """The points as the images hold them, as (point, channel)."""
        return np.concatenate([tile.batch.rows.take(index, axis=0) for tile, index in self.sources])

    @cached_property
    def places(self) -> np.ndarray:
        return np.concatenate([tile.batch.locate(index) for tile, index in self.sources])

    @cached_property
    def variance(self) -> np.ndarray:
        """Exactly 0 for a constant feature, whatever its mean rounds to."""
        return (self.raw - self.raw[:, :1]).var(axis=1)

    @cached_property
    def autocorrelation(self) -> np.ndarray:
        """Each feature's correlation between next pixels: the share of its variance that is not white noise."""
        return np.where(self.variance > 0, 1 - self.raw_differences.mean(axis=1) / (2 * self.variance + 1e-30), 0)

    @property
    def blank(self) -> bool:
        """Whether no feature holds more than white noise, within the sampling error."""
        return bool((self.autocorrelation < _NOISE_FLOOR + _NOISE_ERRORS / math.sqrt(len(self))).all())


def lattice(batch: PatchBatch, valid: np.ndarray | None, most: float) -> np.ndarray:
    """At most about `most` valid pixels of the windows' cores, by flattened index.

    Those beside an invalid pixel are left out where there are enough others.
    """
    among = partial(_lattice, batch.dims, batch.halo)
    if valid is None:
        return among(batch.size > most, most)
    index = among(batch.size > most)
    if np.count_nonzero(valid[index]) < most / 4:
        index = among(False)
    index = index[valid[index]]
    inner = index[valid[index + batch.offsets[:, None]].all(axis=0)]
    return _thinned(inner if 2 * len(inner) > len(index) else index, most)


def _thinned(index: np.ndarray, most: float) -> np.ndarray:
    return index if len(index) <= most else index[spread_over(len(index), int(most))]


@lru_cache(maxsize=16)
def _lattice(dims: tuple[int, ...], halo: Extent, halved: bool, most: float = math.inf) -> np.ndarray:
    """Halved, it is a chequerboard, which passes over no plane, row or column."""
    axes = [np.arange(reach, side - reach) for reach, side in zip(halo, dims[1:], strict=True)]
    cores = np.ix_(np.arange(dims[0]), *axes)
    index = np.ravel_multi_index(cores, dims)
    return _thinned(index[sum(cores) % 2 == 0] if halved else index.ravel(), most)

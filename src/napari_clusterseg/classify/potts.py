"""Potts smoothing by iterated conditional modes: each pixel weighs its own costs against its neighbours' classes."""

import math
from functools import lru_cache

import numpy as np

from ..core.cached import cached_property
from ..features.filters import is_plane
from ..kernels import potts
from ..kernels.memory import aligned
from ..tiling.grid import Extent
from ..tiling.masked_image import RelativeSpacing
from .base import Costs

_UNANIMOUS = 120  # what a whole neighbourhood weighs, such that weights and unary costs add within a byte
_DECISIVE = _UNANIMOUS + 2  # a unary cost that no neighbourhood outweighs
_COMMONER = 2  # times the share
_PLANE_SWEEPS, _VOLUME_SWEEPS = 3, 2


def potts_halo(spacing: RelativeSpacing) -> Extent:
    return tuple(0 if math.isinf(length) else _sweeps(spacing) for length in spacing)


class Potts:
    """The smoothing of one tile. `strength` is what a whole neighbourhood of another class costs, in nats."""

    def __init__(self, costs: Costs, strength: float, shares: np.ndarray | None = None) -> None:
        self.shares = shares
        self.costs, self.strength, self.batch = costs, strength * costs.neighbour_share, costs.tile.batch

    @cached_property
    def _unary(self) -> np.ndarray:
        return self.costs.quantised(_UNANIMOUS / self.strength, _DECISIVE)

    @cached_property
    def decided(self) -> np.ndarray:
        """The class of the pixels that no neighbourhood could overturn; 0 for the rest."""
        return self._decided_or(np.zeros(self.batch.size, np.uint8))

    @cached_property
    def completed(self) -> np.ndarray:
        """The decided pixels, and the first guess for the rest."""
        return self._decided_or(self.costs.first_guess)

    def _decided_or(self, otherwise: np.ndarray) -> np.ndarray:
        if not self.strength:
            return self.costs.first_guess
        potts.decided(self._unary, _DECISIVE, otherwise, labels := aligned((self.batch.size,), np.uint8))
        return self.costs.tile.masked(labels)

    def smoothed(self, start: np.ndarray | None = None) -> np.ndarray:
        """The labels that `start`, by default the first guess, settles into."""
        labels = self.costs.first_guess if start is None else start
        offsets, weights = _neighbours(self.batch.strides, self.batch.relative_spacing)
        for _ in range(_sweeps(self.batch.relative_spacing) if self.strength else 0):
            labels, before = aligned(labels.shape, np.uint8), labels
            potts.icm_sweep(before, self._unary, offsets, weights, labels)
        return labels if self.shares is None or not self.strength else self._without_rims(labels, offsets[weights > 0])

    def _without_rims(self, labels: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """Between a dark and a bright class lie pixels of every grey, which a rare class must not take."""
        assert self.shares is not None
        shares, out = np.append(0, self.shares), labels.copy()
        limits = np.where(has_commoner_pair(shares) & (shares > 0), _COMMONER * shares, np.inf)
        if len(offsets):
            potts.give_back_rims(labels, self.costs.tile.features[:3], offsets, limits, shares, out)
        return out

    def probabilities(self, nats: np.ndarray, numbers: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Of the classes `numbers` with these `nats`, given the neighbours' `labels`. A pixel's own label leads."""
        offsets, weights = _neighbours(self.batch.strides, self.batch.relative_spacing)
        out, rewards = np.empty_like(nats), (weights * (self.strength / _UNANIMOUS)).astype(np.float32)
        potts.conditional_probabilities(nats, numbers, labels, offsets, rewards, out)
        return out


def has_commoner_pair(shares: np.ndarray) -> np.ndarray:
    """For each class, whether two others are so much commoner that it could be their rim."""
    return _COMMONER * shares <= np.sort(np.append(0, shares))[-2]


def rim_halo(spacing: RelativeSpacing) -> Extent:
    return tuple(0 if math.isinf(length) else potts.RIM for length in spacing)


def margin(probabilities: np.ndarray) -> np.ndarray:
    """The lead of the likeliest class over the next, from 0 to 1."""
    first = second = np.zeros(probabilities.shape[1:], np.float32)
    for plane in probabilities:
        first, second = np.maximum(first, plane), np.maximum(second, np.minimum(first, plane))
    return first - second


def _sweeps(spacing: RelativeSpacing) -> int:
    return _PLANE_SWEEPS if is_plane(spacing) else _VOLUME_SWEEPS


@lru_cache(maxsize=64)
def _neighbours(strides: Extent, spacing: RelativeSpacing) -> tuple[np.ndarray, np.ndarray]:
    """Four directions and their pairwise weights: the axes, by nearness, and in a plane its diagonals too."""
    offsets = [stride for stride, length in zip(strides, spacing, strict=True) if length < math.inf]
    lengths = [length for length in spacing if length < math.inf]
    nearness = [1 / length for length in lengths]
    if len(offsets) == 2:
        offsets += [offsets[0] + offsets[1], offsets[0] - offsets[1]]
        nearness += [1 / math.hypot(*lengths)] * 2
    weights = [int(_UNANIMOUS / 2 * share / sum(nearness)) for share in nearness]
    unused = [0] * (4 - len(offsets))
    return np.array(offsets + unused, np.int64), np.array(weights + unused, np.uint8)

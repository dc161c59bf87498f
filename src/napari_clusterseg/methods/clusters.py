"""What a fit learns about classes, and the shared last steps that give them to pixels."""

import math
from functools import lru_cache
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from ..core.cached import cached_property
from ..core.frozen import Frozen, Matrix, Numbers
from ..features.sample import PixelSample
from ..features.space import FeatureTile
from ..kernels import nearest as distance_kernels
from ..kernels import vote
from ..kernels.lanes import WIDTH
from ..kernels.memory import aligned
from ..tiling.grid import Extent
from ..tiling.masked_image import RelativeSpacing
from .points import nearest

MOST_CENTRES = 1024  # more than any fit gives, and few enough that a model from a file cannot stall a run
_ALL_VOTES = 120  # what a unanimous neighbourhood is worth, so that votes and regrets add within a byte
_BEYOND_VOTES = _ALL_VOTES + 2


class Clusters(Frozen):
    """Centres in feature space. `owners` gives the cluster of each, counting from 1, in rising order."""

    centres: Matrix
    owners: Numbers
    noise: float = Field(gt=0)  # the variance of each feature about its centre

    @model_validator(mode="after")
    def _owners_fit(self) -> Self:
        owners = self.owners.tolist()
        if not MOST_CENTRES >= len(owners) == len(self.centres) or owners[0] < 1 or owners != sorted(owners):
            raise ValueError("its centres and their owners do not fit together")
        return self

    @property
    def count(self) -> int:
        return int(self.owners[-1])

    @property
    def anchors(self) -> np.ndarray:
        """Places in feature space that the fitted pixels lay near."""
        return self.centres

    def fits(self, features: int) -> bool:
        return self.centres.shape[1] == features

    @classmethod
    def dark_to_bright(
        cls, centres: np.ndarray, sample: PixelSample, groups: np.ndarray | None = None, **more: Any
    ) -> Self:
        """Number `groups` of centres (by default, one each) by the brightness of their sample pixels."""
        order, owners, noise = rank(centres, sample, groups)
        return cls(centres=centres[order], owners=owners[order], noise=noise, **more)


def rank(centres: np.ndarray, sample: PixelSample, groups: np.ndarray | None) -> tuple[np.ndarray, np.ndarray, float]:
    """The centres' order, their owners and the noise about them. Centres that win no pixel are left out."""
    members = nearest(sample.smooth, centres).astype(np.intp)
    groups = np.arange(len(centres)) if groups is None else groups
    sizes, totals = (np.bincount(groups, np.bincount(members, of, len(centres))) for of in (None, sample.brightness))
    numbers = np.argsort(np.argsort(np.where(sizes, totals / np.maximum(sizes, 1), np.inf), kind="stable")) + 1
    owners = numbers[groups]
    order = np.argsort(owners, kind="stable")[: np.count_nonzero(sizes[groups])]
    residuals = (sample.raw - centres.T.take(members, axis=1)).ravel()
    noise = float(np.einsum("i,i", residuals, residuals)) / len(residuals)
    return order, owners, noise + 1e-6 * float(sample.variance.sum()) + 1e-20


def _sweeps(relative_spacing: RelativeSpacing) -> int:
    return 3 if math.inf in relative_spacing else 2


def vote_reach(relative_spacing: RelativeSpacing) -> Extent:
    return tuple(0 if math.isinf(step) else _sweeps(relative_spacing) for step in relative_spacing)


class Decision:
    """The classes of one tile: a first guess, then a vote that weighs neighbours against the pixel's own value."""

    def __init__(self, tile: FeatureTile, clusters: Clusters, strength: float, guide: np.ndarray | None = None) -> None:
        self.tile, self.clusters, self.strength = tile, clusters, strength
        self.guide = tile.smooth if guide is None else guide

    @cached_property
    def first_guess(self) -> np.ndarray:
        return self.tile.masked(nearest(self.guide, self.clusters.centres, self.clusters.owners))

    @cached_property
    def _regrets(self) -> np.ndarray:
        clusters, planes = self.clusters, self.tile.planes
        gain = min(_ALL_VOTES / (2 * clusters.noise * max(self.strength, 1e-6)), 1e30)
        regrets = np.empty((clusters.count, planes.shape[1]), np.uint8)
        distance_kernels.regrets(
            planes, clusters.centres, clusters.owners, gain, _BEYOND_VOTES, aligned((clusters.count, WIDTH)), regrets
        )
        return regrets

    @cached_property
    def certain(self) -> np.ndarray:
        """The class of the pixels that no neighbourhood could overturn; 0 for the rest."""
        labels = np.empty_like(self.first_guess)
        vote.certain(self._regrets, _BEYOND_VOTES, labels)
        return self.tile.masked(labels) if self.strength else self.first_guess

    def settled(self, labels: np.ndarray | None = None) -> np.ndarray:
        labels = self.first_guess if labels is None else labels
        offsets, votes = _ballot(self.tile.windows.strides, self.tile.windows.relative_spacing)
        for _ in range(_sweeps(self.tile.windows.relative_spacing) if self.strength else 0):
            labels, before = np.empty_like(labels), labels
            vote.sweep(before, self._regrets, offsets, votes, labels)
        return labels

    def memberships(self) -> np.ndarray:
        """Fuzzy memberships, one plane for each cluster, that sum to 1 where the pixel is valid."""
        squares = np.full((self.clusters.count, self.guide.shape[1]), np.inf, np.float32)
        distance_kernels.distances(self.guide, self.clusters.centres, self.clusters.owners, squares)
        squares += np.float32(1e-3 * self.clusters.noise + 1e-30)
        closeness = squares.min(axis=0) / squares
        return self.tile.masked(closeness / closeness.sum(axis=0))

    def confidence(self) -> np.ndarray:
        """The lead of the largest membership over the next, from 0 to 1."""
        first = second = np.zeros(self.guide.shape[1], np.float32)
        for plane in self.memberships():
            first, second = np.maximum(first, plane), np.maximum(second, np.minimum(first, plane))
        return first - second


@lru_cache(maxsize=64)
def _ballot(strides: Extent, relative_spacing: RelativeSpacing) -> tuple[np.ndarray, np.ndarray]:
    """Four directions and their votes: the axes, by nearness, and in a plane its diagonals too."""
    offsets = [stride for stride, step in zip(strides, relative_spacing, strict=True) if step < math.inf]
    lengths = [step for step in relative_spacing if step < math.inf]
    nearness = [1 / length for length in lengths]
    if len(offsets) == 2:
        offsets += [offsets[0] + offsets[1], offsets[0] - offsets[1]]
        nearness += [1 / math.hypot(*lengths)] * 2
    votes = [int(_ALL_VOTES / 2 * share / sum(nearness)) for share in nearness]
    unused = [0] * (4 - len(offsets))
    return np.array(offsets + unused, np.int64), np.array(votes + unused, np.uint8)

"""The nearest-centre classifier."""

import functools
from typing import NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from ..clustering.points import nearest, squared_distances
from ..core.cached import cached_property
from ..core.frozen import Floats, Matrix, Numbers
from ..features.sampling.pixel_sample import PixelSample
from ..features.tile import FeatureTile
from ..kernels import discriminants
from ..kernels.lanes import HALF
from ..kernels.memory import aligned
from .base import IMPOSSIBLE, Classifier, Costs

MOST_CENTRES = 1024  # more than any fit gives, and few enough that a model from a file cannot stall a run
_LEAST_NOISE = 1e-6  # of the features' variance


class NearestCentre(Classifier):
    """A class costs the squared distance to its nearest centre, plus that centre's offset, over twice the noise."""

    kind = "nearest centre"
    centres: Matrix
    owners: Numbers  # the class of each centre, in rising order
    noise: float = Field(gt=0)  # the variance of each feature about its centre
    offsets: Floats | None = None  # larger for a centre that is rarer
    stages: dict[str, Matrix] = Field(default_factory=dict)  # the centres of the steps that led here, by name

    @model_validator(mode="after")
    def _owners_fit(self) -> Self:
        owners = self.owners.tolist()
        if not MOST_CENTRES >= len(owners) == len(self.centres) == len(self.added) or owners != sorted(owners):
            raise ValueError("its centres and their owners do not fit together")
        if owners[0] < 1:
            raise ValueError("its classes are not numbered from 1")
        return self

    @classmethod
    def dark_to_bright(cls, centres: np.ndarray, sample: PixelSample, groups: np.ndarray | None = None) -> Self:
        """Number `groups` of centres (by default, one each) by the brightness of their sample pixels."""
        order, owners, noise = rank(centres, sample, groups)
        return cls(centres=centres[order], owners=owners[order], noise=noise)

    @property
    def numbers(self) -> list[int]:
        return sorted(set(self.owners.tolist()))

    @property
    def anchors(self) -> np.ndarray:
        return self.centres

    def takes(self, n_features: int) -> bool:
        return all(centres.shape[1] == n_features for centres in (self.centres, *self.stages.values()))

    @property
    def added(self) -> np.ndarray:
        return np.zeros(len(self.centres), np.float32) if self.offsets is None else self.offsets

    @functools.cached_property  # pydantic would take our own for a field
    def discriminants(self) -> tuple[np.ndarray, np.ndarray]:
        return discriminants_of(self.centres, self.owners, self.added)

    def classes_of(self, features: np.ndarray) -> np.ndarray:
        discriminants.winners(features, *self.discriminants, labels := aligned(features.shape[1:], np.uint8))
        return labels

    def costs(self, tile: FeatureTile) -> "CentreCosts":
        return CentreCosts(tile, self)


def discriminants_of(
    centres: np.ndarray, owners: np.ndarray, offsets: np.ndarray | float = 0
) -> tuple[np.ndarray, np.ndarray]:
    """The lines and their owners, as the kernels take them.

    A line is the squared distance from its centre less that from one of the closest two, so that rounding is least
    where it matters most.
    """
    centres, classes = centres.astype(float), np.arange(1, int(owners[-1]) + 1)
    gaps = np.where(owners == owners[:, None], np.inf, squared_distances(centres.T, centres))
    origin = centres[gaps.min(axis=1).argmin()]
    lines = np.column_stack([2 * (origin - centres), ((centres - origin) * (centres + origin)).sum(axis=1) + offsets])
    firsts = np.zeros((len(classes), lines.shape[1]))
    firsts[:, -1], is_first = np.inf, np.diff(owners, prepend=0) > 0
    firsts[owners[is_first] - 1] = lines[is_first]
    return np.vstack([firsts, lines[~is_first]], dtype="f4"), np.append(classes, owners[~is_first]).astype("u1")


class CentreCosts(Costs):
    """Costs come from the raw features, so that fine detail survives; the first guess, from the smoothed ones."""

    def __init__(self, tile: FeatureTile, centres: NearestCentre) -> None:
        super().__init__(tile)
        self.centres = centres

    @property
    def raw(self) -> np.ndarray:
        return self.tile.features

    @cached_property
    def first_guess(self) -> np.ndarray:
        return self.tile.masked(self.centres.classes_of(self.tile.smooth))

    def nats(self) -> np.ndarray:
        return self._excesses(1.0, 0.0, float(IMPOSSIBLE), np.float32)

    def quantised(self, gain: float, most: int) -> np.ndarray:
        return self._excesses(gain, 0.5, most, np.uint8)

    def _excesses(self, gain: float, rounding: float, most: float, dtype: type) -> np.ndarray:
        lines, owners = self.centres.discriminants
        out = aligned((int(self.centres.owners[-1]), self.tile.batch.size), dtype)
        scale = min(gain / (2 * self.centres.noise), 1e30), rounding, float(most)
        discriminants.excesses(self.raw, lines, owners, scale, aligned((len(lines), HALF)), out)
        return out


class Ranking(NamedTuple):
    order: np.ndarray  # of the centres, by class; those that win no pixel are left out
    owners: np.ndarray
    noise: float


def rank(centres: np.ndarray, sample: PixelSample, groups: np.ndarray | None = None) -> Ranking:
    members = nearest(sample.smooth, centres).astype(np.intp)
    groups = np.arange(len(centres)) if groups is None else groups
    sizes, totals = (np.bincount(groups, np.bincount(members, of, len(centres))) for of in (None, sample.brightness))
    owners = numbers_by_brightness(sizes, totals)[groups]
    order = np.argsort(owners, kind="stable")[: np.count_nonzero(sizes[groups])]
    return Ranking(order, owners, noise_about(centres, members, sample))


def numbers_by_brightness(sizes: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Class numbers, dark to bright, for groups of these sizes and summed brightness. Empty groups come last."""
    return np.argsort(np.argsort(np.where(sizes, totals / np.maximum(sizes, 1e-30), np.inf), kind="stable")) + 1


def noise_about(centres: np.ndarray, members: np.ndarray, sample: PixelSample) -> float:
    residuals = (sample.raw - centres.T.take(members, axis=1)).ravel()
    noise = float(np.einsum("i,i", residuals, residuals)) / len(residuals)
    return noise + _LEAST_NOISE * float(sample.variance.sum()) + 1e-20

"""Part touching objects: a watershed on the distance from the background, whose basins are merged by their shapes."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ..kernels.merging import find_misfits, merge_cheapest, merge_ridges
from ..kernels.runs import link_runs
from ..kernels.watershed import climb, find_saddles, reach_across, reach_along, soften
from ..tiling.components import joined
from ..tiling.grid import Extent
from ..tiling.masked_image import RelativeSpacing
from ..tiling.runs import axis_lengths, divided, moments_of, relabelled, summed

DEEPEST = 512.0  # pixels; distances are followed no further
_RIDGE_NECK = 0.2  # a waist that narrows by less than this share does not end a fibre
_HAIRLINE = 1.2  # pixels; a basin no deeper than this is a line one or two pixels wide
_FIBRE_ASPECT = {2: 7.0, 3: 12.0}  # what is so many times as long as it is thick is no clump of round objects
_NETWORK_ASPECT = 3.0  # nor is what is this long, if it is part of a network:
_NETWORK_SPAN, _NETWORK_FILL = 25.0, 0.35  # what spans so many thicknesses, and fills under this share of its ellipse


class MergeCosts(NamedTuple):
    """Two basins merge while the weighted sum of three costs is under `most`."""

    misfit: float = 10.0  # how much less like an ellipsoid their union is than they are, as a share of its size
    neck: float = 2.0  # by what share the waist between them is narrower than the thinner one
    size: float = 0.5  # the logarithm of the smaller one's size, over half a typical object's
    most: float = 0.2


COSTS = MergeCosts()


def depths_of(
    runs: np.ndarray, shape: Extent, relative_spacing: RelativeSpacing, deepest: float = DEEPEST
) -> np.ndarray:
    """The distance of each pixel in `runs` from the background, up to `deepest`. As scipy's, which is far slower."""
    depths, spare = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    reach_along(runs, min(relative_spacing[2], deepest), deepest, depths)
    for axis in (0, 1) if shape[0] > 1 else (1,):
        reach_across(depths, runs, axis, relative_spacing[axis], axis == 1, spare)
        depths, spare = spare, depths
    return depths


def blurred(values: np.ndarray, sigma: float, relative_spacing: RelativeSpacing) -> np.ndarray:
    """Nearly a Gaussian blur, from three taps at doubling strides, so that a wide one costs little. Spoils `values`."""
    spare = np.empty_like(values)
    for axis, step in enumerate(relative_spacing):
        rows, stride = math.prod(values.shape[:axis]), math.prod(values.shape[axis + 1 :])
        variance, reach = (sigma / step) ** 2, 1
        while variance > 0.02 * reach**2:
            weight = variance / (2 * reach**2) if variance < 2 / 3 * reach**2 else 0.25
            soften(values.reshape(rows, -1), stride * reach, weight, spare.reshape(rows, -1))
            values, spare, variance = spare, values, variance - 2 * weight * reach**2
            reach *= 2 if variance > reach**2 / 2 else 1
    return values


def lengths_of(relative_spacing: RelativeSpacing) -> tuple[float, ...]:
    """A pixel's length along y and x or, in a volume, along z, y and x."""
    return tuple(1.0 if math.isinf(step) else step for step in relative_spacing[math.isinf(relative_spacing[0]) :])


def ball_size(diameter: float, lengths: tuple[float, ...]) -> float:
    """How many pixels a disc or ball holds."""
    return math.pi / (2 * len(lengths)) * diameter ** len(lengths) / math.prod(lengths)


def ball_diameter(pixels: np.ndarray, lengths: tuple[float, ...]) -> np.ndarray:
    return (pixels / ball_size(1.0, lengths)) ** (1 / len(lengths))


def misfits_of(moments: np.ndarray, dimensions: int) -> np.ndarray:
    """By how many pixels the ellipse or ellipsoid with each row's moments is larger than the shape itself."""
    misfits = np.empty(len(moments))
    find_misfits(np.ascontiguousarray(moments), dimensions, misfits)
    return misfits


@dataclass(frozen=True, eq=False)
class Basins:
    """The basins of a distance map, from 1, and the pairs of them that meet."""

    runs: np.ndarray
    peaks: np.ndarray
    moments: np.ndarray
    ends: np.ndarray
    saddles: np.ndarray
    lengths: tuple[float, ...]

    @classmethod
    def of(cls, inside: np.ndarray, runs: np.ndarray, depths: np.ndarray, relative_spacing: RelativeSpacing) -> Self:
        """Of a mask and its runs."""
        basins = np.zeros(inside.shape, np.int32)
        count = climb(depths, np.ascontiguousarray(inside).view(np.uint8), runs, np.array(relative_spacing), basins)
        peaks, pairs, room = np.zeros(count + 1, np.float32), -1, 4 * count
        while pairs < 0:
            ends, saddles = np.empty((room, 2), np.int32), np.empty(room, np.float32)
            pairs, room = find_saddles(depths, basins, runs, peaks, ends, saddles), 2 * room
        runs = divided(runs, basins)[0]
        return cls(runs, peaks, moments_of(runs, count), ends[:pairs], saddles[:pairs], lengths_of(relative_spacing))

    def _aspects(self) -> np.ndarray:
        """How many times as long as it is thick each basin's ridge is: the stretch around it that has no neck."""
        order, ridges = np.argsort(-self.saddles, kind="stable"), np.arange(len(self.peaks), dtype=np.int32)
        merge_ridges(self.ends[order], self.saddles[order], self.peaks.copy(), _RIDGE_NECK, ridges)
        moments = summed(ridges, self.moments)
        thickness = np.full(len(moments), 1.0, np.float32)
        np.maximum.at(thickness, ridges, 2 * self.peaks)
        return (axis_lengths(moments, self.lengths)[:, 0] / thickness)[ridges]

    def _mostly(self, marked: np.ndarray, components: np.ndarray) -> np.ndarray:
        sizes = self.moments[:, 0]
        return (np.bincount(components, np.where(marked, sizes, -sizes)) > 0)[components]

    def in_fibres(self) -> np.ndarray:
        """Whether each basin is in a connected component that is mostly long and thin, such as a vessel."""
        return self._mostly(self._aspects() > _FIBRE_ASPECT[len(self.lengths)], joined(len(self.peaks), self.ends))

    def in_networks(self) -> np.ndarray:
        """The same, also for cracks and meshes of uneven width, and lines that hang together by their corners."""
        runs, components = self.runs.copy(), np.zeros(len(self.peaks), np.int32)
        runs[:, 4] = 1
        link_runs(runs, 1)
        components[self.runs[:, 4]] = runs[:, 4]
        moments, dimensions, aspects = summed(components, self.moments), len(self.lengths), self._aspects()
        sizes, lengths = np.maximum(moments[:, 0], 1), axis_lengths(moments, self.lengths)[:, 0]
        thickness = 2 * np.bincount(components, self.peaks * self.moments[:, 0]) / sizes
        is_sparse = sizes < _NETWORK_FILL ** (dimensions - 1) * (sizes + misfits_of(moments, dimensions))
        is_network = (is_sparse & (lengths > _NETWORK_SPAN * thickness))[components] & (aspects > _NETWORK_ASPECT)
        is_hairline = (lengths > 2 * _HAIRLINE * _FIBRE_ASPECT[dimensions])[components] & (self.peaks < _HAIRLINE)
        return self._mostly((aspects > _FIBRE_ASPECT[dimensions]) | is_network | is_hairline, components)

    def merged(self, diameter: float, cuts_fibres: bool = False) -> np.ndarray:
        """The runs, labelled by object. The basins are spoilt."""
        in_fibre, groups = (
            self.in_fibres()[self.ends[:, 0]] & (not cuts_fibres),
            np.arange(len(self.peaks), dtype=np.int32),
        )
        costs = COSTS._replace(misfit=COSTS.misfit / (len(self.lengths) - 1))  # a flaw weighs about double in a volume
        terms = (float(len(self.lengths)), ball_size(diameter, self.lengths), *costs)
        merge_cheapest(self.ends[~in_fibre], self.saddles[~in_fibre], self.peaks, self.moments, terms, groups)
        return relabelled(self.runs, joined(int(groups.max()) + 1, groups[self.ends[in_fibre]])[groups])

"""From the mask of a class to its objects, in one piece of an image."""

from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from ..kernels.runs import paint_runs
from ..tiling.grid import Extent
from ..tiling.masked_image import RelativeSpacing, halo_of
from ..tiling.runs import bounds_of, connected, count_of, divided, runs_of, sizes_of
from .basins import DEEPEST, Basins, ball_size, blurred, depths_of, lengths_of

# In diameters of a typical object:
_FINE = 0.05  # the blur that quiets noise
_WIDE = 0.2  # the blur that gives a pixel's surroundings
_CLOSING = 0.09  # the blur that closes gaps
_HALO = 1.25  # how far past a tile its objects are followed
_WIDEST_HALO = {2: 512, 3: 64}  # pixels, in a plane and in a volume
_CLOSED = 0.42  # a gap is closed where the class fills more than this share of its surroundings
_CAP = 1.2  # of the signal of each of several classes
_DIMMER = 0.9  # a pixel under this share of its surroundings' signal is glow, not object

# A class with ragged outlines sheds large, dim debris, and one with clean outlines next to none.
_RAGGED = 0.053  # the raggedness at which a piece is a speck if its share of a typical object is under its dimness
_BRIGHT_ENOUGH = 0.9  # dimness is by how much the mean signal falls short of this
_LARGEST_SPECK = 0.6  # as a share of a typical object
_UNRESOLVED = 4.0, 0.18  # what is narrower than both so many pixels and this share of the diameter is always a speck


class View(NamedTuple):
    """A piece of an image, as (z, y, x)."""

    inside: np.ndarray  # the classes that objects are made of
    allowed: np.ndarray | None  # the mask
    pixels: np.ndarray  # with channels last
    classes: np.ndarray


class Signal(NamedTuple):
    """For each class, a mix of channels that is about 0 around the objects and 1 inside that class."""

    weights: np.ndarray  # a row for each class
    offsets: np.ndarray
    is_clear: bool  # whether it also shows where objects end

    def of(self, pixels: np.ndarray) -> np.ndarray:
        """The highest of the mixes. Those of several classes are capped, so that a faint class counts like a strong."""
        mixes = []
        for weights, offset in zip(self.weights, self.offsets, strict=True):
            mix = np.full(pixels.shape[:-1], offset, np.float32)
            for channel, weight in enumerate(weights):
                mix += np.multiply(pixels[..., channel], weight, dtype=np.float32)
            mixes.append(np.nan_to_num(mix, copy=False, posinf=0, neginf=0) if pixels.dtype.kind == "f" else mix)
        return mixes[0] if len(mixes) == 1 else reduce(np.maximum, mixes).clip(0, _CAP)


@dataclass(frozen=True, eq=False)
class Splitter:
    """How objects are made of a class, the same all over an image. Without a `diameter`, they are its components."""

    relative_spacing: RelativeSpacing
    diameter: float | None = None  # in pixels of the finest axis
    signal: Signal | None = None
    largest_hole: float = 0.0  # as a share of a typical object
    trims: bool = False  # whether glow is trimmed off
    closes: bool = False  # whether gaps are closed, as mottled objects need
    raggedness: float = 0.0  # how unlike ellipsoids the objects are
    fibrous: bool = False  # whether components hang together by their corners
    cuts_fibres: bool = False

    @property
    def halo(self) -> Extent:
        reach = min(_HALO * (self.diameter or 0), _WIDEST_HALO[len(lengths_of(self.relative_spacing))])
        return tuple(side and side + 2 for side in halo_of(reach + 1, self.relative_spacing))

    @property
    def typical_size(self) -> float:
        return ball_size(self.diameter or 0, lengths_of(self.relative_spacing))

    def split(self, view: View) -> np.ndarray:
        """The runs of the objects."""
        if self.diameter is None or not view.inside.any():
            return connected(view.inside, across_corners=self.fibrous)
        inside = self.mask(view)
        runs = runs_of(inside)
        depths = depths_of(runs, inside.shape, self.relative_spacing, min(4 * self.diameter, DEEPEST))
        depths = blurred(depths, _FINE * self.diameter, self.relative_spacing)
        runs = Basins.of(inside, runs, depths, self.relative_spacing).merged(self.diameter, self.cuts_fibres)
        if view.allowed is None:
            return runs
        parts, objects = divided(runs, view.allowed)
        parts[:, 4] *= objects
        return parts[parts[:, 4] > 0]

    def mask(self, view: View) -> np.ndarray:
        """The pixels that the objects are made of."""
        assert self.diameter
        inside = view.inside
        if self.closes:
            inside = inside | (
                blurred(inside.astype(np.float32), _CLOSING * self.diameter, self.relative_spacing) > _CLOSED
            )
        inside = self.filled(inside)
        return self.filled(inside & ~self.glow(view.pixels)) if self.trims else inside

    def glow(self, pixels: np.ndarray) -> np.ndarray:
        """Where the signal is well below that of the surroundings, as it is between and around bright objects."""
        assert self.signal and self.diameter
        fine = blurred(self.signal.of(pixels), _FINE * self.diameter, self.relative_spacing)
        return fine <= blurred(_DIMMER * fine, _WIDE * self.diameter, self.relative_spacing)

    def filled(self, inside: np.ndarray) -> np.ndarray:
        gaps = connected(~inside)
        starts, stops = bounds_of(gaps, count_of(gaps))
        is_open = ((starts == 0) | (stops == inside.shape))[:, np.isfinite(self.relative_spacing)].any(axis=1)
        is_hole = ~is_open & (sizes_of(gaps) <= self.largest_hole * self.typical_size)
        if not is_hole[1:].any():
            return inside
        filled = inside.copy()
        paint_runs(gaps[is_hole[gaps[:, 4]]], is_hole, filled)
        return filled

    def are_specks(self, sizes: np.ndarray, means: np.ndarray) -> np.ndarray:
        """Which of the objects with these sizes and channel means are too small and dim to be real."""
        lengths = lengths_of(self.relative_spacing)
        if self.diameter is None:
            return sizes < self.fibrous * ball_size(_UNRESOLVED[0], lengths)
        dimness = np.maximum(_BRIGHT_ENOUGH - self.signal.of(means), 0) if self.signal else 0.0
        debris = np.minimum((self.raggedness / _RAGGED) ** 3 * dimness, _LARGEST_SPECK) * self.typical_size
        return sizes < np.maximum(debris, ball_size(min(_UNRESOLVED[0], _UNRESOLVED[1] * self.diameter), lengths))

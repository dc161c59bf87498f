"""Learn from a sample of a class what its objects are like: their size, and what sets them off from the rest."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..tiling.masked_image import RelativeSpacing
from ..tiling.runs import count_of, moments_of, runs_of
from .basins import Basins, ball_diameter, blurred, depths_of, lengths_of, misfits_of
from .splitting import Signal, Splitter, View

_PER_DEPTH = 3.2  # the first guess at the diameter, from the typical basin's depth
_HOLES = 0.3  # holes up to this share of a typical object are filled
_PINHOLES = 0.005  # or up to this share, where holes are the gaps in a pack of objects
_FEW_HOLES = 0.005  # holes that come to less than this share of the class are no such gaps
_ROUNDER = 0.75  # they count as gaps if leaving them brings the objects' raggedness under this share
_RAGGED = 0.04  # objects that are more ragged than this may be mottled ones, such as nuclei with patchy chromatin
_LARGER = 1.5  # they are if closing their gaps makes them rounder and this much wider,
_WIDEST = 0.7  # but under this share of the view
_FRAGMENTS, _MOST_CLOSINGS = 2.5, 4  # the search for their size starts at so many times that of their fragments
_LEAST_CONTRAST = 0.5  # deviations between the inside and the surroundings, for brightness to tell specks
_CLEAR = 2.0  # and for it to tell where objects end
_LEAST_GLOW = 0.002  # a smaller share of the class is not worth trimming off
_MOST_PIXELS = 10_000  # of each side, to fit the signal on
_SETTLED = 1.1  # a closing that widens objects by less than this is the last
_LEAST_PIXELS, _SHRINKAGE = 10, 0.01  # of each side, for a signal; the share added to each channel's variance


def splitter_for(
    views: Sequence[View], relative_spacing: RelativeSpacing, diameter: float | None, by_signal: bool
) -> Splitter:
    """The splitter that suits these views of a class. `diameter` is in pixels of the finest axis."""
    shapes, lengths = _Shapes.of([view.inside for view in views], relative_spacing), lengths_of(relative_spacing)
    signal = _signal(views, shapes.depths) if by_signal else None
    splitter = Splitter(relative_spacing, diameter or shapes.diameter, signal, _HOLES)
    if signal and signal.is_clear:
        glow = sum(np.count_nonzero(view.inside & splitter.glow(view.pixels)) for view in views)
        splitter = replace(splitter, trims=glow > _LEAST_GLOW * shapes.sizes.sum())
    are_fibres = shapes.are_fibres and _Shapes.of(map(splitter.mask, views), relative_spacing).are_fibres
    best = _Trial.of(splitter := replace(splitter, cuts_fibres=are_fibres), views)
    if sum(np.count_nonzero(splitter.filled(view.inside)) for view in views) > (1 + _FEW_HOLES) * shapes.sizes.sum():
        sparing = _Trial.of(replace(splitter, largest_hole=_PINHOLES), views)
        best = sparing if sparing.raggedness < _ROUNDER * best.raggedness else best
    if best.raggedness > _RAGGED:
        closing = replace(splitter, trims=False, closes=True, cuts_fibres=False)
        closed = _Trial.of(closing if diameter else _grown(closing, views), views)
        span = max(np.multiply(views[0].inside.shape[-len(lengths) :], lengths))
        low, high = (0, _LARGER * diameter) if diameter else (_LARGER * best.diameter, _WIDEST * span)
        if closed.raggedness < _ROUNDER * best.raggedness and low < closed.diameter < high:
            best, are_fibres = closed, False
    if are_fibres and diameter is None:
        return Splitter(relative_spacing, fibrous=True)
    return replace(best.splitter, diameter=diameter or best.diameter, raggedness=best.raggedness)


class _Shapes(NamedTuple):
    """What the basins of some masks tell, before any are merged."""

    depths: list[np.ndarray]
    sizes: np.ndarray
    diameter: float
    are_fibres: bool

    @classmethod
    def of(cls, masks: Iterable[np.ndarray], relative_spacing: RelativeSpacing) -> "_Shapes":
        depths, basins = [], []
        for inside in masks:
            runs = runs_of(inside)
            depths.append(depths_of(runs, inside.shape, relative_spacing))
            basins.append(Basins.of(inside, runs, blurred(depths[-1].copy(), 1.0, relative_spacing), relative_spacing))
        sizes, peaks = np.concatenate([(one.moments[:, 0], one.peaks) for one in basins], axis=1)
        in_fibres = sizes[np.concatenate([one.in_networks() for one in basins])].sum()
        return cls(depths, sizes, _PER_DEPTH * max(_median(peaks, sizes), 1.0), in_fibres > sizes.sum() / 2)


class _Trial(NamedTuple):
    """A splitter, with the raggedness and the sizes of the objects that it finds."""

    splitter: Splitter
    raggedness: float
    sizes: np.ndarray

    @classmethod
    def of(cls, splitter: Splitter, views: Sequence[View]) -> "_Trial":
        moments = np.concatenate([moments_of(runs, count_of(runs)) for runs in map(splitter.split, views)])
        dimensions = len(lengths_of(splitter.relative_spacing))
        misfit = misfits_of(moments, dimensions).sum() / max(moments[:, 0].sum(), 1)
        return cls(splitter, misfit / (dimensions - 1), moments[:, 0])

    @property
    def diameter(self) -> float:
        diameters = ball_diameter(self.sizes, lengths_of(self.splitter.relative_spacing))
        return _median(diameters, diameters**2)


def _grown(splitter: Splitter, views: Sequence[View]) -> Splitter:
    """Closing the gaps of mottled objects makes them deeper, and so closes wider gaps, until their size settles."""
    diameter = _FRAGMENTS * (splitter.diameter or 0)
    for _ in range(_MOST_CLOSINGS):
        masks = map(replace(splitter, diameter=diameter).mask, views)
        before, diameter = diameter, _Shapes.of(masks, splitter.relative_spacing).diameter
        if diameter < _SETTLED * before:
            break
    return replace(splitter, diameter=diameter)


def _median(values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf")) if weights.any() else 1.0


def _signal(views: Sequence[View], depths: Sequence[np.ndarray]) -> Signal | None:
    """Fisher's discriminant of each class's deep half against the rim, if that tells it from the surroundings."""
    around = _sample([~view.inside if view.allowed is None else view.allowed & ~view.inside for view in views], views)
    middle = np.median(np.concatenate([depth[view.inside] for view, depth in zip(views, depths, strict=True)]))
    rim, mixes = _sample([(depth > 0) & (depth <= middle) for depth in depths], views), []
    numbers = np.unique(np.concatenate([view.classes[view.inside][::16] for view in views]))
    for number in numbers:
        masks = [(depth > middle) & (view.classes == number) for view, depth in zip(views, depths, strict=True)]
        if min(len(deep := _sample(masks, views)), len(rim), len(around)) < _LEAST_PIXELS:
            return None
        other = rim if len(numbers) == 1 else around  # the rim of several classes is mostly one of them
        scatter = np.atleast_2d(np.cov(deep.T) + np.cov(other.T))
        weights = np.linalg.pinv(scatter + _SHRINKAGE * np.diag(scatter.diagonal())) @ (
            deep.mean(axis=0) - other.mean(axis=0)
        )
        within, without = deep @ weights, around @ weights
        contrast, deviation = np.median(within) - np.median(without), np.sqrt((within.var() + without.var()) / 2)
        if abs(contrast) <= _LEAST_CONTRAST * deviation:
            return None
        mixes.append((weights / contrast, -np.median(without) / contrast, abs(contrast) > _CLEAR * deviation))
    weights, offsets, are_clear = map(np.array, zip(*mixes, strict=True))
    return Signal(weights, offsets, bool(are_clear.all()))


def _sample(masks: Sequence[np.ndarray], views: Sequence[View]) -> np.ndarray:
    """The channels of some of the pixels in the masks."""
    stride = sum(map(np.count_nonzero, masks)) // _MOST_PIXELS + 1
    places = (np.unravel_index(np.flatnonzero(mask)[::stride], mask.shape) for mask in masks)
    pixels = np.concatenate([view.pixels[at] for view, at in zip(views, places, strict=True)]).astype(float)
    return pixels[np.isfinite(pixels).all(axis=1)]

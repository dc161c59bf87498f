"""Learn from a sample of a class what its objects are like: their size, and what sets them off from the rest."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..tiling.masked_image import RelativeSpacing
from ..tiling.runs import count_of, moments_of, runs_of
from .basins import Basins, ball_diameter, blurred, depths_of, lengths_of, misfits_of
from .splitting import Signal, Splitter, View

_PER_DEPTH = 3.2  # the first guess at the diameter, from the typical basin's depth
_HOLES = 0.3  # holes up to this share of a typical object are filled
_PINHOLES = 0.005  # or up to this share, where holes are the gaps in a pack of objects
_FEW_HOLES = 0.005  # holes that come to less than this share of the class are no such gaps
_ROUNDER = 0.7  # they count as gaps if leaving them brings the objects' raggedness under this share
_LEAST_CONTRAST = 0.5  # deviations between the inside and the surroundings, for brightness to tell specks
_CLEAR = 1.8  # and for it to tell where objects end
_LEAST_GLOW = 0.002  # a smaller share of the class is not worth trimming off
_MOST_PIXELS = 20_000  # of each side, to fit the signal on


def splitter_for(
    views: Sequence[View], relative_spacing: RelativeSpacing, diameter: float | None, by_signal: bool
) -> Splitter:
    """The splitter that suits these views of a class. `diameter` is in pixels of the finest axis."""
    lengths = lengths_of(relative_spacing)
    masks = [(view.inside, runs_of(view.inside)) for view in views]
    depths = [depths_of(runs, inside.shape, relative_spacing) for inside, runs in masks]
    basins = [
        Basins.of(*mask, blurred(depth.copy(), 1.0, relative_spacing), relative_spacing)
        for mask, depth in zip(masks, depths, strict=True)
    ]
    sizes = np.concatenate([one.moments[:, 0] for one in basins])
    in_fibres = np.concatenate([one.in_networks() for one in basins])
    if diameter is None and sizes[in_fibres].sum() > sizes.sum() / 2:
        return Splitter(relative_spacing, fibrous=True)
    first = diameter or _PER_DEPTH * max(_median(np.concatenate([one.peaks for one in basins]), sizes), 1.0)
    splitter = Splitter(relative_spacing, first, _signal(views, depths) if by_signal else None)
    if splitter.signal and splitter.signal.is_clear:
        glow = sum(np.count_nonzero(view.inside & splitter.glow(view.pixels)) for view in views)
        splitter = replace(splitter, signal=splitter.signal._replace(is_clear=glow > _LEAST_GLOW * sizes.sum()))
    pixels = sizes.sum()
    splitter, sizes = _tried(replace(splitter, largest_hole=_HOLES), views)
    if sum(np.count_nonzero(splitter.filled(view.inside)) for view in views) > (1 + _FEW_HOLES) * pixels:
        sparing, spared = _tried(replace(splitter, largest_hole=_PINHOLES), views)
        if sparing.raggedness < _ROUNDER * splitter.raggedness:
            splitter, sizes = sparing, spared
    if diameter or not sizes.any():
        return splitter
    diameters = ball_diameter(sizes, lengths)
    return replace(splitter, diameter=_median(diameters, diameters**2))


def _median(values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


def _tried(splitter: Splitter, views: Sequence[View]) -> tuple[Splitter, np.ndarray]:
    """The splitter with the raggedness of the objects that it finds, and their sizes."""
    moments = np.concatenate([moments_of(runs, count_of(runs)) for runs in map(splitter.split, views)])
    dimensions = len(lengths_of(splitter.relative_spacing))
    misfit = misfits_of(moments, dimensions).sum() / max(moments[:, 0].sum(), 1)
    return replace(splitter, raggedness=misfit / (dimensions - 1)), moments[:, 0]


def _signal(views: Sequence[View], depths: Sequence[np.ndarray]) -> Signal | None:
    """Fisher's discriminant of the class's deep half against its rim, if that also tells it from its surroundings."""
    middle = np.median(np.concatenate([depth[view.inside] for view, depth in zip(views, depths, strict=True)]))

    def sample(masks: list[np.ndarray]) -> np.ndarray:
        stride = sum(map(np.count_nonzero, masks)) // _MOST_PIXELS + 1
        places = (np.unravel_index(np.flatnonzero(mask)[::stride], mask.shape) for mask in masks)
        pixels = np.concatenate([view.pixels[at] for view, at in zip(views, places, strict=True)]).astype(float)
        return pixels[np.isfinite(pixels).all(axis=1)]

    deep = sample([depth > middle for depth in depths])
    rim = sample([(depth > 0) & (depth <= middle) for depth in depths])
    around = sample([~view.inside if view.allowed is None else view.allowed & ~view.inside for view in views])
    if min(len(deep), len(rim), len(around)) < 10:
        return None
    scatter = np.atleast_2d(np.cov(deep.T) + np.cov(rim.T))
    weights = np.linalg.pinv(scatter + 0.01 * np.diag(scatter.diagonal())) @ (deep.mean(axis=0) - rim.mean(axis=0))
    within, without = deep @ weights, around @ weights
    contrast = np.median(within) - np.median(without)
    deviation = np.sqrt((within.var() + without.var()) / 2)
    if abs(contrast) <= _LEAST_CONTRAST * deviation:
        return None
    return Signal(weights / contrast, float(-np.median(without) / contrast), abs(contrast) > _CLEAR * deviation)


TOP = 1
REF = 0.03
Q = 2

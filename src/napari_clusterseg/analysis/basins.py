"""Part touching objects at their necks, by a watershed on the distance from the background."""

import math

import numpy as np

from ..kernels.watershed import deepest_first, flood, flood_seams, reach_in
from ..tiling.grid import Extent
from ..tiling.masked_image import RelativeSpacing

DEEPEST = 24.0  # pixels; a neck of more than this radius is never cut, so that depths need no wider halo
_NECK = 0.75  # a waist narrower than this share of the thinner side parts two objects


def depths_of(inside: np.ndarray, relative_spacing: RelativeSpacing) -> np.ndarray:
    """Each pixel's distance from the background, up to DEEPEST. Equals scipy's, which takes ten times as long."""
    nearness = np.multiply(~inside, np.float32(DEEPEST**2), order="C")
    spare = np.empty_like(nearness)
    for axis, step in enumerate(relative_spacing):
        if step < math.inf:
            rows, stride = math.prod(inside.shape[:axis]), math.prod(inside.shape[axis + 1 :])
            reach_in(nearness.reshape(rows, -1), stride, step, DEEPEST, spare.reshape(rows, -1))
            nearness, spare = spare, nearness
    return np.sqrt(np.subtract(np.float32(DEEPEST**2), nearness, out=spare), out=spare)


def basins_of(depths: np.ndarray, rim: Extent) -> np.ndarray:
    """A number for each part of an object. `depths` is 0 over a `rim` of one pixel on each axis of the image."""
    order, basins = np.empty(np.count_nonzero(depths), np.int32), np.zeros(depths.shape, np.int32)
    deepest_first(depths.ravel(), DEEPEST, order)
    strides = np.array(depths.strides)[np.flatnonzero(rim)] // depths.itemsize
    flood(depths.ravel(), order, np.concatenate([strides, -strides]), _NECK, basins.ravel())
    return basins


def without_necks(ends: np.ndarray, depths: np.ndarray, peaks: np.ndarray) -> np.ndarray:
    """Those seams between tiles that are no neck. A tile cannot tell, where the deepest part is beyond its halo."""
    order, joins = np.argsort(-depths, kind="stable"), np.empty(len(ends), bool)
    flood_seams(ends[order], depths[order], peaks, _NECK, joins)
    return ends[order][joins]

"""Find the parts of one class."""

import numpy as np

from ..core.job import Job
from ..features.sample import PixelSample
from ..features.survey import PatchSample
from ..methods.base import FINAL
from ..methods.clusters import Clusters
from ..methods.points import WeightedPoints
from ..tiling.grid import add
from .predictor import TilePredictor


def split_centres(predictor: TilePredictor, number: int, parts: int, job: Job) -> np.ndarray:
    """Centres, dark to bright, of `parts` clusters among a sample of the pixels of class `number`."""
    space = predictor.model.space
    assert space
    if not 2 <= parts <= 32:
        raise ValueError(f"A class splits into 2 to 32 parts, not {parts}.")
    windows = PatchSample.of(predictor.masked, job).windows(
        add(predictor.halo, space.sample_reach(predictor.masked.relative_spacing)), 2**20
    )
    tile = space.tile(windows, predictor.lighting)
    tile.valid = predictor.outputs(tile)[FINAL]() == number
    sample = PixelSample.of([tile], 2**14)
    if len(sample) >= parts:
        centres = Clusters.dark_to_bright(
            WeightedPoints.of(sample.smooth).pooled().best_centres(parts, 100)[0], sample
        ).centres
        if len(centres) > 1:
            return centres
    raise ValueError(f"Class {number} is too small or too uniform to split.")

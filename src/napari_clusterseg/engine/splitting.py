"""Find the parts of one class."""

import numpy as np

from ..classify.nearest_centre import NearestCentre
from ..clustering.points import WeightedPoints
from ..core.job import Job
from ..features.pretrained.tokens import answering_to
from ..features.pretrained.views import views_of
from ..features.sampling.patch_sample import PatchSample
from ..features.sampling.pixel_sample import PixelSample
from ..features.steps.appearance import Appearance
from ..methods.base import FINAL
from ..tiling.grid import add
from .predictor import TilePredictor

_MOST_PARTS = 32
_PIXELS, _POINTS, _ROUNDS = 2**20, 2**14, 100


def split_centres(predictor: TilePredictor, number: int, parts: int, job: Job) -> np.ndarray:
    """Centres, dark to bright, of `parts` clusters among a sample of the pixels of class `number`."""
    if not 2 <= parts <= _MOST_PARTS:
        raise ValueError(f"A class splits into 2 to {_MOST_PARTS} parts, not {parts}.")
    halo = add(predictor.halo, predictor.extractor.sample_halo(predictor.masked.relative_spacing))
    patches = PatchSample.of(predictor.masked, job)
    if network := predictor.extractor.find(Appearance):
        patches = views_of(predictor.masked, patches, network.backbone.scale, job)
    with answering_to(job):
        tile = predictor.extractor.tile(patches.batch(halo, _PIXELS), predictor.bias_field, patches)
    tile.valid = predictor.outputs(tile)[FINAL]() == number
    sample = PixelSample.of([tile], _POINTS)
    if len(sample) >= parts:
        centres = WeightedPoints.of(sample.smooth).binned().best_centres(parts, _ROUNDS)[0]
        if len(centres := NearestCentre.dark_to_bright(centres, sample).centres) > 1:
            return centres
    raise ValueError(f"Class {number} is too small or too uniform to split.")

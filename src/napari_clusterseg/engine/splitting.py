"""Find the parts of one class."""

import numpy as np

from ..core.grid import add
from ..core.job import Job
from ..features.sample import Sample
from ..features.survey import Survey
from ..methods.base import FINAL
from ..methods.clusters import Clusters
from ..methods.points import Points
from .labeller import Labeller


def split_centres(labeller: Labeller, number: int, parts: int, job: Job) -> np.ndarray:
    """Centres, dark to bright, of `parts` clusters among a sample of the pixels of class `number`."""
    space = labeller.model.space
    assert space
    if not 2 <= parts <= 32:
        raise ValueError(f"A class splits into 2 to 32 parts, not {parts}.")
    windows = Survey.of(labeller.scene, job).windows(
        add(labeller.halo, space.sample_reach(labeller.scene.steps)), 2**20
    )
    tile = space.tile(windows, labeller.lighting)
    tile.valid = labeller.outputs(tile)[FINAL]() == number
    sample = Sample.of([tile], 2**14)
    if len(sample) >= parts:
        centres = Clusters.dark_to_bright(Points.of(sample.smooth).pooled().best_centres(parts, 100)[0], sample).centres
        if len(centres) > 1:
            return centres
    raise ValueError(f"Class {number} is too small or too uniform to split.")

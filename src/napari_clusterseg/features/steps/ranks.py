"""Values as their ranks, for images that are already labels."""

import numpy as np

from ...core.frozen import Vector
from ..tile import FeatureTile
from .base import Step, check_inputs


class Ranks(Step):
    """The rank of the nearest of each channel's `levels`. It reads stored values: float32 may not part them."""

    kind = "ranks"
    levels: tuple[Vector, ...]

    def outputs(self, inputs: int) -> int:
        check_inputs(self, inputs == len(self.levels))
        return inputs

    def apply(self, tile: FeatureTile) -> FeatureTile:
        for channel, levels in enumerate(self.levels):
            midpoints = (levels[1:] + levels[:-1]) / 2
            tile.features[channel] = np.searchsorted(midpoints, tile.batch.pixels[..., channel]).ravel()
        return tile

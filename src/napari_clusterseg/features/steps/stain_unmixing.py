"""Colour deconvolution."""

import numpy as np

from ...core.frozen import Matrix
from ..filters import projected
from ..tile import FeatureTile
from .base import Step, check_inputs
from .colour import log_transmittance


class StainUnmixing(Step):
    """The amount of each stain, which cannot be less than none."""

    kind = "stain unmixing"
    matrix: Matrix  # a row for each stain: the weight of each channel's log transmittance, and then an offset

    def outputs(self, inputs: int) -> int:
        check_inputs(self, self.matrix.shape[1] == inputs + 1)
        return len(self.matrix)

    def apply(self, tile: FeatureTile) -> FeatureTile:
        amounts = projected(log_transmittance(tile.features), self.matrix[:, :-1])
        amounts += self.matrix[:, -1:]
        return tile.with_features(np.maximum(amounts, 0, out=amounts))

"""Colour deconvolution."""

from ...core.frozen import Matrix
from ...kernels.memory import aligned
from ...kernels.pixels import unmix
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
        amounts = aligned((len(self.matrix), tile.features.shape[1]))
        unmix(log_transmittance(tile.features), self.matrix, amounts)
        return tile.with_features(amounts)

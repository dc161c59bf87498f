"""Logarithmic compression of bright values."""

from ...core.frozen import Matrix
from ...kernels.pixels import compress
from ..tile import FeatureTile
from .base import Step, check_inputs


class LogCompression(Step):
    """Each feature is left alone up to its floor. About its knee above that, it turns from a line into a logarithm."""

    kind = "log compression"
    knees: Matrix  # a row of (floor, knee) for each feature; a knee of 0 leaves it straight

    def outputs(self, inputs: int) -> int:
        check_inputs(self, self.knees.shape == (inputs, 2))
        return inputs

    def apply(self, tile: FeatureTile) -> FeatureTile:
        compress(tile.features, self.knees)
        return tile

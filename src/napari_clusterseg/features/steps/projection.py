"""Weights, principal components and other linear maps."""

from ...core.frozen import Matrix
from ..filters import projected
from ..tile import FeatureTile
from .base import Step, check_inputs


class Projection(Step):
    kind = "projection"
    matrix: Matrix

    def outputs(self, inputs: int) -> int:
        check_inputs(self, len(self.matrix) - 1 <= self.matrix.shape[1] == inputs)
        return len(self.matrix)

    def apply(self, tile: FeatureTile) -> FeatureTile:
        return tile.with_features(projected(tile.features, self.matrix))

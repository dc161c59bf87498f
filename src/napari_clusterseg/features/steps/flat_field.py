"""Flat-field correction."""

from pydantic import Field

from ..bias_field import EVEN
from ..tile import FeatureTile
from .base import Step


class FlatField(Step):
    """Divide by the image's own bias field: its `shading` across the frame, and its `bleaching` from frame to frame."""

    kind = "flat field"
    shading: bool = False
    bleaching: bool = False
    dark: float = Field(1.0, gt=0, le=1)  # in judging a field, values under this share of the brightest count for less

    def apply(self, tile: FeatureTile) -> FeatureTile:
        if tile.bias_field is not EVEN:
            tile.features /= tile.bias_field.over(tile.batch)
        return tile

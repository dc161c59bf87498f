"""Thin structures, by the Hessian's eigenvalues."""

from typing import Literal

import numpy as np

from ...tiling.grid import Extent, add
from ...tiling.masked_image import RelativeSpacing, halo_of
from ..filters import cascade, cascade_halo, is_plane, ridge_strengths
from ..tile import FeatureTile
from .base import Step

Lines = Literal["dark", "bright"]


class Ridges(Step):
    """The first feature, and how much each pixel looks like the middle of a line."""

    kind = "ridges"
    is_pointwise = False
    lines: Lines

    def outputs(self, inputs: int) -> int:
        return 2

    def halo(self, spacing: RelativeSpacing) -> Extent:
        return add(cascade_halo(_scales(spacing), spacing), halo_of(_scales(spacing)[-1], spacing))

    def apply(self, tile: FeatureTile) -> FeatureTile:
        batch, out = tile.batch, np.zeros((2, tile.batch.size), np.float32)
        sigmas = _scales(batch.relative_spacing)
        for sigma, smooth in zip(sigmas, cascade(tile.features[:1], sigmas, batch, tile.valid), strict=True):
            ridge_strengths(smooth[0], sigma, batch, out)
        return tile.with_features(np.stack([tile.features[0], out[0 if self.lines == "dark" else 1]]))


def _scales(spacing: RelativeSpacing) -> tuple[float, ...]:
    return (2.0, 4.0) if is_plane(spacing) else (1.0, 2.0)

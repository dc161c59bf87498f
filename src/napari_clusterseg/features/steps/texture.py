"""Texture as band-pass energy."""

import numpy as np

from ...tiling.grid import Extent, add, widest
from ...tiling.masked_image import RelativeSpacing
from ..filters import blur, blur_halo, cascade, cascade_halo, is_plane
from ..tile import FeatureTile
from .base import Step

_SCALES = (1.0, 2.0, 4.0)


class Texture(Step):
    """The local mean of the first feature, and its energy in a fine and in a coarse band."""

    kind = "texture"
    is_pointwise = False

    def outputs(self, inputs: int) -> int:
        return 3

    def halo(self, spacing: RelativeSpacing) -> Extent:
        return widest(add(cascade_halo(_SCALES[:2], spacing), energy_halo(spacing)), cascade_halo(_SCALES, spacing))

    def apply(self, tile: FeatureTile) -> FeatureTile:
        grey = tile.features[:1]
        fine, coarse, mean = cascade(grey, _SCALES, tile.batch, tile.valid)
        energies = band_energy(np.concatenate([grey - fine, fine - coarse]), tile)
        return tile.with_features(np.concatenate([mean, energies]))


def _pooling(spacing: RelativeSpacing) -> float:
    return 4.0 if is_plane(spacing) else 2.0


def energy_halo(spacing: RelativeSpacing) -> Extent:
    return blur_halo(_pooling(spacing), spacing)


def band_energy(bands: np.ndarray, tile: FeatureTile) -> np.ndarray:
    """The square root of each band's local amplitude, which varies as much in smooth parts as in rough ones."""
    return np.sqrt(blur(np.abs(bands), _pooling(tile.batch.relative_spacing), tile.batch, tile.valid))

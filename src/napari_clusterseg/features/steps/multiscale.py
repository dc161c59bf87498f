"""The small filter bank that seeded models of format 1 stand on."""

import numpy as np

from ...tiling.grid import Extent, add, widest
from ...tiling.masked_image import RelativeSpacing, halo_of
from ..filters import blur, cascade, cascade_halo, is_plane, ridge_strengths
from ..tile import FeatureTile
from .base import Step
from .texture import band_energy, energy_halo

_LEVELS, _SHAPES = 4, 6


class Multiscale(Step):
    """Every feature as it is and at three scales; then two bands, two kinds of line and two energies of the first."""

    kind = "multiscale"
    is_pointwise = False

    def outputs(self, inputs: int) -> int:
        return _LEVELS * inputs + _SHAPES

    def halo(self, spacing: RelativeSpacing) -> Extent:
        sigmas = _scales(spacing)
        lines = add(cascade_halo(sigmas[:3], spacing), halo_of(sigmas[2], spacing))
        energies = add(cascade_halo(sigmas[:2], spacing), energy_halo(spacing))
        return widest(cascade_halo(sigmas, spacing), lines, energies)

    def apply(self, tile: FeatureTile) -> FeatureTile:
        features, batch, valid = tile.features, tile.batch, tile.valid
        *sigmas, coarsest = _scales(batch.relative_spacing)
        out = np.empty((self.outputs(len(features)), batch.size), np.float32)
        levels, shapes = out[:-_SHAPES].reshape(_LEVELS, len(features), -1), out[-_SHAPES:]
        for level, smooth in zip(levels, (features, *cascade(features, tuple(sigmas), batch, valid)), strict=True):
            level[:] = smooth
        _, fine, medium, coarse = levels[:, 0]
        np.subtract(medium, coarse, out=shapes[0])
        np.subtract(fine, blur(coarse[None], coarsest, batch, valid, sigmas[-1])[0], out=shapes[1])
        shapes[2:4] = 0
        ridge_strengths(medium, sigmas[1], batch, shapes[2:4])
        ridge_strengths(coarse, sigmas[2], batch, shapes[2:4])
        shapes[4:] = band_energy(np.stack([features[0] - fine, fine - medium]), tile)
        return tile.with_features(out)


def _scales(spacing: RelativeSpacing) -> tuple[float, ...]:
    return (1.0, 2.0, 4.0, 8.0) if is_plane(spacing) else (0.5, 1.0, 2.0, 3.0)

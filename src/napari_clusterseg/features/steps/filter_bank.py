"""The filter bank that seeds choose among."""

from collections.abc import Iterator
from itertools import pairwise, repeat
from typing import NamedTuple

import numpy as np

from ...core.frozen import Floats
from ...kernels.filters import anisotropy, structure_tensor
from ...kernels.memory import aligned
from ...tiling.grid import Extent, add, inner, widest
from ...tiling.masked_image import RelativeSpacing, halo_of
from ..filters import blur, blur_halo, cascade, cascade_halo, projected, ridge_strengths
from ..tile import FeatureTile
from .base import Step, check_inputs

Kind = str  # "raw", "fine", "coarse", "band", "energy" or "line"
_FULL = 3  # so many features, the first, get every scale and band; the others get two scales


class _Scales(NamedTuple):
    blurs: tuple[float, ...]
    pools: tuple[float, float]  # over which the energy of the first three bands is averaged


_PLANE, _VOLUME = _Scales((1.0, 2.0, 4.0, 8.0, 16.0), (4.0, 12.0)), _Scales((0.5, 1.0, 2.0, 4.0), (2.0, 3.5))


class FilterBank(Step):
    """Each feature at several scales, with their differences; and of one grey mixture, its energies and lines.

    Its halo is wide, so it gives a tile from which that halo has been cut.
    """

    kind = "filter bank"
    is_pointwise = False
    is_costly = True
    grey: Floats  # the weight of each feature in the mixture
    is_3d: bool

    @property
    def _scales(self) -> _Scales:
        return _VOLUME if self.is_3d else _PLANE

    @property
    def kinds(self) -> list[Kind]:
        """What each output is."""
        count = len(self._scales.blurs)
        full: list[Kind] = ["raw", "fine", "fine", "coarse", "coarse", *repeat("band", count)]
        few: list[Kind] = ["fine", "coarse"]
        shapes: list[Kind] = [*repeat("energy", 6), *repeat("line", 4 if self.is_3d else 5)]
        by_input = [kind for index in range(len(self.grey)) for kind in (full if index < _FULL else few)]
        return [*by_input, *shapes]

    def outputs(self, inputs: int) -> int:
        check_inputs(self, inputs == len(self.grey))
        return len(self.kinds)

    def halo(self, spacing: RelativeSpacing) -> Extent:
        blurs, pools = self._scales
        finer = cascade_halo(blurs[:3], spacing)
        lines = add(finer, halo_of(blurs[2], spacing))
        coherence = add(blur_halo(blurs[0], spacing), halo_of(1, spacing), blur_halo(pools[0], spacing))
        return widest(cascade_halo(blurs, spacing), add(finer, cascade_halo(pools, spacing)), lines, coherence)

    def apply(self, tile: FeatureTile) -> FeatureTile:
        halo = self.halo(tile.batch.relative_spacing)
        cropped, kept = tile.cropped(halo), inner(tile.batch.dims[1:], halo)
        out = aligned((len(self.kinds), *cropped.batch.dims))
        for plane, (values, less) in zip(out, self._planes(tile, halo), strict=True):
            if less is None:
                plane[:] = values.reshape(tile.batch.dims)[kept]
            else:
                np.subtract(values.reshape(tile.batch.dims)[kept], less.reshape(tile.batch.dims)[kept], out=plane)
        return cropped.with_features(out.reshape(len(out), -1))

    def _planes(self, tile: FeatureTile, halo: Extent) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
        """Each output in turn, as one plane less another or None."""
        blurs, batch, valid = self._scales.blurs, tile.batch, tile.valid
        is_first_grey = not self.grey[1:].any()
        grey: list[np.ndarray] = []
        for index, feature in enumerate(tile.features[:, None]):
            if index >= _FULL:
                yield from (
                    (level, None) for level in cascade(feature, (blurs[1 if self.is_3d else 0], blurs[2]), batch, valid)
                )
                continue
            levels = [feature, *cascade(feature, blurs, batch, valid)]
            yield from ((level, None) for level in (*levels[:4], levels[-1]))
            yield from pairwise(levels)
            grey = grey or levels[:4]
        if not is_first_grey:
            mixture = projected(tile.features, self.grey[None])
            grey = [mixture, *cascade(mixture, blurs[:3], batch, valid)]
        yield from ((plane, None) for plane in self._shapes(grey, tile, halo))

    def _shapes(self, grey: list[np.ndarray], tile: FeatureTile, halo: Extent) -> Iterator[np.ndarray]:
        (blurs, pools), batch, valid = self._scales, tile.batch, tile.valid
        spare, lines = aligned((1, batch.size)), aligned((2, batch.size))
        for finer, coarser in pairwise(grey):
            yield from cascade(np.abs(np.subtract(finer, coarser, out=spare), out=spare), pools, batch, valid)
        for sigma, smooth in zip(blurs[1:3], grey[2:], strict=True):
            lines[:] = 0
            ridge_strengths(smooth[0], sigma, batch, lines, halo)
            yield from lines
        if not self.is_3d:
            yield _coherence(grey[1][0], pools[0], tile)


def _coherence(smooth: np.ndarray, pooling: float, tile: FeatureTile) -> np.ndarray:
    """How far the gradients around each pixel share one direction, from 0 to 1, by the structure tensor."""
    batch, tensor = tile.batch, aligned((3, tile.batch.size))
    if len(batch.offsets) < 2:
        return np.zeros_like(smooth)
    structure_tensor(smooth, batch.offsets[-2:], tensor)
    tensor = blur(tensor, pooling, batch, tile.valid)
    anisotropy(tensor)
    return tensor[0]

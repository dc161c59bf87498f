"""Describe each mean-shift region by what it holds, and by what lies around it."""

from typing import NamedTuple

import numpy as np
from pydantic import Field

from ..clustering.points import nearest
from ..core.frozen import Floats, Frozen, Matrix
from ..kernels.sums import add_over_neighbours
from ..tiling.components import neighbours, sums_by
from ..tiling.grid import Extent
from ..tiling.masked_image import RelativeSpacing
from .filters import cascade, cascade_halo
from .mean_shift import PreSegmentation

_BANDS = (1.0, 2.0, 4.0)


class RegionTable(NamedTuple):
    """The regions of a tile, from 1, as (column, region)."""

    sizes: np.ndarray
    means: np.ndarray
    histograms: np.ndarray  # the square root of each code's share, so that distances are Hellinger's
    energies: np.ndarray


class RegionDescriptor(Frozen):
    """A region's mean, its histogram over `codes` and the logarithm of its band-pass energies, each times a weight.

    `context` is how many times each region is then averaged, half and half, with its neighbours.
    """

    mean_weight: float = 1.0
    codes: Matrix | None = None
    histogram_weight: float = 0.0
    energy_floors: Floats | None = Field(None, min_length=len(_BANDS), max_length=len(_BANDS))
    energy_weight: float = 0.0
    context: int = Field(0, ge=0, le=8)

    def width(self, n_features: int) -> int:
        return n_features + sum(len(part) for part in (self.codes, self.energy_floors) if part is not None)

    def halo(self, spacing: RelativeSpacing) -> Extent:
        return (0, 0, 0) if self.energy_floors is None else cascade_halo(_BANDS, spacing)

    def table(self, found: PreSegmentation) -> RegionTable:
        tile, regions, count = found.full, found.regions, len(found.tile.features)
        planes = [found.tile.features]
        if self.energy_floors is not None:
            levels = [tile.features[:1], *cascade(tile.features[:1], _BANDS, tile.batch, tile.valid)]
            planes.append(np.abs(np.diff(np.concatenate(list(map(found.thinned, levels))), axis=0)))
        sums = sums_by(regions, np.concatenate(planes))[1:].T
        sizes, histograms = np.maximum(sums[-1], 1), np.empty((0, sums.shape[1]))
        if self.codes is not None:
            cells = regions * len(self.codes) + nearest(found.thinned(tile.smooth), self.codes)
            counts = np.bincount(cells, minlength=(len(sizes) + 1) * len(self.codes)).reshape(-1, len(self.codes))
            histograms = np.sqrt(counts[1:].T / sizes, dtype=np.float32)
        return RegionTable(sizes, sums[:count] / sizes, histograms, sums[count:-1] / sizes)

    def describe(self, table: RegionTable, found: PreSegmentation) -> np.ndarray:
        """As (feature, region)."""
        parts = [self.mean_weight * table.means, self.histogram_weight * table.histograms]
        if self.energy_floors is not None:
            parts.append(self.energy_weight * np.log(table.energies + self.energy_floors[:, None]))
        described = np.ascontiguousarray(np.concatenate(parts), np.float32)
        if self.context:
            rows, (first, second) = np.ascontiguousarray(described.T), touching(found)
            for _ in range(self.context):
                sums = np.zeros((len(rows), rows.shape[1] + 1), np.float32)
                add_over_neighbours(rows, first, second, sums)
                rows = np.where(sums[:, -1:] > 0, (rows + sums[:, :-1] / np.maximum(sums[:, -1:], 1)) / 2, rows)
            described = np.ascontiguousarray(rows.T)
        return described


def touching(found: PreSegmentation) -> np.ndarray:
    """Two rows of regions, counted from 0, with a column for each pixel of the borders between them."""
    return found.regions.take(neighbours(found.regions, found.tile.batch.offsets)) - 1

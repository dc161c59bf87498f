"""Nearest centre under the subspace distance of the competitive agglomeration paper."""

from typing import Self

import numpy as np
from pydantic import model_validator

from ..clustering.points import squared_distances
from ..core.cached import cached_property
from ..core.frozen import Matrix
from ..features.tile import FeatureTile
from .nearest_centre import CentreCosts, NearestCentre


class NearestSubspace(NearestCentre):
    kind = "nearest subspace"
    shapes: Matrix  # each centre's Mahalanobis matrix, flattened

    @model_validator(mode="after")
    def _shapes_fit(self) -> Self:
        if self.shapes.shape != (len(self.centres), self.centres.shape[1] ** 2):
            raise ValueError("its centres and their subspaces do not fit together")
        return self

    def costs(self, tile: FeatureTile) -> CentreCosts:
        return _SubspaceCosts(tile, self)


class _SubspaceCosts(CentreCosts):
    centres: NearestSubspace

    @cached_property
    def first_guess(self) -> np.ndarray:
        tile, centres = self.tile, self.centres
        shapes = centres.shapes.reshape(len(centres.centres), len(tile.features), -1)
        return tile.masked(centres.owners[squared_distances(tile.smooth, centres.centres, shapes).argmin(axis=0)])

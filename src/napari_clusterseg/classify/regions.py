"""Give each pixel the class of its mean-shift region."""

from typing import Self

import numpy as np
from pydantic import model_validator

from ..clustering.points import nearest
from ..core.cached import cached_property
from ..core.frozen import Matrix, Numbers
from ..features.mean_shift import MeanShiftFilter, PreSegmentation
from ..features.region_descriptor import RegionDescriptor
from ..features.tile import FeatureTile
from ..tiling.components import painted
from ..tiling.grid import Extent, widest
from ..tiling.masked_image import RelativeSpacing
from .base import Classifier
from .nearest_centre import CentreCosts, NearestCentre

MOST_PROTOTYPES = 255


class RegionClassifier(Classifier):
    """A region takes the class that `owners` gives its nearest prototype, and that is each pixel's first guess.

    The costs are the pixel's own, under `pixels`, and by them detail that is finer than a region comes back.
    """

    kind = "regions"
    filter: MeanShiftFilter
    descriptor: RegionDescriptor = RegionDescriptor()
    prototypes: Matrix
    owners: Numbers
    pixels: NearestCentre
    groups: Numbers | None = None  # of the prototypes, in a step before the classes
    embedding: Matrix | None = None  # of the prototypes, to be shown

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        width, codes = self.pixels.centres.shape[1], self.descriptor.codes
        counts = {len(part) for part in (self.prototypes, self.owners, self.groups, self.embedding) if part is not None}
        is_as_wide = self.prototypes.shape[1] == self.descriptor.width(width) and (
            codes is None or codes.shape[1] == width
        )
        if (
            len(counts) > 1
            or max(counts) > MOST_PROTOTYPES
            or not is_as_wide
            or not set(self.owners) <= set(self.numbers)
        ):
            raise ValueError("its regions and its centres do not fit together")
        return self

    @classmethod
    def by_mean(cls, mean_shift: MeanShiftFilter, centres: NearestCentre) -> Self:
        """Each region takes the class of the centre that is nearest to its mean."""
        return cls(filter=mean_shift, prototypes=centres.centres, owners=centres.owners, pixels=centres)

    @property
    def numbers(self) -> list[int]:
        return self.pixels.numbers

    @property
    def anchors(self) -> np.ndarray:
        return self.pixels.centres if self.descriptor.codes is None else self.descriptor.codes

    @property
    def is_pointwise(self) -> bool:
        return False

    def halo(self, spacing: RelativeSpacing) -> Extent:
        # The halo is all that is seen of a region beyond the tile, so tiles are part of the result.
        return widest(self.filter.halo(spacing), self.descriptor.halo(spacing))

    def costs(self, tile: FeatureTile) -> "RegionCosts":
        return RegionCosts(tile, self)


class RegionCosts(CentreCosts):
    def __init__(self, tile: FeatureTile, classifier: RegionClassifier) -> None:
        super().__init__(tile, classifier.pixels)
        self.classifier, self.pre_segmentation = classifier, PreSegmentation(classifier.filter, tile)

    @cached_property
    def _nearest(self) -> np.ndarray:
        """Each region's prototype."""
        descriptor, found = self.classifier.descriptor, self.pre_segmentation
        return nearest(descriptor.describe(descriptor.table(found), found), self.classifier.prototypes)

    def painted(self, values: np.ndarray) -> np.ndarray:
        """For each pixel, the last axis's entry for its region's prototype; 0 where it has no region."""
        by_region = np.insert(values.take(self._nearest, axis=-1), 0, 0, axis=-1)
        return self.tile.masked(self.pre_segmentation.enlarged(by_region.take(self.pre_segmentation.regions, axis=-1)))

    @cached_property
    def first_guess(self) -> np.ndarray:
        tile, classifier = self.tile, self.classifier
        if not classifier.filter.on_half_grid and classifier.descriptor == RegionDescriptor():
            means = painted(self.pre_segmentation.regions, tile.features)
            return tile.masked(nearest(means, classifier.prototypes, classifier.owners))
        labels = self.painted(classifier.owners)
        if tile.valid is None and tile.batch.core(labels).all():
            return labels
        # A thin mask or a thin image can pass between the pixels of the half grid.
        return np.where(labels, labels, tile.masked(self.centres.classes_of(tile.smooth)))

"""Give each pixel the class of its mean-shift region."""

import numpy as np

from ..core.cached import cached_property
from ..features.mean_shift import MeanShiftFilter, PreSegmentation
from ..features.tile import FeatureTile
from ..tiling.components import painted
from ..tiling.grid import Extent
from ..tiling.masked_image import RelativeSpacing
from .base import Classifier
from .nearest_centre import CentreCosts, NearestCentre


class RegionClassifier(Classifier):
    """The region's class is the first guess. The costs are the pixel's own, by which finer detail comes back."""

    kind = "regions"
    filter: MeanShiftFilter
    pixels: NearestCentre

    @property
    def numbers(self) -> list[int]:
        return self.pixels.numbers

    @property
    def anchors(self) -> np.ndarray:
        return self.pixels.centres

    @property
    def is_pointwise(self) -> bool:
        return False

    def halo(self, spacing: RelativeSpacing) -> Extent:
        # The halo is all that is seen of a region beyond the tile, so tiles are part of the result.
        return self.filter.halo(spacing)

    def costs(self, tile: FeatureTile) -> "RegionCosts":
        return RegionCosts(tile, self)


class RegionCosts(CentreCosts):
    def __init__(self, tile: FeatureTile, classifier: RegionClassifier) -> None:
        super().__init__(tile, classifier.pixels)
        self.classifier, self.pre_segmentation = classifier, PreSegmentation(classifier.filter, tile)

    @cached_property
    def first_guess(self) -> np.ndarray:
        return self.tile.masked(self.centres.classes_of(painted(self.pre_segmentation.regions, self.tile.features)))

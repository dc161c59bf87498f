"""What every classifier is, and what it gives for one tile."""

from collections.abc import Callable, Mapping
from typing import Annotated

import numpy as np
from pydantic import PlainValidator

from ..clustering.points import least_squares
from ..core.cached import cached_property
from ..core.frozen import Floats
from ..core.tagged import WITH_KIND, Tagged
from ..features.tile import FeatureTile
from ..kernels import potts
from ..kernels.memory import aligned
from ..tiling.grid import Extent
from ..tiling.masked_image import RelativeSpacing

Outputs = Mapping[str, Callable[[], np.ndarray]]  # flattened stages and maps by name, each computed when called
IMPOSSIBLE = np.float32(1e30)  # the cost of a class number that is not in use


class Costs:
    """The cost of each class at each pixel of a tile. Row r belongs to the class numbered r + 1."""

    neighbour_share = 1.0  # of the vote's strength; less where the features have already pooled the neighbourhood

    def __init__(self, tile: FeatureTile) -> None:
        self.tile = tile

    def nats(self) -> np.ndarray:
        """Minus the logarithm of each class's probability, from the pixel's own features, up to a constant."""
        raise NotImplementedError

    def quantised(self, gain: float, most: int) -> np.ndarray:
        """As bytes: how far each cost is above the least, times `gain` and up to `most`."""
        out = aligned((nats := self.nats()).shape, np.uint8)
        potts.quantise(nats, gain, most, out)
        return out

    @cached_property
    def first_guess(self) -> np.ndarray:
        """The labels that Potts smoothing starts from."""
        potts.cheapest(self.nats(), labels := aligned((self.tile.batch.size,), np.uint8))
        return self.tile.masked(labels)


class Classifier(Tagged):
    """What a fit learnt about its classes. Where one is rare, it keeps the `shares` of all, by number from 1."""

    shares: Floats | None = None

    @property
    def numbers(self) -> list[int]:
        """The classes, in rising order."""
        raise NotImplementedError

    @property
    def anchors(self) -> np.ndarray:
        """Places in feature space that the fitted pixels lay near."""
        raise NotImplementedError

    @property
    def is_pointwise(self) -> bool:
        return True

    @property
    def has_a_share_for_each(self) -> bool:
        return self.shares is None or len(self.shares) == self.numbers[-1]

    def takes(self, n_features: int) -> bool:
        return self.anchors.shape[1] == n_features

    def halo(self, spacing: RelativeSpacing) -> Extent:
        """How far it looks along z, y and x, beyond the features."""
        return 0, 0, 0

    def costs(self, tile: FeatureTile) -> Costs:
        raise NotImplementedError

    def misfits(self, features: np.ndarray) -> np.ndarray:
        """Each point's squared distance from all that the fit saw."""
        return least_squares(features, self.anchors)


AnyClassifier = Annotated[Classifier, PlainValidator(Classifier.parsed), WITH_KIND]

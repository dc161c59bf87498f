"""What the methods that can give connected regions share."""

from typing import ClassVar

import numpy as np

from ..classify.nearest_centre import NearestCentre
from ..clustering.points import WeightedPoints
from ..core.blas import one_blas_thread
from ..core.frozen import setting
from ..features.choosing.training_data import TrainingData
from ..features.mean_shift import FILTERED
from ..features.sampling.pixel_sample import PixelSample
from .base import Method

_COLOURS, _GREYS, _PALETTE_ROUNDS = 32, 16, 8
_LEAST_PIXELS, _LEAST_IF_CONNECTED = 20, 60


class RegionalMethod(Method):
    """With `connected`, the engine merges the connected components of the output `leaves`."""

    leaves: ClassVar[str]

    connected: bool = setting(
        False,
        "Connected",
        "Give regions that are each one piece, as for a photograph, in place of classes that may lie anywhere.",
        basic=True,
    )
    min_size: int | None = setting(
        None,
        "Smallest region",
        "Smaller pieces join their likest neighbour. Auto is 20, or 60 for connected regions.",
        unit="px",
        ge=1,
        le=10_000,
    )

    @property
    def gives_regions(self) -> bool:
        return self.connected

    @property
    def least_pixels(self) -> int:
        return self.min_size or (_LEAST_IF_CONNECTED if self.connected else _LEAST_PIXELS)

    def filterable(self, data: TrainingData) -> TrainingData:
        """With the features turned until those that mean shift filters hold the most. Balance has done so."""
        if data.extractor.n_features <= FILTERED or (self.balance and not self.channel_weights):
            return data
        with one_blas_thread():
            return data.projected(np.linalg.eigh(np.cov(data.sample.smooth, bias=True))[1].T[::-1])

    @property
    def merges_unasked(self) -> bool:
        """Whether regions are merged when no count is given."""
        return True


def region_palette(sample: PixelSample) -> NearestCentre:
    """The colours whose histograms tell connected regions apart."""
    count = _COLOURS if len(sample.raw) > 1 else _GREYS
    colours = WeightedPoints.of(sample.raw).binned().sqrt_weighted().quantised(count, _PALETTE_ROUNDS)
    return NearestCentre.dark_to_bright(colours, sample)

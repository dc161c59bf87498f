"""What the methods that can give connected regions share."""

from typing import ClassVar

import numpy as np

from ..core.frozen import setting
from ..features.sample import PixelSample
from .base import Method
from .points import WeightedPoints

_COLOURS = 32


class RegionalMethod(Method):
    """With `connected`, the engine merges the pieces of the output `leaves`, comparing them by the centres."""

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
        return self.min_size or (60 if self.connected else 20)

    @property
    def merges_unasked(self) -> bool:
        """Whether regions are merged when no count is given."""
        return True


def region_colours(sample: PixelSample) -> np.ndarray:
    """The colours whose histograms tell regions apart."""
    return (
        WeightedPoints.of(sample.raw)
        .pooled()
        .levelled()
        .quantised(_COLOURS if len(sample.raw) > 1 else _COLOURS // 2, 8)
    )

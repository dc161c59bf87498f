"""What every feature step is."""

from typing import Annotated, ClassVar

from pydantic import PlainValidator

from ...core.tagged import WITH_KIND, Tagged
from ...tiling.grid import Extent
from ...tiling.masked_image import RelativeSpacing
from ..tile import FeatureTile


class Step(Tagged):
    """One transform of a tile's features. Its fields are all that a model saves of it."""

    is_pointwise: ClassVar[bool] = True  # whether it looks at each pixel alone, and so suits any pixel size
    is_costly: ClassVar[bool] = False  # whether its tiles are worth keeping from one click to the next

    def outputs(self, inputs: int) -> int:
        """How many features it makes of so many. Raises ValueError where it cannot take them."""
        return inputs

    def halo(self, spacing: RelativeSpacing) -> Extent:
        """How far it looks along z, y and x."""
        return 0, 0, 0

    def apply(self, tile: FeatureTile) -> FeatureTile:
        """The tile after this step. The given features may be overwritten."""
        raise NotImplementedError


AnyStep = Annotated[Step, PlainValidator(Step.parsed), WITH_KIND]


def check_inputs(step: Step, fits: bool) -> None:
    if not fits:
        raise ValueError(f"its feature steps do not fit together, at {step.kind!r}")

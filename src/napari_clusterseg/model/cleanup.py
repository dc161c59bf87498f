"""How one class is tidied after labelling."""

from pydantic import Field

from ..core.frozen import Frozen
from ..core.seeds import MAX_CLASSES


class Cleanup(Frozen):
    """Sizes are areas or volumes in the image's unit, or in pixels where it has no spacing."""

    number: int = Field(ge=1, le=MAX_CLASSES)
    min_size: float = Field(0.0, ge=0)  # smaller pieces go to the class around them
    fill_holes: float = Field(0.0, ge=0)  # holes up to this size are filled
    keep_largest: int | None = Field(None, ge=1)  # of the pieces in each frame
    # Of the image that the sizes were given for:
    unit: str | None = None
    pixel_size: float = Field(1.0, gt=0)  # a pixel's area or volume, which stands in where units cannot be compared

    @property
    def does_nothing(self) -> bool:
        return not (self.min_size or self.fill_holes or self.keep_largest)

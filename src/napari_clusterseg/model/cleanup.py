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
    unit: str | None = None  # of the image that the sizes were given for

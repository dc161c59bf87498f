"""What a model was fitted on."""

from pydantic import Field

from ..core.frozen import Frozen, Matrix, Vector


class ValueScale(Frozen):
    """How an image stores its values. `full` is the value of white where that can be known, as 255 is of 8 bits."""

    dtype: str
    highest: float
    full: float | None = Field(None, gt=0)
    from_16_bits: bool = False  # whether they are fractions of 65,535


class InputProfile(Frozen):
    """Of several images, it describes the first, to which the others were brought.

    `pixel_size` is that of the finest axis, in `unit`. `landmarks` are a dark and a bright value of each channel, onto
    which those of every image are mapped; they are kept only under ``normalise="each"``.
    """

    channel_names: tuple[str, ...] = ()
    values: ValueScale
    pixel_size: float | None = Field(None, gt=0)
    unit: str | None = None
    is_3d: bool
    landmarks: tuple[Vector, Vector] | None = None
    time_courses: Matrix | None = None  # the components that stand in for the frames

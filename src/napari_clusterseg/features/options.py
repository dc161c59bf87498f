"""The settings that choose the features. Every method has them."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from ..core.frozen import Frozen, setting
from .pretrained.weights import DEFAULT_NETWORK, NAME_PATTERN


class FeatureOptions(Frozen):
    differ_by: Literal["auto", "brightness", "stain", "texture", "thin", "time course", "appearance"] = setting(
        "auto",
        "Differ by",
        "What tells your classes apart: brightness or colour, stain (optical density), texture, thin "
        "structures such as vessels and cracks, the time course of each pixel, or appearance to a pretrained network. "
        "Auto looks at the image and says what it chose.",
        basic=True,
    )
    shading: Literal["auto", "on", "off"] = setting(
        "auto", "Shading", "Even out uneven light or MRI bias. Auto does so only where the classes gain from it."
    )
    bleaching: bool = setting(
        False,
        "Bleaching",
        "Scale each frame to the mean brightness of the first. This also hides real change in brightness.",
    )
    colour: Literal["auto", "channels", "cone", "luv", "hsv"] = setting(
        "auto",
        "Colour",
        "How to compare three channels: as separate channels, or as red, green and blue in a colour space. "
        "Auto follows the file or layer.",
    )
    balance: bool = setting(
        True, "Balance", "Let dim channels and dim objects count beside bright ones, and ignore channels of noise."
    )
    channel_weights: tuple[Annotated[float, Field(ge=0)], ...] | None = setting(
        None, "Weights", "How much each channel, or each axis of the colour space, counts. 0 leaves one out."
    )
    smoothing: float = setting(
        1.0,
        "Smoothing",
        "Blur before clustering; volumes get half. Raise it for noisy images, lower it for fine detail.",
        unit="px",
        ge=0,
        le=16,
    )
    ignore_fill: bool = setting(
        True,
        "Ignore fill",
        "Leave unlabelled the flat border that registration or stitching leaves, and the unscanned parts of a slide.",
    )
    value_range: tuple[float, float] | None = setting(
        None,
        "Value range",
        "The lowest and the highest value that matter, such as a window in Hounsfield units. Values beyond them count "
        "as these. Auto takes the image's whole range.",
    )
    normalise: Literal["auto", "each", "none"] = setting(
        "auto",
        "Normalise",
        "Each puts every image on its own scale, as MRI needs. None takes values as they are, so that a dim image "
        "stays dim. Auto is each where the file says that it is MR.",
    )
    resolution: float | None = setting(
        None,
        "Resolution",
        "The pixel size to work at, in the image's unit. Coarser is faster, and sees tissue in place of cells. "
        "Auto is the image's own.",
        gt=0,
        le=1_000_000,
    )
    network: str = setting(
        DEFAULT_NETWORK,
        "Network",
        "The pretrained network that judges appearance, by its name and tag in timm.",
        pattern=NAME_PATTERN,
    )
    network_scale: float | None = setting(
        None,
        "Network scale",
        "The side of the squares that the network describes. Half the size shows finer things, and takes four times "
        "as long. Auto is 14, or less for a small image.",
        unit="px",
        ge=2,
        le=64,
    )

    @field_validator("value_range")
    @classmethod
    def _rises(cls, values: tuple[float, float] | None) -> tuple[float, float] | None:
        if values and values[0] >= values[1]:
            raise ValueError("the first value must be the lower")
        return values

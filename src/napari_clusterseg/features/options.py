"""The settings that choose a feature space. Every method has them."""

from typing import Annotated, Literal

from pydantic import Field

from ..core.frozen import Frozen, setting


class FeatureOptions(Frozen):
    differ_by: Literal["auto", "brightness", "stain", "texture", "thin"] = setting(
        "auto",
        "Differ by",
        "What tells your classes apart: brightness or colour, stain (optical density), texture, or thin "
        "structures such as vessels and cracks. Auto looks at the image and says what it chose.",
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

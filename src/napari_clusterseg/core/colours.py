"""The colours of classes, the same in every run and interface."""

import colorsys

# Okabe and Ito's palette, which colour-blind readers can tell apart, and then Paul Tol's muted one.
_PALETTE = (
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#f0e442", "#56b4e9", "#d55e00",
    "#332288", "#999933", "#882255", "#44aa99", "#dddddd",
)  # fmt: skip


def class_colour(number: int) -> str:
    if number <= len(_PALETTE):
        return _PALETTE[number - 1]
    channels = colorsys.hsv_to_rgb(number * 0.618034 % 1, 0.5 + 0.2 * (number % 3), 0.95 - 0.25 * (number % 2))
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)

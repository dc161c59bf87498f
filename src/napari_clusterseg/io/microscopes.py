"""What the readers of the `microscopes` extra share."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from types import ModuleType

import numpy as np

from ..core.image import Image
from .axis_codes import Position, is_colour, regrouped, with_rows
from .calibration import calibration


def library(name: str) -> ModuleType:
    try:
        return import_module(name)
    except ImportError as error:
        raise ValueError('this format needs an extra: pip install "napari-clusterseg[microscopes]"') from error


def microscope_image(
    data: np.ndarray,
    codes: str,
    micrometres: Mapping[str, float],
    channel_names: Sequence[str] = (),
    position: Position | None = None,
) -> Image:
    """`codes` and the keys of `micrometres` are tifffile's letters."""
    codes, lengths = with_rows(codes, {code.lower(): (length, "um") for code, length in micrometres.items()})
    colour = is_colour(codes, data.shape)
    data, axes = regrouped(data, codes, position)
    image = Image(data, axes, colour=colour, **calibration(axes, lengths))
    named = len(channel_names) == image.length("c") > 1 and all(channel_names)
    return replace(image, alpha=colour and image.length("c") == 4, channel_names=tuple(channel_names) if named else ())

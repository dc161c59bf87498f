"""What the readers of the `microscopes` extra share."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from types import ModuleType

import numpy as np

from ..core.image import Image
from .axis_codes import Position, is_colour, regrouped
from .units import calibration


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
    """`codes` and the keys of `micrometres` are tifffile's letters. Of an xz scan, the rows are the depths."""
    if "Y" not in codes:
        rows = "Z" if "Z" in codes else codes[codes.index("X") - 1]
        codes = codes.replace(rows, "Y")
        micrometres = {"X": micrometres.get("X", 0), "Y": micrometres[rows]} if rows in micrometres else {}
    colour = is_colour(codes, data.shape)
    data, axes = regrouped(data, codes, position)
    lengths = {code.lower(): (length, "um") for code, length in micrometres.items()}
    image = Image(data, axes, colour=colour, **calibration(axes, lengths))
    named = len(channel_names) == image.length("c") > 1 and all(channel_names)
    return replace(image, alpha=colour and image.length("c") == 4, channel_names=tuple(channel_names) if named else ())

"""From the axes of microscopes, in tifffile's one-letter codes, to time, depth, rows, columns and channels."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.image import unloaded
from .calibration import Lengths

_CHANNELS = "CSEHLP"  # channel, colour sample, wavelength, lifetime, exposure, phase
_POSITIONS = "RMAVBJK"  # region, mosaic tile, angle, event, block, column, row

Position = dict[str, int]


def positions(codes: str, shape: Sequence[int]) -> list[tuple[str, Position]]:
    """A name and an index for each separate image in an array: each stage position, tile or view."""
    counts = {code: length for code, length in zip(codes, shape, strict=True) if code in _POSITIONS and length > 1}
    found = [dict(zip(counts, index, strict=True)) for index in np.ndindex(*counts.values())]
    return [(f"position {number}" if counts else "", position) for number, position in enumerate(found)]


def regrouped(data: Any, codes: str, position: Position | None = None, kept: str = "YX") -> tuple[Any, str]:
    """The image at `position`, with our letters. Axes of length one go, unless `kept`, and all kinds of channel join.

    An axis of no known kind is depth, else time, else channels.
    """
    position = position or {}
    stay = [code not in position and (n > 1 or code in kept) for code, n in zip(codes, data.shape, strict=True)]
    if not all(stay):
        index = (slice(None) if stays else position.get(code, 0) for code, stays in zip(codes, stay, strict=True))
        data = unloaded(data)[tuple(index)]
    codes = "".join(code for code, stays in zip(codes, stay, strict=True) if stays)
    letters = ["c" if code in _CHANNELS else code.lower() if code in "TZYX" else "" for code in codes]
    spare = [letter for letter in "zt" if letter not in letters]
    for axis in reversed(range(len(letters))):
        letters[axis] = letters[axis] or (spare.pop(0) if spare else "c")
    if letters.count("c") < 2:
        return data, "".join(letters)
    channels = [axis for axis, letter in enumerate(letters) if letter == "c"]
    data = np.moveaxis(unloaded(data), channels, range(len(channels)))
    shape = math.prod(data.shape[: len(channels)]), *data.shape[len(channels) :]
    return data.reshape(shape), "c" + "".join(letters).replace("c", "")


def with_rows(codes: str, lengths: Lengths) -> tuple[str, Lengths]:
    """A scan of one line has no y. Its rows are then its depths, or else its times, which have no length."""
    if "Y" in codes:
        return codes, lengths
    if "Z" in codes and lengths.get("z", (0,))[0]:
        return codes.replace("Z", "Y"), {"x": lengths.get("x", (0, None)), "y": lengths["z"]}
    return codes.replace("Z" if "Z" in codes else "T", "Y"), {}


def is_colour(codes: str, shape: Sequence[int]) -> bool:
    """Whether the only channels are the three or four samples of one colour picture."""
    channels = {code: length for code, length in zip(codes, shape, strict=True) if code in _CHANNELS and length > 1}
    return channels in ({"S": 3}, {"S": 4})

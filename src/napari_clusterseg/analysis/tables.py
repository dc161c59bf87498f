"""Sums over labelled pixels, and the columns that a table makes of them."""

import math
from typing import Any

import numpy as np

from ..core.image import Image
from ..kernels.sums import add_up_pixels, add_up_places
from ..tiling.masked_image import native

_ML_PER_CUBE = {"mm": 1e-3, "cm": 1.0, "m": 1e6}


def sums_of(labels: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """A row for each label from 0: each summed channel, and its size."""
    if labels.min() < 0:
        raise ValueError(f"Labels must not be negative, but one is {labels.min()}.")
    count = int(labels.max()) + 1
    sums = np.zeros((4 if count <= 256 else 1, count, pixels.shape[-1] + 1))
    labels = np.ascontiguousarray(labels, np.uint8 if count <= 256 else np.int32)
    add_up_pixels(np.ascontiguousarray(native(pixels)), labels, sums)
    return sums.sum(axis=0)


def places_of(pieces: np.ndarray) -> np.ndarray:
    """A row for each piece from 0: its summed z, y and x."""
    sums = np.zeros((int(pieces.max()) + 1, 3))
    add_up_places(np.ascontiguousarray(pieces), sums)
    return sums


def size_columns(pixels: np.ndarray, image: Image) -> dict[str, Any]:
    """Areas or, where the image is more than one plane thick, volumes."""
    axes = "zyx" if image.length("z") > 1 else "yx"
    sizes = pixels * math.prod(image.along(axes, image.spacing, 1.0))
    unit = (image.unit or "unit") if image.spacing else "px"
    columns = {"pixels": pixels.astype(np.int64), "size": sizes, "unit": unit.replace("um", "µm") + "²³"[len(axes) - 2]}
    if axes == "zyx" and unit in _ML_PER_CUBE:
        columns["volume_ml"] = sizes * _ML_PER_CUBE[unit]
    return columns


def mean_columns(sums: np.ndarray, image: Image) -> dict[str, np.ndarray]:
    channels = sums.shape[1] - 1
    names = image.channel_names or (("red", "green", "blue") if image.colour else ())
    names = names if len(set(names)) == channels else tuple(str(channel + 1) for channel in range(channels))
    means = share(sums[:, :-1], sums[:, -1:]).T
    return {"mean" if channels == 1 else f"mean_{name}": mean for name, mean in zip(names, means, strict=True)}


def share(part: np.ndarray, whole: Any) -> np.ndarray:
    """`part / whole`, and NaN where there is no whole."""
    return part / np.where(whole, whole, np.nan)

"""Sums over labelled pixels, and the columns that a table makes of them."""

import math
from typing import Any

import numpy as np

from ..core.image import Image
from ..core.scene import native
from ..kernels.cells import add_up_runs

_ML_PER_CUBE = {"mm": 1e-3, "cm": 1.0, "m": 1e6}


def sums_of(labels: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """A row for each label from 0: its summed z, y and x, each summed channel, and its size."""
    if labels.min() < 0:
        raise ValueError(f"Labels must not be negative, but one is {labels.min()}.")
    sums = np.zeros((int(labels.max()) + 1, pixels.shape[-1] + 4))
    labels = np.ascontiguousarray(labels, np.uint8 if len(sums) <= 256 else np.int32)
    add_up_runs(np.ascontiguousarray(native(pixels)), labels, sums)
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
    channels = sums.shape[1] - 4
    names = image.channel_names or (("red", "green", "blue") if image.colour else ())
    names = names if len(set(names)) == channels else tuple(str(channel + 1) for channel in range(channels))
    means = share(sums[:, 3:-1], sums[:, -1:]).T
    return {"mean" if channels == 1 else f"mean_{name}": mean for name, mean in zip(names, means, strict=True)}


def share(part: np.ndarray, whole: Any) -> np.ndarray:
    """`part / whole`, and NaN where there is no whole."""
    return part / np.where(whole, whole, np.nan)

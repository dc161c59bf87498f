"""Sums over labelled pixels, and the columns that a table makes of them."""

import math

import numpy as np
import pandas as pd

from ..core.geometry import extent
from ..core.image import Image
from ..kernels.sums import add_up_pixels
from ..tiling.masked_image import packed

_ML_PER_CUBE = {"mm": 1e-3, "cm": 1.0, "m": 1e6}


def sums_of(labels: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """A row for each label from 0: each summed channel, and its size."""
    count = int(labels.max()) + 1
    sums = np.zeros((4 if count <= 256 else 1, count, pixels.shape[-1] + 1))
    labels = np.ascontiguousarray(labels, np.uint8 if count <= 256 else np.int32)
    add_up_pixels(packed(pixels), labels, sums)
    return sums.sum(axis=0)


def pixel_lengths(image: Image) -> tuple[float, ...]:
    """A pixel's length along y and x or, where the image is more than one plane thick, along z, y and x."""
    return image.along("zyx" if image.length("z") > 1 else "yx", image.spacing, 1.0)


def length_unit(image: Image) -> str:
    return (image.unit or "unit").replace("um", "µm") if image.spacing else "px"


def enlargement(image: Image, original: Image | None) -> np.ndarray:
    """How many pixels of `original` one of `image` spans along z, y and x."""
    return extent(original or image) / extent(image)


def size_columns(pixels: np.ndarray, image: Image, original: Image | None = None) -> dict[str, np.ndarray | str]:
    """Areas or, where the image is more than one plane thick, volumes. Pixels are counted as the original's."""
    lengths, unit = pixel_lengths(image), length_unit(original or image)
    sizes, pixels = pixels * math.prod(lengths), np.rint(pixels * enlargement(image, original).prod())
    columns = {"pixels": pixels.astype(np.int64), "size": sizes, "unit": unit + "²³"[len(lengths) - 2]}
    if len(lengths) == 3 and unit in _ML_PER_CUBE:
        columns["volume_ml"] = sizes * _ML_PER_CUBE[unit]
    return columns


def in_original_pixels(table: pd.DataFrame, image: Image, original: Image) -> pd.DataFrame:
    """A table of objects, changed from the pixels of a working resolution to those of the image as it was given."""
    if image.label_shape == original.label_shape:
        return table
    steps = enlargement(image, original)
    changed = {name: table[name] * steps.prod() for name in table if name.startswith("integrated")}
    changed["unit"], factors = length_unit(original) + table["unit"].str[-1], {"pixels": steps.prod()}
    for axis, step in zip("zyx", steps, strict=True):
        factors |= {f"min_{axis}": step, f"max_{axis}": step}
        if axis in table:
            changed[axis] = (table[axis] + 0.5) * step - 0.5
    changed |= {name: (table[name] * factor).round().astype(int) for name, factor in factors.items() if name in table}
    return table.assign(**changed)


def channel_columns(word: str, values: np.ndarray, image: Image) -> dict[str, np.ndarray]:
    """A column for each channel, such as mean_DAPI. The only channel of an image goes unnamed."""
    channels = values.shape[1]
    names = image.channel_names[:channels] or (("red", "green", "blue") if image.colour else ())
    names = names if len(set(names)) == channels else tuple(str(channel + 1) for channel in range(channels))
    return {word if channels == 1 else f"{word}_{name}": column for name, column in zip(names, values.T, strict=True)}


def share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """`part / whole`, and NaN where there is no whole."""
    return part / np.where(whole, whole, np.nan)

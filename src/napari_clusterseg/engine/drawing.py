"""Draw labels over their image."""

import numpy as np

from ..core.colours import class_colour
from ..kernels.pixels import tint
from ..model.model import Model
from ..tiling.grid import Box
from ..tiling.masked_image import MaskedImage

_CONTRAST = (0.2, 99.8)  # the percentiles shown as black and as white


def middle_plane(masked: MaskedImage, side: int) -> Box:
    """Of the first frame. Of a plane that is wider than `side`, the middle."""
    middle = tuple(length // 2 for length in masked.shape)
    plane = Box(0, middle, (middle[0] + 1, *middle[1:]))
    return plane.grown((0, side // 2, side // 2)).clipped(masked.whole())


def as_rgb(pixels: np.ndarray, colour: bool) -> np.ndarray:
    """(y, x, channel) as 8-bit RGB: colour as it is, anything else as stretched grey."""
    if colour and pixels.dtype == np.uint8:
        return pixels
    values = np.nan_to_num(pixels if colour else pixels.mean(axis=-1, keepdims=True), posinf=0, neginf=0)
    low, high = np.percentile(values[::2, ::2].astype(float), _CONTRAST)
    stretched = np.clip((values - low) * (255 / (high - low or 1)), 0, 255).astype(np.uint8)
    return np.broadcast_to(stretched, (*pixels.shape[:2], 3))


def tinted(rgb: np.ndarray, labels: np.ndarray, model: Model | None = None) -> np.ndarray:
    """Half image and half class colour. Masked pixels and hidden classes get no colour."""
    codes = ["#000000", *map(class_colour, range(1, min(int(labels.max()), 255) + 1))]
    for entry in model.classes if model else ():
        if entry.number < len(codes):
            codes[entry.number] = "#000000" if entry.hidden else entry.colour
    palette = np.frombuffer(bytes.fromhex("".join(codes).replace("#", "")), np.uint8).reshape(-1, 3)
    shown = labels if labels.max() < 256 else np.where(labels, labels % 255 + 1, 0)
    picture = np.empty((*labels.shape, 3), np.uint8)
    tint(np.broadcast_to(rgb, picture.shape), shown.astype(np.uint8, order="C"), palette, picture)
    return picture

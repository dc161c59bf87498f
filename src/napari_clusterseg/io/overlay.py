"""Small pictures of labels over their image, to check a result by eye."""

import struct
import zlib
from dataclasses import replace
from pathlib import Path

import imagecodecs
import numpy as np

from ..core.colours import class_colour
from ..core.files import written_whole
from ..core.image import Image, as_image
from ..core.job import Job
from ..engine.label_source import LabelSource
from ..model.model import Model
from ..tiling.grid import Box
from ..tiling.masked_image import MaskedImage

_TRUE_COLOUR, _ROW_MINUS_THE_ONE_ABOVE = 2, 2  # PNG's codes for a colour type and a filter
_SIDE = 512
_WIDEST_VIEW = 4096  # of a larger image, the middle is shown


def middle_plane(masked: MaskedImage) -> Box:
    middle = tuple(length // 2 for length in masked.shape)
    plane = Box(0, middle, (middle[0] + 1, *middle[1:]))
    return plane.grown((0, _WIDEST_VIEW // 2, _WIDEST_VIEW // 2)).clipped(masked.whole())


def as_rgb(pixels: np.ndarray, colour: bool) -> np.ndarray:
    """(y, x, channel) as 8-bit RGB: colour as it is, anything else as stretched grey."""
    if colour and pixels.dtype == np.uint8:
        return pixels
    values = np.nan_to_num(pixels if colour else pixels.mean(axis=-1, keepdims=True), posinf=0, neginf=0)
    low, high = np.percentile(values[::2, ::2].astype(float), (0.2, 99.8))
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
    return (rgb >> 1) + (palette >> 1).take(shown, axis=0)


def overview(labels: Image, image: Image, model: Model) -> LabelSource:
    """A level of each pyramid that is small enough to show whole."""
    if labels.label_shape == image.label_shape:
        labels = replace(labels, to_world=image.affine, unit=image.unit, patient=image.patient)
    small_labels, small = (_smallest_level(as_image(pyramid)) for pyramid in (labels, image))
    return LabelSource.of(small_labels, replace(small, to_world=small.affine), model)


def _smallest_level(image: Image) -> Image:
    levels = map(image.at_level, range(len(image.levels), 0, -1))
    return next((level for level in levels if max(level.length("y"), level.length("x")) >= _SIDE), image)


def overlay(labelled: LabelSource, side: int = _SIDE) -> np.ndarray:
    """The middle plane of the first frame, at most `side` pixels wide."""
    box = middle_plane(labelled.masked)
    labels, source = labelled.read(box, Job())
    step = -(-max(box.shape) // side)
    pixels = MaskedImage(source.image).read(box).pixels[0, ::step].take(range(0, box.shape[2], step), axis=1)
    return tinted(as_rgb(pixels, bool(source.image.colour)), labels[0, ::step, ::step], labelled.model)


def write_picture(path: Path, rgb: np.ndarray) -> None:
    """As PNG. libpng would take a fifth of the time of a batch, and this takes a third of that."""
    height, width, _ = rgb.shape
    flat, rows = rgb.reshape(height, -1), np.full((height, 1 + 3 * width), _ROW_MINUS_THE_ONE_ABOVE, np.uint8)
    rows[0, 1:], rows[1:, 1:] = flat[0], flat[1:] - flat[:-1]
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, _TRUE_COLOUR, 0, 0, 0),
        b"IDAT" + imagecodecs.deflate_encode(rows.tobytes(), level=1),
        b"IEND",
    )
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    with written_whole(path) as draft:
        draft.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))

"""Small pictures of labels over their image, to check a result by eye."""

import struct
import zlib
from dataclasses import replace
from pathlib import Path

import imagecodecs
import numpy as np

from ..core.files import written_whole
from ..core.image import Image, as_image
from ..core.job import Job
from ..engine.drawing import as_rgb, middle_plane, tinted
from ..engine.label_source import LabelSource
from ..model.model import Model
from ..tiling.masked_image import MaskedImage

_TRUE_COLOUR, _ROW_MINUS_THE_ONE_ABOVE = 2, 2  # PNG's codes for a colour type and a filter
_SIDE = 512
_WIDEST_VIEW = 4096  # of a larger image, the middle is shown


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
    box = middle_plane(labelled.masked, _WIDEST_VIEW)
    labels, source = labelled.read(box, Job())
    step = -(-max(box.shape) // side)
    pixels = MaskedImage(source.image).read(box).pixels[0, ::step, ::step]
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

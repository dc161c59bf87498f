"""PNG, JPEG and the other formats of ordinary pictures."""

from functools import partial
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image as Pillow
from PIL import ImageOps, ImageSequence
from PIL.PngImagePlugin import PngInfo

from ..core.image import Image
from . import legend
from .limits import check_claim
from .palettes import in_colours
from .series import Series

_DECODED_EXACTLY = {"PNG": "png_decode", "JPEG2000": "jpeg2k_decode"}  # Pillow would cut 16-bit colour to 8


def series_in(path: Path) -> list[Series]:
    return [Series(partial(read_picture, path))]


def outline_of(path: Path) -> tuple[tuple[int, ...], str]:
    """The shape and the kind of pixel, from the header alone."""
    with Pillow.open(path) as picture:
        return picture.size[::-1], picture.mode


def read_picture(path: Path) -> Image:
    with Pillow.open(path) as picture:
        # The further frames of a JPEG are previews.
        frames = 1 if picture.format == "MPO" else getattr(picture, "n_frames", 1)
        check_claim([path], (frames, *picture.size), np.uint8)
        if frames > 1:
            films = np.stack([np.asarray(frame.convert("RGB")) for frame in ImageSequence.Iterator(picture)])
            is_grey = (films == films[..., :1]).all()
            return Image(films[..., 0].copy(), "tyx") if is_grey else Image(films, "tyxc", colour=True)
        data = _pixels(path, picture)
        if legend.KEY in picture.info and data.ndim == 2:
            return legend.with_legend(Image(data, "yx"), picture.info[legend.KEY])
        if picture.mode == "P":
            return in_colours(Image(data, "yx"), _palette(picture))
    samples = data.shape[2] if data.ndim == 3 else 1
    return Image(data, "yxc"[: data.ndim], colour=samples >= 3, alpha=samples in (2, 4))


def _pixels(path: Path, picture: Pillow.Image) -> np.ndarray:
    if picture.format in _DECODED_EXACTLY and picture.mode != "P":
        return getattr(imagecodecs, _DECODED_EXACTLY[picture.format])(path.read_bytes())
    upright = ImageOps.exif_transpose(picture)
    return np.asarray(upright.convert("RGB") if upright.mode in ("CMYK", "YCbCr") else upright)


def _palette(picture: Pillow.Image) -> np.ndarray:
    picture.apply_transparency()
    mode = "RGBA" if picture.has_transparency_data else "RGB"
    return np.array(picture.getpalette(mode), np.uint8).reshape(-1, len(mode))


def write_png(path: Path, labels: Image) -> None:
    if labels.data.ndim != 2 or labels.dtype.itemsize > 2 or labels.dtype.kind == "i":
        raise ValueError("PNG holds one plane of labels from 0 to 65,535. Write a TIFF instead.")
    picture, text = Pillow.fromarray(labels.transposed("yx").data), PngInfo()
    if labels.dtype == np.uint8:
        picture.putpalette(legend.palette_of(labels).tobytes())
    text.add_text(legend.KEY, legend.legend_of(labels))
    picture.save(path, pnginfo=text)

"""PNG and JPEG."""

from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image as Pillow
from PIL import ImageOps

from ..core.image import Image
from .limits import check_claim


def read_picture(path: Path, palette_as_numbers: bool = False) -> Image:
    with Pillow.open(path) as picture:
        check_claim(path, picture.size, np.uint8)
        if picture.format == "PNG" and not (palette_as_numbers and picture.mode == "P"):
            data = imagecodecs.png_decode(path.read_bytes())  # Pillow would cut 16-bit colour to 8
        else:
            upright = ImageOps.exif_transpose(picture)
            data = np.asarray(upright.convert("RGB") if upright.mode == "CMYK" else upright)
    samples = data.shape[2] if data.ndim == 3 else 1
    return Image(data, "yxc"[: data.ndim], colour=samples >= 3, alpha=samples in (2, 4))


def write_png(path: Path, labels: Image) -> None:
    if labels.data.ndim != 2 or labels.dtype.itemsize > 2:
        raise ValueError("PNG holds one plane of at most 65,535 labels. Write a TIFF instead.")
    Pillow.fromarray(labels.data if labels.axes == "yx" else labels.data.T).save(path)

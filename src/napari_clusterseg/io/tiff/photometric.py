"""From what a TIFF stores to what it shows: grey in which more is brighter, or red, green and blue."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from tifffile import COMPRESSION, PHOTOMETRIC, PLANARCONFIG, TiffFile, TiffPage

from ...core.image import Image
from ...core.lazy import converted
from ..palettes import in_colours

_JPEG = (COMPRESSION.OJPEG, COMPRESSION.JPEG, COMPRESSION.ALT_JPEG, COMPRESSION.JPEG_LOSSY)
_JPEG_2000 = (COMPRESSION.APERIO_JP2000_YCBC, COMPRESSION.APERIO_JP2000_RGB, COMPRESSION.JPEG2000)
_INK_SET, _CMYK = 332, 1


def as_shown(image: Image, tiff: TiffFile, page: TiffPage) -> Image:
    """In a microscope's file, a lookup table or an inverted grey is only a way to display measured values."""
    kind, channels = page.photometric, image.length("c") - image.alpha
    measured = tiff.is_imagej or tiff.is_ome or tiff.is_lsm or tiff.is_stk or tiff.is_fluoview
    if kind == PHOTOMETRIC.PALETTE and not measured and "c" not in image.axes and page.bitspersample <= 8:
        palette = page.colormap.T
        return in_colours(image, (palette >> 8 if palette.max() > 255 else palette).astype(np.uint8))
    # tifffile calls every array of booleans white-is-zero, unasked.
    is_array = image.dtype == bool and page.software == "tifffile.py"
    if kind == PHOTOMETRIC.MINISWHITE and not (measured or is_array or image.alpha):
        return _each_level(image, partial(_inverted, page.bitspersample))
    if kind == PHOTOMETRIC.SEPARATED and channels == 4 and page.tags.valueof(_INK_SET, _CMYK) == _CMYK:
        return _in_rgb(image, _from_cmyk)
    if kind == PHOTOMETRIC.CIELAB and channels == 3:
        return _in_rgb(image, _from_lab)
    is_decoded = page.compression in _JPEG_2000 or (
        page.compression in _JPEG and page.planarconfig == PLANARCONFIG.CONTIG
    )
    if kind == PHOTOMETRIC.YCBCR and channels == 3 and not is_decoded:
        return _in_rgb(image, partial(_from_ycbcr, _reference_range(page)))
    return image if kind in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR) else replace(image, colour=False)


def _each_level(image: Image, convert: Callable[[np.ndarray], np.ndarray], trailing: int = 0) -> Image:
    data, *levels = (converted(level, convert, trailing) for level in (image.data, *image.levels))
    return replace(image, data=data, levels=tuple(levels))


def _in_rgb(image: Image, convert: Callable[[np.ndarray], np.ndarray]) -> Image:
    image = image.transposed(image.label_axes + "c")
    return replace(_each_level(image, partial(_keeping_alpha, convert, image.alpha), 1), colour=True)


def _keeping_alpha(convert: Callable[[np.ndarray], np.ndarray], alpha: bool, samples: np.ndarray) -> np.ndarray:
    """`convert` takes and gives values from 0 to 1."""
    top = np.iinfo(samples.dtype).max if samples.dtype.kind == "u" else 1
    rgb = top * convert(samples / np.float32(top)).clip(0, 1)
    rgb = (rgb.round() if top > 1 else rgb).astype(samples.dtype)
    return np.concatenate([rgb, samples[..., -1:]], -1) if alpha else rgb


def _inverted(bits: int, values: np.ndarray) -> np.ndarray:
    if values.dtype.kind == "u":
        return (2**bits - 1) - values
    return 1 - values if values.dtype.kind == "f" else ~values


def _from_cmyk(inks: np.ndarray) -> np.ndarray:
    return (1 - inks[..., :3]) * (1 - inks[..., 3:4])


def _from_lab(samples: np.ndarray) -> np.ndarray:
    from skimage.color import lab2rgb

    signed = 255 * samples[..., 1:3] - np.where(samples[..., 1:3] > 0.5, 256, 0)
    return lab2rgb(np.concatenate([100 * samples[..., :1], signed], -1))


def _reference_range(page: TiffPage) -> np.ndarray:
    """The codes, from 0 to 1, of no signal and of full signal in Y, Cb and Cr."""
    top = 2**page.bitspersample - 1
    if (fractions := page.tags.valueof("ReferenceBlackWhite")) is None:
        return np.array([[0, top], *[[(top + 1) / 2, top]] * 2]) / top
    return np.divide(fractions[::2], fractions[1::2]).reshape(3, 2) / top


def _from_ycbcr(reference: np.ndarray, samples: np.ndarray) -> np.ndarray:
    from skimage.color import ypbpr2rgb

    zero, full = reference.T
    return ypbpr2rgb((samples[..., :3] - zero) / (full - zero) * (1, 127 / 255, 127 / 255))

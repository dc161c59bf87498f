"""A decoder plugin for pydicom: imagecodecs for the kinds of JPEG that Pillow lacks. pydicom's own is under the GPL."""

from contextlib import suppress
from typing import Any

import imagecodecs
import numpy as np
from pydicom import uid

_LOSSY, _LOSSLESS = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit), (uid.JPEGLossless, uid.JPEGLosslessSV1)
SYNTAXES = (*_LOSSY, *_LOSSLESS, *uid.JPEGLSTransferSyntaxes, *uid.JPEG2000TransferSyntaxes)


def is_available(syntax: str) -> bool:
    return syntax in SYNTAXES


def decode_frame(encoded: bytes, runner: Any) -> bytes:
    """The samples as they are stored: pydicom itself sees to their sign and colour space."""
    syntax = runner.transfer_syntax
    if syntax in uid.JPEG2000TransferSyntaxes:
        samples = imagecodecs.jpeg2k_decode(encoded)
        if runner.photometric_interpretation in ("YBR_ICT", "YBR_RCT"):
            runner.set_option("photometric_interpretation", "RGB")
    elif syntax in uid.JPEGLSTransferSyntaxes:
        samples = imagecodecs.jpegls_decode(encoded)
    else:
        samples = _jpeg(encoded, runner.samples_per_pixel, syntax in _LOSSLESS)
    if runner.samples_per_pixel > 1:
        runner.set_option("planar_configuration", 0)
        if samples.shape[-1] != runner.samples_per_pixel:
            samples = np.moveaxis(samples, 0, -1)
    if not syntax.is_little_endian or samples.itemsize != runner.pixel_dtype.itemsize:
        samples = samples.astype(runner.pixel_dtype)
    return samples.tobytes()


def _jpeg(encoded: bytes, samples: int, lossless: bool) -> np.ndarray:
    space = "RGB" if samples == 3 else None  # the same space in and out, so that nothing is converted
    if lossless:
        with suppress(imagecodecs.Jpegsof3Error):
            return imagecodecs.jpegsof3_decode(encoded)
    return imagecodecs.jpeg8_decode(encoded, colorspace=space, outcolorspace=space)

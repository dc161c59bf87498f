"""From a DICOM file's stored values to real ones, such as Hounsfield units."""

import numpy as np
from pydicom.dataset import Dataset
from pydicom.pixels import apply_color_lut, apply_modality_lut, as_pixel_options, get_decoder
from pydicom.pixels.decoders.base import Decoder

from . import jpeg
from .frames import frame_count, number, tag


def stored_frames(dataset: Dataset) -> np.ndarray:
    """(frame, row, column), and then red, green and blue if it is in colour."""
    syntax = dataset.file_meta.TransferSyntaxUID
    if syntax in jpeg.SYNTAXES:
        decoder = Decoder(syntax)
        decoder.add_plugin("imagecodecs", (jpeg.__name__, jpeg.decode_frame.__name__))
    else:
        decoder = get_decoder(syntax)
    dataset.NumberOfFrames = frame_count(dataset)
    stored = decoder.as_array(dataset, **as_pixel_options(dataset))[0]
    return stored if stored.ndim == 3 + (dataset.SamplesPerPixel > 1) else stored[None]


def real_values(stored: np.ndarray, dataset: Dataset, frame: int) -> np.ndarray:
    """Of one frame, in the smallest type that holds them. More is always brighter."""
    kind = dataset.get("PhotometricInterpretation")
    if kind == "PALETTE COLOR":
        colours = apply_color_lut(stored, dataset)[..., :3]
        return (colours >> 8).astype(np.uint8) if colours.itemsize == 2 else colours
    if kind == "MONOCHROME1":
        stored = ~stored if stored.dtype.kind == "i" else 2 ** dataset.get("BitsStored", 0) - 1 - stored
    if dataset.get("ModalityLUTSequence"):
        return apply_modality_lut(stored, dataset)
    slope = number(tag(dataset, "PixelValueTransformationSequence", "RescaleSlope", frame)) or 1
    slope *= number(dataset.get("DoseGridScaling")) or 1
    intercept = number(tag(dataset, "PixelValueTransformationSequence", "RescaleIntercept", frame))
    if dataset.SamplesPerPixel > 1 or (slope == 1 and intercept == 0):
        return stored.astype(stored.dtype.newbyteorder("="), copy=False)
    values = stored * slope + intercept if stored.dtype.kind == "f" else stored * np.float64(slope) + intercept
    is_whole = stored.dtype.kind != "f" and slope % 1 == intercept % 1 == 0 and np.abs(values).max() < 2**15
    return values.astype(np.int16 if is_whole else np.float32)


def padding_of(dataset: Dataset) -> tuple[float, float] | None:
    """The real values that the file declares to be no part of the image, such as a CT's corners."""
    value = dataset.get("PixelPaddingValue")
    if value is None or dataset.SamplesPerPixel > 1 or dataset.get("PhotometricInterpretation") == "PALETTE COLOR":
        return None
    ends = [value, value if (limit := dataset.get("PixelPaddingRangeLimit")) is None else limit]
    ends = [int.from_bytes(end, "little") if isinstance(end, bytes) else end for end in ends]
    # Writers often give a signed value the unsigned type.
    stored = np.array(ends).astype(np.int16 if dataset.PixelRepresentation else np.uint16)
    low, high = sorted(real_values(stored, dataset, 0).tolist())
    return low, high

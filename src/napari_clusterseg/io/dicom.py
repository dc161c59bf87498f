"""DICOM files and series, in real units."""

from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.pixels import apply_color_lut, apply_modality_lut

from ..core.geometry import LPS
from ..core.image import Image
from .limits import check_claim


def read_dicom(files: list[Path]) -> Image:
    slices = [(file, found) for file in files if "Rows" in (found := pydicom.dcmread(file, stop_before_pixels=True))]
    if not slices:
        raise ValueError("it holds no image")
    if (count := len({found.get("SeriesInstanceUID") for _, found in slices})) > 1:
        raise ValueError(f"it holds {count} DICOM series. Put each in a folder of its own")
    first = slices[0][1]
    across, down = np.reshape(
        _tag(first, "PlaneOrientationSequence", "ImageOrientationPatient") or (1, 0, 0, 0, 1, 0), (2, 3)
    ).astype(float)
    normal = np.cross(across, down)
    planes, places = [], []
    for file, found in slices:
        frames = int(found.get("NumberOfFrames") or 1)
        check_claim(file, (frames, found.Rows, found.Columns), np.uint8)
        pixels = _real_values(pydicom.dcmread(file))
        planes += list(pixels) if frames > 1 else [pixels]
        places += [_tag(found, "PlanePositionSequence", "ImagePositionPatient", frame) for frame in range(frames)]
    thickness = _tag(first, "PixelMeasuresSequence", "SpacingBetweenSlices") or _tag(
        first, "PixelMeasuresSequence", "SliceThickness"
    )
    order, corner, step = (
        np.arange(len(planes)),
        np.array(places[0] or (0, 0, 0), float),
        normal * abs(float(thickness or 1)),
    )
    if len(planes) > 1 and all(places) and (len(slices) > 1 or places[0] != places[-1]):
        order, corner, step = _stacked(np.array(places, float), normal)
    elif len(slices) > 1:
        order = np.argsort([int(found.get("InstanceNumber") or 0) for _, found in slices], kind="stable")
    data = np.stack([planes[index] for index in order]) if len(planes) > 1 else planes[0]
    colour = planes[0].ndim == 3
    axes = ("t" if "FrameTime" in first else "z") * (len(planes) > 1) + "yx" + "c" * colour
    lengths = _tag(first, "PixelMeasuresSequence", "PixelSpacing") or first.get("ImagerPixelSpacing")
    row, column = map(float, lengths or (1, 1))
    affine = LPS @ np.vstack([np.column_stack([step, down * row, across * column, corner]), (0, 0, 0, 1)])
    spacing = (float(step @ normal), row, column)[0 if "z" in axes else 1 :] if lengths else None
    return Image(
        data,
        axes,
        spacing,
        "mm" if lengths else None,
        colour,
        header={"format": "nifti"},
        to_world=affine if places[0] else None,
        patient=bool(places[0]),
        modality=first.get("Modality", ""),
    )


def _tag(dataset: Any, group: str, name: str, frame: int = 0) -> Any:
    """A value from its classic place or, in an enhanced file, from its functional group."""
    holders = [
        *dataset.get("PerFrameFunctionalGroupsSequence", [])[frame : frame + 1],
        *dataset.get("SharedFunctionalGroupsSequence", []),
    ]
    return next((holder[group][0].get(name) for holder in holders if holder.get(group)), dataset.get(name))


def _real_values(dataset: Any) -> np.ndarray:
    if dataset.get("PhotometricInterpretation") == "PALETTE COLOR":
        return apply_color_lut(dataset.pixel_array, dataset)
    for name in ("RescaleSlope", "RescaleIntercept"):
        if (value := _tag(dataset, "PixelValueTransformationSequence", name)) is not None:
            setattr(dataset, name, value)
    values = apply_modality_lut(dataset.pixel_array, dataset)
    if values.dtype.kind != "f":
        return values
    return values.astype(np.int16 if np.abs(values).max() < 2**15 and not (values % 1).any() else np.float32)


def _stacked(places: np.ndarray, normal: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The slices' order by rising position, the first one's place, and the step from one to the next."""
    order = np.argsort(places @ normal, kind="stable")
    gaps = np.diff(places[order] @ normal)
    if gaps.min() <= 0 or gaps.max() > 1.2 * gaps.min():
        raise ValueError(f"its slices lie {gaps.min():.3g} to {gaps.max():.3g} mm apart: some are missing or repeated")
    return order, places[order[0]], (places[order[-1]] - places[order[0]]) / len(gaps)

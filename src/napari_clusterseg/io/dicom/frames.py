"""What DICOM headers say of each frame, and which frames make one image."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.dataset import Dataset

Vector = tuple[float, ...]

_SAME_DIRECTION = 1e-3  # between the cosines of two slices of one stack
_CENTIMETRES = 3  # an ultrasound region's code for its unit
_SPACING_TAGS = ("ImagerPixelSpacing", "NominalScannedPixelSpacing", "ImagePlanePixelSpacing")
_TIMED = ("FrameTime", "FrameTimeVector", "CineRate", "TimeSliceVector", "TimeSlotVector", "PhaseVector")


@dataclass(frozen=True)
class Frame:
    file: Path
    index: int
    instance: str
    shape: tuple[int, int]
    directions: Vector | None  # of a row, then of a column
    position: Vector | None
    depth: float | None  # along the normal, where there is no position
    spacing: Vector | None
    contrast: str  # frames at one position that differ in this are channels, and else times
    order: Vector  # among those at one position


def tag(dataset: Dataset, group: str, name: str, frame: int = 0) -> Any:
    """A value from its classic place or, in an enhanced file, from its functional group."""
    own = dataset.get("PerFrameFunctionalGroupsSequence") or ()
    holders = [*([own[frame]] if frame < len(own) else []), *(dataset.get("SharedFunctionalGroupsSequence") or ())]
    return next((holder[group][0].get(name) for holder in holders if holder.get(group)), dataset.get(name))


def numbers(value: Any, count: int = 1) -> Vector | None:
    """None unless `value` is `count` finite numbers. Anonymisers leave tags empty, or fill them with words."""
    try:
        found = np.array(value, float).reshape(count)
    except (TypeError, ValueError):
        return None
    return tuple(found.tolist()) if np.isfinite(found).all() else None


def number(value: object, default: float = 0.0) -> float:
    return (numbers(value) or (default,))[0]


def frame_count(header: Dataset) -> int:
    return max(1, int(number(header.get("NumberOfFrames"))))


def stacks_among(headers: Sequence[tuple[Path, Dataset]]) -> list[tuple[Dataset, list[Frame]]]:
    """Frames belong together if they are parallel slices, or the frames of one file. Views and scouts stay apart."""
    stacks: dict[tuple, list[tuple[Dataset, list[Frame]]]] = defaultdict(list)
    for file, header in headers:
        for frame in _frames(file, header):
            is_slice = frame.position or frame.depth is not None or header.get("Modality") in ("CT", "MR", "PT")
            alone = frame_count(header) > 1 or not is_slice or "LOCALIZER" in (header.get("ImageType") or ())
            spacing = frame.spacing and tuple(round(length, 4) for length in frame.spacing)
            key = header.get("SeriesInstanceUID"), alone and file, frame.shape, spacing, bool(frame.position)
            alike = stacks[*key, header.get("SamplesPerPixel")]
            if not (stack := next((frames for _, frames in alike if _are_parallel(frames[0], frame)), [])):
                alike.append((header, stack))
            stack.append(frame)
    found = [stack for alike in stacks.values() for stack in alike]
    return sorted(found, key=lambda stack: (number(stack[0].get("SeriesNumber")), stack[1][0].order))


def _are_parallel(one: Frame, other: Frame) -> bool:
    if one.directions is None or other.directions is None:
        return one.directions == other.directions
    return max(abs(a - b) for a, b in zip(one.directions, other.directions, strict=True)) < _SAME_DIRECTION


def _frames(file: Path, header: Dataset) -> Iterator[Frame]:
    count, detector = frame_count(header), (header.get("DetectorInformationSequence") or [Dataset()])[0]
    depths = _depths(header, count)
    for index in range(count):
        directions = tag(header, "PlaneOrientationSequence", "ImageOrientationPatient", index)
        directions = numbers(directions or detector.get("ImageOrientationPatient"), 6)
        if directions and not np.cross(directions[:3], directions[3:]).any():
            directions = None
        position = tag(header, "PlanePositionSequence", "ImagePositionPatient", index)
        position = numbers(position or detector.get("ImagePositionPatient"), 3)
        if position and depths and count > 1 and not header.get("PerFrameFunctionalGroupsSequence"):
            normal = np.cross(directions[:3], directions[3:]) if directions else np.array([0, 0, 1])
            position = tuple((position + normal * (depths[index] - depths[0])).tolist())
        contrast = (
            tag(header, "MREchoSequence", "EffectiveEchoTime", index) or header.get("EchoTime"),
            tag(header, "MRDiffusionSequence", "DiffusionBValue", index),
            tag(header, "MRImageFrameTypeSequence", "FrameType", index) or header.get("ImageType"),
        )
        order = (
            tag(header, "FrameContentSequence", "TemporalPositionIndex", index),
            *map(header.get, ("TemporalPositionIdentifier", "InstanceNumber", "TriggerTime", "AcquisitionTime")),
            index,
        )
        yield Frame(
            file,
            index,
            str(header.get("SOPInstanceUID", "")),
            (header.Rows, header.Columns),
            directions,
            position,
            depths[index] if depths else None,
            _spacing(header, index),
            str(contrast),
            tuple(map(number, order)),
        )


def _depths(header: Dataset, count: int) -> Vector | None:
    """Where each frame lies along the normal, by whatever a header has in place of a position for each."""
    if count == 1:
        return numbers(header.get("SliceLocation"))
    for name in ("GridFrameOffsetVector", "SliceLocationVector"):
        if depths := numbers(header.get(name), count):
            return depths
    step = number(tag(header, "PixelMeasuresSequence", "SpacingBetweenSlices"))
    slices = numbers(header.get("SliceVector"), count)
    if not step or (not slices and any(name in header for name in _TIMED)):
        return None
    return tuple(step * place for place in slices or range(count))


def _spacing(header: Dataset, index: int) -> Vector | None:
    """Between rows and between columns, in millimetres. 0 stands for unknown."""
    given = [tag(header, "PixelMeasuresSequence", "PixelSpacing", index), *map(header.get, _SPACING_TAGS)]
    regions = {
        (10 * abs(region.PhysicalDeltaY), 10 * abs(region.PhysicalDeltaX))
        for region in header.get("SequenceOfUltrasoundRegions") or ()
        if region.get("PhysicalUnitsXDirection") == region.get("PhysicalUnitsYDirection") == _CENTIMETRES
    }
    given += regions if len(regions) == 1 else ()
    return next((found for value in given if (found := numbers(value, 2)) and min(found) > 0), None)


def read_dataset(file: Path, pixels: bool) -> Dataset:
    """Also of a file without its preamble, whose encoding pydicom finds by trial."""
    dataset = pydicom.dcmread(file, stop_before_pixels=not pixels, force=True)
    if not dataset.file_meta.get("TransferSyntaxUID"):
        implicit, little_endian = dataset.original_encoding
        explicit = pydicom.uid.ExplicitVRLittleEndian if little_endian else pydicom.uid.ExplicitVRBigEndian
        dataset.file_meta.TransferSyntaxUID = pydicom.uid.ImplicitVRLittleEndian if implicit else explicit
    return dataset

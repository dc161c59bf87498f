"""Arrange the frames of a DICOM series by position and time."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pydicom.dataset import Dataset

from ...core.geometry import LPS, spacing_of
from ...core.image import Image
from ..limits import check_claim
from ..series import Series
from .frames import Frame, frame_count, number, read_dataset, stacks_among, tag
from .values import padding_of, real_values, stored_frames

_SAME_PLACE = 1e-2  # millimetres
_MOST_OUT_OF_STEP = 0.2  # of a step, that a slice may lie from its place in an even stack


def series_in(path: Path) -> list[Series]:
    return series_among([path])


def series_among(files: Sequence[Path]) -> list[Series]:
    """The images that DICOM files make. A damaged file is an image of its own, which fails when it is read."""
    headers, damaged = [], []
    for file in files:
        try:
            header = read_dataset(file, pixels=False)
            if "Rows" in header:
                check_claim([file], (frame_count(header), header.Rows, header.Columns), np.uint8)
                headers.append((file, header))
            elif not header.preamble and "SOPClassUID" not in header:
                raise ValueError("it is damaged, or not DICOM")
            elif "Image Storage" in getattr(header.file_meta.get("MediaStorageSOPClassUID"), "name", ""):
                raise ValueError("it is truncated")
        except Exception as error:  # pydicom raises many kinds for a damaged header
            damaged.append(Series(partial(_refuse, f"{file.name}: {error}"), file.name, (file,)))
    return [
        Series(partial(_read, frames), _name(header), tuple(dict.fromkeys(frame.file for frame in frames)))
        for header, frames in stacks_among(headers)
    ] + damaged


def _refuse(cause: str) -> Image:
    raise ValueError(cause)


def _name(header: Dataset) -> str:
    tags = ("SeriesNumber", "SeriesDescription", "ImageLaterality", "ViewPosition")
    return " ".join(str(value) for name in tags if (value := header.get(name)))


def _read(frames: list[Frame]) -> Image:
    first = read_dataset(frames[0].file, pixels=False)
    if "TotalPixelMatrixRows" in first and frame_count(first) > 1:
        raise ValueError("it is a whole slide in DICOM tiles, which cannot be read. Convert it to OME-TIFF")
    check_claim([*{frame.file for frame in frames}], (len(frames), *frames[0].shape), np.uint16)
    across, down = np.reshape(frames[0].directions or (1, 0, 0, 0, 1, 0), (2, 3))
    normal = np.cross(across, down) / np.linalg.norm(np.cross(across, down))
    slices = _by_depth(frames, normal, first)
    repeats = list(zip(*slices, strict=True))
    planes = _planes([frame for repeat in repeats for frame in repeat])
    colour = planes.ndim == 4
    are_channels = not colour and len({frame.contrast for frame in slices[0]}) > 1
    lengths = {"c" if are_channels else "t": len(repeats), "z": len(slices)}
    leading = {axis: length for axis, length in lengths.items() if length > 1}
    axes = "".join(leading) + ("yxc" if colour else "yx")
    return Image(
        planes.reshape(*leading.values(), *planes.shape[1:]),
        axes,
        colour=colour,
        header={"format": "nifti"},
        modality=str(first.get("Modality") or ""),
        padding=padding_of(first),
        **_geometry(repeats[0], first, across, down, normal),
    )


def _by_depth(frames: list[Frame], normal: np.ndarray, first: Dataset) -> list[list[Frame]]:
    """The frames at each depth, from the lowest. Frames of one file that do not say where they lie are a film."""
    frames = sorted(frames, key=lambda frame: frame.order)
    if not frames[0].position and any(frame.depth is None for frame in frames):
        return [frames] if frame_count(first) > 1 and "SliceVector" not in first else [[frame] for frame in frames]
    depths = [normal @ frame.position if frame.position else frame.depth or 0 for frame in frames]
    places = np.unique(depths)
    places = places[np.diff(places, prepend=-np.inf) > _SAME_PLACE]
    slices: list[list[Frame]] = [[] for _ in places]
    for frame, place in zip(frames, np.searchsorted(places, depths, "right") - 1, strict=True):
        slices[place].append(frame)
    for alike in slices:
        if len(alike) != len(slices[0]) or len({(frame.instance, frame.index) for frame in alike}) < len(alike):
            odd = max(slices[0], alike, key=len)
            raise ValueError(f"its slices are missing or repeated: {odd[-1].file.name} lies where another does")
    contrasts = list(dict.fromkeys(frame.contrast for frame in slices[0]))
    if all({frame.contrast for frame in alike} == set(contrasts) for alike in slices):
        return [sorted(alike, key=lambda frame: contrasts.index(frame.contrast)) for alike in slices]
    return slices


def _planes(frames: list[Frame]) -> np.ndarray:
    """The real values of each frame, with each file decoded once."""
    places: dict[Path, list[int]] = defaultdict(list)
    for place, frame in enumerate(frames):
        places[frame.file].append(place)
    planes: dict[int, np.ndarray] = {}
    for file, own in places.items():
        try:
            stored = stored_frames(dataset := read_dataset(file, pixels=True))
            planes |= {n: real_values(stored[frames[n].index], dataset, frames[n].index) for n in own}
        except Exception as error:  # each decoder has its own kinds
            raise ValueError(f"{file.name}: {error}") from error
    return np.stack([planes[place] for place in range(len(frames))])


def _geometry(
    stack: Sequence[Frame], first: Dataset, across: np.ndarray, down: np.ndarray, normal: np.ndarray
) -> dict[str, Any]:
    """An Image's spacing and position. The step between slices slants where the gantry was tilted."""
    between = abs(number(tag(first, "PixelMeasuresSequence", "SpacingBetweenSlices")))
    if len(stack) == 1:
        step = normal * (between or abs(number(tag(first, "PixelMeasuresSequence", "SliceThickness"))) or 1)
    elif stack[0].position or all(frame.depth is not None for frame in stack):
        step = _even_step(stack, np.array([frame.position or normal * (frame.depth or 0) for frame in stack]))
    else:
        step = normal * between
    if not (lengths := stack[0].spacing):
        return {}
    if not step.any():
        return {"plane_spacing": lengths, "unit": "mm"}
    columns = np.column_stack([step, down * lengths[0], across * lengths[1], stack[0].position or (0, 0, 0)])
    affine = LPS @ np.vstack([columns, (0, 0, 0, 1)])
    spacing = (*spacing_of(affine, "z"), *lengths) if len(stack) > 1 else lengths
    placed = {"to_world": affine, "patient": True} if stack[0].position else {}
    return {"spacing": spacing, "unit": "mm", **placed}


def _even_step(stack: Sequence[Frame], places: np.ndarray) -> np.ndarray:
    step = (places[-1] - places[0]) / (len(places) - 1)
    even = np.linspace(places[0], places[-1], len(places))
    if np.linalg.norm(places - even, axis=1).max() > _MOST_OUT_OF_STEP * np.linalg.norm(step):
        gaps = np.linalg.norm(np.diff(places, axis=0), axis=1)
        raise ValueError(
            f"its slices lie {gaps.min():.3g} to {gaps.max():.3g} mm apart: some are missing, "
            f"such as after {stack[gaps.argmax()].file.name}"
        )
    return step

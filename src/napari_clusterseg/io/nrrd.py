"""NRRD, and 3D Slicer's segmentations."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import nrrd
import numpy as np

from ..core.axes import among
from ..core.geometry import LAS, LPS, RAS, scan_layout, spacing_of
from ..core.image import Image
from ..core.units import conversion, short_unit
from .limits import check_claim
from .units import calibration

_PATIENT = {
    **dict.fromkeys(("left-posterior-superior", "lps"), LPS),
    **dict.fromkeys(("right-anterior-superior", "ras"), RAS),
    **dict.fromkeys(("left-anterior-superior", "las"), LAS),
}
_SPATIAL_KINDS = ("domain", "space", "???", "none")
_BEST_COMPRESSION = {"raw": 1, "gzip": 1100, "gz": 1100}


def data_file_of(path: Path) -> Path:
    header = nrrd.read_header(str(path))
    return path.parent / (header.get("data file") or header.get("datafile") or path.name)


def read_nrrd(path: Path) -> Image:
    header = nrrd.read_header(str(path))
    check_claim(data_file_of(path), header["sizes"], np.uint8, ratio=_BEST_COMPRESSION.get(header["encoding"], 10**6))
    data, header = nrrd.read(str(path), index_order="C")
    kinds = header.get("kinds", ["domain"] * data.ndim)
    directions = header.get("space directions")
    spatial = iter("xyztc")
    axes = "".join(  # fastest first, as the header lists them
        "t" if kind == "time" else next(spatial) if kind.lower() in _SPATIAL_KINDS and directed else "c"
        for kind, directed in zip(kinds, _directed(directions, data.ndim), strict=True)
    )
    order = among(axes, "xyz").ljust(3, "-") + among(axes, "tc")
    image = Image(
        data,
        axes[::-1],
        colour=any(kind.startswith("RGB") for kind in kinds),
        alpha="RGBA-color" in kinds,
        header={"format": "nrrd", "scan axes": order, "space": header.get("space", "").lower()},
        **(_unplaced(header, axes) if directions is None else _placed(header, axes)),
    )
    return _segmentation(image, header) if path.name.lower().endswith(".seg.nrrd") else image


def _directed(directions: np.ndarray | None, count: int) -> list[bool]:
    return [True] * count if directions is None else np.isfinite(directions).all(axis=1).tolist()


def _unplaced(header: dict[str, Any], axes: str) -> dict[str, Any]:
    lengths, units = header.get("spacings", ()), header.get("units") or [None] * len(axes)
    sizes = {axis: (n, unit) for axis, n, unit in zip(axes, lengths, units, strict=False) if axis in "xyz"}
    return calibration(axes[::-1], sizes)


def _placed(header: dict[str, Any], axes: str) -> dict[str, Any]:
    space = header.get("space", "").lower()
    units = header.get("space units") or header.get("units") or ()
    unit = short_unit(next(filter(None, units), "mm" if space else None))
    affine = np.eye(4)
    for axis, direction in zip(axes, header["space directions"], strict=True):
        if axis in "xyz":
            affine[: len(direction[:3]), "xyz".index(axis)] = direction[:3]
    origin = np.nan_to_num(header.get("space origin", ()))[:3]
    affine[: len(origin), 3] = origin
    for row, own in enumerate(header.get("space units", ())[:3]):
        affine[row] *= conversion(own, unit) or 1
    if "z" not in axes:
        normal = np.cross(affine[:3, 0], affine[:3, 1])
        affine[:3, 2] = normal / (np.linalg.norm(normal) or 1)
    if not np.linalg.det(affine):
        return {}
    convention = _PATIENT.get(space.removesuffix("-time").removesuffix("t"))
    affine = (LPS if convention is None else convention) @ affine @ LPS
    spacing = spacing_of(affine, among(axes[::-1], "xyz"))
    return {"spacing": spacing, "unit": unit, "to_world": affine, "patient": convention is not None}


def _segmentation(image: Image, header: dict[str, Any]) -> Image:
    """One label image of Slicer's layers. Where segments overlap, the later one is on top."""
    layers = image.transposed("c" + image.label_axes).data
    prefixes = [name.removesuffix("ID") for name in header if re.fullmatch(r"Segment\d+_ID", name)]
    segments = [
        # Before Slicer 4.11 each segment had a layer of its own.
        (int(header.get(f"{p}Layer", index)), int(header.get(f"{p}LabelValue", 1)), header.get(f"{p}Name", ""))
        for index, p in enumerate(sorted(prefixes, key=lambda prefix: (len(prefix), prefix)))
    ] or [(index, int(value), "") for index, layer in enumerate(layers) for value in np.unique(layer) if value]
    values = [value for _, value, _ in segments]
    numbers = values if len(set(values)) == len(values) else list(range(1, len(values) + 1))
    labels = layers[0]
    if len(layers) > 1:
        labels = np.zeros(layers.shape[1:], np.min_scalar_type(max(numbers, default=0)))
        for number, (layer, value, _) in zip(numbers, segments, strict=True):
            labels[layers[layer] == value] = number
    classes = {number: _unescaped(name) for number, (*_, name) in zip(numbers, segments, strict=True) if name}
    return replace(image.with_labels(labels), header={**image.header, "classes": classes})


def _unescaped(name: str) -> str:
    return name.replace("\\n", " ").replace("\\\\", "\\")


def write_nrrd(path: Path, labels: Image) -> None:
    space = labels.header.get("space", "")
    space = space if space in _PATIENT else "left-posterior-superior"
    data, affine = scan_layout(labels, _PATIENT[space])
    header: dict[str, Any] = {"kinds": ["domain"] * 3 + ["time"] * (data.ndim - 3)}
    if labels.positioned:
        affine *= conversion(labels.unit, "mm") or 1  # which readers assume, whatever the header says
        header["space"], header["space origin"] = space, affine[:3, 3]
        header["space directions"] = np.vstack([affine[:3, :3].T, np.full((data.ndim - 3, 3), np.nan)])
    else:
        header["spacings"] = [*np.linalg.norm(affine[:3, :3], axis=0), *[1.0] * (data.ndim - 3)]
        header["units"] = [labels.unit or "pixel"] * 3 + ["frame"] * (data.ndim - 3)
    nrrd.write(str(path), data.T, header, index_order="C", compression_level=1)

"""NRRD."""

import io
from functools import partial
from pathlib import Path
from typing import Any

import nrrd
import numpy as np

from ..core.axes import among
from ..core.geometry import LAS, LPS, RAS, scan_layout, spacing_of
from ..core.image import Image
from ..core.units import conversion, short_unit
from .calibration import calibration
from .limits import check_claim
from .segmentation import as_segmentation, segment_fields
from .series import Series

_PATIENT = {
    **dict.fromkeys(("left-posterior-superior", "lps"), LPS),
    **dict.fromkeys(("right-anterior-superior", "ras"), RAS),
    **dict.fromkeys(("left-anterior-superior", "las"), LAS),
}
_SPATIAL_KINDS = ("domain", "space", "???", "none")
_BEST_COMPRESSION = {"raw": 1, "gzip": 1100, "gz": 1100}


def series_in(path: Path) -> list[Series]:
    header = _header(path)
    data_file = path.parent / (header.get("data file") or header.get("datafile") or path.name)
    return [Series(partial(_read, path, data_file), files=tuple(dict.fromkeys((path, data_file))))]


def _header(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:  # pynrrd itself would drop all that is not ASCII from names
        return nrrd.read_header(line.decode("utf-8", "replace") for line in file)


def _read(path: Path, data_file: Path) -> Image:
    header = _header(path)
    check_claim([data_file], header["sizes"], np.uint8, ratio=_BEST_COMPRESSION.get(header["encoding"], 10**6))
    data = nrrd.read(str(path), index_order="C")[0]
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
    return as_segmentation(image, header) if _is_segmentation(path) or "Segment0_ID" in header else image


def _is_segmentation(path: Path) -> bool:
    return path.name.lower().endswith(".seg.nrrd")


def _directed(directions: np.ndarray | None, count: int) -> list[bool]:
    return [True] * count if directions is None else np.isfinite(directions).all(axis=1).tolist()


def _unplaced(header: dict[str, Any], axes: str) -> dict[str, Any]:
    lengths, units = header.get("spacings", ()), header.get("units") or [None] * len(axes)
    sizes = {axis: (n, unit) for axis, n, unit in zip(axes, lengths, units, strict=False) if axis in "xyz"}
    return calibration(axes[::-1], sizes, header["sizes"][axes.index("z")] if "z" in axes else 1)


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


def write_nrrd(path: Path, labels: Image) -> None:
    space = labels.header.get("space", "")
    space = space if space in _PATIENT else "left-posterior-superior"
    data, affine = scan_layout(labels, _PATIENT[space])
    header: dict[str, Any] = {"kinds": ["domain"] * 3 + ["time"] * (data.ndim - 3)}
    if "c" in labels.axes:
        header["kinds"][-1] = "list"
    if labels.positioned or _is_segmentation(path):
        affine *= conversion(labels.unit, "mm") or 1  # which readers assume, whatever the header says
        header["space"], header["space origin"] = space, affine[:3, 3]
        header["space directions"] = np.vstack([affine[:3, :3].T, np.full((data.ndim - 3, 3), np.nan)])
    else:
        header["spacings"] = [*np.linalg.norm(affine[:3, :3], axis=0), *[1.0] * (data.ndim - 3)]
        if not labels.spacing and labels.plane_spacing:
            header["spacings"][np.abs(affine[2, :3]).argmax()] = np.nan
        header["units"] = [labels.unit or "pixel"] * 3 + ["frame"] * (data.ndim - 3)
    nrrd.write(written := io.BytesIO(), data.T, header, index_order="C", compression_level=1)
    fields = segment_fields(labels, data) if _is_segmentation(path) else {}
    lines = "".join(f"\n{name}:={value}" for name, value in fields.items())
    path.write_bytes(written.getvalue().replace(b"\n\n", f"{lines}\n\n".encode(), 1))  # pynrrd writes only ASCII

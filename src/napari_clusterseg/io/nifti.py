"""NIfTI."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from ..core.axes import among
from ..core.geometry import LPS, RAS, scan_layout, spacing_of
from ..core.image import Image
from ..core.units import conversion
from .calibration import calibration
from .legend import KEY, legend_of, with_legend
from .limits import check_claim
from .series import Series

_UNITS = {1: "m", 3: "um"}  # by the low three bits of xyzt_units; all else is taken for millimetres
_LABEL_INTENT = 1002
_LEGEND = f"{KEY} ".encode()  # starts the comment that names the classes


def series_in(path: Path) -> list[Series]:
    sidecar = path.with_name(path.name[: path.name.lower().rindex(".nii")] + ".json")  # as BIDS keeps metadata
    return [Series(partial(_read, path, sidecar), files=(path, sidecar) if sidecar.is_file() else (path,))]


def _read(path: Path, sidecar: Path) -> Image:
    scan = nibabel.load(path)
    if not isinstance(scan, nibabel.Nifti1Image):
        raise ValueError("it holds CIFTI surface data, and no image")
    check_claim([path], scan.shape, scan.get_data_dtype(), ratio=1100 if path.suffix.lower() == ".gz" else 1)
    texts = (extension.content for extension in scan.header.extensions)
    legend = next((text.removeprefix(_LEGEND) for text in texts if text.startswith(_LEGEND + b"{")), b"")
    image = replace(from_nifti(scan), modality=_modality(sidecar))
    return with_legend(image, legend.decode()) if image.header["labels"] else image


def from_nifti(scan: nibabel.Nifti1Pair) -> Image:
    header, dtype = scan.header, scan.get_data_dtype()
    data = np.asarray(scan.dataobj)
    if data.ndim > 5:
        data = data.reshape(*data.shape[:4], -1, order="F")
    axes = "xyztc"[: data.ndim]
    if colour := bool(dtype.names):
        data, axes = structured_to_unstructured(data), axes + "c"
    return Image(
        data,
        axes,
        colour=colour,
        alpha=colour and data.shape[-1] == 4,
        header={
            "format": "nifti",
            "nifti": header,
            "labels": int(header["intent_code"]) == _LABEL_INTENT,
            "scan axes": among(axes, "xyz").ljust(3, "-") + axes[3:],
        },
        **_geometry(header, axes),
    )


def _unit(header: nibabel.Nifti1Header) -> str:
    return _UNITS.get(int(header["xyzt_units"]) & 7, "mm")


def _geometry(header: nibabel.Nifti1Header, axes: str) -> dict[str, Any]:
    affine, unit = RAS @ header.get_best_affine() @ LPS, _unit(header)
    if (header["sform_code"] or header["qform_code"]) and np.isfinite(affine).all() and np.linalg.det(affine):
        return {"spacing": spacing_of(affine, among(axes, "xyz")), "unit": unit, "to_world": affine, "patient": True}
    if not header["xyzt_units"] & 7 and set(header.get_zooms()[:3]) == {1}:
        return {}
    return calibration(axes, {axis: (n, unit) for axis, n in zip("xyz", header.get_zooms(), strict=False)})


def _modality(sidecar: Path) -> str:
    try:
        fields = dict(json.loads(sidecar.read_bytes()))
    except (OSError, ValueError, TypeError):
        return ""
    # BIDS does not ask for a Modality, but only an MR scan has these.
    return str(fields.get("Modality") or ("MR" if {"MagneticFieldStrength", "EchoTime"} & set(fields) else ""))


def write_nifti(path: Path, labels: Image) -> None:
    data, affine = scan_layout(labels, RAS)
    source = labels.header.get("nifti")
    needs_version_2 = isinstance(source, nibabel.Nifti2Header) or max(data.shape) >= 2**15
    kind = nibabel.Nifti2Image if needs_version_2 else nibabel.Nifti1Image
    if (
        source is not None
        and data.shape == (*source.get_data_shape(), 1)[: data.ndim]
        and _agrees(source, labels, affine)
    ):
        scan = kind(data.reshape(data.shape[: source["dim"][0]]), None, source, dtype=data.dtype)
        scan.header["cal_min"] = scan.header["cal_max"] = 0
    elif not labels.spacing and not labels.positioned:
        scan = kind(data, None, dtype=data.dtype)  # with no unit and no position, since none is known
    else:
        affine[:3] *= conversion(labels.unit, "mm") or 1
        scan = kind(data, affine, dtype=data.dtype)
        scan.set_sform(affine, code="scanner")
        scan.header.set_qform(affine, code="scanner")
        if not np.allclose(scan.header.get_qform(), affine, 1e-4, 1e-3 * np.abs(affine[:3, :3]).max()):
            scan.header["qform_code"] = 0  # it cannot hold a shear
            scan.header["pixdim"][1:4] = spacing_of(LPS @ affine @ LPS, "xyz")
        scan.header.set_xyzt_units("mm")
    scan.header.set_intent("none" if "c" in labels.axes else "label")
    # The header has the geometry. The scan's own extensions are left behind, since they can name the patient.
    legend = legend_of(replace(labels, spacing=None, origin=None, to_world=None))
    scan.header.extensions[:] = [nibabel.nifti1.Nifti1Extension("comment", _LEGEND + legend.encode())]
    nibabel.save(scan, path)


def _agrees(source: nibabel.Nifti1Header, labels: Image, affine: np.ndarray) -> bool:
    """Whether the scan's own header still says where the labels lie."""
    factor = conversion(labels.unit, _unit(source)) or 1
    return labels.to_world is None or np.allclose(source.get_best_affine()[:3], factor * affine[:3])

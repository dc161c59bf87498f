"""The other formats of brain imaging that nibabel reads: MINC, FreeSurfer's MGH, and Analyze or NIfTI pairs."""

from functools import partial
from pathlib import Path

import nibabel
import numpy as np

from ..core.geometry import LPS, RAS, spacing_of
from ..core.image import Image
from .calibration import calibration
from .limits import check_claim
from .nifti import from_nifti
from .series import Series


def series_in(path: Path) -> list[Series]:
    files = tuple(file for holder in nibabel.load(path).file_map.values() if (file := Path(holder.filename)).exists())
    return [Series(partial(_read, path, files), files=files)]


def _read(path: Path, files: tuple[Path, ...]) -> Image:
    scan = nibabel.load(path)
    check_claim(files, scan.shape, scan.get_data_dtype())
    if isinstance(scan, nibabel.Nifti1Pair):
        return from_nifti(scan)
    data, to_scanner = np.asarray(scan.dataobj), scan.affine
    if isinstance(scan, nibabel.Minc1Image):  # which lists its slowest axis first
        data, to_scanner = data.T, to_scanner[:, [2, 1, 0, 3]]
    axes = "xyztc"[: data.ndim]
    header = {"format": "nifti", "scan axes": axes}
    if isinstance(scan, nibabel.AnalyzeImage):  # which does not say where left is
        lengths = {axis: (n, "mm") for axis, n in zip("xyz", scan.header.get_zooms(), strict=False)}
        return Image(data, axes, header=header, **calibration(axes, lengths))
    affine = RAS @ to_scanner @ LPS
    return Image(data, axes, spacing_of(affine, "xyz"), "mm", header=header, to_world=affine, patient=True)

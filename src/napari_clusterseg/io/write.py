"""Save labels with the geometry of the image that they came from."""

import math
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from ..core.files import written_whole
from ..core.image import Image
from ..core.job import Job
from ..engine.label_source import LabelSource
from .read import suffix_of

_WRITERS = {
    **dict.fromkeys((".ome.tif", ".ome.tiff", ".tif", ".tiff"), ("tiff", "write_tiff")),
    **dict.fromkeys((".nii.gz", ".nii"), ("nifti", "write_nifti")),
    ".nrrd": ("nrrd", "write_nrrd"),
    ".png": ("pictures", "write_png"),
}
_SUFFIXES = {"nifti": ".nii.gz", "nrrd": ".nrrd", "zarr": ".ome.zarr"}
STORE_FROM = 2**28  # pixels; the labels of a larger lazy image are not gathered in memory unasked
_MOST_GATHERED = 2**33


def label_suffix(image: Image) -> str:
    """The format in which labels go back onto `image`."""
    if math.prod(image.label_shape) > STORE_FROM and image.lazy:
        return ".ome.zarr"
    return _SUFFIXES.get(image.header.get("format", ""), ".ome.tif")


def write(path: str | Path, labels: Any, image: Any = None, *, job: Job | None = None) -> None:
    """Write a Result, or an array of labels that lies on `image`, whole or not at all.

    The name gives the format: .ome.tif, .nii.gz, .nrrd, .png or .ome.zarr. Only OME-Zarr is written
    block by block, and goes on where an interrupted call stopped.
    """
    path, labelled, job = Path(path).expanduser(), LabelSource.of(labels, image), job or Job()
    masked, suffix = labelled.masked, suffix_of(path)
    if path.resolve() == masked.image.header.get("path") and labelled.source is not masked.image.data:
        raise ValueError(f"{path} is the image itself. Write the labels under another name.")
    if suffix.endswith(".zarr"):
        from .store import write_store

        write_store(path, labelled, job)
        return
    if suffix not in _WRITERS:
        raise ValueError(f"Cannot write {path.name}: end the name with .ome.zarr or one of {', '.join(_WRITERS)}.")
    if labelled.lazy and masked.size > _MOST_GATHERED:
        raise ValueError(f"Labels of {masked.size:,} pixels are too many for {suffix}. Write an .ome.zarr instead.")
    module, function = _WRITERS[suffix]
    out = masked.image.with_labels(_smallest(labelled.gathered(job).source))
    with written_whole(path) as draft:
        getattr(import_module(f"{__package__}.{module}"), function)(draft, out)


def _smallest(labels: np.ndarray) -> np.ndarray:
    return labels.astype(np.promote_types(*map(np.min_scalar_type, (int(labels.min()), int(labels.max())))), copy=False)

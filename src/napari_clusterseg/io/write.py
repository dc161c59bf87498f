"""Save labels with the geometry of the image that they came from."""

import math
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..core.files import written_whole
from ..core.image import Image, Pixels, as_image
from ..core.job import Job
from ..engine.label_source import LabelSource, Summarise
from ..engine.result import Result
from ..model.model import Model
from ..tiling.grid import Box
from .formats import suffix_of
from .probabilities import as_channels, write_channels_to_store

if TYPE_CHECKING:  # tables are slow to import
    from ..analysis.field import Labels
    from ..analysis.objects import Objects

_WRITERS = {
    **dict.fromkeys((".ome.tif", ".ome.tiff", ".tif", ".tiff"), ("tiff.write", "write_tiff")),
    **dict.fromkeys((".nii.gz", ".nii"), ("nifti", "write_nifti")),
    **dict.fromkeys((".nrrd", ".seg.nrrd"), ("nrrd", "write_nrrd")),
    ".png": ("pictures", "write_png"),
}
WRITTEN_SUFFIXES = (*_WRITERS, ".ome.zarr", ".zarr")
_SUFFIXES = {"nifti": ".nii.gz", "nrrd": ".nrrd", "zarr": ".ome.zarr"}
STORE_FROM = 2**28  # pixels; the labels of a larger lazy image are not gathered in memory unasked
_PYRAMID_FROM = 2**26  # pixels; a plane of this size is written as a slide is
_MOST_GATHERED = 2**33


def label_suffix(image: Image) -> str:
    """The format in which labels go back onto `image`."""
    if math.prod(image.label_shape) > STORE_FROM and image.lazy and not image.header.get("slide"):
        return ".ome.zarr"
    return _SUFFIXES.get(image.header.get("format", ""), ".ome.tif")


def write(
    path: str | Path,
    labels: "Labels | Objects",
    image: "Pixels | Result | None" = None,
    *,
    model: Model | None = None,
    job: Job | None = None,
) -> None:
    """Write labels at the place of their image, whole or not at all.

    Parameters
    ----------
    path
        Its ending gives the format: .ome.tif, .nii.gz, .nrrd, .seg.nrrd, .png or .ome.zarr. OME-Zarr is written block
        by block, and goes on where an interrupted call stopped. The TIFF of a slide is a tiled pyramid.
        A .geojson file gets outlines for QuPath.
    labels
        A `Result`, `Objects`, an array of labels, or `result.probabilities`, of which each class is a channel.
    image
        The image that an array lies on, which gives the pixel size and the position. A `Result` also gives its model.
    model
        Gives the names and colours of the classes of an array of labels.
    job
        Receives progress, and can cancel from another thread.

    Examples
    --------
    >>> import tempfile
    >>> from skimage import data
    >>> import napari_clusterseg as cs
    >>> result = cs.segment(data.coins(), cs.IncompleteKMeans(n_classes=2))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     cs.write(f"{folder}/coins.labels.png", result)
    """
    from ..analysis.field import Field
    from ..analysis.objects import Objects
    from . import geojson

    path = Path(path).expanduser()
    if isinstance(image, Result):
        model, image = model or image.model, image.image
    if path.suffix.lower() in geojson.SUFFIXES:
        outlined = labels if isinstance(labels, Objects) else Field.of(labels, image, model)
        geojson.write_geojson(path, outlined, job or Job())
        return
    if isinstance(labels, Objects):
        is_pyramid = path.suffix != ".zarr" and is_streamed(path, labels.source)  # which may be coarser than its image
        image, labels, model = labels.image, labels.source if is_pyramid else labels.labels, None
    if _are_probabilities(labels, image):
        _write_probabilities(path, as_channels(labels, image, model))
        return
    labelled = LabelSource.of(labels, image, model)
    if labelled.source is not labelled.masked.image.data:
        _check_not_source(path, labelled.masked.image)
    write_labels(path, labelled, job or Job())


def _are_probabilities(values: object, image: Pixels | None) -> bool:
    """Numbers with fractions, and one axis more than labels have."""
    if isinstance(values, Image) or getattr(values, "dtype", np.dtype(int)).kind != "f":
        return False
    return len(getattr(values, "shape", ())) > (2 if image is None else len(as_image(image).label_axes))


def _write_probabilities(path: Path, channels: Image) -> None:
    _check_not_source(path, channels)
    suffix = suffix_of(path)
    if suffix.endswith(".zarr"):
        write_channels_to_store(path, channels)
    elif suffix not in _WRITERS or suffix in (".png", ".seg.nrrd"):
        raise ValueError(f"Cannot write probabilities to {path.name}. Use .ome.tif, .nii.gz, .nrrd or .ome.zarr.")
    elif channels.lazy and 4 * math.prod(channels.shape) > _MOST_GATHERED:
        raise ValueError(f"These probabilities are too many for {suffix}. Write an .ome.zarr instead.")
    else:
        _write_whole(path, replace(channels, data=np.asarray(channels.data)))


def _write_whole(path: Path, image: Image) -> None:
    module, function = _WRITERS[suffix_of(path)]
    with written_whole(path) as draft:
        getattr(import_module(f"{__package__}.{module}"), function)(draft, image)


def _check_not_source(path: Path, image: Image) -> None:
    sources = {file.resolve() for file in (image.header.get("path"), *image.header.get("files", ())) if file}
    if path.resolve() in sources:
        raise ValueError(f"{path} is the image itself. Write the labels under another name.")


def write_labels(
    path: Path, labelled: LabelSource, job: Job, summarise: Summarise | None = None
) -> dict[Box, np.ndarray]:
    """Write, and return what `summarise` made of each block on the way: nothing, unless `is_streamed`."""
    masked, suffix = labelled.masked, suffix_of(path)
    if suffix not in WRITTEN_SUFFIXES:
        raise ValueError(f"Cannot write {path.name}: end the name with one of {', '.join(WRITTEN_SUFFIXES)}.")
    if suffix.endswith(".zarr"):
        from .store import write_store

        return write_store(path, labelled, job, summarise)
    if is_streamed(path, labelled):
        from .tiff.pyramid import write_pyramid

        with written_whole(path) as draft:
            return write_pyramid(draft, labelled.as_found(), job, summarise)
    if labelled.lazy and masked.size > _MOST_GATHERED:
        raise ValueError(f"Labels of {masked.size:,} pixels are too many for {suffix}. Write an .ome.zarr instead.")
    _write_whole(path, labelled.described(_smallest(np.asarray(labelled.gathered(job).source))))
    return {}


def is_streamed(path: Path, labelled: LabelSource) -> bool:
    """Whether the labels go to the file block by block."""
    masked, suffix = labelled.masked, suffix_of(path)
    is_plane = masked.frames == masked.shape[0] == 1
    is_slide = is_plane and (masked.image.header.get("slide") or masked.size >= _PYRAMID_FROM)
    return suffix.endswith(".zarr") or (is_slide and suffix.endswith((".tif", ".tiff")))


def _smallest(labels: np.ndarray) -> np.ndarray:
    return labels.astype(np.promote_types(*map(np.min_scalar_type, (int(labels.min()), int(labels.max())))), copy=False)

"""Open any image by its name. Each format's library is imported on first use."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..core.files import printable
from ..core.geometry import as_labels
from ..core.image import Image
from .formats import format_of, reader_of, stem_of, visible_entries
from .series import Series, naming, with_distinct_names
from .slices import volumes_among

_MOST_NAMED = 12  # series in a message
_NOT_IN_NAMES = re.compile(r"[^\w-]+")


def read(path: str | Path, series: int | str | None = None) -> Image:
    """Read an image with its axes, pixel size and position.

    Zarr stores, folders of slices, and tiled or very large TIFFs are read on demand.

    Parameters
    ----------
    path
        A file, a Zarr store, a folder of DICOM files, or a folder of numbered slices.
    series
        Which of several images to read, by its name or its number from 0. Without it a file gives its first
        image, with a note, and a folder is refused.

    Returns
    -------
    Image

    Examples
    --------
    >>> import pydicom.examples
    >>> import napari_clusterseg as cs
    >>> scan = cs.read(pydicom.examples.get_path("ct"))
    >>> scan.axes, scan.unit, scan.modality
    ('yx', 'mm', 'CT')
    """
    path = Path(path).expanduser()
    found = list_series(path)
    if len(found) == 1 and series is None:
        return load(path, found[0])
    if series is None and not format_of(path):
        raise ValueError(f"{path} holds {_listed(found)}. Choose one with series= or --series.")
    index = 0 if series is None else series_index(path, found, series)
    image = load(path, found[index], index if len(found) > 1 else None)
    if series is not None:
        return image
    remark = f"{printable(path.name)} holds {_listed(found)}. This is the first; choose another with series=."
    return replace(image, remarks=(*image.remarks, remark))


def series_of(path: str | Path) -> list[str]:
    """The name of each series, scene, position or well in a file or folder.

    Parameters
    ----------
    path
        Anything that `read` opens.

    Examples
    --------
    >>> import pydicom.examples
    >>> import napari_clusterseg as cs
    >>> len(cs.series_of(pydicom.examples.get_path("ct")))
    1
    """
    return [series.name for series in list_series(Path(path).expanduser())]


def read_labels(path: str | Path, series: int | str | None = None) -> Image:
    """A mask or label image. A palette gives its numbers, and grey saved as colour gives the grey."""
    return as_labels(read(path, series), f"file {path}")


def list_series(path: Path) -> list[Series]:
    """The images of a file or folder. Where there are several, each has a name of its own."""
    if not path.exists():
        raise FileNotFoundError(f"There is no file {path}")
    with naming(path):
        found = _series_in(path.absolute())
        if not found:
            raise ValueError("it holds no image")
    return with_distinct_names(found)


def _series_in(path: Path) -> list[Series]:
    if format_of(path):
        return reader_of(path).series_in(path)
    if not path.is_dir():
        raise ValueError("its format is not one that can be read. Convert it to OME-TIFF, NIfTI or OME-Zarr")
    entries = visible_entries(path)
    if scans := [entry for entry in entries if format_of(entry) == "dicom"]:
        from .dicom import series_among

        return series_among(scans)
    return volumes_among(entries)


def series_index(path: Path, found: Sequence[Series], which: int | str) -> int:
    if which in (names := [series.name for series in found]):
        return names.index(str(which))
    if str(which).isdecimal() and int(which) < len(found):
        return int(which)
    raise ValueError(f"{path} has no series {which!r}. It holds {_listed(found)}.")


def _listed(found: Sequence[Series]) -> str:
    if len(found) == 1:
        return "one image"
    names = [f"{number} ({series.name})" for number, series in enumerate(found[:_MOST_NAMED])]
    return f"{len(found)} images: {', '.join(names)}{' and more' if len(found) > _MOST_NAMED else ''}"


def load(path: Path, series: Series, index: int | None = None) -> Image:
    """Read one of the series of `path`. `index` is its place, where there are several."""
    with naming(path):
        image = series.load()
    header = {**image.header, "path": path.resolve(), "files": series.files or (path.resolve(),), "axes": image.axes}
    if index is not None:
        header["series"] = index
    return replace(image, name=printable(name_of(path, series)), header=header)


def name_of(path: Path, series: Series) -> str:
    """A name for the image that can also start a file's name."""
    stem = stem_of(path.resolve() if path.name in ("", "..") else path)
    return f"{stem}_{_NOT_IN_NAMES.sub('-', series.name)[:80]}" if series.name else stem

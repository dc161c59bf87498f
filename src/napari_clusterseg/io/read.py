"""Open any image file by its name. Each format's library is imported on first use."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path

from ..core.frozen import explain
from ..core.geometry import as_labels
from ..core.image import Image

_READERS = {
    ("tiff", "read_tiff"): (".ome.tif", ".ome.tiff", ".tif", ".tiff", ".btf", ".svs"),
    ("pictures", "read_picture"): (".png", ".jpg", ".jpeg"),
    ("nifti", "read_nifti"): (".nii.gz", ".nii"),
    ("nrrd", "read_nrrd"): (".nrrd", ".nhdr"),
    ("omezarr", "read_zarr"): (".ome.zarr", ".zarr"),
    ("microscopes", "read_czi"): (".czi",),
    ("microscopes", "read_nd2"): (".nd2",),
    ("microscopes", "read_lif"): (".lif",),
}
_BY_SUFFIX = {suffix: reader for reader, suffixes in _READERS.items() for suffix in suffixes}


def suffix_of(path: Path) -> str:
    """The known ending of the name, in lower case, or else nothing."""
    return next((suffix for suffix in (*_BY_SUFFIX, ".dcm") if path.name.lower().endswith(suffix)), "")


def stem_of(path: Path) -> str:
    return path.name[: len(path.name) - len(suffix_of(path))]


def is_zarr(path: Path) -> bool:
    return any((path / name).exists() for name in ("zarr.json", ".zgroup", ".zarray"))


def is_dicom(path: Path) -> bool:
    if suffix_of(path) not in ("", ".dcm") or not path.is_file() or path.name == "DICOMDIR" or path.name[0] == ".":
        return False
    with path.open("rb") as file:
        return suffix_of(path) == ".dcm" or file.read(132)[128:] == b"DICM"


def read(path: str | Path) -> Image:
    """An image with its axes, spacing and unit. Zarr, and tiled or very large TIFFs, are read on demand."""
    path = Path(path).expanduser()
    if not path.exists():
        raise FileNotFoundError(f"There is no file {path}")
    try:
        image = _opened(path)
    except Exception as error:  # each library has its own kinds, and a damaged file can raise any
        raise ValueError(f"Cannot read {path}: {explain(error)}") from error
    return replace(image, name=stem_of(path), header={**image.header, "path": path.resolve(), "axes": image.axes})


def _opened(path: Path) -> Image:
    if is_zarr(path) or suffix_of(path) in _BY_SUFFIX:
        module, function = _BY_SUFFIX[".zarr" if is_zarr(path) else suffix_of(path)]
        return getattr(import_module(f"{__package__}.{module}"), function)(path)
    if files := list(filter(is_dicom, sorted(path.iterdir()) if path.is_dir() else [path])):
        from .dicom import read_dicom

        return read_dicom(files)
    if path.is_dir():
        raise ValueError("the folder holds no image")
    raise ValueError(f"it is neither DICOM nor one of {', '.join(_BY_SUFFIX)}")


def read_labels(path: str | Path) -> Image:
    """A mask or label image. A palette gives its numbers, and grey saved as colour gives the grey."""
    image = read(path)
    if suffix_of(Path(path)) == ".png":
        from .pictures import read_picture

        image = read_picture(Path(path), palette_as_numbers=True)
    return as_labels(image, f"file {path}")

"""Tell a file's format from its name or its first bytes, without importing any reader."""

import re
from importlib import import_module
from pathlib import Path
from types import ModuleType

_SUFFIXES = {
    "tiff": (
        *(f"{ome}.{end}" for ome in (".ome", "") for end in ("tif", "tiff", "tf2", "tf8", "btf")),
        *(".companion.ome", ".lsm", ".stk", ".svs", ".ndpi", ".qptiff", ".scn"),
    ),
    "pictures": (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp", ".jp2", ".j2k", ".pgm", ".ppm"),
    "nifti": (".nii.gz", ".nii"),
    "other_scans": (".mnc", ".mgh", ".mgz", ".hdr"),
    "nrrd": (".seg.nrrd", ".nrrd", ".nhdr"),
    "dicom": (".dcm", ".dicom", ".ima"),
    "omezarr": (".ome.zarr", ".zarr"),
    "czi": (".czi",),
    "nd2": (".nd2",),
    "lif": (".lif",),
}
_FORMATS = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes}
SUFFIXES = tuple(_FORMATS)

_UNREADABLE = {
    *(".bif", ".isyntax", ".mrxs", ".svslide", ".vms", ".vmu", ".vsi"),  # slides
    *(".dv", ".ics", ".ims", ".ipl", ".lof", ".obf", ".oib", ".oif", ".oir", ".sld", ".zvi"),  # light microscopes
    *(".dm3", ".dm4", ".emd", ".mrc", ".rec", ".ser", ".txm", ".txrm", ".vol"),  # electrons and X-rays
    *(".gipl", ".mha", ".mhd", ".par"),  # scans
    *(".avif", ".cr2", ".dng", ".exr", ".heic", ".jxl", ".nef", ".psd", ".tga"),  # cameras
    *(".avi", ".mov", ".mp4", ".fits", ".h5", ".hdf5", ".n5", ".raw"),
}
_SIGNATURES = {
    "tiff": (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    "pictures": (b"\x89PNG", b"\xff\xd8\xff"),
    "nrrd": (b"NRRD",),
}
_OUTPUT = re.compile(r"\.(labels|objects|overlay|probabilities)(\.previous-\d+)?$")


def suffix_of(path: Path) -> str:
    """The known ending of the name, in lower case, or else nothing."""
    name = path.name.lower()
    return next((suffix for suffix in SUFFIXES if name.endswith(suffix)), "")


def stem_of(path: Path) -> str:
    return path.name[: len(path.name) - len(suffix_of(path))]


def is_zarr(path: Path) -> bool:
    return path.is_dir() and any((path / name).exists() for name in ("zarr.json", ".zgroup", ".zarray"))


def is_output(path: Path) -> bool:
    """Whether the name is like those that a batch gives its results."""
    return bool(_OUTPUT.search(stem_of(path)))


def is_unreadable_image(path: Path) -> bool:
    """Whether the name is that of an image in a format without a reader here."""
    return path.suffix.lower() in _UNREADABLE


def format_of(path: Path) -> str:
    """The module that reads a file or a Zarr store, or nothing."""
    if path.is_dir():
        return "omezarr" if is_zarr(path) or path.suffix.lower() == ".zarr" else ""
    if suffix := suffix_of(path):
        return _FORMATS[suffix]
    if not path.is_file() or path.name.upper() == "DICOMDIR":
        return ""
    with path.open("rb") as file:
        start = file.read(132)
    if start[128:] == b"DICM":
        return "dicom"
    if path.suffix[1:].isalpha():
        return ""
    # Without its preamble, DICOM starts at one of the first elements of group 2 or 8.
    if start[:2] in (b"\x02\0", b"\x08\0") and start[3:4] == b"\0":
        return "dicom"
    return next((name for name, signatures in _SIGNATURES.items() if start.startswith(signatures)), "")


def reader_of(path: Path) -> ModuleType:
    """The module that reads this format, loaded with its library only now."""
    return import_module(f"{__package__}.{format_of(path)}")


def visible_entries(folder: Path) -> list[Path]:
    return sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))


def can_read(path: str | Path) -> bool:
    """Whether `read` knows this kind of file, or of folder."""
    path = Path(path)
    if format_of(path):
        return True
    return path.is_dir() and any(format_of(entry) in ("dicom", "tiff", "pictures") for entry in visible_entries(path))

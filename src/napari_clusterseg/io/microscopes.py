"""CZI, ND2 and LIF, through the readers of the `microscopes` extra. Each gives a file's first image."""

from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any
from xml.etree import ElementTree

import numpy as np

from ..core.image import Image
from .limits import check_claim
from .tiff import letters
from .units import calibration


def _reader(name: str) -> ModuleType:
    try:
        return import_module(name)
    except ImportError as error:
        raise ValueError('this format needs an extra: pip install "napari-clusterseg[microscopes]"') from error


def _image(data: np.ndarray, codes: str, micrometres: dict[str, Any]) -> Image:
    """Drop axes of length one, and take the first of several positions ("P")."""
    kept = [code in "YX" or (length > 1 and code != "P") for code, length in zip(codes, data.shape, strict=True)]
    codes = "".join(code for code, keep in zip(codes, kept, strict=True) if keep)
    data, axes = data[tuple(slice(None) if keep else 0 for keep in kept)], letters(codes)
    return Image(data, axes, colour="S" in codes, **calibration(axes, {a: (n, "um") for a, n in micrometres.items()}))


def read_czi(path: Path) -> Image:
    with _reader("czifile").CziFile(path) as czi:
        distances = ElementTree.fromstring(czi.metadata()).iterfind(".//Scaling/Items/Distance")
        sizes = {found.get("Id", "").lower(): 1e6 * float(found.findtext("Value") or 0) for found in distances}
        # czifile 2026, which needs Python 3.12, moved the image from the file to its scenes.
        scene = next(iter(czi.scenes.values())) if hasattr(czi, "scenes") else czi
        check_claim(path, scene.shape, scene.dtype)
        codes = scene.axes.replace("S", "P").replace("0", "S") if scene is czi else scene.axes
        return _image(scene.asarray(), codes, sizes)


def read_nd2(path: Path) -> Image:
    with _reader("nd2").ND2File(path) as file:
        check_claim(path, file.shape, file.dtype)
        return _image(
            np.array(file.asarray(0 if "P" in file.sizes else None)), "".join(file.sizes), file.voxel_size()._asdict()
        )


def read_lif(path: Path) -> Image:
    with _reader("liffile").LifFile(path) as file:
        image = file.images[0]
        check_claim(path, image.shape, image.dtype)
        places = {axis.lower(): image.coords[axis] for axis in "ZYX" if len(image.coords.get(axis, ())) > 1}
        codes = "".join({"λ": "C", "Λ": "C", "M": "P"}.get(axis, axis[0]) for axis in image.dims)
        return _image(image.asarray(), codes, {axis: 1e6 * (at[1] - at[0]) for axis, at in places.items()})

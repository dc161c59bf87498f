"""Leica LIF: an image for each series, and for each tile of a scan that was not stitched."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..core.image import Image
from .axis_codes import Position, positions
from .limits import check_claim
from .microscopes import library, microscope_image
from .series import Series

_CODES = {"λ": "E", "Λ": "E", "L": "T", "N": "T", "Q": "T"}  # wavelengths; loops and slices in time


def _codes(image: Any) -> str:
    codes = "".join(_CODES.get(name, name[0]) for name in image.dims)
    return codes.replace("T", "I", codes.count("T") - 1) if "T" in codes else codes


def series_in(path: Path) -> list[Series]:
    with library("liffile").LifFile(path) as file:
        return [
            Series(partial(_read, path, index, position), f"{image.path} {tile}")
            for index, image in enumerate(file.images)
            for tile, position in positions(_codes(image), image.shape)
        ]


def _read(path: Path, index: int, position: Position) -> Image:
    with library("liffile").LifFile(path) as file:
        image = file.images[index]
        check_claim([path], image.shape, image.dtype)
        places = {code: image.coords[code] for code in "ZYX" if len(image.coords.get(code, ())) > 1}
        sizes = {code: 1e6 * (at[1] - at[0]) for code, at in places.items()}
        names = [name for name in np.ravel(image.coords.get("C", ())).tolist() if isinstance(name, str)]
        return microscope_image(image.asarray(), _codes(image), sizes, names, position)

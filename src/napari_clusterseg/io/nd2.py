"""Nikon ND2: an image for each stage position."""

from functools import partial
from pathlib import Path

import numpy as np

from ..core.image import Image
from .limits import check_claim
from .microscopes import library, microscope_image
from .series import Series


def series_in(path: Path) -> list[Series]:
    with library("nd2").ND2File(path) as file:
        if "P" not in file.sizes:
            return [Series(partial(_read, path, None))]
        points = next((loop.parameters.points for loop in file.experiment if loop.type == "XYPosLoop"), ())
        names = dict(enumerate(point.name for point in points))
        return [Series(partial(_read, path, n), names.get(n) or f"position {n}") for n in range(file.sizes["P"])]


def _read(path: Path, position: int | None) -> Image:
    with library("nd2").ND2File(path) as file:
        check_claim([path], [n for code, n in file.sizes.items() if code != "P"], file.dtype)
        data, codes = np.array(file.asarray(position)), "".join(file.sizes).replace("P", "R")
        if "S" in codes:  # stored as blue, green, red
            data = np.flip(data, codes.index("S"))
        channels = getattr(file.metadata, "channels", None) or ()
        lengths = file.voxel_size()  # 1 where it is unknown, and only the newer format says whether it is
        calibrated = channels[0].volume.axesCalibrated if channels and not file.is_legacy else np.not_equal(lengths, 1)
        sizes = {code: length for code, length, known in zip("XYZ", lengths, calibrated, strict=True) if known}
        return microscope_image(data, codes, sizes, [channel.channel.name for channel in channels])

"""How much DAB and haematoxylin there is in each object, by Ruifrok and Johnston's colour deconvolution."""

from typing import NamedTuple

import numpy as np

from ..kernels.runs import add_up_logarithms
from ..tiling.masked_image import packed

# The optical density of each stain in red, green and blue, as scikit-image has them.
_HAEMATOXYLIN, _DAB = np.array([0.650, 0.704, 0.286]), np.array([0.268, 0.570, 0.776])
_BRIGHT = 0.3  # in bright-field, the typical pixel has this share of white or more


class Light(NamedTuple):
    """How bright a part of a colour image is."""

    white: float  # the top of the scale that its values seem to use
    typical: float

    @classmethod
    def of(cls, pixels: np.ndarray) -> "Light":
        sample = np.nan_to_num(pixels[:, ::8, ::8].astype(float), posinf=0)
        highest = max(sample.max(), 1)
        is_unit = pixels.dtype.kind in "bf" and highest < 2
        white = 1 if is_unit else max(2 ** np.ceil(np.log2(highest + 1)) - 1, 255)
        return cls(white, np.median(sample.mean(axis=-1)))


def white_of(lights: list[Light]) -> float | None:
    """The value of white, if these are parts of a bright-field image."""
    if not lights:
        return None
    whites, typical = np.transpose(lights)
    return float(whites.max()) if np.median(typical) > _BRIGHT * whites.max() else None


def logarithm_sums(runs: np.ndarray, count: int, pixels: np.ndarray) -> np.ndarray:
    sums, darkest = np.zeros((count + 1, 3)), 1 / 255 if pixels.dtype.kind in "bf" else 1.0
    add_up_logarithms(runs, packed(pixels), darkest, sums)
    return sums


def stain_columns(mean_logarithms: np.ndarray, white: float) -> dict[str, np.ndarray]:
    stains = np.array([_HAEMATOXYLIN, _DAB, np.cross(_HAEMATOXYLIN, _DAB)])
    haematoxylin, dab, _ = ((np.log10(white) - mean_logarithms) @ np.linalg.inv(stains)).T
    return {"od_haematoxylin": haematoxylin, "od_dab": dab}

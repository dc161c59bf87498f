"""Colour spaces. Each takes red, green and blue from 0 to 1, and overwrites them."""

from typing import Literal

import numpy as np

from ...kernels.pixels import to_cone, to_logarithm, to_luv
from ..tile import FeatureTile
from .base import Step, check_inputs

GLARE = 0.06  # added before the logarithm, so that the darkest values are not all noise
_MILD_GLARE = 0.2


class ColourSpace(Step):
    """RGB in another space. "density" is a mild optical density of any channels, with three laid out as a cone."""

    kind = "colour space"
    space: Literal["cone", "density", "luv", "hsv"]

    def outputs(self, inputs: int) -> int:
        check_inputs(self, inputs == 3 or self.space == "density")
        return inputs

    def apply(self, tile: FeatureTile) -> FeatureTile:
        return tile.with_features({"cone": cone, "density": density, "luv": luv, "hsv": hsv}[self.space](tile.features))


def cone(features: np.ndarray) -> np.ndarray:
    to_cone(features)
    return features


def log_transmittance(features: np.ndarray, glare: float = GLARE) -> np.ndarray:
    """Minus the optical density, in which stains add."""
    to_logarithm(features, glare)
    return features


def density(features: np.ndarray) -> np.ndarray:
    features = log_transmittance(features, _MILD_GLARE)
    return cone(features) if len(features) == 3 else features


def luv(features: np.ndarray) -> np.ndarray:
    """Equals scikit-image's rgb2luv, which alone would cost more than the mean-shift filter."""
    to_luv(features)
    return features


def hsv(features: np.ndarray) -> np.ndarray:
    from skimage.color import rgb2hsv

    return np.ascontiguousarray(rgb2hsv(np.clip(features, 0, 1), channel_axis=0))

"""Colour spaces. Each takes red, green and blue from 0 to 1, and overwrites them."""

from typing import Literal

import numpy as np

from ...kernels.pixels import to_cone, to_logarithm
from ..filters import projected
from ..tile import FeatureTile
from .base import Step, check_inputs

GLARE = 0.06  # added before the logarithm, so that the darkest values are not all noise
_MILD_GLARE = 0.2
_TO_XYZ = np.array([[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]])
_WHITE_U, _WHITE_V = 0.19783982, 0.46833630  # D65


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
    """CIE L*u*v*. Equals scikit-image's rgb2luv, which alone would cost more than the mean-shift filter."""
    np.clip(features, 0, 1, out=features)
    linear = np.where(features > 0.04045, np.exp(2.4 * np.log((features + 0.055) / 1.055)), features / 12.92)
    x, y, z = _TO_XYZ
    u, luminance, scale = projected(linear, np.array([4 * x, y, x + 15 * y + 3 * z]))
    features[0] = np.where(luminance > 0.008856, 116 * np.cbrt(luminance) - 16, 903.3 * luminance)
    scale += np.float32(1e-12)
    features[1] = 13 * features[0] * (u / scale - _WHITE_U)
    features[2] = 13 * features[0] * (9 * luminance / scale - _WHITE_V)
    return features


def hsv(features: np.ndarray) -> np.ndarray:
    from skimage.color import rgb2hsv

    return np.ascontiguousarray(rgb2hsv(np.clip(features, 0, 1), channel_axis=0))

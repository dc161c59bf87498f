"""Recognise bright-field images, and part a brown stain from its blue counterstain."""

import numpy as np

from ..sampling.pixel_sample import PixelSample
from ..steps.base import Step
from ..steps.colour import ColourSpace, log_transmittance
from ..steps.log_compression import LogCompression
from ..steps.stain_unmixing import StainUnmixing
from . import thresholds as t

_POINTS, _LEAST_POINTS = 4096, 256
_WHITE, _STRONG = 0.97, 0.95  # quantiles: of the light, and of a stain among its own pixels


def _logarithms(sample: PixelSample) -> np.ndarray:
    return log_transmittance(sample.smooth[:, :: len(sample) // _POINTS + 1].copy())


def looks_stained(sample: PixelSample) -> bool:
    """Whether RGB from 0 to 1 is bright, free of much noise, and a mixture of two absorbing colours at most."""
    is_bright = sample.smooth[:, ::8].max(axis=0).mean() >= t.BRIGHT_FIELD
    if not is_bright or sample.autocorrelation.max() < t.STAIN_AUTOCORRELATION:
        return False
    centred = _logarithms(sample)
    centred -= centred.mean(axis=1, keepdims=True)
    third, second, first = np.linalg.eigvalsh(np.einsum("ap,bp->ab", centred, centred))
    return bool(third < t.THIRD_COLOUR * first and second > t.SECOND_COLOUR * first)


def stain_steps(sample: PixelSample) -> list[Step]:
    """Optical density or, where one stain is brown and the other blue, the amount of each.

    Amounts saturate, and blue counts only where it outweighs brown. So strong and weak brown are one
    class, whatever counterstain lies under them, and faint blue is another.
    """
    if len(sample.raw) != 3 or len(sample) < _LEAST_POINTS:
        return [ColourSpace(space="density")]
    logarithms = _logarithms(sample)
    white = np.quantile(logarithms, _WHITE, axis=1)
    red, green, blue = densities = white[:, None] - logarithms
    is_stained = densities.max(axis=0) > t.STAINED
    is_blue = is_stained & (red > t.HUE * blue) & (red > t.BLUE_NOT_PINK * green)
    is_brown = is_stained & (blue > t.HUE * red) & (blue > green) & (red > 0)
    if min(is_blue.mean(), is_brown.mean()) < t.STAIN_SHARE:
        return [ColourSpace(space="density")]
    vectors = np.column_stack([densities[:, own].mean(axis=1) for own in (is_blue, is_brown)])
    vectors /= np.linalg.norm(vectors, axis=0)
    of_blue, of_brown = np.linalg.pinv(vectors)
    # Each is measured against its own pixels, so that a faint counterstain counts beside a strong stain.
    most_blue, most_brown = (
        np.quantile(row @ densities[:, own], _STRONG) for row, own in ((of_blue, is_blue), (of_brown, is_brown))
    )
    neither = np.cross(*vectors.T) / 2
    stains = -np.array([(of_blue - t.BLUE_UNDER_BROWN * of_brown) / most_blue, of_brown / most_brown, neither])
    offsets = (0, 0, 1) - stains @ white  # what neither stain explains has either sign
    return [StainUnmixing(matrix=np.column_stack([stains, offsets])), LogCompression(knees=np.array(t.SATURATION))]

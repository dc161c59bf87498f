"""Recognise bright-field images, and part a brown stain from its blue counterstain."""

import numpy as np

from ..sampling.pixel_sample import PixelSample
from ..steps.base import Step
from ..steps.colour import ColourSpace, log_transmittance
from ..steps.log_compression import LogCompression
from ..steps.stain_unmixing import StainUnmixing

_SATURATION = [(0.1, 0.25), (0.1, 0.2), (0, 0)]


def _logarithms(sample: PixelSample) -> np.ndarray:
    return log_transmittance(sample.smooth[:, :: len(sample) // 2048 + 1].copy())


def looks_stained(sample: PixelSample) -> bool:
    """Whether RGB from 0 to 1 is bright, free of much noise, and a mixture of two absorbing colours at most."""
    if sample.smooth[:, ::8].max(axis=0).mean() < 0.35 or sample.autocorrelation.max() < 0.7:
        return False
    centred = _logarithms(sample)
    centred -= centred.mean(axis=1, keepdims=True)
    third, second, first = np.linalg.eigvalsh(np.einsum("ap,bp->ab", centred, centred))
    return bool(third < 0.012 * first and second > 0.002 * first)


def stain_steps(sample: PixelSample) -> list[Step]:
    """Optical density or, where one stain is brown and the other blue, the amount of each.

    Amounts saturate, and blue counts only where it outweighs brown. So strong and weak brown are one
    class, whatever counterstain lies under them, and faint blue is another.
    """
    if len(sample.raw) != 3 or len(sample) < 256:
        return [ColourSpace(space="density")]
    logarithms = _logarithms(sample)
    white = np.percentile(logarithms, 97, axis=1)
    vectors = _stain_vectors(white[:, None] - logarithms)
    blue, brown = vectors.T
    if not (blue[0] > blue[2] + 0.15 and blue[0] > 0.85 * blue[1] and brown[2] > max(brown[0] + 0.15, brown[1])):
        return [ColourSpace(space="density")]
    unmixing = -np.linalg.pinv(vectors)
    most = np.percentile(unmixing @ (logarithms - white[:, None]), 99, axis=1).clip(0.1)
    of_blue, of_brown = unmixing / most[:, None]
    stains = np.array([of_blue - 1.5 * of_brown, of_brown, 0.5 * np.cross(blue, brown)])
    offsets = (0, 0, 1) - stains @ white  # the third is what neither stain explains, and has either sign
    return [StainUnmixing(matrix=np.column_stack([stains, offsets])), LogCompression(knees=np.array(_SATURATION))]


def _stain_vectors(densities: np.ndarray) -> np.ndarray:
    """The two extreme directions in the densities' main plane (Macenko's method), the bluer stain first."""
    lengths = np.linalg.norm(densities, axis=0)
    stained = densities[:, lengths >= 0.2 * np.percentile(lengths, 99)]
    plane = np.linalg.eigh(stained @ stained.T)[1][:, :0:-1]
    plane *= np.where(plane.sum(axis=0) < 0, -1, 1)
    along, across = plane.T @ stained
    angles = np.percentile(np.arctan2(across, along), (1, 99))
    vectors = plane @ np.stack([np.cos(angles), np.sin(angles)])
    return vectors[:, np.argsort(vectors[2] - vectors[0])]

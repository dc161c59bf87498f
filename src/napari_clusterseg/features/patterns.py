"""Tell whether classes differ by texture or are thin lines, and set up the features for either."""

from collections.abc import Callable

import numpy as np

from ..kernels.filters import slope
from ..kernels.kmeans import lloyd
from . import scales
from .sample import PixelSample, lattice
from .space import FeatureExtractor, FeatureTile
from .tone import is_mostly_dark

Look = Callable[[FeatureExtractor], PixelSample]
LINE_SCALE = 3.0
LINE_KNEE = 0.06  # lines are sought in the logarithm above this, where a step of 1% is a hundredth of it


def grey(space: FeatureExtractor, colour: bool, weights: tuple[float, ...] | None) -> FeatureExtractor:
    """One plane to find patterns in. Of colours, green: it is the sharpest, and blood and most stains absorb it."""
    shares = np.array((0.0, 1.0, 0.0) if colour else weights or [1.0] * space.channels)
    return space.replace(mix=[shares / shares.sum()], smoothing=0.0)


def for_texture(plain: FeatureExtractor, look: Look) -> tuple[FeatureExtractor, PixelSample]:
    """Grain relative to its average, with the local mean as a lesser feature."""
    space = plain.replace(pattern="texture")
    sample = look(space)
    _, fine, coarse = sample.raw.mean(axis=1) + 1e-9
    spread = np.sqrt(sample.variance[0] + (fine**2 + coarse**2) ** 2)
    return space.replace(metric=[[0, 1 / fine, 0], [0, 0, 0.7 / coarse], [0.15 / spread, 0, 0]]), sample


def is_fine_grained(sample: PixelSample, channel: int) -> bool:
    """The cheap sign of texture: brightness changes within a few pixels, about as far up as down."""
    centred = sample.smooth[channel] - sample.smooth[channel].mean()
    squares = centred * centred
    variance = squares.mean()
    return bool(
        sample.smooth_rise[channel].mean() > 0.04 * variance and abs((squares * centred).mean()) < 1.2 * variance**1.5
    )


def has_two_grains(textures: PixelSample) -> bool:
    """Whether the grain falls into two clear kinds of about the same mean brightness."""
    mean, *grains = textures.raw
    for grain in grains:
        centres = np.array([[grain.min()], [grain.max()]], np.float32)
        error, _ = lloyd(grain[None], np.ones_like(grain), centres, 20, 1e-3)
        rough = grain > centres.mean()
        if error < 0.2 * len(grain) * grain.var() and centres[1, 0] > 1.2 * centres[0, 0] and 0 < rough.mean() < 1:
            amplitude = sum(band[rough].mean() ** 2 for band in grains)
            return bool(
                abs(mean[rough].mean() - mean[~rough].mean()) < 0.8 * amplitude and mean[rough].std() < amplitude
            )
    return False


def has_valley(values: np.ndarray) -> bool:
    """Whether the histogram shows classes that brightness alone can part."""
    low, high = values.min(), values.max()
    counts = np.convolve(np.bincount(((values - low) * (40 / (high - low + 1e-12))).astype(int)), (1, 2, 1))
    rim = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    return bool(((counts < 0.4 * rim) & (rim > 0.04 * len(values))).any())


def is_mostly_smooth(sample: PixelSample) -> bool:
    """The cheap sign that brightness will not part the classes: it drifts over long distances, and seldom jumps."""
    drifts = sample.smooth_rise.sum(axis=0).mean() < 0.008 * sample.smooth.var(axis=1).sum()
    return bool(drifts and not is_mostly_dark(sample.smooth).all())


def find_lines(tile: FeatureTile) -> tuple[str, bool]:
    """Whether dark or bright lines are the stronger, and whether they are the main detail in the image."""
    windows = tile.windows
    smooth = scales.blur(tile.planes, LINE_SCALE, windows, tile.valid)
    strengths = np.zeros((3, windows.size), np.float32)
    slope(smooth, windows.offsets, windows.lengths / LINE_SCALE, strengths[2])
    for sign, strength in zip((1.0, -1.0), strengths, strict=False):
        scales.ridge_strength(smooth[0], LINE_SCALE, windows, sign, strength)
    index = lattice(windows, tile.valid, 2**16)
    places = windows.locate(index)[:, 1:]  # at the image's edge, any slope is mirrored into a crease
    index = index[((places >= windows.halo) & (places < np.subtract(windows.frame_shape, windows.halo))).all(axis=1)]
    *ridges, slopes = strengths.take(index, axis=1)
    # The flank of an edge curves too, but unlike the middle of a line it also slopes.
    dark, bright = (float((np.maximum(ridge - slopes, 0) ** 2).sum()) for ridge in ridges)
    most, least = max(dark, bright), min(dark, bright)
    chance = 16 / np.sqrt(len(index) + 1)  # how far noise alone tips the balance
    clear = most > (1.3 + chance) * least and most - least > 0.008 * float(np.sum(slopes * slopes))
    clear &= np.max(ridges - slopes, initial=0) > 0.01 * LINE_KNEE  # fainter, it is the misfit of the light's field
    return "dark lines" if dark >= bright else "bright lines", bool(clear)

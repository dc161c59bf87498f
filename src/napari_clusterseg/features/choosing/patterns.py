"""Tell whether classes differ by texture or are thin lines, and set up the features for either."""

import numpy as np

from ...kernels.filters import gradient_magnitude
from ...kernels.kmeans import lloyd
from ...tiling.grid import add
from ...tiling.masked_image import halo_of
from ..filters import blur, blur_halo, ridge_strength
from ..sampling.pixel_sample import PixelSample, lattice
from ..steps.base import Step
from ..steps.log_compression import LogCompression
from ..steps.projection import Projection
from ..steps.ridges import Lines, Ridges
from ..steps.texture import Texture
from ..tile import FeatureTile
from .intensity import is_mostly_dark
from .training_data import TrainingData

Weights = tuple[float, ...] | None
LINE_SCALE = 3.0
LINE_KNEE = 0.06  # lines are sought in the logarithm above this, where a step of 1% is a hundredth of it


def texture(data: TrainingData, is_colour: bool, weights: Weights, asked: bool) -> TrainingData | None:
    """Band-pass energy relative to its average, with the local mean as a lesser feature; None if it will not help."""
    channel = int(np.argmax(weights)) if weights and not is_colour else 0
    if not asked and (data.sampler.images[0].size < 64 * 64 or not is_fine_grained(data.sample, channel)):
        return None
    data = _grey(data, is_colour, weights).then(Texture())
    if not asked and not has_two_grains(data.sample):
        return None
    _, fine, coarse = data.sample.raw.mean(axis=1) + 1e-9
    deviation = np.sqrt(data.sample.variance[0] + (fine**2 + coarse**2) ** 2)
    matrix = np.array([[0, 1 / fine, 0], [0, 0, 0.7 / coarse], [0.15 / deviation, 0, 0]])
    return data.then(Projection(matrix=matrix), note="Classes differ by texture.")


def lines(
    data: TrainingData, uncorrected: PixelSample, is_colour: bool, weights: Weights, asked: bool
) -> TrainingData | None:
    """The strength of dark or of bright lines; None if they are not what the image shows."""
    if not asked and (not is_mostly_smooth(uncorrected) or has_valley(data.sample.smooth.sum(axis=0))):
        return None
    logarithm = LogCompression(knees=np.tile([0, LINE_KNEE], (data.extractor.channels, 1)))
    data, image = _grey(data, is_colour, weights, logarithm), data.sampler.images[0]
    halo = add(blur_halo(LINE_SCALE, image.relative_spacing), halo_of(LINE_SCALE, image.relative_spacing))
    kind, clear = find_lines(data.extractor.tile(image.batch(halo, 2**19, 32), data.sampler.bias_fields[0]))
    if not asked and not clear:
        return None
    note = f"Classes differ by thin structures: {kind} lines."
    return data.then(Ridges(lines=kind), Projection(matrix=np.array([[0, 1]])), note=note)


def _grey(data: TrainingData, is_colour: bool, weights: Weights, *before: Step) -> TrainingData:
    """One feature to find patterns in. Of colours, green: it is the sharpest, and blood and most stains absorb it."""
    shares = np.array((0.0, 1.0, 0.0) if is_colour else weights or [1.0] * data.extractor.channels)
    extractor = data.extractor.then(*before, Projection(matrix=shares[None] / shares.sum())).replace(smoothing=0.0)
    return TrainingData(data.sampler, extractor, data.notes)


def is_fine_grained(sample: PixelSample, channel: int) -> bool:
    """The cheap sign of texture: brightness changes within a few pixels, about as far up as down."""
    centred = sample.smooth[channel] - sample.smooth[channel].mean()
    squares = centred * centred
    variance = squares.mean()
    return bool(
        sample.smooth_differences[channel].mean() > 0.04 * variance
        and abs((squares * centred).mean()) < 1.2 * variance**1.5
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
    drifts = sample.smooth_differences.sum(axis=0).mean() < 0.008 * sample.smooth.var(axis=1).sum()
    return bool(drifts and not is_mostly_dark(sample.smooth).all())


def find_lines(tile: FeatureTile) -> tuple[Lines, bool]:
    """Whether dark or bright lines are the stronger, and whether they are the main detail in the image."""
    batch = tile.batch
    smooth = blur(tile.features, LINE_SCALE, batch, tile.valid)
    strengths = np.zeros((3, batch.size), np.float32)
    gradient_magnitude(smooth, batch.offsets, batch.lengths / LINE_SCALE, strengths[2])
    for sign, strength in zip((1.0, -1.0), strengths, strict=False):
        ridge_strength(smooth[0], LINE_SCALE, batch, sign, strength)
    index = lattice(batch, tile.valid, 2**16)
    places = batch.locate(index)[:, 1:]  # at the image's edge, any slope is mirrored into a crease
    index = index[((places >= batch.halo) & (places < np.subtract(batch.frame_shape, batch.halo))).all(axis=1)]
    *ridges, slopes = strengths.take(index, axis=1)
    # The flank of an edge curves too, but unlike the middle of a line it also slopes.
    dark, bright = (float((np.maximum(ridge - slopes, 0) ** 2).sum()) for ridge in ridges)
    most, least = max(dark, bright), min(dark, bright)
    chance = 16 / np.sqrt(len(index) + 1)  # how far noise alone tips the balance
    clear = most > (1.3 + chance) * least and most - least > 0.008 * float(np.sum(slopes * slopes))
    clear &= np.max(ridges - slopes, initial=0) > 0.01 * LINE_KNEE  # fainter, it is the misfit of the light's field
    return "dark" if dark >= bright else "bright", bool(clear)

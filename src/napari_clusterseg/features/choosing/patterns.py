"""Tell whether classes differ by texture or are thin lines, and set up the features for either."""

import numpy as np

from ...kernels.filters import gradient_magnitude
from ...kernels.kmeans import lloyd
from ...tiling.grid import add
from ...tiling.masked_image import halo_of
from ..filters import blur, blur_halo, ridge_strengths
from ..sampling.pixel_sample import PixelSample, lattice
from ..steps.base import Step
from ..steps.log_compression import LogCompression
from ..steps.projection import Projection
from ..steps.ridges import Lines, Ridges
from ..steps.texture import Texture
from ..tile import FeatureTile
from . import thresholds as t
from .intensity import is_mostly_dark
from .training_data import TrainingData

Weights = tuple[float, ...] | None
_LINE_PIXELS, _LINE_SIDE, _LINE_POINTS = 2**19, 32, 2**16


def with_pattern(
    data: TrainingData, uncorrected: PixelSample, is_colour: bool, weights: Weights, differ_by: str
) -> TrainingData | None:
    """The features for lines or for texture, if either was asked for or is what the image clearly shows."""
    asked = differ_by != "auto"
    found = _lines(data, uncorrected, is_colour, weights, asked) if differ_by in ("auto", "thin") else None
    return found or (_texture(data, is_colour, weights, asked) if differ_by in ("auto", "texture") else None)


def _texture(data: TrainingData, is_colour: bool, weights: Weights, asked: bool) -> TrainingData | None:
    """Band-pass energy relative to its average, with the local mean as a lesser feature; None if it will not help."""
    plain, channel = data.sample, int(np.argmax(weights)) if weights and not is_colour else 0
    may_grade = not data.sampler.is_3d and _is_faint_and_patchy(plain, channel)
    is_likely = data.sampler.images[0].size >= t.LEAST_FOR_TEXTURE and _is_fine_grained(plain, channel, may_grade)
    if not asked and not is_likely:
        return None
    data = _grey(data, is_colour, weights).then(Texture())
    if not asked and not _has_two_grains(data.sample, may_grade):
        return None
    _, fine, coarse = data.sample.raw.mean(axis=1) + 1e-9
    deviation = np.sqrt(data.sample.variance[0] + (fine**2 + coarse**2) ** 2)
    matrix = np.array([[0, 1 / fine, 0], [0, 0, t.COARSE_WEIGHT / coarse], [t.MEAN_WEIGHT / deviation, 0, 0]])
    return data.then(Projection(matrix=matrix), note="Classes differ by texture.")


def _lines(
    data: TrainingData, uncorrected: PixelSample, is_colour: bool, weights: Weights, asked: bool
) -> TrainingData | None:
    """The strength of dark or of bright lines; None if they are not what the image shows."""
    drifts = _only_drifts(uncorrected)
    if not asked and not ((drifts or _is_faint_and_grainy(data.sample)) and _has_no_classes(data.sample)):
        return None
    logarithm = LogCompression(knees=np.tile([0, t.LINE_KNEE], (data.extractor.channels, 1)))
    data, image = _grey(data, is_colour, weights, logarithm), data.sampler.images[0]
    halo = add(blur_halo(t.LINE_SCALE, image.relative_spacing), halo_of(t.LINE_SCALE, image.relative_spacing))
    tile = data.extractor.tile(image.batch(halo, _LINE_PIXELS, _LINE_SIDE), data.sampler.bias_fields[0])
    is_within = np.logical_and.reduce(
        tile.batch.rows < data.extractor.intensity.high, axis=1
    )  # a scale bar is a line too
    tile.valid = tile.valid if is_within.all() or not is_within.any() else tile.masked(is_within)
    kind, lead = _find_lines(tile)
    if not asked and lead <= (t.LINE_SHARE if drifts else t.GRAINY_LINE_SHARE):
        return None
    note = f"Classes differ by thin structures: {kind} lines."
    return data.then(Ridges(lines=kind), Projection(matrix=np.array([[0, 1]])), note=note)


def has_valley(values: np.ndarray) -> bool:
    """Whether the histogram shows classes that brightness alone can part."""
    low, high = values.min(), values.max()
    counts = np.convolve(np.bincount(((values - low) * (t.VALLEY_BINS / (high - low + 1e-12))).astype(int)), (1, 2, 1))
    rim = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    return bool(((counts < t.VALLEY_DEPTH * rim) & (rim > t.VALLEY_RIM * len(values))).any())


def _grey(data: TrainingData, is_colour: bool, weights: Weights, *before: Step) -> TrainingData:
    """One feature to find patterns in. Of colours, green: it is the sharpest, and blood and most stains absorb it."""
    shares = np.array((0.0, 1.0, 0.0) if is_colour else weights or [1.0] * data.extractor.channels)
    extractor = data.extractor.then(*before, Projection(matrix=shares[None] / shares.sum())).replace(smoothing=0.0)
    return TrainingData(data.sampler, extractor, data.notes)


def _has_no_classes(sample: PixelSample) -> bool:
    """Whether brightness shows neither a valley nor a plain background, dark or bright, with things on it."""
    values = sample.smooth.sum(axis=0)
    return not (has_valley(values) or is_mostly_dark(np.stack([values, -values])).any())


def _is_fine_grained(sample: PixelSample, channel: int, may_be_skewed: bool) -> bool:
    """The cheap sign of texture: brightness changes within a few pixels, about as far up as down, in one peak."""
    centred = sample.smooth[channel] - sample.smooth[channel].mean()
    variance = (squares := centred * centred).mean()
    is_fine = sample.smooth_differences[channel].mean() > t.FINE_GRAIN * variance
    is_even = may_be_skewed or abs((squares * centred).mean()) < t.MOST_SKEW * variance**1.5
    return bool(is_fine and is_even and not has_valley(centred))


def _is_faint(sample: PixelSample) -> bool:
    middle, deviation = _middle_and_deviation(sample)
    return deviation < t.LOW_CONTRAST * middle and not sample.blank


def _middle_and_deviation(sample: PixelSample) -> tuple[float, float]:
    """Of the brightness, from its sixths, so that rare values play no part."""
    values = np.sort(sample.smooth[:, ::8].sum(axis=0))
    low, middle, high = values[np.array((1, 3, 5)) * len(values) // 6].tolist()
    return middle, (high - low) / 2


def _is_faint_and_grainy(sample: PixelSample) -> bool:
    """As a road or concrete is. Lines that stand far out from their ground are found by their brightness."""
    return _is_faint(sample) and bool(_tails(sample).max() < t.STANDS_OUT)


def _tails(sample: PixelSample) -> np.ndarray:
    """How many standard deviations the darkest and the brightest values lie from the middle."""
    middle, deviation = _middle_and_deviation(sample)
    ends = np.quantile(sample.smooth[:, ::2].sum(axis=0), (t.RARE[0], 1 - t.RARE[0]))
    return np.abs(ends - middle) / (deviation + 1e-30)


def _is_faint_and_patchy(sample: PixelSample, channel: int) -> bool:
    """As in DIC and phase contrast, where a cell is as bright as the background, but rougher."""
    if not _is_faint(sample) or _tails(sample).min() < t.BOTH_TAILS:
        return False
    squares = (sample.smooth[channel] - sample.smooth[channel].mean()) ** 2
    return bool((squares * squares).mean() > t.PATCHY_GRAIN * squares.mean() ** 2)


def _has_two_grains(textures: PixelSample, may_grade: bool) -> bool:
    """Whether the energy falls into two kinds of about the same brightness: clear ones, unless they `may_grade`."""
    mean, *energies = textures.raw
    for energy in energies:
        centres = np.array([[energy.min()], [energy.max()]], np.float32)
        error, _ = lloyd(energy[None], np.ones_like(energy), centres, 20, 1e-3)
        rough = energy > centres.mean()
        is_clear = may_grade or error < t.TWO_GRAINS * len(energy) * energy.var()
        if is_clear and centres[1, 0] > t.GRAIN_RATIO * centres[0, 0] and 0 < rough.mean() < 1:
            amplitude = sum(band[rough].mean() ** 2 for band in energies)
            is_as_bright = abs(mean[rough].mean() - mean[~rough].mean()) < t.SAME_MEAN * amplitude
            return bool(is_as_bright and (may_grade or mean[rough].std() < amplitude))
    return False


def _only_drifts(sample: PixelSample) -> bool:
    """The cheap sign that brightness will not part the classes: it drifts over long distances, and seldom jumps."""
    return bool(sample.smooth_differences.sum(axis=0).mean() < t.DRIFT * sample.smooth.var(axis=1).sum())


def _find_lines(tile: FeatureTile) -> tuple[Lines, float]:
    """Whether dark or bright lines are the stronger, and their lead over the energy of edges; 0 if it is chance."""
    batch = tile.batch
    smooth = blur(tile.features, t.LINE_SCALE, batch, tile.valid)
    strengths = np.zeros((3, batch.size), np.float32)
    gradient_magnitude(smooth, batch.offsets, batch.lengths / t.LINE_SCALE, strengths[2])
    ridge_strengths(smooth[0], t.LINE_SCALE, batch, strengths[:2])
    index = lattice(batch, tile.valid, _LINE_POINTS)
    places = batch.locate(index)[:, 1:]  # at the image's edge, any slope is mirrored into a crease
    index = index[((places >= batch.halo) & (places < np.subtract(batch.frame_shape, batch.halo))).all(axis=1)]
    sampled = strengths.take(index, axis=1)
    # The flank of an edge curves too, but unlike the middle of a line it also slopes.
    middles = np.maximum(sampled[:2] - sampled[2], 0)
    dark, bright = (middles**2).sum(axis=1).tolist()
    is_real = max(dark, bright) > (t.LINE_LEAD + t.LINE_CHANCE / np.sqrt(len(index) + 1)) * min(dark, bright)
    is_real &= middles.max(initial=0) > t.FAINTEST_LINE * t.LINE_KNEE  # or it is the misfit of the bias field
    return "dark" if dark >= bright else "bright", abs(dark - bright) / float(
        sampled[2] @ sampled[2] + 1e-30
    ) if is_real else 0

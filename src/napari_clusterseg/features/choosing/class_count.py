"""How many classes an image shows. Every method asks this one rule."""

import numpy as np

from ...clustering.points import WeightedPoints
from ...kernels.density import density_at
from ..sampling.pixel_sample import PixelSample
from ..steps.stain_unmixing import StainUnmixing
from . import thresholds as t
from .intensity import is_mostly_dark
from .training_data import TrainingData

_ALONG = np.linspace(0.1, 0.9, 7, dtype=np.float32)[:, None, None]
_ROUNDS = 30  # of k-means, for each count that is priced


def interior(sample: PixelSample) -> WeightedPoints:
    """The sample, with little weight on edges, whose mixed values would fill the gaps between classes."""
    differences = sample.smooth_differences.sum(axis=0)
    usual = (
        3 * np.partition(differences, len(differences) // 3)[len(differences) // 3]
        + 1e-5 * sample.variance.sum()
        + 1e-20
    )
    return WeightedPoints.of(sample.smooth, 1 / (1 + np.minimum(differences / usual, 100) ** 2))


def count_classes(data: TrainingData) -> int:
    """The number of peaks in the density of interior pixels.

    One peak is one class if it looks like noise. Where values spread far beyond the noise, classes
    overlap without a valley, and the bend in the k-means error may raise the count as far as four.
    """
    sample = data.sample
    if sample.blank or data.is_only_shading:
        return 1
    peaks, are_tight = _peaks_of(sample)
    if peaks == 1 and _is_blurred_noise(sample, data.sampler.is_3d):
        return 1
    least = max(3 if data.extractor.find(StainUnmixing) else 2, peaks)  # two stains lie on a background
    if least >= max(t.PRICES) or is_mostly_dark(sample.stored.T).all() or are_tight:
        return least
    cells = WeightedPoints.of(sample.smooth).binned()
    errors = {
        k: cells.refine(cells.sqrt_weighted().best_centres(k, _ROUNDS)[0], _ROUNDS)[0]
        for k in range(least, max(t.PRICES) + 1)
    }
    return min(errors, key=lambda k: errors[k] * t.PRICES[k])


def is_piecewise_flat(sample: PixelSample) -> bool:
    """Whether the pixels' own values settle their classes: a few levels with noise, or objects on a dark background."""
    return _peaks_of(sample)[1] or bool(is_mostly_dark(sample.stored.T).all())


def _peaks_of(sample: PixelSample) -> tuple[int, bool]:
    """How many peaks there are, and whether values scatter about them by little more than the noise."""
    points = interior(sample)
    noise = float(np.average(sample.smooth_differences.mean(axis=0), weights=points.weights))
    peaks = find_peaks(points, noise)
    return len(peaks), points.refine(peaks, 2)[0] / points.weights.sum() / len(sample.smooth) < t.TIGHT * noise


def find_peaks(points: WeightedPoints, noise: float) -> np.ndarray:
    """Peaks with a deep and significant valley towards every higher one, highest first."""
    cells = points.binned(points.side() / 2)
    centres = cells.sqrt_weighted().maximin(min(t.CANDIDATES, cells.count), 1.0)
    cells.refine(centres, 4)
    width = max(t.PEAK_WIDTH * np.sqrt(noise * min(len(cells.features), 4)), points.side(t.PEAK_BINS))

    def density(places: np.ndarray) -> np.ndarray:
        out = np.empty(len(places))
        density_at(np.ascontiguousarray(places), cells.features, cells.weights, width, out)
        return out

    heights = density(centres)
    first, second = np.triu_indices(len(centres), 1)
    between = centres[first] * _ALONG + centres[second] * (1 - _ALONG)
    passes = density(between.reshape(-1, centres.shape[1])).reshape(len(_ALONG), -1).min(axis=0, initial=np.inf)
    passes = np.minimum(passes, np.minimum(heights[first], heights[second]))
    faintest = t.FAINTEST_PEAK * cells.weights.sum()
    summit, peaks = np.arange(len(centres)), [int(heights.argmax())]
    for pair in np.argsort(-passes, kind="stable").tolist():
        if (a := summit[first[pair]]) != (b := summit[second[pair]]):
            lower, higher = (a, b) if (heights[a], b) < (heights[b], a) else (b, a)
            drop = heights[lower] - passes[pair]
            if drop > max(
                t.PEAK_DROP * heights[lower], t.PEAK_ERRORS * np.sqrt(heights[lower] + passes[pair]), faintest
            ):
                peaks.append(lower)
            summit[summit == lower] = higher
    return centres[sorted(peaks, key=lambda peak: -heights[peak])[: t.MOST_FOUND]]


def _is_blurred_noise(sample: PixelSample, is_3d: bool) -> bool:
    """Whether values form a bell, and steps are as even as those of a Gaussian field, which has no edges."""
    differences = sample.smooth_differences.sum(axis=0)
    if differences.mean() > t.EVEN_STEPS[is_3d] * np.median(differences):
        return False
    varying = sample.smooth[sample.variance > 0]
    centred = varying - varying.mean(axis=1, keepdims=True)
    scores = centred / (centred.std(axis=1, keepdims=True) + 1e-20)
    squares = scores * scores
    skew, kurtosis = (squares * scores).mean(axis=1), (squares * squares).mean(axis=1)
    return bool(((np.abs(skew) < t.BELL_SKEW) & (np.abs(kurtosis - 3) < t.BELL_KURTOSIS)).all())

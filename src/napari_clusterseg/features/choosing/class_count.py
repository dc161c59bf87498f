"""How many classes an image shows. Every method asks this one rule."""

import numpy as np

from ...clustering.points import WeightedPoints
from ...kernels.density import density_at
from ..sampling.pixel_sample import PixelSample
from .intensity import is_mostly_dark
from .training_data import TrainingData

MOST_FOUND = 12
_CANDIDATES = 20
_PRICES = {2: 1.0, 3: 2.0, 4: 3.7}  # cutting an even spread into k parts leaves 1 / k² of its error
_MOST_OVERLAPPING = max(_PRICES)
_ALONG = np.linspace(0.1, 0.9, 7, dtype=np.float32)[:, None, None]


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
    points = interior(sample)
    noise = float(np.average(sample.smooth_differences.mean(axis=0), weights=points.weights))
    peaks = find_peaks(points, noise)
    if len(peaks) == 1 and _is_blurred_noise(sample, data.sampler.is_3d):
        return 1
    least = max(2, len(peaks))
    scatter = points.refine(peaks, 2)[0] / points.weights.sum() / len(sample.smooth)
    if least >= _MOST_OVERLAPPING or is_mostly_dark(sample.stored.T).all() or scatter < 8 * noise:
        return least
    cells = WeightedPoints.of(sample.smooth).binned()
    errors = {
        k: cells.refine(cells.sqrt_weighted().best_centres(k, 30)[0], 30)[0]
        for k in range(least, _MOST_OVERLAPPING + 1)
    }
    return min(errors, key=lambda k: errors[k] * _PRICES[k])


def find_peaks(points: WeightedPoints, noise: float) -> np.ndarray:
    """Peaks with a deep and significant valley towards every higher one, highest first."""
    cells = points.binned(points.side() / 2)
    centres = cells.sqrt_weighted().maximin(min(_CANDIDATES, cells.count), 1.0)
    cells.refine(centres, 4)
    width = max(0.8 * np.sqrt(noise * min(len(cells.features), 4)), points.side(60))

    def density(places: np.ndarray) -> np.ndarray:
        out = np.empty(len(places))
        density_at(np.ascontiguousarray(places), cells.features, cells.weights, width, out)
        return out

    heights = density(centres)
    first, second = np.triu_indices(len(centres), 1)
    between = centres[first] * _ALONG + centres[second] * (1 - _ALONG)
    passes = density(between.reshape(-1, centres.shape[1])).reshape(len(_ALONG), -1).min(axis=0, initial=np.inf)
    passes = np.minimum(passes, np.minimum(heights[first], heights[second]))
    faintest = 0.0004 * cells.weights.sum()
    summit, peaks = np.arange(len(centres)), [int(heights.argmax())]
    for pair in np.argsort(-passes, kind="stable").tolist():
        if (a := summit[first[pair]]) != (b := summit[second[pair]]):
            lower, higher = (a, b) if (heights[a], b) < (heights[b], a) else (b, a)
            drop = heights[lower] - passes[pair]
            if drop > max(0.25 * heights[lower], 2.5 * np.sqrt(heights[lower] + passes[pair]), faintest):
                peaks.append(lower)
            summit[summit == lower] = higher
    return centres[sorted(peaks, key=lambda peak: -heights[peak])[:MOST_FOUND]]


def _is_blurred_noise(sample: PixelSample, is_3d: bool) -> bool:
    """Whether values form a bell, and steps are as even as those of a Gaussian field, which has no edges."""
    differences = sample.smooth_differences.sum(axis=0)
    if differences.mean() > (1.38 if is_3d else 1.6) * np.median(differences):
        return False
    varying = sample.smooth[sample.variance > 0]
    centred = varying - varying.mean(axis=1, keepdims=True)
    scores = centred / (centred.std(axis=1, keepdims=True) + 1e-20)
    squares = scores * scores
    skew, kurtosis = (squares * scores).mean(axis=1), (squares * squares).mean(axis=1)
    return bool(((np.abs(skew) < 0.25) & (np.abs(kurtosis - 3) < 0.5)).all())

"""Choose how channels are clipped, compressed and weighed against each other."""

from collections.abc import Sequence

import numpy as np

from ...kernels.neighbours import shared_extremes
from ...tiling.masked_image import packed
from ..intensity import Intensity
from ..sampling.patch_batch import PatchBatch
from ..sampling.pixel_sample import PixelSample, lattice
from . import thresholds as t

_VALUES, _POINTS = 2**16, 4096  # that a range and that a knee are judged on


def value_ranges(batches: Sequence[PatchBatch]) -> tuple[np.ndarray, np.ndarray] | None:
    """Each channel's range, or None if nothing is finite. A value must span two pixels, so hot ones do not."""
    extremes = np.tile([np.inf, -np.inf], (batches[0].pixels.shape[-1], 2))
    seen = 0
    for batch in batches:
        mask = None if batch.mask is None else batch.mask.ravel()
        pixels = packed(batch.rows)
        if mask is not None:
            pixels = np.where(mask[:, None], pixels, np.float32(np.nan))
        index = lattice(batch, mask, _VALUES / pixels.shape[1])
        shared_extremes(pixels, index, batch.offsets, extremes)
        seen += len(index)
    if not np.isfinite(extremes[:, 2:]).all():
        return None
    trusted = (extremes[:, 0] < extremes[:, 1]) & (seen >= t.LEAST_PIXELS)
    low, high = np.where(trusted[:, None], extremes[:, :2], extremes[:, 2:]).T
    return low, high


def scaling(low: np.ndarray, high: np.ndarray, together: bool) -> Intensity:
    """Channels from about 0 to 1. Stored zero stays zero, as shading and stain need, where it can be black."""
    span = high - low
    can_be_black = (low > -t.BELOW_BLACK * span) & (high < t.FAR_FROM_BLACK * span)
    zero = np.zeros_like(low) if (can_be_black | (high == 0) | ((span == 0) & (low > 0))).all() else low
    top = high
    if together:
        zero, top = np.full_like(low, zero.min()), np.full_like(high, high.max())
    gain = 1 / np.where(top > zero, top - zero, 1)
    if not together and span.any():
        gain[span == 0] = 0  # or flat-field correction would print its field on a constant channel
    return Intensity(low=low - t.MARGIN * span, high=high + t.MARGIN * span, zero=zero, gain=gain)


def content_range(sample: PixelSample, intensity: Intensity, ends: np.ndarray, sign: int) -> np.ndarray:
    """The upper (`sign` 1) or lower (-1) `ends` of the channels, without specks and scale bars.

    Those are rare values far beyond the rest. They set the range only where the rest shows no objects of its own.
    """
    step, found = len(sample) // _POINTS + 1, ends.copy()
    if len(sample) * t.RARE[0] < 4:
        return found
    ordered = np.sort(sign * sample.raw[:, ::step], axis=1)
    scaled_ends = sign * (ends - intensity.zero) * intensity.gain
    for rare in t.RARE:
        bottom, top = ordered[:, [int(rare * ordered.shape[1]), -1 - int(rare * ordered.shape[1])]].T
        fence = top + t.OUTLYING * (top - bottom)
        for channel in np.flatnonzero((scaled_ends > fence + t.MARGIN * (fence - bottom)) & (found == ends)):
            if _shows_objects(sign * sample.smooth[channel], sample.smooth_differences[channel], rare):
                found[channel] = sign * fence[channel] / intensity.gain[channel] + intensity.zero[channel]
    return found


def _shows_objects(values: np.ndarray, differences: np.ndarray, rare: float) -> bool:
    """Whether the values short of the `rare` highest stand out from the noise, are no mere tail, and have edges."""
    bottom, middle, bulk, top = np.quantile(values, (rare, 0.5, 1 - 4 * rare, 1 - rare))
    steps = differences[values <= top]
    noise, height = np.median(steps), top - bottom
    has_edges = np.quantile(steps, 1 - rare) > max((t.HAS_EDGES * height) ** 2, t.ABOVE_NOISE * 3 * noise)
    is_wide = height**2 > (2 * t.ABOVE_NOISE) ** 2 * 4 * np.quantile(steps, 0.25)
    return bool(bulk - middle >= t.BULK_REACH * (top - middle) and has_edges and is_wide)


def is_mostly_dark(values: np.ndarray) -> np.ndarray:
    """For each row, whether half of its values lie at the very bottom of its range, as in fluorescence."""
    low, high = values.min(axis=1, keepdims=True), values.max(axis=1, keepdims=True)
    return np.count_nonzero(values < low + t.BACKGROUND * (high - low), axis=1) > values.shape[1] / 2


def are_counts(sample: PixelSample) -> bool:
    """Whether these are many channels of ions or photons: none below 0, and most often at it amid other values."""
    if len(sample.raw) < t.COUNT_CHANNELS or sample.raw.min() < 0:
        return False
    zeros = ((sample.raw == 0) & (sample.raw_differences > 0)).mean(axis=1)
    return bool(np.median(zeros) > t.SPARSE)


def count_knees(sample: PixelSample) -> np.ndarray:
    """Noise grows with the count, so each channel is compressed from well under its bright level, as by an arcsinh."""
    bright = np.quantile(sample.smooth[:, :: len(sample) // _POINTS + 1], 1 - t.RARE[0], axis=1)
    return np.column_stack([np.zeros_like(bright), t.COUNT_KNEE * bright])


def knees(sample: PixelSample) -> np.ndarray | None:
    """Where to compress the channels that show objects of very unlike brightness on a dark background."""
    found = np.zeros((len(sample.raw), 2), np.float32)
    thinned = slice(None, None, len(sample) // _POINTS + 1)
    values, differences = sample.smooth[:, thinned], sample.smooth_differences[:, thinned]
    for channel in np.flatnonzero(is_mostly_dark(values)):
        value, steps = values[channel], differences[channel]
        # Of Gaussian noise, the lowest fortieth and the lowest quarter lie 1.3 standard deviations apart.
        least, floor, top = np.sort(value)[[len(value) // 40, len(value) // 4, -1 - len(value) // 1000]]
        noise = max((floor - least) / 1.3, (top - floor) / 1000)
        height = value - floor
        is_level = steps < (t.PLATEAU_STEP * height) ** 2 + 3 * np.median(steps)
        plateaus = np.sort(height[(height > t.PLATEAU_HEIGHT * noise) & is_level])
        if len(plateaus) >= t.PLATEAU_POINTS:
            dimmest, dim, bright = plateaus[[len(plateaus) // 50, len(plateaus) // 10, -len(plateaus) // 20]]
            if bright > t.UNLIKE_BRIGHTNESS * dim:
                # Dim objects clear of the noise set the knee. Haze, which reaches down into it, does not.
                is_clear = dimmest > max(t.CLEAR_OF_NOISE * noise, dim / 2)
                knee = t.DIM_KNEE * dim if is_clear else t.HAZE_KNEE * (top - floor)
                found[channel] = floor + noise, max(knee, t.LEAST_KNEE * noise)
    return found if found.any() else None


def balancing(sample: PixelSample, for_seeds: bool = False) -> np.ndarray:
    """A matrix that gives each channel's signal the same spread, and noise next to none.

    Of more than three channels it keeps the principal components that hold signal. Seeds get many more, or the channels
    themselves, since any one may be the marker that matters.
    """
    share = np.clip(sample.autocorrelation, 0, 1)
    # Smoothing raises the share of signal, so even a faint one earns most of a full weight.
    trust = np.ones_like(share) if sample.blank else np.clip(t.TRUST_SLOPE * share - t.TRUST_OFFSET, 0, 1)
    centred = sample.smooth - sample.smooth.mean(axis=1, keepdims=True)
    scatter = np.einsum("ap,bp->ab", centred, centred) / len(sample)
    weights = np.where(sample.variance > 0, trust / np.sqrt(np.diag(scatter) + 1e-12), 0)
    if len(weights) <= (t.MOST_UNMIXED if for_seeds else 3):
        return np.diag(weights)
    if not weights.any():
        return np.diag(weights)[:3]
    variances, axes = np.linalg.eigh(scatter * weights * weights[:, None])
    axes, variances = axes.T[::-1] * weights, variances[::-1]
    white_noise = t.NOISE_LEFT * axes**2 @ sample.raw_differences.mean(axis=1) / 2
    useful = (variances > t.ABOVE_WHITE * white_noise) & (variances > t.WEAKEST * variances[0])
    axes = axes[: t.MOST_FOR_SEEDS if for_seeds else np.clip(np.count_nonzero(useful), 3, t.MOST_COMPONENTS)]
    return axes * np.where(axes.sum(axis=1, keepdims=True) < 0, -1, 1)

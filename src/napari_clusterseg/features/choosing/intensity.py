"""Choose how channels are clipped, compressed and weighed against each other."""

from collections.abc import Sequence

import numpy as np

from ...kernels.neighbours import shared_extremes
from ...tiling.masked_image import native
from ..intensity import Intensity
from ..sampling.patch_batch import PatchBatch
from ..sampling.pixel_sample import PixelSample, lattice

_MARGIN = 0.25  # of the range, left on each side for values that the sample missed
_MOST_COMPONENTS = 8
_MOST_FOR_SEEDS = 48  # channels, each of which may be the one marker that matters


def value_ranges(batches: Sequence[PatchBatch]) -> tuple[np.ndarray, np.ndarray] | None:
    """Each channel's range, or None if nothing is finite. A value must span two pixels, so hot ones do not."""
    extremes = np.tile([np.inf, -np.inf], (batches[0].pixels.shape[-1], 2))
    seen = 0
    for batch in batches:
        mask = None if batch.mask is None else batch.mask.ravel()
        pixels = np.ascontiguousarray(native(batch.rows))
        if mask is not None:
            pixels = np.where(mask[:, None], pixels, np.float32(np.nan))
        index = lattice(batch, mask, 2**16 / pixels.shape[1])
        shared_extremes(pixels, index, batch.offsets, extremes)
        seen += len(index)
    if not np.isfinite(extremes[:, 2:]).all():
        return None
    trusted = (extremes[:, 0] < extremes[:, 1]) & (seen >= 64)
    low, high = np.where(trusted[:, None], extremes[:, :2], extremes[:, 2:]).T
    return low, high


def scaling(low: np.ndarray, high: np.ndarray, together: bool) -> Intensity:
    """Channels from about 0 to 1. Stored zero stays zero, as shading and stain need, where it can be black."""
    span = high - low
    can_be_black = (low > -0.25 * span) & (high < 1000 * span)
    zero = np.zeros_like(low) if (can_be_black | (high == 0) | ((span == 0) & (low > 0))).all() else low
    top = high
    if together:
        zero, top = np.full_like(low, zero.min()), np.full_like(high, high.max())
    gain = 1 / np.where(top > zero, top - zero, 1)
    if not together and span.any():
        gain[span == 0] = 0  # or flat-field correction would print its field on a constant channel
    return Intensity(low=low - _MARGIN * span, high=high + _MARGIN * span, zero=zero, gain=gain)


def is_mostly_dark(values: np.ndarray) -> np.ndarray:
    """For each row, whether half of its values lie at the very bottom of its range, as in fluorescence."""
    low, high = values.min(axis=1, keepdims=True), values.max(axis=1, keepdims=True)
    return np.count_nonzero(values < low + 0.12 * (high - low), axis=1) > values.shape[1] / 2


def knees(sample: PixelSample) -> np.ndarray | None:
    """Where to compress the channels that show objects of very unlike brightness on a dark background."""
    found = np.zeros((len(sample.raw), 2), np.float32)
    thinned = slice(None, None, len(sample) // 4096 + 1)
    values, differences = sample.smooth[:, thinned], sample.smooth_differences[:, thinned]
    for channel in np.flatnonzero(is_mostly_dark(values)):
        value, rise = values[channel], differences[channel]
        ordered = np.sort(value)
        least, floor, top = ordered[[len(value) // 40, len(value) // 4, -1 - len(value) // 1000]]
        noise = max((floor - least) / 1.3, 0.001 * (top - floor))
        height = value - floor
        level = rise < (0.1 * height) ** 2 + 3 * np.median(rise)
        plateaus = np.sort(height[(height > 5 * noise) & level])
        if len(plateaus) >= 16:
            dimmest, dim, bright = plateaus[[len(plateaus) // 50, len(plateaus) // 10, -len(plateaus) // 20]]
            if bright > 3.5 * dim:
                # Dim objects clear of the noise set the knee. Haze, which reaches down into it, does not.
                knee = dim / 20 if dimmest > max(15 * noise, dim / 2) else 0.12 * (top - floor)
                found[channel] = floor + noise, max(knee, 3 * noise)
    return found if found.any() else None


def balancing(sample: PixelSample, for_seeds: bool = False) -> np.ndarray:
    """A matrix that gives each channel's signal the same spread, and noise next to none.

    Of more than three channels it keeps the principal components that hold signal.
    """
    share = np.clip(sample.autocorrelation, 0, 1)
    # Smoothing raises the share of signal, so even a faint one earns most of a full weight.
    trust = np.ones_like(share) if sample.blank else np.clip(4 * share - 0.1, 0, 1)
    centred = sample.smooth - sample.smooth.mean(axis=1, keepdims=True)
    scatter = np.einsum("ap,bp->ab", centred, centred) / len(sample)
    weights = trust / np.sqrt(np.diag(scatter) + 1e-12) * (sample.variance > 0)
    if for_seeds and len(weights) <= _MOST_FOR_SEEDS:
        return np.diag(weights)
    if len(weights) <= 3 or not weights.any():
        return np.diag(weights)[:3]
    variances, axes = np.linalg.eigh(scatter * weights * weights[:, None])
    axes = axes.T[::-1] * weights
    variances = variances[::-1]
    white_noise = 0.1 * axes**2 @ sample.raw_differences.mean(axis=1) / 2  # what smoothing leaves of it, at most
    useful = (variances > 2 * white_noise) & (variances > 0.01 * variances[0])
    axes = axes[: 2 * _MOST_COMPONENTS if for_seeds else np.clip(np.count_nonzero(useful), 3, _MOST_COMPONENTS)]
    return axes * np.where(axes.sum(axis=1, keepdims=True) < 0, -1, 1)

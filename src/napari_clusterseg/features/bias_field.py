"""How unevenly one image is lit: a smooth field over the frame, and a gain for each frame."""

from dataclasses import dataclass

import numpy as np

from ..core.job import Job
from ..kernels.bias_field import fit_field
from ..tiling.grid import Box
from ..tiling.masked_image import MaskedImage
from .sampling.patch_batch import PatchBatch
from .sampling.patch_places import spread_over

# The field is the exponential of a quadratic: these are its terms' powers of z, y and x.
_POWERS = np.array([(z, y, x) for z in range(3) for y in range(3) for x in range(3) if 0 < z + y + x < 3])
_POINTS, _LEAST_POINTS = 1024, 256
_WIDEST = 2.0  # the field stays within e to this power of its mean
_BIN = 0.03  # of the histogram of log brightness
_DARKEST = 0.02  # of the brightest value; darker ones count as this, since their logarithm is all noise
_LEAST_SEEN = 0.05  # the standard deviation of a term, under which its axis is too little seen to bend along
_LEVELS = (1, 2, 3, 5)  # counts that a field is tried with
_MIDDLE = (16, 512, 512)  # how far from the centre of a frame its bleaching is measured


@dataclass(frozen=True, eq=False)
class BiasField:
    terms: np.ndarray | None = None
    constant: float = 0.0
    gains: np.ndarray | None = None
    sharpening: float = 0.0  # the entropy, in nats, that the field takes out of the histogram
    spread: float = 0.0  # the standard deviation of the field's logarithm

    def over(self, batch: PatchBatch) -> np.ndarray:
        """The light that falls on each flattened pixel, with a mean of 1 over the image."""
        logarithm = np.zeros(batch.dims, np.float32)
        if self.terms is not None:
            z, y, x = map(_centred, batch.coordinates(), batch.frame_shape)
            by_power_of_x: list[np.ndarray | np.float32] = [np.float32(self.constant), np.float32(0), np.float32(0)]
            for term, (a, b, c) in zip(self.terms, _POWERS.tolist(), strict=True):
                by_power_of_x[c] = by_power_of_x[c] + term * z**a * y**b
            logarithm += (by_power_of_x[2] * x + by_power_of_x[1]) * x + by_power_of_x[0]
            np.clip(logarithm, -_WIDEST, _WIDEST, out=logarithm)
        if self.gains is not None:
            logarithm += np.log(self.gains[batch.corners[:, 0], None, None, None])
        return np.exp(logarithm, out=logarithm).ravel()


EVEN = BiasField()


def _centred(coordinate: np.ndarray, length: int | np.ndarray) -> np.ndarray:
    return ((2 * np.minimum(np.maximum(coordinate, 0), length - 1) + 1) / length - 1).astype(np.float32)


def estimate_field(brightness: np.ndarray, batch: PatchBatch, index: np.ndarray, dark: float) -> BiasField:
    """The field that best sharpens the histogram of `brightness`, taken at `index` with black as zero.

    Fields are fitted together with one, two, three and five levels, and judged by entropy. Classes that
    lie in large halves are safe, since any field would only widen their peaks. Values under the share `dark` of the
    brightest count for less, since their logarithm is noisy.
    """
    if len(brightness) < _LEAST_POINTS or brightness.max() <= 0:
        return EVEN
    chosen = spread_over(len(brightness), _POINTS)
    values = np.maximum(brightness[chosen] / brightness.max(), np.float32(_DARKEST))
    axes = _centred(batch.locate(index[chosen])[:, 1:].T, np.array(batch.frame_shape)[:, None])
    powers = np.stack([np.ones_like(axes), axes, axes * axes])
    basis = powers[_POWERS[:, 0], 0] * powers[_POWERS[:, 1], 1] * powers[_POWERS[:, 2], 2]
    means = basis.mean(axis=1)
    basis -= means[:, None]
    basis[basis.std(axis=1) < _LEAST_SEEN] = 0
    low, high = np.sort(values)[[_POINTS // 50, -_POINTS // 50]]
    trials = np.zeros((len(_LEVELS) + 1, len(_POWERS)), np.float32)
    for terms, count in zip(trials[1:], _LEVELS, strict=True):
        levels = low + (high - low) * np.arange(0.5, count, dtype=np.float32) / count
        fit_field(values, basis, levels, 4 + 4 * count, terms)
    fields = np.einsum("ft,tn->fn", trials, basis)
    logarithms, weights = np.log(values), np.minimum(values, dark)
    entropies = [_entropy(logarithms - field, weights) for field in fields]
    best = int(np.argmin(np.where(np.abs(fields).max(axis=1) < _WIDEST, entropies, np.inf)))
    constant = -float(trials[best] @ means) - float(np.log(np.exp(fields[best]).mean()))
    sharpening, spread = entropies[0] - entropies[best], float(fields[best].std())
    return BiasField(trials[best], constant, None, sharpening, spread) if best else EVEN


def _entropy(logarithms: np.ndarray, weights: np.ndarray) -> float:
    counts = np.bincount(((logarithms - logarithms.min()) / _BIN).astype(int), weights)
    shares = np.convolve(counts, (1, 2, 1))
    shares = shares[shares > 0] / shares.sum()
    return float(-shares @ np.log(shares))


def frame_gains(masked: MaskedImage, job: Job) -> np.ndarray:
    """The mean brightness of the middle of each frame, over that of the first."""
    middle = tuple(length // 2 for length in masked.shape)
    means = np.ones(masked.frames)
    for frame in range(masked.frames):
        job.report("Measuring bleaching", frame / masked.frames)
        _, pixels, mask = masked.read(Box(frame, middle, middle).grown(_MIDDLE))
        values = pixels if mask is None else pixels[mask]
        values = values[np.isfinite(values)]
        means[frame] = values.mean(dtype=float) if values.size else 0
    return np.where(means > 0, means / means[0], 1).astype(np.float32) if means[0] > 0 else np.ones_like(means)

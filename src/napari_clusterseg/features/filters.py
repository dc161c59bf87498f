"""Linear filters on the features of a batch: blurs at any scale, ridges and projections."""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import numpy as np

from ..kernels import filters
from ..kernels.lanes import WIDTH
from ..kernels.memory import aligned
from ..kernels.pixels import project
from ..tiling.grid import Extent, add
from ..tiling.masked_image import RelativeSpacing
from .sampling.patch_batch import PatchBatch

Pass = tuple[int, int, tuple[float, float, float]]  # axis, dilation, taps
_NEGLIGIBLE = 0.02  # variance, in square pixels
_STRIP = 4096  # values that a blur takes through all its passes at once


@lru_cache(maxsize=256)
def _passes(sigma: float, relative_spacing: RelativeSpacing, already: float) -> tuple[Pass, ...]:
    """Five-tap filters that take a blur of `already` to `sigma`. Their taps spread as the image smooths."""
    passes = []
    for axis, step in enumerate(relative_spacing):
        done, wanted = (already / step) ** 2, (sigma / step) ** 2
        while wanted - done > _NEGLIGIBLE:
            variance = min(wanted - done, max(1, 3 * done))
            dilation = math.ceil(math.sqrt(variance) - 1e-6)
            done, v = done + variance, variance / dilation**2
            taps = (1 - v, v / 2, 0.0) if v <= 0.5 else (1 - v + 3 * v * v / 8, v / 2 - v * v / 4, v * v / 16)
            passes.append((axis, dilation, taps))
    return tuple(passes)


def blur_halo(sigma: float, relative_spacing: RelativeSpacing, already: float = 0.0) -> Extent:
    passes = _passes(sigma, relative_spacing, already)
    return tuple(sum(d * (2 if taps[2] else 1) for a, d, taps in passes if a == axis) for axis in range(3))


@lru_cache(maxsize=256)
def _flattened(passes: tuple[Pass, ...], strides: Extent) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The passes as the kernel takes them: offsets, taps and margins."""
    offsets = np.array([strides[axis] * dilation for axis, dilation, _ in passes], np.int64)
    taps = np.array([taps for *_, taps in passes], np.float32)
    reaches = -(offsets * np.where(taps[:, 2], 2, 1) // -WIDTH) * WIDTH
    return offsets, taps, reaches.sum() - reaches.cumsum()


def blur(
    features: np.ndarray, sigma: float, batch: PatchBatch, valid: np.ndarray | None, already: float = 0.0
) -> np.ndarray:
    """A near-Gaussian blur in which only `valid` pixels count."""
    if not (passes := _passes(sigma, batch.relative_spacing, already)):
        return features
    if valid is None:
        return _blurred(features, passes, batch)
    known = batch.blurred_masks.get(passes)
    if known is None or known[0] is not valid:
        weights = valid.astype(np.float32)[None]
        known = batch.blurred_masks[passes] = valid, np.maximum(_blurred(weights, passes, batch), np.float32(1e-20))
    out = _blurred(np.multiply(features, valid, out=aligned(features.shape)), passes, batch)
    return np.divide(out, known[1], out=out)


def _blurred(features: np.ndarray, passes: tuple[Pass, ...], batch: PatchBatch) -> np.ndarray:
    offsets, taps, margins = _flattened(passes, batch.strides)
    out = aligned(features.shape)
    filters.blur(features, offsets, taps, margins, aligned((2, max(_STRIP, 32 * margins[0]))), out)
    return out


def cascade(
    features: np.ndarray, sigmas: tuple[float, ...], batch: PatchBatch, valid: np.ndarray | None
) -> Iterator[np.ndarray]:
    """`features` blurred by each of the rising `sigmas`, each from the last."""
    for already, sigma in pairwise((0.0, *sigmas)):
        features = blur(features, sigma, batch, valid, already)
        yield features


def cascade_halo(sigmas: tuple[float, ...], spacing: RelativeSpacing) -> Extent:
    return add(*(blur_halo(sigma, spacing, already) for already, sigma in pairwise((0.0, *sigmas))))


def is_plane(spacing: RelativeSpacing) -> bool:
    return math.inf in spacing


def ridge_strengths(
    smooth: np.ndarray, sigma: float, batch: PatchBatch, out: np.ndarray, rim: Extent = (0, 0, 0)
) -> None:
    """Raise the rows of `out` to the strengths of dark and of bright lines in a feature blurred by `sigma`.

    They may be left as they are within `rim` of the batch's edge.
    """
    spans, skipped = np.ceil(sigma / batch.lengths).astype(np.int64), int(np.dot(rim, batch.strides))
    filters.ridges(smooth, batch.offsets * spans, spans * batch.lengths / sigma, skipped, out)


def projected(features: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`matrix @ features`."""
    out = aligned((len(matrix), features.shape[1]))
    project(features, np.ascontiguousarray(matrix, np.float32), out)
    return out


def noise_step_share(sigma: float, spacing: RelativeSpacing) -> float:
    """What a blur leaves of white noise's mean squared step between next pixels."""
    responses: list[np.ndarray] = [np.ones(1) for _ in spacing]
    for axis, dilation, (centre, near, far) in _passes(sigma, spacing, 0.0):
        taps = np.zeros(4 * dilation + 1)
        taps[::dilation] = far, near, centre, near, far
        responses[axis] = np.convolve(responses[axis], taps)
    responses = [response for response, length in zip(responses, spacing, strict=True) if length < math.inf]
    correlations = [response[1:] @ response[:-1] / (response @ response) for response in responses]
    return math.prod(float(response @ response) for response in responses) * (1 - float(np.mean(correlations or 0)))

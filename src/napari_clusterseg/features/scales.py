"""Smoothing at any scale, and the texture, ridge and multiscale features built on it."""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import numpy as np

from ..kernels import filters
from ..kernels.lanes import WIDTH
from ..kernels.memory import aligned
from ..tiling.grid import Extent, add
from ..tiling.masked_image import RelativeSpacing, halo_of
from .windows import PatchBatch

Pass = tuple[int, int, tuple[float, float, float]]  # axis, dilation, taps
_STRIP = 4096  # values that a blur takes through all its passes at once


@lru_cache(maxsize=256)
def _passes(sigma: float, relative_spacing: RelativeSpacing, already: float) -> tuple[Pass, ...]:
    """Five-tap filters that take a blur of `already` to `sigma`. Their taps spread as the image smooths."""
    passes = []
    for axis, step in enumerate(relative_spacing):
        done, wanted = (already / step) ** 2, (sigma / step) ** 2
        while wanted - done > 0.02:
            variance = min(wanted - done, max(1, 3 * done))
            dilation = math.ceil(math.sqrt(variance) - 1e-6)
            done, v = done + variance, variance / dilation**2
            taps = (1 - v, v / 2, 0.0) if v <= 0.5 else (1 - v + 3 * v * v / 8, v / 2 - v * v / 4, v * v / 16)
            passes.append((axis, dilation, taps))
    return tuple(passes)


def blur_reach(sigma: float, relative_spacing: RelativeSpacing, already: float = 0.0) -> Extent:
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
    planes: np.ndarray, sigma: float, windows: PatchBatch, valid: np.ndarray | None, already: float = 0.0
) -> np.ndarray:
    """A near-Gaussian blur in which only `valid` pixels count."""
    if not (passes := _passes(sigma, windows.relative_spacing, already)):
        return planes
    offsets, taps, margins = _flattened(passes, windows.strides)
    source = planes
    if valid is not None:
        source = np.empty((len(planes) + 1, planes.shape[1]), np.float32)
        source[-1] = valid
        np.multiply(planes, source[-1], out=source[:-1])
    out = aligned(source.shape)
    filters.blur(source, offsets, taps, margins, aligned((2, max(_STRIP, 32 * margins[0]))), out)
    if valid is None:
        return out
    return np.divide(out[:-1], np.maximum(out[-1], np.float32(1e-20)), out=out[:-1])


def _cascade(
    planes: np.ndarray, sigmas: tuple[float, ...], windows: PatchBatch, valid: np.ndarray | None
) -> Iterator[np.ndarray]:
    for already, sigma in pairwise((0.0, *sigmas)):
        planes = blur(planes, sigma, windows, valid, already)
        yield planes


def _cascade_reach(sigmas: tuple[float, ...], relative_spacing: RelativeSpacing) -> Extent:
    return add(*(blur_reach(sigma, relative_spacing, already) for already, sigma in pairwise((0.0, *sigmas))))


def _flat(relative_spacing: RelativeSpacing) -> bool:
    return math.inf in relative_spacing


def _grain_scale(relative_spacing: RelativeSpacing) -> float:
    return 4.0 if _flat(relative_spacing) else 2.0


def _grain(band: np.ndarray, windows: PatchBatch, valid: np.ndarray | None) -> np.ndarray:
    """The square root of a band's local amplitude, which varies as much in smooth parts as in rough ones."""
    return np.sqrt(blur(np.abs(band), _grain_scale(windows.relative_spacing), windows, valid))


def texture(planes: np.ndarray, windows: PatchBatch, valid: np.ndarray | None) -> np.ndarray:
    """The local mean of the first plane, and the strength of its fine and its coarse grain."""
    fine, coarse, mean = _cascade(planes[:1], (1.0, 2.0, 4.0), windows, valid)
    return np.concatenate([mean, _grain(np.concatenate([planes[:1] - fine, fine - coarse]), windows, valid)])


def texture_reach(relative_spacing: RelativeSpacing) -> Extent:
    grain = add(
        _cascade_reach((1.0, 2.0), relative_spacing), blur_reach(_grain_scale(relative_spacing), relative_spacing)
    )
    return tuple(map(max, grain, _cascade_reach((1.0, 2.0, 4.0), relative_spacing)))


def _ridge_scales(relative_spacing: RelativeSpacing) -> tuple[float, ...]:
    return (2.0, 4.0) if _flat(relative_spacing) else (1.0, 2.0)


def ridge_strength(smooth: np.ndarray, sigma: float, windows: PatchBatch, sign: float, out: np.ndarray) -> None:
    """Raise `out` to the strength of dark (`sign` 1) or bright (-1) lines in a plane blurred by `sigma`."""
    spans = np.ceil(sigma / windows.lengths).astype(np.int64)
    filters.ridges(smooth, windows.offsets * spans, spans * windows.lengths / sigma, sign, out)


def ridges(planes: np.ndarray, windows: PatchBatch, valid: np.ndarray | None, sign: float) -> np.ndarray:
    """The first plane, and how much each pixel looks like a line."""
    out = np.zeros((2, planes.shape[1]), np.float32)
    out[0] = planes[0]
    sigmas = _ridge_scales(windows.relative_spacing)
    for sigma, smooth in zip(sigmas, _cascade(planes[:1], sigmas, windows, valid), strict=True):
        ridge_strength(smooth[0], sigma, windows, sign, out[1])
    return out


def ridges_reach(relative_spacing: RelativeSpacing) -> Extent:
    sigmas = _ridge_scales(relative_spacing)
    return add(_cascade_reach(sigmas, relative_spacing), halo_of(sigmas[-1], relative_spacing))


_BANK_LEVELS = ("raw", "fine", "medium", "coarse")
_BANK_SHAPES = ("band", "spot", "dark lines", "bright lines", "fine grain", "coarse grain")


def bank_kinds(planes: int) -> list[str]:
    """What each plane of the bank is."""
    return [level for level in _BANK_LEVELS for _ in range(planes)] + list(_BANK_SHAPES)


def _bank_scales(relative_spacing: RelativeSpacing) -> tuple[float, ...]:
    return (1.0, 2.0, 4.0, 8.0) if _flat(relative_spacing) else (0.5, 1.0, 2.0, 3.0)


def bank(planes: np.ndarray, windows: PatchBatch, valid: np.ndarray | None) -> np.ndarray:
    """Every plane as it is and at three scales, then the first's bands, lines and grain: what seeds choose among."""
    *sigmas, widest = _bank_scales(windows.relative_spacing)
    out = np.empty((len(bank_kinds(len(planes))), windows.size), np.float32)
    levels, shapes = out[: -len(_BANK_SHAPES)].reshape(len(_BANK_LEVELS), len(planes), -1), out[-len(_BANK_SHAPES) :]
    for level, smooth in zip(levels, (planes, *_cascade(planes, tuple(sigmas), windows, valid)), strict=True):
        level[:] = smooth
    _, fine, medium, coarse = levels[:, 0]
    np.subtract(medium, coarse, out=shapes[0])
    np.subtract(fine, blur(coarse[None], widest, windows, valid, sigmas[-1])[0], out=shapes[1])
    shapes[2:4] = 0
    for sign, strength in zip((1.0, -1.0), shapes[2:4], strict=True):
        ridge_strength(medium, sigmas[1], windows, sign, strength)
        ridge_strength(coarse, sigmas[2], windows, sign, strength)
    shapes[4:] = _grain(np.stack([planes[0] - fine, fine - medium]), windows, valid)
    return out


def bank_reach(relative_spacing: RelativeSpacing) -> Extent:
    sigmas = _bank_scales(relative_spacing)
    lines = add(_cascade_reach(sigmas[:3], relative_spacing), halo_of(sigmas[2], relative_spacing))
    grain = add(
        _cascade_reach(sigmas[:2], relative_spacing), blur_reach(_grain_scale(relative_spacing), relative_spacing)
    )
    return tuple(map(max, _cascade_reach(sigmas, relative_spacing), lines, grain))

"""Find the tissue on a slide, or a specimen in air, on a coarse copy of the image.

The background, glass or air, is taken to be a smooth surface with noise. The specimen is whatever stands clear of it.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import ndimage

from ..core.axes import arranged
from ..core.geometry import extent, spacing_of
from ..core.image import Image, Pixels, as_image
from ..core.job import Job
from ..core.resampling import Resampled
from ..kernels.binning import bin_pixels
from ..tiling.blocks import over_blocks
from ..tiling.grid import Box
from ..tiling.masked_image import MaskedImage, packed
from ..tiling.runs import connected, painted, sizes_of

_COARSE = {2: 2**20, 3: 2**21}  # the most pixels to work on, in a plane and in a volume
_DEVIATIONS = 4.0  # of the background's noise, that the specimen stands above it
_FAINTEST_STAIN = 0.025  # the share of the light that the palest tissue absorbs
_FAINTEST_SOLID = 0.12  # of the contrast of a specimen in air; less is haze or streaks
_PADDING = 0.05  # more than this share of the image at its one brightest value may be padding
_TINT = 0.03  # glass differs by less than this share between channels, where it can be mistaken for padding
_GAP = 0.004  # of the image's width: gaps up to twice as wide are closed
_DUST = 2e-5  # of the image: smaller pieces are dropped
_LUMEN = 2e-3  # of the image: smaller holes in tissue are filled
_CLEAREST = 0.97  # the quantile of brightness from which pixels are surely glass
_BRIGHT_GLASS = 0.8  # of the padding's value, that glass beside it reaches
_SHADING_POINTS, _SHADING_ROUNDS = 20_000, 8
_STIFFNESS = 1e-3  # keeps the shading flat where little glass is seen


def find_tissue(image: Pixels, *, job: Job | None = None) -> Image:
    """A mask of the tissue on a slide, pale tissue included, or of a specimen in air with its pores.

    Pass it to `segment` as `mask`. That of a large image is coarse, and lies on the image by its pixel size.

    Parameters
    ----------
    image
        A slide, a scan or any other image. Of a pyramid, only a coarse level is read.

    Examples
    --------
    >>> slide = np.full((200, 300, 3), 240, np.uint8)
    >>> slide[50:150, 100:200] = 232, 222, 232
    >>> int(np.sum(cs.find_tissue(slide).data))
    10000
    """
    image, job = as_image(image), job or Job()
    pixels, factors = _coarse(image, job)
    lengths = factors * image.along("zyx", image.spacing, 1.0)
    frames = np.stack([_specimen(frame, lengths, bool(image.colour)) for frame in pixels])
    if not frames.any():
        raise ValueError("Found nothing that stands out from the background. Draw a mask, or use none.")
    mask, to_fine = arranged(frames, "tzyx", image.label_axes), np.diag([*factors, 1.0])
    if (factors == 1).all():
        return image.with_labels(mask)
    to_fine[:3, 3] = (factors - 1) / 2
    affine = image.affine @ to_fine
    coarse = replace(
        image.with_labels(mask), spacing=spacing_of(affine, image.spatial_axes), to_world=affine, header={}
    )
    if image.lazy:
        return coarse
    fine = Resampled(mask, image.label_axes, np.linalg.inv(to_fine), image.label_axes, image.label_shape, False)
    return image.with_labels(np.asarray(fine))


def _coarse(image: Image, job: Job) -> tuple[np.ndarray, np.ndarray]:
    """Means over cells, as (frame, z, y, x, channel), and a cell's sides in pixels. What is not valid is NaN."""
    most = _COARSE[3 if image.length("z") > 1 else 2]
    levels = map(image.at_level, range(len(image.levels) + 1))
    level = min(levels, key=lambda level: (extent(level).prod() < most / 4, abs(math.log(extent(level).prod() / most))))
    masked, lengths, cell = MaskedImage(level), np.array(level.along("zyx", level.spacing, 1.0)), np.ones(3, int)
    while np.prod(-(-extent(level) // cell)) > most:
        sides = np.where(cell < extent(level), cell * lengths, np.inf)
        cell[sides < 1.5 * sides.min()] *= 2
    shape = (masked.frames, *-(-extent(level) // cell), masked.channels + 1)
    sums = np.zeros(shape, np.float32)

    def take(block: Box, part: np.ndarray) -> None:
        corner = block.start // cell
        sums[block.frame][tuple(map(slice, corner, corner + part.shape[:3]))] += part

    over_blocks(partial(_binned, masked, cell), masked.grid, take, job, "Finding the tissue", masked.lazy)
    scale = np.linalg.solve(image.affine, level.affine).diagonal()[:3]
    return sums[..., :-1] / np.where(sums[..., -1:], sums[..., -1:], np.nan), cell * scale


def _binned(masked: MaskedImage, cell: np.ndarray, block: Box) -> np.ndarray:
    """For each cell, from a few evenly spread pixels: the mean of each channel, and the share that is valid."""
    patch, steps = masked.read(block), np.maximum(cell // 4, 1)
    every = tuple(slice(None, None, step) for step in steps)
    planes = [plane.astype(np.float32) for plane in np.moveaxis(patch.pixels[every], -1, 0)]
    valid = np.isfinite(sum(planes)) & (True if patch.mask is None else patch.mask[every])
    z, y, x = (np.append(np.arange(0.0, n, side), n) for n, side in zip(valid.shape, cell // steps, strict=True))
    means = np.empty((len(planes) + 1, len(z) - 1, len(y) - 1, len(x) - 1, 1), np.float32)
    for plane, out in zip([*planes, np.float32(1)], means, strict=True):
        bin_pixels(packed(np.where(valid, plane, np.float32(0))[..., None]), z, y, x, out)
    return np.moveaxis(means[..., 0], 0, -1)


def _specimen(pixels: np.ndarray, lengths: np.ndarray, colour: bool) -> np.ndarray:
    grey = pixels.mean(axis=-1)
    valid = np.isfinite(grey)
    if not valid.any() or np.ptp(grey[valid]) == 0:
        return np.zeros(grey.shape, bool)
    is_long = np.greater(grey.shape, 1)
    steps = np.where(is_long, lengths / lengths[is_long].min(), np.inf)
    reach = np.ceil(_GAP * (grey.shape * steps)[is_long].max() / steps).astype(int)
    if is_bright := _is_bright_field(grey, valid, colour):
        found = _on_glass(pixels, valid & (grey > 0))  # black is what was never scanned
    else:
        found = _in_air(pixels, valid, steps)
    found = _without_small(found, _DUST)
    sides, margins = 2 * reach + 1, [(side, side) for side in 2 * reach]
    closed = ndimage.minimum_filter(ndimage.maximum_filter(np.pad(found, margins), sides), sides)
    found = closed[tuple(slice(side, side + length) for side, length in zip(2 * reach, grey.shape, strict=True))]
    return valid & (~_without_small(~found, _LUMEN) if is_bright else _filled(found))


def _is_bright_field(grey: np.ndarray, valid: np.ndarray, colour: bool) -> bool:
    """Whether the background is the bright side, judging by the edge of the field."""
    lit = valid & (grey != 0) if colour else valid
    low, high = np.quantile(grey[lit], (0.01, 0.99))
    edge = _rim(lit, 0)
    return np.median(grey[edge]) > (0.5 * high if colour else (low + high) / 2) and low >= 0


def _rim(inside: np.ndarray, depth: int) -> np.ndarray:
    """The pixels that lie `depth` within the edge of a mask, in each plane."""
    outer, inner = (ndimage.minimum_filter(inside, (1, n, n), mode="constant") for n in (2 * depth + 1, 2 * depth + 3))
    return outer & ~inner


def _on_glass(pixels: np.ndarray, valid: np.ndarray) -> np.ndarray:
    grey = pixels.mean(axis=-1)
    lit = _without_white_padding(pixels, grey, valid)
    smooth = ndimage.uniform_filter(np.where(lit, grey, 0), (1, 3, 3))
    seed = lit & (smooth >= np.quantile(smooth[lit], _CLEAREST))
    absorbed = np.where(valid[..., None], 1 - pixels / np.maximum(np.median(pixels[seed], axis=0), 1e-6), 0)
    # Noise would hide pale tissue. A Gaussian of σ pixels leaves 1 / (3.5 σ) of it.
    noise = np.median(np.abs(absorbed - np.roll(absorbed, 1, axis=2))[seed])
    if (sigma := _DEVIATIONS * noise / _FAINTEST_STAIN / 3.5) > 0.5:
        absorbed = np.minimum(absorbed, 3 * _FAINTEST_STAIN + 2 * noise)  # so that dark tissue does not spread
        absorbed = ndimage.gaussian_filter(absorbed, min(sigma, 2), axes=(1, 2))
    return valid & (absorbed - _shading(absorbed, lit) > _FAINTEST_STAIN).any(axis=-1)


def _without_white_padding(pixels: np.ndarray, grey: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Much of one brightest value is padding if there is other glass, and else it is the glass."""
    top = grey[valid].max()
    rest = valid & (grey < top)
    if not 0 < np.count_nonzero(rest) < (1 - _PADDING) * np.count_nonzero(valid):
        return valid
    brightest = np.median(pixels[rest & (grey >= np.quantile(grey[rest], 0.9))], axis=0)
    return rest if np.ptp(brightest) < _TINT * top and brightest.mean() > _BRIGHT_GLASS * top else valid


def _shading(absorbed: np.ndarray, lit: np.ndarray) -> np.ndarray:
    """What the glass itself absorbs: a quadratic surface that spreads from 0 to all the pixels that lie near it."""
    y, x = np.ix_(*(np.linspace(-1, 1, side, dtype=np.float32) for side in lit.shape[1:]))
    terms = np.stack(np.broadcast_arrays(np.float32(1), y, x, y * y, y * x, x * x), axis=-1)
    picks = np.unravel_index(np.random.default_rng(0).choice(np.flatnonzero(lit), _SHADING_POINTS), lit.shape)
    basis, sample, weights = terms[picks[1:]], absorbed[picks], np.zeros((terms.shape[-1], absorbed.shape[-1]))
    for _ in range(_SHADING_ROUNDS):
        near = (np.abs(sample - basis @ weights) < _FAINTEST_STAIN).all(axis=1)
        stiffness = np.diag([1e-6, *[_STIFFNESS * near.sum() + 1e-6] * 5])
        weights = np.linalg.solve(basis[near].T @ basis[near] + stiffness, basis[near].T @ sample[near])
    return terms @ weights.astype(np.float32)


def _in_air(pixels: np.ndarray, valid: np.ndarray, steps: np.ndarray) -> np.ndarray:
    low, high = np.quantile(pixels[valid], (0.0, 0.995), axis=0)
    grey = np.nan_to_num((pixels - low) / np.where(high > low, high - low, np.inf)).mean(axis=-1)
    real = valid & (grey > 0)  # a scan's corners are often padded with one value
    if not real.any():
        return (pixels > low).any(axis=-1)
    smooth, rim = ndimage.gaussian_filter(grey, 1 / steps), _rim(real, 3)
    darkest, brightest = np.quantile(smooth[real], (0.02, 0.98))
    if not rim.any() or np.median(smooth[rim]) > darkest + 2 * _FAINTEST_SOLID * (brightest - darkest):
        return real  # no air lies around it: it fills the field, or all that is not padding
    air = np.median(smooth[rim])
    noise, height = 1.48 * np.median(np.abs(smooth[rim] - air)), smooth - air
    least = max(_DEVIATIONS * noise, _FAINTEST_SOLID * (brightest - air))
    # The edge lies halfway up from the air, so that blur makes the specimen no larger.
    return height > np.maximum(least, ndimage.maximum_filter(height, np.where(steps < 3, 5, 1)) / 2)


def _without_small(mask: np.ndarray, share: float) -> np.ndarray:
    runs = connected(mask)
    return painted(runs, mask.shape, sizes_of(runs) > max(share * mask.size, 4))


def _filled(mask: np.ndarray) -> np.ndarray:
    """With what is enclosed in any plane, since the pores of a solid reach its surface."""
    for axis in range(3) if min(mask.shape) > 1 else [int(np.argmin(mask.shape))]:
        in_plane = ndimage.generate_binary_structure(3, 1)
        np.moveaxis(in_plane, axis, 0)[[0, 2]] = False
        gaps = ndimage.label(~mask, in_plane)[0]
        is_open = np.zeros(gaps.max() + 1, bool)
        for side in {0, 1, 2} - {axis}:
            is_open[gaps.take([0, -1], side)] = True
        mask = mask | ~is_open[gaps]
    return mask

"""The sample of a large image that a network can use: a few planes as wide as its windows, not many small patches."""

import math
from dataclasses import replace

import numpy as np

from ...core.job import Job
from ...tiling.grid import Box
from ...tiling.masked_image import MaskedImage, Patch
from ...tiling.threads import parallel_map
from ..sampling.patch_sample import PatchSample
from .windows import OVERLAP, WIDEST

_ACROSS = 40  # tokens across a small image
_FINEST, _COARSEST = 4.0, 14.0  # pixels to a token; at 14, the default network sees the pixels as they are
_TOKENS_IN_A_STACK = 2**16  # planes are not enlarged past so many tokens in all
_VIEWS, _FULL_CHANNELS = 12, 16  # an image with more channels gives fewer


def automatic_scale(image: PatchSample) -> float:
    """Pixels to a token. A small image is enlarged, since what it shows is small too and there is time to spare."""
    planes, *sides = image.shape
    area = math.prod(side * step for side, step in zip(sides, image.relative_spacing[1:], strict=True) if side > 1)
    tokens = min(_ACROSS**2, _TOKENS_IN_A_STACK / planes)
    return round(min(max(math.sqrt(area / tokens), _FINEST), _COARSEST), 1)


def views_of(masked: MaskedImage, sample: PatchSample, scale: float | None, job: Job, among: int = 1) -> PatchSample:
    """A `sample` that holds the whole image is kept as it is."""
    if sample.size == masked.size and sample.patches[0].box.shape == masked.shape:
        return sample
    tokens = np.array([WIDEST, 2 * WIDEST - OVERLAP])  # two windows, so that a fit sees how they disagree
    reach = tokens * (scale or automatic_scale(sample)) / np.array(sample.relative_spacing[1:])
    shape = np.clip([1, *reach], 1, masked.shape).astype(int)
    count = max(1, _VIEWS * _FULL_CHANNELS // max(_FULL_CHANNELS, sample.channels) // among)
    boxes = {
        Box(patch.box.frame, tuple(start.tolist()), tuple((start + shape).tolist()))
        for patch, places in sample.places((1, 1, 1), count)
        for start in np.clip(places + patch.box.start - shape // 2, 0, masked.shape - shape)
    }

    def read(box: Box) -> Patch:
        _, pixels, mask = masked.read(box)
        return Patch(box, pixels.copy("K"), None if mask is None else mask.copy())

    return replace(sample, patches=parallel_map(read, sorted(boxes), job, "Sampling"))

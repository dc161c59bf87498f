"""Images with so few distinct values that each value is a class."""

from collections.abc import Sequence

import numpy as np

from ..extractor import FeatureExtractor
from ..sampling.patch_sample import PatchSample
from ..sampling.pixel_sample import PixelSample
from ..steps.ranks import Ranks
from . import thresholds as t


def few_values(images: Sequence[PatchSample], sample: PixelSample, n_classes: int | None) -> np.ndarray | None:
    """The distinct pixel values, dark to bright, if they are no more than the classes wanted.

    With no count given they must also lie in patches, as labels do and faint noise does not.
    """
    most = n_classes or t.MOST_VALUES
    tile, index = sample.sources[0]
    batch = tile.batch
    glimpse = batch.pixels[np.unravel_index(index[:: len(index) // (8 * most) + 1], batch.dims)]
    if len(set(map(bytes, glimpse))) > most:
        return None
    found, changes, pixels = [], 0, 0
    for patch in (patch for image in images for patch in image.patches):
        values = patch.pixels if patch.mask is None else patch.pixels[patch.mask]
        values = values.reshape(-1, values.shape[-1])
        values = values[np.isfinite(values).all(axis=1)] if values.dtype.kind == "f" else values
        # Only the starts of runs need sorting, and a first few settle most images.
        starts = np.flatnonzero(np.concatenate([[len(values) > 0], (values[1:] != values[:-1]).any(axis=1)]))
        for part in (values[starts[:4096]], values[starts]):
            if len(distinct := np.unique(part.astype(float), axis=0)) > most:
                return None
        found.append(distinct)
        changes, pixels = changes + len(starts), pixels + len(values)
    distinct = np.unique(np.concatenate(found), axis=0)
    if len(distinct) > most or (n_classes is None and len(distinct) > 1 and not _patchy(sample, changes / pixels)):
        return None
    return distinct[np.argsort(distinct.sum(axis=1), kind="stable")]


def _patchy(sample: PixelSample, change_rate: float) -> bool:
    return len(sample) < t.LEAST_PIXELS or (change_rate < t.PATCHY and not sample.blank)


def ranked(extractor: FeatureExtractor, values: np.ndarray) -> tuple[FeatureExtractor, np.ndarray]:
    """Features in which `values` lie whole steps apart, however close they are, and their places there."""
    levels = tuple(np.unique(channel) for channel in values.T)
    ranks = np.transpose([np.searchsorted(*pair) for pair in zip(levels, values.T, strict=True)])
    return FeatureExtractor(intensity=extractor.intensity, steps=(Ranks(levels=levels),)), ranks

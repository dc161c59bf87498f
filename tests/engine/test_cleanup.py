import dask.array as da
import numpy as np
import pytest
from scipy import ndimage

import napari_clusterseg as cs
from napari_clusterseg.engine.cleanup import Cleaning
from napari_clusterseg.model.cleanup import Cleanup
from napari_clusterseg.tiling import tiled_runs
from napari_clusterseg.tiling.masked_image import MaskedImage

from phantoms import blobs


def given_away(labels, pieces, dropped, spacing):
    before = labels.copy()
    for piece in dropped:
        borders = np.zeros(256)
        for axis, length in enumerate(spacing):
            mask, classes = np.moveaxis(pieces == piece, axis, 0), np.moveaxis(before, axis, 0)
            beside = np.append(classes[1:][mask[:-1] & ~mask[1:]], classes[:-1][mask[1:] & ~mask[:-1]])
            borders += np.bincount(beside, minlength=256) / length
        borders[0] = 0
        labels[pieces == piece] = borders.argmax()


def slowly_cleaned(labels, rule, spacing):
    labels, pixel = labels.copy(), np.prod(spacing)
    pieces, count = ndimage.label(labels == rule.number)
    given_away(labels, pieces, [n for n in range(1, count + 1) if (pieces == n).sum() * pixel < rule.min_size], spacing)
    gaps, count = ndimage.label(labels != rule.number)
    outside = np.pad(labels[(slice(1, -1),) * labels.ndim], 1) == 0
    for gap in (gaps == n for n in range(1, count + 1)):
        if gap.sum() * pixel <= rule.fill_holes and not outside[gap].any():
            labels[gap] = rule.number
    pieces, count = ndimage.label(labels == rule.number)
    by_size = np.argsort(-np.bincount(pieces.ravel())[1:], kind="stable") + 1
    given_away(labels, pieces, by_size[rule.keep_largest or count :], spacing)
    return labels


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("shape", "spacing"), [((100, 140), (0.5, 2.0)), ((20, 34, 30), (2.0, 1.0, 0.5))])
def test_tiles_are_cleaned_as_the_whole_is(shape, spacing, seed, small_blocks, monkeypatch):
    monkeypatch.setattr(tiled_runs, "_MOST_KEPT", 0)
    labels = (blobs(4, shape, seed, (1, 1, 6, 1.5), size=1.3) - 1).astype("u1")
    labels[..., :64, :64] *= seed != 1
    rules = [Cleanup(number=1, min_size=12), Cleanup(number=2, fill_holes=20), Cleanup(number=3, keep_largest=5)]
    expected = labels
    for rule in rules:
        expected = slowly_cleaned(expected, rule, spacing)
    masked = MaskedImage.of((da.from_array if seed else np.asarray)(labels), "zyx"[-len(shape) :], spacing)
    cleaning = Cleaning.of(masked, lambda box, _: labels.reshape(masked.shape)[box.slices], rules, cs.Job())
    np.testing.assert_array_equal(cleaning.labels_in(masked.whole(), cs.Job()).reshape(shape), expected)

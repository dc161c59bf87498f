import dask.array as da
import numpy as np
import pytest
from skimage.transform import resize_local_mean

import napari_clusterseg as cs
from napari_clusterseg.tiling.grid import Box
from napari_clusterseg.tiling.masked_image import MaskedImage
from napari_clusterseg.tiling.resolution import coarsened

from phantoms import blobs, clicks, noisy

TRUTH = blobs(3, (301, 410), size=25)
IMAGE = cs.Image(noisy(50 * TRUTH, 60), "yx", (0.5, 0.5), "um")


@pytest.mark.parametrize("size", [2, 2.7])
def test_binning_equals_scikit_image(size):
    values = np.random.default_rng(0).random((2, 9, 40, 3, 70), "f4")
    coarse = coarsened(MaskedImage.of(values, "tzycx", (2, 1, 1)), size).image
    assert coarse.shape == (2, round(18 / size), round(40 / size), 3, round(70 / size))
    np.testing.assert_allclose(coarse.data, resize_local_mean(values, coarse.shape), atol=1e-5)
    np.testing.assert_allclose(np.multiply(coarse.spacing, np.take(coarse.shape, [1, 2, 4])), (18, 40, 70))


def test_coarse_labels_overlay_the_image_and_the_model_keeps_the_resolution(kind):
    result = cs.segment(IMAGE, kind(n_classes=3, resolution=2))
    assert result.working.labels.shape == (75, 102)
    assert (result.labels == TRUTH).mean() > 0.9
    assert result.probabilities.shape == (3, *TRUTH.shape)
    in_mm = cs.Image(IMAGE.data, "yx", (0.0005, 0.0005), "mm")
    np.testing.assert_array_equal(cs.segment(in_mm, cs.Model.from_json(result.model.to_json())).labels, result.labels)
    with pytest.raises(ValueError, match="Give its spacing"):
        cs.segment(IMAGE.data, result.model)


def test_masks_seeds_parts_and_lazy_images_keep_the_grid_of_the_image():
    mask, seeds = np.tri(*TRUTH.shape, 200, bool), clicks(TRUTH, 20)
    method = cs.CompetitiveAgglomeration(resolution=2)
    result = cs.segment(IMAGE, method, mask=mask, seeds=seeds)
    np.testing.assert_array_equal(result.labels > 0, mask)
    assert (result.labels == TRUTH)[mask].mean() > 0.85
    spoilt = cs.Image(da.from_array(np.where(mask, IMAGE.data, 1e6), 100), "yx", (0.5, 0.5), "um")
    np.testing.assert_array_equal(cs.segment(spoilt, method, mask=mask, seeds=seeds).labels, result.labels)
    part = result.part(["optimized labels"], Box(0, (0, 200, 7), (1, 290, 300)), cs.Job(), (1, 5, 5))
    np.testing.assert_array_equal(part["optimized labels"][0], result.labels[200:290:5, 7:300:5])


@pytest.mark.parametrize(("size", "side"), [(4, 50), (4.3, 50), (8, 25)])
def test_the_nearest_level_of_a_pyramid_is_all_that_is_read(size, side):
    def unreadable():
        raise AssertionError

    level = noisy(100 * blobs(2, (50, 50)), 5).astype("u1")
    finest = da.map_blocks(unreadable, chunks=((200,), (200,)), meta=np.empty((0, 0), "u1"))
    result = cs.segment(cs.Image(finest, "yx", levels=(level,)), cs.IncompleteKMeans(n_classes=2, resolution=size))
    assert result.working.labels.shape == (side, side)
    assert (np.asarray(result.labels)[2::4, 2::4] == blobs(2, (50, 50))).mean() > 0.9

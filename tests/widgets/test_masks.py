import numpy as np
import pytest
from skimage.draw import polygon2mask

from napari_clusterseg.io.stamps import fingerprint
from napari_clusterseg.widgets.controller.masks import filled, filled_lazily


@pytest.mark.parametrize("seed", range(8))
def test_polygons_fill_as_in_scikit_image(seed):
    corners = np.random.default_rng(seed).uniform(-10, 70, (3 + seed, 2))
    np.testing.assert_array_equal(filled([corners], (50, 60)), polygon2mask((50, 60), corners))


def test_the_outline_is_inside():
    assert filled([np.array([[2.0, 3], [2, 7], [5, 7], [5, 3]])], (4, 9, 9)).sum() == 4 * 4 * 5


def test_a_lazy_mask_is_the_same_across_chunks_and_runs():
    flat = np.array([[3.5, 9], [290, 40.2], [120, 280]])
    for corners in (flat * 8, np.insert(flat, 0, 257, axis=1)):
        shape = (2, 2400, 2400) if corners.shape[1] == 2 else (260, 300, 300)
        assert (filled_lazily([corners], shape).compute() == filled([corners], shape)).all()
    stamps = [fingerprint(filled_lazily([flat * scale], (10**5, 10**5))) for scale in (1, 1, 2)]
    assert stamps[0] == stamps[1] != stamps[2]

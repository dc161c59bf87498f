import numpy as np
import pytest

import napari_clusterseg as cs
from napari_clusterseg.clustering.nystroem import nystroem
from napari_clusterseg.clustering.points import WeightedPoints

from phantoms import dice, noisy, three_greys


def test_eigenvalues_match_the_dense_solution():
    values = three_greys(0.08)[0][::4, ::4].reshape(1, -1) * 5
    affinities = np.exp(-((values - values.T).astype(float) ** 2))
    degrees = affinities.sum(1)
    dense = np.linalg.eigvalsh(affinities / np.sqrt(degrees * degrees[:, None]))[::-1]
    points = WeightedPoints.of(values)
    np.testing.assert_allclose(nystroem(points, points.quantised(64))[0][:8], dense[:8], atol=1e-3)


@pytest.mark.parametrize("smoothing", [0, 1])
def test_concentric_rings_are_separated(smoothing):
    truth = np.tile(np.repeat([1, 2], 48), (96, 1))
    angle = np.linspace(0, 2 * np.pi, 96)[:, None]
    image = noisy((2 * truth - 1)[..., None] * np.dstack([np.cos(angle), np.sin(angle)]), 0.1)
    spectral, kmeans = (
        dice(truth, cs.segment(image, kind(n_classes=2, smoothing=smoothing), axes="yxc").labels)
        for kind in (cs.SpectralAffinity, cs.IncompleteKMeans)
    )
    assert spectral > 0.98 and kmeans < 0.8


@pytest.mark.parametrize("count", [1, 2, 5, 12, 30])
def test_the_count_asked_for_is_exact(count):
    from skimage import data

    assert cs.segment(data.coffee()[::3, ::3], cs.SpectralAffinity(n_classes=count)).n_classes == count


@pytest.mark.parametrize("sigma", [0.02, 0.06, 0.1])
def test_two_close_greys_beside_a_far_one(sigma):
    image, truth = three_greys(sigma)
    assert dice(truth, cs.segment(image, cs.SpectralAffinity()).labels) > 0.985


def test_the_published_kernel_stays_finite_though_singular():
    image, truth = three_greys(0.03)
    result = cs.segment(image, cs.SpectralAffinity.published(n_classes=3))
    assert np.isfinite(result.maps["eigenvectors"]).all()
    assert len(result.points["landmarks"]) == 163
    assert dice(truth, result.labels) > 0.5


def test_ng_jordan_weiss_is_a_setting():
    image, truth = three_greys(0.02)
    method = cs.SpectralAffinity.published(n_classes=3, grouping="k-means", position_weight=0, sigma=0.2)
    assert dice(truth, cs.segment(image, method).labels) > 0.99

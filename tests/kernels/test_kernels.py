"""Each kernel against a library, or a slow and obvious version."""

import numpy as np
import pytest
from scipy import ndimage
from scipy.cluster.hierarchy import linkage
from skimage import color, measure
from sklearn.cluster import AffinityPropagation, KMeans

from napari_clusterseg.clustering.affinity_propagation import find_exemplars
from napari_clusterseg.clustering.points import WeightedPoints, nearest
from napari_clusterseg.clustering.ward import Dendrogram
from napari_clusterseg.features import filters
from napari_clusterseg.features.sampling.patch_batch import PatchBatch
from napari_clusterseg.features.steps import colour
from napari_clusterseg.kernels import potts, trees
from napari_clusterseg.kernels.pixels import unpack
from napari_clusterseg.tiling.components import link, without_small
from napari_clusterseg.tiling.masked_image import MaskedImage


@pytest.mark.parametrize("channels", [1, 2, 3, 7, 16, 35])
@pytest.mark.parametrize("count", [1, 63, 64, 150])
def test_unpack_handles_every_tail_and_writes_nothing_past_it(rng, channels, count):
    values, memory = rng.integers(0, 256, (count, channels), "u1"), np.full(channels * count + 64, -1, "f4")
    features = memory[:-64].reshape(channels, count)
    assert unpack(values.ravel(), np.tile([20.0, 200, 10, 0.5], (channels, 1)), features)
    np.testing.assert_array_equal(features, (values.T.clip(20, 200) - 10) / 2)
    assert (memory[-64:] == -1).all()


@pytest.mark.parametrize(("channels", "count"), [(4, 1), (7, 192), (13, 450)])
def test_unpacking_with_a_matrix_mixes_the_channels_and_sees_any_nan(rng, channels, count):
    values, matrix = rng.random((count, channels), "f4"), rng.random((3, channels), "f4")
    scaling, features = np.tile([0.1, 0.8, 0.2, 3], (channels, 1)), np.empty((3, count), "f4")
    assert unpack(values.ravel(), scaling, features, matrix)
    np.testing.assert_allclose(features, matrix @ (values.T.clip(0.1, 0.8) - 0.2) * 3, atol=1e-5)
    values[-1, -1] = np.nan
    assert not unpack(values.ravel(), scaling, features, matrix)


@pytest.mark.parametrize(
    "view", [lambda a: a, lambda a: a[::-1, ::2], np.asfortranarray, lambda a: a[..., ::-1], np.rot90]
)
def test_windows_mirror_like_numpy(rng, view):
    image = view(rng.random((3, 9, 50, 2), "f4"))
    masked = MaskedImage.of(image, "zyxc")
    padded = np.pad(image, [(4, 4), (2, 2), (3, 3), (0, 0)], "symmetric")
    np.testing.assert_array_equal(PatchBatch.around(masked.whole(), (4, 2, 3), masked).pixels[0], padded)


@pytest.mark.parametrize("sigma", [1.0, 2.0, 5.0])
def test_blur_is_near_gaussian_in_physical_units(rng, sigma):
    image = rng.random((40, 60), "f4")
    masked = MaskedImage.of(image, spacing=(1.25, 1))
    batch = PatchBatch.around(masked.whole(), filters.blur_halo(sigma, masked.relative_spacing), masked)
    found = batch.core(filters.blur(batch.pixels.reshape(1, -1), sigma, batch, None))[0, 0, 0]
    np.testing.assert_allclose(found, ndimage.gaussian_filter(image, (sigma / 1.25, sigma)), atol=0.025)


@pytest.mark.parametrize("shape", [(1, 300, 280), (40, 50, 60)])
@pytest.mark.parametrize("sigma", [0.5, 1.0, 3.0])
def test_blur_in_strips_equals_its_passes_one_by_one(rng, shape, sigma):
    masked = MaskedImage.of(expected := rng.random(shape, "f4"), "zyx")
    batch = PatchBatch.around(masked.whole(), filters.blur_halo(sigma, masked.relative_spacing), masked)
    for axis, dilation, (centre, near, far) in filters._passes(sigma, masked.relative_spacing, 0.0):
        taps = np.zeros(4 * dilation + 1)
        taps[::dilation] = far, near, centre, near, far
        expected = ndimage.correlate1d(expected, taps, axis)
    found = batch.core(filters.blur(batch.pixels.reshape(1, -1), sigma, batch, None))[0, 0]
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_the_logarithm_equals_numpy():
    values = np.geomspace(1e-6, 1e6, 1000, dtype="f4")[None]
    np.testing.assert_allclose(colour.log_transmittance(values.copy(), 0.0), np.log(values), atol=2e-6)


def test_luv_equals_scikit_image(rng):
    rgb = rng.random((3, 500), "f4")
    np.testing.assert_allclose(colour.luv(rgb.copy()), color.rgb2luv(rgb.T).T, atol=0.02)


def test_lloyd_equals_scikit_learn(rng):
    points = WeightedPoints.of(rng.normal(size=(3, 300)), rng.integers(1, 9, 300))
    centres = points.kmeans_plus_plus(5)
    expected = KMeans(5, init=centres.copy(), n_init=1, tol=0).fit(points.features.T, sample_weight=points.weights)
    points.refine(centres, 300, 0)
    np.testing.assert_allclose(centres, expected.cluster_centers_, atol=1e-4)
    np.testing.assert_array_equal(nearest(points.features, centres), expected.labels_)


def test_sweep_equals_the_obvious_vote(rng):
    labels, unary_costs = rng.integers(0, 4, 200, "u1"), rng.integers(0, 123, (3, 200), "u1")
    offsets, votes, out = np.array([1, 20, 19, 21]), np.array([20, 20, 10, 10], "u1"), np.empty(200, "u1")
    potts.icm_sweep(labels, unary_costs, offsets, votes, out)
    for i in range(21, 179):
        agreeing = [
            sum(int(v) * int(labels[i + s * o] == k) for o, v in zip(offsets, votes, strict=True) for s in (1, -1))
            for k in (1, 2, 3)
        ]
        costs = unary_costs[:, i].astype(int) - agreeing - (np.arange(1, 4) == labels[i])
        assert out[i] == (costs.argmin() + 1 if labels[i] else 0)


def test_link_equals_scikit_image_and_small_pieces_are_absorbed(rng):
    image = np.pad(rng.integers(1, 4, (30, 30)), 1)
    features, offsets = image.reshape(1, -1).astype("f4"), np.array([32, 1])
    pieces = link(features, image.ravel() > 0, offsets)
    np.testing.assert_array_equal(pieces, measure.label(image, connectivity=1).ravel())
    large = without_small(pieces, features, offsets, 12).reshape(image.shape)
    assert np.bincount(large.ravel())[1:].min() >= 12
    assert measure.label(large, connectivity=1).max() == large.max() > 1


def test_ward_costs_equal_scipy(rng):
    points = WeightedPoints.of(rng.normal(size=(3, 80)))
    np.testing.assert_allclose(np.sqrt(2 * Dendrogram.of(points).costs), linkage(points.features.T, "ward")[:, 2])
    assert Dendrogram.of(WeightedPoints.of(np.array([[0, 5]]), np.array([2, 3]))).costs == pytest.approx([30])


@pytest.mark.parametrize("count", [1, 2, 3, 90])
def test_consolidated_groups_are_those_of_k_means_from_wards(rng, count):
    points = WeightedPoints.of(rng.normal(size=(3, count)), rng.integers(1, 9, count))
    tree, two = Dendrogram.of(points), min(2, count)
    expected = KMeans(two, init=tree.centres(two), tol=0).fit_predict(points.features.T, sample_weight=points.weights)
    nested = tree.with_consolidated_forks(3)
    assert len(set(zip(tree.consolidated(two), expected, strict=True))) == two
    assert nested.costs[:-1].sum() <= tree.costs[:-1].sum() + 1e-4
    assert [len(set(nested.groups(k))) for k in range(1, count + 1)] == list(range(1, count + 1))
    scatter = ((points.features.T - np.average(points.features, 1, points.weights)) ** 2).sum(1) @ points.weights
    assert nested.costs.sum() == pytest.approx(scatter, rel=0.02, abs=1e-6)


def test_neighbours_merge_as_in_the_obvious_version(rng):
    grid = np.arange(25).reshape(5, 5)
    pairs = [
        tuple(pair)
        for a, b in ((grid[:-1], grid[1:]), (grid[:, :-1], grid[:, 1:]))
        for pair in np.c_[a.ravel(), b.ravel()]
    ]
    colours, borders = rng.integers(1, 50, (25, 20)).astype("f4"), rng.uniform(1, 9, (len(pairs), 2))
    ends = np.array(pairs, "i4").ravel()
    regions = np.c_[colours.sum(1), np.bincount(ends, np.repeat(borders[:, 0], 2))]
    costs = np.empty(25)
    assert trees.merge_neighbours(colours.copy(), regions, ends, borders.copy(), np.empty((25, 2), "i4"), costs) == 24

    owner = np.arange(25)

    def cost(a, b):
        sides = owner[np.array(pairs)]
        length, gradient = borders[(np.sort(sides) == (a, b)).all(1)].sum(0)
        rims = [borders[(sides == region).sum(1) == 1, 0].sum() for region in (a, b)]
        (p, m), (q, n) = ((found / found.sum(), found.sum()) for found in (colours[owner == r].sum(0) for r in (a, b)))
        return m * n / (m + n) * ((p - q) ** 2 / (p + q)).sum() ** 2 * gradient / length * min(rims) / length

    for found in costs[:24]:
        least, a, b = min((cost(a, b), a, b) for a, b in np.sort(owner[np.array(pairs)]) if a != b)
        assert found == pytest.approx(least, rel=1e-4)
        owner[owner == b] = a


def test_affinity_propagation_equals_scikit_learn(rng):
    points = rng.normal(size=(45, 2)) + 5 * rng.integers(0, 3, (45, 2))
    similarities = -((points[:, None] - points) ** 2).sum(2)
    options = {"damping": 0.9, "preference": -20, "convergence_iter": 30, "max_iter": 400, "random_state": 0}
    expected = AffinityPropagation(affinity="precomputed", **options).fit(similarities)
    chosen, converged = find_exemplars(similarities, -20, 400)
    assert converged
    assert (
        len(set(zip(similarities[:, chosen].argmax(1), expected.labels_, strict=True)))
        == chosen.sum()
        == expected.labels_.max() + 1
    )

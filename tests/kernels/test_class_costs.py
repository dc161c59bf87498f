"""The kernels that give class costs and smooth them, each against numpy or scipy."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import softmax

from napari_clusterseg.classify.kernel import KernelClassifier
from napari_clusterseg.classify.nearest_centre import NearestCentre
from napari_clusterseg.clustering.points import least_squares
from napari_clusterseg.features.tile import FeatureTile
from napari_clusterseg.kernels import kernel_sums, potts, spectral
from napari_clusterseg.kernels.lanes import WIDTH

PIXELS = 150  # two whole vectors and a tail


@pytest.fixture
def features(rng):
    return rng.random((3, PIXELS), "f4")


@pytest.mark.parametrize("owners", [(1, 2, 3, 4, 5), (1, 1, 2, 3, 3), (2, 2, 2, 5, 7), (1, 1, 1, 1, 1)])
def test_a_class_costs_its_nearest_centre(rng, features, owners):
    centres = NearestCentre(centres=rng.random((5, 3)), owners=owners, noise=0.25, offsets=rng.random(5) / 9)
    squares = cdist(centres.centres, features.T, "sqeuclidean") + centres.offsets[:, None]
    expected = np.array([squares[centres.owners == n + 1].min(axis=0, initial=1e30) for n in range(owners[-1])])
    nats = np.minimum(2 * (expected - expected.min(axis=0)), 1e30)
    costs = centres.costs(FeatureTile(SimpleNamespace(size=PIXELS), features, None))
    assert_allclose(costs.nats(), nats, rtol=1e-6, atol=1e-5)
    assert_allclose(costs.quantised(100, 90), np.minimum(100 * nats, 90), atol=0.501)
    assert_array_equal(centres.classes_of(features), expected.argmin(axis=0) + 1)
    assert_allclose(least_squares(features, centres.centres), cdist(centres.centres, features.T).min(0) ** 2, 1e-5)


@pytest.mark.parametrize("pair", [(100, 110), (30_000, 30_010), (65_000, 65_010)])
def test_two_close_classes_are_told_apart_beside_distant_ones(pair):
    places = np.sort([*pair, 20_000, 45_000]) / 65_535
    centres = NearestCentre(centres=places[:, None], owners=(1, 2, 3, 4), noise=1e-9)
    values = (np.arange(pair[0] - 20.5, pair[1] + 20) / 65_535).astype("f4")
    assert_array_equal(centres.classes_of(values[None]), np.abs(values - places[:, None]).argmin(axis=0) + 1)


def test_kernel_scores_are_weighted_sums_of_laplacians(rng, features):
    means, scales = rng.random((2, 3), "f4")
    centres, weights = rng.random((2 * kernel_sums.AT_ONCE, 3), "f4"), rng.random((2 * kernel_sums.AT_ONCE, 4), "f4")
    run, found = np.empty(3 * WIDTH, "f4"), np.empty((4, PIXELS), "f4")
    kernel_sums.kernel_scores(features, means, scales, centres, weights, np.empty(0, bool), run, found)
    expected = weights.T @ np.exp(-cdist(centres, (features.T - means) * scales))
    assert_allclose(found, expected, rtol=1e-3)
    kernel_sums.kernel_scores(features, means, scales, centres, weights, np.arange(PIXELS) == WIDTH + 5, run, found)
    assert_allclose(found, expected * (np.arange(PIXELS) // WIDTH == 1), rtol=1e-3)


def test_the_nearest_of_a_kernels_centres_is_judged_in_its_scaled_space(rng, features):
    (means, scales), centres = rng.random((2, 3), "f4"), rng.normal(0, 0.2, (40, 3))
    parts = {"initial": centres, "centres": centres, "weights": np.ones((40, 1)), "biases": [0], "classes": [1]}
    classifier = KernelClassifier(means=means, scales=scales, **parts)
    expected = cdist(centres, (features.T - means) * scales).argmin(axis=0) + 1
    assert_array_equal(classifier.nearest_among(classifier.centres, features), expected)


def test_local_means_weigh_seeds_by_likeness_and_nearness(rng):
    dims, lengths = np.array([2, 5, 70]), np.array([3.0, 1.5, 1.0])
    features, (means, scales) = rng.random((3, dims.prod()), "f4"), rng.random((2, 3), "f4")
    seeds, residuals = rng.random((6, 3), "f4"), rng.normal(size=(6, 2)).astype("f4")
    places = np.c_[rng.random((6, 3)) * dims * lengths, rng.uniform(1, 6, 6), rng.uniform(0.5, 1, 6)]
    run, found = np.empty(3 * WIDTH, "f4"), np.ones((2, dims.prod()), "f4")
    kernel_sums.add_local_means(
        features, means, scales, dims, lengths, seeds, places, residuals, 0.1, (2.0, 4.0), run, found
    )
    apart = cdist(places[:, :3], np.argwhere(np.ones(dims)) * lengths, "sqeuclidean")
    nearness = (1 - apart / (kernel_sums.REACH * places[:, 3:4]) ** 2).clip(0) ** 3 * (2 / (apart + 4) + places[:, 4:])
    weights = nearness * np.exp(-cdist(seeds, (features.T - means) * scales))
    assert_allclose(found, 1 + residuals.T @ weights / (weights.sum(axis=0) + 0.1), atol=1e-3)


@pytest.mark.parametrize("nth", [1, 3, 20])
def test_distance_to_the_nth_neighbour(rng, nth):
    kernel_sums.distance_to_nth(places := rng.random((20, 3)), nth, found := np.empty(20))
    assert_allclose(found, np.sort(np.c_[cdist(places, places), np.full(20, np.inf)])[:, nth])


def test_the_embedding_is_the_unit_projection_of_affinities(rng, features):
    landmarks, projection = rng.random((9, 3), "f4"), rng.normal(size=(9, 4)).astype("f4")
    spectral.embed(features, landmarks, projection, projection.sum(axis=0), found := np.empty((4, PIXELS), "f4"))
    expected = projection.T @ np.exp(-cdist(landmarks, features.T, "sqeuclidean"))
    assert_allclose(found, expected / np.linalg.norm(expected, axis=0), atol=1e-3)


def test_cheapest_quantise_and_decided_equal_numpy(features):
    labels, costs = np.empty(PIXELS, "u1"), np.empty((3, PIXELS), "u1")
    potts.cheapest(features, labels)
    assert_array_equal(labels, features.argmin(axis=0) + 1)
    potts.quantise(features, 200.0, 40, costs)
    assert_allclose(costs, np.minimum((features - features.min(axis=0)) * 200, 40), atol=0.501)
    potts.decided(costs, 40, np.zeros_like(labels), labels)
    assert_array_equal(labels, np.where((costs < 40).sum(axis=0) == 1, costs.argmin(axis=0) + 1, 0))


def test_probabilities_are_a_softmax_led_by_the_label(rng, features):
    numbers, offsets, rewards = np.array([1, 4, 5], "u1"), np.array([1, 10]), np.array([0.5, 0.25], "f4")
    labels, found = rng.choice([0, *numbers], PIXELS).astype("u1"), np.empty_like(features)
    potts.conditional_probabilities(features, numbers, labels, offsets, rewards, found)
    is_own = labels == numbers[:, None]
    costs = features - sum(
        r * np.roll(is_own, s * o, 1) for o, r in zip(offsets, rewards, strict=True) for s in (1, -1)
    )
    expected = softmax(-np.where(is_own, costs.min(axis=0), costs), axis=0)
    assert_allclose(found[:, 10:-10], np.where(labels, expected, 0)[:, 10:-10], atol=1e-3)
    assert_array_equal(numbers[found.argmax(axis=0)][labels > 0], labels[labels > 0])


@pytest.mark.parametrize(
    ("values", "after", "expected"),
    [
        ([0.3, 0.7], 3, [1, 3]),
        ([0.2, 0.4, 0.9], 3, [1, 1, 3]),
        ([0.2, 0.4, 0.6, 0.8], 3, [2, 2, 2, 2]),  # too wide for a rim
        ([1.5], 3, [2]),  # no mixture of its sides
        ([0.5], 1, [2]),  # a line within one class
    ],
)
def test_only_thin_mixed_rims_are_given_back(values, after, expected):
    labels = np.array([1] * 6 + [2] * len(values) + [after] * 6, "u1")
    features, found = np.array([[0] * 6 + values + [1] * 6], "f4"), labels.copy()
    limits, shares = np.array([9, 9, 0.3, 9], "f4"), np.array([0, 0.5, 0.02, 0.48], "f4")
    potts.give_back_rims(labels, features, np.array([1]), limits, shares, found)
    assert found.tolist() == [1] * 6 + expected + [after] * 6

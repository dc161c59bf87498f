import numpy as np
import pytest

import napari_clusterseg as cs
from napari_clusterseg.clustering.competitive import Competition
from napari_clusterseg.clustering.points import WeightedPoints

from phantoms import S, T, blobs, clicks, dice, discs, greys, noisy, scratch, three_greys

METHOD = cs.CompetitiveAgglomeration()


@pytest.mark.parametrize("sigma", [0, 0.03, 0.08])
def test_the_three_greys_are_three_classes_with_seeds_and_without(sigma):
    image, truth = three_greys(sigma)
    for method, seeds in ((METHOD, None), (METHOD, clicks(truth)), (METHOD.published(), clicks(truth))):
        labels = cs.segment(image, method, seeds=seeds).labels
        assert labels.max() == 3
        assert (labels == truth).mean() > (0.985 if method.refine else 0.9)


def test_plain_competition_keeps_too_many_clusters_as_the_paper_says():
    assert cs.segment(three_greys(0.03)[0], METHOD.published()).n_classes > 3


def test_no_competition_is_fuzzy_c_means():
    points = WeightedPoints.of(np.random.default_rng(0).normal(size=(2, 200)) + 4 * np.arange(200) % 3)
    start = expected = points.kmeans_plus_plus(3).astype(float) + 0.01
    for _ in range(5):
        closeness = 1 / ((points.features.T[:, None] - expected) ** 2).sum(2)
        weights = (closeness / closeness.sum(1, keepdims=True)) ** 2
        expected = weights.T @ points.features.T / weights.sum(0)[:, None]
    np.testing.assert_allclose(Competition(0, 5, 0).run(points, start).centres, expected, atol=1e-4)


def test_seeds_keep_their_numbers_and_those_outside_are_noted():
    result = cs.segment(S, METHOD, seeds=cs.Seeds([(5, 5), (5, 25), (-1, 5), (5, 99)], [7, 3, 3, 7]))
    np.testing.assert_array_equal(result.labels, np.where(T == 1, 7, 3))
    assert "2 of the seeds lay outside" in result.notes[0]


@pytest.mark.parametrize(
    "seeds", [cs.Seeds([(40, 50)], ["cell"]), cs.Seeds([(40, 50), (100, 100)], ["cell", "the rest"])]
)
def test_one_click_finds_a_rare_disc(seeds):
    disc = discs((128, 128), [(40, 50)], 10)
    result = cs.segment(noisy(0.2 + 0.5 * disc, 0.06), METHOD, seeds=seeds)
    assert result.model.names == {1: "cell", 2: "the rest"}
    assert dice(2 - disc, result.labels) > 0.97 and result.labels[40, 50] == 1


def test_a_class_may_have_two_looks():
    bands = np.tile(np.repeat([1, 2, 3, 1, 2, 3], 24), (96, 1))
    truth, seeds = 1 + (bands == 2), clicks(bands, 3)
    labels = cs.segment(noisy(0.3 * bands, 0.04), METHOD, seeds=np.where(seeds, truth, 0)).labels
    assert (labels == truth).mean() > 0.96


def test_a_wrong_click_is_pointed_out_and_costs_little():
    image, truth = greys(3, 20)
    seeds = clicks(truth)
    place = tuple(np.argwhere(clicks(truth, seed=9) == 3)[0])
    seeds[place] = 1
    result = cs.segment(image, METHOD, seeds=seeds)
    assert result.points["doubtful seeds"].tolist() == [list(place)]
    assert result.labels[place] == 1
    assert dice(truth, result.labels) > dice(truth, cs.segment(image, METHOD, seeds=clicks(truth)).labels) - 0.01


def test_seeds_find_texture_and_the_few_channels_that_matter():
    image, wound = scratch(60)
    assert (cs.segment(image, METHOD, seeds=clicks(wound + 1)).labels == wound + 1).mean() > 0.93
    truth, image = three_greys(0)[1], noisy(np.zeros((128, 128, 30)), 1)
    image[..., 0] += 1.5 * (truth == 1)
    image[..., 1] += 1.5 * (truth == 2)
    image[..., 2:10] += np.stack([blobs(2, seed=seed) for seed in range(8)], axis=-1)
    assert dice(truth, cs.segment(image, METHOD, axes="yxc", seeds=clicks(truth)).labels) > 0.93


def test_seeds_on_one_frame_serve_all_and_memberships_sum_to_one():
    image, truth = greys(3, 10)
    seeds = np.stack([clicks(truth), 0 * truth])
    result = cs.segment(np.stack([image, image.T]), METHOD, axes="tyx", seeds=seeds)
    assert (result.labels[1] == truth.T).mean() > 0.95
    np.testing.assert_allclose(result.maps["memberships"].sum(axis=0), 1, atol=1e-5)


def test_pooled_seeds_agree_by_name():
    seeds = [cs.Seeds([(5, 5), (5, 25)], ["dark", "bright"]), cs.Seeds([(5, 25), (5, 5)], ["bright", "dark"])]
    model = cs.fit([noisy(S, 5), noisy(S, 5, 1)], METHOD, seeds=seeds)
    assert model.names == {1: "dark", 2: "bright"}
    np.testing.assert_array_equal(cs.segment(S, model, seeds=seeds[1]).labels, T)


def test_every_one_of_many_seeded_classes_is_kept():
    truth = np.repeat(np.arange(1, 121), 40).reshape(120, 40).astype("u1")
    image = np.random.default_rng(0).normal(10.0 * truth, 1)
    assert cs.segment(image, cs.CompetitiveAgglomeration(), seeds=truth).n_classes == 120

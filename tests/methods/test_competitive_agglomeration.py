import numpy as np
import pytest
from scipy import ndimage

import napari_clusterseg as cs
from napari_clusterseg.clustering.competitive import Competition
from napari_clusterseg.clustering.kernel_ridge import likeness
from napari_clusterseg.clustering.points import WeightedPoints
from napari_clusterseg.engine.run import prepare
from napari_clusterseg.features.sampling import seed_sample
from napari_clusterseg.methods.seeded import Examples, learn_classifier
from napari_clusterseg.tiling.masked_image import MaskedImage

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
    assert dice(truth, result.labels) > dice(truth, cs.segment(image, METHOD, seeds=clicks(truth)).labels) - 0.02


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


def hard(seed, side=128):
    """Two classes that differ a little in brightness and a little in grain, over clutter; and their truth."""
    rng, truth = np.random.default_rng(seed), blobs(2, (side, side), seed)
    clutter, grain = (ndimage.gaussian_filter(rng.normal(size=truth.shape), size) for size in (5, 1))
    return noisy(100 + 12 * truth + 10 * clutter / clutter.std() + 4 * truth * grain / grain.std(), 4, seed), truth


def accuracy(image, truth, seeds, method=METHOD):
    return (cs.segment(image, method, seeds=seeds).labels == truth).mean()


def test_more_seeds_never_make_it_worse():
    means = [
        np.mean([accuracy(image, truth, clicks(truth, each)) for image, truth in map(hard, range(5))])
        for each in (2, 5, 20, 100, 500, 2000)
    ]
    assert means == sorted(means) and means[-1] > 0.97


def test_clicks_on_the_widest_error_mend_it_and_spare_the_rest():
    image, truth = hard(0)
    seeds = clicks(truth)
    first = before = cs.segment(image, METHOD, seeds=seeds).labels
    for _ in range(15):
        depth = ndimage.distance_transform_edt(np.pad(before != truth, 1))[1:-1, 1:-1]
        seeds.flat[depth.argmax()] = truth.flat[depth.argmax()]
        after = cs.segment(image, METHOD, seeds=seeds).labels
        assert (after == truth)[discs(truth.shape, [np.unravel_index(depth.argmax(), depth.shape)], 2)].mean() > 0.5
        before = after
    assert (after != truth).mean() < 0.7 * (first != truth).mean()
    assert (after == truth)[first == truth].mean() > 0.9


def test_the_suggested_click_beats_a_random_one():
    gains = []
    for seed in range(4):
        image, truth = hard(seed)
        suggested, random = clicks(truth, 2), clicks(truth, 2)
        for _ in range(10):
            place = cs.segment(image, METHOD, seeds=suggested).next_click()
            suggested[place] = truth[place]
        places = np.random.default_rng(seed).integers(truth.size, size=10)
        random.flat[places] = truth.flat[places]
        gains.append(accuracy(image, truth, suggested) - accuracy(image, truth, random))
    assert np.mean(gains) > 0


def test_a_model_carries_appearance_alone_and_the_same_seeds_repeat_the_result():
    image, truth = hard(1)
    seeds = clicks(truth, 200)
    result = cs.segment(image, METHOD, seeds=seeds)
    model = cs.Model.from_json(result.model.to_json())
    alone = cs.segment(image, model).labels
    np.testing.assert_array_equal(result.model_alone().labels, alone)
    np.testing.assert_array_equal(cs.segment(image, model, seeds=seeds).labels, result.labels)
    assert (result.labels == truth).mean() > (alone == truth).mean()
    movie = cs.segment(np.stack([image, image]), model, axes="tyx", seeds=np.stack([seeds, 0 * seeds]))
    np.testing.assert_array_equal(movie.labels, [result.labels, alone])


def test_every_pixel_may_be_a_seed_and_the_model_stays_small():
    image, truth = hard(2, 400)
    result = cs.segment(image, METHOD, seeds=truth)
    np.testing.assert_array_equal(result.labels, truth)
    assert len(result.model.to_json()) < 300_000 and (result.model_alone().labels == truth).mean() > 0.8


def test_a_class_too_rare_for_the_sample_still_wins_its_own_seeds():
    rng, levels, numbers = np.random.default_rng(0), np.array([0, 10, 10.3]), np.repeat([1, 2, 3], 8)
    image = rng.normal(levels[rng.integers(2, size=4000)], 0.05)[:, None]
    examples = Examples(rng.normal(levels[numbers - 1], 0.05)[:, None], numbers, np.ones(24))
    learnt = learn_classifier(examples, image, np.ones(1), METHOD.contest, rarity=1).classifier
    scores = likeness((examples.features - learnt.means) * learnt.scales, learnt.centres) @ learnt.weights
    assert ((scores + learnt.biases).argmax(axis=1) == 2)[numbers == 3].all()


def test_a_class_with_few_seeds_among_many_of_a_like_class_is_in_the_model():
    rng, numbers = np.random.default_rng(0), np.repeat([1, 2], [8, 40])
    image = rng.normal(np.array([0, 10])[rng.integers(2, size=4000)], 0.2)[:, None]
    examples = Examples(rng.normal(np.where(numbers == 1, 10.15, 10), 0.2)[:, None], numbers, np.ones(48))
    learnt = learn_classifier(examples, image, np.ones(1), METHOD.contest, rarity=1).classifier
    scores = likeness((examples.features - learnt.means) * learnt.scales, learnt.centres) @ learnt.weights
    assert ((scores + learnt.biases).argmax(axis=1) == 0)[numbers == 1].mean() >= 0.5


def test_an_unusual_seed_is_learnt_from():
    truth = blobs(3, shares=(5, 5, 1))
    seeds = np.where(truth < 3, clicks(truth), 0)
    seeds[np.unravel_index(ndimage.distance_transform_edt(truth == 3).argmax(), truth.shape)] = 1
    result = cs.segment(noisy(60 * truth, 5), METHOD, seeds=seeds)
    assert not len(result.points["doubtful seeds"]) and (result.model_alone().labels == 1)[truth == 3].mean() > 0.7


def test_the_survivors_are_what_the_classifier_stands_on():
    image, truth = greys(3, 3)
    result = cs.segment(image, METHOD, seeds=clicks(truth, 30))
    initial, surviving, _ = result.stages.values()
    assert initial.max() > surviving.max() and surviving.max() <= len(result.model.classifier.centres)
    assert (result.labels == truth).mean() > 0.99


@pytest.mark.parametrize("hidden", [1, 2, 4])
def test_a_class_that_nobody_seeded_is_found(hidden):
    image, truth = greys(4, 8)
    seeds = np.where(truth == hidden, 0, clicks(truth))
    assert (cs.segment(image, METHOD.replace(n_classes=4), seeds=seeds).labels == truth).mean() > 0.97


def test_a_rare_middle_grey_does_not_take_the_borders():
    truth = 2 * blobs(2, (256, 256), size=10) - 1
    truth[discs(truth.shape, [(40, 50), (120, 200), (210, 90)], 6)] = 2
    rare = cs.segment(noisy(ndimage.gaussian_filter(60.0 * truth, 0.7), 8), METHOD, seeds=clicks(truth)).labels == 2
    assert dice(1 + (truth == 2), 1 + rare) > 0.92


@pytest.mark.parametrize("shape", [(100, 140), (30, 100, 140)])
def test_connected_gives_the_one_that_was_clicked(shape):
    middle = tuple(length // 2 for length in shape[:-1])
    one, other = (discs(shape, [(*middle, x)], 13) for x in (40, 72))
    neck = np.zeros(shape, bool)
    neck[(*middle, slice(40, 72))] = True
    seeds = clicks(1 + one) * ~(other | neck & ~one)
    labels = cs.segment(noisy(100 + 80 * (one | other | neck), 8), METHOD.replace(connected=True), seeds=seeds).labels
    assert dice(1 + one, labels) > 0.97 and labels.min() == 1


def test_seeds_of_merged_classes_join_what_they_joined_before():
    shape = (96, 128)
    truth = 1 + discs(shape, [(24, 30), (70, 30)], 13) + 2 * discs(shape, [(24, 90), (70, 90)], 13)
    image, seeds = noisy(60 * truth, 5), clicks(np.where((truth > 1) & (np.arange(96)[:, None] > 48), 0, truth))
    merged = cs.segment(image, METHOD.replace(connected=True), seeds=seeds).with_names({2: "cell", 3: "cell"})
    again = cs.segment(image, merged.model, seeds=seeds.clip(0, 2))
    assert (merged.labels[70, 90], merged.labels[24, 90]) == (1, 2)
    np.testing.assert_array_equal(again.labels, merged.labels)


def test_a_new_part_never_takes_a_name_that_is_in_use():
    parts = cs.segment(greys(3, 5)[0], METHOD.replace(n_classes=2)).with_names({1: "class 3"}).split(2)
    assert parts.with_names({2: "other"}).n_classes == 3


def test_any_result_can_be_corrected_without_losing_what_was_right():
    image, truth = greys(3, 8)
    image[:30, :30], truth[:30, :30] = noisy(np.full((30, 30), 110), 8), 3
    first = cs.segment(image, cs.IncompleteKMeans(n_classes=3))
    seeds = cs.Seeds([(8, 8), (22, 22), (8, 22), (22, 8)], [3] * 4)
    labels = prepare(MaskedImage.of(image), METHOD, seeds, cs.Job(), start=first.model).labels
    assert (first.labels[:30, :30] == 3).mean() < 0.1 < 0.8 < (labels[:30, :30] == 3).mean()
    assert (labels == truth)[60:].mean() > 0.97


def test_seeds_on_other_images_count():
    (image, truth), (other, other_truth) = greys(3, 10), greys(3, 10, seed=1)
    others = [(MaskedImage.of(other), clicks(other_truth), None)]
    result = prepare(MaskedImage.of(image), METHOD, None, cs.Job(), others=others)
    assert (result.labels == truth).mean() > 0.97
    sample = cs.segment(image, METHOD, seeds=clicks(truth)).feature_sample()
    assert sample.points.shape[1] == 2 and sorted(sample.centres) == [1, 2, 3] and len(sample.seeds) == 15


def test_a_large_image_is_sampled_in_cells(monkeypatch):
    monkeypatch.setattr(seed_sample, "MOST_BYTES", 1)
    image, truth = greys(3, 15, shape=(300, 400))
    assert accuracy(image, truth, clicks(truth)) > 0.97

"""Awkward but ordinary input, for every method."""

import numpy as np
import pytest
from skimage.measure import label

import napari_clusterseg as cs

from phantoms import S, T, dice, greys, noisy

FORMS = {
    "float32": lambda a: a.astype("f4"),
    "float16": lambda a: a.astype("f2"),
    "bool": lambda a: a > 99,
    "unit": lambda a: a / 255,
    "uint16": lambda a: a.astype("u2") * 257,
    "int64": lambda a: a.astype("i8") * 5 - 1024,
    "tiny": lambda a: a * 1e-30,
    "offset": lambda a: a + 1e12,
    "big-endian": lambda a: a.astype(">u2"),
    "read-only": lambda a: np.broadcast_to(a, a.shape),
    "fortran": np.asfortranarray,
    "strided": lambda a: np.repeat(a, 2, axis=1)[::-1, ::2],
}


@pytest.mark.parametrize("noise", [0, 8])
def test_type_range_and_layout_play_no_part(kind, noise):
    for name, form in FORMS.items():
        image = form(noisy(S + 30, noise).astype("u1"))
        before = image.copy()
        labels = cs.segment(image, kind()).labels
        np.testing.assert_array_equal(labels, T, err_msg=name)
        np.testing.assert_array_equal(image, before)
        assert labels.dtype == np.uint8


@pytest.mark.parametrize("noise", [0, 8])
def test_values_that_are_not_finite_get_zero_in_every_stage(kind, noise):
    image, expected = noisy(S, noise), T.copy()
    image[3, 3], image[20, 20], expected[3, 3], expected[20, 20] = np.nan, np.inf, 0, 0
    result = cs.segment(image, kind())
    np.testing.assert_array_equal(result.labels, expected)
    assert all(stage[3, 3] == stage[20, 20] == 0 for stage in result.stages.values())
    assert 0 == result.confidence[3, 3] <= result.confidence.min() <= 0.5 < result.confidence.max() <= 1


@pytest.mark.parametrize("count", [2, None])
@pytest.mark.parametrize("place", [(4, 4), (5, 21)])
def test_a_hot_pixel_leaves_the_halves_apart(kind, count, place):
    image = S.astype("u2")
    image[place] = 65535
    assert (cs.segment(image, kind(n_classes=count)).labels != T).sum() <= 1


def test_three_bands_are_three_classes(kind):
    truth = np.tile(np.repeat([1, 2, 3], 12), (30, 1))
    np.testing.assert_array_equal(cs.segment(np.array([0, 100, 30000, 65000], "u2")[truth], kind()).labels, truth)


@pytest.mark.parametrize(
    "image", [np.full((20, 20), 7), np.zeros((1, 1)), np.zeros((9, 9, 3)), noisy(np.zeros((90, 90)), 1)]
)
def test_blank_images_and_noise_are_one_class(kind, image):
    assert (cs.segment(image, kind()).labels == 1).all()


def test_few_distinct_values_are_each_a_class(kind):
    truth = T.copy()
    truth[5, 5], truth[9:11] = 4, 3
    result = cs.segment(np.array([0, 1, 1 + 1e-12, 2, 1e9])[truth], kind(n_classes=6))
    np.testing.assert_array_equal(result.labels, truth)
    assert "only 4" in result.notes[-1]


def test_too_few_iterations_give_labels_and_a_note(kind):
    result = cs.segment(greys()[0], kind(n_classes=4, max_iterations=1))
    assert result.labels.min() >= 1
    assert any("did not converge" in note for note in result.notes)


def test_threads_play_no_part(kind, monkeypatch):
    image, found = noisy(np.tile(S, (20, 24)), 50), []
    for threads in "12":
        monkeypatch.setenv("NUMBA_NUM_THREADS", threads)
        found.append(list(cs.segment(image, kind()).stages.values()))
    np.testing.assert_array_equal(*found)


@pytest.mark.parametrize("noise", [0, 8])
def test_axes_say_what_a_stack_is(kind, noise):
    stack = noisy(np.stack([S, S.T]), noise)
    assert dice(T + 2 * T.T, cs.segment(stack, kind(), axes="cyx").labels) > 0.995
    assert dice(np.stack([T, T.T]), cs.segment(stack, kind(), axes="zyx").labels) > 0.97


def test_alpha_is_no_feature_but_a_fourth_channel_is(kind):
    alpha = np.where(S.T > 99, 255, 60).astype("u1")
    alpha[0] = 0
    data = np.dstack([S, S, S, alpha])
    np.testing.assert_array_equal(
        cs.segment(cs.Image(data, "yxc", colour=True, alpha=True), kind()).labels, T * (alpha > 0)
    )
    assert cs.segment(noisy(np.dstack([S, S, S, S.T]), 5), kind()).labels.max() == 4


@pytest.mark.parametrize("noise", [0, 8])
def test_frames_share_one_model(kind, noise):
    truth = 1 + (np.arange(32) >= np.linspace(2, 32, 10)[:, None, None]) * np.ones((32, 1), int)
    np.testing.assert_array_equal(cs.segment(noisy(truth * 190, noise), kind(), axes="tyx").labels, truth)


def test_nothing_outside_the_mask_matters(kind):
    (image, truth), mask = greys(3), np.zeros((128, 128), bool)
    mask[5:60, 5:120] = mask[70:120, 20:100] = True
    labels = cs.segment(image, kind(), mask=mask).labels
    np.testing.assert_array_equal(labels, cs.segment(np.where(mask, image, 1e6 * image), kind(), mask=mask).labels)
    assert not labels[~mask].any()
    assert dice(truth[mask], labels[mask]) > 0.97


def test_no_region_spans_two_islands(regional):
    mask = np.ones(S.shape, bool)
    mask[14:17] = False
    result = cs.segment(S, regional(connected=True, n_classes=1), mask=mask)
    assert result.labels.max() == label(result.labels).max() == 2
    assert "separate parts" in result.notes[-1]


@pytest.mark.parametrize("sigma", [10, 20])
def test_noisy_greys_are_found_and_counted(kind, sigma):
    image, truth = greys(4, sigma, size=12)
    assert (cs.segment(image, kind()).labels == truth).mean() > 0.975


def test_volumes_and_many_channels(kind):
    volume, truth = greys(3, 12, shape=(20, 48, 48), size=(3, 6, 6))
    assert dice(truth, cs.segment(volume, kind(n_classes=3), spacing=(2, 1, 1)).labels) > 0.97
    truth = greys(5)[1]
    image = noisy(np.random.default_rng(0).normal(size=(6, 30))[truth], 1.5)
    assert dice(truth, cs.segment(image, kind(n_classes=5), axes="yxc").labels) > 0.96


@pytest.mark.parametrize(
    "image",
    [noisy(np.tile(np.linspace(100, 200, 120), (90, 1)), 2), np.tile(np.repeat([10, 11, 12, 200], 16), (64, 1))],
    ids=["ramp", "four values"],
)
@pytest.mark.parametrize(("first", "second"), [(None, 4), (2, 4), (4, None)])
def test_a_recut_equals_a_new_run_where_the_count_changes_the_features(kind, image, first, second):
    expected = cs.segment(image, kind(n_classes=second)).labels
    np.testing.assert_array_equal(cs.segment(image, kind(n_classes=first)).recut(second).labels, expected)


def test_a_mask_is_laid_on_by_its_own_axes():
    cube = np.stack([S] * 32)
    labels = cs.segment(cube, cs.IncompleteKMeans(), mask=cs.Image(np.where(cube.T > 99, 1, np.nan), "xyz")).labels
    np.testing.assert_array_equal(labels, cube > 99)

"""The ways in which clustering raw values fails, for every method."""

import numpy as np
import pytest
from scipy import ndimage
from skimage import data

import napari_clusterseg as cs

from phantoms import S, T, blobs, clicks, counted, dice, discs, greys, noisy, scratch, vessels

BOARD = 1 + (np.indices((192, 192)) // 24).sum(0) % 2
LIGHT = np.linspace(0.5, 1.5, 192)


@pytest.mark.parametrize("count", [2, None])
def test_shading_is_evened_out_and_shown(kind, count):
    result = cs.segment(noisy((50 + 50 * BOARD) * LIGHT, 5), kind(n_classes=count))
    assert (result.labels == BOARD).mean() > 0.98
    assert np.abs(result.maps["shading"] - LIGHT).mean() < 0.03


def test_a_model_finds_new_shading_but_a_dim_field_stays_dim():
    model = cs.fit([noisy((50 + 50 * BOARD) * LIGHT, 5)], cs.IncompleteKMeans(n_classes=2))
    assert (cs.segment(noisy((50 + 50 * BOARD) * LIGHT[::-1, None], 5), model).labels == BOARD).mean() > 0.98
    assert (cs.segment(noisy((25 + 25 * BOARD) * LIGHT, 3), model).labels == 1).all()


@pytest.mark.parametrize("image", [noisy(np.kron(S, np.ones((5, 5))) + 400, 30), greys()[0]], ids=["halves", "blobs"])
def test_even_light_is_left_alone(image):
    assert "shading" not in cs.segment(image, cs.IncompleteKMeans()).maps


def test_a_ramp_can_still_be_cut_into_bands(kind):
    labels = cs.segment(noisy(np.tile(np.linspace(100, 200, 120), (90, 1)), 2), kind(n_classes=3)).labels
    assert [np.median(labels[:, column]) for column in (5, 60, 115)] == [1, 2, 3]


def test_signal_that_fades_with_depth(kind):
    truth = blobs(2, (40, 48, 48), shares=(3, 1), size=3)
    image = noisy(np.where(truth == 2, 1000, 150) * np.exp(-np.arange(40) / 22)[:, None, None], 8)
    assert dice(truth, cs.segment(image, kind(n_classes=2)).labels) > 0.95


def test_bleaching_is_corrected_only_when_asked():
    movie = noisy((S + 60.0) * np.geomspace(1, 0.25, 8)[:, None, None], 2)
    assert (cs.segment(movie, cs.IncompleteKMeans(n_classes=2, bleaching=True), axes="tyx").labels == T).all()
    assert (cs.segment(movie, cs.IncompleteKMeans(n_classes=2), axes="tyx").labels[-1] == 1).all()


def test_three_classes_are_brown_blue_and_background(kind):
    image = data.immunohistochemistry()
    labels = cs.segment(image, kind(n_classes=3)).labels
    brown, blue, background = (image[labels == number].mean(axis=0) for number in (1, 2, 3))
    assert brown[0] > brown[2] + 40 and blue[2] > blue[0] + 5 and background.min() > 200


def test_texture_parts_regions_of_the_same_mean(kind):
    image, wound = scratch(60)
    result = cs.segment(image, kind())
    assert "texture" in result.notes[0]
    assert (result.labels == 2 - wound).mean() > 0.94


def test_a_closing_wound_is_followed():
    frames, wounds = zip(*(scratch(gap, seed, 128) for seed, gap in enumerate(np.linspace(70, -15, 100))), strict=True)
    found = (cs.segment(np.stack(frames), cs.IncompleteKMeans(), axes="tyx").labels == 1).mean(axis=(1, 2))
    np.testing.assert_allclose(found, np.mean(wounds, axis=(1, 2)), atol=0.09)
    assert found[85:].max() < 0.01


def test_thin_structures_on_an_uneven_background(kind):
    image, lines = vessels()
    result = cs.segment(image, kind(n_classes=2))
    assert any("thin structures" in note for note in result.notes)
    assert dice(lines + 1, result.labels) > 0.85


def test_a_dim_marker_counts_and_a_channel_of_noise_does_not(kind):
    bright, dim = blobs(2, seed=1), blobs(2, seed=2)
    image = np.stack([noisy(3000 * bright, 200), noisy(10 * dim, 1, 1), noisy(0 * dim, 9000, 2)])
    assert dice(2 * bright + dim, cs.segment(image, kind(n_classes=4), axes="cyx").labels) > 0.95


@pytest.mark.parametrize(
    "levels", [np.geomspace(150, 3000, 25), np.resize([200, 3000, 3000], 25)], ids=["range", "two"]
)
def test_dim_nuclei_are_not_lost_beside_bright_ones(kind, levels):
    centres = 20 + 40 * np.array(list(np.ndindex(5, 5)))
    clean = sum(level * discs((200, 200), [centre], 9) for level, centre in zip(levels, centres, strict=True))
    labels = cs.segment(noisy(100 + ndimage.gaussian_filter(clean, 0.7), 10), kind(n_classes=2)).labels
    assert (labels[tuple(centres.T)] == 2).all()
    assert dice(1 + (clean > 0), labels) > 0.85


def test_the_count_is_right_on_nine_images_in_ten():
    right = [
        cs.fit([image], cs.IncompleteKMeans()).n_classes == count for image, count in map(counted, range(500, 542))
    ]
    assert np.mean(right) >= 0.9


def test_blurred_noise_and_a_vignetted_blank_are_one_class():
    blank = noisy(200 * (1 - 0.3 * np.hypot(*np.indices((128, 128)) / 64 - 1) ** 2), 3)
    for image in (ndimage.gaussian_filter(noisy(np.zeros((200, 200)), 1), 1.5), blank):
        assert cs.segment(image, cs.IncompleteKMeans()).n_classes == 1


@pytest.mark.parametrize("plane", range(6))
def test_a_class_in_one_plane_of_a_thin_stack_is_seen(plane):
    truth = np.zeros((6, 96, 96), bool)
    truth[plane, 10:60, 10:60] = True
    labels = cs.segment(noisy(100 + 100 * truth, 5), cs.IncompleteKMeans(n_classes=2), spacing=(5, 1, 1)).labels
    assert ((labels == 2) == truth).mean() > 0.995


@pytest.mark.parametrize("shape", [(50, 50), (1000, 1000), (6, 64, 64)])
def test_a_mask_on_the_last_row_or_plane_is_enough(shape):
    mask = np.zeros(shape, bool)
    mask[-1] = True
    assert cs.segment(noisy(np.zeros(shape), 5), cs.IncompleteKMeans(n_classes=2), mask=mask).n_classes == 2


def test_what_lies_beside_a_thin_mask_plays_no_part():
    image, mask = noisy(100 + 100 * np.tri(200), 5), np.arange(200)[:, None] % 4 == np.zeros(200)
    a, b = (cs.segment(data, cs.IncompleteKMeans(), mask=mask) for data in (image, image * mask))
    assert a.n_classes > 1 and (a.labels == b.labels).all()


def test_a_constant_channel_does_not_stop_shading():
    truth = blobs(3, (200, 200))
    lit = noisy(60 * truth * np.linspace(0.5, 1.5, 200), 2)
    image = np.dstack([lit, lit, lit, np.full_like(lit, 255)])
    evened, plain = (cs.segment(image, cs.IncompleteKMeans(n_classes=3, shading=how)) for how in ("auto", "off"))
    assert dice(truth, evened.labels) > dice(truth, plain.labels) + 0.2


@pytest.mark.parametrize("options", [{}, {"refine": False}])
def test_mean_shift_filters_the_channels_that_count(options):
    truth = blobs(3, (128, 128))
    image = noisy(np.dstack([0 * truth] * 4 + [60 * truth]), 4)
    method = cs.MeanShiftWard(n_classes=3, channel_weights=(0, 0, 0, 0, 1), **options)
    assert dice(truth, cs.segment(image, method, axes="yxc").labels) > 0.97


def test_a_channel_of_no_weight_is_left_out_of_texture_and_seeds():
    truth = blobs(2, (128, 128), size=12)
    grain = 100 + noisy(np.zeros(truth.shape), 20) * (truth == 1)
    flat = [noisy(np.full(truth.shape, 100.0), 1)] * 4
    for method, seeds in (
        (cs.IncompleteKMeans(differ_by="texture"), None),
        (cs.CompetitiveAgglomeration(), clicks(truth)),
    ):
        weighted = method.replace(n_classes=2, channel_weights=(0, 1, 1, 1, 1))
        a, b = (cs.segment(np.dstack([first, *flat]), weighted, axes="yxc", seeds=seeds) for first in (grain, grain.T))
        assert (a.labels == b.labels).mean() > 0.99

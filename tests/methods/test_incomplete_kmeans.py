import numpy as np
import pytest

import napari_clusterseg as cs
from napari_clusterseg.features.sampling import patch_sample
from napari_clusterseg.features.sampling.patch_batch import PatchBatch
from napari_clusterseg.features.tile import FeatureTile
from napari_clusterseg.methods.incomplete_kmeans import radii, window_vote
from napari_clusterseg.tiling.masked_image import MaskedImage

from phantoms import blobs, dice, discs, greys, noisy, thin_lines


@pytest.mark.parametrize(
    ("rule", "expected"), [("nearest", (5, 5, 15)), ("mean", (12.5, 10, 17.5)), ("overall", [40 / 3] * 3)]
)
def test_radius_rules(rule, expected):
    np.testing.assert_allclose(radii(np.array([[0.0], [10], [40]]), rule), expected)


@pytest.mark.parametrize(("rows", "columns", "left"), [(3, 40, 0), (4, 40, 160), (5, 5, 0), (6, 6, 16), (7, 7, 37)])
def test_the_window_vote_erases_what_the_paper_says(rows, columns, left):
    labels = np.ones((40, 40), "u1")
    labels[15 : 15 + rows, 20 - columns // 2 :][:, :columns] = 2
    masked = MaskedImage.of(labels)
    batch = PatchBatch.around(masked.whole(), (0, 4, 4), masked)
    voted = window_vote(batch.pixels.ravel() * batch.in_image(), FeatureTile(batch, np.empty(0), None, 0), 2)
    assert (batch.core(voted) == 2).sum() == left


@pytest.mark.parametrize("rule", ["nearest", "mean", "overall"])
def test_the_published_method_leaves_pixels_undecided_and_then_decides_them(rule):
    image, truth = greys(4, 12, size=12)
    incomplete, completed, final = cs.segment(
        image, cs.IncompleteKMeans.published(n_classes=4, radius_rule=rule)
    ).stages.values()
    assert 0 < (incomplete == 0).mean() < 0.9
    assert dice(truth, final) > max(0.9, dice(truth, completed))


def test_decided_pixels_are_never_overturned():
    incomplete, completed, final = cs.segment(greys(4, 20)[0], cs.IncompleteKMeans()).stages.values()
    decided = incomplete > 0
    assert 0 < decided.mean() < 1
    assert (incomplete[decided] == completed[decided]).all() and (incomplete[decided] == final[decided]).all()
    assert completed.min() == 1 and (completed != final).any()


@pytest.mark.parametrize("count", [2, None])
def test_thin_lines_and_dots_survive(count):
    truth = thin_lines()
    labels = cs.segment(noisy(100 * truth, 15), cs.IncompleteKMeans(n_classes=count)).labels
    assert (labels[truth == 2] == 2).mean() > 0.98
    assert (labels == truth).mean() > 0.995


def test_small_classes_beside_a_dominant_background():
    truth = blobs(4, (256, 256), shares=(97, 1, 1, 1))
    assert dice(truth, cs.segment(noisy(50 * truth, 12), cs.IncompleteKMeans(n_classes=4)).labels) > 0.98


@pytest.mark.parametrize("count", [2, None])
def test_objects_that_fill_a_two_thousandth_are_found(count):
    spots = discs((1000, 1000), np.random.default_rng(0).integers(9, 990, (10, 2)), 4)
    assert dice(spots + 1, cs.segment(noisy(100 + 100 * spots, 10), cs.IncompleteKMeans(n_classes=count)).labels) > 0.95


def test_hot_pixels_and_colours_with_red_grey_and_black():
    image, truth = greys(4, 15, shape=(256, 256), size=12)
    image.flat[::5003] = 65535
    assert dice(truth, cs.segment(image, cs.IncompleteKMeans(n_classes=4)).labels) > 0.99
    colours, truth = (
        np.array([[0, 0, 0], [200, 30, 30], [128, 128, 128], [15, 15, 15], [40, 160, 60], [60, 70, 200]]),
        blobs(5),
    )
    assert (
        dice(truth, cs.segment(noisy(colours[truth], 30).clip(0, 255), cs.IncompleteKMeans(n_classes=5)).labels) > 0.98
    )


@pytest.mark.parametrize("gain", [0.5, 300])
def test_gain_and_offset_leave_labels_alone(gain):
    image = greys()[0].astype(float)
    a, b = (cs.segment(values, cs.IncompleteKMeans(n_classes=4)).labels for values in (image, gain * image - 1000))
    assert (a == b).mean() > 0.999


def test_one_pixel_of_a_large_label_image_is_a_class(monkeypatch):
    monkeypatch.setattr(patch_sample, "MOST_PIXELS", 2**16)
    image = np.kron(np.eye(2, dtype="u1"), np.ones((500, 500), "u1"))
    image[777, 3] = 9
    np.testing.assert_array_equal(cs.segment(image, cs.IncompleteKMeans()).labels, image.clip(0, 2) + 1)

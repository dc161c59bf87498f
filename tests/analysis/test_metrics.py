from itertools import permutations

import numpy as np
import pytest
from skimage.metrics import variation_of_information
from sklearn.metrics import normalized_mutual_info_score, rand_score

from napari_clusterseg import metrics

from phantoms import S, T, blobs, dice


@pytest.mark.parametrize("seed", range(4))
def test_scores_equal_independent_values(seed):
    truth, labels = blobs(3 + seed % 2, (40, 40), seed, size=3), blobs(4 - seed % 2, (40, 40), seed, size=4)
    flat = truth.ravel(), labels.ravel()
    overlaps = [
        max((t & (labels == k)).sum() / (t | (labels == k)).sum() for k in range(1, 5)) * t.mean()
        for t in (truth == c for c in np.unique(truth))
    ]
    expected = {
        metrics.accuracy: max((np.array([0, *order])[labels] == truth).mean() for order in permutations(range(1, 5))),
        metrics.dice: dice(truth, labels),
        metrics.nmi: normalized_mutual_info_score(*flat, average_method="geometric"),
        metrics.probabilistic_rand_index: rand_score(*flat),
        metrics.variation_of_information: variation_of_information(truth, labels).sum(),
        metrics.covering: sum(overlaps),
    }
    for score, value in expected.items():
        assert score(labels, truth) == pytest.approx(value), score.__name__
        assert score(labels, np.stack([truth, labels])) == pytest.approx((value + score(labels, labels)) / 2)


def test_ignored_truth_is_left_out():
    assert metrics.accuracy(T, np.where(T.T == 1, 0, T), ignore=0) == 1
    with pytest.raises(ValueError, match="shape"):
        metrics.dice(T, T[1:])


def test_uniformity_and_contrast_have_the_known_values():
    assert metrics.uniformity(T, S) == 1
    assert metrics.uniformity(T.T, S) == pytest.approx(0)
    assert metrics.contrast(T, np.dstack([S] * 3)) == pytest.approx(190 / 210)
    assert metrics.contrast(np.array([[1, 2, 3, 3]]), np.array([[1, 3, 9, 9]])) == pytest.approx(0.5)

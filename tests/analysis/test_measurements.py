import numpy as np
import pytest

import napari_clusterseg as cs

from phantoms import S, T


def test_classes_have_sizes_fractions_and_means_in_every_frame():
    image = cs.Image(np.stack([np.stack([S] * 4), np.full((4, 32, 32), 10)]), "tzyx", (3, 1, 1), "mm")
    result = cs.segment(image, cs.IncompleteKMeans()).with_names({1: "air", 2: "bone"})
    table = cs.measure(result, image)
    assert table["name"].tolist() == ["air", "bone"] * 2
    assert table["volume_ml"].tolist() == pytest.approx([6.144, 6.144, 12.288, 0])
    assert table["fraction"].tolist() == [0.5, 0.5, 1, 0]
    assert table["mean"].tolist()[:3] == [10, 200, 10] and set(table["unit"]) == {"mm³"}
    assert cs.measure(result, background="air")["fraction"][1] == 1
    with pytest.raises(ValueError, match="no class 'glass'"):
        cs.measure(result, background="glass")


def test_hand_edited_labels_are_measured():
    edited = T.copy()
    edited[0] = 5
    assert cs.measure(edited, S).set_index("class")["pixels"].to_dict() == {1: 496, 2: 496, 5: 32}


def test_sparse_identifiers_are_measured():
    labels = np.where(T == 1, np.uint64(7), np.uint64(2**45))
    assert cs.measure(labels, S).set_index("class")["mean"].to_dict() == {7: 10, 2**45: 200}

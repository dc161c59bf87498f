import dask.array as da
import numpy as np
import pytest

import napari_clusterseg as cs

from phantoms import S, T, blobs, discs, noisy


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


@pytest.mark.parametrize("kind", [np.asarray, da.from_array])
def test_sizes_can_be_weighted_by_probability(kind, small_blocks):
    pixels = noisy(40.0 * blobs(3, (6, 70, 70), size=3), 18)
    result = cs.segment(cs.Image(kind(pixels), "zyx", (2, 1, 1), "mm"), cs.IncompleteKMeans(n_classes=3))
    table, probabilities = cs.measure(result, weighted=True), np.asarray(result.probabilities)
    np.testing.assert_allclose(table["weighted_size"], 2 * probabilities.sum(axis=(1, 2, 3)), rtol=1e-5)
    np.testing.assert_allclose(table["weighted_volume_ml"], table["weighted_size"] / 1000)
    corner = cs.Regions.of_labels(np.broadcast_to(np.arange(70) < 20, pixels.shape))
    table = cs.measure(result, regions=corner, weighted=True)
    np.testing.assert_allclose(table["weighted_size"], 2 * probabilities[..., :20].sum(axis=(1, 2, 3)), rtol=1e-5)
    with pytest.raises(ValueError, match="no probabilities"):
        cs.measure(T, weighted=True)


@pytest.mark.parametrize(("spacing", "kind"), [(None, np.asarray), ((0.5, 0.5), da.from_array)])
def test_what_is_found_at_a_working_resolution_is_given_in_the_images_own_pixels(spacing, kind, tmp_path):
    mask = discs((203, 301), [(60, 70), (140, 220)], 40)
    image = cs.Image(kind(noisy(20 + 100 * mask, 3)), "yx", spacing, spacing and "um")
    result = cs.segment(image, cs.IncompleteKMeans(n_classes=2, resolution=2 if spacing else 4))
    left = cs.Regions.of_polygons([[(-9, -9), (-9, 150), (300, 150), (300, -9)]])
    exact, found = cs.find_objects(mask, 1, image), cs.find_objects(result, 2)
    columns = ["pixels", "size", "x", "y", "equivalent_diameter", "max_x", "integrated"]
    np.testing.assert_allclose(found.table[columns], exact.table[columns], rtol=0.04)
    assert found.table["unit"][0] == exact.table["unit"][0] and np.mean(np.asarray(found.labels) == exact.labels) > 0.98
    assert len(found.cut([(140, 150), (140, 290)]).table) == 3
    row = cs.measure(result, regions=left, weighted=True).iloc[1]
    assert row["pixels"] == pytest.approx(mask.sum() / 2, rel=0.02)
    assert row["weighted_size"] == pytest.approx(row["size"], rel=0.02)
    for outlined in (result, found):
        cs.write(tmp_path / "a.geojson", outlined)
        bounds = cs.read_regions(tmp_path / "a.geojson").shapes[-1].geometry.bounds
        assert bounds[2:] == pytest.approx((261, 181), abs=3)

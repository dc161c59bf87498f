import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import ndimage
from skimage.color import hdx_from_rgb, separate_stains
from skimage.draw import line

import napari_clusterseg as cs
from napari_clusterseg.tiling import tiled_runs

from packs import f1, glowing, pack, stained
from phantoms import discs, noisy, vessels


def found_in(image, **options):
    return cs.find_objects(cs.segment(image, cs.IncompleteKMeans(n_classes=2)), 2, **options)


@pytest.mark.parametrize(
    ("shape", "radius", "count", "spread"),
    [((200, 200), 5, 200, 0.15), ((400, 400), 22, 45, 0.15), ((300, 300), 8, 110, 0.45), ((70, 70, 70), 6, 90, 0.25)],
)
def test_a_pack_of_pores_has_its_count_and_median_diameter(shape, radius, count, spread):
    truth = pack(shape, radius, count, spread)
    found, expected = found_in(glowing(truth)), cs.measure_objects(truth).table
    assert len(found.table) == pytest.approx(len(expected), rel=0.1) and f1(truth, found.labels) > 0.9
    assert found.table["equivalent_diameter"].median() == pytest.approx(
        expected["equivalent_diameter"].median(), rel=0.1
    )


def test_distances_follow_the_spacing():
    truth = pack((72, 80, 80), 8, 45)[::3]
    found = found_in(cs.Image(glowing(truth), "zyx", (1.5, 0.5, 0.5), "um"))
    assert f1(truth, found.labels) > 0.9 and found.diameter == pytest.approx(8, rel=0.2)


def test_nucleoli_are_filled_and_split_nothing():
    y, x = np.mgrid[:240, :240] % 60 - 30
    whole = np.hypot(y, x) < 22
    image = noisy(40 + 150 * (whole & (np.hypot(y, np.abs(x) - 9) > 3.5)), 5)
    assert found_in(image).table["pixels"].tolist() == pytest.approx([whole.sum() / 16] * 16, rel=0.02)


@pytest.mark.parametrize(("shape", "radius", "count"), [((300, 300), 20, 25), ((60, 90, 90), 14, 10)])
def test_mottled_nuclei_are_not_shredded(shape, radius, count):
    truth, patches = pack(shape, radius, count, gap=1.15), ndimage.gaussian_filter(noisy(np.zeros(shape), 1), 2)
    assert f1(truth, cs.find_objects((truth > 0) & (patches > -0.8 * patches.std()), 1).labels) > 0.8


def test_tubes_in_a_volume_stay_whole():
    z, y, x = np.ogrid[:40, :50, :120]
    bent = np.hypot(z - 10, y - 15 - 8 * np.sin(x / 12)) < 3
    short = (np.hypot(z - 30, y - 30) < 4) & (x > 20) & (x < 75)
    assert sorted(cs.find_objects(bent | short, 1).table["pixels"]) == sorted([bent.sum(), short.sum()])


def test_a_masked_spot_is_not_filled():
    disc, mask = discs((50, 50), [(25, 25)], 15), ~discs((50, 50), [(25, 25)], 2)
    labels = cs.find_objects(cs.segment(20 + 100 * disc, cs.IncompleteKMeans(), mask=mask), 2).labels
    np.testing.assert_array_equal(labels, disc & mask)


def test_specks_are_dropped_and_counted():
    mask = discs((100, 100), [(20, 20), (50, 70), (80, 30)], 10)
    mask[[5, 50, 90, 95], [90, 10, 90, 60]] = True
    found = cs.find_objects(mask, 1)
    assert (len(found.table), found.specks) == (3, 4) and "Dropped 4 specks." in found.notes
    assert len(cs.find_objects(mask, 1, min_size=1).table) == 7 == len(cs.find_objects(mask, 1, split=False).table)


def test_a_given_diameter_decides_what_is_one_object():
    pair = cs.Image(discs((60, 80), [(30, 32), (30, 46)], 10), "yx", (0.5, 0.5), "um")
    assert [len(cs.find_objects(pair, 1, diameter=d).table) for d in (8, 30)] == [2, 1]
    assert cs.find_objects(pair, 1, diameter=8).diameter == 8
    with pytest.raises(ValueError, match="diameter is in µm"):
        cs.find_objects(pair, 1, diameter=0)


def test_vessels_and_thin_cracks_stay_whole(small_blocks):
    lines = vessels(side=256)[1]
    assert len(cs.find_objects(lines, 1, min_size=1).table) == ndimage.label(lines, np.ones((3, 3)))[1]
    assert len(cs.find_objects(lines, 1, diameter=6).table) > 50
    crack = np.zeros((150, 150), bool)
    crack[line(0, 0, 149, 149)] = crack[line(5, 140, 30, 75)] = True
    np.testing.assert_array_equal(np.sort(cs.find_objects(crack, 1).table["pixels"]), [66, 150])


def test_a_fibre_among_round_objects_stays_whole():
    mask = pack((200, 200), 9, 60) > 0
    mask[90:116] = False
    mask[100:106, 10:190] = True
    assert cs.find_objects(mask, 1).table["width"].max() == 180


@pytest.mark.parametrize(("shape", "radius", "count"), [((150, 200), 7, 110), ((24, 40, 40), 5, 25)])
def test_tiles_and_lazy_images_give_the_objects_of_the_whole(shape, radius, count, request, monkeypatch):
    truth = pack(shape, radius, count)
    classes, image = 1 + (truth > 0), glowing(truth)
    whole = cs.find_objects(classes, 2, image, diameter=2 * radius)
    request.getfixturevalue("small_blocks")
    tiled = cs.find_objects(classes, 2, image, diameter=2 * radius)
    assert f1(whole.labels, tiled.labels) == 1
    pd.testing.assert_frame_equal(
        tiled.table.drop(columns=["class", "name"]), cs.measure_objects(tiled.labels, image).table, rtol=0.02
    )
    expected = cs.find_objects(classes, 2, image)
    for most in (0, 2**20):
        monkeypatch.setattr(tiled_runs, "_MOST_KEPT", most)
        lazy = cs.find_objects(da.from_array(classes, 17), 2, da.from_array(image, 23))
        assert isinstance(lazy.labels, da.Array)
        np.testing.assert_array_equal(lazy.labels, expected.labels)
        pd.testing.assert_frame_equal(lazy.table, expected.table)


@pytest.mark.parametrize("seed", range(4))
def test_unsplit_objects_are_the_connected_components_across_tiles(seed, small_blocks):
    mask = np.random.default_rng(seed).random([(140, 150), (20, 35, 35)][seed % 2]) < [0.58, 0.3][seed % 2]
    expected, count = ndimage.label(mask)
    labels = cs.find_objects(mask, 1, split=False).labels
    assert (
        labels.max() == count == len(np.unique((labels * (count + 1.0) + expected)[mask]))
        and (labels > 0).sum() == mask.sum()
    )


@pytest.mark.parametrize("radius", [6, 20, 55])
def test_a_disc_across_four_tiles_is_one_object(radius, small_blocks):
    disc = discs((128, 128), [(63, 66)], radius)
    assert cs.measure(disc, objects=1)["pixels"].tolist() == [disc.sum()]


@pytest.mark.parametrize("shape", [(128, 128), (26, 80, 96)])
def test_touching_objects_are_split(shape):
    pair = discs(shape, [(13, 60, 55)[-len(shape) :], (13, 66, 73)[-len(shape) :]], 11)
    assert len(cs.measure(pair, objects=1, split=False)) == 1
    assert cs.measure(pair, objects=1)["fraction"].tolist() == pytest.approx([0.5, 0.5], abs=0.03)


@pytest.mark.parametrize(("side", "dtype"), [(40, "u2"), (520, "u4")])
def test_many_objects_each_keep_a_number(side, dtype, tmp_path):
    dots = np.zeros((side, side), "u1")
    dots[::2, ::2] = 1
    cs.write(tmp_path / "objects.ome.tif", labels := cs.find_objects(dots, 1).labels)
    assert labels.dtype == dtype and len(np.unique(cs.read(tmp_path / "objects.ome.tif"))) == side**2 // 4 + 1


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (30, 30), (4, 1, 9), (5, 9, 9)])
def test_an_absent_class_has_no_objects_and_a_full_one_has_one(shape):
    full = np.ones(shape, "u1")
    none, one = cs.find_objects(full, 2), cs.find_objects(full, 1)
    assert not none.labels.any() and none.summary()["count"].tolist() == [0]
    assert one.table["pixels"].tolist() == [full.size] and list(none.table) == list(one.table)


def test_a_few_objects_among_many_specks_set_the_size():
    movie = np.zeros((40, 60, 60), "u1")
    movie[:, 3, 3] = 1
    movie[17] = discs((60, 60), [(30, 20), (30, 39)], 11)
    found = cs.find_objects(cs.Image(movie, "tyx"), 1)
    assert (len(found.table), found.specks) == (2, 39)


def test_a_rare_class_is_found_in_a_late_frame():
    movie = np.zeros((200, 40, 60), "u1")
    movie[177] = discs((40, 60), [(20, 20), (20, 39)], 11)
    counts = cs.find_objects(cs.Image(movie, "tyx"), 1).summary()["count"]
    assert counts[177] == counts.sum() == 2 and len(counts) == 200


def test_positive_and_negative_nuclei_are_found_together_and_scored():
    truth = pack((200, 250), 8, 80, gap=0.95)
    dab = np.resize([0.0, 0.3, 0.5, 0.0, 0.9], truth.max() + 1)
    classes = np.where(truth > 0, np.where(dab[truth] > 0, 3, 2), 1)
    classes[::7] = np.where(truth[::7] > 0, 5 - classes[::7], 1)  # stripes of the wrong class
    image = cs.Image(stained(0.6 * (truth > 0), dab[truth]), "yxc", (0.5, 0.5), "um")
    found = cs.find_objects(classes, [2, 3], image)
    assert f1(truth, found.labels) == 1
    expected = dab[truth[tuple(found.table[["y", "x"]].round().astype(int).to_numpy().T)]]
    np.testing.assert_array_equal(found.table["class"], 2 + (expected > 0))
    np.testing.assert_allclose(
        found.table[["od_dab", "od_haematoxylin"]], np.c_[expected, expected * 0 + 0.6], atol=0.04
    )
    summary = found.summary(positive=3).iloc[0]
    assert summary["count_class 3"] == (expected > 0).sum()
    assert summary["percent_positive"] == pytest.approx(100 * (expected > 0).mean())
    assert (summary["density"], summary["density_unit"]) == (pytest.approx(truth.max() / (0.1 * 0.125)), "per mm²")
    assert summary["h_score"] == pytest.approx(100 * np.digitize(expected, (0.2, 0.4, 0.6)).mean())
    strict = found.summary(thresholds=(0.7, 1, 2)).iloc[0]
    assert strict["h_score"] == strict["percent_positive"] == pytest.approx(100 * (expected > 0.7).mean())


def test_pale_nuclei_are_kept_beside_dark_ones_of_another_class():
    truth = pack((200, 250), 9, 70, gap=0.9)
    is_brown = (truth % 2 == 1) & (truth > 0)
    image = noisy(ndimage.gaussian_filter(stained(0.2 * (truth > 0), 1.2 * is_brown), 1.5, axes=(0, 1)), 3)
    found = cs.find_objects(1 + (truth > 0) + is_brown, [2, 3], image)
    assert f1(truth, found.labels) > 0.97 and found.table["pixels"].sum() > 0.95 * np.count_nonzero(truth)


def test_optical_density_is_the_same_in_every_type_and_absent_in_fluorescence():
    disc = discs((40, 40), [(20, 20)], 9)
    image = stained(0.3 * disc, 0.5 * disc)
    for copy in (image, image / 255, image.astype("u2") * 257, image.astype("u2") * 16, image.astype("f4")):
        assert cs.measure_objects(disc, copy).table["od_dab"][0] == pytest.approx(0.5, abs=0.01)
    mixed = np.random.default_rng(0).normal((150, 120, 110), 8, image.shape).astype("u1")
    expected = separate_stains(mixed, hdx_from_rgb)[disc, 1].mean() * 6  # it divides by the logarithm of a million
    assert cs.measure_objects(disc, mixed).table["od_dab"][0] == pytest.approx(expected, rel=1e-3)
    assert "od_dab" not in cs.measure_objects(disc, 255 - image).table

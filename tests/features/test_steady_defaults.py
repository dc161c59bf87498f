"""Blemishes and awkward content that must not tip an automatic choice."""

import dask.array as da
import numpy as np
import pytest
from scipy import ndimage
from skimage import data

import napari_clusterseg as cs
from napari_clusterseg.features.sampling import patch_places, patch_sample

from phantoms import blobs, clicks, dice, discs, greys, noisy, stained_field

TWO = cs.IncompleteKMeans(n_classes=2)
NUCLEI = discs((300, 300), np.random.default_rng(0).integers(12, 288, (30, 2)), 11)


def nuclei(background, height, sigma):
    return noisy(background + height * ndimage.gaussian_filter(1.0 * NUCLEI, 1), sigma)


@pytest.mark.parametrize("where", [np.s_[40:48, 40:48], np.s_[280:286, 220:290]], ids=["speck", "scale bar"])
@pytest.mark.parametrize("value", [250, 60_000, -5000])
def test_a_speck_or_a_scale_bar_takes_no_class(kind, where, value):
    image = nuclei(12, 18, 2)
    image[where] = value
    assert dice(1 + NUCLEI, cs.segment(image, kind(n_classes=2)).labels) > 0.93


MOVES = {
    "shifted": lambda image: ndimage.shift(image, (3, -10), order=0),
    "turned": lambda image: ndimage.rotate(image, 20, reshape=False, order=0),
    "stitched": lambda image: image * np.kron([[1, 1, 0], [1, 1, 1], [0, 1, 1]], np.ones((100, 100), "u2")),
}


@pytest.mark.parametrize("move", MOVES.values(), ids=MOVES)
def test_fill_takes_no_class_and_counts_in_no_fraction(move, small_blocks):
    image, truth = move(nuclei(1000, 300, 15).astype("u2")), move(1 + NUCLEI)
    result = cs.segment(image, TWO)
    assert (result.labels == truth).mean() > 0.99
    assert cs.measure(result).fraction.tolist()[1] == pytest.approx((truth == 2).sum() / (truth > 0).sum(), abs=0.01)
    np.testing.assert_array_equal(cs.segment(da.from_array(image, 64), TWO).labels, result.labels)
    assert cs.segment(image, TWO.replace(ignore_fill=False)).labels.all()


@pytest.mark.parametrize("value", [0, 255])
def test_enclosed_data_as_black_or_white_as_the_fill_is_labelled_but_a_missing_tile_is_not(value, small_blocks):
    image = np.where(NUCLEI, value, noisy(np.linspace(115, 140, 300) * np.ones((300, 1)), 5)).astype("u1")
    truth = np.where(NUCLEI, 2 if value else 1, 1 if value else 2)
    image, truth = np.pad(image, 40, constant_values=128), np.pad(truth, 40, constant_values=1 if value else 2)
    image[6:34, 100:200], truth[6:34, 100:200] = value, 0
    image, truth = np.pad(image, 20, constant_values=value), np.pad(truth, 20)
    labels = cs.segment(image, TWO).labels
    assert (labels == truth).mean() > 0.99 and np.array_equal(labels == 0, truth == 0)
    np.testing.assert_array_equal(cs.segment(da.from_array(image, 64), TWO).labels, labels)


@pytest.mark.parametrize("move", [*MOVES.values(), lambda image: np.pad(image, 30)], ids=[*MOVES, "padded"])
@pytest.mark.parametrize("sampled", [False, True])
def test_black_pores_that_touch_the_fill_are_labelled(move, sampled, monkeypatch):
    monkeypatch.setattr(patch_sample, "MOST_PIXELS", 2**16 if sampled else 2**23)
    monkeypatch.setattr(patch_places, "_OVERVIEW", 2**16)
    truth = blobs(3, (300, 300), size=6, shares=(1, 3, 2))
    image, truth = move((noisy(60.0 * truth, 8) * (truth > 1)).astype("u2")), move(truth)
    labels = cs.segment(image, cs.IncompleteKMeans(n_classes=3)).labels
    assert (labels == 1).sum() / (labels > 0).sum() == pytest.approx((truth == 1).sum() / (truth > 0).sum(), abs=0.025)


@pytest.mark.parametrize("move", MOVES.values(), ids=MOVES)
def test_fill_is_found_around_an_image_that_is_only_sampled(move, monkeypatch, small_blocks):
    monkeypatch.setattr(patch_sample, "MOST_PIXELS", 2**14)
    monkeypatch.setattr(patch_places, "_OVERVIEW", 2**14)
    image = move(nuclei(100, 900, 15).astype("u2"))
    labels = cs.segment(image, TWO).labels
    assert ((labels > 0) == (image > 0)).mean() > 0.995
    np.testing.assert_array_equal(cs.segment(da.from_array(image, 64), TWO).labels, labels)


def test_fill_is_found_around_staggered_tiles():
    is_data = np.zeros((300, 300), bool)
    for y, x in np.argwhere(np.ones((5, 5)))[:-1] * 55 + np.random.default_rng(0).integers(0, 10, (24, 2)):
        is_data[y : y + 66, x : x + 66] = True
    labels = cs.segment(nuclei(1000, 300, 15).astype("u2") * is_data, TWO).labels
    assert ((labels > 0) == is_data).mean() > 0.998


@pytest.mark.parametrize("hole", [1, 8])
def test_a_black_spot_leaves_the_seams_of_a_mosaic_as_fill(hole):
    y, x = np.ogrid[:300, :300]
    is_data = (y % 100 > 10) & ((x + 30 * (y // 100)) % 100 > 10)
    image = nuclei(100, 60, 5).astype("u1") * is_data
    image[50 : 50 + hole, 50 : 50 + hole] = 0
    np.testing.assert_array_equal(cs.segment(image, TWO).labels > 0, is_data)


def test_small_unscanned_tiles_within_a_slide_are_fill(monkeypatch):
    monkeypatch.setattr(patch_sample, "MOST_PIXELS", 2**16)
    monkeypatch.setattr(patch_places, "_OVERVIEW", 2**16)
    slide = np.pad(np.tile(stained_field(0.4)[0], (3, 3, 1)), ((80, 80), (80, 80), (0, 0)))
    slide[300:332, 300:332] = 0
    np.testing.assert_array_equal(cs.segment(slide, cs.IncompleteKMeans(n_classes=3)).labels > 0, slide.any(axis=-1))


@pytest.mark.parametrize("most", [2**16, 2**23])
def test_like_frames_have_like_fill_and_pores(most, monkeypatch):
    monkeypatch.setattr(patch_sample, "MOST_PIXELS", most)
    truth = blobs(3, (100, 100), size=6, shares=(1, 3, 2))
    movie = np.stack([np.pad((noisy(60.0 * truth, 8) * (truth > 1)).astype("u1"), 20)] * 140)
    labels = cs.segment(movie, cs.IncompleteKMeans(n_classes=3), axes="tyx").labels
    assert (labels == labels[0]).all() and (labels[0] == np.pad(truth, 20)).mean() > 0.95


@pytest.mark.parametrize("pitch", range(23, 29))
def test_the_ground_between_rows_of_objects_is_a_class(pitch):
    spots = discs((300, 300), 25 + pitch * np.argwhere(np.ones((10, 10))), 10)
    assert cs.segment(noisy(150 + 60.0 * blobs(2, (300, 300)), 9) * spots, TWO).labels.all()


def test_a_true_background_of_zero_is_a_class_and_so_is_fill_that_is_seeded():
    for image in (nuclei(-8, 200, 4).clip(0), noisy(150 + 60.0 * blobs(2, (300, 300)), 9) * NUCLEI):
        assert dice(1 + NUCLEI, cs.segment(image, TWO).labels) > 0.85
    image, truth = (MOVES["stitched"](part) for part in (nuclei(1000, 300, 15), 1 + NUCLEI))
    assert (cs.segment(image, cs.CompetitiveAgglomeration(), seeds=clicks(truth + 1)).labels == truth + 1).mean() > 0.97


@pytest.mark.parametrize("form", ["in memory", "lazy", "pyramid"])
def test_the_sample_finds_a_little_tissue_on_much_glass(form, monkeypatch):
    monkeypatch.setattr(patch_sample, "MOST_PIXELS", 2**16)
    slide, (tissue, truth) = noisy(np.full((1500, 1500, 3), 238), 2).astype("u1"), stained_field(0.4, side=96)
    slide[700:796, 1100:1196] = tissue
    image = slide if form == "in memory" else cs.Image(da.from_array(slide, 512), "yxc")
    if form == "pyramid":
        image = cs.Image(image.data, "yxc", levels=(slide[::8, ::8],))
    assert dice(truth, cs.segment(image, cs.IncompleteKMeans(n_classes=3)).labels[700:796, 1100:1196]) > 0.9


def test_unscanned_parts_of_a_large_slide_are_fill(monkeypatch):
    monkeypatch.setattr(patch_sample, "MOST_PIXELS", 2**16)
    slide = np.tile(stained_field(0.4)[0], (4, 4, 1))
    slide[:256, 128:] = 0
    labels = cs.segment(slide, cs.IncompleteKMeans(n_classes=3)).labels
    np.testing.assert_array_equal(labels > 0, slide.any(axis=-1))


def test_tissue_on_glass_is_not_thin_lines():
    slide = noisy(np.full((1200, 1200, 3), 240), 2).astype("u1")
    slide[100:356, 100:356] = data.immunohistochemistry()[:256, :256]
    result = cs.segment(slide, cs.IncompleteKMeans(n_classes=3))
    assert (result.labels[slide.mean(axis=-1) < 200] == result.labels[-1, -1]).mean() < 0.1


@pytest.mark.parametrize("turns", range(4))
def test_the_lit_corner_behind_the_coins_is_not_a_coin(turns):
    labels = np.rot90(cs.segment(np.rot90(data.coins(), turns), TWO).labels, -turns)
    assert (labels[:20, :250] == 1).mean() > 0.95 and (labels[250:270, 35:55] == 2).mean() > 0.9


def test_a_large_soft_object_is_not_shading():
    radius = np.hypot(*(np.indices((300, 300)) / 150 - 1))
    labels = cs.segment(noisy(100 + 1000 * 0.5 ** ((radius / 0.7) ** 2), 15), TWO).labels
    assert dice(1 + (radius < 0.7), labels) > 0.9


def test_two_flat_tissues_in_a_small_mask_are_not_textures():
    mask, truth = discs((48, 48, 48), [(24, 24, 24)], 14), 1 + (np.indices((48, 48, 48))[2] > 24)
    assert (cs.segment(noisy(150 * truth - 110, 5), TWO, mask=mask).labels == truth)[mask].mean() > 0.99


def test_cells_that_differ_only_by_being_rougher_are_found():
    rng, truth = np.random.default_rng(0), blobs(2, (256, 256), shares=(3, 2), size=14)
    relief = ndimage.gaussian_filter(rng.normal(size=truth.shape), 1.2)
    strength = ndimage.gaussian_filter(
        (truth == 2) * np.exp(8 * ndimage.gaussian_filter(rng.normal(size=truth.shape), 8)), 2
    )
    assert dice(truth, cs.segment(noisy(120 + 30 * relief * strength, 1.5), TWO).labels) > 0.85


@pytest.mark.parametrize("level", [110, 240], ids=["between", "beyond"])
def test_rims_take_no_class_from_a_rare_phase(level):
    truth = blobs(2, (400, 400), size=5)
    truth[discs(truth.shape, np.random.default_rng(1).integers(10, 390, (9, 2)), 8)] = 3
    image = noisy(ndimage.gaussian_filter(np.array([0, 40.0, 190, level])[truth], 0.8), 4)
    assert dice(truth, cs.segment(image, cs.IncompleteKMeans(n_classes=3)).labels) > 0.88


def test_counts_in_many_channels_show_their_compartments():
    rng, truth = np.random.default_rng(0), blobs(2, (100, 100), shares=(4, 1), size=12)
    cells = np.exp(4 * ndimage.gaussian_filter(rng.normal(size=(5, 100, 100)), (0, 2, 2)))
    rates = np.array([[6, 6], [0.6, 25], [0.3, 12], [0.3, 0.3], [2, 2]])[:, truth - 1] * cells
    rates[3, 10:15, 10:15] = 60
    result = cs.segment(rng.poisson(rates).astype("f4"), cs.IncompleteKMeans(), axes="cyx")
    assert "shading" not in result.maps and dice(truth, result.labels) > 0.9


def test_brown_blue_and_background_come_unasked_even_where_the_blue_is_faint():
    assert cs.segment(data.immunohistochemistry(), cs.IncompleteKMeans()).n_classes == 3
    truth = blobs(3, (200, 200), shares=(1, 6, 13), size=4)
    depth = np.exp(10 * ndimage.gaussian_filter(np.random.default_rng(0).normal(size=truth.shape), 5))[..., None]
    densities = (
        np.array([[0, 0, 0], [1.0, 1.7, 2.4], [0.25, 0.18, 0.06], [0, 0, 0]])[truth] * depth ** (truth == 1)[..., None]
    )
    assert dice(truth, cs.segment(noisy(230 * np.exp(-densities), 2).clip(0, 255), cs.IncompleteKMeans()).labels) > 0.93


def test_connected_regions_follow_the_content(regional):
    y, x = np.indices((240, 240)) % 24 - 12
    assert cs.segment(noisy(40 + 150 * (y * y + x * x < 81), 5), regional(connected=True)).labels.max() == 101


def test_reject_leaves_out_what_resembles_no_class(kind):
    (image, truth), spot = greys(3, 8), discs((128, 128), [(64, 64)], 12)
    model = cs.fit([image], kind(n_classes=3, reject=True))
    labels = cs.segment(np.where(spot, 205, image), model).labels
    assert (labels[spot] == 0).mean() > 0.8 and (labels == truth)[~spot].mean() > 0.94


def movie(seed, frames=1500):
    """Three kinds of cell that fire at their own times, each of any brightness, on a background that only flickers."""
    rng, truth = np.random.default_rng(seed), blobs(4, (48, 48), seed, shares=(5, 1, 1, 1), size=4)
    spikes = np.random.default_rng(0).random((frames, 5)) < [0, 0, 0.01, 0.01, 0.01]
    traces = ndimage.gaussian_filter1d(1.0 * spikes, 4, axis=0)
    brightness = np.exp(4 * ndimage.gaussian_filter(rng.normal(size=truth.shape), 3))
    return noisy(brightness * (500 + 600 * traces[:, truth]), 12, seed), truth


def test_time_courses_are_clustered_by_their_shape(kind):
    frames, truth = movie(0)
    result = cs.segment(frames, kind(n_classes=4, differ_by="time course"), axes="tyx")
    assert dice(truth, result.labels) > 0.9
    other, other_truth = movie(1)
    model = cs.Model.from_json(result.model.to_json())
    assert dice(other_truth, cs.segment(da.from_array(7 * other, (100, 48, 48)), model, axes="tyx").labels) > 0.9
    with pytest.raises(ValueError, match="1500 values"):
        cs.segment(other[:90], model, axes="tyx")


def test_seeds_on_any_frame_teach_time_courses_and_a_still_image_is_refused():
    frames, truth = movie(2, 600)
    seeds = np.zeros(frames.shape, "u1")
    seeds[77] = clicks(truth)
    method = cs.CompetitiveAgglomeration(differ_by="time course")
    assert (cs.segment(frames, method, axes="tyx", seeds=seeds).labels == truth).mean() > 0.93
    with pytest.raises(ValueError, match="needs frames"):
        cs.segment(frames[0], method)


@pytest.mark.parametrize("shape", [(256, 256), (64, 64, 64)], ids=str)
def test_the_sample_sees_every_column_of_an_image_whose_side_is_a_power_of_two(shape):
    stripes = np.broadcast_to(np.arange(shape[-1]) % 32 // 6 == 1, shape)
    assert dice(1 + stripes, cs.segment(noisy(50 + 100 * stripes, 5), TWO).labels) > 0.97
    light = np.broadcast_to(np.exp(-(np.linspace(-1, 1, shape[-1]) ** 2)), shape)
    truth = blobs(2, shape, size=3)
    assert dice(truth, cs.segment(noisy(80 * truth * light, 2), TWO.replace(shading="on")).labels) > 0.95

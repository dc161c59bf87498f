"""A model that is given input unlike what it was fitted on is right, or refuses."""

import numpy as np
import pytest
from scipy import ndimage

import napari_clusterseg as cs

from phantoms import blobs, greys, noisy

METHOD = cs.IncompleteKMeans(n_classes=3)
PICTURE = greys(3, 8)[0].clip(0, 255).astype("u1")
FORMS = {
    "8 bits": PICTURE,
    "16 bits": PICTURE.astype("u2") * 257,
    "0 to 1": PICTURE / 255,
    "8 bits as floats": PICTURE.astype("f4"),
    "grey as colour": np.dstack([PICTURE] * 3),
}


@pytest.mark.parametrize("fitted", FORMS)
@pytest.mark.parametrize("applied", FORMS)
def test_one_picture_in_any_type_gives_the_same_labels(fitted, applied):
    result = cs.segment(FORMS[fitted], METHOD)
    assert (cs.segment(FORMS[applied], result.model).labels == result.labels).mean() > 0.999


def test_unlike_types_are_pooled_on_one_scale():
    model = cs.fit(list(FORMS.values()), METHOD)
    assert (cs.segment(PICTURE, model).labels == cs.segment(PICTURE, METHOD).labels).mean() > 0.99


def test_a_scale_that_cannot_be_known_is_refused():
    twelve_bits = PICTURE.astype("u2") * 16 + 3
    for fitted, applied in ((PICTURE, twelve_bits), (twelve_bits, PICTURE), (PICTURE / 255, twelve_bits)):
        with pytest.raises(ValueError, match="how the two scales are related"):
            cs.segment(applied, cs.fit([fitted], METHOD))


@pytest.mark.parametrize("dtype", ["u2", "f4"])
def test_a_dim_and_an_empty_field_stay_so(dtype):
    cells = blobs(2, shares=(4, 1)) == 2
    bright, dim, empty = (noisy(100 + level * cells, 5).astype(dtype) for level in (3000, 150, 0))
    model = cs.fit([bright, dim, empty], cs.IncompleteKMeans(n_classes=2, balance=False))
    assert [(cs.segment(field, model).labels == 2).any() for field in (bright, dim, empty)] == [True, False, False]


def test_channels_meet_by_name():
    planes = {"CD3": noisy(100 * blobs(2), 5), "CD20": noisy(100 * blobs(2, seed=1), 5), "DAPI": PICTURE.astype("f4")}

    def image(*names):
        return cs.Image(np.stack([planes[name] for name in names]), "cyx", channel_names=names)

    result = cs.segment(image("CD3", "CD20"), cs.IncompleteKMeans(n_classes=4))
    for names in (("CD20", "CD3"), ("DAPI", "CD20", "CD3")):
        np.testing.assert_array_equal(cs.segment(image(*names), result.model).labels, result.labels)
    with pytest.raises(ValueError, match="CD3, CD20, but this image has DAPI, CD3"):
        cs.segment(image("DAPI", "CD3"), result.model)


def test_one_subject_at_several_gains():
    scans = [PICTURE.astype("f4") * gain for gain in (1, 0.6, 4)]
    with pytest.raises(ValueError, match="--normalise each"):
        cs.fit(scans, METHOD)
    cs.fit(scans, METHOD.replace(normalise="none"))
    said_to_be_mr = [cs.Image(scan, modality="MR") for scan in scans]
    for model in (cs.fit(scans, METHOD.replace(normalise="each")), cs.fit(said_to_be_mr, METHOD)):
        assert all((cs.segment(scan + 20, model).labels == greys(3)[1]).mean() > 0.98 for scan in scans)


def test_one_subject_with_another_black_level_is_not_pooled_unasked():
    image = noisy(40 + 25 * blobs(3), 8)
    with pytest.raises(ValueError, match="normalise"):
        cs.fit([image, image - 45], cs.IncompleteKMeans(n_classes=3))


def test_a_few_black_pixels_do_not_move_a_scans_scale():
    scan, truth = greys(3, 8)[0] + 100, greys(3)[1]
    holed = np.where(np.random.default_rng(0).random(scan.shape) < 0.02, 0, scan)
    model = cs.fit([scan], METHOD.replace(normalise="each", smoothing=0.0))
    assert (cs.segment(holed, model).labels == truth)[holed > 0].mean() > 0.98


def grainy(pixel, unit="um"):
    """192 µm square, with a coarse grain on the left and a fine one on the right."""
    noise = np.random.default_rng(0).normal(size=(768, 768))
    fine, coarse = (ndimage.gaussian_filter(noise, 4 * size) for size in (1, 3))
    values = 128 + 25 * np.where(np.arange(768) >= 384, fine / fine.std(), coarse / coarse.std())
    step = int(4 * pixel)
    binned = values.reshape(768 // step, step, -1, step).mean(axis=(1, 3))
    return cs.Image(binned, "yx", (pixel / {"um": 1, "mm": 1000}[unit],) * 2, unit)


@pytest.mark.parametrize(("pixel", "unit"), [(0.25, "um"), (0.75, "mm"), (1.5, "um")])
def test_lengths_in_a_model_are_physical(pixel, unit):
    model = cs.fit([grainy(1)], cs.IncompleteKMeans(n_classes=2, differ_by="texture"))
    labels = cs.segment(grainy(pixel, unit), model).labels
    assert labels.shape == grainy(pixel).shape
    assert (labels == 1 + (np.arange(len(labels)) >= len(labels) / 2)).mean() > 0.9
    with pytest.raises(ValueError, match="4 times as large"):
        cs.segment(grainy(4), model)


def test_a_model_of_a_volume_and_one_plane(kind):
    truth = blobs(2, (16, 48, 48), size=3)
    even, fading = (noisy(100 * truth * light, 3) for light in (1, np.geomspace(1, 0.4, 16)[:, None, None]))
    assert (cs.segment(even[9], cs.fit([even], kind(n_classes=2))).labels == truth[9]).mean() > 0.97
    with pytest.raises(ValueError, match="fitted on a volume"):
        cs.segment(fading[15], cs.fit([fading], kind(n_classes=2, shading="on")))


def test_a_model_of_planes_takes_a_volume_plane_by_plane(kind):
    planes = [greys(3, 20, seed=seed)[0] for seed in range(3)]
    model = cs.fit(planes[:1], kind(n_classes=3))
    together = cs.segment(np.stack(planes), model)
    assert (together.labels == [cs.segment(plane, model).labels for plane in planes]).mean() > 0.995
    assert all(stage.all() for name, stage in together.stages.items() if name != "incomplete clusters")


def test_a_window_in_hounsfield_units():
    truth = blobs(4)
    scan = noisy(np.array([0, -1000, 20, 70, 900])[truth], 8)
    labels = cs.segment(scan, cs.IncompleteKMeans(n_classes=4, value_range=(-40, 130))).labels
    assert (labels == truth).mean() > 0.97
    with pytest.raises(ValueError, match="must be the lower"):
        cs.IncompleteKMeans(value_range=(5, 5))


@pytest.mark.parametrize("white", [np.uint8(1), np.uint8(255), np.uint16(1), np.float32(1)])
def test_a_model_of_a_mask_suits_it_however_it_is_saved(white):
    mask = np.indices((40, 50))[1] > 20
    model = cs.fit([mask], cs.IncompleteKMeans(n_classes=2))
    np.testing.assert_array_equal(cs.segment(np.where(mask, white, 0), model).labels, mask + 1)


def test_a_seed_image_with_names_keeps_its_numbers(rng):
    truth = np.where(np.indices((40, 50))[1] > 20, 7, 3)
    marks, names = np.zeros(truth.shape, "u1"), {3: "stroma", 7: "tumour"}
    marks[10::10, 10::25] = truth[10::10, 10::25]
    image, seeds = rng.normal(truth, 0.2).astype("f4"), cs.Image(marks, "yx", header={"classes": names})
    result = cs.segment(image, cs.CompetitiveAgglomeration(), seeds=seeds)
    assert result.model.names == names and (result.labels == truth).mean() > 0.99

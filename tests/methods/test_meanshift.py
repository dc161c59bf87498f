import numpy as np
import pytest
from skimage import data
from skimage.measure import label

import napari_clusterseg as cs
from napari_clusterseg.features.mean_shift import PreSegmentation
from napari_clusterseg.methods.adaptive_meanshift import bandwidth_factors

from phantoms import dice, discs, greys, noisy


@pytest.mark.parametrize(
    "method", [cs.MeanShiftWard(), cs.AdaptiveMeanShift(), cs.AdaptiveMeanShift(kernel="gaussian")], ids=repr
)
def test_the_filter_equals_the_obvious_one(method):
    method = method.replace(exact=True, spatial_radius=3, n_classes=2)
    result = cs.segment(greys(2, 10, shape=(24, 24), size=3)[0], method)
    predictor, settings = result.assembler.predictor, result.model.classifier.filter
    tile = predictor.tile(result.masked.whole(), result.masked)
    values, found = (
        tile.batch.core(features)[0, 0, 0] for features in (tile.features, PreSegmentation(settings, tile).modes)
    )
    factors = (settings.factors(values.reshape(1, -1)) * np.ones(values.size)).reshape(values.shape)
    rows, columns = np.indices(values.shape)
    expected = np.empty_like(values)
    for start in np.ndindex(values.shape):
        place, value = start, values[start]
        for _ in range(100):
            closeness = ((values - value) / (factors * settings.bandwidth)) ** 2
            weights = ((rows - place[0]) ** 2 + (columns - place[1]) ** 2 <= 9) * factors**-3.0
            weights = weights * (np.exp(-2 * closeness) if settings.gaussian else closeness <= 1)
            moved = tuple(
                at + int(np.rint(np.average(grid - at, weights=weights)))
                for at, grid in zip(place, (rows, columns), strict=True)
            )
            shift, still = np.average(values, weights=weights) - value, moved == place
            place, value = moved, value + shift
            if still and abs(shift) < 0.01 * settings.bandwidth:
                break
        expected[start] = value
    assert np.isclose(found, expected, atol=0.02 * settings.bandwidth).mean() > 0.99


def test_bandwidth_factors_have_the_known_values():
    np.testing.assert_allclose(bandwidth_factors(np.array([80, 20])), (0.8706, 1.7411), atol=1e-4)


def test_no_adaptation_is_the_fixed_filter():
    kinds = (
        cs.MeanShiftWard(),
        cs.AdaptiveMeanShift(adapt=False),
        cs.AdaptiveMeanShift(widest_factor=1),
        cs.AdaptiveMeanShift(),
    )
    fixed, off, clamped, adaptive = (cs.segment(greys()[0], method).stages["pre-segmentation"] for method in kinds)
    assert (fixed == off).all() and (fixed == clamped).all() and (fixed != adaptive).any()


def test_like_discs_are_one_class_but_two_regions(regional):
    truth = 1 + discs((80, 120), [(40, 30), (40, 90)], 18)
    image = noisy(80 * truth, 5)
    assert dice(truth, cs.segment(image, regional(n_classes=2)).labels) > 0.99
    assert dice(label(truth), cs.segment(image, regional(n_classes=3, connected=True)).labels) > 0.98


def test_a_disc_across_four_tiles_is_one_region(regional, small_blocks):
    truth = 1 + discs((128, 128), [(64, 64)], 25)
    assert dice(truth, cs.segment(noisy(80 * truth, 3), regional(connected=True)).labels) > 0.99


@pytest.mark.parametrize("connected", [False, True])
def test_a_recut_equals_a_new_run_and_does_not_filter(connected, monkeypatch):
    image = data.coffee()[::2, ::2]
    first, expected = (cs.segment(image, cs.MeanShiftWard(n_classes=k, connected=connected)) for k in (3, 6))
    monkeypatch.delattr(PreSegmentation, "modes")
    np.testing.assert_array_equal(first.recut(6).labels, expected.labels)
    assert expected.labels.max() == 6 < len(first.merge_costs)


@pytest.mark.parametrize(
    ("method", "least"),
    [(cs.MeanShiftWard.published(n_classes=4), 60), (cs.AdaptiveMeanShift.published(), 500)],
    ids=["ward", "adaptive"],
)
def test_published_regions_have_their_least_size(method, least):
    regions = cs.segment(data.coffee()[::3, ::3], method).stages["pre-segmentation"]
    assert regions.max() > 4
    assert np.bincount(regions.ravel())[1:].min() >= least


def test_the_filtered_image_is_in_the_units_of_the_image():
    image, truth = greys(3, 10)
    assert (
        np.abs(cs.segment(image, cs.MeanShiftWard()).maps["filtered"][0] - 50 * truth).mean()
        < 0.7 * np.abs(image - 50 * truth).mean()
    )

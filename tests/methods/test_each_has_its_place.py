"""What docs/choosing.md says of each method."""

import numpy as np
import pytest
from scipy import ndimage
from skimage import data

import napari_clusterseg as cs

from phantoms import blobs, dice, greys, noisy

TRUTH = blobs(2, (192, 192), size=16)


def score(image, kind, truth=TRUTH, **settings):
    method = kind(n_classes=int(truth.max()), **settings)
    return dice(truth, cs.segment(image, method, axes="yxc"[: image.ndim]).labels)


def speckled(density, radius):
    """Two compartments with the same dark spots, of which one has eight times as many."""
    rng = np.random.default_rng(0)
    spots = (rng.random(TRUTH.shape) < np.where(TRUTH == 1, density / 8, density)) * rng.uniform(0.5, 1.5, TRUTH.shape)
    return noisy(200 * np.exp(-5 * radius**2 * ndimage.gaussian_filter(spots, radius)), 5)


@pytest.mark.parametrize(("kind", "lead"), [(cs.AdaptiveMeanShift, 0.2), (cs.SpectralAffinity, 0.15)])
def test_regions_find_compartments_by_what_lies_in_them(kind, lead):
    assert score(speckled(0.04, 1), kind) > score(speckled(0.04, 1), cs.IncompleteKMeans) + lead


def test_wards_counts_are_nested():
    result = cs.segment(data.coffee()[::2, ::2], cs.MeanShiftWard(n_classes=3))
    coarse, fine = result.stages["merged regions"], result.recut(7).stages["merged regions"]
    assert all(len(np.unique(coarse[fine == number])) == 1 for number in range(1, 8))


CURVES = {
    "rings": lambda u, k: (2 * k - 1) * np.exp(2j * np.pi * u),
    "moons": lambda u, k: np.where(k == 1, np.exp(1j * np.pi * u), 1 + 0.5j - np.exp(1j * np.pi * u)),
}


@pytest.mark.parametrize("curve", CURVES.values(), ids=CURVES)
@pytest.mark.parametrize("along", ["smoothly", "in patches", "at random"])
def test_spectral_clustering_follows_curves(curve, along):
    field = np.random.default_rng(1).random(TRUTH.shape)
    if along != "at random":
        field = ndimage.gaussian_filter(field, 8) if along == "in patches" else np.indices(TRUTH.shape).sum(axis=0)
    places = curve(np.argsort(np.argsort(field.ravel())).reshape(field.shape) / field.size, TRUTH)
    image = noisy(np.dstack([places.real, places.imag]), 0.06)
    assert score(image, cs.SpectralAffinity) > 0.95
    assert along != "smoothly" or score(image, cs.IncompleteKMeans) < 0.85


def test_weak_clusters_die_and_the_survivors_make_the_classes():
    initial, surviving, _ = (result := cs.segment(greys(4, 12)[0], cs.CompetitiveAgglomeration())).stages.values()
    assert initial.max() == 15 and 4 <= surviving.max() <= 7
    assert len(result.model.classifier.centres) == surviving.max()

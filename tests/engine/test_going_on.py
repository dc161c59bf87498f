"""A first click goes on from the classes that are already there."""

import numpy as np
import pytest

import napari_clusterseg as cs
from napari_clusterseg.engine.cache import FitCache
from napari_clusterseg.engine.run import prepare
from napari_clusterseg.tiling.masked_image import MaskedImage

STRIPES = np.indices((96, 108))[1] // 18 % 3


def clicked(image, axes, method, place):
    masked, cache = MaskedImage.of(image, axes), FitCache()
    first = prepare(masked, method, None, cs.Job(), cache)
    seeds = cs.Seeds([place], [first.labels[place[-2:]]])
    return first.labels, prepare(masked, method, seeds, cs.Job(), cache, start=first.model).labels


@pytest.mark.parametrize("resolution", [None, 2])
def test_on_time_courses(rng, resolution):
    movie = 100 + 30 * np.sin(0.4 * np.arange(20)[:, None, None] * (STRIPES + 1)) + rng.normal(0, 3, (20, 96, 108))
    method = cs.CompetitiveAgglomeration(differ_by="time course", n_classes=3, resolution=resolution)
    before, after = clicked(movie.astype("f4"), "tyx", method, (7, 40, 5))
    assert len(np.unique(after)) == 3 and (after == before).mean() > 0.95


def test_at_a_resolution_that_is_given_in_pixels(rng):
    image = (40 + 60 * STRIPES + rng.normal(0, 5, STRIPES.shape)).astype("f4")
    before, after = clicked(image, "yx", cs.CompetitiveAgglomeration(n_classes=3, resolution=6), (40, 5))
    assert len(np.unique(after)) == 3 and (after == before).mean() > 0.95

import subprocess
import sys

import numpy as np
import pytest

import napari_clusterseg as cs
from napari_clusterseg.core.settings import settings_of
from napari_clusterseg.tiling.grid import Grid

from phantoms import S, T


@pytest.mark.parametrize(
    ("image", "options", "cause"),
    [
        (S, {"mask": np.ones((3, 3))}, r"mask has shape \(3, 3\)"),
        (S, {"mask": np.zeros(S.shape)}, "mask is empty"),
        (S[:0], {}, "image is empty"),
        (S[0], {}, "at least two axes"),
        (S[None, None], {}, "axes="),
        (S, {"axes": "zyx"}, "names 3 axes"),
        (S, {"axes": "yy"}, "no letter twice"),
        (S, {"spacing": (1, 0)}, "positive length"),
        (S * 1j, {}, "real numbers"),
        (S * np.nan, {}, "NaN"),
        (S, {"seeds": T}, "takes no seeds"),
        (np.broadcast_to(0, (2**22, 2**22)), {}, "past the limit"),
    ],
)
def test_bad_input_names_its_cause(image, options, cause):
    with pytest.raises(ValueError, match=cause):
        cs.segment(image, cs.IncompleteKMeans(), **options)


@pytest.mark.parametrize("settings", [{"n_classes": 0}, {"n_classes": 256}, {"smoothing": np.nan}, {"typo": 1}])
def test_bad_settings_are_refused(kind, settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        kind(**settings)


def test_every_setting_is_described(kind):
    assert all(setting.title and setting.help.endswith(".") and setting.allowed for setting in settings_of(kind))


def test_guessed_axes_are_noted():
    assert "'zyx'" in cs.segment(np.stack([S, S]), cs.IncompleteKMeans()).notes[0]


def test_named_seeds_are_numbered_by_first_use_around_the_numbered():
    seeds = cs.Seeds(np.zeros((4, 2)), ["b", 1, "a", "b"])
    assert (seeds.numbers.tolist(), seeds.names) == ([2, 1, 3, 2], {2: "b", 3: "a"})


@pytest.mark.parametrize("seed", range(10))
def test_tiles_cover_every_pixel_once(seed, small_blocks):
    shape = tuple(np.random.default_rng(seed).choice([1, 2, 17, 70], 3).tolist())
    grid, covered = Grid.of(1, shape), np.zeros(shape, int)
    for block in grid.blocks():
        for tile in grid.tiles(block, (1, 1, 1), 256):
            covered[tile.slices] += 1
    assert (covered == 1).all()


def test_segmenting_loads_neither_napari_nor_qt():
    code = (
        "import sys, napari_clusterseg as cs; assert 'numba' not in sys.modules;"
        "cs.segment([[0, 1], [1, 0]], cs.IncompleteKMeans());"
        "assert not {'napari', 'qtpy', 'dask', 'pandas'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0

import dask.array as da
import numpy as np
import pytest
from scipy import ndimage

import napari_clusterseg as cs
from napari_clusterseg.analysis import tissue
from napari_clusterseg.core.geometry import on_grid

from phantoms import blobs, discs, noisy


def slide(glass=(241, 240, 243), noise=1.5):
    dark, pale = discs((300, 400), [(100, 110)], 70), discs((300, 400), [(190, 290), (130, 170)], 60)
    image = np.where(pale[..., None], np.multiply(glass, (0.975, 0.93, 0.965)), glass)
    image[dark] = noisy(np.full((dark.sum(), 3), (150, 80, 160)), 20)
    return noisy(image, noise), dark | pale


def wrong(mask, truth):
    return np.count_nonzero(np.asarray(mask) != truth) / truth.sum()


@pytest.mark.parametrize(
    "kind", ["plain", "white", "yellow", "shaded", "black rim", "white rim", "dust", "grey", "noisy"]
)
def test_pale_tissue_is_found_on_any_glass(kind):
    glass = {"white": (255, 255, 255), "yellow": (225, 215, 180)}.get(kind, (241, 240, 243))
    image, truth = slide(glass, {"white": 0, "noisy": 6}.get(kind, 1.5))
    if kind == "shaded":
        image *= 1 - 0.08 * (np.linspace(-1, 1, 300)[:, None, None] ** 2 + np.linspace(-1, 1, 400)[:, None] ** 2)
    if kind.endswith("rim"):
        image[:, :30] = image[270:] = 255 * (kind == "white rim")
    if kind == "dust":
        image[5::40, 7::50] = 60
    image = image.clip(0, 255).astype("u1")
    assert wrong(cs.find_tissue(image[..., 1] if kind == "grey" else image), truth) < 0.03


@pytest.mark.parametrize("kind", ["plain", "hounsfield", "padded", "silent"])
def test_a_core_in_air_is_found_with_its_pores(kind):
    core = np.broadcast_to(discs((100, 100), [(48, 52)], 36), (30, 100, 100))
    solid = core & ((blobs(2, core.shape, shares=(1, 4), size=1.5) == 2) | ~discs((100, 100), [(48, 52)], 33))
    volume = noisy(ndimage.gaussian_filter(np.where(solid, 3000.0, 500), 0.7), 150)
    if kind == "padded":
        volume[:, ~discs((100, 100), [(50, 50)], 49)] = -2000
    volume = {"hounsfield": volume - 1500, "silent": volume * core}.get(kind, volume)
    assert wrong(cs.find_tissue(volume), core) < 0.04


def test_glowing_tissue_is_found_in_any_channel():
    parts = [discs((200, 200), [centre], 40) for centre in ((60, 60), (140, 130))]
    image = noisy(np.stack([100 + 3000 * parts[0], 20 + 90 * parts[1]]), 5)
    assert wrong(cs.find_tissue(cs.Image(image, "cyx")), parts[0] | parts[1]) < 0.04


@pytest.mark.parametrize("spacing", [None, (0.5, 0.5)])
@pytest.mark.parametrize("has_levels", [False, True])
def test_the_mask_of_a_large_image_is_found_coarsely_and_lies_on_it(spacing, has_levels, monkeypatch, small_blocks):
    monkeypatch.setitem(tissue._COARSE, 2, 2**15)
    pixels, truth = slide()
    levels = (pixels.reshape(150, 2, 200, 2, 3).mean(axis=(1, 3)),) * has_levels
    image = cs.Image(da.from_array(pixels), "yxc", spacing, spacing and "um", levels=levels)
    mask = cs.find_tissue(image)
    assert mask.shape == (150, 200) and wrong(on_grid(mask, image), truth) < 0.04


def test_bare_glass_is_refused():
    with pytest.raises(ValueError, match="nothing that stands out"):
        cs.find_tissue(noisy(np.full((100, 100, 3), 240), 2))

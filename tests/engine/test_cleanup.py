import dask.array as da
import numpy as np
import pytest
from scipy import ndimage

import napari_clusterseg as cs
from napari_clusterseg.engine.cleanup import Cleaning
from napari_clusterseg.model.cleanup import Cleanup
from napari_clusterseg.tiling import tiled_runs
from napari_clusterseg.tiling.masked_image import MaskedImage

from phantoms import blobs, discs, noisy


def given_away(labels, pieces, dropped, spacing):
    before = labels.copy()
    for piece in dropped:
        borders = np.zeros(256)
        for axis, length in enumerate(spacing):
            mask, classes = np.moveaxis(pieces == piece, axis, 0), np.moveaxis(before, axis, 0)
            beside = np.append(classes[1:][mask[:-1] & ~mask[1:]], classes[:-1][mask[1:] & ~mask[:-1]])
            borders += np.bincount(beside, minlength=256) / length
        borders[0] = 0
        labels[pieces == piece] = borders.argmax()


def slowly_cleaned(labels, rule, spacing):
    labels, pixel = labels.copy(), np.prod(spacing)
    pieces, count = ndimage.label(labels == rule.number)
    given_away(labels, pieces, [n for n in range(1, count + 1) if (pieces == n).sum() * pixel < rule.min_size], spacing)
    gaps, count = ndimage.label(labels != rule.number)
    outside = np.pad(labels[(slice(1, -1),) * labels.ndim], 1) == 0
    for gap in (gaps == n for n in range(1, count + 1)):
        if gap.sum() * pixel <= rule.fill_holes and not outside[gap].any():
            labels[gap] = rule.number
    pieces, count = ndimage.label(labels == rule.number)
    by_size = np.argsort(-np.bincount(pieces.ravel())[1:], kind="stable") + 1
    given_away(labels, pieces, by_size[rule.keep_largest or count :], spacing)
    return labels


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("shape", "spacing"), [((100, 140), (0.5, 2.0)), ((20, 34, 30), (2.0, 1.0, 0.5))])
def test_tiles_are_cleaned_as_the_whole_is(shape, spacing, seed, small_blocks, monkeypatch):
    monkeypatch.setattr(tiled_runs, "_MOST_KEPT", 0)
    labels = (blobs(4, shape, seed, (1, 1, 6, 1.5), size=1.3) - 1).astype("u1")
    labels[..., :64, :64] *= seed != 1
    rules = [Cleanup(number=1, min_size=12), Cleanup(number=2, fill_holes=20), Cleanup(number=3, keep_largest=5)]
    expected = labels
    for rule in rules:
        expected = slowly_cleaned(expected, rule, spacing)
    masked = MaskedImage.of((da.from_array if seed else np.asarray)(labels), "zyx"[-len(shape) :], spacing)
    cleaning = Cleaning.of(masked, lambda box, _: labels.reshape(masked.shape)[box.slices], cs.Job())
    cleaning = cleaning.with_rules(rules, masked)
    np.testing.assert_array_equal(cleaning.labels_in(masked.whole(), cs.Job()).reshape(shape), expected)


def speckled():
    """A disc with a hole of 13 pixels, a disc of 113 pixels, and one of 13; and the large disc alone."""
    whole = discs((120, 130), [(60, 60)], 30)
    mask = (
        whole & ~discs(whole.shape, [(64, 64)], 2)
        | discs(whole.shape, [(10, 110)], 6)
        | discs(whole.shape, [(9, 9)], 2)
    )
    return noisy(20 + 150 * mask, 2), whole


def sizes(result):
    return sorted(cs.measure(result, objects="tumour", split=False)["pixels"])


@pytest.mark.parametrize("kind", [np.asarray, da.from_array])
def test_a_clean_up_is_in_physical_units_and_part_of_the_model(kind, small_blocks, tmp_path):
    pixels, whole = speckled()
    raw = cs.segment(cs.Image(kind(pixels), "yx", (0.5, 0.5), "um"), cs.IncompleteKMeans(n_classes=2))
    raw = raw.with_names({2: "tumour"})
    assert len(sizes(raw)) == 3 and len(sizes(raw.cleaned("tumour", min_size=10))) == 2
    result = raw.cleaned("tumour", min_size=1000).cleaned("tumour", fill_holes=10, keep_largest=1)
    np.testing.assert_array_equal(result.labels, 1 + whole)
    assert sizes(result.cleaned("tumour")) == sizes(raw) and result.cleaned(2).model == raw.model
    np.testing.assert_array_equal(result.with_model(result.model.renumbered({2: 7})).labels, 1 + 6 * whole)
    assert not result.with_names({1: "tumour"}).model.cleanup

    raw.cleaned("tumour", min_size=10).model.save(tmp_path / "model.json")
    for image in (cs.Image(kind(pixels), "yx", (0.0005, 0.0005), "mm"), kind(pixels)):
        assert sizes(cs.segment(image, cs.load_model(tmp_path / "model.json"))) == sizes(raw)[1:]


def test_the_largest_piece_is_kept_in_each_frame_and_at_a_working_resolution():
    pixels, whole = speckled()
    movie = cs.Image(np.stack([pixels, np.where(whole, 20, pixels)]), "tyx", (1.0, 1.0), "um")
    result = cs.segment(movie, cs.IncompleteKMeans(n_classes=2, resolution=2)).with_names({2: "tumour"})
    assert sizes(result.cleaned(2, keep_largest=1)) == pytest.approx([113, whole.sum()], rel=0.15)

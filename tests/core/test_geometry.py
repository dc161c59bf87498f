"""Things meet where they lie. SimpleITK is the independent answer."""

from dataclasses import replace
from itertools import product

import dask.array as da
import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

import napari_clusterseg as cs
from napari_clusterseg.core.geometry import on_grid
from napari_clusterseg.core.image import as_image
from napari_clusterseg.core.job import Job
from napari_clusterseg.tiling.masked_image import MaskedImage
from napari_clusterseg.tiling.placed_seeds import place

from phantoms import S, T


def scan(path, rng, oblique, dtype="u1"):
    image = sitk.GetImageFromArray(rng.integers(1, 9, rng.integers(9, 20, 3)).astype(dtype))
    turn = Rotation.random(rng=rng).as_matrix() if oblique else np.eye(3)[rng.permutation(3)] * rng.choice([-1, 1], 3)
    image.SetDirection(turn.ravel().tolist())
    image.SetSpacing(rng.uniform(0.5, 2, 3).tolist())
    image.SetOrigin((50 - np.array(image.TransformContinuousIndexToPhysicalPoint([5, 5, 5]))).tolist())
    sitk.WriteImage(image, path)
    return sitk.ReadImage(path)


@pytest.mark.parametrize("linear", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_resampling_agrees_with_itk(tmp_path, seed, linear):
    rng = np.random.default_rng(seed)
    fixed, moving = scan(tmp_path / "a.nrrd", rng, seed % 2), scan(tmp_path / "b.nii", rng, seed % 4 == 3, "f4")
    how = (sitk.sitkLinear, np.nan) if linear else (sitk.sitkNearestNeighbor, 0)
    expected = sitk.GetArrayFromImage(sitk.Resample(moving, fixed, sitk.Transform(), *how))
    image, source = cs.read(tmp_path / "a.nrrd"), cs.read(tmp_path / "b.nii")
    found = on_grid(source, image, linear=linear).data
    assert np.isclose(found, expected, atol=1e-3, equal_nan=True).mean() > 0.998
    lazy = on_grid(replace(source, data=da.from_array(source.data, 4)), image, linear=linear)
    assert lazy.lazy
    np.testing.assert_allclose(da.from_array(lazy.data, 5), found, atol=1e-4)


@pytest.mark.parametrize(("source", "target"), list(product([".nii.gz", ".nrrd"], repeat=2)))
@pytest.mark.parametrize("axes", [None, "yzx", "tyx"])
def test_writers_keep_the_position(tmp_path, source, target, axes):
    original = scan(tmp_path / f"a{source}", np.random.default_rng(0), True)
    image = as_image(cs.read(tmp_path / f"a{source}"), axes)
    cs.write(tmp_path / f"b{target}", image.data, image)
    written = sitk.ReadImage(tmp_path / f"b{target}")
    np.testing.assert_array_equal(*map(sitk.GetArrayFromImage, (written, original)))
    for corner in ((0, 0, 0), (8, 3, 5)):
        np.testing.assert_allclose(*(i.TransformIndexToPhysicalPoint(corner) for i in (written, original)), atol=1e-3)


def test_a_scan_turned_for_the_viewer_and_retyped_is_written_as_it_lay(tmp_path):
    affine = np.array([[0, -1, 0, 9], [0.6, 0, 2.4, -4], [-0.8, 0, 1.8, 7], [0, 0, 0, 1]])
    data = np.random.default_rng(0).integers(0, 9, (4, 5, 6, 2), "u1")
    nibabel.save(nibabel.Nifti1Image(data, affine), tmp_path / "a.nii")
    image = as_image(cs.read(tmp_path / "a.nii").transposed("tzyx"), "czyx")
    assert image.in_file_order().axes == "xyzc"
    cs.write(tmp_path / "b.nii", image.data[1], image)
    np.testing.assert_allclose(nibabel.load(tmp_path / "b.nii").affine, affine, atol=1e-6)
    np.testing.assert_array_equal(nibabel.load(tmp_path / "b.nii").dataobj, data[..., 1])


def test_a_mirrored_mask_with_a_spare_axis_marks_the_same_side(tmp_path):
    mirrored = np.array([[-1, 0, 0, 31], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
    marked = np.dstack([S.T > 99] * 3)
    nibabel.save(nibabel.Nifti1Image(np.dstack([S] * 3), mirrored), tmp_path / "a.nii")
    nibabel.save(nibabel.Nifti1Image(marked[::-1, ..., None].astype("u1"), np.eye(4)), tmp_path / "m.nii")
    for spacing in (None, (2, 2, 5)):
        image, mask = cs.read(tmp_path / "a.nii"), cs.read(tmp_path / "m.nii")
        np.testing.assert_array_equal(
            cs.segment(image, cs.IncompleteKMeans(), mask=mask, spacing=spacing).labels > 0, marked
        )
    with pytest.raises(ValueError, match="lost its position"):
        on_grid(mask, replace(image, to_world=image.affine + np.eye(4, k=2) * (0, 0, 0, 20)))


def test_a_coarser_mask_of_the_same_field_needs_no_position():
    image, coarse = cs.Image(S, "yx", (500, 500), "nm"), cs.Image(T[::4, ::4], "yx", (2, 2), "um")
    np.testing.assert_array_equal(on_grid(coarse, image), T)
    with pytest.raises(ValueError, match="has shape"):
        on_grid(replace(coarse, data=coarse.data[:4]), image)


def test_what_lies_elsewhere_is_refused():
    image = cs.Image(S, "yx", origin=(0, 0))
    with pytest.raises(ValueError, match=r"does not overlap.*x 99.5 to 131.5"):
        cs.segment(image, cs.IncompleteKMeans(), mask=cs.Image(T, "yx", origin=(0, 100)))
    with pytest.raises(ValueError, match="outside the image"):
        cs.segment(image, cs.CompetitiveAgglomeration(), seeds=cs.Image(T - 1, "yx", origin=(0, 20)))


def test_a_thin_stroke_on_a_finer_grid_is_kept():
    strokes = np.zeros((128, 128), "u1")
    strokes[9, 8:16] = 3
    seeds = cs.Image(strokes, "yx", (0.25, 0.25), origin=(0, 0))
    placed = place(seeds, MaskedImage.of(cs.Image(S, "yx", origin=(0, 0))), Job())
    assert placed.where[:, 2:].tolist() == [[2, 2], [2, 3], [2, 4]] and set(placed.numbers) == {3}


def test_padding_counts_as_masked():
    padded = np.where(S.T > 99, S.astype("i2"), -2000)
    result = cs.segment(cs.Image(padded, padding=(-2000, -2000)), cs.IncompleteKMeans())
    np.testing.assert_array_equal(result.labels, T * (S.T > 99))


def test_no_z_step_is_made_up_for_frames_retyped_as_planes():
    image = as_image(cs.Image(np.stack([S] * 2), "tyx", (0.5, 0.25), "um"), "zyx")
    assert image.spacing is None and "Z,0.5,0.25" in image.notes[0]
    assert as_image(image, "tyx").spacing == (0.5, 0.25)


def test_names_that_differ_only_in_composition_are_one_class():
    assert cs.Seeds([[0, 0], [1, 1]], ["\u00e9pi", "e\u0301pi"]).names == {1: "\u00e9pi"}

import nibabel
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
from PIL import Image

import napari_clusterseg as cs
from napari_clusterseg.io.overlay import write_picture

from phantoms import S, T

NAMES = {1: "核 \\n 1", 2: "<b>=1+1</b>"}


def named(image):
    model = cs.fit([image], cs.IncompleteKMeans(n_classes=2)).with_names(NAMES).with_colours({2: "#ff8000"})
    return cs.segment(image, model)


@pytest.mark.parametrize("name", ["a.png", "a.ome.tif"])
def test_small_files_show_their_colours_and_still_hold_numbers(tmp_path, name):
    cs.write(tmp_path / name, named(S))
    assert Image.open(tmp_path / name).convert("RGB").getpixel((31, 0)) == (255, 128, 0)
    np.testing.assert_array_equal(Image.open(tmp_path / name), T)
    np.testing.assert_array_equal(cs.read(tmp_path / name), T)


@pytest.mark.parametrize("name", ["a.png", "a.ome.tif", "a.seg.nrrd", "a.ome.zarr"])
def test_names_colours_and_position_come_back(tmp_path, name):
    turned = np.array([[1, 0, 0, 0], [0, 0, -0.5, 40], [0, 0.5, 0, 7], [0, 0, 0, 1]])
    result = named(cs.Image(S, "yx", (0.5, 0.5), "mm", to_world=turned, patient=True))
    cs.write(tmp_path / name, result.labels, result.image, model=result.model)
    found = cs.read(tmp_path / name)
    assert found.header["classes"] == NAMES and found.header["colours"][2] == "#ff8000" and found.header["labels"]
    np.testing.assert_allclose(found.affine, turned)
    assert found.spacing[-2:] == (0.5, 0.5)


def test_labels_of_a_nifti_scan_carry_their_names_and_nothing_of_the_patient(tmp_path):
    scan = nibabel.Nifti1Image(np.dstack([S] * 5), np.diag([2, 2, 3, 1]))
    scan.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"napari-clusterseg on patient 0417"))
    nibabel.save(scan, tmp_path / "scan.nii")
    cs.write(path := tmp_path / "a.nii", result := named(cs.read(tmp_path / "scan.nii")))
    assert cs.measure(cs.read(path)).name.tolist() == list(NAMES.values()) and b"0417" not in path.read_bytes()
    np.testing.assert_array_equal(sitk.GetArrayFromImage(sitk.ReadImage(path)).T, result.labels)


def test_itk_finds_slicers_fields_in_a_segmentation(tmp_path):
    cs.write(tmp_path / "a.seg.nrrd", named(np.stack([S] * 5)))
    found = sitk.ReadImage(tmp_path / "a.seg.nrrd")
    fields = [found.GetMetaData(f"Segment1_{name}") for name in ("Name", "LabelValue", "Color", "Layer", "Extent")]
    assert fields == [NAMES[2], "2", "1.000000 0.501961 0.000000", "0", "0 31 0 31 0 4"]
    assert found.GetMetaData("Segment0_Name") == NAMES[1]
    np.testing.assert_array_equal(sitk.GetArrayFromImage(found), [T] * 5)


def test_overlapping_segments_become_one_label_image(tmp_path):
    layers = np.zeros((2, 8, 4, 4), "u1")
    layers[0, :4] = layers[1, 2:6] = 1
    header = {"kinds": ["list", *["domain"] * 3], "space": "LPS", "space directions": [[np.nan] * 3, *np.eye(3)]}
    header |= {"Segment0_ID": "a", "Segment0_Name": "liver", "Segment1_ID": "b", "Segment1_Name": "tumour"}
    nrrd.write(str(tmp_path / "a.seg.nrrd"), layers, header)
    labels = cs.read(tmp_path / "a.seg.nrrd")
    assert labels.data[0, 0].tolist() == [1, 1, 2, 2, 2, 2, 0, 0]
    assert labels.header["classes"] == {1: "liver", 2: "tumour"}


def test_pillow_reads_an_overlay(tmp_path):
    rgb = np.random.default_rng(0).integers(0, 256, (7, 11, 3), "u1")
    write_picture(tmp_path / "a.png", rgb)
    np.testing.assert_array_equal(Image.open(tmp_path / "a.png"), rgb)


@pytest.mark.parametrize("shape", [(700, 500), (3, 3), (2, 3, 600, 450), (1, 9, 4)], ids=str)
def test_itk_reads_the_strips_of_a_tiff(tmp_path, shape):
    labels = np.random.default_rng(0).integers(0, 70_000, shape)
    cs.write(tmp_path / "a.ome.tif", labels)
    np.testing.assert_array_equal(sitk.GetArrayFromImage(sitk.ReadImage(tmp_path / "a.ome.tif")).reshape(shape), labels)


@pytest.mark.parametrize("name", ["a.nii", "a.nrrd", "a.ome.tif", "a.ome.zarr", "a.png"])
def test_no_pixel_size_is_made_up(tmp_path, name):
    cs.write(tmp_path / name, T[:20])
    assert cs.read(tmp_path / name).spacing is None
    np.testing.assert_array_equal(
        cs.segment(S[:20], cs.IncompleteKMeans(), mask=cs.read(tmp_path / name)).labels, T[:20]
    )

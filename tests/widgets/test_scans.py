"""Scans in patient space."""

import shlex

import nibabel
import numpy as np
import pytest
from nibabel.orientations import axcodes2ornt, ornt_transform
from qtpy.QtWidgets import QApplication

import napari_clusterseg as cs
from napari_clusterseg.widgets.layers.sides import sides_in_view
from napari_clusterseg.widgets.reader import read_layers

from phantoms import greys

AFFINE = np.array([[1.0, 0, 0, -11], [0, 2, 0, -20], [0, 0, 3, 7], [0, 0, 0, 1]])  # RAS
HEAD = greys(3, 5, shape=(24, 20, 10), size=(3, 3, 2))[0]
STORED = ["RAS", "LPS", "LAI", "PIR", "RSP"]


def saved(path, data, codes, affine=AFFINE):
    turn = ornt_transform(axcodes2ornt("RAS"), axcodes2ornt(codes))
    nibabel.save(nibabel.Nifti1Image(data, affine).as_reoriented(turn), path)
    return path


def opened(viewer, path, add=None):
    data, keywords, _ = read_layers(path)[0]
    return (
        viewer.add_labels(data, **{k: v for k, v in keywords.items() if k != "rgb"})
        if add
        else viewer.add_image(data, **keywords)
    )


@pytest.mark.parametrize("codes", STORED)
def test_a_scan_looks_the_same_however_it_is_stored(viewer, tmp_path, codes):
    layer = opened(viewer, saved(tmp_path / "head.nii", HEAD, codes))
    for voxel in np.random.default_rng(0).integers(0, HEAD.shape, (20, 3)):
        right, anterior, superior = AFFINE[:3] @ (*voxel, 1)
        assert (
            layer.data[tuple(np.rint(layer.world_to_data((-superior, -anterior, -right))).astype(int))] == HEAD[*voxel]
        )
    assert sides_in_view(viewer) == "APRL"
    viewer.dims.order = (1, 0, 2)
    assert sides_in_view(viewer) == "SIRL"
    viewer.scene.camera.orientation2d = ("up", "left")
    assert sides_in_view(viewer) == "ISLR"


@pytest.mark.parametrize("codes", STORED[1::2])
@pytest.mark.parametrize("slant", [0, 0.3])
def test_a_mask_stored_another_way_is_on_the_same_side(viewer, open_widget, press, settle, tmp_path, codes, slant):
    affine = nibabel.affines.from_matvec(nibabel.eulerangles.euler2mat(slant, 0, slant)) @ AFFINE
    mask = np.zeros((12, 15, 10), "u1")  # a crop
    mask[2:9, 3:, :6] = 1
    opened(viewer, saved(tmp_path / "head.nii", HEAD, codes, affine))
    widget = open_widget()
    widget.source.mask.value = opened(viewer, saved(tmp_path / "mask.nii", mask, "LAI", affine), "labels")
    press(widget)
    widget.reuse.save_labels(tmp_path / "labels.nii")
    settle(widget)
    written = nibabel.load(tmp_path / "labels.nii")
    np.testing.assert_allclose(written.affine, nibabel.load(tmp_path / "head.nii").affine)
    np.testing.assert_array_equal(np.argwhere(nibabel.as_closest_canonical(written).dataobj), np.argwhere(mask))


@pytest.mark.parametrize("codes", STORED[1::2])
def test_seed_files_land_on_the_same_voxels(viewer, open_widget, tmp_path, codes):
    from napari_builtins.io import napari_write_points

    (tmp_path / "0.2.0.csv").write_text("index,axis-0,axis-1,axis-2,class\n0,2,5,8,a\n")  # z, y, x of the file
    scan = cs.read(saved(tmp_path / "head.nii", np.arange(HEAD.size, dtype="i2").reshape(HEAD.shape), codes))
    layer, widget = opened(viewer, tmp_path / "head.nii"), open_widget()
    widget.seeds.load(tmp_path / "0.2.0.csv")
    points = widget.seeds.points.value
    widget.seeds.load(napari_write_points(str(tmp_path / "new.csv"), *points.as_layer_data_tuple()[:2]))
    assert [layer.data[tuple(place)] for place in points.data.astype(int)] == [scan.data[8, 5, 2]] * 2


@pytest.mark.parametrize(("codes", "retyped"), [("LPS", "czyx"), ("PIR", None), ("RAS", "ztyx")])
def test_the_copied_command_repeats_the_run(viewer, open_widget, press, settle, clusterseg, tmp_path, codes, retyped):
    path = saved(tmp_path / "head.nii", np.stack([HEAD, HEAD[::-1], HEAD // 2], axis=-1), codes)
    opened(viewer, path)
    widget = open_widget()
    if retyped:
        widget.source.axes.value = retyped
    widget.form.controls["n_classes"].value = 3
    press(widget)
    widget.reuse.save_labels(tmp_path / "viewer.nii.gz")
    settle(widget)
    widget.reuse.copy("command")
    clusterseg(*shlex.split(QApplication.clipboard().text())[1:])
    ours, repeated = (nibabel.load(tmp_path / name) for name in ("viewer.nii.gz", "results/head.labels.nii.gz"))
    np.testing.assert_array_equal(ours.dataobj, repeated.dataobj)
    np.testing.assert_allclose([ours.affine, repeated.affine], [nibabel.load(path).affine] * 2)

"""Images that are made of several files, and files that hold several images."""

import nibabel
import numpy as np
import pytest
import tifffile
import zarr
from PIL import Image

import napari_clusterseg as cs

from phantoms import S, T


def save_slices(folder, name="rec_{}.tif", numbers=range(8, 13)):
    for number in numbers:
        Image.fromarray(S + number).save(folder / name.format(number))


@pytest.mark.parametrize("name", ["rec_{}.tif", "scan2_z{:04}_c1.png", "{}.bmp"])
def test_a_folder_of_slices_is_a_volume_in_natural_order(tmp_path, name):
    save_slices(tmp_path, name)
    Image.fromarray(S[:9]).save(tmp_path / "rec_preview.bmp")
    (tmp_path / "rec.log").write_text("Reconstruction")
    volume = cs.read(tmp_path)
    assert (volume.axes, volume.lazy) == ("zyx", True) and "rec_preview.bmp" in volume.notes[0]
    assert volume.data[:, 0, 0].tolist() == [18, 19, 20, 21, 22]
    np.testing.assert_array_equal(cs.segment(volume, cs.IncompleteKMeans(n_classes=2)).labels, [T] * 5)


def test_a_gap_or_an_odd_slice_is_named(tmp_path):
    save_slices(tmp_path)
    (tmp_path / "rec_10.tif").unlink()
    with pytest.raises(ValueError, match=r"missing between rec_9\.tif and rec_11\.tif"):
        cs.read(tmp_path)
    for odd in (S[:9], S.astype("u2")):
        tifffile.imwrite(tmp_path / "rec_10.tif", odd)
        with pytest.raises(ValueError, match=r"rec_10\.tif is"):
            cs.read(tmp_path)


def test_two_runs_of_slices_are_two_volumes(tmp_path):
    for channel in (1, 2):
        save_slices(tmp_path, f"z{{}}_c{channel}.tif")
    assert cs.series_of(tmp_path) == ["zN_c1.tif", "zN_c2.tif"] and cs.read(tmp_path, 1).shape == (5, 32, 32)


def test_files_as_channels_meet_on_the_first_ones_grid(tmp_path):
    ramp = np.broadcast_to(np.arange(16, dtype="f4")[:, None, None], (16, 8, 8))
    nibabel.save(nibabel.Nifti1Image(ramp, np.eye(4)), tmp_path / "s1_CT.nii")
    mirrored_and_coarse = np.array([[-2, 0, 0, 16], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
    pet = np.broadcast_to(10 * np.arange(16, -1, -2, dtype="f4")[:, None, None], (9, 8, 8))
    nibabel.save(nibabel.Nifti1Image(pet, mirrored_and_coarse), tmp_path / "s1_PET.nii")
    image = cs.read_channels([tmp_path / "s1_CT.nii", tmp_path / "s1_PET.nii"])
    assert (image.axes, image.channel_names, image.colour) == ("xyzc", ("CT", "PET"), False)
    np.testing.assert_allclose(image.data, np.stack([ramp, 10 * ramp], -1), atol=1e-3)
    with pytest.raises(ValueError, match="image itself"):
        cs.write(tmp_path / "s1_PET.nii", np.ones(ramp.shape, "u1"), image)


def test_markers_stay_lazy_and_must_show_one_field(tmp_path):
    for name, marker in (("a", S), ("b", S.T), ("c", S + 1), ("small", S[:9])):
        tifffile.imwrite(tmp_path / f"{name}.tif", marker, tile=(16, 16))
    image = cs.read_channels([tmp_path / f"{name}.tif" for name in "abc"])
    assert image.lazy and image.dtype == np.uint8 and not image.colour
    np.testing.assert_array_equal(image, np.dstack([S, S.T, S + 1]))
    with pytest.raises(ValueError, match="channel small has shape"):
        cs.read_channels([tmp_path / "a.tif", tmp_path / "small.tif"])


def add_image(group, data, axes, *steps):
    group.create_array("0", data=data)
    group.attrs["multiscales"] = [{"axes": axes, "datasets": [{"path": "0", "coordinateTransformations": steps}]}]


def test_each_field_of_a_plate_is_a_series(tmp_path):
    plate = zarr.open_group(tmp_path / "plate.zarr", mode="w", zarr_format=2)
    plate.attrs.update({"plate": {"wells": [{"path": "A/1"}, {"path": "B/1"}]}, "bioformats2raw.layout": 3})
    for number, row in enumerate("AB"):
        well = plate.create_group(row).create_group("1", attributes={"well": {"images": [{"path": "0"}]}})
        add_image(well.create_group("0"), S + number, [{"name": name, "type": "space"} for name in ("v", "u")])
    assert cs.series_of(tmp_path / "plate.zarr") == ["A/1/0", "B/1/0"]
    image = cs.read(tmp_path / "plate.zarr", "B/1/0")
    assert (image.name, image.axes, image.data[0, 0]) == ("plate_B-1-0", "yx", 11)


@pytest.mark.parametrize(("names", "axes"), [("cyx", "cyx"), (["time", "row", "col"], "tyx"), (["a", "b", "d"], "")])
def test_the_names_of_a_zarr_arrays_axes_count(tmp_path, names, axes):
    zarr.create_array(tmp_path / "a.zarr", data=np.stack([S] * 5), dimension_names=list(names))
    assert cs.read(tmp_path / "a.zarr").axes == axes


def test_every_length_of_a_store_is_converted(tmp_path):
    axes = [{"name": a, "unit": unit} for a, unit in zip("zyx", ("micrometer", "angstrom", "angstrom"), strict=True)]
    steps = {"scale": [0.002, 10, 10]}, {"translation": [5, 0, 7]}
    add_image(zarr.open_group(tmp_path / "a.zarr", mode="w"), np.stack([S] * 2), axes, *steps)
    image = cs.read(tmp_path / "a.zarr")
    assert (image.spacing, image.origin, image.unit) == ((20, 10, 10), (50_000, 0, 7), "angstrom")
    for name, factor in (("b.ome.zarr", 1), ("b.ome.tif", 1), ("b.nii", 1e-7)):
        cs.write(tmp_path / name, np.ones(image.shape, "u1"), image)
        np.testing.assert_allclose(cs.read(tmp_path / name).affine[:3], factor * image.affine[:3], rtol=1e-6)


def test_an_animation_is_time(tmp_path):
    frames = [Image.fromarray(S + step) for step in range(3)]
    frames[0].save(tmp_path / "a.gif", save_all=True, append_images=frames[1:])
    image = cs.read(tmp_path / "a.gif")
    assert (image.axes, image.data[:, 0, 0].tolist()) == ("tyx", [10, 11, 12])

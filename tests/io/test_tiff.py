"""TIFF's dialects. Pillow and tifffile's own whole-array reader are the independent answers."""

import pickle
import uuid

import numpy as np
import pytest
import tifffile
from PIL import Image

import napari_clusterseg as cs
from napari_clusterseg.io.read import read_labels
from napari_clusterseg.io.tiff import read as tiff_reader

from phantoms import S, T

RGB = np.random.default_rng(0).integers(0, 256, (40, 50, 3), "u1")
OME = '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="{}">{}</OME>'


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


@pytest.mark.parametrize("mode", ["P", "CMYK", "YCbCr"])
def test_colours_are_those_that_are_shown(path, mode):
    picture = Image.fromarray(RGB).convert(mode)
    picture.save(path, compression="tiff_lzw")
    assert cs.read(path).colour
    np.testing.assert_allclose(cs.read(path).data, np.asarray(picture.convert("RGB"), int), atol=2)


def test_lab_is_converted(path):
    tifffile.imwrite(path, np.full((8, 8, 3), (136, 80, 67), "u1"), photometric="cielab")  # pure red
    np.testing.assert_allclose(cs.read(path).data[0, 0], (255, 0, 0), atol=3)


def test_white_is_zero_is_inverted_but_not_for_arrays_of_booleans(path):
    tifffile.imwrite(path, S, photometric="miniswhite")
    np.testing.assert_array_equal(cs.read(path), Image.open(path))
    tifffile.imwrite(path, S > 99)
    np.testing.assert_array_equal(cs.read(path), S > 99)


def test_a_lookup_table_leaves_measurements_grey_and_a_palette_mask_keeps_its_numbers(path):
    table = np.random.default_rng(0).integers(0, 2**16, (3, 256), "u2")
    tifffile.imwrite(path, S, imagej=True, colormap=table)
    np.testing.assert_array_equal(cs.read(path), S)
    tifffile.imwrite(path, T.astype("u1"), colormap=table, tile=(16, 16))
    np.testing.assert_array_equal(cs.read(path), table.T[T] >> 8)
    np.testing.assert_array_equal(read_labels(path), T)


def test_pages_written_one_by_one_are_a_stack_and_other_shapes_are_series(path):
    for shift in range(5):
        tifffile.imwrite(path, S + shift, append=True)
    assert cs.read(path).axes == "zyx" and cs.read(path).data[:, 0, 0].tolist() == [10, 11, 12, 13, 14]
    tifffile.imwrite(path, RGB, append=True)
    assert len(cs.series_of(path)) == 6 and "6 images" in cs.read(path).notes[0]
    np.testing.assert_array_equal(cs.read(path, series=5), RGB)
    with pytest.raises(ValueError, match="no series 6"):
        cs.read(path, series=6)


def test_a_thumbnail_is_not_the_image(path):
    with tifffile.TiffWriter(path) as tiff:
        tiff.write(S[::8, ::8], subfiletype=1, metadata=None)
        tiff.write(S, metadata=None)
    assert cs.read(path).shape == S.shape and not cs.read(path).notes


@pytest.mark.parametrize(("code", "axes", "count"), [("R", "yx", 5), ("A", "yx", 5), ("E", "cyx", 1), ("H", "cyx", 1)])
def test_positions_and_wavelengths_are_not_depth(tmp_path, code, axes, count):
    stack = np.stack([S + shift for shift in range(5)])
    tifffile.imwrite(path := tmp_path / "a.ome.tif", stack, metadata={"axes": code + "YX"})
    assert len(cs.series_of(path)) == count and cs.read(path).axes == axes
    np.testing.assert_array_equal(cs.read(path, count - 1), stack[-1] if count > 1 else stack)


def test_channels_in_colour_are_all_kept(path):
    tifffile.imwrite(path, np.stack([RGB, RGB[::-1]]), imagej=True, metadata={"axes": "CYXS"})
    image = cs.read(path)
    assert (image.axes, image.shape, image.colour) == ("cyx", (6, 40, 50), False)
    np.testing.assert_array_equal(image.data[4], RGB[::-1, :, 1])


@pytest.mark.parametrize(
    "options",
    [
        {"tile": (16, 32), "compression": "zlib", "predictor": True},
        {"tile": (16, 16), "planarconfig": "separate"},
        {"tile": (16, 16), "compression": "jpeg"},
        {"rowsperstrip": 7, "compression": "lzw"},
        {"byteorder": ">"},
    ],
    ids=str,
)
def test_any_part_is_read_on_demand(path, options, monkeypatch):
    monkeypatch.setattr(tiff_reader, "_LAZY_FROM", 0)
    rng = np.random.default_rng(1)
    shape = (2, 3, 40, 50) if "planarconfig" in options else (2, 40, 50, 3)
    stack = rng.integers(0, 256, shape, "u1" if options.get("compression") == "jpeg" else "u2")
    tifffile.imwrite(path, stack, photometric="rgb", **options)
    expected, lazy = tifffile.imread(path), pickle.loads(pickle.dumps(cs.read(path).data))
    assert not isinstance(lazy, np.ndarray)
    for _ in range(20):
        box = tuple(slice(*sorted(rng.choice(length + 1, 2, replace=False))) for length in shape)
        np.testing.assert_array_equal(lazy[box], expected[box])


@pytest.mark.parametrize(
    ("options", "spacing", "unit"),
    [
        ({"resolution": (28.3465,) * 2, "resolutionunit": "centimeter"}, None, None),
        ({"resolution": (118,) * 2, "resolutionunit": "centimeter"}, None, None),
        ({"resolution": (300, 300), "imagej": True, "metadata": {"unit": "inch"}}, None, None),
        ({"resolution": (20_000, 10_000), "resolutionunit": "centimeter"}, (1, 0.5), "um"),
        ({"extratags": [(34682, "s", 0, "[Scan]\nPixelWidth=2e-9\nPixelHeight=4e-9\n")]}, (4, 2), "nm"),
        (
            {"extratags": [(34118, "s", 0, "0\r\nAP_IMAGE_PIXEL_SIZE\r\nImage Pixel Size = 3.5 nm\r\n")]},
            (3.5, 3.5),
            "nm",
        ),
    ],
    ids=["72 dpi", "300 dpi", "ImageJ's 300 dpi", "per centimetre", "FEI", "Zeiss"],
)
def test_pixel_sizes(path, options, spacing, unit):
    tifffile.imwrite(path, S, **options)
    assert (cs.read(path).spacing, cs.read(path).unit) == (spacing and pytest.approx(spacing), unit)


def test_no_z_step_is_made_up(path):
    tifffile.imwrite(path, np.stack([S] * 5), imagej=True, resolution=(4, 4), metadata={"axes": "ZYX", "unit": "um"})
    image = cs.read(path)
    assert image.spacing is None and "Z,0.25,0.25" in image.notes[0]
    for suffix in (".ome.tif", ".ome.zarr", ".nrrd"):
        cs.write(written := path.with_suffix(suffix), np.ones(image.shape, "u1"), image)
        assert (cs.read(written).spacing, cs.read(written).plane_spacing) == (None, (0.25, 0.25))


def write_set(folder, companion):
    ids = [f"urn:uuid:{uuid.uuid4()}" for _ in range(4)]
    planes = "".join(
        f'<TiffData FirstZ="{z}" IFD="0" PlaneCount="1"><UUID FileName="z{z}.ome.tif">{ids[z]}</UUID></TiffData>'
        for z in range(3)
    )
    sizes = 'SizeX="32" SizeY="32" SizeZ="3" SizeC="1" SizeT="1" PhysicalSizeX="0.5" PhysicalSizeZ="2"'
    image = f'<Image ID="Image:0"><Pixels ID="Pixels:0" DimensionOrder="XYZCT" Type="uint8" {sizes}>{planes}</Pixels></Image>'  # noqa: E501
    if companion:
        (folder / "set.companion.ome").write_text(OME.format(ids[3], image))
        image = f'<BinaryOnly MetadataFile="set.companion.ome" UUID="{ids[3]}"/>'
    for z in range(3):
        tifffile.imwrite(folder / f"z{z}.ome.tif", S + z, description=OME.format(ids[z], image), metadata=None)


@pytest.mark.parametrize("companion", [False, True])
def test_a_set_of_files_is_one_image_and_must_be_whole(tmp_path, companion):
    write_set(tmp_path, companion)
    for path in (tmp_path, *tmp_path.iterdir()):
        image = cs.read(path)
        assert (image.data[:, 0, 0].tolist(), image.spacing) == ([10, 11, 12], (2, 0.5, 0.5))
    (tmp_path / "z1.ome.tif").unlink()
    with pytest.raises(ValueError, match=r"z1\.ome\.tif.*missing"):
        cs.read(tmp_path / "z0.ome.tif")


def test_each_ome_image_has_its_own_name_and_size(tmp_path):
    with tifffile.TiffWriter(path := tmp_path / "a.ome.tif") as tiff:
        for name, size in (("A1", 0.5), ("B 2", 3), ("label", 9)):
            tiff.write(S, metadata={"Name": name, "PhysicalSizeX": size, "PhysicalSizeXUnit": "Å"})
    assert cs.series_of(path) == ["A1", "B 2"]
    image = cs.read(path, "B 2")
    assert (image.name, image.spacing, image.unit, image.notes) == ("a_B-2", (3, 3), "angstrom", ())

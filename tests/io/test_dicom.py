"""DICOM, and the scans that pydicom and nibabel ship. SimpleITK is the independent reader."""

from pathlib import Path

import nibabel
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from pydicom.dataset import Dataset

import napari_clusterseg as cs

from files import dicom_file
from phantoms import S

PYDICOM, NIBABEL = Path(pydicom.__file__).parent / "data/test_files", Path(nibabel.__file__).parent / "tests/data"
AXIAL = {"ImageOrientationPatient": [1, 0, 0, 0, 1, 0], "PixelSpacing": [0.5, 0.5]}
FILM = np.stack([S + step for step in range(4)])


def item(**tags):
    dataset = Dataset()
    dataset.update(tags)
    return [dataset]


def assert_as_itk_reads(image, expected):
    values = sitk.GetArrayFromImage(expected)
    found = image.transposed("".join(axis for axis in "tzyxc" if axis in image.axes)).data
    np.testing.assert_allclose(found, values.reshape(found.shape), rtol=1e-5, atol=1e-3)
    for corner in ((0, 0, 0), tuple(image.length(axis) - 1 for axis in "xyz")):
        place = expected.TransformIndexToPhysicalPoint((*corner, 0)[: expected.GetDimension()])[:3]
        np.testing.assert_allclose((image.affine @ (*corner[::-1], 1))[2::-1], place, atol=1e-2)


@pytest.mark.parametrize(
    "path",
    [
        *(PYDICOM / f"MR_small_{kind}.dcm" for kind in ("jpeg_ls_lossless", "jp2klossless", "RLE", "bigendian")),
        *(PYDICOM / f"SC_{kind}.dcm" for kind in ("rgb_jpeg_gdcm", "rgb_jpeg_dcmtk", "ybr_full_422_uncompressed")),
        *(PYDICOM / name for name in ("CT_small.dcm", "JPGExtended.dcm", "JPEG2000.dcm", "693_J2KI.dcm")),
        *(NIBABEL / name for name in ("anatomical.nii", "example4d.nii.gz", "standard.nii.gz", "0.dcm")),
    ],
    ids=lambda path: path.name,
)
def test_shipped_files_agree_with_itk(path):
    assert_as_itk_reads(cs.read(path), sitk.ReadImage(path))


def test_a_minc_scan_keeps_its_place(tmp_path):
    image = cs.read(NIBABEL / "small.mnc")
    cs.write(tmp_path / "a.nii", (image.data > 50).astype("u1"), image)
    found, expected = (
        nibabel.as_closest_canonical(nibabel.load(p)) for p in (tmp_path / "a.nii", NIBABEL / "small.mnc")
    )
    np.testing.assert_allclose(found.affine, expected.affine)
    np.testing.assert_array_equal(found.dataobj, expected.get_fdata() > 50)


def test_a_series_agrees_with_itk():
    folder = PYDICOM / "dicomdirtests/98892001/CT5N"
    assert_as_itk_reads(cs.read(folder), sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder))))


def test_a_dose_is_in_gray_at_its_own_depths():
    image, dataset = cs.read(PYDICOM / "rtdose.dcm"), pydicom.dcmread(PYDICOM / "rtdose.dcm")
    assert (image.axes, image.spacing) == ("zyx", (5, 10, 10))
    np.testing.assert_allclose(image.data, dataset.pixel_array * float(dataset.DoseGridScaling), rtol=1e-6)


def test_each_frame_has_its_own_rescale(tmp_path):
    frames = [
        item(
            PixelValueTransformationSequence=item(RescaleSlope=slope, RescaleIntercept=-1),
            PlanePositionSequence=item(ImagePositionPatient=[0, 0, -z]),
        )[0]
        for z, slope in enumerate((1, 2, 0.5, 4))
    ]
    path = dicom_file(tmp_path / "a.dcm", FILM, PerFrameFunctionalGroupsSequence=frames, **AXIAL)
    assert cs.read(path).data[:, 0, 0].tolist() == [51, 5, 21, 9]


def test_monochrome1_is_inverted_and_padding_is_in_real_units(tmp_path):
    path = dicom_file(tmp_path / "a.dcm", 4095 - S.astype("u2"), "MONOCHROME1", BitsStored=12, HighBit=11)
    np.testing.assert_array_equal(cs.read(path), S)
    dataset = pydicom.dcmread(dicom_file(path, S.astype("i2"), RescaleSlope=1, RescaleIntercept=-1024, Modality="CT"))
    dataset.add_new("PixelPaddingValue", "US", 2**16 - 2000)
    dataset.save_as(path)
    assert (cs.read(path).padding, cs.read(path).modality) == ((-3024, -3024), "CT")


@pytest.mark.parametrize("tags", [{"FrameTimeVector": [0, 33, 33, 34]}, {"FrameTime": 33, "SliceThickness": 5}, {}])
def test_cine_frames_are_time(tmp_path, tags):
    assert cs.read(dicom_file(tmp_path / "a.dcm", FILM, **tags)).axes == "tyx"


@pytest.mark.parametrize(("tag", "axes"), [("TriggerTime", "tzyx"), ("EchoTime", "czyx")])
def test_slices_at_one_place_are_times_or_echoes(tmp_path, tag, axes):
    for z, repeat in np.ndindex(3, 2):
        tags = {tag: 10 + repeat, "ImagePositionPatient": [0, 0, 2 * z], **AXIAL}
        dicom_file(tmp_path / f"{z}{1 - repeat}", S + 10 * repeat + z, InstanceNumber=repeat, **tags)
    image = cs.read(tmp_path)
    assert (image.axes, image.spacing) == (axes, (2, 0.5, 0.5))
    assert image.data[..., 0, 0].tolist() == [[10, 11, 12], [20, 21, 22]]


def test_series_views_and_scouts_stay_apart(tmp_path):
    for z, number in np.ndindex(3, 2):
        tags = {"SeriesInstanceUID": f"1.{number}", "SeriesNumber": number + 1, "SeriesDescription": f"T{number + 1}"}
        dicom_file(tmp_path / f"{z}{number}", S + number, ImagePositionPatient=[0, 0, z], **tags, **AXIAL)
    for view in ("CC", "MLO"):
        dicom_file(tmp_path / view, S, SeriesNumber=3, ViewPosition=view, Modality="MG")
    assert cs.series_of(tmp_path) == ["1 T1", "2 T2", "3 CC", "3 MLO"]
    np.testing.assert_array_equal(cs.read(tmp_path, series="2 T2"), [S + 1] * 3)
    with pytest.raises(ValueError, match="Choose one"):
        cs.read(tmp_path)
    assert len(cs.series_of(PYDICOM / "dicomdirtests/98892001/CT2N")) == 2


def test_a_tilted_gantry_keeps_its_volume_and_position(tmp_path):
    tilt = np.radians(20)
    down = np.round([0, np.cos(tilt), -np.sin(tilt)], 6)
    for z in range(4):
        tags = {"ImageOrientationPatient": [1, 0, 0, *down], "ImagePositionPatient": [-10, -20, 5 * z]}
        dicom_file(tmp_path / "scan" / str(z), S, **AXIAL | tags)
    image = cs.read(tmp_path / "scan")
    for name in ("a.nii", "a.nrrd", "a.ome.tif", "a.ome.zarr"):
        cs.write(tmp_path / name, np.ones(image.shape, "u1"), image)
        labels = cs.read(tmp_path / name)
        np.testing.assert_allclose(labels.affine, image.affine, atol=1e-5)
        assert np.prod(labels.spacing) == pytest.approx(0.25 * 5 * np.cos(tilt), 1e-5) and labels.patient
    corner = sitk.ReadImage(tmp_path / "a.nrrd").TransformIndexToPhysicalPoint((2, 8, 3))
    np.testing.assert_allclose(corner, (-9, -20, 15) + 4 * down, atol=1e-4)


def test_what_a_header_lacks_is_not_made_up(tmp_path):
    assert cs.read(dicom_file(tmp_path / "a.dcm", S, PixelSpacing=[0, 0])).spacing is None
    for z in range(3):
        dicom_file(tmp_path / "scan" / f"{z}.dcm", S, Modality="CT", PixelSpacing=[0.5, 0.5], SliceThickness=5)
    image = cs.read(tmp_path / "scan")
    assert (image.axes, image.spacing, image.plane_spacing) == ("zyx", None, (0.5, 0.5))


def test_a_file_needs_neither_suffix_nor_preamble(tmp_path):
    dataset = pydicom.dcmread(dicom_file(tmp_path / "IM1", S))
    del dataset.file_meta
    dataset.preamble = None
    dataset.save_as(tmp_path / "IM1", implicit_vr=True, little_endian=True)
    np.testing.assert_array_equal(cs.read(tmp_path / "IM1"), S)


def test_the_tiles_of_a_slide_are_not_depth(tmp_path):
    with pytest.raises(ValueError, match="whole slide"):
        cs.read(dicom_file(tmp_path / "a.dcm", FILM, TotalPixelMatrixRows=64, TotalPixelMatrixColumns=64))

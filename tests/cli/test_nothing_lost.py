"""A batch overwrites nothing of the user's, and drops no input."""

import os
import sys
from pathlib import Path

import nrrd
import numpy as np
import pandas as pd
import pytest
import tifffile
import zarr
from PIL import Image

import napari_clusterseg as cs

from files import dicom_file, save
from phantoms import S, T

SEGMENT = ("segment", "incomplete-kmeans", "in", "-o", "out", "--n-classes", 2)


def pixels(table="out/measurements.csv"):
    return pd.read_csv(table)["pixels"].tolist()


@pytest.mark.parametrize("option", ["--seeds", "--mask"])
def test_seeds_and_masks_with_the_name_of_a_result_are_safe(clusterseg, option):
    save("in/a.tif", S)
    save("out/a.labels.ome.tif", T.astype("u1"))
    before, method = Path("out/a.labels.ome.tif").read_bytes(), {"--mask": "incomplete-kmeans"}
    command = ("segment", method.get(option, "competitive-agglomeration"), "in", "-o", "out", option, "out")
    assert "would overwrite" in clusterseg(*command, status=1)
    assert Path("out/a.labels.ome.tif").read_bytes() == before


def test_labels_corrected_by_hand_are_measured_and_never_lost(clusterseg):
    save("in/a.tif", S)
    clusterseg(*SEGMENT)
    corrected = np.where(S.T > 99, T, 1).astype("u1")
    save("out/a.labels.ome.tif", corrected)
    clusterseg("name", "out/model.json", "2=cell")
    assert "changed by hand" in clusterseg(*SEGMENT, "--objects", "cell")
    assert pixels() == [768, 256] and pixels("out/objects.csv") == [256]
    np.testing.assert_array_equal(cs.read("out/a.labels.ome.tif"), corrected)
    assert "a.labels.previous-1.ome.tif" in clusterseg(*SEGMENT[:-1], 1)
    np.testing.assert_array_equal(cs.read("out/a.labels.previous-1.ome.tif"), corrected)
    assert pixels() == [1024]


def test_a_store_painted_on_is_measured(clusterseg):
    zarr.array(S, store="in/a.zarr")
    clusterseg(*SEGMENT)
    zarr.open("out/a.labels.ome.zarr")["0"][:16] = 1
    assert "changed by hand" in clusterseg(*SEGMENT) and pixels() == [768, 256]


def test_only_unchanged_results_are_replaced(clusterseg):
    save("in/a.tif", S)
    Path("out").mkdir()
    for name in ("measurements.csv", "a.overlay.png", "model.json", "objects.csv"):
        Path("out", name).write_text("mine")
    said = clusterseg(*SEGMENT)
    for name in ("measurements.previous-1.csv", "a.overlay.previous-1.png", "model.previous-1.json"):
        assert name in said and Path("out", name).read_text() == "mine"
    assert Path("out/objects.csv").read_text() == "mine"
    assert "previous" not in clusterseg(*SEGMENT, "--background", 1)
    with Path("out/measurements.csv").open("a") as table:
        table.write("a remark")
    assert "measurements.previous-2.csv" in clusterseg(*SEGMENT, "--background", 1)


def test_fit_keeps_a_named_model(clusterseg):
    save("a.tif", S)
    clusterseg("fit", "incomplete-kmeans", "a.tif", "-o", "m.json")
    clusterseg("name", "m.json", "1=dark")
    clusterseg("fit", "incomplete-kmeans", "a.tif", "-o", "m.json")
    assert "m.previous-1.json" in clusterseg("fit", "incomplete-kmeans", "a.tif", "-o", "m.json", "--n-classes", 1)
    assert cs.load_model("m.previous-1.json").names[1] == "dark"


def test_resuming_notices_the_data_behind_a_header(clusterseg):
    Path("in").mkdir()
    for name, data in (("in/a.nhdr", [S] * 4), ("mask.nhdr", [T] * 4)):
        nrrd.write(name, np.array(data, "u1"), {"encoding": "raw"}, detached_header=True)
    clusterseg("fit", "incomplete-kmeans", "in", "-o", "m.json")
    command = ("apply", "m.json", "in", "-o", "out", "--mask", "mask.nhdr")
    clusterseg(*command)
    assert "earlier run" in clusterseg(*command)
    Path("in/a.raw").write_bytes(bytes([10]) * 4096)
    assert "earlier run" not in clusterseg(*command) and pixels() == [4096, 0]
    Path("mask.raw").write_bytes(bytes([1, 0]) * 2048)
    assert "earlier run" not in clusterseg(*command) and pixels() == [2048, 0]


def test_each_series_is_an_input_with_its_name_in_the_table(clusterseg):
    Path("in").mkdir()
    with tifffile.TiffWriter("in/plate.ome.tif") as tiff:
        for name, width in (("A1", 32), ("A2", 24)):
            tiff.write(S[:, :width], metadata={"Name": name})
    clusterseg(*SEGMENT)
    table = pd.read_csv("out/measurements.csv")
    assert table["series"].tolist() == ["A1", "A1", "A2", "A2"] and pixels() == [512, 512, 512, 256]
    assert cs.read("out/plate_A2.labels.ome.tif").shape == (32, 24)
    assert "1 done" in clusterseg(*SEGMENT, "--series", "A2")


def test_dicom_files_are_sorted_into_series_and_views(clusterseg):
    for z, number in np.ndindex(3, 9):
        tags = {"SeriesInstanceUID": f"1.{number}", "SeriesNumber": number + 1, "ImagePositionPatient": [0, 0, z]}
        dicom_file(Path(f"in/IM{z}_{number}"), S, **tags)
    dicom_file(Path("in/view.dcm"), S, Modality="MG")
    assert "10 done." in clusterseg(*SEGMENT)
    assert cs.read("out/in_9.labels.nii.gz").shape == (32, 32, 3) and Path("out/view.labels.nii.gz").exists()


def test_images_that_cannot_be_read_are_named(clusterseg):
    save("in/a.lsm", S)
    Image.fromarray(S).save("in/b.bmp")
    for name in ("c.mrxs", "d.oib", "notes.txt", "table.csv"):
        Path("in", name).write_text("something")
    said = clusterseg(*SEGMENT, status=1)
    assert "2 done, 2 failed" in said and "c.mrxs" in said and "d.oib" in said


def test_a_folder_of_slices_is_a_volume_if_asked_and_the_reading_is_said(clusterseg):
    for number in range(10):
        save(f"in/rec{number}.tif", S)
    assert "give --slices" in clusterseg(*SEGMENT)
    assert "10 files were read as the slices of one volume" in clusterseg(*SEGMENT, "--slices")
    assert pixels() == [5120, 5120] and cs.read("out/in.labels.ome.tif").axes == "zyx"
    for number in range(10):
        save(f"masks/m{number}.tif", np.full(S.shape, number < 3))
    clusterseg(*SEGMENT, "--slices", "--mask", "masks")
    assert pixels() == [1536, 1536]


def test_a_unit_converts_sizes(clusterseg):
    save("in/a.ome.tif", S, metadata={"PhysicalSizeX": 500, "PhysicalSizeY": 500})
    clusterseg(*SEGMENT, "--unit", "mm")
    assert pd.read_csv("out/measurements.csv")[["size", "unit"]].iloc[0].tolist() == [128, "mm²"]
    clusterseg(*SEGMENT, "--unit", "mm", "--spacing", "2,2")
    assert pd.read_csv("out/measurements.csv")["size"][0] == 2048


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere every name is Unicode")
def test_a_name_that_is_not_utf8(clusterseg):
    save(os.fsdecode(b"in/caf\xe9.tif"), S)
    clusterseg(*SEGMENT)
    assert pd.read_csv("out/measurements.csv")["file"][0] == "caf\\xe9.tif"
    assert "earlier run" in clusterseg(*SEGMENT) and Path(os.fsdecode(b"out/caf\xe9.labels.ome.tif")).exists()

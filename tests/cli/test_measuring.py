"""Objects, regions and probabilities from the command line, and labels that others made."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from shapely.geometry import shape
from skimage.measure import label, regionprops_table

import napari_clusterseg as cs

from files import save
from phantoms import noisy

Y, X = np.mgrid[:96, :96]
DISCS = (Y % 24 - 12) ** 2 + (X % 24 - 12) ** 2 < (6 + Y // 24) ** 2
FIELD = noisy(40 + 150 * DISCS, 5).astype("u1")
SEGMENT = ("segment", "incomplete-kmeans", "in", "-o", "out", "--n-classes", 2)


def test_objects_are_filtered_summed_up_and_written_as_labels(clusterseg):
    save("in/a.tif", FIELD)
    clusterseg(*SEGMENT, "--objects", 2, "--object-labels", "--keep", "pixels > 160", "--format", "png")
    objects, table = cs.read("out/a.objects.png").data, pd.read_csv("out/objects.csv")
    assert len(table) == pd.read_csv("out/summary.csv")["count"][0] == 8 and not objects[:48].any()
    assert np.bincount(objects.ravel())[table["object"]].tolist() == table["pixels"].tolist()
    assert "need --objects" in clusterseg(*SEGMENT, "--object-labels", status=1)


def test_anyones_objects_are_measured_on_their_image(clusterseg):
    save("fields/a.ome.tif", FIELD, metadata={"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5})
    save("found/a_cp_masks.tif", label(DISCS).astype("f4"))
    clusterseg("measure", "found", "--image", "fields", "-o", "cells.csv")
    expected = regionprops_table(label(DISCS), FIELD, ("area", "intensity_mean"), spacing=0.5)
    np.testing.assert_allclose(pd.read_csv("cells.csv")[["size", "mean"]].T, list(expected.values()))


def test_earlier_results_are_measured_under_their_names(clusterseg):
    save("in/a.tif", FIELD)
    cs.fit([FIELD], cs.IncompleteKMeans(n_classes=2)).with_names({2: "cell"}).save("m.json")
    clusterseg("apply", "m.json", "in", "-o", "out", "--objects", "cell", "--object-labels")
    assert "1 done." in clusterseg("measure", "out", "--image", "in", "-o", "again", "--objects", "cell")
    for name in ("measurements.csv", "objects.csv"):
        first, second = (pd.read_csv(Path(folder, name)).drop(columns="file") for folder in ("out", "again"))
        pd.testing.assert_frame_equal(first, second)


@pytest.mark.parametrize("format", ["ome.tif", "nii.gz", "nrrd", "ome.zarr"])
def test_probabilities_are_written_with_a_channel_for_each_class(clusterseg, format):
    save("in/a.tif", FIELD[:, :80])
    clusterseg(*SEGMENT, "--probabilities", "--weighted", "--format", format, "--spacing", "2,3", "--unit", "mm")
    found, result = cs.read(f"out/a.probabilities.{format}"), cs.segment(FIELD[:, :80], cs.load_model("out/model.json"))
    classes = "t" if format == "nii.gz" else "c"  # its fourth axis, as brain imaging has it
    assert found.transposed(classes + "yx").spacing == (2, 3)
    np.testing.assert_allclose(np.asarray(found.transposed(classes + "yx")), result.probabilities, atol=0.1)
    sizes = 6 * np.asarray(found.transposed(classes + "yx")).sum(axis=(1, 2))
    np.testing.assert_allclose(pd.read_csv("out/measurements.csv")["weighted_size"], sizes, rtol=1e-4)


def box(name, top, left, side, **properties):
    ring = [[left, top], [left + side, top], [left + side, top + side], [left, top + side], [left, top]]
    geometry = {"type": "Polygon", "coordinates": [ring]}
    return {"type": "Feature", "geometry": geometry, "properties": {"name": name, **properties}}


def save_features(name, *features):
    Path(name).write_text(json.dumps({"type": "FeatureCollection", "features": features}))


@pytest.mark.parametrize("options", [(), ("--resolution", 2), ("--resolution", 2, "--format", "ome.zarr")], ids=str)
def test_a_slide_from_tissue_to_a_row_for_each_region_and_outlines(clusterseg, options):
    slide = np.full((1024, 1536, 3), 240, "u1")
    slide[128:640, 256:768], slide[128:640, 768:1024] = (120, 40, 140), (220, 130, 170)
    Path("in").mkdir()
    with tifffile.TiffWriter("in/a.ome.tif") as tiff:
        tiff.write(slide, tile=(128, 128), subifds=1, metadata={"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5})
        tiff.write(slide[::4, ::4], tile=(128, 128), subfiletype=1)
    save_features("in/a_regions.geojson", box("left", 128, 256, 256), box("across", 256, 640, 256))
    strokes = [
        box("", 200, left, 40, classification={"name": name}) for name, left in (("tumour", 300), ("stroma", 900))
    ]
    save_features("in/a_seeds.geojson", *strokes)
    command = ("segment", "competitive-agglomeration", "in", "-o", "out", "--seeds", "in", "--tissue", *options)
    for more in (("--outlines",), ()):  # the second measures what the first wrote
        clusterseg(*command, "--regions", "in", *more)
        table = pd.read_csv("out/measurements.csv").set_index(["region", "name"])["size"]
        found = [table[region, name] for region in ("left", "across") for name in ("tumour", "stroma")]
        np.testing.assert_allclose(found, [128**2, 0, 64 * 128, 64 * 128], atol=300)
    outlines = json.loads(Path("out/a.outlines.geojson").read_text("utf-8"))["features"]
    tumour = max(shape(f["geometry"]).area for f in outlines if f["properties"]["classification"]["name"] == "tumour")
    assert tumour == pytest.approx(512**2, rel=0.05)
    picture = cs.read("out/a.overlay.png")
    assert picture.shape[1] / picture.shape[0] == pytest.approx(1.5, rel=0.01)


@pytest.mark.parametrize("image", [(), ("--image", "in")], ids=["alone", "on the image"])
def test_a_slides_coarse_labels_are_measured_again_in_the_same_regions(clusterseg, monkeypatch, image):
    monkeypatch.setattr("napari_clusterseg.io.write._PYRAMID_FROM", 0)
    slide, sizes = FIELD.repeat(4, 0).repeat(4, 1), {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
    save("in/a.ome.tif", slide, tile=(128, 128), metadata=sizes)
    Path("cores").mkdir()
    save_features("cores/a.geojson", box("first", 0, 0, 96), box("last", 192, 192, 192))
    options = ("--regions", "cores", "--objects", 2)
    clusterseg(*SEGMENT, "--resolution", 2, *options)
    assert cs.read("out/a.labels.ome.tif").shape == FIELD.shape
    clusterseg("measure", "out", *image, "-o", "again", *options)
    for name in ("measurements.csv", "objects.csv"):
        first, second = (pd.read_csv(Path(folder, name)).drop(columns="file") for folder in ("out", "again"))
        columns = first.columns if image else ["region", "size"]
        pd.testing.assert_frame_equal(first[columns], second[columns])
    assert second["region"].tolist() == ["first"] + ["last"] * 4


def test_seeds_on_several_images_train_one_model(clusterseg):
    for name, image in (("a", FIELD), ("b", FIELD.T), ("c", FIELD[::-1])):
        save(f"in/{name}.tif", image)
    Path("in/a_seeds.csv").write_text("axis-0,axis-1,class\n12,12,cell\n36,36,cell\n")
    Path("in/b_seeds.csv").write_text("axis-0,axis-1,class\n1,1,glass\n24,48,glass\n")
    clusterseg("segment", "competitive-agglomeration", "in", "-o", "out", "--seeds", "in")
    table = pd.read_csv("out/measurements.csv")
    np.testing.assert_allclose(table[table["name"] == "cell"]["pixels"], [DISCS.sum()] * 3, rtol=0.05)


def test_unlike_scales_are_converted_or_refused_but_never_pooled(clusterseg):
    save("in/a.tif", FIELD.astype("u2") * 257)
    save("in/b.tif", FIELD.astype("f4") / 255)
    clusterseg(*SEGMENT)
    assert pd.read_csv("out/measurements.csv")["pixels"].tolist()[1::2] == [DISCS.sum()] * 2
    save("in/b.tif", FIELD.astype("u2") * 90)
    said = clusterseg(*SEGMENT, status=1)
    assert said.count("--normalise each") == 1 and "0 done" in said
    clusterseg(*SEGMENT, "--normalise", "each")
    assert pd.read_csv("out/measurements.csv")["pixels"].tolist()[1::2] == [DISCS.sum()] * 2

import json

import numpy as np
import pytest
import shapely

import napari_clusterseg as cs

from packs import glowing, pack
from phantoms import S, blobs


def written(path, *what, **options):
    cs.write(path, *what, **options)
    collection = json.loads(path.read_text("utf-8"), parse_constant=pytest.fail)
    assert collection["type"] == "FeatureCollection"
    return [(shapely.geometry.shape(one["geometry"]), one) for one in collection["features"]]


@pytest.mark.parametrize("seed", range(6))
def test_outlines_are_valid_and_hold_exactly_their_pixels_across_tiles(seed, tmp_path, small_blocks):
    shape, rng = (70, 135), np.random.default_rng(seed)
    rings = np.abs(np.indices(shape) - np.array([[[35]], [[64]]])).max(axis=0) // 3 % 2
    labels = [
        rng.random(shape) < 0.5,
        rng.random(shape) < 0.7,
        rng.integers(0, 4, shape),
        rings,
        blobs(5, shape, size=1.5),
        np.indices(shape).sum(0) % 2,
    ][seed]
    (y, x), features = np.indices(shape) + 0.5, written(tmp_path / "a.geojson", labels)
    for (outline, _), number in zip(features, np.setdiff1d(labels, 0), strict=True):
        assert shapely.is_valid_reason(outline) == "Valid Geometry" and outline.area == (labels == number).sum()
        np.testing.assert_array_equal(shapely.contains_xy(outline, x, y), labels == number)


def test_classes_are_annotations_with_names_colours_and_areas(tmp_path):
    result = cs.segment(cs.Image(S, "yx", (0.5, 0.5), "um"), cs.IncompleteKMeans())
    result = result.with_model(result.model.with_names({2: '核 "1"'}).with_colours({2: "#ff8000"}))
    outline, bright = written(tmp_path / "a.geojson", result)[1]
    assert outline.equals(shapely.box(16, 0, 32, 32)) and len(bright["geometry"]["coordinates"][0]) == 5
    assert bright["properties"] == {
        "objectType": "annotation",
        "classification": {"name": '核 "1"', "color": [255, 128, 0]},
        "measurements": {"area µm²": 128},
    }
    assert written(tmp_path / "b.geojson", result.labels, result.image, model=result.model)[1][1] == bright
    assert cs.measure(result, regions=cs.read_regions(tmp_path / "a.geojson"))["pixels"].tolist() == [512, 0, 0, 512]
    assert written(tmp_path / "c.geojson", 0 * S) == []


def test_objects_are_detections_with_their_measurements_in_every_plane(tmp_path):
    truth = pack((16, 40, 40), 4, 8, gap=1.3)
    objects = cs.find_objects(truth > 0, 1, glowing(truth)).without([2])
    volumes = dict.fromkeys(objects.table["object"], 0)
    for outline, one in written(tmp_path / "a.geojson", objects):
        about, z = one["properties"], one["geometry"]["plane"]["z"]
        number, point = int(about["name"]), outline.representative_point()
        assert objects.labels[z, int(point.y), int(point.x)] == number and about["objectType"] == "detection"
        assert about["measurements"]["solidity"] == objects.table.set_index("object")["solidity"][number]
        volumes[number] += outline.area
    assert list(volumes.values()) == objects.table["pixels"].tolist()
    cs.write(tmp_path / "objects.tif", objects)
    np.testing.assert_array_equal(cs.read(tmp_path / "objects.tif"), objects.labels)

import json

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import shapely
import tifffile
from roifile import ROI_TYPE, ImagejRoi, roiwrite

import napari_clusterseg as cs
from napari_clusterseg.analysis.regions import region_mask
from napari_clusterseg.tiling import chunk_cache, tiled_runs

from packs import pack
from phantoms import blobs, discs, noisy


def feature(geometry, plane=None, **properties):
    extra = {"plane": plane} if plane else {}
    return {"type": "Feature", "geometry": shapely.geometry.mapping(geometry) | extra, "properties": properties}


def saved(path, *features, encoding="utf-8"):
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}, ensure_ascii=False), encoding)
    return path


def inside(geometry, shape):
    y, x = np.indices(shape) + 0.5
    return shapely.contains_xy(geometry, x, y)


def areas(regions, shape=(100, 100), axes="yx"):
    table = cs.measure(cs.Image(np.ones(shape, "u1"), axes), regions=regions)
    return table.groupby("region", sort=False)["pixels"].sum().to_dict()


class Watched:
    """An array that is read in chunks, and remembers where."""

    def __init__(self, values):
        self.values, self.seen = values, np.zeros(values.shape, bool)
        self.shape, self.dtype, self.ndim, self.chunks = values.shape, values.dtype, values.ndim, (64, 64)

    def __getitem__(self, index):
        self.seen[index] = True
        return self.values[index]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", [np.asarray, da.from_array])
def test_overlapping_regions_each_get_the_rows_of_their_own_pixels(seed, kind, tmp_path, small_blocks):
    rng, labels = np.random.default_rng(seed), blobs(3, (130, 150), seed)
    image = noisy(labels, 1)
    shapes = {
        "=ring": shapely.Point(70.3, 60.1).buffer(50).difference(shapely.Point(60, 60).buffer(21.3)),
        "核 1": shapely.convex_hull(shapely.multipoints(rng.uniform(-30, 180, (6, 2)))),
        "twins": shapely.union(shapely.box(3.2, 4.7, 20.1, 90.2), shapely.box(100.1, 100.3, 200, 200)),
    }
    path = saved(tmp_path / "a.geojson", *(feature(s, name=n) for n, s in shapes.items()), encoding="utf-8-sig")
    table = cs.measure(kind(labels), kind(image), regions=cs.read_regions(path), background=1)
    assert table["region"].unique().tolist() == list(shapes)
    for name, shape in shapes.items():
        rows = table[table["region"] == name].drop(columns="region").reset_index(drop=True)
        pd.testing.assert_frame_equal(rows, cs.measure(labels * inside(shape, labels.shape), image, background=1))
    covered = region_mask(cs.read_regions(path), cs.Image(kind(image), "yx"))
    np.testing.assert_array_equal(covered, inside(shapely.union_all(list(shapes.values())), labels.shape))


def test_names_come_from_the_file_and_equal_ones_join(tmp_path):
    square = shapely.box(0, 0, 10, 10)
    path = saved(
        tmp_path / "a.json",
        feature(square, classification={"name": "Tumor"}),
        feature(square, classification={"names": ["Tumor", "Edge"]}),
        feature(square, name="A "),
        feature(shapely.box(5, 0, 15, 10), Name="A"),
        feature(shapely.Polygon([(0, 0), (40, 40.2), (40, 0), (0, 40.2)]), name=None),
        feature(shapely.LineString([(0, 0), (5, 5)]), name="ruler"),
        feature(square, objectType="cell"),
    )
    assert areas(cs.read_regions(path)) == {
        "Tumor 1": 100,
        "Tumor: Edge 1": 100,
        "A": 150,
        "region 1": pytest.approx(804, abs=25),
    }


def test_shapes_keep_to_their_planes_and_frames():
    square = np.array([(-0.5, -0.5), (-0.5, 9.5), (9.5, 9.5), (9.5, -0.5)])
    in_plane = [np.column_stack([[z] * 4, square]) for z in (1, 2, 1)]
    regions = cs.Regions.of_polygons([square, *in_plane], ["all", "two", "two", "all"])
    assert areas(regions, (5, 20, 20), "zyx") == areas(regions, (5, 20, 20), "tyx") == {"all": 500, "two": 200}
    assert areas(regions, (2, 5, 20, 20), "tzyx") == {"all": 1000, "two": 400}
    np.testing.assert_array_equal(np.unique(regions.polygons()[0][1], axis=0), np.unique(square, axis=0))


def test_imagej_rois(tmp_path):
    ring = [0, 10, 10, 1, 50, 10, 1, 50, 50, 1, 10, 50, 4, 0, 20, 20, 1, 30, 20, 1, 30, 30, 1, 20, 30, 4]
    box = {"left": 10, "top": 20, "right": 90, "bottom": 60}
    rois = [
        ImagejRoi(roitype=ROI_TYPE.RECT, name="box", **box),
        ImagejRoi(roitype=ROI_TYPE.OVAL, name="oval", **box),
        ImagejRoi(roitype=ROI_TYPE.RECT, name="rounded", rounded_rect_arc_size=20, **box),
        ImagejRoi(roitype=ROI_TYPE.RECT, name="ring", shape_roi_size=26, multi_coordinates=np.float32(ring), **box),
        ImagejRoi.frompoints([(0, 0), (30, 0), (30, 10), (0, 10)], name="drawn"),
        ImagejRoi(roitype=ROI_TYPE.LINE, name="ruler", x2=20, y2=20),
    ]
    roiwrite(tmp_path / "RoiSet.zip", rois)
    expected = {"box": 3200, "oval": 800 * np.pi, "rounded": 2800 + 100 * np.pi, "ring": 1500, "drawn": 300}
    assert areas(cs.read_regions(tmp_path / "RoiSet.zip")) == pytest.approx(expected, rel=0.003)
    ImagejRoi(roitype=ROI_TYPE.RECT, name="one", position=2, **box).tofile(tmp_path / "one.roi")
    mask = region_mask(cs.read_regions(tmp_path / "one.roi"), cs.Image(np.zeros((3, 70, 99)), "zyx")).data
    assert mask[1, 20:60, 10:90].all() and mask.sum() == 3200


def test_a_label_image_gives_regions_at_any_resolution(tmp_path):
    cores = np.zeros((25, 25), "u2")
    cores[:10, :10], cores[12:, 20:] = 3, 700
    tifffile.imwrite(tmp_path / "cores.tif", cores)
    assert areas(cs.read_regions(tmp_path / "cores.tif"), (25, 25)) == {"region 3": 100, "region 700": 65}
    regions = cs.Regions.of_labels(cs.Image(cores, "yx", (2.0, 2.0), "um"), {3: "A"})
    table = cs.measure(cs.Image(np.ones((100, 100), "u1"), "yx", (0.5, 0.5), "um"), regions=regions)
    assert table.set_index("region")["size"].to_dict() == {"A": 400, "region 700": 260}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.geojson", '{"type": "Feature", "geom', "damaged"),
        ("a.json", '{"format": "a model"}', "not GeoJSON"),
        ("a.geojson", '{"type": "FeatureCollection", "features": []}', "no shapes"),
        ("a.roi", "text", "ImageJ"),
        ("a.zip", "text", "ImageJ"),
        ("a.geojson", '{"type": "Point", "coordinates": [1, 2]}', "enclose nothing"),
        ("a.geojson", shapely.to_geojson(shapely.box(500, 0, 600, 9)), "None of the regions"),
    ],
)
def test_unusable_files_say_why(name, content, message, tmp_path):
    (tmp_path / name).write_text(content)
    with pytest.raises(ValueError, match=message):
        areas(cs.read_regions(tmp_path / name))


def test_objects_are_listed_in_each_region_that_holds_them():
    mask = discs((60, 200), [(30, 20), (30, 60), (30, 100), (30, 170)], 9)
    boxes = [[(-0.5, a), (-0.5, b), (59.5, b), (59.5, a)] for a, b in ((-0.5, 79.5), (49.5, 104.5), (120.5, 130.5))]
    regions = cs.Regions.of_polygons(boxes, ["left", "middle", "none"])
    found = cs.find_objects(mask + 1, 2, regions=regions)
    assert found.table[["region", "x"]].to_numpy().tolist() == [
        ["left", 20],
        ["left", 60],
        ["middle", 60],
        ["middle", 100],
    ]
    assert found.rows["region"].tolist() == ["left", "left, middle", "middle"] and found.table["pixels"].nunique() == 1
    assert found.summary()[["count", "size"]].to_numpy().tolist() == [[2, 4800], [2, 3300], [0, 600]]
    assert found.filtered(region="middle").rows["x"].tolist() == [60, 100]
    pd.testing.assert_frame_equal(cs.find_objects(mask + 1, 2).within(regions).summary(), found.summary())


@pytest.mark.parametrize("kind", [np.asarray, da.from_array])
def test_an_object_is_whole_however_far_it_reaches_out_of_its_region(kind, small_blocks, monkeypatch):
    monkeypatch.setattr(tiled_runs, "_MOST_KEPT", 0)
    cross = np.zeros((300, 400), "u1")
    cross[148:153, 10:390] = cross[10:290, 198:203] = 1
    middle = cs.Regions.of_polygons([[(140, 190), (140, 210), (160, 210), (160, 190)]])
    found = cs.find_objects(kind(cross), 1, split=False, regions=middle)
    assert found.table["pixels"].tolist() == [cross.sum()]
    np.testing.assert_array_equal(found.labels, cross)


def test_what_regions_and_masks_leave_empty_is_not_read(small_blocks, tmp_path, monkeypatch):
    monkeypatch.setattr(chunk_cache, "_LEAST_CELL", 1)
    truth = pack((256, 512), 5, 300)
    image, corner = Watched(noisy(100.0 * (truth > 0), 3)), [(5, 5), (5, 100), (100, 100), (100, 5)]
    model, regions = cs.fit(image.values, cs.IncompleteKMeans(n_classes=2)), cs.Regions.of_polygons([corner])
    for mask, within in ((None, regions), (region_mask(regions, cs.Image(image, "yx")), None)):
        result = cs.segment(image, model, mask=mask)
        image.seen[:] = False
        assert len(cs.measure(result, regions=within)) == 2 and len(cs.measure(result, regions=within, objects=2)) > 9
        if mask:
            cs.write(tmp_path / "a.geojson", result)
        assert image.seen.any() and not image.seen[:, 320:].any()


def test_classified_annotations_are_seeds(tmp_path):
    path = saved(
        tmp_path / "a.geojson",
        feature(shapely.box(0, 0, 20, 20), classification={"name": "stroma"}),
        feature(shapely.box(5, 5, 10, 8), classification={"name": "tumour"}),
        feature(shapely.LineString([(30.5, 2.5), (30.5, 9.5)]), classification={"name": "tumour"}),
        feature(shapely.MultiPoint([(1.2, 25.9)]), classification={"name": "glass"}),
        feature(shapely.box(0, 0, 40, 40), name="core"),
    )
    seeds, expected, painted = cs.read_seeds(path), np.zeros((40, 40)), np.zeros((40, 40))
    expected[:20, :20], expected[5:8, 5:10], expected[2:10, 30], expected[25, 1] = 1, 2, 2, 3
    painted[tuple(seeds.coordinates.astype(int).T)] = seeds.numbers
    np.testing.assert_array_equal(painted, expected)
    assert seeds.names == {1: "stroma", 2: "tumour", 3: "glass"} and len(seeds) == np.count_nonzero(expected)
    huge = saved(path, feature(shapely.box(0, 0, 9e4, 9e4), {"z": 2, "t": 0}, classification={"name": "a"}))
    seeds = cs.read_seeds(huge)
    assert 1e4 < len(seeds) < 3e4 and set(seeds.coordinates[:, 0]) == {2}
    with pytest.raises(ValueError, match="has a class"):
        cs.read_seeds(saved(path, feature(shapely.box(0, 0, 4, 4))))

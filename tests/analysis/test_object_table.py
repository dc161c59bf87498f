import numpy as np
import pytest
from skimage.measure import label, marching_cubes, mesh_surface_area, regionprops

import napari_clusterseg as cs

from packs import pack
from phantoms import S, T, blobs, noisy


def close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("shape", "spacing"), [((90, 140), (0.4, 0.4)), ((20, 24, 35), (2.0, 0.5, 0.7))])
@pytest.mark.filterwarnings("ignore:.*convex hull")
def test_the_table_equals_scikit_image_across_tiles(shape, spacing, seed, small_blocks):
    labels = label(blobs(3, shape, seed, size=[2.5, 1.5, 4][seed]) - 1) * 3
    labels[labels == 6] = labels.max()  # one object in two places
    axes, pixels = "zyx"[-len(shape) :], noisy(np.zeros((*shape, 2)), 1, seed)
    image = cs.Image(pixels, axes + "c", spacing, "um", channel_names=("DAPI", "GFP"))
    table = cs.measure_objects(labels, image).table
    regions = regionprops(labels, pixels, spacing=spacing)
    assert table["object"].tolist() == [region.label for region in regions]
    for (_, row), region in zip(table.iterrows(), regions, strict=True):
        close(row["size"], region.area)
        close(row[list(axes)].to_numpy(float) * spacing, region.centroid)
        close(row["equivalent_diameter"], region.equivalent_diameter_area)
        assert row[[f"{end}_{axis}" for end in ("min", "max") for axis in axes]].tolist() == list(region.bbox)
        close(row["width"], region.image.shape[-1] * spacing[-1])
        assert row["touches_border"] == (
            region.label in labels[np.pad(np.zeros(np.subtract(shape, 2), bool), 1, constant_values=True)]
        )
        close(row[["mean_DAPI", "mean_GFP"]].tolist(), region.intensity_mean)
        close(row["maximum_GFP"], region.intensity_max[1])
        close(row["integrated_DAPI"], pixels[labels == region.label, 0].sum(dtype=float))
        if len(shape) == 2:
            close(row[["perimeter", "eccentricity"]].tolist(), [region.perimeter, region.eccentricity])
        else:
            close(row["surface"], mesh_surface_area(*marching_cubes(np.pad(region.image, 1), 0.5, spacing=spacing)[:2]))
        if np.linalg.matrix_rank(region.coords - region.coords[0]) == len(shape):  # it fails on flat shapes
            close(row[["major_axis", "minor_axis"]].tolist(), [region.axis_major_length, region.axis_minor_length])
            close(row["solidity"], region.solidity)


def test_oblong_pixels_give_the_perimeter_of_a_rectangle():
    image = cs.Image(np.pad(np.ones((11, 21), "u1"), 3), "yx", (3.0, 0.5))
    assert cs.measure_objects(image).table["perimeter"][0] == pytest.approx(2 * (30 + 10), rel=0.01)


def test_found_objects_have_the_table_of_their_labels():
    found = cs.find_objects(pack((30, 40, 40), 6, 20) > 0, 1)
    columns = ["size", "surface", "solidity", "middle_axis"]
    close(found.table[columns], cs.measure_objects(found.labels).table[columns])


def test_identifiers_and_tracks_are_kept():
    labels = np.stack([np.where(T == 1, np.uint64(7), np.uint64(2**45)), np.full(T.shape, 7, "u8")])
    table = cs.measure_objects(labels, cs.Image(np.stack([S, S]), "tyx")).table
    assert table[["frame", "object", "mean"]].to_numpy().tolist() == [[0, 7, 10], [0, 2**45, 200], [1, 7, 105]]
    with pytest.raises(ValueError, match="negative"):
        cs.measure_objects(-T)


def test_given_objects_take_the_class_that_fills_most_of_them():
    result = cs.segment(S, cs.IncompleteKMeans()).with_names({1: "dark", 2: "bright"})
    labels = np.zeros(S.shape, int)
    labels[:4, 10:18], labels[8:12, 14:30] = 1, 2
    objects = cs.measure_objects(labels, classes=result, background="dark")
    assert objects.table["name"].tolist() == ["dark", "bright"]
    assert objects.summary()[["count_dark", "size"]].to_numpy().tolist() == [[1, 512]]

"""The kernels that gather points and pixels into groups, each against a library or a slow and obvious version."""

from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from napari_clusterseg.kernels import density, kmeans, merging, pieces, runs, sums
from napari_clusterseg.tiling.runs import runs_of


@pytest.fixture
def points(rng):
    return rng.normal(size=(2, 150)).astype("f4")


@pytest.fixture
def weights(rng):
    return rng.uniform(1, 5, 150).astype("f4")


def test_cells_are_numbered_in_order_of_first_use(points):
    count, numbers = density.find_cells(points, 0.5, found := np.empty(150, "i4")), {}
    assert found.tolist() == [numbers.setdefault(tuple(cell), len(numbers)) for cell in np.floor(points.T / 0.5)]
    assert count == len(numbers)


def test_density_is_a_sum_of_gaussians(rng, points, weights):
    density.density_at(places := rng.random((5, 2), "f4"), points, weights, 0.7, found := np.empty(5))
    assert_allclose(found, np.exp(-0.5 * (cdist(places, points.T) / 0.7) ** 2) @ weights, rtol=1e-3)


def test_kmeans_plus_plus_draws_by_weight_and_squared_distance(rng, points, weights):
    kmeans.kmeans_plus_plus(points, weights, draws := rng.random(6), found := np.empty((6, 2), "f4"))
    for number, draw in enumerate(draws):
        odds = np.cumsum(weights * (cdist(found[:number], points.T, "sqeuclidean").min(axis=0) if number else 1))
        assert_array_equal(found[number], points[:, np.searchsorted(odds, draw * odds[-1])])


@pytest.mark.parametrize("power", [1.0, 2.0])
def test_maximin_leaves_each_centre_furthest_from_the_others(points, weights, power):
    kmeans.maximin(points, weights, power, found := points.T[:4].copy())
    for number, centre in enumerate(found):
        claims = weights * cdist(np.delete(found, number, 0), points.T).min(axis=0) ** power
        assert_array_equal(centre, points[:, claims.argmax()])


def test_sums_by_group_equal_bincount(rng, points, weights):
    groups = rng.integers(0, 7, 150, "i4")
    sums.add_up(points, weights, groups, found := np.zeros((7, 3)))
    assert_allclose(found.T, [np.bincount(groups, row * weights) for row in (*points, 1)], atol=1e-4)
    for rows in (points, points[:1], points[[0, 1, 0]]):
        image, tables = rows.T.reshape(2, 5, 15, -1).copy(), np.zeros((4, 7, len(rows) + 1))
        sums.add_up_pixels(image, groups.reshape(2, 5, 15), tables)
        assert_allclose(tables.sum(axis=0).T, [np.bincount(groups, row) for row in (*rows, None)])


def test_pairs_give_the_sums_and_components_of_their_graph(rng):
    (first, second), values = rng.integers(0, 40, (2, 25), "i4"), rng.random((40, 2))
    graph = coo_array((np.ones(25), (first, second)), (40, 40))
    sums.add_over_neighbours(values, first, second, found := np.zeros((40, 3)))
    assert_allclose(found, (graph + graph.T) @ np.c_[values, np.ones(40)])
    count, expected = connected_components(graph, directed=False)
    numbers = np.arange(40, dtype="i4")
    assert pieces.join(first, second, numbers) == count - 1
    assert_array_equal(numbers, expected)


def test_borders_and_contacts_are_the_faces_between_labels(rng):
    labels = np.pad(rng.integers(0, 4, (3, 5, 6), "i4"), 1)
    flat, offsets, pairs = labels.ravel(), np.array([56, 8, 1]), np.empty((2, 3 * labels.size), "i4")
    faces = [
        (i, i + offset, axis)
        for axis, offset in enumerate(offsets)
        for i in np.flatnonzero(flat)
        if flat[i + offset] not in (0, flat[i])
    ]
    assert_array_equal(pairs[:, : pieces.borders(flat, offsets, pairs)].T, np.array(faces)[:, :2])
    table, found = runs_of(labels), Counter()
    contacts = np.empty((5 * len(table), 4), "i4")
    for a, b, axis, count in contacts[: runs.find_contacts(table, contacts)]:
        found[min(a, b), max(a, b), axis] += count
    assert found == Counter((*sorted(flat[[i, j]]), axis) for i, j, axis in faces)


def test_small_pieces_join_their_likest_neighbour():
    means, sizes = np.array([0, 0.0, 0.2, 1.0, 0.8, 0.0]), np.array([0, 50, 2, 50, 4, 50])
    first, numbers = np.arange(1, 5, dtype="i4"), np.arange(6, dtype="i4")
    assert pieces.absorb(np.c_[means * sizes, sizes], first, first + 1, 10, numbers) == 3
    assert numbers.tolist() == [0, 1, 1, 2, 2, 3]


def test_basins_merge_unless_a_neck_parts_them():
    ends, saddles = np.array([[1, 2], [2, 3], [4, 5], [3, 4]], "i4"), np.array([7.5, 7.0, 0.6, 0.1], "f4")
    peaks, groups = np.array([0, 10, 8, 10, 1, 1], "f4"), np.arange(6, dtype="i4")
    merging.merge_ridges(ends, saddles, peaks, 0.2, groups)
    assert groups.tolist() == [0, 1, 1, 2, 3, 3]  # 3 would join 2, but not the higher peak that 2 has joined


@pytest.mark.parametrize("shape", [(1, 9, 12), (5, 6, 7)])
def test_a_misfit_is_the_excess_of_the_ellipsoid_with_the_same_moments(rng, shape):
    inside = rng.random(shape) > 0.4
    z, y, x = np.nonzero(inside)
    moments = np.sum([np.ones(len(z)), z, y, x, z * z, y * y, x * x, z * y, z * x, y * x], axis=1)
    dimensions = inside.squeeze().ndim
    variances = (
        np.linalg.eigvalsh(np.cov(np.nonzero(inside.squeeze()), bias=True)) + 1 / 12
    )  # a pixel is a square, not a point
    size = {2: np.pi, 3: 4 / 3 * np.pi}[dimensions] * np.sqrt((dimensions + 2) * variances).prod()
    assert merging.misfit(moments, dimensions) == pytest.approx(size - inside.sum())

"""The kernels that make features, each against a library or a slow and obvious version."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from skimage.feature import hessian_matrix_eigvals, structure_tensor_eigenvalues

from napari_clusterseg.kernels import bias_field, binning, filters, meanshift, neighbours, pixels

SHAPE, OFFSETS, LENGTHS = (12, 17), np.array([17, 1]), np.array([2.0, 1.0])


def inner(flat):
    return flat.reshape(SHAPE)[1:-1, 1:-1]


@pytest.fixture
def planes(rng):
    return rng.random((3, SHAPE[0] * SHAPE[1]), "f4")


def test_gradient_magnitude_equals_numpy(planes):
    filters.gradient_magnitude(planes, OFFSETS, LENGTHS, found := np.empty_like(planes[0]))
    gradients = np.gradient(planes.reshape(3, *SHAPE), *LENGTHS, axis=(1, 2))
    assert_allclose(inner(found), inner(np.sqrt(np.square(gradients).sum(axis=(0, 1)))), rtol=1e-5)


@pytest.mark.parametrize("sign", [1.0, -1.0])
def test_ridges_follow_the_eigenvalues_of_the_hessian(planes, sign):
    filters.ridges(planes[0], OFFSETS, LENGTHS, 0, both := np.zeros_like(planes[:2]))
    image, found = sign * planes[0].reshape(SHAPE), both[0 if sign > 0 else 1]
    yy, xx = (ndimage.correlate1d(image, [1, -2, 1], axis) / LENGTHS[axis] ** 2 for axis in (0, 1))
    across, along = hessian_matrix_eigvals([yy, np.gradient(np.gradient(image, LENGTHS[0], axis=0), axis=1), xx])
    assert_allclose(inner(found), inner((across - abs(along) / 2).clip(0)), atol=1e-5)


def test_anisotropy_follows_the_eigenvalues_of_the_structure_tensor(planes):
    tensors = np.empty((3, *planes.shape), "f4")
    for plane, tensor in zip(planes, tensors, strict=True):
        filters.structure_tensor(plane, OFFSETS, tensor)
    filters.anisotropy(found := tensors.sum(axis=0))
    a, b = np.gradient(planes.reshape(3, *SHAPE), axis=(1, 2))
    large, small = structure_tensor_eigenvalues([(a * a).sum(0), (a * b).sum(0), (b * b).sum(0)])
    assert_allclose(inner(found[0]), inner((large - small) / (large + small)), atol=1e-5)


def test_the_cone_has_value_and_hexagonal_chroma(planes):
    pixels.to_cone(found := planes.copy())
    assert_array_equal(found[0], planes.max(axis=0))
    assert_allclose(found[1] + 1j * found[2], np.exp(2j * np.pi * np.arange(3) / 3) @ planes, atol=1e-6)


def test_compression_is_linear_and_then_logarithmic(planes):
    pixels.compress(found := planes.copy(), np.array([[0.3, 0.1], [0.3, 0], [0.3, 0.1]]))
    expected = np.where(planes < 0.3, planes, 0.3 + 0.1 * np.log1p((planes - 0.3).clip(0) / 0.1))
    assert_allclose(found, [expected[0], planes[1], expected[2]], atol=1e-6)


def test_projection_is_a_matrix_product(rng, planes):
    pixels.project(planes, matrix := rng.random((2, 3), "f4"), found := np.empty_like(planes[:2]))
    assert_allclose(found, matrix @ planes, rtol=1e-5)
    pixels.unmix(planes, np.c_[matrix, np.full(2, -0.7, "f4")], found)
    assert_allclose(found, (matrix @ planes - 0.7).clip(0), atol=1e-6)


def test_tinting_is_half_pixel_and_half_colour(rng):
    rgb, palette = rng.integers(0, 256, (9, 14, 3), "u1")[:, ::2], rng.integers(0, 256, (4, 3), "u1")
    pixels.tint(rgb, labels := rng.integers(0, 4, (9, 7), "u1"), palette, found := np.empty((9, 7, 3), "u1"))
    assert_array_equal(found, rgb // 2 + palette[labels] // 2)


def test_binning_takes_means_by_area(rng):
    image, found = rng.integers(0, 256, (3, 7, 50, 2), "u1"), np.empty((2, 3, 4, 2), "f4")
    binning.bin_pixels(image, *(np.linspace(0, image.shape[a], found.shape[a] + 1) for a in range(3)), found)
    enlarged = image.repeat(2, 0).repeat(3, 1).repeat(4, 2)
    assert_allclose(found, enlarged.reshape(2, 3, 3, 7, 4, 50, 2).mean(axis=(1, 3, 5)), rtol=1e-5)


def test_a_known_bias_field_and_its_levels_are_found(rng):
    basis, terms = rng.uniform(-1, 1, (2, 640)).astype("f4"), np.array([0.2, -0.15])
    values = (rng.choice([0.3, 0.9], 640) * np.exp(terms @ basis)).astype("f4")
    bias_field.fit_field(values, basis, levels := np.array([0.2, 1.0], "f4"), 20, found := np.zeros(2, "f4"))
    assert_allclose([found, levels], [terms, [0.3, 0.9]], atol=1e-3)


def test_probing_takes_differences_to_usable_neighbours(rng, planes):
    usable, index, steps = rng.random(planes.shape[1]) > 0.4, np.arange(20, 180, 3), np.zeros((3, 54), int)
    neighbours.choose_steps(usable, index, OFFSETS, steps)
    neighbours.probe(planes, index, steps, *(found := np.empty((2, 3, 54), "f4")))
    for point, i in enumerate(index):
        others = [next((j for j in (i + offset, i - offset) if usable[j]), None) for offset in OFFSETS]
        squares = [(planes[:, j] - planes[:, i]) ** 2 for j in others if j is not None] or [np.zeros(3)]
        assert_allclose(found[..., point], [planes[:, i], np.mean(squares, axis=0)], rtol=1e-5)


def test_shared_extremes_pass_over_lone_and_infinite_values(rng):
    values, index = rng.normal(size=(200, 2)).astype("f4"), np.arange(180)
    values[[5, 50, 70], 0] = np.nan, np.inf, 99
    neighbours.shared_extremes(values, index, OFFSETS, found := np.tile([np.inf, -np.inf], (2, 2)))
    for channel, extremes in zip(np.where(np.isfinite(values), values, np.nan).T, found, strict=True):
        own, others = channel[index], channel[index + OFFSETS[:, None]]
        shared = np.nanmin(np.maximum(own, others)), np.nanmax(np.minimum(own, others))
        assert_array_equal(extremes, [*shared, np.nanmin(own), np.nanmax(own)])


@pytest.mark.parametrize("gaussian", [False, True])
def test_mean_shift_equals_following_each_pixel(rng, gaussian):
    dims, margin, band = np.array([1, 14, 15]), np.array([0, 2, 2]), 0.2
    features = np.vstack([rng.random((3, 210)), np.full(210, band), rng.uniform(0.5, 1, 210)]).astype("f4")
    runs, found = np.array([(15 * dy - 2, 0, dy, -2, 5) for dy in range(-2, 3)]), np.zeros((3, 210), "f4")
    meanshift.seek_modes(features, tuple(range(16)), runs, dims, margin, gaussian, 0.0, 3, 0.0, found)
    image, moves = features.reshape(5, 14, 15), np.mgrid[-2:3, -2:3].reshape(2, -1)
    for start in np.argwhere(np.ones((10, 11))) + 2:
        place, colour = start, image[:3, *start]
        for _ in range(3):
            window = image[:, *(place[:, None] + moves)]
            squares = ((window[:3].T - colour) ** 2).sum(axis=1) / band
            weights = window[4] * (np.exp(-2 * squares) if gaussian else squares <= 1)
            colour = np.average(window[:3], 1, weights)
            place = (place + np.rint(np.average(moves, 1, weights)).astype(int)).clip(2, (11, 12))
        assert_allclose(found[:, start @ (15, 1)], colour, atol=2e-3)


def test_lifting_takes_the_likest_usable_mode_around(rng):
    features, coarse = rng.random((3, 1, 7, 8), "f4"), rng.random((3, 1, 4, 4), "f4")
    meanshift.lift(features, coarse, usable := rng.random((1, 4, 4)) > 0.3, found := np.empty_like(features))
    for y, x in np.ndindex(7, 8):
        own = features[:, 0, y, x]
        around = [coarse[:, 0, j, i] for j, i in np.argwhere(usable[0]) if max(abs(2 * j - y), abs(2 * i - x)) < 2]
        assert_array_equal(found[:, 0, y, x], min(around or [own], key=lambda mode: ((mode - own) ** 2).sum()))

"""The kernels behind splitting, each against a slow and obvious twin."""

from itertools import combinations

import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import label

from napari_clusterseg.analysis.basins import COSTS, Basins, ball_size, blurred, depths_of, misfits_of
from napari_clusterseg.tiling.runs import connected, divided, painted, runs_of

from packs import f1, pack

PLANE = (np.inf, 1.0, 1.0)


@pytest.mark.parametrize(
    ("shape", "steps"), [((1, 90, 150), PLANE), ((30, 70, 66), (2.5, 1, 1.2)), ((1, 1, 99), (np.inf, np.inf, 1))]
)
@pytest.mark.parametrize("background", [0.0002, 0.3])
def test_depths_equal_scipy(shape, steps, background):
    inside = np.random.default_rng(0).random(shape) > background
    inside[0, 0, 5] = False
    expected = ndimage.distance_transform_edt(inside, np.nan_to_num(steps, posinf=1))
    np.testing.assert_allclose(depths_of(runs_of(inside), shape, steps, 24.0), np.minimum(expected, 24), rtol=1e-3)


@pytest.mark.parametrize("sigma", [0.6, 2, 7])
def test_the_blur_has_the_width_of_a_gaussian(sigma):
    spot = np.zeros((1, 81, 81), "f4")
    spot[0, 40, 40] = 1
    profile = blurred(spot, sigma, PLANE).sum(axis=(0, 1))
    assert profile.sum() == pytest.approx(1) and profile @ np.arange(-40, 41) ** 2 == pytest.approx(sigma**2, rel=0.05)


@pytest.mark.parametrize("corners", [False, True])
@pytest.mark.parametrize("shape", [(1, 30, 40), (9, 10, 11)])
def test_runs_are_connected_and_divided_as_their_pixels_are(shape, corners):
    labels, others = np.random.default_rng(0).integers(0, 9 if corners else 3, (2, *shape))
    expected = label(labels, connectivity=3 if corners else 1)
    np.testing.assert_array_equal(painted(connected(labels, corners), shape), expected)
    parts, owners = divided(runs_of(labels), others)
    np.testing.assert_array_equal(painted(parts, shape), others * (labels > 0))
    np.testing.assert_array_equal(owners, labels[tuple(parts[:, :3].T)])


def basins_of(seed):
    rng = np.random.default_rng(seed)
    inside = (pack((50, 50), 7, 14, seed=seed) > 0)[None]
    depths = depths_of(runs_of(inside), inside.shape, PLANE) + rng.uniform(0, 0.3, inside.shape).astype("f4")
    return inside, depths, Basins.of(inside, runs_of(inside), depths, PLANE)


def saddle(depths, a, b):
    heights = [
        np.minimum(depths, np.roll(depths, by, axis))[a & np.roll(b, by, axis)] for axis in (1, 2) for by in (1, -1)
    ]
    return np.concatenate(heights).max(initial=0)


@pytest.mark.parametrize("seed", range(3))
def test_each_pixel_goes_with_its_steepest_ascent(seed):
    inside, depths, basins = basins_of(seed)
    labels, padded = painted(basins.runs, inside.shape), np.pad(np.where(inside, depths, 0)[0], 1)
    for y, x in np.argwhere(inside[0]):
        top = max([(y, x), (y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)], key=lambda at: padded[at[0] + 1, at[1] + 1])
        assert labels[0][top] == labels[0, y, x]
        assert (top == (y, x)) == (depths[0, y, x] == basins.peaks[labels[0, y, x]])
    assert basins.saddles.tolist() == [saddle(depths, labels == a, labels == b) for a, b in basins.ends]


@pytest.mark.parametrize("seed", range(2))
def test_merging_takes_the_cheapest_pair_each_time(seed):
    inside, depths, basins = basins_of(seed)
    labels = painted(basins.runs, inside.shape)

    def misfit(mask):
        return 4 * np.pi * np.sqrt(np.linalg.det(np.cov(np.nonzero(mask[0]), bias=True) + np.eye(2) / 12)) - mask.sum()

    def cost(pair):
        a, b = (labels == number for number in pair)
        if not (height := saddle(depths, a, b)):
            return np.inf
        worse, neck = (
            (misfit(a | b) - misfit(a) - misfit(b)) / (a | b).sum(),
            1 - height / min(depths[a].max(), depths[b].max()),
        )
        return (
            COSTS.misfit * worse
            + COSTS.neck * neck
            + COSTS.size * np.log(2 * min(a.sum(), b.sum()) / ball_size(14, (1, 1)))
        )

    assert misfits_of(basins.moments, 2)[1] == pytest.approx(misfit(labels == 1))
    costs = {pair: cost(pair) for pair in combinations(range(1, labels.max() + 1), 2)}
    while costs[pair := min(costs, key=costs.get)] < COSTS.most:
        labels[labels == pair[1]] = pair[0]
        costs = {key: cost(key) if pair[0] in key else old for key, old in costs.items() if pair[1] not in key}
    assert f1(labels, painted(basins.merged(14), inside.shape)) == 1

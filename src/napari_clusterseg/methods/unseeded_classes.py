"""Find the classes that nobody seeded, among the free survivors of a competition."""

import numpy as np

from ..clustering.competitive import Competition
from ..clustering.points import WeightedPoints, least_squares, nearest

_HELD = 8  # clusters that the seeds of one class hold, at most
_EXAMPLES = 12  # taken from each class that is found
_ROUNDS = 10
_MOST_HELD = 128  # of all classes, which leaves room for the free clusters
_FURTHER_COUNTS, _KMEANS_ROUNDS = 6, 30  # tried until some cluster is free of seeds
_FEW_SEEDS = 0.1  # the share of them that a free cluster may hold


def unseeded_examples(
    seeds: np.ndarray, numbers: np.ndarray, image: np.ndarray, count: int, free: int, competition: Competition
) -> list[np.ndarray]:
    """For each of up to `count` further classes, some points of `image` that belong to it. Arrays are (point, feature).

    Beside the clusters that seeds hold, `free` ones compete. The survivors that explain most of what the held ones
    leave unexplained become classes.
    """
    seeded = np.unique(numbers)
    each = min(_HELD, _MOST_HELD // len(seeded)) or 1
    held = np.vstack([WeightedPoints.of(seeds[numbers == number].T).quantised(each) for number in seeded])
    points = WeightedPoints.of(image.T)
    cells = points.binned().sqrt_weighted()
    survivors = competition.run(cells, cells.quantised(min(max(free, 2 * count), 255 - len(held)))).centres
    centres = held
    for _ in range(min(count, len(survivors))):
        left = least_squares(cells.features, centres)
        gains = [np.maximum(left - least_squares(cells.features, one[None]), 0) @ cells.weights for one in survivors]
        centres = np.vstack([centres, survivors[np.argmax(gains)]])
    for _ in range(_ROUNDS):
        members = nearest(points.features, centres)
        for cluster in np.unique(members[members >= len(held)]):
            centres[cluster] = image[members == cluster].mean(axis=0)
    found = []
    for cluster in np.unique(members[members >= len(held)]):
        index = np.flatnonzero(members == cluster)
        typical = index[np.argsort(((image[index] - centres[cluster]) ** 2).sum(axis=1))[: len(index) * 3 // 4 + 1]]
        found.append(typical[:: -(-len(typical) // _EXAMPLES)])
    return found


def rest_examples(seeds: np.ndarray, image: np.ndarray, count: int) -> np.ndarray:
    """Where only one class is seeded: points of `image` in those of `count` or more clusters that hold few seeds."""
    points, seeded = WeightedPoints.of(image.T), WeightedPoints.of(seeds.T).features
    for clusters in range(max(2, count), max(2, count) + _FURTHER_COUNTS):
        centres = points.binned().best_centres(clusters, _KMEANS_ROUNDS)[0]
        held, members = np.bincount(nearest(seeded, centres), minlength=clusters), nearest(points.features, centres)
        free = [np.flatnonzero(members == cluster) for cluster in np.flatnonzero(held <= _FEW_SEEDS * held.sum())]
        if rest := [index[:: -(-len(index) // _EXAMPLES)] for index in free if len(index)]:
            return np.concatenate(rest)
    return np.empty(0, int)

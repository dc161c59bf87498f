"""Cut an object in two along a drawn line."""

from itertools import pairwise

import numpy as np


def pixels_along(line: np.ndarray) -> np.ndarray:
    """The (z, y, x) of the pixels under a polyline. Each shares a face with the next, so no object slips between."""
    steps = [np.linspace(start, stop, int(np.abs(stop - start).max() * 2) + 2) for start, stop in pairwise(line)]
    path = np.floor(np.concatenate(steps) + 0.5).astype(np.int64)
    turns = [np.column_stack([path[1:, :axis], path[:-1, axis:]]) for axis in (1, 2)]
    return np.unique(np.concatenate([path, *turns]), axis=0)


def parts_of(inside: np.ndarray, blade: np.ndarray, spacing: tuple[float, ...]) -> np.ndarray:
    """Numbers from 0, the largest first, for the parts that the `blade` makes of an object.

    Pixels under the blade go to the nearest part, and islands that it does not touch stay with the largest.
    """
    from scipy import ndimage

    everyway = np.ones((3, 3, 3), bool)
    pieces, count = ndimage.label(inside & ~blade, everyway)
    cut = np.setdiff1d(pieces[ndimage.binary_dilation(inside & blade, everyway)], 0)
    if len(cut) < 2:
        return np.zeros(inside.shape, np.int64)
    numbers = np.zeros(count + 1, np.int64)
    numbers[cut[np.argsort(-np.bincount(pieces.ravel())[cut], kind="stable")]] = np.arange(len(cut))
    nearest = ndimage.distance_transform_edt(pieces == 0, spacing, return_distances=False, return_indices=True)
    return numbers[pieces[tuple(nearest)]] * inside

"""Labels of (z, y, x) as runs along x, which are far fewer than their pixels."""

import numpy as np

from ..kernels import runs as kernels
from .grid import Extent
from .masked_image import packed


def runs_of(labels: np.ndarray) -> np.ndarray:
    """A row of (z, y, first x, x past the last, label) for each run of a label other than 0."""
    labels = _plain(labels)
    runs = np.empty((kernels.count_changes(labels), 5), np.int32)
    return runs[: kernels.find_runs(labels, runs)]


def connected(labels: np.ndarray, across_corners: bool = False) -> np.ndarray:
    """The runs of a mask or of labels, labelled from 1 by their connected component."""
    runs = runs_of(labels)
    kernels.link_runs(runs, int(across_corners))
    return runs


def divided(runs: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The runs of `labels`, 0 included, that lie within `runs`, and the label of the run that holds each."""
    labels, parts = _plain(labels), np.empty((4 * len(runs), 6), np.int32)
    while (count := kernels.divide_runs(runs, labels, parts)) > len(parts):
        parts = np.empty((count, 6), np.int32)
    return parts[:count, :5].copy(), parts[:count, 5]


def _plain(labels: np.ndarray) -> np.ndarray:
    """In one of the two types that the kernels are compiled for."""
    if labels.dtype.kind in "bu" and labels.itemsize == 1:
        return np.require(labels, requirements=["C", "W"]).view(np.uint8)
    return np.require(labels, np.int32, ["C", "W"])


def dense(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The runs of labels that may be as sparse as identifiers, numbered from 1, and each number's label."""
    if labels.dtype.kind == "i" and labels.min() < 0:
        raise ValueError(f"Labels must not be negative, but one is {labels.min()}.")
    if labels.itemsize < 4 or labels.max() < 2**31:
        runs, values = runs_of(labels), None
    else:
        values = np.union1d(labels, np.zeros(1, labels.dtype))
        runs = runs_of(np.searchsorted(values, labels))
    present, numbers = np.unique(runs[:, 4], return_inverse=True)
    runs[:, 4] = numbers + 1
    return runs, np.append(0, present if values is None else values[present].astype(np.int64))


def count_of(runs: np.ndarray) -> int:
    return int(runs[:, 4].max(initial=0))


def relabelled(runs: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """`runs`, changed in place to each label's entry in `numbers`."""
    runs[:, 4] = numbers.take(runs[:, 4])
    return runs


def renumbered(runs: np.ndarray) -> tuple[np.ndarray, int]:
    """`runs`, changed in place so that their labels count from 1 without gaps, and how many there are."""
    numbers = np.cumsum(np.bincount(runs[:, 4], minlength=1) > 0, dtype=np.int32)
    return relabelled(runs, numbers), int(numbers[-1])


def painted(runs: np.ndarray, shape: Extent, values: np.ndarray | None = None) -> np.ndarray:
    """An array of the labels, or of each one's entry in `values`."""
    values = np.arange(count_of(runs) + 1, dtype=np.int32) if values is None else values
    labels = np.zeros(shape, values.dtype)
    kernels.paint_runs(runs, values, labels)
    return labels


def cropped(runs: np.ndarray, where: tuple[slice, ...]) -> np.ndarray:
    """The runs within a box, counted from its corner."""
    z, y, x = where
    runs = runs[slice(*np.searchsorted(runs[:, 0], (z.start, z.stop)))]
    meets = (runs[:, 1] >= y.start) & (runs[:, 1] < y.stop) & (runs[:, 3] > x.start) & (runs[:, 2] < x.stop)
    runs = runs.compress(meets, axis=0) - np.array([z.start, y.start, x.start, x.start, 0], np.int32)
    np.maximum(runs[:, 2], 0, out=runs[:, 2])
    np.minimum(runs[:, 3], x.stop - x.start, out=runs[:, 3])
    return runs


def sizes_of(runs: np.ndarray, count: int = 0) -> np.ndarray:
    """The count of pixels of each label from 0."""
    return np.bincount(runs[:, 4], runs[:, 3] - runs[:, 2], count + 1)


def values_of(runs: np.ndarray, count: int, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sum and the maximum of each channel of (z, y, x, channel), for each label from 0."""
    sums, highest = np.zeros((count + 1, pixels.shape[-1])), np.full((count + 1, pixels.shape[-1]), -np.inf)
    kernels.add_up_values(runs, packed(pixels), sums, highest)
    return sums, highest


def moments_of(runs: np.ndarray, count: int, origin: Extent = (0, 0, 0)) -> np.ndarray:
    """A row for each label from 0 to `count`: the sums of 1, z, y, x, zz, yy, xx, zy, zx and yx."""
    moments = np.zeros((count + 1, 10))
    kernels.add_up_moments(runs, np.array(origin, float), moments)
    return moments


def bounds_of(runs: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each label's box starts and stops."""
    starts, stops = np.full((count + 1, 3), np.inf), np.full((count + 1, 3), -np.inf)
    kernels.find_bounds(runs, starts, stops)
    return starts, stops


def axis_lengths(moments: np.ndarray, spacing: tuple[float, ...]) -> np.ndarray:
    """The axes of the ellipse or ellipsoid with each row's moments, longest first. `spacing` covers the last axes."""
    means = moments / np.maximum(moments[:, :1], 1)
    covariances = means[:, [[4, 7, 8], [7, 5, 9], [8, 9, 6]]] - means[:, 1:4, None] * means[:, None, 1:4]
    scaled = covariances[:, -len(spacing) :, -len(spacing) :] * np.outer(spacing, spacing)
    return np.sqrt(4 * (len(spacing) + 2) * np.linalg.eigvalsh(scaled)[:, ::-1].clip(0))


def summed(groups: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The sum of the `rows` in each group from 0."""
    count = int(groups.max(initial=-1)) + 1
    return np.array([np.bincount(groups, column) for column in rows.T]).reshape(rows.shape[1], count).T.copy()

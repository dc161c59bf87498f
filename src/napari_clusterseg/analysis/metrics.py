"""Scores of a segmentation, against a truth or against the image alone.

Every score takes the labels first. Against a truth, each value is a class, 0 included, unless it is
given as `ignore`. A truth with one more leading axis holds several people's, and gives their mean.

Examples
--------
>>> cs.metrics.accuracy([1, 1, 2, 2], [5, 5, 5, 9])
0.75
"""

from collections.abc import Callable
from functools import wraps
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.special import entr

from ..engine.result import Result

Table: TypeAlias = sparse.coo_array  # pixels by (true class, label)


def _entropy(counts: np.ndarray) -> float:
    """In bits. scipy.stats has this, but takes a second to import."""
    return float(entr(counts / counts.sum()).sum() / np.log(2))


def _against_truth(score: Callable[[Table], float]) -> Callable[..., float]:
    @wraps(score, assigned=("__module__", "__name__", "__qualname__", "__doc__"))
    def scored(labels: ArrayLike, truth: ArrayLike, ignore: int | None = None) -> float:
        labels, truth = np.asarray(labels), np.asarray(truth)
        if labels.shape not in (truth.shape, truth.shape[1:]):
            raise ValueError(f"The labels have shape {labels.shape}, but the truth has {truth.shape}.")
        return float(np.mean([score(_table(labels.ravel(), one, ignore)) for one in truth.reshape(-1, labels.size)]))

    del scored.__wrapped__
    return scored


def _table(labels: np.ndarray, truth: np.ndarray, ignore: int | None) -> Table:
    if ignore is not None:
        labels, truth = labels[truth != ignore], truth[truth != ignore]
    if not truth.size:
        raise ValueError("There is nothing to score: the truth is empty, or all of it is ignored.")
    native = (values.astype(values.dtype.newbyteorder("="), copy=False) for values in (truth, labels))
    (rows, _), (columns, found) = (pd.factorize(values, use_na_sentinel=False) for values in native)
    cells, pairs = pd.factorize(rows * len(found) + columns)  # by hashing, since sorting every pixel is slow
    return sparse.csr_array((np.bincount(cells).astype(float), np.divmod(pairs, len(found)))).tocoo()


def _best_match(table: Table, gains: np.ndarray) -> float:
    """The most that a one-to-one matching collects. A spare column for each row lets a class go unmatched."""
    costs = sparse.coo_array((2 - gains, (table.row, table.col)), table.shape)
    costs = sparse.hstack([costs, 2 * sparse.eye_array(table.shape[0])]).tocsr()
    return float((2 - costs[min_weight_full_bipartite_matching(costs)]).sum())


def _sizes(table: Table) -> tuple[np.ndarray, np.ndarray]:
    return table.sum(axis=1), table.sum(axis=0)


@_against_truth
def accuracy(table: Table) -> float:
    """The share of pixels that are right under the best one-to-one matching."""
    return _best_match(table, table.data / table.sum())


@_against_truth
def dice(table: Table) -> float:
    """The mean Dice of the true classes under the best one-to-one matching."""
    true, found = _sizes(table)
    return _best_match(table, 2 * table.data / (true[table.row] + found[table.col])) / len(true)


@_against_truth
def nmi(table: Table) -> float:
    """Mutual information over the geometric mean of the two entropies."""
    true, found = map(_entropy, _sizes(table))
    return (true + found - _entropy(table.data)) / np.sqrt(true * found) if true * found else float(true == found)


@_against_truth
def probabilistic_rand_index(table: Table) -> float:
    """The share of pairs of pixels on which labels and truth agree."""
    disagreeing = sum((sizes**2).sum() for sizes in _sizes(table)) - 2 * (table.data**2).sum()
    return 1 - disagreeing / max(1, table.sum() * (table.sum() - 1))


@_against_truth
def variation_of_information(table: Table) -> float:
    """In bits. Lower is better."""
    return 2 * _entropy(table.data) - sum(_entropy(sizes) for sizes in _sizes(table))


@_against_truth
def covering(table: Table) -> float:
    """Each true region's best overlap (intersection over union) with a label, weighted by its size."""
    true, found = _sizes(table)
    best = np.zeros(len(true))
    np.maximum.at(best, table.row, table.data / (true[table.row] + found[table.col] - table.data))
    return true @ best / true.sum()


def _grey_and_regions(labels: ArrayLike, image: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean over channels, the labels renumbered from 1 with 0 kept, and each one's mean."""
    axes = labels.image.axes if isinstance(labels, Result) else getattr(image, "axes", "")
    labels, grey = np.asarray(labels), np.asarray(image, float)
    grey = grey.mean(axis=axes.find("c")) if grey.ndim > labels.ndim else grey
    if grey.shape != labels.shape or not labels.any():
        raise ValueError(f"Expected labels above 0 of shape {grey.shape}, but got shape {labels.shape}.")
    regions = np.searchsorted(np.union1d(labels, 0), labels)
    grey = np.where(regions, grey, 0)
    return grey, regions, np.bincount(regions.ravel(), grey.ravel()) / np.bincount(regions.ravel()).clip(1)


def uniformity(labels: ArrayLike, image: ArrayLike) -> float:
    """1 less the variance within labels, over the most that the image's range allows. Label 0 is left out."""
    grey, regions, means = _grey_and_regions(labels, image)
    widest = np.ptp(grey[regions > 0]) ** 2 / 4
    return float(1 - ((grey - means[regions])[regions > 0] ** 2).mean() / widest) if widest else 1.0


def contrast(labels: ArrayLike, image: ArrayLike) -> float:
    """|a − b| / (a + b) of the means across each label's border, weighted by area. Label 0 is left out."""
    grey, regions, means = _grey_and_regions(labels, image)
    means -= min(0, grey.min())
    steps, lengths = np.zeros((2, len(means)))
    for axis in range(regions.ndim):
        a, b = np.moveaxis(regions, axis, 0)[:-1], np.moveaxis(regions, axis, 0)[1:]
        border = (a != b) & (a > 0) & (b > 0)
        a, b = a[border], b[border]
        step = np.abs(means[a] - means[b]) / np.maximum(means[a] + means[b], 1e-300)
        steps += np.bincount(np.append(a, b), np.tile(step, 2), len(means))
        lengths += np.bincount(np.append(a, b), minlength=len(means))
    return float((steps / lengths.clip(1))[regions[regions > 0]].mean())


AGAINST_TRUTH = (accuracy, dice, nmi, probabilistic_rand_index, variation_of_information, covering)

"""Kernel ridge regression on a few centres, and the metric that it works in. Arrays are (point, feature)."""

from typing import NamedTuple

import numpy as np

from .points import squared_distances

_FLOOR = 0.3  # of a feature's variance: so few seeds cannot vouch for less within a class
_TIGHTEST = 0.4  # the weight of the tightest class in the variance within classes
_JITTER = 1e-5


def class_means(values: np.ndarray, classes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Classes are numbered from 0, with none left out."""
    shares = (classes == np.arange(classes.max() + 1)[:, None]) * weights
    return shares @ values / shares.sum(axis=1, keepdims=True)


def fisher_weights(standard: np.ndarray, classes: np.ndarray, weights: np.ndarray, priors: np.ndarray) -> np.ndarray:
    """A factor for each standardised feature, whose squares sum to 1: large where it parts the classes steadily."""
    means = class_means(standard, classes, weights)
    variances = class_means((standard - means[classes]) ** 2, classes, weights)
    # Classes differ in spread too, as where one has two looks on either side of another.
    between = means.var(axis=0) + np.sqrt(variances).var(axis=0) + 1e-9
    within = _TIGHTEST * variances.min(axis=0) + (1 - _TIGHTEST) * variances.mean(axis=0)
    squares = priors * between / (within + _FLOOR) ** 2
    return np.sqrt(squares / (squares.sum() + 1e-300))


def likeness(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The Laplacian kernel, as (point, centre)."""
    return np.exp(-np.sqrt(squared_distances(points.T, centres))).T


class Regression(NamedTuple):
    weights: np.ndarray  # (centre, target)
    fitted: np.ndarray  # (point, target)
    left_out: np.ndarray  # what each point would have been given, had it not been fitted


def kernel_ridge(points: np.ndarray, targets: np.ndarray, precisions: np.ndarray, centres: np.ndarray) -> Regression:
    """The subset-of-regressors solution. With every point as a centre it is exact, with a ridge of 1 / `precisions`."""
    centres = centres.astype(float)
    basis, among = likeness(points.astype(float), centres), likeness(centres, centres)
    weighted = basis * precisions[:, None]
    solved = np.linalg.inv(basis.T @ weighted + among + _JITTER * np.eye(len(centres))) @ weighted.T
    weights, leverage = solved @ targets, np.einsum("pc,cp->p", basis, solved)[:, None]
    fitted = basis @ weights
    return Regression(weights, fitted, (fitted - leverage * targets) / (1 - leverage))

"""Competitive agglomeration. With no competition it is fuzzy c-means; with seeds, partially supervised."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .points import WeightedPoints, squared_distances

_DECAY = 10  # rounds over which the competition falls by a factor of e
_SUBSPACE_POINTS, _REGULARISER = 10, 0.1


class Outcome(NamedTuple):
    centres: np.ndarray
    sizes: np.ndarray
    survivors: np.ndarray  # which of the starting clusters these are
    shapes: np.ndarray | None  # each cluster's matrix, under the subspace distance
    converged: bool


def with_seeds(
    cells: WeightedPoints, seeds: np.ndarray, weights: np.ndarray, own: np.ndarray
) -> tuple[WeightedPoints, np.ndarray]:
    """The points of a competition, and where each may belong: cells anywhere, seeds only in their `own` clusters."""
    points = WeightedPoints.of(np.hstack([cells.features, seeds.T]), np.append(cells.weights, weights))
    return points, np.hstack([np.full((len(own), cells.count), True), own])


def _subspaces(points: WeightedPoints, centres: np.ndarray) -> np.ndarray:
    """μ (V Vᵀ + μ I)⁻¹, where V holds a centre's nearest points, less the centre."""
    near = np.argsort(squared_distances(points.features, centres), axis=1)[:, :_SUBSPACE_POINTS]
    spans = points.features.T[near] - centres[:, None]
    mu = _REGULARISER * points.features.var(axis=1).sum() + 1e-12
    return mu * np.linalg.inv(spans.transpose(0, 2, 1) @ spans + mu * np.eye(centres.shape[1]))


@dataclass(frozen=True)
class Competition:
    strength: float
    rounds: int
    smallest_share: float  # of its team, below which a cluster is discarded
    merge_distance: float = 0.0
    subspace: bool = False
    fewest: int = 1  # clusters, at which the competition ends

    def run(
        self,
        points: WeightedPoints,
        centres: np.ndarray,
        teams: np.ndarray | None = None,
        allowed: np.ndarray | None = None,
        protected: int = 0,
    ) -> Outcome:
        """Clusters compete within their team, whose largest always stays, as do the first `protected`.

        `allowed` is (cluster, point), and is false where a seed may not belong.
        """
        centres, alive = centres.astype(float), np.arange(len(centres))
        teams = np.zeros(len(centres), int) if teams is None else teams
        scale = float(points.features.var(axis=1).sum()) + 1e-30
        sizes, shapes, converged = np.ones(len(centres)), None, False
        for turn in range(self.rounds):
            shapes = _subspaces(points, centres) if self.subspace else None
            squares = squared_distances(points.features, centres, shapes) + 1e-6 * scale
            closeness = (1 if allowed is None else allowed[alive] + 1e-12) / squares
            shares = closeness / closeness.sum(axis=0)
            allies = (teams[alive, None] == teams[alive]).astype(float)
            if self.strength and turn and len(centres) > self.fewest:
                error = allies @ (shares**2 * squares) @ points.weights
                alpha = self.strength * np.exp(-turn / _DECAY) * error / (allies @ sizes**2)
                lead = sizes[:, None] - allies @ (shares * sizes[:, None]) / (allies @ shares)
                shares = np.clip(shares + alpha[:, None] * lead * closeness, 0, 1)
                shares /= shares.sum(axis=0)
            pull = shares**2 * points.weights + 1e-30
            before, centres = centres, pull @ points.features.T / pull.sum(axis=1, keepdims=True)
            sizes = shares @ points.weights + 1e-12
            kept = self._keep(centres, sizes, allies, scale) | (alive < protected)
            kept[np.argsort(-sizes, kind="stable")[: self.fewest]] = True
            converged = bool(kept.all() and ((centres - before) ** 2).sum(axis=1).max() < 1e-5 * scale)
            centres, sizes, alive = centres[kept], sizes[kept], alive[kept]
            shapes = None if shapes is None else shapes[kept]
            if converged:
                break
        return Outcome(centres.astype(np.float32), sizes, alive, shapes, converged)

    def _keep(self, centres: np.ndarray, sizes: np.ndarray, allies: np.ndarray, scale: float) -> np.ndarray:
        """Discard the small, and fold each centre into an earlier one that it has run into, adding sizes."""
        if not self.strength:
            return np.full(len(sizes), True)
        close = np.triu(allies * (squared_distances(centres.T, centres) <= self.merge_distance**2 * scale), 1)
        for later in np.flatnonzero(close.any(axis=0))[::-1]:
            sizes[close[:, later].argmax()] += sizes[later]
            sizes[later] = 1e-12
        return (sizes >= self.smallest_share * (allies @ sizes)) | (sizes >= (allies * sizes).max(axis=1))

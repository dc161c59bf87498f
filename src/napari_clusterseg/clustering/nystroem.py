"""The leading eigenvectors of the normalised affinity matrix, from a few landmarks."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from ..core.blas import one_blas_thread
from ..core.frozen import Frozen, Matrix, Vector
from ..kernels.spectral import embed
from ..tiling.grid import Extent
from .points import WeightedPoints, squared_distances

# An eigenvalue of the landmarks' matrix is kept above this share of the first, or of the second where that is faint.
_OF_FIRST, _OF_SECOND, _ROUNDING = 1e-4, 1e-2, 1e-10
_LEAST_DEGREE = 1e-3  # of the median, so that a lone point does not become an eigenvector


@one_blas_thread()
def nystroem(points: WeightedPoints, landmarks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvalues, falling, and the matrix that takes affinities to the landmarks to the eigenvectors.

    Affinity is exp(−distance²). This is the one-shot method in factored form: the null space of the
    landmarks' own matrix is dropped, so that a singular one does no harm.
    """
    landmarks = landmarks.astype(float)
    values, vectors = np.linalg.eigh(np.exp(-squared_distances(landmarks.T, landmarks)))
    kept = values > min(_OF_FIRST * values[-1], max(_OF_SECOND * values[-2:][0], _ROUNDING * values[-1]))
    whiten = vectors[:, kept] / np.sqrt(values[kept])
    factors = np.exp(-squared_distances(points.features, landmarks)).T @ whiten
    degrees = factors @ (points.weights @ factors)
    factors *= np.sqrt(points.weights / np.maximum(degrees, _LEAST_DEGREE * np.median(degrees) + 1e-30))[:, None]
    eigenvalues, rotation = np.linalg.eigh(factors.T @ factors)
    eigenvalues = np.clip(eigenvalues[::-1], 1e-12, 1)
    return eigenvalues, whiten @ rotation[:, ::-1] / np.sqrt(eigenvalues)


class Embedding(Frozen):
    """Takes features, and where it is used position, to a point on the unit sphere."""

    scales: Vector  # of the features and then of z, y and x, such that affinity is exp(−distance²)
    landmarks: Matrix
    projection: Matrix
    sums: Vector  # of the projection's columns, at full precision
    n_features: int = Field(ge=1)

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        if (
            self.projection.shape != (len(self.landmarks), len(self.sums))
            or self.landmarks.shape[1] != len(self.scales)
            or len(self.scales) - self.n_features not in (0, 3)
            or max(self.projection.shape) > 255
        ):
            raise ValueError("the parts of its embedding do not fit together")
        return self

    def __call__(self, placed: np.ndarray) -> np.ndarray:
        out = np.empty((len(self.sums), placed.shape[1]), np.float32)
        embed(placed, self.landmarks, self.projection, self.sums.astype(np.float32), out)
        return out


def place(features: np.ndarray, scales: np.ndarray, coordinates: Sequence[np.ndarray], shape: Extent) -> np.ndarray:
    """Scaled features, followed by scaled coordinates if `scales` has room for them."""
    placed = np.empty((len(scales), features.shape[1]), np.float32)
    np.multiply(features, scales[: len(features), None].astype(np.float32), out=placed[: len(features)])
    for plane, scale, coordinate, length in zip(
        placed[len(features) :], scales[len(features) :], coordinates, shape, strict=False
    ):
        standard = ((coordinate + 0.5) / length - 0.5) * math.sqrt(12)
        plane.reshape(np.broadcast_shapes(*(c.shape for c in coordinates)))[...] = standard * scale
    return placed

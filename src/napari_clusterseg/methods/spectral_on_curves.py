"""The spectral fit where the classes are separate curves or rings in feature space.

The graph of near pixels then falls apart, and its leading eigenvectors are simply the indicators of its parts.
"""

import numpy as np

from ..classify.nearest_centre import NearestCentre, rank
from ..classify.spectral import SpectralClassifier
from ..clustering.nystroem import Embedding
from ..clustering.points import WeightedPoints, nearest, squared_distances
from ..clustering.single_linkage import separate_chains
from ..features.sampling.pixel_sample import PixelSample
from .base import FitResult

_POINTS, _LANDMARKS = 3000, 160
_MIXED, _USUAL = 3, 0.7  # a pixel with so many times this quantile of the steps is mixed, and would bridge a gap
_LIGHTEST = 0.2  # of the median landmark's weight
_CURVED = 0.03  # the share that lies nearer another class's mean, from which classes are not round
_NOISE = 0.05  # in the embedding, where classes lie √2 apart


def fit_curves(sample: PixelSample, count: int | None) -> FitResult | None:
    """None unless the sample is clearly such curves."""
    steps = sample.smooth_differences.sum(axis=0)
    pure = np.flatnonzero(steps <= _MIXED * np.quantile(steps, _USUAL))
    if len(sample.smooth) < 2 or len(pure) < _LANDMARKS * 4 or count == 1:
        return None
    points = WeightedPoints.of(sample.smooth[:, pure[:: len(pure) // _POINTS + 1]])
    landmarks = points.grouped_by_nearest(points.quantised(_LANDMARKS, 1))
    kept = landmarks.weights >= _LIGHTEST * np.median(landmarks.weights)
    landmarks = WeightedPoints.of(landmarks.features[:, kept], landmarks.weights[kept])
    if landmarks.count < 4 or (chains := separate_chains(landmarks, count)) is None:
        return None
    landmarks, chains = (
        WeightedPoints.of(landmarks.features[:, chains >= 0], landmarks.weights[chains >= 0]),
        chains[chains >= 0],
    )
    means = landmarks.grouped(chains, chains.max() + 1).features.T
    if np.average(nearest(landmarks.features, means) != chains, weights=landmarks.weights) < _CURVED:
        return None
    centres, corners = np.ascontiguousarray(landmarks.features.T), np.eye(len(means))
    squares = squared_distances(centres.T, centres)
    scale = 2 / np.sqrt(squares[chains[:, None] != chains].min())
    indicators = corners[rank(centres, sample, chains).owners - 1]
    embedding = Embedding(
        scales=np.full(centres.shape[1], scale),
        landmarks=centres * scale,
        projection=indicators,
        sums=indicators.sum(axis=0),
        n_features=centres.shape[1],
    )
    classes = NearestCentre(centres=corners, owners=np.arange(len(means)) + 1, noise=_NOISE)
    classifier = SpectralClassifier(embedding=embedding, exemplars=corners, classes=classes)

    def points_to_show() -> dict[str, np.ndarray]:
        places = sample.places[squared_distances(sample.smooth, centres).argmin(axis=1)]
        return {"landmarks": places, "exemplars": places[np.unique(chains, return_index=True)[1]]}

    return FitResult(lambda *_: classifier, fixed_count=len(means), points=points_to_show)

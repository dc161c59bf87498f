"""The spectral fit on pixels, as published: a Nyström embedding, its exemplars, and their cut into classes."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..classify.nearest_centre import NearestCentre
from ..classify.spectral import SpectralClassifier
from ..clustering.affinity_propagation import find_exemplars, weighted_exemplars
from ..clustering.nystroem import Embedding, nystroem, place
from ..clustering.points import WeightedPoints, nearest, squared_distances
from ..clustering.ward import Dendrogram
from ..core.cached import cached_property
from ..core.job import Job
from ..features.choosing.class_count import interior
from ..features.choosing.training_data import TrainingData
from .centre_fitting import converge

MOST_LANDMARKS = 255
_MOST_POINTS, _PAPER_ROWS, _CANDIDATES = 2000, 400, 64
_FAINTEST = 0.1  # the least weight that diffusion leaves an eigenvector that is needed
_NEGLIGIBLE = 1e-3  # of the second eigenvector's weight
_ROUNDS = 30
_ONE_CLASS_WIDTH, _GAP_WIDTH, _WIDTHS = 0.15, 0.3, (0.12, 0.3)  # of the kernel; see `_width`
_PIXELS_TO_A_LANDMARK = 100  # as published
_WIDTH_ROUNDS = 10  # of k-means, to find the gap between classes


class SpectrumSettings(NamedTuple):
    """Those of `SpectralAffinity` that act on a graph of pixels."""

    sigma: float | None
    position: float
    standardise: bool
    landmarks: int | None
    eigenvectors: int | None
    diffusion: int
    grouping: str
    max_iterations: int


class Spectrum:
    """The embedding of the sample, and its exemplars. Its cost does not grow with the image."""

    def __init__(self, settings: SpectrumSettings, data: TrainingData, count: int, job: Job) -> None:
        self.settings, self.data, self.count, self.job = settings, data, count, job
        sample, patches = data.sample, data.sampler.images[0]
        self.on_pixels = settings.grouping != "affinity propagation"  # and not on a histogram of them
        scales = self._scales()
        coordinates = list(sample.places.T[1:]) if settings.position else []
        self.raw, self.smooth = (
            place(features, scales, coordinates, patches.shape) for features in (sample.raw, sample.smooth)
        )
        self.cells = WeightedPoints.of(self.smooth[:, :: len(sample) // _MOST_POINTS + 1])
        if not self.on_pixels and not settings.position:
            self.cells = WeightedPoints.of(self.smooth).binned()
        weighted = self.cells.sqrt_weighted()
        if settings.landmarks or not self.on_pixels:
            landmarks = weighted.quantised(settings.landmarks or _CANDIDATES)
        else:
            drawn = min(max(2, math.prod(patches.shape) // _PIXELS_TO_A_LANDMARK), MOST_LANDMARKS, len(sample))
            landmarks = self.smooth.T[np.random.default_rng(0).choice(len(sample), drawn, replace=False)]
        self.eigenvalues, vectors = nystroem(weighted, landmarks)
        kept = settings.eigenvectors or max(2, count)
        # Diffusion stops short of where it would fade the eigenvectors that so many classes need.
        weakest = min(self.eigenvalues[:count][-1], 1 - 1e-9)
        weights = self.eigenvalues[:kept] ** min(settings.diffusion, math.log(_FAINTEST) / math.log(weakest))
        projection = vectors[:, :kept] * weights
        projection = projection[:, weights > _NEGLIGIBLE * weights[:2].min()]
        projection *= np.where(projection.sum(axis=0) < 0, -1, 1) / np.abs(projection).max()
        self.embedding = Embedding(
            scales=scales,
            landmarks=landmarks,
            projection=projection,
            sums=projection.sum(axis=0),
            n_features=len(sample.raw),
        )
        self.embedded = WeightedPoints(self.embedding(self.cells.features), self.cells.weights)

    def _scales(self) -> np.ndarray:
        settings, variances = self.settings, self.data.sample.smooth.var(axis=1).astype(float)
        axes = np.array(self.data.sampler.images[0].shape) > 1
        if settings.standardise:
            scales = np.append(1 / np.sqrt(np.where(variances > 0, variances, 1)), np.full(3, settings.position))
        else:
            spread = math.sqrt(variances.sum()) or 1.0
            scales = np.append(
                np.full(len(variances), 1 / spread), np.full(3, settings.position / math.sqrt(max(1, axes.sum())))
            )
        sigma = settings.sigma or self._width(scales[: len(variances)]) * math.sqrt(1 + settings.position**2)
        return scales[: len(variances) + (3 if settings.position else 0)] / (math.sqrt(2) * sigma)

    def _width(self, scales: np.ndarray) -> float:
        """A share of the spread, and narrower where two classes lie so close that it would join them."""
        if self.count == 1:
            return _ONE_CLASS_WIDTH
        cells = interior(self.data.sample).binned()
        centres = cells.sqrt_weighted().best_centres(self.count, _WIDTH_ROUNDS)[0] * scales
        gaps = squared_distances(centres.T, centres)[np.triu_indices(self.count, 1)]
        return float(np.clip(_GAP_WIDTH * np.sqrt(gaps.min()), *_WIDTHS))

    @cached_property
    def exemplars(self) -> np.ndarray:
        settings, points = self.settings, self.embedded.sqrt_weighted()
        if settings.grouping == "k-means":
            return points.best_centres(self.count, settings.max_iterations)[0]
        if self.on_pixels:
            candidates = points.features.T[:: points.count // _PAPER_ROWS + 1].astype(float)
            similarities = -squared_distances(candidates.T, candidates)
            chosen, converged = find_exemplars(similarities, similarities.mean(), settings.max_iterations)
        else:
            groups = points.grouped_by_nearest(points.quantised(_CANDIDATES))
            candidates, (chosen, converged) = groups.features.T, weighted_exemplars(groups, settings.max_iterations)
        if not converged:
            self.job.note(f"Affinity propagation did not converge in {settings.max_iterations} iterations.")
        usable = chosen.any() and (converged or self.on_pixels)
        return np.ascontiguousarray((candidates[chosen] if usable else candidates)[:MOST_LANDMARKS], np.float32)

    @cached_property
    def tree(self) -> Dendrogram:
        points = self.embedded.sqrt_weighted()
        return Dendrogram.of(points.grouped_by_nearest(self.exemplars))

    def cut(self, count: int, _: Job) -> SpectralClassifier:
        sample = self.data.sample
        embedded = replace(sample, raw=self.embedding(self.raw), smooth=self.embedding(self.smooth))
        if self.settings.grouping == "mean preference" and count <= self.tree.points.count:
            centres = self.exemplars[np.unique(nearest(self.embedded.features, self.exemplars))]
            classes = NearestCentre.dark_to_bright(centres, embedded, self.tree.groups(count))
        else:
            centres = converge([self.tree.centres(count)], self.embedded, count, _ROUNDS, self.data)[0]
            classes = NearestCentre.dark_to_bright(centres, embedded)
        # Noise spreads over as many directions as there are features, not over every eigenvector.
        classes = classes.replace(noise=classes.noise * max(1, centres.shape[1] / len(sample.raw)))
        return SpectralClassifier(embedding=self.embedding, exemplars=self.exemplars, classes=classes)

    def points(self) -> dict[str, np.ndarray]:
        """The sampled pixels that are nearest to the landmarks and to the exemplars."""
        spaces = {
            "landmarks": (self.smooth, self.embedding.landmarks),
            "exemplars": (self.embedding(self.smooth), self.exemplars),
        }
        return {
            name: self.data.sample.places[[squared_distances(features, centre[None]).argmin() for centre in centres]]
            for name, (features, centres) in spaces.items()
        }

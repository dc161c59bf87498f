"""Nearest centre in a spectral embedding of the pixels."""

from typing import Self

import numpy as np
from pydantic import model_validator

from ..clustering.nystroem import Embedding, place
from ..core.cached import cached_property
from ..core.frozen import Matrix
from ..features.tile import FeatureTile
from .base import Classifier
from .nearest_centre import CentreCosts, NearestCentre


class SpectralClassifier(Classifier):
    """`exemplars` and `classes` lie in the embedding."""

    kind = "spectral embedding"
    embedding: Embedding
    exemplars: Matrix
    classes: NearestCentre

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if not len(self.embedding.sums) == self.exemplars.shape[1] == self.classes.centres.shape[1]:
            raise ValueError("its centres do not fit its embedding")
        return self

    @property
    def numbers(self) -> list[int]:
        return self.classes.numbers

    @property
    def anchors(self) -> np.ndarray:
        embedding = self.embedding
        return (embedding.landmarks / embedding.scales)[:, : embedding.n_features].astype(np.float32)

    def costs(self, tile: FeatureTile) -> "EmbeddedCosts":
        return EmbeddedCosts(tile, self)


class EmbeddedCosts(CentreCosts):
    def __init__(self, tile: FeatureTile, classifier: SpectralClassifier) -> None:
        super().__init__(tile, classifier.classes)
        self.classifier = classifier

    def placed(self, features: np.ndarray) -> np.ndarray:
        batch = self.tile.batch
        return place(features, self.classifier.embedding.scales, batch.coordinates(), batch.frame_shape)

    @cached_property
    def embedded(self) -> np.ndarray:
        return self.classifier.embedding(self.placed(self.tile.smooth))

    @cached_property
    def raw(self) -> np.ndarray:
        return self.classifier.embedding(self.placed(self.tile.features)) if self.tile.smoothing else self.embedded

    @cached_property
    def first_guess(self) -> np.ndarray:
        return self.tile.masked(self.centres.classes_of(self.embedded))

"""Nyström spectral clustering with affinity propagation. docs/methods/spectral-affinity.md has the algorithm."""

from functools import cache
from typing import Any, ClassVar, Literal, Self

import numpy as np

from ..core.frozen import setting
from ..features.space import FeatureTile
from ..features.study import Study
from ..tiling.components import link, without_small
from ..tiling.masked_image import halo_of
from .base import FINAL, FitResult, Outputs
from .clusters import Decision
from .count import count_classes
from .nystroem import place
from .points import nearest
from .regional import RegionalMethod, region_colours
from .spectrum import MOST_LANDMARKS, SpectralClusters, Spectrum


class SpectralAffinity(RegionalMethod):
    """Groups values that are linked by chains of similar ones, so a class need not be round in feature space."""

    slug = "spectral-affinity"
    title = "Spectral + affinity propagation"
    stages = ("landmark cells", "exemplar clusters", FINAL)
    leaves = "pieces"
    maps = ("eigenvectors",)
    point_sets = ("landmarks", "exemplars")
    learns = SpectralClusters
    paper: ClassVar[dict[str, Any]] = {
        "colour": "channels",
        "standardise": True,
        "position_weight": 1.0,
        "sigma": 100.0,
        "landmarks": None,
        "eigenvectors": None,
        "diffusion": 0,
        "grouping": "mean preference",
        "max_iterations": 40,
        "vote_strength": 0,
    }

    sigma: float | None = setting(
        None,
        "Sigma",
        "How far apart two pixels may be and still count as alike, in standard deviations of the image.",
        gt=0,
        le=1000,
    )
    position_weight: float | None = setting(
        None,
        "Position",
        "How much it matters where a pixel lies. Auto is 0, or 1 for connected regions. Above 0 a model is run "
        "anew on each image.",
        ge=0,
        le=10,
    )
    standardise: bool = setting(False, "Standardise", "Give every feature and coordinate a variance of one.")
    landmarks: int | None = setting(
        64,
        "Landmarks",
        f"How many pixels stand for the rest. Auto draws 1% of the pixels, at most {MOST_LANDMARKS}.",
        ge=2,
        le=MOST_LANDMARKS,
    )
    eigenvectors: int | None = setting(16, "Eigenvectors", "How many to keep. Auto is one for each class.", ge=1, le=64)
    diffusion: int = setting(
        8, "Diffusion", "The highest power of its eigenvalue that weighs each eigenvector.", ge=0, le=100
    )
    grouping: Literal["affinity propagation", "mean preference", "k-means"] = setting(
        "affinity propagation",
        "Grouping",
        "How embedded pixels are grouped. Mean preference is the paper's affinity propagation, which sets its own "
        "count. K-means gives Ng-Jordan-Weiss clustering.",
    )
    max_iterations: int = setting(400, "Iterations", "The most rounds that fitting may take.", ge=1, le=10_000)

    @property
    def position(self) -> float:
        return float(self.connected) if self.position_weight is None else self.position_weight

    @property
    def belongs_to_image(self) -> bool:
        return self.connected or self.position > 0

    def learns_like(self, other: Self) -> bool:
        return self.connected  # otherwise the count sets the width of the kernel

    def learn(self, study: Study) -> FitResult:
        count = 1 if self.connected else self.n_classes or count_classes(study)
        spectrum = Spectrum(self, study, count)
        if self.connected:
            fields: dict[str, Any] = {
                "embedding": spectrum.embedding,
                "exemplars": spectrum.exemplars,
                "embedded": False,
            }
            clusters = SpectralClusters.dark_to_bright(region_colours(study.sample), study.sample, **fields)
            return FitResult(lambda _: clusters, points=spectrum.points)
        unasked = len(spectrum.exemplars) if self.grouping == "mean preference" else count
        return FitResult(spectrum.cut, spectrum.tree.costs[::-1], unasked=unasked, points=spectrum.points)

    def label(self, tile: FeatureTile, clusters: SpectralClusters) -> Outputs:
        embedding, windows = clusters.embedding, tile.windows

        def placed(planes: np.ndarray) -> np.ndarray:
            return place(planes, embedding.scales, windows.coordinates(), windows.frame_shape)

        @cache
        def embedded() -> np.ndarray:
            return embedding(placed(tile.smooth))

        @cache
        def decision() -> Decision:
            raw = embedding(placed(tile.planes)) if self.vote_strength and tile.smoothing else embedded()
            return Decision(FeatureTile(windows, raw, tile.valid, 0), clusters, self.vote_strength, embedded())

        def exemplar_clusters() -> np.ndarray:
            return tile.masked(nearest(embedded(), clusters.exemplars) + 1)

        def pieces() -> np.ndarray:
            # Unsmoothed, or the blur at each edge would make a thin region of its own.
            sharp = nearest(embedding(placed(tile.planes)), clusters.exemplars)
            inside = windows.clear_of_edge(halo_of(1, windows.relative_spacing))
            groups = link(sharp[None], inside & tile.present(), windows.offsets)
            return without_small(groups, tile.smooth, windows.offsets, self.least_pixels)

        return {
            "landmark cells": lambda: tile.masked(nearest(placed(tile.smooth), embedding.landmarks) + 1),
            "exemplar clusters": exemplar_clusters,
            "pieces": pieces,
            FINAL: lambda: decision().settled(),
            "confidence": lambda: decision().confidence(),
            "eigenvectors": lambda: tile.masked(embedded()[:8]),
        }

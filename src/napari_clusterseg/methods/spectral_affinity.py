"""Nyström spectral clustering with affinity propagation. docs/methods/spectral-affinity.md has the algorithm."""

from collections.abc import Callable
from typing import ClassVar, Literal, Self

import numpy as np

from ..classify.base import Outputs
from ..classify.potts import Potts
from ..classify.regions import RegionCosts
from ..classify.spectral import EmbeddedCosts
from ..clustering.points import nearest
from ..core.frozen import setting
from ..core.job import Job
from ..features.choosing.class_count import count_classes
from ..features.choosing.training_data import TrainingData
from ..features.mean_shift import MeanShiftFilter, automatic_bandwidth
from ..tiling.components import link, without_small
from ..tiling.masked_image import halo_of
from .base import FINAL, FitResult
from .region_sample import Description, RegionSample, suited
from .regional import RegionalMethod
from .spectral_on_curves import fit_curves
from .spectral_on_pixels import MOST_LANDMARKS, Spectrum, SpectrumSettings
from .spectral_on_regions import SHOWN_EIGENVECTORS, fit_region_graph

_LANDMARKS = 128
_DESCRIPTION = Description(mean=0.5, histogram=1.0)


class SpectralAffinity(RegionalMethod):
    """Groups regions that are linked by chains of similar or touching ones, so a class may span many colours."""

    slug = "spectral-affinity"
    title = "Spectral + affinity propagation"
    stages = ("landmark cells", "exemplar clusters", FINAL)
    leaves = "components"
    maps = ("eigenvectors",)
    point_sets = ("landmarks", "exemplars")
    paper: ClassVar[dict[str, object]] = {
        "graph": "pixels",
        "colour": "channels",
        "standardise": True,
        "position_weight": 1.0,
        "sigma": 100.0,
        "eigenvectors": None,
        "diffusion": 0,
        "grouping": "mean preference",
        "max_iterations": 40,
        "vote_strength": 0,
    }

    graph: Literal["regions", "pixels"] = setting(
        "regions",
        "Graph",
        "What the graph joins. Pixels is the paper's, and is also used where regions would add nothing. "
        "Position, Sigma, Standardise, Eigenvectors, Diffusion and Grouping apply to it alone.",
    )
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
        None,
        "Landmarks",
        f"How many regions or pixels stand for the rest. Auto is 128 regions, or 64 pixels or, as published, 1% of the "
        f"pixels up to {MOST_LANDMARKS}.",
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

    def fits_like(self, other: Self) -> bool:
        return self.connected  # otherwise the count sets the width of the kernel

    def fit(self, data: TrainingData, job: Job) -> FitResult:
        count = 1 if self.connected else self.n_classes or count_classes(data)
        if self.graph == "regions" and not self.belongs_to_image:
            if curves := fit_curves(data.sample, self.n_classes):
                return curves
            if suited(_DESCRIPTION, data, self.differ_by) == _DESCRIPTION:
                return fit_region_graph(
                    self._regions(self.filterable(data), count, job), count, self.max_iterations, job
                )
        settings = SpectrumSettings._make(getattr(self, name) for name in SpectrumSettings._fields)
        spectrum = Spectrum(settings, data, count, job)
        if self.connected:
            classifier = spectrum.cut(1, job)
            return FitResult(lambda *_: classifier, points=spectrum.points)
        own_count = len(spectrum.exemplars) if self.grouping == "mean preference" else count
        return FitResult(
            spectrum.cut, merge_costs=spectrum.tree.costs[::-1], own_count=own_count, points=spectrum.points
        )

    def _regions(self, data: TrainingData, count: int, job: Job) -> RegionSample:
        bandwidth, rounds = automatic_bandwidth(data.sample), self.max_iterations
        mean_shift = MeanShiftFilter(
            bandwidth=bandwidth, min_size=self.least_pixels, max_iterations=rounds, on_half_grid=True
        )
        most = min(max(self.landmarks or _LANDMARKS, 2 * count), MOST_LANDMARKS)
        return RegionSample.of(data, mean_shift, _DESCRIPTION, most, job)

    def label(self, potts: Potts) -> Outputs:
        costs = potts.costs
        if isinstance(costs, RegionCosts):
            return _region_outputs(costs) | {FINAL: potts.smoothed}
        assert isinstance(costs, EmbeddedCosts)
        tile, batch, classifier = costs.tile, costs.tile.batch, costs.classifier

        def components() -> np.ndarray:
            # Unsmoothed, or the blur at each edge would make a thin region of its own.
            sharp = nearest(costs.raw, classifier.exemplars)
            inside = batch.clear_of_edge(halo_of(1, batch.relative_spacing))
            groups = link(sharp[None], inside & tile.present(), batch.offsets)
            return without_small(groups, tile.smooth, batch.offsets, self.least_pixels)

        return {
            "landmark cells": lambda: tile.masked(
                nearest(costs.placed(tile.smooth), classifier.embedding.landmarks) + 1
            ),
            "exemplar clusters": lambda: tile.masked(nearest(costs.embedded, classifier.exemplars) + 1),
            "components": components,
            FINAL: potts.smoothed,
            "eigenvectors": lambda: tile.masked(costs.embedded[:SHOWN_EIGENVECTORS]),
        }


def _region_outputs(costs: RegionCosts) -> dict[str, Callable[[], np.ndarray]]:
    groups, embedding = costs.classifier.groups, costs.classifier.embedding
    assert groups is not None and embedding is not None
    return {
        "landmark cells": lambda: costs.painted(np.arange(1, len(groups) + 1, dtype=np.uint8)),
        "exemplar clusters": lambda: costs.painted(groups),
        "eigenvectors": lambda: costs.painted(embedding.T),
    }

"""The settings and the pre-segmentation that both mean-shift methods share."""

from collections.abc import Callable
from typing import ClassVar

import numpy as np

from ..classify.base import Outputs
from ..classify.potts import Potts
from ..classify.regions import MOST_PROTOTYPES, RegionClassifier, RegionCosts
from ..clustering.points import WeightedPoints
from ..clustering.ward import Dendrogram
from ..core.frozen import setting
from ..core.job import Job
from ..features.choosing.training_data import TrainingData
from ..features.mean_shift import MeanShiftFilter, automatic_bandwidth
from ..features.steps.colour import ColourSpace
from ..tiling.components import painted
from .base import FINAL, FitResult
from .region_sample import Description, RegionSample, suited
from .regional import RegionalMethod, region_palette

Grouping = Callable[[int], np.ndarray]  # from a count of classes to the class of each leaf
_PHOTOGRAPH_RADIUS, _PHOTOGRAPH_TOLERANCE = 9, 0.2


class MeanShift(RegionalMethod):
    leaves = "pre-segmentation"
    description: ClassVar[Description]

    spatial_radius: float | None = setting(
        None,
        "Window radius",
        "How far the filter looks. Auto is 5, or 9 for connected regions, and 2 in a volume.",
        unit="px",
        ge=1,
        le=32,
    )
    range_bandwidth: float | None = setting(
        None,
        "Colour range",
        "Values closer than this blend. In Luv units for colour regions, else in 255ths of the image's range. "
        "Auto follows the noise and the contrast.",
        gt=0,
        le=255,
    )
    grouping: float | None = setting(
        None,
        "Grouping",
        "Neighbours join when their modes differ by less than this share of the colour range. High values leak.",
        gt=0,
        le=2,
    )
    exact: bool = setting(
        False, "Exact filter", "Follow every pixel to its own mode, with no shared paths or coarse grid. Slower."
    )
    refine: bool = setting(
        True, "Refine", "Describe each region by more than its mean colour. Off merges the means, as published."
    )

    @property
    def photograph_bandwidth(self) -> float:
        return 8.0

    def mean_shift_filter(self, data: TrainingData) -> MeanShiftFilter:
        radius = _PHOTOGRAPH_RADIUS if self.connected and not data.sampler.is_3d else None
        mean_shift = MeanShiftFilter(
            bandwidth=self._bandwidth(data),
            radius=self.spatial_radius or radius,
            grouping=self.grouping,
            min_size=self.least_pixels,
            exact=self.exact,
            max_iterations=self.max_iterations,
            on_half_grid=not (self.connected or self.exact),
        )
        return mean_shift.replace(tolerance=_PHOTOGRAPH_TOLERANCE) if self.connected else mean_shift

    def _bandwidth(self, data: TrainingData) -> float:
        in_luv = is_luv(data)
        if self.range_bandwidth:
            return self.range_bandwidth * (1 if in_luv else float(np.ptp(data.sample.raw, axis=1).max() or 1) / 255)
        return automatic_bandwidth(data.sample, self.photograph_bandwidth if in_luv else None)

    def fit(self, data: TrainingData, job: Job) -> FitResult:
        data = self.filterable(data)
        mean_shift = self.mean_shift_filter(data)
        if self.connected:
            classifier = RegionClassifier.by_mean(mean_shift, region_palette(data.sample))
            return FitResult(lambda *_: classifier, data)
        description = suited(self.description, data, self.differ_by) if self.refine else Description()
        regions = RegionSample.of(data, mean_shift, description, MOST_PROTOTYPES, job)
        self.note_if_unconverged(all(found.has_converged for found in regions.found), job)
        if self.refine:
            tree, groups = self.merged(regions.leaves)
        else:
            groups = (tree := Dendrogram.of(regions.leaves)).groups
        return FitResult(lambda count, _: regions.classifier(groups(count)), data, tree.costs[::-1])

    def merged(self, leaves: WeightedPoints) -> tuple[Dendrogram, Grouping]:
        raise NotImplementedError

    def label(self, potts: Potts) -> Outputs:
        costs = potts.costs
        assert isinstance(costs, RegionCosts)
        tile, found, mean_shift = costs.tile, costs.pre_segmentation, costs.classifier.filter

        def filtered() -> np.ndarray:
            return tile.masked(
                painted(found.enlarged(found.groups), np.nan_to_num(tile.batch.rows.T.astype(np.float32, order="C")))
            )

        def bandwidth() -> np.ndarray:
            common = np.full(tile.batch.size, mean_shift.bandwidth, np.float32)
            return tile.masked(common * mean_shift.factors(tile.features))

        return {
            "modes": lambda: tile.masked(found.enlarged(found.groups)),
            "pre-segmentation": lambda: tile.masked(found.enlarged(found.regions)),
            "merged regions": lambda: costs.first_guess,
            FINAL: potts.smoothed,
            "filtered": filtered,
            "bandwidth": bandwidth,
        }


def is_luv(data: TrainingData) -> bool:
    return data.extractor.find(ColourSpace) == ColourSpace(space="luv")

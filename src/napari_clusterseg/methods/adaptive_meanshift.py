"""Mean shift with a bandwidth for each pixel. docs/methods/adaptive-meanshift.md has the algorithm."""

import math
from typing import ClassVar, Literal

import numpy as np

from ..clustering.mode_seeking import adaptive_modes
from ..clustering.points import WeightedPoints
from ..clustering.ward import Dendrogram
from ..core.frozen import setting
from ..features.choosing.training_data import TrainingData
from ..features.mean_shift import MeanShiftFilter, Pilot, pilot_cells, pilot_values
from .base import FINAL
from .meanshift import Grouping, MeanShift, is_luv
from .region_sample import Description

_NEIGHBOURHOOD, _STEPS = 0.02, 3  # the share of the image that sets a region's bandwidth; steps of mean shift
_HUE_BINS, _MOST_BINS, _GREY_LEVELS = 16, 64, 255


class AdaptiveMeanShift(MeanShift):
    """Finds kinds of region by their colour, their grain and their surroundings, such as compartments of a tissue."""

    slug = "adaptive-meanshift"
    title = "Adaptive mean shift"
    region_stages = ("modes", "pre-segmentation")
    stages = (*region_stages, FINAL)
    maps = ("filtered", "bandwidth")
    description = Description(mean=1.0, energy=0.7, context=2)
    paper: ClassVar[dict[str, object]] = {
        "colour": "luv",
        "connected": True,
        "spatial_radius": 8,
        "range_bandwidth": 16,
        "grouping": 0.25,
        "min_size": 500,
        "exact": True,
        "widest_factor": 100,
        "merge": False,
    }

    adapt: bool = setting(True, "Adapt", "Give each pixel its own colour range. Off is plain mean shift.")
    widest_factor: float = setting(
        2.0, "Adaptation limit", "How many times wider or narrower a pixel's colour range may get.", ge=1, le=100
    )
    kernel: Literal["flat", "gaussian"] = setting(
        "flat", "Kernel", "Whether like neighbours count equally, or less the more they differ."
    )
    merge: bool = setting(True, "Merge regions", "Merge connected regions down to an automatic count.")

    @property
    def photograph_bandwidth(self) -> float:
        return 12.0

    @property
    def merges_unasked(self) -> bool:
        return self.merge

    def merged(self, leaves: WeightedPoints) -> tuple[Dendrogram, Grouping]:
        tree = Dendrogram.of(WeightedPoints.of(adaptive_modes(leaves, _NEIGHBOURHOOD, _STEPS), leaves.weights))
        return tree, tree.consolidated

    def mean_shift_filter(self, data: TrainingData) -> MeanShiftFilter:
        fixed = super().mean_shift_filter(data).replace(gaussian=self.kernel == "gaussian")
        return fixed.replace(pilot=self._pilot(data, fixed.bandwidth)) if self.adapt else fixed

    def _pilot(self, data: TrainingData, bandwidth: float) -> Pilot:
        by_hue = is_luv(data)
        values = pilot_values(data.sample.raw, by_hue)
        if by_hue:
            low, widths = np.array([0, -math.pi]), np.array([100, 2 * math.pi]) / _HUE_BINS
            shape: tuple[int, ...] = (_HUE_BINS, _HUE_BINS)
        else:
            low, spans = values.min(axis=1), np.ptp(values, axis=1)
            widths = np.maximum(bandwidth / 2, spans / _MOST_BINS)
            if self.exact and data.extractor.n_features == 1:  # the paper counts grey levels
                widths = np.full(2, (spans[0] or 1) / _GREY_LEVELS)
                low = low - widths / 2
            shape = tuple((((values.max(axis=1) - low) / widths).astype(int) + 1).tolist())
        axes = np.column_stack([low, widths]).astype(np.float32)
        counts = np.bincount(pilot_cells(values, axes, shape), minlength=math.prod(shape)).reshape(shape)
        factors = np.clip(bandwidth_factors(counts), 1 / self.widest_factor, self.widest_factor)
        return Pilot(factors=factors, axes=axes, by_hue=by_hue)


def bandwidth_factors(counts: np.ndarray) -> np.ndarray:
    """√(λ / f) for each cell of a histogram, where λ is the geometric mean of the density f over the pixels."""
    density = np.maximum(counts, 0.5)
    return np.sqrt(np.exp(np.average(np.log(density), weights=counts)) / density)

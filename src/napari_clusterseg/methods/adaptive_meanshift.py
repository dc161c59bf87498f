"""Mean shift with a bandwidth for each pixel. docs/methods/adaptive-meanshift.md has the algorithm."""

import math
from typing import Any, ClassVar, Literal

import numpy as np

from ..core.frozen import setting
from ..features.study import Study
from .base import FINAL
from .meanshift import MeanShift, ShiftClusters

_HUE_BINS, _MOST_BINS = 16, 64


class AdaptiveMeanShift(MeanShift):
    """Mean shift that is fine among common colours and generous among rare ones, and so keeps more borders."""

    slug = "adaptive-meanshift"
    title = "Adaptive mean shift"
    region_stages = ("modes", "pre-segmentation")
    stages = (*region_stages, FINAL)
    maps = ("filtered", "bandwidth")
    paper: ClassVar[dict[str, Any]] = {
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
    def is_gaussian(self) -> bool:
        return self.kernel == "gaussian"

    @property
    def merges_unasked(self) -> bool:
        return self.merge

    def bandwidths(self, study: Study) -> dict[str, Any]:
        fields = super().bandwidths(study)
        if not self.adapt:
            return fields
        by_hue = study.space.colour == "luv"
        values = _pilot_values(study.sample.raw, by_hue)
        low, spans = values.min(axis=1), np.ptp(values, axis=1)
        widths = np.maximum(fields["bandwidth"] / 2, spans / _MOST_BINS)
        shape = (spans / widths).astype(int) + 1
        if by_hue:
            low, widths, shape = (
                np.array([0, -math.pi]),
                np.array([100, 2 * math.pi]) / _HUE_BINS,
                np.full(2, _HUE_BINS),
            )
        axes = np.column_stack([low, widths]).astype(np.float32)
        counts = np.bincount(_cells(values, axes, shape), minlength=shape.prod()).reshape(shape)
        pilot = np.clip(bandwidth_factors(counts), 1 / self.widest_factor, self.widest_factor)
        return fields | {"pilot": pilot, "pilot_axes": axes, "by_hue": by_hue}

    def factors(self, planes: np.ndarray, clusters: ShiftClusters) -> np.ndarray | float:
        if clusters.pilot is None or clusters.pilot_axes is None:
            return 1.0
        return clusters.pilot.take(
            _cells(_pilot_values(planes, clusters.by_hue), clusters.pilot_axes, clusters.pilot.shape)
        )


def bandwidth_factors(counts: np.ndarray) -> np.ndarray:
    """√(λ / f) for each cell of a histogram, where λ is the geometric mean of the density f over the pixels."""
    density = np.maximum(counts, 0.5)
    return np.sqrt(np.exp(np.average(np.log(density), weights=counts)) / density)


def _pilot_values(planes: np.ndarray, by_hue: bool) -> np.ndarray:
    """Lightness and hue of Luv, or else the first two features."""
    if by_hue:
        return np.stack([planes[0], np.arctan2(planes[2], planes[1])])
    return planes[:2] if len(planes) > 1 else np.stack([planes[0], np.zeros_like(planes[0])])


def _cells(values: np.ndarray, axes: np.ndarray, shape: Any) -> np.ndarray:
    row, column = (
        np.clip((value - start) / width, 0, int(length) - 1).astype(np.int32)
        for value, (start, width), length in zip(values, axes, shape, strict=True)
    )
    return row * int(shape[1]) + column

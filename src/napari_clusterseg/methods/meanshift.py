"""The settings and the pre-segmentation that both mean-shift methods share."""

import math

import numpy as np

from ..classify.base import Outputs
from ..classify.nearest_centre import NearestCentre
from ..classify.potts import Potts
from ..classify.regions import RegionClassifier, RegionCosts
from ..clustering.points import WeightedPoints
from ..clustering.ward import Dendrogram
from ..core.blas import one_blas_thread
from ..core.frozen import setting
from ..core.job import Job
from ..features.choosing.training_data import TrainingData
from ..features.mean_shift import FILTERED, MeanShiftFilter, PreSegmentation
from ..features.steps.colour import ColourSpace
from ..tiling.components import painted, sums_by
from ..tiling.grid import add
from .base import FINAL, FitResult
from .centres import converge, histogram
from .regional import RegionalMethod, region_palette

_MOST_LEAVES = 400
_PHOTOGRAPH_RADIUS = 9


class MeanShift(RegionalMethod):
    leaves = "pre-segmentation"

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
        True, "Refine", "Give rare classes more say in the merging, and then refine the classes by k-means."
    )

    @property
    def photograph_bandwidth(self) -> float:
        return 8.0

    def mean_shift_filter(self, data: TrainingData) -> MeanShiftFilter:
        radius = _PHOTOGRAPH_RADIUS if self.connected and not data.sampler.is_3d else None
        return MeanShiftFilter(
            bandwidth=self._bandwidth(data),
            radius=self.spatial_radius or radius,
            grouping=self.grouping,
            min_size=self.least_pixels,
            exact=self.exact,
            max_iterations=self.max_iterations,
        )

    def _bandwidth(self, data: TrainingData) -> float:
        sample, in_luv = data.sample, is_luv(data)
        if self.range_bandwidth:
            return self.range_bandwidth * (1 if in_luv else float(np.ptp(sample.raw, axis=1).max() or 1) / 255)
        noise = np.median(sample.raw_differences[:FILTERED], axis=1).sum() / 1.4
        floor = self.photograph_bandwidth if in_luv else 0.3 * math.sqrt(sample.variance[:FILTERED].sum())
        return max(1.25 * math.sqrt(noise), floor, 1e-6)

    def fit(self, data: TrainingData, job: Job) -> FitResult:
        if data.extractor.n_features > FILTERED and (self.channel_weights or not self.balance):
            # Turn the space until the features that are filtered hold the most. Balance has done so.
            with one_blas_thread():
                data = data.projected(np.linalg.eigh(np.cov(data.sample.smooth, bias=True))[1].T[::-1])
        sample, mean_shift = data.sample, self.mean_shift_filter(data)
        if self.connected:
            palette = region_palette(sample)
            return FitResult(lambda *_: RegionClassifier(filter=mean_shift, pixels=palette), data)
        leaves = self._leaves(data, mean_shift, job)
        tree, cells = Dendrogram.of(leaves.sqrt_weighted() if self.refine else leaves), histogram(sample)

        def cut(count: int, job: Job) -> RegionClassifier:
            centres = tree.centres(count)
            if self.refine:
                centres, converged = converge([centres], cells, count, self.max_iterations, data)
                self.note_if_unconverged(converged, job)
            return RegionClassifier(filter=mean_shift, pixels=NearestCentre.dark_to_bright(centres, sample))

        return FitResult(cut, data, tree.costs[::-1])

    def _leaves(self, data: TrainingData, mean_shift: MeanShiftFilter, job: Job) -> WeightedPoints:
        """The mean and size of the regions in a sample of patches, binned until Ward's method is quick."""
        tables, sampler = [], data.sampler
        for image, bias_field in zip(sampler.images, sampler.bias_fields, strict=True):
            job.check()
            halo = add(data.extractor.halo(image.relative_spacing), mean_shift.halo(image.relative_spacing))
            pixels = (2**19 if self.exact or image.is_3d else 2**17) / len(sampler.images)
            tile = data.extractor.tile(image.batch(halo, pixels, 64 if self.exact else 12), bias_field, image)
            tables.append(sums_by(PreSegmentation(mean_shift, tile).regions, tile.features)[1:])
        sums = np.concatenate(tables)
        leaves = WeightedPoints.of(data.sample.smooth)
        if len(sums):
            leaves = WeightedPoints.of((sums[:, :-1] / sums[:, -1:]).T, sums[:, -1])
        side = leaves.side(256)
        while leaves.count > _MOST_LEAVES:
            leaves, side = leaves.binned(side), 1.5 * side
        return leaves

    def label(self, potts: Potts) -> Outputs:
        costs = potts.costs
        assert isinstance(costs, RegionCosts)
        tile, found, mean_shift = costs.tile, costs.pre_segmentation, costs.classifier.filter

        def filtered() -> np.ndarray:
            return tile.masked(painted(found.groups, np.nan_to_num(tile.batch.rows.T.astype(np.float32, order="C"))))

        def bandwidth() -> np.ndarray:
            common = np.full(tile.batch.size, mean_shift.bandwidth, np.float32)
            return tile.masked(common * mean_shift.factors(tile.features))

        return {
            "modes": lambda: found.groups,
            "pre-segmentation": lambda: found.regions,
            "merged regions": lambda: costs.first_guess,
            FINAL: potts.smoothed,
            "filtered": filtered,
            "bandwidth": bandwidth,
        }


def is_luv(data: TrainingData) -> bool:
    return data.extractor.find(ColourSpace) == ColourSpace(space="luv")

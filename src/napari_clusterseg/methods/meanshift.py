"""The filter, the grouping and the merging that both mean-shift methods share."""

import math
from functools import cache, lru_cache
from itertools import product
from typing import Any

import numpy as np
from pydantic import Field

from ..core.blas import one_blas_thread
from ..core.cached import cached_property
from ..core.frozen import Matrix, setting
from ..features.sample import rows
from ..features.space import FeatureTile
from ..features.study import Study
from ..kernels.lanes import SHORT
from ..kernels.meanshift import lift, seek_modes
from ..tiling.components import link, painted, sums_by, without_small
from ..tiling.grid import Extent, add
from ..tiling.masked_image import RelativeSpacing, halo_of
from .base import FINAL, FitResult, Outputs
from .clusters import Clusters, Decision
from .finish import finish, histogram
from .points import WeightedPoints
from .regional import RegionalMethod, region_colours
from .ward import WardTree

_MOST_LEAVES = 400
_COARSE_FROM = 6  # a window this wide loses nothing to a grid of every second pixel


class ShiftClusters(Clusters):
    bandwidth: float = Field(gt=0)  # in feature units
    pilot: Matrix | None = None  # the bandwidth's factor in each cell of a histogram
    pilot_axes: Matrix | None = None  # a row of (start, cell width) for each of its two axes
    by_hue: bool = False

    def fits(self, features: int) -> bool:
        axes_fit = self.pilot is None or (self.pilot_axes is not None and self.pilot_axes.shape == (2, 2))
        return super().fits(features) and axes_fit and (features >= 3 or not self.by_hue)


class MeanShift(RegionalMethod):
    leaves = "pre-segmentation"
    learns = ShiftClusters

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

    @property
    def is_gaussian(self) -> bool:
        return False

    def radius(self, relative_spacing: RelativeSpacing) -> float:
        return self.spatial_radius or (2 if math.inf not in relative_spacing else 9 if self.connected else 5)

    def is_coarse(self, relative_spacing: RelativeSpacing) -> bool:
        return not self.exact and self.radius(relative_spacing) >= _COARSE_FROM and max(relative_spacing[1:]) <= 1.5

    def filter_reach(self, relative_spacing: RelativeSpacing) -> Extent:
        return halo_of(self.radius(relative_spacing) + self.is_coarse(relative_spacing), relative_spacing)

    def reach(self, relative_spacing: RelativeSpacing) -> Extent:
        # The vote's margin is all that is seen of a region beyond the tile, so tiles are part of the result.
        return add(self.filter_reach(relative_spacing), super().reach(relative_spacing))

    def bandwidths(self, study: Study) -> dict[str, Any]:
        """The fields of ShiftClusters that describe the filter."""
        sample, in_luv = study.sample, study.space.colour == "luv"
        if self.range_bandwidth:
            return {
                "bandwidth": self.range_bandwidth
                * (1 if in_luv else float(np.ptp(sample.raw, axis=1).max() or 1) / 255)
            }
        noise = np.median(sample.raw_rise[:3], axis=1).sum() / 1.4
        bandwidth = 1.25 * math.sqrt(noise)
        floor = self.photograph_bandwidth if in_luv else 0.3 * math.sqrt(sample.variance[:3].sum())
        return {"bandwidth": max(bandwidth, floor, 1e-6)}

    def factors(self, planes: np.ndarray, clusters: ShiftClusters) -> np.ndarray | float:
        """Each pixel's bandwidth over the common one."""
        return 1.0

    def learn(self, study: Study) -> FitResult:
        if study.space.features > 3 and (self.channel_weights or not self.balance):
            # Only three features are filtered, so turn the space until those hold the most. Balance has done so.
            with one_blas_thread():
                study.narrow(study.space, np.linalg.eigh(np.cov(study.sample.smooth, bias=True))[1].T[::-1])
        sample, fields = study.sample, self.bandwidths(study)
        provisional = ShiftClusters.dark_to_bright(region_colours(sample), sample, **fields)
        if self.connected:
            return FitResult(lambda _: provisional)
        leaves = self._leaves(study, provisional)
        tree, cells = WardTree.of(leaves.levelled() if self.refine else leaves), histogram(sample)

        def cut(count: int) -> Clusters:
            centres = tree.centres(count)
            if self.refine:
                centres = finish([centres], cells, count, self, study)
            return ShiftClusters.dark_to_bright(centres, sample, **fields)

        return FitResult(cut, tree.costs[::-1])

    def _leaves(self, study: Study, clusters: ShiftClusters) -> WeightedPoints:
        """The mean and size of the regions in a sample of windows, pooled until Ward's method is quick."""
        tables = []
        for survey, lighting in zip(study.surveys, study.lightings, strict=True):
            study.job.check()
            halo = add(study.space.reach(survey.relative_spacing), self.filter_reach(survey.relative_spacing))
            pixels = (2**19 if self.exact or survey.is_3d else 2**17) / len(study.surveys)
            tile = study.space.tile(survey.windows(halo, pixels, 64 if self.exact else 12), lighting)
            tables.append(sums_by(Filtering(self, tile, clusters).regions, tile.planes)[1:])
        sums = np.concatenate(tables)
        leaves = (
            WeightedPoints.of((sums[:, :-1] / sums[:, -1:]).T, sums[:, -1])
            if len(sums)
            else WeightedPoints.of(study.sample.smooth)
        )
        side = leaves.side(256)
        while leaves.count > _MOST_LEAVES:
            leaves, side = leaves.pooled(side), 1.5 * side
        return leaves

    def label(self, tile: FeatureTile, clusters: ShiftClusters) -> Outputs:
        filtering = Filtering(self, tile, clusters)

        @cache
        def decision() -> Decision:
            return Decision(tile, clusters, self.vote_strength, painted(filtering.regions, tile.planes))

        return {
            "modes": lambda: filtering.groups,
            "pre-segmentation": lambda: filtering.regions,
            "merged regions": lambda: decision().first_guess,
            FINAL: lambda: self.clean_up(decision()),
            "confidence": lambda: decision().confidence(),
            "filtered": lambda: tile.masked(
                painted(filtering.groups, np.nan_to_num(rows(tile.windows).T.astype(np.float32, order="C")))
            ),
            "bandwidth": lambda: tile.masked(
                np.full(tile.windows.size, clusters.bandwidth, np.float32) * self.factors(tile.planes, clusters)
            ),
        }

    def clean_up(self, decision: Decision) -> np.ndarray:
        return decision.settled()


class Filtering:
    """The modes of one tile, and the regions that they form. Only the first three features are filtered."""

    def __init__(self, method: MeanShift, tile: FeatureTile, clusters: ShiftClusters) -> None:
        self.method, self.tile, self.clusters = method, tile, clusters
        self.relative_spacing = tile.windows.relative_spacing

    @cached_property
    def modes(self) -> np.ndarray:
        method, tile, relative_spacing = self.method, self.tile, self.relative_spacing
        colours = min(3, len(tile.planes))
        planes: np.ndarray = np.zeros((5, tile.windows.size), np.float32)
        planes[:colours] = tile.planes[:3]
        planes[4] = tile.present()
        windows, depth, height, width = tile.windows.dims
        planes = planes.reshape(5, windows * depth, height, width)
        if not method.is_coarse(relative_spacing):
            return self._seek(planes, relative_spacing).reshape(3, -1)
        coarse = np.ascontiguousarray(planes[..., ::2, ::2])
        modes = np.empty_like(planes[:3])
        lift(
            planes[:3],
            self._seek(coarse, (relative_spacing[0], 2 * relative_spacing[1], 2 * relative_spacing[2])),
            coarse[4] > 0,
            modes,
        )
        return modes.reshape(3, -1)

    def _seek(self, planes: np.ndarray, relative_spacing: RelativeSpacing) -> np.ndarray:
        method, bandwidth, dims = self.method, self.clusters.bandwidth, planes.shape[1:]
        flat = planes.reshape(5, -1)
        factors = method.factors(flat[:3], self.clusters)
        flat[3] = (bandwidth * factors) ** 2
        flat[4] *= factors ** -(min(3, len(self.tile.planes)) + 2.0)
        runs = window_runs(method.radius(self.relative_spacing), relative_spacing, dims)
        margin = np.array([int(method.radius(self.relative_spacing) / step) for step in relative_spacing])
        tolerance, rounds, sharing = (0.01, method.max_iterations, 0.0) if method.exact else (0.05, 20, 0.5)
        modes = flat[:3].copy()
        seek_modes(
            flat, runs, np.array(dims), margin, method.is_gaussian,
            tolerance * bandwidth, min(rounds, method.max_iterations), sharing * bandwidth, modes,
        )  # fmt: skip
        return modes.reshape(3, *dims)

    @cached_property
    def groups(self) -> np.ndarray:
        windows = self.tile.windows
        filtered = windows.clear_of_edge(self.method.filter_reach(self.relative_spacing))
        share = self.method.grouping or (
            0.1 if math.inf in self.relative_spacing and len(self.tile.planes) <= 3 else 0.03
        )
        return link(self.modes, filtered & self.tile.present(), windows.offsets, share * self.clusters.bandwidth)

    @cached_property
    def regions(self) -> np.ndarray:
        if "regions" not in self.tile.memory:
            regions = without_small(self.groups, self.modes, self.tile.windows.offsets, self.method.least_pixels)
            self.tile.memory["regions"] = regions.astype(np.min_scalar_type(regions.max()))
        return self.tile.memory["regions"].astype(np.int32)


@lru_cache(maxsize=32)
def window_runs(radius: float, relative_spacing: RelativeSpacing, dims: Extent) -> np.ndarray:
    """A round window as runs along x: rows of (offset, dz, dy, dx, length)."""
    runs = []
    for dz, dy in product(*(range(-int(radius / step), int(radius / step) + 1) for step in relative_spacing[:2])):
        left = radius**2 - sum((d * step) ** 2 for d, step in zip((dz, dy), relative_spacing, strict=False) if d)
        if left >= 0:
            half = int(math.sqrt(left) / relative_spacing[2])
            runs += [
                ((dz * dims[1] + dy) * dims[2] + dx, dz, dy, dx, min(SHORT, half + 1 - dx))
                for dx in range(-half, half + 1, SHORT)
            ]
    return np.array(runs, np.int32)

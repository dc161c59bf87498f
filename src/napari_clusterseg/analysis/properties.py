"""Shapes and intensities of objects, by scikit-image's definitions, from sums that add up across tiles."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Self

import numpy as np

from ..core.image import Image
from ..kernels.hulls import SIDES, count_convex, list_ends, mark_corners
from ..kernels.outlines import RIM, add_up_perimeters, add_up_surfaces
from ..tiling.grid import Box, Extent
from ..tiling.runs import axis_lengths, bounds_of, divided, moments_of, summed, values_of
from ..tiling.stitching import tally
from .basins import ball_diameter
from .stains import logarithm_sums, stain_columns
from .tables import channel_columns, pixel_lengths, share


def rim_of(image: Image) -> Extent:
    """How far past a tile its labels must be known."""
    return (RIM if image.length("z") > 1 else 0, RIM, RIM)


@dataclass(frozen=True, eq=False)
class Totals:
    """What is known of some objects, or of parts of them, with a row for each."""

    moments: np.ndarray
    boundaries: np.ndarray  # perimeter or surface
    sums: np.ndarray  # of each channel
    logarithms: np.ndarray  # the same of their logarithms, in a colour image
    convex: np.ndarray  # pixels in the convex hull, where it is known
    starts: np.ndarray
    stops: np.ndarray
    highest: np.ndarray
    # These have any number of rows for each object, and its row's index in their first column.
    corners: np.ndarray  # (z, y, x, bare sides) of the points that span a hull which is not yet known
    classes: np.ndarray  # (class, pixels)

    @classmethod
    def of(cls, runs: np.ndarray, count: int, labels: np.ndarray, tile: Box, pixels: np.ndarray, image: Image) -> Self:
        """Of the labels from 1 to `count` in a tile: `runs` and `pixels` cover it, and `labels` its rim too."""
        lengths, boundaries = pixel_lengths(image), np.zeros(count + 1)
        if len(lengths) == 3:
            add_up_surfaces(runs, labels, _surface_shares(lengths), boundaries)
        else:
            add_up_perimeters(runs, labels[0], lengths[0], lengths[1], boundaries)
        sums, highest = values_of(runs, count, pixels)
        starts, stops = bounds_of(runs, count)
        return cls(
            moments_of(runs, count, tile.start)[1:],
            boundaries[1:, None],
            sums[1:],
            logarithm_sums(runs, count, pixels)[1:] if image.colour else sums[1:, :0],
            np.zeros((count, 1)),
            starts[1:] + tile.start,
            stops[1:] + tile.start,
            highest[1:],
            _corners_of(runs, count, labels, rim_of(image)) + np.array([-1, *tile.start, 0], np.int32),
            np.empty((0, 3), np.int64),
        )

    def __len__(self) -> int:
        return len(self.moments)

    @property
    def sizes(self) -> np.ndarray:
        return self.moments[:, 0]

    def with_classes(self, runs: np.ndarray, classes: np.ndarray) -> Self:
        parts, objects = divided(runs, classes)
        return replace(self, classes=tally(objects - 1, parts[:, 4], parts[:, 3] - parts[:, 2]).astype(np.int64))

    def with_hulls(self, whole: np.ndarray) -> Self:
        """With the convex hulls of the objects that are `whole`, whose corners are then dropped."""
        done, convex = whole[self.corners[:, 0]], self.convex.copy()
        count_convex(self.corners[done], convex[:, 0])
        return replace(self, convex=convex, corners=self.corners[~done])

    @classmethod
    def joined(cls, parts: Sequence[Self], groups: np.ndarray) -> Self:
        """The totals of each group from 0, given the group of each row of all the `parts`."""
        firsts, count = np.cumsum([0, *map(len, parts)]), int(groups.max(initial=-1)) + 1
        joined = {}
        for name in (field.name for field in fields(cls)):
            arrays = [getattr(part, name) for part in parts]
            rows = np.concatenate(arrays)
            if name in ("corners", "classes"):
                rows[:, 0] = groups[rows[:, 0] + np.repeat(firsts[:-1], list(map(len, arrays)))]
                joined[name] = rows
            elif name in ("starts", "stops", "highest"):
                joined[name] = np.full((count, rows.shape[1]), np.inf if name == "starts" else -np.inf)
                (np.minimum if name == "starts" else np.maximum).at(joined[name], groups, rows)
            else:
                joined[name] = summed(groups, rows)
        corners = joined["corners"]
        joined["corners"] = _convex_in_planes(corners[np.lexsort(corners.T[::-1])])
        return cls(**joined).with_hulls(np.ones(count, bool))

    def only(self, kept: np.ndarray) -> Self:
        """Of joined totals, the rows that are `kept`."""
        classes = self.classes[kept[self.classes[:, 0]]]
        classes[:, 0] = np.cumsum(kept)[classes[:, 0]] - 1
        names = [field.name for field in fields(self) if field.name not in ("corners", "classes")]
        return replace(self, classes=classes, **{name: getattr(self, name)[kept] for name in names})

    def main_classes(self, among: Sequence[int] | None) -> np.ndarray:
        """The class that fills most of each object, or 0 for none."""
        rows = self.classes[np.isin(self.classes[:, 1], among) if among else self.classes[:, 1] > 0]
        objects, classes, pixels = tally(*rows.T).astype(np.int64).T
        order, main = np.lexsort((-pixels, objects)), np.zeros(len(self), np.int64)
        firsts = order[np.unique(objects[order], return_index=True)[1]]
        main[objects[firsts]] = classes[firsts]
        return main

    def shape_columns(self, image: Image) -> dict[str, np.ndarray]:
        lengths = pixel_lengths(image)
        centres = dict(zip("zyx", (self.moments[:, 1:4] / self.moments[:, :1]).T, strict=True))
        spread, axes = axis_lengths(self.moments, lengths), "zyx"[-len(lengths) :]
        starts, stops = (ends[:, -len(axes) :].astype(np.int64) for ends in (self.starts, self.stops))
        names = ("major_axis", "middle_axis", "minor_axis")[:: 4 - len(axes)]
        return {
            **{axis: centres[axis] for axis in image.spatial_axes},
            "equivalent_diameter": ball_diameter(self.sizes, lengths),
            "perimeter" if len(axes) == 2 else "surface": self.boundaries[:, 0],
            **dict(zip(names, spread.T, strict=True)),
            "eccentricity": np.nan_to_num(np.sqrt(1 - share(spread[:, -1], spread[:, 0]) ** 2)),
            "solidity": self.sizes / self.convex[:, 0],
            **{f"min_{axis}": column for axis, column in zip(axes, starts.T, strict=True)},
            **{f"max_{axis}": column for axis, column in zip(axes, stops.T, strict=True)},
            **dict(zip(("depth", "height", "width")[-len(axes) :], ((stops - starts) * lengths).T, strict=True)),
            "touches_border": ((starts == 0) | (stops == list(map(image.length, axes)))).any(axis=1),
        }

    def intensity_columns(self, image: Image, white: float | None) -> dict[str, np.ndarray]:
        columns = {
            **channel_columns("mean", self.sums / self.moments[:, :1], image),
            **channel_columns("integrated", self.sums, image),
        }
        maxima = channel_columns("maximum", np.where(np.isnan(self.sums), np.nan, self.highest), image)
        return columns | maxima | (stain_columns(self.logarithms / self.moments[:, :1], white) if white else {})


def _corners_of(runs: np.ndarray, count: int, labels: np.ndarray, rim: Extent) -> np.ndarray:
    """Sorted rows of (label, z, y, x, bare sides) that span each label's convex hull."""
    order = np.argsort(runs[:, 4].astype(np.min_scalar_type(count)), kind="stable")
    ends = np.empty((2 * len(runs), 5), np.int32)
    list_ends(runs, order, ends)
    corners = _convex_in_planes(ends)
    places = np.ravel_multi_index(tuple((corners[:, 1:4] + rim).T), labels.shape)
    for bit, side in enumerate(SIDES):
        if rim[0] or not side[0]:
            beside = labels.take(places + np.dot(side, labels.strides) // labels.itemsize)
            corners[:, 4] += (beside != corners[:, 0]) * np.int32(1 << bit)
    return corners


def _convex_in_planes(points: np.ndarray) -> np.ndarray:
    corners = np.zeros(len(points), bool)
    mark_corners(points, corners)
    return points.compress(corners, axis=0)


@cache
def _surface_shares(lengths: tuple[float, ...]) -> np.ndarray:
    """For each pattern of a cube's eight corners, the area that marching cubes finds in it, over the corners set."""
    from skimage.measure import marching_cubes, mesh_surface_area

    shares = np.zeros(256)
    for pattern in range(1, 255):
        cube = (pattern >> np.arange(8) & 1).reshape(2, 2, 2).transpose(1, 2, 0)
        shares[pattern] = mesh_surface_area(*marching_cubes(cube, 0.5, spacing=lengths)[:2]) / cube.sum()
    return shares

"""Objects with their table, which follows as they are filtered and edited."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..core.image import Image, unloaded
from ..core.job import Job
from ..core.notes import Note
from ..core.regions import Regions
from ..core.resampling import Resampled
from ..engine.label_source import LabelSource
from ..tiling.grid import Box
from .cutting import parts_of, pixels_along
from .field import Field
from .filters import Wanted, passing
from .summary import DAB_THRESHOLDS, summary_of
from .surveying import Survey, joined_labels, labels_in
from .tables import enlargement, in_original_pixels, share, size_columns


@dataclass(frozen=True, eq=False, repr=False)
class Objects:
    """What `find_objects` and `measure_objects` return. Every change gives new `Objects`, and leaves these be.

    Attributes
    ----------
    diameter
        The typical diameter that objects were split by, in the image's unit. None if nothing was split.
    specks
        How many pieces were dropped as too small.
    notes
        Sentences that tell both.

    Examples
    --------
    >>> objects = cs.measure_objects(np.array([[1, 1, 0, 2], [1, 1, 0, 0]]))
    >>> objects.filtered("pixels > 1").table["object"].tolist()
    [1]
    """

    field: Field
    stack: np.ndarray  # the labels as (frame, z, y, x), which is a dask array for a lazy image
    measured: pd.DataFrame
    counted: np.ndarray
    white: float | None
    classes: tuple[int, ...] = ()  # those that the objects are made of, if not any
    diameter: float | None = None
    specks: int = 0
    notes: tuple[Note, ...] = ()

    @property
    def labels(self) -> np.ndarray:
        """Each object's number on its pixels. Of a lazy image, a dask array."""
        labels, working = self.field.masked.unfolded(self.stack), self.field.image
        if working.label_shape == self.image.label_shape:
            return labels
        axes, matrix = working.label_axes, np.linalg.solve(working.affine, self.image.affine)
        enlarged = Resampled(labels, axes, matrix, axes, self.image.label_shape, False)
        return unloaded(enlarged) if self.image.lazy else np.asarray(enlarged)

    @property
    def source(self) -> LabelSource:
        """The labels on the grid that they were found on."""
        return LabelSource(self.field.masked, self.stack, "tzyx", original=self.field.labelled.original)

    @property
    def image(self) -> Image:
        return self.field.original

    @property
    def table(self) -> pd.DataFrame:
        """A row for each object or, with regions, for each object in each region that holds its centroid."""
        if not self.field.regions:
            return self.rows
        index, region = self._memberships.T
        table = self.measured.iloc[index].reset_index(drop=True)
        table.insert(1, "region", np.array(self.field.regions.names, object)[region])
        table["fraction"] = share(table["pixels"].to_numpy(), self.counted[table["frame"], region])
        return in_original_pixels(table, self.field.image, self.image)

    @property
    def rows(self) -> pd.DataFrame:
        """Exactly one row for each object. That of an object in several regions names them all."""
        rows = self.measured.copy()
        if not self.field.regions:
            rows["fraction"] = share(rows["pixels"].to_numpy(), self.counted[rows["frame"], 0])
            return in_original_pixels(rows, self.field.image, self.image)
        names: list[list[str]] = [[] for _ in range(len(rows))]
        for index, region in self._memberships.tolist():
            names[index].append(self.field.regions.names[region])
        rows.insert(1, "region", list(map(", ".join, names)))
        return in_original_pixels(rows.drop(columns="fraction"), self.field.image, self.image)

    @property
    def _memberships(self) -> np.ndarray:
        assert self.field.regions
        pairs = self.field.regions.holding(_centres(self.measured))
        return pairs[np.lexsort((*pairs.T, self.measured["frame"].to_numpy()[pairs[:, 0]]))]

    def __repr__(self) -> str:
        return f"Objects({len(self.measured)} in shape {self.image.label_shape})"

    def summary(self, positive: int | str | None = None, thresholds: Sequence[float] = DAB_THRESHOLDS) -> pd.DataFrame:
        """A row for each frame and region, with the count, the density and each class's share of the objects.

        Parameters
        ----------
        positive
            The class that `percent_positive` counts. By default it is that with "positive" in its name or else, in a
            bright-field image, any object whose DAB reaches the first threshold.
        thresholds
            The optical densities of DAB from which an object adds 1, 2 and 3 to `h_score`.
        """
        numbers = self.classes or sorted(set(self.measured.get("class", ())) - {0})
        names = [_name_of(number, self.field) for number in numbers]
        chosen = None if positive is None else _name_of(self.field.labelled.number_of(positive), self.field)
        if chosen and "name" not in self.measured:
            raise ValueError("These objects have no classes. Give measure_objects their `classes`.")
        return summary_of(self.table, self.field, self.counted, names, chosen, thresholds)

    def within(self, regions: Regions | None, job: Job | None = None) -> Self:
        """The same objects, listed by other regions."""
        field = self.field.within(regions)
        return replace(self, field=field, counted=field.counted(job or Job()))

    def filtered(self, conditions: str = "", /, **wanted: Wanted) -> Self:
        """Only the objects that meet all the conditions, on any columns of `rows`.

        As text, they read like ``"size > 30 and not touches_border"``. As keywords, each gives a value, a list of
        values, or a range of ``(lowest, highest)`` in which None is no limit.
        """
        if self.field.regions and "region" in wanted:  # an object may be in several
            keys = ["frame", "object"]
            table = self.table[passing(self.table, conditions, wanted)]
            return self._only(pd.MultiIndex.from_frame(self.measured[keys]).isin(pd.MultiIndex.from_frame(table[keys])))
        return self._only(passing(self.rows, conditions, wanted))

    def without(self, numbers: Sequence[int], frame: int | None = None) -> Self:
        """With these objects deleted, from one frame or from all."""
        return self._only(~self._chosen(numbers, frame))

    def merged(self, numbers: Sequence[int], frame: int | None = None) -> Self:
        """With these objects as one, under the lowest of their numbers, in one frame or in each."""
        chosen, objects = self.measured[self._chosen(numbers, frame)], self
        if not chosen["frame"].duplicated().any():
            raise ValueError("Choose two or more objects of one frame to merge.")
        for _, rows in chosen.groupby("frame"):
            box = _box_of(rows)
            part = np.array(objects.stack[box.frame][box.slices])
            part[np.isin(part, numbers)] = min(numbers)
            objects = objects._repainted(box, part, [*numbers])
        return objects

    def cut(self, line: ArrayLike) -> Self:
        """With every object that a line runs right across cut along it. The largest part keeps the number.

        `line` has a row for each of its points and a column for each axis of the labels. In a volume, it must lie in
        one plane, and the cut goes through the whole depth of the objects.
        """
        frame, path, flat = self._placed_line(np.asarray(line, float))
        first, last = path.min(axis=0), path.max(axis=0) + 1
        under = np.asarray(self.stack[frame][tuple(map(slice, first, last))])[tuple((path - first).T)]
        objects, spacing = self, self.field.image.along("zyx", self.field.image.spacing, 1.0)
        for number in np.setdiff1d(under, 0).tolist():
            box = _box_of(self.measured[self._chosen([number], frame)])
            part, blade = np.asarray(objects.stack[frame][box.slices]).astype(np.int64), np.zeros(box.shape, bool)
            near = path[((path >= box.start) & (path < box.stop)).all(axis=1)] - box.start
            blade[tuple(slice(None) if axis == flat else near[:, axis] for axis in range(3))] = True
            parts, highest = parts_of(part == number, blade, spacing), int(objects.measured["object"].max())
            if added := int(parts.max()):
                changed = [number, *range(highest + 1, highest + added + 1)]
                objects = objects._repainted(box, np.where(parts, parts + highest, part), changed)
        if objects is self:
            raise ValueError("The line cuts no object. Draw it right across one.")
        return objects

    def _placed_line(self, line: np.ndarray) -> tuple[int, np.ndarray, int]:
        """Its frame, its pixels, and an axis along which it does not move."""
        axes, masked = self.field.image.label_axes, self.field.masked
        if line.ndim != 2 or line.shape[1] != len(axes) or len(line) < 2 or not np.isfinite(line).all():
            raise ValueError(f"A line needs two or more points, each with the coordinates {', '.join(axes)}.")
        points = np.zeros((len(line), 4))
        points[:, ["tzyx".index(axis) for axis in axes]] = line
        points[:, 1:] = (points[:, 1:] + 0.5) / enlargement(self.field.image, self.image) - 0.5
        is_flat, frame = np.ptp(np.floor(points + 0.5), axis=0) == 0, math.floor(points[0, 0] + 0.5)
        if not (is_flat[0] and is_flat[1:].any()):
            raise ValueError("The line must lie in one plane of one frame.")
        path = pixels_along(points[:, 1:])
        path = path[((path >= 0) & (path < masked.shape)).all(axis=1)]
        if not (len(path) and 0 <= frame < masked.frames):
            raise ValueError("The line lies outside the image.")
        return frame, path, int(is_flat[1:].argmax())

    def _chosen(self, numbers: Sequence[int], frame: int | None) -> np.ndarray:
        chosen = self.measured["object"].isin(numbers) & (True if frame is None else self.measured["frame"] == frame)
        if missing := sorted(set(numbers) - set(self.measured["object"][chosen])):
            raise ValueError(f"There is no object {missing[0]}{'' if frame is None else f' in frame {frame}'}.")
        return chosen.to_numpy()

    def _only(self, kept: np.ndarray) -> Self:
        dropped = {int(frame): rows["object"].to_numpy() for frame, rows in self.measured[~kept].groupby("frame")}
        if isinstance(self.stack, np.ndarray):
            stack = _erased(dropped, self.stack, (0,))
        else:
            stack = self.stack.rechunk({0: 1}).map_blocks(partial(_erased, dropped), meta=self.stack._meta)
        return replace(self, stack=stack, measured=self.measured[kept].reset_index(drop=True))

    def _repainted(self, box: Box, part: np.ndarray, changed: list[int]) -> Self:
        """With `part` in place of the labels in `box`, which holds all of the `changed` objects."""
        dtype = np.result_type(self.stack.dtype, np.min_scalar_type(max(changed)))
        stack = self.stack.astype(dtype).copy()
        stack[box.within(self.field.masked.whole(), box.frame)] = part.astype(dtype)
        source = replace(self.source, source=stack)
        survey, numbers = joined_labels(self.field, labels_in(self.field, source, Job(), box))
        fresh = table_of(
            survey._replace(white=self.white), numbers, np.isin(numbers, changed), self.field, self.classes
        )
        stale = self.measured["object"].isin(changed) & (self.measured["frame"] == box.frame)
        measured = pd.concat([self.measured[~stale], fresh]).sort_values(["frame", "object"], ignore_index=True)
        return replace(self, stack=stack, measured=measured)


def _erased(numbers: dict[int, np.ndarray], labels: np.ndarray, block_id: tuple[int, ...] = (0,)) -> np.ndarray:
    labels = labels.copy()
    for frame, plane in enumerate(labels, block_id[0]):
        plane[np.isin(plane, numbers.get(frame, ()))] = 0
    return labels


def _box_of(rows: pd.DataFrame) -> Box:
    start, stop = (
        tuple(int(rows[f"{end}_{axis}"].agg(end)) if f"{end}_{axis}" in rows else flat for axis in "zyx")
        for end, flat in (("min", 0), ("max", 1))
    )
    return Box(int(rows["frame"].iloc[0]), start, stop)


def _centres(rows: pd.DataFrame) -> np.ndarray:
    """The (frame, z, y, x) of the pixel that each centroid lies in."""
    return np.floor(rows.reindex(columns=["frame", *"zyx"], fill_value=0).to_numpy(float) + 0.5).astype(np.int64)


def _name_of(number: int, field: Field) -> str:
    return field.labelled.names.get(number, f"class {number}" if number else "")


def table_of(
    survey: Survey, numbers: np.ndarray, kept: np.ndarray, field: Field, classes: tuple[int, ...]
) -> pd.DataFrame:
    """A row for each object that is `kept`, in the pixels that it was found on."""
    totals, image = survey.totals.only(kept), field.image
    columns: dict[str, object] = {"frame": survey.frames[kept], "object": numbers[kept]}
    if field.has_classes:
        main = np.full(len(totals), classes[0]) if len(classes) == 1 else totals.main_classes(classes)
        names = {number: _name_of(number, field) for number in np.unique(main).tolist()}
        columns |= {"class": main, "name": pd.Series(main).map(names).astype(str)}
    columns |= size_columns(totals.sizes, image) | {"fraction": np.nan}
    return pd.DataFrame(columns | totals.shape_columns(image) | totals.intensity_columns(image, survey.white))

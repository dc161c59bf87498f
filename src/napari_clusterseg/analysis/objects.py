"""Objects with their table: found in one or several classes or given as labels, and then filtered or edited."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..core.axes import arranged
from ..core.image import Image, unloaded
from ..core.job import Job
from ..core.notes import Note
from ..core.regions import Regions
from ..core.resampling import Resampled
from ..engine.assembler import TileAssembler
from ..engine.label_source import LabelSource
from ..engine.result import Result
from ..methods.base import FINAL
from ..model.model import Model
from ..tiling.grid import Box
from .cutting import parts_of, pixels_along
from .field import Field, Labels, Pixels
from .filters import Wanted, passing
from .finding import Finder, Survey, joined_labels, labels_in, survey_labels
from .splitting import Splitter
from .summary import DAB_THRESHOLDS, summary_of
from .tables import enlargement, in_original_pixels, length_unit, share, size_columns

Which = int | str | Sequence[int | str]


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
        fresh = _measured(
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


def _measured(
    survey: Survey, numbers: np.ndarray, kept: np.ndarray, field: Field, classes: tuple[int, ...]
) -> pd.DataFrame:
    totals, image = survey.totals.only(kept), field.image
    columns: dict[str, object] = {"frame": survey.frames[kept], "object": numbers[kept]}
    if field.has_classes:
        main = np.full(len(totals), classes[0]) if len(classes) == 1 else totals.main_classes(classes)
        names = {number: _name_of(number, field) for number in np.unique(main).tolist()}
        columns |= {"class": main, "name": pd.Series(main).map(names).astype(str)}
    columns |= size_columns(totals.sizes, image) | {"fraction": np.nan}
    return pd.DataFrame(columns | totals.shape_columns(image) | totals.intensity_columns(image, survey.white))


def find_objects(
    labels: Labels,
    which: Which,
    image: Pixels | None = None,
    *,
    diameter: float | None = None,
    min_size: int | None = None,
    split: bool = True,
    background: int | str | None = None,
    regions: Regions | None = None,
    model: Model | None = None,
    job: Job | None = None,
) -> Objects:
    """Make objects of one class or several: fill their holes, part those that touch, and measure them.

    Parameters
    ----------
    labels
        A `Result`, or an array of classes such as one edited by hand, whose `model` names them.
    which
        A class, by name or number, or a list of them. Each object takes the class that fills most of it.
    image
        Gives the intensities, spacing and unit. By default it is the one segmented.
    diameter
        That of a typical object, in the image's unit. By default it is found.
    min_size
        Objects of fewer pixels are dropped. By default, specks are told by their size, shape and brightness.
    split
        If False, the objects are the class's connected components, as they are.
    background
        A class that fractions and densities leave out.
    regions
        Keep only the objects in these, and list them by region. What lies far from all of them is not read.

    Examples
    --------
    >>> y, x = np.mgrid[:40, :60]
    >>> pair = (np.hypot(y - 20, x - 20) < 11) | (np.hypot(y - 20, x - 39) < 11)
    >>> find_objects(pair, 1).table["x"].round().tolist()
    [20.0, 39.0]
    """
    field, job = Field.of(labels, image, model, regions, background), job or Job()
    given = [which] if isinstance(which, int | str | np.integer) else list(which)
    if not given:
        raise ValueError("Name at least one class to make objects of.")
    classes = tuple(dict.fromkeys(map(field.labelled.number_of, given)))
    lengths = zip(field.image.along("zyx", field.image.spacing, 1.0), field.masked.shape, strict=True)
    finest = min((length for length, count in lengths if count > 1), default=1.0)
    if diameter is not None and not finest <= diameter < math.inf:
        unit = length_unit(field.original)
        raise ValueError(f"The diameter is in {unit}, and must be at least a pixel's {finest:g}, not {diameter}.")
    finder = Finder(field, classes, Splitter(field.masked.relative_spacing))
    if split:
        has_pixels = field.image.data is not field.labelled.source
        finder = finder.fitted(diameter and diameter / finest, has_pixels, job)
    survey, label_map, runs = finder.survey(job)

    totals, kept = survey.totals, survey.totals.sizes > 0  # a tile also numbers what only its rim reaches
    moments = np.where(kept[:, None], totals.moments, 1)
    if field.regions:
        places = np.floor(np.column_stack([survey.frames, moments[:, 1:4] / moments[:, :1]]) + 0.5).astype(np.int64)
        kept &= np.isin(np.arange(len(kept)), field.regions.holding(places * kept[:, None])[:, 0])
    is_speck = finder.splitter.are_specks(totals.sizes, totals.sums / moments[:, :1])
    if min_size is not None:
        is_speck = totals.sizes * enlargement(field.image, field.original).prod() < min_size
    is_speck &= kept
    kept &= ~is_speck
    numbers = np.cumsum(kept) * kept
    stack = finder.labels(label_map.renumbered(np.append(0, numbers)), runs, job)
    used, specks = finder.splitter.diameter and finder.splitter.diameter * finest, int(is_speck.sum())
    notes = _notes(finder.splitter, None if diameter else used, specks, field.original)
    measured = _measured(survey, numbers, kept, field, classes)
    return Objects(field, stack, measured, survey.counted, survey.white, classes, used, specks, notes)


def _notes(splitter: Splitter, diameter: float | None, specks: int, image: Image) -> tuple[Note, ...]:
    notes = []
    if diameter:
        notes.append(Note(f"A typical object is {diameter:.3g} {length_unit(image)} across.", "choice"))
    if splitter.fibrous:
        notes.append(
            Note("The objects are long and thin, so they were left whole. Give a diameter to split.", "choice")
        )
    if specks:
        notes.append(Note(f"Dropped {specks:,} speck{'s' * (specks > 1)}.", "count"))
    return tuple(notes)


def measure_objects(
    labels: Labels,
    image: Pixels | None = None,
    *,
    classes: Labels | None = None,
    background: int | str | None = None,
    regions: Regions | None = None,
    model: Model | None = None,
    job: Job | None = None,
) -> Objects:
    """Measure any label image, in which each value but 0 is one object of each frame.

    `classes` is a `Result`, or an array of classes that `model` names: each object then takes the class that fills most
    of it. The rest is as for `find_objects`.

    Examples
    --------
    >>> measure_objects(np.array([[7, 7, 0], [0, 0, 3]])).table[["object", "pixels"]].to_numpy().tolist()
    [[3, 1], [7, 2]]
    """
    if image is None and isinstance(classes, Result):
        image = classes.image
    objects, job = LabelSource.of(labels, image), job or Job()
    if isinstance(assembler := objects.source, TileAssembler):  # the connected regions of a lazy result
        objects = replace(objects, source=assembler.arrays([FINAL], job)[FINAL], axes=objects.masked.image.label_axes)
    under = objects if classes is None else LabelSource.of(classes, objects.masked.image, model)
    left_out = None if background is None or classes is None else under.number_of(background)
    field = Field(under, objects.original or objects.masked.image, None, left_out, classes is not None).within(regions)
    survey, numbers = survey_labels(field, objects, job)
    stack = arranged(unloaded(objects.source), objects.axes, "tzyx")
    stack = np.broadcast_to(stack, (field.masked.frames, *field.masked.shape))
    if isinstance(stack, np.ndarray):
        stack = stack.copy()  # the caller may go on painting
    measured = _measured(survey, numbers, survey.totals.sizes > 0, field, ())
    return Objects(field, stack, measured, survey.counted, survey.white)

"""The tables of classes and objects, which follow the labels as they are edited."""

import contextlib
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from psygnal import Signal

from ...core.image import Image
from ...core.job import Job
from ...engine.result import Result
from ...model.model import Model
from ...project.marks import Marks, ObjectEdit
from ...project.state import Measuring
from .outcomes import Outcome, final_labels
from .source import Source, placed
from .worker import Worker
from .workspace import Workspace

if TYPE_CHECKING:  # pandas is left for the worker to import, since it would delay opening the widget
    from pandas import DataFrame

    from ...analysis.objects import Objects
    from ...core.regions import Regions

_HOW_TO = {
    "merge": "To merge objects, drag from one to another.",
    "cut": "To cut an object, draw the line right across it.",
    "delete": "To delete an object, click inside it.",
}


@dataclass(frozen=True, eq=False)
class OtherLabels:
    """A label image to measure in place of the result, whoever made it."""

    image: Image
    are_objects: bool


@dataclass(frozen=True, eq=False)
class Tables:
    classes: "DataFrame | None" = None
    objects: "Objects | None" = None
    summary: "DataFrame | None" = None
    remark: str = ""


@dataclass(eq=False)
class _Found:
    """The objects that were found in some labels, and what each edit by hand made of them."""

    inputs: tuple[object, ...]
    edited: "dict[tuple[ObjectEdit, ...], Objects]" = field(default_factory=dict)

    def after(self, edits: tuple[ObjectEdit, ...], job: Job) -> "tuple[Objects, str]":
        """The objects after these edits, and advice if the latest has just changed nothing."""
        done = max(count for count in range(len(edits) + 1) if edits[:count] in self.edited)
        objects, remark = self.edited[edits[:done]], ""
        for edit in edits[done:]:
            job.check()
            before, objects = objects, after_edit(objects, edit)
            remark = _HOW_TO[edit.action] if objects is before and len(edits) == done + 1 else ""
        self.edited = {(): self.edited[()], edits: objects}
        return objects, remark


class Measurer:
    measured = Signal()

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self.worker, self.tables = workspace, Worker(), Tables()
        self._found, self._asked = _Found(()), tuple[object, ...]()

    def clear(self) -> None:
        self.worker.cancel()
        self._asked, self._found = (), _Found(())
        self._take(Tables())

    def measure(self, other: OtherLabels | None = None, regions: "Regions | None" = None) -> None:
        """Measure the current result or `other` labels, unless that is what the tables hold already."""
        workspace, settings = self._workspace, self._workspace.project.measuring
        outcome, source = workspace.outcome, workspace.source if workspace.key else None
        hand_edits, object_edits = (workspace.work.edits, workspace.work.object_edits) if source else (Marks(), ())
        if other:
            inputs: tuple[object, ...] = (other, source)
            subject = partial(_Subject.of_other, other, source)
        elif outcome:
            inputs = (outcome.result, outcome.store, hand_edits, workspace.project.names)
            subject = partial(_Subject.of_result, outcome, workspace.result, hand_edits)
        else:
            self.clear()
            self.worker.say("Press Segment, or choose a layer of labels.")
            return
        if (asked := (inputs, regions, object_edits, settings)) == self._asked:
            return
        finding = (inputs, regions, settings.model_dump(exclude={"keep", "positive", "thresholds"}))
        self._asked, self._found = asked, self._found if self._found.inputs == finding else _Found(finding)
        found = self._found
        self.worker.start(lambda job: subject().tables(regions, settings, found, object_edits, job), self._take)

    def _take(self, tables: Tables) -> None:
        self.tables, objects = tables, tables.objects
        self.worker.say(
            ""
            if objects is None
            else " ".join([f"{len(objects.rows):,} objects.", *objects.notes, tables.remark]).strip()
        )
        self.measured.emit()


class _Subject(NamedTuple):
    """What is measured. Made in the worker, which loads the pixels."""

    labels: Any  # a Result, an Image or an array
    image: Image | None
    model: Model | None = None
    are_objects: bool = False

    @classmethod
    def of_other(cls, other: OtherLabels, source: Source | None) -> "_Subject":
        return cls(other.image, placed(source.masked.image) if source else None, None, other.are_objects)

    @classmethod
    def of_result(cls, outcome: Outcome, result: Result, edits: Marks) -> "_Subject":
        return cls(final_labels(outcome, result, edits), result.image, result.model)

    def tables(
        self, regions: "Regions | None", settings: Measuring, found: _Found, edits: tuple[ObjectEdit, ...], job: Job
    ) -> Tables:
        from ...analysis.finding import find_objects, measure_objects
        from ...analysis.measurements import measure

        labels, image, model, are_objects = self
        classes = [number for number in settings.objects if self._has(number)]
        background = settings.background if self._has(settings.background) else None
        table = (
            None
            if are_objects
            else measure(labels, image, background=background, regions=regions, model=model, job=job)
        )
        if not (classes or are_objects):
            return Tables(table)
        if not found.edited and are_objects:
            found.edited[()] = measure_objects(labels, image, regions=regions, job=job)
        elif not found.edited:
            finding = settings.model_dump(include={"diameter", "min_size", "split"})
            found.edited[()] = find_objects(
                labels, classes, image, background=background, regions=regions, model=model, job=job, **finding
            )
        objects, remark = found.after(edits, job)
        if settings.keep.strip():
            objects = objects.filtered(settings.keep)
        positive = settings.positive if settings.positive in classes and not are_objects else None
        return Tables(table, objects, objects.summary(positive, settings.thresholds), remark)

    def _has(self, number: int | None) -> bool:
        return not (self.model and self.model.classes) or number in self.model.names


def pixels_under(path: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, ...]:
    """The index of the pixels that a path passes over."""
    from ...analysis.cutting import pixels_along

    places = pixels_along(np.vstack([path[:1], path]))
    return tuple(places[((places >= 0) & (places < shape)).all(axis=1)].T)


def after_edit(objects: "Objects", edit: ObjectEdit) -> "Objects":
    """An edit does nothing where the objects that it was meant for are no longer found."""
    path, axes = np.array(edit.path), objects.image.label_axes
    under = np.unique(np.asarray(objects.labels)[pixels_under(path, objects.labels.shape)])
    numbers, frame = under[under > 0].tolist(), round(path[0, axes.index("t")]) if "t" in axes else None
    with contextlib.suppress(ValueError):
        if not numbers:
            return objects
        if edit.action == "cut":
            return objects.cut(path)
        return objects.merged(numbers, frame) if edit.action == "merge" else objects.without(numbers, frame)
    return objects

"""From a project to the result that it stands for on one image. A plan is made at once, and carried out in a worker."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ...core.job import Job
from ...engine.result import Result
from ...engine.run import prepare
from ...methods.base import FINAL, Method
from ...model.cleanup import Cleanup
from ...model.model import Model
from ...project.classes import free_numbers, is_styled, renumbered
from ...project.state import ImageWork, Project
from .source import Source
from .window import Window

_MATCHED_SIDE = 768  # pixels of the middle plane on which the classes of two fits are compared


@dataclass(eq=False)
class Plan:
    """A result that is made once, by the first run that gets as far as needing it."""

    source: Source
    method: Method
    make: Callable[[Job], Result] | None
    fitted_on: str | None = None  # the image that gives the model, where no seeds do
    taught_by: tuple[object, ...] = ()  # all that a seeded model depends on
    cleanup: tuple[Cleanup, ...] = ()
    result: Result | None = field(default=None, init=False)

    def __call__(self, job: Job) -> Result:
        if self.make:
            result = self.make(job)
            rules = tuple(rule for rule in self.cleanup if rule.number in result.model.names)
            self.result = (
                result.with_model(result.model.replace(cleanup=rules), job) if rules != result.model.cleanup else result
            )
            self.make = None  # or each plan would keep all earlier results alive
        assert self.result
        return self.result


@dataclass(frozen=True)
class Planner:
    """`earlier` are the latest plans, by image, and `last` the result that the image shows: both only save work."""

    project: Project
    sources: Mapping[str, Source]
    key: str
    earlier: Mapping[str, Plan] = field(default_factory=dict)
    last: Result | None = None

    @property
    def source(self) -> Source:
        return self.sources[self.key]

    def teachers(self) -> list[str]:
        """The images whose seeds count for this one."""
        if not self.project.is_seeded:
            return []
        seeded = (key for key, work in self.project.images.items() if work.has_seeds and key in self.sources)
        return [key for key in seeded if self.sources[key].kind == self.source.kind]

    @property
    def start(self) -> Model | None:
        """The result that the seeds correct. That of another kind of image has no say in this one."""
        project = self.project
        if project.applied or project.start is None or self.source.is_like(project.start):
            return project.start
        own = (project.images[key].model for key in self.teachers())
        return next((model for model in own if model and model.classes), None)

    def known(self) -> Plan | None:
        """What the seeds, an applied model or an earlier fit give on this image. None if a new fit is needed."""
        project, own = self.project, self.project.images[self.key].model
        if teachers := self.teachers():
            return self._seeded(teachers)
        if project.applied and project.start:
            return self._applying(project.start, None)
        if project.is_seeded and project.model:
            return self._applying(project.model, None)  # its seeds are on images that are missing
        for model, fitted_on in ((own, self.key), (project.model if own is None else None, project.fitted_on)):
            is_meant = fitted_on == self.key or (fitted_on is not None and project.is_worked_on)
            if model and is_meant and model.method == project.method:
                return self._applying(model, fitted_on)
        if project.start and project.method.takes_seeds and project.start in (own, project.model):
            return self._applying(project.start, project.fitted_on)
        return None

    def asked(self) -> Plan:
        """What Segment gives."""
        if self.teachers() or self.project.applied:
            plan = self.known()
            assert plan
            return plan
        return Plan(self.source, self.project.method, self._fit, self.key, cleanup=self.project.cleanup)

    def _fit(self, job: Job) -> Result:
        method, last, source = self.project.method, self.last, self.source
        only_count_differs = last and last.model.method != method == last.model.method.replace(
            n_classes=method.n_classes
        )
        if last and last.can_recut and only_count_differs:
            return _like_reference(last.recut(method.n_classes, job), self.project, job)
        return _like_reference(prepare(source.masked, method, None, job, source.cache), self.project, job)

    def _applying(self, model: Model, fitted_on: str | None) -> Plan:
        def make(job: Job) -> Result:
            last = self.last
            if last and not last.seeded and model.method == last.model.method and model.has_fit_of(last.model):
                return last.with_model(model, job)
            return prepare(self.source.masked, model, None, job, self.source.cache)

        return Plan(self.source, model.method, make, fitted_on, cleanup=self.project.cleanup)

    def _seeded(self, teachers: list[str]) -> Plan:
        source, start = self.source, self.start
        project = replace(self.project, start=start)
        works = {key: project.images[key] for key in teachers}
        marks = ((self.sources[key], work.clicks, work.strokes) for key, work in works.items())
        taught_by = (project.method, start, *marks)
        current = {key: plan for key, plan in self.earlier.items() if plan.taught_by == taught_by}
        if self.key in current and current[self.key].source is source:
            same = current[self.key]
            return same if same.cleanup == project.cleanup else replace(same, make=same, cleanup=project.cleanup)

        def fit(key: str, job: Job) -> Result:
            others = [(self.sources[k].masked, works[k].seeds(), self.sources[k].cache) for k in teachers if k != key]
            seeded = self.sources[key]
            result = prepare(seeded.masked, project.method, works[key].seeds(), job, seeded.cache, others, start)
            return result.with_model(_with_listed_numbers(result.model, project, works.values()))

        def make(job: Job) -> Result:
            if self.key in teachers:
                return fit(self.key, job)
            learnt = next((plan.result for plan in current.values() if plan.result), None) or fit(teachers[-1], job)
            return prepare(source.masked, learnt.model, None, job, source.cache)

        return Plan(source, project.method, make, None, taught_by, project.cleanup)


def coarseness(method: Method, source: Source) -> float:
    """How many of the image's pixels one of the method's spans."""
    return max(1.0, (method.resolution or 0) / source.pixel_size)


def labels_in(result: Result, window: Window, job: Job) -> np.ndarray:
    return window.from_box(result.part([FINAL], window.box, job, window.box_step)[FINAL])


def _with_listed_numbers(model: Model, project: Project, works: Iterable[ImageWork]) -> Model:
    """Classes that were found without seeds, such as the rest beside a single class, take the list's unseeded ones."""
    meant = set(project.start.names if project.start else ()).union(*(work.seeded_classes for work in works))
    if not (found := [number for number in model.names if number not in meant]):
        return model
    unseeded = [number for number in project.names if number not in meant]
    numbers = [*unseeded, *free_numbers({*meant, *unseeded}, len(found))]
    return renumbered(model, dict(zip(found, numbers, strict=False)))


def _like_reference(result: Result, project: Project, job: Job) -> Result:
    """A new fit, numbered so that each class that the user has named or marked goes to the one most like it."""
    reference, model = project.reference, result.model
    if not (reference and project.is_worked_on and reference.classes and model.classes):
        return result
    if model.has_fit_of(reference):
        return result.with_model(reference.replace(method=model.method))
    plane, quiet = Window.middle_plane(result.image), job.child(quiet=True)
    window = plane.around(plane.centre, _MATCHED_SIDE)
    try:
        before = labels_in(prepare(result.masked, reference, None, quiet), window, quiet)
    except ValueError:  # another kind of image
        before = np.zeros(window.shape, np.uint8)
    changes = matching(labels_in(result, window, quiet), before)
    meaningful = {*project.marked_numbers(), *(entry.number for entry in project.classes if is_styled(entry))}
    unmatched = [number for number in model.names if number not in changes]
    changes |= zip(unmatched, free_numbers({*changes.values(), *meaningful}, len(unmatched)), strict=True)
    return result.with_model(renumbered(model, changes))


def matching(new: np.ndarray, old: np.ndarray) -> dict[int, int]:
    """The old class of each new one, one to one, such that they overlap most. Some have none."""
    from scipy.optimize import linear_sum_assignment

    counts = np.bincount(new.ravel() * np.intp(256) + old.ravel(), minlength=256**2).reshape(256, 256)[1:, 1:]
    overlap = counts / np.maximum(1, counts.sum(axis=0) + counts.sum(axis=1)[:, None] - counts)
    pairs = zip(*linear_sum_assignment(overlap, maximize=True), strict=True)
    return {int(row) + 1: int(column) + 1 for row, column in pairs if counts[row, column]}

"""Which method suits my image? Tries them all, and each way in which classes may differ, on the current view."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from psygnal import Signal

from ...core.axes import arranged
from ...core.frozen import explain
from ...core.geometry import on_grid
from ...core.image import Image
from ...core.job import Job
from ...core.settings import settings_of
from ...engine.drawing import as_rgb, tinted
from ...engine.run import prepare
from ...kernels.jit import on_compile
from ...methods.base import FINAL, Method
from ...methods.registry import methods
from ...project.state import Project
from ...tiling.chunk_cache import read_box
from . import steps
from .plans import Plan, Planner, coarseness, labels_in
from .source import Source, placed
from .window import Window
from .worker import Worker
from .workspace import Workspace

DIFFERENCES = {"brightness": "brightness or colour", "thin": "thin structures"}  # where the setting's word is too short

_WIDEST_VIEW = 1536  # working pixels; of a wider view, the middle is compared
_PICTURE_SIDE = 768


@dataclass(frozen=True, eq=False)
class Entry:
    title: str
    method: Method
    plan: Plan | None = None
    picture: np.ndarray | None = None
    remark: str = "Waiting…"
    scores: dict[str, float] = field(default_factory=dict)

    @property
    def caption(self) -> str:
        scores = [f"{name} {value:.2f}" for name, value in self.scores.items()]
        return "\n".join(filter(None, [self.title, self.remark, ", ".join(scores[:2]), ", ".join(scores[2:])]))


class Gallery:
    listed, filled = Signal(), Signal(int)

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self.worker = workspace, Worker()
        self.entries: list[Entry] = []
        self._project = workspace.project

    def compare(self, n_classes: int | None, truth: Image | None = None) -> None:
        workspace, source = self._workspace, self._workspace.source
        view = workspace.view()
        if view is None or sum(length > 1 for length in view.shape) > 2:
            view = Window.middle_plane(source.image)
        method = workspace.project.method.replace(n_classes=n_classes)
        window = view.around(view.centre, round(_WIDEST_VIEW * coarseness(method, source))).thinned(_PICTURE_SIDE)
        self._project, self.entries = workspace.project, list(_candidates(method, source))
        planner = replace(workspace.planner(), last=None, earlier={})
        self.listed.emit()
        self.worker.say("")
        self.worker.stream(partial(_compared, planner, list(self.entries), window, truth), self._take)

    def _take(self, numbered: tuple[int, Entry]) -> None:
        number, self.entries[numbered[0]] = numbered
        self.filled.emit(number)
        if number == len(self.entries) - 1:
            self.worker.say("Click a picture to go on with it. Higher scores are better, but trust your eye more.")

    def adopt(self, number: int) -> None:
        """Make an entry the result, without running it again if nothing has changed since."""
        workspace, entry = self._workspace, self.entries[number]
        workspace.check_not_writing()
        project, plan = _with_method(workspace.project, entry.method), entry.plan
        is_unchanged = (project.classes, project.images) == (self._project.classes, self._project.images)
        if plan and plan.source is workspace.source and (is_unchanged or not project.is_worked_on):
            workspace.adopt(plan, project)
        else:
            workspace.commit(project, True)


def _with_method(project: Project, method: Method) -> Project:
    if project.applied and not project.is_seeded:
        project = replace(project, start=None, applied="", seeds_rest=False)
    return replace(project, method=method)


def _candidates(method: Method, source: Source) -> Iterator[Entry]:
    for kind in sorted(methods().values(), key=lambda kind: kind is not type(method)):
        yield Entry(kind.title, method if kind is type(method) else steps.carried_over(method, kind))
    # A network is tried only once the user has chosen it, since it must be downloaded.
    unsuited = {"auto", "appearance", method.differ_by}
    unsuited |= {"stain"} if not source.image.colour or source.channels else set()
    unsuited |= {"time course"} if source.image.length("t") == 1 else set()
    for choice in next(setting.choices for setting in settings_of(Method) if setting.name == "differ_by"):
        if choice not in unsuited:
            yield Entry(f"By {DIFFERENCES.get(choice, choice)}", method.replace(differ_by=choice))


def _compared(
    planner: Planner, entries: list[Entry], window: Window, truth: Image | None, job: Job
) -> Iterator[tuple[int, Entry]]:
    source = planner.source
    crop, known = source.crop(window), None
    pixels = crop.read(crop.whole()).pixels.squeeze(crop.shape.index(1))
    if truth is not None:
        truth = on_grid(truth, placed(source.masked.image), "truth")
        cells = tuple(slice(None, None, step) for step in window.box_step)
        known = read_box(truth.data, truth.axes, window.box)[cells].reshape(pixels.shape[:2])
    rgb = as_rgb(pixels, bool(crop.image.colour))
    for number, entry in enumerate(entries):
        job.report(entry.title, number / len(entries))
        try:
            plan, labels, seconds = _timed(
                replace(planner, project=_with_method(planner.project, entry.method)), window, job
            )
        except ValueError as error:
            yield number, replace(entry, remark=explain(error))
            continue
        count = len(np.unique(labels[labels > 0]))
        remark = f"{count} {'regions' if entry.method.gives_regions else 'classes'} in {1000 * seconds:,.0f} ms"
        scores = _scores(labels, pixels, known) if count else {}
        yield number, replace(entry, plan=plan, picture=tinted(rgb, labels), remark=remark, scores=scores)


def _timed(planner: Planner, window: Window, job: Job) -> tuple[Plan | None, np.ndarray, float]:
    method, source, compiled = planner.project.method, planner.source, [True]
    while compiled:  # a time that includes compiling would say nothing
        compiled.clear()
        with on_compile(partial(compiled.append, True)):
            start, quiet = time.perf_counter(), job.child(quiet=True)
            if method.gives_regions and source.is_large:
                plan, labels = None, prepare(source.crop(window), method, None, quiet).compute([FINAL], quiet)[FINAL]
            else:
                labels = labels_in((plan := planner.asked())(quiet), window, quiet)
                labels = arranged(labels, window.axes, "zyx")
    return plan, labels.squeeze(labels.shape.index(1)), time.perf_counter() - start


def _scores(labels: np.ndarray, pixels: np.ndarray, truth: np.ndarray | None) -> dict[str, float]:
    from ...analysis import metrics  # in the worker, since scipy is slow to import

    image = Image(pixels, "yxc")
    scores = {"uniformity": metrics.uniformity(labels, image), "contrast": metrics.contrast(labels, image)}
    if truth is None:
        return scores
    # A truth of one class is objects on a background of 0; in any other, 0 is what nobody labelled.
    known = (labels > 0) & ((truth > 0) | (len(np.unique(truth[truth > 0])) < 2))
    against = {"Dice": metrics.dice, "accuracy": metrics.accuracy, "NMI": metrics.nmi}
    return scores | {name: score(labels[known], truth[known]) for name, score in against.items() if known.any()}

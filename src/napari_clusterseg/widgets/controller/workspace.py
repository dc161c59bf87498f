"""The controller: a project, its history, and the run that keeps what is shown in step with it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
from psygnal import Signal

from ...core.job import Job
from ...engine.result import Result
from ...methods.base import Method
from ...model.model import Model
from ...project.classes import styled
from ...project.history import History
from ...project.state import ImageWork, Project
from . import outcomes
from .outcomes import MODEL_ALONE, PREVIEW, Outcome, Output, Patch, Update
from .plans import Plan, Planner
from .source import Source
from .window import Window
from .worker import Worker

NO_IMAGE = "Open an image, or try File > Open Sample > ClusterSeg."


class Workspace:
    """Every step of the user's is a new `project`, which `commit` makes undoable. `steps.py` has the steps.

    `changed` says that there is something new for the controls to show, and `updated` brings what belongs in the
    current image's layers: None takes it all away. `stepped` follows a change of the project that the user made.
    """

    changed, stepped, updated = Signal(), Signal(), Signal(object)

    def __init__(self, method: Method) -> None:
        self.project, self.history, self.worker = Project(method), History[Project](), Worker()
        self.sources: dict[str, Source] = {}
        self.key: str | None = None  # of the current image
        self.problem = NO_IMAGE  # why there is none
        self.refusal = ""  # why nothing may run on it
        self.live, self.paused = method.takes_seeds, False
        self.extras: frozenset[str] = frozenset()  # the further layers that are wanted
        self.chosen = 1  # the class of the next seed
        self.view: Callable[[], Window | None] = lambda: None  # the part of the current image that is on screen
        self.focus: np.ndarray | None = None  # where the latest seed lies
        self.chosen_stores: dict[str, Path] = {}
        self.as_applied: Model | None = None  # the applied model as its file has it
        self._outcomes: dict[str, Outcome] = {}
        self._plans: dict[str, Plan] = {}
        self._current: set[str] = set()  # the images whose plans are those of the project as it is
        self._previewed: Window | None = None

    # What there is

    @property
    def source(self) -> Source:
        if self.key is None:
            raise ValueError(self.problem)
        return self.sources[self.key]

    @property
    def work(self) -> ImageWork:
        if self.key is None:
            raise ValueError(self.problem)
        return self.project.images[self.key]

    @property
    def outcome(self) -> Outcome | None:
        return self._outcomes.get(self.key or "")

    @property
    def result(self) -> Result:
        """The current image's, with the names and colours of the list."""
        if self.outcome is None:
            raise ValueError("There is no result for this image yet. Press Segment first.")
        result = self.outcome.result
        model = styled(result.model, self.project.classes)
        return result if model is result.model else result.with_model(model)

    @property
    def is_large(self) -> bool:
        return self.key is not None and self.source.is_large

    @property
    def is_writing(self) -> bool:
        return bool(self.worker.run and self.worker.run.resumes)

    @property
    def store(self) -> Path:
        """Where a large image's labels go: the user's choice, else a name that holds no other work."""
        if self.key in self.chosen_stores:
            return self.chosen_stores[self.key]
        folder = self.source.path.parent if self.source.path else Path.home()
        name = re.sub(r"[^\w -]", "_", self.source.image.name)
        paths = (folder / f"{name}{f'-{number}' if number > 1 else ''}.labels.ome.zarr" for number in count(1))
        return next(path for path in paths if not path.exists())

    def planner(self) -> Planner:
        source, outcome = self.source, self.outcome
        last = (
            outcome.result if outcome and outcome.source is source and outcome.result.masked is source.masked else None
        )
        return Planner(self.project, dict(self.sources), self.key or "", dict(self._plans), last)

    # Images

    def show_image(self, key: str, source: Source) -> None:
        """Make an image the current one, or take a change of its pixels, axes, mask or channels."""
        is_changed, is_another = self.sources.get(key, source) is not source, key != self.key
        if not (is_changed or is_another):
            return
        if is_another:
            self._stop()
        self.key, self.sources[key], self.problem, self.focus = key, source, "", None
        self._take(self.project)
        if is_changed:
            self._current.clear()
            self._follow(refit=self.work.model is not None)
        elif key in self._current and self.outcome:
            self.project = self.project.with_model(self.result.model, self._plans[key].fitted_on)
            self._describe()
            self.pan()
        else:
            self.worker.say("")
            self._follow(force=self.planner().known() is not None)
        self.changed.emit()

    def show_problem(self, problem: str = NO_IMAGE) -> None:
        """Have no current image, for this reason."""
        self._stop()
        self.key, self.problem = None, problem
        self.worker.say("")
        self.changed.emit()

    def refuse(self, reason: str) -> None:
        self._stop()
        self.refusal = reason
        self.worker.say(reason)
        self._follow()

    def drop_image(self, key: str, keep_source: bool) -> None:
        """Let go of an image's result. With its source kept, its seeds go on counting."""
        if key == self.key:
            self.show_problem()
        self._outcomes.pop(key, None)
        self._plans.pop(key, None)
        self._current.discard(key)
        if not keep_source:
            self.sources.pop(key, None)

    # Steps

    def commit(self, project: Project, run: bool | None = None, group: str = "") -> None:
        """Take a step that can be undone. `run` is True or False, or None to leave that to Live."""
        self.history.record(self.project, group)
        self._take(project)
        if run is not False:
            self._current.clear()
            self._follow(force=bool(run))
        self._announce()

    def undo(self) -> None:
        if self.history.can_undo:
            self._restore(self.history.undo(self.project))

    def redo(self) -> None:
        if self.history.can_redo:
            self._restore(self.history.redo(self.project))

    def open(self, project: Project, sources: dict[str, Source]) -> None:
        """Put all work aside, and go on with another project."""
        self.show_problem()
        self.project, self.history, self.sources = project, History(), sources
        self.live, self.chosen_stores = project.method.takes_seeds, {}
        self._outcomes, self._plans, self._current = {}, {}, set()

    def adopt(self, plan: Plan, project: Project) -> None:
        """Take a step to a project whose result is at hand."""
        self.commit(project, run=False)
        self._current.clear()
        self._launch(plan)

    def _restore(self, project: Project) -> None:
        self._take(project)
        self._current.clear()
        had_outcome = self.outcome is not None
        if self.outcome and self.outcome.result.seeded and project.is_seeded and not self.planner().teachers():
            del self._outcomes[self.key or ""]  # the seeds that are left may give no model for this kind of image
            self.updated.emit(None)
        self._follow(force=had_outcome or project.model is not None)
        self._announce()

    def _take(self, project: Project) -> None:
        for key in self.sources.keys() - project.images.keys():
            project = project.with_work(key, ImageWork(self.sources[key].image.label_shape))
        self.project = project
        if self.chosen not in project.names and project.classes:
            self.chosen = project.classes[0].number

    def _announce(self) -> None:
        self.stepped.emit()
        self.changed.emit()

    # What is not undone

    def choose(self, number: int) -> None:
        if number != self.chosen and number in self.project.names:
            self.chosen = number
            self.changed.emit()

    def set_live(self, live: bool) -> None:
        self.live = live
        if self.key not in self._current:
            self._follow()
        self.changed.emit()

    def set_paused(self, paused: bool) -> None:
        """While no panel is open, nothing runs."""
        if paused and self.worker.busy:
            self._current.discard(self.key or "")
            self.worker.cancel(aloud=True)
        self.paused = paused
        if self.key not in self._current:
            self._follow()

    def show_extra(self, name: str, wanted: bool) -> None:
        self.extras = self.extras | {name} if wanted else self.extras - {name}
        if self.key in self._plans and not self.is_writing and (name == MODEL_ALONE or not self.is_large):
            self._launch(self._plans[self.key], urgent=False)
        self.changed.emit()

    def rerun(self) -> None:
        """Try again what could not be done, once what it lacked is there."""
        self._current.clear()
        self._follow(force=True)

    def pan(self) -> None:
        """Let a preview follow the view."""
        is_shown = self.outcome is None or self.outcome.labels.name == PREVIEW
        may_run = self.is_large and self.key in self._current and not (self.is_writing or self.paused)
        if may_run and is_shown and self._view() != self._previewed:
            self._launch(self._plans[self.key or ""])

    # Runs

    def segment(self) -> None:
        """Fit, or apply the model that is in force. Of a large image, write what was previewed."""
        source, key = self.source, self.key or ""
        self.check_not_writing()
        if self.refusal:
            raise ValueError(self.refusal)
        if not source.is_large:
            if self.work.model is None and self.project.is_worked_on and not self.project.is_seeded:
                self.history.record(self.project)  # the fit replaces one from another image
            self._launch(self.planner().asked(), asked=True)
            return
        if (path := self.store).suffix.lower() != ".zarr":
            raise ValueError(f"A large image's labels are a Zarr store, and {path.name} does not end in .zarr.")
        planner = self.planner()
        if not (plan := planner.known()) or key not in self._current:
            plan = planner.asked()
        self._start(plan, partial(outcomes.stored, plan, self.work.edits, path), resumes=True)

    def check_not_writing(self) -> None:
        if self.is_writing:
            raise ValueError("The labels are being written. Wait for that, or press Cancel.")

    def _stop(self) -> None:
        if self.worker.busy:
            self._current.discard(self.key or "")
            self.worker.cancel()

    def _follow(self, force: bool = False, refit: bool = False) -> None:
        """Bring the result up to date, if that is wanted without pressing Segment."""
        if self.key is None or self.refusal or self.paused or self.is_writing:
            return
        project = self.project
        if not (force or self.live or self.is_large or project.applied):
            return
        planner = self.planner()
        if plan := planner.asked() if refit else planner.known():
            self._launch(plan)
        elif not project.method.takes_seeds or self.work.model:
            self._launch(planner.asked())
        else:  # the seeded method waits for its first seed
            self.worker.cancel()
            self._plans.pop(self.key, None)
            self.worker.say("Press Click or Brush, and mark each class. Or press Segment to start without seeds.")
            if self._outcomes.pop(self.key, None):
                self.updated.emit(None)

    def _view(self) -> Window:
        return self.view() or Window.middle_plane(self.source.image)

    def _launch(self, plan: Plan, urgent: bool = True, asked: bool = False) -> None:
        outcome, source = self.outcome, self.source
        if source.is_large:
            self._previewed, before = self._view(), outcome.labels if outcome else None
            self._start(plan, partial(outcomes.preview, plan, self.extras, self._previewed, self.focus, before))
            return
        can_patch = urgent and outcome and outcome.source is source
        first = outcomes.urgent_parts(plan, self._view(), self.focus) if can_patch else []
        with_stages = asked or not (source.is_big and plan.taught_by)  # they are hidden, and would take long
        self._start(plan, partial(outcomes.whole, plan, self.extras, first, with_stages))

    def _start(self, plan: Plan, work: Callable[[Job], Iterator[Update]], resumes: bool = False) -> None:
        self._plans[self.key or ""] = plan
        self._current.add(self.key or "")
        self.worker.stream(work, partial(self._accept, plan), resumes)

    def _accept(self, plan: Plan, update: Outcome | Output | Patch) -> None:
        if not isinstance(update, Outcome):
            self.updated.emit(update)
            return
        key, before, model = self.key or "", self.outcome, update.result.model
        self._outcomes[key] = update
        if before and before.labels is update.labels:
            self.updated.emit(update)
            return
        if key in self._current:  # or else the user has gone on while a store was written
            project = self.project.with_model(model, plan.fitted_on)
            if plan.taught_by:
                project = replace(project, reference=project.model)
            elif plan.fitted_on == key and model.method == project.method:
                project = replace(project, start=None)
            self._take(project)
        self.updated.emit(update)
        self._describe()
        self.changed.emit()

    def _describe(self) -> None:
        """The count first, then the notes."""
        outcome, plan = self._outcomes[self.key or ""], self._plans[self.key or ""]
        result = outcome.result
        lines: list[str] = [note for note in result.notes if note.kind == "count"]
        if result.model.method.gives_regions and not lines:  # classes have their list
            lines.append(f"{result.n_classes} regions.")
        if plan.fitted_on != self.key and (origin := self.sources.get(plan.fitted_on or "")):
            lines.append(f"These are the classes found in {origin.image.name}. Segment fits this image by itself.")
        if plan.taught_by and (teachers := self.planner().teachers()) != [self.key]:
            lines.append(f"Learnt from the seeds on {', '.join(self.sources[key].image.name for key in teachers)}.")
        self.worker.say("\n".join(filter(None, dict.fromkeys([*lines, *result.notes, outcome.remark]))))

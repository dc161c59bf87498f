"""What a widget has run, and what it is running. Knows neither controls nor dialogs."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..core.job import Job
from ..engine.result import Result
from ..methods.model import Model
from .preview import Viewport
from .request import Request
from .runner import Runner
from .views import View

Target = Viewport | Path | None  # a preview, a store, or layers in memory


class Promise:
    """A result that is made once, by the first run that gets as far as needing it."""

    def __init__(self, make: Callable[[Job], Result]) -> None:
        self._state: Callable[[Job], Result] | Result = make

    def __call__(self, job: Job) -> Result:
        if not isinstance(self._state, Result):
            self._state = self._state(job)
        return self._state


@dataclass(eq=False)
class Session:
    """The work on one image layer. Each step builds on the one before, even if that has not finished."""

    layer: Any
    runner: Runner
    request: Request | None = None
    view: View | None = None
    stale: bool = True  # whether more than the count has changed since the request
    target: Target = None
    _fitted: Promise | None = None
    _latest: Promise | None = None
    _styles: dict[int, Model] = field(default_factory=dict)  # what the user made of each count of classes

    @property
    def result(self) -> Result:
        if self.view is None:
            raise ValueError("There is no result for this image yet. Press Segment first.")
        return self.view.result

    @property
    def is_writing(self) -> bool:
        return isinstance(self.target, Path) and self.runner.busy

    @property
    def can_recut(self) -> bool:
        if self.view is None or self.request is None or self.stale or self.request.model_path:
            return False
        return self.result.fit is not None and not self.result.painter.labeller.seeds and not self.is_writing

    def fit(self, request: Request, viewport: Viewport | None) -> None:
        self.check_not_writing()
        self.request, self.stale = request, False
        fitted = self._fitted = Promise(lambda job: request.prepared(job, viewport))
        self._latest = fitted if request.model_path else self._styled(fitted)

    def recut(self, count: int | None) -> None:
        if fitted := self._fitted:
            self._latest = self._styled(lambda job: fitted(job).recut(count, job))

    def derive(self, step: Callable[[Result, Job], Result]) -> None:
        self.check_not_writing()
        if latest := self._latest:
            self._latest = Promise(lambda job: step(latest(job), job))

    def launch(self, target: Target, extras: list[str], on_done: Callable[[View], Any]) -> None:
        self.check_not_writing()
        request, latest, self.target = self.request, self._latest, target
        if request and latest:
            self.runner.start(lambda job: request.view(latest(job), target, extras, job), on_done)

    def accept(self, view: View) -> None:
        self.view, model = view, view.result.model
        if model.clusters and self.request and not self.request.model_path:
            self._styles[model.clusters.count] = model

    def check_not_writing(self) -> None:
        if self.is_writing:
            raise ValueError("The labels are being written. Wait for that, or press Cancel.")

    def _styled(self, make: Callable[[Job], Result]) -> Promise:
        styles = dict(self._styles)

        def styled(job: Job) -> Result:
            result = make(job)
            before = result.model.clusters and styles.get(result.model.clusters.count)
            return result.with_model(result.model.styled_like(before)) if before else result

        return Promise(styled)

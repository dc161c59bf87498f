"""What a widget has run, and what it is running. Knows neither controls nor dialogs."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from ..core.job import Job
from ..engine.result import Result
from ..model.model import Model
from .preview import PREVIEW, Viewport
from .request import Request
from .runner import Runner
from .views import View

Target = Viewport | Path | None  # a preview, a store, or layers in memory


class Promise:
    """A result that is made once, by the first run that gets as far as needing it."""

    def __init__(self, make: Callable[[Job], Result], otherwise: "Promise | None" = None) -> None:
        """If `make` is refused, later calls give `otherwise`, so that one bad step does not block the rest."""
        self._state: Callable[[Job], Result] | Result = make
        self._otherwise = otherwise

    def __call__(self, job: Job) -> Result:
        if not isinstance(self._state, Result):
            try:
                self._state, self._otherwise = self._state(job), None
            except ValueError:
                self._state = self._otherwise or self._state
                raise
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
    chosen_store: Path | None = None
    _is_crop: bool = False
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
        return self.result.can_recut and not self.is_writing

    @property
    def is_previewing(self) -> bool:
        """Whether the layer on screen is a preview, and should follow the view."""
        shown = isinstance(self.target, Viewport) or (self.view is not None and self.view.outputs[0].name == PREVIEW)
        return shown and not self.stale and not self.is_writing

    def needs_crop(self, target: Target) -> bool:
        """Whether to preview connected regions, which cannot be taken from those of the whole."""
        return (
            isinstance(target, Viewport)
            and not self._is_crop
            and bool(self.request and self.request.method.gives_regions)
        )

    def store(self) -> Path:
        """Where the whole image's labels go: the user's choice, else a name that holds no other work."""
        if self.chosen_store:
            return self.chosen_store
        folder = Path(self.layer.source.path).parent if self.layer.source.path else Path.home()
        name = re.sub(r"[^\w -]", "_", self.layer.name)
        paths = (folder / f"{name}{f'-{number}' * (number > 1)}.labels.ome.zarr" for number in count(1))
        return next(path for path in paths if not path.exists())

    def fit(self, request: Request, viewport: Viewport | None) -> None:
        self.check_not_writing()
        self.request, self.stale, self._is_crop = request, False, viewport is not None
        fitted = self._fitted = Promise(lambda job: request.prepared(job, viewport))
        self._latest = fitted if request.model_path else self._styled(fitted)

    def recut(self, n_classes: int | None) -> None:
        if fitted := self._fitted:
            self._latest = self._styled(lambda job: fitted(job).recut(n_classes, job))

    def derive(self, step: Callable[[Result, Job], Result]) -> None:
        self.check_not_writing()
        if latest := self._latest:
            self._latest = Promise(lambda job: step(latest(job), job), latest)

    def launch(self, target: Target, extras: list[str], on_done: Callable[[View], Any]) -> None:
        self.check_not_writing()
        if isinstance(target, Path) and target.suffix.lower() != ".zarr":
            raise ValueError(f"A large image's labels are a Zarr store, and {target.name} does not end in .zarr.")
        request, latest, self.target = self.request, self._latest, target
        if request and latest:
            self.runner.start(
                lambda job: request.view(latest(job), target, extras, job), on_done, resumes=isinstance(target, Path)
            )

    def accept(self, view: View) -> None:
        self.view, model = view, view.result.model
        if model.n_clusters and self.request and not self.request.model_path:
            self._styles[model.n_clusters] = model

    def check_not_writing(self) -> None:
        if self.is_writing:
            raise ValueError("The labels are being written. Wait for that, or press Cancel.")

    def _styled(self, make: Callable[[Job], Result]) -> Promise:
        styles = dict(self._styles)

        def styled(job: Job) -> Result:
            result = make(job)
            before = styles.get(result.model.n_clusters)
            return result.with_model(result.model.styled_like(before)) if before else result

        return Promise(styled)

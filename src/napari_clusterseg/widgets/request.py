"""One run, as asked for in a widget: frozen on the GUI thread, and carried out in the worker."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..batch.recipes import Recipe
from ..core.axes import among
from ..core.job import Job
from ..core.seeds import Seeds
from ..engine.cache import FitCache
from ..engine.result import Result
from ..engine.run import prepare
from ..methods.base import Method
from ..model.model import Model
from .preview import Viewport, preview_of
from .source import Snapshot
from .views import View, stored_view, whole_view


@dataclass(frozen=True, eq=False)
class Request:
    snapshot: Snapshot
    plan: Method | Model
    seeds: Callable[[], Any]
    cache: FitCache = field(default_factory=FitCache)
    model_path: str | None = None

    @property
    def method(self) -> Method:
        return self.plan.method if isinstance(self.plan, Model) else self.plan

    def prepared(self, job: Job, viewport: Viewport | None = None) -> Result:
        """Connected regions are previewed on the viewport alone, since those of the whole are the whole work."""
        if viewport and self.method.gives_regions:
            return prepare(viewport.crop(self.snapshot.masked(viewport.level)), self.plan, None, job)
        return prepare(self.snapshot.masked(), self.plan, self.seeds(), job, self.cache)

    def view(self, result: Result, target: Viewport | Path | None, extras: list[str], job: Job) -> View:
        if isinstance(target, Viewport):
            return preview_of(result, self.snapshot, target, job)
        if target:
            return stored_view(result, self.snapshot.placement, target, job)
        return whole_view(result, self.snapshot.placement, extras, job)

    def recipe(self, result: Result, path: str | None) -> Recipe:
        """How to repeat the run on the file at `path`. What has no file gets a name to be saved under."""
        image, seeds = result.image, self.seeds()
        named = any(entry != entry.numbered(entry.number) for entry in result.model.classes) and seeds is None
        plan = self.model_path or ("model.json" if named or result.model.edits else result.model.method)
        on_file = self.snapshot.image.header.get("axes")
        return Recipe(
            plan,
            path if path and not self.snapshot.others else f"{image.name}.tif",
            on_file if on_file and sorted(on_file) == sorted(image.axes) else image.axes,
            image.spacing and image.along(among(on_file or image.axes, "zyx"), image.spacing, 1.0),
            None if result.masked.mask is None else "mask.tif",
            seeds if isinstance(seeds, Seeds) else "seeds.tif" if seeds is not None else None,
        )

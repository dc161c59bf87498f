"""The widget that every method shares: it joins the controls, the session and the layers."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from magicgui.widgets import CheckBox, FileEdit, PushButton
from napari.layers import Labels
from napari.utils.notifications import show_warning

from ..core.job import Job
from ..engine.cache import FitCache
from ..engine.run import segment
from ..methods.base import FINAL, Method
from ..model.model import Model, load_model
from .classes import ClassList
from .costs import CostPlot
from .form import SettingsForm
from .measuring import OBJECTS, MeasurePanel
from .outputs import Output, OutputLayers, label_colours
from .panel import Panel, fields, folded, row
from .preview import PREVIEW, Viewport
from .request import Request
from .reuse import ReusePanel
from .seeds import SeedPanel, most_doubtful_place
from .session import Session, Target
from .source import SourceChooser, levels_of
from .views import UNCERTAINTY, View

_CROSS = {"symbol": "cross", "border_width": 0, "canvas_size_limits": (18, 18)}


class MethodWidget(Panel):
    kind: ClassVar[type[Method]]

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        kind, viewer = self.kind, self.viewer
        self.session = Session(None, self.runner)
        self._sessions: dict[Any, Session] = {}
        self._cache = FitCache()
        self._rerun_soon = self.debounced(self._rerun, 5)

        self.run_button = PushButton(text="Segment", tooltip="Segment the image, and add each stage as a layer.")
        self.live = CheckBox(text="Live", value=kind.takes_seeds, tooltip="Segment again whenever something changes.")
        self.store = FileEdit(mode="w", filter="*.zarr", label="Save to", tooltip="Where a large image's labels go.")
        self._store_row = fields(self.store)
        self.source = SourceChooser(self)
        self.form = SettingsForm(kind, self._setting_changed)
        self.seeds = (
            SeedPanel(self, self.source, self._input_changed, self.go_to_next_click) if kind.takes_seeds else None
        )
        self.classes, self.costs = ClassList(self.edit_model, self.split_class), CostPlot()
        self.measuring = MeasurePanel(self, self._final_labels, self._show_objects)
        self.reuse = ReusePanel(
            self.runner, lambda: self.session, self._final_labels, partial(self.segment, preview=True)
        )
        self.outputs = OutputLayers(viewer, kind.slug, self.listener(), self.measuring.refresh)
        names = (UNCERTAINTY, "shading", *kind.maps, *kind.point_sets)
        self.extras = {
            name: CheckBox(text=name.capitalize(), tooltip=f"Add a layer with the {name}.") for name in names
        }

        self._extras = folded("More layers", *self.extras.values())
        self.store.choose_btn.text = "…"
        run_row = row(self.run_button, self.live)
        run_row.layout().setStretch(0, 1)
        self.lay_out(
            *(self.source.basic, self.source.reading, *[self.seeds] * bool(self.seeds), self.form.basic, self.costs),
            *(self._store_row, run_row, self.runner, self.classes, self.source.more, self.form.more),
            *(self._extras, self.measuring, self.reuse),
        )
        self.run_button.changed.connect(lambda: self.segment())
        self.store.changed.connect(lambda path: setattr(self.session, "chosen_store", path if path.name else None))
        self.live.changed.connect(lambda on: on and self._rerun_soon())
        for box in self.extras.values():
            box.changed.connect(lambda: self._then(lambda: None))
        camera = viewer.scene.camera.events
        self.listener().listen([viewer.layers.events.removed], self._layer_removed)
        self.listener().listen([camera.center, camera.zoom, viewer.dims.events.point], self.debounced(self._pan, 150))
        self.source.on_change, self.source.is_held = self._source_changed, lambda: self.session.is_writing
        self._source_changed()
        self.runner.start(partial(_warm_up, kind), lambda _: None, quiet=True)

    @property
    def view(self) -> View | None:
        return self.session.view

    # What the user asks for

    def segment(self, model_path: str | None = None, preview: bool = False) -> None:
        """Fit the method or apply a saved model. Of a large image, write the whole unless `preview`."""
        self._then(lambda: self._fit(model_path, preview), whole=not preview)

    def split_class(self, number: int) -> None:
        self._then(lambda: self.session.derive(lambda result, job: result.split(number, job=job)))

    def edit_model(self, change: Callable[[Model], Model]) -> None:
        self.runner.attempt(lambda: self._adopt(change(self.session.result.model)))
        if self.session.is_writing:
            self.classes.show(self.view)  # the edit was refused

    def go_to_next_click(self) -> None:
        view, layer = self.view, self.session.layer
        if view is None or self.source.is_large:
            self.runner.say("The image is too large to search for doubt." if view else "Click a few seeds first.")
            return

        def go(place: np.ndarray) -> None:
            pixel, dims = dict(zip(view.placement.label_axes, place, strict=True)), self.viewer.dims
            world = layer.data_to_world([pixel.get(axis, 0) for axis in view.placement.axes])
            dims.set_point(range(dims.ndim - len(world), dims.ndim), world)
            self.viewer.scene.camera.center = [dims.point[axis] for axis in dims.displayed]
            point = view.placement.shown_points(place[None])
            self.outputs.show(layer, Output("next click", "points", point, view.placement.keywords(), _CROSS))

        self.runner.start(partial(most_doubtful_place, view.result), go)

    # Runs

    def _then(self, step: Callable[[], None], whole: bool = False) -> None:
        """Take a step in the session, and show what comes of it."""

        def launch() -> None:
            step()
            target = self._target(request := self.session.request, whole)
            if request and self.session.needs_crop(target):
                self._fit(request.model_path, preview=True)
            extras = [name for name, box in self.extras.items() if box.value]
            self.session.launch(target, extras, self._present)

        self.runner.attempt(launch)

    def _fit(self, model_path: str | None, preview: bool) -> None:
        snapshot, session = self.source.snapshot(), self.session
        if snapshot.is_large and not (preview or session.stale) and session.view and session.result.masked.lazy:
            return  # what was previewed is written, with its names
        plan = load_model(model_path) if model_path else self.form.method()
        seeds = self.seeds.snapshot(snapshot.placement) if self.seeds and not model_path else lambda: None
        request = Request(snapshot, plan, seeds, self._cache, model_path)
        target = self._target(request, whole=not preview)
        session.fit(request, target if isinstance(target, Viewport) else None)

    def _target(self, request: Request | None, whole: bool) -> Target:
        if request is None or not request.snapshot.is_large:
            return None
        axes = request.snapshot.placement.axes
        return self._show_store() if whole else Viewport.of(self.viewer, self.session.layer, axes)

    def _present(self, view: View) -> Iterator[bool]:
        layer, unchanged = self.session.layer, self.view is not None and self.view.result is view.result
        self.session.accept(view)
        # The final labels come first, since they are what the user is waiting for.
        for output in sorted(view.outputs, key=lambda output: output.name != FINAL):
            is_new = self.outputs.get(layer, output.name) is None
            # Where only another layer was asked for, the labels and any paint on them stay.
            if is_new or not (unchanged and self.session.target is None and output.kind == "labels"):
                final = self.outputs.get(layer, FINAL) if output.name in self.kind.stages[:-1] else None
                self.outputs.show(layer, output, in_use=self.source.mask.value, beneath=final)
            if is_new:
                yield True  # napari takes some 50 ms to add a layer
        self.outputs.keep_only(layer, [OBJECTS, *(output.name for output in view.outputs)])
        if self.seeds:
            self.seeds.raise_points()
        if isinstance(self.session.target, Path):
            self._show_store()
        self._describe()

    def _describe(self, same_labels: bool = False) -> None:
        view, request = self.view, self.session.request
        self.runner.say(view.summary(request.model_path if request else None) if view else "")
        self.costs.plot(view.result if view else None)
        self.classes.show(view)
        self.measuring.follow(view, same_labels)
        if view:
            self.form.show_count(view.result.n_classes)

    def _adopt(self, model: Model) -> None:
        session, before = self.session, self.session.result.model
        if self.seeds and session.result.seeded and not session.is_writing:
            self.seeds.rename({before.names[n]: name for n, name in model.names.items() if name != before.names[n]})
        if model.edits != before.edits:
            self._then(lambda: session.derive(lambda result, _: result.with_model(model)))
            return
        # New names and colours need no new labels, so hand edits stay where they are.
        assert session.view
        restyled = session.result.with_model(model)
        session.derive(lambda result, _: restyled if result.model is before else result)
        session.accept(replace(session.view, result=restyled))
        for stage in (*model.method.class_stages, PREVIEW):
            if (layer := self.outputs.get(session.layer, stage)) is not None:
                layer.colormap = label_colours(model)
        self._describe(same_labels=True)

    def _final_labels(self) -> Any:
        layer = self.view and self.outputs.get(self.session.layer, FINAL)
        return None if self.view is None or layer is None else self.view.placement.unshown(levels_of(layer)[0])

    def _show_objects(self, output: Output | None) -> None:
        if output:
            # Objects come from the final labels, so that is the layer to edit.
            self.outputs.show(self.session.layer, output).editable = False
        elif self.view:
            self.outputs.remove(self.session.layer, OBJECTS)

    # Changes

    def _source_changed(self) -> None:
        layer, large = self.source.layer, self.source.is_large
        if switched := layer is not self.session.layer:
            was_writing = self.session.is_writing
            self.session.stale |= self.runner.busy
            self.runner.cancel()
            fresh = Session(layer, self.runner)
            self.session = fresh if layer is None else self._sessions.setdefault(layer.unique_id, fresh)
            self._describe()
            if was_writing:
                show_warning("The writing of labels was stopped. Segment on that image goes on from there.")
        self._cache = FitCache()
        self._store_row.native.setVisible(large)
        self.live.native.setVisible(not large)
        self._extras.setVisible(not large)
        if large:
            self._show_store()
        if not switched:
            self._input_changed()
        elif self._has_request_for_source():
            self._pan()
        else:
            self.session.stale = True
            self._rerun_soon()

    def _has_request_for_source(self) -> bool:
        """Whether an image that the user comes back to is as it was when its result was made."""
        request = self.session.request
        return bool(request and not self.session.stale and request.snapshot.is_like(self.source.snapshot()))

    def _show_store(self) -> Path:
        with self.store.changed.blocked():
            self.store.value = path = self.session.store()
        return path

    def _input_changed(self) -> None:
        for session in (self.session, *self._sessions.values()):
            session.stale = True
        self._rerun_soon()

    def _setting_changed(self, name: str) -> None:
        if name == "n_classes" and self.session.can_recut:
            self._then(lambda: self.session.recut(self.form.controls[name].value or None))
        else:
            self._input_changed()

    def _rerun(self) -> None:
        has_begun = self.view is not None or not self.seeds or self.seeds.has_seeds()
        wanted = (self.live.value and has_begun) or self.source.is_large
        if wanted and self.session.stale and not self.session.is_writing:
            self.segment(preview=True)

    def _pan(self) -> None:
        session = self.session
        if session.is_previewing and session.request:
            if session.request.method.gives_regions:
                self.segment(session.request.model_path, preview=True)
            else:
                self._then(lambda: None)

    def _layer_removed(self, event: Any) -> None:
        self._sessions.pop(event.value.unique_id, None)


def _warm_up(kind: type[Method], job: Job) -> None:
    """Load or compile the kernels before the first click needs them."""
    ramp = np.add.outer(np.arange(48), np.arange(48))[..., None] * (2, 1, 1)
    result = segment(ramp.astype(np.uint8), kind(n_classes=2), job=job)
    Labels(result.labels, colormap=label_colours(result.model))  # napari compiles for its first such layer

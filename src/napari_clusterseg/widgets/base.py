"""The widget that every method shares."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from magicgui.widgets import CheckBox, FileEdit, PushButton
from napari.layers import Labels
from qtpy.QtWidgets import QApplication, QFileDialog

from ..core.job import Job
from ..engine.result import Result
from ..engine.run import segment
from ..io.write import label_suffix, write
from ..methods.base import FINAL, Method
from ..methods.model import Model, load_model
from .classes import ClassList
from .costs import CostPlot
from .form import SettingsForm
from .measuring import OBJECTS, MeasurePanel
from .outputs import Output, OutputLayers, label_colours
from .panel import Panel, button, fields, folded, row
from .preview import PREVIEW, Viewport
from .request import Request
from .seeds import SeedPanel, most_doubtful_place
from .source import SourceChooser, levels_of
from .views import UNCERTAINTY, View


class MethodWidget(Panel):
    kind: ClassVar[type[Method]]

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        kind, viewer = self.kind, self.viewer
        self.view: View | None = None
        self._request: Request | None = None
        self._image: Any = None  # the layer that the view lies on
        self._stale, self._writing = (
            True,
            False,
        )  # whether more than the count has changed; whether a store is under way
        self._running_on: Any = None
        self._fits = False  # whether the latest run was a new fit
        self._surveys: dict[bool, Any] = {}
        self._rerun_soon = self.debounced(self._rerun, 5)
        self._preview_soon = self.debounced(self._move_preview, 150)

        self.run_button = PushButton(text="Segment", tooltip="Segment the image, and add each stage as a layer.")
        self.live = CheckBox(text="Live", value=kind.takes_seeds, tooltip="Segment again whenever something changes.")
        self.store = FileEdit(
            mode="w", filter="*.zarr", label="Save to", tooltip="Where the labels of a large image go."
        )
        self._store_row = fields(self.store)
        self.source = SourceChooser(self, self._source_changed)
        self.form = SettingsForm(kind, self._setting_changed)
        self.seeds = (
            SeedPanel(self, self.source, self._input_changed, self.go_to_next_click) if kind.takes_seeds else None
        )
        self.classes, self.costs = ClassList(self.edit_model, self.split_class), CostPlot()
        self.measuring = MeasurePanel(self, self._final_labels, lambda output: self.outputs.show(self._image, [output]))
        self.outputs = OutputLayers(viewer, self.listener(), self.measuring.refresh)
        names = (UNCERTAINTY, "shading", *kind.maps, *kind.point_sets)
        self.extras = {
            name: CheckBox(text=name.capitalize(), tooltip=f"Add a layer with the {name}.") for name in names
        }

        self.lay_out(
            self.source.basic,
            self.source.reading,
            *[self.seeds] * bool(self.seeds),
            self.form.basic,
            self.costs,
            self._store_row,
            run_row := row(self.run_button, self.live),
            self.runner,
            self.classes,
            self.source.more,
            self.form.more,
            folded("More layers", *self.extras.values()),
            self.measuring,
            folded("Reuse", *self._reuse_buttons()),
        )
        run_row.layout().setStretch(0, 1)
        self.run_button.changed.connect(lambda: self.segment())
        self.live.changed.connect(lambda on: on and self._rerun_soon())
        for box in self.extras.values():
            box.changed.connect(lambda: self._derive(lambda result, _: result))
        self.listener().listen([viewer.layers.events.removed], self._layer_removed)
        self.listener().listen(
            [viewer.camera.events.center, viewer.camera.events.zoom, viewer.dims.events.point], self._preview_soon
        )
        self.runner.start(lambda job: _warm_up(kind, job), lambda _: None, quiet=True)
        self._source_changed()

    def _reuse_buttons(self) -> list[Any]:
        def act(text: str, tooltip: str, action: Callable[[], None]) -> Any:
            return button(text, tooltip, lambda: self.runner.attempt(action))

        return [
            act(
                "Save labels…",
                "Save the final labels, with any edits, so that they overlay the image.",
                self._ask_for_labels,
            ),
            row(
                act("Save model…", "Save the classes and their names, to apply to other images.", self._ask_and_save),
                act("Apply model…", "Label this image with a saved model, without fitting.", self._ask_and_apply),
            ),
            row(
                act("Copy Python", "Copy the code that repeats this run.", lambda: self.copy_recipe("python")),
                act(
                    "Copy command", "Copy the command line that repeats this run.", lambda: self.copy_recipe("command")
                ),
            ),
        ]

    # What the user asks for

    def segment(self, model_path: str | None = None, preview: bool = False) -> None:
        """Fit the method or apply a saved model. Of a large image, write the whole unless `preview`."""
        self.runner.attempt(lambda: self._start(model_path, preview))

    def edit_model(self, change: Callable[[Model], Model]) -> None:
        self.runner.attempt(lambda: self._adopt(change(self._result.model)))

    def split_class(self, number: int) -> None:
        self._derive(lambda result, job: result.split(number, job=job))

    def save_model(self, path: str) -> None:
        self._result.model.save(path)
        self.runner.say(f"Saved {path}.")

    def save_labels(self, path: str) -> None:
        image, labels, view = self._result.image, self._final_labels(), self.view
        if view is None or labels is None:
            raise ValueError("There are no final labels. Press Segment first.")
        self.runner.start(
            lambda job: write(path, view.placement.unshown(labels), image, job=job),
            lambda _: self.runner.say(f"Saved {path}."),
        )

    def copy_recipe(self, form: str) -> None:
        result = self._result
        assert self._request
        recipe = self._request.recipe(result, self._image.source.path)
        QApplication.clipboard().setText(getattr(recipe, form)())
        self.runner.say("Copied. Save any image, model, mask or seeds that it names and that has no file yet.")

    def go_to_next_click(self) -> None:
        view = self.view
        if view is None or view.result.scene.lazy:
            self.runner.say("This needs the result of an image that is in memory. Press Segment first.")
            return

        def go(place: np.ndarray) -> None:
            pixel = dict(zip(view.placement.label_axes, place, strict=True))
            world = self._image.data_to_world([pixel.get(axis, 0) for axis in view.placement.axes])
            dims = self.viewer.dims
            dims.set_point(range(dims.ndim - len(world), dims.ndim), world)
            self.viewer.camera.center = [dims.point[axis] for axis in dims.displayed]
            marker = {"size": 14, "symbol": "cross", "face_color": "white"}
            self.outputs.show(
                self._image,
                [
                    Output(
                        "next click",
                        "points",
                        view.placement.shown_points(place[None]),
                        view.placement.keywords(),
                        marker,
                    )
                ],
            )

        self.runner.start(
            lambda job: most_doubtful_place(view.result.compute(["confidence"], job)["confidence"], view.result.labels),
            go,
        )

    def _ask_and_save(self) -> None:
        if self._result and (
            path := QFileDialog.getSaveFileName(self.native, "Save model", "model.json", "Models (*.json)")[0]
        ):
            self.save_model(path)

    def _ask_for_labels(self) -> None:
        image = self._result.image
        if path := QFileDialog.getSaveFileName(self.native, "Save labels", f"{image.name}.labels{label_suffix(image)}")[
            0
        ]:
            self.save_labels(path)

    def _ask_and_apply(self) -> None:
        if path := QFileDialog.getOpenFileName(self.native, "Apply model", "", "Models (*.json)")[0]:
            self.segment(path, preview=True)

    @property
    def _result(self) -> Result:
        if self.view is None:
            raise ValueError("There is no result yet. Press Segment first.")
        return self.view.result

    # Runs

    def _start(self, model_path: str | None, preview: bool) -> None:
        snapshot, layer = self.source.snapshot(), self.source.layer
        if (
            snapshot.is_large
            and not preview
            and self.view
            and not (self._stale or self._fits)
            and self.view.result.scene.lazy
        ):
            self._derive(lambda result, _: result, whole=True)  # exactly what was previewed, with its names
            return
        plan = load_model(model_path) if model_path else self.form.method()
        seeds = self.seeds.snapshot(snapshot.placement) if self.seeds and not model_path else lambda: None
        request = Request(snapshot, plan, seeds, self._surveys, model_path)
        before = self.view.result.model if self.view and layer is self._image and not model_path else None
        target = self._target(request, layer, whole=not preview)
        self._stale = False

        def fitted(job: Job) -> Result:
            result = request.prepared(job, target if isinstance(target, Viewport) else None)
            return result.with_model(result.model.styled_like(before)) if before else result

        self._launch(request, layer, target, fitted)
        self._fits = True

    def _derive(self, step: Callable[[Result, Job], Result], whole: bool = False) -> None:
        """Show what `step` makes of the current result."""
        if self.view and self._request:
            result, request, layer = self.view.result, self._request, self._image
            self.runner.attempt(
                lambda: self._launch(request, layer, self._target(request, layer, whole), lambda job: step(result, job))
            )

    def _target(self, request: Request, layer: Any, whole: bool) -> Viewport | Path | None:
        if not request.snapshot.is_large:
            return None
        return Path(self.store.value) if whole else Viewport.of(self.viewer, layer, request.snapshot.placement.axes)

    def _launch(self, request: Request, layer: Any, target: Any, make: Callable[[Job], Result]) -> None:
        extras = [name for name, box in self.extras.items() if box.value]
        self._writing, self._fits, self._running_on = isinstance(target, Path), False, layer
        self.runner.start(
            lambda job: request.view(make(job), target, extras, job), lambda view: self._present(request, layer, view)
        )

    def _present(self, request: Request, layer: Any, view: View) -> Iterator[bool]:
        self._request, self._image, self.view, self._fits = request, layer, view, False
        for output in view.outputs:
            is_new = self.outputs.get(layer, output.name) is None
            self.outputs.show(layer, [output], in_use=(self.source.mask.value,))
            if is_new:
                yield True  # napari takes some 50 ms to add a layer
        names = [output.name for output in view.outputs]
        self.outputs.keep_only(
            layer, [*names, *[FINAL] * (PREVIEW in names), *[OBJECTS] * bool(self.measuring.objects.value)]
        )
        if self.seeds:
            self.seeds.raise_points()
        self._describe(view)

    def _describe(self, view: View) -> None:
        result = view.result
        word = "regions" if result.model.method.gives_regions else "classes"
        count = [] if any(note.startswith("Found") for note in result.notes) else [f"{result.n_classes} {word}."]
        self.runner.say("\n".join(filter(None, [*count, *result.notes, view.remark])))
        self.form.show_count(result.n_classes)
        self.costs.plot(result.merge_costs, result.n_classes)
        self.classes.show(result, view.sizes)
        self.measuring.follow(view)

    def _adopt(self, model: Model) -> None:
        """New names and colours need no new labels, so hand edits stay where they are."""
        assert self.view
        if model.edits != self.view.result.model.edits:
            self._derive(lambda result, _: result.with_model(model))
            return
        self.view = self.view.with_result(self.view.result.with_model(model))
        for stage in (*model.method.class_stages, PREVIEW):
            if (layer := self.outputs.get(self._image, stage)) is not None:
                layer.colormap = label_colours(model)
        self._describe(self.view)

    def _final_labels(self) -> Any:
        layer = None if self._image is None else self.outputs.get(self._image, FINAL)
        return None if layer is None else levels_of(layer)[0]

    # Changes

    def _is_large(self) -> bool:
        try:
            return self.source.snapshot().is_large
        except ValueError:
            return False

    def _source_changed(self) -> None:
        if not hasattr(self, "outputs"):
            return
        self._surveys, large = {}, self._is_large()
        self._store_row.native.setVisible(large)
        if large:
            beside = Path(self.source.layer.source.path or Path.home() / "image").parent
            self.store.value = (
                beside
                / f"{''.join(c if c.isalnum() or c in '-_ ' else '_' for c in self.source.layer.name)}.labels.ome.zarr"
            )
        self._input_changed()

    def _input_changed(self) -> None:
        self._stale = True
        self._rerun_soon()

    def _setting_changed(self, name: str) -> None:
        can_recut = self.view and self.view.result.fit and not self.view.result.painter.labeller.seeds
        if name == "n_classes" and can_recut and not self._stale and not self._is_writing() and not self._fits:
            count = self.form.controls[name].value or None
            self._derive(lambda result, job: result.recut(count, job))
        else:
            self._input_changed()

    def _is_writing(self) -> bool:
        return self._writing and self.runner.busy

    def _rerun(self) -> None:
        has_begun = self.view is not None or not self.seeds or self.seeds.has_seeds()
        if self._stale and not self._is_writing() and ((self.live.value and has_begun) or self._is_large()):
            self.segment(preview=True)

    def _move_preview(self) -> None:
        if self.view is None or self.view.outputs[0].name != PREVIEW or self._stale or self._is_writing():
            return
        if self._fits and self.runner.busy:
            self._preview_soon()
        elif self.view.result.scene.lazy:
            self._derive(lambda result, _: result)
        else:
            self.segment(self._request.model_path if self._request else None, preview=True)

    def _layer_removed(self, event: Any) -> None:
        if event.value is self._running_on:
            self._running_on = None
            self.runner.cancel("Cancelled: the image was removed.")
        if event.value is self._image:
            self.view = self._request = self._image = None
            self.classes.show(None, np.empty(0))
            self.costs.plot(None, 0)
            self.measuring.follow(None)


def _warm_up(kind: type[Method], job: Job) -> None:
    """Load or compile the kernels before the first click needs them."""
    ramp = np.add.outer(np.arange(48), np.arange(48))[..., None] * (2, 1, 1)
    result = segment(ramp.astype(np.uint8), kind(n_classes=2), job=job)
    Labels(result.labels, colormap=label_colours(result.model))  # napari compiles for its first such layer

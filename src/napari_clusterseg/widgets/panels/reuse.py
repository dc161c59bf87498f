"""Take a result out of the viewer: its labels, its model, or the code that repeats it."""

from pathlib import Path

from qtpy.QtWidgets import QApplication, QFileDialog

from ...project.file import SUFFIX
from ..controller import exports, steps
from .frame import SessionPanel
from .parts import folded, row


class ReusePanel:
    def __init__(self, panel: SessionPanel) -> None:
        self._session, self._workspace = panel.session, panel.workspace
        act = panel.button
        self.native = folded(
            "Save and reuse",
            row(
                act(
                    "Save labels…", "Save the final labels, with any edits, to overlay the image.", self._ask_for_labels
                ),
                act(
                    "Save outlines…",
                    "Save the classes as GeoJSON, which QuPath imports.",
                    lambda: self._ask_for_labels(".geojson"),
                ),
            ),
            row(
                act("Save model…", "Save the classes and their names, to apply to other images.", self._ask_to_save),
                act("Apply model…", "Label images with a saved model, until you put it away.", self._ask_to_apply),
            ),
            row(
                act("Copy Python", "Copy the code that repeats this run.", lambda: self.copy("python")),
                act("Copy command", "Copy the command line that repeats this run.", lambda: self.copy("command")),
            ),
        )

    def save_model(self, path: str | Path) -> None:
        self._workspace.result.model.save(path)
        self._workspace.worker.say(f"Saved {path}.")

    def save_labels(self, path: str | Path) -> None:
        self._session.outputs.take_edits()
        exports.save_labels(self._workspace, path, self._session.errands)

    def copy(self, form: str) -> None:
        QApplication.clipboard().setText(getattr(exports.recipe(self._workspace), form)())
        self._workspace.worker.say(
            "Copied. Save any image, model, mask or seeds that it names and that has no file yet."
        )

    def _ask_for_labels(self, suffix: str = "") -> None:
        from ...io.write import label_suffix

        image = self._workspace.result.image
        name = f"{image.name}{suffix or '.labels' + label_suffix(image)}"
        if path := QFileDialog.getSaveFileName(self.native, "Save labels", name)[0]:
            self.save_labels(path)

    def _ask_to_save(self) -> None:
        _ = self._workspace.result  # says so before the dialog, if there is none
        if path := QFileDialog.getSaveFileName(self.native, "Save model", "model.json", "Models (*.json)")[0]:
            self.save_model(path)

    def _ask_to_apply(self) -> None:
        if path := QFileDialog.getOpenFileName(self.native, "Apply model", "", f"Models (*.json *{SUFFIX})")[0]:
            steps.apply_model(self._workspace, path)

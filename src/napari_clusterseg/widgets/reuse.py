"""Take a result out of the viewer: its labels, its model, or the code that repeats it."""

from collections.abc import Callable
from typing import Any

from qtpy.QtWidgets import QApplication, QFileDialog, QPushButton

from ..io.write import label_suffix, write
from .panel import button, folded, row
from .runner import Runner
from .session import Session

_MODELS = "Models (*.json)"


class ReusePanel:
    """`session` and `labels` give the current ones, and `apply` runs the model at a path."""

    def __init__(
        self, runner: Runner, session: Callable[[], Session], labels: Callable[[], Any], apply: Callable[[str], None]
    ) -> None:
        self._runner, self._session, self._labels, self._apply = runner, session, labels, apply

        def act(text: str, tooltip: str, action: Callable[[], None]) -> QPushButton:
            return button(text, tooltip, lambda: runner.attempt(action))

        self.native = folded(
            "Save and reuse",
            act("Save labels…", "Save the final labels, with any edits, to overlay the image.", self._ask_for_labels),
            row(
                act("Save model…", "Save the classes and their names, to apply to other images.", self._ask_to_save),
                act("Apply model…", "Label this image with a saved model, without fitting.", self._ask_to_apply),
            ),
            row(
                act("Copy Python", "Copy the code that repeats this run.", lambda: self.copy("python")),
                act("Copy command", "Copy the command line that repeats this run.", lambda: self.copy("command")),
            ),
        )

    def save_model(self, path: str) -> None:
        self._session().result.model.save(path)
        self._runner.say(f"Saved {path}.")

    def save_labels(self, path: str) -> None:
        session, labels = self._session(), self._labels()
        session.check_not_writing()
        if labels is None:
            raise ValueError("There are no final labels. Press Segment first.")
        image = session.result.image
        self._runner.start(
            lambda job: write(path, labels, image, job=job), lambda _: self._runner.say(f"Saved {path}.")
        )

    def copy(self, form: str) -> None:
        session = self._session()
        result = session.result
        assert session.request
        QApplication.clipboard().setText(getattr(session.request.recipe(result, session.layer.source.path), form)())
        self._runner.say("Copied. Save any image, model, mask or seeds that it names and that has no file yet.")

    def _ask_for_labels(self) -> None:
        image = self._session().result.image
        path, _ = QFileDialog.getSaveFileName(self.native, "Save labels", f"{image.name}.labels{label_suffix(image)}")
        if path:
            self.save_labels(path)

    def _ask_to_save(self) -> None:
        _ = self._session().result  # says so before the dialog, if there is none
        if path := QFileDialog.getSaveFileName(self.native, "Save model", "model.json", _MODELS)[0]:
            self.save_model(path)

    def _ask_to_apply(self) -> None:
        if path := QFileDialog.getOpenFileName(self.native, "Apply model", "", _MODELS)[0]:
            self._apply(path)

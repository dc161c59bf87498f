"""The bar at the top of the workspace: undo, redo, and the project's file."""

from datetime import datetime
from pathlib import Path

from qtpy.QtWidgets import QFileDialog, QMenu, QPushButton

from ...project.file import SUFFIX
from .frame import SessionPanel
from .parts import Notice, column, row

_PROJECTS = f"Projects (*{SUFFIX})"
_MOST_PROBLEMS = 4


class ProjectBar:
    def __init__(self, panel: SessionPanel) -> None:
        session = panel.session
        self._session, self._projects, self._found = session, session.projects, list[Path]()
        self.undo = panel.button("Undo", "Take back the last step (Ctrl+Z).", session.undo)
        self.redo = panel.button("Redo", "Take it again (Ctrl+Shift+Z).", session.redo)
        self._save, more = (
            panel.button("", "Save the images' paths, seeds, classes, settings and edits.", self.save),
            QPushButton("Project"),
        )
        more.setMenu(menu := QMenu(more))
        for text, action in (("New", self._projects.start_new), ("Open…", self._open), ("Save as…", self._save_as)):
            menu.addAction(text).triggered.connect(lambda _=False, action=action: panel.attempt(action))
        self.recovery = Notice(
            panel.button("Recover", "Go on with that work.", lambda: self._projects.recover(self._found[0])),
            panel.button("Discard", "Delete that work.", lambda: self._projects.discard(self._found[0])),
        )
        self.missing = Notice()
        self.native = column(row(self.undo, self.redo, self._save, more), self.recovery, self.missing)
        panel.follow([panel.workspace.changed], self._show_history)
        panel.follow([self._projects.changed], self._show_files)
        self._show_history()
        self._show_files()

    def _show_history(self) -> None:
        history = self._session.workspace.history
        self.undo.setEnabled(history.can_undo)
        self.redo.setEnabled(history.can_redo)

    def _show_files(self) -> None:
        self._save.setText("Save •" if self._projects.is_unsaved else "Save")
        problems = self._projects.problems[:_MOST_PROBLEMS]
        self.missing.say(
            " ".join([*problems, "The work on missing images is kept, but does not count."]) if problems else ""
        )
        self._found = self._projects.recoverable()
        times = (datetime.fromtimestamp(path.stat().st_mtime) for path in self._found)
        self.recovery.say(next((f"There is unsaved work from {time:%d %B, %H:%M}." for time in times), ""))

    def save(self) -> None:
        self._session.catch_up()
        if self._projects.path:
            self._projects.save(self._projects.path)
        else:
            self._save_as()

    def _save_as(self) -> None:
        workspace = self._session.workspace
        folder = workspace.source.path.parent if workspace.key and workspace.source.path else Path()
        suggested = str(self._projects.path or folder / f"project{SUFFIX}")
        if path := QFileDialog.getSaveFileName(self.native, "Save project", suggested, _PROJECTS)[0]:
            self._session.catch_up()
            self._projects.save(path)

    def _open(self) -> None:
        if path := QFileDialog.getOpenFileName(self.native, "Open project", "", _PROJECTS)[0]:
            self._projects.open(path)

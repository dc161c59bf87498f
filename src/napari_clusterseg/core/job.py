"""What a run shares with whoever started it: progress, notes and a way to stop."""

import threading
from collections.abc import Callable

from .notes import Note, NoteKind


class CancelledError(Exception):
    """The run was asked to stop."""


class Job:
    def __init__(self, on_progress: Callable[[str, float], None] | None = None) -> None:
        self.notes: list[Note] = []
        self._on_progress = on_progress
        self._cancelled = threading.Event()

    def note(self, sentence: str, kind: NoteKind = "caution") -> None:
        if sentence not in self.notes:
            self.notes.append(Note(sentence, kind))

    def take_notes(self) -> list[Note]:
        notes, self.notes = self.notes, []
        return notes

    def child(self, quiet: bool) -> "Job":
        """A job with notes of its own, which stops when this one does."""
        child = Job(None if quiet else self._on_progress)
        child._cancelled = self._cancelled
        return child

    def cancel(self) -> None:
        self._cancelled.set()

    def check(self) -> None:
        if self._cancelled.is_set():
            raise CancelledError

    def report(self, step: str, fraction: float = 0.0) -> None:
        """Say how far `step` has come, and stop here if cancelled. Called from any thread."""
        self.check()
        if self._on_progress and step:
            self._on_progress(step, fraction)

    def __reduce__(self) -> tuple[type, tuple]:
        # A worker process can reach neither the callback nor the event.
        return Job, ()

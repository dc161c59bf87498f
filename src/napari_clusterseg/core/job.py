"""What a run shares with whoever started it: progress, notes and a way to stop."""

import threading
from collections.abc import Callable

from .notes import Note, NoteKind


class CancelledError(Exception):
    """The run was asked to stop, by `Job.cancel`.

    Examples
    --------
    >>> job = cs.Job()
    >>> job.cancel()
    >>> try:
    ...     cs.segment(np.eye(64), cs.IncompleteKMeans(), job=job)
    ... except cs.CancelledError:
    ...     print("stopped")
    stopped
    """


class Job:
    """Follow a long call, or stop it from another thread. Pass it as `job`.

    Parameters
    ----------
    on_progress
        Is called, from any thread, with the name of a step and how far that has come, from 0 to 1.

    Examples
    --------
    >>> steps = set()
    >>> job = cs.Job(lambda step, fraction: steps.add(step))
    >>> result = cs.segment(np.eye(64), cs.IncompleteKMeans(), job=job)
    >>> "Labelling" in steps
    True
    """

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
        """Make the call that has this job raise `CancelledError` soon."""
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

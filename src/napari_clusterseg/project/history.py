"""Undo and redo, over immutable states."""

import time
from collections import deque
from typing import Generic, TypeVar

State = TypeVar("State")

MOST_STEPS = 500
_ONE_GESTURE = 0.7  # seconds; steps of one group that follow each other this closely are undone together


class History(Generic[State]):
    def __init__(self) -> None:
        self._past: deque[State] = deque(maxlen=MOST_STEPS)
        self._future: list[State] = []
        self._group, self._time = "", 0.0

    @property
    def can_undo(self) -> bool:
        return bool(self._past)

    @property
    def can_redo(self) -> bool:
        return bool(self._future)

    def record(self, before: State, group: str = "") -> None:
        """Remember the state before a step. `group` names a control that is dragged, such as a slider."""
        if not (group and group == self._group and time.monotonic() - self._time < _ONE_GESTURE):
            self._past.append(before)
        self._future.clear()
        self._group, self._time = group, time.monotonic()

    def undo(self, present: State) -> State:
        self._group = ""
        self._future.append(present)
        return self._past.pop()

    def redo(self, present: State) -> State:
        self._past.append(present)
        return self._future.pop()

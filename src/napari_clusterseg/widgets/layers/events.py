"""Listening to napari, and putting work off until the present event is over."""

import time
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from napari.components import LayerList
from napari.utils.events import EventEmitter
from psygnal import Signal


class Listener:
    """Connections to napari's events, which end together."""

    def __init__(self) -> None:
        self._connections: list[tuple[weakref.ref[EventEmitter], Callable]] = []

    def listen(self, emitters: Iterable[EventEmitter], callback: Callable) -> None:
        for emitter in emitters:
            emitter.connect(callback)
            self._connections.append((weakref.ref(emitter), callback))  # a removed layer must be free to go

    def stop(self) -> None:
        while self._connections:
            reference, callback = self._connections.pop()
            if (emitter := reference()) is not None:
                emitter.disconnect(callback)


class Agenda:
    """Calls that wait for `poll`. Adding one that is waiting already only postpones it."""

    added = Signal()

    def __init__(self) -> None:
        self._due: dict[Callable[[], object], float] = {}

    def __len__(self) -> int:
        return len(self._due)

    def add(self, call: Callable[[], object], seconds: float = 0) -> None:
        self._due[call] = time.monotonic() + seconds
        self.added.emit()

    def poll(self, early: bool = False) -> None:
        for call in [call for call, due in self._due.items() if early or due <= time.monotonic()]:
            if self._due.pop(call, None) is not None:
                call()


class OwnChanges:
    """Tells our own changes to the layers from the user's, and keeps the user's selection across them."""

    def __init__(self, layers: LayerList) -> None:
        self._layers, self._depth = layers, 0

    def __bool__(self) -> bool:
        return self._depth > 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        layers, selected = self._layers, set(self._layers.selection)
        self._depth += 1
        try:
            yield
            if set(layers.selection) != selected and (selected := {layer for layer in selected if layer in layers}):
                layers.selection.clear()
                layers.selection.update(selected)
        finally:
            self._depth -= 1

"""The frame of every widget: a scrolling column, a line of status, and the timer that delivers results."""

import math
import time
from collections.abc import Callable, Iterable
from functools import partial

from magicgui.widgets import Container
from napari.components import ViewerModel
from psygnal import Signal, SignalInstance
from qtpy.QtCore import QEvent, QObject, Qt, QTimer
from qtpy.QtWidgets import QFrame, QProgressBar, QPushButton, QScrollArea, QSizePolicy, QVBoxLayout, QWidget

from ...methods.base import Method
from ..controller.worker import Worker
from ..layers.events import Listener
from ..layers.session import Session
from .parts import button, column, plain_label, row

_COMPILING = "Compiling for this computer. This happens once, and takes a few seconds."
_PATIENCE = 0.4  # seconds until the bar appears; it would make a quick run flicker
_QUICK_POLL, _SLOW_POLL, _REDRAW = 2, 25, 80  # milliseconds


class Runner(QWidget):
    """A worker's progress bar, Cancel button and line of status. A `quiet` one leaves the status to another."""

    def __init__(self, panel: "Panel", worker: Worker, quiet: bool = False) -> None:
        super().__init__()
        self._quiet = quiet
        self.worker, self.status, self._bar = worker, plain_label(worker.message), QProgressBar()
        self._busy_row = row(self._bar, button("Cancel", "Stop.", self.cancel), stretch=0)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._busy_row)
        layout.addWidget(self.status)
        self._busy_row.hide()
        self._timer = QTimer(self)
        self._timer.setInterval(_REDRAW)
        self._timer.timeout.connect(self._show)
        panel.follow([worker.started], lambda: self._timer.isActive() or self._timer.start())
        panel.follow([worker.said], self._show)
        self._show()

    @property
    def busy(self) -> bool:
        return self.worker.busy

    def cancel(self) -> None:
        self.worker.cancel(aloud=True)

    def _show(self) -> None:
        run = self.worker.run
        self.status.setText(_COMPILING if run and run.compiling else self.worker.message)
        self.status.setVisible(bool(self.status.text()) and not self._quiet)
        self._busy_row.setVisible(time.monotonic() > (run.began if run else math.inf) + _PATIENCE)
        if run:
            self._bar.setFormat(f"{run.step} %p%" if run.fraction else run.step)
            self._bar.setValue(round(100 * run.fraction))
        else:
            self._timer.stop()


class _Visibility(QObject):
    """Hiding a dock hides its widget. Minimising the window does too, but spontaneously.

    Closing a dock leaves its widget without a parent, where it would go on listening and hold on to layers.
    """

    def __init__(self, watched: QWidget, on_change: Callable[[bool], None]) -> None:
        super().__init__(watched)
        self._on_change = on_change
        self._orphaned = QTimer(self)
        self._orphaned.setSingleShot(True)
        self._orphaned.timeout.connect(watched.deleteLater)
        watched.installEventFilter(self)

    def eventFilter(self, watched: QWidget, event: QEvent) -> bool:
        if event.type() == QEvent.Type.ParentChange and watched.parent() is None:
            self._orphaned.start(0)
        elif event.type() in (QEvent.Type.ParentChange, QEvent.Type.Show):
            self._orphaned.stop()
        if event.type() in (QEvent.Type.Hide, QEvent.Type.Show) and not event.spontaneous():
            self._on_change(event.type() == QEvent.Type.Show)
        return False


def _call_all(calls: list[Callable[[], object]], *_: object) -> None:
    while calls:
        calls.pop()()


class Panel(Container):
    """What it listens to is dropped when it is destroyed. `worker` is the one whose line shows bad input."""

    def __init__(self, worker: Worker) -> None:
        super().__init__(labels=False)
        self.listener = Listener()
        self._farewells: list[Callable[[], object]] = [self.listener.stop]
        self.native.destroyed.connect(partial(_call_all, self._farewells))
        self._timer = QTimer(self.native)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(lambda: self._poll())
        self.runner = Runner(self, worker)
        self.follow([worker.started], self._wake)
        self._visibility = _Visibility(self.native, self._shown)

    def follow(self, signals: Iterable[SignalInstance], callback: Callable[[], object]) -> None:
        def call() -> None:
            callback()

        for signal in signals:
            signal.connect(call)
            self._farewells.append(partial(signal.disconnect, call))

    def attempt(self, action: Callable[..., object], *arguments: object) -> None:
        """Do something, and show bad input as a message."""
        with self.runner.worker.reporting():
            action(*arguments)

    def button(self, text: str, tooltip: str, action: Callable[[], object], checkable: bool = False) -> QPushButton:
        return button(text, tooltip, partial(self.attempt, action), checkable)

    def lay_out(self, *parts: object, top: Iterable[object] = ()) -> None:
        content, area = column(*parts), QScrollArea()
        content.layout().addStretch(1)
        content.layout().setContentsMargins(0, 0, 4, 0)
        area.setWidget(content)
        area.setWidgetResizable(True)
        area.setFrameShape(QFrame.Shape.NoFrame)
        area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.fill(*top, area)

    def fill(self, *parts: object) -> None:
        """With parts of which the last takes the spare height."""
        whole = column(*parts)
        whole.layout().setStretch(len(parts) - 1, 1)
        whole.setMinimumWidth(330)
        self.native.layout().setContentsMargins(6, 4, 4, 4)
        self.native.layout().addWidget(whole)
        self.native.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)

    def _wake(self) -> None:
        self._timer.start(0)

    def _poll(self) -> None:
        self.runner.worker.poll()
        if self.runner.busy:
            self._timer.start(_SLOW_POLL)

    def _shown(self, shown: bool) -> None:
        if not shown:
            self.runner.cancel()


class SessionPanel(Panel):
    """A widget that shows its viewer's session, and keeps that going."""

    hidden = Signal()

    def __init__(self, viewer: ViewerModel, method: Method, worker_of: Callable[[Session], Worker]) -> None:
        self.session = session = Session.of(viewer, method)
        self.viewer, self.workspace = session.viewer, session.workspace
        super().__init__(worker_of(session))
        self.follow([session.woke], self._wake)
        self._farewells.insert(0, partial(session.set_shown, id(self), False))  # once nothing listens any more
        session.set_shown(id(self), True)
        self._wake()

    def follow_layers(self, callback: Callable[[], object]) -> None:
        """Call back when a layer comes, goes or is renamed."""
        events = self.viewer.layers.events
        self.listener.listen([events.inserted, events.removed, events.renamed, events.moved], lambda _: callback())

    def _poll(self) -> None:
        try:
            self.session.poll()
        finally:
            if not self.session.is_idle:
                self._timer.start(_QUICK_POLL if self.workspace.worker.busy else _SLOW_POLL)

    def _shown(self, shown: bool) -> None:
        self.session.set_shown(id(self), shown)
        if not shown:
            self.hidden.emit()

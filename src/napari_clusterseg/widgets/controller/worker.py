"""Work off the caller's thread, one run at a time, with progress and a way to stop."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from psygnal import Signal

from ...core.frozen import explain
from ...core.job import Job
from ...features.pretrained.weights import asking_first
from ...kernels.jit import on_compile

Item = TypeVar("Item")


class Run:
    """One piece of work on a thread of its own. What it yields waits in `deliveries`."""

    def __init__(
        self,
        work: Callable[[Job], Iterable[Item]],
        deliver: Callable[[Item], object],
        after: threading.Thread | None,
        resumes: bool,
    ) -> None:
        self.began, self.resumes = time.monotonic(), resumes
        self.step, self.fraction, self.compiling, self.error = "", 0.0, False, ""
        self.job, self.deliveries = Job(self._report), deque[Callable[[], object]]()
        self.thread = threading.Thread(target=self._run, args=(work, deliver, after), name="clusterseg run")
        self.thread.start()

    def _report(self, step: str, fraction: float) -> None:
        self.step, self.fraction = step, fraction

    def _run(
        self, work: Callable[[Job], Iterable[Item]], deliver: Callable[[Item], object], after: threading.Thread | None
    ) -> None:
        if after:
            after.join()
        try:
            self.job.check()
            with on_compile(lambda: setattr(self, "compiling", True)), asking_first():
                for item in work(self.job):
                    self.job.check()
                    self.deliveries.append(partial(deliver, item))
        except Exception as error:
            self.error = explain(error)  # without the traceback and its arrays


class Worker:
    """Starting a run cancels the one before. Results arrive only in `poll`, on the thread that calls it."""

    started, said = Signal(), Signal(str)

    def __init__(self) -> None:
        self.run: Run | None = None
        self.message = ""
        self._last_thread: threading.Thread | None = None

    @property
    def busy(self) -> bool:
        return self.run is not None

    def prepare(self, work: Callable[[], object]) -> None:
        """Do something that every run waits for, and that nobody hears of."""
        self._last_thread = Run(lambda _: [work()], bool, self._last_thread, False).thread

    def stream(
        self, work: Callable[[Job], Iterable[Item]], deliver: Callable[[Item], object], resumes: bool = False
    ) -> None:
        """Deliver each item that `work` yields. `resumes` says that a cancelled run can be taken up again."""
        self.cancel()
        self.run = Run(work, deliver, self._last_thread, resumes)
        self._last_thread = self.run.thread
        self.started.emit()

    def start(self, work: Callable[[Job], Item], deliver: Callable[[Item], object], resumes: bool = False) -> None:
        self.stream(lambda job: [work(job)], deliver, resumes)

    def cancel(self, aloud: bool = False) -> None:
        run, self.run = self.run, None
        if run:
            run.job.cancel()
            if aloud:
                self.say("Cancelled." + (" Run it again to go on from here." if run.resumes else ""))

    def poll(self) -> None:
        """Deliver one item at most, so that an event loop has its turn between them."""
        if (run := self.run) is None:
            return
        has_ended = not run.thread.is_alive()
        delivery = run.deliveries.popleft() if run.deliveries else None
        if has_ended and not run.deliveries:
            self.run = None
        if delivery:
            with self.reporting():
                delivery()
        if has_ended and not run.deliveries and run.error:
            self.say(run.error)

    def wait(self) -> str:
        """Poll until nothing is left to do, where there is no event loop. Gives the latest message."""
        while self.run:
            self.run.thread.join()
            self.poll()
        return self.message

    def say(self, text: str) -> None:
        self.message = text
        self.said.emit(text)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Turn bad input into a message."""
        try:
            yield
        except (ValueError, OSError) as error:
            self.say(explain(error))

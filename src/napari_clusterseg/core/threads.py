"""Run `nogil` work on every core."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from .job import Job

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
_state = threading.local()


def thread_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, int(os.environ.get("NUMBA_NUM_THREADS", cores)))


def is_alone() -> bool:
    return getattr(_state, "alone", False)


def alone(work: Callable[..., Outcome], *arguments: Any) -> Outcome:
    """Call `work` as one task among others: whatever it spreads stays on this thread."""
    before, _state.alone = is_alone(), True
    try:
        return work(*arguments)
    finally:
        _state.alone = before


def spread(
    work: Callable[[Item], Outcome], items: Sequence[Item], job: Job, step: str = "", most: int = 256
) -> list[Outcome]:
    """`work` of each item, in order, on at most `most` threads of which this is one."""
    outcomes: list[Any] = [None] * len(items)
    waiting = iter(range(len(items)))

    def drain() -> None:
        try:
            for index in waiting:
                job.report(step, index / len(items))
                outcomes[index] = work(items[index])
        finally:
            list(waiting)  # after an error, the other threads stop too

    helpers = 0 if is_alone() else min(thread_count(), len(items), most) - 1
    if helpers < 1:
        drain()
        return outcomes
    with ThreadPoolExecutor(helpers, "clusterseg") as pool:
        others = [pool.submit(alone, drain) for _ in range(helpers)]
        alone(drain)
        for other in others:
            other.result()
    return outcomes

"""Run `nogil` work on every core."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache, partial
from typing import Any, TypeVar

from ..core.job import Job

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
_state = threading.local()


def is_task() -> bool:
    return getattr(_state, "share", None) is not None


def thread_count() -> int:
    """How many threads the caller may use: its share if it is one task among others, else every core."""
    if is_task():
        return _state.share
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, int(os.environ.get("NUMBA_NUM_THREADS", cores)))


def as_task(work: Callable[..., Outcome], *arguments: object, share: int = 1) -> Outcome:
    """Call `work` as one task among others: whatever it spreads keeps to `share` threads."""
    before, _state.share = getattr(_state, "share", None), share
    try:
        return work(*arguments)
    finally:
        _state.share = before


def parallel_map(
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

    threads = min(thread_count(), len(items), most)
    if threads < 2:
        drain()
        return outcomes
    task = partial(as_task, drain, share=thread_count() // threads)
    others = [_pool(os.getpid()).submit(task) for _ in range(threads - 1)]
    try:
        task()
    finally:
        started = wait([other for other in others if not other.cancel()]).done
    for other in started:
        other.result()
    return outcomes


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Threads are kept, as starting one takes as long as a tile. A forked child has none, so it gets its own pool."""
    return ThreadPoolExecutor(os.cpu_count(), "clusterseg")

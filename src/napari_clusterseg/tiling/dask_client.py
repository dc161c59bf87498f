"""Hand runs of work to a dask Client."""

import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from ..core.job import Job
from .chunk_cache import BlockTask, ChunkCache
from .threads import as_task, is_task

if TYPE_CHECKING:
    from distributed import Client

Plan = Callable[[Sequence, int], list[list[BlockTask]]]  # these items, in at least so many runs
_POLL, _RECOUNT = 0.02, 0.25  # seconds between looks at the tasks, and at the workers


def active_client() -> "Client | None":
    """The user's Client, unless the caller is one of its tasks: waiting there could leave no thread to do the work."""
    distributed = sys.modules.get("distributed")
    if distributed is None or is_task():
        return None
    with suppress(ValueError):
        distributed.get_worker()
        return None
    with suppress(ValueError):
        return distributed.default_client()
    return None


def on_cluster(
    client: "Client", work: Callable, items: Sequence, plan: Plan, take: Callable, job: Job, title: str
) -> None:
    """A run is a chain of tasks that hand on their chunk cache. That holds memory, so a thread gets one at a time."""
    from distributed import Future, as_completed

    # A task, not scattered data, so that the scheduler can make it again when a worker is lost.
    shared = client.submit(partial(partial, work), pure=False)
    waiting, planned_for, done = sorted(plan(items, 2), key=len), 1, 0
    pending, finished = {}, as_completed()
    threads, ask_again = Counter[object](), 0.0
    homes: dict[Future | None, object] = {}  # the worker of each chain, by its last task
    try:
        while done < len(items):
            job.report(title, done / len(items))
            if waiting and time.monotonic() > ask_again:
                threads, ask_again = Counter(client.nthreads()), time.monotonic() + _RECOUNT
            if threads.total() > planned_for:  # the workers of a queue arrive one job at a time
                left, planned_for = [task.item for run in waiting for task in run], threads.total()
                waiting = sorted(plan(left, 2 * planned_for), key=len)
            free = list((threads - Counter(homes.values())).elements())
            while waiting and (free or len(waiting[-1]) == 1):
                run, future = waiting.pop(), None
                # Left to itself, dask would start every chain on the worker that holds `shared`.
                where = {"workers": free.pop(), "allow_other_workers": True} if len(run) > 1 else {}
                for task in run:
                    own = BlockTask(task.item) if future else task
                    future = client.submit(_follow, own, future, shared, pure=False, **where)
                    pending[future] = task.item
                    finished.add(future)
                if where:
                    homes[future] = where["workers"]
            for future in finished.next_batch(block=False):
                take(pending.pop(future), future.result()[1])
                homes.pop(future, None)
                done += 1
            time.sleep(_POLL)
    finally:
        client.cancel(list(pending))


def _follow(
    task: BlockTask, before: tuple[ChunkCache, object] | None, work: Callable
) -> tuple[ChunkCache | None, object]:
    task = BlockTask(task.item, before[0]) if before else task
    return task.cache, as_task(task.do, work)

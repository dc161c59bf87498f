"""Work on the blocks of an image that is not in memory: on the active dask Client, or else on local threads."""

import threading
import uuid
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

import numpy as np
from numpy.typing import DTypeLike

from ..core.arrays import Computed
from ..core.job import Job
from .chunk_cache import BlockTask, ChunkCache
from .dask_client import Plan, active_client, on_cluster
from .grid import Box, Grid
from .threads import as_task, parallel_map

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
_MOST_AT_ONCE = 4  # blocks in memory on one machine; with more cores than this, tiles are spread too


def over_blocks(
    work: Callable[[Box], Outcome],
    grid: Grid,
    take: Callable[[Box, Outcome], None],
    job: Job,
    title: str,
    lazy: bool,
    only: Sequence[Box] | None = None,
) -> None:
    """Do `work` on each block, and `take` each outcome here, one at a time and in no set order."""

    def plan(blocks: Sequence[Box], least: int) -> list[list[BlockTask]]:
        runs = grid.runs(sorted(blocks), least)
        return [
            [BlockTask(block, cache) for block in run] for run, cache in zip(runs, map(ChunkCache, runs), strict=True)
        ]

    _over(work, grid.blocks() if only is None else only, plan, take, job, title, lazy)


def over_files(
    work: Callable[[Item], Outcome], files: Sequence[Item], take: Callable[[Item, Outcome], None], job: Job, title: str
) -> None:
    """The same for work that shares no reads."""
    _over(work, files, lambda left, _: [[BlockTask(file)] for file in left], take, job, title, lazy=True)


def _over(work: Callable, items: Sequence, plan: Plan, take: Callable, job: Job, title: str, lazy: bool) -> None:
    if lazy and items and (client := active_client()):
        on_cluster(client, work, items, plan, take, job, title)
        return
    lock, tasks = threading.Lock(), [task for run in plan(items, 1) for task in run]

    def work_and_take(task: BlockTask) -> None:
        outcome = task.do(work)
        with lock:
            take(task.item, outcome)

    parallel_map(work_and_take, tasks, job, title, most=_MOST_AT_ONCE if len(tasks) > _MOST_AT_ONCE else 1)


def lazy_array(work: Callable[[Box], np.ndarray], grid: Grid, leading: tuple[int, ...], dtype: DTypeLike) -> Computed:
    """A dask array of (leading..., frame, z, y, x) that computes each block with `work`."""
    import dask.array as da

    chunks = (*((n,) for n in leading), (1,) * grid.frames, *(tuple(np.diff(cuts).tolist()) for cuts in grid.cuts))
    return da.map_blocks(
        partial(_block_at, work, grid.cuts),
        chunks=chunks,
        meta=np.empty((0,) * len(chunks), dtype),
        dtype=dtype,
        name=f"clusterseg-{uuid.uuid4().hex}",
    )


def _block_at(work: Callable[[Box], np.ndarray], cuts: list[list[int]], block_id: tuple[int, ...] = ()) -> np.ndarray:
    frame, *place = block_id[-4:]
    start, stop = (tuple(axis[index + end] for axis, index in zip(cuts, place, strict=True)) for end in (0, 1))
    return np.expand_dims(as_task(work, Box(frame, start, stop)), -4)

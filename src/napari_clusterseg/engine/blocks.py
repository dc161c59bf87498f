"""Work on the blocks of an image that is not in memory: on the active dask Client, or else on local threads."""

import sys
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

from ..core.grid import Box, Grid
from ..core.job import Job
from ..core.threads import alone, is_alone, spread

Block = TypeVar("Block")
Outcome = TypeVar("Outcome")
_MOST_AT_ONCE = 4  # blocks in memory on one machine; with more cores than this, tiles are spread too


def active_client() -> Any:
    if "distributed" not in sys.modules or is_alone():
        return None
    try:
        return sys.modules["distributed"].default_client()
    except ValueError:
        return None


def over_blocks(
    work: Callable[[Block], Outcome],
    blocks: Sequence[Block],
    take: Callable[[Block, Outcome], None],
    job: Job,
    step: str,
    lazy: bool,
) -> None:
    """Do `work` on each block, and `take` each outcome here, one at a time and in no set order."""
    if lazy and blocks and (client := active_client()):
        _on_cluster(client, work, blocks, take, job, step)
        return
    lock = threading.Lock()

    def work_and_take(block: Block) -> None:
        outcome = work(block)
        with lock:
            take(block, outcome)

    many = len(blocks) > _MOST_AT_ONCE
    spread(work_and_take, blocks, job, step, most=_MOST_AT_ONCE if many else 1)


def _on_cluster(client: Any, work: Callable, blocks: Sequence, take: Callable, job: Job, step: str) -> None:
    from distributed import as_completed

    # A task, not scattered data, so that the scheduler can make it again when a worker is lost.
    shared = client.submit(partial(partial, alone, work), pure=False)
    futures = client.map(
        _call, [_Sealed(block) for block in blocks], work=shared, pure=False, key=f"clusterseg-{uuid.uuid4().hex}"
    )
    pending = dict(zip(futures, blocks, strict=True))
    finished = as_completed(futures)
    del futures
    try:
        while pending:
            job.report(step, 1 - len(pending) / len(blocks))
            for future in finished.next_batch(block=False):
                take(pending.pop(future), future.result())
            time.sleep(0.02)
    finally:
        client.cancel(list(pending))


@dataclass(frozen=True)
class _Sealed:
    """dask would look inside a tuple for tasks."""

    block: Any


def _call(sealed: _Sealed, work: Callable[[Any], Outcome]) -> Outcome:
    return work(sealed.block)


def lazy_array(work: Callable[[Box], np.ndarray], grid: Grid, leading: tuple[int, ...], dtype: Any) -> Any:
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


def _block_at(work: Callable[[Box], np.ndarray], cuts: list[list[int]], block_id: Any = None) -> np.ndarray:
    frame, *place = block_id[-4:]
    start, stop = (tuple(axis[index + end] for axis, index in zip(cuts, place, strict=True)) for end in (0, 1))
    return np.expand_dims(alone(work, Box(frame, start, stop)), -4)

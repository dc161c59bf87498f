"""Start or join a dask cluster for the length of a command."""

import logging
import signal
from collections.abc import Iterator
from contextlib import contextmanager

from .process import KEPT_BYTES, LARGEST_REUSED

_WORKER_SETTINGS = {
    # dask's own low threshold hands every tile's arrays back to the system, which doubles the time.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": KEPT_BYTES,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": LARGEST_REUSED,
    "distributed.nanny.pre-spawn-environ.ZARR_THREADING__MAX_WORKERS": 1,
    "distributed.worker.profile.enabled": False,  # it serves only the dashboard
}


def _ignore_interrupts() -> None:
    """Ctrl+C reaches the workers too, but it is for the command to close them."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


@contextmanager
def cluster(workers: int | None, scheduler: str | None) -> Iterator[None]:
    if not workers and not scheduler:
        yield
        return
    if workers and scheduler:
        raise ValueError("Give --workers to start a cluster, or --scheduler to join one, but not both.")
    try:
        import dask
        from distributed import Client
    except ImportError as error:
        raise ValueError('A cluster needs an extra: pip install "napari-clusterseg[distributed]"') from error
    local = {
        "n_workers": workers,
        "threads_per_worker": 1,
        "dashboard_address": None,
        "host": "127.0.0.1",
        "silence_logs": logging.ERROR,
    }
    with dask.config.set(_WORKER_SETTINGS), Client(scheduler) if scheduler else Client(**local) as client:
        if workers:
            client.run(_ignore_interrupts)
        yield

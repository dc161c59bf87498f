"""Keep BLAS to one thread. Its others spin on after a call, and would take cores from the tiles that follow."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)
_turn = threading.RLock()  # the limit is process-wide, so two at once would restore each other's


@contextmanager
def one_blas_thread() -> Iterator[None]:
    with _turn, _controller().limit(limits=1, user_api="blas"):
        yield

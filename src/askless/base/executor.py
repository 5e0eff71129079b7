"""Uses the machine's cores by blocks of rows, with the same results on any number of them."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

S = TypeVar("S")
T = TypeVar("T")

MOST_THREADS = 8  # each holds a block or two in memory
_local = threading.local()
_lock, _limit, _users = threading.Lock(), ExitStack(), 0


def threads() -> int:
    wanted = os.environ.get("OMP_NUM_THREADS", "")
    return min(MOST_THREADS, int(wanted) if wanted.isdigit() else os.cpu_count() or 1)


def in_parallel(work: Callable[[S], T], items: Iterable[S]) -> list[T]:
    """`work` on each item. Work that is itself one of several runs on its own thread alone."""
    items = list(items)
    if len(items) < 2 or threads() < 2 or hasattr(_local, "is_worker"):
        return [work(item) for item in items]
    with (
        single_threaded_libraries(),
        ThreadPoolExecutor(threads(), "askless", setattr, (_local, "is_worker", True)) as workers,
    ):
        return list(workers.map(work, items))


@cache
def _libraries() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (its own BLAS must be loaded to be found)

    return ThreadpoolController()


@contextmanager
def single_threaded_libraries() -> Iterator[None]:
    """NumPy's and SciPy's pools fight. The limit is process-wide, so its last user lifts it."""
    global _users
    with _lock:
        if not _users:
            _limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()

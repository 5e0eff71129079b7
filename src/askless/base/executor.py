"""Runs one function on many blocks of rows, with the same results on any number of cores."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from askless.base.progress import unless_cancelled
from askless.errors import JobFileError

S = TypeVar("S")
T = TypeVar("T")
#: Starts a task, and gives a future of its result.
Submit = Callable[["Call"], Any]

MOST_THREADS = 8  # each holds a block or two in memory
_local = threading.local()
_lock, _limit, _users = threading.Lock(), ExitStack(), 0


@dataclass(frozen=True)
class Call:
    """A lazy value like `dask.delayed`, as Dask is optional. `inputs` can be of either kind.

    With `here`, the function reads this process's memory, so only its result goes to a worker.
    """

    function: Callable[..., Any]
    inputs: Sequence[Any] = ()
    here: bool = False

    def compute(self) -> Any:
        return self.function(*(value.compute() for value in self.inputs))


def itself(value: T) -> T:
    return value


def given(value: object) -> Call:
    return Call(partial(itself, value))


def threads() -> int:
    wanted = os.environ.get("OMP_NUM_THREADS", "")
    return min(MOST_THREADS, int(wanted) if wanted.isdigit() else os.cpu_count() or 1)


class Runner:
    """Works in threads. NumPy, Polars and ONNX Runtime release the GIL."""

    is_remote = False

    def __init__(self, count: int | None = None) -> None:
        self._threads = count or threads()
        self._closings = 0

    def map(self, function: Callable[[Any], T], tasks: Iterable[Call]) -> Generator[T, None, None]:
        """`function` of each task's value, in order. Few run at a time, which bounds memory."""
        closings, pending = self._closings, deque[Any]()
        with self._session(function) as (submit, window):
            try:
                for task in tasks:
                    if closings != self._closings:
                        raise JobFileError("This job was closed while it read its rows.")
                    pending.append(submit(task))
                    if len(pending) >= window:
                        yield pending.popleft().result()
                while pending:
                    yield pending.popleft().result()
            finally:
                for future in pending:
                    future.cancel()

    @contextmanager
    def _session(self, function: Callable[[Any], Any]) -> Iterator[tuple[Submit, int]]:
        """A way to start tasks, and how many to keep under way."""
        with ThreadPoolExecutor(self._threads, "askless-block") as workers:
            yield lambda task: workers.submit(Call(function, [task]).compute), self._threads + 1

    def close(self) -> None:
        """Stops the passes under way. Later ones still run, as a result outlives its job."""
        self._closings += 1


def in_parallel(work: Callable[[S], T], items: Iterable[S]) -> list[T]:
    """`work` on each item. A call from inside such work stays on its own thread."""

    def as_worker(item: S) -> T:
        _local.is_worker = True
        return work(item)

    items = list(items)
    if len(items) < 2 or threads() < 2 or hasattr(_local, "is_worker"):
        return [work(item) for item in unless_cancelled(items)]
    with single_threaded_libraries():
        return list(Runner().map(as_worker, map(given, unless_cancelled(items))))


@cache
def _libraries(has_sklearn: bool = False) -> ThreadpoolController:
    """Those loaded so far. They are looked for again once scikit-learn has brought OpenMP."""
    import scipy.linalg  # noqa: F401  (its own BLAS must be loaded to be found)

    return ThreadpoolController()


def single_threaded_openmp() -> AbstractContextManager[object]:
    """For the calling thread alone."""
    libraries = _libraries(has_sklearn="sklearn" in sys.modules)
    limit: AbstractContextManager[object] = libraries.limit(limits=1, user_api="openmp")
    return limit


@contextmanager
def single_threaded_libraries() -> Iterator[None]:
    """NumPy's and SciPy's BLAS pools contend. The limit is process-wide: its last user lifts it."""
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

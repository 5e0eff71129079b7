"""Runs one function on many blocks of rows: on this machine's cores, or on Dask's workers."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from askless.base.executor import threads
from askless.errors import JobFileError

T = TypeVar("T")
#: Starts a task, and gives a future of its result.
Submit = Callable[["Call"], Any]


@dataclass(frozen=True)
class Call:
    """A value yet to be made, from `inputs` that are other calls or Dask's delayed values.

    With `here`, the function reads this process's memory, and only its result may travel.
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


class Runner:
    """Works in threads. NumPy, Polars and ONNX Runtime release the interpreter's lock."""

    is_remote = False

    def __init__(self, count: int | None = None) -> None:
        self._threads = count or threads()
        self._closings = 0

    def map(self, function: Callable[[Any], T], tasks: Iterable[Call]) -> Generator[T, None, None]:
        """`function` of each task's value, in order, with only a few under way at a time."""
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
            yield (
                lambda task: workers.submit(lambda: function(task.compute())),
                self._threads + 1,
            )

    def close(self) -> None:
        """Stops the passes under way. Later ones still run, as a result outlives its job."""
        self._closings += 1

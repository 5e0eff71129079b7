"""Runs the same block functions on the workers of a Dask cluster."""

import operator
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from askless.base.executor import Call, Runner, Submit, given
from askless.errors import AsklessError, InvalidOption

#: Seconds to wait for the scheduler, and for a cluster without workers to get one.
CONNECTING, WITHOUT_WORKERS = 4, 30
RESUME = "No answer is lost: mend the cluster, or leave the scheduler out, and resume the job."
_submitting = threading.Lock()


def runner_for(scheduler: str | None, *, is_dask: bool) -> Runner:
    """A Dask collection runs on the program's own Dask client, if it has one."""
    if scheduler is not None:
        if not isinstance(scheduler, str) or not scheduler.strip():
            raise InvalidOption(
                f"scheduler is {scheduler!r}, but must be an address such as 'tcp://host:8786'."
            )
        return Cluster(scheduler)
    if is_dask and (distributed := sys.modules.get("distributed")):
        with suppress(ValueError):
            return Cluster(distributed.default_client())
    return Runner()


class Cluster(Runner):
    """Everything reaches the workers as a task, so Dask can redo what a lost worker held."""

    is_remote = True

    def __init__(self, target: Any) -> None:
        """`target` is an address, to which each pass connects, or a client that stays open."""
        super().__init__()
        self._target = target

    @contextmanager
    def _session(self, function: Callable[[Any], Any]) -> Iterator[tuple[Submit, int]]:
        is_address = isinstance(self._target, str)
        with (
            closing(_client_at(self._target)) if is_address else nullcontext(self._target) as client
        ):
            from distributed import KilledWorker

            def submit(task: Call) -> "_Pending":
                return _Pending(_started(client, Call(operator.call, [shared, task])), client)

            try:
                shared = _started(client, given(function))
                yield submit, 2 * max(1, sum(client.nthreads().values()))
            except (KilledWorker, CancelledError, ConnectionError, ImportError) as error:
                if type(error) is CancelledError:
                    raise  # our own caller's, not Dask's
                raise AsklessError(f"The Dask cluster failed: {error!s:.300} {RESUME}") from error


def _client_at(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise InvalidOption(
            "scheduler needs askless's dask extra. Install it with: pip install "
            '"dask[array,dataframe,distributed]" (in a clone: pip install ".[dask]").'
        ) from error
    try:
        return Client(address, timeout=CONNECTING, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InvalidOption(
            f"No Dask scheduler answers at {address!r}. Give the address that `dask scheduler` "
            "printed, such as tcp://host:8786, or leave scheduler out."
        ) from error


def _started(client: Any, task: Call) -> Any:
    lazy = _delayed(task)
    if client.status != "running":
        raise ConnectionError("its scheduler is out of reach.")
    # Dask advises scattering large values, but those die with the worker that holds them.
    with _submitting, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.compute(lazy, optimize_graph=False)


@dataclass(frozen=True)
class _Pending:
    future: Any
    client: Any

    def result(self) -> Any:
        """Dask itself would wait for a worker for ever."""
        last_seen = time.monotonic()
        while True:
            with suppress(TimeoutError):
                self.future.exception(timeout=1)
                return self.future.result()
            if self.client.status != "running":
                raise ConnectionError("its scheduler is out of reach.")
            if self.client.nthreads():
                last_seen = time.monotonic()
            elif time.monotonic() - last_seen > WITHOUT_WORKERS:
                raise ConnectionError(f"it has had no worker for {WITHOUT_WORKERS} seconds.")

    def cancel(self) -> None:
        self.future.release()


def _delayed(task: Any) -> Any:
    """The task as a Dask graph, with this process's share of it already computed."""
    from dask.delayed import delayed

    if not isinstance(task, Call):
        return task
    task = given(task.compute()) if task.here else task
    return delayed(task.function, name=f"askless-{uuid4().hex}")(*map(_delayed, task.inputs))

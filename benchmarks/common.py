"""What the benchmarks share: driving a job, reading a curve, printing a table."""

import json
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import askless

Curve = list[tuple[float, float]]  # cost so far, and the error then

#: Embeddings and finished runs, shared by all benchmarks. Deleting it only costs time.
CACHE = Path(tempfile.gettempdir(), "askless-benchmarks")
CACHE.mkdir(exist_ok=True)


@cache
def _folder(process: int) -> tempfile.TemporaryDirectory:
    return tempfile.TemporaryDirectory(prefix=f"askless-benchmark-{process}-")


def fresh_job(pool: str) -> Path:
    """A path with no job yet, whose cache of embeddings is the pool's own in `CACHE`."""
    path = Path(_folder(os.getpid()).name, pool)
    path.unlink(missing_ok=True)
    if not (link := path.with_name(f"{pool}-cache")).is_symlink():
        link.symlink_to(CACHE / pool)
    return path


def kept(key: str | None, run: Callable[[], Any]) -> Any:
    """What `run` returns, as JSON. It runs only if `CACHE` has nothing under this key, if any."""
    if key is None:
        return run()
    if not (file := CACHE / f"{key}.json").exists():
        with threadpool_limits(1):
            measured = json.dumps(run())
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(measured)
    return json.loads(file.read_text())


def next_batch(job: askless.Job) -> Iterator[askless.Question]:
    """The job's next batch at its own size. Answer each question before taking the next."""
    yield from job.ask()
    while job.status().open:
        yield from job.ask(job.status().open)


def mean_curve(curves: list[Curve]) -> Curve:
    """The mean error over seeds. A run that has ended keeps its last error."""
    costs = sorted({cost for curve in curves for cost, _ in curve})
    errors = np.mean([np.interp(costs, *zip(*curve, strict=True)) for curve in curves], axis=0)
    return list(zip(costs, errors.tolist(), strict=True))


def reached(curve: Curve, level: float) -> float:
    """The cost at which the error first falls to `level`, interpolated between two fits."""
    for (cost, error), (before, was) in zip(curve, [curve[0], *curve], strict=False):
        if error <= level:
            return (
                cost if was == error else before + (cost - before) * (was - level) / (was - error)
            )
    return float("inf")


def table(title: str, header: str, rows: Iterable[Iterable[object]]) -> None:
    print(f"\n## {title}\n\n| {header} |\n|{'---|' * (header.count('|') + 1)}")
    for row in rows:
        cells = (f"{c:,.0f}" if isinstance(c, int | float) else str(c) for c in row)
        print("|", " | ".join(cells), "|", flush=True)

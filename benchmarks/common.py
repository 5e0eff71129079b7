"""What the benchmarks share: driving a job, reading a curve, printing a table."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

import askless

Curve = list[tuple[float, float]]  # cost so far, and the error then


@cache
def _folder(process: int) -> tempfile.TemporaryDirectory:
    return tempfile.TemporaryDirectory(prefix=f"askless-benchmark-{process}-")


def fresh_job(pool: str) -> Path:
    """A path with no job yet, beside the pool's embedding cache from this process's last run."""
    path = Path(_folder(os.getpid()).name, pool)
    path.unlink(missing_ok=True)
    return path


def next_batch(job: askless.Job) -> Iterator[askless.Question]:
    """The job's next batch at its own size. Answer each question before taking the next."""
    yield from job.ask()
    while job.status().open:
        yield from job.ask(job.status().open)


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

"""Runs a job against an oracle."""

import os
import tempfile
from pathlib import Path
from typing import Any

from askless.job.job import Job
from askless.oracles.protocol import AnyOracle, Oracle, as_oracle, run
from askless.results.result import Result


def label(
    data: Any,
    oracle: AnyOracle,
    *,
    path: str | os.PathLike[str] | None = None,
    compare: AnyOracle | None = None,
    **options: Any,
) -> Result:
    """Labels every row of `data`, calling `oracle(row_id)` for as few of them as it can.

    The oracle returns the row's label, or None to skip it. `compare(a, b)`, if given, returns True
    if row `a` is at least as positive as `b`, False if less so, and None if it cannot tell.
    Either may instead be a `batched` function, an `LLM` or a `Command`. The other options are those
    of `Job`.

    If the run is interrupted, the answers are kept, and a note on the exception says how to resume.

    >>> import numpy as np
    >>> points = np.random.default_rng(0).normal(size=(2000, 2))
    >>> truth = np.where(points[:, 0] > points[:, 1], "right", "left")
    >>> result = label(points, lambda row: truth[row], max_error=0.05)
    >>> result.questions < 200, bool((result.labels != truth).mean() <= 0.05)
    (True, True)
    """
    if compare is not None and not (callable(compare) or isinstance(compare, Oracle)):
        raise TypeError(f"compare must be a function of two row ids, not {type(compare).__name__}.")
    oracle = as_oracle(oracle)
    options = {"oracle": oracle.identity, "instructions": oracle.instructions} | options
    with Job(data, path, compare=compare is not None, **options) as job:
        try:
            run(job, oracle, compare)
            return job.result()
        except BaseException as error:
            if answered := job.status().questions:
                kept = job.path or rescue(job)
                error.add_note(
                    f"askless kept its {answered:,} answers. To resume, make the same call with "
                    f"path={str(kept)!r}."
                )
            raise


def rescue(job: Job) -> Path:
    """Answers cost too much to vanish with a job that lived in memory."""
    path = Path(tempfile.mkdtemp(prefix="askless-"), "interrupted.askless")
    job.save(path)
    return path


def pick(predictions: Any, oracle: AnyOracle, **options: Any) -> Result:
    """Finds the model that agrees with `oracle(row_id)` most often, asking about few rows.

    `predictions` has one column per model: a path, a frame, a dict or a 2-D array. An empty cell
    abstains, and counts as wrong. The result's `best` is the column's name, or its position in an
    array. Its `certificate` says that no model is more accurate by more than `within` (0.01).

    The options are `within`, `method`, `models`, `mistakes` and `zeta`, with `confidence`,
    `budget`, `certify`, `classes`, `id`, `known`, `ignore`, `seed` and `path`. See `Job`.

    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> truth = rng.integers(2, size=5000)
    >>> predictions = truth[:, None] ^ (rng.random((5000, 4)) < [0.2, 0.3, 0.05, 0.25])
    >>> result = pick(predictions, lambda row: truth[row], within=0.01)
    >>> result.best, result.questions < 200, result.certificate.within
    (2, True, 0.01)
    """
    return label(predictions, oracle, pick=True, **options)

"""Runs a job against an oracle."""

import os
import tempfile
from pathlib import Path
from typing import Any

from askless.job.job import Job
from askless.oracles.protocol import AnyOracle, as_oracle, run
from askless.results.result import Result
from askless.schema.options import LABELS_WANTED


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
    oracle = as_oracle(oracle, compare)
    task = {"oracle": oracle.identity, "instructions": oracle.instructions}
    options = LABELS_WANTED | task | options
    with Job(data, path, compare=compare is not None, **options) as job:
        try:
            run(job, oracle)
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


def measure(data: Any, oracle: AnyOracle, **options: Any) -> Result:
    """Measures each class's share of the rows, with exact intervals, asking about few of them.

    `margin` (0.03) is the half-width to aim at. `by` names a column of groups, whose shares are
    measured too, and `accuracy_of` columns of predictions, which the oracle never sees. Each of the
    result's `shares[label]`, `groups[group][label]` and `accuracy[column]` has a `value`, a `low`
    and a `high`. The other options are those of `label`, but for its targets.

    >>> import numpy as np
    >>> points = np.random.default_rng(0).normal(size=(5000, 2))
    >>> truth = np.where(points[:, 0] > points[:, 1], "right", "left")
    >>> result = measure(points, lambda row: truth[row], margin=0.03)
    >>> share = result.shares["left"]
    >>> result.questions < 300, bool(share.low <= (truth == "left").mean() <= share.high)
    (True, True)
    """
    return label(data, oracle, measure=True, **options)

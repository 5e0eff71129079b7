"""Runs a job against an oracle."""

import os
import tempfile
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any

from askless.job import Job
from askless.result import Result


def label(
    data: Any,
    oracle: Callable[[Any], object],
    *,
    path: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Result:
    """Labels every row of `data`, calling `oracle(row_id)` for as few of them as it can.

    The oracle returns the row's label, or None to skip it. The options are those of `Job`. If the
    run is interrupted, the answers are kept, and a note on the exception says how to resume.

    >>> import numpy as np
    >>> points = np.random.default_rng(0).normal(size=(2000, 2))
    >>> truth = np.where(points[:, 0] > points[:, 1], "right", "left")
    >>> result = label(points, lambda row: truth[row], max_error=0.05)
    >>> result.questions < 200, bool((result.labels != truth).mean() <= 0.05)
    (True, True)
    """
    if not callable(oracle):
        raise TypeError(f"The oracle must be a function of a row id, not {type(oracle).__name__}.")
    with Job(data, path, **options) as job:
        try:
            run(job, oracle)
            return job.result()
        except BaseException as error:
            if answered := job.status().questions:
                kept = job.path or _rescue(job)
                error.add_note(
                    f"askless kept its {answered:,} answers. To resume, make the same call with "
                    f"path={str(kept)!r}."
                )
            raise


def run(
    job: Job, oracle: Callable[[Hashable], object], answered: Callable[[], None] = lambda: None
) -> None:
    while questions := job.ask():
        job.tell(questions[0].id, oracle(questions[0].rows[0]))
        answered()


def _rescue(job: Job) -> Path:
    """Answers cost too much to vanish with a job that lived in memory."""
    path = Path(tempfile.mkdtemp(prefix="askless-"), "interrupted.askless")
    job.save(path)
    return path

"""A job's outcome as one HTML file that needs nothing else."""

import os
from pathlib import Path

from askless.errors import InvalidOption
from askless.job.job import Job
from askless.report.document import document
from askless.results.result import Result
from askless.tables import files

__all__ = ["save"]

SUFFIXES = (".html", ".htm")


def save(outcome: Job | Result, path: str | os.PathLike[str]) -> None:
    """Writes the report on a job as it stands, or on a result; all or nothing."""
    result, path = outcome.result() if isinstance(outcome, Job) else outcome, Path(path)
    check_destination(path, result.pool.table.path if result.pool else None, result.job_path)
    text = document(result)
    try:
        with files.replacing(path) as draft:
            draft.write_text(text, encoding="utf-8", errors="replace")
    except OSError as error:
        raise InvalidOption(f"{path} cannot be written: {error}") from error


def check_destination(path: Path, source: Path | None, job: Path | None) -> None:
    files.check_destination(path, source, job, SUFFIXES)

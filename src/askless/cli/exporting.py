"""The `export` and `report` commands, and how a job is opened from its file alone."""

import shlex
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from askless.cli.printing import print_status, reporting, say
from askless.errors import AsklessError, InvalidOption, JobFileError, ModelError
from askless.job.job import Job
from askless.results.result import Result
from askless.store.state import State
from askless.tables import files
from askless.tables.text import format_of

Check = Callable[[Path, Path | None, Path | None], None]


def export_job(path: Path, out: Path, data: Path | None, rows: bool, as_json: bool) -> None:
    result = _result(path, out, data, files.check_destination)
    result.save(out, rows=rows)
    _announce(result, out, as_json)
    has_labels = {"measure": rows, "pick": True}.get(result.options.kind)
    if has_labels and result.certificate and "predicted" in result.source:
        say(f"The predicted labels in {out} are not certified: askless label does that.")


def report_job(path: Path, out: Path, data: Path | None, as_json: bool) -> None:
    from askless import report

    result = _result(path, out, data, report.check_destination)
    with reporting() as bars, bars.bar("Drawing"):
        report.save(result, out)
    _announce(result, out, as_json)


def _result(path: Path, out: Path, data: Path | None, check: Check) -> Result:
    """Whatever has become of the input, the labels in the job file can still be written."""
    with closing(State.existing(path)) as state, reporting():
        source = _source(state, path)
        for rows in (source, data):
            check(out, rows, path)
        try:
            if (rows := data or source) is None:
                raise AsklessError("The job's rows did not come from a file.")
            with Job(rows, path, read_only=True) as job:
                return job.result()
        except AsklessError as error:
            if data is not None:
                raise
            remedy = "" if isinstance(error, ModelError) else " Name the rows with --data."
            if out.exists():
                raise AsklessError(
                    f"{error}{remedy} Or choose a new --out for the ids and the labels on file."
                ) from error
            say(f"{error}{remedy}\nWriting only the ids and the labels on file.")
            return Result.on_file(state)


def _announce(result: Result, out: Path, as_json: bool) -> None:
    say(f"Wrote {out}.")
    print_status(result.status, as_json, result)


def reopened(path: Path, data: Path | None, **options: Any) -> Job:
    """The job, on `data` or else on the rows that it names."""
    if format_of(path) in files.READERS:
        raise InvalidOption(
            f"{path} is not a job file. To start a job on those rows: askless label "
            f"{shlex.quote(str(path))} --oracle elsewhere"
        )
    with closing(State.existing(path)) as state:
        source = _source(state, path)
    if not (rows := data or source) or (data is None and not rows.exists()):
        raise JobFileError(f"The rows of {path} are not to be found. Name them with --data.")
    return Job(rows, path, **options)


def _source(state: State, path: Path) -> Path | None:
    return None if state.source is None else path.resolve().parent / state.source

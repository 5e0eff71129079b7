"""The `export` and `report` commands."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from askless.cli.printing import print_status, reporting, say
from askless.errors import AsklessError, ModelError
from askless.job.job import Job
from askless.results.result import Result
from askless.store.state import State
from askless.tables import files

Check = Callable[[Path, Path | None, Path | None], None]


def export_job(path: Path, out: Path, data: Path | None, as_json: bool) -> None:
    result = _result(path, out, data, files.check_destination)
    result.save(out)
    _announce(result, out, as_json)


def report_job(path: Path, out: Path, data: Path | None, as_json: bool) -> None:
    from askless import report

    result = _result(path, out, data, report.check_destination)
    with reporting() as bars, bars.bar("Drawing"):
        report.save(result, out)
    _announce(result, out, as_json)


def _result(path: Path, out: Path, data: Path | None, check: Check) -> Result:
    """Whatever has become of the input, the labels in the job file can still be written."""
    with closing(State.existing(path)) as state, reporting():
        source = None if state.source is None else path.resolve().parent / state.source
        for rows in (source, data):
            check(out, rows, path)
        try:
            if (rows := data or source) is None:
                raise AsklessError("The job's rows did not come from a file.")
            with Job(rows, path) as job:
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

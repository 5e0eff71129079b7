"""The `export` command."""

from contextlib import closing
from pathlib import Path

from askless.cli.printing import print_status, reporting, say
from askless.errors import AsklessError, ModelError
from askless.job import Job
from askless.outlook import Outlook
from askless.pool import files
from askless.result import Result
from askless.status import status
from askless.store.ledger import Ledger


def export_job(path: Path, out: Path, data: Path | None, as_json: bool) -> None:
    """Whatever has become of the input, the labels in the job file can still be written."""
    with closing(Ledger.existing(path)) as ledger, reporting():
        source = None if ledger.source is None else path.resolve().parent / ledger.source
        for rows in (source, data):
            files.check_destination(out, rows, path)
        try:
            if (rows := data or source) is None:
                raise AsklessError("The job's rows did not come from a file.")
            with Job(rows, path) as job:
                result, standing = job.result(), job.status()
        except AsklessError as error:
            if data is not None:
                raise
            remedy = "" if isinstance(error, ModelError) else " Name the rows with --data."
            if out.exists():
                raise AsklessError(
                    f"{error}{remedy} Or choose a new --out for the ids and the labels on file."
                ) from error
            say(f"{error}{remedy}\nWriting only the ids and the labels on file.")
            result, standing = Result(ledger, Outlook(ledger, None), None), status(ledger)
        result.save(out)
    say(f"Wrote {out}.")
    print_status(standing, as_json, result)

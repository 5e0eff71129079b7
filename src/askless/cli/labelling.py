"""The one path of `label`, `pick` and `demo`: open the job, get answers, write, and report."""

import csv
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl
import typer

from askless.cli.oracles import Answerer, answerer
from askless.cli.printing import Bars, print_status, reporting, say
from askless.errors import JobFileError, OracleError
from askless.job.job import Job
from askless.results.result import Result
from askless.tables import files
from askless.tables.loading import load
from askless.tables.table import Table

INTERRUPTED = 130


def label_file(
    file: Path,
    oracle: str,
    compare: str | None,
    out: Path | None,
    job: Path | None,
    as_json: bool,
    instructions: str | None,
    concurrency: int | None,
    port: int | None,
    **options: Any,
) -> None:
    who = answerer(oracle, compare, instructions, concurrency, port)
    if job is None and not who.is_simulation:
        job = job_beside(file)
    if out is not None:
        for source in (file, options.get("votes")):
            files.check_destination(out, source, job)
    for name in {"classes", "features", "ignore", "predicted", "models"} & options.keys():
        options[name] = listed(options[name])
    with reporting() as bars:
        with bars.bar(f"Reading {file.name}"):
            table = load(file)
        _label(table, who, options | {"compare": compare is not None}, bars, as_json, job, out)


def label_digits(as_json: bool) -> None:
    from sklearn.datasets import load_digits

    pixels, digits = load_digits(return_X_y=True)
    say("Labelling scikit-learn's 1,797 handwritten digits. Their true labels give the answers.")
    frame = pl.from_numpy(pixels, [f"pixel_{i}" for i in range(64)]).with_columns(digit=digits)
    with reporting() as bars:
        _label(load(frame), answerer("column:digit"), {"max_error": 0.02}, bars, as_json)


def job_beside(file: Path) -> Path:
    named = file if file.name.strip(".") else file.resolve()  # the folders . and ..
    return named.with_suffix(".askless") if named.name else file


def listed(flags: list[str] | None) -> list[str] | None:
    """A flag may be repeated, and is read like a line of CSV, so that a name can hold a comma."""
    rows = csv.reader(flags or [], skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()] or None


def _label(
    table: Table,
    who: Answerer,
    options: dict[str, Any],
    bars: Bars,
    as_json: bool,
    path: Path | None = None,
    out: Path | None = None,
) -> None:
    with bars.bar("Preparing"):
        job = Job(table, path, **who.prepare(table, options))

    def write(result: Result, note: str = "") -> None:
        if out is not None:
            result.save(out)
            say(f"Wrote {out}{note}.")

    with job:
        finished = answered(job, who, bars, lambda: write(job.result()) if out else None)
        if job.is_stale():
            raise JobFileError(
                f"{path} has been written by another process since this one opened it, so this one "
                "writes no labels. Every answer is safe; run the command again, in one place."
            )
        status = job.status()
        is_wanted = (out or job.options.assume) and (status.questions or status.given)
        result = job.result() if is_wanted or who.is_simulation else None
    if out and not result:
        say(f"There are no answers yet, so {out} is not written.")
    if result and out:
        write(result, "" if finished else ", with the labels as they stand")
    elif finished and not who.is_simulation:
        say(f"To write the labels: askless export {shlex.quote(str(path))} --out labelled.csv")
    if not finished:
        say(who.next_step(job) or resuming(job))
    measured = who.measure(result) if result else {}
    print_status(status, as_json, result, **measured, **(who.usage() if as_json else {}))


def answered(job: Job, who: Answerer, bars: Bars, finished: Callable[[], None]) -> bool:
    """Whether the job is done. Whatever stops it early says how to resume."""
    try:
        return who.answer(job, bars, finished)
    except KeyboardInterrupt:
        say(f"Interrupted. {resuming(job)}")
        raise typer.Exit(INTERRUPTED) from None
    except OracleError as error:
        raise OracleError(f"{error} {resuming(job)}") from None


def resuming(job: Job) -> str:
    if job.path is None:
        return "A simulation keeps no answers. Name a job file with --job to be able to resume."
    return f"The answers are saved in {job.path}. Run the same command to resume."

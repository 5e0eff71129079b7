"""The `label` and `demo` commands."""

import csv
import shlex
from pathlib import Path
from typing import Any, NoReturn

import polars as pl
import typer

from askless.api import run
from askless.cli.printing import Bars, console, print_status, reporting, say
from askless.errors import InvalidOption
from askless.job import Job
from askless.oracles.column import ColumnOracle
from askless.pool import files
from askless.pool.table import Table, load

INTERRUPTED = 130


def label_file(
    file: Path, oracle: str, out: Path | None, job: Path | None, as_json: bool, **options: Any
) -> None:
    kind, _, column = oracle.partition(":")
    if oracle != "terminal" and not (kind == "column" and column):
        raise InvalidOption(f"--oracle is {oracle!r}, but must be terminal or column:NAME.")
    if job is None and not column:
        job = file.with_suffix(".askless") if file.name else file
    if out is not None:
        files.check_destination(out, file, job)
    for name in ("classes", "features", "ignore"):
        options[name] = _listed(options[name])
    with reporting() as bars:
        with bars.bar(f"Reading {file.name}"):
            table = load(file)
        if column:
            _simulate(table, column, job, out, as_json, bars, options)
        else:
            _ask_person(table, job, out, as_json, bars, options)


def label_digits(as_json: bool) -> None:
    from sklearn.datasets import load_digits

    pixels, digits = load_digits(return_X_y=True)
    say(
        "Labelling scikit-learn's 1,797 handwritten digits; their true labels answer the questions."
    )
    frame = pl.from_numpy(pixels, [f"pixel_{i}" for i in range(64)]).with_columns(digit=digits)
    with reporting() as bars:
        _simulate(load(frame), "digit", None, None, as_json, bars, {"max_error": 0.02})


def _listed(flags: list[str] | None) -> list[str] | None:
    """A flag may be repeated, and is read like a line of CSV, so that a name can hold a comma."""
    rows = csv.reader(flags or [], skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()] or None


def _simulate(
    table: Table,
    column: str,
    path: Path | None,
    out: Path | None,
    as_json: bool,
    bars: Bars,
    options: dict[str, Any],
) -> None:
    oracle = ColumnOracle(table, column, options.get("classes"), options.get("positive"))
    options["ignore"] = [*(options.get("ignore") or []), column]
    with bars.bar("Preparing") as update, Job(table, path, **options) as job:
        positions = {row: at for at, row in enumerate(table.ids(job.options.id))}

        def show_progress() -> None:
            now = job.status()
            total = now.questions + now.questions_left if now.questions_left else None
            wrong = f", estimate {now.estimated_error:.1%} wrong" if now.estimated_error else ""
            update(f"{now.questions:,} questions{wrong}", now.questions, total)

        try:
            run(job, lambda row: oracle(positions[row]), show_progress)
        except KeyboardInterrupt:
            _interrupted(job)
    result = job.result()
    if out is not None:
        result.save(out)
        say(f"Wrote {out}.")
    print_status(job.status(), as_json, **oracle.measure(result))


def _ask_person(
    table: Table,
    path: Path | None,
    out: Path | None,
    as_json: bool,
    bars: Bars,
    options: dict[str, Any],
) -> None:
    from askless.oracles.terminal import converse

    with bars.bar("Preparing"):
        job = Job(table, path, reuse=True, **options)
    with job:
        try:
            finished = converse(job, console, lambda: bars.bar("Learning"))
        except KeyboardInterrupt:
            _interrupted(job)
        status = job.status()
        console.print()
        if out is not None and (status.questions or status.given):
            job.result().save(out)
            say(f"Wrote {out}" + ("." if finished else ", with the labels as they stand."))
        elif finished:
            say(f"To write the labels: askless export {shlex.quote(str(path))} --out labelled.csv")
        if not finished:
            say(_resuming(job))
        print_status(status, as_json)


def _resuming(job: Job) -> str:
    if job.path is None:
        return "A simulation keeps no answers. Name a job file with --job to be able to resume."
    return f"The answers are saved in {job.path}. Run the same command to resume."


def _interrupted(job: Job) -> NoReturn:
    say(f"Interrupted. {_resuming(job)}")
    raise typer.Exit(INTERRUPTED)

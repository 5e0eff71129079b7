"""What every command with an oracle does: open the job, get answers, write, and print."""

import csv
import shlex
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from inspect import signature
from pathlib import Path
from typing import Any

import polars as pl
import typer

from askless.base.text import counted
from askless.cli.flags import pairs
from askless.cli.oracles import oracle_named, program_named
from askless.cli.printing import Bars, print_status, reporting, say
from askless.errors import InvalidOption, JobFileError, OracleError
from askless.job.job import Job
from askless.job.opening import configuration, read_rows
from askless.oracles.protocol import Observer, Oracle, total_usage
from askless.results.result import Result
from askless.schema.options import LABELS_WANTED
from askless.tables import export, files
from askless.tables.loading import load
from askless.tables.table import Table

INTERRUPTED = 130
REDRAW_SECONDS = 0.2
ORACLE_FLAGS = tuple(signature(oracle_named).parameters)
LISTS = ("classes", "features", "ignore", "predicted", "models", "accuracy_of")


def label_file(
    file: Path, out: Path | None, job: Path | None, as_json: bool, **options: Any
) -> None:
    """`options` are the flags: those about who answers, and those of `Job`."""
    is_comparing = options.get("compare") is not None
    named = {name: options.pop(name, None) for name in ORACLE_FLAGS}
    options["instructions"] = named["instructions"]
    who, helper = oracle_named(**named), None
    if named["helper"]:
        # It reads the job's instructions, so that its votes stay its own if those are left out.
        helper = program_named(named["helper"], None, named["concurrency"], named["llm_setting"])
    # A real helper's votes are paid for, so they are kept even beside a simulated oracle.
    if job is None and not (who.is_simulation and (helper is None or helper.is_simulation)):
        job = job_beside(file)
    if out is not None:
        for source in (file, options.get("votes")):
            files.check_destination(out, source, job)
    for name in options.keys() & LISTS:
        options[name] = listed(options[name])
    options["classes"] = described(options["classes"], options.pop("describe", None))
    with reporting() as bars:
        with bars.bar(f"Reading {file.name}"):
            table = read_rows(file, configuration(job), options.get("encoding"), None)
        if out is not None:
            export.check(table, out)
        if helper is not None:
            options |= {"helper": helper, "ignore": helper.prepare(table, options).get("ignore")}
        options = LABELS_WANTED | options | {"compare": is_comparing}
        _label(table, who, options, bars, as_json, job, out)


def label_digits(as_json: bool) -> None:
    from sklearn.datasets import load_digits

    pixels, digits = load_digits(return_X_y=True)
    say("Labelling scikit-learn's 1,797 handwritten digits. Their true labels give the answers.")
    frame = pl.from_numpy(pixels, [f"pixel_{i}" for i in range(64)]).with_columns(digit=digits)
    with reporting() as bars:
        _label(load(frame), oracle_named("column:digit"), {"max_error": 0.02}, bars, as_json)


def job_beside(file: Path) -> Path:
    named = file if file.name.strip(".") else file.resolve()  # the folders . and ..
    return named.with_suffix(".askless") if named.name else file


def listed(flags: list[str] | None) -> list[str] | None:
    """A flag may be repeated, and is read like a line of CSV, so that a name can hold a comma."""
    rows = csv.reader(flags or [], skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()] or None


def described(classes: list[str] | None, flags: list[str] | None) -> Any:
    """`Job`'s classes, from --classes and --describe."""
    if not (meanings := pairs("--describe", flags, "CLASS=TEXT")):
        return classes
    if classes and (unlisted := [name for name in meanings if name not in classes]):
        raise InvalidOption(f"--describe names {unlisted[0]!r}, which --classes does not list.")
    return {name: meanings.get(name, "") for name in classes or meanings}


def _label(
    table: Table,
    who: Oracle,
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
        helper = options.get("helper")
        finished = answered(job, who, bars, lambda: write(job.result()) if out else None, helper)
        if job.is_stale():
            raise JobFileError(
                f"{path} has been written by another process since this one opened it, so this one "
                "writes nothing. Every answer is safe; run the command again, in one place."
            )
        status = job.status()
        is_wanted = (out or job.options.assume) and (status.questions or status.given)
        result = job.result() if is_wanted or who.is_simulation else None
    if out and not result:
        say(f"There are no answers yet, so {out} is not written.")
    if result and out:
        write(result, "" if finished else ", as the job stands")
    elif finished and not who.is_simulation:
        say(f"To write the results: askless export {shlex.quote(str(path))} --out results.csv")
    if not finished:
        say(who.next_step(job) or resuming(job))
    measured = who.measure(result) if result else {}
    used = total_usage(who, helper)
    print_status(status, as_json, result, **measured, **(used if as_json else {}))


def answered(
    job: Job, who: Oracle, bars: Bars, finished: Callable[[], None], helper: Oracle | None = None
) -> bool:
    """Whether the job is done. Whatever stops it early says how to resume."""
    # So that `kill` too keeps the answers under way, and leaves no child behind.
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return who.run(job, _Progress(job, who, bars, finished))
    except KeyboardInterrupt:
        say(f"Interrupted. {resuming(job)}")
        raise typer.Exit(INTERRUPTED) from None
    except OracleError as error:
        raise OracleError(f"{error} {resuming(job)}") from None
    finally:
        signal.signal(signal.SIGTERM, before)
        if (used := total_usage(who, helper)).get("tokens"):
            say(
                f"This run used {used['tokens']:,} tokens ({used['prompt_tokens']:,} in, "
                f"{used['completion_tokens']:,} out) in {used['requests']:,} requests."
            )


class _Progress(Observer):
    def __init__(self, job: Job, who: Oracle, bars: Bars, finished: Callable[[], None]) -> None:
        self._job, self._who, self._bars, self._finished = job, who, bars, finished
        self._drawn = time.monotonic()

    @contextmanager
    def working(self) -> Iterator[None]:
        with self._bars.bar("Working") as self._update:
            yield

    def answered(self) -> None:
        if time.monotonic() - self._drawn < REDRAW_SECONDS:
            return
        now, tokens = self._job.status(), self._who.usage.get("tokens")
        notes = counted(now.questions, "question") + (f", {tokens:,} tokens" if tokens else "")
        notes += f", estimate {now.estimated_error:.1%} wrong" if now.estimated_error else ""
        total = now.questions + now.questions_left if now.questions_left else None
        self._update(notes, now.questions, total)
        self._drawn = time.monotonic()

    def finished(self) -> None:
        self._finished()


def resuming(job: Job) -> str:
    if job.path is None:
        return "A simulation keeps no answers. Name a job file with --job to be able to resume."
    return f"The answers are saved in {job.path}. Run the same command to resume."

"""The `diagnose` command."""

import json
import shlex
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from askless.cli.labelling import (
    LISTS,
    ORACLE_FLAGS,
    answered,
    described,
    job_beside,
    listed,
    resuming,
)
from askless.cli.oracles import oracle_named, program_named
from askless.cli.printing import reporting, say
from askless.errors import InvalidOption, JobFileError
from askless.job.opening import configuration, read_rows
from askless.lab.diagnosis import Diagnosis, checked_plot, conclude
from askless.lab.diagnosis.pilot import open_pilot
from askless.lab.diagnosis.simulation import SECONDS
from askless.oracles.column import ColumnOracle
from askless.oracles.protocol import Oracle, total_usage
from askless.store.state import State

PILOT_DONE = "The pilot is done. Ctrl-C shows the report."


def diagnose_file(
    file: Path,
    out: Path | None,
    seconds: float | None,
    job: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    asking = {name: options.pop(name) for name in options.keys() & ORACLE_FLAGS}
    if (oracle := asking["oracle"]) == "elsewhere":
        raise InvalidOption(
            "A pilot cannot be answered elsewhere, since each batch follows from the last. Label "
            "200 random rows there, and name their column with --known."
        )
    if asking["helper"] and oracle is None:
        raise InvalidOption("--helper is tried against a pilot's answers, so name an --oracle too.")
    who = None if oracle is None else oracle_named(**asking)
    helper = asking["helper"] and program_named(
        asking["helper"], None, asking["concurrency"], asking["llm_setting"]
    )
    options["instructions"] = asking["instructions"]
    column = oracle.removeprefix("column:") if oracle and who and who.is_simulation else None
    seconds = SECONDS if seconds is None else seconds
    plot, path = checked_plot(out, seconds, has_truth=bool(column)), _job_file(file, job, who)
    for name in options.keys() & LISTS:
        options[name] = listed(options[name])
    classes = options["classes"]
    options["classes"] = described(classes, options.pop("describe"))
    with reporting() as bars:
        with bars.bar(f"Reading {file.name}"):
            table = read_rows(file, configuration(path), options["encoding"], None)
        # Without a pilot, the forecast is for a real oracle, which answers equal rows alike.
        options = who.prepare(table, options) if who else options | {"reuse": True}
        if helper:
            options |= {"helper": helper, "ignore": helper.prepare(table, options).get("ignore")}
        truth = ColumnOracle(table, column, classes, None) if column else None
        with bars.bar("Preparing"):
            opened, pilot = open_pilot(table, path, keep=who is not None, **options)
        with opened:
            done = partial(say, PILOT_DONE)
            is_finished = who is None or answered(opened, who, bars, done, helper)
            with bars.bar("Diagnosing") as update:
                found = conclude(pilot, truth, seconds, plot, lambda note: update(note, 0, None))
    usage = total_usage(who, helper)
    print(json.dumps(found.to_dict() | usage, default=str) if as_json else found)
    if found.simulation:
        say(f"Wrote {plot}." if plot else "To plot the simulation, add --out diagnosis.png")
    elif not is_finished:
        say(f"The pilot is unfinished. {resuming(opened)}")
    elif not column and found.cause != "all labelled":
        targets = {"--max-error": options["max_error"], "--min-recall": options["min_recall"]}
        say(_next_step(file, path, found, {"--job": job} | targets))


def _job_file(file: Path, named: Path | None, who: Oracle | None) -> Path | None:
    """The one that `askless label` would use. Without a pilot, none is made."""
    path = named or job_beside(file)
    if who is not None:
        return named if who.is_simulation else path
    if named and not named.is_file():
        raise JobFileError(
            f"There is no job file {named}. To start one, name an --oracle; or leave --job out."
        )
    return path if named or (path.is_file() and not _has_another_goal(path)) else None


def _has_another_goal(path: Path) -> bool:
    with closing(State.existing(path)) as state:
        return state.options.kind != "label"


def _next_step(file: Path, path: Path | None, found: Diagnosis, flags: dict[str, Any]) -> str:
    """Repeats only the flags that were given: a target would replace the job's own."""
    if not found.questions:
        return "To run a pilot, add --oracle terminal (or web, llm:MODEL, command:CMD)."
    given = (str(word) for flag in flags.items() if flag[1] is not None for word in flag)
    words = shlex.join(["askless", "label", str(file), *given])
    return f"The answers are kept in {path}. To go on, with your --oracle: {words}"

"""Will active labelling help on these rows, and what would a certificate cost?"""

import os
from collections.abc import Iterable
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

import polars as pl

from askless.api import rescue
from askless.errors import InvalidData, InvalidOption
from askless.goals.pilot import Pilot
from askless.job.opening import configuration, read_rows
from askless.lab.diagnosis.pilot import open_pilot
from askless.lab.diagnosis.plot import FORMATS, draw
from askless.lab.diagnosis.report import Diagnosis
from askless.lab.diagnosis.simulation import SECONDS, Progress, simulate
from askless.lab.diagnosis.verdict import examine
from askless.oracles.column import ColumnOracle
from askless.oracles.protocol import AnyOracle, Oracle, as_oracle, run
from askless.tables.cells import column_of
from askless.tables.files import check_destination
from askless.tables.table import Table

__all__ = ["Diagnosis", "diagnose"]


def diagnose(
    data: Any,
    oracle: AnyOracle | None = None,
    *,
    truth: str | Iterable[object] | None = None,
    path: str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    seconds: float = SECONDS,
    **options: Any,
) -> Diagnosis:
    """Estimates, before the work is done, what labelling `data` would cost. Print the result.

    The evidence is a pilot of at most `budget` (200) calls of `oracle(row_id)`, any `known` labels
    or `predicted` columns, and the answers in the job file `path`. The pilot's answers are kept
    there, for `label` to resume. `max_error` or `min_recall`, and `confidence`, are those of the
    forecast, and are not saved. The other options are those of `Job`.

    `truth` is a column's name, or one label per row. It answers the pilot if there is no oracle.
    A whole job is then simulated for about `seconds` at most, and plotted in the file `out`.

    >>> import numpy as np
    >>> points = np.random.default_rng(0).normal(size=(3000, 2))
    >>> diagnose(points, lambda row: points[row, 0] > 0, budget=60).verdict
    'helps'
    """
    if oracle is not None and not (callable(oracle) or isinstance(oracle, Oracle)):
        raise TypeError(
            f"The oracle must be a function of a row id, not {type(oracle).__name__}. "
            "Give true labels as truth."
        )
    plot = checked_plot(out, seconds, has_truth=truth is not None)
    saved = configuration(None if path is None else Path(path))
    table = read_rows(data, saved, options.get("encoding"), None)
    true = None if truth is None else _truth(table, truth, options)
    if isinstance(truth, str):
        ignore = options.get("ignore") or []
        options["ignore"] = [*([ignore] if isinstance(ignore, str) else ignore), truth]
    if oracle is not None:
        oracle = as_oracle(oracle)
        options = {"oracle": oracle.identity, "instructions": oracle.instructions} | options
    elif true is not None:
        options = {"oracle": "function"} | options
    job, pilot = open_pilot(table, path, keep=oracle is not None or true is not None, **options)
    with job:
        try:
            if oracle is not None:
                run(job, oracle)
            elif true is not None:
                place = {row: at for at, row in enumerate(pilot.pool.ids)}
                run(job, lambda row: true(place[row]))
            return conclude(pilot, true, seconds, plot)
        except BaseException as error:
            if oracle is not None and pilot.state.told:
                kept = str(job.path or rescue(job))
                error.add_note(f"The pilot's answers are kept. To resume, give path={kept!r}.")
            raise


def checked_plot(
    out: str | os.PathLike[str] | None, seconds: float, *, has_truth: bool
) -> Path | None:
    """Where the plot goes. A simulation's options are checked before any question is spent."""
    if not isinstance(seconds, Real) or not seconds >= 0:
        raise InvalidOption(f"seconds is {seconds!r}, but must be 0 or more.")
    if out is not None and not (has_truth and seconds):
        raise InvalidOption(
            "out is for the plot of a simulation, which needs some seconds and every true label: "
            "--oracle column:NAME, or truth in Python."
        )
    if out is None:
        return None
    path = Path(out, "diagnosis.png") if Path(out).is_dir() else Path(out)
    check_destination(path, None, None, FORMATS)
    return path


def conclude(
    pilot: Pilot,
    truth: ColumnOracle | None,
    seconds: float,
    plot: Path | None,
    progress: Progress = lambda _: None,
) -> Diagnosis:
    """The forecast is made first, by code that is never handed the truth."""
    found = examine(pilot)
    if truth is None or not seconds:
        return found
    simulation = simulate(pilot, truth, found, seconds, progress)
    if plot is not None:
        draw(simulation, pilot.pool.table.name, plot)
    return replace(found, simulation=simulation)


def _truth(table: Table, truth: str | Iterable[object], options: dict[str, Any]) -> ColumnOracle:
    if not isinstance(truth, Iterable):
        raise InvalidOption(f"truth is {truth!r:.60}, but must name a column or list the labels.")
    cells = table.column(truth, "truth") if isinstance(truth, str) else column_of("truth", truth)
    if len(cells) != len(table):
        raise InvalidData(
            f"truth has {len(cells):,} labels, but {table.name} has {len(table):,} rows. "
            "Give one for each row, in order."
        )
    holder = table if isinstance(truth, str) else Table("truth", pl.DataFrame(cells))
    return ColumnOracle(holder, cells.name, options.get("classes"), options.get("positive"))

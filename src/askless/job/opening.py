"""Opens a job on its rows. Everything is checked before anything is written."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from askless.errors import AsklessError, InvalidData, InvalidOption, JobFileError
from askless.goals.protocol import Goal, Setting
from askless.job import reconcile
from askless.job.inheriting import inherit
from askless.schema import limits
from askless.schema.options import Options, resolve
from askless.schema.records import Configured, Record, Reread
from askless.store.journal import Journal
from askless.store.state import State
from askless.tables.loading import earlier_readings, load
from askless.tables.table import Table


def configuration(path: Path | None) -> State:
    """A job's options and its source, without the time that it takes to replay its answers."""
    state = State(None)
    with closing(Journal(path)) as journal:
        for record in journal.read(Configured):
            state.apply(record)
    return state


def read_rows(data: Any, state: State, encoding: str | None, scheduler: str | None) -> Table:
    """In the job's encoding. A file that is now refused stays readable for a job begun on it."""
    encoding = encoding or state.options.encoding
    try:
        return load(data, scheduler, encoding=encoding)
    except InvalidData:
        if state.predates_tasks and isinstance(data, str | Path):
            for table in earlier_readings(Table(str(data), pl.DataFrame(), path=Path(data))):
                return table
        raise


def _by_field(options: Options, table: Table) -> Options:
    """The name of a nested JSON object stands for all its fields."""
    features, ignore = map(table.fields, (options.features, options.ignore))
    return replace(options, features=features, ignore=ignore)


@dataclass(frozen=True)
class Opening:
    """The arguments of `Job`. `given` holds those that are options."""

    state: State
    make_goal: Callable[[Setting], Goal]
    data: Any
    given: dict[str, Any]
    model: Any
    scheduler: str | None
    request: reconcile.Request
    start_from: Path | None

    def goal(self) -> Goal:
        table = read_rows(self.data, self.state, self.given["encoding"], self.scheduler)
        inherited = self._inherit(table)
        try:
            goal, records = self._on(table)
        except (JobFileError, InvalidOption):
            if not self.state.predates_tasks or not (found := next(self._earlier(table), None)):
                raise
            goal, records = found
        with ExitStack() as stack:
            stack.enter_context(closing(goal))
            self.state.journal.check_writable()
            self.state.record(*records, applied=inherited)
            stack.pop_all()
        return goal

    def _inherit(self, table: Table) -> list[Record]:
        """The same call resumes a job that started from another, which need no longer exist."""
        if self.start_from is None or self.state.inherited is not None:
            return []
        if len(self.state):
            raise InvalidOption(
                f"{self.state.path} has begun already, so it cannot start from {self.start_from}. "
                "Name a new job file for the new rows."
            )
        records, given = inherit(self.start_from, self.given, table.frame.columns)
        self.given.update(given)
        for record in records:
            self.state.apply(record)
        return records

    def _made(self, table: Table) -> Goal:
        state = self.state
        saved = _by_field(state.options, table) if len(state) else None
        if saved is not None and saved.ignore and state.predates_tasks:
            # An ignored column stays so, even if version 0.1 read its name in another encoding.
            meant = {
                name.encode("cp1252", "replace").decode(errors="replace") for name in saved.ignore
            }
            saved = replace(saved, ignore=[*saved.ignore, *sorted(meant.difference(saved.ignore))])
        options = _by_field(resolve(self.given, saved, table.frame.columns), table)
        limits.check_classes(dict.fromkeys(options.classes or []), "classes")
        settled = [*state.classes.labels, *(options.classes or [])]
        table = replace(table, spellings=table.spellings.after(settled))
        cache = state.path and state.path.with_name(state.path.name + "-cache")
        setting = Setting(state, options, table, self.data, self.model, cache, self.scheduler)
        return self.make_goal(setting)

    def _on(self, table: Table) -> tuple[Goal, list[Record]]:
        goal = self._made(table)
        try:
            records = list(reconcile.changes(self.state, goal.pool, goal.options, self.request))
            return goal, goal.open(records)
        except BaseException:
            goal.close()
            raise

    def _earlier(self, table: Table) -> Iterator[tuple[Goal, list[Record]]]:
        """The job on its file as version 0.1 read it, which may be other text or other rows."""
        state = self.state
        for earlier in earlier_readings(table):
            try:
                goal, records = self._on(earlier)
            except AsklessError:
                continue
            if table.lines is not None and np.array_equal(table.lines, earlier.lines):  # type: ignore[arg-type]
                # The rows are the same ones, so from here on they go by their right text.
                before = Reread(state.ids if isinstance(state.ids, list) else None, state.contents)
                with suppress(AsklessError), closing(self._made(table)) as anew:
                    positions = goal.pool.positions[: len(state)]
                    ids = [anew.pool.ids[position] for position in positions.tolist()]
                    contents = anew.pool.align([], state.contents[:0], state.columns)[positions]
                    state.apply(reread := Reread(ids, contents))
                    mended, records = self._on(table)
                    goal.close()
                    yield mended, [reread, *records]
                state.apply(before)
            yield goal, records

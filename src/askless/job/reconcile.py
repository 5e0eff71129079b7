"""What opening a job on some rows adds to its journal: options, rows, labels and votes."""

import logging
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from askless.base.arrays import Ints
from askless.base.text import counted
from askless.errors import InvalidData, InvalidOption, JobFileError
from askless.job import task
from askless.pool.labels import read_labels
from askless.pool.pool import Pool
from askless.pool.predicted import predicted_classes
from askless.pool.stray_lines import refuse_strays
from askless.pool.votes import read_votes
from askless.schema.labels import loosely, same_class
from askless.schema.options import Options
from askless.schema.questions import SKIPPED, UNKNOWN, Label
from askless.schema.records import (
    Configured,
    Foreseen,
    Imported,
    Moved,
    Proposed,
    Record,
    Reopened,
    RowsAdded,
    Voted,
)
from askless.store.answers import ASKED, COPIED
from askless.store.state import State

log = logging.getLogger("askless")

#: How R, pandas and SQL write a missing value.
NO_VALUE = ("NA", "N/A", "NaN", "nan", "<NA>", "None", "NULL", "null")


@dataclass(frozen=True)
class Request:
    """The arguments of `Job` that apply to this opening alone."""

    votes: Any = None
    same_task: bool = False
    retry_skipped: bool = False
    read_only: bool = False


def changes(state: State, pool: Pool, options: Options, request: Request) -> Iterator[Record]:
    """Aligns the pool with the job's rows. Opening twice on the same input changes nothing."""
    is_new = len(state) == 0
    columns = _identifying(pool, options) if is_new else state.columns
    contents = pool.align(state.ids, state.contents, columns)
    if request.read_only and len(contents):
        log.warning("%s of the rows are not in the job, and get no label.", f"{len(contents):,}")
        pool.keep(len(state))
    pool.reuse = _may_reuse(state, pool, options)
    if pool.confusable is not None:
        _refuse_confusion(state, pool, pool.confusable)
        yield Moved([pool.id_of(row) for row in range(len(state))])
    if not (request.read_only and state.options.shown):  # else they were checked on these columns
        yield from _unshared(state, pool)
    if request.read_only:
        return
    options = task.with_task(state, options, pool.visible)
    reopened = list(task.check_task(state, options, same_task=request.same_task))
    if state.claims and options.confidence > state.options.confidence:
        log.warning(
            "This job's earlier audit still counts against its confidence, which cannot rise. "
            "To raise it, start another job file, with these answers as known labels."
        )
    source = _source(state, pool)
    if is_new or options != state.options or source != state.source:
        yield Configured(asdict(options), source)
    yield from reopened
    if len(contents):
        if pool.table.grid is not None:
            refuse_strays(pool.table.grid, pool.positions[len(state) :], pool.table.name)
        yield RowsAdded(columns, contents, _new_ids(pool, len(state)))
    if request.retry_skipped and not reopened:
        yield from _retried(state, options.budget)
    yield from _imports(state, pool, options, request.votes)


def _may_reuse(state: State, pool: Pool, options: Options) -> bool:
    """An array's row is shown with its position, so its copies share only if the user says so."""
    if pool.table.matrix is not None and options.kind != "pick":
        return bool(options.reuse)
    has_shared = options.oracle is None and bool((state.sheet.origins == COPIED).any())
    is_wanted = options.sees_only_cells or has_shared if options.reuse is None else options.reuse
    return is_wanted and pool.is_shown_apart  # else rows are shown by id


def _unshared(state: State, pool: Pool) -> Iterator[Record]:
    """Rows share an answer only while the oracle is shown exactly the same of them."""
    rows, sources = state.sheet.shared().T
    if len(rows) and len(apart := rows[pool.twins[rows] != pool.twins[sources]]):
        log.warning(
            "%s shared the answer of a row that no longer looks the same, and will not keep it.",
            counted(len(apart), "row"),
        )
        yield Reopened(apart)


def _source(state: State, pool: Pool) -> str | None:
    if state.path is None or pool.table.path is None:
        return state.source
    rows, folder = pool.table.path.resolve(), state.path.resolve().parent
    # On Windows, no relative path leads to another drive.
    return os.path.relpath(rows, folder) if rows.anchor == folder.anchor else str(rows)


def _retried(state: State, budget: int | None) -> Iterator[Record]:
    if len(rows := np.flatnonzero((state.answers == SKIPPED) & (state.sheet.origins == ASKED))):
        if budget is not None and budget < state.told + len(rows):
            raise InvalidOption(
                f"Asking {counted(len(rows), 'skipped row')} again takes a budget of "
                f"{state.told + len(rows):,}, and it is {budget:,}. Raise it."
            )
        yield Reopened(rows)
        yield Proposed([[row] for row in rows.tolist()], "retry")


def _imports(state: State, pool: Pool, options: Options, votes: Any) -> Iterator[Record]:
    foreseen = predicted_classes(pool.table, options)
    if options.known is not None:
        is_pick = options.is_free_text
        labels = read_labels(pool.table, options.known, "known", options.classes, is_pick=is_pick)
        changed = {
            row: label
            for row, position in enumerate(pool.positions.tolist())
            if (label := labels[position]) is not None and label != state.imported.get(row)
        }
        if changed:
            _refuse_unlisted(state, pool, options, changed, foreseen)
            yield Imported(np.array(list(changed)), list(changed.values()))
    codes = {state.classes.merged.get(code, code) for code in state.foreseen}
    listed = set(map(state.classes.find, state.options.classes or [])) - {None}
    if new := [label for label in foreseen if state.classes.find(label) not in codes | listed]:
        yield Foreseen(new)
    if votes is not None:
        cast = Counter(read_votes(votes, [pool.id_of(row) for row in range(len(pool))]))
        if fresh := cast - Counter(map(tuple, state.sheet.votes.tolist())):
            yield Voted(np.array(list(fresh.elements())))


def _refuse_unlisted(
    state: State, pool: Pool, options: Options, known: dict[int, Label], predicted: list[Label]
) -> None:
    """Given labels are taken as true, so a word for "missing" must not pass for a class."""
    listed, on_offer = options.classes or [], set(state.offered())
    for label, row in {label: row for row, label in reversed(known.items())}.items():
        if state.classes.find(label) in on_offer or any(same_class(label, c) for c in listed):
            continue
        if len(listed) > 1 or (
            label in NO_VALUE and label not in predicted and not options.is_free_text
        ):
            where = f"{pool.table.place(int(pool.positions[row]))}, column {options.known!r}"
            raise InvalidData(
                f"{where}: {label!r:.60} is not among the classes. If it means that the label is "
                "not known, empty those cells. If it is a class, list it in classes."
            )


def _identifying(pool: Pool, options: Options) -> list[str]:
    """Where predictions are all that a row holds, only they can show that it has moved."""
    if pool.content or options.id is not None:
        return pool.content
    return [*(options.predicted or []), *filter(None, [options.scores])]


def _refuse_confusion(state: State, pool: Pool, kinds: Ints) -> None:
    """Equal rows can have different labels, so those that the job has told apart must not swap."""
    marks = np.full(len(pool), UNKNOWN)
    for block in state.frozen:
        marks[block.rows] = block.labels
    named = [row for rows in state.sheet.questions for row in rows]
    touched = np.union1d(np.flatnonzero(state.sheet.origins), named).astype(int)
    marks[touched] = UNKNOWN - 1 - touched
    if pool.reuse:  # the oracle sees equal rows alike, so only answers that differ tell them apart
        marks = np.pad(state.answers, (0, len(pool) - len(state)), constant_values=UNKNOWN)
        kinds = np.where(marks == UNKNOWN, -1, kinds)
    distinct = np.unique(np.column_stack([kinds, marks])[kinds >= 0], axis=0)[:, 0]
    if len(mixed := distinct[1:][distinct[1:] == distinct[:-1]]):
        first, second = pool.positions[kinds == mixed[0]][:2].tolist()
        raise JobFileError(
            f"The rows have moved since the job began, and some are equal, such as "
            f"{pool.table.place(first)} and {pool.table.place(second)}. An answer could land on "
            "the wrong one. Restore the order, with new rows at the end."
        )


def _new_ids(pool: Pool, start: int) -> list[Any] | None:
    """None where the ids are just the row numbers."""
    positions = pool.positions[start:]
    if isinstance(pool.ids, range) and (positions == np.arange(start, len(pool))).all():
        return None
    return [pool.ids[position] for position in positions.tolist()]


def check_positive(state: State) -> None:
    """Refuses to go on with a positive class that is a guess, or that can never appear."""
    options, classes = state.options, state.classes
    if not (options.assume or options.compare or options.min_recall or len(state.sheet.votes)):
        return
    live = [
        classes.labels[c] for c in np.flatnonzero(np.bincount(state.answers[state.answers >= 0]))
    ]
    known = [*(options.classes or []), *live]
    two_sided = {
        "compare": options.compare,
        "votes": len(state.sheet.votes) > 0,
        # The other shapes are their own complements, so either class will do.
        f"assume={options.assume!r}": options.assume in ("interval", "box"),
    }
    if options.positive is not None:
        alike = [label for label in live if loosely(str(label)) == loosely(str(options.positive))]
        if alike and state.positive not in map(classes.find, live):
            raise InvalidOption(
                f"positive is {options.positive!r}, but the answers say {alike[0]!r}. Spell it so."
            )
        is_complete = options.classes or (options.assume and len(live) > 1)
        if state.positive == UNKNOWN and is_complete:
            raise InvalidOption(
                f"positive is {options.positive!r}, which is not among the classes {known}."
            )
        return
    signs = {classes.find(sign) for sign in (-1, 0, 1)}
    need = next((name for name, applies in two_sided.items() if applies), None)
    if all(classes.find(label) in signs for label in known):
        need = None
    if options.min_recall is not None and state.positive == UNKNOWN and classes.has_names():
        need = "min_recall"
    if need:
        raise InvalidOption(f"{need} needs positive: which class counts, of those like {known}?")

"""A job has one task: who is asked, what they are told and shown, and which classes they have.

Answers to one task say nothing about another, so a certificate would be about neither.
"""

import logging
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from askless.base.text import some
from askless.errors import InvalidOption
from askless.schema.labels import same_class
from askless.schema.options import PEOPLE, Options
from askless.schema.questions import ALONE, Label
from askless.schema.records import Record, Reopened
from askless.store.answers import ASKED
from askless.store.state import State

log = logging.getLogger("askless")

PROGRAMS = ("llm:", "command:")
WAYS_OUT = (
    "For another task, name another job file (--job, or path). If the answers so far still hold, "
    "add --same-task (same_task=True)."
)


def with_task(state: State, options: Options, shown: list[str]) -> Options:
    """Completes the options with what follows from who answers."""
    if options.oracle == PEOPLE and options.kind == "label" and not state.claims:
        options = replace(options, opinions=options.opinions or 2)
    return replace(options, shown=shown if options.sees_only_cells else None)


def check_task(state: State, options: Options, *, same_task: bool) -> Iterator[Record]:
    """Refuses another task, and reopens the answers if there is a class that they could not be."""
    _refuse_merged_classes(state, options)
    if not (state.undoable or state.stale):
        return
    _refuse_dropped_classes(state, options)
    if same_task:
        return
    # A split is the user's word that the task changes in that class alone.
    if change := next(_changes(state, options, is_split=state.is_just_split), None):
        raise InvalidOption(f"{change} {WAYS_OUT}")
    on_offer = set(state.offered())
    added = [c for c in options.classes or [] if state.classes.find(c) not in on_offer]
    added = [c for c in added if c not in (state.options.classes or [])]
    # Right after a split they are its parts, which a labelling job's answers must confirm.
    if added and not (state.is_just_split and options.kind == "label"):
        log.warning(
            "The class %s was not on offer for the answers so far. They still train the models, "
            "but a new audit checks them like predictions.",
            some(list(map(repr, added))),
        )
        yield Reopened(np.flatnonzero(state.sheet.origins == ASKED), added=added)


def _changes(state: State, new: Options, *, is_split: bool) -> Iterator[str]:
    old = state.options
    if is_split:
        old = replace(old, instructions=new.instructions, classes=None)
    is_refined = is_split and _program(old.oracle) == _program(new.oracle)
    if new.oracle is not None and not is_refined and (before := _other_oracle(state, new.oracle)):
        yield (
            f"This job's answers are those of {before}, and its certificate cannot also be about "
            f"{new.oracle}. To use one as a cheap guide for the other, start a job with --helper."
        )
    # A job that has never named its oracle has not recorded any instructions either.
    if (old.oracle or old.instructions) and _words(new.instructions) != _words(old.instructions):
        told = (
            f"the instructions {old.instructions!r:.200}" if old.instructions else "no instructions"
        )
        yield f"This job's answers were given under {told}."
    described = [label for label in old.classes or [] if label in (new.classes or [])]
    if changed := [c for c in described if old.description(c) != new.description(c)]:
        yield f"This job's answers were given under another description of {changed[0]!r}."
    if old.shown is not None and new.shown is not None and set(old.shown) != set(new.shown):
        more = [name for name in new.shown if name not in old.shown]
        fewer = [name for name in old.shown if name not in new.shown]
        yield (
            f"The oracle would now see {some(more)}, unlike before; ignore would hide that."
            if more
            else f"The oracle has seen {some(fewer)} so far, and would no longer."
        )
    is_compared = (state.sheet.log()[:, 1] != ALONE).any()
    if is_compared and state.under(positive=new.positive).positive != state.positive:
        yield f"This job's comparisons are about the class {old.positive!r}, not {new.positive!r}."


def _program(oracle: str | None) -> str:
    """The oracle but for a command's arguments, or the column that a simulation reads."""
    return "column" if (oracle or "").startswith("column:") else (oracle or "").partition("#")[0]


def _words(text: str | None) -> list[str]:
    return (text or "").split()


def _other_oracle(state: State, oracle: str) -> str | None:
    """Who has answered so far, unless it may be this oracle. Programs have always signed."""
    if state.options.oracle is not None:
        return None if oracle == state.options.oracle else state.options.oracle
    names = {change.by or "" for change in state.undoable}
    programs = sorted(name for name in names if name.startswith(PROGRAMS))
    if oracle.startswith(PROGRAMS):
        is_same = oracle in programs or oracle.rpartition("#")[0] in programs
    else:
        is_same = len(programs) < len(names)
    return None if is_same else " and ".join(programs) or "another oracle"


def _refuse_dropped_classes(state: State, options: Options) -> None:
    """A class that the oracle brought need not be listed, unless the list is new."""
    old, find = state.options.classes, state.classes.find
    if options.classes is None or options.classes == old:
        return
    answered = set(np.unique(state.answers[state.answers >= 0]).tolist())
    needed = answered if old is None else answered.intersection(map(find, old))
    if dropped := sorted(needed.difference(map(find, options.classes))):
        names = some([repr(state.classes.labels[code]) for code in dropped])
        raise InvalidOption(
            f"This job has answers of the class {names}, which classes leaves out. List it too, "
            "or rename, merge or split it with askless classes. For another task, name another "
            "job file (--job, or path)."
        )


def _refuse_merged_classes(state: State, options: Options) -> None:
    """The list that a job had before a merge still serves. A new one would mean two classes."""
    names: dict[int | None, Label] = {}
    for label in options.classes or []:
        other = names.setdefault(code := state.classes.find(label), label)
        is_new = not {label, other} <= set(state.options.classes or [])
        if code is not None and is_new and not same_class(label, other):
            raise InvalidOption(
                f"classes lists {other!r} and {label!r}, which have become the one class "
                f"{state.classes.labels[code]!r}. List only that, or first part them again with "
                "askless classes --split in the job that merged them."
            )

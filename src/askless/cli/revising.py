"""The `classes` and `disagreements` commands."""

import json
import shlex
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

import typer

from askless.base.display import summary_of
from askless.base.text import counted, printable
from askless.cli.exporting import reopened
from askless.cli.names import own_name
from askless.cli.printing import print_status, reporting, say
from askless.errors import InvalidOption
from askless.job.job import Job
from askless.oracles.render import plain
from askless.results.status import Status, status
from askless.schema.labels import class_named
from askless.schema.questions import Disagreement, Label
from askless.store.state import State

#: Renamings are signed with this, so that --undo can never take back someone's answer.
SIGNATURE = "askless classes"


def change_classes(
    path: Path,
    data: Path | None,
    renames: dict[str, str],
    splits: list[str],
    *,
    undo: bool,
    yes: bool,
    as_json: bool,
) -> None:
    if not (renames or splits or undo):
        with closing(State.existing(path)) as state:
            _print_classes(status(state), as_json)
        return

    if passed_on := next(
        (new for old, new in renames.items() if new != old and new in renames), None
    ):
        raise InvalidOption(
            f"{passed_on!r} is both an old and a new name, which would merge classes. Rename one "
            "at a time; to swap two, go through a spare name."
        )

    merges: dict[str, str] = {}

    def change(job: Job) -> int:
        """Returns the questions that the splits are likely to add."""
        if undo and not job.undo(by=SIGNATURE):
            raise InvalidOption(
                "There is no --rename to take back. To take back a split, merge its parts."
            )
        for old, new in renames.items():
            before = len(job.classes)
            job.rename(old, new, by=SIGNATURE)
            if len(job.classes) < before:
                merges[old] = new
        cost = sum(map(job.split_cost, splits))
        for label in splits:
            job.split(label)
        return cost

    # A rehearsal in memory, so that one bad name leaves the file as it was.
    with reopened(path, data, read_only=True) as job:
        cost = change(job)
    if splits:
        say(f"Forecast: the split costs about {counted(cost, 'more question')}, and a new audit.")
        if sys.stdin.isatty() and not yes and not typer.confirm("Split?", err=True):
            say("Nothing was changed.")
            return
    with reporting(), reopened(path, data) as job:
        change(job)
        _print_classes(job.status(), as_json)
    for old, new in merges.items():
        say(f"{new!r} was a class already, so {old!r} is merged into it.")
    if splits:
        say("Run your label command again, with the new classes in place of the split one.")
    elif renames:
        say(f"To take the last renaming back: askless classes {shlex.quote(str(path))} --undo")


def _print_classes(now: Status, as_json: bool) -> None:
    for label, count in {} if as_json else now.classes.items():
        print(printable(f"{label}: {counted(count, 'row')} answered"))
    print_status(now, as_json)


def review_disagreements(
    path: Path, data: Path | None, rulings: dict[str, str], name: str | None, *, as_json: bool
) -> None:
    with reopened(path, data, read_only=not rulings) as job:
        if checked := [_ruling(job, *ruling) for ruling in rulings.items()]:
            by = own_name(name)
            for question, label in checked:
                job.settle(question, label, by=by)
            say(f"Settled {counted(len(checked), 'row')}. Run your label command again to go on.")
        found, now = [_described(job, each) for each in job.disagreements()], job.status()
    if as_json:
        print(json.dumps(now.as_json() | {"disagreements": found}, default=str))
        return
    for each in found:
        answers = "; ".join(f"{a['by'] or 'someone'}: {a['label']}" for a in each["answers"])
        print(printable(f"Question {each['question']}, {each['row']}: {each['summary']}"))
        print(printable(f"    {answers}. For now: {each['label']}."))
    print(f"{counted(len(found), 'disagreement')}.")
    if found:
        say(f"To decide: askless disagreements {shlex.quote(str(path))} --settle QUESTION=CLASS")


def _ruling(job: Job, number: str, text: str) -> tuple[int, Label]:
    if not number.isdecimal() or len(job.question(int(number)).rows) != 1:
        raise InvalidOption(f"--settle needs the number of a listed question, not {number!r}.")
    if (label := class_named(text, job.classes)) is None:
        raise InvalidOption(f"This job has no class {text!r}. askless classes lists them.")
    return int(number), label


def _described(job: Job, found: Disagreement) -> dict[str, Any]:
    (cells,) = job.show(found.question)
    return {
        "question": found.question.id,
        "row": job.reference(found.question),
        "summary": summary_of(cells, job.options.id),
        "cells": plain(cells),
        "answers": [{"by": answer.by, "label": answer.value} for answer in found.answers],
        "label": found.label,
    }

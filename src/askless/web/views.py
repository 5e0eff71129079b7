"""A job's questions, answers and progress, as the page is sent them.

A choice is `{"class": text}` for a class that exists, a new class's name, a comparison's verdict,
or null for a skip. Classes travel as text, since JavaScript would blur 1, 1.0 and large integers.
"""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from askless.base.display import cell_text, summary_of
from askless.base.text import printable
from askless.errors import InvalidAnswer
from askless.goals.summary import Listing
from askless.job.job import Job
from askless.oracles.offer import offer
from askless.oracles.render import comparing
from askless.report import people
from askless.report.outcome import Outcome
from askless.results import overview
from askless.results.status import Status
from askless.schema.limits import TYPED_NAME
from askless.schema.questions import Answer, Disagreement, Label, Question

Json = dict[str, Any]

LONGEST_CELL = 200_000
LISTED_DISAGREEMENTS = 100
VERDICTS: dict[Label | None, str] = {True: "A", False: "B", None: "Can't tell"}


def question(job: Job, asked: Question, status: Status) -> Json:
    rows = [
        [
            {
                "column": column,
                "name": printable(column),
                "text": None if value is None else cell_text(value, LONGEST_CELL),
                "image": column in images,
                "id": column == job.options.id,
            }
            for column, value in cells.items()
        ]
        for cells, images in zip(job.show(asked), job.images(asked), strict=True)
    ]
    unreadable = [printable(Path(file).name) for file in job.unreadable(asked)]
    view = {"id": asked.id, "rows": rows, "unreadable": unreadable}
    if len(rows) == 2:
        verdicts = [
            {"choice": verdict, "name": name, "key": str(key)}
            for key, (verdict, name) in enumerate(VERDICTS.items(), start=1)
        ]
        return view | {
            "prompt": printable(comparing(job.options)),
            "listed": verdicts,
            "classes": [],
        }
    offered = offer(job, asked, status)
    listed = zip(offered.keys, described(job, offered.keys.values()), strict=True)
    return view | {
        "listed": [each | {"key": key} for key, each in listed],
        "classes": described(job, offered.classes),
        "typing": offered.typing,
        "declared": len(job.options.classes or []) > 1,
    }


def described(job: Job, labels: Iterable[Label]) -> list[Json]:
    descriptions = job.descriptions
    return [
        {
            "choice": {"class": str(label)},
            "name": printable(label),
            "description": printable(descriptions.get(label, "")),
        }
        for label in labels
    ]


def class_of(job: Job, choice: object) -> Label:
    for label in job.classes:
        if choice == {"class": str(label)}:
            return label
    raise InvalidAnswer("That class is gone: it has been renamed or merged meanwhile.")


def value_of(job: Job, asked: Question, choice: object) -> Label | None:
    """The answer that the page's choice stands for."""
    if choice is None or (len(asked.rows) == 2 and isinstance(choice, bool)):
        return choice
    if len(asked.rows) == 1 and isinstance(choice, dict):
        return class_of(job, choice)
    if len(asked.rows) == 1 and isinstance(choice, str):
        return checked_name(choice, "A class")
    raise InvalidAnswer(f"{choice!r:.60} does not answer question {asked.id}. Reload the page.")


def checked_name(text: str, whose: str) -> str:
    name = " ".join(text.split())
    if not 0 < len(name) <= TYPED_NAME or printable(name).encode(errors="replace").decode() != name:
        raise InvalidAnswer(
            f"{whose} needs a name of 1 to {TYPED_NAME} printable characters, not {text!r:.60}."
        )
    return name


def said(answer: Answer) -> str:
    if len(answer.question.rows) == 2:
        return VERDICTS[answer.value]
    return "Skipped" if answer.value is None else printable(answer.value)


def entry(job: Job, answer: Answer) -> Json:
    """A line of the history."""
    asked = answer.question
    return {
        "id": asked.id,
        "summaries": [summary_of(cells, job.options.id) for cells in job.show(asked)],
        "images": [next(iter(images), None) for images in job.images(asked)],
        "said": said(answer),
        "skipped": answer.value is None,
        "by": answer.by and printable(answer.by),
    }


def progress(job: Job, status: Status) -> Json:
    """It names no leading model and no measured share, which the person might then favour."""
    return {
        "rows": status.rows,
        "answered": status.answered,
        "left": status.questions_left,
        "estimate": None if status.screening else _estimate(job, status),
        "screening": _screening(status),
        "helper": status.about_helper(),
        "alpha": people.alpha(status),
        "caveats": list(map(printable, status.caveats())),
    }


def _estimate(job: Job, status: Status) -> Json | None:
    curve = overview.thinned(job.curve())
    if status.estimated_error is not None:
        figure = {"share": status.estimated_error, "range": status.error_range}
        return figure | {"of": "of labels wrong", "curve": curve, "target": job.options.max_error}
    if status.choice() and status.leaderboard:
        chance = 1 - status.leaderboard[0].chance
        return {"share": chance, "of": "that another model beats the leader", "curve": curve}
    return None


def _screening(status: Status) -> Json | None:
    if (screening := status.screening) is None:
        return None
    return {
        "found": screening.found,
        "unread": screening.unread,
        "recall": screening.recall,
        "range": None if screening.low is None else (screening.low, screening.high),
        "curve": overview.thinned(screening.curve),
    }


def ending(job: Job) -> Json:
    outcome = Outcome.of(job.result().as_shown())
    listing = outcome.listing and table(outcome.listing)
    return asdict(outcome) | {"listing": listing, "disagreements": len(job.disagreements())}


def agreement(job: Job, disagreements: list[Disagreement]) -> Json:
    def line(each: Disagreement) -> Json:
        answers = (
            said(one) + (f" ({printable(one.by)})" if one.by else "") for one in each.answers
        )
        return entry(job, Answer(each.question, each.label, None)) | {"said": " · ".join(answers)}

    status = job.status()
    return {
        "alpha": people.alpha(status),
        "tables": list(map(table, people.tables(status))),
        "disagreements": list(map(line, disagreements[:LISTED_DISAGREEMENTS])),
        "total": len(disagreements),
    }


def table(listing: Listing) -> Json:
    rows = [list(map(printable, row)) for row in listing.rows]
    return asdict(listing) | {"rows": rows}

"""A job's questions, answers and progress, as the page is sent them.

The page names a class by its place in `job.classes`, since JavaScript would blur 1, 1.0 and large
whole numbers. So a choice is such a place, a new class's name, a verdict, or null for a skip.
"""

from pathlib import Path
from typing import Any

from askless.base.display import cell_text, summary_of
from askless.base.text import printable
from askless.errors import InvalidAnswer
from askless.goals.pick.leaderboard import HEADER
from askless.job.job import Job
from askless.oracles.offer import offer
from askless.oracles.render import comparing
from askless.results import overview
from askless.results.status import Status
from askless.schema.limits import TYPED_NAME
from askless.schema.questions import Answer, Label, Question

Json = dict[str, Any]

LONGEST_CELL = 200_000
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
    offered, places = offer(job, asked, status), {c: at for at, c in enumerate(job.classes)}

    def described(label: Label) -> Json:
        return {"choice": places[label], "name": printable(label)}

    return view | {
        "listed": [described(label) | {"key": key} for key, label in offered.keys.items()],
        "classes": [described(label) for label in offered.classes],
        "typing": offered.typing,
        "declared": len(job.options.classes or []) > 1,
    }


def value_of(job: Job, asked: Question, choice: object) -> Label | None:
    """The answer that the page's choice stands for."""
    if choice is None or (len(asked.rows) == 2 and isinstance(choice, bool)):
        return choice
    if len(asked.rows) == 1 and type(choice) is int and 0 <= choice < len(job.classes):
        return job.classes[choice]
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


def mark(answer: Answer) -> str:
    """Names the answer that a correction means to replace."""
    return repr(answer.value)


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
        "mark": mark(answer),
    }


def progress(job: Job, status: Status) -> Json:
    """Which model leads a pick stays unsaid, since the person might begin to favour it."""
    return {
        "rows": status.rows,
        "questions": status.questions,
        "left": status.questions_left,
        "error": status.estimated_error,
        "isPick": job.options.models is not None,
        "target": job.options.max_error,
        "curve": overview.thinned(job.curve()),
    }


def ending(job: Job) -> Json:
    status = job.status()
    rule, board = job.result().rule if job.options.assume else None, status.board()
    return {
        "certificate": status.certificate and printable(status.certificate),
        "notes": overview.remarks(status),
        "rule": rule and printable(rule),
        "board": board
        and {
            "caption": overview.BOARD_CAPTION,
            "header": HEADER,
            "rows": board.cells(),
        },
    }

"""Writes a job's open questions to a file."""

import logging
import os
from pathlib import Path

from askless.errors import InvalidData, InvalidOption
from askless.exchange import sheets, studio
from askless.exchange.forms import (
    ANSWER,
    CANNOT_TELL,
    GUIDANCE,
    KEY,
    ROW,
    TASK,
    Form,
    keyed_questions,
    plainly,
    take_over,
)
from askless.exchange.reading import Review
from askless.job.job import Job
from askless.oracles import render
from askless.oracles.protocol import checked_count
from askless.oracles.view import SIDES, View
from askless.schema import limits
from askless.schema.questions import Question
from askless.tables import files

log = logging.getLogger("askless")

# A round of learning is this share of the answers so far, or of those to come if they are fewer.
# Larger rounds teach less per question, and overshoot the moment at which the audit could begin.
ROUND_SHARE, LEAST_ROUND = 1 / 3, 20
FORMATS = (".csv", ".tsv", ".xlsx", ".json")
OUR_COLUMNS = (KEY, ANSWER, TASK, ROW, GUIDANCE, sheets.NEW_CLASS)


def write_questions(
    job: Job, path: str | os.PathLike[str], count: int | None = None, *, to: str | None = None
) -> int:
    """Writes the open questions, and returns how many. With 0 the job is done and no file is made.

    The name ends in .csv, .tsv, .xlsx, or .json for Label Studio, whose labelling config goes
    beside it. Rounds grow with the job, from 20 questions; `count` sets another size and limit.
    Second opinions on the answers of `to` are left for someone else, if there are other questions.
    """
    path = Path(path)
    _check_destination(job, path)
    take_over(job)
    if not (waiting := _waiting(job, count, to)):
        return 0
    view = View.of(job)
    forms = [_form(view, key, waiting[key]) for key in sorted(waiting)]
    try:
        with files.replacing(path) as draft:
            if path.suffix.lower() == ".json":
                tasks, config = studio.tasks_and_config(
                    forms, view.guidance(), is_closed=view.is_closed, compares=job.options.compare
                )
                draft.write_text("[" + ",\n".join(tasks) + "]\n", encoding="utf-8")
                forms = forms[: len(tasks)]
                with files.replacing(studio.config_path(path)) as beside:
                    beside.write_text(config, encoding="utf-8")
            elif path.suffix.lower() == ".xlsx":
                sheets.write_xlsx(forms, view.guidance(), draft)
            else:
                sheets.write_csv(forms, view.guidance(), draft, job.table.separator)
    except OSError as error:
        raise InvalidOption(f"{path} cannot be written: {error.strerror}.") from error
    return len(forms)


def _waiting(job: Job, count: int | None, to: str | None) -> dict[str, Question]:
    """`ask` holds back a row's copies until it is answered, which here would cost a round each."""
    status = job.status()
    usual = ROUND_SHARE * min(status.questions, status.questions_left or status.questions)
    size = max(LEAST_ROUND, int(usual)) if count is None else count
    if not job.ask(checked_count("count", size, limits.SHEET_ROWS)):
        return {}
    numbers = set(job.goal.view().open)
    others = {number for number in numbers if to is None or to not in job.answered_by(number)}
    if not others:
        log.warning("Only second opinions on the answers of %s are left.", to)
    numbers = others or numbers
    waiting = [(key, asked) for key, asked in keyed_questions(job).items() if asked.id in numbers]
    room = None if status.budget is None else max(1, status.budget - status.questions)
    return dict(waiting[:room][:count])


def _form(view: View, key: str, question: Question) -> Form:
    rows = []
    for row, cells in zip(question.rows, view.show(question), strict=True):
        is_named = view.options.id not in [*cells, *(view.options.ignore or [])]
        named = {ROW: render.plain(row)} if is_named else {}
        own = {name + "_" * (plainly(name) in OUR_COLUMNS): cell for name, cell in cells.items()}
        rows.append(named | render.plain(own))
    rows = view.in_shown_order(question, rows)
    images = view.in_shown_order(question, view.images(question))
    if len(rows) == 1:
        return Form(key, "", [*map(str, view.classes), CANNOT_TELL], rows, images)
    return Form(key, render.comparing(view.options), list(map(str, SIDES)), rows, images)


def _check_destination(job: Job, path: Path) -> None:
    """Only this job's own questions are replaced, and only once their answers are recorded."""
    if path.suffix.lower() not in FORMATS:
        raise InvalidOption(
            f"{path}: the name must end in .csv, .tsv, .xlsx, or .json for Label Studio."
        )
    files.refuse_overwriting(path, job.table.path, job.path)
    if not path.is_file() or not path.stat().st_size:
        return
    try:
        review = Review(job, path)
    except InvalidData:
        raise InvalidOption(
            f"{path} exists and is not a file of this job's questions. Choose another name."
        ) from None
    if review.has_news():
        raise InvalidOption(
            f"{path} holds answers that the job has not recorded. Read them in first, with askless "
            "answers, or choose another name."
        )

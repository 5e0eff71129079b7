"""What a person is offered under a question, in the terminal or on the page."""

from dataclasses import dataclass

from askless.job.job import Job
from askless.oracles.menu import DIGITS, keys_for
from askless.results.status import Status
from askless.schema.questions import Label, Question

LISTED = 9


@dataclass(frozen=True)
class Offer:
    """`keys` lists some of `classes`, none as a favourite. With `typing`, letters search them."""

    keys: dict[str, Label]
    classes: list[Label]
    typing: bool


def offer(job: Job, question: Question, status: Status) -> Offer:
    classes, declared = list(status.classes), job.options.classes or []
    if len(job.classes) <= len(DIGITS):
        # Keys follow every class that there ever was, so that none changes its meaning.
        keys = {key: label for key, label in keys_for(job.classes).items() if label in classes}
        # Someone who types the classes' names would go on typing, and hit s, u or q.
        return Offer(keys, classes, typing=len(declared) < 2 and not job.options.is_free_text)
    likely = job.likely(question, LISTED)
    likely += [label for label in classes if label not in likely][: LISTED - len(likely)]
    return Offer(keys_for(sorted(likely, key=str)), classes, typing=True)

"""One job, shared by the tabs that answer it."""

import logging
import threading
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from askless.errors import AsklessError, InvalidAnswer
from askless.job.job import Job
from askless.results.result import Result
from askless.schema.questions import Answer, Question
from askless.web import views
from askless.web.history import History
from askless.web.leases import Leases, Person
from askless.web.views import Json

log = logging.getLogger("askless")

RECENT = 5
#: When several tabs are without a question, the next batch has so many for each.
BATCH_PER_TAB = 2


class Desk:
    """Every method but `pulse` waits for the job, so none of them may run on the event loop."""

    def __init__(self, job: Job, instructions: str | None, finished: Callable[[], None]) -> None:
        self._job, self._finished = job, finished
        self._lock, self._leases = threading.Lock(), Leases()
        self._history = History(job)
        self._about = {"title": job.path.stem if job.path else "", "instructions": instructions}
        self._done = self._is_settled = False
        self._exhausted_by: set[frozenset[int]] = set()
        self._ending: Json = {}
        self._progress: Json = {}

    def settle(self) -> bool:
        """Whether the job is done."""
        with self._lock:
            if not self._is_settled:
                self._ask(frozenset())
            return self._done

    def next(self, person: Person) -> Json:
        """The tab's own question, else a free one. With neither, the job is done or it waits."""
        with self._lock:
            self._leases.renew(person)
            job, own = self._job, self._leases.question_of(person)
            if own is not None and job.answer(own) is None:
                question: Question | None = job.question(own)
                self._is_settled = True
            elif question := self._ask(self._leases.held_by_others(person)):
                self._leases.grant(person, question.id)
            status = job.status()
            self._progress = views.progress(job, status) | {"ending": self._ending or None}
            recent = islice(self._history.of(person.names, RECENT), RECENT)
            return self._about | {
                "question": question and views.question(job, question, status),
                "progress": self._progress,
                "recent": [views.entry(job, each) for each in recent],
            }

    def _ask(self, held: frozenset[int]) -> Question | None:
        # Finding that nothing is free can take a refit, and waiting tabs ask again and again.
        if held in self._exhausted_by:
            return None
        tabs = len(self._leases.at_work())
        free = self._job.ask(BATCH_PER_TAB * tabs if tabs > 1 and not held else 1, held=held)
        if held and not free:
            self._exhausted_by.add(held)
        is_done = not free and all(self._job.answer(number) for number in held)
        if is_done and not self._done:
            self._ending = views.ending(self._job) | {"trouble": self._finish()}
        self._done, self._is_settled = is_done, True
        return free[0] if free else None

    def _finish(self) -> str | None:
        """If the labels cannot be written, the page still offers them."""
        try:
            self._finished()
        except AsklessError as error:
            log.warning("%s", error)
            return str(error)
        return None

    def pulse(self, person: Person, *, present: bool) -> Json:
        if present:
            self._leases.renew(person)
        return {"question": self._leases.question_of(person), "progress": self._progress}

    def answer(self, name: str, number: int, choice: object, replaces: object) -> Json:
        """Records the choice, unless it would overwrite an answer that the person has not seen."""
        with self._lock:
            job = self._job
            value, standing = views.value_of(job, job.question(number), choice), job.answer(number)
            if standing is None or standing.value != value:
                if standing is not None and views.mark(standing) != replaces:
                    _note_conflict(standing, name, value)
                    return {"conflict": views.entry(job, standing)}
                job.tell(number, value, by=name)
                self._changed()
            self._leases.end(number)
            return {"saved": self._entry(number)}

    def undo(self, person: Person) -> Json:
        """Takes back the person's last answer. If that reopens a question, their tab gets it."""
        with self._lock:
            last = next(self._history.of(person.names, 1), None)
            if last is None or not self._job.undo(by=last.by):
                return {"undone": None}
            self._changed()
            number = last.question.id
            if (restored := self._entry(number)) is None:
                self._leases.grant(person, number)
            return {"undone": number, "restored": restored}

    def _changed(self) -> None:
        self._done = self._is_settled = False
        self._ending, self._exhausted_by = {}, set()

    def _entry(self, number: int) -> Json | None:
        answer = self._job.answer(number)
        return None if answer is None else views.entry(self._job, answer)

    def history(self, person: Person | None, count: int, search: str) -> Json:
        """The newest answers that match: the person's, or everyone's."""
        with self._lock:
            found = self._history.search(person.names if person else [None], search)
            entries = [views.entry(self._job, answer) for answer in islice(found, count)]
            return {"entries": entries, "more": next(found, None) is not None}

    def people(self) -> Json:
        """The names that have answered, for someone whose browser does not know theirs."""
        with self._lock:
            names = dict.fromkeys(answer.by for answer in self._history.of([None]))
            return {"people": [name for name in names if name]}

    def review(self, number: int) -> Json:
        """An answered question, to be corrected. Open ones are given out only by `next`."""
        with self._lock:
            job = self._job
            if (entry := self._entry(number)) is None:
                raise InvalidAnswer(f"Question {number} has no answer now: it was taken back.")
            question = views.question(job, job.question(number), job.status())
            return question | {"standing": entry}

    def image(self, number: int, side: int, column: str) -> Path | None:
        with self._lock:
            sides = dict(enumerate(self._job.images(self._job.question(number))))
            return sides.get(side, {}).get(column)

    def write(self, save: Callable[[Result], None]) -> None:
        """Predictions stay out of sight while questions are left."""
        with self._lock:
            if not self._done:
                raise InvalidAnswer("The job has questions left. Answer them, or stop it.")
            save(self._job.result())


def _note_conflict(standing: Answer, name: str, value: object) -> None:
    """The second answer is on record here, even if its tab is closed before anyone decides."""
    log.warning(
        "Question %d has the answer %r from %s, and now %r from %s, who is asked which to keep.",
        standing.question.id,
        standing.value,
        standing.by or "earlier",
        value,
        name,
    )

"""One job, shared by the tabs that answer it."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TypeVar

from askless.errors import AsklessError, InvalidAnswer
from askless.job.job import Job
from askless.results.result import Result
from askless.results.status import Status
from askless.schema.questions import Answer, Disagreement, Question
from askless.schema.records import Aliased
from askless.web import views
from askless.web.history import History
from askless.web.leases import Leases, Person
from askless.web.views import Json

log = logging.getLogger("askless")

Earlier = TypeVar("Earlier", Answer, Disagreement)

RECENT = 5
#: When several tabs are without a question, the next batch has so many for each.
BATCH_PER_TAB = 2


class SharedJob:
    """Every method but `heartbeat` waits for the job, so none of them may run on the event loop."""

    def __init__(self, job: Job, finished: Callable[[], None]) -> None:
        self._job, self._finished = job, finished
        self._lock, self._leases = threading.Lock(), Leases()
        self._history = History(job)
        self._about = {
            "title": job.path.stem if job.path else "",
            "instructions": job.options.instructions,
        }
        self._done = self._is_current = False
        self._exhausted_by: set[frozenset[int]] = set()
        self._renamings = 0
        self._ending: Json = {}
        self._progress: Json = {}

    def is_done(self) -> bool:
        with self._lock:
            if not self._is_current:
                self._ask(frozenset())
            return self._done

    def next(self, person: Person) -> Json:
        """The tab's own question, else a free one. With neither, the job is done or it waits."""
        with self._lock:
            self._leases.renew(person)
            job, own = self._job, self._leases.question_of(person)
            if own is not None and job.answer(own) is None:
                question: Question | None = job.question(own)
                self._is_current = True
            elif question := self._free_question(person):
                self._leases.grant(person, question.id)
            status = self._status_after_aliases(person)
            changes = {"ending": self._ending or None, "renamings": self._renamings}
            self._progress = views.progress(job, status) | changes
            recent = self._safe_for(person, self._history.of(person.names, RECENT))
            return self._about | {
                "question": question and self._view(question, status),
                "progress": self._progress,
                "recent": [views.entry(job, each) for each in islice(recent, RECENT)],
            }

    def _status_after_aliases(self, person: Person) -> Status:
        """Credits the person with their former names' answers, unless one is someone else's now."""
        status, taken = self._job.status(), {p.name for p in (person, *self._leases.at_work())}
        former = [name for name in person.former if name in status.people and name not in taken]
        self._job.goal.state.record(*(Aliased(name, person.name) for name in former))
        return self._job.status() if former else status

    def _view(self, question: Question, status: Status) -> Json:
        return views.question(self._job, question, status) | {"renamings": self._renamings}

    def _safe_for(self, person: Person, earlier: Iterable[Earlier]) -> Iterator[Earlier]:
        """Without what was said before about the row that the person is being asked about."""
        number = self._leases.question_of(person)
        rows = None if number is None else self._job.question(number).rows
        return (each for each in earlier if each.question.rows != rows)

    def _free_question(self, person: Person) -> Question | None:
        """A repeat is left for someone at work who has not seen its row, if there is anyone."""
        held = self._leases.held_by_others(person)
        while question := self._ask(held):
            before = self._job.answered_by(question.id)
            fresh = [each for each in self._leases.at_work() if before.isdisjoint(each.names)]
            if before.isdisjoint(person.names) or not fresh:
                break
            held |= {question.id}
        return question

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
        self._done, self._is_current = is_done, True
        return free[0] if free else None

    def _finish(self) -> str | None:
        """If the labels cannot be written, the page still offers them."""
        try:
            self._finished()
        except AsklessError as error:
            log.warning("%s", error)
            return str(error)
        return None

    def _changed(self) -> None:
        self._done = self._is_current = False
        self._ending, self._exhausted_by = {}, set()

    def heartbeat(self, person: Person, *, present: bool) -> Json:
        if present:
            self._leases.renew(person)
        return {"question": self._leases.question_of(person), "progress": self._progress}

    def answer(self, person: Person, number: int, choice: object, *, settles: bool) -> Json:
        """Records an answer or a correction, also to a question that has moved on meanwhile.

        With `settles`, it overrules whatever anyone has answered.
        """
        with self._lock:
            job, asked = self._job, self._job.question(number)
            value = views.value_of(job, asked, choice)
            # Under a new name, a correction would count as another person's opinion.
            own = self._history.own(person.names, number)
            name = own.by if own else person.name
            before = job.status().people
            (job.settle if settles else job.tell)(number, value, by=name)
            self._changed()
            self._leases.end(number)
            reply: Json = {"said": views.said(Answer(asked, value, name))}
            reply["unchanged"] = job.status().people == before
            if orphaned := job.orphaned():
                old, into = orphaned
                reply["orphaned"] = {"old": views.described(job, [old])[0], "into": str(into)}
            return reply

    def undo(self, person: Person) -> Json:
        """Takes back the person's last change. If that reopens a question, their tab gets it."""
        with self._lock:
            job = self._job
            for name in person.names:
                last = job.history(1, by=name)
                if job.undo(by=name):
                    break
            else:
                return {"undone": None}
            self._changed()
            if not job.status().open:  # those that the change had brought have lapsed with it
                self._leases.clear()
            if not last:
                self._renamings += 1
                return {"renaming": True}
            number = last[0].question.id
            if (restored := job.answer(number)) is None:
                self._leases.grant(person, number)
            return {"undone": number, "restored": restored and views.entry(job, restored)}

    def classes(self) -> Json:
        with self._lock:
            return {"classes": views.described(self._job, self._job.status().classes)}

    def rename(self, person: Person, choice: object, name: str) -> Json:
        with self._lock:
            job, before = self._job, len(self._job.classes)
            job.rename(views.class_of(job, choice), name, by=person.name)
            self._changed()
            self._renamings += 1
            return {"merged": len(job.classes) < before}

    def agreement(self, person: Person) -> Json:
        with self._lock:
            return views.agreement(self._job, [*self._safe_for(person, self._job.disagreements())])

    def history(self, person: Person, count: int, search: str, *, everyone: bool) -> Json:
        """The newest answers that match."""
        with self._lock:
            names = [None] if everyone else person.names
            found = self._safe_for(person, self._history.search(names, search))
            entries = [views.entry(self._job, answer) for answer in islice(found, count)]
            return {"entries": entries, "more": next(found, None) is not None}

    def people(self) -> Json:
        """The names that have answered, for someone whose browser does not know theirs."""
        with self._lock:
            return {"people": list(self._job.status().people)}

    def review(self, number: int) -> Json:
        """An answered question, to be corrected. Open ones are given out only by `next`."""
        with self._lock:
            job = self._job
            if (standing := job.answer(number)) is None:
                raise InvalidAnswer(f"Question {number} has no answer now: it was taken back.")
            question = self._view(job.question(number), job.status())
            return question | {"standing": views.entry(job, standing)}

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

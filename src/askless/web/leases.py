"""Who is at work, and which tab has which question."""

import threading
from dataclasses import dataclass
from time import monotonic

#: Seconds. A tab renews its lease every two, for as long as its person shows signs of life.
TERM = 10.0


@dataclass(frozen=True)
class Person:
    """Who is at a tab. Answers given under their `former` names are still theirs."""

    tab: str
    name: str
    former: tuple[str, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return self.name, *self.former


class Leases:
    """A lapsed lease stays with its tab until another tab takes the question.

    It has a lock of its own, so that tabs can renew while the job is busy learning.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._questions: dict[str, int] = {}
        self._seen: dict[str, tuple[Person, float]] = {}

    def renew(self, person: Person) -> None:
        with self._lock:
            self._seen[person.tab] = person, monotonic()

    def at_work(self) -> list[Person]:
        with self._lock:
            return [person for person, seen in self._seen.values() if monotonic() < seen + TERM]

    def grant(self, person: Person, question: int) -> None:
        self.end(question)
        self.renew(person)
        with self._lock:
            self._questions[person.tab] = question

    def end(self, question: int) -> None:
        with self._lock:
            self._questions = {tab: q for tab, q in self._questions.items() if q != question}

    def clear(self) -> None:
        with self._lock:
            self._questions = {}

    def question_of(self, person: Person) -> int | None:
        with self._lock:
            return self._questions.get(person.tab)

    def held_by_others(self, person: Person) -> frozenset[int]:
        held = (self.question_of(other) for other in self.at_work() if other.tab != person.tab)
        return frozenset(filter(None, held))

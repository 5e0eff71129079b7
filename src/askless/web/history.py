"""Earlier answers: whose they are, and a search through all of them."""

import re
import sys
import unicodedata
from collections.abc import Hashable, Iterator, Sequence

from askless.base.display import cell_text
from askless.job.job import Job
from askless.schema.questions import Answer
from askless.web import views

QUESTION_NUMBER = re.compile(r"(?:no\.?|#|question)\s*(\d{1,12})\b")
#: Characters of each cell. The searchable text of every answered row stays in memory.
SEARCHED = 2000


class History:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._texts: dict[tuple[Hashable, ...], str] = {}

    def of(self, names: Sequence[str | None], count: int = sys.maxsize) -> Iterator[Answer]:
        """The last `count` answers under each name in turn, newest first. None is everyone."""
        for name in names:
            yield from self._job.history(count, by=name)

    def own(self, names: Sequence[str], question: int) -> Answer | None:
        if self._job.answer(question) is None:  # the usual case, which needs no search
            return None
        return next((each for each in self.of(names) if each.question.id == question), None)

    def search(self, names: Sequence[str | None], query: str) -> Iterator[Answer]:
        """The answers whose row, class or name holds every word. "no. 3" finds question 3."""
        query = _folded(query)
        numbers = set(map(int, QUESTION_NUMBER.findall(query)))
        words = QUESTION_NUMBER.sub("", query).split()
        for answer in self.of(names):
            if numbers and answer.question.id not in numbers:
                continue
            if all(word in self._text(answer) for word in words):
                yield answer

    def _text(self, answer: Answer) -> str:
        asked = answer.question
        if asked.rows not in self._texts:
            cells = (cell for row in self._job.show(asked) for cell in row.values())
            self._texts[asked.rows] = _folded(" ".join(cell_text(c, SEARCHED) for c in cells))
        return _folded(f"{views.said(answer)} {answer.by or ''} ") + self._texts[asked.rows]


def _folded(text: str) -> str:
    """Without capitals or accents."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))

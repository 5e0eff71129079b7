"""Takes the answers in a file into their job, and accounts for every one of them."""

import os
import sys
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from askless.errors import InvalidData
from askless.exchange import sheets, studio
from askless.exchange.forms import CANNOT_TELL, KEY, Reply, keyed_questions, take_over
from askless.job.job import Job
from askless.oracles.view import SIDES, View
from askless.schema import limits
from askless.schema.labels import as_label, class_named, plain
from askless.schema.questions import Answer, Label, Question
from askless.schema.spellings import Spellings
from askless.tables.cells import ERRORS

SKIPS = (CANNOT_TELL, "can't tell", "skip", "?")
TIES = ("same", "the same", "equal")
LISTED = 20


@dataclass
class Receipt:
    """What became of the answers in a file.

    `conflicting` ones differ from another answer, and each line says what was done about it.
    `unrecognised` ones were not recorded: they are still in the file.
    """

    recorded: int = 0
    skipped: int = 0
    corrected: int = 0
    #: Answers that were recorded beside someone else's to the same question.
    second: int = 0
    repeated: int = 0
    blank: int = 0
    cancelled: int = 0
    conflicting: list[str] = field(default_factory=list)
    unrecognised: list[str] = field(default_factory=list)
    #: Lines or annotations that only say what another in the file says.
    duplicates: int = 0
    new_classes: list[Label] = field(default_factory=list)

    def __str__(self) -> str:
        counts = {
            "recorded as can't tell": self.skipped,
            "corrected": self.corrected,
            "kept beside another's": self.second,
            "on file already": self.repeated,
            "given twice alike": self.duplicates,
            "left blank": self.blank,
            "cancelled": self.cancelled,
            "conflicting": len(self.conflicting),
            "unrecognised": len(self.unrecognised),
        }
        others = "".join(f", {count:,} {what}" for what, count in counts.items() if count)
        lines = [f"Answers: {self.recorded:,} recorded{others}."]
        if self.new_classes:
            lines.append(f"New classes: {', '.join(map(repr, self.new_classes))}.")
        problems = [f"Conflict: {problem}" for problem in self.conflicting]
        problems += [f"Not recorded: {problem}" for problem in self.unrecognised]
        lines += problems[:LISTED]
        if len(problems) > LISTED:
            lines.append(f"And {len(problems) - LISTED:,} more.")
        return "\n".join(lines)


def read_answers(
    job: Job,
    path: str | os.PathLike[str],
    *,
    correct: bool = False,
    new_classes: bool = False,
    by: str | None = None,
) -> Receipt:
    """Records the answers in a file from `write_questions`, or in Label Studio's export of it.

    `by` names who answered; by default Label Studio's annotators, or else the file. An answer is
    kept beside someone else's, and overrules it only with `correct`. If the job has a list of
    classes, others are taken only with `new_classes`.
    """
    review = Review(job, Path(path), correct=correct, new_classes=new_classes, by=by)
    take_over(job)
    for question, answer, giver in review.fresh:
        before = job.answer(question.id)
        job.tell(question.id, answer, by=giver)
        if before is None or before.value is None or (now := job.answer(question.id)) is None:
            continue
        is_opinion = job.options.opinions == 2 and before.by and len(question.rows) == 1
        if correct and now.value != answer:
            job.settle(question.id, answer, by=giver)
        elif not (correct or is_opinion) and now.value != before.value:
            job.tell(question.id, before.value, by=before.by)  # there, the last answer stands
    return review.receipt


class Review:
    """Reads a whole file and writes nothing. `fresh` holds the answers that are to be recorded."""

    def __init__(
        self,
        job: Job,
        path: Path,
        *,
        correct: bool = False,
        new_classes: bool = False,
        by: str | None = None,
    ) -> None:
        self.receipt = Receipt()
        self.fresh: list[tuple[Question, Label | None, str]] = []
        self._job, self._correct = job, correct
        self._giver: Callable[[Reply], str] = lambda reply: by or reply.by or f"file:{path.name}"
        self._answers_of = cache(
            lambda name: {a.question.id: a.value for a in job.history(sys.maxsize, by=name)}
        )
        self._is_incomplete = False
        self._view = View.of(job)
        self._classes = list(self._view.classes)
        self._is_closed = self._view.is_closed and not new_classes
        known = list(self._classes)
        found = _by_question(job, path)
        said = Counter(_bare(r.text) for q in found if len(q.rows) == 1 for r in found[q] if r.text)
        counts: dict[Label, int] = {text: n for text, n in said.items() if not _is_skip(text)}
        self._usual = Spellings(known).settle(counts, str(path))
        # In the job's order, so that sorting the file cannot renumber a new class.
        for question, replies in sorted(found.items(), key=lambda item: item[0].id):
            self._settle(question, replies)
        labels = (answer for question, answer, _ in self.fresh if len(question.rows) == 1)
        self.receipt.new_classes = [
            label for label in dict.fromkeys(labels) if label is not None and label not in known
        ]

    def has_news(self) -> bool:
        """Whether the file holds an answer that the job has from nobody."""
        stored = [self._answers_of(name) for name in [None, *self._job.status().people]]
        return self._is_incomplete or any(
            all((question.id, answer) not in answers.items() for answers in stored)
            for question, answer, _ in self.fresh
        )

    def _settle(self, question: Question, replies: list[Reply]) -> None:
        receipt, given = self.receipt, [reply for reply in replies if reply.text]
        if not given:
            is_cancelled = any(reply.is_cancelled for reply in replies)
            receipt.cancelled += is_cancelled
            receipt.blank += not is_cancelled
            return
        votes: defaultdict[str, dict[Label | None, Reply]] = defaultdict(dict)
        for reply in given:
            try:
                votes[self._giver(reply)].setdefault(self._meaning(question, reply.text), reply)
            except ValueError as rule:
                self._refuse(receipt.unrecognised, f"{reply.place} says {reply.text!r:.80}, {rule}")
                return
        receipt.duplicates += len(given) - sum(map(len, votes.values()))
        standing = self._job.answer(question.id)
        for giver, own in votes.items():
            if len(own) > 1:
                own.pop(None, None)  # "can't tell" contradicts no answer
            if len(own) > 1:
                sides = " and ".join(f"{r.place} says {r.text!r:.80}" for r in own.values())
                self._refuse(receipt.conflicting, f"{sides}. Make them agree.")
                continue
            ((answer, reply),) = own.items()
            if self._is_fresh(Answer(question, answer, giver), reply, standing):
                self.fresh.append((question, answer, giver))
                if standing is None or standing.value is None:
                    standing = Answer(question, answer, giver)

    def _is_fresh(self, new: Answer, reply: Reply, standing: Answer | None) -> bool:
        """Counts the answer in the receipt, and says whether it is to be recorded."""
        receipt, own = self.receipt, self._answers_of(new.by).get(new.question.id)
        if standing is None or (standing.value is None and new.value is not None):
            receipt.recorded += new.value is not None
            receipt.skipped += new.value is None
            return True
        differs = new.value is not None and new.value != standing.value
        if differs and self._correct:
            receipt.corrected += 1
            return True
        if new.value is None or new.value == own:
            receipt.repeated += 1
            return False
        earlier = standing.value if own is None else own
        has = repr(earlier) if len(new.question.rows) == 1 else "the opposite"
        conflict = f"{reply.place} says {reply.text!r:.80}, but the job has {has}"
        if own is not None and not self._correct:
            self._refuse(
                receipt.conflicting,
                f"{conflict} from {new.by}. If this file is another person's, name them with --by. "
                "With --correct the file wins.",
            )
            return False
        if differs:
            whose = f" from {standing.by}" if standing.by else ""
            receipt.conflicting.append(
                f"{conflict}{whose}. Both are kept. With --correct the file wins."
            )
        receipt.second += 1
        return True

    def _refuse(self, problems: list[str], problem: str) -> None:
        problems.append(problem)
        self._is_incomplete = True

    def _meaning(self, question: Question, text: str) -> Label | None:
        """What `job.tell` takes. Raises ValueError, with the rule, if the text is no answer."""
        is_label, text = len(question.rows) == 1, str(as_label(text))
        choices = self._classes if is_label else SIDES
        bare = _bare(text)
        for spelling in (text, bare):
            if (choice := class_named(spelling, choices)) is not None:
                return choice if is_label else self._view.verdict(question, choice)
        if _is_skip(bare) or (not is_label and bare.casefold() in TIES):
            return None
        if not is_label:
            raise ValueError("but a comparison takes A, B or ?.")
        if bare in ERRORS:
            raise ValueError("which is a formula's error. Put a class there.")
        if self._is_closed:
            raise ValueError("which is not a class. Put it right, or allow it with --new-classes.")
        name = str(self._usual[bare])
        if reason := limits.objection(
            name, 0 if self._job.options.is_free_text else len(self._classes)
        ):
            raise ValueError(f"which is past a limit. {reason}")
        if type(whole := plain(name)) is int:  # a spreadsheet turns 1 into 1.0
            name = str(whole)
        if name not in self._classes:
            self._classes.append(name)
        return name


def _bare(text: str) -> str:
    """Without the apostrophe that marks a cell as text."""
    text = str(as_label(text))
    return text[1:].strip() if text.startswith("'") and len(text) > 1 else text


def _is_skip(text: str) -> bool:
    return text.replace("\u2019", "'").casefold() in SKIPS


def _by_question(job: Job, path: Path) -> dict[Question, list[Reply]]:
    replies = (studio.read if path.suffix.lower() == ".json" else sheets.read)(path)
    # A job that was saved from memory keeps the keys that it gave out before.
    questions = keyed_questions(job) | keyed_questions(job, in_memory=True)
    found: defaultdict[Question, list[Reply]] = defaultdict(list)
    strays = []
    for reply in replies:
        if (question := questions.get(reply.key.lstrip("'").lower())) is not None:
            found[question].append(reply)
        elif reply.key or reply.text:
            strays.append(reply)
    if strays and not found:
        raise InvalidData(
            f"{path} holds none of this job's questions, so nothing was recorded. Give it to the "
            "job that wrote it."
        )
    if strays:
        raise InvalidData(
            f"{path}, {strays[0].place}: this job has no question {strays[0].key!r:.40}, so "
            f"nothing was recorded. Restore its {KEY}, or remove it."
        )
    return found

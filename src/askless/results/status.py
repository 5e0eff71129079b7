"""Where a job stands, read from its journal alone."""

from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from askless.base.text import counted
from askless.certify.certificate import Certificate
from askless.certify.claims import is_checked
from askless.goals.registry import summary_of
from askless.goals.summary import Findings, Listing, Summary
from askless.goals.trial import Trial, helper_warnings
from askless.results.agreement import Agreement, agreement
from askless.schema.questions import SKIPPED, UNKNOWN, Label
from askless.store.answers import GIVEN
from askless.store.state import State


class WithFindings:
    """The public names of what some goals find. They are None for the others."""

    findings: Findings | None

    def _found(self, name: str) -> Any:
        return getattr(self.findings, name, None)

    best = property(lambda self: self._found("best"))
    leaderboard = property(lambda self: self._found("leaderboard"))
    zeta = property(lambda self: self._found("zeta"))
    regret = property(lambda self: self._found("regret"))
    shares = property(lambda self: self._found("shares"))
    groups = property(lambda self: self._found("groups"))
    difference = property(lambda self: self._found("difference"))
    accuracy = property(lambda self: self._found("accuracy"))
    precision = property(lambda self: self._found("precision"))
    recall = property(lambda self: self._found("recall"))
    screening = property(lambda self: self._found("screening"))


@dataclass(frozen=True)
class Status(WithFindings):
    """`estimated_error` and `questions_left` are beliefs. Only `certificate` promises anything.

    `open` counts the questions that wait for an answer, and `classes` the rows answered with each
    class, declared classes first.
    """

    rows: int
    questions: int
    open: int
    given: int
    skipped: int
    budget: int | None
    classes: dict[Label, int]
    estimated_error: float | None
    questions_left: int | None
    certificate: Certificate | None
    findings: Findings | None = None
    #: The questions that have an answer now. Unlike `questions`, this falls after an undo.
    answered: int = 0
    error_range: tuple[float, float] | None = None
    #: The helper's calls, and what they and the questions cost together, in questions.
    helper_questions: int = 0
    cost: float = 0.0
    #: Of the rows in the helper's trial: on how many it agreed with the oracle, and their number.
    helper_agreement: tuple[int, int] | None = None
    warnings: tuple[str, ...] = ()
    agreement: Agreement | None = None
    #: How many answers each person has given, by their present name.
    people: dict[str, int] = field(default_factory=dict)

    @property
    def is_certified(self) -> bool:
        return self.certificate is not None and not self.certificate.is_weak

    def __str__(self) -> str:
        lines = [self.counts(), *self.about_helper(), *self.choice(), *self.estimates()]
        lines += [self.verdict(), *self.caveats()]
        if listing := self.listing():
            lines += ["", listing.caption, str(listing), ""]
        return "\n".join([*lines, *self.footnotes()])

    def as_json(self) -> dict[str, Any]:
        fields = asdict(replace(self, findings=None))
        del fields["findings"]
        fields["certified"] = self.is_certified
        if self.certificate is not None:
            fields["certificate"]["text"] = str(self.certificate)
            if self.certificate.margin is not None:  # it bounds no labels
                fields["certificate"]["max_wrong"] = None
        return fields | (self.findings or Findings()).as_json()

    def counts(self) -> str:
        extras = (self.given, "label", "given"), (self.skipped, "row", "skipped")
        more = "".join(f", {counted(n, noun)} {what}" for n, noun, what in extras if n)
        return f"{counted(self.rows, 'row')}, {counted(self.questions, 'question')}{more}."

    def about_helper(self) -> list[str]:
        if not self.helper_questions:
            return []
        calls = counted(self.helper_questions, "call")
        line = f"Helper: {calls}, for a total cost of {self.cost:,.1f} questions."
        if self.helper_agreement:
            agreed, tried = self.helper_agreement
            line += f" On trial it agreed with the oracle on {agreed} of {tried} rows."
        return [line]

    def listing(self) -> Listing | None:
        return (self.findings or Findings()).listing()

    def choice(self) -> list[str]:
        found = self.findings or Findings()
        return [*found.headline(), *([] if self.certificate else found.beliefs())]

    def estimates(self) -> list[str]:
        lines, proved = [], self.certificate
        if self.estimated_error is not None and (not proved or proved.max_wrong):
            likely = (
                " (likely {:.1%} to {:.1%})".format(*self.error_range) if self.error_range else ""
            )
            about = f"about {self.estimated_error:.1%} wrong{likely}"
            lines.append(f"Estimate, not a guarantee: {about}.")
        if self.questions_left and not proved and not self._is_spent:
            lines.append(f"Forecast: about {counted(self.questions_left, 'more question')}.")
        return lines

    def verdict(self) -> str:
        if self.is_certified:
            return f"Certified. {self.certificate}"
        weak = f" What is proved says too little: {self.certificate}" if self.certificate else ""
        return f"Not certified.{weak}" + " The budget is spent; raise it to go on." * self._is_spent

    def caveats(self) -> list[str]:
        lines = list(self.warnings)
        if self.given == self.rows and self.certificate is None:
            lines.append(
                "Every label was given, so nothing was checked. To check them, name their column "
                "as predicted, not as known."
            )
        if 2 * self.skipped > self.rows:
            lines.append("Most rows were skipped. --retry-skipped asks about them again.")
        return lines

    def footnotes(self) -> list[str]:
        agreed = self.agreement.lines() if self.agreement else []
        found = self.findings or Findings()
        return [*agreed, *(found.beliefs() if self.certificate else []), *found.remarks()]

    @property
    def _is_spent(self) -> bool:
        return self.budget is not None and self.questions >= self.budget


def status(state: State, summary: Summary | None = None) -> Status:
    summary = summary or summary_of(state)
    answers, options, estimate = state.answers, state.options, state.estimate
    counts = np.bincount(answers[answers >= 0], minlength=len(state.classes.labels))
    told, unknown, left = state.told, int((answers == UNKNOWN).sum()), summary.left
    if summary.certificate or not unknown:
        left = 0
    elif left is None and estimate.total is not None:
        left = min(unknown, max(estimate.total - told, len(state.open), 1), max(0, state.room))
    helped, low, high = sum(len(votes.rows) for votes in state.helped), estimate.low, estimate.high
    trial = Trial.of(state)
    return Status(
        rows=len(state),
        questions=told,
        open=max(0, len(state.open) + min(0, state.unspent)),  # as far as the budget reaches
        given=int((state.sheet.origins == GIVEN).sum()),
        skipped=int((answers == SKIPPED).sum()),
        budget=options.budget,
        classes={state.classes.labels[code]: int(counts[code]) for code in state.offered()},
        estimated_error=estimate.error if unknown else 0.0 if is_checked(state) else None,
        questions_left=left,
        certificate=summary.certificate,
        findings=summary.findings,
        answered=len(
            {change.entries[0][1].question for change in state.undoable if change.entries} - {None}
        ),
        error_range=(low, high) if unknown and low is not None and high is not None else None,
        helper_questions=helped,
        cost=told + helped * options.helper_cost,
        agreement=agreement(state),
        people=dict(Counter(state.person(c.by) for c in state.undoable if c.by and c.entries)),
        helper_agreement=(trial.agreed, len(trial.answers)) if len(trial.answers) else None,
        warnings=(*summary.warnings, *helper_warnings(state, trial)),
    )

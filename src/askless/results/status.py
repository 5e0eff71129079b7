"""Where a job stands, read from its journal alone."""

from dataclasses import dataclass

import numpy as np

from askless.base.text import counted
from askless.certify.certificate import Certificate
from askless.certify.claims import certificate
from askless.goals.pick.leaderboard import Leaderboard, cost_of, leaderboard
from askless.schema.questions import SKIPPED, UNKNOWN, Label
from askless.store.answers import GIVEN
from askless.store.state import State

FEEBLE = 0.3  # a certificate that allows more than this share to be wrong says little


@dataclass(frozen=True)
class Status:
    """`estimated_error` and `questions_left` are beliefs. Only `certificate` promises anything.

    `open` counts the questions that wait for an answer, and `classes` the rows answered with each
    class, declared classes first. A pick has `zeta`, and `best` and a `leaderboard` unless a change
    has voided them since the last `ask`.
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
    best: str | int | None = None
    leaderboard: Leaderboard | None = None
    zeta: tuple[float, float] | None = None
    regret: float | None = None

    def __str__(self) -> str:
        lines = [self.counts(), *self.choice(), *self.estimates(), self.verdict(), *self.caveats()]
        if board := self.board():
            lines += ["", "Estimates, not guarantees:", str(board), ""]
        return "\n".join([*lines, *self.about_models()])

    def counts(self) -> str:
        extras = (self.given, "label", "given"), (self.skipped, "row", "skipped")
        more = "".join(f", {counted(n, noun)} {what}" for n, noun, what in extras if n)
        return f"{counted(self.rows, 'row')}, {counted(self.questions, 'question')}{more}."

    def board(self) -> Leaderboard | None:
        """The leaderboard, once it rests on more than the models' agreement with each other."""
        is_informed = self.certificate or any(self.classes.values())
        return self.leaderboard if is_informed else None

    def choice(self) -> list[str]:
        return [f"Pick: {self.best!r}."] if self.board() else []

    def estimates(self) -> list[str]:
        lines, proved = [], self.certificate
        if self.estimated_error is not None and (not proved or proved.max_wrong):
            lines.append(f"Estimate, not a guarantee: about {self.estimated_error:.1%} wrong.")
        if self.questions_left and not proved and not self._is_spent:
            lines.append(f"Forecast: about {counted(self.questions_left, 'more question')}.")
        return lines

    def verdict(self) -> str:
        if self.certificate is not None:
            return f"Certified. {self.certificate}"
        return "Not certified." + " The budget is spent; raise it to go on." * self._is_spent

    def caveats(self) -> list[str]:
        proved = self.certificate
        if proved is None or not self._is_spent:
            return []
        missed = proved.max_error or 0 if proved.min_recall is None else 1 - proved.min_recall
        return ["The budget was too small to prove much; raise it to go on."] * (missed > FEEBLE)

    def about_models(self) -> list[str]:
        lines = [cost_of(self.zeta)] if self.zeta else []
        if self.regret is not None and self.board():
            regret = f"{self.regret:.1f}"
            lines.insert(
                0, f"Regret of the online predictions against the pick, measured: {regret}."
            )
        return lines

    @property
    def _is_spent(self) -> bool:
        return self.budget is not None and self.questions >= self.budget


def status(state: State) -> Status:
    answers, options, estimate = state.answers, state.options, state.estimate
    counts = np.bincount(answers[answers >= 0], minlength=len(state.classes.labels))
    entry, ranking = state.entry, state.ranking
    offered = [*(options.classes or []), *(entry.classes if entry else [])]
    declared = [state.classes.find(label) for label in offered]
    board = leaderboard(entry, ranking, answers) if entry and ranking else None
    codes = [code for code in declared if code is not None] + np.flatnonzero(counts).tolist()
    proved, told, unknown = certificate(state), state.told, int((answers == UNKNOWN).sum())
    left = None
    if proved or not unknown or (ranking and ranking.is_final):
        left = 0
    elif estimate.total is not None:
        left = min(unknown, max(estimate.total - told, len(state.open), 1))
        if options.budget is not None:
            left = max(0, min(left, options.budget - told))
    return Status(
        rows=len(state),
        questions=told,
        open=len(state.open),
        given=int((state.sheet.origins == GIVEN).sum()),
        skipped=int((answers == SKIPPED).sum()),
        budget=options.budget,
        classes={state.classes.labels[code]: int(counts[code]) for code in codes},
        estimated_error=estimate.error if unknown else 0.0,
        questions_left=left,
        certificate=proved,
        best=board[0].model if board else None,
        leaderboard=board,
        zeta=(entry.zeta[0], entry.zeta[1]) if entry else None,
        regret=ranking.regret if ranking else None,
    )

"""What a labelling job has proved, and what a search for a class has found."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from askless.base.text import counted
from askless.certify.claims import certificate
from askless.certify.delta import is_restart
from askless.goals.labelling.warnings import RESTARTING, changed_labels, unanswered_parts, warnings
from askless.goals.summary import Findings, Summary
from askless.schema.questions import UNKNOWN
from askless.store.state import State


@dataclass(frozen=True)
class Screening(Findings):
    """The positives `found`, and the `curve` of (questions, found) at each find and at the end.

    `recall` is an estimate, with a 90% range from `low` to `high`, or None while it would be a
    guess. It counts both those found and the `unread` rows that are only predicted positive.
    """

    found: int
    recall: float | None
    low: float | None
    high: float | None
    curve: list[tuple[int, int]]
    unread: int = 0

    @property
    def screening(self) -> "Screening":
        return self

    def beliefs(self) -> list[str]:
        found = f"Found {counted(self.found, 'positive row')}."
        if self.unread:
            found += f" About {self.unread:,} more are labelled positive without having been read."
        if self.recall is None or self.low == 1:
            return [found]
        both = " of the two together" if self.unread else ""
        likely = f"about {self.recall:.0%} (likely {self.low:.0%} to {self.high:.0%})"
        return [f"{found} Estimated recall{both}, not a guarantee: {likely}."]

    def as_json(self) -> dict[str, Any]:
        return {"screening": asdict(self)}


def summary(state: State) -> Summary:
    proved = certificate(state)
    notes = [] if proved and not state.inherited else warnings(state)
    if is_restart(state) and not proved:
        notes.append(RESTARTING)
    if waiting := unanswered_parts(state):
        notes.append(f"A split is unfinished: {waiting} Until then, its rows have other classes.")
    found = None if state.sought is None else _screening(state)
    return Summary(proved, found, warnings=notes + changed_labels(state))


def _screening(state: State) -> Screening:
    answers = state.answers
    is_found = (answers == state.sought) & (answers != UNKNOWN)
    told = [state.sheet.questions[number - 1] for number in sorted(state.sheet.told)]
    rows = np.array([question[0] for question in told], int)
    hits = np.flatnonzero(is_found[rows] & np.array([len(each) == 1 for each in told], bool))
    hits = np.sort(hits[np.unique(rows[hits], return_index=True)[1]])
    found = int(is_found.sum())
    given = found - len(hits)  # known labels and copies took no question
    curve = [(0, given), *((at + 1, given + n) for n, at in enumerate(hits.tolist(), 1))]
    curve += [(state.told, found)] * (curve[-1][0] < state.told)
    estimate: list[Any] = state.estimate.recall or [None] * 3
    if found and (answers >= 0).all():
        estimate = [1.0] * 3
    unread = min(state.estimate.unread, int((answers == UNKNOWN).sum()))
    return Screening(found, estimate[0], estimate[1], estimate[2], curve, unread)

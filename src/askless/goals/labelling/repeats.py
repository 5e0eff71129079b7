"""Which rows are asked a second or third time.

No choice made here can falsify a certificate: an audit answer that is not asked again counts as an
error caught, which can only raise the audit's rates.
"""

from dataclasses import dataclass

import numpy as np

from askless.base.arrays import Ints
from askless.base.randomness import stream
from askless.certify.audit import NO_ROWS, Audit
from askless.forecast.slips import Suspicion, suspicion
from askless.schema.options import DEFAULT_ERROR
from askless.schema.questions import SKIPPED
from askless.schema.records import Record, Repeated
from askless.store.answers import ASKED
from askless.store.state import State

RANDOM, DOUBTED = "random", "doubted"
# What finding a slip is worth, in questions: it mends a label, a copy's label and the models, and
# in an audit it saves a rung. A row is asked again if that, times its chance, exceeds one question.
WORTH, WORTH_PER_COPY, WORTH_IN_AUDIT = 4.0, 1.0, 15.0
# A slip that is delivered unchecked is no fault under the claim, but it is a wrong label. So more
# rows are asked again while such slips are expected to exceed this share of the errors allowed.
SLIPS_LEFT, WORTHLESS = 0.15, 0.03
# One person gets a repeat only after so many other questions, to have forgotten the first answer.
DELAY = 12
# Some agreed rows are repeated too, or every repeat would say that the models disagree. Their share
# falls as the job grows: question n is repeated with the chance min(DECOY_SHARE, DECOYS / n).
DECOY_SHARE, DECOYS = 0.04, 5
# Models that had less doubt than this choose between two opinions; otherwise a third one does.
DECISIVE = 0.3


@dataclass(frozen=True)
class Repeats:
    """The `rows` to ask again, most urgent first, and those of them that the audit waits for."""

    rows: Ints
    reasons: list[str]
    is_ripe: list[bool]
    awaited: Ints
    #: Whether any is wanted for itself, and not only to hide the others among.
    is_wanted: bool = False

    def posed(self, most: int, *, unripe: bool = False) -> list[Record]:
        """In the order of the rows, so that the random ones cannot be told from the others."""
        places = [
            place
            for place, is_ripe in enumerate(self.is_ripe)
            if is_ripe or (unripe and self.is_wanted)
        ]
        if not (places := sorted(places[: max(0, most)], key=lambda place: self.rows[place])):
            return []
        return [Repeated(self.rows[places].astype(np.int32), [self.reasons[p] for p in places])]


def repeats(state: State, audit: Audit | None, suspects: Ints = NO_ROWS) -> Repeats:
    """`suspects` are rows that cannot all be right, such as those that refute an assumed shape."""
    sheet, options = state.sheet, state.options
    if options.opinions != 2 and not options.overlap:
        return Repeats(NO_ROWS, [], [], NO_ROWS)
    asked = np.flatnonzero((sheet.origins == ASKED) & (state.answers >= 0)).tolist()
    numbers = {row: sheet.asked_as.get((row,), ()) for row in asked}
    once = {row: asks[0] for row, asks in numbers.items() if len(asks) == 1}
    for row, entries in sheet.answered_often():
        if len(sheet.opinions((row,))) > 1 or any(entry.settles for entry in entries):
            once.pop(row, None)
    drawn = _drawn(state, once)
    if options.budget is not None and audit is not None:  # it could not pay for all of these
        drawn = np.setdiff1d(drawn, audit.walk.rows)
    contested, doubted, thirds = NO_ROWS, NO_ROWS, NO_ROWS
    if options.opinions == 2:
        contested = NO_ROWS if audit is None else audit.contested()
        suspect = suspicion(state)
        doubted = np.union1d(_doubted(state, suspect, contested), suspects)
        doubted = doubted[np.isin(doubted, list(once))]
        thirds = _undecided(state) if suspect.torn < 0.5 else NO_ROWS
    urgent = np.intersect1d(contested, np.union1d(doubted, drawn))
    others = np.setdiff1d(np.concatenate([doubted, drawn, thirds]), urgent)
    if options.budget is not None and audit is not None and audit.review().bound is None:
        others = NO_ROWS  # the rest of the budget is the audit's
    rows, chosen = np.concatenate([urgent, others]).astype(int), set(drawn.tolist())
    delay = 0 if _is_team(state) else DELAY
    return Repeats(
        rows,
        [RANDOM if row in chosen else DOUBTED for row in rows.tolist()],
        [numbers[row][-1] + delay <= len(sheet.questions) for row in rows.tolist()],
        np.union1d(urgent, np.intersect1d(contested, state.pending)),
        bool(options.overlap or len(urgent) or len(doubted) or len(thirds)),
    )


def _drawn(state: State, once: dict[int, int]) -> Ints:
    """By a coin for each question, which nothing about its answer can sway."""
    rows, numbers = np.array(list(once.items()), int).reshape(-1, 2).T
    # Steps of the golden ratio from a random start: each coin is uniform, and the share is even.
    coins = (stream(state.options.seed, "overlap").random() + numbers * (5**0.5 - 1) / 2) % 1
    overlap = state.options.overlap
    share = np.minimum(DECOY_SHARE, DECOYS / numbers) if overlap is None else overlap
    return np.asarray(rows[coins < share])


def _doubted(state: State, suspect: Suspicion, contested: Ints) -> Ints:
    options = state.options
    rows = np.bincount(state.sheet.sources, minlength=len(state))[suspect.rows]
    is_doubted = suspect.chances * (WORTH + WORTH_PER_COPY * (rows - 1)) > 1
    is_doubted |= np.isin(suspect.rows, contested) & (suspect.changes * WORTH_IN_AUDIT > 1)
    if (
        options.budget is None
        and options.min_recall is None
        and options.certify
        and suspect.torn < 0.5
    ):
        order = np.argsort(suspect.chances, kind="stable")
        left = np.cumsum(np.where(is_doubted, 0, rows * suspect.chances)[order])
        most = SLIPS_LEFT * len(state) * (options.max_error or DEFAULT_ERROR)
        is_doubted[order[(left > most) & (suspect.chances[order] > WORTHLESS)]] = True
    return np.asarray(suspect.rows[is_doubted])


def _undecided(state: State) -> Ints:
    """The rows whose two opinions differ, where the models give no clear preference."""
    sheet, rows = state.sheet, []
    doubt: dict[int, float] = {}
    for posed in state.posed:
        split = sheet.seconds[posed.rows] >= 0
        doubt.update(zip(posed.rows[split].tolist(), posed.doubt[split].tolist(), strict=True))
    for row in np.flatnonzero((sheet.seconds >= 0) & (sheet.seconds != state.answers)).tolist():
        if (
            sheet.origins[row] != ASKED
            or not 0 < len(numbers := sheet.asked_as.get((row,), ())) < 3
        ):
            continue
        said = [entry for entry in sheet.opinions((row,)) if entry.value != SKIPPED]
        is_decided = sheet.expected((row,)) == state.answers[row] and doubt.get(row, 1) < DECISIVE
        if len(said) == 2 and not is_decided and sheet.open.isdisjoint(numbers):
            rows.append(row)
    return np.array(rows, int)


def _is_team(state: State) -> bool:
    return len({change.by for change in state.undoable[-DELAY:]} - {None}) > 1

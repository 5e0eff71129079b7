"""The estimates that a labelling job records: its error and its recall, each with a range."""

import numpy as np

from askless.certify.audit import Audit
from askless.forecast.snapshot import Snapshot
from askless.learners.protocol import Belief
from askless.schema.records import Estimated
from askless.store.state import State

# Until so many forecasts have been checked, a figure would come from the prior alone. It is shown
# only if its range is this narrow anyway, as when a shape infers nearly every row.
LEAST_CHECKED, NARROW = 20, 0.02
# With fewer positives found, or a search that still yields as much as ever, the number left is a
# guess: nothing yet shows where they end.
LEAST_FOUND, DRYING_UP = 10, 0.75


def estimate(
    state: State,
    snapshot: Snapshot,
    audit: Audit | None,
    free: Belief | None,
    weight: float,
    total: int | None,
) -> Estimated:
    """About the frozen labels and the free rows. Each row of `free` stands for `weight` rows."""
    parts = [] if free is None else [(free, weight)]
    if audit is not None:
        walk, places = audit.walk, audit.delivered
        parts.append((Belief(walk.labels[places], walk.doubt[places], walk.sought[places]), 1.0))
    labels, doubt, sought = (
        np.concatenate([getattr(belief, field) for belief, _ in parts])
        for field in ("labels", "doubt", "sought")
    )
    weights = np.concatenate([np.full(len(belief.labels), each) for belief, each in parts])
    wrong, rows = snapshot.errors.count(doubt, weights), len(state)
    is_settled = free is None or (snapshot.fit.theory is not None and snapshot.fit.theory.settled)
    is_narrow = wrong.high - wrong.low <= NARROW * rows
    if snapshot.checked < LEAST_CHECKED and not (is_settled or is_narrow):
        return Estimated(None, total)
    exposed = snapshot.target.exposed(labels)
    recall, found = None, int((state.answers == snapshot.sought).sum())
    if found and (audit or (found >= LEAST_FOUND and snapshot.search_yield < DRYING_UP)):
        kept = found + float(weights[~exposed] @ snapshot.faults.risk(sought[~exposed]))
        missed = snapshot.count_faults(sought[exposed], weights[exposed])
        recall = [kept / (kept + count) for count in (missed.likely, missed.high, missed.low)]
    ends, unread = (wrong.low / rows, wrong.high / rows), round(weights[~exposed].sum())
    return Estimated(wrong.likely / rows, total, *ends, recall, unread)

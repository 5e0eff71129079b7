"""What a labelling job's user should hear before it has cost them many questions."""

from askless.base.text import counted
from askless.forecast.drift import contradicted, has_drifted
from askless.schema.options import DEFAULT_ERROR
from askless.schema.questions import UNKNOWN
from askless.store.state import State

#: Until so many rows of a split class are asked again, one of its parts may not have come up.
FIRST_ASKED = 20
RESTARTING = (
    "The audit found more wrong labels than it could allow for. The job learns from them and "
    "audits afresh, which should be cheaper than finishing. The confidence stays the same."
)


def changed_labels(state: State) -> list[str]:
    if state.delivered is None:
        return []
    rows, labels = state.delivered
    answers = state.answers[rows]
    count = int(((answers != UNKNOWN) & (answers != state.classes.current(labels))).sum())
    return [
        f"Since rows were added, answers have changed {counted(count, 'earlier label')}."
    ] * bool(count)


def unanswered_parts(state: State) -> str | None:
    """What is left to do, while too few rows of a split class have an answer to know its parts."""
    rows = [row for row, old in state.stale.items() if old in state.divided]
    left = min(FIRST_ASKED, len(rows)) - int((state.answers[rows] != UNKNOWN).sum())
    if left <= 0 or state.claims:
        return None
    return f"resume the job, which has {counted(left, 'more row')} of that class to ask about."


def warnings(state: State) -> list[str]:
    if has_drifted(state):
        return ["The rows or labels have drifted from the earlier job's, so this one learns more."]
    options = state.options  # a search for positives is meant to contradict the labels
    if options.opinions == 2 or not options.certify or options.min_recall or state.stale:
        return []
    wrong, asked = contradicted(state)
    if not len(wrong):
        return []
    # The audit cannot tell a slip from a wrong label, and climbs on either.
    share, target = len(wrong) / asked, state.claims[-1].target if state.claims else None
    left = int((state.answers == UNKNOWN).sum())
    if share < (target or state.options.max_error or DEFAULT_ERROR) / 2:
        return []
    return [
        f"Confident labels keep being contradicted: {len(wrong):,} of {asked:,}. If those answers "
        f"are slips, the audit may ask about most of the {counted(left, 'row')} that are left, and "
        "deliver the slips. --opinions 2 (opinions=2) asks such questions again instead."
    ]

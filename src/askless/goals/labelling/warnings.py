"""What a labelling job's user should hear before it has cost them many questions."""

from askless.base.text import counted
from askless.forecast.drift import has_drifted
from askless.forecast.pacing import DEFAULT_ERROR
from askless.forecast.slips import contradicted
from askless.schema.questions import UNKNOWN
from askless.store.state import State


def changed_labels(state: State) -> list[str]:
    if state.delivered is None:
        return []
    rows, labels = state.delivered
    answers = state.answers[rows]
    count = int(((answers != UNKNOWN) & (answers != state.classes.current(labels))).sum())
    return [
        f"Since rows were added, answers have changed {counted(count, 'earlier label')}."
    ] * bool(count)


def warnings(state: State) -> list[str]:
    if has_drifted(state):
        return ["The rows or labels have drifted from the earlier job's, so this one learns more."]
    if state.options.opinions == 2 or not state.options.certify or state.stale:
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

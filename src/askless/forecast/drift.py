"""Whether answers go against what the models were sure of, as after a drift from an earlier job.

`status` reads this, so SciPy is imported only where it is needed.
"""

import numpy as np

from askless.base.arrays import Ints
from askless.schema.questions import UNKNOWN
from askless.store.state import State, cached_per_state

#: The reasons of questions about random rows, and about rows that are typical of their class.
CHECK, PROBE = "check", "probe"
# Without drift, a model errs on new rows about three times as often as on the pool that it has
# chosen its questions from, and may well err on this share in any case.
NEW_ROWS, LEAST_ERROR, NOTABLE = 3.0, 0.08, 0.02
# A label with less doubt than this is a confident one. Its errors are notable once they are this
# unlikely under twice its doubt and a floor.
CONFIDENT, FLOOR, UNLIKELY = 0.05, 0.01, 0.005
SETTLED = 30  # a doubt that rests on fewer answers means little


@cached_per_state
def contradicted(state: State) -> tuple[Ints, int]:
    """The confident labels that answers have contradicted, if notably many; and all those asked."""
    posed = [batch for batch in state.posed if batch.seen >= SETTLED]
    rows, labels, doubt = (
        np.concatenate([np.zeros(0, int), *(getattr(batch, name) for batch in posed)])
        for name in ("rows", "labels", "doubt")
    )
    is_tested = (doubt < CONFIDENT) & (labels >= 0) & (state.answers[rows] >= 0)
    labels, answers = state.classes.current(labels[is_tested]), state.answers[rows[is_tested]]
    wrong = labels[labels != answers]
    if not len(wrong):
        return wrong, len(labels)
    from scipy.special import pdtrc

    expected = (2 * doubt[is_tested] + FLOOR).sum()
    return wrong if pdtrc(len(wrong) - 1, expected) < UNLIKELY else wrong[:0], len(labels)


def tested(state: State, reason: str) -> tuple[Ints, Ints]:
    """For each class, how many such rows were predicted to have it, and how many had another."""
    asked, wrong = np.zeros((2, len(state.classes.labels)), int)
    for posed in (posed for posed in state.posed if posed.reason == reason):
        labels, answers = state.classes.current(posed.labels), state.answers[posed.rows]
        np.add.at(asked, labels[labels >= 0], 1)
        np.add.at(wrong, labels[(labels >= 0) & (answers >= 0) & (answers != labels)], 1)
    return asked, wrong


@cached_per_state
def changed_classes(state: State) -> Ints:
    """Those whose surest labels have failed again and again: they mean something else now."""
    is_changed = np.bincount(contradicted(state)[0], minlength=len(state.classes.labels)) > 2
    return np.flatnonzero(is_changed | (tested(state, PROBE)[1] > 1))


def carried_over(state: State) -> Ints:
    """For each class of the earlier job, the class that its answers now stand for.

    A changed class whose probes all had one other class has become that. Otherwise it is `UNKNOWN`.
    """
    now, probes = (
        np.arange(len(state.classes.labels)),
        [p for p in state.posed if p.reason == PROBE],
    )
    for code in changed_classes(state):
        said = [state.answers[p.rows[state.classes.current(p.labels) == code]] for p in probes]
        answers = np.concatenate([np.zeros(0, int), *said])
        is_alike = len(answers) > 2 and (answers == answers[0]).all() and answers[0] != code
        now[code] = max(UNKNOWN, answers[0]) if is_alike else UNKNOWN
    return now


def is_harder(state: State) -> bool:
    """Whether, in the classes that have kept their meaning, labels fail notably often."""
    from scipy.special import bdtrc

    changed = changed_classes(state)
    asked, wrong = (int(np.delete(counts, changed).sum()) for counts in tested(state, CHECK))
    usual = min(0.9, max(LEAST_ERROR, NEW_ROWS * (state.inherited.error if state.inherited else 0)))
    is_notable = wrong and bdtrc(wrong - 1, asked, usual) < NOTABLE
    return bool(is_notable or (~np.isin(contradicted(state)[0], changed)).sum() > 2)


def has_drifted(state: State) -> bool:
    return state.inherited is not None and bool(len(changed_classes(state)) or is_harder(state))

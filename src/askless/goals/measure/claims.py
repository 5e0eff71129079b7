"""Which of a measuring job's claims is in force, and when a new one is due."""

import numpy as np

from askless.base.arrays import Ints
from askless.certify.delta import share_of_delta
from askless.schema.options import Options
from askless.schema.questions import UNKNOWN, Label
from askless.schema.records import Surveyed
from askless.store.state import State
from askless.store.survey import Survey


def new_claim(
    state: State, options: Options, groups: list[Label | None], labels: list[Label], parts: Ints
) -> Surveyed | None:
    """None while the last claim covers these options and rows."""
    assert options.margin is not None
    drawn = [survey for survey in state.surveys if survey.rounds]
    draft = Surveyed(
        number=len(drawn) + 1,
        delta=share_of_delta(options.confidence, len(drawn) + 1),
        confidence=options.confidence,
        margin=options.margin,
        groups=groups,
        models=options.accuracy_of or [],
        labels=labels,
        parts=parts,
    )
    if not state.surveys:
        return draft
    last = state.surveys[-1]
    # A claim that was finished at a looser margin than it began with has proved only that.
    margin = last.rounds[-1].margin if last.is_drawn else last.claim.margin
    is_covered = (
        margin <= draft.margin
        and last.claim.confidence >= draft.confidence
        and same_groups(last.claim, draft)
        and all(same_model(last.claim, draft, name) for name in draft.models)
    )
    return None if is_covered else draft


def same_groups(one: Surveyed, other: Surveyed) -> bool:
    return one.groups == other.groups and np.array_equal(one.parts[:, 0], other.parts[:, 0])


def same_model(one: Surveyed, other: Surveyed, name: str) -> bool:
    """Whether both claims have this column, with the same predictions."""

    def predictions(claim: Surveyed) -> Ints:
        places = {label: place for place, label in enumerate(other.labels)}
        among_other = np.array([*(places.get(label, -2) for label in claim.labels), UNKNOWN])
        return among_other[claim.parts[:, 1 + claim.models.index(name)]]

    return name in one.models and np.array_equal(predictions(one), predictions(other))


def unanswered(survey: Survey, answers: Ints) -> Ints:
    """The rows that the claim's draws rest on, but whose answers are missing or were taken back."""
    parts = [rows for drawn in survey.rounds for rows in (drawn.known, drawn.rows)]
    rows = np.concatenate([np.zeros(0, int), *parts])
    return np.unique(rows[answers[rows] == UNKNOWN])


def is_finished(state: State) -> bool:
    """Whether the planned draws are answered, or the budget is spent, or no row is left."""
    survey, answers = state.surveys[-1], state.answers
    if not (answers == UNKNOWN).any():
        return True
    is_spent = bool(survey.rounds) and state.room <= 0
    return (survey.is_drawn or is_spent) and not len(unanswered(survey, answers))

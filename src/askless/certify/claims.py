"""Which of a job's claims is in force, and what it has proved. The job file alone decides both."""

from dataclasses import replace

import numpy as np

from askless.certify import sample
from askless.certify.audit import Audit
from askless.certify.certificate import Certificate
from askless.certify.delta import total_delta
from askless.certify.targets import target_for
from askless.schema.questions import SKIPPED, UNKNOWN
from askless.store.answers import ASKED, COPIED, GIVEN
from askless.store.state import State

# A ladder stays valid however many rows are added, but its rungs were not chosen for them.
LADDER_GROWTH = 1.25


def audit_in_force(state: State) -> Audit | None:
    """The last claim's audit, unless the options, the rows or a correction have outdated it."""
    options = state.options
    if not state.claims or not options.certify or options.kind != "label":
        return None
    claim = state.claims[-1]
    if claim.number == state.given_up or not _is_same_class(state):
        return None
    audit = Audit(state)
    if not claim.rates:
        budget = options.budget
        # A little more budget would buy a smaller sample, and so a worse certificate.
        spent = budget is not None and budget - (claim.budget or 0) < sample.reserve(budget)
        if budget != claim.budget and state.room >= (state.answers == UNKNOWN).sum():
            return None
        return (
            audit if spent and claim.goal == options.goal() and claim.rows == len(state) else None
        )
    if len(state) > LADDER_GROWTH * claim.rows:
        return None
    finished = audit.review().bound is not None
    if claim.goal != options.goal() and not (finished and _implies(state)):
        return None
    assert claim.target is not None
    is_backed = claim.allowed <= audit.target.allowed(claim.target, state.answers)
    return audit if is_backed or not finished else None


def _is_same_class(state: State) -> bool:
    """Whether a recall claim is about the class that is sought, and no merge has changed that."""
    then, now, sought = state.merged_at_claim, state.classes.merged, state.sought
    if (claimed := state.claims[-1].positive) in (None, UNKNOWN) or sought is None:
        return (claimed is None) == (sought is None)

    def members(merged: dict[int, int], code: int | None) -> set[int | None]:
        return {code, *(old for old, into in merged.items() if into == code)}

    return members(then, claimed) == members(now, sought)


def is_outgrown(state: State) -> bool:
    """Whether the goal was loosened after the last ladder, which then stands only if finished."""
    if not state.claims or state.claims[-1].goal == state.options.goal():
        return False
    return bool(state.claims[-1].rates) and _implies(state)


def _implies(state: State) -> bool:
    """Whether the last ladder promises at least what the options now ask for."""
    claim, options = state.claims[-1], state.options
    if claim.goal["confidence"] < options.confidence or claim.positive != state.sought:
        return False
    if claim.goal.get("opinions") != options.goal().get("opinions"):
        return False
    assert claim.target is not None
    if options.min_recall is not None:
        return claim.target >= options.min_recall
    return options.max_error is not None and claim.target <= options.max_error


def _has_models(state: State) -> bool:
    return any((change.by or "").startswith("llm:") for change in state.undoable)


def _relative_to(state: State) -> str | None:
    """The language models whose labels stand, and whether anyone else's do."""
    asked = np.flatnonzero(state.sheet.origins == ASKED).tolist()
    names = (
        {state.sheet.standing((row,)).by or "" for row in asked} if _has_models(state) else set()
    )
    models = [f"the model {name}" for name in sorted(names) if name.startswith("llm:")]
    others = ["other oracles"] if len(models) < len(names) else []
    return " and ".join(models + others) if models else None


def by_answers(state: State) -> Certificate:
    """What any certificate of this job rests on, before an audit lowers its confidence."""
    skipped = int((state.answers == SKIPPED).sum())
    return Certificate(
        confidence=1.0,
        rows=len(state),
        max_wrong=0,
        given=int((state.sheet.origins == GIVEN).sum()),
        skipped=skipped,
        copies=int(((state.sheet.origins == COPIED) & (state.answers >= 0)).sum()),
        opinions=state.options.opinions or 1,
        is_weak=2 * skipped > len(state),
        relative_to=_relative_to(state),
    )


def over_all_claims(state: State) -> Certificate:
    confidence = max(0.0, round(1 - total_delta(state), 12))
    return replace(by_answers(state), confidence=confidence, claims=len(state.claims))


def is_checked(state: State) -> bool:
    """Whether the oracle has given any label. Without one there is nothing to certify."""
    return bool(((state.sheet.origins == ASKED) & (state.answers >= 0)).any())


def certificate(state: State) -> Certificate | None:
    """That of a labelling job."""
    answers, options, sought = state.answers, state.options, state.sought
    if not options.certify or state.open or not is_checked(state):
        return None
    if len(state.unseen_parts()):
        return None
    base, claim = by_answers(state), None
    if (answers == UNKNOWN).any():
        audit = audit_in_force(state)
        if audit is None or (bound := audit.review().bound) is None:
            return None
        base, claim = replace(over_all_claims(state), max_wrong=bound), audit.claim
    if sought is not None:
        positive = options.positive if sought == UNKNOWN else state.classes.labels[sought]
        base = replace(base, positive=True if positive is None else positive)
    return target_for(sought).proved(base, claim, answers)

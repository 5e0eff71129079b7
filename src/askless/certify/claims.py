"""Which of a job's claims is in force, and what it has proved. The job file alone decides both."""

from dataclasses import replace

import numpy as np

from askless.certify import sample
from askless.certify.audit import Audit, errors_allowed, misses_allowed
from askless.certify.certificate import Certificate
from askless.schema.questions import SKIPPED, UNKNOWN
from askless.schema.records import Ranked
from askless.store.answers import ASKED, GIVEN
from askless.store.state import State

# A ladder stays valid however many rows are added, but its rungs were not chosen for them.
LADDER_GROWTH = 1.25


def audit_in_force(state: State) -> Audit | None:
    """The last claim's audit, unless the options, the rows or a correction have outdated it."""
    options = state.options
    if not state.claims or not options.certify or options.models:
        return None
    claim = state.claims[-1]
    audit = Audit(claim, state.frozen, options.seed)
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
    finished = audit.review(state.answers).bound is not None
    if claim.goal != options.goal() and not (finished and _implies(state)):
        return None
    if finished and claim.positive is not None:
        found = int((state.answers == claim.positive).sum())
        if claim.allowed > misses_allowed(claim.goal["min_recall"], found):
            return None
    return audit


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
    assert claim.target is not None
    if options.min_recall is not None:
        return claim.target >= options.min_recall
    return options.max_error is not None and claim.target <= options.max_error


def _relative_to(state: State) -> str | None:
    """The language models whose labels stand, and whether anyone else's do."""
    asked = np.flatnonzero(state.sheet.origins == ASKED).tolist()
    names = {state.sheet.standing((row,)).by or "" for row in asked}
    models = [f"the model {name}" for name in sorted(names) if name.startswith("llm:")]
    others = ["other oracles"] if len(models) < len(names) else []
    return " and ".join(models + others) if models else None


def _confidence(state: State) -> float:
    return max(0.0, round(1 - sum(claim.delta for claim in state.claims), 12))


def _of_pick(state: State, base: Certificate, ranking: Ranked | None) -> Certificate | None:
    if ranking is None or ranking.bound is None or state.entry is None:
        return None
    target, names = state.options.within, state.entry.names
    missed = ranking.bound > errors_allowed(target, len(state))
    if missed and not (state.answers >= 0).any():
        return None
    if not ranking.is_exact:
        base = replace(base, confidence=_confidence(state), claims=len(state.claims))
    share = ranking.bound / len(state)
    is_target = ranking.bound == errors_allowed(target, len(state))
    return replace(
        base,
        max_wrong=ranking.bound,
        best=names[ranking.best],
        within=target if is_target else share,
        models=len(names),
        short_of=target if missed else None,
    )


def certificate(state: State, ranking: Ranked | None = None) -> Certificate | None:
    """A pick's rests on the journal's `ranking`, unless a fresher one is given."""
    answers, options = state.answers, state.options
    if not options.certify or state.open or not (options.models or (answers >= 0).any()):
        return None
    base = Certificate(
        confidence=1.0,
        rows=len(state),
        max_wrong=0,
        given=int((state.sheet.origins == GIVEN).sum()),
        skipped=int((answers == SKIPPED).sum()),
        relative_to=_relative_to(state),
    )
    if options.models:
        return _of_pick(state, base, ranking or state.ranking)
    sought = state.sought
    if sought is not None:
        positive = options.positive if sought == UNKNOWN else state.classes.labels[sought]
        base = replace(base, positive=True if positive is None else positive)
    if not (answers == UNKNOWN).any():
        return replace(base, max_error=0.0) if sought is None else replace(base, min_recall=1.0)

    audit = audit_in_force(state)
    if audit is None or (bound := audit.review(answers).bound) is None:
        return None
    claim = audit.claim
    base = replace(base, confidence=_confidence(state), max_wrong=bound, claims=claim.number)
    if sought is None:
        share = claim.target if claim.rates else bound / len(state)
        missed = claim.target is not None and (share or 0) > claim.target
        return replace(base, max_error=share, short_of=claim.target if missed else None)
    found = int((answers == sought).sum())
    share = claim.target if claim.rates else found / (found + bound) if bound else 1.0
    missed = (share or 0) < (claim.target or 0)
    return replace(base, min_recall=share, short_of=claim.target if missed else None)

"""Puts the evidence together: the forecasts, and whether active labelling will help."""

from dataclasses import replace

import numpy as np

from askless.forecast import pacing
from askless.forecast.calibration import calibrate
from askless.goals.pilot import Pilot
from askless.lab.diagnosis import statistics, structure
from askless.lab.diagnosis.costs import Forecaster, learning_rate
from askless.lab.diagnosis.findings import Cause, Estimate, Verdict
from askless.lab.diagnosis.holdout import Observed, observe
from askless.lab.diagnosis.predictions import Predictions
from askless.lab.diagnosis.report import Diagnosis
from askless.results.status import status as status_of
from askless.schema.options import DEFAULT_ERROR
from askless.schema.questions import UNKNOWN
from askless.store.answers import ASKED

RECALLS = (0.8, 0.9, 0.95, 0.99)
TARGETS, SHOWN = (0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001), 4
# A job that asks about this share of the rows or more is hardly better than asking about all.
TOO_MANY = 0.6
# An error that seems to have stopped falling may still sink slowly, to this share of itself.
LASTING = 0.6
FEW_POSITIVES = 200  # at 95% recall, fewer allow so few misses that a quarter of the rest is asked
HELPED = "The helper was only tried on answered rows. The forecast is for the oracle alone."
STEEP = (
    "If the error levels off above the target, which a pilot cannot rule out, the cost can be "
    "several times the forecast."
)


def examine(pilot: Pilot) -> Diagnosis:
    """The diagnosis from the job as it stands."""
    state, status = pilot.view(), status_of(pilot.state, pilot.summary())
    free, labels = int((state.answers == UNKNOWN).sum()), state.classes.labels
    forecaster = Forecaster(
        len(state), free, state.told, pilot.most_questions(), 1 - pilot.confidence
    )
    observed = observe(pilot)
    predictions = Predictions(pilot) if pilot.options.predicted else None
    if observed is not None:
        shares = zip(labels, statistics.balance(observed, state.answers), strict=True)
        classes = {label: share for label, share in shares if share.likely}
    elif predictions is not None and free:
        classes = predictions.balance()
    else:
        total = sum(status.classes.values())
        classes = {c: Estimate(*[n / total] * 3) for c, n in status.classes.items() if n}
    sizes = np.array([share.likely for share in classes.values()], dtype=float)
    target = pilot.max_error
    if target is None:
        target = pacing.default_target(sizes) if classes else DEFAULT_ERROR
    targets = _targets(target, 1 - sizes.max() if classes else 1)
    asked = np.flatnonzero((state.sheet.origins == ASKED) & (state.answers >= 0)).tolist()
    found = Diagnosis(
        rows=len(state),
        questions=state.told,
        given=status.given,
        max_error=target,
        min_recall=None,
        helper_questions=status.helper_questions,
        cost=status.cost,
        confidence=pilot.confidence,
        verdict="unknown",
        cause=None if free else "all labelled",
        forecasts={each: forecaster.least(each) for each in targets},
        classes=dict(sorted(classes.items(), key=lambda item: -(item[1].likely or 0))),
        notes=_notes(pilot, observed),
        answers={pilot.pool.id_of(row): labels[state.answers[row]] for row in asked},
    )
    if predictions is not None:
        found = predictions.described(found)
        if observed is not None and observed.holdout is not None:
            found = replace(found, agreement=predictions.agreement(observed.holdout))
    if status.helper_agreement:
        helper = {str(pilot.options.helper): statistics.proportion(*status.helper_agreement)}
        found = replace(found, agreement=found.agreement | helper, notes=[*found.notes, HELPED])
    if pilot.min_recall is not None:
        return _for_recall(found, pilot, observed, forecaster)
    if observed is not None:
        return _with_answers(found, pilot, observed, forecaster)
    if free and predictions is not None and (doubt := predictions.doubt()) is not None:
        trusting = calibrate(np.zeros(0), np.zeros(0, bool), np.zeros(0))
        costs = {each: forecaster.likely(each, doubt, trusting, 0, 0) for each in targets}
        note = "The forecast takes the scores at their word, and many models are too sure."
        found = replace(found, forecasts=costs, notes=[*found.notes, note])
    if free and _is_too_small(forecaster, target):
        return replace(found, verdict="will not help", cause="small pool")
    return found


def _for_recall(
    found: Diagnosis, pilot: Pilot, observed: Observed | None, forecaster: Forecaster
) -> Diagnosis:
    assert pilot.min_recall is not None
    targets = sorted({pilot.min_recall, *RECALLS})
    found = replace(found, max_error=None, min_recall=pilot.min_recall)
    if observed is None or pilot.state.positive not in pilot.snapshot().evidence.labels:
        # Half the rows positive is the best case: with more, nearly all are asked in any case.
        most = Estimate(None, 0, found.rows / 2)
        costs = {each: forecaster.least_for_recall(each, most) for each in targets}
        return replace(
            found, forecasts=costs, cause=found.cause if observed is None else "one class"
        )
    snapshot = pilot.snapshot()
    positives = statistics.positives(observed, snapshot)
    evidence = snapshot, observed.belief, positives
    costs = {each: forecaster.for_recall(each, *evidence) for each in targets}
    cost, too_many = costs[pilot.min_recall], TOO_MANY * (forecaster.asked + forecaster.free)
    found = replace(found, forecasts=costs, positives=positives)
    if cost.high < too_many:
        return replace(found, verdict="helps")
    if observed.holdout is not None and statistics.is_chance_level(observed.holdout):
        return replace(found, verdict="will not help", cause="no signal")
    return replace(
        found,
        verdict="may help" if cost.low < too_many else "will not help",
        cause="few positives" if (positives.likely or 0) < FEW_POSITIVES else None,
    )


def _targets(own: float, outside: float) -> list[float]:
    """A target looser than the share `outside` the largest class would pass with one label."""
    useful = [target for target in TARGETS if target < outside][:SHOWN]
    return sorted({own, *(useful if len(useful) == SHOWN else TARGETS[-SHOWN:])}, reverse=True)


def _with_answers(
    found: Diagnosis, pilot: Pilot, observed: Observed, forecaster: Forecaster
) -> Diagnosis:
    is_chance_level = observed.holdout is not None and statistics.is_chance_level(observed.holdout)
    rate, error = 0.0 if is_chance_level else learning_rate(observed), statistics.error(observed)
    noise = Estimate(None, 0.0, error.high) if rate else replace(error, low=LASTING * error.low)
    evidence = observed.belief.doubt, observed.calibration, int(observed.counts.sum()), rate
    found = replace(
        found,
        forecasts={target: forecaster.likely(target, *evidence) for target in found.forecasts},
        error=error,
        noise=noise if observed.holdout else None,
        drag=structure.drag(pilot),
    )
    if (coefficient := structure.coefficient_of_shape(pilot, found)) is not None:
        found = replace(found, disagreement_coefficient=coefficient)
    verdict, cause = _judge(found, pilot, observed, forecaster, is_chance_level=is_chance_level)
    notes = found.notes
    if verdict in ("helps", "may help") and error.high > found.target:
        notes = [*notes, STEEP]
    return replace(found, verdict=verdict, cause=cause, notes=notes)


def _judge(
    found: Diagnosis,
    pilot: Pilot,
    observed: Observed,
    forecaster: Forecaster,
    *,
    is_chance_level: bool,
) -> tuple[Verdict, Cause | None]:
    cost, noise, counts = found.forecasts[found.target], found.noise, observed.counts
    assert cost.likely is not None and found.error is not None
    too_many = TOO_MANY * (forecaster.asked + forecaster.free)
    if np.count_nonzero(counts) < 2:
        return "unknown", "one class"
    if _is_too_small(forecaster, found.target):
        return "will not help", "small pool"
    # Classes seen only once stand for those not seen at all (Good and Turing).
    # Predictions name the classes beforehand.
    if (counts == 1).sum() > counts.sum() / 4 and not pilot.options.predicted:
        return "unknown", "unseen classes"
    if is_chance_level and cost.high >= too_many:
        return "will not help", "no signal"
    if noise is None:
        return "unknown", None
    if cost.high < too_many:
        return "helps", None
    if noise.low > found.target:
        return "will not help" if cost.likely >= too_many else "may help", "noise"
    if cost.low < too_many:
        return "may help", None
    return "will not help", "noise" if found.error.low > found.target else "small pool"


def _is_too_small(forecaster: Forecaster, max_error: float) -> bool:
    least = forecaster.least(max_error)
    return least.low - forecaster.asked >= TOO_MANY * forecaster.free


def _notes(pilot: Pilot, observed: Observed | None) -> list[str]:
    notes = []
    if observed is not None and observed.holdout is None:
        notes.append("Too few rows were drawn at random to check the models, so all this is rough.")
    elif observed is not None and observed.is_from_known:
        notes.append("This takes the known labels for a fair sample. A full pilot would not.")
    if pilot.state.claims:
        notes.append("This job's audit has begun, so its status has the better forecast.")
    return notes

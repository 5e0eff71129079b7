"""With every true label at hand: a whole job, and the same models on random questions."""

import time
from collections.abc import Callable, Collection, Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from askless.base.arrays import Ints
from askless.base.randomness import stream
from askless.certify.claims import audit_in_force
from askless.forecast.snapshot import Snapshot
from askless.goals.labelling.goal import Labelling
from askless.goals.pilot import Pilot
from askless.goals.protocol import Setting
from askless.job.job import Job
from askless.lab.diagnosis.findings import Curve, Findings, Simulation
from askless.learners.protocol import Evidence, Learner, Recollection
from askless.oracles.column import ColumnOracle
from askless.schema.classes import Classes
from askless.schema.questions import ALONE, SKIPPED, UNKNOWN

# The first measurement, how far the questions grow until the next, and askless's share of the time.
FIRST, LEAST_STEP, STEP, RANDOM_STEP, OWN_SHARE = 10, 5, 1.12, 1.3, 0.7
FORECASTS_PER_BATCH = 60  # enough for Hedge to weigh the models
MEASURED_ROWS = 10_000  # which measure an error of 1% to within a tenth of itself
SECONDS = 120.0

Point = tuple[int, float, bool]  # questions, the true error then, and whether the run is over
Progress = Callable[[str], None]


def simulate(
    pilot: Pilot, truth: ColumnOracle, found: Findings, seconds: float, progress: Progress
) -> Simulation:
    """After about `seconds`, whatever is unfinished is cut short."""
    start = time.monotonic()
    level = 1 - found.min_recall if found.min_recall else found.target

    def follow(name: str, points: Iterator[Point], deadline: float) -> Curve:
        questions, errors, is_over = [], [], False
        for asked, error, is_over in points:
            questions.append(asked)
            errors.append(error)
            progress(f"Simulating {name}: {asked:,} questions, true error {error:.1%}")
            if is_over or time.monotonic() > deadline:
                break
        return Curve(questions, errors, _reached(questions, errors, level), cut_short=not is_over)

    with Job(pilot.pool.table, goal=partial(_Rerun, pilot, found)) as job:
        assert isinstance(job.goal, _Rerun)
        known, scorer = job.goal.start(truth)
        own = follow("askless", job.goal.points(job, scorer), start + OWN_SHARE * seconds)
        status = job.status()
    order = stream(pilot.options.seed, "random questions").permutation(len(scorer.truth))
    points = _at_random(pilot.learner, known, scorer, order[~np.isin(order, known.rows)])
    # Random questions go on as long as askless did, and until their labels are good.
    points = ((q, e, last or (q >= status.questions and e <= level)) for q, e, last in points)
    random = follow("random questions", points, start + seconds)
    certified = status.questions if status.is_certified else None
    return Simulation(found.max_error, found.min_recall, own, random, certified)


@dataclass(frozen=True)
class _Scorer:
    """Each row's `truth`, as a number in `classes`. Curves are measured on the `sample` alone."""

    truth: Ints
    classes: Classes
    sought: int | None
    sample: Ints

    @classmethod
    def of(cls, truth: Ints, classes: Classes, sought: int | None, shuffled: Ints) -> "_Scorer":
        counts = truth >= 0 if sought is None else truth == sought
        return cls(truth, classes, sought, np.sort(shuffled[counts[shuffled]][:MEASURED_ROWS]))

    def error(self, labels: Ints, rows: Ints) -> float:
        """The share of these rows that are wrong, or of the positives among them."""
        truth = self.truth[rows]
        counts = truth >= 0 if self.sought is None else truth == self.sought
        return float((counts & (labels != truth)).sum() / max(1, counts.sum()))


def _reached(questions: list[int], errors: list[float], level: float) -> int | None:
    """Between two measurements, or the run that is measured less often would seem the slower.

    >>> _reached([10, 20, 40], [0.5, 0.3, 0.1], 0.2), _reached([10], [0.1], 0.2)
    (30, 10)
    """
    at = next((at for at, error in enumerate(errors) if error <= level), None)
    if not at:
        return None if at is None else questions[0]
    return round(np.interp(level, (errors[at], errors[at - 1]), (questions[at], questions[at - 1])))


class _Rerun(Labelling):
    """A new job in memory: none of the pilot's answers, but its features, which took time."""

    def __init__(self, pilot: Pilot, found: Findings, setting: Setting) -> None:
        goal = {name: getattr(found, name) for name in ("max_error", "min_recall", "confidence")}
        options = replace(pilot.options, certify=True, budget=None, helper=None, **goal)
        super().__init__(replace(setting, options=options), pilot.pool)
        self.options, self.learner = options, pilot.learner
        if options.predicted:  # the learner has read the predictions in the pilot's numbering
            self.state.classes = deepcopy(pilot.state.classes)

    def prepare(self, count: int, held: Collection[int]) -> None:
        """The same plans are made when they are due, so that no measurement runs beside one."""

    def close(self) -> None:
        """The pool is the pilot's to close."""

    def start(self, truth: ColumnOracle) -> tuple[Evidence, _Scorer]:
        """The known labels, and the truth in a numbering that goes with them."""
        classes = deepcopy(self.state.classes)
        labels = [truth(position) for position in self.pool.positions.tolist()]
        code = {x: SKIPPED if x is None else classes.add(x) for x in dict.fromkeys(labels)}
        positive = classes.find(True if self.options.positive is None else self.options.positive)
        known = replace(
            self.snapshot().evidence, positive=UNKNOWN if positive is None else positive
        )
        sought = known.positive if known.seeking else None
        codes = np.array([code[label] for label in labels])
        return known, _Scorer.of(codes, classes, sought, self.pool.shuffled)

    def points(self, job: Job, scorer: _Scorer) -> Iterator[Point]:
        """Each batch is measured with the fit that chose it, which costs no further fit."""
        asked, due, planned = 0, float(FIRST), None
        while questions := job.ask():
            if self._latest is not planned and (planned := self._latest) and asked >= due:
                yield asked, self._error(planned[0], scorer, scorer.sample), False
                due = max(STEP * asked, asked + LEAST_STEP)
            (row,) = self.state.sheet.questions[questions[0].id - 1]
            code = scorer.truth[row]
            job.tell(questions[0].id, None if code == SKIPPED else scorer.classes.labels[code])
            asked += 1
        yield asked, self._error(self.snapshot(), scorer, np.arange(len(scorer.truth))), True

    def _error(self, snapshot: Snapshot, scorer: _Scorer, rows: Ints) -> float:
        labels = self.state.answers.copy()
        if audit := audit_in_force(self.state):
            labels[audit.walk.rows[audit.delivered]] = audit.walk.labels[audit.delivered]
        if len(free := rows[labels[rows] == UNKNOWN]):
            labels[free] = snapshot.judge(free).labels
        # The job numbers its classes as it meets them. Negative codes index the padding.
        codes = [*map(scorer.classes.find, self.state.classes.labels), UNKNOWN, UNKNOWN]
        return scorer.error(np.array(codes)[labels[rows]], rows)


def _at_random(
    learner: Learner, evidence: Evidence, scorer: _Scorer, order: Ints
) -> Iterator[Point]:
    """Asks about the rows in this order. Hedge weighs the models, as it does in a job."""
    asked, fit, truth, sample = 0, learner.fit(evidence), scorer.truth, scorer.sample
    while asked < len(order):
        batch = order[asked : max(FIRST, int(RANDOM_STEP * asked), asked + LEAST_STEP)]
        forecast = np.sort(batch[:FORECASTS_PER_BATCH])
        proposal = fit.propose(forecast, len(forecast))
        past = Recollection(proposal.memos, truth[proposal.rows], len(evidence.rows), proposal.rows)
        lines = np.column_stack([batch, np.full(len(batch), ALONE), truth[batch]])
        log = np.vstack([evidence.log, lines])
        evidence = replace(evidence, log=log, past=[*evidence.past, past])
        asked, fit = asked + len(batch), learner.fit(evidence)
        labels, is_free = truth[sample], np.isin(sample, order[asked:])
        if is_free.any():
            labels[is_free] = fit.judge(sample[is_free]).labels
        yield asked, scorer.error(labels, sample), asked == len(order)

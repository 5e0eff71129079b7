"""With every true label at hand: a whole job, and the same models on random questions."""

import time
from collections.abc import Callable, Collection, Iterator
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from askless.base.arrays import Ints
from askless.base.randomness import stream
from askless.goals.labelling.goal import Labelling
from askless.goals.pilot import Pilot
from askless.goals.protocol import Setting
from askless.job.job import Job
from askless.lab.diagnosis.findings import Curve, Simulation
from askless.learners.protocol import Evidence, Learner, Recollection
from askless.oracles.column import ColumnOracle
from askless.schema.questions import ALONE, SKIPPED, UNKNOWN

# The first measurement, how far the questions grow until the next, and askless's share of the time.
FIRST, LEAST_STEP, STEP, RANDOM_STEP, OWN_SHARE = 10, 5, 1.12, 1.2, 0.7
FORECASTS_PER_BATCH = 60
SECONDS = 120.0

Point = tuple[int, float, bool]  # questions, the true error then, and whether the run is over
Progress = Callable[[str], None]


def simulate(
    pilot: Pilot, truth: ColumnOracle, max_error: float, seconds: float, progress: Progress
) -> Simulation:
    """After about `seconds`, whatever is unfinished is cut short."""
    start = time.monotonic()

    def follow(name: str, points: Iterator[Point], deadline: float) -> Curve:
        questions, errors, is_over = [], [], False
        for asked, error, is_over in points:
            questions.append(asked)
            errors.append(error)
            progress(f"Simulating {name}: {asked:,} questions, {error:.1%} wrong")
            if is_over or time.monotonic() > deadline:
                break
        return Curve(
            questions, errors, _reached(questions, errors, max_error), cut_short=not is_over
        )

    with Job(pilot.pool.table, goal=partial(_Rerun, pilot, max_error)) as job:
        assert isinstance(job.goal, _Rerun)
        known, codes = job.goal.start(truth)
        own = follow("askless", job.goal.points(job, truth), start + OWN_SHARE * seconds)
        status = job.status()
    order = stream(pilot.options.seed, "random questions").permutation(len(codes))
    points = _at_random(pilot.learner, known, codes, order[~np.isin(order, known.rows)])
    # Random questions go on as long as askless did, and until their labels are good.
    points = ((q, e, last or (q >= status.questions and e <= max_error)) for q, e, last in points)
    random = follow("random questions", points, start + seconds)
    return Simulation(max_error, own, random, status.questions if status.certificate else None)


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

    def __init__(self, pilot: Pilot, max_error: float, setting: Setting) -> None:
        goal: dict[str, Any] = {"max_error": max_error, "confidence": pilot.confidence}
        options = replace(pilot.options, certify=True, budget=None, **goal)
        super().__init__(replace(setting, options=options), pilot.pool)
        self.learner = pilot.learner
        if options.predicted:  # the learner has read the predictions in the pilot's numbering
            self.state.classes = deepcopy(pilot.state.classes)

    def prepare(self, held: Collection[int]) -> None:
        """The same plans are made when they are due, so that no measurement runs beside one."""

    def close(self) -> None:
        """The pool is the pilot's to close."""

    def start(self, truth: ColumnOracle) -> tuple[Evidence, Ints]:
        """The known labels, and each row's true class as a number that goes with them."""
        classes = deepcopy(self.state.classes)
        labels = map(truth, self.pool.positions.tolist())
        codes = np.array([SKIPPED if label is None else classes.add(label) for label in labels])
        positive = classes.find(True if self.options.positive is None else self.options.positive)
        known = self.snapshot().evidence
        return replace(known, positive=UNKNOWN if positive is None else positive), codes

    def points(self, job: Job, truth: ColumnOracle) -> Iterator[Point]:
        asked, due = 0, float(FIRST)
        while questions := job.ask():
            if asked >= due and (measured := truth.measure(job.result())):
                yield asked, measured["true_error"], False
                due = max(STEP * asked, asked + LEAST_STEP)
            (row,) = self.state.sheet.questions[questions[0].id - 1]
            job.tell(questions[0].id, truth(int(self.pool.positions[row])))
            asked += 1
        yield asked, truth.measure(job.result())["true_error"], True


def _at_random(learner: Learner, evidence: Evidence, truth: Ints, order: Ints) -> Iterator[Point]:
    """Asks about the rows in this order. Hedge weighs the models, as it does in a job."""
    asked, fit = 0, learner.fit(evidence)
    while asked < len(order):
        batch = order[asked : max(FIRST, int(RANDOM_STEP * asked), asked + LEAST_STEP)]
        forecast = np.sort(batch[:FORECASTS_PER_BATCH])
        proposal = fit.propose(forecast, len(forecast))
        past = Recollection(proposal.memos, truth[proposal.rows], len(evidence.rows), proposal.rows)
        lines = np.column_stack([batch, np.full(len(batch), ALONE), truth[batch]])
        log = np.vstack([evidence.log, lines])
        evidence = replace(evidence, log=log, past=[*evidence.past, past])
        asked, fit = asked + len(batch), learner.fit(evidence)
        rest = order[asked:][truth[order[asked:]] >= 0]
        wrong = (fit.judge(rest).labels != truth[rest]).sum() if len(rest) else 0
        yield asked, float(wrong / len(truth)), asked == len(order)

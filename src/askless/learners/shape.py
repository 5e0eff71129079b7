"""The learner for a known shape. Once answers refute the shape, the default learner takes over."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from threading import Lock

import numpy as np

from askless.base.arrays import Floats, Ints, Mask
from askless.base.randomness import stream
from askless.learners.ensemble.learner import Ensemble
from askless.learners.protocol import Belief, Evidence, Fit, Proposal
from askless.pool.coordinates import Coordinates, NumberColumns
from askless.pool.pool import Pool
from askless.schema.options import Options
from askless.schema.questions import ALONE, SKIPPED, UNKNOWN
from askless.shapes.box import Box
from askless.shapes.halfspace import Halfspace
from askless.shapes.intervals import Interval, Intervals
from askless.shapes.noisy import NoisyInterval, NoisyThreshold
from askless.shapes.protocol import Compared, DecisionRule, Fact, Labelled, Shape, Solution
from askless.shapes.threshold import Threshold
from askless.shapes.tree import Tree
from askless.tables.table import Table

log = logging.getLogger("askless")

ON_A_LINE = ("threshold", "interval", "intervals")


class Assumed:
    def __init__(self, pool: Pool, options: Options, fallback: Ensemble | None = None) -> None:
        self.pool, self.options = pool, options
        self._fallback = fallback or Ensemble(pool, options)
        self._lines: Ints = np.zeros((0, 3), dtype=np.int64)
        self._facts: list[Fact] = []
        self._lock = Lock()

    @cached_property
    def coordinates(self) -> Coordinates:
        shape = str(self.options.assume)
        coordinates = Coordinates(self.pool, f"assume={shape!r}", single=shape in ON_A_LINE)
        log.info("Assuming the shape %r in %s.", shape, coordinates.describe())
        return coordinates

    @cached_property
    def _shape(self) -> Shape:
        options, points = self.options, self.coordinates.points
        if options.assume == "halfspace":
            # Whole numbers often lie on the boundary itself, and no rounding blurs their side.
            whole = bool((points == points.round()).all())
            return Halfspace(points, options.seed, compare=options.compare, exact_oracle=whole)
        is_noiseless = not options.certify and options.budget is None
        shapes = {
            "threshold": Threshold if is_noiseless else NoisyThreshold,
            "interval": Interval if is_noiseless else NoisyInterval,
            "intervals": Intervals,
            "box": Box,
            "tree": Tree,
        }
        return shapes[str(options.assume)](points, options.seed)

    def check(self) -> None:
        _ = self.coordinates

    def fit(self, evidence: Evidence) -> Fit:
        lines = evidence.log.copy()
        labelled = np.flatnonzero((lines[:, 1] == ALONE) & (lines[:, 2] >= 0))
        firsts = np.sort(labelled[np.unique(lines[labelled, 2], return_index=True)[1]])
        classes, positive = lines[firsts, 2].tolist(), evidence.positive
        is_free = self.options.positive is None and self.options.assume not in ("interval", "box")
        if positive == UNKNOWN and is_free and len(classes) > 1:
            positive = classes[1]  # the shape is its own complement, so either class will do
        negatives = [code for code in classes if code != positive]
        if len(negatives) > 1:
            return self._fallback.fit(evidence, conflict=firsts[:3].tolist())
        lines[labelled, 2] = lines[labelled, 2] == positive
        with self._lock:  # a plan may be under way on another thread
            solution = self._shape.solve(self._facts_of(lines))
        if solution.conflict:
            return self._fallback.fit(evidence, conflict=solution.conflict)
        sides = negatives[0] if negatives else UNKNOWN, positive if positive in classes else UNKNOWN
        return ShapeFit(self, evidence, solution, np.array(sides))

    def _facts_of(self, lines: Ints) -> list[Fact]:
        """Converts only the new lines, since a shape is solved again after every answer."""
        if not np.array_equal(lines[: len(self._lines)], self._lines):
            self._facts = []
        for row, other, value in lines[len(self._facts) :].tolist():
            answer = None if value == SKIPPED else bool(value)
            self._facts.append(
                Labelled(row, answer) if other == ALONE else Compared(row, other, answer)
            )
        self._lines = lines
        return list(self._facts)


class ShapeFit:
    """`sides` holds the negative class and the positive one, `UNKNOWN` until each is seen."""

    conflict: Sequence[int] = ()

    def __init__(
        self, learner: Assumed, evidence: Evidence, solution: Solution, sides: Ints
    ) -> None:
        self._learner, self._evidence = learner, evidence
        self._solution, self._sides = solution, sides
        self.theory, self.positive = self, int(sides[1])

    @property
    def question(self) -> tuple[int, ...]:
        return self._solution.question

    @property
    def settled(self) -> bool:
        return self._solution.settled or not self.question

    def inferred(self) -> Mask:
        return self._inferred

    @cached_property
    def _inferred(self) -> Mask:
        forced = self._solution.forced()
        if UNKNOWN in self._sides and forced.any():  # a side with no name yet can label nothing
            positive = self._solution.judge(self._learner.coordinates.points)[0]
            return np.asarray(forced & (self._sides[positive.astype(int)] != UNKNOWN))
        return forced

    def rule(self) -> str:
        return self._solution.rule().words(self._learner.coordinates.names)

    def judge(self, rows: Ints) -> Belief:
        belief = self._belief(self._learner.coordinates.points[rows])
        inferred = self._inferred[rows]
        belief.doubt[inferred] = 0
        belief.sought[inferred] = belief.sought[inferred].round()
        return belief

    def _belief(self, points: Floats) -> Belief:
        positive, doubt = self._solution.judge(points)
        labels, chance = self._sides[positive.astype(int)], np.where(positive, 1 - doubt, doubt)
        unnamed = labels == UNKNOWN
        labels[unnamed], doubt = self._sides.max(), np.where(unnamed, 1 - doubt, doubt)
        sought = chance if self._evidence.seeking else np.full(len(points), np.nan)
        return Belief(labels, doubt.astype(np.float32), sought.astype(np.float32))

    def propose(self, rows: Ints, count: int) -> Proposal:
        """Half by doubt, and half at random, which is what would expose a false shape."""
        rng = stream(self._learner.options.seed, "doubtful", len(self._evidence.log))
        doubt = self.judge(rows).doubt.astype(float)
        odds = doubt + doubt.mean() + 1e-12
        chosen = rng.choice(rows, min(count, len(rows)), replace=False, p=odds / odds.sum())
        return Proposal(chosen, np.zeros((len(chosen), 0), np.float32))

    def likely(self, row: int, count: int) -> Ints:
        return np.asarray(self._sides[self._sides != UNKNOWN][:count])

    def predict(self, table: Table) -> Ints:
        return self.predictor().predict(table).labels

    def predictor(self) -> "ShapePredictor":
        coordinates, pool = self._learner.coordinates, self._learner.pool
        doubt = self.judge(pool.sample_of(np.arange(len(pool)), 0)).doubt.mean()
        # Even where every row is inferred, a new one may fall between the two classes.
        doubt = max(float(doubt), len(coordinates.names) / (len(pool) + 2))
        sides = np.where(self._sides == UNKNOWN, self._sides.max(), self._sides)
        return ShapePredictor(coordinates.reader, self._solution.rule(), sides, min(doubt, 0.5))


@dataclass(frozen=True)
class ShapePredictor:
    """The rule alone. Without the pool, it gives every row the same `doubt`: the pool's mean."""

    reader: NumberColumns
    rule: DecisionRule
    sides: Ints
    doubt: float

    def predict(self, table: Table) -> Belief:
        labels = self.sides[self.rule.holds(self.reader.of(table)).astype(int)]
        doubt = np.full(len(labels), self.doubt, np.float32)
        return Belief(labels, doubt, np.full_like(doubt, np.nan))

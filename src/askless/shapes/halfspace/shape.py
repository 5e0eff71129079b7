"""The halfspace as a shape: from any list of facts to the same solution, however it was reached."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from askless.base.arrays import Floats
from askless.errors import InvalidData, InvalidOption
from askless.shapes.halfspace.conflict import find_conflict
from askless.shapes.halfspace.constraints import Constraints, encode
from askless.shapes.halfspace.distinct import Distinct
from askless.shapes.halfspace.order import ZERO
from askless.shapes.halfspace.search import Search
from askless.shapes.halfspace.solution import HalfspaceSolution
from askless.shapes.halfspace.version_space import VersionSpace
from askless.shapes.halfspace.whitening import Whitening
from askless.shapes.protocol import Fact, Solution

METHODS = ("default", "published")
UNDO_DEPTH = 16  # checkpoints kept; undoing more replays from the start


@dataclass(frozen=True)
class _Checkpoint:
    """The solution for the first `count` facts. The last `unasked` of them came unprompted."""

    count: int
    unasked: int
    solution: HalfspaceSolution


class Halfspace:
    """Labels are the sign of w·x + b, with 0 positive; comparisons rank rows by w·x.

    Rounding decides the label of a point on a slanted boundary, so such points are asked one by
    one. `exact_oracle` promises that the oracle never rounds, and lets them be inferred too.

    The search moves on at checkpoints that depend on the facts alone: after every answer to its own
    question, and ever more rarely during a run of other facts. Replay thus retraces a live run,
    and gets through thousands of imported facts in a few dozen steps.

    >>> from askless.shapes.protocol import Labelled
    >>> points = np.arange(1000.0)[:, None]
    >>> shape, facts = Halfspace(points, seed=0, compare=False), []
    >>> while question := shape.solve(facts).question:
    ...     facts.append(Labelled(question[0], question[0] >= 417))
    >>> shape.solve(facts).rule().words(["score"]), len(facts) < 20
    ('score >= 417', True)
    """

    def __init__(
        self,
        points: Floats,
        seed: int,
        *,
        compare: bool,
        method: str = "default",
        exact_oracle: bool = False,
    ) -> None:
        if method not in METHODS:
            raise InvalidOption(f"{method!r} is not a method. Choose from {', '.join(METHODS)}.")
        points = np.asarray(points, dtype=np.float64)
        if points.ndim != 2 or not len(points) or not np.isfinite(points).all():
            raise InvalidData("A halfspace needs a table of finite numbers with at least one row.")
        self._pool = Distinct(points, seed)
        self._whitening = Whitening(self._pool.points)
        self._exact_oracle = exact_oracle
        self._facts: list[Fact] = []
        self._table = encode([])
        search = Search(seed, compare, published=method == "published")
        self._start = _Checkpoint(0, 0, self._step(search, 0))
        self._checkpoints: deque[_Checkpoint] = deque(maxlen=UNDO_DEPTH)

    def solve(self, facts: Sequence[Fact]) -> Solution:
        self._adopt(list(facts))
        last = self._checkpoints[-1] if self._checkpoints else self._start
        while last.count < len(facts):
            unasked = 0 if self._was_answered(last) else last.unasked + 1 + last.unasked // 4
            count = last.count + max(1, unasked - last.unasked)
            if count > len(facts):
                return self._step(last.solution.search, len(facts))
            last = _Checkpoint(count, unasked, self._step(last.solution.search, count))
            self._checkpoints.append(last)
        return last.solution

    def _adopt(self, facts: list[Fact]) -> None:
        """Switches to these facts, and forgets whatever rests on others."""
        shared = len(self._facts)
        if facts[:shared] != self._facts:
            pairs = enumerate(zip(facts, self._facts, strict=False))
            shared = next((place for place, (new, old) in pairs if new != old), len(facts))
        while self._checkpoints and self._checkpoints[-1].count > shared:
            self._checkpoints.pop()
        self._facts = facts
        self._table = np.vstack([self._table[:shared], encode(facts[shared:])])

    def _was_answered(self, checkpoint: _Checkpoint) -> bool:
        rows = set(self._table[checkpoint.count, :2].tolist()) - {ZERO}
        return rows == set(checkpoint.solution.question)

    def _step(self, search: Search, count: int) -> HalfspaceSolution:
        constraints = Constraints(self._table[:count], self._pool)
        space = VersionSpace(self._whitening, constraints, exact_oracle=self._exact_oracle)
        conflict = find_conflict(space)
        return HalfspaceSolution(space, search if conflict else search.after(space), conflict)

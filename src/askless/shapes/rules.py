"""Rules that a person can read: alternatives, each of them a few bounds on columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from askless.base.arrays import Floats, Ints, Mask
from askless.shapes.sites import Sites


@dataclass(frozen=True, order=True)
class Bound:
    column: int
    upper: bool
    value: float
    strict: bool

    def admits(self, values: Floats) -> Mask:
        if self.upper:
            return values < self.value if self.strict else values <= self.value
        return values > self.value if self.strict else values >= self.value

    def sign(self, upper: bool) -> str:
        return ("<" if upper else ">") + ("" if self.strict else "=")


@dataclass(frozen=True)
class Rule:
    """A point is positive if it meets all the bounds of any one clause."""

    clauses: Sequence[Sequence[Bound]]

    def holds(self, points: Floats) -> Mask:
        positive = np.zeros(len(points), dtype=bool)
        for clause in self.clauses:
            met = np.ones(len(points), dtype=bool)
            for bound in clause:
                met &= bound.admits(points[:, bound.column])
            positive |= met
        return positive

    def words(self, names: Sequence[str]) -> str:
        return " or ".join(_clause_words(clause, names) for clause in self.clauses) or "no rows"


def digits_of(value: float) -> str:
    return repr(float(value) + 0.0).removesuffix(".0")  # the sum turns -0.0 into 0.0


def _clause_words(clause: Sequence[Bound], names: Sequence[str]) -> str:
    parts = []
    for column, bounds in groupby(sorted(clause), key=lambda bound: bound.column):
        *lower, last = bounds
        start = "".join(f"{digits_of(bound.value)} {bound.sign(upper=True)} " for bound in lower)
        parts.append(f"{start}{names[column]} {last.sign(last.upper)} {digits_of(last.value)}")
    return " and ".join(parts) or "all rows"


def shortest_bound(column: int, inside: float, outside: float) -> Bound:
    """The bound with the fewest digits that admits `inside` and not `outside`.

    >>> Rule([[shortest_bound(0, 0.41726, 0.41713)]]).words(["score"])
    'score >= 0.4172'
    >>> Rule([[shortest_bound(0, 0.499, 0.5)]]).words(["score"])
    'score < 0.5'
    """
    inside, outside = float(inside), float(outside)
    aims = (inside / 2 + outside / 2, inside, outside)
    rounded = [0.0, *(float(f"{aim:.{digits}e}") for digits in range(17) for aim in aims)]
    fitting = [value for value in rounded if min(aims[1:]) <= value <= max(aims[1:])]
    value = min(fitting, key=lambda value: (len(digits_of(value)), value == outside))
    return Bound(column, inside < outside, value, strict=value == outside)


def runs_rule(values: Floats, positive: Mask) -> Rule:
    """The rule that picks the `positive` ones among distinct sorted `values`."""
    edges = np.flatnonzero(np.diff(positive, prepend=False, append=False))
    return Rule(
        [
            [
                shortest_bound(0, values[inside], values[outside])
                for inside, outside in ((start, start - 1), (stop - 1, stop))
                if 0 <= outside < len(values)
            ]
            for start, stop in edges.reshape(-1, 2)
        ]
    )


def boxes_rule(sites: Sites, boxes: Sequence[Ints]) -> Rule:
    """The rule that picks the sites of some boxes, each given as the list of all its sites."""
    negative = np.ones(len(sites), dtype=bool)
    for box in boxes:
        negative[box] = False
    # Unlike indexing, `compress` and `take` leave each column contiguous.
    points = sites.points
    others = points.compress(negative, axis=1)
    spans = [[(column.min(), column.max()) for column in points.take(box, 1)] for box in boxes]
    clauses = [_clause(span, others) for span in spans]
    return Rule(_needed(clauses, points.compress(~negative, axis=1).T))


def _needed(clauses: Sequence[Sequence[Bound]], positives: Floats) -> list[Sequence[Bound]]:
    """Leaves out each clause whose points the others pick as well."""
    picks = [Rule([clause]).holds(positives) for clause in clauses]
    covers, needed = np.zeros(len(positives), dtype=np.int32), []
    for picked in picks:
        covers += picked
    for clause, picked in zip(clauses, picks, strict=True):
        if ((covers == 1) & picked).any():
            needed.append(clause)
        else:
            covers -= picked
    return needed


def _clause(spans: Sequence[tuple[float, float]], others: Floats) -> list[Bound]:
    """Loosens a tight box face by face, and lets in none of the `others` (columns × points)."""
    faces = [
        Bound(column, upper, span[upper], strict=False)
        for column, span in enumerate(spans)
        for upper in (False, True)
    ]
    barred = [~face.admits(others[face.column]) for face in faces]
    barriers = np.sum(barred, axis=0, dtype=np.int16)
    # The faces that bar least go first: they are the likeliest to be accidents of the sample.
    needed = []
    for place in np.argsort(list(map(np.count_nonzero, barred)), kind="stable"):
        if ((barriers == 1) & barred[place]).any():
            needed.append(place)
        else:
            barriers -= barred[place]
    clause = []
    for place in needed:
        face, values = faces[place], others[faces[place].column]
        barriers -= barred[place]
        threats = values[barriers == 0]
        nearest = threats.min() if face.upper else threats.max()
        clause.append(shortest_bound(face.column, face.value, nearest))
        barriers += ~clause[-1].admits(values)
    return clause

"""Putting questions to a simulated oracle, through `askless.label` or to a shape itself."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from askless.api import label
from askless.base.arrays import Floats, Ints, Mask
from askless.shapes.protocol import Compared, Fact, Labelled, Shape, Solution


def reveal(points: Floats, scores: Any, *, compare: bool, seed: int) -> tuple[int, int]:
    """The questions that `assume="halfspace"` asks to label every row, and its wrong labels."""
    result = label(
        points,
        lambda row: bool(scores[row] >= 0),
        compare=(lambda a, b: bool(scores[a] >= scores[b])) if compare else None,
        assume="halfspace",
        certify=False,
        seed=seed,
    )
    return result.questions, int((result.labels != (np.asarray(scores) >= 0)).sum())


def fact(scores: Any, *rows: int) -> Fact:
    """The answer about one row or two. A row is positive if its score is 0 or more."""
    if len(rows) == 1:
        return Labelled(rows[0], bool(scores[rows[0]] >= 0))
    return Compared(rows[0], rows[1], bool(scores[rows[0]] >= scores[rows[1]]))


def solutions(shape: Shape, scores: Any) -> Iterator[Solution]:
    """The solution after 0, 1, 2, ... answers to the shape's own questions, until it has none."""
    facts: list[Fact] = []
    while True:
        yield (solution := shape.solve(facts))
        if solution.conflict or not solution.question:
            return
        facts.append(fact(scores, *solution.question))


def signs(positive: Mask) -> Floats:
    return np.where(positive, 1.0, -1.0)


def mistakes(solution: Solution, points: Floats, scores: Floats) -> int:
    return int((solution.judge(points)[0] != (scores >= 0)).sum())


def passive_mistakes(shape: Shape, points: Floats, scores: Floats, rows: Ints) -> int:
    """With the labels of these rows, in place of those that the shape would have chosen."""
    return mistakes(shape.solve([fact(scores, row) for row in rows]), points, scores)

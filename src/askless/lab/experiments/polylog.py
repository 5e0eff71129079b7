"""Balcan, Hanneke and Wortman: classes in which labels grow as a power of log(1/ε).

Every one of m rows is labelled rightly, so ε is about 1/m.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from askless.base.arrays import Floats
from askless.lab import plots
from askless.lab.experiments.asking import mistakes, passive_mistakes, signs, solutions
from askless.lab.experiments.claims import Claim, Outcome, Trial
from askless.shapes.box import Box
from askless.shapes.halfspace import Halfspace
from askless.shapes.intervals import Intervals
from askless.shapes.protocol import Shape, Solution
from askless.shapes.tree import Tree

Rng = np.random.Generator


def three_intervals(points: Floats, rng: Rng) -> Floats:
    ends = (np.arange(1, 7) + rng.uniform(-0.3, 0.3, 6)) / 7
    return signs(ends.searchsorted(points[:, 0]) % 2 == 1)


def box(points: Floats, rng: Rng) -> Floats:
    middle = rng.uniform(0.35, 0.65, points.shape[1])
    return signs((np.abs(points - middle) < 0.28).all(axis=1))


def tree(points: Floats, rng: Rng) -> Floats:
    above = (points > rng.uniform(0.3, 0.7, 3)).T
    return signs(np.where(above[0], above[1], above[2]))


def separator(points: Floats, rng: Rng) -> Floats:
    """Not through the centre: the offset is what makes verification hard on a sphere."""
    normal = rng.normal(size=points.shape[1])
    return signs(points @ normal / np.linalg.norm(normal) > rng.uniform(0.1, 0.4))


def cube(rows: int, columns: int, mixed: bool, rng: Rng) -> Floats:
    """In the mixture, half of the rows crowd into a smaller cube."""
    points = rng.random((rows, columns))
    crowded = mixed & (rng.random((rows, 1)) < 0.5)
    return np.where(crowded, 0.15 + 0.35 * points, points)


def sphere(rows: int, columns: int, mixed: bool, rng: Rng) -> Floats:
    """In the mixture, half of the rows crowd round one pole."""
    points = rng.normal(size=(rows, columns))
    points[:, 0] += 3 * mixed * (rng.random(rows) < 0.5)
    return np.asarray(points / np.linalg.norm(points, axis=1, keepdims=True))


@dataclass(frozen=True)
class Problem:
    shape: Callable[[Floats, int], Shape]
    target: Callable[[Floats, Rng], Floats]
    pool: Callable[[int, int, bool, Rng], Floats]
    columns: int

    def costs(self, rows: int, mixed: bool, trial: Trial, run: int) -> tuple[int, int]:
        """The labels until all rows are right, and the rows left wrong by as many random ones."""
        points = self.pool(rows, self.columns, mixed, trial.rng("pool", run))
        scores = self.target(points, trial.rng("target", run))
        shape = self.shape(points, trial.seed)

        def is_right(solution: Solution) -> bool:  # a part of the pool rejects most at less cost
            parts = (mistakes(solution, points[:n], scores[:n]) for n in (rows // 16, rows))
            return solution.settled and not any(parts)

        steps = enumerate(solutions(shape, scores))
        labels = next((count for count, solution in steps if count and is_right(solution)), rows)
        return labels, passive_mistakes(shape, points, scores, np.arange(labels))


PROBLEMS = {
    "3 intervals": Problem(Intervals, three_intervals, cube, 1),
    "box in 3-D": Problem(Box, box, cube, 3),
    "4-leaf tree in 3-D": Problem(Tree, tree, cube, 3),
    "separator on the sphere in 4-D": Problem(
        partial(Halfspace, compare=False), separator, sphere, 4
    ),
}


def polylog(trial: Trial) -> Outcome:
    sizes, runs = trial.size([1000, 8000, 64_000], [60, 120]), range(trial.size(3, 1))
    figure, panels = plots.panels("Labels until every row is right grow as a logarithm", 2)
    allowed, claims = (np.log(sizes[-1]) / np.log(sizes[0])) ** 2, []
    left: list[Any] = []
    for axes, mixed, kind in zip(panels, (False, True), ("uniform", "mixture"), strict=True):
        for (name, problem), marker in zip(PROBLEMS.items(), "osD^", strict=True):
            costs = [[problem.costs(rows, mixed, trial, run) for run in runs] for rows in sizes]
            labels, wrong = np.mean(costs, axis=1).T
            axes.semilogx(sizes, labels, f"{marker}-", label=name)
            text = f"{name}, {kind}: labels for {sizes[-1]:,} rows over those for {sizes[0]:,}"
            claims.append(Claim(text, labels[-1] / labels[0], most=allowed))
            left.append(wrong[-1])
        axes.set(title=kind.capitalize(), ylabel="labels", ylim=(0, None))
        plots.ticks(axes, sizes, "rows, about 1/ε")
    claims.append(Claim("Rows left wrong by as many random labels, at least", min(left), 500))
    return Outcome(figure, claims)

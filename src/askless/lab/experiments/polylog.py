"""Balcan, Hanneke and Wortman: classes in which labels grow as a power of log(1/ε).

Every one of m rows is labelled rightly, so ε is about 1/m.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from askless.base.arrays import Floats, Mask
from askless.lab import plots
from askless.lab.experiments.asking import mistakes, passive_mistakes, signs, solutions
from askless.lab.experiments.claims import Claim, Outcome, Trial, exponent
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


def cube(rows: int, columns: int, crowded: Mask, rng: Rng) -> Floats:
    """The `crowded` rows lie in a smaller cube."""
    points = rng.random((rows, columns))
    return np.where(crowded[:, None], 0.15 + 0.35 * points, points)


def sphere(rows: int, columns: int, crowded: Mask, rng: Rng) -> Floats:
    """The `crowded` rows lie round one pole."""
    points = rng.normal(size=(rows, columns))
    points[:, 0] += 3 * crowded
    return np.asarray(points / np.linalg.norm(points, axis=1, keepdims=True))


@dataclass(frozen=True)
class Problem:
    shape: Callable[[Floats, int], Shape]
    target: Callable[[Floats, Rng], Floats]
    pool: Callable[[int, int, Mask, Rng], Floats]
    columns: int
    parameters: int

    def draw(self, rows: int, kind: str, rng: Rng) -> Floats:
        """A mixture crowds half the rows. A close distribution thins stripes to a quarter."""
        crowded = (kind == "mixture") & (rng.random(2 * rows) < 0.5)
        points = self.pool(2 * rows, self.columns, crowded, rng)
        is_thinned = (kind == "close") & (np.sin(40 * points.sum(axis=1)) > 0)
        return np.asarray(points[~is_thinned | (rng.random(2 * rows) < 0.25)][:rows])

    def costs(self, rows: int, kind: str, trial: Trial) -> tuple[int, int]:
        """The labels until all rows are right, and the rows left wrong by as many random ones."""
        points = self.draw(rows, kind, trial.rng("pool"))
        scores = self.target(points, trial.rng("target"))
        shape = self.shape(points, trial.seed)

        def is_right(solution: Solution) -> bool:  # a part of the pool rejects most at less cost
            parts = (mistakes(solution, points[:n], scores[:n]) for n in (rows // 16, rows))
            return solution.settled and not any(parts)

        steps = enumerate(solutions(shape, scores))
        labels = next((count for count, solution in steps if count and is_right(solution)), rows)
        return labels, passive_mistakes(shape, points, scores, np.arange(labels))


PROBLEMS = {
    "3 intervals": Problem(Intervals, three_intervals, cube, 1, 6),
    "box in 3-D": Problem(Box, box, cube, 3, 6),
    "4-leaf tree in 3-D": Problem(Tree, tree, cube, 3, 6),
    "separator on the sphere in 4-D": Problem(
        partial(Halfspace, compare=False), separator, sphere, 4, 4
    ),
}


KINDS = {"uniform": "Uniform", "mixture": "A mixture", "close": "Within 4× of uniform"}


def polylog(trial: Trial) -> Outcome:
    sizes = np.array([250, 2000, 16_000])
    figure, panels = plots.panels("Labels until every row is right grow as a logarithm", 3)
    bits, claims = np.log2(sizes), []
    for axes, (kind, title) in zip(panels, KINDS.items(), strict=True):
        costs = [[p.costs(rows, kind, trial) for rows in sizes] for p in PROBLEMS.values()]
        labels, wrong = np.transpose(costs, (2, 0, 1))
        for (name, problem), counts, marker in zip(PROBLEMS.items(), labels, "osD^", strict=True):
            axes.semilogx(sizes, counts, f"{marker}-", label=name)
            text = f"{name}, {kind}: labels per parameter / log2 m, at m = {sizes[-1]:,}"
            claims.append(Claim(text, counts[-1] / bits[-1] / problem.parameters, most=2))
        power = exponent(bits, labels.mean(axis=0))
        claims += [
            Claim(f"{title}: labels grow as log m to the power", power, most=1.6),
            Claim("Mean rows left wrong by as many random labels", wrong[:, -1].mean(), 300),
        ]
        axes.set(title=title, ylabel="labels", ylim=(0, None))
        plots.ticks(axes, sizes, "rows m, about 1/ε")
    return Outcome(figure, claims)

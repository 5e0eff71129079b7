"""Balcan, Hanneke and Wortman: one learner for a union of classes, from a learner for each."""

import math
from collections.abc import Callable, Sequence
from itertools import combinations, islice
from typing import Any

import numpy as np

from askless.base.arrays import Floats, Mask
from askless.lab import plots
from askless.lab.experiments.asking import passive_mistakes, signs, solutions
from askless.lab.experiments.claims import Claim, Outcome, Trial
from askless.lab.experiments.polylog import box
from askless.shapes.box import Box
from askless.shapes.halfspace import Halfspace
from askless.shapes.protocol import Shape
from askless.shapes.threshold import Threshold
from askless.shapes.tree import Tree

RISK = 0.05

Learner = Callable[[int], Mask]  # a budget of labels -> a label for every row


class Oracle:
    """The scores, and a record of which were looked at."""

    def __init__(self, scores: Floats) -> None:
        self._scores = scores
        self.asked: set[int] = set()

    def __getitem__(self, row: int) -> float:
        self.asked.add(int(row))
        return float(self._scores[row])


def duel_size(classes: int) -> int:
    """Enough labels to tell losing two thirds of the disagreements from losing half."""
    return math.ceil(72 * math.log(4 * classes / RISK))


def least_budget(classes: int) -> int:
    return 2 * classes**2 * duel_size(classes)


def aggregate(
    learners: Sequence[Learner], oracle: Oracle, budget: int, rng: np.random.Generator
) -> tuple[int, list[Mask]]:
    """The winner's place, and the candidates of as many learners as the budget admits.

    Learner i gets budget/4i² labels. Each pair then meets on random rows where they differ, and
    the winner is the one whose worst meeting went best.
    """
    count = max(k for k in range(1, len(learners) + 1) if k == 1 or least_budget(k) <= budget)
    candidates = [learn(budget // (4 * i * i)) for i, learn in enumerate(learners[:count], 1)]
    worst = np.zeros(count)
    for a, b in combinations(range(count), 2):
        rows = rng.permutation(np.flatnonzero(candidates[a] != candidates[b]))[: duel_size(count)]
        if len(rows):
            lost = np.mean(candidates[a][rows] != [oracle[row] >= 0 for row in rows])
            worst[[a, b]] = np.maximum(worst[[a, b]], [lost, 1 - lost])
    return int(worst.argmin()), candidates


def _learner(shape: Shape, points: Floats, oracle: Oracle) -> Learner:
    """Gives its last rule that fitted the answers, if they refute its class."""

    def learn(budget: int) -> Mask:
        fitting = [s for s in islice(solutions(shape, oracle), budget + 1) if not s.conflict]
        return fitting[-1].judge(points)[0]

    return learn


def _shapes(points: Floats, seed: int) -> list[tuple[Shape, Floats]]:
    """Each class's shape, and the columns that it reads."""
    others = Box(points, seed), Halfspace(points, seed, compare=False), Tree(points, seed)
    return [(Threshold(points[:, :1], seed), points[:, :1]), *((s, points) for s in others)]


def _targets(points: Floats, rng: np.random.Generator) -> dict[str, Floats]:
    """One from each class, in the learners' order, that lies in no earlier class."""
    (x, y), (a, b, c) = points.T, rng.uniform(0.3, 0.7, 3)
    return {
        "threshold": x - a,
        "box": box(points, rng),
        "halfspace": a * (x - 0.5) + b * (y - c),
        "tree": signs(np.where(x > a, y > b, y < c)),
    }


def aggregation(trial: Trial) -> Outcome:
    rng, rows = trial.rng("union"), 20_000
    points, budgets = rng.random((rows, 2)), [least_budget(k) for k in (1, 2, 3, 4)]
    targets = _targets(points, rng)
    errors, spent, alone = np.zeros((3, 4, 4))
    breaches, passive = 0, []
    for target, scores in enumerate(targets.values()):
        for place, budget in enumerate(budgets):
            oracle = Oracle(scores)
            learners = [_learner(*shape, oracle) for shape in _shapes(points, trial.seed)]
            winner, candidates = aggregate(learners, oracle, budget, rng)
            each = np.mean(np.array(candidates) != (scores >= 0), axis=1)
            errors[target, place], spent[target, place] = each[winner], len(oracle.asked)
            breaches += each[winner] > 2 * each.min()
        alone[target] = each
        shape, columns = _shapes(points, trial.seed)[target]
        passive.append(passive_mistakes(shape, columns, scores, np.arange(len(oracle.asked))))

    figure, (left, right) = plots.panels("A tournament among four classes finds the right one", 2)
    for target, (name, marker) in enumerate(zip(targets, "osD^", strict=True)):
        style: dict[str, Any] = {
            "marker": marker,
            "ms": 11 - 2 * target,
            "label": f"the truth is a {name}",
        }
        left.plot(budgets, errors[target], **style)
        right.plot(budgets, spent[target], **style)
    left.set(title="Each budget admits one more class", ylabel="the winner's error")
    right.set(title="Most of the budget is not needed", ylabel=f"rows asked, of {rows:,}")
    for axes in left, right:
        plots.ticks(axes, budgets, "budget")
    claims = [
        Claim.near("Tournaments whose winner errs over twice as much as the best", breaches, 0),
        Claim("With all four classes, the winner's worst error", errors[:, -1].max(), most=0.0005),
        Claim("The best single learner's, on its worst target", alone.max(axis=0).min(), 0.001),
        Claim(
            "Mean rows left wrong by as many random labels, given the class", np.mean(passive), 10
        ),
    ]
    return Outcome(figure, claims)

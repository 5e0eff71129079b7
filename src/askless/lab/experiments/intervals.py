"""Balcan, Hanneke and Wortman, on intervals: being right comes long before knowing it."""

from typing import Any

import numpy as np

from askless.api import label
from askless.base.arrays import Floats
from askless.lab import plots
from askless.lab.experiments.asking import mistakes, passive_mistakes, signs, solutions
from askless.lab.experiments.claims import Claim, Outcome, Trial, exponent
from askless.shapes.intervals import Interval

# Every count up to about 25, and then one in each 4%.
MARKS = np.unique(np.geomspace(1, 10_000, 230).round().astype(int))


def true_and_verifiable(trial: Trial) -> Outcome:
    targets = np.array([0.03, 0.01, 0.003])
    rows, runs = 10_000, range(2)
    figure, (left, right) = plots.panels("Intervals: labels to be right, and labels to know it", 2)
    costs = {}
    for axes, width, title in (left, 0.0, "All rows negative"), (right, 0.1, "10% positive"):
        pools = [_pool(rows, width, trial.rng("pool", run)) for run in runs]
        curves = [_follow(*pool, targets[-1], trial.seed) for pool in pools]
        true, known = np.mean([[_needed(c, targets) for c in run] for run in curves], axis=0)
        certified = np.array([_certified(*pools[0], target, trial.seed) for target in targets])
        axes.loglog(1 / targets, certified, "^-", color=plots.GREEN, label="certified by the audit")
        axes.loglog(
            1 / targets, known, "s-", color=plots.ORANGE, label="verified, given an interval"
        )
        axes.loglog(1 / targets, true, "o-", label="true error at most ε")
        axes.set(title=title, ylabel="labels", ylim=(0.7, 20_000))
        plots.ticks(axes, (1 / targets).round(), "1/ε")
        costs[width] = true, known, certified
    (true, known, certified), (wide_true, wide_known, _) = costs.values()
    claims = [
        Claim(f"All negative: labels to a true error of {targets[-1]:.1%}", true[-1], most=1),
        Claim("All negative: labels to verify it × ε, at least", (known * targets).min(), 0.9),
        Claim(
            "All negative: labels to a certificate × ε, at least", (certified * targets).min(), 0.9
        ),
        Claim.near(
            "Labels to verify grow as 1/ε to the power", exponent(1 / targets, known), 1, 0.2
        ),
        Claim.near("And those to a certificate", exponent(1 / targets, certified), 1, 0.25),
        Claim(f"10% positive: labels to a true error of {targets[-1]:.1%}", wide_true[-1], most=40),
        Claim("10% positive: labels to verify it", wide_known[-1], most=40),
    ]
    return Outcome(figure, claims)


def _pool(rows: int, width: float, rng: np.random.Generator) -> tuple[Floats, Floats]:
    x, start = np.sort(rng.random(rows)), rng.uniform(0, 1 - width)
    return x[:, None], signs((start <= x) & (x < start + width))


def _follow(points: Floats, scores: Floats, target: float, seed: int) -> tuple[Floats, Floats]:
    """At each of `MARKS`: the true error, and the most that the answers allow. Rows are sorted."""
    asked: list[int] = []
    errors, bounds = [], []
    for solution in solutions(Interval(points, seed), scores):
        if len(asked) in MARKS or not solution.question:
            errors.append(mistakes(solution, points, scores) / len(points))
            if (scores[asked] > 0).any():
                bounds.append(1 - solution.forced().mean())
            else:  # an interval could fill the longest stretch without an answer
                walls = np.sort([-1, *asked, len(points)])
                bounds.append((np.diff(walls).max() - 1) / len(points))
            if bounds[-1] <= target:
                break
        asked += solution.question
    return np.array(errors), np.array(bounds)


def _needed(curve: Floats, targets: Floats) -> Any:
    """For each target, the first of `MARKS` from which the curve stays within it."""
    return np.array([MARKS[np.flatnonzero(curve > t).max(initial=-1) + 1] for t in targets])


def _certified(points: Floats, scores: Floats, target: float, seed: int) -> int:
    oracle = (scores > 0).__getitem__
    return label(points, oracle, assume="interval", max_error=target, seed=seed).questions


def always_helps(trial: Trial) -> Outcome:
    """For each fixed interval, labels × ε tends to 0 if they are chosen, and not if random."""
    targets = np.array([0.01, 0.003, 0.001, 0.0003])
    rows, sizes = 30_000, np.array([50, 200, 800, 4000])
    figure, (axes,) = plots.panels("Chosen labels grow more slowly than 1/ε, for every interval")
    claims = []
    for width, style in (0.2, "o-"), (0.02, "s--"):
        pools = [_pool(rows, width, trial.rng("pool", run)) for run in range(10)]
        errors = [_follow(*pool, targets[-1], trial.seed)[0] for pool in pools]
        chosen = np.mean([_needed(curve, targets) for curve in errors], axis=0)
        wrong = np.mean([_passive(*pool, sizes, trial) for pool in pools], axis=0)
        # The mean error is near a power of the labels, so interpolate between their logarithms.
        falling = -np.log(np.maximum(wrong, 0.5) / rows)
        random = np.exp(np.interp(-np.log(targets), falling, np.log(sizes)))
        for name, labels, colour in (
            ("random", random, plots.PASSIVE),
            ("chosen", chosen, plots.ACTIVE),
        ):
            axes.loglog(
                1 / targets, labels * targets, style, color=colour, label=f"{name}, width {width}"
            )
        text = f"Width {width}: {{}} labels grow as 1/ε to the power"
        claims += [
            Claim.near(text.format("random"), exponent(1 / targets, random), 1, 0.3),
            Claim(text.format("chosen"), exponent(1 / targets, chosen), most=0.3),
        ]
    axes.set(ylabel="labels to an error of ε, times ε")
    plots.ticks(axes, (1 / targets).round(), "1/ε")
    return Outcome(figure, claims)


def _passive(points: Floats, scores: Floats, sizes: Any, trial: Trial) -> list[int]:
    shape, rows = Interval(points, trial.seed), trial.rng("passive").permutation(len(points))
    return [passive_mistakes(shape, points, scores, rows[:count]) for count in sizes]

"""The inference dimension of Kane, Lovett, Moran and Zhang, by trying every sample of a small pool.

A class is a table of scores, with a line for each function and a column for each row.
"""

from collections.abc import Callable
from functools import cache
from itertools import combinations, pairwise, permutations
from typing import Any

import numpy as np

from askless.base.arrays import Mask
from askless.lab import plots
from askless.lab.experiments.asking import fact
from askless.lab.experiments.claims import Claim, Outcome, Trial
from askless.lab.experiments.comparisons import family, ring
from askless.shapes.halfspace import Halfspace
from askless.shapes.protocol import Shape

Infers = Callable[[list[int], int], Mask]  # per function: do answers on these rows force that row?


def inference_dimension(count: int, infers: Infers) -> int:
    """The least k such that, among any k of `count` rows, one's label follows from the others.

    It is `count + 1` if even the whole pool can lack such a row.

    >>> thresholds = np.arange(6) - np.arange(7)[:, None]
    >>> inference_dimension(6, by_enumeration(thresholds, compare=True))
    3
    """

    def has_one(sample: tuple[int, ...]) -> bool:
        found = [infers([other for other in sample if other != row], row) for row in sample]
        return bool(np.any(found, axis=0).all())

    sizes = range(1, count + 1)
    return next((k for k in sizes if all(map(has_one, combinations(range(count), k)))), count + 1)


def by_enumeration(scores: Any, *, compare: bool) -> Infers:
    """A label is forced if all functions that give the same answers agree on it."""
    positive, ordered = scores >= 0, scores[:, :, None] >= scores[:, None, :]

    def infers(rows: list[int], row: int) -> Mask:
        pairs = ordered[:, rows][:, :, rows].reshape(len(scores), -1) & compare
        answers = [line.tobytes() for line in np.hstack([positive[:, rows], pairs])]
        seen = set(zip(answers, positive[:, row].tolist(), strict=True))
        return np.array([((said, True) in seen) != ((said, False) in seen) for said in answers])

    return infers


def by_shape(shape: Shape, scores: Any) -> Infers:
    """A label is forced if the shape proves it from labels and comparisons."""

    def infers(rows: list[int], row: int) -> Mask:
        questions = [*combinations(rows, 1), *permutations(rows, 2)]
        answers = [tuple(fact(line, *question) for question in questions) for line in scores]
        forced = {facts: shape.solve(facts).forced()[row] for facts in set(answers)}
        return np.array([forced[facts] for facts in answers])

    return infers


def thresholds(count: int) -> Any:
    """Every cut-off on a line of rows, in both directions."""
    rising = np.arange(count) - np.arange(-0.5, count)[:, None]
    return np.vstack([rising, -rising])


def halfplanes(count: int) -> Any:
    """Every way that a halfplane labels and ranks the rows (j, j²), which lie in convex position.

    Its score is ±(j - c)² plus a constant, and the ranks change only where c passes a half.
    """
    bowls = (np.arange(count) - np.arange(0, count - 0.9, 0.25)[:, None]) ** 2
    slopes = np.vstack([bowls, -bowls])
    return np.array([line - cut for line in slopes for cut in [*np.unique(line), line.max() + 1]])


def dimension(trial: Trial) -> Outcome:
    sizes = [3, 4, 5, 6, 7]
    classes = {
        "thresholds": (thresholds, True),
        "halfplanes, with comparisons": (halfplanes, True),
        "halfplanes, labels only": (halfplanes, False),
        "the hard family in 3-D, with comparisons": (_hard_family, True),
    }
    figure, (axes,) = plots.panels("The inference dimension, over every sample of a small pool")
    found = []
    for (name, (table, compare)), style in zip(
        classes.items(), ("o-", "s-", "D-", "x--"), strict=True
    ):
        found.append(
            [inference_dimension(n, by_enumeration(table(n), compare=compare)) for n in sizes]
        )
        axes.plot(sizes, found[-1], style, ms=8, label=name)
    axes.set(ylabel="inference dimension; n + 1 if no sample suffices", ylim=(0, None))
    plots.ticks(axes, sizes, "rows n")
    line, compared, alone, hard = (dimensions[-1] for dimensions in found)
    count, last = 5, sizes[-1]
    shape = Halfspace(np.arange(float(count))[:, None], trial.seed, compare=True)
    proved = inference_dimension(count, by_shape(shape, thresholds(count)))
    claims = [
        Claim.near("Thresholds, by the definition", line, 3),
        Claim.near("Thresholds, by askless's own proofs", proved, 3),
        Claim.near(f"Halfplanes on {last} rows, with comparisons", compared, 5),
        Claim.near("The same with labels only: more than all the rows", alone, last + 1),
        Claim.near("The hard family in 3-D, even with comparisons", hard, last + 1),
    ]
    return Outcome(figure, claims)


def fewest_questions(scores: Any, *, compare: bool) -> int:
    """What the best strategy needs to reveal every label, in the worst case. A minimax search.

    >>> fewest_questions(np.arange(7) - np.arange(8)[:, None], compare=False)
    3
    """
    positive, ordered = scores >= 0, scores[:, :, None] >= scores[:, None, :]
    answers = np.hstack([positive, ordered.reshape(len(scores), -1) & compare])
    questions = {frozenset(np.flatnonzero(column).tolist()) for column in answers.T}
    labellings = [line.tobytes() for line in positive]

    @cache
    def suffice(left: frozenset[int], count: int) -> bool:
        if (kinds := len({labellings[function] for function in left})) > 2**count:
            return False
        parts = ((left & yes, left - yes) for yes in questions)
        return kinds == 1 or any(
            a and b and suffice(a, count - 1) and suffice(b, count - 1) for a, b in parts
        )

    everything = frozenset(range(len(scores)))
    return next(count for count in range(scores.shape[1] + 1) if suffice(everything, count))


def bounds(trial: Trial) -> Outcome:
    """The upper bound's lemma on askless's proofs, and the lower bound on the best strategy."""
    figure, (left, right) = plots.panels("The inference dimension k bounds the questions", 2)
    samples, k = np.array([5, 10, 20]), 5
    inferred = np.array([[_coverage(size, trial, run) for run in range(8)] for size in samples])
    # The few samples that hold the one positive row infer much, even from labels alone.
    compared, alone = inferred[..., 0].mean(axis=1), np.median(inferred[..., 1], axis=1)
    # Of any m + 1 rows, all but k - 1 follow from the others. A new row is any one of them.
    promised = 1 - (k - 1) / (samples + 1)
    left.plot(samples, compared, "o-", label="labels and comparisons")
    left.plot(samples, promised, ":", color=plots.GREY, label=f"the bound for k = {k}")
    left.plot(samples, alone, "o-", color=plots.PASSIVE, label="labels only (median)")
    left.set(title="Upper: a sample infers most other rows", ylabel="share of a circle inferred")
    plots.ticks(left, samples, "random rows asked, m")

    sizes = np.array([3, 5, 7, 9])
    hard = np.array([fewest_questions(_hard_family(n), compare=True) for n in sizes])
    line = np.array([fewest_questions(thresholds(n), compare=False) for n in sizes])
    right.plot(sizes, hard, "o-", color=plots.PASSIVE, label="the hard family, k > n")
    right.plot(sizes, sizes / 2, ":", color=plots.GREY, label="the bound for k > n")
    right.plot(sizes, line, "o-", label="thresholds, k = 3")
    right.set(title="Lower: no strategy avoids n/2", ylabel="questions of the best strategy")
    plots.ticks(right, sizes, "rows n")
    claims = [
        Claim(
            "Upper: the share that a sample infers, over the bound", (compared / promised).min(), 1
        ),
        Claim("With labels only, where k is unbounded: the median share", alone.max(), most=0.05),
        Claim("Lower: where k > n, the best strategy's questions / n", (hard / sizes).min(), 0.5),
        Claim.near("For thresholds: its questions beyond ⌈log2 2n⌉", _excess(line, sizes), 0),
    ]
    return Outcome(figure, claims)


def _excess(questions: Any, sizes: Any) -> float:
    return float(np.abs(questions - np.ceil(np.log2(2 * sizes))).max())


def _coverage(size: int, trial: Trial, run: int) -> list[float]:
    """The share of the other rows that a random sample forces: with comparisons, and without."""
    points, scores = ring(200, trial.rng(f"coverage {size}", run))
    ranked = np.argsort(scores[:size]).tolist()
    labels = [fact(scores, row) for row in ranked]
    ranks = [fact(scores, higher, lower) for lower, higher in pairwise(ranked)]
    shape = Halfspace(points, trial.seed, compare=True)
    return [shape.solve(facts).forced()[size:].mean() for facts in (labels + ranks, labels)]


def _hard_family(count: int) -> Any:
    rows, weights = family(count)
    return weights @ rows.T

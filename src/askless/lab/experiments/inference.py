"""The inference dimension of Kane, Lovett, Moran and Zhang, by trying every sample of a small pool.

A class is a table of scores, with a line for each function and a column for each row.
"""

from collections.abc import Callable
from itertools import combinations, permutations
from typing import Any

import numpy as np

from askless.base.arrays import Mask
from askless.lab import plots
from askless.lab.experiments.asking import fact
from askless.lab.experiments.claims import Claim, Outcome, Trial
from askless.lab.experiments.comparisons import family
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
    sizes = trial.size([3, 4, 5, 6, 7, 8], [3, 4])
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
    count, last = trial.size(6, 3), sizes[-1]
    shape = Halfspace(np.arange(float(count))[:, None], trial.seed, compare=True)
    proved = inference_dimension(count, by_shape(shape, thresholds(count)))
    claims = [
        Claim.near("Thresholds, by the definition", line, 3),
        Claim.near("Thresholds, by askless's own proofs", proved, 3),
        Claim(f"Halfplanes on {last} rows, with comparisons", compared, most=5),
        Claim.near("The same with labels only: more than all the rows", alone, last + 1),
        Claim.near("The hard family in 3-D, even with comparisons", hard, last + 1),
    ]
    return Outcome(figure, claims)


def _hard_family(count: int) -> Any:
    rows, weights = family(count)
    return weights @ rows.T

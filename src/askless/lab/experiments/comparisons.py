"""Kane, Lovett, Moran and Zhang: where comparisons reveal a halfspace quickly, and where not."""

from itertools import combinations
from typing import Any

import numpy as np

from askless.base.arrays import Floats
from askless.lab import plots
from askless.lab.experiments.asking import mistakes, reveal, solutions
from askless.lab.experiments.claims import Claim, Outcome, Trial, exponent
from askless.shapes.halfspace import Halfspace


def circle(trial: Trial) -> Outcome:
    """One row of n is positive."""
    few, many = np.array([32, 64, 128]), np.array([32, 128, 1024, 8192])
    rings = [[ring(n, trial.rng("ring", run)) for run in range(2)] for n in many]
    compared = np.array([[reveal(*r, compare=True, seed=trial.seed) for r in n] for n in rings])
    rounds = np.array([[_published(*r, seed=trial.seed) for r in n] for n in rings])
    worst = [_worst_ring(n, trial) for n in few]
    alone = np.array([[reveal(*r, compare=False, seed=trial.seed)] for r in worst])
    halved = reveal(worst[-1][0], worst[-1][0] @ [1, 0.3], compare=False, seed=trial.seed)

    figure, (axes,) = plots.panels("One positive row on a circle")
    axes.semilogx(
        few, alone[..., 0].mean(1), "o-", color=plots.PASSIVE, label="labels only, at worst"
    )
    axes.semilogx(
        many, rounds[..., 0].mean(1), "s-", color=plots.GREEN, label="the source's rounds"
    )
    axes.semilogx(many, compared[..., 0].mean(1), "o-", label="askless with compare")
    axes.set(ylabel="questions to reveal every label", ylim=(0, None))
    plots.ticks(axes, many, "rows n")

    def per_doubling(counts: Any) -> Any:
        return (counts[..., 0].mean(axis=1) / np.log2(many)).max()

    wrong = halved[1] + sum(counts[..., 1].sum() for counts in (alone, compared, rounds))
    claims = [
        # A learner that asks about every row meets the lower bound too, but not the second claim.
        Claim("Labels only: questions per row, at worst", (alone[..., 0].T / few).min(), 0.99),
        Claim("The same rows cut in half: labels / log2 n", halved[0] / np.log2(few[-1]), most=3),
        Claim("The source's rounds: questions / log2 n, at most", per_doubling(rounds), most=10),
        Claim("askless with compare: the same", per_doubling(compared), most=3.5),
        Claim.near("Wrong labels", wrong, 0),
    ]
    return Outcome(figure, claims)


def ring(count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    angles = rng.permutation(count) * 2 * np.pi / count
    points = np.column_stack([np.cos(angles), np.sin(angles)])
    return points, points @ rng.choice(points) - np.cos(np.pi / count)


def _worst_ring(count: int, trial: Trial) -> tuple[Floats, Floats]:
    """The positive row is the one that labels alone would come to last."""
    points = ring(count, trial.rng("ring"))[0]
    last = list(solutions(Halfspace(points, trial.seed, compare=False), -np.ones(count)))[-2]
    return points, points @ points[last.question[0]] - np.cos(np.pi / count)


def _published(points: Floats, scores: Floats, *, seed: int) -> tuple[int, int]:
    *earlier, last = solutions(Halfspace(points, seed, compare=True, method="published"), scores)
    return len(earlier), mistakes(last, points, scores)


def family(count: int) -> tuple[Any, Any]:
    """The rows 8^j·(1, j, j²), and weights: the first makes all positive, the next all but row 0...

    In Python's integers, which do not overflow.

    >>> rows, weights = family(3)
    >>> (weights @ rows.T).tolist()
    [[1, 8, 64], [-1, 8, 448], [1, -8, 64], [7, 8, -64]]
    """
    rows = [[8**j, 8**j * j, 8**j * j * j] for j in range(count)]
    weights = [[1, 0, 0]] + [[2 * i * i - 1, -4 * i, 2] for i in range(count)]
    return np.array(rows, dtype=object), np.array(weights, dtype=object)


def _on_family(count: int, trial: Trial, weight: int = 0) -> tuple[int, int]:
    rows, weights = family(count)
    return reveal(rows.astype(float), rows @ weights[weight], compare=True, seed=trial.seed)


def _on_random(points: Floats, trial: Trial, rng: np.random.Generator, gap: float = 0) -> Any:
    """A random boundary near the middle of the unit cube, without the rows within `gap` of it."""
    normal = rng.normal(size=3)
    scores = (points / points.max() - rng.uniform(0.4, 0.6, 3)) @ normal / np.linalg.norm(normal)
    kept = np.abs(scores) >= gap
    return reveal(points[kept], scores[kept], compare=True, seed=trial.seed)


def bit_length(trial: Trial) -> Outcome:
    rows, bits = 5000, np.array([1, 2, 4, 8, 12])
    rngs = [trial.rng("grid", run) for run in range(2)]
    grids = np.array(
        [[_on_random(r.integers(2**b, size=(rows, 3)) * 1.0, trial, r) for r in rngs] for b in bits]
    )
    counts = [2, 4, 8, 16]
    lengths = [family(count)[0].max().bit_length() for count in counts]
    hard, questions = np.array([_on_family(n, trial) for n in counts]), grids[..., 0].mean(axis=1)

    figure, (left, right) = plots.panels("Integer rows in 3-D: questions grow with the bits", 2)
    left.plot(bits, questions, "o-")
    left.set(title=f"{rows:,} random rows, until their number is the limit")
    right.plot(lengths, hard[:, 0], "o-")
    right.set(title="As many rows of the hard family as fit")
    for axes in left, right:
        axes.set(xlabel="bits per cell, log₂ B", ylabel="questions", ylim=(0, None))
    bound = (questions / (3 * bits * np.log2(rows))).max()
    slope = np.polyfit(lengths, hard[:, 0], 1)[0]
    claims = [
        Claim("Random grids: questions / (d log2 B log2 n), at worst", bound, most=0.4),
        Claim(f"Questions at {bits[-1]} bits over those at 1", questions[-1] / questions[0], 2),
        Claim("The hard family: further questions per bit", slope, 0.2, 0.5),
        Claim.near("Wrong labels", grids[..., 1].sum() + hard[:, 1].sum(), 0),
    ]
    return Outcome(figure, claims)


def margin(trial: Trial) -> Outcome:
    gaps = np.array([0.1, 0.01, 0.001, 0.0001])
    rows, rngs = 3000, [trial.rng("gap", r) for r in range(2)]
    caps = np.array([[_on_cap(rows, gap, trial, r) for r in rngs] for gap in gaps])
    cubes = np.array([[_on_random(r.random((rows, 3)), trial, r, g) for r in rngs] for g in gaps])
    counts = [2, 4, 8, 16]
    hard = np.array([[_on_family(count, trial)] for count in counts])
    pools: dict[str, tuple[Any, Any]] = {
        f"A shrinking cap of {rows:,} rows on a circle": (gaps, caps),
        "As many rows of the hard family as fit": ([*map(_family_margin, counts)], hard),
        f"{rows:,} rows in a cube: a wide gap costs more": (gaps, cubes),
    }
    figure, panels = plots.panels("A shrinking margin costs at most its logarithm", 3)
    slopes = []
    for axes, (title, (margins, costs)) in zip(panels, pools.items(), strict=True):
        questions = costs[..., 0].mean(axis=1)
        axes.semilogx(margins, questions, "o-")
        axes.set(title=title, xlabel="margin", ylabel="questions", ylim=(0, None))
        axes.invert_xaxis()
        slopes.append(np.polyfit(-np.log2(margins), questions, 1)[0])
    bound = (cubes[..., 0].mean(axis=1) / (3 * -np.log2(gaps) * np.log2(rows))).max()
    claims = [
        Claim("A cap of a circle: further questions per halving of the margin", slopes[0], 0.3, 2),
        Claim("The hard family: the same", slopes[1], 0.2, 0.5),
        Claim("Rows in a cube: questions / (d log2(1/margin) log2 n), at worst", bound, most=0.6),
        Claim.near("Wrong labels", sum(costs[..., 1].sum() for _, costs in pools.values()), 0),
    ]
    return Outcome(figure, claims)


def _on_cap(rows: int, gap: float, trial: Trial, rng: np.random.Generator) -> tuple[int, int]:
    """The positives are a cap of depth `2 * gap`, and no row is within `gap` of its boundary."""
    points, scores = ring(rows, rng)
    scores += 2 * gap - scores.max()
    kept = np.abs(scores) >= gap
    return reveal(points[kept], scores[kept], compare=True, seed=trial.seed)


def _family_margin(count: int) -> float:
    """The least distance from a row to any of the family's boundaries, over the longest row."""
    rows, weights = family(count)
    lengths = np.linalg.norm(weights.astype(float), axis=1)
    distances = np.abs(rows @ weights.T).astype(float) / lengths
    return float(distances.min() / np.linalg.norm(rows.astype(float), axis=1).max())


def no_help(trial: Trial) -> Outcome:
    """If only questions about row i tell "all positive" from "all but i", n/2 are needed."""
    sizes = np.array([10, 20, 40, 60])
    hard = np.array([_on_family(n, trial) for n in sizes])
    rivals = np.array([_on_family(sizes[-1], trial, i) for i in range(1, sizes[-1] + 1, 29)])
    rngs = [trial.rng("easy", run) for run in range(3)]
    easy = np.array([[_on_random(r.random((n, 3)), trial, r) for r in rngs] for n in sizes])

    figure, (axes,) = plots.panels("Rows in 3-D on which comparisons do not help")
    axes.plot(sizes, hard[:, 0], "o-", color=plots.PASSIVE, label="8ʲ·(1, j, j²), all positive")
    axes.plot(sizes, sizes / 2, ":", color=plots.GREY, label="n/2, which no method can beat there")
    axes.plot(sizes, easy[..., 0].mean(axis=1), "o-", label="random rows")
    axes.set(xlabel="rows n", ylabel="labels and comparisons asked", ylim=(0, None))
    wrong = sum(counts[..., 1].sum() for counts in (hard, rivals, easy))
    claims = [
        Claim.near("Questions that expose row i without naming it", _leaks(sizes[-1]), 0),
        Claim("Questions per row, at least", (hard[:, 0] / sizes).min(), least=0.5),
        Claim.near("Questions grow as n to the power", exponent(sizes, hard[:, 0]), 1, 0.2),
        # A learner that asks about every row meets the lower bound too, but not this.
        Claim(f"Times fewer on {sizes[-1]} random rows", hard[-1, 0] / easy[-1, :, 0].mean(), 2),
        Claim.near("Wrong labels", wrong, 0),
    ]
    return Outcome(figure, claims)


def _leaks(count: int) -> int:
    rows, weights = family(count)
    plain, *rivals = (weights @ rows.T).tolist()
    leaks = 0
    for hidden, scores in enumerate(rivals):
        # A label is a comparison with a score of 0.
        others = [(0, 0)] + [(plain[row], scores[row]) for row in range(count) if row != hidden]
        leaks += sum((a - c) * (b - d) <= 0 for (a, b), (c, d) in combinations(others, 2))
    return leaks

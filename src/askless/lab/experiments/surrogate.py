"""Hanneke and Yang: choosing the labels cannot speed up the fall of a convex risk."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import optimize, stats

from askless.api import label
from askless.base.arrays import Floats
from askless.lab import plots
from askless.lab.experiments.claims import Claim, Outcome, Trial, exponent, spread
from askless.models.convex import ConvexClassifier
from askless.models.losses import LOSSES, Loss

RUNS = 120  # the excess risk of one run is about chi-squared, so its mean needs many
STRATA = 8


def theorem_1(trial: Trial) -> Outcome:
    """Every row is one point, so choosing among them is asking at random. Means are exact sums."""
    flips, sizes = 0.3, np.array([50, 100, 200])
    figure, (left, right) = plots.panels(
        "Theorem 1: all rows at one point, 30% of them negative", 2
    )
    claims = []
    for name, style in ("logistic", "o-"), ("exponential", "s--"):
        excess, errors = np.transpose([_at_one_point(LOSSES[name], flips, n) for n in sizes])
        left.semilogx(sizes, sizes * excess, style, label=name)
        right.loglog(sizes, errors, style, label=name)
        claims += [
            Claim(
                f"{name}: n × excess risk, largest over smallest", spread(sizes * excess), 1, 1.3
            ),
            Claim(f"{name}: excess 0-1 error at n = {sizes[-1]}", errors[-1], most=1e-8),
        ]
        if name == "logistic":
            claims.append(Claim.near(f"{name}: n × excess risk", sizes[-1] * excess[-1], 0.5, 0.02))
    right.loglog(sizes, 1 / sizes, ":", color=plots.GREY, label="1/n")
    left.set(title="The convex risk falls as 1/n", ylabel="n × excess risk", ylim=(0, 0.8))
    right.set(title="The 0-1 error falls exponentially", ylabel="excess 0-1 error")
    for axes in left, right:
        plots.ticks(axes, sizes, "labels n, chosen or random alike")
    return Outcome(figure, claims)


def _at_one_point(loss: Loss, flips: float, count: int) -> tuple[float, float]:
    """The expected excess risk and 0-1 error of a fit to `count` labels."""

    def risk(score: Any) -> Any:
        return (1 - flips) * loss.value(score) + flips * loss.value(-score)

    # The mirrored point changes no margin. With it, labels that all agree still make two classes.
    rows, labels = [[1], [-1], [1], [-1]], [1, -1, -1, 1]
    model = ConvexClassifier(loss.name, C=100, fit_intercept=False)
    fits = (model.fit(rows, labels, np.repeat([count - k, k], 2)) for k in range(count + 1))
    scores = np.array([fit.coef_.item() for fit in fits])
    chances = stats.binom.pmf(np.arange(count + 1), count, flips)
    excess = risk(scores) - optimize.minimize_scalar(risk).fun
    return chances @ excess, chances @ (scores < 0) * (1 - 2 * flips)


@dataclass(frozen=True)
class Line:
    """x is uniform on [low, high], and y is its sign, flipped at the rate `flips` beyond high/2."""

    loss: Loss
    low: float
    high: float
    flips: float

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        x = rng.uniform(self.low, self.high, count)
        return x, self.ask(x, rng)

    def ask(self, x: Floats, rng: np.random.Generator) -> Floats:
        return np.where(rng.random(x.shape) < self._negative(x), -1.0, 1.0)

    def risk(self, cut: float) -> float:
        """Of the score x - cut."""
        x, negative = self._grid
        return float(
            np.mean((1 - negative) * self.loss.value(x - cut) + negative * self.loss.value(cut - x))
        )

    def best(self) -> float:
        return self._argmin(self.risk)

    def fit(self, x: Floats, y: Floats, weights: Floats | float = 1.0) -> float:
        return self._argmin(lambda cut: (weights * self.loss.value(y * (x - cut))).sum())

    def _argmin(self, risk: Any) -> float:
        return float(optimize.minimize_scalar(risk, bounds=(-self.high, self.high)).x)

    def _negative(self, x: Floats) -> Floats:
        return np.where(x < 0, 1, self.flips * (x > self.high / 2))

    @cached_property
    def _grid(self) -> tuple[Floats, Floats]:
        x = self.low + (np.arange(16_000) + 0.5) / 16_000 * (self.high - self.low)
        return x, self._negative(x)


def theorem_2(trial: Trial) -> Outcome:
    figure, (left, middle, right) = plots.panels("Theorem 2: distant noise drags a threshold", 3)
    hinge, sizes = LOSSES["hinge"], np.array([800, 2400, 7200])
    lines = {"source's line": Line(hinge, 0, 16, 0.2), "two-sided line": Line(hinge, -4, 4, 0.2)}
    claims = []
    for (title, line), style in zip(lines.items(), ("o-", "s--"), strict=True):
        last = {}
        for name, learn, colour in (
            ("random", _passive, plots.PASSIVE),
            ("chosen", _stratified, plots.ACTIVE),
        ):
            rng = trial.rng(name)
            risks = [[line.risk(learn(line, n, rng)) for _ in range(RUNS)] for n in sizes]
            excess = np.mean(risks, axis=1) - line.risk(line.best())
            last[name] = excess[-1]
            left.loglog(sizes, sizes * excess, style, color=colour, label=f"{title}, {name}")
            text = f"{title}, {name} labels: excess hinge risk falls as n to the power"
            claims.append(Claim.near(text, exponent(sizes, excess), -1, 0.25))
        text = f"{title}: choosing gains only a constant factor, of"
        claims.append(Claim(text, last["random"] / last["chosen"], 1.2, 30))
    left.set(title="The hinge risk falls as 1/n", ylabel="n × excess risk", ylim=(0.005, 50))
    plots.ticks(left, sizes, "labels n")
    left.legend(fontsize="small", edgecolor="none", ncols=2, loc="upper center")
    claims += _zero_one(middle, lines["two-sided line"], trial) + _repair(right, trial)
    return Outcome(figure, claims)


def _passive(line: Line, count: int, rng: np.random.Generator) -> float:
    return line.fit(*line.draw(count, rng))


def _stratified(line: Line, count: int, rng: np.random.Generator) -> float:
    """An active learner: half its labels find the noisy strata, which get more of the rest.

    That is Neyman allocation. It then minimises the importance-weighted risk on the second half.
    """
    width = (line.high - line.low) / STRATA

    def spread_over(stratum: int, labels: int) -> Floats:
        return np.asarray(line.low + width * (stratum + (np.arange(labels) + 0.5) / labels))

    first = np.array([spread_over(s, count // (2 * STRATA)) for s in range(STRATA)])
    spreads = line.ask(first, rng).std(axis=1) + 0.5  # clean strata hold the loss's kinks
    sizes = (count // 2 * spreads / spreads.sum()).astype(int)
    x = np.concatenate([spread_over(s, size) for s, size in enumerate(sizes)])
    return line.fit(x, line.ask(x, rng), np.repeat(1 / sizes, sizes))


def _zero_one(axes: Any, line: Line, trial: Trial) -> list[Claim]:
    budgets, rows = [5, 10, 20, 40, 80], 10_000
    chosen, random = np.zeros((2, len(budgets)))
    runs = 3
    for run in range(runs):
        x, y = line.draw(rows, trial.rng("pool", run))
        for place, n in enumerate(budgets):
            options: dict[str, Any] = {"budget": n, "certify": False, "seed": trial.seed}
            result = label(x, (y > 0).__getitem__, assume="threshold", **options)
            chosen[place] += np.mean(result.predict(x) != (x >= 0)) / runs
            random[place] += np.mean((x >= line.fit(x[:n], y[:n])) != (x >= 0)) / runs
    floor, drag = 1 / rows / runs, line.best() / (line.high - line.low)
    axes.loglog(budgets, random, "o-", color=plots.PASSIVE, label="hinge fit, random labels")
    axes.axhline(drag, color=plots.GREY, ls=":", label="hinge fit, endless labels")
    axes.loglog(budgets, np.maximum(chosen, floor), "o-", label='assume="threshold"')
    axes.set(title="The 0-1 error falls fast", ylabel="share on the wrong side (0 at the foot)")
    axes.set_ylim(bottom=floor * 0.8)
    plots.ticks(axes, budgets, "labels n, on the two-sided line")
    return [
        Claim.near("two-sided line: the best hinge fit's excess 0-1 error", drag, 0.025, 0.001),
        Claim(f'two-sided line: that of assume="threshold" at n = {n}', chosen[-1], most=0.001),
    ]


def _repair(axes: Any, trial: Trial) -> list[Claim]:
    """The proof needs a best cut in (0, z) for some noise rate up to 1/4."""
    rates, claims = np.linspace(0.05, 0.25, 21), []
    for name, colour in ("hinge", plots.GREEN), ("logistic", plots.PURPLE):
        for z, style, limits in (1.2, "--", (None, 0)), (4, "-", (0, 4)):
            cuts = [Line(LOSSES[name], 0, 4 * z, rate).best() for rate in rates]
            axes.plot(rates, cuts, style, color=colour, label=f"{name}, z = {z}")
            verdict = "is too small" if z < 2 else "will do"
            text = f"{name}: z = {z} {verdict}, with a best cut at 25% noise of"
            claims.append(Claim(text, cuts[-1], *limits))
    axes.axhline(0, color=plots.GREY)
    axes.set(title="The proof needs a cut above 0", xlabel="noise rate, on the source's line")
    axes.set(ylabel="cut with the least risk")
    return claims

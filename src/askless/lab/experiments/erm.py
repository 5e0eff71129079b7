"""Telgarsky: a convex fit can be almost wholly wrong in a fixed class, but not in a growing one."""

import math
from typing import Any

import numpy as np

from askless.base.arrays import Floats
from askless.lab import plots
from askless.lab.experiments.claims import Claim, Outcome, Trial
from askless.models.convex import ConvexClassifier
from askless.models.losses import LOSSES, Loss
from askless.models.risk import Risk

MARKERS = "osD^v"


def negative_scenario(trial: Trial) -> Outcome:
    """All labels are positive, with n - 1 rows at 1 and one at -n."""
    figure, (left, right) = plots.panels("One far row turns every convex fit round", 2)
    sizes, slopes = [3, 10, 30, 100, 1000], np.linspace(-0.15, 0.08, 231)
    claims, rescued, mirrored, ten = [], [], [], _far_row(10)
    for place, loss in enumerate(LOSSES.values()):
        errors = [_error(loss, _far_row(n), intercept=False) for n in sizes]
        risks = loss.value(slopes[:, None] * ten).mean(axis=1) - loss.value(0.0)
        left.plot(slopes, risks, marker="o", markevery=[risks.argmin()], label=loss.name)
        right.semilogx(sizes, errors, f"{MARKERS[place]}-", ms=14 - 2.5 * place, label=loss.name)
        text = f"{loss.name}: error at n = {sizes[-1]:,}, where any w > 0 gets one row wrong"
        claims.append(Claim.near(text, errors[-1], 1 - 1 / sizes[-1], 1e-12))
        rescued.append(_error(loss, ten, intercept=True))
        both, labels = np.r_[ten, -ten][:, None], np.repeat([1, -1], 10)
        model = ConvexClassifier(loss.name, C=math.inf).fit(both, labels)
        mirrored.append(1 - model.score(both, labels))
    right.semilogx(sizes, [np.mean(_far_row(n) < 0) for n in sizes], "k:", label="any w > 0")
    left.axvline(0, color=plots.GREY)
    left.set(title="Every least risk lies at w < 0", xlabel="slope w, for n = 10")
    left.set(ylabel="risk minus the risk at w = 0", ylim=(-0.0105, 0.004))
    right.set(title="So the fit errs on all rows but one", ylabel="0-1 error")
    plots.ticks(right, sizes, "rows n")
    return Outcome(
        figure,
        [
            *claims,
            Claim.near("An intercept mends it: the worst loss's error at n = 10", max(rescued), 0),
            Claim.near("Mirrored rows break it again: the best loss's", min(mirrored), 0.9, 1e-12),
        ],
    )


def _far_row(count: int) -> Floats:
    return np.append(np.ones(count - 1), -count)


def _error(loss: Loss, x: Floats, *, intercept: bool) -> float:
    """By the classifier's solver, since the classifier itself refuses a single class."""
    risk = Risk(x[:, None], np.ones((len(x), 1)), np.full(len(x), 1 / len(x)), 0, intercept)
    slope, offset = risk.minimise(loss, 1e-7, 1000)
    return float(np.mean(slope.item() * x + offset <= 0))


def consistency(trial: Trial) -> Outcome:
    """x is uniform on [0, 1], and the class is spanned by 2·n^(1/3) ever narrower Gaussians."""
    figure, (left, right) = plots.panels("A class that grows reaches the Bayes error", 2)
    sizes, runs = [100, 1000, 10_000], range(2)
    samples = [[_draw(n, trial.rng(f"sample {n}", run)) for run in runs] for n in sizes]
    claims, breaches, stuck = [], 0, []
    for loss, marker in zip(LOSSES.values(), MARKERS, strict=True):
        grown = np.array([[_excess(_growing(loss, len(s[0])), *s) for s in n] for n in samples])
        fixed = np.array([[_excess(ConvexClassifier(loss.name), *s) for s in n] for n in samples])
        errors = grown[..., 0].mean(axis=1)
        (line,) = left.loglog(sizes, errors, f"{marker}-", label=loss.name)
        left.loglog(sizes, fixed[..., 0].mean(axis=1), ":", color=line.get_color())
        error, risk = np.vstack([grown, fixed]).reshape(-1, 2).T
        right.loglog(risk, loss.psi(error), marker, ms=4, label=loss.name)
        breaches += int((loss.psi(error) > risk).sum())
        stuck.append(fixed[-1, :, 0].mean())
        text = f"{loss.name}: excess 0-1 error at n = {sizes[-1]:,}"
        claims.append(Claim(text, errors[-1], most=0.004))
    left.plot([], ":", color=plots.GREY, label="the same, in the linear class")
    left.set(title="P(y = 1) = 0.5 + 0.4 sin 6πx", ylabel="excess 0-1 error")
    plots.ticks(left, sizes, "random labels n")
    right.axline((0.01, 0.01), (0.1, 0.1), color=plots.GREY, label="the bound")
    right.set(title="The convex risk bounds the 0-1 error", ylabel="ψ(excess 0-1 error)")
    right.set(xlabel="excess risk over all functions")
    claims += [
        Claim("The linear class stays wrong: the best loss's excess error", min(stuck), 0.1),
        Claim.near("Fits with ψ(excess 0-1 error) above their excess risk", breaches, 0),
    ]
    return Outcome(figure, claims)


def _chance(x: Floats) -> Floats:
    return np.asarray(0.5 + 0.4 * np.sin(6 * np.pi * x))


def _draw(count: int, rng: np.random.Generator) -> tuple[Floats, Any]:
    x = rng.random(count)
    return x[:, None], rng.random(count) < _chance(x)


def _growing(loss: Loss, count: int) -> ConvexClassifier:
    size = math.ceil(2 * count ** (1 / 3))
    return ConvexClassifier(loss.name, kernel="rbf", landmarks=size, gamma=size**2 / 8, tol=1e-4)


def _excess(model: ConvexClassifier, rows: Floats, labels: Any) -> tuple[float, float]:
    """The fit's 0-1 error and its risk, each above the least that any function has."""
    x, loss = (np.arange(6000) + 0.5) / 6000, LOSSES[model.loss]
    scores, p = model.fit(rows, labels).decision_function(x[:, None]), _chance(x)
    edge = np.abs(2 * p - 1)
    risk = p * loss.value(scores) + (1 - p) * loss.value(-scores)
    least = loss.value(0.0) - loss.psi(edge)
    return float(np.mean(edge * ((scores > 0) != (p > 0.5)))), float(np.mean(risk - least))

"""The way round Hanneke and Yang's warning: a fit that distant rows cannot drag."""

from collections.abc import Callable
from typing import Any

import numpy as np

from askless.base.arrays import Floats, Mask
from askless.lab import plots
from askless.lab.experiments.claims import Claim, Outcome, Trial
from askless.models.convex import ConvexClassifier
from askless.models.localised import fit_localised

Fit = Callable[[Floats, Mask], Callable[[Floats], Floats]]  # answers -> scores, 0 on the boundary
Pool = tuple[Floats, Floats, Mask]  # the rows, their chances of a flip, and their labels

FITS: dict[str, Fit] = {
    "logistic fit": lambda rows, labels: ConvexClassifier().fit(rows, labels).decision_function,
    "localised fit": lambda rows, labels: fit_localised(rows, labels).certainty,
}


def localisation(trial: Trial) -> Outcome:
    """Gaussian rows, positive if x0 > 0. Flips: 5% anywhere, but 40% where x0 > 1 and x1 > 0."""
    sizes, rows = [100, 200, 400, 800], 20_000
    pools = [_pool(rows, trial.rng("pool", run)) for run in range(3)]
    fresh = _pool(2 * rows, trial.rng("fresh"))
    figure, (axes,) = plots.panels("Distant noise drags a global fit, but not a localised one")
    last = []
    for (name, fit), style in zip(FITS.items(), ("s--", "o-"), strict=True):
        for kind, colour in ("random", plots.PASSIVE), ("chosen", plots.ACTIVE):
            errors = np.mean([_curve(fit, p, fresh, sizes, kind == "chosen") for p in pools], 0)
            axes.loglog(sizes, errors, style, color=colour, label=f"{name}, {kind} labels")
            last.append(errors[-1])
    axes.set(ylabel="excess 0-1 error")
    plots.ticks(axes, sizes, "labels n")
    dragged, margins, passive, localised = last
    claims = [
        Claim(f"Logistic fit to {sizes[-1]:,} random labels: excess 0-1 error", dragged, 0.02),
        Claim("Times lower for a localised fit to the same labels", dragged / passive, least=2),
        Claim("Times lower for a localised fit to chosen labels", dragged / localised, least=10),
        Claim("The same, against a logistic fit to chosen labels", margins / localised, least=2),
    ]
    return Outcome(figure, claims)


def _pool(rows: int, rng: np.random.Generator) -> Pool:
    points = rng.normal(size=(rows, 10))
    flips = np.where((points[:, 0] > 1) & (points[:, 1] > 0), 0.4, 0.05)
    return points, flips, (points[:, 0] > 0) ^ (rng.random(rows) < flips)


def _curve(fit: Fit, pool: Pool, fresh: Pool, sizes: Any, chosen: bool) -> list[float]:
    """The excess error on fresh rows. Chosen labels are the least certain ones, 50 at a time."""
    (points, _, labels), (others, flips, _) = pool, fresh
    asked, errors = np.arange(sizes[0]), []
    for count in range(sizes[0], sizes[-1] + 1, 50) if chosen else sizes:
        asked = asked if chosen else np.arange(count)
        score = fit(points[asked], labels[asked])
        if count in sizes:
            errors.append(np.mean((1 - 2 * flips) * ((score(others) > 0) != (others[:, 0] > 0))))
        scores = score(points)
        scores[asked] = np.inf
        asked = np.r_[asked, np.abs(scores).argpartition(50)[:50]]
    return errors

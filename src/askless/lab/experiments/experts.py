"""Kumar, Abernethy and Saligrama: Hedge's regret, from labels that grow as ζL* and not with M."""

from itertools import combinations
from typing import Any

import numpy as np

from askless.api import pick
from askless.base.arrays import Ints
from askless.goals.pick import online
from askless.goals.pick.contention import Contention, compactness, contested
from askless.lab import plots
from askless.lab.experiments.claims import Claim, Outcome, Trial, exponent

METHODS = {"hedge": plots.ORANGE, "active-hedge": plots.BLUE, "race": plots.GREEN}


def active_hedge(trial: Trial) -> Outcome:
    """101 thresholds, the best of which makes 20 mistakes however many rows there are."""
    sizes, mistakes = [3000, 6000, 12_000], 20
    runs = []
    for rows in sizes:
        rng = trial.rng("thresholds", rows)
        predictions = (rng.random((rows, 1)) > np.linspace(0, 1, 101)).astype(np.int8)
        truth = _flipped(predictions[:, 50], mistakes, rng)
        done = [_run(method, predictions, truth, mistakes, rng) for method in METHODS]
        runs.append([(len(run.rows), run.regret(truth)) for run in done])
    labels, regrets = np.transpose(runs, (2, 1, 0))
    options: dict[str, Any] = {"mistakes": mistakes, "certify": False, "seed": trial.seed}
    picked = pick(predictions, truth.__getitem__, method="active-hedge", **options)
    wrong = (predictions != truth[:, None]).sum(axis=0)
    bound = np.sqrt(2 * mistakes * np.log(101)) + np.log(101)

    figure, (left, right) = plots.panels("Hedge's regret from far fewer labels", 2)
    for place, (method, colour) in enumerate(METHODS.items()):
        left.loglog(sizes, labels[place], "o-", color=colour, label=method)
        right.semilogx(sizes, regrets[place], "o-", color=colour, label=method)
    right.axhline(bound, color=plots.GREY, ls=":", label="√(2 L* ln N) + ln N")
    left.set(title="Only Hedge's labels keep up with the rows", ylabel="labels")
    right.set(title="All three stay within Hedge's bound", ylabel="regret", ylim=(0, None))
    for axes in left, right:
        plots.ticks(axes, sizes, "rows M")
    claims = [
        *(
            Claim(f"{method}: worst regret, against Hedge's bound", regret.max(), most=bound)
            for method, regret in zip(METHODS, regrets, strict=True)
        ),
        Claim(f"active-hedge: share of {rows:,} labels read", labels[1, -1] / rows, most=0.3),
        Claim("race: the same", labels[2, -1] / rows, most=0.02),
        Claim("active-hedge through askless.pick: the same", picked.questions / rows, most=0.3),
        Claim.near(
            "Its pick's mistakes beyond the best model's", wrong[picked.best] - wrong.min(), 0
        ),
    ]
    return Outcome(figure, claims)


def _flipped(labels: Ints, count: int, rng: np.random.Generator) -> Ints:
    return np.asarray(labels ^ (rng.permutation(len(labels)) < count))


def _run(
    method: str, predictions: Ints, truth: Ints, mistakes: int, rng: np.random.Generator
) -> online.Online:
    run = online.start(method, Contention(predictions), rng, mistakes=mistakes)
    run.advance(truth)
    return run


def label_growth(trial: Trial) -> Outcome:
    """It reads the burn-in's draws, and every row on which the experts left still contend."""
    rows, mistakes = 40_000, np.array([25, 100, 400])
    figure, (left, right) = plots.panels(f"ActiveHedge's labels grow as ζL*, on {rows:,} rows", 2)
    zetas, counts = [], []
    for arms, marker in zip((2, 4, 8), "osD", strict=True):
        predictions, rng = _star(rows, arms), trial.rng("star", arms)
        zetas.append(compactness(predictions)[0])
        counts.append([_phases(predictions, int(count), rng) for count in mistakes])
        read, burn_in, contended = np.transpose(counts[-1])
        name = f"ζ = {zetas[-1]:.0f}"
        (line,) = left.loglog(zetas[-1] * mistakes, contended, f"{marker}-", label=name)
        right.loglog(mistakes, read, f"{marker}-", label=f"{name}, all labels")
        right.loglog(mistakes, burn_in, f"{marker}:", color=line.get_color(), label="its burn-in")
    left.set(title="Rows in contention after the burn-in", xlabel="ζL*", ylabel="labels")
    right.set(title="The burn-in grows with ζ, but not with L*", ylabel="labels")
    right.legend(fontsize="small", edgecolor="none", ncols=3, loc="lower center")
    right.set_ylim(bottom=np.min(counts, axis=(0, 1))[1] / 2)
    plots.ticks(right, mistakes, "the best expert's mistakes, L*")
    products = np.outer(zetas, mistakes)
    read, burn_in, contended = np.transpose(counts, (2, 0, 1))
    growth = exponent(products.ravel(), contended.ravel())
    claims = [
        Claim.near("Rows left in contention grow as ζL* to the power", growth, 1, 0.2),
        Claim(
            "Labels after the burn-in / ζL*, at most", ((read - burn_in) / products).max(), most=8
        ),
        Claim("The burn-in grows as ζ to the power", exponent(zetas, burn_in.mean(1)), most=1.2),
        Claim("And as L* to the power", exponent(mistakes, burn_in.mean(axis=0)), most=0),
    ]
    return Outcome(figure, claims)


def _phases(predictions: Ints, mistakes: int, rng: np.random.Generator) -> tuple[int, int, int]:
    """All the labels read; those of the burn-in; and the rows in contention after it."""
    truth = _flipped(predictions[:, 0], mistakes, rng)
    run = _run("active-hedge", predictions, truth, mistakes, rng)
    assert isinstance(run, online.ActiveHedge)
    return len(run.rows), run.burn_in, int(contested(predictions[:, run.alive]).sum())


def _star(rows: int, arms: int) -> Ints:
    """One expert says 0 throughout. Each arm's experts say 1 on ever more of its own rows.

    Two experts differ on at most two arms' rows, while a set can contend on all, so ζ = arms/2.
    """
    arm, place = np.divmod(np.arange(rows), rows // arms)
    reaches = np.geomspace(rows / 4000, rows // arms, 18)
    others = [(arm == each) & (place < reach) for each in range(arms) for reach in reaches]
    return np.transpose([np.zeros(rows, bool), *others]).astype(np.int8)


def zeta_by_definition(predictions: Ints) -> float:
    """Tries every set of experts, so it is for a dozen of them at most."""
    distinct = np.unique(predictions, axis=1)
    distances, experts = (distinct[:, :, None] != distinct[:, None]).sum(0), distinct.shape[1]
    sets = (list(s) for size in range(2, experts + 1) for s in combinations(range(experts), size))
    ratios = (contested(distinct[:, s]).sum() / distances[np.ix_(s, s)].max() for s in sets)
    return float(max(ratios, default=1))


def zeta(trial: Trial) -> Outcome:
    sizes = [3, 5, 7, 9, 11]
    figure, (left, right) = plots.panels("The compactness ζ of a matrix of predictions", 2)
    matrices: dict[str, Any] = {"staircase": np.tri, "identity": np.eye}
    claims = []
    for (name, matrix), colour in zip(matrices.items(), plots.COLOURS, strict=False):
        exact = np.array([zeta_by_definition(matrix(n, dtype=int)) for n in sizes])
        low, high = np.transpose([compactness(matrix(n, dtype=int)) for n in sizes])
        left.plot(sizes, exact, "o-", color=colour, label=f"{name}, with askless's range")
        left.fill_between(sizes, low, high, color=colour, alpha=0.15)
        for n in dict.fromkeys([5, sizes[-1]]):
            expected, place = 1 if name == "staircase" else n / 2, sizes.index(n)
            claims += [
                Claim.near(f"The {n} × {n} {name}: ζ by its definition", exact[place], expected),
                Claim.near("The lower end of askless's range for it", low[place], expected),
            ]
    left.set(title="The source's two examples", ylabel="ζ", ylim=(0, None))
    plots.ticks(left, sizes, "experts N")

    rng = trial.rng("matrices")
    randoms = [(rng.random((25, 7)) < share).astype(int) for share in np.linspace(0.05, 0.5, 40)]
    exact, low, high = np.transpose([(zeta_by_definition(m), *compactness(m)) for m in randoms])
    right.vlines(exact, low, high, color=plots.SKY, label="askless's range")
    right.plot(exact, exact, "o", ms=3, label="by the definition")
    right.set(title="Random 25 × 7 matrices", xlabel="ζ by the definition", ylabel="ζ")
    misses = ((exact < low) | (exact > high)).sum()
    claims += [
        Claim.near("Random matrices whose ζ lies outside the range", misses, 0),
        Claim("The widest range's upper end over its lower", (high / low).max(), most=2),
    ]
    return Outcome(figure, claims)

"""Questions that `measure` asks, beside a plain sample and PPI++ for intervals as wide.

    python -m benchmarks.measure FOLDER [pools] [predictions] [coverage]

`predictions` needs the package ppi-python.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean, hypergeom

import askless
from benchmarks.common import fresh_job, kept, table
from benchmarks.pools import HELD_OUT, Pool, load

SEEDS, MARGIN, Z = 1, 0.02, 1.96
ROWS = 10_000
#: Widths are compared on the classes with at least this share, and on the largest.
LARGE_CLASS = 0.05
HELPED = ("stance", "misinfo", "agnews")


def run(rows, truth, seed, **options):
    """The questions; the widest and the mean half-width; and the intervals that missed, of all."""
    result = askless.measure(rows, truth.__getitem__, seed=seed, **options)
    true = pd.Series(truth).value_counts(normalize=True)
    shares = {label: result.shares[label] for label in true.index if label in result.shares}
    return {
        "questions": result.questions,
        "widest": result.certificate.margin,
        "mean": np.mean([shares[label].margin for label in _large(truth).index]),
        "missed": sum(not s.low <= true[label] <= s.high for label, s in shares.items()),
        "intervals": len(shares),
    }


def _large(truth):
    shares = pd.Series(truth).value_counts(normalize=True)
    return shares[shares >= min(LARGE_CLASS, shares.max())]


def plain_normal(truth, half_width):
    """A plain sample's size by the normal approximation, corrected for the finite pool."""
    shares = _large(truth)
    size = (Z * np.sqrt(shares * (1 - shares)).mean() / half_width) ** 2
    return size / (1 + size / len(truth))


def plain_exact(truth, half_width):
    """A plain sample's size with exact hypergeometric intervals, at the expected counts."""
    rows, totals = len(truth), np.arange(len(truth) + 1)

    def width(size):
        halves = []
        for found in np.round(_large(truth) * size):
            is_high_enough = hypergeom.sf(found - 1, rows, totals[::5], size) > 0.025
            is_low_enough = hypergeom.cdf(found, rows, totals[::5], size) > 0.025
            halves.append((is_high_enough & is_low_enough).sum() * 5 / rows / 2)
        return np.mean(halves)

    guess = plain_normal(truth, half_width)
    return guess * _finite(guess, rows, (width(round(guess)) / half_width) ** 2)


def _finite(size, rows, factor):
    """By how much a sample must grow to divide its variance by `factor`."""
    return factor / (1 + (factor - 1) * size / rows)


def _line(name, truth, runs):
    questions = gmean([r["questions"] for r in runs])
    half_width = np.mean([r["mean"] for r in runs])
    normal, exact = plain_normal(truth, half_width), plain_exact(truth, half_width)
    savings = (f"{plain / questions:.2f}" for plain in (normal, exact))
    return [name, len(truth), len(set(truth)), f"{half_width:.4f}", questions, normal, *savings]


def _noise(classes):
    rng = np.random.default_rng(0)
    return rng.normal(size=(4000, 5)), rng.integers(classes, size=4000)


def pools(folder):
    sources = {name: load(pool, folder, _most(name)) for name, pool in HELD_OUT.items()}
    sources |= {f"noise, {classes} classes": _noise(classes) for classes in (2, 10)}
    lines, every = [], []
    for name, (rows, truth) in sources.items():
        runs = [
            kept(
                f"measure/{name}-{seed}",
                lambda: run(rows, truth, seed, margin=MARGIN, path=fresh_job(name)),  # noqa: B023
            )
            for seed in range(SEEDS)
        ]
        lines.append(_line(name, truth, runs))
        every += runs
    header = (
        "Pool | Rows | Classes | Half-width | Questions | Plain sample | Saving | Against exact"
    )
    table(f"Shares at a margin of {MARGIN}", header, lines)
    _summarise(every, MARGIN)


def _most(name):
    """Texts keep the cut whose embeddings the other benchmarks share."""
    return 4000 if name in ("agnews", "clinc_intent", "misinfo", "humour") else ROWS


def _summarise(runs, margin):
    widest = np.array([r["widest"] for r in runs]) / margin
    missed, intervals = (sum(r[key] for r in runs) for key in ("missed", "intervals"))
    print(
        f"\n{len(runs)} runs. The widest interval is {widest.min():.2f} to {widest.max():.2f} "
        f"margins; {(abs(widest - 1) <= 0.2).sum()} are within a fifth. "
        f"{missed} of {intervals} intervals missed."
    )


def ppi_size(truth, predicted, half_width):
    """The labelled rows that PPI++ needs for this mean half-width.

    The other rows are its unlabelled ones. It bounds the share in the population that the rows came
    from, so the last figure is for when it is told the pool's mean prediction and its width is
    corrected for the finite pool.
    """
    from ppi_py import ppi_mean_ci

    rng, shares = np.random.default_rng(0), _large(truth)

    def trials(size, *, is_finite):
        halves = []
        for _ in range(10):
            asked, others = np.split(rng.permutation(len(truth)), [size])
            for label in shares.index:
                actual, said = (truth == label) * 1.0, (predicted == label) * 1.0
                unlabelled = np.tile(said, 20) if is_finite else said[others]
                low, high = ppi_mean_ci(actual[asked], said[asked], unlabelled, alpha=0.05)
                halves.append((high - low).item() / 2)
        return np.mean(halves) * np.sqrt(1 - is_finite * size / len(truth))

    sizes = np.geomspace(60, len(truth) - 50, 12).astype(int)
    found = []
    for is_finite in (False, True):
        widths = np.minimum.accumulate([trials(size, is_finite=is_finite) for size in sizes])
        found.append(np.exp(np.interp(-np.log(half_width), -np.log(widths), np.log(sizes))))
    return found


def predictions(folder):
    lines, every = [], []
    for name in HELPED:
        frame, truth = load(Pool(f"helped/{name}.csv"), folder)
        options = {"margin": 0.03, "predicted": "predicted"}
        options |= {"scores": "confidence"} if "confidence" in frame else {}
        runs = [
            kept(
                f"measure/helped-{name}-{seed}",
                lambda: run(frame, truth, seed, path=fresh_job(name), **options),  # noqa: B023
            )
            for seed in range(SEEDS + 1)
        ]
        line = _line(name, truth, runs)
        peers = ppi_size(truth, frame["predicted"].to_numpy(), float(line[3]))
        savings = (f"{peer:,.0f} ({peer / line[4]:.2f})" for peer in peers)
        lines.append([name, line[1], *line[3:6], *savings])
        every += runs
    header = "Pool | Rows | Half-width | Questions | Plain sample | PPI++ | PPI++, finite pool"
    table("With a model's predictions, at a margin of 0.03", header, lines)
    _summarise(every, 0.03)


def coverage(_):
    """Whole jobs, on a model that is sure of rows on which it is often wrong."""
    rng = np.random.default_rng(0)
    truth = rng.choice(["a", "b", "c"], 3000, p=[0.6, 0.37, 0.03])
    said = np.where((truth == "b") & (rng.random(3000) < 0.3), "a", truth)
    rows = pd.DataFrame({"said": said, "sure": (said == "a") + rng.random(3000)})
    options = {"margin": 0.05, "predicted": "said", "scores": "sure"}
    runs = kept("measure/coverage", lambda: [run(rows, truth, s, **options) for s in range(100)])
    _summarise(runs, 0.05)


if __name__ == "__main__":
    for part in sys.argv[2:] or ["pools", "predictions", "coverage"]:
        {"pools": pools, "predictions": predictions, "coverage": coverage}[part](Path(sys.argv[1]))

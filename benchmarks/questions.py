"""Counts questions: until a pool is good, and until it is certified, for askless and its peers.

python -m benchmarks.questions DATA_FOLDER [--pools tuning|held-out|digits,letter] [--seeds 3]
    [--parts good,certified,names,quick,whole] [--tag NAME]

Runs are kept in `common.CACHE`: the peers' for good, and askless's under the tag if there is one.
"""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import numpy as np

import askless
from askless.features.text import QUICK_MODEL
from benchmarks import peers
from benchmarks.common import Curve, fresh_job, kept, mean_curve, next_batch, reached, table
from benchmarks.pools import HELD_OUT, POOLS, TUNING, load, peer_features

# A pool is good at the errors that its best peer has after asking about these shares of it.
SHARES = (0.02, 0.10)
# Below this, a level would be decided by a handful of rows.
LEAST_LEVEL = 0.002
PEER_SEEDS = 3
# A run is cut off at this many times the peer's questions, and counts as if it had ended there.
PATIENCE = 2
NAMED = ("banking77", "clinc_domain", "tweets", "agnews", "clinc_intent", "misinfo")
# Some tuning pools are also run whole, to these levels.
WHOLE = {
    "digits": (0.02, 0.005),
    "letter": (0.10, 0.02),
    "spambase": (0.05, 0.03),
    "adult": (0.14, 0.10),
    "banking77": (0.15, 0.05),
    "clinc_domain": (0.05, 0.02),
}


def run_peers(name: str, folder: Path, seed: int) -> dict:
    """Every recipe on one pool, for as long as it could still be the best at anything."""
    x, y = (
        peer_features(name, folder),
        np.unique(load(POOLS[name], folder)[1], return_inverse=True)[1],
    )
    target = POOLS[name].target
    curves: dict[str, Curve] = {}
    certified: dict[str, float] = {}
    for recipe in peers.recipes(x, y.max() + 1):
        audits = target is not None and recipe.startswith("margin")
        curve = curves[recipe] = []
        for step in peers.learn(recipe, x, y, seed):
            curve.append((step.asked, step.wrong.sum() / len(y)))
            if audits:
                for size, cost in peers.pac_cost(step, target * len(y), seed).items():
                    certified[f"{recipe}, fit {len(curve)}, audit {size}"] = cost
            may_win = audits and step.asked + peers.AUDITS[0] < min(certified.values())
            if step.asked > SHARES[-1] * len(y) and not may_win:
                break
    return {"curves": curves, "certified": certified}


def peer_runs(name: str, folder: Path) -> list[dict]:
    return [
        kept(f"peers/{name}-{seed}", partial(run_peers, name, folder, seed))
        for seed in range(PEER_SEEDS)
    ]


def levels(name: str, folder: Path) -> list[tuple[float, float, str]]:
    """Each error level, the questions that the best peer needs to reach it, and that peer."""
    runs, rows = peer_runs(name, folder), len(load(POOLS[name], folder)[1])
    curves = {r: mean_curve([run["curves"][r] for run in runs]) for r in runs[0]["curves"]}
    found = []
    for share in SHARES:
        errors = (np.interp(share * rows, *zip(*curve, strict=True)) for curve in curves.values())
        level = max(LEAST_LEVEL, min(errors) + 1e-9)
        found.append((level, *min((reached(curve, level), r) for r, curve in curves.items())))
    return found


def run_good(name: str, folder: Path, seed: int, **options: Any) -> Curve:
    return _curve(name, *load(POOLS[name], folder), *_end(name, folder), seed=seed, **options)


def run_whole(name: str, folder: Path, seed: int) -> Curve:
    rows, truth = load(POOLS[name], folder, None)
    return _curve(name, rows, truth, WHOLE[name][-1], len(truth), seed=seed)


def _end(name: str, folder: Path) -> tuple[float, float]:
    level, peer, _ = levels(name, folder)[-1]
    return level, PATIENCE * peer


def _curve(
    name: str, rows: Any, truth: np.ndarray, level: float, most: float, **options: Any
) -> Curve:
    """The true error of askless's labels after each batch, until it is past the `level`."""
    curve: Curve = []
    with askless.Job(rows, fresh_job(name), certify=False, **options) as job:
        while not curve or (curve[-1][1] > 0.95 * level and curve[-1][0] < most):
            for question in next_batch(job):
                job.tell(question.id, truth[question.rows[0]])
            result = job.result()
            curve.append((result.questions, float(np.mean(result.labels != truth))))
    return curve


def run_certified(name: str, folder: Path, seed: int) -> dict:
    rows, truth = load(POOLS[name], folder)
    result = askless.label(
        rows, truth.__getitem__, path=fresh_job(name), max_error=POOLS[name].target, seed=seed
    )
    return {"questions": result.questions, "error": float(np.mean(result.labels != truth))}


def run_named(name: str, folder: Path, seed: int, shift: int) -> Curve:
    """With the classes declared. A `shift` gives each class another's name."""
    rows, truth = load(POOLS[name], folder)
    names, codes = np.unique(truth, return_inverse=True)
    names = np.roll(["negative", "positive"] if truth.dtype == bool else names, shift)
    options = {"seed": seed, "classes": sorted(names.tolist())}
    return _curve(name, rows, names[codes], *_end(name, folder), **options)


def questions_to(curves: list[Curve], level: float) -> float:
    return min(reached(mean_curve(curves), level), max(curve[-1][0] for curve in curves))


def report_good(names: list[str], folder: Path, runs: Callable[..., list]) -> None:
    rows, ratios = [], []
    for name in names:
        curves = runs("good", run_good, name)
        cells, both = [], []
        for level, peer, recipe in levels(name, folder):
            both.append(peer / (ours := questions_to(curves, level)))
            cells += [f"{level:.1%}", f"{peer:.0f} ({recipe.removeprefix('margin+')})", ours]
        ratios.append(geometric_mean(both))
        rows.append((name, *cells, f"{ratios[-1]:.2f}×"))
    header = "Pool | Error | Best peer | askless | Error | Best peer | askless | Ratio"
    table("Questions until the pool is good", header, rows)
    _summarise(ratios)


def report_certified(names: list[str], folder: Path, runs: Callable[..., list]) -> None:
    rows, ratios = [], []
    for name in (name for name in names if POOLS[name].target):
        tuned = [run["certified"] for run in peer_runs(name, folder)]
        peer, setting = min((median(t.get(s, np.inf) for t in tuned), s) for s in tuned[0])
        ours = runs("certified", run_certified, name)
        counts, worst = [run["questions"] for run in ours], max(run["error"] for run in ours)
        ratios.append(peer / median(counts))
        spread = f"{median(counts):,.0f} ({min(counts):,} to {max(counts):,})"
        target, recipe = f"{POOLS[name].target:.0%}", setting.split(",")[0]
        rows.append((name, target, recipe, peer, spread, f"{ratios[-1]:.2f}×", f"{worst:.2%}"))
    header = "Pool | Target | Tuned peer | Its questions | askless | Ratio | Worst true error"
    table("Questions to a certificate", header, rows)
    _summarise(ratios)


def _summarise(ratios: list[float]) -> None:
    if ratios:
        print(f"\nGeometric mean {geometric_mean(ratios):.2f}×, lowest {min(ratios):.2f}×.")


def report_names(names: list[str], folder: Path, runs: Callable[..., list]) -> None:
    rows = []
    for name in (name for name in names if name in NAMED):
        arms = [runs("good", run_good, name)]
        arms += [runs(f"named{s}", partial(run_named, shift=s), name) for s in (0, 1)]
        for level, _, _ in levels(name, folder):
            rows.append((name, f"{level:.1%}", *(questions_to(arm, level) for arm in arms)))
    table("Questions with names", "Pool | Error | No names | Names | Misleading names", rows)


def report_quick(names: list[str], folder: Path, runs: Callable[..., list]) -> None:
    rows = []
    for name in (name for name in names if "text" in load(POOLS[name], folder)[0]):
        quick = partial(run_good, text_model=QUICK_MODEL)
        arms = runs("quick", quick, name), runs("good", run_good, name)
        for level, peer, _ in levels(name, folder):
            rows.append((name, f"{level:.1%}", peer, *(questions_to(arm, level) for arm in arms)))
    table("With the peers' text model", "Pool | Error | Best peer | MiniLM | Default", rows)


def report_whole(names: list[str], _: Path, runs: Callable[..., list]) -> None:
    rows = []
    for name in (name for name in names if name in WHOLE):
        curves = runs("whole", run_whole, name)
        rows += [(name, f"{level:.1%}", questions_to(curves, level)) for level in WHOLE[name]]
    table("Questions on whole pools", "Pool | Error | askless", rows)


REPORTS = {
    "good": report_good,
    "certified": report_certified,
    "names": report_names,
    "quick": report_quick,
    "whole": report_whole,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="folder that holds the pools' CSV files")
    parser.add_argument("--pools", help="tuning, held-out or names; by default both halves")
    parser.add_argument("--parts", default=",".join(REPORTS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--tag", help="keep askless's runs under this name, and reuse those found")
    args = parser.parse_args()

    def runs(kind: str, run: Callable[..., Any], name: str) -> list:
        return [
            kept(args.tag and f"{args.tag}/{kind}-{name}-{s}", partial(run, name, args.folder, s))
            for s in range(args.seeds)
        ]

    halves = {"tuning": list(TUNING), "held-out": list(HELD_OUT)}
    for chosen in [args.pools] if args.pools else halves:
        print(f"\n# {chosen}")
        for part in args.parts.split(","):
            REPORTS[part](halves.get(chosen, chosen.split(",")), args.folder, runs)


if __name__ == "__main__":
    main()

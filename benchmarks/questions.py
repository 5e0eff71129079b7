"""Counts questions: until a pool is good, and until it is certified, for askless and its peers.

python -m benchmarks.questions DATA_FOLDER [--pools digits,letter] [--seeds 3] [--keep DIR]
"""

import argparse
import json
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
from threadpoolctl import threadpool_limits

import askless
from benchmarks import peers
from benchmarks.common import Curve, fresh_job, next_batch, reached, table
from benchmarks.pools import POOLS, REVIEWS, load, peer_features


def run_peers(name: str, folder: Path, seed: int) -> dict:
    """Every recipe on one pool. A recipe is cut off once it is far behind an earlier one."""
    pool = POOLS[name]
    x, y = peer_features(pool, folder), np.unique(load(pool, folder)[1], return_inverse=True)[1]
    curves: dict[str, Curve] = {}
    certified: dict[str, float] = {}
    for recipe in peers.recipes(x):
        # TypiClust is a cold-start method, and clusters the whole pool for every batch.
        level = pool.levels[0 if recipe.startswith("typiclust") else -1]
        limit = 1.25 * min((reached(c, level) for c in curves.values()), default=len(y))
        audits = pool.target is not None and recipe.startswith("margin")
        curve = curves[recipe] = []
        for step in peers.learn(recipe, x, y, seed):
            curve.append((step.asked, step.wrong.sum() / len(y)))
            if audits:
                for size, cost in peers.pac_cost(step, pool.target * len(y), seed).items():
                    certified[f"{recipe}, fit {len(curve)}, audit {size}"] = cost
            learning = curve[-1][1] > level and step.asked < limit
            if not learning and not (audits and step.asked < min(certified.values())):
                break
    return {"curves": curves, "certified": certified}


def run_good(name: str, folder: Path, seed: int) -> Curve:
    """The true error of askless's labels after each of its batches."""
    rows, truth = load(POOLS[name], folder)
    curve: Curve = []
    with askless.Job(rows, fresh_job(name), certify=False, seed=seed) as job:
        while not curve or curve[-1][1] > POOLS[name].levels[-1]:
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


def run_review(name: str, folder: Path, seed: int) -> dict:
    rows, truth = load(REVIEWS[name], folder)
    runs = {}
    for title, options in {"default": {}, "min_recall=0.95": {"min_recall": 0.95}}.items():
        result = askless.label(rows, truth.__getitem__, path=fresh_job(name), seed=seed, **options)
        runs[title] = (result.questions, float(np.mean(result.labels[truth == 1] == 1)))
    return runs


RUNS = {"peers": run_peers, "good": run_good, "certified": run_certified, "review": run_review}


def measure(kind: str, name: str, folder: Path, seed: int, keep: Path | None) -> dict | Curve:
    kept = keep and keep / f"{kind}-{name}-{seed}.json"
    if kept and kept.exists():
        return json.loads(kept.read_text())
    with threadpool_limits(1):
        measured = RUNS[kind](name, folder, seed)
    if kept:
        kept.write_text(json.dumps(measured))
    return measured


def report_good(names: list[str], runs: dict) -> None:
    rows, ratios = [], []
    for name in names:
        for level in POOLS[name].levels:
            peer, recipe = min(
                (median(reached(run["curves"][r], level) for run in runs["peers", name]), r)
                for r in runs["peers", name][-1]["curves"]
            )
            ours = median(reached(curve, level) for curve in runs["good", name])
            ratios.append(peer / ours)
            rows.append((name, f"{level:.1%}", recipe, peer, ours, f"{peer / ours:.2f}×"))
    table(
        "Questions until the pool is good",
        "Pool | Error | Best peer | Its questions | askless | Ratio",
        rows,
    )
    print(f"\nGeometric mean {geometric_mean(ratios):.2f}×, lowest {min(ratios):.2f}×.")


def report_certified(names: list[str], runs: dict) -> None:
    rows, ratios = [], []
    for name in names:
        tuned = [run["certified"] for run in runs["peers", name]]
        peer, setting = min((median(t.get(s, np.inf) for t in tuned), s) for s in tuned[0])
        counts = [run["questions"] for run in runs["certified", name]]
        worst = max(run["error"] for run in runs["certified", name])
        ratios.append(peer / median(counts))
        ours = f"{median(counts):,.0f} ({min(counts):,} to {max(counts):,})"
        target, recipe = f"{POOLS[name].target:.0%}", setting.split(",")[0]
        rows.append((name, target, recipe, peer, ours, f"{ratios[-1]:.2f}×", f"{worst:.2%}"))
    header = "Pool | Target | Tuned peer | Its questions | askless | Ratio | Worst true error"
    table("Questions to a certificate", header, rows)
    print(f"\nGeometric mean {geometric_mean(ratios):.2f}×.")


def report_reviews(names: list[str], runs: dict) -> None:
    rows = []
    for name in names:
        for title in runs["review", name][0]:
            counts, recalls = zip(*(run[title] for run in runs["review", name]), strict=True)
            rows.append((name, title, median(counts), f"{min(recalls):.1%}"))
    table("Reviews", "Pool | Setting | Questions | Lowest share of positives found", rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="folder that holds the pools' CSV files")
    parser.add_argument("--pools", default=",".join([*POOLS, *REVIEWS]))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--keep", type=Path, help="save each run here, and reuse those found")
    args = parser.parse_args()
    if args.keep:
        args.keep.mkdir(parents=True, exist_ok=True)
    chosen = args.pools.split(",")
    good = [name for name in chosen if name not in REVIEWS]
    certified = [name for name in good if POOLS[name].target]
    reviews = [name for name in chosen if name in REVIEWS]
    wanted = {"peers": good, "good": good, "certified": certified, "review": reviews}
    with ProcessPoolExecutor(args.workers) as workers:
        futures = {
            (kind, name): [
                workers.submit(measure, kind, name, args.folder, seed, args.keep)
                for seed in range(args.seeds)
            ]
            for kind, names in wanted.items()
            for name in names
        }
        runs = {key: [future.result() for future in value] for key, value in futures.items()}
    for report, names in (
        (report_good, good),
        (report_certified, certified),
        (report_reviews, reviews),
    ):
        if names:
            report(names, runs)


if __name__ == "__main__":
    main()

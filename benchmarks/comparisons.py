"""Labels alone against labels with noisy comparisons.

python -m benchmarks.comparisons DATA_FOLDER [--settings tweets,humour] [--seeds 4] [--tag NAME]
"""

import argparse
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
import pandas as pd

import askless
from benchmarks.common import Curve, fresh_job, kept, next_batch, reached, table

MARKS = (100, 150, 200, 300)  # labels-alone costs at which the others are measured
HORIZON = 400
COSTS = ("0.5", "0.2")


@dataclass(frozen=True)
class Setting:
    """Positive rows have a mean score above `cut`. Each rater moves that cut by up to `drift`."""

    file: str
    cut: float = 0.0
    drift: float = 0.0


SETTINGS = {
    "tweets": Setting("vader_tweets.csv", 0.5),
    "tweets-cutoffs": Setting("vader_tweets.csv", 0.5, 2.0),
    "tweets-rare": Setting("vader_tweets.csv", -2.8),
    "movie": Setting("vader_movie.csv", 0.5),
    "movie-cutoffs": Setting("vader_movie.csv", 0.5, 2.0),
    "humour": Setting("humour_items.csv"),
}


class Raters:
    """Each answer comes from one rater, drawn at random. A negative cut seeks the low scores."""

    def __init__(self, frame: pd.DataFrame, setting: Setting, seed: int) -> None:
        sign, self._rng = np.sign(setting.cut), np.random.default_rng(seed)
        self._ratings = [sign * np.array(cell.split(), float) for cell in frame.ratings]
        self.truth = (sign * frame.score > abs(setting.cut)).to_numpy()
        cuts = abs(setting.cut) + self._rng.uniform(-1, 1, len(frame)) * setting.drift
        self.labels = np.array([self._rng.choice(ratings) for ratings in self._ratings]) > cuts

    def compare(self, a: int, b: int) -> bool:
        return self._rng.choice(self._ratings[a]) >= self._rng.choice(self._ratings[b])


class Crowd:
    """Labels are exact. Any pair gets a vote from a logistic curve fitted to the real votes."""

    def __init__(self, frame: pd.DataFrame, votes: pd.DataFrame, seed: int) -> None:
        self._scores, self._rng = frame.score.to_numpy(), np.random.default_rng(seed)
        self.truth = self.labels = frame.label.to_numpy() == 1
        gaps = self._scores[votes.winner] - self._scores[votes.loser]
        self._slope = min(np.arange(0.5, 8, 0.1), key=lambda s: np.logaddexp(0, -s * gaps).sum())

    def compare(self, a: int, b: int) -> bool:
        return self._slope * (self._scores[a] - self._scores[b]) > self._rng.logistic()


def run(name: str, folder: Path, arm: str, seed: int) -> Curve:
    """`arm` is "labels", "votes" for imported real votes, or the cost of a comparison."""
    setting = SETTINGS[name]
    frame, options = pd.read_csv(folder / setting.file), {}
    if name == "humour":
        votes = pd.read_csv(folder / "humour_pairs.csv")
        oracle = Crowd(frame, votes, seed)
        options["votes"] = votes if arm == "votes" else None
    else:
        oracle = Raters(frame, setting, seed)
    if arm not in ("labels", "votes"):
        options |= {"compare": True, "compare_cost": float(arm)}
    curve: Curve = []
    cost = 0.0
    path = fresh_job(name.split("-")[0])
    with askless.Job(frame[["text"]], path, certify=False, seed=seed, **options) as job:
        while cost < HORIZON:
            for question in next_batch(job):
                is_label = len(question.rows) == 1
                answer = (
                    oracle.labels[question.rows] if is_label else oracle.compare(*question.rows)
                )
                job.tell(question.id, answer)
                cost += 1 if is_label else float(arm)
            curve.append((cost, float(np.mean(job.result().labels != oracle.truth))))
    return curve


def first_positive(compare: bool, seed: int) -> int:
    """Questions until one of the 5 highest of 1,500 Gaussian rows in 20 columns is labelled."""
    points = np.random.default_rng(seed).normal(size=(1500, 20))
    scores = points.sum(axis=1) - np.sort(points.sum(axis=1))[-5]
    with askless.Job(points, certify=False, compare=bool(compare), seed=seed) as job:
        while True not in job.status().classes:
            (question,) = job.ask()
            first, *second = question.rows
            job.tell(question.id, scores[first] >= (scores[second[0]] if second else 0))
        return job.status().questions


def certified(folder: Path, rows: int, cost: str, seed: int) -> float:
    """The cost of a default certificate on the first tweets; `cost` is as an arm of `run`."""
    frame = pd.read_csv(folder / "vader_tweets.csv")[:rows]
    oracle, spent = Raters(frame, SETTINGS["tweets"], seed), []

    def label(row: int) -> bool:
        spent.append(1)
        return oracle.labels[row]

    def compare(a: int, b: int) -> bool:
        spent.append(float(cost))
        return oracle.compare(a, b)

    options = {} if cost == "labels" else {"compare": compare, "compare_cost": float(cost)}
    askless.label(frame[["text"]], label, path=fresh_job("tweets"), seed=seed, **options)
    return sum(spent)


def mean_curve(curves: list[Curve]) -> Curve:
    """Averaged over seeds, and then made to fall, so that each error is reached once."""
    costs = np.arange(20, HORIZON + 1, 5)
    errors = np.mean([np.interp(costs, *zip(*curve, strict=True)) for curve in curves], axis=0)
    return list(zip(costs, np.minimum.accumulate(errors), strict=True))


def saving(alone: Curve, other: Curve) -> str:
    """How many times cheaper `other` gets to the errors that labels alone reach at `MARKS`."""
    levels = [dict(alone)[mark] for mark in MARKS]
    ratios = [reached(alone, e) / min(reached(other, e), HORIZON) for e in levels]
    fell_short = any(reached(other, e) > HORIZON for e in levels)
    return f"{'under ' * fell_short}{geometric_mean(ratios):.2f}× ({dict(other)[300]:.1%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="folder that holds the pools' CSV files")
    parser.add_argument("--settings", default=",".join(SETTINGS))
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--tag", help="keep the runs under this name, and reuse those found")
    args = parser.parse_args()

    def runs(key: str, work: partial, seeds: int = args.seeds) -> list:
        return [kept(args.tag and f"{args.tag}/{key}-{s}", partial(work, s)) for s in range(seeds)]

    def row(name: str) -> list[str]:
        arms = ["labels", *COSTS] + ["votes"] * (name == "humour")
        alone, *others = (
            mean_curve(runs(f"compare-{name}-{arm}", partial(run, name, args.folder, arm)))
            for arm in arms
        )
        savings = [saving(alone, other) for other in others]
        return [name, f"{dict(alone)[300]:.1%}", *savings, *[""] * (3 - len(savings))]

    def costs(rows: int) -> list[float]:
        works = {arm: partial(certified, args.folder, rows, arm) for arm in ("labels", *COSTS)}
        return [rows, *(np.mean(runs(f"compare-{rows}-{a}", w)) for a, w in works.items())]

    arms = "Labels alone | Comparisons at cost ½ | At cost ⅕"
    table("Cost of a certificate", f"Tweets | {arms}", map(costs, (200, 1000)))
    table(
        "Times cheaper than labels alone (and the error at a cost of 300)",
        f"Setting | {arms} | Real votes, imported",
        map(row, args.settings.split(",")),
    )
    alone, compared = (median(runs(f"first-{c}", partial(first_positive, c), 9)) for c in (0, 1))
    print(
        f"\nQuestions to the first positive: {alone} by labels alone, {compared} with comparisons."
    )


if __name__ == "__main__":
    main()

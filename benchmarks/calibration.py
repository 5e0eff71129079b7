"""The estimated error and recall against the truth.

python -m benchmarks.calibration DATA_FOLDER [errors|tuning|fit|screening] [--seeds 2]

`errors` measures the held-out pools and `tuning` the others. `fit` prints the weights for
`askless.learners.ensemble.temperature`, from the tuning pools.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.linear_model import QuantileRegressor

import askless
from askless.learners.ensemble import temperature
from benchmarks.common import fresh_job, table
from benchmarks.pools import FURTHER, HELD_OUT, POOLS, REVIEWS, TUNING, load

MARKS = (50, 200)
RECALL = 0.95
QUANTILE = 0.6  # an estimate that is too low misleads more than one that is too high


def answering(job: askless.Job, truth: np.ndarray, most: float = np.inf) -> Iterator[int]:
    """Answers one question at a time, and yields the number answered."""
    asked = 0
    while asked < most and (questions := job.ask()):
        job.tell(questions[0].id, truth[questions[0].rows[0]])
        yield (asked := asked + 1)


def estimates(name: str, folder: Path, seed: int) -> list[list[float]]:
    """At each of `MARKS`: the true error, the estimate, and the ends of its range."""
    rows, truth = load(POOLS[name], folder)
    found = []
    with askless.Job(rows, fresh_job(name), certify=False, seed=seed) as job:
        for asked in answering(job, truth, MARKS[-1]):
            if asked in MARKS:
                status, error = job.status(), np.mean(job.result().labels != truth)
                found.append([error, status.estimated_error, *status.error_range])
    return found


def errors(folder: Path, seeds: int, names: tuple[str, ...] = tuple(HELD_OUT)) -> None:
    runs = []

    def lines() -> Iterator[list]:
        for name, seed in ((name, seed) for seed in range(seeds) for name in names):
            runs.append(estimates(name, folder, seed))
            cells = ("{:.1%} | {:.1%} ({:.1%} to {:.1%})".format(*mark) for mark in runs[-1])
            yield [name, seed, *cells]

    columns = " | ".join(f"True at {mark} | Estimated" for mark in MARKS)
    table("The estimated error", f"Pool | Seed | {columns}", lines())
    for mark, (true, likely, low, high) in zip(MARKS, np.transpose(runs, (1, 2, 0)), strict=True):
        ratios = likely / np.maximum(true, 1e-4)
        print(
            f"At {mark}: median factor {np.exp(np.median(np.abs(np.log(ratios)))):.2f}, lowest "
            f"ratio {ratios.min():.2f}, {(ratios < 0.5).sum()} under half, "
            f"{((low <= true) & (true <= high)).sum()} of {len(true)} in range."
        )


def tuning(folder: Path, seeds: int) -> None:
    errors(folder, seeds, tuple(TUNING))


def observed(name: str, folder: Path, seed: int, step: int) -> list[list[float]]:
    """After each batch up to 500 answers: the error, and its signs. Keeps every `step`th column."""
    rows, truth = load((TUNING | FURTHER)[name], folder)
    rows, found = pd.DataFrame(rows).iloc[:, ::step].rename(columns=str), []
    spying = mock.patch.object(temperature, "signs", wraps=temperature.signs)
    with spying as spy, askless.Job(rows, fresh_job(name), certify=False, seed=seed) as job:
        while job.status().questions < 500:
            for question in job.ask(2) + job.ask(max(2, job.status().open)):
                job.tell(question.id, truth[question.rows[0]])
            if (result := job.result()).questions >= 30 and spy.called:
                wrong = np.mean((result.labels != truth)[result.source == "predicted"])
                found.append([wrong, *temperature.signs(*spy.call_args.args)])
    return found


def fit(folder: Path, seeds: int) -> None:
    """Quantile regression on the log-odds of the error. Tables also run with half their columns."""
    runs = (
        observed(name, folder, seed, step)
        for name, pool in (TUNING | FURTHER).items()
        for step in ((1,) if "text" in load(pool, folder)[0] else (1, 2))
        for seed in range(seeds)
    )
    seen = np.vstack([run for run in runs if run])
    model = QuantileRegressor(quantile=QUANTILE, alpha=0)
    model.fit(seen[:, 1:], logit(seen[:, 0] + temperature.OFFSET))
    print(np.append(model.intercept_, model.coef_).round(2))


def screening(folder: Path, seeds: int) -> None:
    def lines() -> Iterator[list]:
        for name, seed in ((name, seed) for name in REVIEWS for seed in range(seeds)):
            rows, truth = load(REVIEWS[name], folder)
            total, held = (truth == 1).sum(), []
            with askless.Job(rows, fresh_job(name), min_recall=RECALL, seed=seed) as job:
                for asked in answering(job, truth):
                    if asked % 50 == 0 and (now := job.status().screening).recall is not None:
                        held.append(now.low <= now.found / total <= now.high)
                status, recall = job.status(), np.mean(job.result().labels[truth == 1] == 1)
            curve = status.screening.curve
            reached = next((asked for asked, found in curve if found >= RECALL * total), "never")
            in_range = f"{sum(held)} of {len(held)}"
            yield [name, seed, reached, status.questions, f"{recall:.1%}", in_range]

    header = "Pool | Seed | 95% found after | Certified after | True recall | Recall in range"
    table("Screening", header, lines())


def main() -> None:
    parts = {part.__name__: part for part in (errors, tuning, fit, screening)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="folder that holds the pools' CSV files")
    parser.add_argument("part", nargs="?", choices=parts, default="errors")
    parser.add_argument("--seeds", type=int, default=2)
    args = parser.parse_args()
    parts[args.part](args.folder, args.seeds)


if __name__ == "__main__":
    main()

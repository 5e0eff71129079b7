"""What a split, and a second batch of rows, cost against a fresh job.

python -m benchmarks.lasting FOLDER [--pools a,b] [--seeds N] [--rows N]
"""

import argparse
import logging
import shutil
from pathlib import Path

import numpy as np

import askless
from benchmarks.common import fresh_job, table
from benchmarks.pools import POOLS, load

HELD_OUT = "segment,penbased,satellite,agnews,humour,misinfo"


def _part(rows, places):
    return (
        rows[places] if isinstance(rows, np.ndarray) else rows.iloc[places].reset_index(drop=True)
    )


def measured(name, rows, truth, seed):
    """Questions and true errors, for the second half of the rows unless it is a split."""
    half, target = len(truth) // 2, max(0.05, POOLS[name].target)
    order = np.random.default_rng(seed).permutation(len(truth))
    truth, first, second = truth[order], _part(rows, order[:half]), _part(rows, order[half:])

    def label(part, answers, path=None, **options):
        path = path or fresh_job(name)
        result = askless.label(
            part, answers.__getitem__, path=path, max_error=target, seed=seed, **options
        )
        return result.questions, np.mean(result.labels != answers), path

    def kept(answers, rows=first):
        path = label(rows, answers)[2]
        return shutil.copy(path, path.with_name("earlier"))

    runs = {"fresh": label(second, truth[half:])}
    runs["next"] = label(second, truth[half:], start_from=kept(truth[:half]))
    # The two commonest classes change places between the batches, or are one until they are split.
    classes, counts = np.unique(truth, return_counts=True)
    a, b = classes[np.argsort(-counts)[:2]]
    swapped = np.where(truth == a, b, np.where(truth == b, a, truth))
    runs["drift"] = label(second, truth[half:], start_from=kept(swapped[:half]))
    if len(classes) > 2:
        early = np.flatnonzero(~np.isin(truth[:half], classes[::3]))
        runs["new"] = label(
            second, truth[half:], start_from=kept(truth[early], _part(first, early))
        )
        coarse = np.where(np.isin(truth[half:], [a, b]), "both", truth[half:])
        before, _, path = label(second, coarse)
        with askless.Job(second, path) as job:
            job.split("both")
        after, error, _ = label(second, truth[half:], path)
        runs["split"] = after - before, error
    return {arm: run[:2] for arm, run in runs.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pools", default=HELD_OUT)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--rows", type=int, default=3000)
    given = parser.parse_args()
    logging.disable(logging.WARNING)

    def line(name):
        rows, truth = load(POOLS[name], given.folder, most=given.rows)
        runs = [measured(name, rows, truth.astype(str), seed) for seed in range(given.seeds)]
        cost = {arm: np.mean([run[arm][0] for run in runs]) for arm in runs[0]}
        arms = ("next", "drift", "new", "split")
        ratios = [f"{cost[arm] / cost['fresh']:.2f}×" if arm in cost else "" for arm in arms]
        worst = max(error for run in runs for _, error in run.values())
        return [name, cost["fresh"], *ratios, f"{worst:.1%}"]

    header = "Pool | Fresh job | Next batch | Classes swapped | New classes | Split | Worst error"
    table("Questions", header, map(line, given.pools.split(",")))


if __name__ == "__main__":
    main()

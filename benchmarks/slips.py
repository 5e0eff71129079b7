"""What an oracle's slips cost, with one opinion, with two, and with a majority of three.

python -m benchmarks.slips FOLDER [--pools a,b] [--seeds N] [--rows N]
"""

import argparse
import logging
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean

import askless
from benchmarks.common import fresh_job
from benchmarks.pools import POOLS, load

HELD_OUT = "segment,penbased,satellite,mushroom,agnews,humour"
TARGET = 0.05


def slipping(truth, rate, seed):
    """Each answer is a random other class with the chance `rate`."""
    classes, rng = np.unique(truth), np.random.default_rng(seed)

    def oracle(row):
        return rng.choice(classes[classes != truth[row]]) if rng.random() < rate else truth[row]

    return oracle


def run(name, rows, oracle, seed, *, votes=1, **options):
    """The answers spent, and the labels. A majority needs no third answer if two agree."""
    calls = 0

    def majority(row):
        nonlocal calls
        said = [oracle(row) for _ in range(min(votes, 2))]
        said += [oracle(row)] if len(set(said)) > 1 else []
        calls += len(said)
        return Counter(said).most_common(1)[0][0]

    options.setdefault("max_error", TARGET)
    labels = askless.label(rows, majority, path=fresh_job(name), seed=seed, **options).labels
    return calls, labels


def simulated(folder, names, seeds, most, arms):
    ratios = {}
    for name in names:
        rows, truth = load(POOLS[name], folder, most=most)
        cells = {}
        for rate, opinions, votes in arms:
            # The arms for comparison ask about most rows, which is slow and varies little.
            count = 1 if rate and opinions == 1 else seeds
            oracles = (slipping(truth, rate, seed) for seed in range(count))
            runs = [
                run(name, rows, oracle, seed, votes=votes, opinions=opinions)
                for seed, oracle in enumerate(oracles)
            ]
            calls = np.mean([calls for calls, _ in runs])
            worst = max(np.mean(labels != truth) for _, labels in runs)
            cells[rate, opinions, votes] = calls
            ratios.setdefault((rate, opinions, votes), []).append(calls / cells[arms[0]])
            print(
                f"{name} slips={rate} opinions={opinions} votes={votes}: {calls:.0f}, {worst:.1%}"
            )
    for arm, each in ratios.items():
        print("slips={} opinions={} votes={}:".format(*arm), f"{gmean(each):.2f}x the first arm")


def raters(folder, seeds, most):
    """Each answer is that of a real rater of the tweet, drawn at random: positive or not."""
    tweets = pd.read_csv(folder / "vader_tweets.csv").sample(
        most, random_state=0, ignore_index=True
    )
    said = [
        np.array(text.strip("[]").replace(",", " ").split(), float) > 0 for text in tweets.ratings
    ]
    for opinions in (1, 2):
        for seed in range(seeds):
            rng = np.random.default_rng(seed)
            oracle = lambda row, rng=rng: bool(rng.choice(said[row]))  # noqa: E731
            calls, labels = run("tweets", tweets[["text"]], oracle, seed, opinions=opinions)
            differ = np.mean(
                [np.mean(votes != label) for votes, label in zip(said, labels, strict=True)]
            )
            print(f"raters opinions={opinions}: {calls} answers, {differ:.1%} off a fresh rater")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pools", default=HELD_OUT)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--only", choices=["two", "raters"])
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    arms = [(0, 1, 1), (0, 2, 1), (0.05, 2, 1), (0.1, 2, 1)]
    arms += [] if given.only else [(0.05, 1, 1), (0.1, 1, 1), (0.05, 1, 3), (0.1, 1, 3)]
    if given.only != "raters":
        simulated(given.folder, given.pools.split(","), given.seeds, given.rows, arms)
    if given.only != "two":
        raters(given.folder, given.seeds, given.rows)


if __name__ == "__main__":
    main()

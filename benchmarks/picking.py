"""Picking the best model: labels to find it, to prove it and to match its regret; and speed.

    python -m benchmarks.picking FOLDER [find|certify|regret|boundary|speed] [RUNS]

FOLDER holds CSV files with one column of class numbers per model, and the truth under `label`.
"""

import resource
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import entr, softmax

import askless
from askless.goals.pick import online
from askless.goals.pick.contention import Contention, contested
from askless.models.hedge import regret_bound
from benchmarks.common import table

POOLS = {"cola": 800, "domain_drift": 750, "mrpc": 350, "sst2": 750}  # else 1,000 rows
TUNED_ON = ("cola", "domain_drift", "mrpc", "pacs", "sst2")  # stacking's constants
WITHIN, HOLDING, LASTING, SELECTOR_ERROR = 0.01, 0.9, 5, 0.46


def matrices(folder: Path) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    for path in sorted(folder.glob("*.csv")):
        frame = pl.read_csv(path)
        yield path.stem, frame.drop("label").to_numpy(), frame["label"].to_numpy()


def most_right(right: np.ndarray, rng: np.random.Generator) -> int:
    return int((right + rng.random(len(right)) / 2).argmax())


def random_labels(votes, truth, seed) -> Iterator[int]:
    """Rows on which all models agree cannot tell them apart, so they come last."""
    rng, right = np.random.default_rng([seed, 1]), np.zeros(votes.shape[1])
    order = rng.permutation(len(truth))
    for row in order[np.argsort(~contested(votes[order]), kind="stable")]:
        right += votes[row] == truth[row]
        yield most_right(right, rng)


def model_selector(votes, truth, seed) -> Iterator[int]:
    """Asks the row whose answer, averaged over classes, leaves the posterior least entropy."""
    rng, right = np.random.default_rng([seed, 2]), np.zeros(votes.shape[1])
    order, odds = rng.permutation(len(truth)), (1 - SELECTOR_ERROR) / SELECTOR_ERROR
    votes, truth, is_asked = votes[order], truth[order], np.zeros(len(truth), bool)
    voters = (votes == np.unique(votes)[:, None, None]).astype(float)
    for _ in order:
        weights = softmax(right * np.log(odds))
        mass, spread = np.moveaxis(voters @ np.column_stack([weights, entr(weights)]), 2, 0)
        total = 1 + (odds - 1) * mass
        inner = entr(weights).sum() + (odds - 1) * spread - odds * np.log(odds) * mass
        row = np.where(is_asked, np.inf, (inner / total + np.log(total)).mean(axis=0)).argmin()
        is_asked[row] = True
        right += votes[row] == truth[row]
        yield most_right(right, rng)


def ours(votes, truth, seed) -> Iterator[int]:
    job = askless.Job(votes, pick=True, certify=False, budget=len(truth), seed=seed)
    questions = job.ask()
    while questions:
        job.tell(questions[0].id, truth[questions[0].rows[0]])
        questions = job.ask()
        yield job.status().best
    while True:
        yield job.status().best


def labels_to_find(method, pools) -> int:
    """The runs go in step, until enough of them hold a model within a point of their best.

    That must last: runs on one matrix begin alike, and can all be lucky for a label or two.
    """
    runs = [method(votes, truth, seed) for seed, (votes, truth) in enumerate(pools)]
    accuracy = np.array([(votes == truth[:, None]).mean(axis=0) for votes, truth in pools])
    is_good = accuracy >= accuracy.max(axis=1, keepdims=True) - WITHIN - 1e-9
    since = 1
    for labels, picks in enumerate(zip(*runs, strict=False), start=1):
        if is_good[np.arange(len(runs)), picks].mean() < HOLDING:
            since = labels + 1
        elif labels - since + 1 >= LASTING:
            break
    return since


def find(folder: Path, runs: int) -> None:
    lines = []
    for name, votes, truth in matrices(folder):
        rng, size = np.random.default_rng(0), min(POOLS.get(name, 1000), len(truth))
        subsets = [rng.permutation(len(truth))[:size] for _ in range(runs)]
        pools = [(votes[rows].astype(np.int16), truth[rows]) for rows in subsets]
        costs = [labels_to_find(method, pools) for method in (random_labels, model_selector, ours)]
        lines.append([name, "yes" if name in TUNED_ON else "no", *costs])
    means = np.exp(np.log([line[2:] for line in lines]).mean(axis=0))
    lines.append(["Ratio, geometric mean", "", *(f"{mean / means[-1]:.2f}" for mean in means)])
    table("Labels to find", "Matrix | Tuned on | Random | Model Selector | askless", lines)


def certify(folder: Path, runs: int) -> None:
    def lines():
        for name, votes, truth in matrices(folder):
            errors, found = (votes != truth[:, None]).sum(axis=0), []
            for seed in range(runs):
                result = askless.pick(votes, truth.__getitem__, seed=seed)
                gaps = (errors[result.best] - errors) / len(truth)
                held = [p.low - 1e-6 <= gaps[p.model] <= p.high + 1e-6 for p in result.leaderboard]
                excess = (result.labels != truth).sum() - errors.min()
                false = errors[result.best] - errors.min() > result.certificate.max_wrong
                found.append([result.questions, excess, false, np.mean(held[1:10])])
            asked, excess, false, held = np.array(found).T
            bound = regret_bound(errors.min(), len(Contention(votes).distinct))
            shares = f"{asked.mean() / len(truth):.1%}", f"{asked.max() / len(truth):.1%}"
            yield (
                name,
                asked.mean(),
                *shares,
                excess.max(),
                bound,
                false.sum(),
                f"{held.mean():.0%}",
            )

    header = "Questions | Of the rows | At most | Worst errors beyond L* | Bound | False | In range"
    table("The default method", f"Matrix | {header}", lines())


def regret(folder: Path, runs: int) -> None:
    def lines():
        for name, votes, truth in matrices(folder):
            order = np.argsort(truth)
            contention, truth = Contention(votes[order]), truth[order]
            least = (contention.predictions != truth[:, None]).sum(axis=0).min()
            cells = []
            for method in ("hedge", "active-hedge", "race"):
                for mistakes in (least, None):
                    found = []
                    for rng in map(np.random.default_rng, range(runs)):
                        run = online.start(method, contention, rng, mistakes=mistakes)
                        run.advance(truth)
                        found.append([len(run.rows), run.regret(truth)])
                    asked, regrets = np.array(found).T
                    cells.append(f"{asked.mean():,.0f} / {regrets.max():.1f}")
            yield name, f"{regret_bound(least, len(contention.distinct)):.1f}", *cells

    header = " | ".join(f"{m}, L* | {m}" for m in ("Hedge", "ActiveHedge", "Race"))
    table("Mean labels / worst regret, on sorted rows", f"Matrix | Bound | {header}", lines())


def boundary(_: Path, runs: int) -> None:
    """Model 0 is one row more than `within` behind model 1, and the other models side with it."""
    votes, truth = np.zeros((1000, 4), int), np.zeros(1000, int)
    votes[:161, [0, 2, 3]] = votes[161:311, 1] = votes[400:600, 2] = votes[600:800, 3] = 1

    def false(method: str, seed: int) -> bool:
        job = askless.Job(votes, within=WITHIN, method=method, seed=seed)
        while questions := job.ask(16):
            for question in questions:
                job.tell(question.id, truth[question.rows[0]])
        return job.status().certificate.best != 1

    lines = ([m, runs, sum(false(m, seed) for seed in range(runs))] for m in ("stacking", "race"))
    table("At the boundary", "Method | Runs | False certificates", lines)


def speed(_: Path, questions: int) -> None:
    """In CPU time. The peak includes the predictions, as 8-byte integers."""
    rng = np.random.default_rng(0)
    truth, votes = rng.integers(10, size=10**6), np.empty((10**6, 100), np.int64)
    errors = rng.uniform(0.05, 0.3, 100).astype(np.float32)
    for block, labels in zip(np.split(votes, 100), np.split(truth, 100), strict=True):
        is_wrong = rng.random(block.shape, np.float32) < errors
        block[:] = np.where(is_wrong, rng.integers(10, size=block.shape), labels[:, None])

    def lines():
        for method in ("stacking", "race", "active-hedge"):
            times, job = [time.process_time()], askless.Job(votes, method=method)
            while len(times) <= questions and (asked := job.ask()):
                times.append(time.process_time())
                job.tell(asked[0].id, truth[asked[0].rows[0]])
            del job
            first, *rest = 1000 * np.diff(times)
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            yield (
                method,
                first,
                len(rest) + 1,
                np.mean(rest),
                np.quantile(rest, 0.99),
                max(rest),
                peak,
            )

    header = "Method | First, ms | Questions | Mean, ms | 99% | Longest | Peak so far, MiB"
    table("A million rows, 100 models", header, lines())


PARTS = {find: 200, certify: 10, regret: 5, boundary: 400, speed: 1000}

if __name__ == "__main__":
    folder, *chosen = sys.argv[1:]
    for part, count in PARTS.items():
        if chosen[:1] in ([], [part.__name__]):
            part(Path(folder), int(chosen[1]) if chosen[1:] else count)

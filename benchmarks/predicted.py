"""Questions to certify an existing model's labels, for askless and for PAC labels.

python -m benchmarks.predicted DATA_FOLDER [--pools misinfo,stance] [--seeds 20] [--scores tied]
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pandas as pd

import askless
from benchmarks import peers
from benchmarks.common import table

POOLS = ("misinfo", "stance", "imagenet")
SCORES: dict[str, Callable[[pd.Series], pd.Series]] = {
    "given": lambda scores: scores,
    # As from an LLM that says the same of most rows.
    "tied": lambda scores: scores.clip(upper=scores.quantile(0.3)),
    "rounded": lambda scores: scores.round(1),
}
AUDITS = (*peers.AUDITS, 3000, 5000, 8000, 12_000)


def flipped(truth: np.ndarray, share: float, seed: int) -> np.ndarray:
    """Each label becomes any other class with chance `share`."""
    classes, codes = np.unique(truth, return_inverse=True)
    rng = np.random.default_rng(seed)
    shifts = rng.integers(1, len(classes), len(codes)) * (rng.random(len(codes)) < share)
    return classes[(codes + shifts) % len(classes)]


def pac_labels(frame: pd.DataFrame, max_error: float, seeds: int) -> float:
    """Mean questions, with ties broken at random and the audit's size tuned in hindsight."""
    wrong, costs = (frame.predicted != frame.label).to_numpy(), []
    for seed in range(seeds):
        ties = np.random.default_rng(seed).random(len(frame))
        step = peers.Step(0, wrong[np.lexsort((ties, -frame.confidence))])
        costs.append(list(peers.pac_cost(step, max_error * len(frame), seed, AUDITS).values()))
    return float(np.mean(costs, axis=0).min())


def run(frame: pd.DataFrame, max_error: float, seed: int) -> tuple[int, float]:
    """The questions, and the true error."""
    truth = frame.label.to_numpy()
    options = {"predicted": "predicted", "scores": "confidence", "ignore": "label"}
    result = askless.label(frame, truth.__getitem__, max_error=max_error, seed=seed, **options)
    return result.questions, float(np.mean(result.labels != truth))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="folder that holds predicted/POOL.csv")
    parser.add_argument("--pools", default=",".join(POOLS))
    parser.add_argument("--scores", default="given,tied", help=f"of {', '.join(SCORES)}")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--max-error", type=float, default=0.05)
    args = parser.parse_args()
    for scores in args.scores.split(","):
        rows, ratios = [], []
        for name in args.pools.split(","):
            frame = pd.read_csv(args.folder / "predicted" / f"{name}.csv")
            frame["confidence"] = SCORES[scores](frame.confidence)
            runs = np.array([run(frame, args.max_error, seed) for seed in range(args.seeds)])
            peer, (ours, error) = pac_labels(frame, args.max_error, args.seeds), runs.mean(axis=0)
            ratios.append(peer / ours)
            over = int((runs[:, 1] > args.max_error).sum())
            rows.append((name, peer, ours, f"{ratios[-1]:.3f}×", f"{error:.2%}", over))
        header = "Pool | PAC labels | askless | Ratio | Mean true error | Runs over the target"
        table(f"Existing predictions, scores {scores}", header, rows)
        print(f"\nGeometric mean {geometric_mean(ratios):.3f}×.")


if __name__ == "__main__":
    main()

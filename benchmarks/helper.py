"""The cost of a certificate with a helper: questions, plus its calls at 0.01.

python -m benchmarks.helper DATA_FOLDER [--parts random,useless,real,large,deceiver] [--seeds 1]

For the routes of a release without helpers, name the folder of its source with --release.
"""

import argparse
import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
import pandas as pd

import askless
from askless.oracles.protocol import Function
from benchmarks.common import fresh_job, kept, table
from benchmarks.pools import HELD_OUT, POOLS, ROWS, load
from benchmarks.predicted import flipped, pac_labels

COST, WRONG, TARGET = 0.01, 0.15, 0.05
REAL = ("stance", "misinfo", "agnews", "banking77_gpt")


class Lookup(Function):
    """A helper whose votes, and confidence if it has any, were recorded beforehand."""

    at_once = 1000

    def __init__(self, votes: np.ndarray, confidence: Any = None) -> None:
        super().__init__(votes.__getitem__)
        self._confidence = np.full(len(votes), np.nan) if confidence is None else confidence

    def answer(self, view: Any, questions: list[askless.Question], tell: Any) -> None:
        for question in questions:
            (row,) = question.rows
            tell(question, self._function(row), self._confidence[row])


def run(name: str, rows: Any, truth: np.ndarray, seed: int, **options: Any) -> dict[str, float]:
    result = askless.label(rows, truth.__getitem__, path=fresh_job(name), seed=seed, **options)
    is_over = (result.labels != truth).sum() > result.certificate.max_wrong
    return {"cost": result.cost, "calls": result.helper_questions, "over": bool(is_over)}


def simulated(name: str, folder: Path, helper: str, seed: int) -> dict[str, float]:
    """`helper` is "none", "random" (its errors are) or "useless"."""
    rows, truth = load(POOLS[name], folder)
    votes = flipped(truth, WRONG, seed)
    if helper == "useless":
        votes = np.random.default_rng(seed).permutation(votes)
    options = {"max_error": POOLS[name].target or TARGET}
    return run(
        name, rows, truth, seed, helper=None if helper == "none" else Lookup(votes), **options
    )


def recorded(name: str, folder: Path) -> pd.DataFrame:
    frame = pd.read_csv(folder / "helped" / f"{name}.csv")
    return frame if len(frame) <= ROWS else frame.sample(ROWS, random_state=0, ignore_index=True)


def real(name: str, folder: Path, seed: int) -> dict[str, float]:
    frame = recorded(name, folder)
    helper = Lookup(frame.predicted.to_numpy(), frame.get("confidence"))
    return run(name, frame[["text"]], frame.label.to_numpy(), seed, helper=helper, max_error=TARGET)


RELEASED = """
import askless, json, sys, pandas as pd
frame, options = pd.read_json(sys.stdin, dtype=False), json.loads(sys.argv[1])
truth = frame.pop("label").to_numpy()
print(askless.label(frame, truth.__getitem__, **options).questions)
"""


def released(name: str, folder: Path, source: Path, route: str, seed: int) -> dict[str, float]:
    """The oracle "alone", or after the helper on every row, as a "predicted" column."""
    frame = recorded(name, folder)
    options = {"max_error": TARGET, "seed": seed, "path": str(fresh_job(f"released-{name}"))}
    if route == "alone":
        frame = frame[["text", "label"]]
    else:
        options |= {
            "predicted": "predicted",
            "scores": "confidence" if "confidence" in frame else None,
        }
    questions = subprocess.check_output(
        [sys.executable, "-c", RELEASED, json.dumps(options)],
        input=frame.to_json(orient="records"),
        env=os.environ | {"PYTHONPATH": str(source)},
        text=True,
    )
    return {"cost": int(questions) + COST * len(frame) * (route != "alone")}


def large(seed: int) -> dict[str, float]:
    """200,000 rows in 16 dimensions: 12 classes, each of 8 overlapping Gaussian clusters."""
    rng = np.random.default_rng(0)
    clusters = rng.integers(96, size=200_000)
    rows = (rng.normal(size=(96, 16))[clusters] + 0.6 * rng.normal(size=(200_000, 16))).astype("f4")
    helper = Lookup(flipped(clusters % 12, WRONG, seed))
    return run("large", rows, clusters % 12, seed, helper=helper, max_error=TARGET)


def deceived(seed: int) -> dict[str, float]:
    """The helper is wrong, and surest, on one strip that holds 15% of the rows."""
    rows = np.random.default_rng(0).random((500, 2))
    votes, is_hidden = rows[:, 0] > 0.5, rows[:, 0] < 0.15
    helper = Lookup(votes, np.where(is_hidden, 0.999, 0.9))
    options = {"helper": helper, "max_error": 0.1, "confidence": 0.8}
    return run("deceived", rows, votes ^ is_hidden, seed, **options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="the folder of benchmarks.pools")
    parser.add_argument("--parts", default="random,useless,real,large,deceiver")
    parser.add_argument("--pools", default=",".join(n for n, p in HELD_OUT.items() if p.target))
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--release", type=Path, help="the src folder of an earlier release")
    args = parser.parse_args()
    parts, folder = args.parts.split(","), args.folder

    def mean(key: str, case: Any, *given: Any, seeds: int = args.seeds) -> pd.Series:
        runs = [kept(f"helper/{key}-{s}", partial(case, *given, s)) for s in range(seeds)]
        return pd.DataFrame(runs).mean()

    for kind in (kind for kind in ("random", "useless") if kind in parts):
        lines, ratios = [], []
        for name in args.pools.split(","):
            alone, ours = (mean(f"{name}-{k}", simulated, name, folder, k) for k in ("none", kind))
            ratios.append(ours.cost / alone.cost)
            lines.append((name, alone.cost, ours.calls, ours.cost, f"{ratios[-1]:.2f}×"))
        table(f"A helper: {kind}", "Pool | Oracle alone | Calls | Cost | Ratio", lines)
        print(f"\nGeometric mean {geometric_mean(ratios):.2f}×.")
    if "real" in parts:
        lines, ratios = [], []
        for name in REAL:
            frame, ours = recorded(name, folder), mean(f"{name}-real", real, name, folder)
            scored = frame.assign(confidence=frame.get("confidence", 1.0))
            peer = pac_labels(scored, TARGET, 5) + COST * len(frame)
            routes = [
                mean(f"{name}-{route}", released, name, folder, args.release, route).cost
                if args.release
                else "not run"
                for route in ("alone", "predicted")
            ]
            ratios.append(peer / ours.cost)
            lines.append((name, *routes, peer, ours.calls, ours.cost, f"{ratios[-1]:.2f}×"))
        header = (
            "Pool | Release, alone | Release, predicted | PAC labels | Calls | Cost | Against PAC"
        )
        table("Real helpers", header, lines)
        print(f"\nGeometric mean {geometric_mean(ratios):.2f}×.")
    if "large" in parts:
        ours = mean("large", large, seeds=1)
        table("200,000 rows", "Calls | Cost", [(ours.calls, ours.cost)])
    if "deceiver" in parts:
        share = mean("deceived", deceived, seeds=40).over
        print(
            f"\nWith a deceiver, {share:.0%} of 40 certificates are false; 20% on average may be."
        )


if __name__ == "__main__":
    main()

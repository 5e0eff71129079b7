"""The benchmark's pools: the rows as askless gets them, the truth, and the peers' features.

The pools were split once, before any run on the new ones. Constants are tuned on `TUNING` and
`FURTHER`; `HELD_OUT` is only ever measured. `docs/benchmarks/questions.md` credits the sources.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.preprocessing import scale

from askless.base.executor import Runner
from askless.features.cache import Cache
from askless.features.embedder import Embedder
from askless.features.text import QUICK_MODEL, Encoder
from benchmarks.common import CACHE

ROWS = 4000
KEEL = ("banana", "chess", "marketing", "ring", "texture", "twonorm")


@dataclass(frozen=True)
class Pool:
    """A CSV file, and the `target` to certify. A `truth` of numbers is cut at `above`."""

    file: str | None
    target: float | None = None
    truth: str = "label"
    drop: tuple[str, ...] = ()
    above: float | None = None


TUNING = {
    "digits": Pool(None, 0.02),
    "letter": Pool("letter.csv", 0.10),
    "spambase": Pool("spambase.csv", 0.05),
    "adult": Pool("adult.csv", 0.10),
    "banking77": Pool("banking77.csv", 0.10),
    "clinc_domain": Pool("clinc150.csv", 0.05, "domain", ("intent",)),
    "nursery": Pool("tables/nursery.csv", 0.02),
    "phoneme": Pool("tables/phoneme.csv", 0.10),
    "kr_vs_k": Pool("tables/kr_vs_k.csv"),
    "page_blocks": Pool("tables/page_blocks.csv", 0.02),
    "churn": Pool("r/mlc_churn.csv", 0.05, "churn"),
    "dna": Pool("r/DNA.csv", 0.05, "Class"),
    "tweets": Pool("vader_tweets.csv", 0.10, "score", ("id", "sd", "ratings"), above=0),
}
HELD_OUT = {
    "segment": Pool("tables/segment.csv", 0.02),
    "penbased": Pool("tables/penbased.csv", 0.02),
    "magic": Pool("tables/magic.csv", 0.10),
    "mushroom": Pool("tables/mushroom.csv", 0.02),
    "satellite": Pool("r/Satellite.csv", 0.10, "classes"),
    "credit": Pool("r/credit_data.csv", None, "Status"),
    "hpc": Pool("r/hpc_data.csv", 0.10, "class"),
    "diamonds": Pool("r/diamonds.csv", None, "cut"),
    "cells": Pool("r/cells.csv", 0.10, "class", ("case",)),
    "agnews": Pool("helped/agnews.csv", 0.10, drop=("predicted",)),
    "clinc_intent": Pool("clinc150.csv", 0.10, "intent", ("domain",)),
    "misinfo": Pool("helped/misinfo.csv", 0.05, drop=("predicted", "confidence")),
    "humour": Pool("humour_items.csv", 0.05, drop=("id", "kind", "score")),
}
POOLS = TUNING | HELD_OUT
#: More pools to tune on, where the peers are not needed.
FURTHER = {
    **{name: Pool(f"keel/{name}.csv") for name in KEEL},
    "shuttle": Pool("r/Shuttle.csv", truth="Class"),
    "owners": Pool("r/income.csv", truth="HOUSEHOLDER", drop=("ETHNIC.CLASS",)),
    "movie": Pool("vader_movie.csv", None, "score", ("id", "sd", "ratings"), above=0),
    "stance": Pool("helped/stance.csv", drop=("predicted", "confidence")),
}
REVIEWS = {
    "kitchenham": Pool("review_kitchenham.csv"),
    "nudging": Pool("review_nudging.csv"),
}


@cache
def load(
    pool: Pool, folder: Path, most: int | None = ROWS
) -> tuple[pd.DataFrame | np.ndarray, np.ndarray]:
    """The rows without their truth, and the truth: at `most` so many, always the same ones."""
    if pool.file is None:
        return load_digits(return_X_y=True)
    frame = pd.read_csv(folder / pool.file).drop(columns=list(pool.drop))
    if most is not None and len(frame) > most:
        frame = frame.sample(most, random_state=0).reset_index(drop=True)
    truth = frame.pop(pool.truth).to_numpy()
    return frame, truth if pool.above is None else truth > pool.above


def embeddings(name: str, folder: Path, most: int | None = ROWS) -> np.ndarray:
    """A text pool's MiniLM vectors, from the cache that `fresh_job(name)` also uses."""
    rows, _ = load((POOLS | REVIEWS)[name], folder, most)
    embedder = Embedder(Encoder, QUICK_MODEL, "Embedding", Cache(CACHE / name), Runner(1))
    return embedder.vectors(rows["text"].tolist()).astype(np.float32)


@cache
def peer_features(name: str, folder: Path, most: int | None = ROWS) -> np.ndarray:
    """What a careful user would give a peer: MiniLM for text, else standardised and one-hot."""
    rows, _ = load((POOLS | REVIEWS)[name], folder, most)
    if isinstance(rows, np.ndarray):
        return rows / rows.max()
    if "text" in rows:
        return embeddings(name, folder, most)
    numbers = rows.select_dtypes("number")
    if len(numbers.columns):
        filled = numbers.fillna(numbers.median())
        rows = rows.assign(**dict(zip(numbers, scale(filled).T, strict=True)))
    return pd.get_dummies(rows, dummy_na=True).to_numpy(np.float32)

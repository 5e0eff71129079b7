"""The benchmark's pools: the rows as askless gets them, the truth, and the peers' features."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.preprocessing import scale

from askless.features.text import DEFAULT_MODEL, Encoder


@dataclass(frozen=True)
class Pool:
    """`levels` are the error rates at which a pool counts as good; `target` is certified."""

    file: str | None
    levels: tuple[float, ...] = ()
    target: float | None = None
    truth: str = "label"
    drop: tuple[str, ...] = ()


POOLS = {
    "digits": Pool(None, (0.02, 0.005), 0.02),
    "letter": Pool("letter.csv", (0.10, 0.02), 0.05),
    "spambase": Pool("spambase.csv", (0.05, 0.03), 0.05),
    "adult": Pool("adult.csv", (0.14, 0.10)),
    "banking77": Pool("banking77.csv", (0.15, 0.05), 0.05),
    "clinc_domain": Pool("clinc150.csv", (0.05, 0.02), 0.02, "domain", ("intent",)),
}
REVIEWS = {
    "kitchenham": Pool("review_kitchenham.csv"),
    "nudging": Pool("review_nudging.csv"),
}


@cache
def load(pool: Pool, folder: Path) -> tuple[pd.DataFrame | np.ndarray, np.ndarray]:
    """The rows without their truth, and the truth."""
    if pool.file is None:
        return load_digits(return_X_y=True)
    frame = pd.read_csv(folder / pool.file).drop(columns=list(pool.drop))
    return frame.drop(columns=pool.truth), frame[pool.truth].to_numpy()


@cache
def peer_features(pool: Pool, folder: Path) -> np.ndarray:
    """What a careful user would give a peer: MiniLM for text, else standardised and one-hot."""
    rows, _ = load(pool, folder)
    if isinstance(rows, np.ndarray):
        return rows / rows.max()
    if "text" in rows:
        return Encoder(DEFAULT_MODEL).encode(rows["text"].tolist())
    numbers = rows.select_dtypes("number")
    rows = rows.assign(**dict(zip(numbers, scale(numbers).T, strict=True)))
    return pd.get_dummies(rows, dummy_na=True).to_numpy(np.float32)

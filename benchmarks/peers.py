"""The peers: margin sampling with three models, TypiClust, and PAC labels on top."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.stats import beta
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

GROWTH = {"margin": 0.12, "typiclust": 0.5}
AUDITS = (100, 150, 200, 300, 450, 700, 1000, 1500, 2000)


def recipes(x: np.ndarray, classes: int) -> list[str]:
    """Left out where they are slow and far behind: a forest on embeddings, TypiClust on tables,
    and a one-against-one SVM on many classes.
    """
    third = "typiclust+logistic" if x.shape[1] == 384 else "margin+forest"
    return ["margin+svc", "margin+logistic", third][int(classes > 50) :]


@dataclass(frozen=True)
class Step:
    """One fit. `wrong` runs over the unasked rows, from most to least confident."""

    asked: int
    wrong: np.ndarray


def learn(recipe: str, x: np.ndarray, y: np.ndarray, seed: int) -> Iterator[Step]:
    """Runs a recipe from ten random rows, in growing batches.

    TypiClust reads no model, so it loses nothing by large batches.
    """
    warnings.simplefilter("ignore")
    strategy, model = recipe.split("+")
    shuffled = np.random.default_rng(seed).permutation(len(y))
    second_class = int(np.argmax(y[shuffled] != y[shuffled[0]]))
    asked = shuffled[: max(10, second_class + 1)]
    while len(rest := np.setdiff1d(shuffled, asked)):
        guess, margin = _fit(model, x[asked], y[asked], x[rest], seed)
        order = np.argsort(-margin, kind="stable")
        yield Step(len(asked), (guess != y[rest])[order])
        size = min(len(rest), max(4, int(GROWTH[strategy] * len(asked))))
        seen = np.full(len(y), np.nan)
        seen[asked] = y[asked]
        if strategy == "margin":
            batch = rest[order[-size:]]
        else:
            from skactiveml.pool import TypiClust

            batch = TypiClust(random_state=seed).query(x.astype(float), seen, batch_size=size)
        asked = np.union1d(asked, batch)


def _logistic(x: np.ndarray) -> LogisticRegression:
    """The penalty follows the features' scale, or unit-length embeddings would be underfitted."""
    return LogisticRegression(C=max(1.0, 20 / x.var(axis=0).sum()), max_iter=300)


def _fit(
    model: str, x: np.ndarray, y: np.ndarray, rest: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    if model == "svc":
        gamma = 1 / (x.shape[1] * x.var())  # scikit-learn's default; precomputing only saves time
        svc = SVC(C=10, kernel="precomputed").fit(rbf_kernel(x, gamma=gamma), y)
        classes, scores = svc.classes_, svc.decision_function(rbf_kernel(rest, x, gamma=gamma))
        if scores.ndim == 1:
            scores = np.column_stack([-scores, scores])
    else:
        fitted = RandomForestClassifier(random_state=seed) if model == "forest" else _logistic(x)
        classes, scores = fitted.fit(x, y).classes_, fitted.predict_proba(rest)
    top = np.partition(scores, -2, axis=1)
    return classes[scores.argmax(axis=1)], top[:, -1] - top[:, -2]


def pac_cost(
    step: Step, allowed: float, seed: int, sizes: tuple[int, ...] = AUDITS, repeats: int = 20
) -> dict[int, float]:
    """Mean questions to a 95% certificate by PAC labels, for each audit size.

    The audit is a uniform sample. Predictions are kept up to the last place in the order where the
    exact binomial bound on their errors is within `allowed`; all later rows are asked.
    """
    rng, rows = np.random.default_rng(seed), len(step.wrong)
    costs: dict[int, float] = {}
    for size in sizes:
        tolerated = int((_upper_bounds(size) * rows <= allowed).sum()) - 1
        costs[size] = step.asked
        for _ in range(repeats):
            draws = np.sort(rng.integers(rows, size=size))
            errors = draws[step.wrong[draws]]
            kept = 0 if tolerated < 0 else rows if len(errors) <= tolerated else errors[tolerated]
            costs[size] += (rows - kept + len(np.unique(draws[draws < kept]))) / repeats
    return costs


@cache
def _upper_bounds(size: int) -> np.ndarray:
    """Clopper-Pearson bounds on the error rate, for each count of errors in `size` draws."""
    counts = np.arange(size)
    return beta.ppf(0.95, counts + 1, size - counts)

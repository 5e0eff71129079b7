"""Lays a sample of the pool out on a plane."""

from dataclasses import dataclass

import numpy as np
from sklearn.manifold import TSNE

from askless.base.arrays import Floats, Ints, Mask
from askless.base.display import summary_of
from askless.goals.pick.panel import Panel
from askless.pool.pool import Pool
from askless.results.result import Result
from askless.schema.questions import Label

MOST_ROWS = 2000
LEAST_FOR_TSNE, VOTE_WIDTH = 50, 64


@dataclass(frozen=True)
class Projection:
    """Each point lies in the unit square. `method` completes a sentence about them."""

    points: Floats
    labels: list[Label | None]
    answered: list[bool]
    summaries: list[str]
    method: str


def project(result: Result, pool: Pool) -> Projection:
    answered = np.isin(result.source, ("asked", "given"))
    rows = _sample(result, pool, answered)
    positions = pool.positions[rows]
    if isinstance(pool, Panel):
        plane, method = _flatten(_votes(pool, rows), "the models' votes")
    else:
        points = pool.feature_space(int(answered.sum())).views(rows).points
        plane, method = _flatten(points, "their features")
    span = np.ptp(plane, axis=0)
    return Projection(
        points=np.where(span > 0, (plane - plane.min(axis=0)) / np.where(span, span, 1), 0.5),
        labels=result.labels[positions].tolist(),
        answered=answered[positions].tolist(),
        summaries=[summary_of(pool.show(row), result.options.id, 100) for row in rows.tolist()],
        method=method,
    )


def _sample(result: Result, pool: Pool, answered: Mask) -> Ints:
    """A fair sample, with what it would miss in a large pool: answered rows and small classes."""
    positions = pool.positions[pool.shuffled]
    labels = result.labels[positions].tolist()
    # Of equal keys the last wins, which in reverse is each class's first row.
    firsts = dict(zip(reversed(labels), reversed(range(len(labels))), strict=True))
    places = {
        *range(min(MOST_ROWS, len(labels))),
        *np.flatnonzero(answered[positions])[: MOST_ROWS // 10].tolist(),
        *[*firsts.values()][:MOST_ROWS],
    }
    return np.sort(pool.shuffled[list(places)])


def _votes(panel: Panel, rows: Ints) -> Floats:
    """Each vote adds a direction of its own, so rows lie as far apart as their votes differ."""
    votes = panel.predictions({label: at for at, label in enumerate(panel.labels)})[rows]
    rng = np.random.default_rng(0)
    points = rng.normal(0, 0.2, (len(rows), VOTE_WIDTH))  # or equal votes would hide each other
    for column in votes.T:
        kinds, places = np.unique(column, return_inverse=True)
        points += rng.normal(size=(len(kinds), VOTE_WIDTH))[places]
    return points


def _flatten(points: Floats, basis: str) -> tuple[Floats, str]:
    rng = np.random.default_rng(0)
    centred = points - points.mean(axis=0)
    left, spreads, _ = np.linalg.svd(centred, full_matrices=False)
    directions = int((spreads > 1e-5 * spreads.max(initial=0)).sum())
    if directions <= 1:
        along = left[:, 0] if directions else np.zeros(len(points))
        plane = np.column_stack([along, rng.random(len(points))])
        return plane, f"from left to right by {basis}, and spread upwards at random"
    if points.shape[1] == 2:
        return points, f"placed by {basis}"
    if directions == 2 or len(points) < LEAST_FOR_TSNE:
        return left[:, :2], f"placed by the two main directions of {basis}"
    tsne = TSNE(perplexity=min(30, len(points) / 4), max_iter=500, angle=0.8, random_state=0)
    return tsne.fit_transform(centred), f"close together where {basis} are alike (t-SNE)"

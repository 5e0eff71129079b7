"""The student's models. Each fit also gives cross-fitted scores for its own training rows.

They are the default learner's kinds, regularised for noisy labels. No metric is learned from the
labels: it would let a row's own label into its score, and a flipped label would confirm itself.
"""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy import linalg
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier

from askless.base.arrays import Floats, Ints, Sparse, blocks
from askless.base.progress import track
from askless.features.encode import Views
from askless.models.geometry import nearest
from askless.models.kernel import TERM_WEIGHT, laplace, linear_kernel

# The kernel is fitted twice: for many small classes, and for a few broad and noisy ones.
KERNEL_RIDGES, LINEAR_RIDGE = (0.4, 4.0), 1.0
# A kernel fit is cubic in its rows. Beyond ONE_EXPERT of them, k-means cuts cells of about
# CELL_ROWS, and each cell's expert is fitted to the EXPERT_ROWS that are nearest its centre.
ONE_EXPERT, CELL_ROWS, EXPERT_ROWS = 4000, 2000, 3000
TREES = 60
FOREST_CELLS = 600_000  # rows × classes, since every node of a tree keeps a count for each class


class Model(Protocol):
    def scores(self, views: Views) -> Floats:
        """Rows × classes × the variants of this model. A class's lead is at most about 1."""


def fit_models(views: Views, labels: Ints, seed: int) -> list[tuple[Model, Floats]]:
    """`labels` run from 0 to 1 or more, without a gap."""
    targets = (labels[:, None] == np.arange(labels.max() + 1)).astype(np.float32)
    targets -= targets.mean(axis=0)
    fits = [_fit_experts(views, targets, seed), _fit_linear(views.points, targets)]
    if views.columns is not None and targets.size <= FOREST_CELLS:
        fits.append(_fit_forest(views.columns, labels, seed))
    return fits


@dataclass(frozen=True)
class Expert:
    """Kernel ridge regression, with a linear kernel on TF-IDF `terms` if the rows have any."""

    points: Floats
    terms: Sparse | None
    weights: Floats

    def scores(self, views: Views) -> Floats:
        parts, weights = blocks(len(views), 1024), self.weights.reshape(len(self.points), -1)
        scores = np.vstack([laplace(views.points[part], self.points) @ weights for part in parts])
        if self.terms is not None:
            scores += TERM_WEIGHT * (views.terms @ (self.terms.T @ weights))
        return scores.reshape(len(views), *self.weights.shape[1:])


def _fit_expert(views: Views, targets: Floats) -> tuple[Expert, Floats]:
    """Leave-one-out residuals are the weights over the diagonal of the inverse Gram matrix."""
    gram = laplace(views.points, views.points)
    np.fill_diagonal(gram, 1)
    if views.terms is not None:
        gram += TERM_WEIGHT * linear_kernel(views.terms)
    weights, residuals = np.empty((2, *targets.shape, len(KERNEL_RIDGES)), np.float32)
    for variant, ridge in enumerate(KERNEL_RIDGES):
        ridged = gram.copy()
        ridged.flat[:: len(gram) + 1] += ridge
        factor = linalg.cholesky(ridged.T, lower=True, overwrite_a=True, check_finite=False)
        inverse, _ = linalg.lapack.strtri(factor, lower=True, overwrite_c=True)
        weights[:, :, variant] = solved = inverse.T @ (inverse @ targets)
        residuals[:, :, variant] = solved / np.einsum("ij,ij->j", inverse, inverse)[:, None]
    return Expert(views.points, views.terms, weights), targets[:, :, None] - residuals


@dataclass(frozen=True)
class Experts:
    """A row is scored by the expert whose centre is nearest."""

    centres: Floats
    experts: list[Expert]

    def scores(self, views: Views) -> Floats:
        cells = nearest(views.points, self.centres, 1)[:, 0]
        scores = np.empty((len(views), *self.experts[0].weights.shape[1:]), np.float32)
        for cell in np.unique(cells):
            here = np.flatnonzero(cells == cell)
            scores[here] = self.experts[cell].scores(views[here])
        return scores


def _fit_experts(views: Views, targets: Floats, seed: int) -> tuple[Model, Floats]:
    if len(views) <= ONE_EXPERT:
        return _fit_expert(views, targets)
    distinct = np.unique(views.points, axis=0)
    count = min(-(-len(views) // CELL_ROWS), len(distinct))
    centres = KMeans(count, max_iter=20, random_state=seed).fit(distinct).cluster_centers_
    cells = nearest(views.points, centres, 1)[:, 0]
    experts, held_out = [], np.empty((*targets.shape, len(KERNEL_RIDGES)), np.float32)
    for cell in track(range(count), "Learning from the cheap labels"):
        distances = np.linalg.norm(views.points - centres[cell], axis=1)
        ranked = np.lexsort((distances, cells != cell))
        trained, beyond = ranked[:EXPERT_ROWS], ranked[EXPERT_ROWS : (cells == cell).sum()]
        expert, scores = _fit_expert(views[trained], targets[trained])
        is_own = cells[trained] == cell
        held_out[trained[is_own]] = scores[is_own]
        if len(beyond):
            held_out[beyond] = expert.scores(views[beyond])
        experts.append(expert)
    return Experts(centres, experts), held_out


@dataclass(frozen=True)
class Linear:
    """Ridge regression. Unlike an expert it sees every row, so it finds weak, global effects."""

    centre: Floats
    weights: Floats

    def scores(self, views: Views) -> Floats:
        return np.asarray((views.points - self.centre) @ self.weights)[:, :, None]


def _fit_linear(points: Floats, targets: Floats) -> tuple[Model, Floats]:
    centre = points.mean(axis=0)
    centred = (points - centre).astype(float)
    solved = linalg.solve(
        centred.T @ centred + LINEAR_RIDGE * np.eye(len(centre)), centred.T, assume_a="pos"
    )
    weights, leverage = solved @ targets, np.einsum("ij,ji->i", centred, solved)
    residuals = (targets - centred @ weights) / (1 - leverage[:, None])
    return Linear(centre, weights.astype("f4")), (targets - residuals).astype("f4")[:, :, None]


@dataclass(frozen=True)
class Forest:
    forest: Any

    def scores(self, views: Views) -> Floats:
        return np.asarray(self.forest.predict_proba(views.columns), np.float32)[:, :, None]


def _fit_forest(columns: Floats, labels: Ints, seed: int) -> tuple[Model, Floats]:
    """Cross-fitted out of bag."""
    forest = RandomForestClassifier(
        TREES, min_samples_leaf=3, max_features=0.3, oob_score=True, random_state=seed
    ).fit(columns, labels)
    return Forest(forest), forest.oob_decision_function_.astype(np.float32)[:, :, None]

"""The model for finding a rare class among documents, as when abstracts are screened.

The last few relevant documents share words with the others, but are seldom their neighbours. So a
class-balanced, strongly penalised ridge on TF-IDF finds them sooner than the usual blend does.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from askless.base.arrays import Floats, Mask
from askless.features.defaults import are_documents
from askless.features.encode import Views
from askless.learners.ensemble.neighbours import Anchored
from askless.learners.ensemble.pool_graph import PoolGraph
from askless.models.hedge import SHARPNESS
from askless.models.kernel import KernelModel, laplace, linear_kernel

# Against a weight of 1 for the n-grams: that of the kernel on the embeddings, and the penalty.
EMBEDDING_WEIGHT, RIDGE = 0.3, 2.0
ODDS = 10.0  # log-odds per unit of score, roughly; the job's calibration corrects it


@dataclass(frozen=True)
class ScreeningMember:
    """`signs` turn the log-odds of the positive class into each of the two classes' scores."""

    model: KernelModel
    term_weights: Floats
    bias: float
    signs: Floats

    def __call__(self, rows: Anchored) -> Floats:
        assert rows.views.terms is not None
        odds = self.model.scores(rows.views.points) + rows.views.terms @ self.term_weights
        return np.asarray((odds + self.bias) * self.signs, dtype=np.float32)


def has_documents(graph: PoolGraph) -> bool:
    """Whether the rows are long texts, and nothing that the table models would read."""
    return are_documents(graph.pool.columns) and graph.nodes.columns is None


def fit_screening(views: Views, positive: Mask, is_positive: Mask) -> ScreeningMember:
    """`positive` is about the answered rows, and `is_positive` about the two classes."""
    assert views.terms is not None
    balance = (~positive).sum() / positive.sum()
    points = views.points.astype(np.float64)
    gram = EMBEDDING_WEIGHT * laplace(points, points) + linear_kernel(views.terms) + 1
    gram += np.diag(RIDGE / np.where(positive, balance, 1))
    solved = linalg.cho_solve(linalg.cho_factor(gram, overwrite_a=True), positive - 0.5)
    weights = (ODDS * solved[:, None]).astype(np.float32)
    model = KernelModel(views.points, EMBEDDING_WEIGHT * weights, None, is_matern=False)
    bias = float(weights.sum() - np.log(balance))  # the logarithm undoes the balancing
    signs = ((is_positive - 0.5) / SHARPNESS).astype(np.float32)
    return ScreeningMember(model, views.terms.T @ weights, bias, signs)

"""Minimises a convex risk over linear scores, for many ±1 columns at once.

Per column: sum_i share_i · loss(sign_i · (x_i·w + b)) + ridge/2 · |w|², the shares summing to 1.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import linalg, optimize, sparse

from askless.base.arrays import Floats
from askless.errors import ModelError
from askless.models.losses import Loss

_WHITENED = 1024  # columns; beyond them the covariance costs more than it saves
_EXPONENT = 40.0  # no minimiser has an exponential loss near e^40, but a line search may try one

Terms = Callable[[Floats], tuple[Floats, Floats]]  # margins -> losses and their slopes


class Risk:
    """The problem, in coordinates where it is about equally curved in every direction."""

    def __init__(
        self, rows: Any, signs: Floats, shares: Floats, ridge: float, intercept: bool
    ) -> None:
        self.signs, self.shares, self.ridge = signs, shares[:, None], ridge
        self.intercept, self.width = intercept, rows.shape[1]
        self.centre = np.zeros(self.width)
        if intercept and not sparse.issparse(rows):
            self.centre = shares @ rows
            rows = rows - self.centre
        self.rows = rows
        self.steps = 0

    def minimise(self, loss: Loss, tol: float, max_iter: int) -> tuple[Floats, Floats]:
        """The weights, one row per column of signs, and the intercepts."""
        if loss.name == "hinge" and self.ridge == 0:
            weights, offsets = self._by_linear_programs()
        else:
            # One class against many is mostly far from its boundary, where little is curved.
            curvature = 1.0 if loss.name == "squared" else 0.25 / self.signs.shape[1]
            self._precondition(curvature)
            point = np.zeros((self.width + 1, self.signs.shape[1]))
            if loss.name == "hinge":
                point = self._by_multipliers(point, tol, max_iter)
            else:
                point = self._descend(_terms(loss), point, tol, max_iter)
            weights, offsets = self._unpack(point)
        return weights.T, offsets - self.centre @ weights

    def _precondition(self, curvature: float) -> None:
        self.lift = self.intercept / np.sqrt(curvature)
        if sparse.issparse(self.rows) or self.width > _WHITENED:
            squares = self.rows.power(2) if sparse.issparse(self.rows) else self.rows**2
            diagonal = curvature * (squares.T @ self.shares).ravel() + self.ridge
            self.basis = sparse.diags_array(np.where(diagonal > 0, diagonal, 1) ** -0.5)
            return
        scaled = self.rows * np.sqrt(curvature * self.shares)
        hessian = scaled.T @ scaled
        diagonal = hessian.diagonal() * (1 + 1e-10) + self.ridge  # collinear columns still factor
        np.fill_diagonal(hessian, np.where(diagonal > 0, diagonal, 1))
        self.basis = linalg.solve_triangular(linalg.cholesky(hessian), np.eye(self.width))

    def _unpack(self, point: Floats) -> tuple[Floats, Floats]:
        return self.basis @ point[:-1], self.lift * point[-1]

    def _margins(self, weights: Floats, offsets: Floats) -> Floats:
        margins: Floats = self.signs * (self.rows @ weights + offsets)
        return margins

    def _descend(self, terms: Terms, start: Floats, tol: float, max_iter: int) -> Floats:
        pulls = self.signs * self.shares

        def objective(flat: Floats) -> tuple[float, Floats]:
            weights, offsets = self._unpack(flat.reshape(start.shape))
            losses, slopes = terms(self._margins(weights, offsets))
            slopes *= pulls
            slope = self.basis.T @ (self.rows.T @ slopes + self.ridge * weights)
            value = (self.shares.T @ losses).sum() + self.ridge / 2 * (weights**2).sum()
            return value, np.vstack([slope, self.lift * slopes.sum(axis=0)]).ravel()

        flat, value = start.ravel(), np.inf
        while True:  # a steep wall can spoil L-BFGS's memory and stall it, so it starts afresh
            left = max_iter - self.steps
            options = {"gtol": tol, "ftol": 0, "maxiter": left, "maxfun": 50 * left, "maxls": 50}
            found = optimize.minimize(objective, flat, jac=True, method="L-BFGS-B", options=options)
            self.steps += max(found.nit, 1)
            if (gradient := np.abs(found.jac).max()) <= tol:
                return np.asarray(found.x.reshape(start.shape))
            if self.steps >= max_iter or not found.fun < value:
                raise self._unfinished(f"the gradient is {gradient:.1e}", tol)
            flat, value = found.x, found.fun

    def _by_multipliers(self, point: Floats, tol: float, max_iter: int) -> Floats:
        """The exact hinge, as a run of rounded ones, each centred on the last one's slopes."""
        duals, rounding, gap = np.zeros_like(self.signs), 1.0, 1.0

        def slopes_at(margins: Floats) -> Floats:
            return np.clip(duals + (1 - margins) / rounding, 0, 1)

        def terms(margins: Floats) -> tuple[Floats, Floats]:
            slopes = slopes_at(margins)
            return slopes * (1 - margins) - rounding / 2 * (slopes - duals) ** 2, -slopes

        while self.steps < max_iter:
            point = self._descend(terms, point, max(tol, gap / 10), max_iter)
            weights, offsets = self._unpack(point)
            margins = self._margins(weights, offsets)
            duals = slopes_at(margins)
            # The slopes make the gradient vanish. They are the hinge's own once this gap closes.
            slack = np.maximum(1 - margins, 0) - duals * (1 - margins)
            closing, gap = gap, float((self.shares.T @ slack).max())
            if gap <= tol and closing / 10 <= tol:
                return point
            rounding = max(rounding / 2, 0.1)
        raise self._unfinished(f"the duality gap is {gap:.1e}", tol)

    def _by_linear_programs(self) -> tuple[Floats, Floats]:
        """The hinge without a penalty. Its dual has one constraint per weight, so solve that."""
        count = len(self.signs)
        design = sparse.hstack([sparse.csr_array(self.rows), np.full((count, 1), self.intercept)])
        bounds = np.hstack([np.zeros((count, 1)), self.shares * count])
        solutions = []
        for signs in self.signs.T:
            balance = design.T @ sparse.diags_array(signs)
            found = optimize.linprog(
                -np.ones(count), A_eq=balance, b_eq=np.zeros(self.width + 1), bounds=bounds
            )
            if not found.success:
                raise ModelError(f"The hinge fit failed: {found.message} Give C a finite value.")
            self.steps += max(found.nit, 1)
            solutions.append(-found.eqlin.marginals)
        stacked = np.transpose(solutions)
        return stacked[:-1], stacked[-1] * self.intercept

    def _unfinished(self, state: str, tol: float) -> ModelError:
        return ModelError(
            f"The convex fit did not converge: after {self.steps:,} steps {state}, above "
            f"tol={tol:g}. Raise max_iter or tol, lower C, or scale the columns."
        )


def _terms(loss: Loss) -> Terms:
    def plain(margins: Floats) -> tuple[Floats, Floats]:
        return loss.value(margins), loss.derivative(margins)

    def continued(margins: Floats) -> tuple[Floats, Floats]:
        held = np.maximum(margins, -_EXPONENT)
        losses, slopes = plain(held)
        return losses + slopes * (margins - held), slopes

    return continued if loss.name == "exponential" else plain

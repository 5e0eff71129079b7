"""The analytic centre of the version space, and an ellipsoid that contains it."""

import numpy as np
from scipy.linalg import solve_triangular

from askless.base.arrays import Floats
from askless.shapes.halfspace.whitening import EPSILON, lengths, triangular

STEPS = 80  # the most Newton steps; the centre only guides, so it need not converge
REFINEMENTS = 25  # gradient steps for a tighter bound; a loose one costs only time


class AnalyticCentre:
    """Minimises |w|²/2 - Σ log(normal·w + relaxation), by primal-dual Newton steps.

    The normals have length 1. The relaxation exceeds their rounding error, so there is a minimum
    even when ties or contradictions leave no room. No proof needs it to be accurate.
    """

    def __init__(self, normals: Floats, rounding: Floats) -> None:
        self.normals, self.rounding = normals, rounding
        self.relaxation = 4 * rounding + 1e-10
        self.weights: Floats = np.zeros(normals.shape[1])
        self._slack: Floats = np.ones(len(normals))
        self.duals: Floats = np.ones(len(normals))
        for _ in range(STEPS):
            if self._step() == 1 and np.abs(self._slack * self.duals - 1).max(initial=0) < 0.01:
                break
        system = np.vstack([normals * self.duals[:, None], np.eye(normals.shape[1])])
        self._root = np.linalg.inv(triangular(system))

    def spread(self, vectors: Floats) -> Floats:
        """How much each vector's score varies among weights near the centre."""
        return lengths(vectors @ self._root)

    def certainty(self, vectors: Floats) -> Floats:
        """Each score's distance from zero, in units of its spread."""
        return np.asarray(np.abs(vectors @ self.weights) / (self.spread(vectors) + 1e-300))

    def _step(self) -> float:
        slack, duals, size = self._slack, self.duals, len(self.weights)
        gap = self.normals @ self.weights + self.relaxation - slack
        # Least squares by QR: the normal equations would square a condition number of 1e10.
        system = np.empty((len(slack) + size, size + 1))
        system[:-size, :-1] = self.normals * np.sqrt(duals / slack)[:, None]
        system[:-size, -1] = (1 - duals * gap) / np.sqrt(duals * slack)
        system[-size:, :-1], system[-size:, -1] = np.eye(size), -self.weights
        triangle = triangular(system)[:size]
        move = solve_triangular(triangle[:, :-1], triangle[:, -1], check_finite=False)
        loosen = self.normals @ move + gap
        press = (1 - duals * (slack + loosen)) / slack
        fall = -min((loosen / slack).min(initial=0), (press / duals).min(initial=0))
        share = 0.9 / max(float(fall), 0.9)
        self.weights = self.weights + share * move
        self._slack, self.duals = slack + share * loosen, duals + share * press
        return share


class Ellipsoid:
    """Bounds a score from below, over all weights of length 1 that fit the facts within rounding.

    Let A = QR hold the normals times their duals, and q = Qᵀ1. Split R⁻ᵀx into a·q + r. Then
    x = Aᵀ(a + Qr), and where these coefficients are all positive, so is the score of x.
    """

    def __init__(self, centre: AnalyticCentre) -> None:
        scaled = centre.normals * centre.duals[:, None]
        size = scaled.shape[1]
        self._tolerance = 2 * float(centre.duals @ centre.rounding)
        singular = np.linalg.svd(scaled, compute_uv=False) if len(scaled) >= size else np.zeros(1)
        self._least = float(singular[-1]) - self._tolerance
        self.empty = False
        if self._least <= 0:
            return
        basis, triangle = np.linalg.qr(scaled)
        axis, inverse = basis.sum(axis=0), np.linalg.inv(triangle)
        # For weights that fit, Aw is non-negative, so its sum is at least its length.
        self.empty = bool(self._least * (1 - np.linalg.norm(axis)) > self._tolerance)
        dual = axis / max(float(axis @ axis), EPSILON)
        across = np.eye(size) - np.outer(dual, axis)
        self._along, self._across = inverse @ dual, inverse @ across
        self._centre, self._basis, self._inverse, self._axis = centre, basis, inverse, axis
        self._leverage = float(lengths(basis @ across).max())
        self._error = 2 * size * EPSILON * float(singular[0] / singular[-1])

    def lower_bound(self, vectors: Floats) -> Floats:
        """A lower bound on each score where the result is positive; elsewhere it says nothing."""
        if self._least <= 0:
            return np.zeros(len(vectors))
        along, across = vectors @ self._along, lengths(vectors @ self._across)
        gain = (along - self._leverage * across) * self._least
        loss = (np.abs(along) + across) * self._tolerance + self._error * lengths(vectors)
        return np.asarray(gain - loss)

    def tighter_bound(self, vectors: Floats) -> Floats:
        """Slower: `lower_bound` is applied only to what a conic combination of normals leaves.

        The mixes of all vectors are found together, by gradient steps with momentum. They aim a
        little short along q, so that what is left over points where the bound is positive.
        """
        if self._least <= 0:
            return np.zeros(len(vectors))
        goals = vectors @ self._inverse - 0.2 * np.outer(vectors @ self._along, self._axis)
        position, velocity = goals.copy(), np.zeros_like(goals)
        for _ in range(REFINEMENTS):
            mixes = np.maximum(position @ self._basis.T, 0)
            velocity = 0.7 * velocity + 2 * (goals - mixes @ self._basis)
            position += velocity
        mixes *= self._centre.duals
        left_over = vectors - mixes @ self._centre.normals
        return np.asarray(self.lower_bound(left_over) - 2 * mixes @ self._centre.rounding)

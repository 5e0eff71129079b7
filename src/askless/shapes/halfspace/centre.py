"""The middle of the weights that fit the facts, and an ellipsoid around all of them."""

import numpy as np
from scipy.linalg import solve_triangular

from askless.base.arrays import Floats
from askless.shapes.halfspace.frame import EPSILON, lengths, triangular

STEPS = 80
REFINEMENTS = 25


class Centre:
    """Minimises |w|²/2 - Σ log(normal·w + give), by primal-dual Newton steps.

    The normals have length 1. The give exceeds their fuzz, so there is a minimum even when ties
    or contradictions leave no room. It only guides the search: no proof needs it to be accurate.
    """

    def __init__(self, normals: Floats, fuzz: Floats) -> None:
        self.normals, self.fuzz = normals, fuzz
        self.give = 4 * fuzz + 1e-10
        self.weights: Floats = np.zeros(normals.shape[1])
        self._slack: Floats = np.ones(len(normals))
        self.pressure: Floats = np.ones(len(normals))
        for _ in range(STEPS):
            if self._step() == 1 and np.abs(self._slack * self.pressure - 1).max(initial=0) < 0.01:
                break
        system = np.vstack([normals * self.pressure[:, None], np.eye(normals.shape[1])])
        self._root = np.linalg.inv(triangular(system))

    def spread(self, vectors: Floats) -> Floats:
        """How much each vector's score varies among weights near the centre."""
        return lengths(vectors @ self._root)

    def certainty(self, vectors: Floats) -> Floats:
        """Each score's distance from zero, in units of its spread."""
        return np.asarray(np.abs(vectors @ self.weights) / (self.spread(vectors) + 1e-300))

    def _step(self) -> float:
        slack, pressure, size = self._slack, self.pressure, len(self.weights)
        gap = self.normals @ self.weights + self.give - slack
        # Least squares by QR: the normal equations would square a condition number of 1e10.
        system = np.empty((len(slack) + size, size + 1))
        system[:-size, :-1] = self.normals * np.sqrt(pressure / slack)[:, None]
        system[:-size, -1] = (1 - pressure * gap) / np.sqrt(pressure * slack)
        system[-size:, :-1], system[-size:, -1] = np.eye(size), -self.weights
        triangle = triangular(system)[:size]
        move = solve_triangular(triangle[:, :-1], triangle[:, -1], check_finite=False)
        loosen = self.normals @ move + gap
        press = (1 - pressure * (slack + loosen)) / slack
        fall = -min((loosen / slack).min(initial=0), (press / pressure).min(initial=0))
        share = 0.9 / max(float(fall), 0.9)
        self.weights = self.weights + share * move
        self._slack, self.pressure = slack + share * loosen, pressure + share * press
        return share


class Envelope:
    """Bounds a score from below, over all weights of length 1 that fit the facts within fuzz.

    Let A = QR hold the normals times their pressures, and q = Qᵀ1. Split R⁻ᵀx into a·q + r. Then
    x = Aᵀ(a + Qr), and where these coefficients are all positive, so is the score of x.
    """

    def __init__(self, centre: Centre) -> None:
        scaled = centre.normals * centre.pressure[:, None]
        size = scaled.shape[1]
        self._slop = 2 * float(centre.pressure @ centre.fuzz)
        singular = np.linalg.svd(scaled, compute_uv=False) if len(scaled) >= size else np.zeros(1)
        self._least = float(singular[-1]) - self._slop
        self.empty = False
        if self._least <= 0:
            return
        basis, triangle = np.linalg.qr(scaled)
        axis, inverse = basis.sum(axis=0), np.linalg.inv(triangle)
        # For weights that fit, Aw is non-negative, so its sum is at least its length.
        self.empty = bool(self._least * (1 - np.linalg.norm(axis)) > self._slop)
        dual = axis / max(float(axis @ axis), EPSILON)
        across = np.eye(size) - np.outer(dual, axis)
        self._along, self._across = inverse @ dual, inverse @ across
        self._centre, self._basis, self._inverse, self._axis = centre, basis, inverse, axis
        self._leverage = float(lengths(basis @ across).max())
        self._error = 2 * size * EPSILON * float(singular[0] / singular[-1])

    def floor(self, vectors: Floats) -> Floats:
        """A lower bound on each score where the result is positive; elsewhere it says nothing."""
        if self._least <= 0:
            return np.zeros(len(vectors))
        along, across = vectors @ self._along, lengths(vectors @ self._across)
        gain = (along - self._leverage * across) * self._least
        loss = (np.abs(along) + across) * self._slop + self._error * lengths(vectors)
        return np.asarray(gain - loss)

    def refined_floor(self, vectors: Floats) -> Floats:
        """A slower and tighter `floor`: only what a mix of normals leaves over is bounded by it.

        The mixes of all vectors are found together, by gradient steps with momentum. They aim a
        little short along q, so that what is left over points where the bound is positive.
        """
        if self._least <= 0:
            return np.zeros(len(vectors))
        goals = vectors @ self._inverse - 0.2 * np.outer(vectors @ self._along, self._axis)
        duals, velocity = goals.copy(), np.zeros_like(goals)
        for _ in range(REFINEMENTS):
            mixes = np.maximum(duals @ self._basis.T, 0)
            velocity = 0.7 * velocity + 2 * (goals - mixes @ self._basis)
            duals += velocity
        mixes *= self._centre.pressure
        left_over = vectors - mixes @ self._centre.normals
        return np.asarray(self.floor(left_over) - 2 * mixes @ self._centre.fuzz)

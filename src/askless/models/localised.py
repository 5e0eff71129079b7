"""A linear boundary fitted within a shrinking band, so that distant noisy rows cannot drag it.

A convex loss lets a wrong label pull the harder, the farther it lies from the boundary. Here a
wrong label beyond the band is put down to noise, and does not pull at all.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from askless.base.arrays import Floats, Ints, Mask

HALVINGS, STEPS = 14, 4
LEAST_FLIPS, MOST_FLIPS = 0.002, 0.45
# Each stretch between these distances from the boundary, in standard deviations, has its own noise.
ZONES = np.array([-1.6, -1.2, -0.8, -0.4, -0.1, 0, 0.1, 0.4, 0.8, 1.2, 1.6])


@dataclass(frozen=True)
class Localised:
    """`weights` ends with the intercept, and `covariance` is what is still unknown about them.

    `flips` is the share of labels that contradict the boundary in each of the `ZONES`.
    """

    weights: Floats
    covariance: Floats
    flips: Floats

    def margins(self, points: Floats) -> Floats:
        """Positive on the positive side; 1 at the edge of the band."""
        return np.asarray(points @ self.weights[:-1] + self.weights[-1])

    def certainty(self, points: Floats) -> Floats:
        """The margins in units of their own uncertainty. Answers teach most near 0."""
        return np.asarray(self.margins(points) / np.sqrt(self._variances(points)))

    def chances(self, points: Floats) -> Floats:
        """That a row's label is positive, noise included."""
        margins = self.margins(points)
        side = expit(margins / np.sqrt(1 + np.pi / 8 * self._variances(points)))
        flips = self.flips[_zones(margins, self.weights)]
        return np.asarray(flips + (1 - 2 * flips) * side)

    def _variances(self, points: Floats) -> Floats:
        rows = _with_intercept(points)
        return np.asarray(np.einsum("ij,ij->i", rows @ self.covariance, rows) + 1e-12)


def fit_localised(points: Floats, positive: Mask) -> Localised:
    """Halves the band again and again, and keeps the one that the labels support best.

    The columns should have a mean of about 0 and a spread of about 1 over the pool.

    >>> x = np.linspace(-2, 2, 400)[:, None]
    >>> noisy = (x[:, 0] > 0) ^ ((x[:, 0] > 1) & (np.arange(400) % 4 == 0))
    >>> bool(((fit_localised(x, noisy).margins(x) > 0) == (x[:, 0] > 0)).all())
    True
    """
    fits = [fit for forced in (False, True) for fit in _narrowing(points, positive, forced)]
    return max(fits, key=lambda fit: fit[0])[1]


def _narrowing(points: Floats, positive: Mask, forced: bool) -> list[tuple[float, Localised]]:
    """Each band's evidence and fit.

    A wide band can pass noise off as a soft boundary and stay wide, unless it is `forced` to
    narrow. But forcing can close the band before its position is known, so both ways are tried.
    """
    signed = _with_intercept(points) * np.where(positive, 1.0, -1.0)[:, None]
    weights: Floats = np.zeros(signed.shape[1])
    flips: Floats = np.full(len(ZONES) + 1, 0.05)
    fits: list[tuple[float, Localised]] = []
    for halving in range(HALVINGS):
        penalty = signed.shape[1] / 4.0 ** (halving + 1)
        for _ in range(STEPS):
            noise = flips[_zones(np.where(positive, 1, -1) * (signed @ weights), weights)]
            weights, curvature, loss = _step(signed, weights, noise, penalty)
        agreement = signed @ weights
        zones = _zones(np.where(positive, 1, -1) * agreement, weights)
        flips = _flips(agreement, noise, zones)
        # Laplace's approximation of the evidence: a narrow band must pay for its finer position.
        evidence = -loss - np.linalg.slogdet(curvature / penalty)[1] / 2
        if forced:  # with few rows left in the band, that would make its position too cheap
            evidence -= len(weights) * (halving + 2)
        fits.append((evidence, Localised(weights, _tilts(weights, curvature), flips)))
        if forced:
            least = 2.0 ** (halving + 1) / (float(np.linalg.norm(weights[:-1])) + 1e-9)
            weights = weights * max(1.5, least)
            flips = _flips(signed @ weights, noise, zones)
        elif len(fits) > 2 and max(fits[-2][0], evidence) < fits[-3][0]:
            break
        else:
            weights = 1.5 * weights
    return fits


def _step(
    signed: Floats, weights: Floats, noise: Floats, penalty: float
) -> tuple[Floats, Floats, float]:
    """One step of Fisher scoring: the new weights, the curvature, and the penalised loss."""

    def loss(trial: Floats) -> float:
        chances = noise + (1 - 2 * noise) * expit(signed @ trial)
        return float(penalty * trial @ trial / 2 - np.log(chances).sum())

    side = expit(signed @ weights)
    chance, slope = noise + (1 - 2 * noise) * side, (1 - 2 * noise) * side * (1 - side)
    band = slope > 1e-4
    near, chance, slope = signed[band], chance[band], slope[band]
    curvature = (near.T * (slope**2 / (chance * (1 - chance)))) @ near
    curvature += penalty * np.eye(len(weights))
    step = np.linalg.solve(curvature, (slope / chance) @ near - penalty * weights)
    before = loss(weights)
    for length in (1, 1 / 2, 1 / 4, 1 / 8):
        if (after := loss(weights + length * step)) < before:
            return weights + length * step, curvature, after
    return weights, curvature, before


def _tilts(weights: Floats, curvature: Floats) -> Floats:
    """The covariance across the weights. Along them it would change no row's side."""
    across = np.eye(len(weights)) - np.outer(weights, weights) / (weights @ weights + 1e-12)
    return np.asarray(across @ np.linalg.solve(curvature, across))


def _flips(agreement: Floats, noise: Floats, zones: Ints) -> Floats:
    """Each zone's share of flipped labels, drawn towards the share over all zones."""
    side = expit(agreement)
    flipped = noise * (1 - side) / (noise * (1 - side) + (1 - noise) * side)
    overall = (flipped.sum() + 0.2) / (len(flipped) + 4)
    counts, sizes = (np.bincount(zones, w, len(ZONES) + 1) for w in (flipped, None))
    return np.asarray(np.clip((counts + 20 * overall) / (sizes + 20), LEAST_FLIPS, MOST_FLIPS))


def _zones(margins: Floats, weights: Floats) -> Ints:
    return np.searchsorted(ZONES * np.linalg.norm(weights[:-1]), margins)


def _with_intercept(points: Floats) -> Floats:
    return np.column_stack([points, np.ones(len(points))])

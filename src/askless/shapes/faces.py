"""How far a box may reach beyond the positives seen so far."""

import numpy as np

from askless.base.arrays import Floats

ROUNDS = 3  # of belief propagation
FLOOR = 1e-12  # keeps logarithms finite


class Faces:
    """An approximate posterior for each face's slack: its distance, in ranks, past the positives.

    `excess` (faces × negatives) says how far each negative lies past each face, and `room` how much
    slack the prior allows, uniformly. A negative needs at least one face to stop short of it. If it
    lies past several, belief propagation divides its evidence among them.
    """

    def __init__(self, excess: Floats, room: Floats) -> None:
        excess = np.maximum(excess, 0)
        order = np.argsort(excess, axis=1, kind="stable")
        faces = np.arange(len(room))[:, None]
        self._knots = np.column_stack([np.zeros(len(room)), excess[faces, order], room])
        widths = np.diff(self._knots, axis=1)
        passes = 1 - excess / room[:, None]
        for _ in range(ROUNDS):
            # Passing a negative is only as plausible as another face stopping short of it.
            logs = np.log(np.maximum(passes, FLOOR))
            penalty = np.where(excess > 0, np.maximum(-np.expm1(logs.sum(0) - logs), FLOOR), 1)
            weights = widths.copy()
            weights[:, 1:] *= np.cumprod(penalty[faces, order], axis=1)
            self._tails = np.zeros_like(self._knots)
            self._tails[:, -2::-1] = np.cumsum(weights[:, ::-1], axis=1)
            self._tails /= self._tails[:, :1].copy()
            passes[faces, order] = self._tails[:, 1:-1]
            # A negative's own penalty must not come back to it as evidence.
            passes /= passes + penalty * (1 - passes)

    def chance(self, excess: Floats) -> Floats:
        """For each point (faces × points), the chance that every face passes it."""
        chances = np.ones(excess.shape[1])
        for past, knots, tails in zip(excess, self._knots, self._tails, strict=True):
            chances *= np.interp(past, knots, tails)
        return chances

    def medians(self) -> Floats:
        pairs = zip(self._knots, self._tails, strict=True)
        return np.array([np.interp(-0.5, -tails, knots) for knots, tails in pairs])

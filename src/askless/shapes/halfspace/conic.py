"""Conic combinations (mixes) by non-negative least squares. Callers check the results."""

import numpy as np
from scipy.optimize import nnls

from askless.base.arrays import Floats, Mask


def combine(generators: Floats, target: Floats) -> Floats:
    """Non-negative coefficients that come near the target. The solver's residual is unreliable."""
    if len(generators):
        try:
            return np.asarray(nnls(generators.T, target, maxiter=30 * len(target) + 100)[0])
        except (RuntimeError, np.linalg.LinAlgError):
            pass  # no convergence means no proof, which costs at most a question
    return np.zeros(len(generators))


def in_use(mix: Floats) -> Mask:
    """The coefficients that are more than rounding."""
    return np.asarray(mix > 1e-14 * mix.max(initial=0))


def inverse(generators: Floats) -> Floats:
    """Maps targets to their coefficients, of any sign."""
    try:
        return np.linalg.inv(generators)
    except np.linalg.LinAlgError:  # not square, or singular
        return np.linalg.pinv(generators)

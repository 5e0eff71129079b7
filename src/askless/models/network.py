"""A neural network with one hidden layer. It finds rules that join several columns smoothly.

A group lasso on each column's weights makes it ignore irrelevant columns, which matters most with
few rows, and which scikit-learn's network does not offer.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from askless.base.arrays import Floats, class_shares

# Few and large steps of Adam keep a refit quick; twice as many gained nothing.
HIDDEN, STEPS, LEARNING_RATE, BATCH = 64, 120, 0.03, 512
MOMENTUM, SQUARES_MOMENTUM = 0.9, 0.99
# Against the log loss summed over the rows, so they matter less as answers come.
WEIGHT_DECAY, GROUP_LASSO = 0.1, 1.0
# Inputs have variance 1 each, but this much in all at most: wide tables would saturate the units.
TOTAL_VARIANCE = 16


@dataclass(frozen=True)
class Network:
    """Rectified linear units and a softmax. The last line of `hidden` holds the units' biases."""

    hidden: Floats
    output: Floats
    bias: Floats

    def predict_proba(self, rows: Floats) -> Floats:
        units = np.maximum(rows @ self.hidden[:-1] + self.hidden[-1], 0)
        return np.asarray(class_shares(self.output.T @ units.T + self.bias[:, None]).T)


def fit_network(rows: Floats, targets: Floats, sample: Floats, rng: np.random.Generator) -> Network:
    """`targets` are one-hot. `sample` holds rows of the pool, which give the inputs' scale."""
    width = min(rows.shape[1], TOTAL_VARIANCE)
    centre, scale = sample.mean(axis=0), float(np.sqrt(sample.var(axis=0).sum() / width)) or 1.0
    inputs = np.pad((rows - centre) / scale, ((0, 0), (0, 1)), constant_values=1)
    # Steps are small, so their time goes by the calls to NumPy: all weights are one array.
    shapes = (inputs.shape[1], HIDDEN), (HIDDEN, targets.shape[1]), (targets.shape[1],)
    flat, gradient, mean, square = np.zeros((4, sum(map(math.prod, shapes))), np.float32)
    weights, gradients = _parts(flat, shapes), _parts(gradient, shapes)
    hidden, output, _ = weights
    hidden[:] = rng.standard_normal(hidden.shape, np.float32) / (4 * width) ** 0.5
    output[:] = rng.standard_normal(output.shape, np.float32) / (4 * HIDDEN) ** 0.5
    share = min(1, BATCH / len(rows))
    steps, by_class = round(STEPS / share**0.5), np.ascontiguousarray(targets.T)
    for step in range(1, steps + 1):
        batch = slice(None) if share == 1 else rng.integers(len(rows), size=BATCH)
        _differentiate(weights, inputs[batch], by_class[:, batch], share, gradients)
        rate = LEARNING_RATE * min(1, 2 * (1 - step / steps) + 0.05)
        rate *= (1 - SQUARES_MOMENTUM**step) ** 0.5 / (1 - MOMENTUM**step)
        mean += (1 - MOMENTUM) * (gradient - mean)
        square += (1 - SQUARES_MOMENTUM) * (gradient * gradient - square)
        flat -= rate * mean / (np.sqrt(square) + 1e-6)
    hidden[:-1] /= scale
    hidden[-1] -= centre @ hidden[:-1]
    return Network(*weights)


def _parts(flat: Floats, shapes: Sequence[tuple[int, ...]]) -> list[Floats]:
    parts = np.split(flat, np.cumsum([math.prod(shape) for shape in shapes])[:-1])
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]


def _differentiate(
    weights: list[Floats], inputs: Floats, by_class: Floats, share: float, into: list[Floats]
) -> None:
    """The gradients of the loss on a batch, which bears its `share` of the penalties."""
    hidden, output, bias = weights
    units = np.maximum(inputs @ hidden, 0)
    errors = (class_shares(output.T @ units.T + bias[:, None]) - by_class).T
    shrinkage = WEIGHT_DECAY + GROUP_LASSO / (np.sqrt(np.vecdot(hidden, hidden))[:, None] + 1e-3)
    shrinkage[-1] = WEIGHT_DECAY
    into[0][:] = inputs.T @ (errors @ output.T * (units > 0)) + share * shrinkage * hidden
    into[1][:] = units.T @ errors + share * WEIGHT_DECAY * output
    into[2][:] = errors.sum(axis=0)

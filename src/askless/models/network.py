"""A neural network with one hidden layer. It finds rules that join several columns smoothly.

A group lasso on each column's weights makes it ignore irrelevant columns, which matters most with
few rows, and which scikit-learn's network does not offer.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from askless.base.arrays import Floats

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
        return np.asarray(softmax(units @ self.output + self.bias, axis=1))


def fit_network(rows: Floats, targets: Floats, sample: Floats, rng: np.random.Generator) -> Network:
    """`targets` are one-hot. `sample` holds rows of the pool, which give the inputs' scale."""
    width = min(rows.shape[1], TOTAL_VARIANCE)
    centre, scale = sample.mean(axis=0), float(np.sqrt(sample.var(axis=0).sum() / width)) or 1.0
    inputs = np.pad((rows - centre) / scale, ((0, 0), (0, 1)), constant_values=1)
    hidden = rng.standard_normal((inputs.shape[1], HIDDEN), np.float32) / (4 * width) ** 0.5
    output = rng.standard_normal((HIDDEN, targets.shape[1]), np.float32) / (4 * HIDDEN) ** 0.5
    weights = [hidden, output, np.zeros(targets.shape[1], np.float32)]
    means, squares = ([np.zeros_like(each) for each in weights] for _ in range(2))
    share = min(1, BATCH / len(rows))
    steps = round(STEPS / share**0.5)
    for step in range(1, steps + 1):
        batch = slice(None) if share == 1 else rng.integers(len(rows), size=BATCH)
        gradients = _gradients(weights, inputs[batch], targets[batch], share)
        rate = LEARNING_RATE * min(1, 2 * (1 - step / steps) + 0.05)
        rate *= (1 - SQUARES_MOMENTUM**step) ** 0.5 / (1 - MOMENTUM**step)
        for each, mean, square, gradient in zip(weights, means, squares, gradients, strict=True):
            mean += (1 - MOMENTUM) * (gradient - mean)
            square += (1 - SQUARES_MOMENTUM) * (gradient * gradient - square)
            each -= rate * mean / (np.sqrt(square) + 1e-6)
    hidden[:-1] /= scale
    hidden[-1] -= centre @ hidden[:-1]
    return Network(*weights)


def _gradients(
    weights: list[Floats], inputs: Floats, targets: Floats, share: float
) -> list[Floats]:
    """Of the loss on a batch, which bears its `share` of the penalties."""
    hidden, output, bias = weights
    units = np.maximum(inputs @ hidden, 0)
    errors = softmax(units @ output + bias, axis=1) - targets
    shrinkage = WEIGHT_DECAY + GROUP_LASSO / (np.linalg.norm(hidden, axis=1, keepdims=True) + 1e-3)
    shrinkage[-1] = WEIGHT_DECAY
    return [
        inputs.T @ (errors @ output.T * (units > 0)) + share * shrinkage * hidden,
        units.T @ errors + share * WEIGHT_DECAY * output,
        errors.sum(axis=0),
    ]

"""The one training loop, which serves pretraining and adaptation."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from sktime_snp._core.forecast.learning.examples import Examples
from sktime_snp._core.forecast.readout import Readout
from sktime_snp._utils.compiled import kernel


def train(
    readout: Readout,
    batches: Iterable[Examples],
    n_steps: int,
    rate: float,
    decay: float = 0.0,
) -> Readout:
    """Return the readout after AdamW's steps, at a rate that rises briefly and falls to zero."""
    readout = replace(readout, weights=np.array(readout.weights, np.float32))
    gradient, mean, square = np.zeros((3, len(readout.weights)), np.float32)
    for step, batch in zip(range(1, n_steps + 1), batches, strict=False):
        readout.gradient(batch.rows, batch.targets, batch.floors, gradient, batch.prior)
        now = rate * min(step / (0.03 * n_steps + 3), 1.0, 1.25 * (1 - (step - 1) / n_steps))
        clip = min(1 / (np.linalg.norm(gradient) + 1e-12), 1.0)
        settings = clip, now / (1 - 0.9**step), 1 / (1 - 0.99**step), 1 - now * decay
        _adamw(readout.weights, gradient, mean, square, *np.array(settings, np.float32))
    return readout


@kernel
def _adamw(
    weights: np.ndarray,
    gradient: np.ndarray,
    mean: np.ndarray,
    square: np.ndarray,
    clip: float,
    rate: float,
    correction: float,
    kept: float,
) -> None:
    for i in range(len(weights)):
        # The small term keeps an idle unit's moments from becoming subnormal, which is slow.
        slope = clip * gradient[i] + np.float32(1e-15)
        mean[i] += np.float32(0.1) * (slope - mean[i])
        square[i] += np.float32(0.01) * (slope * slope - square[i])
        step = mean[i] / (np.sqrt(correction * square[i]) + np.float32(1e-7))
        weights[i] = kept * weights[i] - rate * step

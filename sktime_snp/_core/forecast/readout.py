"""The readout: from a row of evidence to quantiles, and the gradient of their pinball loss.

A residual network of rectified units reads the row. It gives each neuron a score, less what its
errors cost; the softmax of the scores mixes the neurons' forecasts into the median. It also gives
the distances between the quantiles. All values are in `evidence.squash`'s units.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from sktime_snp._core.forecast.bank import N_NEURONS
from sktime_snp._core.forecast.evidence import ERROR, FORECAST, N_BLOCKS, N_SERIES_FEATURES
from sktime_snp._utils.saving import saved_as

_UPPER_LEVELS = np.array([0.6, 0.7, 0.8, 0.9, 0.95, 0.975, 0.99, 0.998])
LEVELS = np.concatenate([1 - _UPPER_LEVELS[::-1], [0.5], _UPPER_LEVELS]).round(6)
N_ERRORS = N_BLOCKS - ERROR
SHIPPED_WEIGHTS = Path(__file__).with_name("readout.npz")


@saved_as("forecast-readout")
@dataclass(frozen=True, eq=False)
class Readout:
    """The network's weights in one float32 vector, and what they are read with."""

    weights: np.ndarray
    sizes: np.ndarray  # (inputs, outputs) of each layer
    levels: np.ndarray  # of the quantiles, symmetric about the median

    @classmethod
    def untrained(
        cls, width: int, depth: int, n_blocks: int, rng: np.random.Generator
    ) -> "Readout":
        """A readout whose network reads the series' features and the first `n_blocks` blocks."""
        n_outputs = N_NEURONS + N_ERRORS + 1 + len(LEVELS)
        sizes = [(N_SERIES_FEATURES + n_blocks * N_NEURONS, width)]
        sizes += [(width, width)] * 2 * depth + [(width, n_outputs)]
        readout = cls(
            np.zeros(sum((m + 1) * n for m, n in sizes), np.float32), np.array(sizes), LEVELS
        )
        layers = readout.layers(readout.weights)
        for i, (matrix, _) in enumerate(layers[:-1]):
            matrix[:] = rng.normal(0, (1.0 if i % 2 else 0.4) / np.sqrt(len(matrix)), matrix.shape)
        bias = layers[-1][1]
        bias[N_NEURONS : N_NEURONS + N_ERRORS] = 1.5, 0.5, 0.5, 0.3, 0.2
        bias[-len(LEVELS) + 1 :] = np.log(np.abs(np.diff(np.log(LEVELS / (1 - LEVELS)))) * 0.7)
        return readout

    @classmethod
    def load(cls, path: Path) -> "Readout":
        with np.load(path) as stored:
            return cls(**stored)

    def save(self, path: Path) -> None:
        np.savez(path, weights=self.weights, sizes=self.sizes, levels=self.levels)

    def layers(self, vector: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """View a vector of weights or gradients as each layer's matrix and bias."""
        views, start = [], 0
        for m, n in self.sizes.tolist():
            block = vector[start : start + (m + 1) * n].reshape(m + 1, n)
            views.append((block[:-1], block[-1]))
            start += block.size
        return views

    def quantiles(self, rows: np.ndarray) -> np.ndarray:
        """Return (rows, levels)."""
        return _Pass(self, rows).quantiles

    def loss(self, rows: np.ndarray, targets: np.ndarray, floors: np.ndarray) -> np.ndarray:
        """Return each row's weighted pinball loss."""
        return self.loss_of(self.quantiles(rows), targets, floors)

    def loss_of(self, quantiles: np.ndarray, targets: np.ndarray, floors: np.ndarray) -> np.ndarray:
        errors = targets[:, None] - np.maximum(quantiles, floors[:, None])
        return (errors * (self.levels - (errors < 0))) @ self.level_weights

    def gradient(
        self,
        rows: np.ndarray,
        targets: np.ndarray,
        floors: np.ndarray,
        out: np.ndarray,
        prior: np.ndarray,
    ) -> None:
        """Write the gradient of the mean `loss` into `out`.

        `prior` is empty, or (rows, 2, levels): other quantiles and a weight for each.
        That fraction of the loss is the one to
        be expected if they were true, whose slope is about their density times the distance.
        """
        forward, levels = _Pass(self, rows), self.levels.astype(np.float32)
        quantiles, targets, floors = forward.quantiles, targets[:, None], floors[:, None]
        slopes = (quantiles > targets) - levels
        # Below the floor a quantile is already right for a target at the floor. For another
        # target, it is pulled up as if there were no floor, or it could never return.
        slopes *= (quantiles > floors) | (targets > floors)
        if prior.size:
            expected, weights = prior[:, 0], prior[:, 1]
            density = np.gradient(levels) / (np.gradient(expected, axis=1) + 1e-6)
            slopes += weights * (
                np.clip(density * (quantiles - expected), -levels, 1 - levels) - slopes
            )
        forward.backward(slopes * (self.level_weights / len(rows)), self.layers(out))

    @property
    def level_weights(self) -> np.ndarray:
        """The tails weigh more, as their losses are small."""
        weights = np.minimum((4 * self.levels * (1 - self.levels)) ** -0.3, 3)
        return (2 * weights / weights.sum()).astype(np.float32)


@cache
def shipped_readout() -> Readout:
    readout = Readout.load(SHIPPED_WEIGHTS)
    readout.weights.flags.writeable = False  # every zero-shot model shares them
    return readout


class _Pass:
    """One forward pass, with what its backward pass needs."""

    def __init__(self, readout: Readout, rows: np.ndarray) -> None:
        self.layers = layers = readout.layers(readout.weights)
        inputs = rows[:, : len(layers[0][0])]
        # Extreme rows are scaled down, or a small change of the weights would do much to them.
        squares = np.einsum("ri,ri->r", inputs, inputs)[:, None] / inputs.shape[1]
        self.inputs = [inputs * (1 + squares / 9) ** -0.5]
        state = _affine(self.inputs[0], *layers[0])
        for inner, outer in zip(layers[1:-1:2], layers[2:-1:2], strict=True):
            hidden = _affine(state, *inner)
            np.maximum(hidden, 0, out=hidden)
            self.inputs += [state, hidden]
            state, before = _affine(hidden, *outer), state
            state += before
        self.inputs.append(state)
        outputs = _affine(state, *layers[-1])
        scores, costs, extra = np.split(outputs, [N_NEURONS, N_NEURONS + N_ERRORS], axis=1)
        blocks = rows[:, N_SERIES_FEATURES:].reshape(len(rows), N_BLOCKS, N_NEURONS)
        self.forecasts, self.errors = blocks[:, FORECAST], blocks[:, ERROR:]
        self.distances = np.abs(self.forecasts)
        scores = scores - np.einsum("re,ren->rn", costs, self.errors)
        scores -= extra[:, :1] * self.distances
        scores -= scores.max(1, keepdims=True)
        self.mixture = np.exp(np.maximum(scores, -30, out=scores), out=scores)
        self.mixture /= np.einsum("rn->r", self.mixture)[:, None]
        self.mixed = np.einsum("rn,rn->r", self.mixture, self.forecasts)[:, None]
        self.log_gaps = extra[:, 2:]
        self.gaps = np.exp(np.clip(self.log_gaps, -12, 3.5))
        # Quantile j is the median, plus or minus the gaps between them.
        gap, level = np.indices((len(readout.levels) - 1, len(readout.levels)))
        middle = len(readout.levels) // 2
        self.signs = ((gap < level) * 1.0 - (gap < middle)).astype(np.float32)
        self.quantiles = self.mixed + extra[:, 1:2] + self.gaps @ self.signs

    def backward(self, slopes: np.ndarray, gradients: list[tuple[np.ndarray, np.ndarray]]) -> None:
        """Given the loss's slopes at the quantiles, write each layer's gradients."""
        shift = slopes.sum(1, keepdims=True)
        scores = shift * self.mixture * (self.forecasts - self.mixed)
        gaps = slopes @ self.signs.T * self.gaps
        gaps *= (self.log_gaps < 3.5) | (gaps > 0)
        costs = -np.einsum("rn,ren->re", scores, self.errors)
        distance = -np.einsum("rn,rn->r", scores, self.distances)[:, None]

        def through(layer: int, slope: np.ndarray) -> np.ndarray:
            np.matmul(self.inputs[layer].T, slope, out=gradients[layer][0])
            np.einsum("rn->n", slope, out=gradients[layer][1])
            return slope @ self.layers[layer][0].T if layer else slope

        last = len(self.layers) - 1
        state = through(last, np.hstack([scores, costs, distance, shift, gaps]))
        for outer in range(last - 1, 0, -2):
            hidden = through(outer, state)
            hidden *= self.inputs[outer] > 0
            state += through(outer - 1, hidden)
        through(0, state)


def _affine(inputs: np.ndarray, matrix: np.ndarray, bias: np.ndarray) -> np.ndarray:
    outputs = inputs @ matrix
    outputs += bias
    return outputs

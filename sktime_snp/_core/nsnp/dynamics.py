"""Eq. 15 on one series, in the precision of the weights."""

import numpy as np

from sktime_snp._core.nsnp.weights import Weights
from sktime_snp._utils.compiled import kernel

#: Synaptic operations in one compiled call, which Ctrl-C cannot interrupt.
CALL_OPERATIONS = 2**28
#: Above this connectivity, a dense product beats a sparse one.
DENSE_CONNECTIVITY = 0.35


def run_series(weights: Weights, x: np.ndarray, state: np.ndarray) -> np.ndarray:
    """States u(1), ..., u(T) for the inputs `x` (time, channels), from u(0) = `state`."""
    units, dtype = len(weights.bias), weights.bias.dtype
    x = np.require(x, dtype, ["C", "W"])
    states = np.empty((len(x) + 1, units), dtype)
    states[0] = state
    steps = max(1, CALL_OPERATIONS // (len(weights.synapses) + weights.Win.size + 30 * units))
    for start in range(0, len(x), steps):
        _advance(*weights, x[start : start + steps], states[start:])
    return states[1:]


@kernel
def _advance(
    alpha: np.ndarray,
    beta: float,
    row_starts: np.ndarray,
    columns: np.ndarray,
    synapses: np.ndarray,
    Win: np.ndarray,
    bias: np.ndarray,
    x: np.ndarray,
    states: np.ndarray,
) -> None:
    units = len(bias)
    spikes = np.empty_like(bias)
    is_full = len(synapses) == units * units
    is_dense = is_full or (len(x) > 16 and len(synapses) > DENSE_CONNECTIVITY * units * units)
    if is_full:
        W = synapses.reshape(units, units)
    else:
        W = np.zeros((units * is_dense, units), synapses.dtype)
        for i in range(len(W)):
            for k in range(row_starts[i], row_starts[i + 1]):
                W[i, columns[k]] = synapses[k]
    for t in range(len(x)):
        before, after = states[t], states[t + 1]
        np.dot(Win, x[t], spikes)
        for i in range(units):
            # tanh, at a third of the cost of the C library's
            spikes[i] = 1 - 2 / (np.exp(2 * (spikes[i] + beta * before[i] + bias[i])) + 1)
        if is_dense:
            np.dot(W, spikes, after)
        else:
            _sparse_product(row_starts, columns, synapses, spikes, after)
        for i in range(units):
            after[i] += alpha[i] * before[i]


@kernel
def _sparse_product(
    row_starts: np.ndarray,
    columns: np.ndarray,
    synapses: np.ndarray,
    spikes: np.ndarray,
    out: np.ndarray,
) -> None:
    # Four sums hide the latency of each addition; unsigned indices need no check for wrapping.
    one, two, three, four = np.uintp(1), np.uintp(2), np.uintp(3), np.uintp(4)
    for i in range(len(out)):
        k, stop = np.uintp(row_starts[i]), np.uintp(row_starts[i + 1])
        a = b = c = d = out.dtype.type(0)
        while k + four <= stop:
            a += synapses[k] * spikes[columns[k]]
            b += synapses[k + one] * spikes[columns[k + one]]
            c += synapses[k + two] * spikes[columns[k + two]]
            d += synapses[k + three] * spikes[columns[k + three]]
            k += four
        while k < stop:
            a += synapses[k] * spikes[columns[k]]
            k += one
        out[i] = (a + b) + (c + d)

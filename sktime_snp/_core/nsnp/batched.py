"""Eq. 15 on up to 32 series at once, one in each vector lane.

Lanes never mix, so a series has the same states, bit for bit, in any batch.
"""

# simd.py: 8ed3ab3a4ab4

from collections.abc import Iterator
from typing import Any

import numpy as np

from sktime_snp._core.collection.cases import Packed
from sktime_snp._core.nsnp.weights import Weights
from sktime_snp._utils.compiled import kernel
from sktime_snp._utils.simd import (
    LANES,
    aligned_zeros,
    broadcast,
    load,
    maximum,
    store,
    tanh,
    where_at_least,
)

#: Each neuron has two vectors, which share the cost of reading a synapse.
BATCH = 2 * LANES
#: The spikes of this many neurons fit in the first-level cache.
CACHED_UNITS = 256
#: Values returned, and operations done, in one compiled call.
CALL_VALUES = 2**22
CALL_OPERATIONS = 2**28


class Batch:
    """The running states of up to `BATCH` series. `weights` and `series` are float32.

    Each series stops at its own last step. `noise` is the standard deviation of a Gaussian term
    inside the nonlinearity, drawn from `seed`.
    """

    def __init__(
        self, weights: Weights, series: Packed, *, noise: float = 0.0, seed: Any = None
    ) -> None:
        if len(series) > BATCH:
            raise ValueError(f"A batch holds at most {BATCH} series, got {len(series)}.")
        self._weights, self._series = weights, series
        self._noise, self._rng = noise, np.random.default_rng(seed) if noise else None
        self._units = len(weights.bias)
        self._state = aligned_zeros(2 * self._units)

    def blocks(self, basis: np.ndarray | None = None) -> Iterator[tuple[int, np.ndarray]]:
        """Yield (first step, states of shape (series, steps, units)) until every series ends.

        With a `basis` of shape (directions, units), yield the states' coordinates in it instead.
        """
        weights, series, units = self._weights, self._series, self._units
        width = units if basis is None else len(basis)
        rows = (
            np.zeros((0, units), np.float32)
            if basis is None
            else np.require(basis, "f", ["C", "W"])
        )
        cost = len(weights.synapses) + weights.Win.size + rows.size + 30 * units
        widest = units if self._noise else max(width, 1)
        block = max(1, min(CALL_VALUES // (BATCH * widest), CALL_OPERATIONS // cost))
        longest = series.lengths.max()
        for start in range(0, longest, block):
            steps = min(block, longest - start)
            out = np.empty((len(series), steps, width), np.float32)
            jitter = np.empty((0, units, BATCH), np.float32)
            if self._rng is not None:
                jitter = self._rng.standard_normal((steps, units, BATCH), np.float32)
                jitter *= self._noise
            _advance(weights, series.values, series.bounds, start, jitter, rows, self._state, out)
            yield start, out

    def last_states(self) -> np.ndarray:
        """Run to the end, and return each series' last state."""
        for _ in self.blocks(np.zeros((0, self._units), np.float32)):
            pass
        return self._state.reshape(self._units, BATCH)[:, : len(self._series)].T


@kernel
def _advance(
    weights: Weights,
    values: np.ndarray,
    bounds: np.ndarray,
    start: int,
    jitter: np.ndarray,
    basis: np.ndarray,
    state: np.ndarray,
    out: np.ndarray,
) -> None:
    units, n_series = len(weights.bias), len(out)
    beta, zero = broadcast(weights.beta), broadcast(0)
    inputs, remaining = aligned_zeros(2 * len(values)), aligned_zeros(2)
    spikes, received = aligned_zeros(2 * units), aligned_zeros(2 * units)
    coordinates = aligned_zeros(2 * len(basis))
    reported = (coordinates if len(basis) else state).reshape(-1, BATCH)
    splits = _split_rows(weights.row_starts, weights.columns)
    for step in range(out.shape[1]):
        for lane in range(n_series):
            left = bounds[lane + 1] - bounds[lane] - start - step
            half, place = divmod(lane, LANES)
            remaining[half, place] = left
            if left > 0:
                for channel in range(len(values)):
                    inputs[2 * channel + half, place] = values[channel, bounds[lane + 1] - left]
        _dense_product(weights.Win, inputs, spikes)
        for row in range(2 * units):
            drive = load(spikes, row) + broadcast(weights.bias[row // 2]) + beta * load(state, row)
            if len(jitter):
                drive = drive + load(jitter, 2 * units * step + row)
            store(spikes, row, tanh(drive))
            store(received, row, broadcast(weights.alpha[row // 2]) * load(state, row))
        _add_sparse_product(splits, weights.columns, weights.synapses, spikes, received)
        for row in range(2 * units):
            kept = where_at_least(
                zero, load(remaining, row % 2), load(state, row), load(received, row)
            )
            # States that fade on a silent input would turn denormal, and a hundred times slower.
            store(
                state, row, where_at_least(maximum(kept, zero - kept), broadcast(1e-20), kept, zero)
            )
        _dense_product(basis, state, coordinates)
        for lane in range(n_series):
            for i in range(out.shape[2]):
                out[lane, step, i] = reported[i, lane]


@kernel
def _dense_product(matrix: np.ndarray, vectors: np.ndarray, out: np.ndarray) -> None:
    """Three rows at a time: their six sums still fit in AVX2's registers."""
    last = len(matrix) - 1
    for i in range(0, len(matrix), 3):
        j, k = min(i + 1, last), min(i + 2, last)
        row_i, row_j, row_k = matrix[i], matrix[j], matrix[k]
        i0 = i1 = j0 = j1 = k0 = k1 = broadcast(0)
        for column in range(matrix.shape[1]):
            low, high = load(vectors, 2 * column), load(vectors, 2 * column + 1)
            a, b, c = broadcast(row_i[column]), broadcast(row_j[column]), broadcast(row_k[column])
            i0, j0, k0 = i0 + a * low, j0 + b * low, k0 + c * low
            i1, j1, k1 = i1 + a * high, j1 + b * high, k1 + c * high
        for row, low, high in ((i, i0, i1), (j, j0, j1), (k, k0, k1)):
            store(out, 2 * row, low)
            store(out, 2 * row + 1, high)


@kernel
def _split_rows(row_starts: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Where each row of `W` passes from one cached range of columns to the next."""
    units = len(row_starts) - 1
    ranges = max(1, min(-(-units // CACHED_UNITS), len(columns) // (16 * units)))
    splits = np.empty((ranges + 1, units), np.uint32)
    for i in range(units):
        row = columns[row_starts[i] : row_starts[i + 1]]
        for part in range(ranges + 1):
            splits[part, i] = row_starts[i] + np.searchsorted(row, part * units // ranges)
    return splits


@kernel
def _add_sparse_product(
    splits: np.ndarray,
    columns: np.ndarray,
    synapses: np.ndarray,
    spikes: np.ndarray,
    out: np.ndarray,
) -> None:
    one, two = np.uintp(1), np.uintp(2)
    for part in range(len(splits) - 1):
        for i in range(splits.shape[1]):
            k, stop = np.uintp(splits[part, i]), np.uintp(splits[part + 1, i])
            low, high = load(out, 2 * i), load(out, 2 * i + 1)
            next_low = next_high = broadcast(0)
            while k + one < stop:
                a, b = broadcast(synapses[k]), broadcast(synapses[k + one])
                source, other = 2 * np.intp(columns[k]), 2 * np.intp(columns[k + one])
                low, high = low + a * load(spikes, source), high + a * load(spikes, source + 1)
                next_low = next_low + b * load(spikes, other)
                next_high = next_high + b * load(spikes, other + 1)
                k += two
            if k < stop:
                a, source = broadcast(synapses[k]), 2 * np.intp(columns[k])
                low, high = low + a * load(spikes, source), high + a * load(spikes, source + 1)
            store(out, 2 * i, low + next_low)
            store(out, 2 * i + 1, high + next_high)

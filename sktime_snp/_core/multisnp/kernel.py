"""MultiSNP's kernel: 16 delayed reservoirs in each vector, and their spike statistics."""

# simd.py: 8ed3ab3a4ab4
# input_filters.py: 9dd7b18f1b23

from typing import Any

import numpy as np

from sktime_snp._core.multisnp.input_filters import group_inputs
from sktime_snp._utils.compiled import bare_kernel, inner_kernel
from sktime_snp._utils.simd import (
    LANES,
    broadcast,
    load,
    maximum,
    minimum,
    store,
    tanh,
    where_at_least,
)

UNITS = 8
#: Neurons summed at once. All eight would overflow AVX2's registers.
BAND = 4
#: In the order of the features. docs/equations.md defines them.
STATISTICS = ("lead", "trail", "rate", "second_rate", "excess", "timing", "burst", "peak")
N_STATISTICS = len(STATISTICS)
GROUP_FEATURES = N_STATISTICS * UNITS * LANES

#: Where each of a group's parameters starts, counted in vectors. `Win` has a row for each input.
ALPHA, BETA, BIAS = 0, 1, 2
THRESHOLDS = BIAS + UNITS
W = THRESHOLDS + 2 * UNITS
WIN = W + UNITS * UNITS

#: Steps between poolings, so that the states are still in the first-level cache.
BLOCK = 32
#: Running totals of a neuron: one for each statistic, and the length of its current burst.
TOTALS = N_STATISTICS + 1


@inner_kernel
def _add_scaled(sums: Any, weights: np.ndarray, row: int, value: Any) -> Any:
    """`sums` plus `value` times `BAND` rows of `weights`. Tuples stay in registers."""
    return (
        sums[0] + value * load(weights, row),
        sums[1] + value * load(weights, row + 1),
        sums[2] + value * load(weights, row + 2),
        sums[3] + value * load(weights, row + 3),
    )


@bare_kernel
def sweep(
    inputs: np.ndarray,
    offset: int,
    start: int,
    stop: int,
    delay: int,
    weights: np.ndarray,
    ring: np.ndarray,
    spikes: np.ndarray,
) -> None:
    """``u(t) = alpha u(t-d) + W tanh(beta u(t-d) + Win x(t) + bias)``, into a ring of states."""
    slots = len(ring) // UNITS
    now, before = start % slots, (start - delay + slots) % slots
    zero = broadcast(0)
    zeros = (zero, zero, zero, zero)
    for t in range(start, stop):
        for band in range(0, UNITS, BAND):
            drive = _add_scaled(zeros, weights, BIAS + band, broadcast(1))
            for k in range(len(inputs)):
                value = broadcast(inputs[k, np.uintp(offset + t)])
                drive = _add_scaled(drive, weights, WIN + k * UNITS + band, value)
            drive = _add_scaled(drive, ring, before * UNITS + band, load(weights, BETA))
            for i in range(BAND):
                store(spikes, band + i, tanh(drive[i]))
        for band in range(0, UNITS, BAND):
            state = _add_scaled(zeros, ring, before * UNITS + band, load(weights, ALPHA))
            for source in range(UNITS):
                state = _add_scaled(state, weights, W + source * UNITS + band, load(spikes, source))
            for i in range(BAND):
                store(ring, now * UNITS + band + i, state[i])
        now, before = now + 1, before + 1 if before + 1 < slots else 0


@inner_kernel
def _pool(
    states: np.ndarray, start: int, weights: np.ndarray, extremes: np.ndarray, totals: np.ndarray
) -> None:
    steps, zero, one = len(states) // UNITS, broadcast(0), broadcast(1)
    for t in range(steps):
        high = low = load(states, t * UNITS)
        for i in range(1, UNITS):
            u = load(states, t * UNITS + i)
            high, low = maximum(high, u), minimum(low, u)
        store(extremes, 2 * t, high)
        store(extremes, 2 * t + 1, low)
    # Three passes for each neuron, so that a pass's sums fit in AVX2's registers.
    for i in range(UNITS):
        first, second = load(weights, THRESHOLDS + i), load(weights, THRESHOLDS + UNITS + i)
        # Sums restart in each block, which keeps float32 accurate on long series.
        lead = trail = count = second_count = excess = counts = zero
        row = i * TOTALS
        burst, peak, run = load(totals, row + 6), load(totals, row + 7), load(totals, row + 8)
        for t in range(steps):
            u = load(states, t * UNITS + i)
            lead = lead + where_at_least(u, load(extremes, 2 * t), maximum(u, zero), zero)
            trail = trail + where_at_least(load(extremes, 2 * t + 1), u, one, zero)
        for t in range(steps):
            u = load(states, t * UNITS + i)
            second_count = second_count + where_at_least(u, second, one, zero)
            excess, peak = excess + maximum(u, first), maximum(peak, u)
        for t in range(steps):
            u = load(states, t * UNITS + i)
            count = count + where_at_least(u, first, one, zero)
            run = where_at_least(u, first, run + one, zero)
            counts, burst = counts + count, maximum(burst, run)
        excess = where_at_least(count, one, excess - broadcast(steps) * first, zero)
        # A spike at step t is in `counts` steps - t times.
        sums = (lead, trail, count, second_count, excess, count * broadcast(start + steps) - counts)
        for k in range(6):
            store(totals, row + k, load(totals, row + k) + sums[k])
        store(totals, row + 6, burst)
        store(totals, row + 7, peak)
        store(totals, row + 8, run)


@inner_kernel
def _finish(totals: np.ndarray, length: int, out: np.ndarray) -> None:
    step = broadcast(1 / length)
    for i in range(UNITS):
        row = i * TOTALS
        fired = maximum(load(totals, row + 2), broadcast(1))
        for k in (0, 1, 2, 3, 6):
            store(out, k * UNITS + i, load(totals, row + k) * step)
        store(out, 4 * UNITS + i, load(totals, row + 4) / fired)
        store(out, 5 * UNITS + i, load(totals, row + 5) * step / fired)
        store(out, 7 * UNITS + i, load(totals, row + 7))
    for j in range(2 * UNITS * LANES):
        out[j] = np.sqrt(out[j])


@bare_kernel
def encode(
    values: np.ndarray,
    bounds: np.ndarray,
    groups: tuple[int, int],
    bank: tuple[np.ndarray, ...],
    work: tuple[np.ndarray, ...],
    out: np.ndarray,
) -> None:
    """Fill ``out[case, group]`` with spike statistics, for the groups in the pair `groups`."""
    delays, strides, backwards, filter_bounds, filters, levels, recurrent, Win = bank
    spare, sums, all_inputs, ring, weights, spikes, extremes, totals = work
    for group in range(groups[0], groups[1]):
        first, last, stride = filter_bounds[group], filter_bounds[group + 1], strides[group]
        for row in range(WIN):
            store(weights, row, load(recurrent[group], row))
        for row in range((last - first) * UNITS):
            store(weights, WIN + row, load(Win, first * UNITS + row))
        inputs, offset = all_inputs[: last - first], np.intp(0)
        group_inputs(
            values,
            bounds,
            backwards[group],
            stride,
            filters[first:last],
            levels[first:last],
            spare,
            sums,
            inputs,
        )
        for case in range(len(bounds) - 1):
            length = -((bounds[case] - bounds[case + 1]) // stride)
            delay = min(delays[group] // stride, length)
            # Room for the delay and one block, in whole blocks so that none wraps around.
            slots = -(-delay // BLOCK) * BLOCK + BLOCK
            for row in range((slots - delay) * UNITS, slots * UNITS):
                store(ring, row, broadcast(0))
            for row in range(len(totals)):
                store(totals, row, broadcast(-np.inf if row % TOTALS == 7 else 0))
            for start in range(0, length, BLOCK):
                stop, slot = min(start + BLOCK, length), start % slots
                sweep(inputs, offset, start, stop, delay, weights, ring[: slots * UNITS], spikes)
                block = ring[slot * UNITS : (slot + stop - start) * UNITS]
                _pool(block, start, weights, extremes, totals)
            _finish(totals, length, out[case, group])
            offset += length

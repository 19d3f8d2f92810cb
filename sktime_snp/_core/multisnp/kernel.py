"""MultiSNP's kernel: 16 delayed reservoirs in each vector, and their spike statistics."""

# simd.py: 8ed3ab3a4ab4
# input_filters.py: 9c31fa56b63c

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
STATISTICS = ("rate", "excess", "timing", "burst", "rise", "peak", "local_peak", "trough")
N_STATISTICS = len(STATISTICS)
GROUP_FEATURES = N_STATISTICS * UNITS * LANES

#: Where each of a group's parameters starts, counted in vectors. `Win` has a row for each input.
ALPHA, BETA, BIAS = 0, 1, 2
THRESHOLDS = BIAS + UNITS
PLACES = THRESHOLDS + UNITS
W = PLACES + UNITS
WIN = W + UNITS * UNITS

#: Steps between poolings, so that the states are still in the first-level cache.
BLOCK = 32
#: A neuron's running totals: one for each statistic, its current burst and its last state.
COUNT, EXCESS, TIMING, BURST, RISE, PEAK, LOCAL_PEAK, TROUGH, RUN, PREVIOUS, TOTALS = range(11)
#: ``local_peak = max(u(t) - (LOCALITY * (t / length - place))**2)``
LOCALITY = 3.5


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
def _begin(first_states: np.ndarray, totals: np.ndarray) -> None:
    for i in range(UNITS):
        for k in range(TOTALS):
            start = np.inf if k == TROUGH else -np.inf if PEAK <= k <= LOCAL_PEAK else 0.0
            store(totals, i * TOTALS + k, broadcast(start))
        store(totals, i * TOTALS + PREVIOUS, load(first_states, i))


@inner_kernel
def _pool(
    states: np.ndarray, start: int, length: int, weights: np.ndarray, totals: np.ndarray
) -> None:
    """Add a block of `states`, which begins at step `start` of `length`, to the `totals`."""
    steps, zero, one = len(states) // UNITS, broadcast(0), broadcast(1)
    pace = broadcast(LOCALITY / length)
    for i in range(UNITS):
        row, threshold = i * TOTALS, load(weights, THRESHOLDS + i)
        away = broadcast(start + 0.5) * pace - broadcast(LOCALITY) * load(weights, PLACES + i)
        # Sums restart in each block, which keeps float32 accurate on long series.
        count = counts = excess = rise = zero
        burst, run = load(totals, row + BURST), load(totals, row + RUN)
        peak, trough = load(totals, row + PEAK), load(totals, row + TROUGH)
        local, previous = load(totals, row + LOCAL_PEAK), load(totals, row + PREVIOUS)
        # Three passes, so that a pass's totals fit in AVX2's registers.
        for t in range(steps):
            u = load(states, t * UNITS + i)
            count = count + where_at_least(u, threshold, one, zero)
            run = where_at_least(u, threshold, run + one, zero)
            counts, burst = counts + count, maximum(burst, run)
        for t in range(steps):
            u = load(states, t * UNITS + i)
            excess = excess + maximum(u, threshold)
            rise, previous = rise + maximum(u - previous, zero), u
        for t in range(steps):
            u = load(states, t * UNITS + i)
            peak, trough = maximum(peak, u), minimum(trough, u)
            local, away = maximum(local, u - away * away), away + pace
        excess = where_at_least(count, one, excess - broadcast(steps) * threshold, zero)
        # A spike at step t is in `counts` steps - t times.
        times = count * broadcast(start + steps) - counts
        for k, added in ((EXCESS, excess), (TIMING, times), (RISE, rise), (COUNT, count)):
            store(totals, row + k, load(totals, row + k) + added)
        for k, value in (
            (BURST, burst),
            (RUN, run),
            (PEAK, peak),
            (TROUGH, trough),
            (LOCAL_PEAK, local),
            (PREVIOUS, previous),
        ):
            store(totals, row + k, value)


@inner_kernel
def _finish(totals: np.ndarray, length: int, out: np.ndarray) -> None:
    step, one = broadcast(1 / length), broadcast(1)
    for i in range(UNITS):
        spike = one / maximum(load(totals, i * TOTALS + COUNT), one)
        scales = (step, spike, spike * step, step, step, one, one, one)
        for k in range(N_STATISTICS):
            store(out, k * UNITS + i, load(totals, i * TOTALS + k) * scales[k])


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
    spare, sums, all_inputs, ring, weights, spikes, totals = work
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
            for start in range(0, length, BLOCK):
                stop, slot = min(start + BLOCK, length), start % slots
                sweep(inputs, offset, start, stop, delay, weights, ring[: slots * UNITS], spikes)
                block = ring[slot * UNITS : (slot + stop - start) * UNITS]
                if start == 0:
                    _begin(block, totals)
                _pool(block, start, length, weights, totals)
            _finish(totals, length, out[case, group])
            offset += length

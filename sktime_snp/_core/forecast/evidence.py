"""The evidence for one forecast: what each neuron says, and how right it has lately been.

A row is measured from a centre and in a scale of its own, so it does not depend on the series'
units or on any other series. The layout of a row is part of the saved format.
"""

# signals.py: 1e94d7238aa4
# curves.py: cffe4948274d
# simd.py: 8ed3ab3a4ab4
# bank.py: 367f21224247

from typing import Any

import numpy as np

from sktime_snp._core.forecast.bank import (
    N_GROUPS,
    N_NEURONS,
    SLOPE,
    SLOPES,
    STATE_VECTORS,
    Run,
    curve_growth,
    curved_level,
    run_bank,
    season_at,
)
from sktime_snp._core.forecast.context import Requests
from sktime_snp._core.forecast.curves import absolute
from sktime_snp._core.forecast.neurons import Neurons
from sktime_snp._core.forecast.signals import (
    FILLED,
    HEIGHT,
    HIGH,
    INPUT,
    LOW,
    MOVE,
    N_OBSERVED,
    N_STARTING_VALUES,
    RAW,
    TINY,
    WIDE_INPUT,
    ZERO_LEVEL,
    ZEROS,
    cycle_before,
    moving_mean,
    same_phase,
)
from sktime_snp._utils.compiled import inline_kernel, kernel
from sktime_snp._utils.simd import (
    LANES,
    aligned_zeros,
    broadcast,
    load,
    maximum,
    minimum,
    store,
    where_at_least,
)

#: A row has features of the series, and then these blocks of one value for each neuron.
N_SERIES_FEATURES = 96
BIAS, FORECAST, ERROR, PHASE_ERROR, RECENT_ERROR, LONG_PHASE_ERROR, STEP_ERROR = range(7)
N_BLOCKS = 7
N_FEATURES = N_SERIES_FEATURES + N_BLOCKS * N_NEURONS
#: Working blocks.
_PAST, _WORST, _WEIGHT = range(N_BLOCKS, N_BLOCKS + 3)
#: The columns of a frame.
CENTRE, SCALE, EXTENT = range(3)


@inline_kernel
def squash(value: float) -> float:
    """The identity up to 4, and beyond it ``4 log2(1 + |x| / 4)`` joined up by straight lines.

    A float's bits, read as an integer, are that piecewise linear logarithm.
    """
    shifted = np.float32(
        np.float32(1) + min(np.abs(np.float32(value)), np.float32(1e9)) / np.float32(4)
    )
    size = np.float32(np.int32(shifted.view(np.int32) - np.int32(127 << 23))) * np.float32(2.0**-21)
    return np.copysign(size, np.float32(value))


def unsquash(values: np.ndarray) -> np.ndarray:
    """The inverse of `squash`."""
    fraction, exponent = np.modf(np.abs(values) / 4)
    return np.copysign(4 * (np.exp2(exponent) * (1 + fraction) - 1), values)


def describe(
    values: np.ndarray, requests: Requests, neurons: Neurons
) -> tuple[np.ndarray, np.ndarray]:
    """Return each request's row of evidence, and the frame that the row is measured in."""
    n_rows, longest = len(requests.step), (requests.origin - requests.begin).max(initial=0) + 1
    rows, frames = np.empty((n_rows, N_FEATURES), np.float32), np.empty((n_rows, 3))
    spare = np.empty((longest * STATE_VECTORS + 1) * LANES, np.float32)
    skip = -spare.ctypes.data % (4 * LANES) // 4  # to the start of a cache line
    states = spare[skip : skip - LANES].reshape(-1, LANES)
    # Numba compiles again for read-only arrays, which a memory-mapped model has.
    _describe(values, requests, Neurons(*map(np.array, neurons)), states, rows, frames)
    return rows, frames


@kernel
def _describe(
    values: np.ndarray,
    requests: Requests,
    neurons: Neurons,
    states: np.ndarray,
    rows: np.ndarray,
    frames: np.ndarray,
) -> None:
    begins, origins = requests.begin, requests.origin
    work, reach = aligned_zeros((N_BLOCKS + 3) * N_GROUPS), aligned_zeros(6)
    start = 0
    while start < len(begins):
        begin, short, long = begins[start], requests.short[start], requests.long[start]
        n_starting, stop = min(origins[start] - begin + 1, N_STARTING_VALUES), start
        while (
            stop < len(begins)
            and begins[stop] == begin
            and min(origins[stop] - begin + 1, N_STARTING_VALUES) == n_starting
        ):
            stop += 1
        y = values[begin : origins[stop - 1] + 1]
        run = run_bank(y, n_starting, short, long, requests.leap_phase[start], neurons, states)
        first_negative, first_fraction = len(y), len(y)
        for t in range(len(y) - 1, -1, -1):
            first_negative = t if y[t] < 0 else first_negative
            first_fraction = t if y[t] > np.floor(y[t]) else first_fraction
        last_t, last_tried, count, staleness = -1, -1, 0.0, 0.0
        for i in range(start, stop):
            t, step = origins[i] - begin, requests.step[i]
            # Nearby steps share their backtests.
            tried = max(min(step, t // 2), 1)
            if tried > 6:
                tried = min(
                    int(6 * 1.25 ** np.rint(np.log(tried / 6) / np.log(1.25)) + 0.5), t // 2
                )
            if t != last_t:
                _backtest_one_step(run, neurons, t, work, reach)
            if t != last_t or tried != last_tried:
                count, staleness = _backtest_recent(run, neurons, t, tried, short, work, reach)
            last_t, last_tried = t, tried
            cycle = short if short > 1 else max((t - tried) // 8, 1)
            n_phase = _backtest_phase(
                run, neurons, t, step, tried, cycle, 8, PHASE_ERROR, work, reach
            )
            cycle = long if long > short else max(short * ((t - tried) // (5 * short)), short)
            n_long = _backtest_phase(
                run, neurons, t, step, tried, cycle, 4, LONG_PHASE_ERROR, work, reach
            )
            _damped_steps(neurons, step, reach, 3)
            _forecast(run, neurons, t, step, reach, 3, work, FORECAST)
            row = rows[i]
            centre, scale = _weigh(run, t, step / tried, staleness, work, row)
            held_back = _describe_series(run, t, step, short, long, centre, scale, row)
            for j, value in enumerate(
                (
                    np.log(min(step / tried, 32)),
                    count / 16,
                    n_phase / 4,
                    n_long / 2,
                    2.0 * requests.has_floor[i],
                    2.0 * (t < first_fraction),
                    2.0 * (t >= first_negative),
                )
            ):
                row[N_SERIES_FEATURES - 7 + j] = value
            for j in range(N_FEATURES):
                row[j] = squash(row[j])
            frame = frames[i]
            # A series that has never moved stays where it is.
            is_still = run.signals[MOVE, t] == 0 and run.signals[N_OBSERVED, t] >= 4
            frame[CENTRE] = y[t] if is_still else run.offset + run.unit * centre
            frame[SCALE] = 0.0 if is_still else run.unit * scale
            extent = (run.signals[HIGH, t] - run.signals[LOW, t]) / scale
            # Rare orders are part of a series that rests at zero. Elsewhere, an old outage that is
            # far larger than today's errors must not decide the mean through the tails.
            frame[EXTENT] = held_back + (extent if run.signals[ZEROS, t] >= 2 else min(extent, 30))
        start = stop


@inline_kernel
def _damped_steps(neurons: Neurons, step: int, reach: np.ndarray, first: int) -> None:
    """Store ``phi + phi^2 + ... + phi^step`` for each slope's damping phi."""
    one = broadcast(1.0)
    for slope in range(3):
        damping = load(neurons.damping, slope)
        power, square, rest = one, damping, step
        while rest:
            if rest & 1:
                power *= square
            # Subnormal numbers are slow.
            square = maximum(square * square, broadcast(1e-9))
            power, rest = maximum(power, broadcast(1e-9)), rest >> 1
        store(reach, first + slope, damping * (one - power) / (one - damping))


@inline_kernel
def _forecast(
    run: Run,
    neurons: Neurons,
    t: int,
    step: int,
    reach: np.ndarray,
    first: int,
    work: np.ndarray,
    block: int,
) -> None:
    """Store each neuron's forecast for `step` steps after `t`."""
    states, one = run.states, broadcast(1.0)
    zero_level = broadcast(run.signals[ZERO_LEVEL, t])
    bend = curve_growth(states, neurons.curves, t, step)
    for group in range(N_GROUPS):
        slope = load(states, t * STATE_VECTORS + SLOPES + SLOPE[group])
        level = curved_level(states, neurons.curves, group, t, bend)
        level += load(reach, first + SLOPE[group]) * slope
        multiplicative = load(neurons.multiplicative, group)
        season = season_at(run, group, multiplicative, t, step)
        gain = where_at_least(multiplicative, one, level - zero_level, one)
        store(work, block * N_GROUPS + group, level + season * gain)


@inline_kernel
def _blend_in(work: np.ndarray, block: int, target: float, weight: float, shrinkage: float) -> None:
    """Move a block's mean error by the fraction `weight` towards the error of the past forecast."""
    for group in range(N_GROUPS):
        error = broadcast(target) - load(work, _PAST * N_GROUPS + group)
        mean = load(work, block * N_GROUPS + group) if weight < 1 else broadcast(0.0)
        error = broadcast(shrinkage) * absolute(error)
        store(work, block * N_GROUPS + group, mean + broadcast(weight) * (error - mean))


@inline_kernel
def _backtest_one_step(
    run: Run, neurons: Neurons, t: int, work: np.ndarray, reach: np.ndarray
) -> None:
    _damped_steps(neurons, 1, reach, 0)
    work[STEP_ERROR * N_GROUPS : (STEP_ERROR + 1) * N_GROUPS] = 0
    total = 0.0
    for origin in range(t - 1, max(t - 13, -1), -1):
        target = run.signals[INPUT, origin + 1]
        if not np.isnan(target):
            shrinkage = _shrinkage(run, t, run.signals[HEIGHT, origin])
            total += _trust(shrinkage)
            _forecast(run, neurons, origin, 1, reach, 0, work, _PAST)
            _blend_in(work, STEP_ERROR, target, _trust(shrinkage) / total, shrinkage)


@inline_kernel
def _shrinkage(run: Run, t: int, then: float) -> float:
    """What an error counts for, if it was made at the height `then`.

    The errors of an always positive series grow with its level, so it is min(2 now / then, 1).
    """
    signals, zero = run.signals, -run.offset / run.unit
    if signals[ZEROS, t] or signals[ZERO_LEVEL, t] < zero or then <= 0:
        return 1.0
    return min(max(2 * signals[HEIGHT, t] / then, 1e-12), 1.0)


@inline_kernel
def _trust(shrinkage: float) -> float:
    """An error's weight in a mean: the further the series has fallen since, the less it tells."""
    return max(shrinkage, 1e-3) ** 2


@inline_kernel
def _first_useful_origin(run: Run, latest: int) -> int:
    """Before a cycle and a slope have been seen, errors say nothing about the neurons."""
    short = max(run.delays[0], 1)
    return short + 1 if latest > 2 * short + 1 else 0


@inline_kernel
def _backtest_recent(
    run: Run, neurons: Neurons, t: int, tried: int, short: int, work: np.ndarray, reach: np.ndarray
) -> tuple[float, float]:
    """Store the errors of up to 32 recent forecasts of `tried` steps.

    Return the sum of their weights, and the fraction of weight that they lost to a fall.
    """
    _damped_steps(neurons, tried, reach, 0)
    for block in (ERROR, RECENT_ERROR, BIAS, _WORST):
        work[block * N_GROUPS : (block + 1) * N_GROUPS] = 0
    earliest = _first_useful_origin(run, t - tried)
    # 1.013 keeps the stride from falling into step with a season.
    stride = max(min(max(tried / 4, short / 6, 1.5) * 1.013, (t - tried - earliest + 1) / 32), 1.0)
    n_made, count, recency, total = 0, 0.0, 1.0, 0.0
    for j in range(32):
        origin = t - tried - int(j * stride)
        target = run.signals[INPUT, origin + tried] if origin >= earliest else np.nan
        if np.isnan(target):
            continue
        shrinkage = _shrinkage(run, t, run.signals[HEIGHT, origin])
        trust = _trust(shrinkage)
        n_made, count, total = n_made + 1, count + trust, total + trust * recency
        _forecast(run, neurons, origin, tried, reach, 0, work, _PAST)
        weight = broadcast(trust * recency / total)
        for group in range(N_GROUPS):
            error = broadcast(shrinkage) * (
                broadcast(target) - load(work, _PAST * N_GROUPS + group)
            )
            size = absolute(error)
            at = ERROR * N_GROUPS + group
            store(work, at, load(work, at) + broadcast(trust) * size)
            at = _WORST * N_GROUPS + group
            store(work, at, maximum(load(work, at), broadcast(trust) * size))
            at = RECENT_ERROR * N_GROUPS + group
            store(work, at, load(work, at) + weight * (size - load(work, at)))
            at = BIAS * N_GROUPS + group
            store(work, at, load(work, at) + weight * (error - load(work, at)))
        recency *= 0.75
    # The worst error counts less, so that one glitch does not hide which neurons are good.
    discount = 0.75 if count >= 8 else 0.0
    for group in range(N_GROUPS):
        at = ERROR * N_GROUPS + group
        worst = broadcast(discount) * load(work, _WORST * N_GROUPS + group)
        store(work, at, (load(work, at) - worst) * broadcast(1 / (count - discount or 1.0)))
    return count, (n_made - count) / max(n_made, 1)


@inline_kernel
def _backtest_phase(
    run: Run,
    neurons: Neurons,
    t: int,
    step: int,
    tried: int,
    cycle: int,
    n_cycles: int,
    block: int,
    work: np.ndarray,
    reach: np.ndarray,
) -> float:
    """Store the errors for targets whole cycles before this one, and return their weights' sum."""
    earliest = _first_useful_origin(run, t - tried)
    count, same = 0.0, same_phase(t + step, t, cycle, run.leap_phase)
    for _ in range(n_cycles):
        origin, same = same - tried, cycle_before(same, cycle, run.leap_phase)
        target = run.signals[INPUT, origin + tried] if origin >= earliest else np.nan
        if not np.isnan(target):
            shrinkage = _shrinkage(run, t, run.signals[HEIGHT, origin])
            count += _trust(shrinkage)
            _forecast(run, neurons, origin, tried, reach, 0, work, _PAST)
            _blend_in(work, block, target, _trust(shrinkage) / count, shrinkage)
    if count < 1:  # the errors at all phases stand in for what is lacking
        for group in range(N_GROUPS):
            own = load(work, block * N_GROUPS + group) if count else broadcast(0.0)
            others = load(work, ERROR * N_GROUPS + group)
            store(work, block * N_GROUPS + group, others + broadcast(count) * (own - others))
    return count


@inline_kernel
def _sum(vector: Any, lanes: np.ndarray) -> Any:
    store(lanes, 0, vector)
    a = b = c = d = np.float32(0)
    for i in range(0, LANES, 4):
        a, b, c, d = a + lanes[0, i], b + lanes[0, i + 1], c + lanes[0, i + 2], d + lanes[0, i + 3]
    return (a + b) + (c + d)


@inline_kernel
def _least(work: np.ndarray, block: int, lanes: np.ndarray) -> float:
    least = load(work, block * N_GROUPS)
    for group in range(1, N_GROUPS):
        least = minimum(least, load(work, block * N_GROUPS + group))
    store(lanes, 0, least)
    a = b = lanes[0, 0]
    for i in range(0, LANES, 2):
        a, b = min(a, lanes[0, i]), min(b, lanes[0, i + 1])
    return min(a, b)


@inline_kernel
def _weigh(
    run: Run, t: int, stretch: float, staleness: float, work: np.ndarray, row: np.ndarray
) -> tuple[float, float]:
    """Return the centre and the scale, and write the neurons' blocks in those units.

    The centre is a robust mean of the forecasts, with weights (least error / error) ** 6.
    """
    signals, lanes = run.signals, work[_PAST * N_GROUPS :]
    zero, one, half = broadcast(0.0), broadcast(1.0), broadcast(0.5)
    base = run.offset / run.unit
    move = signals[MOVE, t] * _shrinkage(run, t, moving_mean(signals, t, t + 1) + base)
    if signals[N_OBSERVED, t] < 4:  # too few values to measure a change by
        height = abs(signals[FILLED, t] + base)
        move = max(
            move,
            (10 * height if height else min(20 / run.unit, 1e20)) / signals[N_OBSERVED, t] ** 3,
        )
    # Sharp peaks make the mean move far larger than the noise. A run of zeros only hides the noise.
    is_unsure = signals[N_OBSERVED, t] < 4 or signals[ZEROS, t] > 0
    least_error = (0.02 if is_unsure else 0.002) * move + 1e-6 * abs(signals[FILLED, t]) + TINY
    for group in range(N_GROUPS):
        phases = load(work, PHASE_ERROR * N_GROUPS + group)
        phases += load(work, LONG_PHASE_ERROR * N_GROUPS + group)
        error = load(work, ERROR * N_GROUPS + group) * half + phases * broadcast(0.25)
        # Just after a fall, only the last few steps show which neurons have followed it, and
        # only a forecast's distance shows which took it for a season.
        away = absolute(load(work, FORECAST * N_GROUPS + group) - broadcast(signals[FILLED, t]))
        away = maximum(away - broadcast(2 * signals[HEIGHT, t]), zero)
        error += broadcast(staleness**4) * (load(work, STEP_ERROR * N_GROUPS + group) + away)
        store(work, _WEIGHT * N_GROUPS + group, error + broadcast(least_error))
    best = _least(work, _WEIGHT, lanes)
    centre = scale = 0.0
    for attempt in range(3):
        weights = weighted = spread = zero
        for group in range(N_GROUPS):
            forecast, error = (
                load(work, FORECAST * N_GROUPS + group),
                load(work, _WEIGHT * N_GROUPS + group),
            )
            ratio = maximum(broadcast(best) / error, broadcast(1e-3))
            weight, away = ratio * ratio * ratio, forecast - broadcast(centre)
            weight *= weight
            if attempt:
                distance = minimum(absolute(away) / broadcast(4 * best), broadcast(1e6))
                weight /= one + distance * distance
            weights += weight
            weighted += weight * away
            spread += weight * (error + half * absolute(away))
        total = _sum(weights, lanes)
        centre, scale = centre + _sum(weighted, lanes) / total, _sum(spread, lanes) / total
    scale *= stretch**0.4
    blocks, per_scale = row[N_SERIES_FEATURES:], broadcast(1 / scale)
    for group in range(N_GROUPS):
        at = FORECAST * N_GROUPS + group
        store(blocks, at, (load(work, at) - broadcast(centre)) * per_scale)
        store(blocks, group, load(work, BIAS * N_GROUPS + group) * per_scale)
    for block in range(ERROR, N_BLOCKS):
        least = _least(work, block, lanes)
        row[block - ERROR] = 2 * least / scale
        gain = broadcast(2 / (least + max(least_error, 0.1 * best)))
        for at in range(block * N_GROUPS, (block + 1) * N_GROUPS):
            store(blocks, at, (load(work, at) - broadcast(least)) * gain)
    row[5] = _least(work, _WORST, lanes) / scale / 2
    return centre, scale


@inline_kernel
def _describe_series(
    run: Run, t: int, step: int, short: int, long: int, centre: float, scale: float, row: np.ndarray
) -> float:
    """Write past values, moving means, and facts about the series and the step.

    Return the size of what the input neuron held back at the target's phase of the long cycle.
    """
    signals, per_scale, at = run.signals, 1 / scale, 6
    filled = signals[FILLED]
    row[at : N_SERIES_FEATURES - 7] = 0
    for lag in range(min(12, t + 1)):
        row[at + lag] = (filled[t - lag] - centre) * per_scale
    at += 12
    cycle = short if short > 1 else max(min(step, t // 2), 4)
    longer = long if long > short else 2 * cycle
    weekday = longer // cycle * cycle
    # (period, steps after the origin, how many cycles): the target, its neighbours, the origin.
    for period, ahead, n_cycles in (
        (cycle, step, 8),
        (longer, step, 5),
        (weekday, step, 3),
        (cycle, step - 1, 2),
        (cycle, step + 1, 2),
        (longer, step - 1, 3),
        (longer, step + 1, 2),
        (cycle, -cycle, 4),
        (longer, -longer, 2),
    ):
        same = same_phase(t + ahead, t, period, run.leap_phase)
        for j in range(n_cycles):
            if same >= 0:
                row[at + j] = (filled[same] - centre) * per_scale
            same = cycle_before(same, period, run.leap_phase)
        at += n_cycles
    for length, back in (
        (24, 0), (64, 0), (256, 0), (t + 1, 0), (cycle, 0), (cycle, cycle), (cycle, 2 * cycle),
        (longer, 0), (longer, longer), (cycle, longer),
        (cycle, max((-step) % longer - cycle // 2, 0)),
        (cycle // 6 + 2, max((-step) % cycle - cycle // 12 - 1, 0)),
    ):  # fmt: skip
        if back <= t:
            row[at] = (moving_mean(signals, t - back, length) - centre) * per_scale
        at += 1
    for ahead in (step - 1, step, step + 1):
        same = same_phase(t + ahead, t, long, run.leap_phase)
        if long > 1 and same >= 0 and not np.isnan(signals[WIDE_INPUT, same]):
            shrinkage = _shrinkage(run, t, signals[HEIGHT, same])
            row[at] = shrinkage * (signals[WIDE_INPUT, same] - filled[same]) * per_scale
        at += 1
    held_back = abs(row[at - 2])
    zero = -run.offset / run.unit
    recent = min(t + 1, 4 * max(short, 6))
    earlier_zeros = signals[ZEROS, t - recent] if t >= recent else 0.0
    changes = 0.0
    for lag in range(min(6, t)):
        changes += abs(filled[t - lag] - filled[t - lag - 1])
    for value in (
        (signals[HIGH, t] - centre) * per_scale / 2,
        (signals[LOW, t] - centre) * per_scale / 2,
        min(max((centre - zero) * per_scale, -200), 200) / 2,
        2 * signals[MOVE, t] * per_scale,
        changes * per_scale / 3,
        4 * signals[ZEROS, t] / signals[N_OBSERVED, t],
        4 * (signals[ZEROS, t] - earlier_zeros) / recent,
        2.0 * (signals[RAW, t] == zero),
        4 * (1 - signals[N_OBSERVED, t] / (t + 1)),
        np.log(min(step, 1024)) / 1.5,
        2 / step,
        np.log(min(t + 1, 8192)) / 2,
        np.log(min(short, 288)) / 1.5,
        np.log(min(long, 2016)) / 2,
        2.0 * (long > short),
        np.log1p(min(step / short, 64)),
        np.log1p(min(step / long, 64)),
        np.log1p(min(t / short, 64)) * (short > 1),
        np.log1p(min(t / long, 64)) * (long > 1),
        2.0 * (t >= long - 1 > 0),
        np.sin(2 * np.pi * step / short),
        np.cos(2 * np.pi * step / short),
    ):
        row[at] = value
        at += 1
    return held_back


@kernel
def squash_all(values: np.ndarray) -> np.ndarray:
    out = np.empty(len(values), np.float32)
    for i in range(len(values)):
        out[i] = squash(values[i])
    return out

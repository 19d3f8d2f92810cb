"""The bank of smoothing NSNP neurons, run over one series.

With alpha = 1 and a synaptic delay d, eq. 15 is a robust exponential smoother::

    u(t) = u(t - d) + rate * s * tanh((x(t) - u(t - d)) / s)

That is W = rate * s, W_in = 1 / s and beta = -1 / s. A level or a slope has d = 1, and a seasonal
profile has d = its period. The width s is a multiple of the neuron's typical error, so an
ordinary error is followed in proportion and a wild one moves the state by rate * s at most.
"""

# signals.py: 1e94d7238aa4
# curves.py: cffe4948274d
# simd.py: 8ed3ab3a4ab4

from typing import Any, NamedTuple

import numpy as np

from sktime_snp._core.forecast.curves import absolute, fit_curves, growth
from sktime_snp._core.forecast.neurons import (
    CYCLE,
    HAS_CURVE,
    LOCAL,
    LONG,
    SHORT,
    SOFT,
    ZERO,
    Neurons,
)
from sktime_snp._core.forecast.signals import (
    FILLED,
    HIGH,
    INPUT,
    LOW,
    MOVE,
    N_OBSERVED,
    TINY,
    WIDE_INPUT,
    ZERO_LEVEL,
    cycle_before,
    moving_mean,
    read_inputs,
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
    tanh,
    where_at_least,
)

N_GROUPS, N_PROFILES = 6, 7
N_NEURONS = N_GROUPS * LANES
#: Each group's profiles (-1 for none) and its slope.
FIRST_PROFILE, SECOND_PROFILE, SLOPE = (
    (-1, 0, 1, 2, 3, 5),
    (-1, -1, -1, -1, 4, 6),
    (0, 1, 1, 2, 2, 2),
)
#: A step's state is a vector of levels for each group, three of slopes, the curves' rates and
#: limits, and then the profiles.
SLOPES, CURVE_RATE, CURVE_LIMIT, PROFILES = N_GROUPS, N_GROUPS + 3, N_GROUPS + 4, N_GROUPS + 5
STATE_VECTORS = PROFILES + N_PROFILES


class Run(NamedTuple):
    """Everything that the bank held after each step. Values are ``(y - offset) / unit``."""

    signals: np.ndarray  # (N_SIGNALS, steps), float64
    states: np.ndarray  # (steps * STATE_VECTORS, LANES)
    delays: np.ndarray  # of each profile; 0 if it is off
    leads: np.ndarray  # a smoothed profile is read this many steps later, to centre it
    leap_phase: int
    offset: float
    unit: float


@inline_kernel
def spike(error: Any, width: Any) -> Any:
    """Eq. 15's ``s * tanh(error / s)``."""
    return width * tanh(error / width)


@kernel
def run_bank(
    y: np.ndarray,
    n_starting: int,
    short: int,
    long: int,
    leap_phase: int,
    neurons: Neurons,
    states: np.ndarray,
) -> Run:
    """Run the bank over `y`, whose first value is observed, and write into `states`.

    The state at a step depends on no later value, from step `n_starting` - 1 on.
    """
    signals, offset, unit = read_inputs(y, n_starting, short, long, leap_phase, neurons.input_width)
    # A long profile with a whole number of short cycles keeps the weekday; 365 keeps the date.
    both = short if short < long else 0
    delays = np.array([short, short, long // short * short, both, long, both, long])
    delays[delays == 1] = 0
    leads = np.zeros(N_PROFILES, np.int64)
    leads[5] = both // 24
    leads[6] = (3 * short if long > 30 * short else short) // 2 if both else (long + 12) // 24
    run = Run(signals, states, delays, leads, leap_phase, offset, unit)
    for profile in range(N_PROFILES):
        _follow_profile(run, profile, max(both, 5), neurons)
    for slope, period in enumerate((1, short, long)):
        _follow_slope(signals, slope, period, neurons, states)
    scratch = aligned_zeros(4)
    for t in range(len(y)):
        rate, limit = fit_curves(signals, t, short, neurons.curves, scratch)
        store(states, t * STATE_VECTORS + CURVE_RATE, rate)
        store(states, t * STATE_VECTORS + CURVE_LIMIT, limit)
    _follow_levels(run, short, long, neurons, aligned_zeros(4 * N_GROUPS))
    return run


@inline_kernel
def _choose(setting: Any, value: int, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes whose `setting` is `value`."""
    return where_at_least(broadcast(0.5), absolute(setting - broadcast(value)), then, otherwise)


@inline_kernel
def _follow_profile(run: Run, profile: int, local_steps: int, neurons: Neurons) -> None:
    """Smooth each phase's departure from a moving mean: a difference, or a ratio less 1."""
    signals, states, delays, lead = run.signals, run.states, run.delays, run.leads[profile]
    delay, row = delays[profile], PROFILES + profile
    if not delay or signals.shape[1] < delay:
        return
    group = (1, 2, 3, 4, 4, 5, 5)[profile]
    zero, one, least = broadcast(0.0), broadcast(1.0), broadcast(0.1)
    multiplicative, kind = load(neurons.multiplicative, group), load(neurons.profile_base, profile)
    rate, width = load(neurons.profile_rate, profile), load(neurons.profile_width, profile)
    short_delay = delays[3] if profile == 4 else 0  # this profile follows what that one leaves
    # Linear neurons, and those that follow events, remember a peak that has come only once.
    typical, least_wide = zero, broadcast(SOFT if profile == 4 else 2 * SOFT)
    for t in range(signals.shape[1]):
        earlier = max(cycle_before(t, delay, run.leap_phase), 0)
        before = load(states, earlier * STATE_VECTORS + row) if t >= delay else zero
        if t >= delay and np.isnan(signals[INPUT, t]):
            store(states, t * STATE_VECTORS + row, before)
            continue
        x = broadcast(moving_mean(signals, t, 2 * lead + 1) if lead else signals[FILLED, t])
        if not lead and not np.isnan(signals[INPUT, t]):
            x = where_at_least(width, least_wide, broadcast(signals[WIDE_INPUT, t]), x)
        cycle_mean = broadcast(moving_mean(signals, max(t, delay - 1), delay))
        local_mean = moving_mean(signals, max(t, min(local_steps, delay) - 1), local_steps)
        base = _choose(kind, CYCLE, cycle_mean, _choose(kind, LOCAL, broadcast(local_mean), zero))
        height = base - broadcast(signals[ZERO_LEVEL, max(t, delay - 1)])
        gain = where_at_least(multiplicative, one, height, one)
        target = where_at_least(gain, broadcast(TINY), (x - base) / gain, before)
        if short_delay:
            short = load(states, (t - short_delay * (t >= short_delay)) * STATE_VECTORS + row - 1)
            target = (target - short) / maximum(one + multiplicative * short, least)
        error = target - before
        step = spike(error, width * typical + broadcast(TINY)) if t >= 3 * delay else error
        step *= maximum(rate, broadcast(1 / (t // delay + 1)))
        store(states, t * STATE_VECTORS + row, before + step)
        if t >= delay:
            typical += broadcast(max(0.3 / delay, 1 / (t - delay + 1))) * (
                absolute(error) - typical
            )


@inline_kernel
def _follow_slope(
    signals: np.ndarray, slope: int, period: int, neurons: Neurons, states: np.ndarray
) -> None:
    """Smooth the changes of the moving mean over `period` steps."""
    zero = state = broadcast(0.0)
    rate = load(neurons.slope_rate, slope) * broadcast(period**-0.5)
    is_on = where_at_least(rate, broadcast(TINY), broadcast(1.0), zero)
    width, typical, last = broadcast(neurons.level_width[0, 1] / 2), 0.0, 0.0
    for t in range(signals.shape[1]):
        if t >= period:
            change = (signals[FILLED, t] - signals[FILLED, t - period]) / period
            count = t - period + 1
            typical += max(0.05 / period, 1 / count) * (abs(change - last) - typical)
            step = spike(broadcast(change) - state, width * broadcast(typical + TINY))
            state += is_on * maximum(rate, broadcast(1 / count)) * step
            last += (change - last) / min(count, 8 * period)
        store(states, t * STATE_VECTORS + SLOPES + slope, state)


@inline_kernel
def _follow_levels(run: Run, short: int, long: int, neurons: Neurons, scratch: np.ndarray) -> None:
    """Smooth what each neuron's profiles and slope leave unexplained."""
    signals, states = run.signals, run.states
    zero, one = broadcast(0.0), broadcast(1.0)
    rates, typicals, last_errors, factors = 0, N_GROUPS, 2 * N_GROUPS, 3 * N_GROUPS
    for group in range(N_GROUPS):
        per_cycle = _choose(
            load(neurons.level_rate_unit, group),
            SHORT,
            broadcast(min(1.5 / short, 0.3)),
            _choose(
                load(neurons.level_rate_unit, group), LONG, broadcast(min(1.5 / long, 0.3)), one
            ),
        )
        store(scratch, rates + group, load(neurons.level_rate, group) * per_cycle)
        store(scratch, factors + group, one)
    for t in range(signals.shape[1]):
        x, n_observed = signals[INPUT, t], signals[N_OBSERVED, t]
        least_rate, least_error = (
            broadcast(1 / n_observed),
            broadcast(0.15 * signals[MOVE, t] + TINY),
        )
        error_rate = broadcast(max(0.1, 1 / max(n_observed - 1, 1)))
        low, high = signals[LOW, t], signals[HIGH, t]
        lowest, highest = broadcast(2 * low - high), broadcast(2 * high - low)
        bend = curve_growth(states, neurons.curves, max(t - 1, 0), 1)
        for group in range(N_GROUPS):
            here = t * STATE_VECTORS + group
            first, second = FIRST_PROFILE[group], SECOND_PROFILE[group]
            rate, multiplicative = load(scratch, rates + group), load(neurons.multiplicative, group)
            level = broadcast(x)
            if t:
                slope = load(states, (t - 1) * STATE_VECTORS + SLOPES + SLOPE[group])
                level = curved_level(states, neurons.curves, group, t - 1, bend)
                # Growth in percent could outrun any saturating correction.
                level += load(neurons.curves, HAS_CURVE + group) * (
                    minimum(maximum(level, lowest), highest) - level
                )
                level += slope
            if t and not np.isnan(x):
                season = season_at(run, group, multiplicative, t - 1, 1)
                height = level - broadcast(signals[ZERO_LEVEL, t])
                error = (
                    broadcast(x) - level - season * where_at_least(multiplicative, one, height, one)
                )
                typical = maximum(load(scratch, typicals + group), least_error)
                # An error of the same sign as the one before it is likely to be a shift.
                last = load(scratch, last_errors + group)
                confirmed = maximum(zero, where_at_least(error, zero, last, zero - last))
                width = load(neurons.level_width, group)
                opened = where_at_least(width, broadcast(SOFT), confirmed + confirmed, zero)
                step = spike(error, maximum(width * typical, opened)) if n_observed > 4 else error
                used_rate = maximum(rate, least_rate)
                # Dividing by the mean seasonal factor, not this step's, is safe where that is 0.
                factor = load(scratch, factors + group)
                factor += used_rate * (one + multiplicative * season - factor)
                level += used_rate * step / maximum(factor, broadcast(0.1))
                size = minimum(
                    absolute(error), maximum(broadcast(2.0) * width * typical, confirmed)
                )
                store(scratch, typicals + group, typical + error_rate * (size - typical))
                store(scratch, last_errors + group, error)
                store(scratch, factors + group, factor)
            for profile in (first, second):
                if profile >= 0 and t == run.delays[profile] - 1:  # its first cycle is complete
                    mean = broadcast(moving_mean(signals, t, t + 1))
                    level = _choose(load(neurons.profile_base, profile), LOCAL, level, mean)
            if first >= 0 and 0 < run.delays[first] <= t + 1:
                level = _choose(load(neurons.profile_base, first), ZERO, zero, level)
            store(states, here, level)


@inline_kernel
def curve_growth(states: np.ndarray, curves: np.ndarray, t: int, step: int) -> Any:
    """The fraction by which each curve's distance from its limit grows in `step` steps."""
    return growth(broadcast(step) * load(states, t * STATE_VECTORS + CURVE_RATE), curves)


@inline_kernel
def curved_level(states: np.ndarray, curves: np.ndarray, group: int, t: int, bend: Any) -> Any:
    """A group's levels at `t`, with those that have a curve moved by its `curve_growth`."""
    level = load(states, t * STATE_VECTORS + group)
    distance = level - load(states, t * STATE_VECTORS + CURVE_LIMIT)
    return level + load(curves, HAS_CURVE + group) * distance * bend


@inline_kernel
def season_at(run: Run, group: int, multiplicative: Any, t: int, step: int) -> Any:
    """A group's seasonal term for `step` steps after `t`, from its profiles as they were at `t`."""
    season = broadcast(0.0)
    for profile in (FIRST_PROFILE[group], SECOND_PROFILE[group]):
        if profile >= 0 and 0 < run.delays[profile] <= t + 1:
            same = same_phase(t + step + run.leads[profile], t, run.delays[profile], run.leap_phase)
            term = load(run.states, max(same, 0) * STATE_VECTORS + PROFILES + profile)
            season += term + multiplicative * season * term
    return season

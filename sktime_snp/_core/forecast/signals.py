"""The bank's input neuron, and the other running facts about one series.

The input neuron passes what the series has been seen to do, and saturates beyond that. No value is
removed: an excess counts for more each time that it recurs, and in full once it is confirmed.
"""

import numpy as np

from sktime_snp._utils.compiled import inline_kernel, kernel

#: The first few values together set the range that inputs start from.
N_STARTING_VALUES = 8
#: The rows of the signals.
RAW, INPUT, WIDE_INPUT, FILLED, TOTAL, HIGH, LOW, MOVE, ZERO_LEVEL, ZEROS, N_OBSERVED = range(11)
HEIGHT, N_SIGNALS = 11, 12
TINY = 1e-25
#: This many values in a row confirm a shift.
N_CONFIRMING = 4
DAYS_IN_YEAR, DAYS_IN_FOUR_YEARS = 365, 1461


@inline_kernel
def cycle_before(t: int, period: int, leap_phase: int) -> int:
    """The step one period before `t`. For dated days, a year before is the same date.

    `leap_phase` is the number of days from a 29 February to step 0, or -1 if there are no dates.
    """
    if period == DAYS_IN_YEAR and leap_phase >= 0:
        return t - period - ((t + leap_phase) % DAYS_IN_FOUR_YEARS <= period)
    return t - period


@inline_kernel
def same_phase(target: int, t: int, period: int, leap_phase: int) -> int:
    """The last step up to `t` that lies a whole number of periods before `target`."""
    if target - t > period and (period != DAYS_IN_YEAR or leap_phase < 0):
        return t - (t - target) % period
    while target > t:
        target = cycle_before(target, period, leap_phase)
    return target


@inline_kernel
def moving_mean(signals: np.ndarray, t: int, length: int) -> float:
    """The mean input over the `length` steps up to `t`, or as many as there are."""
    if t < length:
        return signals[TOTAL, t] / (t + 1)
    return (signals[TOTAL, t] - signals[TOTAL, t - length]) / length


@kernel
def read_inputs(
    y: np.ndarray, n_starting: int, short: int, long: int, leap_phase: int, widths: np.ndarray
) -> tuple[np.ndarray, float, float]:
    """Return the signals, (N_SIGNALS, steps), in which a value is ``(y - offset) / unit``."""
    median, low, high = _starting_range(y[:n_starting])
    # Float32 would lose the variation of a series that is far from zero.
    offset = median if high - low < 0.05 * abs(median) else 0.0
    largest = 0.0
    for value in y:
        if abs(value - offset) > largest:
            largest = abs(value - offset)
    # A power of two changes no rounding, so later values have no effect through it.
    unit = 2.0 ** np.floor(np.log2(largest or abs(offset) or 1.0))
    signals = np.empty((N_SIGNALS, len(y)))
    raw, filled = signals[RAW], signals[FILLED]
    low, high, zero = (low - offset) / unit, (high - offset) / unit, -offset / unit
    last, jump, forgetting = (median - offset) / unit, high - low, 1 / max(256, 2 * long)
    total = move = widest = opening = 0.0
    n_observed = zeros = since = 0
    for t in range(len(y)):
        x = wide = raw[t] = (y[t] - offset) / unit
        since += 1
        if np.isnan(x):
            filled[t] = filled[t - short] if t >= short else filled[t - 1]
        else:
            n_observed += 1
            zeros += y[t] == 0
            # What is usual: within the recent range, and within reach of the largest recent jump.
            reach = 2 * max(jump, widest / 64) * since
            usual = min(max(x, low, last - reach), high, last + reach)
            if x != usual:
                extent = min(max(high - low, widest / 4), 2 * reach) or abs(high - zero)
                usual = _confirmed(raw, t, usual, short, long, leap_phase, widths[2] * extent)
                if extent > 0:
                    extent = max(extent * (1 + 16 / n_observed), opening)
                    opening = max(opening, min(abs(x - usual), 2 * extent))
                    expected = last
                    if 1 < short < t:
                        expected = min(
                            max(last + filled[t - short] - filled[t - short - 1], low), high
                        )
                    # In the first long cycle, nothing yet says that a peak is not seasonal.
                    wide = _saturate(x, usual, expected, widths[int(t < long)] * extent)
                    x = _saturate(x, usual, expected, widths[0] * extent)
            opening *= 63 / 64
            high = max(x, high + forgetting * (x - high))
            low = min(x, low + forgetting * (x - low))
            jump = max(abs(x - last), (1 - forgetting) * jump)
            widest, zero, filled[t], last, since = max(widest, high - low), min(zero, x), x, x, 0
            if t:
                move += max(forgetting, 1 / (n_observed - 1)) * (abs(x - filled[t - 1]) - move)
        total += filled[t]
        signals[INPUT, t], signals[WIDE_INPUT, t], signals[TOTAL, t] = x, wide, total
        signals[HIGH, t], signals[LOW, t], signals[MOVE, t] = high, low, move
        signals[ZERO_LEVEL, t], signals[ZEROS, t], signals[N_OBSERVED, t] = zero, zeros, n_observed
        signals[HEIGHT, t] = _height(signals, t, max(short, N_CONFIRMING), -offset / unit)
    return signals, offset, unit


@inline_kernel
def _height(signals: np.ndarray, t: int, cycle: int, zero: float) -> float:
    """The level above zero: the mean of a cycle, or less just after a fall to a new low."""
    height = moving_mean(signals, t, cycle) - zero
    lowest = signals[LOW, t - cycle] - zero if t >= cycle else 0.0
    if lowest <= 0:
        return height
    fall = (moving_mean(signals, t, N_CONFIRMING) - zero) / lowest
    return min(height, fall * (moving_mean(signals, t - cycle, cycle) - zero))


@inline_kernel
def _confirmed(
    raw: np.ndarray, t: int, usual: float, short: int, long: int, leap_phase: int, width: float
) -> float:
    """Move `usual` towards ``raw[t]``, as far as a run of values or one a period ago went.

    After quiet cycles, two wild values may be one period apart by chance. So there, unless a third
    goes as far, what they confirm saturates at `width`.
    """
    side = 1.0 if raw[t] > usual else -1.0
    run, count, earlier = side * raw[t], 1, t - 1
    while count < N_CONFIRMING and earlier >= max(t - 8 * N_CONFIRMING, 0):
        if not np.isnan(raw[earlier]):
            run, count = min(run, side * raw[earlier]), count + 1
        earlier -= 1
    furthest = max(side * usual, run) if count == N_CONFIRMING else side * usual
    year = cycle_before(t, long, leap_phase)
    # A yearly peak in weekly data may move by a week.
    for before in (t - short, t - long // short * short, year, year - (long >= 52)):
        if 0 <= before < t - 1 and side * raw[before] > furthest:
            period, reached = t - before, side * raw[before]
            if t >= 4 * period and width > 0:
                known = side * usual
                for earlier in (before - period, before - 2 * period):
                    if side * raw[earlier] > known:
                        known = min(side * raw[earlier], reached)
                reached = _saturate(reached, known, known, width)
            furthest = max(furthest, reached)
    return side * min(furthest, side * raw[t])


@inline_kernel
def _saturate(x: float, usual: float, expected: float, width: float) -> float:
    """Eq. 15 beyond what is `usual`, fading to `expected` as the excess passes 1.5 widths."""
    excess = (x - usual) / width
    return expected + (usual + width * np.tanh(excess) - expected) / (1 + (excess / 1.5) ** 4)


@kernel
def _starting_range(values: np.ndarray) -> tuple[float, float, float]:
    """Return the median, and the extremes but for one at each end if there are values to spare."""
    ordered, count = np.empty(len(values)), 0
    for value in values:  # an insertion sort compiles in a tenth of the time of `np.sort`
        if not np.isnan(value):
            place = count
            while place and ordered[place - 1] > value:
                ordered[place] = ordered[place - 1]
                place -= 1
            ordered[place] = value
            count += 1
    spare = int(count >= 5)
    return ordered[count // 2], ordered[spare], ordered[count - 1 - spare]

"""Trends that bend: steady growth or decay in percent, and the approach to a limit.

A curve is ``limit + (level - limit) * exp(rate * step)``. Its rate and its limit come from the
means of the last three windows, which give them exactly for a series without noise.
"""

# signals.py: 1e94d7238aa4
# simd.py: 8ed3ab3a4ab4

from typing import Any

import numpy as np

from sktime_snp._core.forecast.neurons import IS_FREE, IS_SEASONAL, LARGEST_LOG, STEEPEST, WINDOW
from sktime_snp._core.forecast.signals import TINY, ZERO_LEVEL, moving_mean
from sktime_snp._utils.compiled import inline_kernel
from sktime_snp._utils.simd import LANES, broadcast, load, maximum, minimum, where_at_least


@inline_kernel
def absolute(vector: Any) -> Any:
    return maximum(vector, broadcast(0.0) - vector)


@inline_kernel
def growth(log: Any, curves: np.ndarray) -> Any:
    """``exp(log) - 1``, by squaring a sixteenth of it four times."""
    one, two, largest = broadcast(1.0), broadcast(2.0), load(curves, LARGEST_LOG)
    part = maximum(minimum(log, largest), broadcast(-16.0)) * broadcast(1 / 16)
    result = part + part * part * (broadcast(1 / 2) + part * broadcast(1 / 6))
    for _ in range(4):
        result *= two + result
    return result + (one + result) * maximum(log - largest, broadcast(0.0))


@inline_kernel
def _log_ratio(change: Any, earlier: Any, steepest: Any) -> Any:
    """``log(1 + change / earlier)`` within a factor, by Padé's approximant of 2 atanh."""
    one, fifteen = broadcast(1.0), broadcast(15.0)
    rise = change / where_at_least(absolute(earlier), broadcast(TINY), earlier, broadcast(TINY))
    rise = minimum(maximum(rise, one / steepest - one), steepest - one)
    z = rise / (one + one + rise)
    return (z + z) * (fifteen - broadcast(4.0) * z * z) / (fifteen - broadcast(9.0) * z * z)


@inline_kernel
def fit_curves(
    signals: np.ndarray, t: int, short: int, curves: np.ndarray, scratch: np.ndarray
) -> tuple[Any, Any]:
    """Return each lane's rate and limit after step `t`. `scratch` has four rows."""
    scratch[0], scratch[1:] = 1, 0
    for lane in range(LANES):
        period = short if curves[IS_SEASONAL, lane] else 1
        if curves[WINDOW, lane] and t + 1 >= 3 * period:
            window = int(curves[WINDOW, lane]) * period
            if 3 * window > t + 1:
                window = (t + 1) // (3 * period) * period
            last, middle = moving_mean(signals, t, window), moving_mean(signals, t - window, window)
            scratch[0, lane], scratch[1, lane] = window, last
            scratch[2, lane] = last - middle
            scratch[3, lane] = middle - moving_mean(signals, t - 2 * window, window)
    mean, change, earlier_change = load(scratch, 1), load(scratch, 2), load(scratch, 3)
    zero, zero_level = broadcast(0.0), broadcast(signals[ZERO_LEVEL, t])
    steepest, middle_height = load(curves, STEEPEST), mean - change - zero_level
    recent = _log_ratio(change, middle_height, steepest)
    earlier = _log_ratio(earlier_change, middle_height - earlier_change, steepest)
    # The rate in percent is the part that both changes show, so a shift is no growth.
    steady = maximum(minimum(recent, earlier), minimum(maximum(recent, earlier), zero))
    # Changes may shrink at any rate, but grow no faster than the series does.
    free = _log_ratio(change - earlier_change, earlier_change, steepest)
    free = minimum(free, maximum(steady, zero))
    free = where_at_least(absolute(free), broadcast(1e-3), free, broadcast(-1e-3))
    is_free, half = load(curves, IS_FREE), broadcast(0.5)
    limit = where_at_least(is_free, half, mean + change / growth(zero - free, curves), zero_level)
    rate = where_at_least(is_free, half, free, steady) / load(scratch, 0)
    rate = where_at_least(absolute(change), broadcast(TINY), rate, zero)
    return rate, limit

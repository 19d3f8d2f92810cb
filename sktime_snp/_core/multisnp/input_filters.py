"""The inputs of MultiSNP's reservoirs: a channel, smoothed, differenced and under gain control."""

import numpy as np

from sktime_snp._utils.compiled import kernel

#: The columns of a filter, applied in this order. A width or lag of 0 skips its stage.
CHANNEL, SMOOTHING, TREND_WIDTH, LAG, SECOND_LAG, GAIN_WIDTH = range(6)
#: The columns of a filter's levels, which come from the training cases.
FLOOR, GAIN = range(2)


@kernel
def running_sums(series: np.ndarray, sums: np.ndarray) -> None:
    """``sums[t]`` is the sum of the first `t` values."""
    total = sums[0] = 0.0
    for t in range(len(series)):
        total += series[t]
        sums[t + 1] = total


@kernel
def _add_moving_mean(sums: np.ndarray, width: int, weight: float, out: np.ndarray) -> None:
    """Add `weight` times the centred moving mean, with the end values repeated outwards."""
    length, behind = len(out), width // 2
    ahead, weight = width - behind, weight / width
    first, last, total = sums[1], sums[length] - sums[length - 1], sums[length]
    # Four straight loops, which vectorise: the window may pass neither end, either, or both.
    inside_from, inside_to = min(behind, length), max(length - ahead, 0)
    early, late = min(inside_from, inside_to), max(inside_from, inside_to)
    part, upper = out[:early], sums[ahead:]
    for t in range(len(part)):
        part[t] += weight * (upper[t] - (t - behind) * first)
    part = out[early:late]
    if inside_from < inside_to:
        upper = sums[width:]
        for t in range(len(part)):
            part[t] += weight * (upper[t] - sums[t])
    else:
        for t in range(len(part)):
            beyond = early + t + ahead - length
            part[t] += weight * (total + beyond * last - (early + t - behind) * first)
    part, lower = out[late:], sums[max(late - behind, 0) :]
    for t in range(len(part)):
        part[t] += weight * (total + (late + t + ahead - length) * last - lower[t])


@kernel
def _difference(out: np.ndarray, lag: int, spare: np.ndarray) -> None:
    for t in range(len(out)):
        spare[t] = out[t]
    early, late = out[:lag], out[lag:]
    for t in range(len(early)):
        early[t] -= spare[0]
    for t in range(len(late)):
        late[t] -= spare[t]


@kernel
def apply_filter(
    series: np.ndarray,
    sums: np.ndarray,
    stages: np.ndarray,
    levels: np.ndarray,
    spare: np.ndarray,
    spare_sums: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out` from one channel and its `running_sums`. A floor of 0 skips gain control."""
    length = len(out)
    if stages[SMOOTHING] > 1:
        out[:] = 0
        _add_moving_mean(sums, stages[SMOOTHING], 1.0, out)
    else:
        for t in range(length):
            out[t] = series[t]
    if stages[TREND_WIDTH]:
        _add_moving_mean(sums, stages[TREND_WIDTH], -1.0, out)
    for column in (LAG, SECOND_LAG):
        if stages[column]:
            _difference(out, stages[column], spare)
    floor, gain = levels[FLOOR], levels[GAIN]
    if stages[GAIN_WIDTH] and floor > 0:
        for t in range(length):
            spare[t] = out[t] * out[t]
        running_sums(spare[:length], spare_sums)
        spare[:length] = 0
        _add_moving_mean(spare_sums, stages[GAIN_WIDTH], 1.0, spare[:length])
        for t in range(length):
            out[t] *= gain / (np.sqrt(abs(spare[t])) + floor)
    else:
        for t in range(length):
            out[t] *= gain

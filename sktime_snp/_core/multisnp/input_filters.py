"""The inputs of MultiSNP's reservoirs: a channel, smoothed, differenced and under gain control."""

import numpy as np

from sktime_snp._utils.compiled import bare_kernel, inner_kernel

#: The columns of a filter, applied in this order. A width or lag of 0 skips its stage.
CHANNEL, SMOOTHING, TREND_WIDTH, LAG, SECOND_LAG, GAIN_WIDTH = range(6)
#: The columns of a filter's levels, which come from the training cases.
FLOOR, GAIN = range(2)


@inner_kernel
def _running_sums(series: np.ndarray, sums: np.ndarray) -> None:
    """``sums[t]`` is the sum of the first `t` values."""
    total = sums[0] = 0.0
    for t in range(len(series)):
        total += series[t]
        sums[t + 1] = total


@inner_kernel
def _moving_mean(sums: np.ndarray, width: int, stride: int, out: np.ndarray) -> None:
    """The centred moving mean at every `stride`-th step, with the end values repeated outwards."""
    length, behind, weight = len(sums) - 1, width // 2, 1 / width
    first, last = sums[1], sums[length] - sums[length - 1]
    ahead = width - behind
    # Windows from `head` on start inside the series, and those before `tail` end inside it.
    head = min(-(-behind // stride), len(out))
    tail = min(max((length - ahead) // stride + 1, 0), len(out))
    for j in range(min(head, tail)):
        out[j] = weight * (sums[np.uintp(j * stride + ahead)] + (behind - j * stride) * first)
    for j in range(head, tail):
        t = j * stride
        out[np.uintp(j)] = weight * (sums[np.uintp(t + ahead)] - sums[np.uintp(t - behind)])
    for j in range(tail, len(out)):
        t = j * stride
        before = sums[np.uintp(t - behind)] if j >= head else (t - behind) * first
        out[np.uintp(j)] = weight * (sums[length] + (t + ahead - length) * last - before)


@inner_kernel
def _apply_filter(
    series: np.ndarray,
    sums: np.ndarray,
    stride: int,
    stages: np.ndarray,
    levels: np.ndarray,
    spare: np.ndarray,
    spare_sums: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out` from one channel and its running sums. A floor of 0 skips gain control."""
    if stages[SMOOTHING] > 1:
        _moving_mean(sums, stages[SMOOTHING], stride, out)
    else:
        for j in range(len(out)):
            out[j] = series[np.uintp(j * stride)]
    if stages[TREND_WIDTH]:
        _moving_mean(sums, stages[TREND_WIDTH], stride, spare)
        for j in range(len(out)):
            out[j] -= spare[j]
    for column in range(LAG, SECOND_LAG + 1):
        lag = stages[column]
        if 0 < lag < stride:  # only on the bare series; every other lag is whole strides
            for j in range(len(out)):
                out[j] -= series[np.uintp(j * stride - lag if j else 0)]
        elif lag:
            lag //= stride
            for j in range(len(out) - 1, -1, -1):
                out[np.uintp(j)] -= out[np.uintp(j - lag if j > lag else 0)]
    floor, gain = levels[FLOOR], levels[GAIN]
    if stages[GAIN_WIDTH] and floor > 0:
        for j in range(len(out)):
            spare[j] = out[j] * out[j]
        _running_sums(spare, spare_sums)
        _moving_mean(spare_sums, stages[GAIN_WIDTH] // stride, np.intp(1), spare)
        for j in range(len(out)):
            out[j] *= gain / (np.sqrt(abs(spare[j])) + floor)
    else:
        for j in range(len(out)):
            out[j] *= gain


@bare_kernel
def group_inputs(
    values: np.ndarray,
    bounds: np.ndarray,
    backwards: bool,
    stride: int,
    filters: np.ndarray,
    levels: np.ndarray,
    spare: np.ndarray,
    sums: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out` (filter, step) with one group's inputs at each case's every `stride`-th step.

    `spare` (float32) and `sums` are work space: two rows each, longer than any case.
    """
    stop = 0
    for case in range(len(bounds) - 1):
        length, channel = bounds[case + 1] - bounds[case], -1
        kept = -(-length // stride)
        start, stop = stop, stop + kept
        series, series_sums = spare[0, :length], sums[0, : length + 1]
        for k in range(len(filters)):
            if filters[k, CHANNEL] != channel:
                channel = filters[k, CHANNEL]
                source = values[channel, bounds[case] : bounds[case + 1]]
                for t in range(length):
                    series[t] = source[np.uintp(length - 1 - t if backwards else t)]
                _running_sums(series, series_sums)
            _apply_filter(
                series,
                series_sums,
                stride,
                filters[k],
                levels[k],
                spare[1, :kept],
                sums[1, : kept + 1],
                out[k, start:stop],
            )

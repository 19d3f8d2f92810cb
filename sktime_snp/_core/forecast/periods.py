"""The seasonal periods of each track: those of its calendar, or those found from its values.

A few tracks propose periods, at the peaks of their autocorrelation. Every track then takes those
whose profile gains it the most likelihood, so one column's season is not forced on another.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import fft

from sktime_snp._core.forecast.context import Tracks
from sktime_snp._utils.compiled import kernel

LONGEST_PERIOD = 1500
STEPS_SEARCHED = 9000
#: With dates, only the end of a few series is searched at first.
STEPS_CHECKED, N_CHECKED = 1000, 6
MIN_GAIN = 3.0
N_PROPOSERS, N_PEAKS, N_CANDIDATES = 24, 3, 12
#: Noise can move a long period's peak by a step, so the periods of calendars are always tried.
CALENDAR_PERIODS = 4, 7, 12, 24, 52, 168, 365
#: The long cycle that goes with a week of days, or with a day of hours or less.
IMPLIED_LONG = {7: 365} | {day: 7 * day for day in (24, 48, 96, 144, 288)}


def choose_periods(series: Sequence[np.ndarray], calendar: tuple[int, int] | None) -> np.ndarray:
    """Return (series, columns, 2): a short and a long period, equal for one season and 1 for none.

    Those of the calendar stand, unless a track has another cycle that is far stronger.
    """
    shape = len(series), series[0].shape[1], 2
    if calendar is None:
        return _search(Tracks.of([y[-STEPS_SEARCHED:] for y in series]))[0].reshape(shape)
    periods = np.tile(as_pair(calendar), (shape[0] * shape[1], 1))
    sample = [y[-STEPS_CHECKED:] for y in series[:: -(-len(series) // N_CHECKED)]]
    has_other, found = _other_cycles(Tracks.of(sample), periods[0])
    if has_other.any():
        if len(sample) < len(series):
            tracks = Tracks.of([y[-STEPS_CHECKED:] for y in series])
            has_other, found = _other_cycles(tracks, periods[0])
        periods[has_other] = found[has_other]
    return periods.reshape(shape)


def as_pair(periods: int | Sequence[int]) -> np.ndarray:
    seasons = [period for period in np.ravel(periods).tolist() if period > 1] or [1]
    return np.array([min(seasons), max(seasons)])


def _other_cycles(tracks: Tracks, calendar: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return which tracks have a cycle that the calendar lacks, and the periods found."""
    found, gains, gains_of = _search(tracks)
    explained = np.maximum(gains_of(np.arange(len(found)), calendar).max(1), 0)
    is_covered = (found == calendar[0]) | (found == 1) | (np.abs(found / calendar[1] - 1) < 0.05)
    return (gains > 10 * MIN_GAIN + 3 * explained) & ~is_covered.all(1), found


def _search(tracks: Tracks) -> tuple[np.ndarray, np.ndarray, Callable[..., np.ndarray]]:
    """Return each track's periods, the best one's gain, and what gives the gains of others."""
    n_tracks = len(tracks.zeros)
    # Limiting values to those reached often removes glitches, but also a peak of one step a cycle.
    versions = [_prepare(tracks.values, tracks.starts, is_strict) for is_strict in (False, True)]

    def gains_of(chosen: np.ndarray, periods: np.ndarray) -> np.ndarray:
        peaks, usual = (_gains(changes, tracks.starts, chosen, periods) for _, changes in versions)
        # Two of a few glitches always share some period, so peaks must explain half the variance.
        is_recurring = peaks > np.log(2) * np.diff(tracks.starts)[chosen, None]
        return np.where(is_recurring, np.maximum(peaks, usual), usual)

    proposers = np.unique(np.linspace(0, n_tracks - 1, N_PROPOSERS).astype(int))
    proposals = set(CALENDAR_PERIODS)
    for values in (versions[0][1], *versions[1]):
        proposals |= _peaks([values[tracks.starts[k] : tracks.starts[k + 1]] for k in proposers])
    candidates = np.array(sorted(proposals))
    gains = gains_of(proposers, candidates)
    # Tracks without a season must not outvote those that have it.
    pooled = np.where(gains > 0, gains, 0.25 * gains).sum(0)
    is_someones_best = (gains == gains.max(1, keepdims=True)) & (gains > MIN_GAIN)
    order = np.lexsort((-pooled, ~is_someones_best.any(0) & (pooled < pooled.max())))
    kept = np.sort(order[: max(N_CANDIDATES, is_someones_best.any(0).sum() + 1)])
    candidates, pooled = candidates[kept], pooled[kept]
    gains = gains_of(np.arange(n_tracks), candidates)
    is_common = (pooled == pooled.max()) & (pooled > 3 * MIN_GAIN)
    choice = (gains + 3 * MIN_GAIN * is_common).argmax(1)
    best, best_gain = candidates[choice], gains[np.arange(n_tracks), choice]
    best = np.where((best_gain > MIN_GAIN) | is_common[choice], best, 1)[:, None]
    # A period that is nearly a multiple of the best only follows the same cycle less well.
    divides, is_multiple = best % candidates == 0, np.abs((candidates / best + 0.5) % 1 - 0.5) < 0.2
    is_multiple &= candidates > best
    # A divisor explains part of what the best does. Another period must be clearly its own.
    needed = np.where(divides, np.maximum(0.3 * best_gain[:, None], MIN_GAIN), 10 * MIN_GAIN)
    is_distinct = np.maximum(best, candidates) >= 3 * np.minimum(best, candidates)
    is_related = ~divides & (np.gcd(best, candidates) > 1)
    allowed = (gains > needed) & is_distinct & ~is_multiple & ~is_related
    second = candidates[np.where(allowed, gains, -np.inf).argmax(1)]
    periods = np.sort(np.c_[best, np.where(allowed.any(1), second, best[:, 0])], axis=1)
    for short, long in IMPLIED_LONG.items():
        periods[(periods == short).all(1), 1] = long
    return periods, best_gain, gains_of


def _peaks(series: list[np.ndarray]) -> set[int]:
    """Return the first and highest peaks of the pooled autocorrelation, and each one's highest."""
    lengths = np.array([len(y) for y in series])
    longest = min(lengths.max() // 2, LONGEST_PERIOD)
    padded = np.zeros((len(series), fft.next_fast_len(lengths.max() + longest + 2, real=True)))
    for row, y in zip(padded, series, strict=True):
        row[: len(y)] = y
    correlations = fft.irfft(np.abs(fft.rfft(padded)) ** 2, padded.shape[1])[:, : longest + 2]
    lags, peaks = np.arange(2, longest + 1), set()
    for i, each in enumerate([correlations.sum(0), *correlations]):
        found = lags[each[lags] > np.maximum(each[lags - 1], each[lags + 1])]
        peaks |= {
            *found[np.argsort(-each[found])[: 1 if i else N_PEAKS]].tolist(),
            *found[:1].tolist(),
        }
    return peaks


@kernel
def _prepare(
    values: np.ndarray, starts: np.ndarray, is_strict: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return each track less its trend, and that less its autoregression. Gaps are 0."""
    levels, changes = np.zeros(len(values)), np.zeros(len(values))
    for k in range(len(starts) - 1):
        first, end = starts[k], starts[k + 1]
        while first + 1 < end and values[first] == values[first + 1]:  # the time before a launch
            first += 1
        y, level, change = values[first:end], levels[first:end], changes[first:end]
        # Values are limited to the third most extreme of all, or the fifth of a sample of 80.
        highs, lows, n, n_sampled = np.full(5, -np.inf), np.full(5, np.inf), 0, 0
        for value in y:
            if not np.isnan(value):
                n, up, down = n + 1, value, value
                if not is_strict or n * 0.618034 % 1 * len(y) < 80:
                    n_sampled += 1
                    for rank in range(5):
                        up, highs[rank] = min(up, highs[rank]), max(up, highs[rank])
                        down, lows[rank] = max(down, lows[rank]), min(down, lows[rank])
        rank = min(n_sampled // 16, 4 if is_strict else 2)
        margin = is_strict * (highs[rank] - lows[rank]) / 2
        low, high = lows[rank] - margin, highs[rank] + margin
        if n < 8 or not high > low:
            continue
        mean_t = mean_y = sum_tt = sum_ty = 0.0
        for t, value in enumerate(y):
            if not np.isnan(value):
                level[t] = (min(max(value, low), high) - low) / (high - low)
                mean_t, mean_y = mean_t + t / n, mean_y + level[t] / n
        for t, value in enumerate(y):
            if not np.isnan(value):
                sum_tt, sum_ty = sum_tt + (t - mean_t) ** 2, sum_ty + (t - mean_t) * level[t]
        squares = products = 0.0
        for t, value in enumerate(y):
            if not np.isnan(value):
                level[t] -= mean_y + sum_ty / sum_tt * (t - mean_t)
                squares += level[t] ** 2
                products += level[t] * level[t - 1] if t else 0.0
        if squares < 1e-12 * n:
            level[:] = 0
            continue
        for t in range(len(y)):
            level[t] /= np.sqrt(squares / n)
            if t and not np.isnan(y[t] + y[t - 1]):
                change[t] = level[t] - max(products / squares, 0.0) * level[t - 1]
    return levels, changes


@kernel
def _gains(
    changes: np.ndarray, starts: np.ndarray, tracks: np.ndarray, periods: np.ndarray
) -> np.ndarray:
    """Return twice the log likelihood that a mean for each phase gains, less its cost.

    That is ``-n log(1 - R^2) - 2.5 (period - 1) sqrt(n / (n - period))``. Akaike's cost is 2; it is
    raised because several periods are tried.
    """
    gains = np.zeros((len(tracks), len(periods)))
    sums, counts = np.empty(periods.max()), np.empty(periods.max())
    for i, k in enumerate(tracks):
        y = changes[starts[k] : starts[k + 1]]
        n, squares = 0, 0.0
        for value in y:
            n, squares = n + (value != 0), squares + value**2
        for j, period in enumerate(periods):
            if n < 2 * period - 1 or n <= period + 2:
                gains[i, j] = -1.0
                continue
            sums[:period], counts[:period] = 0.0, 0.0
            for start in range(0, len(y), period):
                for phase, value in enumerate(y[start : start + period]):
                    sums[phase] += value
                    counts[phase] += value != 0
            explained = 0.0
            for phase in range(period):
                explained += sums[phase] ** 2 / max(counts[phase], 1) / squares
            cost = 2.5 * (period - 1) * np.sqrt(n / (n - period))
            gains[i, j] = -n * np.log(max(1 - explained, 1e-6)) - cost
    return gains

"""Finding a seasonal period, and following a seasonal profile through time."""

import numpy as np
from scipy import fft

from sktime_snp._core.forecast.experts.tracks import Tracks
from sktime_snp._utils.compiled import kernel

LONGEST_PERIOD = 1500
#: A profile remembers about the last 30 cycles, so it follows slow changes.
LEAST_RATE = 0.03
_TRACKS_SEARCHED = 64
_STEPS_SEARCHED = 30_000
_PEAKS_TRIED = 5
_LEAST_GAIN = 3.0
_COST_OF_A_PHASE = 2.5  # Akaike's 2, raised because several periods are tried


def find_period(tracks: Tracks) -> int:
    """Return the period whose profile best earns its parameters, or 1 for none."""
    chosen = np.linspace(0, len(tracks.lengths) - 1, _TRACKS_SEARCHED).astype(int)
    levels = []
    for track in np.unique(chosen):
        end = tracks.starts[track] + tracks.lengths[track]
        y = tracks.values[max(tracks.firsts[track], end - _STEPS_SEARCHED) : end]
        known = np.flatnonzero(~np.isnan(y))
        if len(known) >= 8:
            steps = np.arange(len(y))
            y = np.interp(steps, known, y[known])
            y -= np.polyval(np.polyfit(steps, y, 1), steps)
            if y.std() > 1e-6:
                levels.append(y / y.std())
    if not levels:
        return 1
    longest = min(int(np.median([len(y) for y in levels])) // 2, LONGEST_PERIOD)
    changes = [_whiten(y) for y in levels]
    periods = {*_peaks(levels, longest), *_peaks(changes, longest)}
    gains = {p: sum(_profile_gain(y, p) for y in changes) for p in sorted(periods)}
    return max({1: 0.0} | gains, key=lambda period: gains.get(period, _LEAST_GAIN))


def _whiten(y: np.ndarray) -> np.ndarray:
    changes = y[1:] - max(y[1:] @ y[:-1] / (y @ y), 0.0) * y[:-1]
    return (changes - changes.mean()) / changes.std()


def _peaks(series: list[np.ndarray], longest: int) -> list[int]:
    """Return the first and the highest peaks of the pooled autocorrelation."""
    size = fft.next_fast_len(max(map(len, series)) + longest + 2, real=True)
    power = sum(np.abs(fft.rfft(y, size)) ** 2 for y in series)
    correlation = fft.irfft(power, size)
    lags = np.arange(2, longest + 1)
    neighbours = np.maximum(correlation[lags - 1], correlation[lags + 1])
    peaks = lags[correlation[lags] > neighbours]
    highest = peaks[np.argsort(-correlation[peaks])[:_PEAKS_TRIED]]
    return [*peaks[:1].tolist(), *highest.tolist()]


def _profile_gain(y: np.ndarray, period: int) -> float:
    """Twice the log likelihood that a mean for each phase gains, less its cost."""
    if len(y) < 2 * period - 1 or len(y) <= period + 2:
        return 0.0
    phase = np.arange(len(y)) % period
    explained = (np.bincount(phase, y) ** 2 / np.bincount(phase)).sum() / (y @ y)
    cost = _COST_OF_A_PHASE * (period - 1) * (len(y) / (len(y) - period)) ** 0.5
    gain = -len(y) * np.log(max(1 - explained, 1e-6)) - cost
    # Columns without this season must not outvote those that have it.
    return float(gain if gain > 0 else 0.25 * gain)


@kernel
def follow_season(
    values: np.ndarray, starts: np.ndarray, firsts: np.ndarray, period: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the tracks with gaps bridged, and the mean step into each row's phase.

    The mean covers the row and those whole periods before it. The newest cycle has a
    weight of at least `LEAST_RATE`. A gap continues from the last value along the profile.
    """
    filled, mean_step = np.zeros(len(values)), np.zeros(len(values))
    for track, first in enumerate(firsts):
        if first == starts[track + 1]:
            continue
        filled[first] = values[first]
        cycle_total = 0.0
        for row in range(first + 1, starts[track + 1]):
            cycles = (row - first - 1) // period
            usual = mean_step[row - period] if cycles else 0.0
            filled[row] = values[row]
            if np.isnan(values[row]):
                seasonal = usual - cycle_total / period if cycles else 0.0
                filled[row] = filled[row - 1] + seasonal
            step = filled[row] - filled[row - 1]
            mean_step[row] = usual + max(LEAST_RATE, 1 / (cycles + 1)) * (step - usual)
            cycle_total += mean_step[row] - usual
    return filled, mean_step

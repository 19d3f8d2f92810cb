"""Robust scaling of channels, and the bridging of gaps."""

from dataclasses import dataclass

import numpy as np

from sktime_snp._core.collection.cases import CHUNK_VALUES, Cases, Packed, sample_rows
from sktime_snp._utils.compiled import kernel
from sktime_snp._utils.saving import State, saved_as

#: Statistics come from about this many steps of the training cases.
SAMPLE_STEPS = 2**16
#: The fraction of each tail that cannot move the statistics.
TAIL = 0.01
#: Past the first, in standard deviations, values grow as a logarithm; past the second, not at all.
#: A wild value then does little harm, and a real spike still shows its height.
LINEAR_RANGE, FULL_RANGE = 6.0, 1e4
#: Past the first a value is a spike. Past the second it is a fault, unless the training data
#: climbs that far through spikes, as a heavy tail does.
SPIKE, FAULT = 30.0, 1000.0
#: A fault is outnumbered by ordinary values within this many steps.
NEARBY = 3
#: Spikes in this fraction of the cases are the signal, and set the channel's scale.
RECURRING = 0.9


@saved_as("scaler")
@dataclass(frozen=True, eq=False)
class Scaler:
    """Centres and scales each channel with winsorised training statistics."""

    centre: np.ndarray
    gain: np.ndarray
    #: Scaled values beyond this are read as gaps.
    fault: np.ndarray
    limits: tuple[float, float, int] = LINEAR_RANGE, FULL_RANGE, NEARBY

    @classmethod
    def _migrate(cls, state: State, version: int) -> State:
        return state | {"limits": (6.0, 1e4, 3)}

    @classmethod
    def fit(cls, cases: Cases, rng: np.random.Generator) -> "Scaler":
        steps = min(SAMPLE_STEPS, CHUNK_VALUES // cases.n_channels)
        # Scattered rather than evenly spaced, in case the classes take turns.
        rows = sample_rows(len(cases), max(int(steps / cases.lengths.mean()), 32), rng)
        sample = np.hstack([cases.pack(chunk).values for chunk in cases.chunks(rows)])
        centre, gain = _statistics(np.sort(sample), cases.low, cases.high)
        fault = np.full(cases.n_channels, FAULT)
        starts = np.cumsum(cases.lengths[rows]) - cases.lengths[rows]
        for channel in np.flatnonzero(cases.high - cases.low > SPIKE / np.maximum(gain, 1e-300)):
            sizes = np.abs(sample[channel] - centre[channel]) * gain[channel]
            sizes[~(sizes < FAULT)] = 0
            peaks = np.maximum.reduceat(sizes, starts)
            if peaks.max() > SPIKE:
                fault[channel] = np.inf
            if (usual_peak := np.quantile(peaks, 1 - RECURRING)) > SPIKE:
                gain[channel] *= LINEAR_RANGE / 2 / usual_peak
        return cls(centre, gain, fault)

    @classmethod
    def identity(cls, n_channels: int) -> "Scaler":
        """Leaves every value as it is, and only bridges gaps."""
        ones = np.ones(n_channels)
        return cls(0 * ones, ones, np.inf * ones, (np.inf, np.inf, NEARBY))

    def check(self, cases: Cases) -> None:
        if cases.n_channels != len(self.centre):
            raise ValueError(
                f"X has {cases.n_channels} channels, but the model was fitted on "
                f"{len(self.centre)}."
            )

    def __call__(self, raw: Packed) -> Packed:
        """Scaled float32 values with no NaN: gaps are bridged, and a missing channel is zero."""
        values = _scale(raw.values, raw.bounds, self.centre, self.gain, self.fault, self.limits)
        return Packed(values, raw.bounds)


@kernel
def _statistics(
    ordered: np.ndarray, low: np.ndarray, high: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    centre, gain = np.zeros(len(ordered)), np.zeros(len(ordered))
    for channel in range(len(ordered)):
        if low[channel] > high[channel]:
            continue
        values = ordered[channel, : len(ordered[channel]) - np.isnan(ordered[channel]).sum()]
        if len(values) == 0:
            values = low[channel : channel + 1]
        tail = min(int(np.ceil(TAIL * len(values))), len(values) // 8)
        kept = np.minimum(np.maximum(values, values[tail]), values[-1 - tail])
        median = kept[len(kept) // 2]
        centre[channel] = median + (kept - median).mean()
        # A channel of rare events is flat once winsorised, and may be flat in the whole sample.
        for scale in (kept.std(), values.std(), high[channel] - low[channel]):
            if scale > 1e-12 * abs(median) and low[channel] < high[channel]:
                gain[channel] = 1 / scale
                break
    return centre, gain


@kernel
def _scale(
    raw: np.ndarray,
    bounds: np.ndarray,
    centre: np.ndarray,
    gain: np.ndarray,
    fault: np.ndarray,
    limits: tuple[float, float, int],
) -> np.ndarray:
    linear_range, full_range, radius = limits
    scaled = np.empty(raw.shape, np.float32)
    for channel in range(len(raw)):
        gaps = False
        for t in range(raw.shape[1]):
            value = (raw[channel, t] - centre[channel]) * gain[channel]
            if abs(value) > fault[channel] and not _is_new_level(
                raw[channel], bounds, t, centre[channel], radius
            ):
                value = np.nan
            elif abs(value) > linear_range:
                beyond = min(abs(value), full_range) - linear_range
                value = np.copysign(linear_range + 2 * np.log1p(beyond / 2), value)
            scaled[channel, t] = value
            gaps |= np.isnan(value)
        if gaps:
            for case in range(len(bounds) - 1):
                _bridge(scaled[channel, bounds[case] : bounds[case + 1]])
    return scaled


@kernel
def _is_new_level(
    values: np.ndarray, bounds: np.ndarray, t: int, centre: float, radius: int
) -> bool:
    """Whether most of its case's nearby values are as far out: a new level, not a fault."""
    case = np.searchsorted(bounds, t, side="right") - 1
    nearby = values[max(t - radius, bounds[case]) : min(t + radius + 1, bounds[case + 1])]
    return 2 * np.sum(np.abs(nearby - centre) > abs(values[t] - centre) / 10) > len(nearby)


@kernel
def _bridge(series: np.ndarray) -> None:
    """Interpolate gaps linearly, and hold the nearest value at either end."""
    last = -1
    for t in range(len(series)):
        if not np.isnan(series[t]):
            start = series[last] if last >= 0 else series[t]
            for gap in range(last + 1, t):
                series[gap] = start + (series[t] - start) * (gap - last) / (t - last)
            last = t
    series[last + 1 :] = series[last] if last >= 0 else 0

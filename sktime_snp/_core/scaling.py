"""Robust scaling of channels, and the bridging of gaps."""

from dataclasses import dataclass

import numpy as np

from sktime_snp._core.compiled import kernel
from sktime_snp._core.saving import saved_as
from sktime_snp._core.series import CHUNK_VALUES, Cases, Packed

#: Statistics come from about this many steps of the training cases.
SAMPLE_STEPS = 2**16
#: The share of each tail that cannot move the statistics.
TAIL = 0.01
#: Past this many standard deviations, values are compressed into as many again.
LINEAR_RANGE = 6.0


@saved_as("scaler")
@dataclass(frozen=True, eq=False)
class Scaler:
    """Centres and scales each channel with winsorised training statistics."""

    centre: np.ndarray
    gain: np.ndarray

    @classmethod
    def fit(cls, cases: Cases) -> "Scaler":
        steps = min(SAMPLE_STEPS, CHUNK_VALUES // cases.n_channels)
        count = min(len(cases), max(int(steps / cases.lengths.mean()), 32))
        # Scattered rather than evenly spaced, in case the classes take turns.
        rows = np.sort(np.random.default_rng(0).choice(len(cases), count, replace=False))
        sample = np.hstack([cases.pack(chunk).values for chunk in cases.chunks(rows)])
        sample.sort()
        return cls(*_statistics(sample, cases.low, cases.high))

    def check(self, cases: Cases) -> None:
        if cases.n_channels != len(self.centre):
            raise ValueError(
                f"X has {cases.n_channels} channels, but the model was fitted on "
                f"{len(self.centre)}."
            )

    def __call__(self, raw: Packed) -> Packed:
        """Scaled float32 values with no NaN: gaps are bridged, and a missing channel is zero."""
        return Packed(_scale(raw.values, raw.bounds, self.centre, self.gain), raw.bounds)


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
        for spread in (kept.std(), values.std(), high[channel] - low[channel]):
            if spread > 1e-12 * abs(median) and low[channel] < high[channel]:
                gain[channel] = 1 / spread
                break
    return centre, gain


@kernel
def _scale(raw: np.ndarray, bounds: np.ndarray, centre: np.ndarray, gain: np.ndarray) -> np.ndarray:
    scaled = np.empty(raw.shape, np.float32)
    for channel in range(len(raw)):
        gaps = False
        for t in range(raw.shape[1]):
            value = (raw[channel, t] - centre[channel]) * gain[channel]
            squeezed = np.copysign(LINEAR_RANGE * (2 - LINEAR_RANGE / abs(value)), value)
            scaled[channel, t] = squeezed if abs(value) > LINEAR_RANGE else value
            gaps |= np.isnan(value)
        if gaps:
            for case in range(len(bounds) - 1):
                _bridge(scaled[channel, bounds[case] : bounds[case + 1]])
    return scaled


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

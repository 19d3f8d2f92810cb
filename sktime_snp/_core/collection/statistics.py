"""Cheap statistics of each channel, which show its level and its variability."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from sktime_snp._core.collection.cases import Cases, Packed
from sktime_snp._core.collection.scaling import Scaler
from sktime_snp._utils.compiled import bare_kernel
from sktime_snp._utils.saving import saved_as

MOMENTS = ("mean", "log_std", "min", "max")
#: Rows of (lag, part, parts): the series (lag 0) or its difference at a lag, over one of several
#: equal parts. Those that matter most come first.
SPANS = np.array(
    [(lag, 0, 1) for lag in (0, 1, 4, 16, 2, 8)]
    + [(lag, part, parts) for parts in (2, 4) for lag in (0, 1) for part in range(parts)]
)
N_STATISTICS = len(SPANS) * len(MOMENTS)
#: Added to each statistic's standard deviation, so that rounding errors are not amplified.
STD_FLOOR = 0.02
#: The fraction of the cases in each tail that cannot move a statistic's scale.
TAIL = 0.05


@saved_as("channel-statistics")
@dataclass(frozen=True, eq=False)
class ChannelStatistics:
    """The first few statistics of every channel, robustly standardised."""

    spans: np.ndarray
    #: (channel, statistic)
    centre: np.ndarray
    gain: np.ndarray

    @classmethod
    def fit(
        cls, cases: Cases, scaler: Scaler, rows: np.ndarray, count: int = N_STATISTICS
    ) -> tuple["ChannelStatistics", np.ndarray]:
        """Take `count` statistics' scales from the cases at `rows`. Returns their values too."""
        spans = SPANS[: -(-count // len(MOMENTS))]
        parts = [_measure(scaler(cases.pack(chunk)), spans) for chunk in cases.chunks(rows)]
        values = np.concatenate(parts)[:, :, :count]
        ordered = np.sort(values, axis=0)
        tail = min(int(np.ceil(TAIL * len(rows))), len(rows) // 4)
        kept = np.clip(ordered, ordered[tail], ordered[-1 - tail])
        fitted = cls(spans, kept.mean(axis=0), 1 / (kept.std(axis=0) + np.float32(STD_FLOOR)))
        return fitted, (values - fitted.centre) * fitted.gain

    def __call__(self, series: Packed) -> np.ndarray:
        """An array of shape (case, channel, statistic)."""
        return (_measure(series, self.spans)[:, :, : self.gain.shape[1]] - self.centre) * self.gain

    def names(self) -> list[str]:
        """Such as "mean", or "diff1_max_3of4" for the third quarter of the first difference."""
        return [
            f"diff{lag}_" * (lag > 0) + moment + f"_{part + 1}of{parts}" * (parts > 1)
            for lag, part, parts in self.spans.tolist()
            for moment in MOMENTS
        ][: self.gain.shape[1]]


def sample_size(cases: Cases) -> int:
    """How many cases are worth measuring: fewer if each has very many values."""
    return int(np.clip(2**21 / (cases.n_channels * max(cases.lengths.mean(), 64)), 64, 1000))


def compress(z: np.ndarray) -> np.ndarray:
    """Nearly `z` up to 2, and logarithmic beyond, so that a wild case cannot rule a linear fit."""
    return 2 * np.arcsinh(z / 2)


def _measure(series: Packed, spans: np.ndarray) -> np.ndarray:
    out = np.zeros((len(series), len(series.values), len(spans), len(MOMENTS)), np.float32)
    _moments(series.values, series.bounds, np.require(spans, requirements=["C", "W"]), out)
    out[..., 1] = np.log(np.sqrt(np.abs(out[..., 1])) + np.float32(1e-4))
    return out.reshape(*out.shape[:2], -1)


@partial(bare_kernel, fastmath=True)  # sums in any order, which vectorises
def _moments(values: np.ndarray, bounds: np.ndarray, spans: np.ndarray, out: np.ndarray) -> None:
    """Each span's mean, variance, minimum and maximum. A span with no step keeps its zeros."""
    for channel in range(len(values)):
        for case in range(len(bounds) - 1):
            for k in range(len(spans)):
                lag, part, parts = spans[k, 0], spans[k, 1], spans[k, 2]
                length = bounds[case + 1] - bounds[case] - lag
                start, stop = part * length // parts, -(-(part + 1) * length // parts)
                if length <= 0:
                    continue
                early = values[channel, bounds[case] + start : bounds[case] + stop]
                late = values[channel, bounds[case] + start + lag : bounds[case] + stop + lag]
                total, squares, low, high = 0.0, 0.0, 1e300, -1e300
                for t in range(len(early)):
                    value = np.float64(late[t] - early[t] if lag else late[t])
                    total, squares = total + value, squares + value * value
                    low, high = value if value < low else low, value if value > high else high
                mean, moments = total / len(early), out[case, channel, k]
                moments[0], moments[1] = mean, squares / len(early) - mean * mean
                moments[2], moments[3] = low, high

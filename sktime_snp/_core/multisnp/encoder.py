"""MultiSNP's features: the bank's spike statistics, and then every channel's own statistics."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sktime_snp._core.collection.cases import Cases, Packed, sample_rows
from sktime_snp._core.collection.scaling import Scaler
from sktime_snp._core.collection.statistics import (
    MOMENTS,
    N_STATISTICS,
    ChannelStatistics,
    compress,
    sample_size,
)
from sktime_snp._core.multisnp.bank import Bank, count_groups
from sktime_snp._core.multisnp.kernel import GROUP_FEATURES
from sktime_snp._utils.saving import saved_as

#: The channels' statistics get this fraction of the variance of the features.
VARIANCE_FRACTION = 0.07
#: A linear readout cannot tell 30 from 32 on a channel that also reaches 130. So each channel's
#: first statistics, its `MOMENTS`, are also cut into this many ramps between training quantiles.
RAMPS = 16
#: The least width of a ramp, in the channel's standard deviations.
LEAST_WIDTH = 1e-4
#: Means within this many standard deviations are those of cases that were normalised one by one.
FLAT_LEVELS = 0.05
#: A ramp's height beside a standardised statistic.
RAMP_HEIGHT = 6.0
#: Standardised features are squashed towards this, so that no few of them rule the readout.
LIMIT = 1.25


@saved_as("multisnp-encoder")
@dataclass(frozen=True, eq=False)
class MultiSNPEncoder:
    """The channels' statistics, and then their ramps, replace the bank's last features."""

    bank: Bank
    statistics: ChannelStatistics
    #: The starts, widths and slopes of the ramps, each of shape (channel, moment, ramp).
    ramps: np.ndarray
    n_features: int

    size_parameter: ClassVar[str] = "n_features"
    uses_fisher_weights: ClassVar[bool] = True

    @classmethod
    def fit(
        cls, cases: Cases, scaler: Scaler, n_features: int, rng: np.random.Generator
    ) -> "MultiSNPEncoder":
        n_groups, n_channels = count_groups(n_features), cases.n_channels
        # Up to a quarter of the features, but always each channel's level and variability.
        room = n_groups * GROUP_FEATURES // (4 * n_channels)
        n_ramps = min(room // (2 * len(MOMENTS)), RAMPS)
        n_statistics = int(np.clip(room - n_ramps * len(MOMENTS), 2, N_STATISTICS))
        count = n_statistics + n_ramps * len(MOMENTS)
        spare_groups = count * n_channels // GROUP_FEATURES
        n_groups = max(n_groups, -(-2 * count * n_channels // GROUP_FEATURES))
        bank = Bank.fit(cases, scaler, (n_groups - spare_groups) * GROUP_FEATURES, rng)
        rows = sample_rows(len(cases), sample_size(cases), rng)
        statistics, values = ChannelStatistics.fit(cases, scaler, rows, n_statistics)
        places = np.linspace(0, len(rows) - 1, n_ramps + 1).round().astype(int)
        edges = np.sort(values[:, :, : len(MOMENTS)], axis=0)[places].transpose(1, 2, 0)
        widths = np.diff(edges)
        slopes = RAMP_HEIGHT / (widths + LEAST_WIDTH * statistics.gain[:, : len(MOMENTS), None])
        ramps = np.array([edges[:, :, :-1], widths, slopes])
        return cls(bank, statistics, ramps, n_groups * GROUP_FEATURES)

    @property
    def _n_spiking(self) -> int:
        return self.n_features - self.statistics.gain.size - self.ramps[0].size

    @property
    def n_standalone(self) -> int:
        """The ramps deserve a readout of their own, unless all cases have the same levels."""
        level_ranges = self.ramps[1, :, 0].sum(axis=1) / self.statistics.gain[:, 0]
        return self.ramps[0].size if level_ranges.max() > FLAT_LEVELS else 0

    def chunk_size(self, length: float) -> int:
        return self.bank.chunk_size(length)

    @property
    def squashed(self) -> tuple[int, float]:
        return self._n_spiking, LIMIT

    def feature_gain(self, std: np.ndarray) -> np.ndarray:
        kept = self._n_spiking
        gain = self.bank.feature_gain(np.resize(std[:kept], self.bank.n_features))[:kept]
        variances = np.square(gain * std[:kept])
        variance = max((variances / (1 + 2 * variances / LIMIT**2)).sum(), 1)  # once squashed
        # Not by the statistics' own variance: those that are flat must stay small.
        usual = self.statistics.gain.size + self.ramps[0].size * RAMP_HEIGHT**2 / 6
        scale = np.sqrt(variance * VARIANCE_FRACTION / (1 - VARIANCE_FRACTION) / usual)
        return np.r_[gain, np.full(len(std) - kept, scale, np.float32)]

    def __call__(self, series: Packed, training: bool = False) -> np.ndarray:
        out = self.bank(series)
        if out.shape[1] < self.n_features:
            out = np.pad(out, ((0, 0), (0, self.n_features - out.shape[1])))
        values, (starts, widths, slopes) = self.statistics(series), self.ramps
        ramps = slopes * np.clip(values[:, :, : len(MOMENTS), None] - starts, 0, widths)
        parts = [part.reshape(len(series), -1) for part in (compress(values), ramps)]
        out[:, self._n_spiking :] = np.hstack(parts)
        return out

    def feature_names(self, channels: list[str]) -> list[str]:
        ramps = [f"{moment}_ramp{k}" for moment in MOMENTS for k in range(self.ramps.shape[3])]
        own = [
            f"{c}__{n}"
            for names in (self.statistics.names(), ramps)
            for c in channels
            for n in names
        ]
        return self.bank.feature_names(channels)[: self._n_spiking] + own

"""MultiSNP's features: the bank's spike statistics, and then every channel's own statistics."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sktime_snp._core.collection.cases import Cases, Packed, sample_rows
from sktime_snp._core.collection.scaling import Scaler
from sktime_snp._core.collection.statistics import (
    N_STATISTICS,
    ChannelStatistics,
    compress,
    sample_size,
)
from sktime_snp._core.multisnp.bank import Bank, count_groups
from sktime_snp._core.multisnp.kernel import GROUP_FEATURES
from sktime_snp._utils.saving import saved_as

#: The channels' statistics get this fraction of the variance of the features.
VARIANCE_FRACTION = 0.15


@saved_as("multisnp-encoder")
@dataclass(frozen=True, eq=False)
class MultiSNPEncoder:
    """The channels' statistics take the place of the bank's last features."""

    bank: Bank
    statistics: ChannelStatistics
    n_features: int

    size_parameter: ClassVar[str] = "n_features"
    uses_fisher_weights: ClassVar[bool] = True

    @classmethod
    def fit(
        cls, cases: Cases, scaler: Scaler, n_features: int, rng: np.random.Generator
    ) -> "MultiSNPEncoder":
        n_groups, n_channels = count_groups(n_features), cases.n_channels
        # Up to a quarter of the features, but always each channel's level and variability.
        count = int(np.clip(n_groups * GROUP_FEATURES // (4 * n_channels), 2, N_STATISTICS))
        spare_groups = count * n_channels // GROUP_FEATURES
        n_groups = max(n_groups, -(-2 * count * n_channels // GROUP_FEATURES))
        bank = Bank.fit(cases, scaler, (n_groups - spare_groups) * GROUP_FEATURES, rng)
        rows = sample_rows(len(cases), sample_size(cases), rng)
        statistics = ChannelStatistics.fit(cases, scaler, rows, count)[0]
        return cls(bank, statistics, n_groups * GROUP_FEATURES)

    @property
    def _n_spiking(self) -> int:
        return self.n_features - self.statistics.gain.size

    def chunk_size(self, length: float) -> int:
        return self.bank.chunk_size(length)

    def feature_gain(self, std: np.ndarray) -> np.ndarray:
        kept, n_statistics = self._n_spiking, self.statistics.gain.size
        gain = self.bank.feature_gain(np.resize(std[:kept], self.bank.n_features))[:kept]
        # The statistics are standardised already, so each has a variance of about 1.
        variance = max(np.square(gain * std[:kept]).sum(), 1)
        variance *= VARIANCE_FRACTION / (1 - VARIANCE_FRACTION) / n_statistics
        return np.r_[gain, np.full(n_statistics, np.sqrt(variance), np.float32)]

    def __call__(self, series: Packed, training: bool = False) -> np.ndarray:
        out = self.bank(series)
        if out.shape[1] < self.n_features:
            out = np.pad(out, ((0, 0), (0, self.n_features - out.shape[1])))
        out[:, self._n_spiking :] = compress(self.statistics(series)).reshape(len(series), -1)
        return out

    def feature_names(self, channels: list[str]) -> list[str]:
        own = [f"{channel}__{name}" for channel in channels for name in self.statistics.names()]
        return self.bank.feature_names(channels)[: self._n_spiking] + own

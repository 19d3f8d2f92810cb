"""What effects are fitted to: one column, on the scale of a link."""

from dataclasses import dataclass, replace

import numpy as np

from sktime_snp._core.forecast.covariates.anomalies import anomalies
from sktime_snp._core.forecast.covariates.effects import MULTIPLICATIVE, RELATIVE
from sktime_snp._core.forecast.covariates.regression import huber_weights
from sktime_snp._core.forecast.covariates.windows import Windows

#: The logarithm is taken of y plus this fraction of its typical size.
LOG_OFFSET = 0.1


@dataclass(frozen=True, eq=False)
class Target:
    """One column on the scale of a link, and how far each of its rows is trusted."""

    windows: Windows
    horizon: int
    units: np.ndarray  # (windows,)
    values: np.ndarray  # NaN where there is nothing to learn
    trust: np.ndarray

    @classmethod
    def of(cls, windows: Windows, link: str, horizon: int) -> "Target":
        y, window = windows.y, windows.window
        is_known = ~np.isnan(y)
        units = LOG_OFFSET * windows.typical_size(y)
        with np.errstate(divide="ignore", invalid="ignore"):
            z = np.log(y.clip(0) + units[window]) if link == MULTIPLICATIVE else y
            z = z - windows.quantile(z, 0.5)[window]
            spreads = windows.typical_size(z)
            if link != MULTIPLICATIVE:
                units = spreads if link == RELATIVE else np.ones(len(spreads))
                z = z / units[window]
        is_known &= spreads[window] > 0
        return cls(windows, horizon, units, np.where(is_known, z, np.nan), is_known * 1.0)

    def filter(self, values: np.ndarray) -> np.ndarray:
        return anomalies(values, self.trust, self.windows, self.horizon)

    def anomaly(self, effect: np.ndarray | float = 0.0) -> np.ndarray:
        rest = self.filter(np.nan_to_num(self.values - effect).clip(-1e15, 1e15)[:, None])[:, 0]
        return np.where(self.trust > 0, rest, np.nan)

    def noise(self, residuals: np.ndarray) -> np.ndarray:
        """Return the typical size of the residuals in each row's series."""
        least = 1e-4 * self.windows.typical_size(self.values) + 1e-30
        return np.maximum(self.windows.typical_size(residuals), least)[self.windows.window]

    def root_weights(self, residuals: np.ndarray) -> np.ndarray:
        """Return the factors that turn least squares into a step towards Huber's loss."""
        noise = self.noise(residuals)
        return (np.sqrt(huber_weights(residuals / noise)) / noise).astype(np.float32)

    def reweighted(self, residuals: np.ndarray) -> "Target":
        return replace(self, trust=huber_weights(residuals / self.noise(residuals) / 3))

"""What effects are fitted to: the anomalies of one column, on the scale of a link.

An anomaly is a value less its local level and season. Effects are fitted between the anomalies of
y and those of the terms, so a covariate gets no credit for what the base forecast follows anyway.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sktime_snp._core.forecast.covariates.effects import ABSOLUTE, MULTIPLICATIVE, Link
from sktime_snp._core.forecast.covariates.regression import huber_weights
from sktime_snp._core.forecast.covariates.windows import Windows
from sktime_snp._utils.compiled import kernel

#: Before a logarithm, y is raised to this fraction of its typical size.
LOG_FLOOR = 0.1
#: The time constants of a level, in horizons, and of a season, in cycles.
LEVEL_HORIZONS, SEASON_CYCLES = 2, 6
#: Some of a season stays, so that a covariate which has always been periodic can be learned.
MOST_REMOVED = 0.97
#: Added to a decaying sum, since subnormal numbers and their products are slow.
_NORMAL = np.float32(1e-12)


@dataclass(frozen=True, eq=False)
class Target:
    windows: Windows
    horizon: int
    units: np.ndarray  # (windows,)
    values: np.ndarray  # NaN where there is nothing to learn
    trust: np.ndarray  # each row's weight in its neighbours' level and season
    #: The fractions of the short and the long season that are removed.
    seasons: tuple[float, ...] = ()

    @classmethod
    def of(cls, windows: Windows, link: Link, horizon: int) -> "Target":
        y, window = windows.y, windows.window
        with np.errstate(divide="ignore", invalid="ignore"):
            if link.name == MULTIPLICATIVE:
                units = LOG_FLOOR * windows.typical_size(y)
                y = np.log(np.maximum(y / units[window], 1))
            y = y - windows.quantile(y, 0.5)[window]
            spreads = windows.typical_size(y)
            if link.name != MULTIPLICATIVE:
                # A series far smaller than the others cannot have their absolute effects.
                absolute = np.minimum(link.unit, 3 * windows.typical_size(windows.y))
                units = absolute if link.name == ABSOLUTE else spreads
                y = y / units[window]
        values = np.where(spreads[window] > 0, y, np.nan)
        return cls(windows, horizon, units, values, ~np.isnan(values) * 1.0)._with_seasons()

    def filter(self, values: np.ndarray) -> np.ndarray:
        """Return the anomalies of (rows, columns), in single precision."""
        out, windows = np.array(values, np.float32, order="C"), self.windows
        decay = 1 - 1 / max(LEVEL_HORIZONS * self.horizon, 4)
        _subtract_level(out, self.trust, windows.starts, decay)
        for periods, fraction in zip(self._periods, self.seasons, strict=False):
            if fraction:
                decay = 1 - 1 / SEASON_CYCLES
                _subtract_season(out, self.trust, windows.starts, periods, decay, fraction)
        # What is left of a constant is rounding, in which a regression could find a vast slope.
        out *= np.abs(out) > 1e-5 * np.abs(values) + 1e-9
        return out

    def anomaly(self, effect: np.ndarray | float = 0.0) -> np.ndarray:
        """Return the anomalies of the values less an `effect`, with NaN where there are none."""
        rest = self.filter(np.nan_to_num(self.values - effect).clip(-1e15, 1e15)[:, None])[:, 0]
        return np.where(self._is_usable, rest, np.nan)

    def noise(self, residuals: np.ndarray) -> np.ndarray:
        """Return the typical size of the residuals in each row's series."""
        return np.maximum(self.windows.typical_size(residuals), 1e-4)[self.windows.window]

    def root_weights(self, residuals: np.ndarray) -> np.ndarray:
        """Return the factors that turn least squares into a step towards Huber's loss."""
        noise = self.noise(residuals)
        return (np.sqrt(huber_weights(residuals / noise)) / noise).astype(np.float32)

    def reweighted(self, residuals: np.ndarray) -> "Target":
        """Trust outliers less, so that they do not spread to their neighbours."""
        trust = huber_weights(np.nan_to_num(residuals) / self.noise(residuals) / 3)
        return replace(self, trust=trust * (self.trust > 0))

    @cached_property
    def _periods(self) -> np.ndarray:
        """The short and the long period of each window, or 0 for none."""
        short, long = self.windows.periods.T
        return np.array([short * (short > 1), long * (long > short)])

    @cached_property
    def _is_usable(self) -> np.ndarray:
        """A strong season's first cycle has no anomalies, as nothing before it gives the season."""
        windows, is_usable = self.windows, self.trust > 0
        place = np.arange(len(is_usable)) - windows.first
        for periods, fraction in zip(self._periods, self.seasons, strict=False):
            has_later_rows = windows.end - windows.begin >= 1.25 * periods
            is_usable &= place >= (periods * has_later_rows * (fraction > 0.5))[windows.window]
        return is_usable

    def _with_seasons(self) -> "Target":
        """Remove each season by the slope of the anomalies on its estimate."""
        target = self
        for _ in range(2):
            before = target.anomaly()
            season = before - replace(target, seasons=(*target.seasons, 1.0)).anomaly()
            noise = self.noise(before)
            before, season = (np.nan_to_num(a / noise).clip(-4, 4) for a in (before, season))
            slope = before @ season / (season @ season + 4)
            target = replace(target, seasons=(*target.seasons, np.clip(slope, 0, MOST_REMOVED)))
        return target


@kernel
def _subtract_level(
    values: np.ndarray, weights: np.ndarray, starts: np.ndarray, decay: float
) -> None:
    """Subtract from row t the mean of the other rows t + k, weighted by ``decay ** |k|``."""
    n_columns, rate = values.shape[1], np.float32(decay)
    later, later_weight = np.empty_like(values), np.empty(len(values))
    for i in range(len(starts) - 1):
        total, weight = np.zeros(n_columns, np.float32), 0.0
        for t in range(starts[i + 1] - 1, starts[i] - 1, -1):
            later_weight[t], own = weight, np.float32(weights[t])
            for j in range(n_columns):
                later[t, j] = total[j]
                total[j] = rate * total[j] + own * values[t, j] + _NORMAL
            weight = decay * weight + float(own)
        total, weight = np.zeros(n_columns, np.float32), 0.0
        for t in range(starts[i], starts[i + 1]):
            own, gain = np.float32(weights[t]), np.float32(1 / max(weight + later_weight[t], 1e-6))
            for j in range(n_columns):
                value = values[t, j]
                values[t, j] = value - gain * (total[j] + later[t, j])
                total[j] = rate * total[j] + own * value + _NORMAL
            weight = decay * weight + float(own)


@kernel
def _subtract_season(
    values: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    periods: np.ndarray,
    decay: float,
    fraction: float,
) -> None:
    """Subtract a `fraction` of the mean of the rows k cycles before, weighted by ``decay ** k``.

    Later cycles are not used: with few cycles, held-out rows would mirror the training rows.
    """
    n_columns, rate = values.shape[1], np.float32(decay)
    for i, period in enumerate(periods):
        for first in range(starts[i], min(starts[i] + period, starts[i + 1])):
            total, weight = np.zeros(n_columns, np.float32), 0.0
            for t in range(first, starts[i + 1], period):
                own, gain = np.float32(weights[t]), np.float32(fraction / max(weight, 1e-6))
                for j in range(n_columns):
                    value = values[t, j]
                    values[t, j] = value - gain * total[j]
                    total[j] = rate * total[j] + own * value
                weight = decay * weight + float(own)

"""From a panel to the standardised windows that experts read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sktime_snp._core.forecast.experts.tracks import PaddedTracks
from sktime_snp._core.forecast.experts.windows import Origins, Windows
from sktime_snp._core.forecast.panel import Panel
from sktime_snp._utils.saving import saved_as

MOST_FEATURES = 64


@saved_as("expert-covariates")
@dataclass(frozen=True, eq=False)
class CovariateScales:
    """Turns covariates into standardised features: a number, or whether a category is present."""

    source: np.ndarray  # each feature's covariate
    category: np.ndarray  # its code there, or -1 for a number
    centre: np.ndarray
    scale: np.ndarray
    n_covariates: int
    limit: float = 6.0

    @classmethod
    def measure(cls, panel: Panel, rows: np.ndarray) -> "CovariateScales | None":
        """Measure some `rows` of covariates. Those known only for the past are left out."""
        pairs = [
            (j, code)
            for j, count in enumerate(panel.n_categories)
            for code in (range(count) if count else [-1])
            if not (panel.past_only and panel.past_only[j])
        ]
        if not pairs or not len(rows):
            return None
        source, category = np.array(pairs[:MOST_FEATURES]).T
        table = pd.DataFrame(_expand(rows, source, category))
        table = table.clip(table.quantile(0.005), table.quantile(0.995), axis=1)
        # A feature that never varied has no known effect, whatever it does later.
        scale = table.std(ddof=0).where(table.max() > table.min(), np.inf)
        return cls(
            source, category, table.mean().fillna(0.0).to_numpy(), scale.to_numpy(), rows.shape[1]
        )

    def read(self, panel: Panel, series: int) -> np.ndarray:
        if panel.covariates is None or len(panel.n_categories) != self.n_covariates:
            raise ValueError(
                f"X has {len(panel.n_categories)} columns, but the model was trained with "
                f"{self.n_covariates}."
            )
        return panel.covariates[series]

    def features(self, x: np.ndarray, length: int) -> np.ndarray:
        """Return `length` rows, with each gap holding the value before it."""
        padded = np.full((length + 1, len(self.source)), np.nan)
        padded[0] = 0.0
        features = _expand(x[:length], self.source, self.category)
        padded[1 : len(features) + 1] = (features - self.centre) / self.scale
        rows = np.where(np.isnan(padded), 0, np.arange(length + 1)[:, None])
        filled = np.take_along_axis(padded, np.maximum.accumulate(rows), axis=0)[1:]
        return np.clip(filled, -self.limit, self.limit)


def _expand(x: np.ndarray, source: np.ndarray, category: np.ndarray) -> np.ndarray:
    values = x[:, source]
    return np.where((category < 0) | np.isnan(values), values, values == category)


@saved_as("expert-inputs")
@dataclass(frozen=True, eq=False)
class ExpertInputs:
    """The scale of each track, and the sizes of what an expert reads and forecasts.

    An expert knows only the range that it was trained in. A value far outside it is a gap to the
    experts, and a forecast from such a value is left to the bank.
    """

    ranges: np.ndarray  # (series, 4, columns): the centre, the scale, the lowest and the highest
    covariates: CovariateScales | None
    horizon: int
    window_length: int
    period: int  # of the seasonal profile
    #: A tail of the history begins at a multiple of this, so that nearby origins share it.
    span: int = 1024

    def with_series(self, series: Sequence[np.ndarray], n_kept: int) -> "ExpertInputs":
        """Measure these series, to follow the first `n_kept`."""
        measured = np.array([_measure(y[-65_536:]) for y in series])
        return replace(self, ranges=np.concatenate([self.ranges[:n_kept], measured]))

    def windows(
        self, panel: Panel, series_index: np.ndarray, begins: np.ndarray, ends: np.ndarray
    ) -> Windows:
        """Lay out these stretches of these series."""
        series, exog = [], []
        for i, begin, end in zip(
            series_index.tolist(), begins.tolist(), ends.tolist(), strict=True
        ):
            y, (centre, scale, low, high) = panel.series[i][begin:end], self.ranges[i]
            series.append(np.where((low <= y) & (y <= high), (y - centre) / scale, np.nan))
            if self.covariates:
                exog.append(
                    self.covariates.features(
                        self.covariates.read(panel, i)[begin:], len(y) + self.horizon
                    )
                )
        return Windows.over(PaddedTracks.of(series, self.horizon, exog or None), self.window_length)

    def origins(self, panel: Panel, series_index: np.ndarray, n_observed: np.ndarray) -> Origins:
        """Return these origins' problems, from a bounded tail of each history."""
        tail = max(self.window_length, 64 * self.period, self.span)
        begins = np.maximum(n_observed - tail, 0) // self.span * self.span
        stretches, place = np.unique(np.c_[series_index, begins], axis=0, return_inverse=True)
        ends = np.zeros(len(stretches), int)
        np.maximum.at(ends, place, n_observed)
        windows = self.windows(panel, stretches[:, 0], stretches[:, 1], ends)
        rows = windows.tracks.rows_at(place, n_observed - begins)
        return Origins(windows, rows, windows.tracks.lengths)

    def in_units(
        self, forecasts: np.ndarray, origins: Origins, series_index: np.ndarray
    ) -> np.ndarray:
        """Turn an expert's (origins * columns, steps) into (origins, steps, columns)."""
        tracks = origins.windows.tracks
        is_known = ~np.isnan(tracks.values[origins.rows, None]) & (origins.volatility > 0)
        forecasts = np.where(is_known, forecasts, np.nan).reshape(
            len(series_index), tracks.n_columns, -1
        )
        centre, scale, low, high = self.ranges[series_index, :, None].swapaxes(0, 1)
        return np.clip(centre + scale * forecasts.swapaxes(1, 2), low, high)


def _measure(y: np.ndarray) -> np.ndarray:
    """The range is the one that several values reach, and as much again on each side."""
    ordered, counts = np.sort(y, axis=0), np.maximum((~np.isnan(y)).sum(0), 1)
    spare = np.minimum(counts // 24, 2 + counts // 200)
    low, centre, high = np.take_along_axis(
        ordered, np.array([spare, counts // 2, counts - 1 - spare]), 0
    )
    extent = np.where(high > low, high - low, 1.0)
    unit = np.nan_to_num((np.clip(y, low, high) - centre) / extent)
    std = np.sqrt(np.maximum((unit**2).sum(0) / counts - (unit.sum(0) / counts) ** 2, 0))
    return np.array([centre, extent * np.where(std > 0, std, 1.0), 2 * low - high, 2 * high - low])

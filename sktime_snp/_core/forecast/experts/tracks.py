"""Standardised series, laid end to end with room for their futures.

A *row* is a position in the flat arrays, and stands for the forecast made once the value there has
been observed. Whatever is stored for a row depends on no later value.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sktime_snp._utils.compiled import kernel


@dataclass(frozen=True)
class PaddedTracks:
    """Every column of every series, each followed by `horizon` empty places."""

    values: np.ndarray  # NaN where unknown
    volatility: np.ndarray  # the recent size of a step; 0 until the track has moved
    std: np.ndarray  # of the history
    slope: np.ndarray  # of the least-squares line through the history
    starts: np.ndarray  # the first row of each track, and then the number of rows
    firsts: np.ndarray  # the first row of each track that has a value
    lengths: np.ndarray
    exog: Sequence[np.ndarray] | None  # for each series, (length + horizon, features)
    n_columns: int
    horizon: int

    @classmethod
    def of(
        cls, series: Sequence[np.ndarray], horizon: int, exog: Sequence[np.ndarray] | None = None
    ) -> "PaddedTracks":
        n_columns = series[0].shape[1]
        lengths = np.repeat([len(y) for y in series], n_columns)
        starts = np.concatenate([[0], np.cumsum(lengths + horizon)])
        values = np.full(starts[-1], np.nan)
        for i, y in enumerate(series):
            block = values[starts[i * n_columns] : starts[(i + 1) * n_columns]]
            block.reshape(n_columns, -1)[:, : len(y)] = y.T
        volatility, std, slope, firsts = _running_statistics(values, starts)
        return cls(
            values, volatility, std, slope, starts, firsts, lengths, exog, n_columns, horizon
        )

    def rows_at(self, series_index: np.ndarray, n_observed: np.ndarray) -> np.ndarray:
        """Return the rows of these origins, with each one's columns together."""
        track = series_index[:, None] * self.n_columns + np.arange(self.n_columns)
        return (self.starts[track] + n_observed[:, None] - 1).ravel()

    def track_of(self, rows: np.ndarray) -> np.ndarray:
        """Return the track in which each row lies."""
        return np.searchsorted(self.starts, rows, side="right") - 1

    def rows_between(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """Return the usable rows that have seen from `low` to `high - 1` steps."""
        counts = np.maximum(high - low, 0)
        offsets = self.starts[:-1] + low - 1 - (np.cumsum(counts) - counts)
        rows = np.arange(counts.sum()) + np.repeat(offsets, counts)
        return rows[self.volatility[rows] > 0]


@kernel
def _running_statistics(
    values: np.ndarray, starts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    volatility, std, slope = np.zeros(len(values)), np.zeros(len(values)), np.zeros(len(values))
    firsts = starts[1:].copy()
    for track in range(len(firsts)):
        count = 0
        last = recent = overall = mean_t = mean_y = sum_tt = sum_ty = sum_yy = 0.0
        for row in range(starts[track], starts[track + 1]):
            y, t = values[row], row - starts[track]
            if not np.isnan(y):
                if count == 0:
                    firsts[track] = row
                else:
                    step = abs(y - last)
                    memory = min(1 + 0.25 * (count - 1), 200.0)
                    recent += (step - recent) / memory
                    overall += (step - overall) / count
                count, last = count + 1, y
                lead, rise = t - mean_t, y - mean_y
                mean_t += lead / count
                mean_y += rise / count
                sum_tt += lead * (t - mean_t)
                sum_ty += lead * (y - mean_y)
                sum_yy += rise * (y - mean_y)
            if overall > 1e-6:  # anything less is the residue of a constant
                # The overall part keeps a quiet spell from closing the intervals.
                volatility[row] = 0.75 * recent + 0.25 * overall
                std[row] = np.sqrt(sum_yy / count)
                slope[row] = sum_ty / sum_tt
    return volatility, std, slope, firsts

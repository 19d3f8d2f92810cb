"""What a correction reads: how y, the effects and the inputs differ from their recent values."""

from typing import NamedTuple

import numpy as np

from sktime_snp._core.forecast.covariates.windows import Windows

#: The cycle of a series without a season, in steps, and the cycles in a seasonal mean.
DEFAULT_CYCLE, N_CYCLES = 4, 7
N_PAST_LAGS = 16


class Queries(NamedTuple):
    """Forecasts of one column, one in each place."""

    windows: Windows
    window: np.ndarray
    origin: np.ndarray  # the place in the windows of the last row that may be read
    step: np.ndarray

    @property
    def target(self) -> np.ndarray:
        return self.origin + self.step

    def take(self, index: np.ndarray | slice) -> "Queries":
        return Queries(self.windows, self.window[index], self.origin[index], self.step[index])

    def references(self, values: np.ndarray) -> np.ndarray:
        """Return (queries, references) from a value for each row, reading none past the origin.

        They are the value at the origin; at the target's phase in the last short cycle, the one
        before, and the last long cycle; the mean at that phase; and the means of the last short
        cycle, the one before, and the last `N_CYCLES`. A mean leaves out NaN.
        """
        first, origin = self.windows.starts[self.window], self.origin
        short, long = _cycles(self.windows.periods[self.window])
        is_known, known = ~np.isnan(values), np.nan_to_num(values)
        totals, counts = (np.cumsum(each, dtype=float) for each in (known, is_known))

        def at(table: np.ndarray, place: np.ndarray) -> np.ndarray:
            return table.take(np.maximum(place, first))

        def mean(begin: np.ndarray, end: np.ndarray) -> np.ndarray:
            return (at(totals, end) - at(totals, begin)) / (at(counts, end) - at(counts, begin))

        phase = origin - (-self.step) % short
        places = [phase - k * short for k in range(N_CYCLES)]
        with np.errstate(invalid="ignore", divide="ignore"):
            columns = [
                at(values, origin),
                at(values, places[0]),
                at(values, places[1]),
                at(values, origin - (-self.step) % long),
                sum(at(known, p) for p in places) / sum(at(is_known, p) for p in places),
                mean(origin - short, origin),
                mean(origin - 2 * short, origin - short),
                mean(origin - N_CYCLES * short, origin),
            ]
        return np.array(columns).T

    def leads(self, values: np.ndarray) -> np.ndarray:
        """Return (queries, lags): the values 1, 2, ... rows before the target, if known."""
        places = self.target[:, None] - np.arange(1, N_PAST_LAGS + 1)
        is_known = (places <= self.origin[:, None]) & (
            places >= self.windows.starts[self.window, None]
        )
        return np.where(is_known, values[places * is_known], np.nan)


def reach(periods: np.ndarray) -> np.ndarray:
    """Return how many rows before an origin the comparisons read."""
    short, long = _cycles(periods)
    return np.maximum(N_CYCLES * short, long) + N_PAST_LAGS


def _cycles(periods: np.ndarray) -> np.ndarray:
    return np.moveaxis(np.where(periods > 1, periods, DEFAULT_CYCLE), -1, 0)

"""The part of a panel that the covariate stage learns from, which bounds the time of a fit."""

from dataclasses import dataclass, replace

import numpy as np

from sktime_snp._core.forecast.covariates.encoding import Encoder
from sktime_snp._core.forecast.covariates.windows import Windows
from sktime_snp._core.forecast.panel import Panel

#: A sample has at most so many rows, and fewer as X or y get wide, down to `FEWEST_ROWS`.
MOST_ROWS, MOST_CELLS, FEWEST_ROWS = 24_000, 2**21, 4096
#: Each series in it gives at least so many of its last rows, if it has them.
ROWS_A_SERIES = 1024
STEPS_AN_ORIGIN = 2
#: A launch has at least so many rows before it, and after it.
LAUNCH_ROWS = 8


def tails(
    panel: Panel, periods: np.ndarray, column: int, index: np.ndarray, length: int
) -> Windows:
    """Return the last `length` rows of some series."""
    end = panel.lengths[index]
    return Windows(panel, column, index, (end - length).clip(0), end, periods[index, column])


def since_launch(windows: Windows, encoder: Encoder) -> Windows:
    """Leave out leading zeros, in which no input could have an effect.

    They stay if y is non-zero only while some input is active, as they are then the evidence.
    """
    is_nonzero = np.abs(windows.y) > 0
    is_before = windows.running_sums(is_nonzero) == 0
    n_before, is_zero = windows.sums(is_before).astype(int), windows.y == 0
    n_zeros = windows.sums(is_before & is_zero)
    is_late = np.minimum(n_zeros, windows.end - windows.begin - n_before) >= LAUNCH_ROWS
    if not is_late.any():
        return windows
    recurs, n_nonzero = windows.sums(is_zero) > n_zeros, windows.sums(is_nonzero)
    for is_active in windows.inputs(encoder).T != 0:
        was_idle = windows.sums(is_active & is_before) == 0
        is_late &= ~(recurs & was_idle & (windows.sums(is_active & is_nonzero) > 0.9 * n_nonzero))
    return replace(windows, begin=windows.begin + n_before * is_late)


@dataclass(frozen=True, eq=False)
class Sample:
    """The last `length` rows of the series `index`."""

    panel: Panel
    periods: np.ndarray
    horizon: int
    index: np.ndarray
    length: int
    rng: np.random.Generator

    @classmethod
    def draw(
        cls, panel: Panel, periods: np.ndarray, horizon: int, rng: np.random.Generator
    ) -> "Sample":
        lengths, n_inputs = panel.lengths, np.maximum(panel.n_categories, 1).sum()
        n_rows = min(MOST_ROWS, MOST_CELLS // n_inputs) // max(panel.n_columns // 4, 1)
        n_rows = max(n_rows, FEWEST_ROWS)
        order = rng.permutation(np.flatnonzero(lengths))
        length = max(n_rows // len(order), ROWS_A_SERIES)
        n_series = np.searchsorted(np.minimum(lengths[order], length).cumsum(), n_rows) + 1
        return cls(panel, periods, horizon, np.sort(order[:n_series]), int(length), rng)

    @property
    def x(self) -> np.ndarray:
        return self.windows(0).x(np.arange(len(self.panel.n_categories)))

    def windows(self, column: int) -> Windows:
        return tails(self.panel, self.periods, column, self.index, self.length)

    def forecasts(self, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Draw series, origins and a table of steps, for about `count` forecasts in all columns."""
        windows, n_steps = self.windows(0), min(self.horizon, STEPS_AN_ORIGIN)
        window = windows.window
        n_later = windows.starts[1:][window] - np.arange(len(window))
        n_observed = windows.end[window] - n_later
        # The first forecasts of a series are unlike the later ones.
        earliest = np.minimum(0.3 * windows.end, 2 * windows.periods[:, 1] + 20)
        n_origins = max(count // self.panel.n_columns, 2000) // n_steps
        rows = np.flatnonzero(n_observed >= earliest[window])
        rows = np.sort(self.rng.permutation(rows)[:n_origins])
        fractions = (np.arange(n_steps) + self.rng.random((len(rows), 1))) / n_steps
        table = 1 + (fractions * np.minimum(self.horizon, n_later[rows, None])).astype(int)
        return self.index[window[rows]], n_observed[rows], table

"""What an sktime forecaster has seen: pandas data as arrays on one grid of times."""

import copy
from collections.abc import Iterator

import numpy as np
import pandas as pd

from sktime_snp._adapters.pandas.calendars import SPARSEST, TimeGrid
from sktime_snp._adapters.pandas.exogenous import Encoding, encode
from sktime_snp._models.forecast.input_checks import MAX_STEPS, check_not_infinite, check_values
from sktime_snp._utils.saving import saved_as


@saved_as("forecast-history")
class History:
    """Series and their exogenous data. It never changes: `merged` returns another."""

    def __init__(self, y: pd.DataFrame, encoding: Encoding | None):
        """Start an empty history for data shaped like `y`."""
        if y.empty:
            raise ValueError("y is empty.")
        times = y.index
        if isinstance(times, pd.MultiIndex):
            times = _times_of_panel(times)
        self.grid = TimeGrid(times)
        self.level_names, self.columns, self.encoding = list(y.index.names), y.columns, encoding
        self.numbers: dict[tuple, int] = {}  # of the series, by their keys
        self.offsets: list[int] = []  # the grid position at which each series begins
        self.seen: list[int] = []  # how many steps of each series lie before its next forecast
        self.series: list[np.ndarray] = []
        self.rows_of_X: list[np.ndarray] = []  # with a last column that is 1 in each row given

    @property
    def exog(self) -> list[np.ndarray] | None:
        return None if self.encoding is None else [x[:, :-1] for x in self.rows_of_X]

    @property
    def last_positions(self) -> np.ndarray:
        return np.add(self.offsets, self.seen) - 1

    def merged(self, y: pd.DataFrame | None, X: pd.DataFrame | None) -> "History":
        """Return the history with these rows written over it. Each series ends where `y` does."""
        merged = copy.copy(self)
        for name in ("numbers", "offsets", "seen", "series", "rows_of_X"):
            setattr(merged, name, getattr(self, name).copy())
        written = [] if y is None else merged._write_y(y)
        if self.encoding is not None:
            if X is not None:
                merged._write_X(X, self.encoding)
            for number, steps in written:
                merged.require_X(number, steps)
        return merged

    def require_X(self, number: int, steps: np.ndarray) -> None:
        """Refuse to go on unless X has a row for each of these steps of one series."""
        given = np.append(self.rows_of_X[number][:, -1] == 1, False)
        lacking = steps[~given[np.minimum(steps, len(given) - 1)]]
        if len(lacking):
            time = self.grid.times(lacking[:1] + self.offsets[number])[0]
            raise ValueError(
                f"The model uses X, but X has no row for {time} of "
                f"{_name(list(self.numbers)[number])}."
            )

    def locate(self, index: pd.Index) -> tuple[np.ndarray, np.ndarray]:
        """Return the series' number and the grid position of each row of an index."""
        numbers = np.empty(len(index), int)
        for key, rows in self._groups(index):
            if key not in self.numbers:
                raise ValueError(f"The model has not seen {_name(key)}. Pass its start to update.")
            numbers[rows] = self.numbers[key]
        return numbers, self.grid.positions(index.get_level_values(-1))

    def index(self, numbers: np.ndarray, positions: np.ndarray) -> pd.Index:
        """Return the index whose rows are these series at these grid positions."""
        times = self.grid.times(positions)
        if len(self.level_names) == 1:
            return times
        keys = pd.MultiIndex.from_tuples(list(self.numbers))[numbers]
        levels = [keys.get_level_values(level) for level in range(keys.nlevels)]
        return pd.MultiIndex.from_arrays([*levels, times], names=self.level_names)

    def _groups(self, index: pd.Index) -> Iterator[tuple[tuple, np.ndarray]]:
        """Yield each series' key and rows, in order of appearance."""
        if index.nlevels != len(self.level_names):
            raise ValueError(
                f"The index has {index.nlevels} levels, but the model was fitted on "
                f"{len(self.level_names)}."
            )
        if index.nlevels == 1:
            yield (), np.arange(len(index))
            return
        grouped = pd.Series(0, index).groupby(level=list(range(index.nlevels - 1)), observed=True)
        for key, rows in sorted(grouped.indices.items(), key=lambda group: group[1][0]):
            yield key if isinstance(key, tuple) else (key,), rows

    def _write_y(self, y: pd.DataFrame) -> list[tuple[int, np.ndarray]]:
        """Write `y`, and return each of its series' number and observed steps."""
        values = self._in_fitted_order(y).to_numpy(float, na_value=np.nan)
        positions = self.grid.positions(y.index.get_level_values(-1))
        written = []
        for key, rows in self._groups(y.index):
            is_new = key not in self.numbers
            (check_values if is_new else check_not_infinite)(values[rows], _name(key), self.columns)
            if is_new:
                self.numbers[key] = len(self.series)
                self.offsets.append(int(positions[rows].min()))
                self.seen.append(0)
                self.series.append(np.empty((0, y.shape[1])))
                self.rows_of_X.append(np.empty((0, 1)))
            number = self.numbers[key]
            steps = positions[rows] - self.offsets[number]
            self._check_steps(key, steps, y.index, rows)
            self.series[number] = _overwrite(self.series[number], steps, values[rows])
            self.seen[number] = int(steps.max()) + 1
            written.append((number, steps[~np.isnan(values[rows]).all(1)]))
        return written

    def _check_steps(
        self, key: tuple, steps: np.ndarray, index: pd.Index, rows: np.ndarray
    ) -> None:
        number = self.numbers[key]
        reach = SPARSEST * (len(self.series[number]) + len(steps)) + MAX_STEPS
        for is_bad, problem in (
            ((steps < 0) | (self.offsets[number] < 0), "lies before the start of the fitted data"),
            (steps > reach, "lies too far beyond the rest of the series"),
            (np.append(False, np.diff(steps) == 0), "is repeated"),
        ):
            if is_bad.any():
                raise ValueError(f"The row {index[rows[is_bad.argmax()]]} of y {problem}.")

    def _write_X(self, X: pd.DataFrame, encoding: Encoding) -> None:
        values = np.column_stack([encode(X, encoding), np.ones(len(X))])
        positions, on_grid = self.grid.locate(X.index.get_level_values(-1))
        for key, rows in self._groups(X.index):
            if (number := self.numbers.get(key)) is not None:
                check_not_infinite(values[rows], f"X for {_name(key)}")
                steps = positions[rows] - self.offsets[number]
                used = on_grid[rows] & (steps >= 0) & (steps < len(self.series[number]) + MAX_STEPS)
                self.rows_of_X[number] = _overwrite(
                    self.rows_of_X[number], steps[used], values[rows[used]]
                )

    def _in_fitted_order(self, y: pd.DataFrame) -> pd.DataFrame:
        if y.columns.equals(self.columns) or y.shape[1] == len(self.columns) == 1:
            return y
        if set(y.columns) != set(self.columns):
            raise ValueError(
                f"y has the {y.shape[1]} columns {list(y.columns)}, but the model was fitted on "
                f"the {len(self.columns)} columns {list(self.columns)}."
            )
        return y[self.columns]


def _times_of_panel(index: pd.MultiIndex) -> pd.Index:
    """Return the distinct times in order, with the holidays that slicing a panel forgets."""
    times = index.unique(level=-1).sort_values()
    calendar = getattr(index.levels[-1], "freq", None)
    if isinstance(times, pd.DatetimeIndex) and isinstance(calendar, pd.offsets.CustomBusinessDay):
        return pd.date_range(times[0], times[-1], freq=calendar, name=times.name, unit=times.unit)
    return times


def _name(key: tuple) -> str:
    return f"series {', '.join(map(str, key))} of y" if key else "y"


def _overwrite(old: np.ndarray, steps: np.ndarray, values: np.ndarray) -> np.ndarray:
    new = np.full((max(len(old), steps.max(initial=-1) + 1), values.shape[1]), np.nan)
    new[: len(old)] = old
    new[steps] = values
    return new

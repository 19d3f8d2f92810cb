"""What a forecaster has seen: pandas data as arrays, each series on its calendar."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sktime_snp._adapters.pandas import format_1
from sktime_snp._adapters.pandas.calendars.axis import TimeAxis
from sktime_snp._adapters.pandas.calendars.calendar import Calendar
from sktime_snp._adapters.pandas.exogenous import Encoding, as_numbers
from sktime_snp._adapters.pandas.tables import LongTable, groups, series_name
from sktime_snp._core.forecast.panel import Panel
from sktime_snp._utils.saving import saved_as


@saved_as("forecast-history")
@dataclass(frozen=True, eq=False)
class History:
    """Series and their exogenous data. It never changes: `merging` builds another.

    Each series has a row of `y` and of `X` for every position of its calendar from its offset on.
    Their last column is the row's distance from its position in ticks, or NaN if none was given.
    """

    axis: TimeAxis
    level_names: list[Any]
    columns: pd.Index
    encoding: Encoding | None
    keys: pd.Index
    calendars: list[Calendar]
    calendar_index: np.ndarray
    offsets: np.ndarray
    lengths: np.ndarray  # the rows before the next forecast; `y` may have more
    y: list[np.ndarray]
    X: list[np.ndarray]

    @classmethod
    def _migrate(cls, state: dict[str, Any], version: int) -> dict[str, Any]:
        return format_1.history(state)

    @cached_property
    def panel(self) -> Panel:
        series = [y[:n, :-1] for y, n in zip(self.y, self.lengths.tolist(), strict=True)]
        if self.encoding is None:
            return Panel(series, self.offsets)
        covariates, encoding = [x[:, :-1] for x in self.X], self.encoding
        return Panel(series, self.offsets, covariates, encoding.n_categories, encoding.past_only)

    @property
    def periods(self) -> tuple[int, int] | None:
        """The seasonal periods of most of the rows."""
        rows: dict[tuple[int, int] | None, float] = {}
        for i, n in enumerate(np.bincount(self.calendar_index, self.lengths)):
            rows[self.calendars[i].periods] = rows.get(self.calendars[i].periods, 0) + n
        return max(rows, key=lambda periods: rows[periods])

    @property
    def cutoff(self) -> pd.Index:
        """The time of the latest row."""
        series = np.arange(len(self.keys))
        ticks = self.ticks(series, self.lengths - 1)
        latest = int(ticks.argmax())
        return self.calendar_of(latest).with_freq(self.axis.times(ticks[[latest]]))

    def calendar_of(self, series: int) -> Calendar:
        return self.calendars[self.calendar_index[series]]

    def by_calendar(self, series: np.ndarray) -> Iterator[tuple[Calendar, np.ndarray | slice]]:
        """Yield each calendar, and the items of `series` that have it."""
        if len(self.calendars) == 1:
            yield self.calendars[0], slice(None)
        else:
            for i, items in groups(self.calendar_index[series]):
                yield self.calendars[i], items

    def locate(self, series: np.ndarray, ticks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the row of each series at each tick, and the distance as `Calendar.locate`."""
        rows, shifts = -self.offsets[series], np.empty(len(ticks))
        for calendar, items in self.by_calendar(series):
            positions, shifts[items] = calendar.locate(ticks[items])
            rows[items] += positions
        return rows, shifts

    def advance(self, series: np.ndarray, rows: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """Return the rows that lie `steps` of each series' calendar ahead."""
        positions = rows + self.offsets[series]
        for calendar, items in self.by_calendar(series):
            positions[items] = calendar.advance(positions[items], steps[items])
        return positions - self.offsets[series]

    def ticks(self, series: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return the times of these rows: as given, or else as the calendar has them."""
        ticks = rows + self.offsets[series]
        for calendar, items in self.by_calendar(series):
            ticks[items] = calendar.ticks(ticks[items])
        if any(calendar.jitter for calendar in self.calendars):
            known = np.flatnonzero((rows >= 0) & (rows < self.lengths[series]))
            for i, items in groups(series[known]):
                ticks[known[items]] += np.nan_to_num(self.y[i][rows[known[items]], -1]).astype(int)
        return ticks

    def index(self, series: np.ndarray, ticks: np.ndarray) -> pd.Index:
        """Return the index whose rows are these series at these times."""
        if len(self.level_names) == 1:
            return self.calendar_of(0).with_freq(self.axis.times(ticks))
        keys = self.keys
        keys = keys if isinstance(keys, pd.MultiIndex) else pd.MultiIndex.from_arrays([keys])
        codes, distinct = pd.factorize(ticks, sort=True)
        return pd.MultiIndex(
            [*keys.levels, self.axis.times(distinct)],
            [*(level[series] for level in keys.codes), codes],
            names=self.level_names,
            verify_integrity=False,
        )

    def group(
        self, index: pd.Index, name: str, axis: TimeAxis | None = None
    ) -> tuple[LongTable, np.ndarray]:
        """Return the table of an index, and the number of each of its series: -1 if it is new."""
        if index.nlevels != len(self.level_names):
            raise ValueError(
                f"The index of {name} has {index.nlevels} levels, but the model was fitted on "
                f"{len(self.level_names)}."
            )
        table = LongTable.of(index, axis or self.axis, name)
        if index.nlevels == 1 or not len(self.keys):
            return table, np.full(len(table), 0 if len(self.keys) else -1)
        return table, self.keys.get_indexer(table.keys)

    def group_known(self, index: pd.Index, name: str) -> tuple[LongTable, np.ndarray]:
        """Return the table of the known series of an index, and the series of each of its rows."""
        table, numbers = self.group(index, name)
        table = table.select(numbers >= 0)
        return table, table.spread(numbers[numbers >= 0])

    def known_rows(self, index: pd.Index) -> tuple[np.ndarray, np.ndarray]:
        """Return the series and the tick of each row of an index of `y`, in its own order."""
        table, numbers = self.group(index, "y")
        if numbers.min(initial=0) < 0:
            unseen = table.name(int(numbers.argmin()))
            raise ValueError(f"The model has not seen {unseen}. Pass its start to update.")
        series, ticks = np.empty((2, len(index)), np.int64)
        series[table.order], ticks[table.order] = table.spread(numbers), table.ticks
        return series, ticks

    def values(self, y: pd.DataFrame) -> np.ndarray:
        """Return the numbers of `y`, with its columns in the fitted order."""
        if not (y.shape[1] == len(self.columns) == 1 or y.columns.equals(self.columns)):
            if y.shape[1] != len(self.columns) or set(y.columns) != set(self.columns):
                raise ValueError(
                    f"y has the {y.shape[1]} columns {list(y.columns)}, but the model was fitted "
                    f"on the {len(self.columns)} columns {list(self.columns)}."
                )
            y = y[self.columns]
        if (values := y.to_numpy()).dtype.kind in "biuf":
            # R writes a missing value as a signalling NaN, at which NumPy warns in every sum.
            return (
                np.where(is_missing, np.nan, values)
                if (is_missing := np.isnan(values)).any()
                else values
            )
        return np.column_stack([as_numbers(column, "y") for _, column in y.items()])

    def frame(self) -> pd.DataFrame:
        """Return the rows of y that were given."""
        given = [
            np.flatnonzero(~np.isnan(y[:n, -1])) for y, n in zip(self.y, self.lengths, strict=True)
        ]
        series = np.repeat(np.arange(len(given)), [len(rows) for rows in given])
        index = self.index(series, self.ticks(series, np.concatenate(given)))
        values = np.vstack([y[rows, :-1] for y, rows in zip(self.y, given, strict=True)])
        return pd.DataFrame(values, index, self.columns)

    def has_X(self, series: int, rows: np.ndarray) -> np.ndarray:
        is_given = rows < len(self.X[series])
        is_given[is_given] = ~np.isnan(self.X[series][rows[is_given], -1])
        return is_given

    def require_X(self, series: int, rows: np.ndarray) -> None:
        if not (is_given := self.has_X(series, rows)).all():
            time = self.axis.label(self.ticks(np.array([series]), rows[~is_given][:1])[0])
            raise ValueError(
                f"The model uses X, but X has no row for {time} of {self.name(series)}."
            )

    def name(self, series: int) -> str:
        return series_name(self.keys[series])

"""What a forecaster has seen: pandas data as arrays, each series on its calendar."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from sktime_snp._adapters.pandas import format_1
from sktime_snp._adapters.pandas.buffers import written
from sktime_snp._adapters.pandas.calendars.axis import TimeAxis
from sktime_snp._adapters.pandas.calendars.calendar import Calendar
from sktime_snp._adapters.pandas.calendars.inference import SPARSEST
from sktime_snp._adapters.pandas.calendars.panel import find_calendars, revised_calendar
from sktime_snp._adapters.pandas.exogenous import Encoding, as_numbers
from sktime_snp._adapters.pandas.tables import LongTable, series_name, time_level
from sktime_snp._core.forecast.panel import Panel
from sktime_snp._models.forecast.input_checks import MAX_STEPS, check_not_infinite, check_values
from sktime_snp._utils.saving import saved_as


@saved_as("forecast-history")
@dataclass(frozen=True, eq=False)
class History:
    """Series and their exogenous data. It never changes: `merged` returns another.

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
    def of(cls, y: pd.DataFrame, X: pd.DataFrame | None, encoding: Encoding | None) -> "History":
        if y.empty:
            raise ValueError("y is empty.")
        axis, names, none = TimeAxis.of(time_level(y.index)), list(y.index.names), np.empty(0, int)
        keys = pd.Index([], object)
        return cls(axis, names, y.columns, encoding, keys, [], none, none, none, [], []).merged(
            y, X
        )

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
        latest = ticks.argmax(keepdims=True)
        return self.calendar_of(latest[0]).with_freq(self.axis.times(ticks[latest]))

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

    def known_rows(self, index: pd.Index) -> tuple[np.ndarray, np.ndarray]:
        """Return the series and the tick of each row of an index of `y`, in its own order."""
        table, numbers = self.group(index, "y")
        if numbers.min(initial=0) < 0:
            unseen = table.name(numbers.argmin())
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
            return values
        return np.column_stack([as_numbers(column, "y") for _, column in y.items()])

    def merged(self, y: pd.DataFrame, X: pd.DataFrame | None) -> "History":
        """Return the history with these rows written over it. Each series ends where `y` does."""
        table, numbers = self.group(y.index, "y")
        values = np.empty((len(y), len(self.columns) + 1))
        values[:, :-1] = self.values(y)[table.order]
        is_new = numbers < 0
        self._check_y(table, values[:, :-1], is_new)
        history = self._with_series(table.select(is_new)) if is_new.any() else self
        numbers[is_new] = np.arange(len(self.keys), len(history.keys))
        series = table.spread(numbers)
        rows, values[:, -1] = history.locate(series, table.ticks)
        if not is_new.all():
            for i in history._surprised(table, series, rows, values[:, -1], ~is_new):
                history = history._on_revised_calendar(numbers[i], table.ticks[table.rows(i)])
                each = table.rows(i)
                rows[each], values[each, -1] = history.locate(series[each], table.ticks[each])
            history._check_rows(table, series, rows, values[:, -1])
        arrays, lengths = list(history.y), history.lengths.copy()
        for i, each in zip(numbers.tolist(), table.slices(), strict=True):
            arrays[i] = written(arrays[i], rows[each], values[each])
        lengths[numbers] = rows[table.bounds[1:] - 1] + 1
        history = replace(history, y=arrays, lengths=lengths).with_X(X)
        if self.encoding is not None:
            is_observed = ~np.isnan(values[:, :-1]).all(1)
            for i, each in zip(numbers.tolist(), table.slices(), strict=True):
                history._check_X_covers(i, rows[each][is_observed[each]])
        return history

    def with_X(self, X: pd.DataFrame | None, is_ahead: bool = False) -> "History":
        """Return the history with these rows of X. Those at other times or series are not used."""
        if X is None or not X.shape[1]:
            return self
        if self.encoding is None:
            raise ValueError(
                "X was given, but the model was fitted without X. Fit it again with X."
            )
        features = self.encoding.encode(self.encoding.named(X, is_ahead), is_ahead)
        table, numbers = self.group(X.index, "X")
        table, numbers = table.select(numbers >= 0), numbers[numbers >= 0]
        series = table.spread(numbers)
        rows, shifts = self.locate(series, table.ticks)
        if not is_ahead:  # beside an exact y, month ends are not the starts of the next months
            for calendar, items in self.by_calendar(series):
                if not calendar.jitter:
                    shifts[items] = np.where(shifts[items] == 0, 0, np.nan)
        used = closest(series, rows, shifts)
        used = used[(rows[used] >= 0) & (rows[used] < self.lengths[series[used]] + MAX_STEPS)]
        series, rows, values = series[used], rows[used], np.c_[features[table.order], shifts][used]
        # In a row that was already observed, a blank erases no category, as NaN erases no number.
        arrays, blanks = list(self.X), np.append(self.encoding.blank_codes, np.nan)
        if np.isinf(values).any():
            i = series[np.isinf(values).any(1).argmax()]
            check_not_infinite(values[series == i], f"X for {self.name(i)}", self.encoding.names)
        for i, each in groups(series):
            new, n_old = (
                values[each],
                np.searchsorted(rows[each], min(len(arrays[i]), self.lengths[i])),
            )
            if n_old:
                known = arrays[i][rows[each][:n_old]]
                np.copyto(new[:n_old], known, where=(new[:n_old] == blanks) & ~np.isnan(known))
            arrays[i] = written(arrays[i], rows[each], new)
        return replace(self, X=arrays)

    def require_X(self, series: np.ndarray, rows: np.ndarray) -> None:
        """Refuse to forecast these rows unless X has them, if any column is known ahead."""
        if self.encoding is not None and self.encoding.names_ahead:
            for i, each in groups(series):
                if not (is_given := self._has_X(i, rows[each])).all():
                    raise self._lacks_X(i, rows[each][is_given.argmin()])

    def name(self, series: int) -> str:
        return series_name(self.keys[series])

    def _has_X(self, series: int, rows: np.ndarray) -> np.ndarray:
        is_given = rows < len(self.X[series])
        is_given[is_given] = ~np.isnan(self.X[series][rows[is_given], -1])
        return is_given

    def _lacks_X(self, series: int, row: int) -> ValueError:
        time = self.axis.label(self.ticks(np.array([series]), np.array([row]))[0])
        return ValueError(f"The model uses X, but X has no row for {time} of {self.name(series)}.")

    def _check_X_covers(self, series: int, rows: np.ndarray) -> None:
        """X may start late, as lagged columns do, and have gaps. With more it is misaligned."""
        is_given = self._has_X(series, rows)
        if not is_given.all():
            start = is_given.argmax()
            if is_given[start:].mean() < 0.5:
                raise self._lacks_X(series, rows[start + is_given[start:].argmin()])

    def _check_y(self, table: LongTable, values: np.ndarray, is_new: np.ndarray) -> None:
        if not np.isfinite(values).all():
            starts = table.bounds[:-1]
            is_infinite = np.logical_or.reduceat(np.isinf(values), starts).any(1)
            is_empty = np.logical_and.reduceat(np.isnan(values), starts).any(1)
            for i in np.flatnonzero(is_infinite | (is_empty & is_new))[:1]:
                check_values(values[table.rows(i)], table.name(i), self.columns)

    def _with_series(self, table: LongTable) -> "History":
        """Add series that have no rows yet."""
        calendars, which = find_calendars(table, self.axis, self.calendars)
        offsets, firsts = np.empty(len(table), np.int64), table.ticks[table.bounds[:-1]]
        for i, items in groups(which):
            offsets[items] = calendars[i].locate(firsts[items])[0]
        n_features = 0 if self.encoding is None else len(self.encoding.names)
        return replace(
            self,
            keys=self.keys.append(table.keys) if len(self.keys) else table.keys,
            calendars=calendars,
            calendar_index=np.append(self.calendar_index, which),
            offsets=np.append(self.offsets, offsets),
            lengths=np.append(self.lengths, np.zeros(len(table), int)),
            y=self.y + [np.empty((0, len(self.columns) + 1))] * len(table),
            X=self.X + [np.empty((0, n_features + 1))] * len(table),
        )

    def _surprised(
        self,
        table: LongTable,
        series: np.ndarray,
        rows: np.ndarray,
        shifts: np.ndarray,
        is_old: np.ndarray,
    ) -> np.ndarray:
        """The series of the table that have a row which their calendar did not expect."""
        is_expected = (rows >= 0) & ~np.isnan(shifts)
        is_known = rows < self.lengths[series]
        for calendar, items in self.by_calendar(series):
            is_usual = is_known[items] | calendar.is_usual(
                rows[items] + self.offsets[series[items]]
            )
            is_expected[items] &= is_usual & ((shifts[items] == 0) | (calendar.jitter > 0))
        return np.flatnonzero(is_old & ~np.logical_and.reduceat(is_expected, table.bounds[:-1]))

    def _on_revised_calendar(self, series: int, ticks: np.ndarray) -> "History":
        """Lay a series out anew, so that it has room for rows at these times."""
        old = self.calendar_of(series)
        given = []
        for array in (self.y[series], self.X[series]):
            rows = np.flatnonzero(~np.isnan(array[:, -1]))
            nominal = old.ticks(rows + self.offsets[series])
            given.append((array[rows], nominal + array[rows, -1].astype(np.int64)))
        others = [self.calendars[i] for i in np.unique(np.delete(self.calendar_index, series))]
        calendar = revised_calendar(old, given[0][1], ticks, others)
        offset = calendar.locate(np.minimum(given[0][1][:1], ticks[:1]))[0][0]
        arrays = [list(self.y), list(self.X)]
        for each, (values, times) in zip(arrays, given, strict=True):
            positions, values[:, -1] = calendar.locate(times)
            used = closest(np.zeros(len(times), int), positions, values[:, -1])
            each[series] = written(values[:0], positions[used] - offset, values[used])
        which, offsets = self.calendar_index.copy(), self.offsets.copy()
        calendars = [*self.calendars, calendar]
        which[series], offsets[series] = len(self.calendars), offset
        in_use, which = np.unique(which, return_inverse=True)
        return replace(
            self,
            calendars=[calendars[i] for i in in_use],
            calendar_index=which,
            offsets=offsets,
            y=arrays[0],
            X=arrays[1],
        )

    def _check_rows(
        self, table: LongTable, series: np.ndarray, rows: np.ndarray, shifts: np.ndarray
    ) -> None:
        sizes = np.diff(table.bounds)
        reach = SPARSEST * (self.lengths[series] + table.spread(sizes)) + MAX_STEPS
        for is_bad, problem in (
            (np.isnan(shifts), "is not a time of its calendar"),
            (table.repeats(rows), "falls on the same step as the row before"),
            (rows > reach, "lies too far beyond the rest of the series"),
        ):
            if is_bad.any():
                time, name = self.axis.label(table.ticks[is_bad][0]), self.name(series[is_bad][0])
                raise ValueError(f"The row {time} of {name} {problem}.")


def groups(labels: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Yield each label, and where it stands."""
    order = np.argsort(labels, kind="stable")
    bounds = [0, *(np.flatnonzero(np.diff(labels[order])) + 1).tolist(), len(order)]
    for start, stop in pairwise(bounds if len(order) else ()):
        yield int(labels[order[start]]), order[start:stop]


def closest(series: np.ndarray, rows: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """Select the times that have a row, and of several in one row the closest. Times must rise."""
    found = np.flatnonzero(~np.isnan(shifts))
    if not shifts[found].any():
        return found
    is_first = np.r_[True, (np.diff(series[found]) != 0) | (np.diff(rows[found]) != 0)]
    return found[np.lexsort((np.abs(shifts[found]), is_first.cumsum()))[is_first]]

"""Writing tables into a history. Each function returns a new one."""

from dataclasses import replace

import numpy as np
import pandas as pd

from sktime_snp._adapters.pandas.buffers import written
from sktime_snp._adapters.pandas.calendars.axis import TimeAxis
from sktime_snp._adapters.pandas.calendars.calendar import Calendar
from sktime_snp._adapters.pandas.calendars.inference import SPARSEST
from sktime_snp._adapters.pandas.calendars.panel import find_calendars, revise_calendars
from sktime_snp._adapters.pandas.exogenous import Encoding
from sktime_snp._adapters.pandas.history import History
from sktime_snp._adapters.pandas.tables import LongTable, closest, groups, time_level
from sktime_snp._models.forecast.input_checks import MAX_STEPS, check_not_infinite, check_values


def new_history(
    y: pd.DataFrame, X: pd.DataFrame | None = None, encoding: Encoding | None = None
) -> History:
    if y.empty:
        raise ValueError("y is empty.")
    axis, keys, none = TimeAxis.of(time_level(y.index)), pd.Index([], object), np.empty(0, int)
    empty = History(axis, [*y.index.names], y.columns, encoding, keys, [], none, none, none, [], [])
    return merged(empty, y, X)


def merged(history: History, y: pd.DataFrame, X: pd.DataFrame | None) -> History:
    """Write these rows over the history. Each series of `y` then ends where `y` does."""
    table, numbers = history.group(y.index, "y")
    values, is_new = np.empty((len(y), len(history.columns) + 1)), numbers < 0
    values[:, :-1] = history.values(y)[table.order]
    _check_values(table, values[:, :-1], is_new, history.columns)
    if is_new.any():
        numbers[is_new] = len(history.keys) + np.arange(is_new.sum())
        history = _with_series(history, table.select(is_new))
    series = table.spread(numbers)
    rows, shifts = history.locate(series, table.ticks)
    if not is_new.all():
        is_expected = _is_expected(history, series, rows, shifts)
        is_revised = ~(is_new | np.logical_and.reduceat(is_expected, table.bounds[:-1]))
        if is_revised.any():
            history = _with_room_for(history, table.select(is_revised), numbers[is_revised])
            rows, shifts = history.locate(series, table.ticks)
    _check_rows(history, table, numbers, rows, shifts)
    values[:, -1] = shifts
    arrays, lengths = list(history.y), history.lengths.copy()
    for i, each in zip(numbers.tolist(), table.slices(), strict=True):
        arrays[i] = written(arrays[i], rows[each], values[each])
    lengths[numbers] = rows[table.bounds[1:] - 1] + 1
    history = with_X(replace(history, y=arrays, lengths=lengths), X)
    if history.encoding is not None:
        is_observed = np.asarray(~np.isnan(values[:, :-1]).all(1))
        for i, each in zip(numbers.tolist(), table.slices(), strict=True):
            _check_X_covers(history, i, rows[each][is_observed[each]])
    return history


def with_X(history: History, X: pd.DataFrame | None, is_ahead: bool = False) -> History:
    """Write these rows of X. Those of other times and other series are not used."""
    if X is None or not X.shape[1]:
        return history
    if (encoding := history.encoding) is None:
        raise ValueError("X was given, but the model was fitted without X. Fit it again with X.")
    if not is_ahead:
        encoding = encoding.extended(X)
    features = encoding.encode(X, is_ahead)
    table, series = history.group_known(X.index, "X")
    rows, shifts = history.locate(series, table.ticks)
    if not is_ahead:  # beside a y that is exactly on month starts, month ends are other times
        for calendar, items in history.by_calendar(series):
            if not calendar.jitter:
                shifts[items] = np.where(shifts[items] == 0, 0, np.nan)
    used = closest(series, rows, shifts)
    used = used[(rows[used] >= 0) & (rows[used] < history.lengths[series[used]] + MAX_STEPS)]
    series, rows, values = series[used], rows[used], np.c_[features[table.order], shifts][used]
    if np.isinf(values).any():
        i = series[np.isinf(values).any(1).argmax()]
        check_not_infinite(values[series == i], f"X for {history.name(i)}", encoding.names)
    arrays, blanks = list(history.X), np.append(encoding.blank_codes, np.nan)
    for i, each in groups(series):
        new = values[each]
        # In a row that was observed before, a blank erases no category, as NaN erases no number.
        if n_old := np.searchsorted(rows[each], min(len(arrays[i]), history.lengths[i])):
            known = arrays[i][rows[each][:n_old]]
            np.copyto(new[:n_old], known, where=(new[:n_old] == blanks) & ~np.isnan(known))
        arrays[i] = written(arrays[i], rows[each], new)
    return replace(history, X=arrays, encoding=encoding)


def _with_series(history: History, table: LongTable) -> History:
    """Add series that have no rows yet."""
    calendars, which = find_calendars(table, history.axis, history.calendars)
    history = _on_calendars(history, calendars, history.calendar_index, {})
    offsets, firsts = np.empty(len(table), np.int64), table.ticks[table.bounds[:-1]]
    for i, items in groups(which):
        offsets[items] = calendars[i].locate(firsts[items])[0]
    n_features = 0 if history.encoding is None else len(history.encoding.names)
    return replace(
        history,
        keys=history.keys.append(table.keys) if len(history.keys) else table.keys,
        calendar_index=np.append(history.calendar_index, which),
        offsets=np.append(history.offsets, offsets),
        lengths=np.append(history.lengths, np.zeros(len(table), int)),
        y=history.y + [np.empty((0, len(history.columns) + 1))] * len(table),
        X=history.X + [np.empty((0, n_features + 1))] * len(table),
    )


def _is_expected(
    history: History, series: np.ndarray, rows: np.ndarray, shifts: np.ndarray
) -> np.ndarray:
    """Mark the rows that tell nothing new about their calendar."""
    is_expected, is_past = (rows >= 0) & ~np.isnan(shifts), rows < history.lengths[series]
    for calendar, items in history.by_calendar(series):
        is_usual = is_past[items] | calendar.is_usual(rows[items] + history.offsets[series[items]])
        is_expected[items] &= is_usual & ((shifts[items] == 0) | (calendar.jitter > 0))
    return is_expected


def _with_room_for(history: History, table: LongTable, numbers: np.ndarray) -> History:
    """Revise the calendars and the starts of the series of a table."""
    new_ticks = dict(
        zip(numbers.tolist(), map(table.ticks.__getitem__, table.slices()), strict=True)
    )
    which = history.calendar_index.copy()
    calendars, which[numbers] = revise_calendars(
        history.calendars,
        [(which[i], _given(history, i, history.y[i])[0], new_ticks[i]) for i in new_ticks],
    )
    return _on_calendars(history, calendars, which, new_ticks)


def _given(history: History, series: int, array: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ticks and the values of the rows that were given, of a series' y or X."""
    rows = np.flatnonzero(~np.isnan(array[:, -1]))
    ticks = history.calendar_of(series).ticks(rows + history.offsets[series])
    return ticks + array[rows, -1].astype(np.int64), array[rows]


def _on_calendars(
    history: History, calendars: list[Calendar], which: np.ndarray, new_ticks: dict[int, np.ndarray]
) -> History:
    """Lay out anew the series whose calendar has changed, and those that gain `new_ticks`."""
    is_changed = np.array(
        [a is not b for a, b in zip(history.calendars, calendars, strict=False)], bool
    )
    y, X = list(history.y), list(history.X)
    offsets, lengths = history.offsets.copy(), history.lengths.copy()
    for i in {*new_ticks, *np.flatnonzero(is_changed[history.calendar_index]).tolist()}:
        if not len(y[i]):  # it is new in this update, and has only its start
            offsets[i] = calendars[which[i]].locate(history.calendar_of(i).ticks(offsets[[i]]))[0][
                0
            ]
            continue
        first, last = history.ticks(np.array([i, i]), np.array([0, lengths[i] - 1]))
        first = min(first, new_ticks.get(i, [first])[0])
        offsets[i], end = calendars[which[i]].locate(np.array([first, last]))[0]
        lengths[i] = end + 1 - offsets[i]
        for arrays in (y, X):
            ticks, values = _given(history, i, arrays[i])
            positions, values[:, -1] = calendars[which[i]].locate(ticks)
            used = closest(np.zeros(len(ticks), int), positions, values[:, -1])
            arrays[i] = written(values[:0], positions[used] - offsets[i], values[used])
    return replace(
        history,
        calendars=calendars,
        calendar_index=which,
        offsets=offsets,
        lengths=lengths,
        y=y,
        X=X,
    )


def _check_values(
    table: LongTable, values: np.ndarray, is_new: np.ndarray, columns: pd.Index
) -> None:
    if not np.isfinite(values).all():
        is_infinite = np.logical_or.reduceat(np.isinf(values), table.bounds[:-1]).any(1)
        is_empty = np.logical_and.reduceat(np.isnan(values), table.bounds[:-1]).any(1)
        for i in np.flatnonzero(is_infinite | (is_empty & is_new))[:1]:
            check_values(values[table.rows(i)], table.name(i), columns)


def _check_rows(
    history: History, table: LongTable, numbers: np.ndarray, rows: np.ndarray, shifts: np.ndarray
) -> None:
    reach = SPARSEST * (history.lengths[numbers] + np.diff(table.bounds)) + MAX_STEPS
    known_shifts = np.full(len(rows), np.nan)
    if any(calendar.jitter for calendar in history.calendars):
        for i, each in zip(numbers.tolist(), table.slices(), strict=True):
            past = rows[each][rows[each] < len(history.y[i])].clip(0)
            known_shifts[each][: len(past)] = history.y[i][past, -1]
    for is_bad, problem in (
        (np.isnan(shifts), "is not a time of its calendar"),
        (table.repeats(rows), "falls on the same step as the row before"),
        (np.abs(known_shifts - shifts) > 0, "falls on the same step as a known row"),
        (rows > table.spread(reach), "lies too far beyond the rest of the series"),
    ):
        if is_bad.any():
            row = is_bad.argmax()
            name = table.name(int(np.searchsorted(table.bounds, row, "right")) - 1)
            raise ValueError(f"The row {history.axis.label(table.ticks[row])} of {name} {problem}.")


def _check_X_covers(history: History, series: int, rows: np.ndarray) -> None:
    """X may start late, as lagged columns do, and have gaps. Otherwise it is misaligned."""
    is_given = history.has_X(series, rows)
    if not is_given.all():
        start = is_given.argmax()
        if not is_given[-1] or is_given[start:].mean() < 0.5:
            history.require_X(series, rows[start:])

"""The history and the exogenous data of forecasters that were saved in format 1."""

from typing import Any

import numpy as np
import pandas as pd

from sktime_snp._adapters.pandas.calendars.axis import TimeAxis
from sktime_snp._adapters.pandas.calendars.calendar import Calendar
from sktime_snp._adapters.pandas.calendars.grids import FixedGrid, OffsetGrid
from sktime_snp._adapters.pandas.calendars.inference import calendar_of_freq
from sktime_snp._adapters.pandas.exogenous import Encoding, as_value
from sktime_snp._adapters.pandas.tables import NO_KEYS

#: For each column, its categories, or None if it is numeric. Each category had its own feature.
OldEncoding = dict[Any, list[Any] | None]


def encoding(old: OldEncoding | None) -> Encoding | None:
    """Every column of categories gains the blank one, so that all data shares one encoding."""
    if old is None:
        return None
    categories = [None if c is None else [*map(as_value, c), None] for c in old.values()]
    return Encoding(list(old), categories, (False,) * len(old))


def features(one_hot: np.ndarray, old: OldEncoding) -> np.ndarray:
    columns, start = [], 0
    for categories in old.values():
        block = one_hot[
            :, start : (start := start + (1 if categories is None else len(categories)))
        ]
        if categories is None:
            columns.append(block[:, 0])
        else:
            codes = (block * np.arange(1, len(categories) + 1)).sum(1) - 1
            columns.append(np.nan_to_num(codes, nan=len(categories)))
    return np.column_stack(columns)


def history(state: dict[str, Any]) -> dict[str, Any]:
    calendar, names, old = _calendar(**state["grid"]), state["level_names"], state["encoding"]
    first = calendar.locate(calendar.axis.ticks(state["grid"]["first"]))[0]
    keys = NO_KEYS
    if len(names) > 1:
        keys = pd.MultiIndex.from_tuples(list(state["numbers"]))
        keys = keys if keys.nlevels > 1 else keys.get_level_values(0)

    def with_shifts(values: np.ndarray, is_given: np.ndarray) -> np.ndarray:
        return np.where(is_given[:, None], np.c_[values, np.zeros(len(values))], np.nan)

    X = [np.empty((0, 1 + len(old or ())))] * len(keys)
    for i, x in enumerate(state["rows_of_X"]):
        if len(x):
            X[i] = with_shifts(features(x, old), x[:, -1] == 1)
    return {
        "axis": calendar.axis,
        "level_names": names,
        "columns": state["columns"],
        "encoding": encoding(old),
        "keys": keys,
        "calendars": [calendar],
        "calendar_index": np.zeros(len(keys), int),
        "offsets": first + np.array(state["offsets"]),
        "lengths": np.array(state["seen"]),
        "y": [with_shifts(y, ~np.isnan(y).all(1)) for y in state["series"]],
        "X": X,
    }


def _calendar(first: pd.Index, step: Any) -> Calendar:
    axis = TimeAxis.of(first)
    if not axis.has_timestamps:
        if isinstance(first, pd.TimedeltaIndex):
            step = axis.ticks(pd.TimedeltaIndex([step]))[0]
        return Calendar(axis, FixedGrid(int(step), int(axis.ticks(first)[0] % step)))
    calendar = calendar_of_freq(first[0], step, axis)
    if len(calendar.holidays) or (calendar.kept != calendar.usual).any():  # they had no rows
        grid = OffsetGrid(step, first[0].tz_localize(None))
        return Calendar(axis, grid, calendar.clock, named_freq=step)
    return calendar

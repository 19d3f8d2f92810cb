"""pandas objects as plain values. Their own pickles name private classes, and may need pyarrow."""

from contextlib import suppress
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from sktime_snp._utils.saving import add_codec


def _zone(tz: Any) -> Any:
    """The name of a zoneinfo or pytz time zone."""
    return getattr(tz, "key", None) or getattr(tz, "zone", None) or tz


def _dtype_arguments(dtype: Any) -> tuple:
    if isinstance(dtype, pd.ArrowDtype):
        return ("object" if dtype.kind in "SU" else str(dtype.numpy_dtype),)
    return (dtype.name,)


def _values(data: pd.Index | pd.Series) -> Any:
    if isinstance(data.dtype, pd.ArrowDtype):
        return _values(pd.Index(data.tolist(), tupleize_cols=False))
    return data.to_numpy() if isinstance(data.dtype, np.dtype) else data.array


def _index(values: Any, name: Any, freq: Any) -> pd.Index:
    index = pd.Index(values, dtype=values.dtype, name=name, tupleize_cols=False)
    if freq is not None:
        with suppress(ValueError):  # pandas 2 refuses a fiscal frequency for a single time
            return type(index)(index, freq=freq)
    return index


def _index_arguments(index: pd.Index) -> tuple:
    has_freq = isinstance(index, pd.DatetimeIndex | pd.TimedeltaIndex)
    return _values(index), index.name, index.freq if has_freq else None


def _offset_arguments(offset: Any) -> tuple | None:
    name, options = type(offset).__name__, dict(offset.kwds)
    if (calendar := options.pop("calendar", None)) is not None:
        options["holidays"] = list(calendar.holidays)
        if (np.busdaycalendar(offset.weekmask).weekmask != calendar.weekmask).any():
            options["weekmask"] = "".join(map(str, calendar.weekmask.astype(int)))
    is_pandas = getattr(pd.offsets, name, None) is type(offset)
    return (name, offset.n, offset.normalize, options) if is_pandas else None


def _series(values: Any, index: pd.Index, name: Any) -> pd.Series:
    return pd.Series(values, index, values.dtype, name)


def _frame(values: list[Any], index: pd.Index, columns: pd.Index) -> pd.DataFrame:
    data = {k: _series(each, index, None) for k, each in enumerate(values)}
    return pd.DataFrame(data, index).set_axis(columns, axis=1)


add_codec("pandas.ExtensionDtype", _dtype_arguments, pd.api.types.pandas_dtype)
add_codec("pandas.CategoricalDtype", lambda d: (d.categories, d.ordered), pd.CategoricalDtype)
add_codec("pandas.DatetimeTZDtype", lambda d: (d.unit, _zone(d.tz)), pd.DatetimeTZDtype)
add_codec("pandas.IntervalDtype", lambda d: (d.subtype, d.closed), pd.IntervalDtype)
add_codec("pandas.ExtensionArray", lambda a: (a.to_numpy(object), a.dtype), pd.array)
add_codec(
    "pandas.DatetimeArray",
    lambda a: (a.to_numpy(f"M8[{a.unit}]"), _zone(a.tz)),
    lambda utc, tz: pd.DatetimeIndex(utc, tz="UTC").tz_convert(tz).array,
)
add_codec(
    "pandas.PeriodArray",
    lambda a: (a.asi8, a.freq),
    lambda ordinals, freq: pd.PeriodIndex.from_ordinals(ordinals, freq=freq).array,
)
add_codec("pandas.Index", _index_arguments, _index)
add_codec(
    "pandas.RangeIndex",
    lambda i: (i.start, i.stop, i.step, i.name),
    lambda start, stop, step, name: pd.RangeIndex(start, stop, step, name=name),
)
add_codec(
    "pandas.MultiIndex",
    lambda i: (list(i.levels), list(i.codes), list(i.names)),
    lambda levels, codes, names: pd.MultiIndex(levels, codes, names=names),
)
add_codec("pandas.Series", lambda s: (_values(s), s.index, s.name), _series)
add_codec(
    "pandas.DataFrame", lambda f: ([_values(s) for _, s in f.items()], f.index, f.columns), _frame
)
add_codec(
    "pandas.BaseOffset",
    _offset_arguments,
    lambda name, n, normalize, options: getattr(pd.offsets, name)(n, normalize, **options),
)
add_codec("pandas.Interval", lambda i: (i.left, i.right, i.closed), pd.Interval)
add_codec("pandas.NAType", lambda _: (), lambda: pd.NA)
add_codec("pandas.NaTType", lambda _: (), lambda: pd.NaT)
add_codec("pandas.Period", lambda period: (pd.Index([period]),), itemgetter(0))
for _scalar in ("pandas.Timestamp", "pandas.Timedelta"):
    # pandas 2 would make it nanoseconds, and a calendar counts its ticks in the unit that it had.
    add_codec(_scalar, lambda value: (pd.Index([value]).as_unit(value.unit),), itemgetter(0))

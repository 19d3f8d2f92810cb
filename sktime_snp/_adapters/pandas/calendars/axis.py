"""Any kind of time index as integers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from sktime_snp._utils.saving import saved_as

DAYS_A_YEAR = 365.2425
_PERIODS_A_YEAR = {"Y": 1, "Q": 4, "M": 12, "W": DAYS_A_YEAR / 7, "B": DAYS_A_YEAR * 5 / 7}
#: Dates written as integers: the range of each field after the year, and their format.
_DATE_CODES = (
    ([(1, 12)], "%Y%m"),
    ([(1, 12), (1, 31)], "%Y%m%d"),
    ([(1, 12), (1, 31), (0, 24)], "%Y%m%d%H"),
    ([(1, 12), (1, 31), (0, 24), (0, 59)], "%Y%m%d%H%M"),
    ([(1, 12), (1, 31), (0, 24), (0, 59), (0, 59)], "%Y%m%d%H%M%S"),
    ([(1, 366)], "%Y%j"),
    ([(0, 53)], "weeks"),
    ([(1, 4)], "quarters"),
)


@saved_as("time-axis")
@dataclass(frozen=True, eq=False)
class TimeAxis:
    """Ticks are an integer index's values, a period's ordinal, or a count of the index's unit."""

    like: pd.Index  # empty, with the type and name of the times

    @classmethod
    def of(cls, times: pd.Index) -> "TimeAxis":
        if not (isinstance(times, pd.PeriodIndex) or times.dtype.kind in "iumM"):
            raise TypeError(f"Times must be integers, dates or periods, got type {times.dtype}.")
        return cls(pd.Index([], times.dtype, name=times.name))

    @property
    def has_timestamps(self) -> bool:
        return isinstance(self.like, pd.DatetimeIndex)

    @property
    def has_integers(self) -> bool:
        return self.like.dtype.kind in "iu"

    @cached_property
    def day(self) -> int:
        """Ticks in a day, or 0 if they are longer or are not dates."""
        if self.has_timestamps:
            unit = self.like.unit
        elif isinstance(self.like, pd.PeriodIndex) and self.like.freq.rule_code[0] not in "YQMWB":
            unit = self.like.freq.rule_code.replace("min", "m")
        else:
            return 0
        return int(np.timedelta64(1, "D") // np.timedelta64(1, unit))

    @property
    def year(self) -> float:
        """Ticks in a year, or 0 if they are not dates."""
        if self.day or not isinstance(self.like, pd.PeriodIndex):
            return self.day * DAYS_A_YEAR
        return _PERIODS_A_YEAR[self.like.freq.rule_code[0]]

    def ticks(self, times: pd.Index) -> np.ndarray:
        if _kind(times) != _kind(self.like):
            raise ValueError(
                f"Got times of type {times.dtype}, but the series has {self.like.dtype}."
            )
        if times.hasnans:
            raise ValueError("The index has a missing time.")
        if self.has_integers:
            return times.to_numpy(np.int64)
        if not isinstance(times, pd.PeriodIndex) and times.unit != self.like.unit:
            times = times.as_unit(self.like.unit)
        return times.asi8

    def times(self, ticks: np.ndarray) -> pd.Index:
        like = self.like
        if isinstance(like, pd.PeriodIndex):
            return pd.PeriodIndex.from_ordinals(ticks, freq=like.freq, name=like.name)
        return pd.Index(ticks, np.int64 if self.has_integers else like.dtype, name=like.name)

    def label(self, tick: int) -> object:
        return self.times(np.array([tick]))[0]


def _kind(times: pd.Index) -> object:
    if isinstance(times, pd.PeriodIndex):
        return times.freq.rule_code
    return times.dtype.kind.replace("u", "i"), getattr(times, "tz", None) is None


def refuse_date_codes(ticks: np.ndarray) -> None:
    """Refuse integers such as 202311, 202312, 202401, which would count on to 202413."""
    if convert := _full_year_conversion(ticks) or _short_year_conversion(ticks):
        raise ValueError(
            f"The integer times {ticks[0]} to {ticks[-1]} could be dates or counts. Convert "
            f"dates with {convert}, or number the steps from 0."
        )


def _full_year_conversion(ticks: np.ndarray) -> str | None:
    if len(ticks) < 2 or ticks[0] < 10_000:
        return None
    differences = np.diff(ticks)
    for fields, form in _DATE_CODES:
        years, is_code = ticks, np.ones(len(ticks), bool)
        for low, high in reversed(fields):
            years, field = divmod(years, 10 ** len(str(high)))
            is_code &= (low <= field) & (field <= high)
        # A short run of row numbers easily looks like weeks, and whole years read alike both ways.
        is_run = (differences == 1).all() and not form.startswith("%Y%m")
        is_yearly = np.ptp(ticks - years * 10 ** sum(len(str(high)) for _, high in fields)) == 0
        if is_code.all() and years[0] >= 1800 and years[-1] < 2200 and not (is_run or is_yearly):
            return {
                "weeks": "pd.to_datetime(index.astype(str) + '1', format='%G%V%u')",
                "quarters": "pd.PeriodIndex([f'{i // 10}Q{i % 10}' for i in index], freq='Q')",
            }.get(form, f"pd.to_datetime(index.astype(str), format='{form}')")
    return None


def _short_year_conversion(ticks: np.ndarray) -> str | None:
    """Years and counts can look like yymm or yymmdd, so only a rollover is evidence of dates."""
    if len(ticks) < 4 or ticks[0] < 1 or ticks[-1] > 991_231 or not np.ptp(np.diff(ticks)):
        return None
    form, width, highest = ("%y%m", 4, 12) if ticks[-1] < 10_000 else ("%y%m%d", 6, 31)
    is_rollover = np.diff(ticks // 100) > 0
    if not is_rollover.any() or (ticks % 100).max() > highest:
        return None
    dates = pd.to_datetime(
        pd.Index(ticks).astype(str).str.zfill(width), format=form, errors="coerce"
    )
    if dates.hasnans:
        return None
    days = np.abs(np.diff(dates.to_numpy("M8[D]")).astype(int))
    # As dates, the jump is one step of at most a quarter, or a short gap such as a weekend.
    if (step := np.median(days)) > 92 or days[is_rollover].min() > max(2 * step, 4):
        return None
    return f"pd.to_datetime(index.astype(str).str.zfill({width}), format='{form}')"

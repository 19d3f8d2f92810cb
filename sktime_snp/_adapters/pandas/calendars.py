"""The regular grid of times on which series lie, whether or not their index names it."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.tseries.frequencies import to_offset

from sktime_snp._utils.saving import saved_as

#: A grid may have this many steps for each row given. More means that there is no grid.
SPARSEST = 50


@saved_as("time-grid")
class TimeGrid:
    """Numbers the times `first`, `first + step`, ... from 0."""

    def __init__(self, times: pd.Index):
        """Find the grid of sorted, distinct `times`. Times left out of it are gaps."""
        self.first = times[:1]
        self.step = _step_of(times)
        if len(times) < 2:
            return
        strides = np.diff(self.positions(times))
        if strides.sum() > SPARSEST * len(times) + 1000 or np.mean(strides == 1) < 0.1:
            raise ValueError(
                f"The times are irregular: {len(times)} rows lie scattered over {strides.sum()} "
                f"steps of {self.step}. Resample the data to one frequency."
            )

    @property
    def _is_calendar(self) -> bool:
        """Whether steps differ in length, as months, business days and local days do."""
        is_offset = isinstance(self.step, pd.offsets.BaseOffset)
        is_fixed = isinstance(self.step, pd.offsets.Tick) and not isinstance(
            self.step, pd.offsets.Day
        )
        return isinstance(self.first, pd.DatetimeIndex) and is_offset and not is_fixed

    def times(self, positions: np.ndarray) -> pd.Index:
        """Return the times at `positions`."""
        first = self.first[0]
        if self._is_calendar:
            times = pd.date_range(first, periods=positions.max() + 1, freq=self.step)[positions]
        elif isinstance(self.first, pd.PeriodIndex):
            ordinals = first.ordinal + positions * self.step
            times = pd.PeriodIndex.from_ordinals(ordinals, freq=self.first.freq)
        elif isinstance(self.first, pd.DatetimeIndex | pd.TimedeltaIndex):
            times = first + pd.TimedeltaIndex(positions * pd.Timedelta(self.step).to_numpy())
        else:
            times = pd.Index(first + positions * self.step)
        if isinstance(times, pd.DatetimeIndex):
            is_run = bool((np.diff(positions) == 1).all())
            times = pd.DatetimeIndex(
                times.as_unit(self.first.unit), freq=self.step if is_run else None
            )
        return times.rename(self.first.name)

    def positions(self, times: pd.Index) -> np.ndarray:
        """Return the position of each time, refusing any that is not on the grid."""
        positions, found = self.locate(times)
        if not found.all():
            raise ValueError(
                f"The time {times[found.argmin()]} is not a whole number of steps ({self.step}) "
                f"from the first time, {self.first[0]}."
            )
        return positions

    def locate(self, times: pd.Index) -> tuple[np.ndarray, np.ndarray]:
        """Return the position of each time, negative before the first, and whether it has one."""
        if _kind(times) != _kind(self.first):
            raise ValueError(
                f"Got times of type {times.dtype}, but the series has {self.first.dtype}."
            )
        first = self.first[0]
        if self._is_calendar:
            times = times.tz_convert(first.tz) if first.tz else times
            positions = pd.date_range(first, times.max(), freq=self.step).get_indexer(times)
            return positions, (positions >= 0) | (times < first)
        if isinstance(times, pd.PeriodIndex):
            positions, rest = divmod(times.asi8 - first.ordinal, self.step)
        elif isinstance(times, pd.DatetimeIndex | pd.TimedeltaIndex):
            positions, rest = divmod((times - first).to_numpy(), pd.Timedelta(self.step).to_numpy())
        else:
            positions, rest = divmod(times.to_numpy(np.int64) - int(first), self.step)
        return positions, rest.astype(np.int64) == 0


def _kind(times: pd.Index) -> Any:
    if isinstance(times, pd.PeriodIndex):
        return times.dtype
    return times.dtype.kind.replace("u", "i"), getattr(times, "tz", None) is None


def _step_of(times: pd.Index) -> Any:
    if isinstance(times, pd.PeriodIndex):
        return times.freq.n
    if isinstance(times, pd.DatetimeIndex):
        return times.freq or _date_step(times)
    return _common_step(times.to_numpy())


def _common_step(times: np.ndarray) -> Any:
    differences = np.diff(times)
    common = np.maximum(np.gcd.reduce(differences.astype(np.int64)), 1)
    return common.astype(differences.dtype) if times.dtype.kind in "mM" else int(common)


def _date_step(times: pd.DatetimeIndex) -> pd.offsets.BaseOffset:
    """Return the longest step that reaches every one of the times."""
    if step := pd.DatetimeIndex(times, freq="infer").freq:
        return step
    local = times.tz_localize(None)
    days = local.normalize()
    if (local - days).nunique() > 1:
        return to_offset(pd.Timedelta(_common_step((times - times[0]).to_numpy())))
    months = _common_step((local.year * 12 + local.month).to_numpy())
    if local.is_month_start.all():
        return pd.offsets.MonthBegin(months)
    if local.is_month_end.all():
        return pd.offsets.MonthEnd(months)
    if local.day.nunique() == 1 and local.day[0] <= 28:
        return pd.DateOffset(months=months)
    stride = _common_step((days - days[0]).days.to_numpy())
    if stride == 1 and local.day_of_week.max() < 5:
        return pd.offsets.BusinessDay()
    if len(times) > 1 and np.diff(local.year * 12 + local.month).min() > 0 and stride < 7:
        raise ValueError(
            "The dates are about a month or more apart, but on no fixed day of the month. "
            "Convert them to periods, or resample the data to one frequency."
        )
    return pd.offsets.Day(stride)

"""Rules that number a sequence of ticks: fixed steps, days of the month, and pandas' offsets."""

from itertools import accumulate, repeat
from operator import add, sub
from typing import NamedTuple

import numpy as np
import pandas as pd

from sktime_snp._adapters.pandas.calendars.axis import DAYS_A_YEAR
from sktime_snp._utils.saving import saved_as

DAYS_A_MONTH = DAYS_A_YEAR / 12
EVERY_DAY, WEEKDAYS = "1111111", "1111100"


@saved_as("fixed-grid")
class FixedGrid(NamedTuple):
    """Point k is at ``phase + k * step``, with 0 <= phase < step."""

    step: int
    phase: int

    def ticks(self, points: np.ndarray) -> np.ndarray:
        return self.phase + points * self.step

    def nearest(self, ticks: np.ndarray) -> np.ndarray:
        return (ticks + (self.step // 2 - self.phase)) // self.step


@saved_as("day-of-month")
class DayOfMonth(NamedTuple):
    """A day of the month, or its last if it has fewer, moved as by `numpy.busday_offset`."""

    day: int
    weekmask: str = EVERY_DAY
    roll: str = "forward"
    offset: int = 0

    def days(self, months: np.ndarray) -> np.ndarray:
        """Return its day in each month. Both count from 1970."""
        first, following = (np.asarray(months + k, "M8[M]").astype("M8[D]") for k in (0, 1))
        days = np.minimum(first + (self.day - 1), following - 1)
        if self.offset or self.weekmask != EVERY_DAY:
            days = np.busday_offset(days, self.offset, self.roll, self.weekmask)  # type: ignore
        return days.astype(np.int64)

    def months(self, days: np.ndarray) -> np.ndarray:
        """Return the month whose day is nearest to each of `days`."""
        centred = days + (16 - self.day - self.offset)
        return centred.astype("M8[D]").astype("M8[M]").astype(np.int64)


@saved_as("monthly-grid")
class MonthlyGrid(NamedTuple):
    """A point for each of `rules`, in every `stride`-th month from `first_month`."""

    rules: tuple[DayOfMonth, ...]
    stride: int
    first_month: int
    time_of_day: int
    day: int  # in ticks

    @property
    def step(self) -> float:
        return DAYS_A_MONTH * self.day * self.stride / len(self.rules)

    def ticks(self, points: np.ndarray) -> np.ndarray:
        cycles, which = divmod(points, len(self.rules))
        days = [rule.days(self.first_month + cycles * self.stride) for rule in self.rules]
        return np.choose(which, days) * self.day + self.time_of_day

    def nearest(self, ticks: np.ndarray) -> np.ndarray:
        days = (ticks + (self.day // 2 - self.time_of_day)) // self.day
        months = np.array([rule.months(days) for rule in self.rules]) - self.first_month
        cycles = (months + self.stride // 2) // self.stride
        if len(self.rules) == 1:
            return cycles[0]
        points = cycles * len(self.rules) + np.arange(len(self.rules))[:, None]
        return np.choose(np.abs(self.ticks(points) - ticks).argmin(0), points)


@saved_as("offset-grid")
class OffsetGrid(NamedTuple):
    """Any other pandas offset, such as a fiscal calendar. Point 0 is `first`, on the wall clock."""

    offset: pd.offsets.BaseOffset
    first: pd.Timestamp

    @property
    def step(self) -> float:
        return np.diff(self._range(0, 12)).mean()

    def ticks(self, points: np.ndarray) -> np.ndarray:
        low = points.min(initial=0)
        return self._range(low, points.max(initial=0))[points - low]

    def nearest(self, ticks: np.ndarray) -> np.ndarray:
        # Twice the estimated number of steps covers them however unequal they are.
        steps = (ticks - self._range(0, 0)) / self.step
        low, high = int(2 * steps.min(initial=0)) - 2, int(2 * steps.max(initial=0)) + 2
        table = self._range(low, high)
        return low + np.searchsorted(table[:-1] + np.diff(table) // 2, ticks)

    def _range(self, low: int, high: int) -> np.ndarray:
        """The ticks of points `low` <= 0 to `high` >= 0."""
        # `pd.date_range` miscounts offsets such as a month and a day.
        before = [*accumulate(repeat(self.offset, -low), sub, initial=self.first)]
        after = [*accumulate(repeat(self.offset, high), add, initial=self.first)]
        return pd.DatetimeIndex(before[:0:-1] + after).as_unit(self.first.unit).asi8


Grid = FixedGrid | MonthlyGrid | OffsetGrid

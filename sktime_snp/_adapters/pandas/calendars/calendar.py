"""One series' calendar: the position of each time, the times ahead, and the seasonal periods."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from sktime_snp._adapters.pandas.calendars.axis import DAYS_A_YEAR, TimeAxis
from sktime_snp._adapters.pandas.calendars.grids import DayOfMonth, FixedGrid, Grid, MonthlyGrid
from sktime_snp._utils.saving import saved_as

#: With more steps than this in a day, the periods are shorter cycles of the clock.
LONGEST_SHORT_PERIOD = 1500
#: 1 January 1970, the first day of a weekly mask, was a Thursday.
MASK_DAYS = np.array(["Thu", "Fri", "Sat", "Sun", "Mon", "Tue", "Wed"])


class Cycle:
    """Counts the points of a grid that a repeating mask selects."""

    def __init__(self, mask: np.ndarray):
        self.length, self.selected = mask.size, np.flatnonzero(mask)

    def count_before(self, points: np.ndarray) -> np.ndarray:
        if len(self.selected) == self.length:
            return points
        cycles, rest = divmod(points, self.length)
        return cycles * len(self.selected) + np.searchsorted(self.selected, rest)

    def points(self, counts: np.ndarray) -> np.ndarray:
        """The selected points that have these counts before them."""
        cycles, rest = divmod(counts, len(self.selected))
        return cycles * self.length + self.selected[rest]


@saved_as("calendar")
@dataclass(frozen=True, eq=False)
class Calendar:
    """A grid of times, less those at which the series is closed.

    The `kept` points have positions, which are the rows that the model sees. Steps count only the
    `usual` ones that are not `holidays`. So a rare Sunday keeps its value, and a holiday or a short
    Saturday leaves a gap that keeps the seasons in phase, but none of them is a step.
    """

    axis: TimeAxis
    grid: Grid
    #: The zone on whose wall clock the grid lies, or None for elapsed time.
    clock: pd.DatetimeTZDtype | None = None
    #: Masks that repeat along the grid: (weekday, time of day), (month, 1) or (1, 1).
    kept: np.ndarray = field(default_factory=lambda: np.ones((1, 1), bool))
    usual: np.ndarray = field(default_factory=lambda: np.ones((1, 1), bool))
    holidays: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # usual points
    #: The furthest that a row lay from its point, in ticks.
    jitter: int = 0
    #: The frequency that the index named.
    named_freq: pd.offsets.BaseOffset | None = None

    def locate(self, ticks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each tick's position, and its distance after it: NaN if it has no position."""
        if len(ticks) > 10_000 and (self.clock or not isinstance(self.grid, FixedGrid)):
            codes, distinct = pd.factorize(ticks)  # a panel repeats its times
            positions, shifts = self._locate(distinct)
            return positions[codes], shifts[codes]
        return self._locate(ticks)

    def _locate(self, ticks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        wall = to_wall_clock(ticks, self.clock)
        points = self.grid.nearest(wall)
        shifts = (wall - self.grid.ticks(points)).astype(float)
        if self.clock and shifts.any():  # a time that the clock skips is shifted already
            shifts = np.where(shifts == 0, 0.0, ticks - self._ticks_of(points))
        shifts[np.abs(shifts) > self._tolerance] = np.nan
        if not self.kept.all():
            shifts[~self.kept.ravel()[points % self.kept.size]] = np.nan
        return self.positions_of(points), shifts

    def positions_of(self, points: np.ndarray) -> np.ndarray:
        return self._kept.count_before(points)

    def ticks(self, positions: np.ndarray) -> np.ndarray:
        return self._ticks_of(self._kept.points(positions))

    def is_usual(self, positions: np.ndarray) -> np.ndarray:
        return self.usual.ravel()[self._kept.points(positions) % self.usual.size]

    def count_steps(self, positions: np.ndarray) -> np.ndarray:
        """Number the steps. A position that is not one gets the number of the next."""
        if self.usual.size == 1:
            return positions
        points = self._kept.points(positions)
        return self._usual.count_before(points) - np.searchsorted(self.holidays, points)

    def advance(self, positions: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """Return the positions that lie `steps` ahead, or behind."""
        if self.usual.size == 1:
            return positions + steps
        ahead = steps > 0
        counts = self.count_steps(positions + ahead) + steps - ahead
        skipped = self._usual.count_before(self.holidays) - np.arange(len(self.holidays))
        points = self._usual.points(counts + np.searchsorted(skipped, counts, "right"))
        return np.where(steps == 0, positions, self.positions_of(points))

    @cached_property
    def periods(self) -> tuple[int, int] | None:
        """The short and the long seasonal period in positions, 1 for none; None if unknown."""
        step, day, year = self.grid.step, self.axis.day, self.axis.year
        if not year:
            return None
        is_weekly_mask = len(self.kept) == 7
        days = int(self.kept.any(1).sum()) if is_weekly_mask else 7
        if step < day:
            times = int(self.kept.any(0).sum()) if is_weekly_mask else day / step
            if times <= LONGEST_SHORT_PERIOD:
                cycles = [times, times * days]
            else:
                cycles = [day / n / step for n in (1440, 24, 1)]
                cycles = cycles if cycles[0] <= LONGEST_SHORT_PERIOD else [cycles[0] / 60, *cycles]
            whole = [round(n) for n in cycles if n > 1 and abs(n - round(n)) < 1e-9]
            if not whole or whole[0] > LONGEST_SHORT_PERIOD:
                return None
            return whole[0], [*whole, 1][1]
        a_year = year / step * (self.kept.mean() if is_weekly_mask else 1)
        if step == day:
            return days, round(a_year)
        if a_year > DAYS_A_YEAR / 2 + 1:  # business days that do not lie on a grid of days
            return round(a_year * 7 / DAYS_A_YEAR), round(a_year)
        if a_year > 13.5:
            is_monthly = isinstance(self.grid, MonthlyGrid)
            return round(a_year / 12) if is_monthly else 1, round(a_year)
        return (round(a_year), 1) if abs(a_year - round(a_year)) < 0.03 * a_year else (1, 1)

    def with_freq(self, times: pd.Index) -> pd.Index:
        """Give new timestamps the calendar's pandas frequency, if they follow it."""
        if self.axis.has_timestamps and self._freq is not None:
            with suppress(ValueError):
                times.freq = self._freq
        return times

    @cached_property
    def _freq(self) -> pd.offsets.BaseOffset | None:
        grid, n_usual = self.grid, int(self.usual.sum())
        if self.named_freq is not None or n_usual > 200:
            return self.named_freq
        # pandas infers a frequency from any three times, so it is shown a whole cycle and more.
        sample = self.axis.times(self.ticks(self.advance(np.array(0), np.arange(1, 30 + n_usual))))
        if freq := pd.DatetimeIndex(sample, freq="infer").freq:
            return freq
        if isinstance(grid, MonthlyGrid):
            is_plain = grid.rules == (DayOfMonth(min(grid.rules[0].day, 28)),)
            return pd.DateOffset(months=grid.stride) if is_plain and n_usual == 1 else None
        if self.usual.shape == (7, 1) and grid.step == self.axis.day:
            return pd.offsets.CustomBusinessDay(weekmask=" ".join(MASK_DAYS[self.usual[:, 0]]))
        return None

    @cached_property
    def _tolerance(self) -> float:
        step = self.grid.step
        if not (self.jitter or self.axis.has_timestamps):
            return 0
        # A holiday moves a weekly row by up to three days, as from Monday to Friday.
        return max(0.45 * step if step == 7 * self.axis.day else step / 4, self.jitter)

    @cached_property
    def _kept(self) -> Cycle:
        return Cycle(self.kept)

    @cached_property
    def _usual(self) -> Cycle:
        return Cycle(self.usual)

    def _ticks_of(self, points: np.ndarray) -> np.ndarray:
        ticks = self.grid.ticks(points)
        if self.clock is None:
            return ticks
        wall = pd.DatetimeIndex(ticks.ravel(), dtype=self.clock.base)
        is_summer = np.ones(len(wall), bool)
        utc = wall.tz_localize(self.clock.tz, ambiguous=is_summer, nonexistent="shift_forward")
        return utc.asi8.reshape(ticks.shape)


def to_wall_clock(ticks: np.ndarray, clock: pd.DatetimeTZDtype | None) -> np.ndarray:
    return ticks if clock is None else pd.DatetimeIndex(ticks, dtype=clock).tz_localize(None).asi8

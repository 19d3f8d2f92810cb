"""A calendar for each series of a panel. Series share one where they can."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from sktime_snp._adapters.pandas.calendars.axis import TimeAxis
from sktime_snp._adapters.pandas.calendars.calendar import Calendar, to_wall_clock
from sktime_snp._adapters.pandas.calendars.closures import whole_days
from sktime_snp._adapters.pandas.calendars.grids import DayOfMonth, FixedGrid, MonthlyGrid
from sktime_snp._adapters.pandas.calendars.inference import (
    Reading,
    calendar_of_freq,
    infer_calendar,
)
from sktime_snp._adapters.pandas.tables import LongTable

#: Fewer rows than this say little about their calendar.
FEW_ROWS = 8


def find_calendars(
    table: LongTable, axis: TimeAxis, known: Sequence[Calendar] = ()
) -> tuple[list[Calendar], np.ndarray]:
    """Return the `known` calendars followed by new ones, and the one that each series has."""

    @cache
    def pooled() -> Calendar | None:
        reading = infer_calendar(np.unique(table.ticks), axis) if len(table) > 1 else None
        return reading and reading.calendar

    def fallback(series: int, *others: Calendar | None) -> Calendar:
        ticks = table.ticks[table.rows(series)]
        for calendar in (*others, pooled()):
            if calendar and _holds(calendar, ticks):
                return calendar
        steps = np.unique(np.diff(ticks))[[0, -1]]
        shortest, longest = (
            pd.to_timedelta(steps / axis.day, "D").round("ms") if axis.day else steps
        )
        raise ValueError(
            f"The times of {table.name(series)} are irregular: they are {shortest} to {longest} "
            "apart, on no calendar. Resample the data to one frequency."
        )

    own = _remembering(axis)
    longest = int(np.diff(table.bounds).argmax())
    ticks = table.ticks[table.rows(longest)]
    leader = known[0] if known else _named(table, ticks, axis)
    if leader is None:
        reading = own(ticks)
        leader = reading.calendar if reading else fallback(longest)
        if len(table) == 1:
            return [leader], np.zeros(1, int)

    # Most series follow the longest without a gap, which is checked for all of them at once.
    positions, shifts = leader.locate(table.ticks)
    is_on = np.logical_and.reduceat(np.abs(shifts) <= leader.jitter, table.bounds[:-1])
    first, last = (positions[rows] for rows in (table.bounds[:-1], table.bounds[1:] - 1))
    is_full = leader.count_steps(last + 1) - leader.count_steps(first) == np.diff(table.bounds)
    calendars, which = Calendars(known or [leader]), np.zeros(len(table), int)
    for series in np.flatnonzero(~(is_on & is_full)).tolist():
        ticks = table.ticks[table.rows(series)]
        reading = own(ticks)
        if reading is None:
            calendar = fallback(series, leader)
        elif len(ticks) < 3 and not is_on[series]:
            calendar = _through(leader, ticks) or reading.calendar
        else:
            is_sure = len(ticks) > 2 and reading.score >= (1 if len(ticks) < FEW_ROWS else 0.7)
            calendar = leader if is_on[series] and not is_sure else reading.calendar
        which[series] = calendars.number(calendar)
    return calendars.in_phase(), which


def revise_calendars(
    known: Sequence[Calendar], series: Iterable[tuple[int, np.ndarray, np.ndarray]]
) -> tuple[list[Calendar], list[int]]:
    """As `find_calendars`, for series with rows that their calendars did not expect.

    Each is (its calendar, its old ticks, its new ticks). A calendar may gain opening times, jitter
    or a time zone. Its step changes only if it came from few rows.
    """
    calendars, infer = Calendars(known), _remembering(known[0].axis)

    def revised(old: Calendar, old_ticks: np.ndarray, new_ticks: np.ndarray) -> Calendar:
        reading, shifts = infer(np.union1d(old_ticks, new_ticks)), old.locate(new_ticks)[1]
        is_alike = reading and abs(reading.calendar.grid.step / old.grid.step - 1) < 0.01
        is_named = old.named_freq is not None and (shifts == 0).all()
        if reading and (is_alike or len(old_ticks) < FEW_ROWS) and not is_named:
            return reading.calendar
        return replace(old, jitter=int(np.fmax.reduce(np.abs(shifts), initial=old.jitter)))

    which = [calendars.number(revised(known[i], *ticks)) for i, *ticks in series]
    return calendars.in_phase(), which


class Calendars:
    """Distinct calendars. Of two with the same steps the first stays, as it may know holidays."""

    def __init__(self, known: Sequence[Calendar]):
        self.calendars = list(known)
        self.numbers = {self._key(each): i for i, each in reversed(list(enumerate(known)))}

    def number(self, calendar: Calendar) -> int:
        number = self.numbers.setdefault(self._key(calendar), len(self.calendars))
        if number == len(self.calendars):
            self.calendars.append(calendar)
        first = self.calendars[number]
        if calendar.jitter > first.jitter or (calendar.kept > first.kept).any():
            jitter, kept = max(calendar.jitter, first.jitter), calendar.kept | first.kept
            self.calendars[number] = replace(first, jitter=jitter, kept=kept)
        return number

    def in_phase(self) -> list[Calendar]:
        """Give all calendars with one step the same positions, so that they share periods."""
        kept: dict[float, np.ndarray] = {}
        for each in self.calendars:
            kept[each.grid.step] = whole_days(kept.get(each.grid.step, False) | each.kept)
        return [
            replace(each, kept=mask) if ((mask := kept[each.grid.step]) > each.kept).any() else each
            for each in self.calendars
        ]

    @staticmethod
    def _key(calendar: Calendar) -> tuple:
        return calendar.grid, calendar.clock, calendar.usual.tobytes()


def _remembering(axis: TimeAxis) -> Callable[[np.ndarray], Reading | None]:
    """`infer_calendar`, done once for all the series that have the same times."""
    infer = cache(lambda ticks: infer_calendar(np.frombuffer(ticks, np.int64), axis))
    return lambda ticks: infer(ticks.tobytes())


def _named(table: LongTable, ticks: np.ndarray, axis: TimeAxis) -> Calendar | None:
    """The calendar of the index's own frequency. A panel's may outlive the rows that had it."""
    if table.freq is None or not axis.has_timestamps or table.freq.n < 1:
        return None
    calendar = calendar_of_freq(axis.label(ticks[0]), table.freq, axis)
    positions, shifts = calendar.locate(ticks)
    is_full = (np.diff(calendar.count_steps(positions)) == 1).all()
    return calendar if (is_full or len(calendar.holidays)) and (shifts == 0).all() else None


def _holds(calendar: Calendar, ticks: np.ndarray) -> bool:
    positions, shifts = calendar.locate(ticks)
    return not np.isnan(shifts).any() and bool((np.diff(positions) > 0).all())


def _through(calendar: Calendar, ticks: np.ndarray) -> Calendar | None:
    """The calendar with the same step that passes through one or two times."""
    grid = calendar.grid
    wall = int(to_wall_clock(ticks, calendar.clock)[-1])
    if isinstance(grid, FixedGrid):
        grid = grid._replace(phase=wall % grid.step)
    elif isinstance(grid, MonthlyGrid):
        date = np.datetime64(wall // grid.day, "D").item()
        grid = MonthlyGrid(
            (DayOfMonth(date.day),),
            grid.stride,
            (12 * (date.year - 1970) + date.month - 1) % grid.stride,
            wall % grid.day,
            grid.day,
        )
    moved = Calendar(calendar.axis, grid, calendar.clock)
    return moved if (moved.locate(ticks)[1] == 0).all() else None

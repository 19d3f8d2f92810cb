"""The calendar of one series, from its frequency or from its times alone."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from sktime_snp._adapters.pandas.calendars.axis import TimeAxis, refuse_date_codes
from sktime_snp._adapters.pandas.calendars.calendar import Calendar, to_wall_clock
from sktime_snp._adapters.pandas.calendars.closures import weekly_closures, yearly_closures
from sktime_snp._adapters.pandas.calendars.grids import (
    DayOfMonth,
    FixedGrid,
    Grid,
    MonthlyGrid,
    OffsetGrid,
)
from sktime_snp._adapters.pandas.calendars.months import find_monthly_grids

#: A calendar may have this many positions for each row. More means that there is no calendar.
SPARSEST = 50
MOST_POINTS_A_DAY = 86_400
#: A zone for each rule of summer time, and for each hour at which North America follows its own.
ZONES = (
    *("Europe/Berlin", "Europe/London", "Europe/Athens", "America/New_York", "America/Chicago"),
    *("America/Denver", "America/Los_Angeles", "Australia/Sydney", "Pacific/Auckland"),
    *("America/Santiago", "America/Sao_Paulo", "America/Mexico_City", "Asia/Jerusalem"),
    "Africa/Cairo",
)


class Reading(NamedTuple):
    """A calendar that holds some times, and how well: 1 if it has no gap and no moved row."""

    calendar: Calendar
    score: float


def infer_calendar(ticks: np.ndarray, axis: TimeAxis) -> Reading | None:
    """Return the best reading of rising `ticks`, or None if they are irregular."""
    if axis.has_integers:
        refuse_date_codes(ticks)
    best = None
    for calendar in _candidates(ticks, axis):
        reading = _read(calendar, ticks)
        if reading is None or (calendar.clock and _is_round_the_clock(reading.calendar)):
            continue
        if best is None or reading.score > best.score:
            best = reading
            if best.score == 1:
                break
    return best or _one_a_day(ticks, axis)


def calendar_of_freq(first: pd.Timestamp, freq: pd.offsets.BaseOffset, axis: TimeAxis) -> Calendar:
    """Return the calendar of ``pd.date_range(first, freq=freq)``."""
    clock = axis.like.dtype if first.tz else None
    wall = first.tz_localize(None).as_unit(axis.like.unit)
    is_days = isinstance(freq, pd.offsets.Day | pd.offsets.Week)
    if is_days or isinstance(freq, pd.offsets.Tick):
        start = wall if is_days else first.as_unit(axis.like.unit)
        tick, following = pd.DatetimeIndex([start, start + freq]).as_unit(start.unit).asi8.tolist()
        grid = FixedGrid(following - tick, tick % (following - tick))
        return Calendar(axis, grid, clock if is_days else None, named_freq=freq)
    # Other offsets are slow to step through, so they are recognised from a sample where possible.
    plain, holidays = freq, np.array(getattr(freq, "holidays", None) or (), "M8[D]")
    if len(holidays) and freq.n == 1 and freq.rule_code in ("C", "cbh"):
        plain = type(freq)(**freq.kwds | {"holidays": None, "calendar": None})
    n_sampled = 5 * 168 if isinstance(freq, pd.offsets.BusinessHour) else 60
    sample = pd.date_range(wall, periods=n_sampled, freq=plain, unit=wall.unit)
    reading = infer_calendar(sample.asi8, TimeAxis.of(sample))
    if reading is None or reading.score < 1 or (len(holidays) and plain is freq):
        return Calendar(axis, OffsetGrid(freq, wall), clock, named_freq=freq)
    calendar = replace(reading.calendar, axis=axis, clock=clock, named_freq=freq)
    if len(holidays):
        a_day = int(axis.day // calendar.grid.step)
        if not a_day:
            return replace(calendar, grid=OffsetGrid(freq, wall))
        kept, usual = (np.broadcast_to(m, (7, a_day)) for m in (calendar.kept, calendar.usual))
        points = (np.unique(holidays).astype(np.int64)[:, None] * a_day + np.arange(a_day)).ravel()
        points = points[usual.ravel()[points % usual.size]]
        calendar = replace(calendar, kept=kept.copy(), usual=usual.copy(), holidays=points)
    return calendar


def _candidates(ticks: np.ndarray, axis: TimeAxis) -> Iterator[Calendar]:
    """Yield calendars without closures. Among readings that are equally good, the first wins."""
    for clock in _clocks(ticks, axis):
        wall = to_wall_clock(ticks, clock)
        differences = np.diff(wall)
        if differences.min(initial=1) > 0:
            for grid in _grids(wall, differences, axis):
                yield Calendar(axis, grid, clock)


def _grids(ticks: np.ndarray, differences: np.ndarray, axis: TimeAxis) -> Iterator[Grid]:
    step = int(np.gcd.reduce(differences)) or _single_step(axis)
    exact = FixedGrid(step, int(ticks[0] % step))
    is_even = (differences == step).all()
    monthly: list[MonthlyGrid] = []
    if axis.day and len(ticks) > 1 and (not is_even or (len(ticks) < 5 and step >= 28 * axis.day)):
        monthly += find_monthly_grids(ticks, axis.day)
    # 1 July, 1 August and 1 September are months, although they are also 31 days apart.
    is_plain = monthly and monthly[0].rules == (DayOfMonth(monthly[0].rules[0].day),)
    yield from monthly if is_plain else ()
    yield exact
    yield from () if is_plain else monthly
    if not is_even:
        yield from _approximate_grids(ticks, differences, step, axis)


def _is_round_the_clock(calendar: Calendar) -> bool:
    """Such a series follows elapsed time, and has a row for an hour that the clock repeats."""
    return calendar.grid.step <= calendar.axis.day // 24 and calendar.usual.size == 1


def _single_step(axis: TimeAxis) -> int:
    return axis.like.freq.n if isinstance(axis.like, pd.PeriodIndex) else axis.day or 1


def _clocks(ticks: np.ndarray, axis: TimeAxis) -> Iterator[pd.DatetimeTZDtype | None]:
    """Yield the clocks on which the times might be regular. None is elapsed time."""
    if not axis.has_timestamps:
        yield None
        return
    differences = np.diff(ticks)
    hour, is_zoned = axis.day // 24, str(axis.like.tz) not in ("None", "UTC")
    clocks = [None, axis.like.dtype] if is_zoned else [None]
    # Until a clock change tells them apart, days and opening hours follow the local clock.
    yield from clocks if 0 < differences.max(initial=0) < 12 * hour else reversed(clocks)
    # Local times that are stored in UTC move by an hour when the clocks change.
    long = np.unique(differences[differences > 3 * hour] % axis.day)
    if np.isin((long + hour) % axis.day, long).any():

        def times_of_day(clock: pd.DatetimeTZDtype | None) -> tuple[int, bool]:
            times = pd.unique(to_wall_clock(ticks[-20_000:], clock) % axis.day)
            return len(times), times[0] != 0

        n_times = times_of_day(None)[0]
        if n_times < axis.day // np.gcd.reduce(differences):  # not round the clock
            clocks = [pd.DatetimeTZDtype(axis.like.unit, zone) for zone in ZONES]
            if times_of_day(best := min(clocks, key=times_of_day))[0] < n_times:
                yield best


def _approximate_grids(
    ticks: np.ndarray, differences: np.ndarray, resolution: int, axis: TimeAxis
) -> Iterator[FixedGrid]:
    """Yield the grid of times that jitter, or of which a few were moved, if they have one."""
    typical = np.sort(differences)[3 * len(differences) // 10]
    if typical < 4 * resolution:
        return
    single = differences[np.abs(differences - typical) < typical / 2].mean()
    estimate = (ticks[-1] - ticks[0]) / np.rint(differences / single).sum()
    of_clock = {axis.day // n for n in (1, 24, 288, 1440, 86_400) if axis.day % n == 0} - {0}
    units = sorted(of_clock | {10**n for n in range(10)}, reverse=True)
    steps = dict.fromkeys(round(estimate / unit) * unit for unit in units)
    fits = [_distances(ticks, step) for step in steps if abs(step - estimate) <= 0.1 * estimate]
    # People choose round times, so the roundest grid that fits about as well as any is true.
    closest = min((distances.mean() for _, distances in fits), default=0)
    for (step, phase), distances in fits:
        is_moved = 0 < 5 * axis.day <= step and np.mean(differences % step == 0) >= 0.6
        limit = step * (0.45 if is_moved else 0.25 if len(ticks) >= 8 else 0.15)
        if distances.max() <= limit and (
            is_moved or distances.mean() <= 3 * closest or len(ticks) < 30
        ):
            spread = 0 if is_moved else 2 * np.median(distances) + np.quantile(distances, 0.8)
            rounded = (round(phase / unit) * unit for unit in units)
            yield FixedGrid(step, next(p for p in rounded if abs(p - phase) <= spread) % step)
            return


def _distances(ticks: np.ndarray, step: int) -> tuple[FixedGrid, np.ndarray]:
    """The grid of this step, and how far each time is from it."""
    angles = np.exp(2j * np.pi * (ticks % step / step))
    centre = round(np.angle(angles.mean()) / (2 * np.pi) * step)
    offsets = (ticks - centre + step // 2) % step - step // 2
    # The last rows set the phase, in case the series has moved for good.
    latest = int(np.sort(offsets[-7:])[len(offsets[-7:]) // 2])
    return FixedGrid(step, (centre + latest) % step), np.abs(offsets - latest)


def _one_a_day(ticks: np.ndarray, axis: TimeAxis) -> Reading | None:
    """Read rows taken at any time of day, one on each date, as days."""
    if not axis.has_timestamps or len(ticks) < 8:
        return None
    grid = FixedGrid(axis.day, axis.day // 2)
    reading = _read(Calendar(axis, grid, axis.like.dtype if axis.like.tz else None), ticks)
    return reading if reading and reading.score > 0.45 else None


def _read(calendar: Calendar, ticks: np.ndarray) -> Reading | None:
    """Add its closures to a candidate, and score it."""
    grid, wall = calendar.grid, to_wall_clock(ticks, calendar.clock)
    points = grid.nearest(wall)
    strides, distances = np.diff(points), np.abs(wall - grid.ticks(points))
    if strides.min(initial=1) < 1:
        return None
    calendar = replace(calendar, jitter=int(distances.max()))
    exactness = 0.6 + 0.4 * np.mean(distances == 0)
    is_full = strides.max(initial=1) == 1
    if isinstance(grid, MonthlyGrid) and calendar.jitter > grid.step / 4:
        # On any day of the month: believed only of a series with a row in every month.
        return Reading(calendar, exactness) if is_full and len(ticks) >= 6 else None
    if is_full:
        return Reading(calendar, exactness)
    for each in (_with_closures(calendar, points), calendar):
        positions = each.positions_of(points)
        steps = each.count_steps(positions)
        is_dense = positions[-1] - positions[0] <= SPARSEST * len(ticks) + 1000
        if is_dense and np.mean(np.diff(steps) <= 1) >= 0.1:
            # Positions that are no steps count only if rows lie on them, as a mark of a poor grid.
            is_tidy = each.is_usual(positions).all()
            span = np.ptp(steps if is_tidy else positions) + 1
            return Reading(each, exactness * len(ticks) / span)
    return None


def _with_closures(calendar: Calendar, points: np.ndarray) -> Calendar:
    step, axis = calendar.grid.step, calendar.axis
    kept = usual = calendar.kept
    if axis.day and axis.day % step == 0 and axis.day // step <= MOST_POINTS_A_DAY:
        kept, usual = weekly_closures(points, int(axis.day // step))
    elif round(axis.year / step, 6) in (4, 12, 24):
        usual = yearly_closures(points, round(axis.year / step))
    # Many unusual times mean scattered rows, which a grid so fine would hide among gaps.
    if usual.all() or not usual.any() or kept.sum() > 8 * usual.sum():
        return calendar
    return replace(calendar, kept=kept, usual=usual)

"""Telling the times at which a series is closed from rows that happen to be missing."""

import numpy as np
from scipy.special import bdtr, pdtrc

#: A closed time has rows at most this fraction as often as an open one.
RARE = 0.25
#: The chance with which rows that are missing at random may pass for closures.
SIGNIFICANCE = 1e-3
#: Opening hours change, so the last weeks decide what is usual.
RECENT_WEEKS = 8
SATURDAY, SUNDAY = 2, 3  # in a week that starts with 1 January 1970


def weekly_closures(points: np.ndarray, a_day: int) -> tuple[np.ndarray, np.ndarray]:
    """Return `Calendar`'s kept and usual masks, for a grid with `a_day` points in a day."""
    rare, rows = _rare_in_week(points, a_day)
    is_kept = ~rare | (rows > 0)
    recent = points[np.searchsorted(points, points[-1] - RECENT_WEEKS * 7 * a_day, "right") :]
    if len(recent) < len(points):
        rare_now, rows = _rare_in_week(recent, a_day)
        rare = rare_now | (rare & (rows == 0))
    return whole_days(is_kept), is_kept & ~rare


def whole_days(mask: np.ndarray) -> np.ndarray:
    """Give every open day the same times, so that a day is one period."""
    return np.outer(mask.any(1), mask.any(0))


def yearly_closures(points: np.ndarray, a_year: int) -> np.ndarray:
    """Return the usual mask of a series that has rows only in its season."""
    return ~_is_rare(*_counts(points, a_year), fewest=3)[:, None]


def _counts(points: np.ndarray, period: int) -> tuple[np.ndarray, np.ndarray]:
    """For each phase of the period, how many rows it has, and how many it could have."""
    phases = np.arange(period)
    possible = (points[-1] - phases) // period - (points[0] - 1 - phases) // period
    return np.bincount(points % period, minlength=period), possible


def _rare_in_week(points: np.ndarray, a_day: int) -> tuple[np.ndarray, np.ndarray]:
    """Test whole weekdays, then times of day, then the rest one by one. Also count the rows."""
    days = points // a_day
    days = days[np.r_[True, days[1:] > days[:-1]]]
    open_days, all_days = _counts(days, 7)
    rare_day = _is_rare(open_days, all_days, fewest=2)
    if a_day == 1:
        rows, rare = open_days[:, None], rare_day[:, None]
    else:
        rows = np.bincount(points % (7 * a_day), minlength=7 * a_day).reshape(7, a_day)
        possible = np.repeat(open_days[:, None], a_day, axis=1)
        possible[days[0] % 7, : points[0] % a_day] -= 1
        possible[days[-1] % 7, points[-1] % a_day + 1 :] -= 1
        rare = rare_day[:, None] | _is_rare(rows.sum(0), possible.sum(0), fewest=2)
        rare |= _is_rare(rows, np.where(rare, 0, possible), fewest=3)
    # Weekends need less evidence: two absent days, unless many weekdays are absent too.
    weekend = [day for day in (SATURDAY, SUNDAY) if not open_days[day]]
    absent = all_days[weekend].sum()
    is_outage = absent < 3 and a_day > 1 and not rare.any()
    is_dense = len(days) >= (0.7 if len(weekend) == 2 else 0.9) * (all_days.sum() - absent)
    if absent >= 2 and is_dense and not is_outage:
        rare[weekend] = True
    return rare, rows


def _is_rare(rows: np.ndarray, possible: np.ndarray, fewest: int) -> np.ndarray:
    """Mark the phases that have too few rows for chance, of at least `fewest` possible ones."""
    is_rare, tested = np.zeros(rows.shape, bool), possible >= fewest
    rows, possible = rows[tested], possible[tested]
    # How often a phase that has one row has another: the rate of the open ones, without bias.
    rate = ((rows * (rows - 1) / (possible - 1)).sum() + 1) / (rows.sum() + 2)
    chances = np.where(rows <= RARE * rate * possible, bdtr(rows, possible, rate), 1.0)
    # The k smallest chances count if k such phases are unlikely among all (a Poisson tail).
    ordered = np.sort(chances[chances < 0.1])
    is_unlikely = pdtrc(np.arange(len(ordered)), len(rows) * ordered) < SIGNIFICANCE
    is_rare[tested] = chances <= ordered[is_unlikely].max(initial=-1)
    return is_rare

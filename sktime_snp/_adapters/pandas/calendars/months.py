"""Finding the days of the month on which a series has its rows."""

from collections.abc import Iterator

import numpy as np

from sktime_snp._adapters.pandas.calendars.grids import (
    EVERY_DAY,
    WEEKDAYS,
    DayOfMonth,
    MonthlyGrid,
)

MOST_A_MONTH = 4
ROWS_MATCHED = 60
_DAYS = (31, *range(1, 31))
_ONE_DAY = ["0" * day + "1" + "0" * (6 - day) for day in range(7)]
PLAIN_RULES = [DayOfMonth(day) for day in _DAYS]
#: In order of preference: business days near a date, a weekday of some week, counted days.
OTHER_RULES = [
    *(DayOfMonth(day, WEEKDAYS, roll) for day in _DAYS for roll in ("forward", "backward")),
    *(DayOfMonth(31, mask, "backward") for mask in _ONE_DAY),
    *(DayOfMonth(day, mask) for day in (1, 8, 15, 22) for mask in _ONE_DAY),
    *(DayOfMonth(1, WEEKDAYS, "forward", n) for n in range(1, 10)),
    *(DayOfMonth(31, mask, "backward", -n) for n in range(1, 5) for mask in (EVERY_DAY, WEEKDAYS)),
]


def find_monthly_grids(ticks: np.ndarray, day: int) -> Iterator[MonthlyGrid]:
    """Yield the monthly grids that come closest to wall-clock `ticks`, if any could hold them."""
    days, times = divmod(ticks, day)
    if np.diff(days).min() < 3:
        return
    recent = days[-ROWS_MATCHED:]
    counts = np.unique(DayOfMonth(16).months(recent), return_counts=True)[1]
    is_monthly = _median(np.diff(recent)) >= 24
    for a_month in [1] if is_monthly else range(max(_median(counts), 2), counts.max() + 1):
        if a_month > MOST_A_MONTH or len(recent) < 3 * (a_month - 1):
            return
        rules = [_best_rule(each, needs_match=a_month > 1) for each in _by_day(recent, a_month)]
        found = sorted({rule for rule in rules if rule}, key=lambda rule: rule.day + rule.offset)
        if len(found) == a_month:
            months = found[0].months(days)
            stride = max(int(np.gcd.reduce(np.diff(months))), 1) if is_monthly else 1
            yield MonthlyGrid((*found,), stride, int(months[0] % stride), _median(times[-7:]), day)


def _median(values: np.ndarray) -> int:
    return int(np.sort(values)[len(values) // 2])


def _by_day(days: np.ndarray, n_groups: int) -> list[np.ndarray]:
    """Group days by their place in the month, cutting at the longest stretches that have none."""
    if n_groups == 1:
        return [days]
    places = days - DayOfMonth(1).days(DayOfMonth(16).months(days))
    distinct = np.unique(places)
    cuts = np.sort(distinct[np.argsort(np.diff(distinct, append=distinct[0] + 31))[-n_groups:]])
    groups = np.searchsorted(cuts, places) % len(cuts)
    return [days[groups == group] for group in range(len(cuts))]


def _best_rule(days: np.ndarray, needs_match: bool) -> DayOfMonth | None:
    """The first rule that gives all of the days, else most, else the date that is closest."""

    def distances(rule: DayOfMonth) -> np.ndarray:
        return np.abs(days - rule.days(rule.months(days)))

    def misfit(rule: DayOfMonth) -> tuple[int, int]:
        return len(np.unique(np.diff(rule.months(days)))), distances(rule).sum()

    # Every rule lies within a week of its day, which rules out most of them at once.
    last = days[-3:, None] - DayOfMonth(1).days(DayOfMonth(16).months(days[-3:]))[:, None] + 1
    is_near = ((last - np.arange(-4, 41) + 7) % 31 <= 14).any(0)
    best, matches = None, 0.6 * len(days)
    for rule in PLAIN_RULES + (OTHER_RULES if len(days) > 3 else []):
        if is_near[rule.day + rule.offset + 4] and (n := (distances(rule) == 0).sum()) > matches:
            best, matches = rule, n
            if n == len(days):
                break
    return best if best or needs_match else min(PLAIN_RULES, key=misfit)

"""Step 1 is the next time that the series would have."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sktime.forecasting.base import ForecastingHorizon

from sktime_snp._adapters.pandas.merging import new_history
from sktime_snp._adapters.pandas.targets import Horizon, Targets
from sktime_snp.forecasting import NSNPForecaster

AHEAD = 12
offsets = pd.offsets


def bare(times):
    """Without a frequency, as a file gives it."""
    return pd.Index(list(times))


def read(times):
    return new_history(pd.DataFrame({"y": np.arange(len(times), dtype=float)}, times))


def ahead(history, n=AHEAD):
    return Targets.of(history, Horizon(pd.RangeIndex(1, n + 1))).index(history)


def fitted(times):
    return NSNPForecaster(adapt=False).fit(pd.Series(np.arange(len(times), dtype=float), times))


def where(times, query):
    fields = {"hour": times.hour + times.minute / 60, "weekday": times.day_of_week}
    return times[pd.DataFrame(fields | {"day": times.day, "month": times.month}).eval(query)]


def hours(query, freq="h", days=45, start="2024-02-20", tz=None):
    return where(
        pd.date_range(start, pd.Timestamp(start) + days * offsets.Day(), freq=freq, tz=tz), query
    )


def days(query, n=200):
    return where(pd.date_range("2023-01-02", periods=n), query)


def monthly(day, stride=1, n=48):
    return bare(pd.Timestamp(2019, 1, day) + pd.DateOffset(months=stride * k) for k in range(n))


def dates(freq, n=72, start="2020-01-01", **options):
    return pd.date_range(start, periods=n, freq=freq, **options)


TRADING = "weekday < 5 and (9.5 <= hour < 11.5 or 13 <= hour < 15)"
#: Each kind of calendar, and its periods.
CALENDARS = {
    "hours": (dates("h"), (24, 168)),
    "quarter hours": (dates("15min"), (96, 672)),
    "seconds": (dates("s"), (60, 3600)),
    "hundredths": (dates("10ms"), (100, 6000)),
    "seven minutes": (dates("7min"), (1440, 1)),
    "days": (dates("D"), (7, 365)),
    "before 1970": (dates("B", start="1931-03-05"), (5, 261)),
    "business days": (dates("B"), (5, 261)),
    "six-day weeks": (days("weekday != 6"), (6, 313)),
    "closed on Mondays": (days("weekday != 0"), (6, 313)),
    "Sunday to Thursday": (days("weekday not in (4, 5)"), (5, 261)),
    "three days a week": (days("weekday in (0, 2, 4)"), (3, 157)),
    "Mondays and Thursdays": (days("weekday in (0, 3)", 300), (2, 104)),
    "opening hours": (hours("7 <= hour < 17"), (10, 70)),
    "local opening hours": (hours("7 <= hour < 17", tz="Europe/Paris"), (10, 70)),
    "a short Saturday": (hours("9 <= hour < 18 - 5 * (weekday == 5) and weekday < 6"), (9, 54)),
    "open past midnight": (hours("hour >= 18 or hour < 2"), (8, 56)),
    "three readings a day": (hours("hour in (8, 13, 19.5)", "30min"), (3, 21)),
    "trading with a break": (hours(TRADING, "30min"), (8, 40)),
    "trading in UTC": (hours(TRADING, "30min", tz="America/New_York").tz_convert("UTC"), (8, 40)),
    "business hours": (dates("bh", 200), (8, 40)),
    "local quarter days": (hours("hour % 6 == 0", tz="Europe/Paris"), (4, 28)),
    "hours over a clock change": (dates("h", start="2024-10-25", tz="CET"), (24, 168)),
    "days over a clock change": (dates("D", start="2024-01-25", tz="Europe/Paris"), (7, 365)),
    "local days in UTC": (dates("D", 245, "2024-03-01", tz="CET").tz_convert("UTC"), (7, 365)),
    "local days in naive UTC": (
        dates("D", 255, "2024-03-01", tz="America/Los_Angeles").tz_convert(None),
        (7, 365),
    ),
    "local months in UTC": (dates("MS", tz="Australia/Sydney").tz_convert("UTC"), (12, 1)),
    "weeks": (dates("W-WED"), (1, 52)),
    "fortnights": (dates("14D"), (1, 26)),
    "four weeks": (dates("28D"), (13, 1)),
    "thirty days": (dates("30D"), (12, 1)),
    "the 1st and 15th": (dates("SMS"), (2, 24)),
    "the 15th and last": (dates("SME"), (2, 24)),
    "the 5th and 25th": (days("day in (5, 25)", 1000), (2, 24)),
    "dekads": (days("day in (1, 11, 21)", 1000), (3, 36)),
    "month starts": (dates("MS"), (12, 1)),
    "month ends": (dates("ME"), (12, 1)),
    "the last second of the month": (dates("MS") - pd.Timedelta("1s"), (12, 1)),
    "the 29th": (monthly(29), (12, 1)),
    "the 30th": (monthly(30), (12, 1)),
    "last business days": (dates("BME"), (12, 1)),
    "first business days": (dates("BMS"), (12, 1)),
    "third business days": (bare(day + 2 * offsets.BDay() for day in dates("BMS")), (12, 1)),
    "paydays": (bare(map(offsets.BDay().rollback, monthly(25))), (12, 1)),
    "third Fridays": (dates("WOM-3FRI"), (12, 1)),
    "last Thursdays": (dates(offsets.LastWeekOfMonth(weekday=3)), (12, 1)),
    "summer months": (where(dates("MS", 140), "5 <= month <= 9"), (12, 1)),
    "quarter ends": (dates("QE"), (4, 1)),
    "quarters on the 30th": (monthly(30, 3), (4, 1)),
    "years": (dates("YS", start="1950"), (1, 1)),
    "month periods": (pd.period_range("2020-01", periods=60, freq="M"), (12, 1)),
    "week periods": (pd.period_range("2020-01-01", periods=60, freq="W"), (1, 52)),
    "quarter-hour periods": (pd.period_range("2020-01-01", periods=60, freq="15min"), (96, 672)),
    "six-day periods": (days("weekday != 6").to_period("D"), (6, 313)),
    "opening-hour periods": (hours("7 <= hour < 17").to_period("h"), (10, 70)),
    "durations": (pd.timedelta_range(0, periods=60, freq="90s"), None),
    "years as integers": (pd.Index(np.arange(1950, 2020)), None),
    "every fifth integer": (pd.RangeIndex(-20, 330, 5), None),
    "Unix times": (pd.RangeIndex(1_700_000_000, 1_700_360_000, 3600), None),
}


@pytest.mark.parametrize("kind", CALENDARS)
@pytest.mark.parametrize("rows", ["as made", "bare", "some missing"])
def test_the_times_ahead_and_the_periods(kind, rows):
    times, periods = CALENDARS[kind]
    past = times[:-AHEAD] if rows == "as made" else bare(times[:-AHEAD])
    if rows == "some missing":
        past = past.delete([7, 20, 21])
    history = read(past)
    assert list(ahead(history)) == list(times[-AHEAD:])
    assert history.periods == periods
    rows = history.locate(*history.known_rows(past))[0]
    assert list(history.axis.times(history.ticks(0 * rows, rows))) == list(past)


@pytest.mark.parametrize(
    "kind", sorted(set(CALENDARS) - {"durations"})
)  # sktime reads those as relative
def test_updates_absolute_horizons_and_saving_follow_the_calendar(kind):
    times = bare(CALENDARS[kind][0])
    forecaster = pickle.loads(pickle.dumps(fitted(times[:-6])))
    absolute = forecaster.predict(ForecastingHorizon(times[[-5, -1]], is_relative=False))
    pd.testing.assert_series_equal(absolute, forecaster.predict([2, 6]), check_freq=False)
    forecaster.update(pd.Series([1.0], times[[-6]]))
    assert forecaster.cutoff[0] == times[-6]
    assert list(forecaster.predict([-1, 0, 1, 2]).index) == list(times[-7:-3])


HOLIDAYS = ["2020-01-20", "2020-02-17", "2020-03-30", "2020-04-10", "2025-10-31"]


@pytest.mark.parametrize(
    "freq",
    [
        offsets.CustomBusinessDay(holidays=HOLIDAYS),
        offsets.CustomBusinessDay(holidays=HOLIDAYS, weekmask="Sun Mon Tue Wed Thu"),
        offsets.CustomBusinessHour(
            holidays=["2020-01-13"], start=["9:00", "14:00"], end=["12:00", "18:00"]
        ),
        offsets.CustomBusinessMonthEnd(holidays=HOLIDAYS),
        offsets.BDay(2),
        offsets.FY5253Quarter(weekday=5, startingMonth=1, variation="nearest"),
        offsets.Easter(),
        pd.DateOffset(months=1, days=1),
    ],
    ids=lambda freq: type(freq).__name__,
)
@pytest.mark.parametrize("n", [4, 60])
def test_a_named_frequency_is_followed(freq, n):
    times = dates(freq, 80)
    forecaster = pickle.loads(pickle.dumps(fitted(times[:n])))
    assert list(forecaster.predict(range(-2, 13)).index) == list(times[n - 3 : n + 12])
    # pandas 2 refuses this frequency on an index of one time.
    if not (pd.__version__.startswith("2.") and isinstance(freq, offsets.FY5253Quarter)):
        assert type(forecaster.cutoff.freq) is type(freq)


def test_a_holiday_keeps_the_week_in_phase():
    times = dates(offsets.CustomBusinessDay(holidays=HOLIDAYS))
    history = read(times)
    assert history.periods == (5, 261)
    rows = history.locate(*history.known_rows(times))[0]
    assert len(set((rows - times.day_of_week) % 5)) == 1


@pytest.mark.parametrize("kind", ["days", "business days", "weeks", "month ends", "six-day weeks"])
def test_the_cutoff_has_a_frequency_for_sktime(kind):
    times = bare(CALENDARS[kind][0])
    cutoff = fitted(times[:-1].delete(9)).cutoff
    assert cutoff[0] + cutoff.freq == times[-1]


@given(st.sets(st.integers(0, 6), min_size=2), st.integers(0, 20), st.integers(2, 12), st.data())
def test_any_opening_hours(weekdays, opens, length, data):
    times = hours(f"weekday in {tuple(weekdays)} and (hour - {opens}) % 24 < {length}", days=70)
    start, stop = data.draw(st.integers(0, 20)), data.draw(st.integers(AHEAD, 2 * AHEAD))
    assert list(ahead(read(times[start:-stop]))) == list(times[-stop:][:AHEAD])


@given(st.integers(1, 31), st.sampled_from([1, 2, 3, 6]), st.integers(14, 40))
def test_any_day_of_the_month(day, stride, n):
    times = monthly(day, stride, n + 3)
    assert list(ahead(read(times[:n]), 3)) == list(times[n:])


@pytest.mark.parametrize("freq", ["15min", "h", "D", "W", "MS"])
@given(st.integers(30, 600), st.floats(0.02, 0.5), st.integers(0, 99))
def test_rows_missing_at_random_are_gaps(freq, n, fraction, seed):
    times = dates(freq, n + AHEAD)
    is_kept = np.random.default_rng(seed).random(n) > fraction
    is_kept[[0, -2, -1]] = True
    history = read(bare(times[:n][is_kept]))
    assert list(ahead(history)) == list(times[n:])
    np.testing.assert_array_equal(np.isnan(history.panel.series[0][:, 0]), ~is_kept)


@given(st.integers(24, 24 * 20), st.integers(1, 24 * 5), st.integers(24, 24 * 20))
def test_an_outage_is_a_gap(before, length, after):
    times = dates("h", before + length + after + 168)
    history = read(times[:-168].delete(slice(before, before + length)))
    assert list(ahead(history, 168)) == list(times[-168:])


@given(st.sampled_from(["10s", "20min", "h", "D"]), st.integers(8, 300), st.integers(0, 99))
def test_a_loggers_jitter(freq, n, seed):
    rng, times = np.random.default_rng(seed), dates(freq, n + 3)
    late = (times + pd.to_timedelta(rng.integers(0, 2000, n + 3), "ms"))[:n].delete(4)
    history = read(late)
    assert np.abs(ahead(history, 3) - times[n:]).max() <= pd.Timedelta("2s")
    assert history.lengths == [n]
    assert history.cutoff[0] == late[-1]


@pytest.mark.parametrize("row", [50, 51])
def test_a_repeated_hour_with_one_row(row):
    times = dates("h", start="2024-10-25", tz="CET")
    history = read(times[:-AHEAD].delete(row))
    assert list(ahead(history)) == list(times[-AHEAD:])
    assert history.frame().index.equals(times[:-AHEAD].delete(row))


def test_jitter_within_opening_hours():
    times = hours("7 <= hour < 17")
    late = times + pd.to_timedelta(np.random.default_rng(0).integers(0, 40, len(times)), "s")
    assert list(ahead(read(late[:-AHEAD]))) == list(times[-AHEAD:])


def test_a_clock_that_runs_slow():
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta((60.37 * np.arange(500)).round(), "s")
    assert abs(ahead(read(times[:-1]), 1)[0] - times[-1]) < pd.Timedelta("2s")


@pytest.mark.parametrize(("freq", "by"), [("W-FRI", -1), ("W-MON", -3), ("BME", -3), ("SMS", 1)])
@pytest.mark.parametrize("row", [0, 14, 59])
def test_a_row_moved_by_a_holiday(freq, by, row):
    times = list(dates(freq))
    times[row] += pd.Timedelta(days=by)
    y = pd.Series(np.arange(60.0), times[:60])
    at_once = fitted(y.index)
    updated = fitted(y.index[:50]).update(y[50:])
    for forecaster in (at_once, updated):
        assert list(forecaster.predict(AHEAD).index) == times[60:]
        assert list(forecaster.predict(range(-59, 1)).index) == times[:60]
    pd.testing.assert_series_equal(updated.predict(3), at_once.predict(3))


def test_one_row_on_any_day_of_each_month():
    times = dates("MS", 30) + pd.to_timedelta(np.random.default_rng(0).integers(0, 28, 30), "D")
    assert list(ahead(read(times), 3).month) == [7, 8, 9]


def test_one_row_at_any_time_of_each_day():
    times = dates("D", 30) + pd.to_timedelta(
        np.random.default_rng(0).integers(400, 1400, 30), "min"
    )
    assert list(ahead(read(times), 2).normalize()) == list(dates("D", 32)[30:])


def test_a_rare_opening_keeps_its_value_and_is_no_step():
    times, sunday = days("weekday != 6"), pd.DatetimeIndex(["2023-06-04"])
    y = pd.Series(100.0, times[:-AHEAD].union(sunday))
    at_once = NSNPForecaster(adapt=False).fit(y)
    updated = NSNPForecaster(adapt=False).fit(y[:"2023-06-01"]).update(y["2023-06-02":])
    for forecaster in (at_once, updated):
        assert list(forecaster.predict(AHEAD).index) == list(times[-AHEAD:])
        assert list(forecaster.predict_residuals().index) == list(y.index)


@pytest.mark.parametrize(("old", "new"), [(17, 20), (20, 17)])
def test_opening_hours_that_changed(old, new):
    times = hours(f"7 <= hour < {old} + {new - old} * (month > 5)", days=200)
    assert list(ahead(read(times[:-30]), 30)) == list(times[-30:])


def test_an_update_meets_the_first_clock_change():
    times = dates("D", 100, "2024-01-01", tz="Europe/Berlin").tz_convert("UTC")
    y = pd.Series(np.arange(100.0), times)
    assert list(fitted(times[:80]).update(y[80:95]).predict(5).index) == list(times[95:])


def test_an_update_may_reach_back_before_the_start():
    y = pd.Series(np.arange(40.0), dates("D", 40))
    updated = NSNPForecaster(adapt=False).fit(y[10:30]).update(y)
    pd.testing.assert_series_equal(updated.predict(3), fitted(y.index).predict(3))


def test_times_off_the_calendar_are_refused():
    forecaster = fitted(dates("D"))
    with pytest.raises(ValueError, match=r"same step|not a time"):
        forecaster.update(pd.Series(1.0, dates("h", 30, "2020-03-13")))
    with pytest.raises(ValueError, match="same step as a known row"):
        forecaster.update(pd.Series(1.0, dates("h", 1, "2020-03-12 02:00")))
    with pytest.raises(ValueError, match=r"2023-07-23.* not a time"):
        fitted(days("weekday != 6")).predict(pd.DatetimeIndex(["2023-07-23"]))


@pytest.mark.parametrize("unit", ["s", "min", "h"])
def test_irregular_times_are_refused(unit):
    gaps = np.random.default_rng(0).exponential(500, 200).astype(int) + 1
    with pytest.raises(ValueError, match=r"irregular.*Resample"):
        read(pd.Timestamp("2024-01-01") + pd.to_timedelta(gaps.cumsum(), unit))


@pytest.mark.parametrize(
    ("times", "form"),
    [
        (dates("MS", 30), "%Y%m"),
        (dates("MS", 12), "%Y%m"),
        (dates("D", 50), "%Y%m%d"),
        (dates("MS", 9), "%Y%m%d"),
        (dates("h", 50), "%Y%m%d%H"),
        (dates("W-MON", 70), "%G%V"),
        (dates("QS", 9).to_period("Q"), "%Y%q"),
    ],
)
def test_dates_written_as_integers_are_refused_with_a_conversion(times, form):
    index = pd.Index(times.strftime(form).astype(int))
    with pytest.raises(ValueError, match="could be dates or counts") as error:
        read(index)
    assert len(str(error.value)) < 250
    conversion = str(error.value).split("dates with ")[1].split(", or number")[0]
    assert list(eval(conversion, {"pd": pd, "index": index})) == list(times)


@pytest.mark.parametrize("start", [0, 1990, 20_001, 200_001, 2_000_001])
def test_row_numbers_are_not_dates(start):
    assert ahead(read(pd.Index(np.arange(start, start + 40))), 1)[0] == start + 40


def test_each_series_of_a_panel_has_its_own_calendar():
    kinds = ["days", "six-day weeks", "weeks", "the 30th", "business days", "month ends"]
    members = {kind: bare(CALENDARS[kind][0]) for kind in kinds}
    members |= {f"from day {k}": dates("7D", 30, f"2020-01-0{k}") for k in (2, 3, 6)}
    index = pd.concat({k: pd.Series(0, t[:-AHEAD]) for k, t in members.items()}).index
    for order in (index, index.sortlevel(1)[0], index[::-1]):
        forecast = ahead(read(order)).to_frame()[1]
        for kind, times in members.items():
            assert list(forecast[kind]) == list(times[-AHEAD:])


@pytest.mark.parametrize("freq", ["B", "W-SUN", "MS"])
@pytest.mark.parametrize("rows", [[9], [5, 7], [3, 5, 9], [0, 1, 2], [0, 6, 15, 19, 32, 39]])
def test_a_short_or_sparse_series_follows_its_panel(freq, rows):
    times = bare(dates(freq))
    index = pd.concat({"long": pd.Series(0, times[:40]), "short": pd.Series(0, times[rows])}).index
    assert list(ahead(read(index), 8).get_level_values(1)[8:]) == list(times[rows[-1] + 1 :][:8])


def test_a_single_row_on_another_weekday_keeps_it():
    y = pd.concat(
        {"a": pd.Series(0, dates("W-SUN")), "b": pd.Series(0, bare([pd.Timestamp(2021, 1, 6)]))}
    )
    assert ahead(read(y.index), 1)[1] == ("b", pd.Timestamp(2021, 1, 13))


def test_a_six_day_shop_stays_in_phase_with_seven_day_shops():
    index = pd.concat({q: pd.Series(0, days(q)) for q in ("weekday >= 0", "weekday != 6")}).index
    history = read(index)
    assert history.periods == (7, 365)
    assert history.offsets[0] == history.offsets[1]
    assert history.lengths[0] == history.lengths[1]


@pytest.mark.parametrize(
    ("freq", "start", "form"),
    [
        ("MS", "2018-01-01", "%y%m"),
        ("QS", "2005-01-01", "%y%m"),
        ("D", "2023-01-10", "%y%m%d"),
        ("B", "2009-12-10", "%y%m%d"),
        ("MS", "2023-01-01", "%y%m%d"),
    ],
)
def test_dates_with_two_digit_years_are_refused_at_a_rollover(freq, start, form):
    times = pd.date_range(start, periods=30, freq=freq)
    index = pd.Index(times.strftime(form).astype(int))
    with pytest.raises(ValueError, match="could be dates or counts") as error:
        read(index)
    conversion = str(error.value).split("dates with ")[1].split(", or number")[0]
    assert list(eval(conversion, {"pd": pd, "index": index})) == list(times)


@pytest.mark.parametrize(
    "ticks",
    [
        np.r_[1801:1813],
        np.r_[2001:2005, 2007:2013],
        np.r_[1890:1914, 1919:1939],
        np.r_[1:9, 105:113],
    ],
)
def test_years_and_counts_with_gaps_are_not_dates(ticks):
    assert ahead(read(pd.Index(ticks)), 1)[0] == ticks[-1] + 1

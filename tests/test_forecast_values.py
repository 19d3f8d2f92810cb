"""Forecasts of ordinary, untidy series, zero-shot and adapted."""

import numpy as np
import pandas as pd
import pytest
from forecast_helpers import error, make, panel, seasonal, steps
from hypothesis import given, settings
from hypothesis import strategies as st
from sktime.datasets import load_airline
from sktime.forecasting.model_evaluation import evaluate
from sktime.split import ExpandingWindowSplitter

from sktime_snp._core.forecast.learning.generator import generate
from sktime_snp._core.forecast.readout import shipped_readout

either = pytest.mark.parametrize("adapt", [False, True])


def noise(n, seed=0):
    return np.random.default_rng(seed).normal(size=n)


def fitted(y, horizon, freq=None, **parameters):
    index = freq and pd.period_range("2019-01-07", periods=len(y), freq=freq)
    return make(**parameters).fit(pd.Series(y, index), fh=steps(horizon))


@either
@pytest.mark.parametrize("value", [-9999, 0, 1e3, 1e15])
@pytest.mark.parametrize("places", [[0], [228], [239], [30, 101, 190, 239]])
def test_glitches_do_little_harm(adapt, value, places):
    truth = 200 + 8 * np.cos(np.arange(252) * np.pi / 6)
    y = truth[:240] + noise(240)
    y[places] = value
    may_have_ended = y[-1] == 0
    assert np.abs(fitted(y, 12, adapt=adapt).predict() - truth[240:]).max() < (
        8 if may_have_ended else 6
    )


@pytest.mark.parametrize(("freq", "period"), [("D", 7), ("M", 12), ("h", 24)])
@pytest.mark.parametrize("cycles_ago", [1, 3])
def test_two_wild_values_one_period_apart_are_no_season(freq, period, cycles_ago):
    y = 100 + noise(25 * period)
    y[3 - period * np.array([cycles_ago, cycles_ago + 1])] = -9999
    assert np.abs(fitted(y, period, freq).predict() - 100).max() < 3


@pytest.mark.parametrize("lift", [30, 300])
def test_a_weekly_peak_seen_twice_in_two_weeks_is_forecast(lift):
    y = 100 + noise(17)
    y[5::7] += lift
    assert fitted(y, 7, "D").predict().iloc[2] > 100 + 0.7 * lift


@pytest.mark.parametrize("lift", [30, 300])
def test_a_new_weekly_peak_is_forecast_from_its_fourth_time(lift):
    y = 100 + noise(100)
    y[81::7] += lift
    assert fitted(y, 7, "D").predict().iloc[2] > 100 + 0.7 * lift


def test_three_wild_values_in_a_row_do_little_harm():
    y = np.append(100 + noise(150), [-9999] * 3)
    assert error(fitted(y, 5).predict(), 100) < 1.5


@pytest.mark.parametrize("value", [0, 5000])
def test_a_glitch_inside_the_range_of_a_trend_does_little_harm(value):
    y = np.append(100 + 10 * np.arange(149) + 2 * noise(149), value)
    assert error(fitted(y, 5).predict(), 100 + 10 * np.arange(150, 155)) < 30


@either
@pytest.mark.parametrize("new", [20, 115, 1000, 1e5])
def test_a_shift_that_has_held_is_followed(adapt, new):
    y = np.append(np.full(180, 100), np.full(12, new)) + noise(192)
    assert np.abs(fitted(y, 6, adapt=adapt).predict() - new).max() < 0.18 * abs(new - 100) + 2


@either
@pytest.mark.parametrize("freq", [None, "D"])
def test_a_launch_after_zeros_goes_on(adapt, freq):
    week = np.array([30, 25, 28, 35, 60, 90, 70])
    y = np.append(np.zeros(420), np.random.default_rng(0).poisson(np.tile(week, 5)))
    assert error(fitted(y, 7, freq, adapt=adapt).predict(), week) < 12


@either
@pytest.mark.parametrize(("years", "least"), [(1, 0.4), (2, 0.6), (5, 0.8)])
@pytest.mark.parametrize("lift", [60, 300])
def test_a_yearly_peak_is_forecast(adapt, years, least, lift):
    y = 100 + 5 * noise(52 * years + 39, years)
    y[50::52] += lift
    forecast = fitted(y, 13, "W", adapt=adapt).predict().to_numpy() - 100
    assert least * lift < forecast[11] < 1.2 * lift
    assert np.abs(forecast[:10]).max() < 12


def test_a_holiday_keeps_its_date_in_a_leap_year():
    days = pd.date_range("2019-01-01", "2024-12-21")
    y = pd.Series(100 + 5 * noise(len(days)) + 200 * ((days.month == 12) & (days.day == 25)), days)
    forecast = make().fit(y, fh=steps(7)).predict()
    assert forecast["2024-12-25"] > 240
    assert forecast.drop("2024-12-25").max() < 130


@either
def test_columns_do_not_harm_each_other(adapt):
    table = pd.DataFrame({f"noise{i}": 20 + 3 * noise(300, i) for i in range(3)})
    truth = {"line": 50 + 4.0 * np.arange(306), "five": np.resize([9.0, 1, 4, 20, 2], 306)}
    table = table.assign(**{name: each[:300] + noise(300, 7) for name, each in truth.items()})
    model = make(adapt=adapt).fit(table, fh=steps(6))
    forecast, interval = model.predict(), model.predict_interval(coverage=0.8)
    assert all(error(forecast[name], each[300:]) < 1.2 for name, each in truth.items())
    np.testing.assert_allclose(interval["noise0"], np.tile([16.2, 23.8], (6, 1)), atol=1.8)


def test_zero_shot_trains_nothing_and_reads_no_other_series():
    y = panel([80, 300, 40])
    model = make(adapt=False, sp=12).fit(y, fh=steps(4))
    assert model.forecaster_.base.readout is shipped_readout()
    assert model.forecaster_.blend is None
    alone = make(adapt=False, sp=12).fit(y.loc["s0"], fh=steps(4)).predict()
    np.testing.assert_allclose(model.predict().loc["s0"], alone, rtol=1e-5)


def test_adaptation_learns_what_a_panel_shares():
    """Each series falls back by half of its last rise, which no neuron expects."""
    shocks = noise((300, 61))
    y = pd.DataFrame(np.cumsum(shocks[:, 1:] - 0.9 * np.maximum(shocks[:, :-1], 0), 1)).stack()
    is_last = y.index.get_level_values(1) == 59
    zero_shot, adapted = (
        error(make(adapt=adapt).fit(y[~is_last].to_frame(), fh=[1]).predict(), y[is_last])
        for adapt in (False, True)
    )
    assert adapted < 0.97 * zero_shot


def test_adaptation_does_not_make_short_series_worse():
    series = [seasonal(n + 6, noise=0.5, seed=n) for n in range(30, 330, 15)]
    zero_shot, adapted = (
        np.mean([error(fitted(y[:-6], 6, adapt=adapt).predict(), y[-6:]) for y in series])
        for adapt in (False, True)
    )
    assert adapted < 1.02 * zero_shot


def test_results_do_not_depend_on_threads():
    y = pd.DataFrame(noise((40, 1500))).cumsum()
    one, two = (make(n_jobs=n).fit(y, fh=steps(12)).predict_interval() for n in (1, 2))
    pd.testing.assert_frame_equal(one, two)


@pytest.mark.parametrize(
    ("y", "non_negative", "stops"),
    [
        (np.arange(40.5, 0, -1), None, False),
        (np.arange(40.5, 0, -1), True, True),
        (np.arange(40.0, 0, -1), None, True),
        (np.arange(40.0, 0, -1), False, False),
        (np.maximum(noise(60), 0), None, True),
        (np.append(-1, np.maximum(noise(60), 0)), None, False),
    ],
)
def test_forecasts_stop_at_zero_for_counts_and_series_that_rest_there(y, non_negative, stops):
    model = fitted(y, 20, non_negative=non_negative)
    assert (model.predict_quantiles(alpha=[0.01]).min(axis=None) >= 0) == stops


def test_rare_orders_have_their_mean_and_variance():
    rng = np.random.default_rng(3)
    model = fitted((rng.random(2000) < 0.03) * rng.integers(8, 13, 2000), 6)
    assert model.predict_quantiles(alpha=[0.5]).max(axis=None) < 0.1
    np.testing.assert_allclose(model.predict().mean(), 0.3, atol=0.2)
    np.testing.assert_allclose(model.predict_var().mean(), 2.97, atol=2)


@either
def test_intermittent_counts_have_a_median_of_zero_and_about_their_mean(adapt):
    rng = np.random.default_rng(0)
    y = pd.DataFrame((rng.random((300, 12)) < 0.2) * (1 + rng.poisson(3, (300, 12))))
    model = make(adapt=adapt).fit(y, fh=steps(7))
    assert model.predict_quantiles(alpha=[0.5]).mean(axis=None) < 0.05
    assert model.predict().mean(axis=None) == pytest.approx(0.8, rel=0.25)


@either
def test_intervals_follow_the_time_of_day(adapt):
    std = np.resize(np.where(np.abs(np.arange(24) - 12) < 5, 10, 1), 24 * 40)
    model = fitted(50 + 3 * std + std * noise(len(std)), 24, "h", adapt=adapt)
    widths = np.ptp(model.predict_interval(coverage=0.8).to_numpy(), axis=1)
    assert widths[12] > (4 if adapt else 3.5) * widths[2]


@pytest.mark.parametrize("sp", [5, (5, 20), [20, 5]])
def test_sp_takes_one_or_two_periods(sp):
    assert fitted(noise(90), 2, "M", sp=sp).periods_ == ((5, 1) if sp == 5 else (5, 20))


def test_updating_is_as_good_as_refitting():
    cv = ExpandingWindowSplitter(steps(12), initial_window=36, step_length=12)
    update, refit = (
        evaluate(make(), cv, load_airline(), strategy=strategy, error_score="raise").iloc[:, 0]
        for strategy in ("update", "refit")
    )
    assert update.mean() == pytest.approx(refit.mean(), rel=0.05)


def test_an_update_adapts_again_once_the_data_has_grown():
    y = pd.Series(np.append(noise(20), np.resize([1.0, 5, 2, 8, 3], 300)))
    model = make().fit(y[:20], fh=steps(5))
    kept = model.forecaster_
    assert model.update(y[20:21]).forecaster_ is kept
    assert model.update(y[21:100], update_params=False).forecaster_ is kept
    assert model.update(y[100:]).sp_ == 5
    assert error(model.predict(), [1, 5, 2, 8, 3]) < 0.2


@given(st.integers(0, 10**6), st.sampled_from([1e-100, 1.0, 1e100]))
@settings(max_examples=25)
def test_any_generated_series_gets_finite_and_ordered_quantiles(seed, unit):
    rng = np.random.default_rng(seed)
    series = [unit * generate(rng).values[: rng.choice([1, 2, 3, 9, 400])] for _ in range(4)]
    y = pd.concat(dict(enumerate(map(pd.Series, [*series, unit * noise(200)])))).to_frame("y")
    model = make().fit(y, fh=[1, 30])
    quantiles = model.predict_quantiles(alpha=[0.001, 0.5, 0.999]).to_numpy()
    assert np.isfinite(quantiles).all()
    assert (np.diff(quantiles) >= 0).all()
    assert np.isfinite(model.predict()).all(axis=None)


def test_effects_pretrained_on_one_column_of_x_are_not_applied_to_another():
    y = panel([120] * 3)
    X = pd.DataFrame({"price": noise(360)}, y.index)
    model = make().pretrain(y.mul(1 + 0.2 * X.price, axis=0), X, fh=[1])
    new, rain = seasonal(12), pd.DataFrame({"rain": noise(13, 5)})
    assert model.fit(new, rain[:12], fh=[1]).explain(X=rain[12:])["rain"].item() == 0


@either
@pytest.mark.parametrize(("code", "length"), [(-9999, 10), (9999, 5)])
def test_an_outage_long_ago_is_forgotten(adapt, code, length):
    y = 100 + noise(500)
    y[200 : 200 + length] = code
    assert np.abs(fitted(y, 12, "D", adapt=adapt).predict() - 100).max() < 4


@pytest.mark.parametrize("freq", [None, "D", "M"])
@pytest.mark.parametrize(("old", "new"), [(1e5, 10), (10_000, 10), (1000, 100)])
@pytest.mark.parametrize(("n_since", "tolerance"), [(20, 0.4), (60, 0.15)])
def test_after_a_large_fall_the_forecast_stays_down(freq, old, new, n_since, tolerance):
    y = np.repeat([old, new], [300, n_since]) * (1 + 0.03 * noise(300 + n_since))
    model = fitted(y, 14, freq)
    np.testing.assert_allclose(model.predict(), new, rtol=tolerance)
    np.testing.assert_allclose(model.predict_quantiles(alpha=[0.5]), new, rtol=0.1)


@pytest.mark.parametrize("factor", [0.9, 0.95, 0.98, 1.02, 1.05, 1.2])
@pytest.mark.parametrize(("n", "freq"), [(40, None), (100, "M"), (120, "D")])
@pytest.mark.parametrize(("spread", "tolerance"), [(0, 0.02), (0.02, 0.25)])
def test_steady_growth_or_decay_in_percent_goes_on(factor, n, freq, spread, tolerance):
    y = 1000 * factor ** np.arange(n + 12)
    forecast = fitted(y[:n] * np.exp(spread * noise(n)), 12, freq).predict()
    np.testing.assert_allclose(forecast, y[n:], rtol=tolerance)


@pytest.mark.parametrize("start", [1100, 10, -500])
@pytest.mark.parametrize("factor", [0.93, 0.98])
def test_an_approach_to_a_limit_goes_on(start, factor):
    y = 100 + (start - 100) * factor ** np.arange(52)
    move = abs(y[-1] - y[39])
    forecast = fitted(y[:40] + 0.01 * move * noise(40), 12, "M").predict()
    np.testing.assert_allclose(forecast, y[40:], atol=0.15 * move)


def test_a_season_decays_with_its_level():
    y = 1000 * 0.97 ** np.arange(114) * np.resize([1, 0.9, 0.8, 1, 1.2, 1.5, 0.6], 114)
    forecast = fitted(y[:100] * (1 + 0.01 * noise(100)), 14, "D").predict()
    np.testing.assert_allclose(forecast, y[100:], rtol=0.06)


@pytest.mark.parametrize("n", [65, 80])
def test_growth_that_saturates_does_not_overshoot(n):
    y = 1000 / (1 + np.exp((50 - np.arange(n + 12)) / 8))
    forecast = fitted(y[:n] * (1 + 0.005 * noise(n)), 12).predict()
    np.testing.assert_allclose(forecast, y[n:], rtol=0.07)


@pytest.mark.parametrize("peak", [100, 1000])
def test_intervals_hold_at_a_sharp_daily_peak_and_beside_it(peak):
    y = pd.Series(100 + noise(2400), pd.period_range("2024-01-01", periods=2400, freq="h"))
    y[12::24] += peak
    table = make().backtest(y, fh=steps(24), n_cutoffs=40, strategy="no-update_params")
    is_inside, is_peak = table.actual.between(table.lower, table.upper), table.actual > 150
    assert is_inside[is_peak].mean() > 0.65
    assert (table.upper - table.lower)[is_peak].mean() < 5  # 2.6 is right
    assert 0.7 < is_inside[~is_peak].mean() < 0.9

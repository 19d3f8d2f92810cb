"""Data as people have it, for both forecasters."""

import multiprocessing
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from forecast_helpers import (
    both,
    chaos,
    error,
    make,
    make_aeon,
    panel,
    promoted,
    seasonal,
    steps,
    with_active_path,
)


@pytest.mark.parametrize("freq", ["15min", "B", "W-WED", "MS", "QE"])
def test_a_cycle_is_found_whatever_the_calendar_suggests(freq):
    y = seasonal(66, index=pd.date_range("2020-01-01", periods=66, freq=freq))
    train = y.iloc[:60].drop(y.index[[20, 33, 34]])
    assert error(make().fit(train, fh=steps(6)).predict(), y.iloc[60:]) < 0.4


@both
@pytest.mark.parametrize(("scale", "offset"), [(1e-6, 0), (1e6, 0), (1, 1e9), (1e-200, 0)])
def test_units_and_offset_do_not_matter(name, scale, offset):
    y = seasonal(100)
    plain = make(name).fit(y, fh=steps(3))
    moved = make(name).fit(scale * y + offset, fh=steps(3))
    bounds = (moved.predict_interval() - offset) / scale
    # Multiplicative neurons know where zero is, so an offset changes a forecast, within the noise.
    tolerance = 0.08 if offset else 1e-4
    np.testing.assert_allclose(bounds, plain.predict_interval(), atol=tolerance)
    in_aeon = make_aeon(name, horizon=3).forecast(scale * y.to_numpy() + offset)
    assert (in_aeon - offset) / scale == pytest.approx(plain.predict().iloc[-1], abs=tolerance)


@both
def test_constant_integer_and_read_only_data(name):
    values = np.column_stack([np.full(200, 7), np.arange(200) % 5, np.arange(200)])[::2]
    values.flags.writeable = False
    forecaster = make(name).fit(values, fh=[1, 2])
    np.testing.assert_allclose(forecaster.predict(), [[7, 0, 200], [7, 2, 202]], atol=0.01)
    assert (forecaster.predict_interval().iloc[:, :2] == 7).all(axis=None)
    assert make_aeon(name).forecast(np.zeros(20)) == 0


@both
@pytest.mark.parametrize("fault", [np.nan, 1e6, -9999.0])
def test_gaps_and_wild_values_cost_little(name, fault):
    y = seasonal(212)
    train = y[:200].copy()
    train[[0, 50, 120, 199]] = fault
    forecaster = make(name).fit(train, fh=steps(12))
    assert forecaster.cutoff[0] == 199
    assert error(forecaster.predict(), y[200:]) < 0.2
    assert np.ptp(forecaster.predict_interval().to_numpy(), axis=1).max() < 1.5


@both
def test_a_fifth_of_the_values_missing(name):
    y = seasonal(312)
    train = y[:300].mask(np.random.default_rng(1).random(300) < 0.2)
    assert error(make(name).fit(train, fh=steps(12)).predict(), y[300:]) < 0.25
    assert error(make_aeon(name).series_to_series_forecast(train, 12), y[300:]) < 0.25


@both
def test_a_lasting_jump_is_followed(name):
    y = seasonal(200)
    forecaster = make(name).fit(y[:150], fh=[1]).update(y[150:199] + 1000)
    assert forecaster.predict().iloc[0] == pytest.approx(y[199] + 1000, rel=0.1)


@both
@pytest.mark.parametrize("dtype", ["str", "category"])
def test_sales_with_a_categorical_promotion(name, dtype):
    y, X = promoted()
    X = X.astype(dtype)
    forecaster = make(name).fit(y[:270], X[:270], fh=steps(30))
    assert error(forecaster.predict(X=X[270:]), y[270:]) < 0.7
    bounds = forecaster.predict_interval(X=X[270:], coverage=0.99)
    assert bounds.min(axis=None) == 0
    unseen = pd.DataFrame({"promotion": ["radio"]}, [270])
    assert 0 <= forecaster.predict([1], unseen).iloc[0] < 8


def test_a_rare_promotion_is_not_a_wild_value():
    X = pd.DataFrame({"sale": np.arange(301) % 100 == 0})
    y = seasonal(301) + 500 * X["sale"]
    assert error(make().fit(y[:300], X[:300]).predict([1], X[300:]), y[300:]) < 1


@both
def test_update_with_exogenous_data_moves_on(name):
    y, X = promoted()
    forecaster = make(name).fit(y[:200], X[:200], fh=[2, 5]).update(y[200:290], X[200:290])
    forecast = forecaster.predict(X=X.loc[[291, 294]])
    assert list(forecast.index) == [291, 294]
    assert error(forecast, y[[291, 294]]) < 1


@both
def test_fifteen_points_and_a_horizon_past_the_fitted_one(name):
    y = pd.Series(2.0 * np.arange(45) + np.random.default_rng(0).normal(0, 0.1, 45))
    forecaster = make(name).fit(y[:15], fh=[2, 5])
    assert error(forecaster.predict(steps(30)), y[15:]) < 2
    widths = np.ptp(forecaster.predict_interval(steps(30)).to_numpy(), axis=1)
    assert widths[-1] > widths[4] > 0


def test_a_far_forecast_of_steep_growth_does_not_explode():
    y = pd.Series(1.3 ** np.arange(40))
    forecast = make().fit(y, fh=[1]).predict(steps(300))
    assert forecast.iloc[0] == pytest.approx(1.3**40, rel=0.01)
    assert forecast.max() < 5 * 300 * y.max()


@both
def test_an_80_percent_interval_holds_about_80_percent(name):
    walks = np.random.default_rng(0).standard_t(4, (300, 1, 46)).cumsum(-1) - 100
    forecaster = make(name).fit(walks[..., :40], fh=steps(3))
    bounds = forecaster.predict_interval(steps(6), coverage=0.8).to_numpy().reshape(300, 6, 2)
    inside = (bounds[..., 0] <= walks[:, 0, 40:]) & (walks[:, 0, 40:] <= bounds[..., 1])
    assert inside[:, :3].mean() == pytest.approx(0.8, abs=0.05)
    assert inside[:, 3:].mean() == pytest.approx(0.8, abs=0.09)


@both
def test_a_series_that_is_too_short_for_the_window_rides_along(name):
    forecast = make(name).fit(panel([100, 100, 1, 3]), fh=[1]).predict()
    np.testing.assert_allclose(forecast["y"] / [1, 10, 100, 1000], [13.7, 13.7, 10, 12], rtol=0.15)


@both
@pytest.mark.parametrize(
    ("value", "rows", "message"),
    [(np.inf, [25], "series s1 of y has an infinite"), (np.nan, slice(20, 40), "s1 of y has no")],
)
def test_an_unusable_series_is_named(name, value, rows, message):
    y = panel([20, 20])
    y.iloc[rows] = value
    with pytest.raises(ValueError, match=message):
        make(name).fit(y)
    with pytest.raises(ValueError, match=r"infinite|no observed"):
        make_aeon(name).fit(y.loc["s1", "y"].to_numpy())


@both
def test_a_failed_call_names_the_cause_and_changes_nothing(name):
    y, X = promoted(60)
    forecaster = make(name).fit(y[:50], X[:50], fh=[1])
    before = forecaster.predict(X=X[50:])
    for message, call in {
        "no row for 50": lambda: forecaster.update(y[50:]),
        "no row for 60": lambda: forecaster.predict([11], X[50:]),
        "2 columns .* 1 columns": lambda: forecaster.predict([1], X.assign(extra=1)),
        "infinite": lambda: forecaster.update(y[50:] + np.inf, X[50:]),
        r"horizon must be .*10000": lambda: forecaster.predict([10**9], X),
    }.items():
        with pytest.raises(ValueError, match=message):
            call()
    pd.testing.assert_series_equal(forecaster.predict([1], X[50:]), before)
    with pytest.raises(ValueError, match=r"2 columns .* 1 columns"):
        forecaster.update(pd.DataFrame({"a": y[50:], "b": y[50:]}), X[50:])


@both
@pytest.mark.parametrize(
    "parameter",
    [{"window_length": 1}, {"sp": 2.5}, {"validation_size": 0}, {"validation_size": 29}],
)
def test_an_invalid_parameter_is_named(name, parameter):
    ((key, value),) = parameter.items()
    for forecaster in (make(name, **parameter), make_aeon(name, **parameter)):
        with pytest.raises(ValueError, match=f"{key}={value}"):
            forecaster.fit(seasonal(30))


@both
def test_too_wide_an_x_is_refused(name):
    y, X = seasonal(30), pd.DataFrame(np.zeros((30, 1025)))
    with pytest.raises(ValueError, match="X has 1,025 columns, and a fit takes at most 1,024"):
        make(name).fit(y, X)
    with pytest.raises(ValueError, match="at most 1,024"):
        make_aeon(name).fit(y.to_numpy(), X.to_numpy())
    assert make(name).fit(y, X.iloc[:, 1:]).is_fitted


def test_forty_chaotic_columns():
    y = pd.DataFrame({i: (i + 1) * chaos(420)[i : i + 301].to_numpy() for i in range(40)})
    forecaster = make().fit(y[:300], fh=[1])
    np.testing.assert_allclose(forecaster.predict(), y[300:], rtol=0.2)


@both
def test_a_seed_fixes_the_result_and_the_global_state_is_untouched(name):
    state = pickle.dumps(np.random.get_state())  # noqa: NPY002
    first, second = (with_active_path(name).fit(chaos(300), fh=[1]).predict() for _ in range(2))
    assert first.equals(second)
    assert pickle.dumps(np.random.get_state()) == state  # noqa: NPY002


@both
def test_one_model_serves_threads_and_a_fork(name):
    forecaster = with_active_path(name).fit(chaos(300), fh=[1, 2])
    horizons = [[1], [2], [1, 3]] * 4
    expected = [forecaster.predict(fh).tolist() for fh in horizons]
    # Fork first: a thread that is still exiting may hold a lock of torch's libraries.
    if "fork" in multiprocessing.get_all_start_methods():
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.apply_async(forecaster.predict, [[1]]).get(60).tolist() == expected[0]
    with ThreadPoolExecutor(4) as pool:
        assert [each.tolist() for each in pool.map(forecaster.predict, horizons)] == expected


def test_saved_forecasters_open_in_a_new_process(tmp_path):
    y = chaos(300)
    models = [
        with_active_path(name).fit(y, fh=[1]) for name in ("NSNPForecaster", "MTSASNNForecaster")
    ]
    saved = pickle.dumps((models, make_aeon().fit(y.to_numpy()), y.to_numpy()))
    assert b"sktime_snp._" not in saved
    (tmp_path / "models").write_bytes(saved)
    script = (
        "import pickle; models, other, y = pickle.load(open('models', 'rb'));"
        "print(*(m.predict().iloc[0] for m in models), other.predict(y))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    expected = [model.predict().iloc[0] for model in (*models, models[0])]
    np.testing.assert_allclose(np.array(printed.split(), float), expected)

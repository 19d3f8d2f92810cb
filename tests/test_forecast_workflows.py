"""The forecasters inside the toolkits' own machinery."""

import numpy as np
import pandas as pd
import pytest
from aeon.testing.estimator_checking import check_estimator as check_aeon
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
from sktime.benchmarking.forecasting import ForecastingBenchmark
from sktime.datasets import load_airline
from sktime.forecasting.base import BaseForecaster
from sktime.forecasting.compose import TransformedTargetForecaster
from sktime.forecasting.model_evaluation import evaluate
from sktime.forecasting.model_selection import ForecastingGridSearchCV
from sktime.forecasting.naive import NaiveForecaster
from sktime.performance_metrics.forecasting import MeanAbsoluteError
from sktime.registry import craft
from sktime.split import ExpandingWindowSplitter, SlidingWindowSplitter
from sktime.transformations.series.boxcox import LogTransformer
from sktime.utils.estimator_checks import check_estimator as check_sktime

import sktime_snp

AIRLINE_FOLDS = ExpandingWindowSplitter(steps(6), initial_window=108, step_length=12)


@both
def test_sktime_conformance(name):
    results = check_sktime(type(make(name)), raise_exceptions=True, verbose=False)
    assert set(results.values()) == {"PASSED"}


@both
def test_aeon_conformance(name):
    results = check_aeon(type(make_aeon(name)), raise_exceptions=True)
    assert set(results.values()) == {"PASSED"}


@both
def test_register_lets_craft_build_a_forecaster(name):
    sktime_snp.register()
    y = seasonal(66)
    assert error(craft(f"{name}(sp=12)").fit(y[:60]).predict(steps(6)), y[60:]) < 0.3


@both
@pytest.mark.parametrize("strategy", ["refit", "update", "no-update_params"])
def test_evaluate_beats_seasonal_naive(name, strategy):
    def score(forecaster, strategy):
        options = {"strategy": strategy, "scoring": MeanAbsoluteError(), "error_score": "raise"}
        return evaluate(forecaster, AIRLINE_FOLDS, load_airline(), **options).iloc[:, 0]

    ours = score(make(name), strategy)
    assert len(ours) == 3
    assert ours.mean() < 0.75 * score(NaiveForecaster(sp=12), "refit").mean()


@both
def test_grid_search_finds_the_period(name):
    cv = ExpandingWindowSplitter(steps(6), initial_window=40, step_length=10)
    search = ForecastingGridSearchCV(
        make(name, window_length=2), cv, {"sp": [5, 12]}, MeanAbsoluteError(), error_score="raise"
    )
    search.fit(seasonal(66))
    assert search.best_params_ == {"sp": 12}
    assert search.best_score_ < 0.3


@both
def test_transformed_target(name):
    y = load_airline()
    pipeline = TransformedTargetForecaster([LogTransformer(), make(name)]).fit(
        y[:-12], fh=steps(12)
    )
    assert error(pipeline.predict(), y[-12:]) < 20
    bounds = pipeline.predict_interval(coverage=0.95).to_numpy()
    assert ((bounds[:, 0] < y[-12:]) & (y[-12:] < bounds[:, 1])).mean() > 0.8


@both
def test_forecasting_benchmark(name):
    benchmark = ForecastingBenchmark()
    benchmark.add_estimator(make(name), "ours")
    benchmark.add_estimator(NaiveForecaster(sp=12), "naive")
    benchmark.add_task(load_airline, AIRLINE_FOLDS, [MeanAbsoluteError()])
    scores = benchmark.run().set_index("model_id")["MeanAbsoluteError_mean"]
    assert scores["ours"] < 0.75 * scores["naive"]


@both
def test_no_forecast_changes_with_values_after_its_origin(name):
    y = chaos(400).mask(np.arange(400) % 47 == 5)
    y[345:352] = np.nan  # a gap across the point of change
    changed = y.copy()
    changed[350:] = -1000.0
    forecaster = with_active_path(name).fit(y[:300], fh=[1, 2])
    assert forecaster.share_.any()
    cv = ExpandingWindowSplitter([1, 5], initial_window=1)
    before, after = (forecaster.update_predict(each[300:], cv) for each in (y, changed))
    pd.testing.assert_frame_equal(before.loc[:, :349], after.loc[:, :349], check_exact=True)
    assert not np.allclose(before[360].dropna(), after[360].dropna())


@both
@pytest.mark.parametrize(("fh", "columns"), [([1], 0), ([2, 5], 0), ([1], 2), ([2, 5], 2)])
def test_update_predict_equals_sktimes_loop(name, fh, columns):
    y = chaos(320).set_axis(pd.date_range("2020-01-01", periods=320))
    y = pd.DataFrame({"b": y, "a": y**2}) if columns else y
    X = pd.DataFrame({"x": np.random.default_rng(0).normal(size=320)}, y.index)
    forecaster = with_active_path(name).fit(y[:300], X[:300], fh=[1, 2])
    cv = SlidingWindowSplitter(fh, window_length=3, step_length=4)
    batch = forecaster.update_predict(y[300:], cv, X[300:])
    assert forecaster.cutoff[0] == y.index[299]
    loop = BaseForecaster.update_predict(forecaster, pd.DataFrame(y[300:]), cv, X[300:])
    if not columns:
        loop = loop.droplevel(1, axis=1) if len(fh) > 1 else loop["y"]
    check = pd.testing.assert_frame_equal if batch.ndim == 2 else pd.testing.assert_series_equal
    check(batch, loop, check_freq=False, rtol=1e-5)


@pytest.mark.parametrize("update_params", [True, False])
@pytest.mark.parametrize("kind", ["series", "panel", "a first Sunday"])
def test_update_predict_adapts_where_a_loop_does(kind, update_params):
    days = pd.date_range("2024-01-01", periods=105)
    y = panel([105, 105], index=days) if kind == "panel" else seasonal(105, index=days).to_frame()
    if kind == "a first Sunday":
        y = y[(days.day_of_week < 6) | (days == "2024-03-24")]
    is_past = y.index.get_level_values(-1) < "2024-03-01"
    forecaster = make().fit(y[is_past], fh=[1, 2])
    cv = ExpandingWindowSplitter([1, 2], initial_window=2, step_length=5)
    batch = forecaster.update_predict(y[~is_past], cv, update_params=update_params)
    for window, _ in cv.split(y[~is_past]):
        forecast = forecaster.update(
            y[~is_past].iloc[window], update_params=update_params
        ).predict()
        pd.testing.assert_frame_equal(
            batch[forecaster.cutoff[0]].dropna(), forecast, check_freq=False, rtol=1e-5
        )


def test_update_predict_on_a_panel_and_without_reset():
    y = panel([80, 80])
    time = y.index.get_level_values("time")
    forecaster = make().fit(y[time < 70], fh=[1, 2])
    cv = ExpandingWindowSplitter([1, 2], initial_window=2, step_length=3)
    batch = forecaster.update_predict(y[time >= 70], cv, reset_forecaster=False)
    assert forecaster.cutoff[0] == 77
    pd.testing.assert_frame_equal(batch[77].dropna(), forecaster.predict())


@both
def test_a_hierarchy_of_unequal_lengths_is_one_model(name):
    y = pd.concat({"north": panel([66, 46]), "south": panel([56, 76])}, names=["region"])
    is_future = y.groupby(level=[0, 1]).cumcount(ascending=False) < 6
    forecaster = make(name).fit(y[~is_future], fh=steps(6))
    assert not hasattr(forecaster, "forecasters_")
    pd.testing.assert_frame_equal(forecaster.predict(), y[is_future], rtol=0.05)


@both
def test_pretraining_helps_an_unseen_short_series(name):
    y = 7 * seasonal(20, seed=9) + 1000
    pretrained = make(name).pretrain(panel([100] * 4), fh=steps(6))
    for _ in range(2):  # a second fit must not forget
        ours = error(pretrained.fit(y[:14]).predict(steps(6)), y[14:])
        assert pretrained.sp_ == 12
        assert ours < 0.9 * error(make(name).fit(y[:14]).predict(steps(6)), y[14:])


def test_update_can_bring_a_new_series():
    y = panel([80, 80, 86])
    forecaster = make().fit(y.loc[["s0", "s1"]], fh=steps(6))
    before = forecaster.predict()
    after = forecaster.update(y.loc[["s2"]][:80], update_params=False).predict()
    pd.testing.assert_frame_equal(after.loc[["s0", "s1"]], before)
    np.testing.assert_allclose(after.loc["s2"], y[-6:], rtol=0.03)


@both
def test_both_toolkits_agree(name):
    y, X = promoted()
    y = pd.DataFrame({"a": y, "b": chaos(300)})
    ours = make(name).fit(y[:-3], X[:-3], fh=steps(3)).predict(X=X[-3:])
    theirs = make_aeon(name).series_to_series_forecast(y[:-3].to_numpy().T, 3, X)
    np.testing.assert_allclose(theirs.T, ours)


@both
def test_every_aeon_strategy_uses_the_future_of_exog(name):
    x = np.random.default_rng(0).normal(size=103)
    y = seasonal(103).to_numpy() + 5 * x
    fitted = make_aeon(name, horizon=3).fit(y[:100], x[:100])
    assert fitted.predict(y[:100], x) == fitted.predict(y[:100], x[100:])
    assert fitted.predict(y[:100], x[102:]) == pytest.approx(y[-1], abs=0.5)
    assert fitted.predict(y[:100], x) == pytest.approx(y[-1], abs=0.5)
    assert error(make_aeon(name).direct_forecast(y[:100], 3, x), y[100:]) < 0.3
    fed_back = make_aeon(name).iterative_forecast(y[:100], 3, x[:100], future_exog=x[100:])
    assert error(fed_back, y[100:]) < 0.3
    with pytest.raises(ValueError, match="exog has 7 rows"):
        fitted.predict(y[:100], x[:7])

"""Residuals, distributions, explanations, backtests, and the plot."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from forecast_helpers import both, error, make, make_aeon, panel, promoted, seasonal, steps
from sktime.exceptions import NotFittedError
from sktime.forecasting.naive import NaiveForecaster
from sktime.forecasting.reconcile import ReconcilerForecaster
from sktime.transformations.boxcox import LogTransformer
from sktime.transformations.detrend import Detrender
from sktime.transformations.impute import Imputer
from test_plotting import AWKWARD, rendered_text

from sktime_snp import plotting

DAYS = pd.date_range("2024-01-01", periods=140)
SIX_DAYS = DAYS[DAYS.day_of_week < 6]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@both
def test_an_in_sample_forecast_is_one_step_from_the_rows_before(name):
    y = seasonal(120, 6, index=SIX_DAYS)
    forecaster = make(name).fit(y, fh=[1])
    residuals, bounds = forecaster.predict_residuals(), forecaster.predict_interval([-9, 0, 2])
    pd.testing.assert_series_equal(residuals, forecaster.predict_residuals(y), check_freq=False)
    assert np.isfinite(residuals).all()
    assert 0.07 < residuals[30:].std() < 0.25
    pd.testing.assert_frame_equal(bounds[2:], forecaster.predict_interval([2]), check_freq=False)
    forecaster.update(y[:110], update_params=False)
    assert y.iloc[110] - forecaster.predict([1]).iloc[0] == pytest.approx(
        residuals.iloc[110], abs=1e-4
    )
    np.testing.assert_allclose(forecaster.predict_interval([1]), bounds[:1], rtol=1e-5)


def test_residuals_of_panels_arrays_and_later_rows():
    y = panel([60, 40, 50])
    forecaster = make().fit(y.drop(("s1", 7)), fh=[1])
    residuals = forecaster.predict_residuals(y[::-1])
    assert residuals.index.equals(y.index[::-1])
    pd.testing.assert_frame_equal(forecaster.predict_residuals(), residuals[::-1].drop(("s1", 7)))
    values = seasonal(63).to_numpy()
    forecaster = make().fit(values[:60], fh=steps(3))
    assert forecaster.predict_residuals(values[:60]).shape == (60,)
    later = forecaster.predict_residuals(values[60:])
    np.testing.assert_allclose(later, values[60:] - forecaster.predict().ravel())


@pytest.mark.parametrize(
    "y", [seasonal(120, 6, index=SIX_DAYS), panel([60, 60])], ids=["series", "panel"]
)
def test_detrender(y):
    detrender = Detrender(make()).fit(y)
    rest = detrender.transform(y)
    assert np.median(np.abs(rest / y)) < 0.03
    np.testing.assert_allclose(detrender.inverse_transform(rest), y)


def test_a_model_can_follow_a_detrender():
    y = seasonal(66)
    pipeline = (Detrender(make()) * NaiveForecaster("mean")).fit(y[:60], fh=steps(6))
    assert error(pipeline.predict(), y[60:]) < 0.4


def test_imputer():
    y, gaps = seasonal(120), [0, 50, 77, 119]
    filled = Imputer("forecaster", forecaster=make()).fit_transform(y.mask(y.index.isin(gaps)))
    assert filled.notna().all()
    assert error(filled[gaps[1:]], y[gaps[1:]]) < 0.4


def test_the_default_reconciler():
    index = pd.period_range("2020-01", periods=66, freq="M")
    y = pd.concat({k: panel([66, 66], index=index) + k for k in (1, 2)}).rename(str, level=0)
    y = y.rename_axis(["region", "shop", "month"])
    is_past = y.index.get_level_values(-1) < index[60]
    forecast = ReconcilerForecaster(make()).fit(y[is_past], fh=steps(6)).predict()
    np.testing.assert_allclose(forecast.loc[y.index[~is_past]], y[~is_past], rtol=0.05)


@both
def test_one_distribution(name):
    y = pd.concat({k: pd.DataFrame({"a": promoted(80, k)[0], "b": seasonal(80)}) for k in (0, 1)})
    forecaster = make(name).fit(y, fh=[-1, 1, 4])
    distribution, levels = forecaster.predict_proba(), [0.03, 0.5, 0.9]
    pd.testing.assert_frame_equal(distribution.mean(), forecaster.predict(), rtol=1e-5)
    pd.testing.assert_frame_equal(distribution.var(), forecaster.predict_var())
    quantiles = forecaster.predict_quantiles(alpha=levels)
    np.testing.assert_allclose(distribution.quantile(levels), quantiles, rtol=1e-5)
    np.testing.assert_allclose(distribution.cdf(distribution.ppf(0.9))["b"], 0.9, atol=1e-4)
    part = distribution.iloc[[4, 0], [1]]
    pd.testing.assert_frame_equal(part.mean(), distribution.mean().iloc[[4, 0], [1]], rtol=1e-5)
    np.testing.assert_allclose(distribution.cdf(part.ppf(0.25)), 0.25, atol=1e-4)
    np.random.seed(0)  # noqa: NPY002 (sktime samples from the global state)
    samples = part.sample(400).to_numpy().reshape(400, 2)
    assert (np.abs(samples.mean(0) - part.mean()["b"]) < 0.4 * part.var()["b"] ** 0.5).all()
    np.testing.assert_allclose(
        part.energy()["energy"], np.abs(np.diff(samples, axis=0)).mean(0), rtol=0.4
    )


def test_a_pipeline_has_variances():
    assert (LogTransformer() * make()).fit(seasonal(60), fh=[1]).predict_var().iloc[0, 0] > 0


@both
def test_the_parts_sum_to_the_forecast_in_both_toolkits(name):
    y, X = promoted()
    y, X["level"] = y + seasonal(300), np.sin(np.arange(300))
    forecaster = make(name, sp=12).fit(y[:276], X[:276], fh=steps(24))
    parts = forecaster.explain(X=X[276:])
    assert list(parts) == ["level", "season 12", "promotion", "level (X)"]
    pd.testing.assert_series_equal(parts.sum(axis=1), forecaster.predict(X=X[276:]), rtol=1e-5)
    in_aeon = make_aeon(name, sp=12, horizon=24).fit(y[:276], X[:276]).explain(y[:276], X[276:])
    np.testing.assert_allclose(in_aeon, parts, atol=1e-4)
    assert error(parts["season 12"], 2 * np.sin(2 * np.pi * np.arange(276, 300) / 12)) < 0.5
    worth = parts["promotion"].groupby(X["promotion"]).mean()
    assert worth["discount"] - worth["none"] == pytest.approx(8, abs=1)


def test_the_parts_of_a_panel_with_two_columns_in_and_out_of_sample():
    y = panel([60, 50]).assign(other=lambda table: -table["y"])
    forecaster = make().fit(y, fh=[-3, 1, 2])
    totals = forecaster.explain().T.groupby(level=0, sort=False).sum().T
    pd.testing.assert_frame_equal(totals, forecaster.predict(), rtol=1e-5)
    with pytest.raises(NotFittedError):
        make().explain([1])


@pytest.mark.parametrize("strategy", ["update", "no-update_params", "refit"])
def test_a_backtest_is_a_loop_of_forecasts(strategy):
    y = seasonal(120, 6, index=SIX_DAYS)
    forecaster = make()
    table = forecaster.backtest(y, fh=[1, 8], n_cutoffs=3, step_length=12, strategy=strategy)
    assert not forecaster.is_fitted
    assert list(table["cutoff"].unique()) == list(y.index[[87, 99, 111]])
    for end, (_, rows) in zip((88, 100, 112), table.groupby("cutoff"), strict=True):
        if end == 88 or strategy == "refit":
            forecaster.fit(y[:end], fh=[1, 8])
        else:
            forecaster.update(y[end - 12 : end], update_params=strategy == "update")
        assert list(rows["time"]) == list(forecaster.predict().index)
        assert list(rows["step"]) == [1, 8]
        expected = np.c_[
            y.iloc[[end, end + 7]],
            forecaster.predict(),
            forecaster.predict_interval(coverage=0.8),
            y.iloc[[end - 6, end - 5]],
        ]
        np.testing.assert_allclose(rows.loc[:, "actual":], expected, rtol=1e-5)


def test_nothing_after_a_cutoff_reaches_its_forecasts():
    y = pd.concat(
        {
            "long": seasonal(140, 7, index=DAYS),
            "ended": seasonal(125, 7, index=DAYS[:125]),
            "six days": seasonal(120, 6, index=SIX_DAYS),
            "new": seasonal(17, 7, index=DAYS[-17:]),
        }
    ).to_frame()
    X = pd.DataFrame({"footfall": 2 * y["y"], "x": np.cos(np.arange(len(y)))})
    forecaster, options = make(past_covariates=["footfall"]), {"fh": 7, "n_cutoffs": 3}
    table = forecaster.backtest(y, X, **options)
    sizes = table.groupby("series").size().to_dict()
    assert sizes == {"long": 21, "ended": 6, "six days": 20, "new": 14}
    is_later = y.index.get_level_values(1) > table["cutoff"].min()
    y.loc[is_later], X.loc[is_later, "footfall"] = -50.0, 1e3
    first = table["cutoff"] == table["cutoff"].min()
    changed = forecaster.backtest(y, X, **options)
    pd.testing.assert_frame_equal(
        changed[first].loc[:, "forecast":], table[first].loc[:, "forecast":]
    )
    assert not np.allclose(changed["forecast"], table["forecast"])


@both
def test_both_toolkits_backtest_alike(name):
    y, X = promoted(120)
    y = pd.DataFrame({0: y, 1: seasonal(120).mask(np.arange(120) == 102)})
    ours = make(name).backtest(y, X, fh=3, n_cutoffs=2)
    pd.testing.assert_frame_equal(make_aeon(name).backtest(y.T, X, 3, n_cutoffs=2), ours)
    assert list(ours["column"]) == [0] * 6 + [1] * 6
    assert ours.notna().all(axis=None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fh": None}, "needs the steps"),
        ({"fh": [0, 1]}, "steps ahead"),
        ({"n_cutoffs": 20}, "Lower n_cutoffs"),
        ({"coverage": 80}, "coverage=80"),
        ({"strategy": "again"}, "strategy='again'"),
    ],
)
def test_a_backtest_names_a_bad_argument(options, message):
    with pytest.raises(ValueError, match=message):
        make().backtest(seasonal(60), **{"fh": 3} | options)


def test_the_plot_shows_the_forecast_and_users_text():
    y, X = promoted(100)
    y, X = pd.DataFrame({AWKWARD[0]: y, "other": y}), X.set_axis([AWKWARD[1]], axis=1)
    y, X = (pd.concat({"$a$": each, "b": each}, names=["shop", "$day$"]) for each in (y, X))
    is_past = y.index.get_level_values(1) < 90
    forecaster = make().fit(y[is_past], X[is_past], fh=steps(10))
    ax = plotting.plot_forecast(forecaster, y, X=X, series="$a$", column=AWKWARD[0])
    actual, forecast, _ = (line.get_ydata() for line in ax.lines)
    np.testing.assert_array_equal(actual, y.loc["$a$", AWKWARD[0]][60:])
    np.testing.assert_allclose(forecast, forecaster.predict(X=X).loc["$a$", AWKWARD[0]], atol=1e-4)
    text = rendered_text(ax)
    assert all(each in text for each in (*AWKWARD, "$a$", "$day$", "80% interval"))
    with pytest.raises(ValueError, match=r"Pass series=, one of \['\$a\$', 'b'\]"):
        plotting.plot_forecast(forecaster, y, X=X)


@pytest.mark.parametrize("fh", [1, 5])
@pytest.mark.parametrize("index", [None, SIX_DAYS, pd.period_range("2010", periods=120, freq="M")])
def test_the_plot_takes_any_calendar_and_either_toolkit(index, fh):
    y, ax = seasonal(120, index=index), plt.subplots()[1]
    assert plotting.plot_forecast(make().fit(y), y, fh, ax=ax) is ax
    assert "90%" not in rendered_text(ax)
    ax = plotting.plot_forecast(make_aeon().fit(y.to_numpy()), y.to_numpy(), fh)
    assert len(ax.lines[1].get_ydata()) == fh

"""Untidy tables, arrays and updates give the model what clean tables give it."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from forecast_helpers import error, make, make_aeon, panel, seasonal, steps
from sktime.forecasting.compose import ForecastingPipeline, TransformedTargetForecaster
from sktime.split import ExpandingWindowSplitter
from sktime.transformations.compose import Id
from sktime.transformations.difference import Differencer
from sktime.transformations.lag import Lag

from sktime_snp._adapters.pandas import format_1
from sktime_snp._adapters.pandas.exogenous import Encoding
from sktime_snp._adapters.pandas.merging import merged, new_history, with_X

NAN = np.nan


def encoded(*cells, dtype=object, later=None):
    X = pd.DataFrame({"x": pd.Series(cells, dtype=dtype)})
    encoding = Encoding.learn(X, None)
    X = X if later is None else pd.DataFrame({"x": pd.Series(later, dtype=object)})
    return encoding.n_categories[0], encoding.encode(X)[:, 0]


def driven(n=126):
    """A series that one known input moves by 5 a unit: (y, X)."""
    X = pd.DataFrame({"x": np.random.default_rng(0).normal(size=n)})
    return seasonal(n) + 5 * X["x"], X


@pytest.mark.parametrize(
    ("cells", "dtype"),
    [
        ([Decimal("1.5"), None, Decimal(-2)], object),
        (["1.5", "", " -2 "], "str"),
        (["1.5", "N/A", "-2e0"], object),
        ([1.5, pd.NA, "-2"], object),
        ([1.5, None, -2], "Float64"),
        ([b"1.5", Decimal("NaN"), np.int8(-2)], object),
    ],
)
def test_numbers_are_numbers_however_they_are_held(cells, dtype):
    np.testing.assert_equal(encoded(*cells, dtype=dtype), (0, [1.5, NAN, -2]))


@pytest.mark.parametrize("blank", [None, NAN, "", " ", pd.NA])
@pytest.mark.parametrize("event", ["holiday", True, 1, "1"])
def test_a_blank_is_a_category(blank, event):
    np.testing.assert_equal(encoded(blank, event, blank), (2, [1, 0, 1]))


def test_categories():
    np.testing.assert_equal(encoded(NAN, 1, NAN, dtype=float), (2, [1, 0, 1]))
    np.testing.assert_equal(
        encoded("b", "a", "a", later=["a ", "b", "c", None]), (2, [0, 1, -1, -1])
    )
    np.testing.assert_equal(encoded(0, "0", "a"), (2, [0, 0, 1]))
    np.testing.assert_equal(encoded(7, 9, dtype="category", later=[9.0, "7"]), (2, [1, 0]))
    np.testing.assert_equal(encoded("01", "1", "02"), (3, [0, 1, 2]))
    assert encoded(*(f"shop {i}" for i in range(100)))[0] == 64


@pytest.mark.parametrize("form", ["{:,.1f}", "${:.0f}", "{:.0f}%"])
def test_numbers_that_cannot_be_read_are_not_taken_for_categories(form):
    with pytest.raises(ValueError, match=r"'x' of X looks like numbers.*to_numeric"):
        encoded(*(form.format(100 * i) for i in range(30)))
    with pytest.raises(ValueError, match="'x' of X has 'broken' among its numbers"):
        encoded(1.5, 2.5, later=["broken"])


def test_one_hot_columns_of_format_1_become_the_codes_of_new_data():
    old = {"event": ["fair", 7], "x": None}
    one_hot = np.array([[0, 1, 0.5], [1, 0, NAN], [0, 0, 1], [NAN, NAN, 2]])
    X = pd.DataFrame({"event": [7, "fair", "unseen", None], "x": one_hot[:, 2]})
    np.testing.assert_equal(format_1.features(one_hot, old)[:, 0], [1, 0, -1, 2])
    np.testing.assert_equal(format_1.features(one_hot, old), format_1.encoding(old).encode(X))


def test_y_may_be_unsorted_and_held_as_objects():
    y, X = driven()
    y = y.round(2).mask(y.index == 0).rename("y")
    clean = make().fit(y[:120], X[:120], fh=steps(6)).predict(X=X[120:])
    decimals = pd.Series([None if np.isnan(v) else Decimal(str(v)) for v in y[:120]], name="y")
    for untidy in (
        decimals,
        decimals[::-1],
        y[:120].astype("Float64").sample(frac=1, random_state=0),
    ):
        forecast = make().fit(untidy, X[:120][::-1].map(repr), fh=steps(6)).predict(X=X[120:][::-1])
        pd.testing.assert_series_equal(forecast, clean)
    with pytest.raises(ValueError, match="row 7 of y is repeated"):
        make().fit(pd.concat([y, y[7:8]]))


def test_X_is_never_dropped_in_silence():
    y, X = driven()
    without = make().fit(y[:120], fh=[1])
    dated = y.set_axis(pd.date_range("2010-01-01", periods=126, freq="MS"))
    for message, call in [
        ("fitted without X", lambda: without.predict(X=X[120:])),
        ("fitted without X", lambda: without.update(y[120:], X[120:])),
        ("no row for 100", lambda: make().fit(y, X[:100])),
        ("no row for 1 ", lambda: make().fit(y, X[::5])),
        (
            "no row for 2010-01-01",
            lambda: make().fit(dated, X.set_axis(dated.index - pd.Timedelta("1D"))),
        ),
        ("times of type int64", lambda: make().fit(dated, X)),
        ("no row for 12", lambda: make().fit_predict(y[:12], X[:12], fh=steps(12))),
        ("no row for 120", lambda: make().fit_predict(y[:120], X[:120], fh=[1])),
        ("fitted without exog", lambda: make_aeon().fit(y).predict(y, X)),
        ("needs exog", lambda: make_aeon().fit(y, X).predict(y)),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_X_may_have_gaps_and_rows_at_other_times():
    days = pd.date_range("2024-01-01", periods=70)
    X = pd.DataFrame({"x": np.arange(70.0)}, days)
    y = X[days.day_of_week < 6]
    hourly = X.resample("h").asfreq().fillna(-1).drop(days[[0, 9]])
    covariates = new_history(y, hourly, Encoding.learn(X, None)).panel.covariates[0]
    np.testing.assert_equal(covariates, y.mask(y.isin([0, 9])).to_numpy())


def test_past_covariates_need_no_future_and_none_is_read():
    y, X = driven()
    X["footfall"] = y.shift(-1).fillna(0)
    forecaster = make(past_covariates=["footfall"]).fit(y[:120], X[:120], fh=steps(3))
    forecast = forecaster.predict(X=X[["x"]][120:])
    for future in (X[120:], X[120:].assign(footfall=1e3), X[["x"]][120:123].to_numpy()):
        pd.testing.assert_series_equal(forecaster.predict(X=future), forecast)
    in_aeon = make_aeon(past_covariates=[1], horizon=3).fit(y[:120], X[:120].to_numpy())
    assert in_aeon.predict(y[:120], X["x"][120:123].to_numpy()) == pytest.approx(forecast.iloc[-1])
    alone = make(past_covariates=["footfall"]).fit(y[:120], X[["footfall"]][:120], fh=[1])
    with pytest.raises(ValueError, match=r"past_covariates names \['rain'\]"):
        make(past_covariates=["rain"]).fit(y, X)
    assert error(alone.predict([1]), y[120]) < 1


@pytest.mark.parametrize(
    "wrap",
    [
        lambda forecaster: forecaster,
        lambda forecaster: ForecastingPipeline([Id(), forecaster]),
        lambda forecaster: TransformedTargetForecaster([Id(), forecaster]),
    ],
    ids=["bare", "pipeline of X", "pipeline of y"],
)
def test_arrays_mean_the_same_bare_and_in_a_pipeline(wrap):
    y, X = driven()
    a, x = y.to_numpy(), X.to_numpy()
    expected = make().fit(y[:110], X[:110], fh=[1, 3]).update(y[110:120], X[110:120]).predict(X=X)
    forecaster = wrap(make()).fit(a[:110], x[:110], fh=[1, 3]).update(a[:120], x[:120])
    for future in (x, x[120:], x[120:123], x[[120, 122]]):
        assert error(forecaster.predict(X=future), expected) < 0.05
    np.testing.assert_allclose(forecaster.predict(X=x).ravel(), expected)
    at_once = wrap(make()).fit_predict(a[:120], x, fh=[1, 3])
    assert error(at_once, make().fit(y[:120], X, fh=[1, 3]).predict()) < 1e-6
    assert error(at_once, y[[120, 122]]) < 1


def test_a_short_array_in_update_starts_from_the_first_row_with_a_warning():
    y = seasonal(60).to_numpy()
    with pytest.warns(UserWarning, match="whole history"):
        assert make().fit(y[:50]).update(y[50:]).cutoff[0] == 9


def test_an_array_of_X_follows_a_dated_series_and_a_panel():
    y, X = driven()
    y.index = X.index = pd.bdate_range("2024-01-01", periods=126)
    forecaster = make().fit(y[:120], X[:120], fh=steps(6))
    pd.testing.assert_series_equal(
        forecaster.predict(X=X[120:].to_numpy()), forecaster.predict(X=X)
    )
    a, x = (np.stack([each.to_numpy().reshape(1, -1)] * 2) for each in (y, X))
    forecaster = make().fit(a[..., :120], x[..., :120], fh=steps(6))
    np.testing.assert_allclose(forecaster.predict(X=x[..., 120:]), forecaster.predict(X=x))


@pytest.mark.parametrize(
    ("transformer", "effect"),
    [
        (Lag(1), lambda x: x.shift(1)),
        (Lag([0, 2], index_out="original"), lambda x: x.shift(2)),
        (Lag(1, index_out="shift"), lambda x: x.shift(1)),
        (Differencer(), lambda x: x.diff()),
        (Differencer(na_handling="drop_na"), lambda x: x.diff()),
    ],
    ids=["extended", "original", "shifted", "differenced", "dropped"],
)
def test_lagged_and_differenced_X(transformer, effect):
    _, X = driven()
    y = seasonal(126) + 5 * effect(X["x"]).fillna(0)
    pipeline = ForecastingPipeline([transformer, make()]).fit(y[:110], X[:110], fh=steps(6))
    assert error(pipeline.predict(X=X[110:116]), y[110:116]) < 1
    # sktime's Differencer forgets the rows of an update, and is wrong for the next step.
    assert error(pipeline.update(y[110:120], X[110:120]).predict(X=X[120:])[1:], y[121:]) < 1.5


def test_nan_and_blanks_in_an_update_erase_nothing():
    y = pd.DataFrame({"a": [1, 2, NAN, 4], "b": [5.0, 6, 7, 8]})
    X = pd.DataFrame({"x": [1.0, 2, 3, 4], "event": [None, None, "fair", "fair"]})
    history = new_history(y, X, Encoding.learn(X, None))
    new_y = pd.DataFrame({"b": [NAN, 9, 10], "a": [3, NAN, NAN]}, [2, 3, 4])
    new = merged(history, new_y, pd.DataFrame({"x": NAN, "event": None}, new_y.index)).panel
    np.testing.assert_equal(new.series[0].T, [[1, 2, 3, 4, NAN], [5, 6, 7, 9, 10]])
    np.testing.assert_equal(new.covariates[0].T, [[1, 2, 3, 4, NAN], [1, 1, 0, 0, 1]])
    np.testing.assert_equal(history.panel.series[0], y.to_numpy())


def test_every_table_keeps_its_columns_names_after_an_update_in_another_order():
    y = pd.DataFrame({"small": seasonal(60), "large": 1000 * seasonal(60, seed=1)})
    forecaster = make().fit(y[:50], fh=[1]).update(y[50:][["large", "small"]])
    for method in ("predict", "predict_interval", "predict_quantiles", "predict_var", "explain"):
        table = getattr(forecaster, method)()
        assert np.abs(table["small"]).to_numpy().max() < 20 < table["large"].to_numpy().max()


def test_a_long_history_grows_without_a_copy_and_its_versions_stay_apart():
    y = pd.DataFrame({"y": np.arange(10_003.0)})
    first = new_history(y[:10_000], y[:10_000], Encoding.learn(y, None))
    with_X(first, -y[10_000:], True)  # a forecast leaves nothing behind
    second = merged(first, y[10_000:], y[10_000:])
    assert np.shares_memory(first.y[0], second.y[0])
    assert np.shares_memory(first.X[0], second.X[0])
    with ThreadPoolExecutor(4) as pool:
        others = list(pool.map(lambda k: merged(first, k * y[10_000:], y), range(8)))
    revised = merged(second, -y[-2:], None)
    np.testing.assert_equal(second.panel.series[0], y.to_numpy())
    assert [each.panel.series[0][-1, 0] for each in others] == [10_002 * k for k in range(8)]
    assert revised.panel.series[0][-1, 0] == -10_002


def test_the_model_keeps_its_own_copy_of_the_data():
    y = seasonal(60).to_numpy(copy=True)
    forecaster = make().fit(y, fh=[1])
    before, y[:] = forecaster.predict(), 0
    np.testing.assert_equal(forecaster.predict(), before)


@pytest.mark.parametrize("remember_data", [False, True])
def test_a_failed_call_leaves_the_forecaster_as_it_was(remember_data):
    y = seasonal(70)
    forecaster = make().set_config(remember_data=remember_data).fit(y[:50], fh=[1, 2])
    before = copy.deepcopy(forecaster)
    broken, cv = (
        y[50:].mask(y.index[50:] == 60, np.inf).to_frame("other"),
        ExpandingWindowSplitter(),
    )
    for call in (
        lambda: forecaster.update(broken),
        lambda: forecaster.predict_interval([10**6]),
        lambda: forecaster.update_predict_single(y[50:].to_frame(), [10**6]),
        lambda: forecaster.update_predict(broken, cv, reset_forecaster=False),
        lambda: forecaster.pretrain(panel([2, 2])),
    ):
        with pytest.raises(ValueError, match=r"infinite|horizon|at least 4"):
            call()
        pd.testing.assert_series_equal(forecaster.predict(), before.predict())
        assert forecaster.cutoff[0] == 49
        assert not remember_data or len(forecaster._y) == 50
    with pytest.raises(ValueError, match="infinite"):
        forecaster.fit(broken)
    assert not forecaster.is_fitted


def test_a_failed_forecast_leaves_an_aeon_forecaster_as_it_was():
    y, X = driven()
    forecaster = make_aeon(horizon=3).fit(y)
    before = forecaster.predict(y)
    with pytest.raises(ValueError, match="exog has 121 rows"):
        forecaster.forecast(-y[:120], X[:121])
    assert forecaster.predict(y) == before


@pytest.mark.parametrize("window", [slice(0, 100), slice(5, 105), slice(40, 90), slice(0, 110)])
def test_aeons_exog_is_the_targets_row_for_a_window_of_any_length(window):
    y, X = driven()
    y, x = y.to_numpy(), np.c_[X, np.arange(126) % 2]
    forecaster = pickle.loads(pickle.dumps(make_aeon().fit(y[:100], x[:100])))
    known = np.where(np.arange(126)[:, None] < 100, x, NAN)[window]
    expected = forecaster.predict(y[window], np.vstack([known, x[window.stop]]))
    for row in (x[[window.stop]], x[window.stop], pd.DataFrame(x[[window.stop]])):
        assert forecaster.predict(y[window], row) == expected
    assert expected == pytest.approx(y[window.stop], abs=3)


def test_aeon_does_not_give_another_series_the_fitted_exog():
    y, X = driven()
    forecaster, other = make_aeon().fit(y[:100], X[:100]), y[:100].to_numpy()[::-1]
    unknown = np.r_[np.full(100, NAN), 1.0]
    assert forecaster.predict(other, [1.0]) == forecaster.predict(other, unknown)


@pytest.mark.parametrize("pretraining_has_X", [False, True])
def test_X_is_used_after_pretraining(pretraining_has_X):
    y, X = driven()
    many_y, many_X = (pd.concat({"a": each, "b": each}) for each in (y.to_frame(), X))
    forecaster = make().pretrain(many_y, many_X if pretraining_has_X else None, fh=steps(6))
    assert error(forecaster.fit(y[:120], X[:120]).predict(steps(6), X[120:]), y[120:]) < 1


def test_new_categories_are_appended_up_to_the_limit():
    encoding = Encoding.learn(pd.DataFrame({"x": ["a", None]}), None)
    later = pd.DataFrame({"x": [*(f"c{k}" for k in range(80)), "c79", "a"]})
    (categories,) = encoding.extended(later).categories
    assert categories[:3] == ["a", None, "c79"]
    assert len(categories) == 65


def test_a_category_that_appears_later_gets_an_effect_once_the_model_adapts():
    r, t = np.random.default_rng(0), np.arange(400)
    is_tv = (t > 310) & (r.random(400) < 0.3) | (t == 399)
    X = pd.DataFrame({"c": np.where(is_tv, "tv", "plain"), "x": r.normal(size=400)})
    y = 100 + 50 * is_tv + 5 * X["x"] + r.normal(size=400)
    X.loc[399, "x"] = 0.0
    first = make().fit(y[:100], X[:100], fh=[1])
    adapted = copy.deepcopy(first).update(y[100:-1], X[100:-1])
    assert adapted.predict(X=X[-1:]).item() == pytest.approx(150, abs=3)
    first.update(y[100:-1], X[100:-1], update_params=False)
    assert first.predict(X=X[-1:]).equals(first.predict(X=X[-1:].assign(c="unseen")))
    y_early, X_early = (
        pd.concat({"a": each[:100], "b": each[100:200]}) for each in (y.to_frame(), X)
    )
    pretrained = make().pretrain(y_early, X_early, fh=[1]).fit(y[:-1], X[:-1], fh=[1])
    assert pretrained.predict(X=X[-1:]).item() == pytest.approx(150, abs=3)

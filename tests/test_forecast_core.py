"""The forecasting layer's parts, against plain equations."""

import numpy as np
import pandas as pd
import pytest
from forecast_helpers import chaos, error, make, seasonal, steps
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm
from sktime_snp._core.forecast.experts.seasons import find_period

from sktime_snp._core.forecast.experts import exogenous, folds, forecast_errors, reservoir_path
from sktime_snp._core.forecast.experts.moments import moments
from sktime_snp._core.forecast.experts.tracks import lay_out
from sktime_snp._core.forecast.experts.windows import Examples, Windows


def examples_of(y, length, horizon, period=1):
    tracks = lay_out([y[:, None]], horizon)
    return Examples(Windows.over(tracks, length, period), np.arange(len(y)), tracks.lengths)


@given(st.integers(0, 999), st.integers(2, 30), st.integers(1, 5))
def test_windows_hold_the_bridged_past_and_the_raw_future(seed, length, horizon):
    rng = np.random.default_rng(seed)
    y = np.where(rng.random(20) < 0.3, np.nan, rng.normal(size=20))
    y[0] = 1.0
    past, future = examples_of(y, length, horizon).take(slice(None))
    bridged, padded = pd.Series(y).ffill().to_numpy(), np.append(y, np.full(horizon, np.nan))
    for t in range(20):
        np.testing.assert_allclose(past[t], bridged[np.arange(t - length + 1, t + 1).clip(0)])
        np.testing.assert_array_equal(future[t], padded[t + 1 : t + 1 + horizon])


@given(st.integers(0, 999), st.integers(1, 9), st.integers(1, 39))
def test_no_input_reads_past_its_origin(seed, period, seen):
    rng = np.random.default_rng(seed)
    y = np.where(rng.random(40) < 0.3, np.nan, rng.normal(size=40))
    whole, head = (examples_of(each, 6, 3, period)[:seen] for each in (y, y[:seen]))
    for ours, theirs in zip(whole.inputs(), head.inputs(), strict=True):
        np.testing.assert_array_equal(ours, theirs)
    np.testing.assert_array_equal(whole.spread, head.spread)


def test_the_profile_leaves_a_straight_line():
    y = np.tile([3.0, -1, 0, 5], 6) + 0.5 * np.arange(24)
    past, future = examples_of(y, 8, 6, period=4).take(np.array([13]))
    np.testing.assert_allclose(np.diff(np.append(past, future)), 0.5)


@pytest.mark.parametrize("period", [4, 7, 24])
def test_the_period_is_found(period):
    y = seasonal(10 * period + 20, period, noise=0.3).to_numpy()
    assert find_period(lay_out([y[:, None]], 1)) == period


def test_a_random_walk_has_no_period():
    walk = np.random.default_rng(0).normal(size=(500, 1)).cumsum(0)
    assert find_period(lay_out([walk], 1)) == 1


def test_missing_targets_are_left_out_of_the_loss():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 3))
    Y = X @ rng.normal(size=(3, 2)) + rng.normal(size=(2000, 2))
    Y[rng.random(Y.shape) < 0.3] = np.nan
    weights = np.linalg.solve(*moments([(X[:700], Y[:700]), (X[700:], Y[700:])]))
    for ours, y in zip(weights.T, Y.T, strict=True):
        known = ~np.isnan(y)
        np.testing.assert_allclose(ours, np.linalg.lstsq(X[known], y[known])[0], atol=1e-3)


def test_training_targets_stop_at_the_cut():
    windows = Windows.over(lay_out([np.arange(50.0)[:, None]], 5), 4)
    assert np.nanmax(folds.training(windows, np.array([30])).targets()) == 29
    assert np.nanmin(folds.held_out(windows, np.array([30]), np.array([50])).targets()) == 30


def test_effects_are_not_fooled_by_a_shared_trend():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.normal(size=500), rng.normal(0.3, 1, 500).cumsum()])
    y = 2 * x[:, :1] + rng.normal(0.3, 0.3, (500, 1)).cumsum(0)
    np.testing.assert_allclose(exogenous.fit_effects([y], [x], 1)[1].ravel(), [2, 0], atol=0.05)


def test_quantiles_of_many_normal_errors():
    errors = np.random.default_rng(0).normal(size=(20_000, 2)) * [1, 3]
    table = forecast_errors.error_quantiles(errors, len(errors))
    levels = np.array([0.05, 0.5, 0.9])
    expected = np.outer([1, 3], norm.ppf(levels))
    np.testing.assert_allclose(forecast_errors.quantiles_at(table, levels), expected, atol=0.1)


def test_the_share_is_the_least_squares_one_where_that_is_steady():
    gaps, noise = np.random.default_rng(0).normal(size=(2, 4000, 1))
    rest = np.arange(4000) % 8, np.zeros(4000, int), 1, 1000.0
    assert forecast_errors.blend_shares(0.6 * gaps + 0.1 * noise, gaps, *rest) == pytest.approx(
        0.6, abs=0.01
    )
    assert forecast_errors.blend_shares(noise, gaps, *rest) == 0


def test_the_readout_is_a_ridge_on_the_states_of_eq_15():
    y = chaos(200).to_numpy()
    train = examples_of(y, 4, 1)[20:-1]
    node = make()._draw_reservoir((0.5, 0.6, 0.9), 1, np.random.default_rng(0))
    readout = reservoir_path.fit_readout(node.weights(), train, np.array([[1e-3]]))
    u, rows = np.zeros(20), []
    for t, value in enumerate(y):
        u = node.alpha * u + node.W @ np.tanh(node.beta * u + node.Win[:, 0] * value + node.bias)
        rows.append(np.hstack([1, y[t - np.arange(16)], u / 2, (u / 2) ** 2]))
    X, changes = np.array(rows)[20:-1], np.diff(y)[20:]
    penalty = np.diag([1e-3] * 17 + [1e-3 * len(X)] * 40)
    expected = y[20:-1] + X @ np.linalg.solve(X.T @ X + penalty, X.T @ changes)
    ours = reservoir_path.predict_readout(node.weights(), readout, train)
    np.testing.assert_allclose(ours[:, 0], expected, atol=1e-8)


def test_the_reservoir_forecasts_what_a_linear_model_cannot():
    y = chaos(1300).to_numpy()[:, None]
    model = make().fit(y[:900], fh=[1])
    origins = [np.arange(900, 1300)]  # these cross from one span of states into the next
    blend, linear = (
        model._predict_series([y], 1, None, origins, p).mean for p in ("blend", "linear")
    )
    assert error(blend, y[900:]) < 0.05 * error(linear, y[900:])


def test_a_random_walk_gets_nearly_its_last_value():
    walk = pd.Series(np.random.default_rng(0).normal(size=2000).cumsum())
    forecaster = make().fit(walk, fh=steps(5))
    assert not forecaster.share_.any()
    assert error(forecaster.predict(), walk.iloc[-1]) < 0.2


def test_the_reservoir_stands_aside_outside_its_training_range():
    y = chaos(400).to_numpy()[:, None]
    model = make().fit(y, fh=[1])
    blend, linear = (model._predict_series([y + 3], 1, part=p).mean for p in ("blend", "linear"))
    assert model.share_.all()
    assert blend == linear

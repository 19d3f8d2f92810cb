"""The experts against plain equations, and the weight that they get."""

import numpy as np
import pandas as pd
import pytest
from forecast_helpers import chaos, error, make, steps
from hypothesis import given
from hypothesis import strategies as st
from reservoirpy.datasets import lorenz

from sktime_snp._core.forecast.experts import ridge
from sktime_snp._core.forecast.experts.moments import moments
from sktime_snp._core.forecast.experts.reservoir import ColumnModel
from sktime_snp._core.forecast.experts.tracks import PaddedTracks
from sktime_snp._core.forecast.experts.validation import Validation
from sktime_snp._core.forecast.experts.windows import Origins, Windows
from sktime_snp._models.forecast.nsnp import draw_reservoir


def origins_of(y, length, horizon, period=1):
    tracks = PaddedTracks.of([y[:, None]], horizon)
    return Origins(Windows.over(tracks, length, period), np.arange(len(y)), tracks.lengths)


def one_step_errors(y, n_fitted, **parameters):
    """Each column's mean absolute error after `n_fitted` steps."""
    model = make(**parameters).fit(y[:n_fitted], fh=[1]).update(y[n_fitted:], update_params=False)
    return model.predict_residuals(y[n_fitted:]).abs().mean()


@given(st.integers(0, 999), st.integers(2, 30), st.integers(1, 5))
def test_windows_hold_the_bridged_past_and_the_raw_future(seed, length, horizon):
    rng = np.random.default_rng(seed)
    y = np.where(rng.random(20) < 0.3, np.nan, rng.normal(size=20))
    y[0] = 1.0
    origins = origins_of(y, length, horizon)
    past, future = origins.inputs()[0], origins.targets()
    bridged, padded = pd.Series(y).ffill().to_numpy(), np.append(y, np.full(horizon, np.nan))
    for t in range(20):
        np.testing.assert_allclose(past[t], bridged[np.arange(t - length + 1, t + 1).clip(0)])
        np.testing.assert_array_equal(future[t], padded[t + 1 : t + 1 + horizon])


@given(st.integers(0, 999), st.integers(1, 9), st.integers(1, 39))
def test_no_input_reads_past_its_origin(seed, period, n):
    rng = np.random.default_rng(seed)
    y = np.where(rng.random(40) < 0.3, np.nan, rng.normal(size=40))
    whole, head = (origins_of(each, 6, 3, period)[:n] for each in (y, y[:n]))
    for ours, theirs in zip(whole.inputs(), head.inputs(), strict=True):
        np.testing.assert_array_equal(ours, theirs)
    np.testing.assert_array_equal(whole.volatility, head.volatility)


def test_the_profile_leaves_a_straight_line():
    origins = origins_of(np.tile([3.0, -1, 0, 5], 6) + 0.5 * np.arange(24), 8, 6, period=4)[13:14]
    past, season, _ = origins.inputs()
    np.testing.assert_allclose(np.diff(np.append(past, origins.targets() - season)), 0.5)


def test_missing_targets_are_left_out_of_the_loss():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 3))
    Y = X @ rng.normal(size=(3, 2)) + rng.normal(size=(2000, 2))
    Y[rng.random(Y.shape) < 0.3] = np.nan
    weights = np.linalg.solve(*moments([(X[:700], Y[:700]), (X[700:], Y[700:])]))
    for ours, y in zip(weights.T, Y.T, strict=True):
        known = ~np.isnan(y)
        np.testing.assert_allclose(ours, np.linalg.lstsq(X[known], y[known])[0], atol=1e-3)


def test_the_ridge_penalises_the_squared_lag():
    y = np.random.default_rng(0).normal(size=300).cumsum()
    train = origins_of(y, 6, 1)[5:-1]
    windows = np.lib.stride_tricks.sliding_window_view(y, 6)[:-1]
    mean = windows.mean(1, keepdims=True)
    X, target = (windows - mean) / train.error_unit, (y[6:, None] - mean) / train.error_unit
    penalty = 0.5 * (X**2).sum() / 6 * np.diag((np.arange(6, 0, -1) / 6) ** 2)
    expected = mean + (windows - mean) @ np.linalg.solve(X.T @ X + penalty, X.T @ target)
    np.testing.assert_allclose(ridge.fit_ridge(train, np.array([0.5])).predict(train), expected)


def test_the_reservoirs_readout_is_a_ridge_on_the_states_of_eq_15():
    y = chaos(200).to_numpy()
    train = origins_of(y, 4, 1)[20:-1]
    node = draw_reservoir(20, (0.5, 0.6, 0.9), 1, seed=0)
    model = ColumnModel(0, np.array([0]), np.array([], int), 16, node).fitted(
        train, np.array([1e-3])
    )
    u, rows = np.zeros(20), []
    for t, value in enumerate(y):
        u = node.alpha * u + node.W @ np.tanh(node.beta * u + node.Win[:, 0] * value + node.bias)
        rows.append(np.hstack([1, y[t - np.arange(16)], u / 2, (u / 2) ** 2]))
    X, changes = np.array(rows)[20:-1], np.diff(y)[20:]
    penalty = np.diag([1e-3] * 17 + [1e-3 * len(X)] * 40)
    expected = y[20:-1] + X @ np.linalg.solve(X.T @ X + penalty, X.T @ changes)
    np.testing.assert_allclose(model.predict(train)[:, 0], expected, atol=1e-8)


def test_the_weight_is_the_least_squares_one_where_that_is_steady():
    expert, noise = np.random.default_rng(0).normal(size=(2, 4000, 1, 2))
    truth, rows = expert * [0.6, 0] + noise * [0.1, 1], np.arange(4000)
    held_out = Validation(0 * rows, rows, rows % 8, np.array([0]), truth, 0 * truth, 0 * truth + 1)
    weights, stretch = held_out.common(expert)[:, 0, 0]
    np.testing.assert_allclose(weights, [0.6, 0], atol=0.02)
    np.testing.assert_allclose(stretch, [0.1 / np.hypot(0.6, 0.1), 1], atol=0.02)


def test_the_reservoir_forecasts_chaos_with_honest_intervals():
    y = chaos(1300)  # the origins cross from one span of states into the next
    assert one_step_errors(y, 900) < 0.05 * one_step_errors(y, 900, adapt=False)
    table = make().backtest(y, fh=[1], n_cutoffs=200, strategy="no-update_params")
    assert 0.65 < table.actual.between(table.lower, table.upper).mean() < 0.95


def test_the_ridge_learns_long_memory():
    y = np.random.default_rng(0).normal(size=3000)
    for t in range(83, len(y)):
        y[t] += 0.55 * y[t - 37] - 0.4 * y[t - 83]
    assert one_step_errors(pd.Series(y), 2600) < 1.1 * np.sqrt(2 / np.pi)


@pytest.mark.parametrize("n_columns", [2, 5, 16, 17, 40])
def test_one_column_informs_another_among_any_number(n_columns):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(600, n_columns)))
    table[0] = table[n_columns - 1].shift(5, fill_value=0) + 0.1 * table[0]
    errors = one_step_errors(table, 500)
    assert errors[0] < 0.15
    assert errors[1:].mean() < 1.05 * table.iloc[500:, 1:].abs().mean(axis=None)


def test_a_panel_member_gets_only_the_weight_that_it_supports():
    noise = {40 + i: pd.Series(np.random.default_rng(i).uniform(0.1, 0.97, 400)) for i in range(4)}
    members = {i: chaos(400 + i)[i:].reset_index(drop=True) for i in range(40)}
    y = pd.concat(members | noise).to_frame("y")
    is_new = y.index.get_level_values(1) >= 340
    model = make().fit(y[~is_new], fh=[1]).update(y[is_new], update_params=False)
    errors = (model.predict_residuals(y[is_new]).y ** 2).groupby(level=0).mean()
    assert errors[:40].max() < 0.1 * chaos().var()
    weights = model.forecaster_.blend.experts[-1].own[0].ravel()
    assert weights[:40].min() > 0.6 and weights[:40].mean() > 0.9
    assert weights[40:].max() < 0.05


@pytest.mark.parametrize(("kind", "most"), [("noise", 1.12), ("walk", 1.3)])
def test_a_member_unlike_the_panel_does_about_as_well_as_alone(kind, most):
    def squared_errors(members):
        y = pd.concat(dict(enumerate(map(pd.Series, members)))).to_frame("y")
        is_new = y.index.get_level_values(1) >= 340
        model = make().fit(y[~is_new], fh=[1]).update(y[is_new], update_params=False)
        return (model.predict_residuals(y[is_new]).y ** 2).groupby(level=0).mean().to_numpy()

    draws = map(np.random.default_rng, range(4))
    unlike = [
        g.uniform(0.1, 0.97, 900) if kind == "noise" else g.normal(size=900).cumsum() for g in draws
    ]
    together = squared_errors(unlike + [chaos(900 + i).to_numpy()[i:] for i in range(40)])
    assert (together[:4] < most * np.hstack([squared_errors([y]) for y in unlike])).all()
    assert together[4:].max() < 0.1 * chaos().var()


@pytest.mark.parametrize("n_features", [1, 3])
def test_the_reservoir_reads_no_covariate_that_is_noise(n_features):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(501, n_features)))
    model = make().fit(chaos(500), X[:500], fh=[1])
    assert model.share_.all()
    assert model.reservoir_.Win.shape[1] == 1


def test_the_reservoir_keeps_a_covariate_that_only_it_can_use():
    x, idle, noise = np.random.default_rng(0).uniform(-1, 1, (3, 1500))
    y, X = pd.Series(x * np.roll(x, 1) + 0.02 * noise), pd.DataFrame({"idle": idle, "x": x})
    (model,) = make().fit(y, X, fh=[1]).forecaster_.expert.models
    assert model.features.tolist() == [1]


def test_a_random_walk_gets_nearly_its_last_value():
    walk = pd.Series(np.random.default_rng(0).normal(size=2000).cumsum())
    forecaster = make().fit(walk, fh=steps(5))
    assert not forecaster.share_.any()
    assert error(forecaster.predict(), walk.iloc[-1]) < 0.4


def test_experts_are_not_used_outside_their_training_range():
    y = chaos(440)
    model = make().fit(y[:400], fh=[1]).update(y[400:] + 30, update_params=False)
    assert model.share_.all()
    assert 29.5 < model.predict().iloc[0] < 31


def test_past_the_experts_horizon_a_bounded_system_stays_in_range():
    y = pd.DataFrame(lorenz(1500))
    model = make().fit(y, fh=steps(10))
    assert model.share_.mean() > 0.5
    forecast = model.predict(steps(600))
    assert ((forecast - y.mean()).abs() < 4 * y.std()).all(axis=None)

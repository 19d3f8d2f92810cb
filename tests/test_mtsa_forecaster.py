"""The network as an expert of the forecaster."""

import numpy as np
import pandas as pd
import pytest

from sktime_snp._core.forecast.panel import Panel
from sktime_snp._models.mtsa.windows import _pool
from sktime_snp.forecasting import MTSASNNForecaster

SMALL = {"n_tokens": 4, "n_features": 16, "learning_rate": 0.01, "random_state": 0}


def panel_of(y, x=None):
    kinds = () if x is None else (0,) * x.shape[1]
    return Panel([y], np.zeros(1, int), None if x is None else [x], kinds, tuple(map(bool, kinds)))


def fitted(y, horizon, x=None, **parameters):
    model = MTSASNNForecaster(**SMALL | {"window_length": 4, "max_iter": 300} | parameters)
    return model.fit(y, x, fh=range(1, horizon + 1))


def means(predictor, y, origins, steps=1, x=None):
    return predictor.forecast(panel_of(y, x), np.zeros(len(origins), int), origins, steps).mean()


def one_step_error(predictor, y, origins, x=None):
    return np.mean((means(predictor, y, origins, 1, x)[:, 0] - y[origins]) ** 2)


@pytest.fixture(scope="module")
def logistic_map():
    y = [0.3]
    for _ in range(1199):
        y.append(4 * y[-1] * (1 - y[-1]))
    return np.array(y)[:, None]


@pytest.mark.parametrize("linear_path", [True, False])
def test_it_learns_chaos(logistic_map, linear_path):
    model = fitted(logistic_map[:1000], 1, linear_path=linear_path)
    assert model.share_.min() > 0.5
    assert (
        one_step_error(model.forecaster_, logistic_map, np.arange(1000, 1200))
        < logistic_map.var() / 10
    )


@pytest.mark.parametrize("lag", [0, 2])
def test_it_learns_a_nonlinear_effect_of_exogenous_data(lag):
    x = np.random.default_rng(0).choice([-1.0, 1.0], (1200, 2))
    y = np.roll(x[:, :1] * x[:, 1:], lag)
    model = fitted(y[:1000], 1, x[:1000])
    assert one_step_error(model.forecaster_, y, np.arange(1000, 1200), x) < 0.2 * y.var()


def test_gaps_are_left_out_and_forecasts_do_not_depend_on_the_batch(logistic_map):
    y = logistic_map.copy()
    y[::7] = np.nan
    model = fitted(y, 3, linear_path=False, max_iter=20)
    assert np.isfinite(model.history_["validation_loss"]).all()
    together = means(model.forecaster_, y, np.arange(900, 1200), 3)
    alone = means(model.forecaster_, y[:1100], np.array([1100]), 3)
    np.testing.assert_allclose(alone[0], together[200], atol=1e-5)


def test_a_level_is_hidden_from_the_network_only_if_it_drifts(logistic_map):
    walk = np.random.default_rng(0).normal(size=(600, 1)).cumsum(axis=0)
    options = {"linear_path": False, "max_iter": 20, "window_length": 16, "sp": 1}
    for y, drifts in ((walk, True), (logistic_map, False)):
        model = fitted(y, 2, **options)
        outputs = [model.activity(y[:500] + shift * y.std()).output for shift in (0, 0.2)]
        assert np.allclose(*outputs, atol=1e-9) == drifts


def test_activity_has_one_case_for_each_column(logistic_map):
    y = logistic_map.reshape(3, -1).T
    activity = fitted(y, 2, linear_path=False, max_iter=2).activity(y)
    assert activity.spikes["fusion"].shape == (4, 3, 4, 16)


@pytest.mark.parametrize("length", [1, 12, 13, 500])
def test_pooling_keeps_the_nearest_step_and_the_level(length):
    pooled = _pool(np.arange(length, dtype=float)[None], 12)[0]
    assert len(pooled) == min(length, 12)
    assert pooled[0] == 0
    assert (np.diff(pooled) >= 1).all()
    np.testing.assert_allclose(_pool(np.full((2, length, 3), 7.0), 12), 7)


def test_the_network_alone_needs_training():
    with pytest.raises(ValueError, match="adapt=False trains no network"):
        MTSASNNForecaster(adapt=False, linear_path=False).fit(pd.Series(np.arange(50.0)))

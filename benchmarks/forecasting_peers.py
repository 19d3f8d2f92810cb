"""The forecasters that ours are compared with."""

import itertools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from reservoirpy.mat_gen import uniform
from reservoirpy.nodes import Reservoir
from sklearn.ensemble import HistGradientBoostingRegressor
from sktime.forecasting.compose import make_reduction
from sktime.forecasting.naive import NaiveForecaster
from sktime.forecasting.theta import ThetaForecaster
from sktime.transformations.series.detrend import Deseasonalizer

from benchmarks.forecast_data import origins_of

LOOK_BACK = 512
ESN_GRID = {"lr": (0.3, 0.6, 1.0), "sr": (0.5, 0.9, 1.2), "input_scaling": (0.03, 0.15, 0.5, 1.5)}
ESN_WARM_UP = 200


def plain_ridge(split, horizon):
    """Test MSE of one ridge for all columns on a centred look-back, its penalty validated."""
    windows = sliding_window_view(split.values.astype(np.float32), LOOK_BACK + horizon, axis=0)

    def sums(origins):
        gram = cross = squares = 0.0
        for chunk in np.array_split(origins, len(origins) // 1000 + 1):
            rows = windows[chunk - LOOK_BACK].reshape(-1, LOOK_BACK + horizon)
            rows -= rows[:, :LOOK_BACK].mean(1, keepdims=True)
            products = (rows[:, :LOOK_BACK].T @ rows).astype(float)
            gram, cross = gram + products[:, :LOOK_BACK], cross + products[:, LOOK_BACK:]
            squares += np.square(rows[:, LOOK_BACK:]).sum(dtype=float)
        count = len(origins) * split.values.shape[1]
        return gram / count, cross / count, squares / count

    def mse(weights, gram, cross, squares):
        return (squares + np.vdot(weights, gram @ weights - 2 * cross)) / horizon

    gram, cross, _ = sums(np.arange(LOOK_BACK, split.train_end - horizon + 1))
    valid = sums(origins_of(split, horizon, "validation"))
    trials = _ridges(gram, cross, np.logspace(-4, 2, 13))
    best = min(trials, key=lambda weights: mse(weights, *valid))
    return mse(best, *sums(origins_of(split, horizon)))


def tuned_esn(split, horizon, units):
    """Test MSE at step `horizon` of the best of 36 echo state networks on validation."""
    inputs = split.values
    if split.exog is not None:
        ahead = np.roll(split.exog, -1, axis=0)
        inputs = np.hstack([inputs, (ahead - ahead.mean(0)) / ahead.std(0)])
    train = np.arange(ESN_WARM_UP, split.train_end - horizon + 1) - 1
    valid, test = (origins_of(split, horizon, on) - 1 for on in ("validation", "test"))
    trials = []
    for setting in itertools.product(*ESN_GRID.values()):
        options = dict(zip(ESN_GRID, setting, strict=True))
        states = Reservoir(units, bias=uniform, seed=0, **options).run(inputs)
        features = np.hstack([np.ones((len(inputs), 1)), inputs, states])
        seen = features[train]
        cross = seen.T @ split.values[train + horizon]
        for weights in _ridges(seen.T @ seen, cross, np.logspace(-11, 1, 13)):
            errors = (features[t] @ weights - split.values[t + horizon] for t in (valid, test))
            trials.append([np.square(each).mean() for each in errors])
    return min(trials)[1]


def _ridges(gram, cross, penalties):
    sizes, basis = np.linalg.eigh(gram)
    projected = basis.T @ cross
    return (basis @ (projected / (sizes.clip(0)[:, None] + penalty)) for penalty in penalties)


def seasonal_naive(period):
    return NaiveForecaster(sp=period)


def theta(y, period):
    """sktime's Theta. Its seasonal step needs two cycles, and positive values to multiply."""
    if period == 1 or len(y) < 2 * period:
        return ThetaForecaster(deseasonalize=False)
    if y.min(axis=None) > 0:
        return ThetaForecaster(sp=period)
    return Deseasonalizer(sp=period) * ThetaForecaster(deseasonalize=False)


def gradient_boosting():
    regressor = HistGradientBoostingRegressor(random_state=0)
    return make_reduction(regressor, window_length=28, pooling="global")

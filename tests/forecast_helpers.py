"""Small forecasters, and series whose future is known."""

import numpy as np
import pandas as pd
import pytest

from sktime_snp import forecasting
from sktime_snp.aeon import forecasting as aeon_forecasting

SMALL = {
    "NSNPForecaster": {"n_units": 20},
    "MTSASNNForecaster": {"max_iter": 3, "n_tokens": 2, "n_features": 4, "batch_size": 8},
}
both = pytest.mark.parametrize("name", SMALL)


def make(name="NSNPForecaster", **parameters):
    return getattr(forecasting, name)(**SMALL[name] | {"random_state": 0} | parameters)


def make_aeon(name="NSNPForecaster", **parameters):
    return getattr(aeon_forecasting, name)(**SMALL[name] | {"random_state": 0} | parameters)


def with_active_path(name):
    """A forecaster whose nonlinear path takes part in forecasts of `chaos`."""
    return make(name, linear_path=False) if name == "MTSASNNForecaster" else make(name)


def seasonal(n=200, period=12, noise=0.1, seed=0, index=None):
    """A trend, a season of amplitude 2, and noise."""
    t = np.arange(n)
    values = 10 + 0.02 * t + 2 * np.sin(2 * np.pi * t / period)
    return pd.Series(values + np.random.default_rng(seed).normal(0, noise, n), index, name="y")


def chaos(n=500):
    """The logistic map, which no linear model can forecast."""
    values = [0.3]
    for _ in range(n - 1):
        values.append(3.9 * values[-1] * (1 - values[-1]))
    return pd.Series(values, name="y")


def panel(lengths, **options):
    """Seasonal series whose sizes differ by factors of 10."""
    series = {f"s{i}": 10.0**i * seasonal(n, seed=i, **options) for i, n in enumerate(lengths)}
    return pd.concat(series, names=["series", "time"]).to_frame()


def promoted(n=300, seed=0):
    """Counts that are often zero, and a categorical promotion that adds 0, 3 or 8: (y, X)."""
    rng = np.random.default_rng(seed)
    kind = rng.choice(3, n, p=[0.7, 0.15, 0.15])
    y = pd.Series(rng.poisson(0.4, n) + np.array([0, 3, 8])[kind], name="sales")
    return y, pd.DataFrame({"promotion": np.array(["none", "leaflet", "discount"])[kind]})


def error(forecast, truth):
    return np.abs(np.ravel(forecast) - np.ravel(truth)).mean()


def steps(n):
    return list(range(1, n + 1))

"""Estimators of collections, small data for them, and one way to call them all."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import sktime_snp.aeon
from sktime_snp import classification, clustering, regression, transformations

SKTIME = [
    getattr(module, name)
    for module in (classification, regression, transformations, clustering)
    for name in module.__all__
]
AEON = [getattr(sktime_snp.aeon, cls.__name__) for cls in SKTIME]
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="this platform has no fork")


def toolkit(cls):
    return "aeon" if ".aeon." in cls.__module__ else "sktime"


def label(cls):
    return f"{toolkit(cls)}-{cls.__name__}"


def is_network(cls):
    return cls.__name__.startswith("MTSA")


def each(suffix="", classes=(*SKTIME, *AEON), networks=True):
    """Run a test for each estimator class whose name ends in `suffix`."""
    chosen = [c for c in classes if c.__name__.endswith(suffix) and (networks or not is_network(c))]
    return pytest.mark.parametrize("cls", chosen, ids=label)


def make(cls, **parameters):
    return cls(**cls._get_test_params()[0] | {"random_state": 0} | parameters)


def waves(n_cases=24, length=40, channels=2, seed=0):
    """Noisy sines whose period gives the class, 0 or 1."""
    rng = np.random.default_rng(seed)
    y = np.arange(n_cases) % 2
    periods = np.where(y, 6, 15)[:, None, None]
    phases = rng.uniform(0, 1, (n_cases, channels, 1))
    X = np.sin(2 * np.pi * np.arange(length) / periods + phases)
    return X + 0.1 * rng.normal(size=X.shape), y


def as_input(estimator, X):
    """A list of (channel, time) arrays in the form that the estimator's toolkit takes."""
    if isinstance(X, list) and toolkit(type(estimator)) == "sktime":
        return [pd.DataFrame(case.T) for case in X]
    return X


def fit(estimator, X, y):
    if type(estimator).__name__.endswith("Regressor"):
        y = np.asarray(y, float)
    return estimator.fit(as_input(estimator, X), y)


def output(estimator, X):
    """The estimator's finest numeric answer, one row for each case."""
    method = next(m for m in ("predict_proba", "transform", "predict") if hasattr(estimator, m))
    return np.asarray(getattr(estimator, method)(as_input(estimator, X)))


def tolerance(cls):
    return 1e-2 if is_network(cls) else 1e-4


def run_python(*arguments, **options):
    """Run a new interpreter, and return what it printed."""
    result = subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, text=True, **options
    )
    assert result.returncode == 0, result.stderr
    return result.stdout

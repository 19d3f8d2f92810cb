"""A real Dask cluster on the loopback address gives the results of one machine."""

import threading
import time

import numpy as np
import pandas as pd
import pytest
from collection_helpers import AEON, SKTIME, fit, make, output, waves
from distributed import Client, LocalCluster
from joblib import parallel_config
from saved_models import SERIES
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sktime.forecasting.model_evaluation import evaluate
from sktime.split import ExpandingWindowSplitter

from sktime_snp import forecasting
from sktime_snp._models.collection import features
from sktime_snp.aeon import MultiSNPClassifier
from sktime_snp.forecasting import NSNPForecaster

pytestmark = pytest.mark.xdist_group("dask")
X, Y = waves(60)


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with LocalCluster(dashboard_address=None, **options) as cluster, Client(cluster) as client:
        yield client


def tasks_done(client):
    return np.array(list(client.run(lambda dask_worker: dask_worker.state.executed_count).values()))


def test_fit_and_predict_spread_over_the_workers(client, monkeypatch):
    monkeypatch.setattr(features, "CHUNK_FEATURES", 1)
    start = tasks_done(client)
    for cls in AEON:
        if "n_jobs" in make(cls).get_params():
            expected, before = output(fit(make(cls), X, Y), X), tasks_done(client).sum()
            with parallel_config(backend="dask"):
                actual = output(fit(make(cls), X, Y), X)
            np.testing.assert_array_equal(actual, expected)
            assert tasks_done(client).sum() >= before + 16
    assert (tasks_done(client) > start).all()


@pytest.mark.parametrize("cls", SKTIME, ids=lambda cls: cls.__name__)
def test_cross_validation(client, cls):
    def run():
        if not cls.__name__.endswith("Transformer"):
            return cross_val_predict(make(cls), X, Y, cv=2)
        return cross_val_score(make_pipeline(make(cls), Ridge()), X, Y, cv=2)

    expected, before = run(), tasks_done(client).sum()
    with parallel_config(backend="dask"):
        np.testing.assert_allclose(run(), expected, atol=1e-6)
    assert tasks_done(client).sum() > before


@pytest.mark.parametrize("name", forecasting.__all__)
def test_backtests(client, name):
    model = make(getattr(forecasting, name))
    splitter = ExpandingWindowSplitter([1, 2], initial_window=300, step_length=50)
    expected, before = evaluate(model, splitter, SERIES), tasks_done(client).sum()
    with parallel_config(backend="dask"):
        actual = evaluate(
            model, splitter, SERIES, backend="joblib", backend_params={"backend": None}
        )
    np.testing.assert_allclose(actual.iloc[:, 0], expected.iloc[:, 0], rtol=1e-5)
    assert tasks_done(client).sum() > before


def test_a_large_panel_is_forecast_on_the_cluster(client):
    y = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2000)).cumsum(0))
    model = NSNPForecaster(adapt=False, n_jobs=-1).fit(y, fh=range(1, 13))
    expected, before = model.predict(), tasks_done(client).sum()
    with parallel_config(backend="dask"):
        pd.testing.assert_frame_equal(model.predict(), expected)
    assert tasks_done(client).sum() >= before + 3


def test_the_result_survives_losing_a_worker_midway(client, monkeypatch):
    monkeypatch.setattr(features, "CHUNK_FEATURES", 1)
    X, y = waves(1200)
    expected = output(fit(make(MultiSNPClassifier), X, y), X)
    before, done_at_stop = tasks_done(client).sum(), []

    def stop_a_worker():
        for _ in range(3000):
            if (done := tasks_done(client).sum() - before) >= 20:
                done_at_stop.append(done)
                client.cluster.sync(next(iter(client.cluster.workers.values())).kill)
                return
            time.sleep(0.01)

    stopper = threading.Thread(target=stop_a_worker)
    stopper.start()
    with parallel_config(backend="dask"):
        actual = output(fit(make(MultiSNPClassifier), X, y), X)
    stopper.join()
    assert done_at_stop[0] < 2 * 1200 / 8
    np.testing.assert_array_equal(actual, expected)

import pickle

import numpy as np
import pandas as pd
import pytest
from saved_models import foreign_names
from sktime.utils.estimator_checks import check_estimator

from sktime_snp._models.collection import segmenter
from sktime_snp.detection import MultiSNPSegmenter


def pump(seed, states=("ok", "leak", "ok", "rattle"), length=200, contrast=1.0):
    rng = np.random.default_rng(seed)
    times = pd.date_range("2024-01-01", periods=length * len(states), freq="s")
    y = pd.Series(np.repeat(states, length), times)
    flow = rng.normal(32 - 2 * contrast * (y == "leak"), 0.5)
    vibration = rng.normal(0, 0.1 + 0.3 * contrast * (y == "rattle"))
    return pd.DataFrame({"flow": flow, "vibration": vibration}, times), y


def make(**parameters):
    return MultiSNPSegmenter(**{"n_features": 4096, "random_state": 0} | parameters)


TABLES, LABELS = zip(*(pump(seed) for seed in range(2)), strict=True)
X, Y = pump(9)


@pytest.fixture(scope="module")
def model():
    return make().fit(TABLES, LABELS)


def test_conformance():
    results = check_estimator(MultiSNPSegmenter, raise_exceptions=True, verbose=False)
    assert set(results.values()) == {"PASSED"}


def test_every_form_of_answer_tells_the_same_story(model):
    segments, steps = model.predict(X), model.transform(X)["labels"]
    assert segments["labels"].tolist() == ["ok", "leak", "ok", "rattle"]
    delays = model.predict_points(X)["ilocs"] - [200, 400, 600]
    assert delays.between(0, model.window_length_).all()
    assert model.sparse_to_dense(segments, X.index)["labels"].tolist() == steps.tolist()
    probabilities = model.predict_proba(X)
    assert (probabilities.idxmax(axis=1) == Y).mean() > 0.95
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert model.predict_scores(X)["scores"].gt(0.8).tolist() == [True] * 4


def test_no_answer_reads_the_future_even_across_gaps(model):
    gappy = X.copy()
    gappy.iloc[:7], gappy.iloc[280:340], gappy.iloc[:100, 1] = np.nan, np.nan, np.nan
    whole = model.predict_proba(gappy)
    assert np.isfinite(whole).all(axis=None)
    for stop in (1, 9, 300):
        np.testing.assert_allclose(model.predict_proba(gappy[:stop]), whole[:stop], atol=1e-4)


def test_live_answers_are_those_of_the_whole_recording_across_a_save(model):
    live, parts = pickle.loads(pickle.dumps(model)), []
    gappy = X.mask(np.random.default_rng(0).random(X.shape) < 0.1)
    for rows in np.split(np.arange(len(X)), [1, 2, 2, 30, 31, 205, 640]):
        live = pickle.loads(pickle.dumps(live.update(gappy.iloc[rows, ::-1])))
        parts.append((live.labels_, live.probabilities_, live.novelty_))
    labels, probabilities, novelty = map(pd.concat, zip(*parts, strict=True))
    assert labels.tolist() == model.transform(gappy)["labels"].tolist()
    np.testing.assert_allclose(probabilities, model.predict_proba(gappy), atol=1e-4)
    np.testing.assert_allclose(novelty, model.novelty(gappy), atol=0.01)
    assert foreign_names(live) == set()
    pd.testing.assert_frame_equal(live.restart().update_predict(X), model.predict(X))


def test_labels_do_not_flicker_where_probabilities_do():
    noisy = make().fit(*zip(*(pump(seed, contrast=0.15) for seed in range(3)), strict=True))
    X, y = pump(9, contrast=0.15)
    likeliest = noisy.predict_proba(X).idxmax(axis=1)
    assert len(noisy.predict(X)) < (likeliest != likeliest.shift()).sum() / 3
    assert (noisy.transform(X)["labels"] == y).mean() > 0.7


@pytest.mark.parametrize("labels", [LABELS, None])
def test_a_frozen_sensor_is_novel(labels):
    frozen = X.copy()
    frozen.iloc[500:, 0] = 32.0
    novelty = make().fit(TABLES, labels).novelty(frozen)
    assert 0.2 < novelty[100:500].median() < 0.8
    assert novelty[620:].min() > 0.95


def test_every_form_of_training_data_gives_one_model(model):
    segments = pd.DataFrame(
        {"ilocs": pd.interval_range(0, 800, 4, closed="left"), "labels": Y[::200].tolist()}
    )
    for tables, labels in (
        (pd.concat(TABLES, keys=[2, 1]), pd.concat(LABELS, keys=[2, 1])),
        (pd.concat(TABLES, keys=[2, 1]), np.concatenate(LABELS)),
        ([table.to_numpy() for table in TABLES], [y.tolist() for y in LABELS]),
        (TABLES, [segments, segments]),
    ):
        found = make().fit(tables, labels).predict_proba(X)
        pd.testing.assert_frame_equal(found, model.predict_proba(X))


def test_one_recording_for_each_class_and_unlabelled_steps():
    tables, labels = zip(*(pump(k, [s]) for k, s in enumerate(Y.unique())), strict=True)
    model = make().fit(tables, [y.mask(np.arange(200) < 20) for y in labels])
    assert model.classes_.tolist() == ["leak", "ok", "rattle"]
    assert (model.transform(X)["labels"] == Y).mean() > 0.85
    assert model.predict_proba(X).max(axis=1).median() > 0.9


def test_windows_are_views_and_recordings_are_groups():
    series = np.zeros((2, 50))
    assert all(w.base is series for w in segmenter._windows(series, np.array([3, 50]), 8))
    groups = segmenter._groups(np.repeat([0, 1, 0], 5), np.repeat([0, 0, 1], 5))
    assert pd.factorize(groups)[0].tolist() == [0] * 5 + [1, 2, 3, 4, 5] + [6] * 5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.update(X.assign(extra=1)), "3 channels.* 2"),
        (lambda m: m.update(X.assign(flow=np.inf)), "infinite value at step 0"),
        (lambda m: m.update(X[::-1]), "in order"),
        (lambda m: m.update(X, Y), "does not learn"),
        (lambda m: m.fit(X, Y[1:]), "each of 800 steps"),
        (lambda m: m.fit(TABLES, [Y] * 3), "3 recordings.* 2"),
        (lambda m: m.predict(pd.concat(TABLES, keys=[1, 2])), "several recordings"),
    ],
)
def test_a_refused_call_changes_nothing(model, call, message):
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=message):
        call(model)
    assert pickle.dumps(model) == before

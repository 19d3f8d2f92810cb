"""Many channels, spikes, novelty, groups and evidence."""

import numpy as np
import pandas as pd
import pytest
from collection_helpers import as_input, each, fit, make, waves
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression

from sktime_snp import aeon
from sktime_snp._core.collection import statistics
from sktime_snp._core.collection.cases import Packed
from sktime_snp._core.readout.priors import Priors
from sktime_snp.classification import MultiSNPClassifier
from sktime_snp.transformations import MultiSNPTransformer


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape), np.arange(shape[0]) % 2


def accuracy(model, X, y):
    half = len(y) // 2
    return model.fit(X[:half], y[:half]).score(X[half:], y[half:])


@pytest.mark.parametrize("length", [1, 3, 50])
def test_channel_statistics_follow_their_definitions(length):
    x = noise(2, 7 + length)[0].astype(np.float32)
    found = statistics._measure(Packed(x, np.array([0, 7, 7 + length])), statistics.SPANS)[1, 1]
    expected, x = [], x[1, 7:].astype(float)
    for lag, part, parts in statistics.SPANS:
        d = x[lag:] - x[:-lag] if lag else x
        d = d[part * len(d) // parts : int(np.ceil((part + 1) * len(d) / parts))]
        d = d if len(d) else np.zeros(1)
        expected += [d.mean(), np.log(d.std() + 1e-4), d.min(), d.max()]
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("n_features", [1024, 10_000])
@pytest.mark.parametrize("signal", ["level", "variability", "frequency"])
def test_one_channel_of_forty_counts_for_every_seed_and_size(signal, n_features, seed):
    X, y = noise(120, 40, 40)
    row, wave = X[:, 11 * seed], waves(120, channels=1)[0][:, 0]
    row += {"level": y[:, None], "variability": y[:, None] * row, "frequency": 3 * wave}[signal]
    assert accuracy(aeon.MultiSNPClassifier(n_features, random_state=seed), X, y) > 0.9


@pytest.mark.parametrize("cls", [aeon.RCSNPClassifier, aeon.RCRMSSNPClassifier])
def test_the_rc_models_find_one_channel_of_a_hundred(cls):
    X, y = noise(120, 100, 40)
    X[:, 63] = waves(120, channels=1)[0][:, 0]
    assert accuracy(cls(100, random_state=0), X, y) > (0.9 if "RMS" in cls.__name__ else 0.7)


def test_a_small_step_in_level_counts_beside_a_large_one():
    X, y = noise(240, 1, 20)
    regime = np.arange(240) // 2 % 2
    X += (200 * regime + np.where(regime, 2, -2) * y)[:, None, None]
    assert accuracy(aeon.MultiSNPClassifier(2048, random_state=0), X, y) > 0.95


@pytest.mark.parametrize("n_features", [1024, 8192])
def test_without_labels_channels_are_dealt_evenly(n_features):
    X = noise(8, 50, 20)[0]
    model = aeon.MultiSNPTransformer(n_features, random_state=0).fit(X)
    names = [name.split("__") for name in model.get_feature_names_out()]
    assert len(names) == n_features == model.transform(X).shape[1]
    dealt = {
        (name.split("_")[2], c) for cs, name in names if "group" in name for c in cs.split("+")
    }
    turns = np.bincount([int(channel) for _, channel in dealt], minlength=50)
    assert 1 <= turns.min() >= turns.max() - 1


def test_a_name_points_to_its_feature():
    X = noise(30, 2, 40)[0]
    frames = [pd.DataFrame(case.T, columns=["flow", "heat"]) for case in X]
    features = MultiSNPTransformer(1024, random_state=0).fit_transform(frames)
    assert features.columns.is_unique
    assert np.corrcoef(features["heat__mean"], X[:, 1].mean(axis=1))[0, 1] > 0.99
    assert np.corrcoef(features["flow__max_2of2"], X[:, 0, 20:].max(axis=1))[0, 1] > 0.99


def test_screening_noise_does_not_flatter_the_held_out_scores():
    fits = [make(aeon.MultiSNPClassifier).fit_predict(*noise(40, 60, 20, seed=s)) for s in range(8)]
    assert np.mean(np.array(fits) == np.arange(40) % 2) < 0.57


@pytest.mark.parametrize(
    ("cls", "heights"),
    [(aeon.MultiSNPClassifier, (1e5, 1e8))]
    + [(c, (0, h)) for c in (aeon.MultiSNPClassifier, aeon.RCRMSSNPClassifier) for h in (3e3, 1e9)],
)
def test_a_spike_of_any_height_may_define_a_class(cls, heights):
    X, y = noise(80, 1, 120)
    X[np.arange(80), 0, np.arange(80) * 7 % 100 + 10] += np.array(heights)[y]
    assert accuracy(make(cls), X, y) > 0.9


@each(("Classifier", "Regressor"), networks=False)
def test_novelty_is_uniform_on_ordinary_cases_and_high_on_broken_ones(cls):
    (X, y), X_test = waves(100), waves(200, seed=1)[0]
    X[:, 1] += 3
    X_test[:, 1] += 3
    with pytest.raises((NotFittedError, ValueError), match="fitted"):
        make(cls).novelty(X)
    model = fit(make(cls), X, y)
    quartiles = np.quantile(model.novelty(X_test), [0.25, 0.5, 0.75])
    np.testing.assert_allclose(quartiles, [0.25, 0.5, 0.75], atol=0.2)
    frozen = np.concatenate([X_test[:, :1], X_test[:, 1:, [0] * 40]], axis=1)
    for broken in (frozen, 0 * X_test, 1000 * X_test, X_test[:, ::-1]):
        assert model.novelty(as_input(model, list(broken[:20]))).min() > 0.95
        if hasattr(model, "predict_proba"):
            assert model.predict_proba(broken[:20]).max() < 0.6


def test_novelty_needs_only_normal_cases():
    X, y = waves(80, channels=1)
    model = make(MultiSNPClassifier).fit(X[y == 0, 0], y[y == 0])
    assert model.novelty(X[y == 1, 0]).min() > 0.95


def test_odd_cases_move_to_the_class_frequencies_but_keep_their_label():
    priors = Priors(np.array([0.7, 0.3]), np.ones(2), np.empty(0, int), np.empty((0, 2)))
    p = np.array([[1.0, 0], [1, 0], [1, 0], [0, 1], [0, 1]])
    moved = priors(p, np.array([1, 0.5, 0, 0.5, 0]), None)
    np.testing.assert_allclose(moved[:, 0], [1, 0.85, 0.7, 0.35, 0.5], atol=0.01)
    np.testing.assert_array_equal(moved.argmax(axis=1), p.argmax(axis=1))


def runs(n_runs=24, seed=0):
    """Ten near copies of each run's own pattern, whose label is arbitrary."""
    patterns, y = noise(n_runs, 1, 30, seed=seed)
    X = patterns.repeat(10, axis=0) + 0.2 * noise(10 * n_runs, 1, 30, seed=seed + 9)[0]
    return X, y.repeat(10), np.char.add("run", np.arange(n_runs).repeat(10).astype(str))


@each("MultiSNPClassifier")
@pytest.mark.parametrize(
    ("readout", "n_runs"), [(None, 24), (None, 160), (LogisticRegression(), 24)]
)
def test_cases_of_a_group_do_not_vouch_for_each_other(cls, readout, n_runs):
    (X, y, groups), X_new = runs(n_runs), runs(seed=1)[0]
    model = make(cls, readout=readout)
    assert np.mean(model.fit_predict(X, y) == y) > 0.85
    assert np.median(model.novelty(X_new)) > 0.95
    assert np.mean(model.fit_predict(X, y, groups=groups) == y) < 0.7
    assert np.median(model.fit(X, y, groups=groups).novelty(X_new)) < 0.8
    assert readout or model.predict_proba(X_new).max(axis=1).mean() < 0.7


@each(("MultiSNPClassifier", "MultiSNPRegressor"))
@pytest.mark.parametrize(
    ("groups", "message"),
    [([1, 2], "each of 24"), ([1, None] * 12, "missing for case 1"), ([1] * 24, "at least 2")],
)
def test_bad_groups_are_refused(cls, groups, message):
    X, y = waves()
    with pytest.raises(ValueError, match=message):
        make(cls).fit(X, y.astype(float), groups=groups)


@pytest.mark.parametrize("signal", ["level", "shape"])
def test_evidence_finds_the_channel_and_the_time(signal):
    X, y = noise(82, 4, 96)
    if signal == "level":
        X[:, 2] += y[:, None]
    else:
        X[:, 2, 60:72] += 3 * y[:, None] * np.sin(np.arange(12))
    model = MultiSNPClassifier(8192, random_state=0).fit(X[:80], y[:80])
    evidence = model.evidence(X[81:])[0]
    assert evidence[2].max() > 3 * np.abs(evidence[[0, 1, 3]]).max()
    assert signal == "level" or 60 <= evidence[2].argmax() < 72
    unequal = model.evidence(as_input(model, [X[0], X[1, :, :5]]))
    assert [each.shape for each in unequal] == [(4, 96), (4, 5)]


@each("Classifier", networks=False)
def test_a_change_in_a_constant_channel_is_novel(cls):
    X, y = noise(80, 3, 30)
    X[:, 1:] = [[0], [50.1]]
    model, X = fit(make(cls), X[:40], y[:40]), X[40:]
    usual = model.novelty(X)
    assert np.median(usual) < 0.8
    np.testing.assert_allclose(model.novelty(X.astype(np.float32)), usual, atol=0.03)
    for channel in (1, 2):
        changed = X.copy()
        changed[:, channel, 7] = 3
        assert model.novelty(changed).min() == 1


def test_one_dead_training_case_does_not_make_dead_cases_ordinary():
    X, y = noise(200, 4, 40)
    X += 5
    X[:1, 0] = X[100:, 0] = 0
    model = MultiSNPClassifier(2048, random_state=0).fit(X[:100], y[:100])
    assert np.median(model.novelty(X[100:])) > 0.95


def test_what_a_subjects_cases_share_makes_no_channel_relevant():
    subjects, largest = np.arange(160) // 10, []
    for seed in range(5):
        X = noise(160, 40, 20, seed=seed)[0] + noise(16, 40, 1, seed=9 + seed)[0][subjects]
        model = aeon.MultiSNPClassifier(1024, random_state=0).fit(X, subjects % 2, groups=subjects)
        largest.append(model.model_.scaler.relevance.max())
    assert np.median(largest) == pytest.approx(1 / 40)


def test_copies_in_other_groups_predict_each_other():
    X, y = waves(100)
    X[:30], y[:30], groups = 0, 2, np.arange(100) % 10 // 2
    labels = make(aeon.MultiSNPClassifier).fit_predict(X, y, groups=groups)
    assert (labels[:30] == 2).all()
    estimates = make(aeon.MultiSNPRegressor).fit_predict(X, 1.0 * y, groups=groups)
    np.testing.assert_allclose(estimates[:30], 2, atol=0.15)


def test_one_dead_case_does_not_choose_the_penalty():
    rng, y = np.random.default_rng(0), np.arange(260) % 2
    phases = np.where(y, 0.7, 0.5)[:, None, None] * np.arange(64) + 6.3 * rng.random((260, 1, 1))
    X = np.sin(phases) + 0.5 * rng.normal(size=phases.shape)
    X[0] = -999
    model = aeon.RCSNPClassifier(random_state=0).fit(X[:60], y[:60])
    assert model.score(X[60:], y[60:]) > 0.85


def test_channels_are_matched_in_any_letter_case():
    X, y = noise(40, 2, 20)
    cases = [pd.DataFrame(case.T, columns=["flow", "heat"]) for case in X]
    model = make(MultiSNPClassifier).fit(cases, y)
    respelled = [case[["heat", "flow"]].rename(columns=str.title) for case in cases]
    np.testing.assert_array_equal(model.predict_proba(respelled), model.predict_proba(cases))


def test_the_regressor_counts_events():
    rng = np.random.default_rng(0)
    counts, X = rng.integers(3, 25, 160), rng.normal(0, 0.3, (160, 1, 62, 8))
    for case, count in zip(X, counts, strict=True):
        case[0, rng.choice(62, count, replace=False), :3] += 3
    X = X.reshape(160, 1, -1)
    model = aeon.MultiSNPRegressor(random_state=0).fit(X[:80], counts[:80])
    assert np.abs(model.predict(X[80:]) - counts[80:]).mean() < 0.35

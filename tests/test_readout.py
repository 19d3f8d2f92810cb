from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from collection_helpers import each, make, waves
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import log_loss, recall_score
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import ExtraTreeRegressor

from sktime_snp import classification
from sktime_snp._core.collection.cases import Cases
from sktime_snp._core.readout import ridge as readout
from sktime_snp._core.readout.calibration import fit_inverse_temperature
from sktime_snp._models.collection import readouts
from sktime_snp._models.collection.splits import stratified_sample
from sktime_snp.aeon import MultiSNPClassifier, RCSNPClassifier, RCSNPRegressor


def ridge_problem(n_cases, n_features):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_cases, n_features), np.float32)
    Y = X[:, :2] + 0.5 * rng.normal(size=(n_cases, 2)) + 0.3
    weights = rng.uniform(0.5, 2, n_cases)
    return X, Y, weights, readout.Problem(X.__getitem__, Y.__getitem__, weights, n_features)


def refit_without_each(X, Y, weights, penalty, rows):
    scores = []
    for row in rows:
        others = np.arange(len(X)) != row
        model = Ridge(penalty).fit(X[others].astype(float), Y[others], weights[others])
        scores.append(model.predict(X[[row]].astype(float))[0])
    return np.array(scores)


@pytest.mark.parametrize("stride", [1, 7], ids=["small", "large"])
@pytest.mark.parametrize("shape", [(60, 8), (40, 90), (20, 2700)])
def test_every_form_is_ridge_with_exact_left_out_scores(stride, shape):
    X, Y, weights, problem = ridge_problem(*shape)
    rows = np.arange(0, len(X), stride)
    fitted, left_out = readout.fit_readout(problem, 3.0, rows)
    # The large forms put a small penalty on the intercept.
    tolerance = 1e-4 if stride == 1 else 3e-2
    expected = Ridge(3.0).fit(X.astype(float), Y, weights).predict(X + 0.1)
    np.testing.assert_allclose(fitted(X + 0.1), expected, atol=tolerance)
    expected = refit_without_each(X, Y, weights, 3.0, rows)
    np.testing.assert_allclose(left_out, expected, atol=tolerance)
    if stride > 1:
        everyone = readout.all_left_out_scores(problem, 3.0, rows)
        np.testing.assert_allclose(everyone[rows], expected, atol=tolerance)


@pytest.mark.parametrize("stride", [1, 7], ids=["small", "large"])
def test_groups_are_left_out_whole(stride):
    X, Y, weights, problem = ridge_problem(60, 8)
    groups = np.arange(60) % 3 if stride > 1 else np.r_[np.arange(57) % 7, 9, 10, 11]
    rows, expected = np.arange(0, 60, stride), np.empty_like(Y)
    for group in set(groups):
        others = groups != group
        model = Ridge(3.0).fit(X[others].astype(float), Y[others], weights[others])
        expected[~others] = model.predict(X[~others])
    scores = readout.fit_readout(replace(problem, groups=groups), 3.0, rows)[1]
    np.testing.assert_allclose(scores, expected[rows], atol=1e-4 if stride == 1 else 3e-2)


@pytest.mark.parametrize("stride", [1, 3], ids=["small", "large"])
@pytest.mark.parametrize("n_features", [100, 3000])
def test_emphasis_finds_a_few_useful_features_and_leaks_no_label(stride, n_features):
    rng = np.random.default_rng(0)
    noise = rng.standard_normal((900, n_features), np.float32)
    y = np.arange(900) % 2
    signal = noise + np.outer(y - 0.5, np.arange(n_features) < 6).astype(np.float32)
    rows, Y = np.arange(0, 300, stride), np.eye(2)[y[:300]]

    def fit(X, fisher_weights):
        problem = readout.Problem(X[:300].__getitem__, Y.__getitem__, np.ones(300), n_features)
        others = np.setdiff1d(np.arange(300), rows)
        return readout.fit_readout(
            problem, None, rows, (lambda _: others) if fisher_weights else None
        )

    plain, emphasised = (
        np.mean(fit(signal, e)[0](signal).argmax(1)[300:] == y[300:]) for e in (0, 1)
    )
    assert emphasised > plain
    assert np.mean(fit(noise, True)[1].argmax(1) == y[rows]) < 0.62


def test_the_chosen_penalty_has_the_least_left_out_error():
    X, Y, weights, problem = ridge_problem(25, 12)
    rows = np.arange(25)
    chosen = readout.fit_readout(problem, None, rows)[0].penalty
    errors = [
        ((refit_without_each(X, Y, weights, chosen * factor, rows) - Y) ** 2).sum()
        for factor in (1, 10**-0.5, 10**0.5, 0.01, 100)
    ]
    assert np.argmin(errors) == 0


def test_streaming_gives_the_same_model_as_keeping_the_features(monkeypatch):
    X, y = waves(2200, length=8)
    X += np.random.default_rng(0).normal(size=X.shape)
    kept = RCSNPClassifier(30, ridge=1.0, random_state=0).fit_predict_proba(X, y)
    monkeypatch.setattr(readouts, "KEPT_VALUES", 0)
    streamed = RCSNPClassifier(30, ridge=1.0, random_state=0).fit_predict_proba(X, y)
    np.testing.assert_allclose(streamed, kept, atol=1e-3)
    assert np.mean(RCSNPClassifier(30, random_state=0).fit_predict(X, y) == y) > 0.7


def test_calibration_recovers_the_temperature_behind_the_labels():
    rng = np.random.default_rng(0)
    scores = rng.normal(0, 0.3, (5000, 3))
    labels = rng.multinomial(1, softmax(6 * scores, axis=1)).argmax(1)
    np.testing.assert_allclose(
        fit_inverse_temperature(scores, labels, np.ones(5000), np.ones(3)), 6, 0.05
    )


def noisy_waves(n_cases, seed):
    X, y = waves(n_cases, length=20, channels=1, seed=seed)
    return X + np.random.default_rng(seed).normal(0, 2, X.shape), y


@each("Classifier", networks=False)
def test_probabilities_are_calibrated(cls):
    (X, y), (X_test, y_test) = noisy_waves(400, 0), noisy_waves(2000, 1)
    probabilities = make(cls).fit(X, y).predict_proba(X_test)
    accuracy = np.mean(probabilities.argmax(1) == y_test)
    assert probabilities.max(1).mean() == pytest.approx(accuracy, abs=0.06)
    assert log_loss(y_test, probabilities) < np.log(2)


@each("Classifier", networks=False)
@pytest.mark.parametrize("users_readout", [None, LogisticRegression(C=100)])
def test_fit_predict_is_out_of_sample(cls, users_readout):
    X, y = waves(80)
    model = make(cls, readout=users_readout)
    assert np.mean(model.fit_predict(X, y) == y) > 0.9
    assert model.score(X, y) > 0.9
    shuffled = np.random.default_rng(0).permutation(y)
    model = make(cls, ridge=1e-3, readout=users_readout)
    assert np.mean(model.fit_predict(X, shuffled) == shuffled) < 0.68


def test_a_regressors_fit_predict_is_out_of_sample():
    X, noise = waves(60)[0], np.random.default_rng(0).normal(size=60)
    model = RCSNPRegressor(100, input_scaling=1, ridge=1e-6, random_state=0)
    assert np.corrcoef(model.fit_predict(X, noise), noise)[0, 1] < 0.4
    assert model.score(X, noise) > 0.95


@pytest.mark.parametrize("class_weight", ["balanced", {"1": 9}])
def test_class_weight_finds_more_of_a_rare_class(class_weight):
    (X, y), (X_test, y_test) = noisy_waves(600, 0), noisy_waves(600, 1)
    kept = (y == 0) | (np.arange(600) < 70)
    plain, weighted = (
        MultiSNPClassifier(1024, class_weight=weights, random_state=0)
        .fit(X[kept], y[kept].astype(str))
        .predict(X_test)
        for weights in (None, class_weight)
    )
    recalls = [recall_score(y_test, found == "1") for found in (plain, weighted)]
    assert recalls[1] > recalls[0] + 0.1


@each("Classifier", networks=False)
def test_a_readout_without_probabilities(cls):
    mine = RidgeClassifier(0.01)
    model = make(cls, readout=mine).fit(*waves())
    assert model.score(*waves(seed=1)) == 1
    assert not hasattr(mine, "coef_")


@each("Regressor", networks=False)
def test_random_state_seeds_a_users_readout(cls):
    X, y = waves()[0], np.linspace(0, 1, 24)
    first, second = (make(cls, readout=ExtraTreeRegressor()).fit(X, y) for _ in range(2))
    np.testing.assert_array_equal(first.predict(X + 0.3), second.predict(X + 0.3))
    np.testing.assert_allclose(first.predict(X), y)


@each("Classifier", networks=False)
def test_copies_of_cases_do_not_vouch_for_each_other(cls):
    X, y = noisy_waves(60, 0)
    once = make(cls).fit_predict_proba(X, y)
    twice = make(cls).fit_predict_proba(np.tile(X, (2, 1, 1)), np.tile(y, 2))
    np.testing.assert_allclose(twice, np.tile(once, (2, 1)), atol=1e-4)


@pytest.mark.parametrize("users_readout", [None, KNeighborsClassifier(9)])
def test_class_weight_multiplies_the_probabilities(users_readout):
    X, y = noisy_waves(60, 0)
    plain, weighted = (
        make(MultiSNPClassifier, readout=users_readout, class_weight=weights)
        .fit(X, y + 1)
        .predict_proba(X + 0.5)
        for weights in (None, {2: 3})
    )
    unsure = plain.min(axis=1) > 1e-6
    factors = (weighted[unsure, 1] / weighted[unsure, 0]) / (plain[unsure, 1] / plain[unsure, 0])
    np.testing.assert_allclose(factors, factors[0])
    assert factors[0] == pytest.approx(3)


def test_balancing_a_tiny_class_does_not_hand_it_every_case():
    (X, y), (X_test, y_test) = noisy_waves(3000, 0), noisy_waves(500, 1)
    y[:2] = 2
    model = make(MultiSNPClassifier, class_weight="balanced").fit(X, y)
    assert model.score(X_test, y_test) > 0.65


def test_a_users_readout_sees_the_users_labels():
    X, y = waves()
    mine = LogisticRegression(class_weight={"a": 1e-9})
    model = make(MultiSNPClassifier, readout=mine).fit(X, np.array(["a", "b"])[y])
    assert set(model.predict(X)) == {"b"}


def test_fit_predict_of_several_targets_is_out_of_sample():
    X, y = waves(80)
    targets = pd.DataFrame({"real": y, "noise": np.random.default_rng(0).permutation(y)})
    model = make(classification.MultiSNPClassifier, ridge=1e-3)
    agreement = (model.fit_predict(X, targets) == targets).mean()
    assert agreement["real"] == 1
    assert agreement["noise"] < 0.68


@each("MultiSNPClassifier")
@pytest.mark.parametrize(
    ("mine", "n_classes"),
    [
        (SVC(decision_function_shape="ovo"), 3),
        (SVC(decision_function_shape="ovo"), 4),
        (FixedThresholdClassifier(LogisticRegression(C=1e-3), threshold=0.9), 2),
    ],
)
def test_a_users_readout_gives_the_prediction(cls, mine, n_classes):
    y = np.arange(48) % n_classes
    X = np.random.default_rng(0).normal(size=(48, 1, 20)) + y[:, None, None]
    model = make(cls, readout=mine).fit(X, y)
    features = model.model_.transform(Cases(X + 0.4), 1)
    np.testing.assert_array_equal(model.predict(X + 0.4), model.readout_.predict(features))
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@each("Classifier", networks=False)
def test_copies_that_disagree_get_their_frequencies_and_spoil_nothing_else(cls):
    (X, y), X_test = waves(140), waves(seed=1)[0]
    X[:60], y[:60] = 0, np.arange(60) < 15
    X, y = np.r_[X, X[-3:]], np.r_[y, 1 - y[-3:]]
    model = make(cls)
    assert set(model.fit_predict(X, y)[:60]) == {0}
    assert model.predict_proba(X[:1])[0, 0] == pytest.approx(45 / 60, abs=0.02)
    assert model.predict_proba(X_test).max(axis=1).mean() > 0.85


def test_a_rare_class_is_in_every_sample():
    strata = np.repeat([0, 1, 2], [5987, 12, 1])
    for seed in range(5):
        rows = stratified_sample(strata, 1000, 0.5, np.random.default_rng(seed))
        assert np.bincount(strata[rows]).tolist() == [997, 6, 1]

"""The toolkits' own workflows, with only the import changed."""

import numpy as np
import pytest
from aeon.benchmarking.resampling import stratified_resample_data
from aeon.benchmarking.stats import wilcoxon_test
from aeon.classification import DummyClassifier as AeonDummy
from aeon.datasets import load_italy_power_demand
from aeon.pipeline import make_pipeline as make_aeon_pipeline
from aeon.transformations.collection import Normalizer
from collection_helpers import AEON, SKTIME, each, fit, make, run_python, waves
from sklearn.linear_model import RidgeClassifierCV
from sklearn.metrics import accuracy_score, adjusted_rand_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sktime.benchmarking.classification import ClassificationBenchmark
from sktime.classification.dummy import DummyClassifier
from sktime.classification.model_evaluation import evaluate
from sktime.datatypes import convert_to
from sktime.transformations.exponent import ExponentTransformer

X, Y = waves(36)
FOLDS = KFold(3, shuffle=True, random_state=0)


def test_register_lists_every_estimator_for_all_estimators_and_craft():
    script = """
import sktime_snp
from sktime.datasets import load_unit_test
from sktime.registry import all_estimators, craft
assert "RCSNPClassifier" not in dict(all_estimators("classifier"))
sktime_snp.register()
print(*(name for name, cls in all_estimators() if cls.__module__.startswith("sktime_snp")))
model = craft("RCRMSSNPClassifier(100, random_state=0)").fit(*load_unit_test("train"))
print(model.score(*load_unit_test("test")))
"""
    names, score = run_python("-c", script).splitlines()[-2:]
    others = ["MTSASNNForecaster", "NSNPForecaster", "MultiSNPSegmenter"]
    assert sorted(names.split()) == sorted([cls.__name__ for cls in SKTIME] + others)
    assert float(score) > 0.75


@each("Classifier", SKTIME, networks=False)
def test_sktime_pipeline_and_evaluate(cls):
    pipeline = ExponentTransformer(3) * make(cls)
    results = evaluate(
        pipeline, FOLDS, convert_to(X, "pd-multiindex"), Y, accuracy_score, error_score="raise"
    )
    assert len(results) == 3
    assert results["test_accuracy_score"].min() > 0.9


@each("Classifier", SKTIME, networks=False)
def test_sktime_benchmark(cls, tmp_path):
    def load_waves():
        return convert_to(X, "nested_univ"), Y

    benchmark = ClassificationBenchmark()
    benchmark.add_estimator(make(cls))
    benchmark.add_estimator(DummyClassifier())
    benchmark.add_task(load_waves, FOLDS, [accuracy_score])
    results = benchmark.run(str(tmp_path / "results.csv")).set_index("model_id")
    scores = results["accuracy_score_mean"]
    assert scores[cls.__name__] > 0.95
    assert scores["DummyClassifier"] < 0.6


@each("Classifier", AEON, networks=False)
def test_aeon_resamples_and_a_significance_test(cls):
    data = (*load_italy_power_demand("train"), *load_italy_power_demand("test"))
    scores = []
    for seed in range(6):
        X_train, y_train, X_test, y_test = stratified_resample_data(*data, random_state=seed)
        models = make(cls), AeonDummy()
        scores.append([m.fit(X_train, y_train).score(X_test, y_test) for m in models])
    assert np.min(scores, axis=0)[0] > 0.85
    assert wilcoxon_test(np.array(scores), ["ours", "dummy"])[0, 1] < 0.05


@each("Classifier", AEON, networks=False)
def test_aeon_pipeline(cls):
    assert make_aeon_pipeline(Normalizer(), make(cls)).fit(X, Y).score(*waves(seed=1)) > 0.95


@each(("Classifier", "Regressor"), networks=False)
def test_cross_val_score(cls):
    y = Y if cls.__name__.endswith("Classifier") else Y + np.linspace(0, 0.01, 36)
    assert cross_val_score(make(cls), X, y, cv=3).min() > 0.8


@each("Classifier", networks=False)
def test_grid_search_in_two_processes(cls):
    search = GridSearchCV(
        make(cls, n_jobs=2), {"ridge": [1e9, "auto"]}, scoring="neg_log_loss", cv=3, n_jobs=2
    ).fit(X, Y)
    assert search.best_params_ == {"ridge": "auto"}
    assert accuracy_score(Y, search.predict(X)) == 1


@each("Transformer")
def test_transformers_feed_scikit_learn(cls):
    pipeline = make_pipeline(make(cls), RidgeClassifierCV())
    assert cross_val_score(pipeline, X, Y, cv=3).min() > 0.9


@each("Transformer")
def test_fit_transform_is_fit_then_transform(cls):
    np.testing.assert_array_equal(make(cls).fit_transform(X), make(cls).fit(X).transform(X, Y))


@each("Clusterer")
def test_clusters_are_the_classes_and_keep_their_numbers(cls):
    model = fit(make(cls), X, Y)
    assert adjusted_rand_score(Y, model.labels_) == 1
    for case in (0, 1):
        assert model.predict_proba(X[[case]]).argmax() == model.labels_[case]
    with pytest.raises(ValueError, match=r"\[1, 3\], got n_clusters=4"):
        make(cls, n_clusters=4).fit(X[:3])

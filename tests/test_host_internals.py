"""The private or final members of sktime and aeon that we override, and why.

A rename there would switch an override off in silence, so each is checked here.
"""

import inspect
from pkgutil import resolve_name

import pytest
from test_saving import EVERY

SKTIME_FORECASTER = "sktime.forecasting.base:BaseForecaster"
#: For each member, the host's parameters after `self` (None for an attribute), and our reason.
OVERRIDES = {
    "aeon.base:BaseCollectionEstimator._preprocess_collection": (
        "X, store_metadata",
        "aeon's checks name no case, warn about small units, and fail on unequal DataFrames.",
    ),
    "aeon.base:BaseCollectionEstimator._check_shape": (
        "X",
        "It cannot read `Cases`. The model checks the channels.",
    ),
    "aeon.classification:BaseClassifier._check_y": (
        "y, n_cases, update_classes, allow_single_class",
        "It does not say that a label is missing.",
    ),
    "aeon.classification:BaseClassifier.fit": ("X, y", "It takes no `groups`."),
    "aeon.classification:BaseClassifier.fit_predict": ("X, y, kwargs", "Likewise."),
    "aeon.classification:BaseClassifier.fit_predict_proba": ("X, y, kwargs", "Likewise."),
    "aeon.regression:BaseRegressor.fit": ("X, y", "Likewise."),
    "aeon.regression:BaseRegressor.fit_predict": ("X, y", "Likewise."),
    "aeon.regression:BaseRegressor._check_y": (
        "y, n_cases",
        "It refuses a target with only one or two whole-number values.",
    ),
    "aeon.transformations.collection:BaseCollectionTransformer._check_y": (
        "y, n_cases",
        "It checks a `y` that the features do not use.",
    ),
    "aeon.transformations.collection:BaseCollectionTransformer.transform": (
        "X, y",
        "Given a `y`, it counts the cases by a function that cannot read `Cases`.",
    ),
    "sktime.classification.base:BaseClassifier.METADATA_REQ_IN_CHECKS": (
        None,
        "The search for gaps copies a memory-mapped array, and is very slow on nested frames.",
    ),
    "sktime.regression.base:BaseRegressor.METADATA_REQ_IN_CHECKS": (None, "Likewise."),
    "sktime.classification.base:BaseClassifier._check_capabilities": (
        "X_metadata",
        "It reads the results of that search.",
    ),
    "sktime.regression.base:BaseRegressor._check_capabilities": ("X_metadata", "Likewise."),
    "sktime.clustering.base:BaseClusterer._check_clusterer_input": (
        "X, enforce_min_instances",
        "It makes the same search, and changes the estimator in `predict`.",
    ),
    "aeon.forecasting.base:BaseForecaster._preprocess_forecasting_input": (
        "y, exog, axis, store_meta",
        "It refuses a series that is constant, or measured in small units.",
    ),
    f"{SKTIME_FORECASTER}._check_X_y": (
        "X, y, y_inner_mtype, multivariate",
        "It refuses unsorted rows and numbers held as objects, and is slow on a large panel.",
    ),
    f"{SKTIME_FORECASTER}._check_fh": (
        "fh, pred_int",
        "It changes the user's horizon, and refuses one whose frequency has another name.",
    ),
    f"{SKTIME_FORECASTER}._set_cutoff_from_y": ("y", "The cutoff would lose its frequency."),
}
#: What the hosts ask a subclass to write.
EXTENSION_POINTS = {
    *("_fit", "_fit_predict", "_fit_predict_proba", "_fit_transform", "_pretrain", "_update"),
    *("_predict", "_predict_proba", "_predict_quantiles", "_predict_interval", "_predict_var"),
    *("_transform", "_score", "_series_to_series_forecast", "_forecast"),
    *("_get_test_params", "_get_fitted_params"),
}


def split(member):
    owner, _, name = member.rpartition(".")
    return resolve_name(owner), name


def overridden_internals(cls):
    ours = [base for base in cls.__mro__ if base.__module__.startswith("sktime_snp.")]
    for name in {name for base in ours for name in vars(base) if "__" not in name}:
        theirs = [vars(b)[name] for b in cls.__mro__ if b not in ours and name in vars(b)]
        if theirs and name not in EXTENSION_POINTS:
            is_private = name[0] == "_" and inspect.isroutine(theirs[0])
            if is_private or name.isupper() or hasattr(theirs[0], "__final__"):
                yield name


@pytest.mark.parametrize("member", OVERRIDES)
def test_the_host_still_has_the_member_with_its_signature(member):
    theirs, (parameters, _) = getattr(*split(member)), OVERRIDES[member]
    found = ", ".join(list(inspect.signature(theirs).parameters)[1:]) if callable(theirs) else None
    assert found == parameters


@pytest.mark.parametrize("cls", EVERY, ids=lambda cls: f"{cls.__module__}.{cls.__name__}")
def test_the_list_is_exactly_what_we_override(cls):
    listed = {name for owner, name in map(split, OVERRIDES) if issubclass(cls, owner)}
    assert set(overridden_internals(cls)) == listed

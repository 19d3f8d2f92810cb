"""The bases of the aeon estimators of collections."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from aeon.classification import BaseClassifier
from aeon.clustering import BaseClusterer
from aeon.regression import BaseRegressor
from aeon.transformations.collection import BaseCollectionTransformer

from sktime_snp._adapters.calls import ClassifierCalls, ClustererCalls, RegressorCalls, check_labels
from sktime_snp._adapters.groups import grouped
from sktime_snp._adapters.pandas.frames import in_order, numbers, split_long
from sktime_snp._core.collection.cases import Cases
from sktime_snp._models.collection.pipeline import Unsupervised
from sktime_snp._utils.parallel import count_threads

TAGS = {
    "X_inner_type": ["np-list", "numpy3D"],
    "capability:multivariate": True,
    "capability:unequal_length": True,
    "capability:missing_values": True,
    "capability:multithreading": True,
}


def _channel_rows(case: Any, names: list[Any]) -> np.ndarray:
    if not isinstance(case, pd.DataFrame):
        return np.atleast_2d(case)
    return numbers(case if case.index.tolist() == names else in_order(case.T, names).T)


class AeonCollectionAdapter:
    """Leaves the checks to `Cases`, which names the case at fault and copies no whole array."""

    n_jobs: int | None
    is_fitted: bool
    _check_is_fitted: Callable[[], None]

    def _preprocess_collection(self, X: Any, store_metadata: bool = True) -> Cases:
        is_long = isinstance(X, pd.DataFrame) and X.index.nlevels > 1
        if not self.is_fitted:  # a fit begins with a reset
            first = X[0].T if isinstance(X, list) and X and isinstance(X[0], pd.DataFrame) else None
            self._channel_names = list(getattr(X if is_long else first, "columns", []))
        names = getattr(self, "_channel_names", [])  # format 1 kept none
        if isinstance(X, list):
            X = [_channel_rows(case, names) for case in X]
        elif isinstance(X, np.ndarray) and X.ndim == 2:
            X = X[:, None]
        elif isinstance(X, pd.DataFrame):
            X = split_long(in_order(X, names)) if is_long else numbers(X)[:, None]
        elif not isinstance(X, np.ndarray) or X.ndim != 3:
            raise TypeError(
                "X must be a (case, channel, time) array, a (case, time) array, a list of cases "
                f"or a DataFrame, got {type(X).__name__} {getattr(X, 'shape', '')}."
            )
        cases = Cases(X)
        if store_metadata:
            is_equal = bool(cases.lengths.min() == cases.lengths.max())
            self.metadata_ = {
                "multivariate": cases.n_channels > 1,
                "missing_values": cases.has_gaps,
                "unequal_length": not is_equal,
                "n_cases": len(cases),
                "n_channels": cases.n_channels,
                "n_timepoints": int(cases.lengths[0]) if is_equal else None,
            }
        return cases

    def _check_shape(self, X: Cases) -> None:
        """The model checks the channels, and takes any length."""

    def _cases(self, X: Any, fitting: bool = False) -> Cases:
        return X if isinstance(X, Cases) else self._preprocess_collection(X, store_metadata=False)

    def _read(self, X: Any) -> Cases:
        self._check_is_fitted()
        return self._cases(X)

    @property
    def _n_jobs(self) -> int:
        return count_threads(self.n_jobs)


class AeonClassifier(AeonCollectionAdapter, ClassifierCalls, BaseClassifier):
    _tags = TAGS | {"capability:train_estimate": True}

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        # aeon's conformance suite looks for these two in each class's own body.
        for name in ("_fit_predict", "_fit_predict_proba"):
            setattr(cls, name, getattr(cls, name))

    def fit(self, X: Any, y: Any, groups: Any = None) -> Any:
        """Fit to the cases `X` and labels `y`. Cases of one of `groups` are held out together."""
        with grouped(groups):
            return super().fit(X, y)

    def fit_predict(self, X: Any, y: Any, groups: Any = None, **kwargs: Any) -> np.ndarray:
        """Fit, and predict each case out of sample, without its group."""
        with grouped(groups):
            return super().fit_predict(X, y, **kwargs)

    def fit_predict_proba(self, X: Any, y: Any, groups: Any = None, **kwargs: Any) -> np.ndarray:
        """Fit, and give each case's probabilities out of sample, without its group."""
        with grouped(groups):
            return super().fit_predict_proba(X, y, **kwargs)

    def _check_y(self, y: Any, *args: Any, **kwargs: Any) -> np.ndarray:
        check_labels(y)
        return super()._check_y(y, *args, **kwargs)


class AeonRegressor(AeonCollectionAdapter, RegressorCalls, BaseRegressor):
    _tags = dict(TAGS)

    def fit(self, X: Any, y: Any, groups: Any = None) -> Any:
        """Fit to the cases `X` and targets `y`. Cases of one of `groups` are held out together."""
        with grouped(groups):
            return super().fit(X, y)

    def fit_predict(self, X: Any, y: Any, groups: Any = None) -> np.ndarray:
        """Fit, and predict each case out of sample, without its group."""
        with grouped(groups):
            return super().fit_predict(X, y)

    def _check_y(self, y: Any, n_cases: int) -> np.ndarray:
        # aeon's own check refuses a target that has only one or two whole-number values.
        targets = np.asarray(y, np.float64)
        if targets.shape not in ((n_cases,), (n_cases, 1)):
            raise ValueError(f"y must have one value for each of {n_cases} cases: {targets.shape}.")
        return targets.ravel()


class AeonClusterer(AeonCollectionAdapter, ClustererCalls, BaseClusterer):
    _tags = dict(TAGS)


class AeonTransformer(AeonCollectionAdapter, Unsupervised, BaseCollectionTransformer):
    _tags = TAGS | {"output_data_type": "Tabular", "fit_is_empty": False}

    def _check_y(self, y: Any, n_cases: int) -> None:
        """The features do not use `y`."""

    def transform(self, X: Any, y: Any = None) -> np.ndarray:
        """Return the features of `X`, one row for each case."""
        return super().transform(X)

    def _fit(self, X: Cases, y: Any = None) -> None:
        self.model_, _ = self._fit_features(X, self._begin_fit())

    def _transform(self, X: Cases, y: Any = None) -> np.ndarray:
        return self.model_.transform(X, self.n_jobs)

    def _fit_transform(self, X: Cases, y: Any = None) -> np.ndarray:
        model, features = self._fit_features(X, self._begin_fit())
        values, self.model_ = features(slice(None)), model
        return values

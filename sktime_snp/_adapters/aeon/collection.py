"""The bases of the aeon estimators of collections."""

from typing import Any

import numpy as np
import pandas as pd
from aeon.classification import BaseClassifier
from aeon.clustering import BaseClusterer
from aeon.regression import BaseRegressor
from aeon.transformations.collection import BaseCollectionTransformer

from sktime_snp._adapters.calls import ClassifierCalls, ClustererCalls, RegressorCalls, check_labels
from sktime_snp._adapters.pandas.frames import numbers, split_long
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


class AeonCollectionAdapter:
    """Leaves the checks to `Cases`, which names the case at fault and copies no whole array."""

    n_jobs: int | None

    def _preprocess_collection(self, X: Any, store_metadata: bool = True) -> Cases:
        if isinstance(X, list):
            X = [
                numbers(case) if isinstance(case, pd.DataFrame) else np.atleast_2d(case)
                for case in X
            ]
        elif isinstance(X, np.ndarray) and X.ndim == 2:
            X = X[:, None]
        elif isinstance(X, pd.DataFrame):
            X = split_long(X) if X.index.nlevels == 2 else numbers(X)[:, None]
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

    def _check_y(self, y: Any, *args: Any, **kwargs: Any) -> np.ndarray:
        check_labels(y)
        return super()._check_y(y, *args, **kwargs)


class AeonRegressor(AeonCollectionAdapter, RegressorCalls, BaseRegressor):
    _tags = dict(TAGS)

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

"""The calls from an estimator to its model that are alike in both toolkits."""

from typing import Any

import numpy as np
import pandas as pd


class ClassifierCalls:
    """Labels to indices, and probabilities to labels."""

    def _fit(self: Any, X: Any, y: np.ndarray) -> Any:
        self._fit_labels(self._cases(X, fitting=True), self._indices(y), self.classes_)
        return self

    def _predict_proba(self: Any, X: Any) -> np.ndarray:
        return self._probabilities(self._cases(X))

    def _predict(self: Any, X: Any) -> np.ndarray:
        return self.classes_[self._predict_proba(X).argmax(axis=1)]

    def _fit_predict_proba(self: Any, X: Any, y: np.ndarray, **options: Any) -> np.ndarray:
        cases = self._cases(X, fitting=True)
        return self._fit_labels_out_of_sample(cases, self._indices(y), self.classes_)

    def _fit_predict(self: Any, X: Any, y: np.ndarray, **options: Any) -> np.ndarray:
        probabilities = self._fit_predict_proba(X, y)
        return self.classes_[probabilities.argmax(axis=1)]

    def _indices(self: Any, y: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.classes_, np.asarray(y))

    def _check_y(self, y: Any = None, *args: Any, **kwargs: Any) -> Any:
        # Both toolkits would fail on sorting the labels, without saying why.
        if np.ndim(y):
            _refuse_where(np.c_[np.asarray(pd.isna(y))].any(axis=1), "missing")
        return super()._check_y(y, *args, **kwargs)  # type: ignore[misc]


class RegressorCalls:
    """Targets to finite float64."""

    def _fit(self: Any, X: Any, y: np.ndarray) -> Any:
        self._fit_targets(self._cases(X, fitting=True), _finite(y))
        return self

    def _predict(self: Any, X: Any) -> np.ndarray:
        return self._estimates(self._cases(X))

    def _fit_predict(self: Any, X: Any, y: np.ndarray) -> np.ndarray:
        return self._fit_targets_out_of_sample(self._cases(X, fitting=True), _finite(y))


class ClustererCalls:
    """A case belongs wholly to its nearest cluster."""

    def _fit(self: Any, X: Any, y: Any = None) -> Any:
        self._fit_clusters(self._cases(X, fitting=True))
        return self

    def _predict(self: Any, X: Any, y: Any = None) -> np.ndarray:
        return self._distances(self._cases(X)).argmin(axis=1)

    def _predict_proba(self: Any, X: Any) -> np.ndarray:
        return np.eye(self.n_clusters)[self._predict(X)]


def _finite(y: np.ndarray) -> np.ndarray:
    targets = np.asarray(y, np.float64)
    _refuse_where(~np.isfinite(targets), "missing or infinite")
    return targets


def _refuse_where(is_bad: np.ndarray, problem: str) -> None:
    if is_bad.any():
        raise ValueError(f"y is {problem} for case {is_bad.argmax()}.")

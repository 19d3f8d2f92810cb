"""The base of the sktime classifiers."""

from typing import Any

import numpy as np
import pandas as pd
from sktime.classification.base import BaseClassifier

from sktime_snp._adapters.calls import ClassifierCalls, check_labels
from sktime_snp._adapters.sktime.base import SktimeAdapter
from sktime_snp._adapters.sktime.collection import CHEAP_METADATA, TAGS, read_panel


class SktimeClassifier(SktimeAdapter, ClassifierCalls, BaseClassifier):
    _tags = TAGS | {
        "capability:categorical_in_X": False,
        "capability:class_weight": True,
        "capability:multithreading": True,
        "capability:predict_proba": True,
        "capability:train_estimate": True,
    }
    METADATA_REQ_IN_CHECKS = CHEAP_METADATA
    _cases = read_panel
    #: Present only during `fit_predict`; a class attribute survives the reset in `fit`.
    _out_of_sample: list[np.ndarray] | None = None

    def fit(self, X: Any, y: Any) -> Any:
        """Fit the classifier to the cases `X` and their labels `y`."""
        check_labels(y)
        return super().fit(X, y)

    def fit_predict(self, X: Any, y: Any, cv: Any = None, change_state: bool = True) -> Any:
        """Fit, and predict each case out of sample, by `cv` if it is given."""
        return self._predict_training_cases("predict", X, y, cv, change_state)

    def fit_predict_proba(self, X: Any, y: Any, cv: Any = None, change_state: bool = True) -> Any:
        """Fit, and give each case's probabilities out of sample, by `cv` if it is given."""
        return self._predict_training_cases("predict_proba", X, y, cv, change_state)

    def _check_capabilities(self, X_metadata: dict[str, Any]) -> None:
        """Every panel is within them."""

    def _fit(self, X: Any, y: np.ndarray) -> Any:
        if self._out_of_sample is None:
            return super()._fit(X, y)
        self._out_of_sample.append(self._fit_predict_proba(X, y))
        return self

    def _get_train_probs(self, X: Any, y: Any) -> np.ndarray:
        """What sktime's ensembles call for a train estimate."""
        return self.fit_predict_proba(X, y, change_state=False)

    def _predict_training_cases(
        self, method: str, X: Any, y: Any, cv: Any, change_state: bool
    ) -> Any:
        """Without `cv`, sktime would predict in sample; answer out of sample instead."""
        if cv is not None:
            return getattr(super(), f"fit_{method}")(X, y, cv, change_state)
        estimator = self if change_state else self.clone()
        results = estimator._out_of_sample = []
        try:
            estimator.fit(X, y)
        finally:
            del estimator._out_of_sample
        if estimator._is_vectorized:  # several targets, each with its own clone
            answer = getattr(self, f"fit_{method}")
            columns = {
                name: answer(X, column, change_state=False)
                for name, column in pd.DataFrame(y).items()
            }
            frame = pd.concat({name: pd.DataFrame(part) for name, part in columns.items()}, axis=1)
            return frame.droplevel(1, axis=1) if method == "predict" else frame
        if not results:  # one class, so sktime did not call `_fit`
            return getattr(estimator, method)(X)
        return results[0] if method == "predict_proba" else estimator.classes_[results[0].argmax(1)]

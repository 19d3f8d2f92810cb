"""The base of the sktime classifiers."""

from typing import Any

import numpy as np
import pandas as pd
from sktime.classification.base import BaseClassifier

from sktime_snp._adapters.calls import ClassifierCalls, check_labels
from sktime_snp._adapters.groups import grouped
from sktime_snp._adapters.sktime.base import SktimeAdapter
from sktime_snp._adapters.sktime.collection import (
    CHEAP_METADATA,
    TAGS,
    read_panel,
    read_users_panel,
)


class SktimeClassifier(SktimeAdapter, ClassifierCalls, BaseClassifier):
    _tags = TAGS | {
        "capability:categorical_in_X": False,
        "capability:class_weight": True,
        "capability:multithreading": True,
        "capability:predict_proba": True,
        "capability:train_estimate": True,
    }
    METADATA_REQ_IN_CHECKS = CHEAP_METADATA
    _cases, _read = read_panel, read_users_panel
    #: Present only during `fit_predict`; a class attribute survives the reset in `fit`.
    _out_of_sample: dict[str, Any] | None = None

    def fit(self, X: Any, y: Any, groups: Any = None) -> Any:
        """Fit to the cases `X` and labels `y`. Cases of one of `groups` are held out together."""
        check_labels(y)
        with grouped(groups):
            super().fit(X, y)
            # sktime fits nothing to a single class, but novelty needs only normal cases.
            if hasattr(self, "novelty") and not self._is_vectorized and len(self.classes_) == 1:
                super()._fit(X, np.ravel(y))
        return self

    def fit_predict(
        self, X: Any, y: Any, cv: Any = None, change_state: bool = True, groups: Any = None
    ) -> Any:
        """Fit, and predict each case out of sample: without its group, or by `cv`."""
        return self._predict_training_cases("predict", X, y, cv, change_state, groups)

    def fit_predict_proba(
        self, X: Any, y: Any, cv: Any = None, change_state: bool = True, groups: Any = None
    ) -> Any:
        """Fit, and give each case's probabilities out of sample: without its group, or by `cv`."""
        return self._predict_training_cases("predict_proba", X, y, cv, change_state, groups)

    def _check_capabilities(self, X_metadata: dict[str, Any]) -> None:
        """Every panel is within them."""

    def _fit(self, X: Any, y: np.ndarray) -> Any:
        if self._out_of_sample is None:
            return super()._fit(X, y)
        method = self._out_of_sample["method"]
        self._out_of_sample["answer"] = getattr(self, f"_fit_{method}")(X, y)
        return self

    def _get_train_probs(self, X: Any, y: Any) -> np.ndarray:
        """What sktime's ensembles call for a train estimate."""
        return self.fit_predict_proba(X, y, change_state=False)

    def _predict_training_cases(
        self, method: str, X: Any, y: Any, cv: Any, change_state: bool, groups: Any
    ) -> Any:
        """Without `cv`, sktime would predict in sample; answer out of sample instead."""
        if cv is not None and groups is not None:
            raise ValueError("Give cv or groups, not both: groups alone holds out whole groups.")
        if cv is not None:
            return getattr(super(), f"fit_{method}")(X, y, cv, change_state)
        estimator = self if change_state else self.clone()
        results = estimator._out_of_sample = {"method": method}
        try:
            estimator.fit(X, y, groups)
        finally:
            del estimator._out_of_sample
        if estimator._is_vectorized:  # several targets, each with its own clone
            answer = getattr(self, f"fit_{method}")
            columns = {
                name: answer(X, column, change_state=False, groups=groups)
                for name, column in pd.DataFrame(y).items()
            }
            frame = pd.concat({name: pd.DataFrame(part) for name, part in columns.items()}, axis=1)
            return frame.droplevel(1, axis=1) if method == "predict" else frame
        # With one class, sktime does not call `_fit`.
        return results["answer"] if "answer" in results else getattr(estimator, method)(X)

"""The base of the sktime clusterer."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sktime.clustering.base import BaseClusterer

from sktime_snp._adapters.calls import ClustererCalls
from sktime_snp._adapters.sktime.base import SktimeAdapter
from sktime_snp._adapters.sktime.collection import TAGS, read_panel


class SktimeClusterer(SktimeAdapter, ClustererCalls, BaseClusterer):
    _tags = TAGS | {"capability:multithreading": True}
    _cases = read_panel

    def _check_clusterer_input(self, X: Any, enforce_min_instances: int = 1) -> Any:
        # sktime's check overwrites `_X_metadata`, and predicting must not change the estimator.
        checker = self.clone() if self.is_fitted else self
        check = partial(BaseClusterer._check_clusterer_input, checker)
        # Its search for NaN is slow on nested frames and copies arrays, so it sees only a corner.
        if isinstance(X, pd.DataFrame) and X.index.nlevels == 1:
            check(X.iloc[:enforce_min_instances, :1], enforce_min_instances)
        elif isinstance(X, np.ndarray) and X.ndim == 3:
            check(X[:enforce_min_instances], enforce_min_instances)
        else:
            X = check(X, enforce_min_instances)
        return X

    def _score(self, X: Any, y: Any = None) -> float:
        """The opposite of the inertia, as in scikit-learn."""
        return -float((self.model_.predict(self._cases(X), self.n_jobs).min(axis=1) ** 2).sum())

"""The base of the sktime clusterer."""

from typing import Any

from sktime.clustering.base import BaseClusterer

from sktime_snp._adapters.calls import ClustererCalls
from sktime_snp._adapters.sktime_collection import TAGS, SktimeCollectionAdapter


class SktimeClusterer(ClustererCalls, SktimeCollectionAdapter, BaseClusterer):
    _tags = TAGS | {"capability:multithreading": True}

    def _check_clusterer_input(self, X: Any, enforce_min_instances: int = 1) -> Any:
        # sktime's check overwrites `_X_metadata`, and predicting must not change the estimator.
        checker = self.clone() if self.is_fitted else self
        return BaseClusterer._check_clusterer_input(checker, X, enforce_min_instances)

    def _score(self: Any, X: Any, y: Any = None) -> float:
        """The opposite of the inertia, as in scikit-learn."""
        return -float((self._distances(self._cases(X)).min(axis=1) ** 2).sum())

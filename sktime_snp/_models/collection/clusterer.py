"""k-means on the main components of MultiSNP's features."""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from sktime_snp._core.collection.cases import Cases
from sktime_snp._core.nsnp.model_space import main_directions
from sktime_snp._models.base import parameter, with_default
from sktime_snp._models.collection.features import Transformation
from sktime_snp._models.collection.multisnp import BankFeatures
from sktime_snp._utils import rules
from sktime_snp._utils.parallel import single_blas_thread

MIN_COMPONENTS = 10


@dataclass(eq=False, repr=False)
class Clustering(BankFeatures, Transformation):
    """Fits `components_`, `cluster_centers_` (in their coordinates), `labels_` and `inertia_`."""

    n_clusters: int = parameter(8, rules.whole(1), "Number of clusters.", positional=True)
    n_features: int | str = with_default(BankFeatures, "n_features", 12_288, positional=False)

    _test_parameters: ClassVar[tuple[dict[str, Any], ...]] = (
        {"n_clusters": 2, "n_features": 1024},
        {"n_clusters": 3, "n_features": 2048},
    )

    def _fit_clusters(self, cases: Cases) -> None:
        rng = self._begin_fit()
        rules.whole(1, len(cases)).check("n_clusters", self.n_clusters)
        features = self._fit_features(cases)
        rank = min(max(MIN_COMPONENTS, int(self.n_clusters)), *features.shape)
        self.components_ = main_directions(features, rank, rng)
        is_whole = len(features) == len(cases)
        points = _embed(self.components_, features) if is_whole else self._points(cases)
        # OpenMP's threads hang after a fork, and KMeans's own BLAS limit is not thread-safe.
        with threadpool_limits(1, "openmp"), single_blas_thread():
            k_means = KMeans(self.n_clusters, n_init=10, random_state=rng.integers(2**31))
            k_means.fit(points)
        self.cluster_centers_, self.inertia_ = k_means.cluster_centers_, k_means.inertia_
        self.labels_ = cdist(points, self.cluster_centers_).argmin(axis=1)

    def _points(self, cases: Cases) -> np.ndarray:
        return self._features(cases, head=partial(_embed, self.components_))

    def _distances(self, cases: Cases) -> np.ndarray:
        return cdist(self._points(cases), self.cluster_centers_)


def _embed(components: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Points on the unit sphere, so that an outlier does not win a cluster of its own."""
    points = (features @ components.T).astype(np.float64)
    return points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-12)

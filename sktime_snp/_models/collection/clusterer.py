"""k-means on the main components of MultiSNP's features."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from sktime_snp._core.collection.cases import Cases
from sktime_snp._core.nsnp.representations import main_directions
from sktime_snp._models.base import parameter, with_default
from sktime_snp._models.collection.multisnp import MultiSNP
from sktime_snp._models.collection.pipeline import Unsupervised
from sktime_snp._utils import rules
from sktime_snp._utils.parallel import single_blas_thread
from sktime_snp._utils.saving import State, saved_as

MIN_COMPONENTS = 10


@saved_as("projection")
@dataclass(frozen=True, eq=False)
class Projection:
    """Points on the unit sphere, so that an outlier does not win a cluster of its own."""

    components: np.ndarray

    def __call__(self, features: np.ndarray) -> np.ndarray:
        points = (features @ self.components.T).astype(np.float64)
        return points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-12)


@saved_as("distances")
@dataclass(frozen=True, eq=False)
class Distances:
    centres: np.ndarray

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return cdist(points, self.centres)


@dataclass(eq=False, repr=False)
class Clustering(MultiSNP, Unsupervised):
    """A pipeline whose predictions are the distances to the clusters.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_components)
        In the coordinates of the main components.
    labels_ : ndarray of shape (n_cases,)
        Each training case's cluster.
    inertia_ : float
        The sum of the squared distances from the training cases to their centres.
    """

    n_clusters: int = parameter(8, rules.whole(1), "Number of clusters.", positional=True)
    n_features: int | str = with_default(MultiSNP, "n_features", 12_288, positional=False)

    _test_parameters: ClassVar[tuple[dict[str, Any], ...]] = (
        {"n_clusters": 2, "n_features": 1024},
        {"n_clusters": 3, "n_features": 2048},
    )

    def _fit_clusters(self, cases: Cases) -> None:
        rng = self._begin_fit()
        rules.whole(1, len(cases)).check("n_clusters", self.n_clusters)
        pipeline, features = self._fit_features(cases, rng)
        rank = min(max(MIN_COMPONENTS, int(self.n_clusters)), *features.values.shape)
        projection = Projection(main_directions(features.values, rank, rng))
        pipeline = replace(pipeline, readout=projection)
        is_whole = len(features.kept) == len(cases)
        points = projection(features.values) if is_whole else pipeline.predict(cases, self.n_jobs)
        # OpenMP's threads hang after a fork, and KMeans's own BLAS limit is not thread-safe.
        with threadpool_limits(1, "openmp"), single_blas_thread():
            k_means = KMeans(self.n_clusters, n_init=10, random_state=rng.integers(2**31))
            distances = Distances(k_means.fit(points).cluster_centers_)
        self.labels_ = distances(points).argmin(axis=1)
        self.cluster_centers_, self.inertia_ = distances.centres, k_means.inertia_
        self.model_ = replace(pipeline, link=distances)

    @classmethod
    def _migrate(cls, state: State, version: int) -> State:
        if "cluster_centers_" in state:
            state["_projection"] = Projection(state.pop("components_"))
            state["_distances"] = Distances(state["cluster_centers_"])
        return super()._migrate(state, version)

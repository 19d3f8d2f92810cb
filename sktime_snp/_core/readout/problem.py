"""A ridge problem whose rows are made on demand, and the linear map that solves it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from sklearn.utils import gen_batches

from sktime_snp._utils.saving import saved_as

#: Few features are often nearly collinear, and cheap enough to handle in float64.
DOUBLE_FEATURES = 2048

Rows = np.ndarray | slice


@saved_as("readout")
@dataclass(frozen=True, eq=False)
class LinearMap:
    """A linear map from features to scores, and the penalty that it was fitted with."""

    coef: np.ndarray
    intercept: np.ndarray
    penalty: float

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return features @ self.coef + self.intercept

    def blend(self, other: "LinearMap", weight: float) -> "LinearMap":
        """A weighted mean with `other`, which reads only the last features."""
        coef = (1 - weight) * self.coef
        coef[-len(other.coef) :] += weight * other.coef
        return replace(
            self, coef=coef, intercept=(1 - weight) * self.intercept + weight * other.intercept
        )


@dataclass(frozen=True, eq=False)
class Problem:
    """Features that are about centred, targets (rows, outputs), and a weight for each case."""

    features: Callable[[Rows], np.ndarray]
    targets: Callable[[Rows], np.ndarray]
    weights: np.ndarray
    n_features: int
    n_jobs: int | None = 1
    #: Cases of one group are left out together. None leaves each out alone.
    groups: np.ndarray | None = None

    @property
    def dtype(self) -> type:
        return np.float64 if self.n_features <= DOUBLE_FEATURES else np.float32

    def last_features(self, count: int) -> "Problem":
        def features(rows: Rows) -> np.ndarray:
            # In batches, since a narrow problem asks for more rows than fit at full width.
            rows = np.arange(len(self.weights))[rows]
            batches = gen_batches(len(rows), max(2**23 // self.n_features, 1))
            return np.vstack([self.features(rows[batch])[:, -count:].copy() for batch in batches])

        return replace(self, features=features, n_features=count)

    def subset(self, rows: np.ndarray) -> "Problem":
        return replace(
            self,
            features=lambda part: self.features(rows[part]),
            targets=lambda part: self.targets(rows[part]),
            weights=self.weights[rows],
            groups=None if self.groups is None else self.groups[rows],
        )


def bounded(scores: np.ndarray, targets: np.ndarray, margin: float = 0.25) -> np.ndarray:
    """Held-out `scores`, within the `targets`' range and `margin` times it on either side.

    The score of a case far from all others can be any size, and would decide a choice alone.
    """
    low, high = targets.min(), targets.max()
    return np.clip(scores, low - margin * (high - low), high + margin * (high - low))


def held_out_error(scores: np.ndarray, targets: np.ndarray) -> float:
    return float(np.square(bounded(scores, targets) - targets).sum())


def ranks(keys: np.ndarray, tie_breaks: np.ndarray) -> np.ndarray:
    return np.argsort(np.lexsort((tie_breaks, keys)))


def deal_folds(groups: np.ndarray, y: np.ndarray, n_folds: int) -> np.ndarray:
    """Each case's fold. Whole groups are dealt in the order of their mean `y`, to stratify."""
    codes, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    return ranks(np.bincount(groups, y) / sizes, codes)[groups] % n_folds

"""A ridge problem whose rows are made on demand, and the linear map that solves it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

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


@dataclass(frozen=True, eq=False)
class Problem:
    """Features that are about centred, targets (rows, outputs), and a weight for each case."""

    features: Callable[[Rows], np.ndarray]
    targets: Callable[[Rows], np.ndarray]
    weights: np.ndarray
    n_features: int
    n_jobs: int | None = 1

    @property
    def dtype(self) -> type:
        return np.float64 if self.n_features <= DOUBLE_FEATURES else np.float32

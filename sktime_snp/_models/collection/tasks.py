"""What a supervised model is fitted to: class labels or numeric targets."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from scipy import sparse
from sklearn.utils.class_weight import compute_class_weight

from sktime_snp._core.collection.cases import Cases
from sktime_snp._core.readout.feature_scaling import TargetScale
from sktime_snp._core.readout.problem import Rows
from sktime_snp._utils.rules import real


class Predictor(Protocol):
    """A fitted model: it gives each case its probabilities, its estimate or its distances."""

    def predict(self, cases: Cases, n_jobs: int | None) -> np.ndarray: ...


#: A fitted model, and its held-out predictions if they were asked for and it has them.
Fit = tuple[Predictor, np.ndarray | None]


@dataclass(frozen=True, eq=False)
class Labels:
    """`y` holds indices into `classes`. `class_weights` is None unless the user set some."""

    y: np.ndarray
    classes: np.ndarray
    class_weights: np.ndarray | None
    #: A number for each case. Cases that share one are held out together.
    groups: np.ndarray | None = None
    is_balanced: bool = False

    @classmethod
    def encode(
        cls, labels: np.ndarray, classes: np.ndarray, class_weight: Any, groups: np.ndarray | None
    ) -> "Labels":
        y, weights = np.searchsorted(classes, np.asarray(labels)).astype(np.int64), None
        if isinstance(class_weight, dict):
            weights = _given_weights(class_weight, classes.tolist())
        elif class_weight is not None:
            weights = compute_class_weight("balanced", classes=np.arange(len(classes)), y=y)
        return cls(y, classes, weights, groups, isinstance(class_weight, str))

    @property
    def strata(self) -> np.ndarray:
        return self.y

    @property
    def weights(self) -> np.ndarray:
        return np.ones(len(self.classes)) if self.class_weights is None else self.class_weights

    def subset(self, rows: np.ndarray) -> "Labels":
        groups = None if self.groups is None else self.groups[rows]
        return replace(self, y=self.y[rows], groups=groups)

    def matrix(self, rows: Rows) -> np.ndarray:
        """One-hot rows."""
        return (self.y[rows, None] == np.arange(len(self.classes))).astype(np.float32)

    def sums(self, places: np.ndarray) -> sparse.csr_array:
        """The sum of the rows of `matrix` that share each place."""
        shape = places.max() + 1, len(self.classes)
        return sparse.csr_array((np.ones(len(places)), (places, self.y)), shape)


@dataclass(frozen=True, eq=False)
class Targets:
    """`y` holds one finite float64 for each case."""

    y: np.ndarray
    groups: np.ndarray | None = None

    @cached_property
    def scale(self) -> TargetScale:
        size = np.abs(self.y).max() or 1.0  # squares must neither overflow nor vanish
        return TargetScale(size * (self.y / size).mean(), size * (self.y / size).std())

    @property
    def strata(self) -> np.ndarray:
        return np.zeros(len(self.y), np.int64)

    def subset(self, rows: np.ndarray) -> "Targets":
        return Targets(self.y[rows], None if self.groups is None else self.groups[rows])

    def matrix(self, rows: Rows) -> np.ndarray:
        """One standardised column."""
        return (self.y[rows, None] - self.scale.mean) / (self.scale.std or 1.0)

    def sums(self, places: np.ndarray) -> sparse.csr_array:
        """The sum of the rows of `matrix` that share each place."""
        return sparse.csr_array(np.bincount(places, self.matrix(slice(None))[:, 0])[:, None])


Task = Labels | Targets


def _given_weights(class_weight: dict[Any, float], names: list[Any]) -> np.ndarray:
    for label, weight in class_weight.items():
        real(0).check(f"class_weight[{label!r}]", weight)
    # Looked up here because scikit-learn reads the label "1" as the key 1.
    unknown = class_weight.keys() - names
    if unknown and set(names) - class_weight.keys():
        raise ValueError(f"class_weight names {unknown}, but the labels are {names}.")
    weights = np.array([class_weight.get(name, 1) for name in names], float)
    if not weights.any():
        raise ValueError(f"class_weight={class_weight!r} leaves no class above 0.")
    return weights

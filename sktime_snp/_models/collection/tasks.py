"""What a supervised model is fitted to: class labels or numeric targets."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from sktime_snp._core.collection.cases import Cases
from sktime_snp._core.readout.calibration import Softmax, fit_inverse_temperature, temper_weights
from sktime_snp._core.readout.feature_scaling import TargetScale
from sktime_snp._core.readout.problem import Rows
from sktime_snp._utils.rules import real


class Predictor(Protocol):
    """A fitted model: it gives each case its probabilities, its estimate or its distances."""

    def predict(self, cases: Cases, n_jobs: int | None) -> np.ndarray: ...


#: A fitted model, and its leave-one-out predictions if they were asked for and it has them.
Fit = tuple[Predictor, np.ndarray | None]


@dataclass(frozen=True, eq=False)
class Labels:
    """`y` holds indices into `classes`. `class_weights` is None unless the user set some."""

    y: np.ndarray
    classes: np.ndarray
    class_weights: np.ndarray | None

    @classmethod
    def encode(cls, labels: np.ndarray, classes: np.ndarray, class_weight: Any) -> "Labels":
        y, weights = np.searchsorted(classes, np.asarray(labels)).astype(np.int64), None
        if isinstance(class_weight, dict):
            weights = _given_weights(class_weight, classes.tolist())
        elif class_weight is not None:
            weights = compute_class_weight("balanced", classes=np.arange(len(classes)), y=y)
        return cls(y, classes, weights)

    def subset(self, rows: np.ndarray) -> "Labels":
        return replace(self, y=self.y[rows])

    def matrix(self, rows: Rows) -> np.ndarray:
        """One-hot rows."""
        return (self.y[rows, None] == np.arange(len(self.classes))).astype(np.float32)

    def uncalibrated(self) -> Softmax:
        weights = self.class_weights
        return Softmax(1.0, np.ones(len(self.classes)) if weights is None else weights)

    def link(self, rows: np.ndarray, left_out: np.ndarray, copies: np.ndarray) -> Softmax:
        """The softmax that suits the leave-one-out scores of `rows`.

        Class weights multiply the probabilities, by Bayes' rule. As weights of the cases they
        would do little, since a ridge with more features than cases fits every case anyway.
        """
        # A case that is alone in its class says nothing about how sure the model may be.
        usable = np.bincount(self.y)[self.y[rows]] > 1
        scores, labels, weights = left_out[usable], self.y[rows[usable]], copies[rows[usable]]
        sizes = np.bincount(self.y, copies, len(self.classes))
        scale = fit_inverse_temperature(scores, labels, weights, sizes)
        given = self.uncalibrated().class_weights
        return Softmax(scale, temper_weights(scale * scores, labels, weights, given))


@dataclass(frozen=True, eq=False)
class Targets:
    """`y` holds one finite float64 for each case."""

    y: np.ndarray

    @cached_property
    def scale(self) -> TargetScale:
        return TargetScale(self.y.mean(), self.y.std())

    def subset(self, rows: np.ndarray) -> "Targets":
        return Targets(self.y[rows])

    def matrix(self, rows: Rows) -> np.ndarray:
        """One standardised column."""
        return (self.y[rows, None] - self.scale.mean) / (self.scale.std or 1.0)

    def link(self, rows: np.ndarray, left_out: np.ndarray, copies: np.ndarray) -> TargetScale:
        return self.scale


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

"""What the adapters ask of a model of collections, for each task."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from sktime_snp._core.collection.cases import Cases
from sktime_snp._models.base import Model, parameter
from sktime_snp._utils.rules import instance, one_of, real

FOLDS = 5


def _folds(y: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """(training, held-out) rows. Dealing out the sorted cases stratifies even a class of one."""
    if len(y) < 2:
        raise ValueError(f"Out-of-sample predictions need at least 2 cases, got {len(y)}.")
    fold = np.argsort(np.argsort(y, kind="stable")) % FOLDS
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in np.unique(fold)]


@dataclass(eq=False, repr=False)
class Classification(Model):
    """A classifier. Labels arrive as indices into `classes_`, which the toolkit has set."""

    class_weight: dict[Any, float] | str | None = parameter(
        None,
        instance("a dict", dict) | one_of("balanced", None),
        'How much each label counts; "balanced" weights classes by their inverse frequency.',
    )

    def _fit_labels(self, cases: Cases, labels: np.ndarray, classes: np.ndarray) -> None:
        raise NotImplementedError

    def _probabilities(self, cases: Cases) -> np.ndarray:
        raise NotImplementedError

    def _fit_labels_out_of_sample(
        self, cases: Cases, labels: np.ndarray, classes: np.ndarray
    ) -> np.ndarray:
        """Fit, and return each case's probabilities from a model that did not see its label."""
        probabilities = np.empty((len(labels), len(classes)))
        for training, held_out in _folds(labels):
            model = copy.copy(self)
            model._fit_labels(cases.subset(training), labels[training], classes)
            probabilities[held_out] = model._probabilities(cases.subset(held_out))
        self._fit_labels(cases, labels, classes)
        return probabilities

    def _class_weights(self, labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """One weight for each class."""
        if self.class_weight is None:
            return np.ones(len(classes))
        if isinstance(self.class_weight, dict):
            for label, weight in self.class_weight.items():
                real(0).check(f"class_weight[{label!r}]", weight)
            # Looked up here because scikit-learn reads the label "1" as the key 1.
            names = classes.tolist()
            unknown = self.class_weight.keys() - names
            if unknown and set(names) - self.class_weight.keys():
                raise ValueError(f"class_weight names {unknown}, but the labels are {names}.")
            weights = np.array([self.class_weight.get(name, 1) for name in names], float)
            if not weights.any():
                raise ValueError(f"class_weight={self.class_weight!r} leaves no class above 0.")
            return weights
        counts = np.bincount(labels, minlength=len(classes))
        return len(labels) / (np.count_nonzero(counts) * np.maximum(counts, 1))


@dataclass(eq=False, repr=False)
class Regression(Model):
    """A regressor. Targets arrive as finite float64, one for each case."""

    def _fit_targets(self, cases: Cases, targets: np.ndarray) -> None:
        raise NotImplementedError

    def _estimates(self, cases: Cases) -> np.ndarray:
        raise NotImplementedError

    def _fit_targets_out_of_sample(self, cases: Cases, targets: np.ndarray) -> np.ndarray:
        """Fit, and return each case's estimate from a model that did not see its target."""
        estimates = np.empty(len(targets))
        for training, held_out in _folds(targets):
            model = copy.copy(self)
            model._fit_targets(cases.subset(training), targets[training])
            estimates[held_out] = model._estimates(cases.subset(held_out))
        self._fit_targets(cases, targets)
        return estimates

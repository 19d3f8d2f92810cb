"""The calls from an estimator of collections to its model that are alike in both toolkits."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from sktime_snp._adapters.groups import group_numbers
from sktime_snp._core.collection.cases import Cases
from sktime_snp._core.collection.statistics import MOMENTS
from sktime_snp._models.base import Model, parameter
from sktime_snp._models.collection.clusterer import Clustering
from sktime_snp._models.collection.evidence import occlusion_evidence
from sktime_snp._models.collection.pipeline import Pipeline
from sktime_snp._models.collection.splits import fit_out_of_sample
from sktime_snp._models.collection.tasks import Fit, Labels, Predictor, Targets
from sktime_snp._utils.rules import instance, one_of


@dataclass(eq=False, repr=False)
class ClassifierCalls(Model):
    """Labels to indices, and probabilities to labels.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels, in the order of the columns of `predict_proba`.
    """

    class_weight: dict[Any, float] | str | None = parameter(
        None,
        instance("a dict", dict) | one_of("balanced", None),
        'How much each label counts; "balanced" weights classes by their inverse frequency.',
    )

    def _cases(self, X: Any, fitting: bool = False) -> Cases:
        raise NotImplementedError

    def _read(self, X: Any) -> Cases:
        raise NotImplementedError

    def _fit_model(self, cases: Cases, task: Labels, leave_one_out: bool) -> Fit:
        raise NotImplementedError

    def _labels(self, y: np.ndarray) -> Labels:
        self._check_parameters()
        self.classes_: np.ndarray = np.unique(y)
        return Labels.encode(y, self.classes_, self.class_weight, group_numbers(len(y)))

    def _fit(self, X: Any, y: np.ndarray) -> Self:
        self.model_, _ = self._fit_model(self._cases(X, fitting=True), self._labels(y), False)
        return self

    def _probabilities(self, model: Predictor, cases: Cases) -> np.ndarray:
        return model.predict(cases, _jobs(self))

    def _decisions(self, model: Predictor, cases: Cases) -> np.ndarray:
        return (model.decide if isinstance(model, Pipeline) else model.predict)(cases, _jobs(self))

    def _predict_proba(self, X: Any) -> np.ndarray:
        return self._probabilities(self.model_, self._cases(X))

    def _predict(self, X: Any) -> np.ndarray:
        return self.classes_[self._decisions(self.model_, self._cases(X)).argmax(axis=1)]

    def _held_out(self, X: Any, y: np.ndarray, answer: Callable[..., np.ndarray]) -> np.ndarray:
        cases, labels = self._cases(X, fitting=True), self._labels(y)
        self.model_, answers = fit_out_of_sample(self._fit_model, cases, labels, answer)
        return answers

    def _fit_predict_proba(self, X: Any, y: np.ndarray, **kwargs: Any) -> np.ndarray:
        return self._held_out(X, y, self._probabilities)

    def _fit_predict(self, X: Any, y: np.ndarray, **kwargs: Any) -> np.ndarray:
        decisions = self._held_out(X, y, self._decisions)
        return self.classes_[decisions.argmax(axis=1)]

    def evidence(self, X: Any) -> np.ndarray | list[np.ndarray]:
        """How much each value of `X` speaks for its case's predicted class, in log odds.

        It is an array (case, channel, time), or a list of (channel, time) arrays if the lengths
        differ. Each case costs about a hundred predictions a channel.
        """
        cases = self._read(X)
        found = [self._evidence(cases.pack(np.array([row])).values) for row in range(len(cases))]
        return found if np.ptp(cases.lengths) else np.array(found)

    def _evidence(self, case: np.ndarray) -> np.ndarray:
        if len(self.classes_) < 2:
            raise ValueError(
                "The classifier was fitted on one class, so nothing drives its answer."
            )
        model: Any = self.model_
        usual_std = np.ones(1)
        if isinstance(model, Pipeline) and model.novelty:
            usual_std = np.exp(model.novelty.statistics.centre[:, MOMENTS.index("log_std")])
            link: Any = model.link
            if model.priors:
                link = replace(link, class_weights=model.priors.class_weights)
            # A changed case is novel, which is no evidence.
            model = replace(model, link=link, novelty=None)
        scaler = getattr(model, "layout", model).scaler
        return occlusion_evidence(partial(self._probabilities, model), scaler, usual_std, case)


class RegressorCalls(Model):
    """Targets to finite float64."""

    def _cases(self, X: Any, fitting: bool = False) -> Cases:
        raise NotImplementedError

    def _fit_model(self, cases: Cases, task: Targets, leave_one_out: bool) -> Fit:
        raise NotImplementedError

    def _fit(self, X: Any, y: np.ndarray) -> Self:
        self.model_, _ = self._fit_model(self._cases(X, fitting=True), _targets(y), False)
        return self

    def _predict(self, X: Any) -> np.ndarray:
        return self.model_.predict(self._cases(X), _jobs(self))

    def _fit_predict(self, X: Any, y: np.ndarray) -> np.ndarray:
        cases = self._cases(X, fitting=True)
        self.model_, estimates = fit_out_of_sample(
            self._fit_model,
            cases,
            _targets(y),
            lambda model, part: model.predict(part, _jobs(self)),
        )
        return estimates


class ClustererCalls(Clustering):
    """A case belongs wholly to its nearest cluster."""

    def _cases(self, X: Any, fitting: bool = False) -> Cases:
        raise NotImplementedError

    def _fit(self, X: Any, y: Any = None) -> Self:
        self._fit_clusters(self._cases(X, fitting=True))
        return self

    def _predict(self, X: Any, y: Any = None) -> np.ndarray:
        return self.model_.predict(self._cases(X), self.n_jobs).argmin(axis=1)

    def _predict_proba(self, X: Any) -> np.ndarray:
        return np.eye(self.n_clusters)[self._predict(X)]


def check_labels(y: Any) -> None:
    """Both toolkits would fail on sorting a missing label, without saying why."""
    if np.ndim(y):
        _refuse_where(np.c_[np.asarray(pd.isna(y))].any(axis=1), "missing")


def _jobs(model: Model) -> int | None:
    return getattr(model, "n_jobs", 1)  # MTSA-SNN leaves its threads to torch


def _targets(y: np.ndarray) -> Targets:
    targets = np.asarray(y, np.float64)
    _refuse_where(~np.isfinite(targets), "missing or infinite")
    return Targets(targets, group_numbers(len(targets)))


def _refuse_where(is_bad: np.ndarray, problem: str) -> None:
    if is_bad.any():
        raise ValueError(f"y is {problem} for case {is_bad.argmax()}.")

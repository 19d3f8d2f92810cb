"""The two ways to fit a readout on features: our ridge, and the user's own estimator."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from sklearn.base import clone

from sktime_snp._core.collection.cases import Cases, sample_rows
from sktime_snp._core.readout.cholesky import MAX_ORDER
from sktime_snp._core.readout.feature_scaling import TargetScale
from sktime_snp._core.readout.problem import Problem
from sktime_snp._core.readout.ridge import all_left_out_scores, fit_readout, scoring_size
from sktime_snp._models.collection.features import Encoder, TrainingFeatures
from sktime_snp._models.collection.tasks import Labels, Task
from sktime_snp._utils.saving import saved_as

#: Training features are kept if they are this few, or needed together; otherwise they stream.
KEPT_VALUES = 2**27

Step = Callable[[np.ndarray], np.ndarray]


class Readout(Protocol):
    """One fit of a readout. `cases` are those that it trains on."""

    cases: Cases

    def kept_rows(self, encoder: Encoder) -> np.ndarray:
        """The cases whose features it needs in memory together."""

    def fit(
        self, features: TrainingFeatures, leave_one_out: bool
    ) -> tuple[Step, Step, np.ndarray | None]:
        """Features to scores, scores to predictions, and any leave-one-out predictions."""


class RidgeReadout:
    """Ridge regression on one-hot labels or standardised targets.

    Copies of a case become one weighted case. Left out on its own, a case would be predicted by
    its copy, and the penalty would vanish.
    """

    def __init__(self, ridge: float | str, cases: Cases, task: Task, rng: np.random.Generator):
        rows, self._places = cases.distinct(task.y)
        self.cases = cases if len(rows) == len(cases) else cases.subset(rows)
        self._task, self._rng = task.subset(rows), rng
        self._penalty = None if isinstance(ridge, str) else float(ridge)

    def kept_rows(self, encoder: Encoder) -> np.ndarray:
        n_cases, n_features = len(self.cases), encoder.n_features
        if min(n_cases, n_features) > MAX_ORDER:
            raise ValueError(
                f"Beyond {MAX_ORDER:,} cases the readout takes at most {MAX_ORDER:,} features, "
                f"and this model has {n_features:,}. Lower {encoder.size_parameter}."
            )
        self._sample = sample_rows(n_cases, scoring_size(n_cases), self._rng)
        streams = n_cases > max(n_features, KEPT_VALUES / n_features)
        return self._sample if streams else np.arange(n_cases)

    def fit(
        self, features: TrainingFeatures, leave_one_out: bool
    ) -> tuple[Step, Step, np.ndarray | None]:
        copies, sample, encoder = np.bincount(self._places), self._sample, features.encoder
        problem = Problem(features, self._task.matrix, copies, encoder.n_features, features.n_jobs)
        linear, scores = fit_readout(
            problem, self._penalty, sample, self._rng, encoder.uses_fisher_weights
        )
        link = self._task.link(sample, scores, copies)
        if leave_one_out and len(sample) < len(copies):
            scores = all_left_out_scores(problem, linear.penalty, sample)
        return linear, link, link(scores[self._places]) if leave_one_out else None


@dataclass
class UsersReadout:
    """A seeded clone of `estimator`, fitted on the user's own labels or targets."""

    estimator: Any
    cases: Cases
    task: Task
    rng: np.random.Generator

    def kept_rows(self, encoder: Encoder) -> np.ndarray:
        return np.arange(len(self.cases))

    def fit(self, features: TrainingFeatures, leave_one_out: bool) -> tuple[Step, Step, None]:
        estimator, task = clone(self.estimator), self.task
        for name, value in estimator.get_params().items():
            if name.endswith("random_state") and value is None:
                estimator.set_params(**{name: int(self.rng.integers(2**31))})
        if isinstance(task, Labels):
            fitted = estimator.fit(features.values, task.classes[task.y])
            has_class = np.bincount(task.y, minlength=len(task.classes)) > 0
            return UsersScores(fitted, has_class), task.uncalibrated(), None
        return UsersScores(estimator.fit(features.values, task.y)), TargetScale(0.0, 1.0), None


@saved_as("users-scores")
@dataclass(frozen=True, eq=False)
class UsersScores:
    """A regressor's one column, or the logits of a classifier that saw the classes `has_class`."""

    estimator: Any
    has_class: np.ndarray | None = None
    #: Stands for a probability of zero, so that class weights never leave a case with no class.
    least_logit: float = -700.0

    def __call__(self, features: np.ndarray) -> np.ndarray:
        if self.has_class is None:
            return self.estimator.predict(features).reshape(-1, 1)
        if hasattr(self.estimator, "predict_proba"):
            probabilities = self.estimator.predict_proba(features)
            scores = np.log(np.maximum(probabilities, np.exp(self.least_logit)))
        else:
            scores = self.estimator.decision_function(features)
        logits = np.full((len(features), len(self.has_class)), self.least_logit)
        logits[:, self.has_class] = np.c_[-scores, scores] if scores.ndim == 1 else scores
        return logits

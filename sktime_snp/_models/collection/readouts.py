"""The two ways to fit a readout on features: our ridge, and the user's own estimator."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from sklearn.base import clone

from sktime_snp._core.readout.calibration import Softmax, fit_inverse_temperature, temper_weights
from sktime_snp._core.readout.cholesky import MAX_ORDER
from sktime_snp._core.readout.feature_scaling import TargetScale
from sktime_snp._core.readout.priors import Priors
from sktime_snp._core.readout.problem import Problem, bounded
from sktime_snp._core.readout.ridge import all_left_out_scores, blend_weight, fit_readout
from sktime_snp._models.collection.features import Encoder, TrainingFeatures, check_size
from sktime_snp._models.collection.splits import stratified_sample
from sktime_snp._models.collection.tasks import Labels
from sktime_snp._models.collection.training_set import TrainingSet
from sktime_snp._utils.saving import saved_as

#: Training features are kept if they are this few, or needed together; otherwise they stream.
KEPT_VALUES = 2**27

Step = Callable[[np.ndarray], np.ndarray]


class FittedReadout(NamedTuple):
    scores: Step  # features to scores
    link: Step  # scores to probabilities or targets
    priors: Priors | None = None
    left_out: np.ndarray | None = None  # each given case's held-out prediction


class Readout(Protocol):
    """One fit of a readout."""

    def kept_rows(self, encoder: Encoder) -> np.ndarray:
        """The distinct cases whose features it needs in memory together."""

    def fit(self, features: TrainingFeatures, leave_one_out: bool) -> FittedReadout: ...


@dataclass
class RidgeReadout:
    """Ridge regression on one-hot labels or standardised targets, scored on the rows `sample`."""

    ridge: float | str
    data: TrainingSet
    sample: np.ndarray

    def kept_rows(self, encoder: Encoder) -> np.ndarray:
        n_cases, n_features = len(self.data.cases), encoder.n_features
        if min(n_cases, n_features) > MAX_ORDER:
            raise ValueError(
                f"Beyond {MAX_ORDER:,} cases the readout takes at most {MAX_ORDER:,} features, "
                f"and this model has {n_features:,}. Lower {encoder.size_parameter}."
            )
        streams = n_cases > max(n_features, KEPT_VALUES / n_features)
        return self.sample if streams else np.arange(n_cases)

    def fit(self, features: TrainingFeatures, leave_one_out: bool) -> FittedReadout:
        data, sample, task, encoder = self.data, self.sample, self.data.task, features.encoder
        groups = data.groups if data.has_groups else None
        problem = Problem(
            features, data.targets, data.copies, encoder.n_features, features.n_jobs, groups
        )
        penalty = None if isinstance(self.ridge, str) else float(self.ridge)
        fisher_rows = self._unscored_rows if encoder.uses_fisher_weights else None
        linear, scores = fit_readout(problem, penalty, sample, fisher_rows)
        parts = [(1.0, problem, linear.penalty)]
        if penalty is None and (count := getattr(encoder, "n_standalone", 0)):
            narrow = problem.last_features(count)
            other, others = fit_readout(narrow, None, sample, fisher_rows)
            weight = blend_weight(data.targets(sample), scores, others)
            parts = [(1 - weight, problem, linear.penalty), (weight, narrow, other.penalty)]
            linear, scores = linear.blend(other, weight), scores + weight * (others - scores)
        link, priors = (
            self._calibrate(task, scores) if isinstance(task, Labels) else (task.scale, None)
        )
        if not leave_one_out:
            return FittedReadout(linear, link, priors)
        if len(sample) < len(data.cases):
            scores = np.sum(
                [w * all_left_out_scores(p, ridge, sample) for w, p, ridge in parts], axis=0
            )
        # A case's copies count beside its score if they are in other groups, or disagree.
        sums, counts = data.other_copies()
        is_counted = np.full((len(sums), 1), task.groups is not None)
        if priors is None:
            left_out = link((scores[data.places] + is_counted * sums) / (1 + is_counted * counts))
        else:
            is_counted |= np.isin(data.given_hashes, priors.disputed)[:, None]
            left_out = priors.weigh(link(scores[data.places]) + is_counted * sums)
        return FittedReadout(linear, link, priors, left_out)

    def _unscored_rows(self, size: int) -> np.ndarray:
        others = np.setdiff1d(np.arange(len(self.data.cases)), self.sample)
        return others[stratified_sample(self.data.strata[others], size, 1.0, self.data.rng)]

    def _calibrate(self, task: Labels, left_out: np.ndarray) -> tuple[Softmax, Priors]:
        """The temperatures and priors that suit the held-out scores.

        Class weights multiply the probabilities, by Bayes' rule. As weights of the cases they
        would do little, since a ridge with more features than cases fits every case anyway.
        """
        data, sizes = self.data, np.bincount(task.y, minlength=len(task.classes))
        disputed = np.flatnonzero(np.diff(data.sums.indptr) > 1)
        disputed = disputed[np.argsort(data.given_hashes[data.firsts[disputed]])]
        weights = data.held_out_weights(self.sample)
        usable = (weights > 0) & ~np.isin(self.sample, disputed)
        scores, labels, weights = (
            bounded(left_out, data.targets(self.sample), margin=1)[usable],
            data.strata[self.sample[usable]],
            weights[usable],
        )
        scale, class_weights = fit_inverse_temperature(scores, labels, weights, sizes), task.weights
        if task.is_balanced:
            class_weights = temper_weights(scale * scores, labels, weights, class_weights)
        hashes, counts = data.given_hashes[data.firsts[disputed]], data.sums[disputed].toarray()
        priors = Priors(sizes / sizes.sum(), class_weights, hashes, counts)
        return Softmax(scale, np.ones(len(sizes))), priors


@dataclass
class UsersReadout:
    """A seeded clone of `estimator`, fitted on every given case and the user's own labels."""

    estimator: Any
    data: TrainingSet

    def kept_rows(self, encoder: Encoder) -> np.ndarray:
        check_size(encoder, len(self.data.places))
        return np.arange(len(self.data.cases))

    def fit(self, features: TrainingFeatures, leave_one_out: bool) -> FittedReadout:
        estimator, task, places = clone(self.estimator), self.data.task, self.data.places
        for name, value in estimator.get_params().items():
            if name.endswith("random_state") and value is None:
                estimator.set_params(**{name: int(self.data.rng.integers(2**31))})
        values = features.values if len(features.values) == len(places) else features(places)
        if not isinstance(task, Labels):
            return FittedReadout(UsersScores(estimator.fit(values, task.y)), TargetScale(0.0, 1.0))
        fitted = estimator.fit(values, task.classes[task.y])
        has_class = np.bincount(task.y, minlength=len(task.classes)) > 0
        scores = UsersScores(fitted, has_class, classes=task.classes)
        return FittedReadout(scores, Softmax(1.0, task.weights))


@saved_as("users-scores")
@dataclass(frozen=True, eq=False)
class UsersScores:
    """A regressor's one column, or the logits of a classifier that saw the classes `has_class`."""

    estimator: Any
    has_class: np.ndarray | None = None
    #: Stands for a probability of zero, so that class weights never leave a case with no class.
    least_logit: float = -700.0
    #: None in format 1, which never asked a classifier for its own prediction.
    classes: np.ndarray | None = None

    def choices(self, features: np.ndarray) -> np.ndarray:
        """The classifier's own predictions, as one-hot rows."""
        return 1.0 * (np.reshape(self.estimator.predict(features), (-1, 1)) == self.classes)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        if self.has_class is None:
            return self.estimator.predict(features).reshape(-1, 1)
        if hasattr(self.estimator, "predict_proba"):
            probabilities = self.estimator.predict_proba(features)
            scores = np.log(np.maximum(probabilities, np.exp(self.least_logit)))
        elif self.classes is None or self._scores_each_class():
            scores = self.estimator.decision_function(features)
        else:
            return self.least_logit * (1 - self.choices(features))
        logits = np.full((len(features), len(self.has_class)), self.least_logit)
        logits[:, self.has_class] = np.c_[-scores, scores] if scores.ndim == 1 else scores
        return logits

    def _scores_each_class(self) -> bool:
        """A one-against-one SVM scores pairs of classes instead, even inside a search."""
        model = getattr(self.estimator, "best_estimator_", self.estimator)
        shapes = [v for k, v in model.get_params().items() if k.endswith("decision_function_shape")]
        return hasattr(model, "decision_function") and "ovo" not in shapes

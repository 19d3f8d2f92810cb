"""Classification and regression on a model's features."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.base import clone

from sktime_snp._core.collection.cases import Cases
from sktime_snp._core.readout.calibration import fit_sharpness, temper_weights
from sktime_snp._core.readout.cholesky import MAX_ORDER
from sktime_snp._core.readout.problem import Problem, Rows
from sktime_snp._core.readout.ridge import (
    all_left_out_scores,
    fit_readout,
    scoring_size,
    threads_for,
)
from sktime_snp._models.base import parameter
from sktime_snp._models.collection.features import Features, sample_rows
from sktime_snp._models.collection.tasks import Classification, Regression
from sktime_snp._utils import rules

#: Training features are kept if they are this few, or needed together; otherwise they stream.
KEPT_VALUES = 2**27
#: Stands for a probability of zero, so that class weights never leave a case with no class.
LEAST_LOGIT = -700.0

ESTIMATOR = rules.Rule(
    "a scikit-learn estimator", lambda value: hasattr(value, "fit") and not isinstance(value, type)
)


class LeftOut(NamedTuple):
    """Leave-one-out scores: of the `rows` that tuned the readout, and of all cases on request."""

    rows: np.ndarray
    scores: np.ndarray
    all_scores: np.ndarray


@dataclass(eq=False, repr=False)
class Supervised(Features):
    """Fits `readout_`: our ridge, or a clone of the user's estimator."""

    ridge: float | str = parameter(
        "auto",
        rules.positive() | rules.one_of("auto"),
        "The readout's penalty, as scikit-learn's alpha; 'auto' chooses it by leave-one-out error.",
    )
    readout: Any = parameter(
        None,
        ESTIMATOR | rules.NONE,
        "An estimator to fit on the features in place of the ridge readout.",
    )

    #: Whether the ridge readout gives more weight to the features that fit the targets best.
    _emphasise: ClassVar[bool] = False

    def _fit_ridge(
        self,
        cases: Cases,
        targets: Callable[[Rows], np.ndarray],
        weights: np.ndarray,
        score_all: bool,
    ) -> LeftOut:
        self._check_parameters()
        with threads_for(len(cases), self.n_jobs):
            rng = self._start(cases)
            sample = sample_rows(len(cases), scoring_size(len(cases)), rng)
            features = self._training_features(cases, sample)
            problem = Problem(features, targets, weights, self.n_features_, self.n_jobs)
            penalty = None if isinstance(self.ridge, str) else float(self.ridge)
            self.readout_: Any
            self.readout_, scores = fit_readout(problem, penalty, sample, self._emphasise)
        if score_all and len(sample) < len(cases):
            everyone = all_left_out_scores(problem, self.readout_.penalty, sample)
            return LeftOut(sample, scores, everyone)
        return LeftOut(sample, scores, scores)

    def _training_features(self, cases: Cases, sample: np.ndarray) -> Callable[[Rows], np.ndarray]:
        """Fit the standardiser, and return a source of the training features."""
        if min(len(cases), self.n_features_) > MAX_ORDER:
            raise ValueError(
                f"Beyond {MAX_ORDER:,} cases the readout takes at most {MAX_ORDER:,} features, "
                f"and this model has {self.n_features_:,}. {self._size_advice()}."
            )
        if len(cases) <= max(self.n_features_, KEPT_VALUES / self.n_features_):
            return self._fit_standardiser(cases, np.arange(len(cases))).__getitem__
        sampled = self._fit_standardiser(cases, sample)

        def stream(rows: Rows) -> np.ndarray:
            if not isinstance(rows, slice) and np.isin(rows, sample).all():
                return sampled[np.searchsorted(sample, rows)]
            return self._features(cases, rows, training=True)

        return stream

    def _fit_users_readout(self, cases: Cases, y: np.ndarray) -> None:
        rng = self._start(cases)
        readout = clone(self.readout)
        for name, value in readout.get_params().items():
            if name.endswith("random_state") and value is None:
                readout.set_params(**{name: int(rng.integers(2**31))})
        features = self._fit_standardiser(cases, np.arange(len(cases)))
        self.readout_ = readout.fit(features, y)


def _merge_copies(cases: Cases, y: np.ndarray) -> tuple[Cases, np.ndarray, np.ndarray]:
    """The distinct cases, their targets, and each case's place among them.

    Left out on its own, a case would be predicted by its copy, and the penalty would vanish.
    """
    rows, places = cases.distinct(y)
    return cases if len(rows) == len(cases) else cases.subset(rows), y[rows], places


@dataclass(eq=False, repr=False)
class FeatureClassification(Supervised, Classification):
    """Ridge on one-hot labels, then a softmax whose `sharpness_` suits the left-out scores.

    `class_weights_` multiply the probabilities, by Bayes' rule. As weights of the cases they would
    do little, since a ridge with more features than cases fits every case anyway.
    """

    def _fit_labels(self, cases: Cases, labels: np.ndarray, classes: np.ndarray) -> None:
        self._fit_class_weights(labels, classes)
        if self.readout is None:
            self._fit_scores(cases, labels, len(classes), score_all=False)
        else:
            self._fit_users_readout(cases, classes[labels])
            self._readout_columns = np.unique(labels)

    def _fit_labels_out_of_sample(
        self, cases: Cases, labels: np.ndarray, classes: np.ndarray
    ) -> np.ndarray:
        if self.readout is not None:
            return super()._fit_labels_out_of_sample(cases, labels, classes)
        self._fit_class_weights(labels, classes)
        left_out, places = self._fit_scores(cases, labels, len(classes), score_all=True)
        return self._weighted_softmax(self.sharpness_ * left_out.all_scores[places])

    def _fit_class_weights(self, labels: np.ndarray, classes: np.ndarray) -> None:
        self._check_parameters()
        self.class_weights_ = self._class_weights(labels, classes)

    def _fit_scores(
        self, cases: Cases, labels: np.ndarray, n_classes: int, score_all: bool
    ) -> tuple[LeftOut, np.ndarray]:
        sizes = np.bincount(labels, minlength=n_classes)
        cases, labels, places = _merge_copies(cases, labels)
        copies = np.bincount(places)

        def one_hot(rows: Rows) -> np.ndarray:
            return (labels[rows, None] == np.arange(n_classes)).astype(np.float32)

        left_out = self._fit_ridge(cases, one_hot, copies, score_all)
        # A case that is alone in its class says nothing about how sure the model may be.
        usable = np.bincount(labels)[labels[left_out.rows]] > 1
        rows = left_out.rows[usable]
        scores, judged = left_out.scores[usable], (labels[rows], copies[rows])
        self.sharpness_ = fit_sharpness(scores, *judged, sizes)
        self.class_weights_ = temper_weights(self.sharpness_ * scores, *judged, self.class_weights_)
        return left_out, places

    def _weighted_softmax(self, logits: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return softmax(logits + np.log(self.class_weights_), axis=1)

    def _probabilities(self, cases: Cases) -> np.ndarray:
        if self.readout is None:
            logits = self.sharpness_ * self._features(cases, head=self.readout_)
        else:
            logits = np.full((len(cases), len(self.class_weights_)), LEAST_LOGIT)
            head = partial(_users_logits, self.readout_)
            logits[:, self._readout_columns] = self._features(cases, head=head)
        return self._weighted_softmax(logits)


def _users_logits(readout: Any, features: np.ndarray) -> np.ndarray:
    if hasattr(readout, "predict_proba"):
        return np.log(np.maximum(readout.predict_proba(features), np.exp(LEAST_LOGIT)))
    scores = readout.decision_function(features).astype(float)
    return np.c_[-scores, scores] if scores.ndim == 1 else scores


@dataclass(eq=False, repr=False)
class FeatureRegression(Supervised, Regression):
    """Ridge on the targets, which it centres and scales."""

    def _fit_targets(self, cases: Cases, targets: np.ndarray) -> None:
        if self.readout is None:
            self._fit_scores(cases, targets, score_all=False)
        else:
            self._fit_users_readout(cases, targets)

    def _fit_targets_out_of_sample(self, cases: Cases, targets: np.ndarray) -> np.ndarray:
        if self.readout is not None:
            return super()._fit_targets_out_of_sample(cases, targets)
        left_out, places = self._fit_scores(cases, targets, score_all=True)
        return self._unscale(left_out.all_scores[places])

    def _fit_scores(
        self, cases: Cases, targets: np.ndarray, score_all: bool
    ) -> tuple[LeftOut, np.ndarray]:
        cases, targets, places = _merge_copies(cases, targets)
        self.target_mean_, self.target_scale_ = targets.mean(), targets.std() or 1.0
        scaled = (targets[:, None] - self.target_mean_) / self.target_scale_
        return self._fit_ridge(cases, scaled.__getitem__, np.bincount(places), score_all), places

    def _unscale(self, scores: np.ndarray) -> np.ndarray:
        return self.target_mean_ + self.target_scale_ * scores[:, 0]

    def _estimates(self, cases: Cases) -> np.ndarray:
        if self.readout is None:
            return self._unscale(self._features(cases, head=self.readout_))
        return self._features(cases, head=self.readout_.predict).astype(float)

"""Classification and regression on a model's features."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.base import clone

from sktime_snp._core import rules
from sktime_snp._core.calibration import fit_sharpness
from sktime_snp._core.large_ridge import MAX_ORDER
from sktime_snp._core.readout import all_left_out_scores, fit_readout, scoring_size, threads_for
from sktime_snp._core.ridge_problem import Problem, Rows
from sktime_snp._core.series import Cases
from sktime_snp._models.base import parameter
from sktime_snp._models.collection import Classification, Regression
from sktime_snp._models.features import Features, sample_rows

#: Training features are kept if they are this few, or needed together; otherwise they stream.
KEPT_VALUES = 2**27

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

    def _fit_users_readout(self, cases: Cases, y: np.ndarray, **options: Any) -> None:
        rng = self._start(cases)
        readout = clone(self.readout)
        for name, value in readout.get_params().items():
            if name.endswith("random_state") and value is None:
                readout.set_params(**{name: int(rng.integers(2**31))})
        features = self._fit_standardiser(cases, np.arange(len(cases)))
        self.readout_ = readout.fit(features, y, **options)


@dataclass(eq=False, repr=False)
class FeatureClassification(Supervised, Classification):
    """Ridge on one-hot labels, then a softmax whose `sharpness_` suits the left-out scores."""

    def _fit_labels(self, cases: Cases, labels: np.ndarray, classes: np.ndarray) -> None:
        if self.readout is None:
            self._fit_scores(cases, labels, classes, score_all=False)
            return
        options = {}
        if self.class_weight is not None:
            self._check_parameters()
            options["sample_weight"] = self._class_weights(labels, classes)[labels]
        self._fit_users_readout(cases, labels, **options)
        self._n_outputs = len(classes)

    def _fit_labels_out_of_sample(
        self, cases: Cases, labels: np.ndarray, classes: np.ndarray
    ) -> np.ndarray:
        if self.readout is not None:
            return super()._fit_labels_out_of_sample(cases, labels, classes)
        return self._softmax(self._fit_scores(cases, labels, classes, score_all=True))

    def _fit_scores(
        self, cases: Cases, labels: np.ndarray, classes: np.ndarray, score_all: bool
    ) -> np.ndarray:
        self._check_parameters()
        class_weights = self._class_weights(labels, classes)
        # Leave-one-out scores divide by the weight.
        weights = np.maximum(class_weights, 1e-9 * class_weights.max())[labels]

        def one_hot(rows: Rows) -> np.ndarray:
            return (labels[rows, None] == np.arange(len(classes))).astype(np.float32)

        rows, scores, all_scores = self._fit_ridge(cases, one_hot, weights, score_all)
        # A case that is alone in its class says nothing about how sure the model may be.
        usable = np.bincount(labels)[labels[rows]] > 1
        sizes, rows = np.bincount(labels, weights, len(classes)), rows[usable]
        self.sharpness_ = fit_sharpness(scores[usable], labels[rows], weights[rows], sizes)
        return all_scores

    def _softmax(self, scores: np.ndarray) -> np.ndarray:
        return softmax(self.sharpness_ * scores, axis=1)

    def _probabilities(self, cases: Cases) -> np.ndarray:
        if self.readout is None:
            return self._softmax(self._features(cases, head=self.readout_))
        head = partial(_users_probabilities, self.readout_, self._n_outputs)
        return self._features(cases, head=head)


def _users_probabilities(readout: Any, n_classes: int, features: np.ndarray) -> np.ndarray:
    if hasattr(readout, "predict_proba"):
        known = readout.predict_proba(features)
    else:
        scores = readout.decision_function(features).astype(float)
        known = softmax(np.c_[-scores, scores] if scores.ndim == 1 else scores, axis=1)
    probabilities = np.zeros((len(features), n_classes))
    probabilities[:, readout.classes_] = known
    return probabilities


@dataclass(eq=False, repr=False)
class FeatureRegression(Supervised, Regression):
    """Ridge on the targets, which it centres and scales."""

    def _fit_targets(self, cases: Cases, targets: np.ndarray) -> None:
        if self.readout is None:
            self._fit_estimates(cases, targets, score_all=False)
        else:
            self._fit_users_readout(cases, targets)

    def _fit_targets_out_of_sample(self, cases: Cases, targets: np.ndarray) -> np.ndarray:
        if self.readout is not None:
            return super()._fit_targets_out_of_sample(cases, targets)
        return self._fit_estimates(cases, targets, score_all=True)

    def _fit_estimates(self, cases: Cases, targets: np.ndarray, score_all: bool) -> np.ndarray:
        self.target_mean_, self.target_scale_ = targets.mean(), targets.std() or 1.0
        scaled = (targets[:, None] - self.target_mean_) / self.target_scale_
        left_out = self._fit_ridge(cases, scaled.__getitem__, np.ones(len(cases)), score_all)
        return self._unscale(left_out.all_scores)

    def _unscale(self, scores: np.ndarray) -> np.ndarray:
        return self.target_mean_ + self.target_scale_ * scores[:, 0]

    def _estimates(self, cases: Cases) -> np.ndarray:
        if self.readout is None:
            return self._unscale(self._features(cases, head=self.readout_))
        return self._features(cases, head=self.readout_.predict).astype(float)

"""How MultiSNP and the other reservoir models go from `X` to probabilities, in order.

`Pipeline` predicts, and `Supervised._fit_model` fits it. The models differ only in their encoder.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from sktime_snp._core.collection.cases import Cases, Packed, sample_rows
from sktime_snp._core.collection.relevance import channel_relevance
from sktime_snp._core.collection.scaling import Scaler
from sktime_snp._core.collection.statistics import ChannelStatistics, sample_size
from sktime_snp._core.readout.calibration import Softmax
from sktime_snp._core.readout.feature_scaling import Standardiser, TargetScale
from sktime_snp._core.readout.novelty import N_FEATURES, N_STATISTICS, Novelty
from sktime_snp._core.readout.priors import Priors
from sktime_snp._core.readout.ridge import scoring_size, threads_for
from sktime_snp._models.base import Model, parameter, with_default
from sktime_snp._models.collection.features import Encoder, TrainingFeatures, check_size, map_cases
from sktime_snp._models.collection.readouts import (
    Readout,
    RidgeReadout,
    Step,
    UsersReadout,
    UsersScores,
)
from sktime_snp._models.collection.tasks import Fit, Labels, Task
from sktime_snp._models.collection.training_set import TrainingSet
from sktime_snp._utils import rules
from sktime_snp._utils.saving import State, saved_as

#: A transformer takes the features' statistics from at most this many cases.
STATISTICS_CASES = 1000
ESTIMATOR = rules.Rule(
    "a scikit-learn estimator", lambda value: hasattr(value, "fit") and not isinstance(value, type)
)


@saved_as("pipeline")
@dataclass(frozen=True, eq=False)
class Pipeline:
    """A fitted model. A transformer's has only the first three parts."""

    scaler: Scaler  # standardises the channels, and bridges gaps
    encoder: Encoder  # MultiSNP's has input filters, reservoirs and statistics
    standardiser: Standardiser  # centres and scales the features
    readout: Step | None = None  # features to scores
    link: Step | None = None  # scores to probabilities, targets or distances
    novelty: Novelty | None = None  # measures the distance from the training cases
    priors: Priors | None = None  # with that distance, adjusts the ridge's probabilities

    def _features(self, raw: Packed) -> np.ndarray:
        return self.standardiser(self.encoder(self.scaler(raw)))

    def _predictions(self, raw: Packed, with_novelty: bool = False) -> np.ndarray:
        series = self.scaler(raw)
        values = features = self.standardiser(self.encoder(series))
        for step in filter(None, (self.readout, self.link)):
            values = step(values)
        if self.novelty is None or not (self.priors or with_novelty):
            return values
        distances = self.novelty.distances(raw, series, features)
        if self.priors:
            values = self.priors(values, self.novelty.trust(distances), raw)
        return np.c_[values, self.novelty.rank(distances)] if with_novelty else values

    def transform(self, cases: Cases, n_jobs: int | None) -> np.ndarray:
        check_size(self.encoder, len(cases))
        return self._map(self._features, cases, n_jobs)

    def predict(self, cases: Cases, n_jobs: int | None) -> np.ndarray:
        return self._map(self._predictions, cases, n_jobs)

    def decide(self, cases: Cases, n_jobs: int | None) -> np.ndarray:
        """Rows whose largest value marks the label, which a user's classifier chooses itself."""
        readout, link = self.readout, self.link
        is_weighted = isinstance(link, Softmax) and np.ptp(link.class_weights) > 0
        if isinstance(readout, UsersScores) and readout.classes is not None and not is_weighted:
            return replace(self, readout=readout.choices, link=None).predict(cases, n_jobs)
        if self.priors and self.priors.keeps_labels:
            return replace(self, novelty=None).predict(cases, n_jobs)
        return self.predict(cases, n_jobs)

    def assess(self, cases: Cases, n_jobs: int | None) -> np.ndarray:
        """The predictions, and then a column of novelty."""
        if self.novelty is None:
            raise ValueError("A model saved by version 0.1.0 has no novelty. Fit it again.")
        return self._map(partial(self._predictions, with_novelty=True), cases, n_jobs)

    def _map(
        self, work: Callable[[Packed], np.ndarray], cases: Cases, n_jobs: int | None
    ) -> np.ndarray:
        self.scaler.check(cases)
        return map_cases(work, self.encoder, cases, np.arange(len(cases)), n_jobs)


@dataclass(eq=False, repr=False)
class Supervised(Model):
    """A classifier or regressor on an encoder's features.

    Attributes
    ----------
    readout_ : object
        The fitted clone of `readout`, or else the ridge's `coef`, `intercept` and `penalty`.
    """

    n_jobs: int | None = parameter(
        1, rules.JOBS, "Number of threads; -1 uses every core. Results do not depend on it."
    )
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

    def _fit_scaler(self, cases: Cases, rng: np.random.Generator) -> Scaler:
        raise NotImplementedError

    def _fit_encoder(self, cases: Cases, scaler: Scaler, rng: np.random.Generator) -> Encoder:
        raise NotImplementedError

    _read: ClassVar[Callable[[Any, Any], Cases]]  # the adapter's reader of a user's `X`

    def _fit_model(self, cases: Cases, task: Task, leave_one_out: bool) -> Fit:
        rng = self._begin_fit()
        data = TrainingSet(cases, task, rng)
        cases = data.cases
        # Half of a rare class stays outside the sample, for the Fisher weights.
        sample = data.sample(scoring_size(len(cases)), most=0.5)
        readout: Readout = RidgeReadout(self.ridge, data, sample)
        if self.readout is not None:
            readout = UsersReadout(self.readout, data)
        with threads_for(len(cases), self.n_jobs):
            scaler = self._fit_scaler(cases, rng)
            if cases.n_channels > 1:
                rows = data.sample(sample_size(cases))
                targets, groups = data.targets(rows), data.groups[rows]
                relevance = channel_relevance(cases, scaler, rows, targets, groups, rng)
                scaler = replace(scaler, relevance=relevance)
            encoder = self._fit_encoder(cases, scaler, rng)
            kept = readout.kept_rows(encoder)
            squash = isinstance(task, Labels)  # it would bend what is linear in a number
            features = TrainingFeatures(scaler, encoder, cases, kept, self.n_jobs, squash)
            novelty = _fit_novelty(data, features, sample)
            scores, link, priors, left_out = readout.fit(features, leave_one_out)
        parts = scaler, encoder, features.standardiser, scores, link, novelty, priors
        return Pipeline(*parts), left_out

    def _pipeline(self) -> Pipeline:
        return self._fitted(Pipeline)

    def novelty(self, X: Any) -> np.ndarray:
        """For each case of `X`, the fraction of held-out training cases that are less unusual.

        About one in twenty cases like the training ones scores above 0.95.
        """
        cases = self._read(X)
        return self._pipeline().assess(cases, self.n_jobs)[:, -1]

    @property
    def readout_(self) -> Any:
        readout = self._pipeline().readout
        return readout.estimator if isinstance(readout, UsersScores) else readout

    @classmethod
    def _migrate(cls, state: State, version: int) -> State:
        if "readout_" in state:
            readout, has_class = state.pop("readout_"), None
            link: Step = TargetScale(
                state.pop("target_mean_", 0.0), state.pop("target_scale_", 1.0)
            )
            if (weights := state.pop("class_weights_", None)) is not None:
                link = Softmax(state.pop("sharpness_", 1.0), weights)
                has_class = np.isin(range(len(weights)), state.pop("_readout_columns", []))
            if state["readout"] is not None:
                readout = UsersScores(readout, has_class, -700.0)
            _gather_format_1(state, readout, link)
        return super()._migrate(state, version)


@dataclass(eq=False, repr=False)
class Unsupervised(Model):
    """A transformer or clusterer on an encoder's features."""

    n_jobs: int | None = with_default(Supervised, "n_jobs", 1)

    def _fit_scaler(self, cases: Cases, rng: np.random.Generator) -> Scaler:
        raise NotImplementedError

    def _fit_encoder(self, cases: Cases, scaler: Scaler, rng: np.random.Generator) -> Encoder:
        raise NotImplementedError

    def _fit_features(
        self, cases: Cases, rng: np.random.Generator
    ) -> tuple[Pipeline, TrainingFeatures]:
        scaler = self._fit_scaler(cases, rng)
        encoder = self._fit_encoder(cases, scaler, rng)
        kept = sample_rows(len(cases), STATISTICS_CASES, rng)
        features = TrainingFeatures(scaler, encoder, cases, kept, self.n_jobs)
        return Pipeline(scaler, encoder, features.standardiser), features

    @classmethod
    def _migrate(cls, state: State, version: int) -> State:
        if "standardiser_" in state:
            _gather_format_1(state, state.pop("_projection", None), state.pop("_distances", None))
        return super()._migrate(state, version)


def _fit_novelty(data: TrainingSet, features: TrainingFeatures, rows: np.ndarray) -> Novelty:
    statistics, values = ChannelStatistics.fit(data.cases, features.scaler, rows, N_STATISTICS)
    columns = sample_rows(features.encoder.n_features, N_FEATURES, data.rng)
    chosen = features.values[:, columns][np.searchsorted(features.kept, rows)]
    weights = data.held_out_weights(rows)
    weights = weights if weights.any() else np.ones(len(rows))
    constants = np.where(features.scaler.gain == 0, data.cases.low, np.inf)
    return Novelty.fit(statistics, values, chosen, columns, data.groups[rows], weights, constants)


def _gather_format_1(state: State, readout: Step | None, link: Step | None) -> None:
    """Format 1 kept the parts on the estimator. The encoder's own class has set "_encoder"."""
    scaler, encoder, standardiser = map(state.pop, ("scaler_", "_encoder", "standardiser_"))
    state["model_"] = Pipeline(scaler, encoder, standardiser, readout, link)
    del state["n_features_"]

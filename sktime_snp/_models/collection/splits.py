"""Stratified splits that, unlike scikit-learn's, take a class of any size."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from sktime_snp._core.collection.cases import Cases
from sktime_snp._models.collection.tasks import Fit, Labels, Predictor, Targets

FOLDS = 5
_Task = TypeVar("_Task", Labels, Targets)


def _ranks(y: np.ndarray, tie_breaks: np.ndarray) -> np.ndarray:
    return np.argsort(np.lexsort((tie_breaks, y)))


def hold_out(strata: np.ndarray, fraction: float, rng: np.random.Generator) -> np.ndarray:
    """Mark `fraction` of each stratum. Rounding down leaves every one a case to train on."""
    sizes = np.bincount(strata)
    stops = np.cumsum(sizes) - sizes + (fraction * sizes).astype(int)
    return _ranks(strata, rng.random(len(strata))) < stops[strata]


def fit_out_of_sample(
    fit: Callable[[Cases, _Task, bool], Fit], cases: Cases, task: _Task, n_jobs: int | None
) -> tuple[Predictor, np.ndarray]:
    """The model of all cases, and each case's prediction by a model that did not see its target."""
    model, left_out = fit(cases, task, True)
    if left_out is not None:
        return model, left_out
    if len(cases) < 2:
        raise ValueError(f"Out-of-sample predictions need at least 2 cases, got {len(cases)}.")
    folds, parts = _ranks(task.y, np.arange(len(cases))) % FOLDS, []
    for fold in np.unique(folds):
        training, held_out = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        others = fit(cases.subset(training), task.subset(training), False)[0]
        parts.append(others.predict(cases.subset(held_out), n_jobs))
    return model, np.concatenate(parts)[_ranks(folds, np.arange(len(cases)))]

"""Stratified splits that, unlike scikit-learn's, take a class of any size."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from sktime_snp._core.collection.cases import Cases
from sktime_snp._core.readout.problem import deal_folds, ranks
from sktime_snp._models.collection.tasks import Fit, Labels, Predictor, Targets

FOLDS = 5
#: A sample takes this many cases of a rare class, if it has room.
RARE_CASES = 30
_Task = TypeVar("_Task", Labels, Targets)


def _mark(strata: np.ndarray, counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Mark ``counts[k]`` random cases of stratum k."""
    sizes = np.bincount(strata)
    return ranks(strata, rng.random(len(strata))) < (np.cumsum(sizes) - sizes + counts)[strata]


def hold_out(strata: np.ndarray, fraction: float, rng: np.random.Generator) -> np.ndarray:
    """Mark `fraction` of each stratum. Rounding down leaves every one a case to train on."""
    return _mark(strata, (fraction * np.bincount(strata)).astype(int), rng)


def stratified_sample(
    strata: np.ndarray, size: int, most: float, rng: np.random.Generator
) -> np.ndarray:
    """All rows, or about `size` sorted ones with no more than the fraction `most` of a stratum."""
    if len(strata) <= size:
        return np.arange(len(strata))
    sizes = np.bincount(strata)
    counts = np.maximum(sizes * size // len(strata), np.clip(size // len(sizes), 1, RARE_CASES))
    rows = np.flatnonzero(_mark(strata, np.minimum(counts, np.ceil(most * sizes)), rng))
    return rows if len(rows) <= 2 * size else np.sort(rng.choice(rows, size, replace=False))


def fit_out_of_sample(
    fit: Callable[[Cases, _Task, bool], Fit],
    cases: Cases,
    task: _Task,
    answer: Callable[[Predictor, Cases], np.ndarray],
) -> tuple[Predictor, np.ndarray]:
    """The model of all cases, and each case's answer by a model that did not see its group."""
    model, left_out = fit(cases, task, True)
    if left_out is not None:
        return model, left_out
    if len(cases) < 2:
        raise ValueError(f"Out-of-sample predictions need at least 2 cases, got {len(cases)}.")
    groups = np.arange(len(cases)) if task.groups is None else task.groups
    folds, parts = deal_folds(groups, task.y, FOLDS), []
    for fold in np.unique(folds):
        training, held_out = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        others = fit(cases.subset(training), task.subset(training), False)[0]
        parts.append(answer(others, cases.subset(held_out)))
    return model, np.concatenate(parts)[ranks(folds, np.arange(len(cases)))]

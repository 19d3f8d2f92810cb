"""The ridge readout of every reservoir model, with exact leave-one-out predictions.

With Fisher weights on the features, a case's own target leaks into its leave-one-out score. So
every score that is used or returned comes from a model whose weights, if any, did not see its case.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from operator import call
from typing import Any

import numpy as np
from sklearn.utils import gen_batches

from sktime_snp._core.readout.cholesky import LargeSolver
from sktime_snp._core.readout.fisher import fisher_gains
from sktime_snp._core.readout.problem import (
    LinearMap,
    Problem,
    Rows,
    bounded,
    deal_folds,
    held_out_error,
)
from sktime_snp._utils.parallel import count_threads, map_threads, own_threads

#: Candidate penalties, relative to the mean squared norm of the features.
PENALTIES = np.logspace(-6, 2, 17)
#: Up to this many cases, one eigendecomposition scores every penalty on every case.
SMALL_CASES = 1500
#: Beyond it, a sample of at most this size does the scoring.
SAMPLE_CASES = 1000
#: Feature values from which the Fisher weights of a large problem are taken.
FISHER_VALUES = 2**26
#: A large problem holds out its groups in this many folds.
GROUP_FOLDS = 3
#: Features in one part of a Gram matrix.
GRAM_FEATURES = 2560


def scoring_size(n_cases: int) -> int:
    """How many cases get a leave-one-out score in `fit_readout`."""
    return n_cases if n_cases <= SMALL_CASES else min(SAMPLE_CASES, n_cases // 3)


def threads_for(n_cases: int, n_jobs: int | None) -> AbstractContextManager[None]:
    """A small fit runs wholly on our threads; a large one hands its factorisations to BLAS's."""
    return own_threads(n_jobs) if n_cases <= SMALL_CASES else nullcontext()


def fit_readout(
    problem: Problem,
    penalty: float | None,
    sample: np.ndarray,
    fisher_rows: Callable[[int], np.ndarray] | None = None,
) -> tuple[LinearMap, np.ndarray]:
    """Fit the readout, and return it with the held-out scores of the rows `sample`.

    A `penalty` of None is chosen by the error of those scores. `fisher_rows` asks for Fisher
    weights, and gives about so many rows outside the sample for a large problem to take them from.
    """
    if len(sample) == len(problem.weights):
        if fisher_rows:
            return _fit_small_weighted(problem, penalty)
        small = _SmallSolver(problem, slice(None))
        penalty, dual, scores = small.leave_out(penalty)
        return small.readout(penalty, dual), scores
    gains = np.ones(problem.n_features, np.float32)
    if fisher_rows and len(rows := fisher_rows(max(FISHER_VALUES // len(gains), SAMPLE_CASES))):
        gains = fisher_gains(problem.features(rows), problem.targets(rows))
    if problem.groups is not None:
        first = penalty or _SmallSolver(problem, sample).leave_out(None)[0]
        penalties = first * np.array([1] if penalty else [1, 5, 25])
        trials = _fold_scores(problem, problem.groups, penalties, sample)
        best = np.argmin([held_out_error(trial, problem.targets(sample)) for trial in trials])
        large = LargeSolver(problem, gains, sample)
        return large.readout(penalty or max(penalties[best], large.least_penalty)), trials[best]
    large = LargeSolver(problem, gains, sample)
    if penalty is None:
        penalty = large.refine(_SmallSolver(problem, sample, gains).leave_out(None)[0])
    return large.readout(penalty), large.left_out_scores(penalty, sample)


def _fit_small_weighted(problem: Problem, penalty: float | None) -> tuple[LinearMap, np.ndarray]:
    """Scoring needs no Fisher weights, and is mostly serial, so it runs beside the weighting."""
    features, targets = problem.features(slice(None)), problem.targets(slice(None))
    threads = count_threads(problem.n_jobs) if _is_worth_threads(features) else 1
    half = replace(problem, features=features.__getitem__, n_jobs=max(threads // 2, 1))
    jobs: list[Callable[[], Any]] = [
        lambda: _SmallSolver(half, slice(None)).leave_out(penalty),
        lambda: _SmallSolver(half, slice(None), fisher_gains(features, targets)),
    ]
    (best, _, scores), weighted = map_threads(call, jobs, threads)
    return weighted.readout(best, weighted.solve(best)), scores


def _is_worth_threads(features: np.ndarray) -> bool:
    return len(features) * features.size > 2**25


def blend_weight(targets: np.ndarray, scores: np.ndarray, others: np.ndarray) -> float:
    """The least-squares weight of the held-out scores `others`, less its standard error."""
    scores, others = bounded(scores, targets), bounded(others, targets)
    misses, step = targets - scores, others - scores
    size = np.square(step).sum() + 1e-12
    weight = (misses * step).sum() / size
    error = np.linalg.norm(((misses - weight * step) * step).sum(axis=1)) / size
    return float(np.clip(weight - error, 0, 1))


def all_left_out_scores(problem: Problem, penalty: float, sample: np.ndarray) -> np.ndarray:
    """The held-out scores of every case of a large problem, without Fisher weights."""
    rows = np.arange(len(problem.weights))
    if problem.groups is not None:
        return _fold_scores(problem, problem.groups, np.array([penalty]), rows)[0]
    solver = LargeSolver(problem, np.ones(problem.n_features, np.float32), sample)
    return solver.left_out_scores(penalty, rows)


def _fold_scores(
    problem: Problem, groups: np.ndarray, penalties: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """Scores (penalty, row, output) from fits without each row's fold of groups."""
    batches = list(gen_batches(len(groups), SAMPLE_CASES))
    labels = np.concatenate([problem.targets(batch).argmax(axis=1) for batch in batches])
    folds, gains = deal_folds(groups, labels, GROUP_FOLDS), np.ones(problem.n_features, np.float32)
    scores = np.empty((len(penalties), len(rows), problem.targets(rows[:1]).shape[1]))
    for fold in np.unique(folds[rows]):
        others, places = np.flatnonzero(folds != fold), np.flatnonzero(folds[rows] == fold)
        solver = LargeSolver(problem.subset(others), gains, np.arange(len(others))[:100])
        maps = [solver.readout(max(penalty, solver.least_penalty)) for penalty in penalties]
        for batch in gen_batches(len(places), SAMPLE_CASES):
            features = problem.features(rows[places[batch]])
            scores[:, places[batch]] = [linear(features) for linear in maps]
    return scores


class _SmallSolver:
    """The dual form on some rows, with each feature multiplied by its gain."""

    def __init__(self, problem: Problem, rows: Rows, gains: np.ndarray | None = None) -> None:
        self.features: np.ndarray = problem.features(rows).astype(problem.dtype, copy=False)
        self.targets, self._gains = problem.targets(rows), gains
        self._root = np.sqrt(problem.weights[rows])[:, None]
        self._groups = (
            np.arange(len(self._root)) if problem.groups is None else problem.groups[rows]
        )
        gram = np.zeros((len(self._root), len(self._root)))
        starts = range(0, problem.n_features, GRAM_FEATURES)
        n_jobs = problem.n_jobs if _is_worth_threads(self.features) else 1
        for part in map_threads(self._gram_part, starts, n_jobs):
            gram += part
        self._scale = gram.diagonal().mean() or 1.0
        # A large constant feature acts as an intercept that is not penalised.
        self._constant = 1e4 * self._scale
        self._gram = self._root * (gram + self._constant) * self._root.T

    def _gram_part(self, start: int) -> np.ndarray:
        span = slice(start, start + GRAM_FEATURES)
        block = self.features[:, span]
        if self._gains is not None:
            block = block * self._gains[span]
        return block @ block.T

    def leave_out(self, penalty: float | None) -> tuple[float, np.ndarray, np.ndarray]:
        """The given or best penalty, its dual solution, and its scores with each group left out.

        With ``A = inv(gram + penalty)``, group g's residuals are ``inv(A[g, g]) @ (A @ y)[g]``.
        """
        values, vectors = np.linalg.eigh(self._gram)
        candidates = PENALTIES * self._scale * np.mean(self._root**2)
        rotated = vectors.T @ (self._root * self.targets)
        # Groups of one size are solved together, as rows of shape (group, case).
        order = np.argsort(self._groups, kind="stable")
        sizes = np.bincount(self._groups)[self._groups[order]]
        batches = [order[sizes == size].reshape(-1, size) for size in np.unique(sizes)]
        blocks = [vectors[rows] ** 2 if rows.shape[1] == 1 else vectors[rows] for rows in batches]

        def attempt(penalty: float) -> tuple[float, np.ndarray, np.ndarray]:
            inverse = 1 / (np.maximum(values, 0) + penalty)
            dual = vectors @ (inverse[:, None] * rotated)
            residuals = np.empty_like(dual)
            for rows, block in zip(batches, blocks, strict=True):
                if rows.shape[1] == 1:
                    residuals[rows] = dual[rows] / (block[:, 0] @ inverse)[:, None, None]
                else:
                    residuals[rows] = np.linalg.solve((block * inverse) @ block.mT, dual[rows])
            return float(penalty), dual, self.targets - residuals / self._root

        attempts = map(attempt, candidates if penalty is None else [penalty])
        return min(attempts, key=lambda found: held_out_error(found[2], self.targets))

    def solve(self, penalty: float) -> np.ndarray:
        penalised = self._gram + penalty * np.eye(len(self._gram))
        return np.linalg.solve(penalised, self._root * self.targets)

    def readout(self, penalty: float, dual: np.ndarray) -> LinearMap:
        dual = self._root * dual
        coef = dual.T.astype(self.features.dtype) @ self.features
        if self._gains is not None:
            coef *= self._gains**2
        return LinearMap(coef.T, self._constant * dual.sum(axis=0), penalty)

"""The ridge readout of every reservoir model, with exact leave-one-out predictions.

With Fisher weights on the features, a case's own target leaks into its leave-one-out score. So
every score that is used or returned comes from a model whose weights, if any, did not see its case.
"""

from contextlib import AbstractContextManager, nullcontext

import numpy as np

from sktime_snp._core.collection.cases import sample_rows
from sktime_snp._core.readout.cholesky import LargeSolver
from sktime_snp._core.readout.fisher import fisher_gains
from sktime_snp._core.readout.problem import LinearMap, Problem, Rows
from sktime_snp._utils.parallel import map_threads, own_threads

#: Candidate penalties, relative to the mean squared norm of the features.
PENALTIES = np.logspace(-6, 2, 17)
#: Up to this many cases, one eigendecomposition scores every penalty on every case.
SMALL_CASES = 1500
#: Beyond it, a sample of at most this size does the scoring.
SAMPLE_CASES = 1000
#: Feature values from which the Fisher weights of a large problem are taken.
FISHER_VALUES = 2**26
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
    rng: np.random.Generator,
    fisher_weights: bool = False,
) -> tuple[LinearMap, np.ndarray]:
    """Fit the readout, and return it with the leave-one-out scores of the rows `sample`.

    A `penalty` of None is chosen by the error of those scores.
    """
    n_cases = len(problem.weights)
    if len(sample) == n_cases:
        small = _SmallSolver(problem, slice(None))
        penalty, dual, scores = small.leave_one_out(penalty)
        if not fisher_weights:
            return small.readout(penalty, dual), scores
        small = _SmallSolver(problem, slice(None), fisher_gains(small.features, small.targets))
        return small.readout(penalty, small.solve(penalty)), scores
    gains = np.ones(problem.n_features, np.float32)
    if fisher_weights:
        others = np.setdiff1d(np.arange(n_cases), sample)
        size = max(FISHER_VALUES // problem.n_features, SAMPLE_CASES)
        others = others[sample_rows(len(others), size, rng)]
        gains = fisher_gains(problem.features(others), problem.targets(others))
    large = LargeSolver(problem, gains, sample)
    if penalty is None:
        penalty = large.refine(_SmallSolver(problem, sample, gains).leave_one_out(None)[0])
    return large.readout(penalty), large.left_out_scores(penalty, sample)


def all_left_out_scores(problem: Problem, penalty: float, sample: np.ndarray) -> np.ndarray:
    """The leave-one-out scores of every case of a large problem, without Fisher weights."""
    solver = LargeSolver(problem, np.ones(problem.n_features, np.float32), sample)
    return solver.left_out_scores(penalty, np.arange(len(problem.weights)))


class _SmallSolver:
    """The dual form on some rows, with each feature multiplied by its gain."""

    def __init__(self, problem: Problem, rows: Rows, gains: np.ndarray | None = None) -> None:
        self.features: np.ndarray = problem.features(rows).astype(problem.dtype, copy=False)
        self.targets, self._gains = problem.targets(rows), gains
        self._root = np.sqrt(problem.weights[rows])[:, None]
        gram = np.zeros((len(self._root), len(self._root)))
        starts = range(0, problem.n_features, GRAM_FEATURES)
        is_worth_threads = gram.size * problem.n_features > 2**26
        for part in map_threads(self._gram_part, starts, problem.n_jobs if is_worth_threads else 1):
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

    def leave_one_out(self, penalty: float | None) -> tuple[float, np.ndarray, np.ndarray]:
        """The given or best penalty, its dual solution, and its leave-one-out scores."""
        values, vectors = np.linalg.eigh(self._gram)
        candidates = PENALTIES * self._scale * np.mean(self._root**2)
        penalties = candidates if penalty is None else np.array([penalty])
        inverses = 1 / (np.maximum(values, 0) + penalties[:, None])
        rotated = vectors.T @ (self._root * self.targets)
        diagonals = inverses @ (vectors**2).T
        errors = [
            np.square(vectors @ (inverse[:, None] * rotated) / diagonal[:, None]).sum()
            for inverse, diagonal in zip(inverses, diagonals, strict=True)
        ]
        best = np.argmin(errors)
        dual = vectors @ (inverses[best, :, None] * rotated)
        residuals = dual / (diagonals[best, :, None] * self._root)
        return float(penalties[best]), dual, self.targets - residuals

    def solve(self, penalty: float) -> np.ndarray:
        penalised = self._gram + penalty * np.eye(len(self._gram))
        return np.linalg.solve(penalised, self._root * self.targets)

    def readout(self, penalty: float, dual: np.ndarray) -> LinearMap:
        dual = self._root * dual
        coef = dual.T.astype(self.features.dtype) @ self.features
        if self._gains is not None:
            coef *= self._gains**2
        return LinearMap(coef.T, self._constant * dual.sum(axis=0), penalty)

"""The ridge readout of every reservoir model, with exact leave-one-out predictions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from sktime_snp._core.parallel import progress
from sktime_snp._core.saving import saved_as

#: Candidate penalties, relative to the mean squared norm of the features.
PENALTIES = np.logspace(-6, 2, 17)
#: Up to this many cases, one eigendecomposition scores every penalty on every case.
SMALL_CASES = 1500
#: Beyond it, a sample of this size does the scoring.
SAMPLE_CASES = 1000
#: The largest matrix that the readout will factorise.
MAX_ORDER = 20_000
#: Few features are often nearly collinear, and cheap enough to handle in float64.
DOUBLE_FEATURES = 2048
#: Multiplications in one BLAS call, which Ctrl-C cannot interrupt.
CALL_OPERATIONS = 2**37


@saved_as("readout")
@dataclass(frozen=True, eq=False)
class Readout:
    """A linear map from features to scores, and the penalty that it was fitted with."""

    coef: np.ndarray
    intercept: np.ndarray
    penalty: float

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return features @ self.coef + self.intercept


@dataclass(frozen=True, eq=False)
class Problem:
    """A ridge problem whose rows are made on demand.

    The features and the targets (rows, outputs) are about centred. `features` must not be written
    to. `weights` has one entry for each case.
    """

    features: Callable[[np.ndarray | slice], np.ndarray]
    targets: Callable[[np.ndarray | slice], np.ndarray]
    weights: np.ndarray
    n_features: int

    @property
    def dtype(self) -> type:
        return np.float64 if self.n_features <= DOUBLE_FEATURES else np.float32


def fit_readout(
    problem: Problem, penalty: float | None, sample: np.ndarray, scored: np.ndarray
) -> tuple[Readout, np.ndarray]:
    """Fit the readout, and return it with the leave-one-out scores of the rows `scored`.

    A `penalty` of None is chosen by leave-one-out error: of all cases when they are few, and
    otherwise of the rows `sample`.
    """
    if len(problem.weights) <= SMALL_CASES:
        readout, scores = _fit_small(problem, slice(None), penalty)
        return readout, scores[scored]
    solver = _LargeSolver(problem, sample)
    if penalty is None:
        penalty = solver.refine(_fit_small(problem, sample, None)[0].penalty)
    return solver.readout(penalty), solver.left_out_scores(penalty, scored)


def _spans(length: int, order: int) -> list[slice]:
    step = int(np.clip(CALL_OPERATIONS // order**2, 256, max(256, 2**25 // order)))
    return [slice(start, start + step) for start in range(0, length, step)]


def _fit_small(
    problem: Problem, rows: np.ndarray | slice, penalty: float | None
) -> tuple[Readout, np.ndarray]:
    features = problem.features(rows).astype(problem.dtype, copy=False)
    targets, weights = problem.targets(rows), problem.weights[rows]
    root = np.sqrt(weights)[:, None]
    gram = np.zeros((len(features), len(features)))
    for span in _spans(problem.n_features, len(features)):
        gram += features[:, span] @ features[:, span].T
    scale = gram.diagonal().mean() or 1.0
    # A large constant feature acts as an intercept that is not penalised.
    constant = 1e4 * scale
    values, vectors = np.linalg.eigh(root * (gram + constant) * root.T)
    penalties = PENALTIES * scale * weights.mean() if penalty is None else np.array([penalty])
    inverses = 1 / (np.maximum(values, 0) + penalties[:, None])
    rotated = vectors.T @ (root * targets)
    diagonals = inverses @ (vectors**2).T
    errors = [
        np.square(vectors @ (inverse[:, None] * rotated) / diagonal[:, None]).sum()
        for inverse, diagonal in zip(inverses, diagonals, strict=True)
    ]
    best = np.argmin(errors)
    dual = vectors @ (inverses[best, :, None] * rotated)
    residuals = dual / (diagonals[best, :, None] * root)
    dual *= root
    coef = (dual.T.astype(problem.dtype) @ features).T
    return Readout(coef, constant * dual.sum(axis=0), float(penalties[best])), targets - residuals


class _LargeSolver:
    """Cholesky on the smaller Gram matrix. With more cases than features, the cases stream by."""

    def __init__(self, problem: Problem, sample: np.ndarray) -> None:
        self._problem, self._sample = problem, sample
        self._root = np.sqrt(problem.weights)[:, None].astype(problem.dtype)
        self._is_dual = len(self._root) <= problem.n_features
        # The value of a constant feature; among so many cases its penalty is negligible.
        sampled = problem.features(sample)
        self._constant = float(np.sqrt(np.einsum("ij,ij->i", sampled, sampled).mean())) or 1.0
        order = min(len(self._root), problem.n_features + 1)
        self._gram = np.zeros((order, order), problem.dtype, order="F")
        self._moments = self._root * problem.targets(slice(None)) if self._is_dual else 0.0
        add_products = linalg.get_blas_funcs("syrk", dtype=problem.dtype)
        for block in self._dual_blocks() if self._is_dual else self._primal_blocks():
            self._gram = add_products(1, block, 1, self._gram, lower=True, overwrite_c=True)
        self._factored: float | None = None
        self._factor = np.empty_like(self._gram)

    def _dual_blocks(self) -> Iterator[np.ndarray]:
        features = self._problem.features(slice(None))
        spans = _spans(features.shape[1], len(features))
        for span in progress(spans, len(spans), "Readout"):
            yield np.multiply(self._root, features[:, span], order="F")
        yield self._root * self._constant

    def _primal_blocks(self) -> Iterator[np.ndarray]:
        spans = _spans(len(self._root), len(self._gram))
        for span in progress(spans, len(spans), "Readout"):
            block = self._design(span).T
            targets = self._root[span] * self._problem.targets(span)
            self._moments = self._moments + (block @ targets.astype(block.dtype)).astype(float)
            yield block

    def _design(self, rows: np.ndarray | slice) -> np.ndarray:
        root = self._root[rows]
        return np.hstack([root * self._problem.features(rows), root * self._constant])

    def _solve(self, penalty: float) -> np.ndarray:
        if self._factored != penalty:
            self._factored = None
            self._factor[...] = self._gram
            np.einsum("ii->i", self._factor)[...] += penalty
            try:
                self._factor = linalg.cho_factor(self._factor, True, True, check_finite=False)[0]
            except linalg.LinAlgError as error:
                raise linalg.LinAlgError(
                    f"ridge={penalty} is too small for these features. Raise it, or use 'auto'."
                ) from error
            self._factored = penalty
        moments = np.asarray(self._moments, self._gram.dtype)
        return linalg.cho_solve((self._factor, True), moments, check_finite=False)

    def readout(self, penalty: float) -> Readout:
        solution = self._solve(penalty)
        if not self._is_dual:
            return Readout(solution[:-1], self._constant * solution[-1].astype(float), penalty)
        dual = self._root * solution
        coef = (dual.T @ self._problem.features(slice(None))).T
        return Readout(coef, self._constant**2 * dual.sum(axis=0, dtype=float), penalty)

    def left_out_scores(self, penalty: float, rows: np.ndarray) -> np.ndarray:
        solution, scores = self._solve(penalty), []
        for span in _spans(len(rows), len(self._gram)):
            part = rows[span]
            targets, root = self._problem.targets(part), self._root[part]
            if self._is_dual:
                probes = np.zeros((len(part), len(self._gram)), self._gram.dtype)
                probes[np.arange(len(part)), part] = 1
            else:
                probes = self._design(part)
            whitened = linalg.solve_triangular(
                self._factor, probes.T, lower=True, check_finite=False
            )
            norms = np.square(whitened).sum(axis=0, dtype=float)[:, None]
            if self._is_dual:
                residuals = solution[part] / norms
            else:
                residuals = (root * targets - probes @ solution) / np.maximum(1 - norms, 1e-6)
            scores.append(targets - residuals / root)
        return np.vstack(scores)

    def refine(self, penalty: float) -> float:
        """Walk from the sample's own best penalty, in steps of 5, while the error falls."""
        rows = self._sample

        def error(candidate: float) -> float:
            try:
                misses = self.left_out_scores(candidate, rows) - self._problem.targets(rows)
            except linalg.LinAlgError:
                return np.inf
            return float(np.square(self._root[rows] * misses).sum())

        # Below this, rounding errors in the Gram matrix outweigh the penalty.
        floor = float(np.finfo(self._gram.dtype).eps * self._gram.diagonal().sum())
        start = best = max(penalty, floor)
        least = error(best)
        for factor in (5, 1 / 5):
            # A step must gain half a percent, since each costs a factorisation.
            while best * factor >= floor and (
                (trial := error(best * factor)) < 0.995 * least or least == np.inf
            ):
                best, least = best * factor, trial
            if best != start:
                break
        return best

"""Ridge regression for more cases than an eigendecomposition can handle."""

from collections.abc import Iterator

import numpy as np
from scipy import linalg
from sklearn.utils import gen_batches

from sktime_snp._core.readout.problem import LinearMap, Problem, Rows, held_out_error
from sktime_snp._utils.parallel import progress

#: The largest matrix that is factorised.
MAX_ORDER = 20_000
#: Multiplications in one BLAS call, which Ctrl-C cannot interrupt.
CALL_OPERATIONS = 2**37


def _spans(length: int, order: int) -> list[slice]:
    step = int(np.clip(CALL_OPERATIONS // order**2, 256, max(256, 2**25 // order)))
    return list(gen_batches(length, step))


class LargeSolver:
    """Cholesky on the smaller Gram matrix. With more cases than features, the cases stream by."""

    def __init__(self, problem: Problem, gains: np.ndarray, sample: np.ndarray) -> None:
        self._problem, self._gains, self._sample = problem, gains, sample
        self._root = np.sqrt(problem.weights)[:, None].astype(problem.dtype)
        self._is_dual = len(self._root) <= problem.n_features
        # The value of a constant feature; among so many cases its penalty is negligible.
        sampled = problem.features(sample)
        self._constant = float(np.sqrt(np.einsum("ij,ij->i", sampled, sampled).mean())) or 1.0
        order = min(len(self._root), problem.n_features + 1)
        self._gram: np.ndarray = np.zeros((order, order), problem.dtype, order="F")
        self._moments = self._root * problem.targets(slice(None)) if self._is_dual else 0.0
        add_products = linalg.get_blas_funcs("syrk", dtype=problem.dtype)
        for block in self._dual_blocks() if self._is_dual else self._primal_blocks():
            self._gram = add_products(1, block, 1, self._gram, lower=True, overwrite_c=True)
        #: Below this, rounding errors in the Gram matrix outweigh the penalty.
        self.least_penalty = float(np.finfo(problem.dtype).eps * self._gram.diagonal().sum())
        self._factored: float | None = None
        self._factor = np.empty_like(self._gram)

    def _dual_blocks(self) -> Iterator[np.ndarray]:
        features = self._problem.features(slice(None))
        spans = _spans(features.shape[1], len(features))
        for span in progress(spans, len(spans), "Readout"):
            yield np.multiply(self._root, features[:, span] * self._gains[span], order="F")
        yield self._root * self._constant

    def _primal_blocks(self) -> Iterator[np.ndarray]:
        spans = _spans(len(self._root), len(self._gram))
        for span in progress(spans, len(spans), "Readout"):
            block = self._design(span).T
            targets = self._root[span] * self._problem.targets(span)
            self._moments = self._moments + (block @ targets.astype(block.dtype)).astype(float)
            yield block

    def _design(self, rows: Rows) -> np.ndarray:
        root = self._root[rows]
        design = np.full((len(root), len(self._gram)), self._constant, self._gram.dtype)
        np.multiply(self._problem.features(rows), self._gains, out=design[:, :-1])
        design *= root
        return design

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

    def readout(self, penalty: float) -> LinearMap:
        solution = self._solve(penalty)
        if not self._is_dual:
            coef = self._gains[:, None] * solution[:-1]
            return LinearMap(coef, self._constant * solution[-1].astype(float), penalty)
        dual = self._root * solution
        coef = (dual.T @ self._problem.features(slice(None)) * self._gains**2).T
        return LinearMap(coef, self._constant**2 * dual.sum(axis=0, dtype=float), penalty)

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
                scores = self.left_out_scores(candidate, rows)
            except linalg.LinAlgError:
                return np.inf
            return held_out_error(scores, self._problem.targets(rows))

        floor = self.least_penalty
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

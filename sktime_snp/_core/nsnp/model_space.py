"""The reservoir model space: eqs. 17 and 18."""

import numpy as np


class TransitionModel:
    """The ridge model ``u(t+1) = U u(t) + u0`` of one series, fed its states a block at a time."""

    def __init__(self, units: int) -> None:
        self._units = units
        self._pending = np.empty((0, units))
        self._count = 0
        self._sums: np.ndarray | float = 0.0
        self._products: np.ndarray | float = 0.0

    def add(self, states: np.ndarray) -> None:
        """Take the next states. Once they outnumber the units, only their moments are kept."""
        self._pending = np.concatenate([self._pending, states])
        if len(self._pending) > self._units:
            self._fold()

    def _fold(self) -> None:
        pairs = np.hstack([self._pending[:-1], self._pending[1:]])
        self._count += len(pairs)
        self._sums = self._sums + pairs.sum(axis=0)
        self._products = self._products + pairs[:, : self._units].T @ pairs
        self._pending = self._pending[-1:].copy()

    def solve(self, ridge: float) -> np.ndarray:
        """``[vec(U); u0]``, with `U` in row order. `ridge` does not penalise `u0`."""
        units = self._units
        if self._count:
            if len(self._pending) > 1:
                self._fold()
            means = np.asarray(self._sums) / self._count
            mean_before, mean_after = means[:units], means[units:]
            products = self._products - np.outer(self._count * mean_before, means)
            transposed = _solve(products[:, :units], products[:, units:], ridge)
        else:
            # Fewer steps than units: the dual form is cheaper. A lone state predicts itself.
            states = self._pending if len(self._pending) > 1 else self._pending[[0, 0]]
            mean_before, mean_after = states[:-1].mean(axis=0), states[1:].mean(axis=0)
            before = states[:-1] - mean_before
            transposed = before.T @ _solve(before @ before.T, states[1:] - mean_after, ridge)
        return np.concatenate([transposed.T.ravel(), mean_after - mean_before @ transposed])


def _solve(gram: np.ndarray, targets: np.ndarray, ridge: float) -> np.ndarray:
    return np.linalg.solve(gram + ridge * np.eye(len(gram)), targets)


def states_to_drop(n_drop: int, length: int) -> int:
    """`n_drop`, but never more than a quarter of a series."""
    return min(n_drop, length // 4)

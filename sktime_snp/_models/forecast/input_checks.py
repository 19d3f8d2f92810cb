"""Checks of what a forecaster is given."""

from collections.abc import Sequence

import numpy as np

from sktime_snp._utils import rules

SHORTEST_SERIES = 4
MAX_STEPS = 10_000


def check_steps(steps: int) -> None:
    rules.whole(1, MAX_STEPS).check("horizon", steps)


def check_values(y: np.ndarray, name: str, columns: Sequence[object] | None = None) -> None:
    """Refuse a series that is empty, infinite somewhere, or has a column without a value."""
    if not y.size:
        raise ValueError(f"{name} is empty.")
    check_not_infinite(y, name, columns)
    empty = np.flatnonzero(np.isnan(y).all(0))
    if len(empty):
        column = int(empty[0]) if columns is None else columns[empty[0]]
        raise ValueError(f"{name} has no observed value in column {column!r}.")


def check_not_infinite(y: np.ndarray, name: str, columns: Sequence[object] | None = None) -> None:
    if np.isinf(y).any():
        step, column = np.argwhere(np.isinf(y))[0].tolist()
        label = column if columns is None else columns[column]
        raise ValueError(
            f"{name} has an infinite value at step {step} of column {label!r}. "
            "Use NaN for a missing value."
        )

"""Checks of what a forecaster is given."""

from collections.abc import Sequence

import numpy as np

from sktime_snp._core.forecast.experts.exogenous import MAX_FEATURES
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


def check_series(
    series: Sequence[np.ndarray],
    exog: Sequence[np.ndarray] | None,
    shape: tuple[int, int | None] | None = None,
) -> None:
    """Check data to fit on or, given the fitted `shape` (columns, features), to forecast."""
    for i, y in enumerate(series):
        suffix = f" (series {i})" if len(series) > 1 else ""
        check_values(y, f"y{suffix}")
        if exog is not None:
            check_not_infinite(exog[i], f"The exogenous data{suffix}")
    n_features = None if exog is None else exog[0].shape[1]
    if shape is not None:
        check_shape((series[0].shape[1], n_features), shape)
    elif (longest := max(map(len, series))) < SHORTEST_SERIES:
        raise ValueError(f"y has {longest} steps, and a fit needs at least {SHORTEST_SERIES}.")
    elif n_features is not None and not 1 <= n_features <= MAX_FEATURES:
        raise ValueError(
            f"The exogenous data has {n_features} features, counting one for each category, "
            f"and must have 1 to {MAX_FEATURES}."
        )


def check_shape(found: tuple[int, int | None], fitted: tuple[int, int | None]) -> None:
    if found[0] != fitted[0]:
        raise ValueError(f"y has {found[0]} columns, but the model was fitted on {fitted[0]}.")
    if found[1] != fitted[1]:
        raise ValueError(
            f"The exogenous data has {found[1] or 0} features, but the model was fitted on "
            f"{fitted[1] or 0}."
        )

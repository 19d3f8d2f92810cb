"""sktime's panels as `Cases`."""

from typing import Any

import numpy as np
import pandas as pd
from sktime.base import BaseEstimator

from sktime_snp._adapters.pandas.frames import in_order, numbers, split_long, stack_cells
from sktime_snp._core.collection.cases import Cases

MTYPES = ["df-list", "numpy3D", "pd-multiindex", "nested_univ"]
TAGS = {
    "authors": "sktime-snp developers",
    "maintainers": "sktime-snp developers",
    "X_inner_mtype": MTYPES,
    "capability:multivariate": True,
    "capability:unequal_length": True,
    "capability:missing_values": True,
    "capability:random_state": True,
    "property:randomness": "derandomized",
}
#: For classifiers and regressors, which take gaps and any lengths. sktime's search for those copies
#: a memory-mapped array, and reads a nested frame hundreds of times more slowly than we do.
CHEAP_METADATA = ["n_instances", "is_univariate", "feature_kind"]


def read_panel(estimator: BaseEstimator, X: Any, fitting: bool = False) -> Cases:
    """Read every pandas form here, since sktime's converters cost more than a fit."""
    is_flat = isinstance(X, pd.DataFrame) and X.index.nlevels == 1 and not np.ndim(X.iloc[0, 0])
    X = numbers(X) if is_flat else X
    if fitting:
        estimator._channel_names = list(getattr(X[0] if isinstance(X, list) else X, "columns", []))
    if isinstance(X, np.ndarray):
        return Cases(X[:, None] if X.ndim == 2 else X)
    if isinstance(X, list):
        names = estimator._channel_names or list(X[0].columns)
        return Cases([numbers(in_order(frame, names)).T for frame in X])
    X = in_order(X, estimator._channel_names)
    is_nested = X.index.nlevels == 1
    return Cases([stack_cells(row) for row in X.to_numpy()] if is_nested else split_long(X))


def read_users_panel(estimator: BaseEstimator, X: Any) -> Cases:
    """For our own methods, whose `X` sktime has not checked."""
    estimator.check_is_fitted()
    if estimator._is_vectorized:
        raise ValueError("This method needs a model of one target. Fit one for each column of y.")
    is_frames = isinstance(X, list) and X and all(isinstance(case, pd.DataFrame) for case in X)
    if not (is_frames or isinstance(X, np.ndarray | pd.DataFrame)):
        raise TypeError("X must be an array, a DataFrame, or a list of (time, channel) DataFrames.")
    return read_panel(estimator, X)

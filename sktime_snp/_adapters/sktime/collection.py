"""sktime's panels as `Cases`."""

from typing import Any

import numpy as np
import pandas as pd
from sktime.base import BaseEstimator

from sktime_snp._adapters.pandas.frames import numbers, split_long, stack_cells
from sktime_snp._core.collection.cases import Cases

TAGS = {
    "authors": "sktime-snp developers",
    "maintainers": "sktime-snp developers",
    "X_inner_mtype": ["df-list", "numpy3D", "pd-multiindex", "nested_univ"],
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
    if fitting:
        estimator._channel_names = list(getattr(X[0] if isinstance(X, list) else X, "columns", []))
    if isinstance(X, np.ndarray):
        return Cases(X)
    if isinstance(X, list):
        names = estimator._channel_names or list(X[0].columns)
        return Cases([numbers(_in_order(frame, names)).T for frame in X])
    X = _in_order(X, estimator._channel_names)
    is_nested = X.index.nlevels == 1
    return Cases([stack_cells(row) for row in X.to_numpy()] if is_nested else split_long(X))


def _in_order(frame: pd.DataFrame, names: list[Any]) -> pd.DataFrame:
    """Channels that have the names seen in `fit` are matched by name, and others by position."""
    columns = frame.columns.tolist()
    return frame[names] if columns != names and set(columns) == set(names) else frame

"""sktime's panels as `Cases`."""

from typing import Any

import numpy as np
import pandas as pd

from sktime_snp._adapters.pandas.frames import numbers, split_long, stack_cells
from sktime_snp._adapters.sktime.base import SktimeAdapter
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


class SktimeCollectionAdapter(SktimeAdapter):
    """Reads every pandas form itself, since sktime's converters cost more than a fit."""

    def _cases(self, X: Any, fitting: bool = False) -> Cases:
        if fitting:
            first = X[0] if isinstance(X, list) else X
            self._channel_names = list(getattr(first, "columns", []))
        if isinstance(X, np.ndarray):
            return Cases(X)
        if isinstance(X, list):
            names = self._channel_names or list(X[0].columns)
            return Cases([numbers(_in_order(frame, names)).T for frame in X])
        X = _in_order(X, self._channel_names)
        is_nested = X.index.nlevels == 1
        return Cases([stack_cells(row) for row in X.to_numpy()] if is_nested else split_long(X))


class SktimePanelAdapter(SktimeCollectionAdapter):
    """For classifiers and regressors."""

    # We allow gaps and any lengths. sktime's search for them copies a memory-mapped array, and
    # reads a nested frame one value at a time, which takes hundreds of times longer than we do.
    METADATA_REQ_IN_CHECKS = ["n_instances", "is_univariate", "feature_kind"]

    def _check_capabilities(self, X_metadata: dict[str, Any]) -> None:
        """Every panel is within them."""


def _in_order(frame: pd.DataFrame, names: list[Any]) -> pd.DataFrame:
    """Channels that have the names seen in `fit` are matched by name, and others by position."""
    columns = frame.columns.tolist()
    return frame[names] if columns != names and set(columns) == set(names) else frame

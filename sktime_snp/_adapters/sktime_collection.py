"""sktime's panels as `Cases`."""

from typing import Any

import numpy as np
import pandas as pd

from sktime_snp._adapters.sktime_base import SktimeAdapter
from sktime_snp._core.series import Cases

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

    _channel_names: list[Any] | None = None

    def _cases(self, X: Any, fitting: bool = False) -> Cases:
        if isinstance(X, np.ndarray):
            return Cases(X)
        first = X[0] if isinstance(X, list) else X
        if fitting:
            self._channel_names = list(first.columns)
        names = self._channel_names or list(first.columns)
        if isinstance(X, list):
            return Cases([_values(_in_order(frame, names)).T for frame in X])
        X = _in_order(X, names)
        if X.index.nlevels == 1:
            return Cases([_stack(cells) for cells in X.to_numpy()])
        case_of_row = pd.factorize(X.index.get_level_values(0))[0]
        values = _values(X)[np.argsort(case_of_row, kind="stable")]
        return Cases(np.split(values.T, np.cumsum(np.bincount(case_of_row))[:-1], axis=1))


class SktimePanelAdapter(SktimeCollectionAdapter):
    """For classifiers and regressors."""

    def _check_input(self, X: Any, y: Any = None, *args: Any, **kwargs: Any) -> Any:
        check = super()._check_input  # type: ignore[misc]
        if isinstance(X, np.ndarray) and X.ndim == 3 and X.dtype.kind in "iuf":
            # sktime's search for NaN makes a copy of a memory-mapped array, and we allow NaN.
            X = X[:, :, :1]
        return check(X, y, *args, **kwargs)


def _in_order(frame: pd.DataFrame, names: list[Any]) -> pd.DataFrame:
    """Channels that have the names seen in `fit` are matched by name, and others by position."""
    columns = frame.columns.tolist()
    return frame[names] if columns != names and set(columns) == set(names) else frame


def _values(data: pd.DataFrame | pd.Series) -> np.ndarray:
    values = data.to_numpy()
    return np.where(pd.isna(values), np.nan, values) if values.dtype == object else values


def _stack(cells: np.ndarray) -> np.ndarray:
    """One case from the cells of a nested frame. A shorter channel ends in a gap."""
    channels = [_values(cell) if isinstance(cell, pd.Series) else np.ravel(cell) for cell in cells]
    case = np.full((len(channels), max(map(len, channels))), np.nan)
    for row, channel in zip(case, channels, strict=True):
        row[: len(channel)] = channel
    return case

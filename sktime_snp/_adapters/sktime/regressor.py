"""The base of the sktime regressors."""

from typing import Any

from sktime.regression.base import BaseRegressor

from sktime_snp._adapters.calls import RegressorCalls
from sktime_snp._adapters.groups import grouped
from sktime_snp._adapters.sktime.base import SktimeAdapter
from sktime_snp._adapters.sktime.collection import (
    CHEAP_METADATA,
    TAGS,
    read_panel,
    read_users_panel,
)


class SktimeRegressor(SktimeAdapter, RegressorCalls, BaseRegressor):
    _tags = TAGS | {"capability:categorical_in_X": False, "capability:multithreading": True}
    METADATA_REQ_IN_CHECKS = CHEAP_METADATA
    _cases, _read = read_panel, read_users_panel

    def fit(self, X: Any, y: Any, groups: Any = None) -> Any:
        """Fit to the cases `X` and targets `y`. Cases of one of `groups` are held out together."""
        with grouped(groups):
            return super().fit(X, y)

    def _check_capabilities(self, X_metadata: dict[str, Any]) -> None:
        """Every panel is within them."""

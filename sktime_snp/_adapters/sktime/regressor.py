"""The base of the sktime regressors."""

from typing import Any

from sktime.regression.base import BaseRegressor

from sktime_snp._adapters.calls import RegressorCalls
from sktime_snp._adapters.sktime.base import SktimeAdapter
from sktime_snp._adapters.sktime.collection import CHEAP_METADATA, TAGS, read_panel


class SktimeRegressor(SktimeAdapter, RegressorCalls, BaseRegressor):
    _tags = TAGS | {"capability:categorical_in_X": False, "capability:multithreading": True}
    METADATA_REQ_IN_CHECKS = CHEAP_METADATA
    _cases = read_panel

    def _check_capabilities(self, X_metadata: dict[str, Any]) -> None:
        """Every panel is within them."""

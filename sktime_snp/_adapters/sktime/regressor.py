"""The base of the sktime regressors."""

from sktime.regression.base import BaseRegressor

from sktime_snp._adapters.calls import RegressorCalls
from sktime_snp._adapters.sktime.collection import TAGS, SktimePanelAdapter


class SktimeRegressor(RegressorCalls, SktimePanelAdapter, BaseRegressor):
    _tags = TAGS | {"capability:categorical_in_X": False, "capability:multithreading": True}

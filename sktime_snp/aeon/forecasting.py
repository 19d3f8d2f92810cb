"""Forecasters for aeon."""

from dataclasses import dataclass

from sktime_snp._adapters.aeon.forecaster import AeonForecaster
from sktime_snp._models.base import Model, parameter
from sktime_snp._models.forecast.input_checks import MAX_STEPS
from sktime_snp._models.forecast.nsnp import NSNPForecastModel
from sktime_snp._models.mtsa.forecaster import MTSASNNForecastModel
from sktime_snp._utils import rules

__all__ = ["MTSASNNForecaster", "NSNPForecaster"]


@dataclass(eq=False, repr=False)
class _Horizon(Model):
    horizon: int = parameter(
        1, rules.whole(1, MAX_STEPS), "How many steps ahead `predict` and `forecast` look."
    )


@dataclass(eq=False, repr=False)
class _NSNPModel(_Horizon, NSNPForecastModel):
    pass


@dataclass(eq=False, repr=False)
class _MTSASNNModel(_Horizon, MTSASNNForecastModel):
    pass


class NSNPForecaster(_NSNPModel, AeonForecaster):
    """A linear forecaster joined by an NSNP reservoir, wherever held-out errors say it helps.

    `series_to_series_forecast` gives every step up to a horizon, for one channel or several.

    Examples
    --------
    >>> from aeon.datasets import load_airline
    >>> from sktime_snp.aeon import NSNPForecaster
    >>> NSNPForecaster(random_state=0).series_to_series_forecast(load_airline(), 3).shape
    (3,)
    """


class MTSASNNForecaster(_MTSASNNModel, AeonForecaster):
    """The multi-modal spiking network MTSA-SNN, blended with a linear forecaster.

    It takes the same data as `NSNPForecaster`, and needs the ``snn`` extra.

    Examples
    --------
    >>> from aeon.datasets import load_airline
    >>> from sktime_snp.aeon import MTSASNNForecaster
    >>> forecaster = MTSASNNForecaster(max_iter=10, random_state=0)
    >>> forecaster.series_to_series_forecast(load_airline(), 3).shape
    (3,)
    """

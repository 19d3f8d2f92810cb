"""Forecasters for sktime."""

from sktime_snp._adapters.sktime.forecaster import SktimeForecaster
from sktime_snp._models.forecast.nsnp import NSNPForecastModel
from sktime_snp._models.mtsa.forecaster import MTSASNNForecastModel

__all__ = ["MTSASNNForecaster", "NSNPForecaster"]


class NSNPForecaster(NSNPForecastModel, SktimeForecaster):
    """A linear forecaster joined by an NSNP reservoir, wherever held-out errors say it helps.

    It fits one global model to a series, a panel or a hierarchy, with exogenous data, gaps and
    calibrated intervals. `update` moves the forecast on without refitting.

    Examples
    --------
    >>> from sktime.datasets import load_airline
    >>> from sktime_snp.forecasting import NSNPForecaster
    >>> forecaster = NSNPForecaster(random_state=0).fit(load_airline(), fh=[1, 2, 3])
    >>> forecaster.predict_interval(coverage=0.8).shape
    (3, 2)
    """


class MTSASNNForecaster(MTSASNNForecastModel, SktimeForecaster):
    """The multi-modal spiking network MTSA-SNN, blended with a linear forecaster.

    It takes the same data as `NSNPForecaster`, and needs the ``snn`` extra.

    Examples
    --------
    >>> from sktime.datasets import load_airline
    >>> from sktime_snp.forecasting import MTSASNNForecaster
    >>> forecaster = MTSASNNForecaster(max_iter=10, random_state=0)
    >>> forecaster.fit(load_airline(), fh=[1, 2, 3]).predict().shape
    (3,)
    """

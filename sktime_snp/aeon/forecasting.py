"""Forecasters for aeon."""

from dataclasses import dataclass

from sktime_snp._adapters.aeon.forecaster import AeonForecaster
from sktime_snp._models.forecast.nsnp import NSNPForecastModel
from sktime_snp._models.mtsa.forecaster import MTSASNNForecastModel

__all__ = ["MTSASNNForecaster", "NSNPForecaster"]


@dataclass(eq=False, repr=False)
class NSNPForecaster(AeonForecaster, NSNPForecastModel):
    """A bank of NSNP smoothing neurons, and a readout that is pretrained on generated series.

    `series_to_series_forecast` gives every step up to a horizon, for one channel or several.
    `explain` splits a forecast into its parts, and `backtest` scores the model on past cutoffs.

    See Also
    --------
    MTSASNNForecaster : The same forecaster, with a spiking network as its expert.

    References
    ----------
    H. Peng et al. (2024). Reservoir computing models based on spiking neural P systems for time
    series classification. Neural Networks 169.

    Examples
    --------
    >>> from aeon.datasets import load_airline
    >>> from sktime_snp.aeon import NSNPForecaster
    >>> NSNPForecaster(random_state=0).series_to_series_forecast(load_airline(), 3).shape
    (3,)
    """


@dataclass(eq=False, repr=False)
class MTSASNNForecaster(AeonForecaster, MTSASNNForecastModel):
    """The pretrained NSNP forecaster, joined by the spiking network MTSA-SNN where that helps.

    It takes the same data as `NSNPForecaster`, and needs the ``snn`` extra.

    See Also
    --------
    NSNPForecaster : The same forecaster with a reservoir as its expert, and no need of PyTorch.

    Examples
    --------
    >>> from aeon.datasets import load_airline
    >>> from sktime_snp.aeon import MTSASNNForecaster
    >>> forecaster = MTSASNNForecaster(max_iter=10, random_state=0)
    >>> forecaster.series_to_series_forecast(load_airline(), 3).shape
    (3,)
    """

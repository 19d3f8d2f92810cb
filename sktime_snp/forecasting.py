"""Forecasters for sktime."""

from dataclasses import dataclass

from sktime_snp._adapters.sktime.forecaster import SktimeForecaster
from sktime_snp._models.forecast.nsnp import NSNPForecastModel
from sktime_snp._models.mtsa.forecaster import MTSASNNForecastModel

__all__ = ["MTSASNNForecaster", "NSNPForecaster"]


@dataclass(eq=False, repr=False)
class NSNPForecaster(SktimeForecaster, NSNPForecastModel):
    """A bank of NSNP smoothing neurons, and a readout that is pretrained on generated series.

    It forecasts a series, a panel or a hierarchy, with exogenous data and gaps.
    Forecasts, intervals and variances describe one distribution. `explain` splits a forecast into
    its parts, and `backtest` scores the model on past cutoffs.

    See Also
    --------
    MTSASNNForecaster : The same forecaster, with a spiking network as its expert.

    References
    ----------
    H. Peng et al. (2024). Reservoir computing models based on spiking neural P systems for time
    series classification. Neural Networks 169.

    Examples
    --------
    >>> from sktime.datasets import load_airline
    >>> from sktime_snp.forecasting import NSNPForecaster
    >>> forecaster = NSNPForecaster(random_state=0).fit(load_airline(), fh=[1, 2, 3])
    >>> forecaster.predict_interval(coverage=0.8).shape
    (3, 2)
    """


@dataclass(eq=False, repr=False)
class MTSASNNForecaster(SktimeForecaster, MTSASNNForecastModel):
    """The pretrained NSNP forecaster, joined by the spiking network MTSA-SNN where that helps.

    It takes the same data as `NSNPForecaster`, and needs the ``snn`` extra.

    See Also
    --------
    NSNPForecaster : The same forecaster with a reservoir as its expert, and no need of PyTorch.

    Examples
    --------
    >>> from sktime.datasets import load_airline
    >>> from sktime_snp.forecasting import MTSASNNForecaster
    >>> forecaster = MTSASNNForecaster(max_iter=10, random_state=0)
    >>> forecaster.fit(load_airline(), fh=[1, 2, 3]).predict().shape
    (3,)
    """

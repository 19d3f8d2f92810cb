"""Regressors for aeon."""

from sktime_snp._adapters.aeon.collection import AeonRegressor
from sktime_snp._models.collection.multisnp import MultiSNPRegression
from sktime_snp._models.collection.rc_snp import RCRMSSNPRegression, RCSNPRegression
from sktime_snp._models.mtsa.collection import MTSARegression


class MultiSNPRegressor(MultiSNPRegression, AeonRegressor):
    """Hundreds of tiny delayed NSNP reservoirs, their spike statistics, and a ridge readout.

    Examples
    --------
    >>> from aeon.datasets import load_covid_3month
    >>> from sktime_snp.aeon import MultiSNPRegressor
    >>> model = MultiSNPRegressor(random_state=0).fit(*load_covid_3month(split="train"))
    >>> model.predict(load_covid_3month(split="test")[0]).shape
    (61,)
    """


class RCSNPRegressor(RCSNPRegression, AeonRegressor):
    """RC-SNP (Peng et al. 2024): an NSNP reservoir's last state, and a ridge readout.

    Examples
    --------
    >>> from aeon.datasets import load_covid_3month
    >>> from sktime_snp.aeon import RCSNPRegressor
    >>> model = RCSNPRegressor(random_state=0).fit(*load_covid_3month(split="train"))
    >>> model.predict(load_covid_3month(split="test")[0]).shape
    (61,)
    """


class RCRMSSNPRegressor(RCRMSSNPRegression, AeonRegressor):
    """RC-RMS-SNP (Peng et al. 2024): an NSNP reservoir's model space, and a ridge readout.

    Examples
    --------
    >>> from aeon.datasets import load_covid_3month
    >>> from sktime_snp.aeon import RCRMSSNPRegressor
    >>> model = RCRMSSNPRegressor(random_state=0).fit(*load_covid_3month(split="train"))
    >>> model.predict(load_covid_3month(split="test")[0]).shape
    (61,)
    """


class MTSASNNRegressor(MTSARegression, AeonRegressor):
    """MTSA-SNN: a spiking network that fuses a series with its scalogram, or with your image.

    It needs the ``snn`` extra. After `fit`, `history_` holds the losses.

    Examples
    --------
    >>> from aeon.datasets import load_covid_3month
    >>> from sktime_snp.aeon import MTSASNNRegressor
    >>> model = MTSASNNRegressor(max_iter=50, random_state=0)
    >>> model = model.fit(*load_covid_3month(split="train"))
    >>> model.predict(load_covid_3month(split="test")[0]).shape
    (61,)
    """

    _tags = {"capability:multithreading": False}

"""Regressors for aeon."""

from dataclasses import dataclass

from sktime_snp._adapters.aeon.collection import AeonRegressor
from sktime_snp._models.collection.multisnp import MultiSNP
from sktime_snp._models.collection.pipeline import Supervised
from sktime_snp._models.collection.rc_snp import RCRMSSNP, RCSNP
from sktime_snp._models.mtsa.collection import MTSACollectionModel


@dataclass(eq=False, repr=False)
class MultiSNPRegressor(MultiSNP, Supervised, AeonRegressor):
    """Hundreds of tiny delayed NSNP reservoirs, their spike statistics, and a ridge readout.

    Examples
    --------
    >>> from aeon.datasets import load_covid_3month
    >>> from sktime_snp.aeon import MultiSNPRegressor
    >>> model = MultiSNPRegressor(random_state=0).fit(*load_covid_3month(split="train"))
    >>> model.predict(load_covid_3month(split="test")[0]).shape
    (61,)
    """


@dataclass(eq=False, repr=False)
class RCSNPRegressor(RCSNP, Supervised, AeonRegressor):
    """RC-SNP (Peng et al. 2024): an NSNP reservoir's last state, and a ridge readout.

    Examples
    --------
    >>> from aeon.datasets import load_covid_3month
    >>> from sktime_snp.aeon import RCSNPRegressor
    >>> model = RCSNPRegressor(random_state=0).fit(*load_covid_3month(split="train"))
    >>> model.predict(load_covid_3month(split="test")[0]).shape
    (61,)
    """


@dataclass(eq=False, repr=False)
class RCRMSSNPRegressor(RCRMSSNP, Supervised, AeonRegressor):
    """RC-RMS-SNP (Peng et al. 2024): an NSNP reservoir's model space, and a ridge readout.

    Examples
    --------
    >>> from aeon.datasets import load_covid_3month
    >>> from sktime_snp.aeon import RCRMSSNPRegressor
    >>> model = RCRMSSNPRegressor(random_state=0).fit(*load_covid_3month(split="train"))
    >>> model.predict(load_covid_3month(split="test")[0]).shape
    (61,)
    """


@dataclass(eq=False, repr=False)
class MTSASNNRegressor(MTSACollectionModel, AeonRegressor):
    """MTSA-SNN: a spiking network that fuses a series with its scalogram, or with your image.

    It needs the ``snn`` extra.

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

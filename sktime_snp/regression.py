"""Regressors for sktime."""

from dataclasses import dataclass

from sktime_snp._adapters.sktime.regressor import SktimeRegressor
from sktime_snp._models.collection.multisnp import MultiSNP
from sktime_snp._models.collection.pipeline import Supervised
from sktime_snp._models.collection.rc_snp import RCRMSSNP, RCSNP
from sktime_snp._models.mtsa.collection import MTSACollectionModel

__all__ = ["MTSASNNRegressor", "MultiSNPRegressor", "RCRMSSNPRegressor", "RCSNPRegressor"]


@dataclass(eq=False, repr=False)
class MultiSNPRegressor(MultiSNP, Supervised, SktimeRegressor):
    """Hundreds of tiny delayed NSNP reservoirs, their spike statistics, and a ridge readout.

    Examples
    --------
    >>> from sktime.datasets import load_tecator
    >>> from sktime_snp.regression import MultiSNPRegressor
    >>> model = MultiSNPRegressor(random_state=0).fit(*load_tecator(split="train"))
    >>> model.predict(load_tecator(split="test")[0]).shape
    (43,)
    """


@dataclass(eq=False, repr=False)
class RCSNPRegressor(RCSNP, Supervised, SktimeRegressor):
    """RC-SNP (Peng et al. 2024): an NSNP reservoir's last state, and a ridge readout.

    Examples
    --------
    >>> from sktime.datasets import load_tecator
    >>> from sktime_snp.regression import RCSNPRegressor
    >>> model = RCSNPRegressor(random_state=0).fit(*load_tecator(split="train"))
    >>> model.predict(load_tecator(split="test")[0]).shape
    (43,)
    """


@dataclass(eq=False, repr=False)
class RCRMSSNPRegressor(RCRMSSNP, Supervised, SktimeRegressor):
    """RC-RMS-SNP (Peng et al. 2024): an NSNP reservoir's model space, and a ridge readout.

    Examples
    --------
    >>> from sktime.datasets import load_tecator
    >>> from sktime_snp.regression import RCRMSSNPRegressor
    >>> model = RCRMSSNPRegressor(random_state=0).fit(*load_tecator(split="train"))
    >>> model.predict(load_tecator(split="test")[0]).shape
    (43,)
    """


@dataclass(eq=False, repr=False)
class MTSASNNRegressor(MTSACollectionModel, SktimeRegressor):
    """MTSA-SNN: a spiking network that fuses a series with its scalogram, or with your image.

    It needs the ``snn`` extra.

    Examples
    --------
    >>> from sktime.datasets import load_tecator
    >>> from sktime_snp.regression import MTSASNNRegressor
    >>> model = MTSASNNRegressor(max_iter=50, random_state=0)
    >>> model = model.fit(*load_tecator(split="train"))
    >>> model.predict(load_tecator(split="test")[0]).shape
    (43,)
    """

    _tags = {"capability:multithreading": False}

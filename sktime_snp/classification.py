"""Classifiers for sktime."""

from dataclasses import dataclass

from sktime_snp._adapters.sktime.classifier import SktimeClassifier
from sktime_snp._models.collection.multisnp import MultiSNP
from sktime_snp._models.collection.pipeline import Supervised
from sktime_snp._models.collection.rc_snp import RCRMSSNP, RCSNP
from sktime_snp._models.mtsa.collection import MTSACollectionModel

__all__ = ["MTSASNNClassifier", "MultiSNPClassifier", "RCRMSSNPClassifier", "RCSNPClassifier"]


@dataclass(eq=False, repr=False)
class MultiSNPClassifier(MultiSNP, Supervised, SktimeClassifier):
    """Hundreds of tiny delayed NSNP reservoirs, their spike statistics, and a ridge readout.

    Examples
    --------
    >>> from sktime.datasets import load_unit_test
    >>> from sktime_snp.classification import MultiSNPClassifier
    >>> model = MultiSNPClassifier(random_state=0).fit(*load_unit_test(split="train"))
    >>> bool(model.score(*load_unit_test(split="test")) > 0.7)
    True
    """


@dataclass(eq=False, repr=False)
class RCSNPClassifier(RCSNP, Supervised, SktimeClassifier):
    """RC-SNP (Peng et al. 2024): an NSNP reservoir's last state, and a ridge readout.

    Examples
    --------
    >>> from sktime.datasets import load_unit_test
    >>> from sktime_snp.classification import RCSNPClassifier
    >>> model = RCSNPClassifier(random_state=0).fit(*load_unit_test(split="train"))
    >>> bool(model.score(*load_unit_test(split="test")) > 0.7)
    True
    """


@dataclass(eq=False, repr=False)
class RCRMSSNPClassifier(RCRMSSNP, Supervised, SktimeClassifier):
    """RC-RMS-SNP (Peng et al. 2024): an NSNP reservoir's model space, and a ridge readout.

    Examples
    --------
    >>> from sktime.datasets import load_unit_test
    >>> from sktime_snp.classification import RCRMSSNPClassifier
    >>> model = RCRMSSNPClassifier(random_state=0).fit(*load_unit_test(split="train"))
    >>> bool(model.score(*load_unit_test(split="test")) > 0.7)
    True
    """


@dataclass(eq=False, repr=False)
class MTSASNNClassifier(MTSACollectionModel, SktimeClassifier):
    """MTSA-SNN: a spiking network that fuses a series with its scalogram, or with your image.

    It needs the ``snn`` extra.

    Examples
    --------
    >>> from sktime.datasets import load_unit_test
    >>> from sktime_snp.classification import MTSASNNClassifier
    >>> model = MTSASNNClassifier(max_iter=50, random_state=0)
    >>> model = model.fit(*load_unit_test(split="train"))
    >>> bool(model.score(*load_unit_test(split="test")) > 0.7)
    True
    """

    _tags = {"capability:multithreading": False}

"""Classifiers for sktime."""

from sktime_snp._adapters.sktime.classifier import SktimeClassifier
from sktime_snp._models.collection.multisnp import MultiSNPClassification
from sktime_snp._models.collection.rc_snp import RCRMSSNPClassification, RCSNPClassification
from sktime_snp._models.mtsa.collection import MTSAClassification

__all__ = ["MTSASNNClassifier", "MultiSNPClassifier", "RCRMSSNPClassifier", "RCSNPClassifier"]


class MultiSNPClassifier(MultiSNPClassification, SktimeClassifier):
    """Hundreds of tiny delayed NSNP reservoirs, their spike statistics, and a ridge readout.

    Examples
    --------
    >>> from sktime.datasets import load_unit_test
    >>> from sktime_snp.classification import MultiSNPClassifier
    >>> model = MultiSNPClassifier(random_state=0).fit(*load_unit_test(split="train"))
    >>> bool(model.score(*load_unit_test(split="test")) > 0.7)
    True
    """


class RCSNPClassifier(RCSNPClassification, SktimeClassifier):
    """RC-SNP (Peng et al. 2024): an NSNP reservoir's last state, and a ridge readout.

    Examples
    --------
    >>> from sktime.datasets import load_unit_test
    >>> from sktime_snp.classification import RCSNPClassifier
    >>> model = RCSNPClassifier(random_state=0).fit(*load_unit_test(split="train"))
    >>> bool(model.score(*load_unit_test(split="test")) > 0.7)
    True
    """


class RCRMSSNPClassifier(RCRMSSNPClassification, SktimeClassifier):
    """RC-RMS-SNP (Peng et al. 2024): an NSNP reservoir's model space, and a ridge readout.

    Examples
    --------
    >>> from sktime.datasets import load_unit_test
    >>> from sktime_snp.classification import RCRMSSNPClassifier
    >>> model = RCRMSSNPClassifier(random_state=0).fit(*load_unit_test(split="train"))
    >>> bool(model.score(*load_unit_test(split="test")) > 0.7)
    True
    """


class MTSASNNClassifier(MTSAClassification, SktimeClassifier):
    """MTSA-SNN: a spiking network that fuses a series with its scalogram, or with your image.

    It needs the ``snn`` extra. After `fit`, `history_` holds the losses.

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

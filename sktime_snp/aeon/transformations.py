"""Transformers for aeon."""

from dataclasses import dataclass

from sktime_snp._adapters.aeon.collection import AeonTransformer
from sktime_snp._models.collection.multisnp import MultiSNP
from sktime_snp._models.collection.rc_snp import EitherRepresentation


@dataclass(eq=False, repr=False)
class MultiSNPTransformer(MultiSNP, AeonTransformer):
    """MultiSNP's spike statistics, standardised: one row for each case.

    Examples
    --------
    >>> from aeon.datasets import load_unit_test
    >>> from sktime_snp.aeon import MultiSNPTransformer
    >>> X, _ = load_unit_test(split="train")
    >>> MultiSNPTransformer(n_features=2048).fit_transform(X).shape
    (20, 2048)
    """


@dataclass(eq=False, repr=False)
class NSNPTransformer(EitherRepresentation, AeonTransformer):
    """An NSNP reservoir's model space or last state, centred: one row for each case.

    Examples
    --------
    >>> from aeon.datasets import load_unit_test
    >>> from sktime_snp.aeon import NSNPTransformer
    >>> X, _ = load_unit_test(split="train")
    >>> NSNPTransformer(100, representation="last_state").fit_transform(X).shape
    (20, 100)
    """

"""Every estimator again, under the same name, for aeon."""

from sktime_snp._core.extras import require

require("aeon")

from sktime_snp.aeon.classification import (
    MultiSNPClassifier,
    RCRMSSNPClassifier,
    RCSNPClassifier,
)
from sktime_snp.aeon.clustering import NSNPClusterer
from sktime_snp.aeon.regression import (
    MultiSNPRegressor,
    RCRMSSNPRegressor,
    RCSNPRegressor,
)
from sktime_snp.aeon.transformations import MultiSNPTransformer, NSNPTransformer

__all__ = [
    "MultiSNPClassifier",
    "MultiSNPRegressor",
    "MultiSNPTransformer",
    "NSNPClusterer",
    "NSNPTransformer",
    "RCRMSSNPClassifier",
    "RCRMSSNPRegressor",
    "RCSNPClassifier",
    "RCSNPRegressor",
]

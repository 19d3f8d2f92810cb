"""Every estimator again, under the same name, for aeon."""

from sktime_snp._core.extras import require

require("aeon")

from sktime_snp.aeon.classification import (
    MTSASNNClassifier,
    MultiSNPClassifier,
    RCRMSSNPClassifier,
    RCSNPClassifier,
)
from sktime_snp.aeon.clustering import NSNPClusterer
from sktime_snp.aeon.regression import (
    MTSASNNRegressor,
    MultiSNPRegressor,
    RCRMSSNPRegressor,
    RCSNPRegressor,
)
from sktime_snp.aeon.transformations import MultiSNPTransformer, NSNPTransformer

__all__ = [
    "MTSASNNClassifier",
    "MTSASNNRegressor",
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

"""Every estimator again, under the same name, for aeon."""

from sktime_snp._utils.extras import require

require("aeon")

from sktime_snp.aeon.classification import (
    MTSASNNClassifier,
    MultiSNPClassifier,
    RCRMSSNPClassifier,
    RCSNPClassifier,
)
from sktime_snp.aeon.clustering import NSNPClusterer
from sktime_snp.aeon.forecasting import MTSASNNForecaster, NSNPForecaster
from sktime_snp.aeon.regression import (
    MTSASNNRegressor,
    MultiSNPRegressor,
    RCRMSSNPRegressor,
    RCSNPRegressor,
)
from sktime_snp.aeon.transformations import MultiSNPTransformer, NSNPTransformer

__all__ = [
    "MTSASNNClassifier",
    "MTSASNNForecaster",
    "MTSASNNRegressor",
    "MultiSNPClassifier",
    "MultiSNPRegressor",
    "MultiSNPTransformer",
    "NSNPClusterer",
    "NSNPForecaster",
    "NSNPTransformer",
    "RCRMSSNPClassifier",
    "RCRMSSNPRegressor",
    "RCSNPClassifier",
    "RCSNPRegressor",
]

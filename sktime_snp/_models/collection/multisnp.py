"""MultiSNP: hundreds of tiny delayed NSNP reservoirs, summarised by spike statistics."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from sktime_snp._core.collection.cases import Cases
from sktime_snp._core.multisnp.bank import FEATURE_COUNT, Bank
from sktime_snp._core.multisnp.kernel import GROUP_FEATURES, N_STATISTICS
from sktime_snp._core.readout.feature_scaling import Standardiser
from sktime_snp._models.base import parameter
from sktime_snp._models.collection.features import Encoder, Features, Transformation
from sktime_snp._models.collection.supervised import FeatureClassification, FeatureRegression
from sktime_snp._utils import rules

DEFAULT_FEATURES = 36 * GROUP_FEATURES
#: Beyond `MANY_CASES`, the readout's cost grows with the square of the features.
MANY_CASES, FEATURES_FOR_MANY_CASES = 5000, 12 * GROUP_FEATURES
#: Steps of one group in a chunk: about 2 ms of work.
CHUNK_STEPS = 2**16
#: A feature that barely varies is not blown up to the size of the others.
SPREAD_FLOOR = 0.3


@dataclass(eq=False, repr=False)
class BankFeatures(Features):
    """The spike statistics of `bank_`."""

    n_features: int | str = parameter(
        "auto",
        FEATURE_COUNT | rules.one_of("auto"),
        "More is more accurate, and slower. It is rounded down to a multiple of 1,024, and is at "
        f"least that. 'auto' is {DEFAULT_FEATURES:,}, or {FEATURES_FOR_MANY_CASES:,} beyond "
        f"{MANY_CASES:,} training cases.",
        positional=True,
    )

    _test_parameters: ClassVar[tuple[dict[str, Any], ...]] = (
        {"n_features": 1024},
        {"n_features": 3072},
    )

    def _fit_encoder(self, cases: Cases, rng: np.random.Generator) -> int:
        automatic = DEFAULT_FEATURES if len(cases) <= MANY_CASES else FEATURES_FOR_MANY_CASES
        n_features = automatic if isinstance(self.n_features, str) else self.n_features
        self.bank_ = Bank.fit(cases, self.scaler_, n_features, rng)
        return self.bank_.n_features

    def _encoder(self, training: bool = False) -> Encoder:
        return self.bank_

    def _chunk_cases(self, length: float) -> int:
        return max(1, int(CHUNK_STEPS / ((length + 20) * len(self.bank_.delays))))

    def _standardiser(self, mean: np.ndarray, spread: np.ndarray) -> Standardiser:
        by_statistic = spread.reshape(len(self.bank_.delays), N_STATISTICS, -1)
        floor = SPREAD_FLOOR * by_statistic.mean(axis=(0, 2), keepdims=True) + 1e-6
        return Standardiser(mean, 1 / (by_statistic + floor).ravel())

    def _size_advice(self) -> str:
        return "Lower n_features"


@dataclass(eq=False, repr=False)
class MultiSNPClassification(BankFeatures, FeatureClassification):
    _emphasise = True


@dataclass(eq=False, repr=False)
class MultiSNPRegression(BankFeatures, FeatureRegression):
    _emphasise = True


@dataclass(eq=False, repr=False)
class MultiSNPTransformation(BankFeatures, Transformation):
    pass

"""MultiSNP's parameters and encoder. `pipeline.py` has the steps before and after it."""

from dataclasses import dataclass
from typing import Any, ClassVar, cast

import numpy as np

from sktime_snp._core.collection.cases import Cases
from sktime_snp._core.collection.scaling import Scaler
from sktime_snp._core.multisnp.bank import FEATURE_COUNT, MANY_CASES
from sktime_snp._core.multisnp.encoder import MultiSNPEncoder
from sktime_snp._core.multisnp.kernel import GROUP_FEATURES
from sktime_snp._models.base import Model, parameter
from sktime_snp._models.collection.pipeline import Pipeline
from sktime_snp._utils import rules
from sktime_snp._utils.saving import State

DEFAULT_FEATURES = 24 * GROUP_FEATURES
#: Beyond so many cases, the readout's cost grows with the square of the features.
FEATURES_BEYOND = {MANY_CASES: 12 * GROUP_FEATURES, 20_000: 8 * GROUP_FEATURES}
#: Many short cases take this many features for each of their values, and at least the second.
FEATURES_A_VALUE, FEWEST_FEATURES = 256, 4 * GROUP_FEATURES


@dataclass(eq=False, repr=False)
class MultiSNP(Model):
    """Hundreds of tiny delayed NSNP reservoirs, summarised by spike statistics.

    Attributes
    ----------
    n_features_ : int
        Number of features.

    See Also
    --------
    MultiSNPClassifier : A classifier on MultiSNP's features.
    MultiSNPRegressor : A regressor on MultiSNP's features.
    MultiSNPTransformer : MultiSNP's features alone.
    NSNPClusterer : k-means on MultiSNP's features.

    References
    ----------
    H. Peng, X. Xiong, M. Wu, J. Wang, Q. Yang, D. Orellana-Martín and M. J. Pérez-Jiménez (2024).
    "Reservoir computing models based on spiking neural P systems for time series classification".
    Neural Networks 169. MultiSNP is this package's own model, of that paper's neurons.
    """

    n_features: int | str = parameter(
        "auto",
        FEATURE_COUNT | rules.one_of("auto"),
        "More is more accurate, and slower. It is rounded down to a multiple of 1,024, and is at "
        f"least that. 'auto' is {DEFAULT_FEATURES:,}, and {FEWEST_FEATURES:,} to 12,288 beyond "
        "5,000 training cases.",
        positional=True,
    )

    _test_parameters: ClassVar[tuple[dict[str, Any], ...]] = (
        {"n_features": 1024},
        {"n_features": 3072},
    )

    def _fit_scaler(self, cases: Cases, rng: np.random.Generator) -> Scaler:
        return Scaler.fit(cases, rng, resist_codes=True)

    def _fit_encoder(
        self, cases: Cases, scaler: Scaler, rng: np.random.Generator
    ) -> MultiSNPEncoder:
        n_features = _automatic_size(cases) if isinstance(self.n_features, str) else self.n_features
        return MultiSNPEncoder.fit(cases, scaler, n_features, rng)

    def _pipeline(self) -> Pipeline:
        return self._fitted(Pipeline)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Each feature's name, which begins with its channels.

        Those are `input_features`, or else the names seen in `fit`, or else numbers.
        """
        model = self._pipeline()
        channels = self._channel_labels(len(model.scaler.centre), input_features)
        return np.array(cast(MultiSNPEncoder, model.encoder).feature_names(channels), object)

    def _channel_labels(self, n_channels: int, given: Any) -> list[str]:
        if given is not None and len(given) != n_channels:
            raise ValueError(f"input_features has {len(given)} names for {n_channels} channels.")
        names = (
            (getattr(self, "_channel_names", None) or range(n_channels)) if given is None else given
        )
        return [str(name) for name in names]

    @property
    def n_features_(self) -> int:
        return self._pipeline().encoder.n_features

    @classmethod
    def _migrate(cls, state: State, version: int) -> State:
        if "bank_" in state:
            state["_encoder"] = state.pop("bank_")
        return super()._migrate(state, version)


def _automatic_size(cases: Cases) -> int:
    limits = [size for n_cases, size in FEATURES_BEYOND.items() if len(cases) > n_cases]
    enough = int(FEATURES_A_VALUE * cases.n_channels * cases.lengths.mean())
    return min(*limits, max(enough, FEWEST_FEATURES)) if limits else DEFAULT_FEATURES

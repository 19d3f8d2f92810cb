"""RC-SNP and RC-RMS-SNP (Peng et al. 2024): one large NSNP reservoir."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from sktime_snp._core.collection.cases import Cases
from sktime_snp._core.nsnp.batched import BATCH
from sktime_snp._core.nsnp.representations import LastStates, ModelSpaces
from sktime_snp._models.base import parameter, with_default
from sktime_snp._models.collection.features import Encoder, Features, Transformation, sample_rows
from sktime_snp._models.collection.supervised import FeatureClassification, FeatureRegression
from sktime_snp._utils import rules
from sktime_snp.nodes.reservoir import RULES, NSNPReservoir

#: The model space's basis comes from about this many steps of the training cases.
BASIS_STEPS = 8192
#: The default spread of a neuron's total input; much more would saturate it.
INPUT_DRIVE = 0.15


@dataclass(eq=False, repr=False)
class LastStateFeatures(Features):
    """Each case's last state in `reservoir_`."""

    n_units: int = parameter(800, RULES["units"], "Number of neurons.", positional=True)
    alpha: float = parameter(0.9, RULES["alpha"], "The share of its state that a neuron keeps.")
    beta: float = parameter(0.1, RULES["beta"], "The share of its state that a neuron spikes on.")
    spectral_radius: float = parameter(
        0.99, rules.positive(), "Of W. States fade when alpha + beta * spectral_radius < 1."
    )
    connectivity: float = parameter(
        0.05, RULES["rc_connectivity"], "The share of the weights in W that are not zero."
    )
    input_scaling: float | str = parameter(
        "auto",
        rules.positive() | rules.one_of("auto"),
        "The size of the input weights; channels are standardised first. 'auto' is "
        f"{INPUT_DRIVE} over the root of the number of channels.",
    )
    bias_scaling: float = parameter(
        0.3, rules.real(0), "The standard deviation of the biases; the paper has none."
    )
    bidirectional: bool = parameter(
        False, rules.BOOLEAN, "Whether to read each series backwards too, for twice the features."
    )
    noise: float = parameter(
        0.0, rules.real(0), "The standard deviation of noise inside the neurons, in fit only."
    )

    _test_parameters: ClassVar[tuple[dict[str, Any], ...]] = (
        {"n_units": 20},
        {"n_units": 12, "bidirectional": True, "alpha": 0.5},
    )

    def _fit_encoder(self, cases: Cases, rng: np.random.Generator) -> int:
        self._noise_seed = int(rng.integers(2**63))
        automatic = INPUT_DRIVE / cases.n_channels**0.5
        self.reservoir_ = NSNPReservoir(
            int(self.n_units),
            alpha=self.alpha,
            beta=self.beta,
            sr=self.spectral_radius,
            rc_connectivity=self.connectivity,
            input_scaling=automatic if isinstance(self.input_scaling, str) else self.input_scaling,
            bias=self.bias_scaling * rng.standard_normal(self.n_units),
            input_dim=cases.n_channels,
            dtype=np.float32,
            seed=int(rng.integers(2**63)),
        )
        self.reservoir_.initialize(None)
        return self.reservoir_.units * (1 + self.bidirectional)

    def _last_states(self, training: bool) -> LastStates:
        noise = self.noise if training else 0.0
        return LastStates(self.reservoir_.weights(), self.bidirectional, noise, self._noise_seed)

    def _encoder(self, training: bool = False) -> Encoder:
        return self._last_states(training)

    def _chunk_cases(self, length: float) -> int:
        return BATCH * int(np.clip(2**17 / (length * self.reservoir_.units), 1, 64))

    def _size_advice(self) -> str:
        return "Lower n_units"


@dataclass(eq=False, repr=False)
class ModelSpaceFeatures(LastStateFeatures):
    """Each case's linear model of its own states, in the coordinates of `basis_`."""

    alpha: float = with_default(LastStateFeatures, "alpha", 0.4)
    beta: float = with_default(LastStateFeatures, "beta", 0.6)
    bidirectional: bool = with_default(LastStateFeatures, "bidirectional", True)
    rank: int | None = parameter(
        48,
        rules.whole(1) | rules.NONE,
        "The model space is fitted in this many main directions of the training states. None is "
        "the paper's exact form, with n_units * (n_units + 1) features.",
    )
    model_ridge: float = parameter(2.0, rules.positive(), "The penalty in eq. 18; the paper has 5.")
    n_drop: int = parameter(
        1,
        rules.whole(0),
        "How many first states to leave out, up to a quarter of a series; the paper drops 5.",
    )

    _test_parameters: ClassVar[tuple[dict[str, Any], ...]] = (
        {"n_units": 20, "rank": 6},
        {"n_units": 6, "rank": None, "bidirectional": False},
    )

    def _fit_encoder(self, cases: Cases, rng: np.random.Generator) -> int:
        super()._fit_encoder(cases, rng)
        width, self.basis_ = int(min(self.rank or self.n_units, self.n_units)), None
        if width < self.n_units:
            size = int(np.clip(BASIS_STEPS / cases.lengths.mean(), BATCH, 8 * BATCH))
            rows = sample_rows(len(cases), size - size % BATCH, rng)
            sample = self.scaler_(cases.pack(rows))
            self.basis_ = self._last_states(training=False).subspace(sample, width, rng)
        return width * (width + 1) * (1 + self.bidirectional)

    def _encoder(self, training: bool = False) -> Encoder:
        shared = vars(self._last_states(training))
        return ModelSpaces(
            **shared, basis=self.basis_, ridge=self.model_ridge, n_drop=int(self.n_drop)
        )

    def _size_advice(self) -> str:
        return "Lower rank"


@dataclass(eq=False, repr=False)
class RCSNPClassification(LastStateFeatures, FeatureClassification):
    pass


@dataclass(eq=False, repr=False)
class RCSNPRegression(LastStateFeatures, FeatureRegression):
    pass


@dataclass(eq=False, repr=False)
class RCRMSSNPClassification(ModelSpaceFeatures, FeatureClassification):
    pass


@dataclass(eq=False, repr=False)
class RCRMSSNPRegression(ModelSpaceFeatures, FeatureRegression):
    pass


@dataclass(eq=False, repr=False)
class NSNPTransformation(ModelSpaceFeatures, Transformation):
    representation: str = parameter(
        "model_space",
        rules.one_of("model_space", "last_state"),
        "RC-RMS-SNP's features, or RC-SNP's.",
    )

    _test_parameters: ClassVar[tuple[dict[str, Any], ...]] = (
        {"n_units": 20, "rank": 4},
        {"n_units": 8, "representation": "last_state"},
    )

    def _features_class(self) -> type[LastStateFeatures]:
        return ModelSpaceFeatures if self.representation == "model_space" else LastStateFeatures

    def _fit_encoder(self, cases: Cases, rng: np.random.Generator) -> int:
        return self._features_class()._fit_encoder(self, cases, rng)

    def _encoder(self, training: bool = False) -> Encoder:
        return self._features_class()._encoder(self, training)

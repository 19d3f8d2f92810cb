"""RC-SNP and RC-RMS-SNP (Peng et al. 2024): one large NSNP reservoir."""

from dataclasses import dataclass
from typing import Any, ClassVar, cast

import numpy as np

from sktime_snp._core.collection.cases import Cases, sample_rows
from sktime_snp._core.collection.scaling import Scaler
from sktime_snp._core.nsnp.batched import BATCH
from sktime_snp._core.nsnp.representations import LastStates, ModelSpaces
from sktime_snp._models.base import Model, parameter, with_default
from sktime_snp._models.collection.pipeline import Pipeline
from sktime_snp._utils import rules
from sktime_snp._utils.saving import State
from sktime_snp.nodes.reservoir import RULES, NSNPReservoir

#: The model space's basis comes from about this many steps of the training cases.
BASIS_STEPS = 8192
#: The default standard deviation of a neuron's total input; much more would saturate it.
INPUT_DRIVE = 0.15


@dataclass(eq=False, repr=False)
class RCSNP(Model):
    """Each case's last state in one reservoir.

    Attributes
    ----------
    reservoir_ : NSNPReservoir
        The reservoir. Its inputs are the standardised channels.
    n_features_ : int
        Number of features.

    See Also
    --------
    RCSNPClassifier : A classifier on the last state.
    RCRMSSNPClassifier : A classifier on the model space, which is more accurate.
    NSNPTransformer : Either representation alone.
    MultiSNPClassifier : The most accurate classifier here.

    References
    ----------
    H. Peng, X. Xiong, M. Wu, J. Wang, Q. Yang, D. Orellana-Martín and M. J. Pérez-Jiménez (2024).
    "Reservoir computing models based on spiking neural P systems for time series classification".
    Neural Networks 169.
    """

    n_units: int = parameter(800, RULES["units"], "Number of neurons.", positional=True)
    alpha: float = parameter(0.9, RULES["alpha"], "The fraction of its state that a neuron keeps.")
    beta: float = parameter(
        0.1, RULES["beta"], "The fraction of its state that a neuron spikes on."
    )
    spectral_radius: float = parameter(
        0.99, rules.positive(), "Of W. States fade when alpha + beta * spectral_radius < 1."
    )
    connectivity: float = parameter(
        0.05, RULES["rc_connectivity"], "The fraction of the weights in W that are not zero."
    )
    input_scaling: float | str = parameter(
        "auto",
        rules.positive() | rules.one_of("auto"),
        "The size of the input weights; channels are standardised first. 'auto' is "
        f"{INPUT_DRIVE} times the root of each channel's fraction of the relevance.",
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

    def _fit_encoder(self, cases: Cases, scaler: Scaler, rng: np.random.Generator) -> LastStates:
        noise_seed = int(rng.integers(2**63))
        automatic = (INPUT_DRIVE * np.sqrt(scaler.fractions)).tolist()
        reservoir = NSNPReservoir(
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
        reservoir.initialize(None)
        return LastStates(reservoir, self.bidirectional, self.noise, noise_seed)

    @property
    def reservoir_(self) -> NSNPReservoir:
        return cast(NSNPReservoir, cast(LastStates, self._fitted(Pipeline).encoder).reservoir)

    @property
    def n_features_(self) -> int:
        return self._fitted(Pipeline).encoder.n_features

    @classmethod
    def _migrate(cls, state: State, version: int) -> State:
        if "reservoir_" in state:
            node, seed = state.pop("reservoir_"), state.pop("_noise_seed")
            last = node, state["bidirectional"], state["noise"], seed
            state["_encoder"] = LastStates(*last)
            if "basis_" in state:
                space = state.pop("basis_"), state["model_ridge"], int(state["n_drop"])
                state["_encoder"] = ModelSpaces(*last, *space)
        return super()._migrate(state, version)


@dataclass(eq=False, repr=False)
class RCRMSSNP(RCSNP):
    """Each case's linear model of its own states."""

    alpha: float = with_default(RCSNP, "alpha", 0.4)
    beta: float = with_default(RCSNP, "beta", 0.6)
    bidirectional: bool = with_default(RCSNP, "bidirectional", True)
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

    def _fit_encoder(self, cases: Cases, scaler: Scaler, rng: np.random.Generator) -> LastStates:
        states, basis = super()._fit_encoder(cases, scaler, rng), None
        if self.rank is not None and self.rank < self.n_units:
            size = int(np.clip(BASIS_STEPS / cases.lengths.mean(), BATCH, 8 * BATCH))
            sample = scaler(cases.pack(sample_rows(len(cases), size - size % BATCH, rng)))
            basis = states.subspace(sample, int(self.rank), rng)
        return ModelSpaces(
            **vars(states), basis=basis, ridge=self.model_ridge, n_drop=int(self.n_drop)
        )


@dataclass(eq=False, repr=False)
class EitherRepresentation(RCRMSSNP):
    representation: str = parameter(
        "model_space",
        rules.one_of("model_space", "last_state"),
        "RC-RMS-SNP's features, or RC-SNP's.",
    )

    _test_parameters: ClassVar[tuple[dict[str, Any], ...]] = (
        {"n_units": 20, "rank": 4},
        {"n_units": 8, "representation": "last_state"},
    )

    def _fit_encoder(self, cases: Cases, scaler: Scaler, rng: np.random.Generator) -> LastStates:
        family = RCRMSSNP if self.representation == "model_space" else RCSNP
        return family._fit_encoder(self, cases, scaler, rng)

"""RC-SNP and RC-RMS-SNP (Peng et al. 2024): one large NSNP reservoir."""

import copy
import warnings
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self, cast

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
#: What the paper fixes in its section 4.2, or leaves out of its equations.
PAPER_SETTINGS = {
    "n_units": 800,
    "spectral_radius": 0.99,
    "bias_scaling": 0.0,
    "bidirectional": False,
    "noise": 1e-4,
    "standardise": False,
    "ridge": 5.0,
    "rank": None,
    "model_ridge": 5.0,
    "n_drop": 5,
}
#: The parameters that draw a reservoir, and those of the model space alone.
_DRAWING = (
    "n_units",
    "alpha",
    "beta",
    "spectral_radius",
    "connectivity",
    "input_scaling",
    "bias_scaling",
)
_MODEL_SPACE = "rank", "model_ridge", "n_drop"


@dataclass(eq=False, repr=False)
class RCSNP(Model):
    """Each case's last state in one reservoir.

    Attributes
    ----------
    reservoir_ : NSNPReservoir
        The reservoir. Its inputs are the standardised channels, unless `standardise` is False.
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
        0.99,
        rules.positive(),
        "The spectral radius of W. States fade when alpha + beta * spectral_radius < 1.",
    )
    connectivity: float = parameter(
        0.05, RULES["rc_connectivity"], "The fraction of the weights in W that are not zero."
    )
    input_scaling: float | str = parameter(
        "auto",
        rules.positive() | rules.one_of("auto"),
        "The size of the input weights. 'auto' suits standardised channels: it is "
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
    standardise: bool = parameter(
        True,
        rules.BOOLEAN,
        "Whether to centre and scale each channel, and compress outliers. With False the "
        "reservoir takes raw values, as in the paper.",
    )
    reservoir: NSNPReservoir | None = parameter(
        None,
        rules.instance("an NSNPReservoir", NSNPReservoir) | rules.NONE,
        "A reservoir to copy, in place of drawing one. Its own seed draws any weights that it "
        f"lacks, and these must keep their defaults: {', '.join(_DRAWING)}.",
    )

    _test_parameters: ClassVar[tuple[dict[str, Any], ...]] = (
        {"n_units": 20},
        {"n_units": 12, "bidirectional": True, "alpha": 0.5},
    )

    @classmethod
    def from_paper(
        cls, alpha: float, beta: float, connectivity: float, input_scaling: float, **parameters: Any
    ) -> Self:
        """Return an estimator with the fixed settings of Peng et al., and a row of their Table 2.

        It takes raw inputs. Any other `parameters` override the paper's.
        """
        names = {item.name for item in fields(cls)}
        if parameters.get("representation") == "last_state":
            names -= set(_MODEL_SPACE)
        fixed = {k: value for k, value in PAPER_SETTINGS.items() if k in names}
        tuned = {"connectivity": connectivity, "input_scaling": input_scaling}
        settings: dict[str, Any] = fixed | tuned | parameters
        return cls(alpha=alpha, beta=beta, **settings)

    def _setting(self, name: str) -> Any:
        """The value of a parameter whose default may depend on another."""
        return getattr(self, name)

    def _changed(self, names: tuple[str, ...]) -> str:
        """Those of these parameters that differ from their defaults, as text."""
        values = {f.name: f.default for f in fields(self) if f.name in names}
        return ", ".join(
            f"{k}={getattr(self, k)!r}" for k in names if getattr(self, k) != values[k]
        )

    def _fit_scaler(self, cases: Cases, rng: np.random.Generator) -> Scaler:
        if self.standardise:
            return Scaler.fit(cases, rng)
        return Scaler.identity(cases.n_channels)

    def _fit_encoder(self, cases: Cases, scaler: Scaler, rng: np.random.Generator) -> LastStates:
        # A stream of its own, so that a seed gives every estimator the same reservoir.
        rng = rng.spawn(1)[0]
        noise_seed = int(rng.integers(2**63))
        if self.reservoir is None:
            reservoir = self._draw_reservoir(scaler, rng)
        else:
            reservoir = self._copy_reservoir(self.reservoir, cases.n_channels)
        if not reservoir.initialized:
            reservoir.initialize(np.zeros((1, cases.n_channels)))
        return LastStates(reservoir, self._setting("bidirectional"), self.noise, noise_seed)

    def _draw_reservoir(self, scaler: Scaler, rng: np.random.Generator) -> NSNPReservoir:
        automatic = (INPUT_DRIVE * np.sqrt(scaler.fractions)).tolist()
        return NSNPReservoir(
            int(self.n_units),
            alpha=self._setting("alpha"),
            beta=self._setting("beta"),
            sr=self.spectral_radius,
            rc_connectivity=self.connectivity,
            input_scaling=automatic if isinstance(self.input_scaling, str) else self.input_scaling,
            bias=self.bias_scaling * rng.standard_normal(self.n_units),
            dtype=np.float32,
            seed=int(rng.integers(2**63)),
        )

    def _copy_reservoir(self, given: NSNPReservoir, n_channels: int) -> NSNPReservoir:
        if changed := self._changed(_DRAWING):
            raise ValueError(f"{changed} cannot apply to a given reservoir. Set it on the node.")
        if given.output != "state":
            raise ValueError(f"reservoir must have output='state', got output={given.output!r}.")
        if given.input_dim not in (None, n_channels):
            raise ValueError(f"X has {n_channels} channels, but reservoir takes {given.input_dim}.")
        reservoir = copy.deepcopy(given)
        if reservoir.initialized:
            reservoir.reset()
        return reservoir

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
        return super()._migrate({"standardise": True, "reservoir": None} | state, version)


@dataclass(eq=False, repr=False)
class RCRMSSNP(RCSNP):
    """Each case's linear model of its own states."""

    alpha: float = with_default(RCSNP, "alpha", 0.4)
    beta: float = with_default(RCSNP, "beta", 0.6)
    bidirectional: bool = with_default(RCSNP, "bidirectional", True)
    rank: int | None = parameter(
        48,
        rules.whole(1) | rules.NONE,
        "The model space is fitted in this many principal components of the training states. None "
        "is the paper's exact form, with n_units * (n_units + 1) features.",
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
        if self.rank is not None and self.rank < states.reservoir.units:
            size = int(np.clip(BASIS_STEPS / cases.lengths.mean(), BATCH, 8 * BATCH))
            sample = scaler(cases.pack(sample_rows(len(cases), size - size % BATCH, rng)))
            basis = states.subspace(sample, int(self.rank), rng)
        return ModelSpaces(
            **vars(states), basis=basis, ridge=self.model_ridge, n_drop=int(self.n_drop)
        )


def _by_representation(name: str) -> Any:
    declared = RCSNP.__dataclass_fields__[name].metadata
    defaults = f"{getattr(RCRMSSNP, name)} for the model space, and {getattr(RCSNP, name)}"
    doc = f"{declared['doc']} By default {defaults} for the last state."
    return parameter(None, declared["rule"] | rules.NONE, doc)


@dataclass(eq=False, repr=False)
class EitherRepresentation(RCRMSSNP):
    alpha: Any = _by_representation("alpha")
    beta: Any = _by_representation("beta")
    bidirectional: Any = _by_representation("bidirectional")
    representation: str = parameter(
        "model_space",
        rules.one_of("model_space", "last_state"),
        "RC-RMS-SNP's features, or RC-SNP's.",
    )

    _test_parameters: ClassVar[tuple[dict[str, Any], ...]] = (
        {"n_units": 20, "rank": 4},
        {"n_units": 8, "representation": "last_state"},
    )

    @property
    def _family(self) -> type[RCSNP]:
        return RCRMSSNP if self.representation == "model_space" else RCSNP

    def _setting(self, name: str) -> Any:
        return getattr(self._family if getattr(self, name) is None else self, name)

    def _fit_encoder(self, cases: Cases, scaler: Scaler, rng: np.random.Generator) -> LastStates:
        # A warning, since a search over both representations may set these.
        if self._family is RCSNP and (changed := self._changed(_MODEL_SPACE)):
            warnings.warn(f"{changed} has no effect on representation='last_state'.", stacklevel=2)
        return self._family._fit_encoder(self, cases, scaler, rng)

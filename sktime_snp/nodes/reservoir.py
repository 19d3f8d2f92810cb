"""The NSNP reservoir as a reservoirpy node."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from reservoirpy import Node
from reservoirpy.mat_gen import bernoulli, zeros
from reservoirpy.type import NodeInput, State, is_array
from reservoirpy.utils import rand_generator
from scipy.sparse.linalg import ArpackError

from sktime_snp._core.nsnp.dynamics import run_series
from sktime_snp._core.nsnp.weights import Weights, dense, has_cycle, random_synapses
from sktime_snp._utils import rules
from sktime_snp._utils.saving import saved
from sktime_snp.nodes.checks import check_finite

MAX_UNITS = 20_000
RULES = {
    "units": rules.whole(1, MAX_UNITS),
    "alpha": rules.real(0, 1),
    "beta": rules.real(0, 1),
    "gamma": rules.real(0, 1),
    "sr": rules.real(0) | rules.NONE,
    "rc_connectivity": rules.positive(1),
    "input_connectivity": rules.positive(1),
    "output": rules.one_of("state", "spikes"),
    "dtype": rules.Rule("float32 or float64", lambda kind: np.dtype(kind).char in "fd"),
}


@saved
class NSNPReservoir(Node):
    r"""A reservoir of nonlinear spiking neural P (NSNP) neurons.

    It goes wherever reservoirpy's ``Reservoir`` goes, and follows eqs. 15 and 16 of Peng et al.
    (2024), with an optional bias:

    .. math::

        u(t) &= \alpha\, u(t-1) + W \tanh(\beta\, u(t-1) + W_{in}\, x(t) + b) \\
        h(t) &= \tanh(\gamma\, u(t-1) + W_{out}\, x(t))

    Parameters
    ----------
    units : int, optional
        Number of neurons, up to 20,000. Needed unless `W` is a matrix.
    alpha, beta, gamma : float in [0, 1]
        The fractions of its state that a neuron keeps, spikes on, and puts out. States fade when
        ``alpha + beta * sr < 1``. `alpha` may be an array, with a value for each neuron.
    sr : float or None, default=0.99
        Spectral radius of a drawn `W`; None leaves it unscaled. A `W` with no cycle, such as
        ``mat_gen.line``, has a radius of zero, so its largest weight is set to `sr`.
    input_scaling : float or sequence of float, default=1.0
        Gain of a drawn `Win` and `Wout`, for all inputs or for each.
    input_connectivity, rc_connectivity : float in (0, 1]
        The fraction of weights that are not zero in `Win` and `Wout`, and in `W`.
    Win, W, Wout : array, sparse array or ``reservoirpy.mat_gen`` initialiser
        Of shapes (units, inputs), (units, units) and (units, inputs). `Wout` is eq. 16's matrix.
        By default `W` is uniform and the others are ±1.
    bias : float, array or initialiser, default=0.0
        Without one, negating the input negates the state, so a linear readout cannot learn even
        terms.
    output : "state" or "spikes", default="state"
        Whether the node puts out u or h.
    input_dim : int, optional
        Number of inputs; by default, taken from the first input.
    dtype : numpy.float64 or numpy.float32
        Precision of weights and outputs.
    seed : int or numpy.random.Generator, optional
        Seed of the weights.
    name : str, optional
        The node's name in a model.

    Examples
    --------
    >>> import numpy as np
    >>> from reservoirpy.nodes import Ridge
    >>> from sktime_snp.nodes import NSNPReservoir
    >>> wave = np.sin(np.arange(300) / 5).reshape(-1, 1)
    >>> model = NSNPReservoir(50, seed=0) >> Ridge(1e-6)
    >>> model = model.fit(wave[:199], wave[1:200], warmup=20)
    >>> bool(np.abs(model.run(wave[199:-1]) - wave[200:]).max() < 0.01)
    True
    """

    def __init__(
        self,
        units: int | None = None,
        *,
        alpha: float | Sequence[float] | np.ndarray = 0.1,
        beta: float = 0.9,
        gamma: float = 0.9,
        sr: float | None = 0.99,
        input_scaling: float | Sequence[float] = 1.0,
        input_connectivity: float = 1.0,
        rc_connectivity: float = 0.1,
        Win: Any = bernoulli,
        W: Any = None,
        Wout: Any = bernoulli,
        bias: Any = 0.0,
        output: str = "state",
        input_dim: int | None = None,
        dtype: Any = np.float64,
        seed: int | np.random.Generator | None = None,
        name: str | None = None,
    ) -> None:
        self.units: Any = W.shape[-1] if units is None and is_array(W) else units
        self.alpha: Any = alpha
        self.beta, self.gamma, self.sr = beta, gamma, sr
        self.input_scaling = input_scaling
        self.input_connectivity, self.rc_connectivity = input_connectivity, rc_connectivity
        self.Win, self.W, self.Wout, self.bias = Win, W, Wout, bias
        self.output, self.dtype, self.name = output, dtype, name
        self.input_dim = Win.shape[-1] if input_dim is None and is_array(Win) else input_dim
        self.rng = rand_generator(seed)
        for parameter, rule in RULES.items():
            value = getattr(self, parameter)
            for each in value if parameter == "alpha" and np.ndim(value) else [value]:
                rule.check(parameter, each)
        if np.ndim(alpha):
            self.alpha = _check_shape("alpha", np.array(alpha, float), (self.units,))
        self.units = self.output_dim = int(cast(int, self.units))

    def initialize(self, x: NodeInput | None, y: None = None) -> None:
        """Draw the weights that were not given, and zero the state."""
        self._set_input_dim(x)
        input_rng, recurrent_rng, bias_rng, output_rng = self.rng.spawn(4)
        self.Win = self._input_matrix("Win", input_rng)
        self.W = self._recurrent_matrix(recurrent_rng)
        if callable(self.bias):
            self.bias = self.bias(self.units, connectivity=1.0, dtype=self.dtype, seed=bias_rng)
        if np.size(self.bias) not in (1, self.units):
            raise ValueError(f"bias must have 1 or {self.units} values, got {np.size(self.bias)}.")
        self.state = {"out": np.zeros(self.units, self.dtype)}
        if self.output == "spikes":
            self.Wout = self._input_matrix("Wout", output_rng)
            self.state["u"] = np.zeros(self.units, self.dtype)
        for name in ("Win", "W", "bias"):
            if not np.isfinite(np.sum(getattr(self, name))):
                raise ValueError(f"{name} has NaN or infinity; check it, and what scales it.")
        self.initialized = True

    def _input_matrix(self, name: str, rng: np.random.Generator) -> Any:
        matrix = getattr(self, name)
        if callable(matrix):
            is_thinned = self.input_connectivity < 1 and matrix is not zeros
            matrix = matrix(
                self.units,
                self.input_dim,
                input_scaling=self.input_scaling,
                connectivity=self.input_connectivity,
                dtype=self.dtype,
                seed=rng,
            )
            expects_weights = is_thinned and self.input_dim and np.any(self.input_scaling)
            if expects_weights and not dense(matrix).any():
                raise ValueError(
                    f"units={self.units} and input_connectivity={self.input_connectivity} leave "
                    f"{name} without weights. Raise either."
                )
        return _check_shape(name, matrix, (self.units, self.input_dim))

    def _recurrent_matrix(self, rng: np.random.Generator) -> Any:
        W = random_synapses if self.W is None else self.W
        if callable(W):
            too_sparse = ValueError(
                f"units={self.units} and rc_connectivity={self.rc_connectivity} give a W that is "
                f"too sparse to be scaled to sr={self.sr}. Raise either, or leave W=None."
            )
            options = {"connectivity": self.rc_connectivity, "dtype": self.dtype, "seed": rng}
            try:
                W = W(self.units, self.units, sr=self.sr, **options)
            except ArpackError as error:
                raise too_sparse from error
            # reservoirpy's initialisers divide by a rounding error in place of a radius of zero.
            if self.W is not None and not has_cycle(W):
                sr = getattr(self.W, "_kwargs", {}).get("sr", self.sr)
                if sr and not abs(W).max():
                    raise too_sparse
                W = W * (sr / abs(W).max()) if sr else W
        return _check_shape("W", W, (self.units, self.units))

    def weights(self, dtype: Any = None) -> Weights:
        """The current weights, in the form that the compiled kernels read."""
        return Weights.build(
            self.alpha, self.beta, self.W, self.Win, self.bias, dtype or self.dtype
        )

    def _step(self, state: State, x: np.ndarray) -> State:
        # One step is not worth converting the weights, which a user may change between steps.
        check_finite(self, x)
        before = state.get("u", state["out"])
        spikes = np.tanh(self.beta * before + self.Win @ x + np.ravel(self.bias))
        after = (self.alpha * before + self.W @ spikes).astype(self.dtype, copy=False)
        if self.output == "state":
            return {"out": after}
        return {"u": after, "out": self._spikes(before, x)}

    def _run(self, state: State, x: np.ndarray) -> tuple[State, np.ndarray]:
        check_finite(self, x)
        first = state.get("u", state["out"])
        states = run_series(self.weights(), x, first)
        if len(x) == 0:
            return state, states
        if self.output == "state":
            return {"out": states[-1].copy()}, states
        spikes = self._spikes(np.vstack([first, states[:-1]]), x)
        return {"u": states[-1].copy(), "out": spikes[-1].copy()}, spikes

    def _spikes(self, before: np.ndarray, x: np.ndarray) -> np.ndarray:
        """Eq. 16."""
        return np.tanh(self.gamma * before + (self.Wout @ x.T).T).astype(self.dtype, copy=False)


def _check_shape(name: str, matrix: Any, shape: tuple[Any, ...]) -> Any:
    if np.shape(matrix) != shape:
        raise ValueError(f"{name} must have shape {shape}, got {np.shape(matrix)}.")
    return matrix

"""Nodes that turn a whole series into one vector."""

from abc import abstractmethod

import numpy as np
from reservoirpy import Node
from reservoirpy.type import NodeInput, State, is_multiseries
from reservoirpy.utils import rand_generator
from reservoirpy.utils.data_validation import check_node_input

from sktime_snp._core.collection.cases import Cases, Packed
from sktime_snp._core.collection.scaling import Scaler
from sktime_snp._core.multisnp.bank import FEATURE_COUNT, Bank, count_groups
from sktime_snp._core.multisnp.kernel import GROUP_FEATURES
from sktime_snp._core.nsnp.model_space import TransitionModel, states_to_drop
from sktime_snp._utils import rules
from sktime_snp._utils.saving import saved
from sktime_snp.nodes.checks import check_finite, check_no_warmup


@saved
class SummaryNode(Node):
    """Puts out one row for each series, so a readout after it wants one target row for each."""

    @abstractmethod
    def _summarise(self, x: np.ndarray) -> np.ndarray: ...

    def _ready(self, output_dim: int) -> None:
        self.output_dim = output_dim
        self.state = {"out": np.zeros(output_dim)}
        self.initialized = True

    def run(self, x: NodeInput = None, iters: int | None = None, workers: int = 1) -> NodeInput:
        """Put out one row for each series in `x`."""
        check_no_warmup(self)
        return super().run(x, iters, workers)

    def _step(self, state: State, x: np.ndarray) -> State:
        raise ValueError(
            f"{type(self).__name__} summarises a whole series, so it cannot run one step at a "
            "time, be trained online, or be part of a model with feedback or delays."
        )

    def _run(self, state: State, x: np.ndarray) -> tuple[State, np.ndarray]:
        check_no_warmup(self)  # `Model.fit_optimized` goes round `run`
        check_finite(self, x)
        if len(x) == 0:
            raise ValueError(f"The input of {type(self).__name__} is an empty series.")
        summary = self._summarise(x)
        return {"out": summary.copy()}, summary[None]


class ModelSpace(SummaryNode):
    r"""The reservoir model space: eqs. 17 and 18 of Peng et al. (2024).

    For each series of states it fits :math:`u(t+1) = U u(t) + u_0` by ridge regression, and puts
    out the single row :math:`[\mathrm{vec}(U); u_0]`, of ``units * (units + 1)`` values.

    Parameters
    ----------
    ridge : float, default=5.0
        The penalty on `U`, as scikit-learn's ``alpha``.
    n_drop : int, default=5
        How many first states to leave out, up to a quarter of the series.
    name : str, optional
        The node's name in a model.

    Examples
    --------
    >>> import numpy as np
    >>> from sktime_snp.nodes import ModelSpace, NSNPReservoir
    >>> (NSNPReservoir(20, seed=0) >> ModelSpace()).run(np.ones((50, 1))).shape
    (1, 420)
    """

    def __init__(self, ridge: float = 5.0, n_drop: int = 5, name: str | None = None) -> None:
        rules.positive().check("ridge", ridge)
        rules.whole(0).check("n_drop", n_drop)
        self.ridge, self.n_drop, self.name = ridge, n_drop, name

    def initialize(self, x: NodeInput | None, y: None = None) -> None:
        """Take the number of units from the first input."""
        self._set_input_dim(x)
        self._ready(self.input_dim * (self.input_dim + 1))

    def _summarise(self, x: np.ndarray) -> np.ndarray:
        model = TransitionModel(self.input_dim)
        model.add(x[states_to_drop(self.n_drop, len(x)) :])
        return model.solve(self.ridge)


class SpikeStatistics(SummaryNode):
    """MultiSNP's bank of tiny delayed NSNP reservoirs, which puts out their spike statistics.

    Its delays, scales and thresholds come from the first data that it runs on, so give it the
    training series first: through ``Model.fit``, or as one list to ``run`` or ``calibrate``.

    Parameters
    ----------
    n_features : int, default=10_000
        Rounded down to a multiple of 1,024, and at least that.
    seed : int or numpy.random.Generator, optional
        Seed of the weights.
    name : str, optional
        The node's name in a model.

    Examples
    --------
    >>> import numpy as np
    >>> from sktime_snp.nodes import SpikeStatistics
    >>> series = [np.sin(np.arange(60) / period).reshape(-1, 1) for period in (2, 3, 5)]
    >>> np.vstack(SpikeStatistics(2048, seed=0).run(series)).shape
    (3, 2048)
    """

    def __init__(
        self,
        n_features: int = 10_000,
        seed: int | np.random.Generator | None = None,
        name: str | None = None,
    ) -> None:
        FEATURE_COUNT.check("n_features", n_features)
        self.n_features, self.name, self.rng = n_features, name, rand_generator(seed)
        self.bank: Bank | None = None

    def initialize(self, x: NodeInput | None, y: None = None) -> None:
        """Set the dimensions. A model calls this with placeholders, so it learns nothing."""
        self._set_input_dim(x)
        self._ready(count_groups(self.n_features) * GROUP_FEATURES)

    def calibrate(self, x: NodeInput) -> "SpikeStatistics":
        """Draw the bank for the series `x`."""
        check_node_input(x, expected_dim=self.input_dim)
        collection = x if is_multiseries(x) else [x]
        for series in collection:
            check_finite(self, series)
        cases = Cases([series.T for series in collection])
        self.initialize(x)
        scaler = Scaler.fit(cases, self.rng, resist_codes=True)
        self.scaler, self.bank = scaler, Bank.fit(cases, scaler, self.n_features, self.rng)
        return self

    def run(self, x: NodeInput = None, iters: int | None = None, workers: int = 1) -> NodeInput:
        """Put out one row for each series in `x`."""
        if self.bank is None:
            check_no_warmup(self)
            self.calibrate(x)
        return super().run(x, iters, workers)

    def _summarise(self, x: np.ndarray) -> np.ndarray:
        if self.bank is None:
            raise ValueError(
                "SpikeStatistics has not seen its training series. Fit its model with workers=1, "
                "or call its calibrate method first."
            )
        raw = Packed(np.array(x.T, np.float64, order="C"), np.array([0, len(x)]))
        return self.bank(self.scaler(raw))[0].astype(np.float64)

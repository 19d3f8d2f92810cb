"""The NSNP forecaster: the bank, with a ridge and a recurrent NSNP reservoir as its experts."""

from dataclasses import dataclass
from functools import cache, partial
from typing import Any, ClassVar

import numpy as np

from sktime_snp._core.forecast.experts.reservoir import (
    ReservoirExpert,
)
from sktime_snp._core.forecast.experts.reservoir_search import Setting, try_reservoirs
from sktime_snp._core.forecast.experts.selection import Selection, typical_length
from sktime_snp._core.forecast.format_1.migration import reservoir_expert
from sktime_snp._models.base import parameter
from sktime_snp._models.forecast.forecaster import AnyForecaster, ForecastModel
from sktime_snp._utils import rules
from sktime_snp._utils.saving import State
from sktime_snp.nodes import NSNPReservoir

#: Shorter series have too little memory or dynamics to show for an expert to beat the bank.
SHORTEST_FOR_EXPERTS = 150
SYNAPSES = 10


@dataclass(eq=False, repr=False)
class NSNPForecastModel(ForecastModel):
    n_units: int = parameter(
        300, rules.whole(1, 2000), "Number of neurons in the reservoir of the nonlinear expert."
    )

    _test_parameters: ClassVar[tuple[dict[str, Any], ...]] = (
        {"n_units": 8},
        {"n_units": 5, "window_length": 4, "sp": 1, "validation_size": 0.3, "refit": False},
    )

    def _tries_experts(self, lengths: np.ndarray) -> bool:
        return typical_length(lengths) >= SHORTEST_FOR_EXPERTS

    def _fit_experts(self, selection: Selection, rng: np.random.Generator) -> None:
        if selection.can_judge:
            selection.try_ridge()
            seed = int(rng.integers(2**31))
            draw = cache(partial(draw_reservoir, seed=seed))
            try_reservoirs(selection, draw, self.n_units)

    def _keep(self, forecaster: AnyForecaster) -> None:
        super()._keep(forecaster)
        if isinstance(forecaster.expert, ReservoirExpert):
            self.reservoir_ = forecaster.expert.models[0].reservoir
        else:
            vars(self).pop("reservoir_", None)

    @classmethod
    def _migrate_expert(cls, state: State) -> ReservoirExpert:
        return reservoir_expert(state)


def draw_reservoir(n_units: int, setting: Setting, n_inputs: int, seed: int) -> NSNPReservoir:
    rng = np.random.default_rng(seed)
    alpha, scaling, recurrence = setting
    node = NSNPReservoir(
        n_units,
        alpha=alpha,
        beta=recurrence * (1 - alpha),
        sr=1.0,
        rc_connectivity=min(SYNAPSES / n_units, 1.0),
        Win=rng.normal(0, scaling / np.sqrt(n_inputs), (n_units, n_inputs)),
        bias=rng.normal(0, max(0.5, 0.7 * scaling), n_units),
        seed=int(rng.integers(2**31)),
    )
    node.initialize(np.zeros((1, n_inputs)))
    return node

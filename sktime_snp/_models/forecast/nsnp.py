"""The NSNP forecaster: a reservoir as the forecasting layer's nonlinear path."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from sktime_snp._core.forecast.experts import reservoir_path
from sktime_snp._core.forecast.experts.windows import Examples
from sktime_snp._models.base import parameter
from sktime_snp._models.forecast.forecaster import ForecastModel
from sktime_snp._utils import rules
from sktime_snp._utils.parallel import progress
from sktime_snp.nodes import NSNPReservoir

#: The reservoirs tried, from long-lived and nearly linear to brief and strongly driven. Each is
#: (alpha, input scaling, recurrence), where beta * sr = recurrence * (1 - alpha), so states fade.
SETTINGS = ((0.0, 0.03, 0.95), (0.0, 0.2, 0.9), (0.5, 0.6, 0.9), (0.8, 0.6, 0.9), (0.4, 3.0, 0.5))
SYNAPSES = 10
SEARCH_ORIGINS, HELD_OUT_ORIGINS, TRAINING_ORIGINS = 8_000, 4_000, 30_000
TRAINING_TARGETS = 2**25


@dataclass(eq=False, repr=False)
class NSNPForecastModel(ForecastModel):
    n_units: int = parameter(300, rules.whole(1, 2000), "Number of neurons in the reservoir.")

    _path_is_seasonally_adjusted: ClassVar[bool] = False
    # The reservoir hears the level itself, and one hold-out easily flatters a return to it.
    _path_scepticism: ClassVar[float] = 4.0
    _test_parameters: ClassVar[tuple[dict[str, Any], ...]] = (
        {"n_units": 8},
        {"n_units": 5, "window_length": 4, "sp": 1, "validation_size": 0.3, "refit": False},
    )

    def _fit_path(self, train: Examples, valid: Examples, rng: np.random.Generator) -> None:
        n_inputs = reservoir_path.input_count(train.windows.tracks)
        sample = reservoir_path.whole_spans(train, SEARCH_ORIGINS)
        valid = reservoir_path.whole_spans(valid, HELD_OUT_ORIGINS)
        trials = []
        for setting in progress(SETTINGS, len(SETTINGS), "Trying reservoirs"):
            node = self._draw_reservoir(setting, n_inputs, rng)
            trials.append((*reservoir_path.validate(node.weights(), sample, valid), node))
        _, self.penalties_, self.reservoir_ = min(trials, key=lambda trial: trial[0])
        self._refit_path(train)

    def _refit_path(self, train: Examples) -> None:
        n_origins = min(TRAINING_ORIGINS, TRAINING_TARGETS // self.penalties_.size)
        self.readout_ = reservoir_path.fit_readout(
            self.reservoir_.weights(), reservoir_path.whole_spans(train, n_origins), self.penalties_
        )

    def _predict_path(self, examples: Examples) -> np.ndarray:
        return reservoir_path.predict_readout(self.reservoir_.weights(), self.readout_, examples)

    def _draw_reservoir(
        self, setting: tuple[float, float, float], n_inputs: int, rng: np.random.Generator
    ) -> NSNPReservoir:
        alpha, scaling, recurrence = setting
        node = NSNPReservoir(
            self.n_units,
            alpha=alpha,
            beta=recurrence * (1 - alpha),
            sr=1.0,
            rc_connectivity=min(SYNAPSES / self.n_units, 1.0),
            Win=rng.normal(0, scaling / np.sqrt(n_inputs), (self.n_units, n_inputs)),
            bias=rng.normal(0, max(0.5, 0.7 * scaling), self.n_units),
            seed=int(rng.integers(2**31)),
        )
        node.initialize(np.zeros((1, n_inputs)))
        return node

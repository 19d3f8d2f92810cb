"""The NSNP forecaster: the bank, with a ridge and a recurrent NSNP reservoir as its experts."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any, ClassVar

import numpy as np

from sktime_snp._core.forecast.experts.reservoir import (
    LONGEST_LAG,
    ColumnModel,
    ReservoirExpert,
    find_drivers,
)
from sktime_snp._core.forecast.experts.selection import FEWEST_TO_JUDGE, Selection, typical_length
from sktime_snp._core.forecast.format_1.migration import reservoir_expert
from sktime_snp._models.base import parameter
from sktime_snp._models.forecast.forecaster import AnyForecaster, ForecastModel
from sktime_snp._utils import rules
from sktime_snp._utils.parallel import progress
from sktime_snp._utils.saving import State
from sktime_snp.nodes import NSNPReservoir

#: Shorter series have too little memory or dynamics to show for an expert to beat the bank.
SHORTEST_FOR_EXPERTS = 150
#: The reservoirs tried, from long-lived and nearly linear to brief and strongly driven. Each is
#: (alpha, input scaling, recurrence), where beta * sr = recurrence * (1 - alpha), so states fade.
SETTINGS = ((0.0, 0.03, 0.95), (0.0, 0.2, 0.9), (0.5, 0.6, 0.9), (0.8, 0.6, 0.9), (0.4, 3.0, 0.5))
SYNAPSES = 10
#: A small reservoir must save this fraction of a column's squared error before a large one is tried.
PILOT_SETTING, PILOT_UNITS, PILOT_ORIGINS, PILOT_GAIN = (0.3, 0.8, 0.7), 24, 1000, 0.2
SEARCH_ORIGINS, TRAINING_ORIGINS = 8_000, 30_000
#: Beyond this many promising columns, they share the time that so many would take.
FULL_SIZE_COLUMNS = 4


@dataclass(eq=False, repr=False)
class NSNPForecastModel(ForecastModel):
    n_units: int = parameter(300, rules.whole(1, 2000), "Number of neurons in the reservoir.")

    _test_parameters: ClassVar[tuple[dict[str, Any], ...]] = (
        {"n_units": 8},
        {"n_units": 5, "window_length": 4, "sp": 1, "validation_size": 0.3, "refit": False},
    )

    def _tries_experts(self, lengths: np.ndarray) -> bool:
        return typical_length(lengths) >= SHORTEST_FOR_EXPERTS

    def _fit_experts(self, selection: Selection, rng: np.random.Generator) -> None:
        if selection.can_judge:
            selection.try_ridge()
            self._try_reservoirs(selection, rng)

    def _try_reservoirs(self, selection: Selection, rng: np.random.Generator) -> None:
        train, valid, steps = selection.train, selection.valid, selection.steps
        n_columns, seed = selection.panel.n_columns, int(rng.integers(2**31))
        draw = cache(lambda *settings: draw_reservoir(*settings, np.random.default_rng(seed)))
        train_of, final_of = train.by_column(), selection.final.by_column()
        forecasts = np.full((len(valid), len(steps)), np.nan)
        pilots = {}
        for column, drivers in enumerate(find_drivers(train)):
            if len(train_of[column]) < FEWEST_TO_JUDGE:
                continue
            columns, features = (
                np.append(column, drivers[drivers < n_columns]),
                drivers[drivers >= n_columns],
            )
            n_lags = int(np.clip(len(train_of[column]) // (6 * (len(drivers) + 1)), 2, LONGEST_LAG))
            node = draw(min(PILOT_UNITS, self.n_units), PILOT_SETTING, len(drivers) + 1)
            pilots[column] = pilot = ColumnModel(
                column, columns, features - n_columns, n_lags, node
            )
            sample = pilot.whole_spans(train_of[column], PILOT_ORIGINS)
            forecasts[column::n_columns] = pilot.validated(sample, valid[column::n_columns], steps)[
                2
            ]
        promising = np.flatnonzero(selection.gains(forecasts).max(0) > PILOT_GAIN)
        fraction = min(FULL_SIZE_COLUMNS / max(len(promising), 1), 1)
        n_units = min(max(int(self.n_units * fraction**0.5), PILOT_UNITS), self.n_units)
        forecasts[:], models, settings = np.nan, [], [*SETTINGS, PILOT_SETTING]
        for rank, column in enumerate(progress(promising, len(promising), "Training reservoirs")):
            pilot, n_inputs = pilots[column], pilots[column].n_inputs
            sample = pilot.whole_spans(train_of[column], int(SEARCH_ORIGINS * fraction))
            units = min(n_units, len(sample))
            trials = [replace(pilot, reservoir=draw(units, each, n_inputs)) for each in settings]
            results = [each.validated(sample, valid[column::n_columns], steps) for each in trials]
            best = int(np.argmin([loss for loss, _, _ in results]))
            _, penalties, forecasts[column::n_columns] = results[best]
            final = pilot.whole_spans(final_of[column], int(TRAINING_ORIGINS * fraction))
            models.append(trials[best].fitted(final, penalties[selection.nearest_probes()]))
            if rank + 1 >= FULL_SIZE_COLUMNS:
                settings = list(dict.fromkeys([settings[best], PILOT_SETTING]))
        if models:
            selection.admit(ReservoirExpert(models), forecasts)

    def _keep(self, forecaster: AnyForecaster) -> None:
        super()._keep(forecaster)
        if isinstance(forecaster.expert, ReservoirExpert):
            self.reservoir_ = forecaster.expert.models[0].reservoir
        else:
            vars(self).pop("reservoir_", None)

    @classmethod
    def _migrate_expert(cls, state: State) -> ReservoirExpert:
        return reservoir_expert(state)


def draw_reservoir(
    n_units: int, setting: tuple[float, float, float], n_inputs: int, rng: np.random.Generator
) -> NSNPReservoir:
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

"""Experts that have earned weight, and how they move a forecast."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from sktime_snp._core.forecast.distribution import Distribution
from sktime_snp._core.forecast.experts.inputs import ExpertInputs
from sktime_snp._core.forecast.experts.validation import (
    LARGEST_MOVE,
    Validation,
    across_steps,
    limited,
)
from sktime_snp._core.forecast.experts.windows import Origins
from sktime_snp._core.forecast.panel import Panel
from sktime_snp._core.forecast.smoothing import Predictor
from sktime_snp._utils.saving import saved_as

#: The tracks that are weighed at once, and the held-out origins of each.
BATCH_TRACKS, ORIGINS_A_TRACK = 1024, 24


class Expert(Protocol):
    def predict(self, origins: Origins) -> np.ndarray:
        """Return standardised (origins, horizon), for origins that have their columns together.

        NaN leaves a forecast as it was.
        """


@saved_as("weighted-expert")
class WeightedExpert(NamedTuple):
    """An expert with its weightings: the one for any series, and each series' own."""

    expert: Expert
    common: np.ndarray
    own: np.ndarray
    is_fixed: bool = False  # whether the user chose its weight


@saved_as("expert-blend")
@dataclass(frozen=True, eq=False)
class Blend:
    """Each expert in turn moves the mean towards its own forecast, and narrows the intervals.

    Past their horizon the experts have no weight, so no forecast is fed back.
    """

    inputs: ExpertInputs
    probes: np.ndarray  # the steps, from 0, at which the weights are given
    experts: list[WeightedExpert]
    largest_move: float = LARGEST_MOVE

    def apply(
        self,
        forecast: Distribution,
        panel: Panel,
        series_index: np.ndarray,
        n_observed: np.ndarray,
        steps: np.ndarray,
    ) -> Distribution:
        """Blend the experts into a `Predictor`'s forecast of `steps`, (origins, steps)."""
        has_weight = np.any([each.own[0, series_index].any((1, 2)) for each in self.experts], 0)
        used = np.flatnonzero(has_weight & (n_observed > 0))
        if not len(used):
            return forecast
        series_index, steps, before = series_index[used], steps[used] - 1, forecast.mean()
        origins = self.inputs.origins(panel, series_index, n_observed[used])
        largest = self.largest_move * np.sqrt(forecast[used].variance())
        mean, stretch = before.copy(), np.ones(forecast.shape)
        for expert, _, own, _ in self.experts:
            if not own[0, series_index].any():
                continue
            forecasts = self.inputs.in_units(expert.predict(origins), origins, series_index)
            forecasts = np.take_along_axis(
                forecasts, np.minimum(steps, origins.horizon - 1)[..., None], 1
            )
            is_used = (steps < origins.horizon)[..., None] & ~np.isnan(forecasts)
            weights = across_steps(own[0, series_index], self.probes, steps)
            mean[used] += np.where(is_used, weights * limited(forecasts - mean[used], largest), 0.0)
            log_stretch = across_steps(np.log(own[1, series_index] + 1e-12), self.probes, steps)
            stretch[used] *= np.exp(is_used * log_stretch)
        return forecast.shifted(
            mean - before + (1 - stretch) * (before - forecast.location), stretch
        )

    def with_series(
        self, panel: Panel, n_kept: int, predictor: Predictor, n_jobs: int | None
    ) -> "Blend":
        """Measure and weigh the panel's series after the first `n_kept`. No expert is trained."""
        inputs = self.inputs.with_series(panel.series[n_kept:], n_kept)
        n_new = len(panel.series) - n_kept
        experts = [
            each._replace(
                own=np.concatenate([each.own[:, :n_kept], each.common.repeat(n_new, 1)], 1)
            )
            for each in self.experts
        ]
        blend = replace(self, inputs=inputs, experts=experts)
        blend.weigh(panel, np.arange(n_kept, len(panel.series)), predictor, n_jobs)
        return blend

    def weigh(
        self, panel: Panel, series: np.ndarray, predictor: Predictor, n_jobs: int | None
    ) -> None:
        """Set the weights of series that the experts were not trained on, from their last third."""
        if all(each.is_fixed or not each.common[0].any() for each in self.experts):
            return
        lengths, size = panel.lengths, max(BATCH_TRACKS // panel.n_columns, 1)
        series, rng = series[lengths[series] >= 3 * ORIGINS_A_TRACK // 2], np.random.default_rng(0)
        for chosen in (series[start : start + size] for start in range(0, len(series), size)):
            cuts = lengths[chosen] - np.minimum(lengths[chosen] // 3, 2048)
            held_out = Validation.of(
                predictor, panel, chosen, cuts, ORIGINS_A_TRACK, self.inputs.horizon, rng, n_jobs
            )
            origins = self.inputs.origins(panel, held_out.series_index, held_out.n_observed)
            for expert, common, own, is_fixed in self.experts:
                forecasts = expert.predict(origins)[:, self.probes]
                forecasts = self.inputs.in_units(forecasts, origins, held_out.series_index)
                own[:, chosen] = held_out.admit(forecasts, common, chosen, is_fixed)

"""A fitted forecaster: its parts, and how a forecast passes through them."""

from dataclasses import dataclass, replace

import numpy as np

from sktime_snp._core.forecast.components import Components, split_seasons
from sktime_snp._core.forecast.covariates.stage import Covariates
from sktime_snp._core.forecast.distribution import Distribution
from sktime_snp._core.forecast.experts.blend import Blend, Expert
from sktime_snp._core.forecast.experts.ridge import RidgeExpert
from sktime_snp._core.forecast.experts.validation import across_steps
from sktime_snp._core.forecast.experts.windows import Origins
from sktime_snp._core.forecast.panel import Panel
from sktime_snp._core.forecast.smoothing import Predictor, SmoothingForecaster, step_table
from sktime_snp._utils.saving import saved_as


@saved_as("forecaster")
@dataclass(frozen=True, eq=False)
class Forecaster:
    """It never changes: a fit or an update returns another."""

    base: SmoothingForecaster
    horizon: int
    calendar_periods: tuple[int, int] | None
    #: The number of rows in the panel at which an update with `update_params` fits again.
    next_adaptation: float
    window_length: int = 0
    blend: Blend | None = None
    covariates: Covariates | None = None

    @property
    def predictor(self) -> Predictor:
        """What the experts are blended into."""
        return self.covariates or self.base

    @property
    def n_columns(self) -> int:
        return self.base.periods.shape[1]

    @property
    def periods(self) -> tuple[int, int]:
        """The commonest short and long period. The long one is 1 if there is one season only."""
        pairs, counts = np.unique(self.base.periods.reshape(-1, 2) @ [2**32, 1], return_counts=True)
        short, long = divmod(int(pairs[counts.argmax()]), 2**32)
        return short, long if long > short else 1

    @property
    def expert(self) -> Expert | None:
        """The nonlinear expert, if one was trained."""
        last = self.blend.experts[-1].expert if self.blend else None
        return None if isinstance(last, RidgeExpert) else last

    @property
    def expert_weights(self) -> np.ndarray:
        """Its weight at each step and column, on average over the series."""
        if self.blend is None or self.expert is None:
            return np.zeros((self.horizon, self.n_columns))
        steps, weights = (
            np.arange(self.horizon),
            self.blend.experts[-1].own[0].mean(0, keepdims=True),
        )
        return (
            across_steps(weights, self.blend.probes, steps[None])[0]
            * (steps < self.blend.inputs.horizon)[:, None]
        )

    def without_covariates(self) -> "Forecaster":
        """Forget what was learned about `X`, for data in which its columns are others."""
        is_trained_on_X = self.blend and self.blend.inputs.covariates
        return replace(self, covariates=None, blend=None if is_trained_on_X else self.blend)

    def last_origins(self, panel: Panel) -> Origins:
        """What the experts read at the end of a panel's first series."""
        assert self.blend
        return self.blend.inputs.origins(panel, np.zeros(1, int), panel.lengths[:1])

    def forecast(
        self,
        panel: Panel,
        series_index: np.ndarray,
        n_observed: np.ndarray,
        steps: int | np.ndarray,
        n_jobs: int | None = 1,
    ) -> Distribution:
        """As `Predictor.forecast`."""
        forecast = self.predictor.forecast(panel, series_index, n_observed, steps, n_jobs)
        if self.blend is None:
            return forecast
        table = step_table(steps, len(series_index))
        return self.blend.apply(forecast, panel, series_index, n_observed, table)

    def explain(
        self,
        panel: Panel,
        series_index: np.ndarray,
        n_observed: np.ndarray,
        steps: int,
        n_jobs: int | None = 1,
    ) -> Components:
        """Split the mean of `forecast` into parts."""
        mean = self.forecast(panel, series_index, n_observed, steps, n_jobs).mean()
        periods = self.base.periods[series_index]
        # A season is shown once the history has a whole cycle of it.
        periods = np.where(periods <= n_observed[:, None, None], periods, 1)
        periods[..., 1] = periods.max(-1)
        longest = int(periods.max())
        adjusted = self.covariates.adjusted(panel) if self.covariates else panel
        paths = self.base.forecast(
            adjusted, series_index, n_observed, max(steps, longest) + longest, n_jobs
        ).mean()
        seasons = {int(period): np.zeros_like(mean) for period in np.unique(periods) if period > 1}
        for origin, column in np.argwhere(periods[..., 0] > 1):
            parts = split_seasons(
                paths[origin, :, column], steps, *periods[origin, column].tolist()
            )
            for period, part in parts.items():
                seasons[period][origin, :, column] = part
        effects = (
            None if panel.covariates is None else np.zeros((*mean.shape, len(panel.n_categories)))
        )
        level = mean - sum(seasons.values())
        if self.covariates:
            effects = self.covariates.contributions(panel, series_index, n_observed, steps, n_jobs)
            level -= effects.sum(-1)
        return Components(level, seasons, effects)

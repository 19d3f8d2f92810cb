"""What a forecaster of format 1 learned, and the forecast that it makes from that.

It had a mixture of linear models, one nonlinear expert, linear effects of covariates, and a table
of held-out errors. The experts are those of today; the rest is used nowhere else.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sktime_snp._core.forecast.components import Components
from sktime_snp._core.forecast.distribution import Distribution
from sktime_snp._core.forecast.experts.blend import Expert
from sktime_snp._core.forecast.experts.inputs import CovariateScales
from sktime_snp._core.forecast.experts.ridge import RidgeExpert
from sktime_snp._core.forecast.experts.tracks import PaddedTracks
from sktime_snp._core.forecast.experts.windows import Origins, Windows
from sktime_snp._core.forecast.format_1.effects import fit_effects, lagged
from sktime_snp._core.forecast.panel import Panel
from sktime_snp._core.forecast.smoothing import step_table
from sktime_snp._utils.saving import saved_as

Arrays = Sequence[np.ndarray]


@dataclass(frozen=True, eq=False)
class _PointDistribution(Distribution):
    """In format 1 the point forecast is the location, not the mean of the errors' distribution."""

    def mean(self) -> np.ndarray:
        return self.location


@saved_as("format-1-forecaster")
@dataclass(frozen=True, eq=False)
class Format1Forecaster:
    """It has the methods of `Forecaster`, and is never trained further."""

    horizon: int
    window_length: int
    periods: tuple[int, int]
    scales: np.ndarray  # (series, 2, columns): the centre and the scale
    ridges: list[RidgeExpert]
    ridge_weights: np.ndarray  # (ridges, horizon)
    expert: Expert | None
    expert_weights: np.ndarray  # (horizon, columns)
    error_quantiles: np.ndarray  # (horizon, scores), in units of the volatility
    covariates: CovariateScales | None
    blank_codes: np.ndarray  # for each covariate, the code of a blank, which was a gap
    n_lags: int
    shared_effects: np.ndarray
    effects: np.ndarray  # (series, lagged features, columns)
    #: The fastest that forecasts may grow when they are fed back, in volatilities a step.
    steepest: float = 5.0

    next_adaptation = np.inf

    @property
    def n_columns(self) -> int:
        return self.scales.shape[2]

    def without_covariates(self) -> "Format1Forecaster":
        raise ValueError("A model pretrained by version 0.1.0 needs the columns of X that it had.")

    def with_series(self, panel: Panel, n_kept: int) -> "Format1Forecaster":
        """Measure the scales and effects of the panel's series after the first `n_kept`."""
        if n_kept == len(panel.series):
            return self
        new, scales = range(n_kept, len(panel.series)), [*self.scales[:n_kept]]
        for y in panel.series[n_kept:]:
            centre = np.nanquantile(y, 0.5, axis=0, method="higher")
            scales.append(
                np.array([centre, np.where((std := np.nanstd(y - centre, 0)) > 0, std, 1.0)])
            )
        effects = self.effects
        if self.covariates:
            series = [(panel.series[i] - scales[i][0]) / scales[i][1] for i in new]
            exog = [self._features(panel, i, len(panel.series[i])) for i in new]
            effects = np.concatenate(
                [effects[:n_kept], fit_effects(series, exog, self.n_lags, self.shared_effects)]
            )
        return replace(self, scales=np.array(scales), effects=effects)

    def forecast(
        self,
        panel: Panel,
        series_index: np.ndarray,
        n_observed: np.ndarray,
        steps: int | np.ndarray,
        n_jobs: int | None = 1,
    ) -> Distribution:
        table = step_table(steps, len(series_index)) - 1
        n_steps, has_history = table.max() + 1, (n_observed > 0)[:, None, None]
        n_observed = np.maximum(n_observed, 1)
        used, place = np.unique(series_index, return_inverse=True)
        series = [panel.series[i] for i in used]
        mean, volatility, floor = self._direct(panel, series, used, place, n_observed)
        centre, scale = self.scales[series_index, :, None].swapaxes(0, 1)
        farthest = np.abs(mean - centre).max(1, keepdims=True)
        while (done := mean.shape[1]) < n_steps:
            longer = [
                np.vstack([series[i][:n], ahead])
                for i, n, ahead in zip(place, n_observed, mean, strict=True)
            ]
            # Feedback can explode, so it may grow no faster than a steep straight line.
            reach = (
                self.steepest
                + (farthest + self.steepest * volatility * (done + self.horizon)) / scale
            )
            more = self._direct(
                panel, longer, series_index, np.arange(len(longer)), n_observed + done, reach
            )
            mean = np.concatenate([mean, more[0]], axis=1)
        mean = np.where(has_history, np.take_along_axis(mean, table[..., None], 1), np.nan)
        growth, fitted = self._error_growth(n_steps), np.minimum(table, self.horizon - 1)
        knots = self.error_quantiles[fitted] * (growth[table] / growth[fitted])[..., None]
        return _PointDistribution(
            mean,
            np.broadcast_to(volatility, mean.shape),
            np.broadcast_to(knots[:, :, None], (*mean.shape, knots.shape[-1])),
            np.broadcast_to(floor, mean.shape),
            np.linspace(-3.5, 3.5, knots.shape[-1]),
        )

    def explain(
        self,
        panel: Panel,
        series_index: np.ndarray,
        n_observed: np.ndarray,
        steps: int,
        n_jobs: int | None = 1,
    ) -> Components:
        raise ValueError(
            "A model that was saved by version 0.1.0 has no explanations. Fit it again."
        )

    def last_origins(self, panel: Panel) -> Origins:
        first = np.zeros(1, int)
        return self._origins(panel, panel.series[:1], first, first, panel.lengths[:1])[0]

    def _origins(
        self,
        panel: Panel,
        series: Arrays,
        index: np.ndarray,
        place: np.ndarray,
        n_observed: np.ndarray,
    ) -> tuple[Origins, np.ndarray]:
        """Return the problems of `series[place]`, and their effects. `index` names each."""
        series = [
            (y - self.scales[i, 0]) / self.scales[i, 1] for y, i in zip(series, index, strict=True)
        ]
        exog, ahead = None, np.zeros(1)
        if self.covariates:
            exog = [
                self._features(panel, i, len(y) + self.horizon)
                for y, i in zip(series, index, strict=True)
            ]
            effects = [
                lagged(x, self.n_lags) @ self.effects[i] for x, i in zip(exog, index, strict=True)
            ]
            series = [y - effect[: len(y)] for y, effect in zip(series, effects, strict=True)]
            ahead = np.array(
                [effects[i][n : n + self.horizon] for i, n in zip(place, n_observed, strict=True)]
            )
        tracks = PaddedTracks.of(series, self.horizon, exog)
        windows = Windows.over(tracks, self.window_length)
        return Origins(windows, tracks.rows_at(place, n_observed), tracks.lengths), ahead

    def _direct(
        self,
        panel: Panel,
        series: Arrays,
        index: np.ndarray,
        place: np.ndarray,
        n_observed: np.ndarray,
        reach: np.ndarray | float = np.inf,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the mean for `horizon` steps, the volatility and the floor."""

        def by_origin(rows: np.ndarray) -> np.ndarray:
            return rows.reshape(len(place), self.n_columns, -1).swapaxes(1, 2)

        origins, effects = self._origins(panel, series, index, place, n_observed)
        pairs = zip(self.ridges, self.ridge_weights, strict=True)
        mean = by_origin(np.sum([weight * ridge.predict(origins) for ridge, weight in pairs], 0))
        volatility = by_origin(origins.volatility)
        if self.expert and self.expert_weights.any():
            differences = np.nan_to_num(by_origin(self.expert.predict(origins)) - mean)
            mean += self.expert_weights * differences * (volatility > 0)
        centre, scale = self.scales[index[place], :, None].swapaxes(0, 1)
        first_negative = np.array(
            [np.where((y < 0).any(0), (y < 0).argmax(0), len(y)) for y in series]
        )
        floor = np.where(first_negative[place] < n_observed[:, None], -np.inf, 0.0)[:, None]
        mean = np.maximum(centre + scale * (np.clip(mean, -reach, reach) + effects), floor)
        return mean, scale * volatility, floor

    def _features(self, panel: Panel, i: int, length: int) -> np.ndarray:
        assert self.covariates
        x = self.covariates.read(panel, i)
        return self.covariates.features(np.where(x == self.blank_codes, np.nan, x), length)

    def _error_growth(self, n_steps: int) -> np.ndarray:
        """The relative size of the error at each step, were the linear mixture the true model.

        An error is the sum of the shocks to come, each times the mixture's response to it.
        """
        pairs = zip(self.ridges, self.ridge_weights, strict=True)
        weights = np.sum([ridge.weights[:-1] * weight for ridge, weight in pairs], 0)
        length = len(weights)
        response = np.append(np.zeros(length - 1), 1.0)
        while len(response) < length + n_steps:
            ahead = response[-1] + (response[-length:] - response[-1]) @ weights
            response = np.append(response, np.clip(ahead, -1e6, 1e6))
        return np.sqrt(np.cumsum(response[length - 1 : length - 1 + n_steps] ** 2))

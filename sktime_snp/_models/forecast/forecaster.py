"""What both forecasters share: their parameters, and the order of a fit."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from sktime_snp._core.forecast import periods as seasons
from sktime_snp._core.forecast.context import Tracks
from sktime_snp._core.forecast.covariates.fit import extend, fit_covariates
from sktime_snp._core.forecast.learning.adaptation import adapt
from sktime_snp._core.forecast.learning.pretrain import shipped_readout
from sktime_snp._core.forecast.neurons import default_neurons
from sktime_snp._core.forecast.panel import Panel
from sktime_snp._core.forecast.smoothing import SmoothingForecaster
from sktime_snp._models.base import Model, parameter
from sktime_snp._models.forecast.fitted import Forecaster
from sktime_snp._models.forecast.input_checks import SHORTEST_SERIES, check_steps
from sktime_snp._utils import rules

DEFAULT_HORIZON = 24
#: An update adapts again once the data has grown by this factor.
GROWTH = 1.2
_PERIOD = rules.whole(1, 100_000)
_PERIODS = rules.Rule(
    "a pair of them",
    lambda pair: (
        isinstance(pair, tuple | list) and len(pair) in (1, 2) and all(map(_PERIOD.allows, pair))
    ),
)


@dataclass(eq=False, repr=False)
class ForecastModel(Model):
    """Base of the forecasters."""

    adapt: bool = parameter(
        True,
        rules.BOOLEAN,
        "Whether to learn from the history. With False the forecast is zero-shot: `fit` trains nothing.",
    )
    sp: int | tuple[int, int] | None = parameter(
        None,
        _PERIOD | _PERIODS | rules.NONE,
        "One or two seasonal periods in steps, or 1 for none. By default they come from the dates, "
        "or else from each series' values.",
    )
    non_negative: bool | None = parameter(
        None,
        rules.BOOLEAN | rules.NONE,
        "Whether forecasts and bounds stop at zero. By default they do for a series without "
        "negative values that is counts, or that has been zero twice.",
    )
    past_covariates: Any = parameter(
        None,
        rules.instance("a list of column names", list, tuple) | rules.NONE,
        "The columns of `X` that are known only up to the cutoff; for an array, their positions.",
    )
    window_length: int | None = parameter(
        None,
        rules.whole(2, 2048) | rules.NONE,
        "How many past steps the experts look at. By default a quarter of the series' length, "
        "from 8 to 512.",
    )
    validation_size: int | float | None = parameter(
        None,
        rules.whole(1) | rules.positive(1) | rules.NONE,
        "The end of each series that is held out to weigh the experts: a number of steps, or a "
        "fraction. By default the last quarter.",
    )
    refit: bool = parameter(
        True,
        rules.BOOLEAN,
        "Whether to learn from the held-out steps too, once the weights are set.",
    )
    n_jobs: int | None = parameter(
        1,
        rules.Rule("an integer other than 0", lambda n: rules.whole(-1024).allows(n) and n != 0)
        | rules.NONE,
        "Number of threads; -1 uses every core. Results do not depend on it.",
    )

    def _fit_forecaster(
        self,
        panel: Panel,
        horizon: int | None,
        periods: tuple[int, int] | None,
        pretrained: Forecaster | None = None,
    ) -> Forecaster:
        """Fit to `panel`. `periods` are those of its calendar, if it has one."""
        rng = self._begin_fit()
        horizon = horizon or DEFAULT_HORIZON
        check_steps(horizon)
        lengths = panel.lengths
        if pretrained is not None:
            base = replace(pretrained.base, periods=self._find_periods(panel, periods))
            base, covariates = fit_covariates(base, panel, horizon, rng, None, pretrained.covariates)
            return Forecaster(base, horizon, periods, np.inf, covariates)
        if (longest := lengths.max()) < SHORTEST_SERIES:
            raise ValueError(f"y has {longest} steps, and a fit needs at least {SHORTEST_SERIES}.")
        base = SmoothingForecaster(
            default_neurons(),
            shipped_readout(),
            self._find_periods(panel, periods),
            self.non_negative,
        )
        train = partial(adapt, horizon=horizon, rng=rng) if self.adapt else None
        base, covariates = fit_covariates(base, panel, horizon, rng, train)
        return Forecaster(base, horizon, periods, float(GROWTH * lengths.sum()), covariates)

    def _update_forecaster(
        self, forecaster: Forecaster, panel: Panel, update_params: bool
    ) -> Forecaster:
        """Take in a panel that has grown, by rows or by series at its end."""
        if update_params and panel.lengths.sum() >= forecaster.next_adaptation:
            return self._fit_forecaster(panel, forecaster.horizon, forecaster.calendar_periods)
        n_known = len(forecaster.base.periods)
        if len(panel.series) == n_known:
            return forecaster
        new = Panel(panel.series[n_known:], panel.offsets[n_known:])
        periods = np.concatenate(
            [forecaster.base.periods, self._find_periods(new, forecaster.calendar_periods)]
        )
        base = replace(forecaster.base, periods=periods)
        covariates = forecaster.covariates and extend(forecaster.covariates, base, panel)
        return replace(forecaster, base=base, covariates=covariates)

    def _keep(self, forecaster: Forecaster) -> None:
        self.forecaster_, self.horizon_ = forecaster, forecaster.horizon
        self.periods_ = forecaster.periods
        self.sp_ = self.periods_[0]

    def _find_periods(self, panel: Panel, calendar: tuple[int, int] | None) -> np.ndarray:
        shape = len(panel.series), panel.n_columns, 2
        given = [period for period in np.ravel(self.sp or calendar or 1).tolist() if period > 1]
        if given or self.sp:
            return np.broadcast_to(
                np.array([min(given, default=1), max(given, default=1)]), shape
            ).copy()
        tracks = Tracks.of([y[-seasons.STEPS_SEARCHED :] for y in panel.series])
        # Where the dates have no season, a cycle needs more evidence.
        return seasons.find_periods(tracks, 3.0 if calendar is None else 15.0).reshape(shape)

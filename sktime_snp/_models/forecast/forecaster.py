"""What both forecasters share: their parameters, and the order of a fit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from sktime_snp._core.forecast.covariates.fit import FindPeriods, fit_covariates, for_series
from sktime_snp._core.forecast.experts.blend import Expert
from sktime_snp._core.forecast.experts.selection import Selection, default_window, held_out_sizes
from sktime_snp._core.forecast.format_1.forecaster import Format1Forecaster
from sktime_snp._core.forecast.format_1.migration import migrated
from sktime_snp._core.forecast.learning.adaptation import adapt
from sktime_snp._core.forecast.neurons import default_neurons
from sktime_snp._core.forecast.panel import Panel
from sktime_snp._core.forecast.periods import as_pair, choose_periods
from sktime_snp._core.forecast.readout import shipped_readout
from sktime_snp._core.forecast.smoothing import SmoothingForecaster
from sktime_snp._models.base import Model, parameter
from sktime_snp._models.forecast.fitted import Forecaster
from sktime_snp._models.forecast.input_checks import SHORTEST_SERIES, check_steps
from sktime_snp._utils import rules
from sktime_snp._utils.saving import State

AnyForecaster = Forecaster | Format1Forecaster

DEFAULT_HORIZON = 24
#: An update adapts again once the data has grown by this factor.
GROWTH = 1.1
_PERIOD = rules.whole(1, 100_000)
_PERIODS = rules.Rule(
    "a pair of them",
    lambda pair: (
        isinstance(pair, tuple | list) and len(pair) in (1, 2) and all(map(_PERIOD.allows, pair))
    ),
)


@dataclass(eq=False, repr=False)
class ForecastModel(Model):
    """Base of the forecasters.

    Attributes
    ----------
    periods_ : tuple of int
        The short and the long seasonal period of most series, in steps; 1 for none.
    sp_ : int
        The first of `periods_`.
    horizon_ : int
        The furthest step that the fit prepared for.
    window_length_ : int
        How many past steps the experts look at.
    share_ : ndarray
        The nonlinear expert's weight, (step, column), on average over the series.
    forecaster_ : object
        The fitted model, whose parts are private.
    """

    adapt: bool = parameter(
        True,
        rules.BOOLEAN,
        "Whether to learn from the history. With False the forecast is zero-shot: `fit` trains "
        "nothing, but for the effects of `X`.",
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
        "fraction. By default the last quarter, up to 3,000 steps or six horizons.",
    )
    refit: bool = parameter(
        True,
        rules.BOOLEAN,
        "Whether to learn from the held-out steps too, once the weights are set.",
    )
    n_jobs: int | None = parameter(
        1,
        rules.JOBS,
        "Number of threads; -1 uses every core. Results do not depend on it.",
    )

    #: The most series and values that experts train on.
    _expert_budget: ClassVar[tuple[int, int]] = 32, 2**19

    def _fit_forecaster(
        self,
        panel: Panel,
        horizon: int | None,
        periods: tuple[int, int] | None,
        pretrained: AnyForecaster | None = None,
    ) -> AnyForecaster:
        """Fit to `panel`. `periods` are those of its calendar, if it has one."""
        rng = self._begin_fit()
        horizon = horizon or DEFAULT_HORIZON
        check_steps(horizon)
        if isinstance(pretrained, Format1Forecaster):
            return pretrained.with_series(panel, 0)
        lengths = panel.lengths
        if pretrained is not None:
            # An update keeps what was pretrained, until the new data is enough to replace it.
            next_adaptation = max(pretrained.next_adaptation, GROWTH * lengths.sum())
            forecaster = replace(
                pretrained,
                horizon=horizon,
                calendar_periods=periods,
                next_adaptation=next_adaptation,
            )
            return self._with_series(forecaster, panel, 0)
        if (longest := lengths.max()) < SHORTEST_SERIES:
            raise ValueError(f"y has {longest} steps, and a fit needs at least {SHORTEST_SERIES}.")
        n_held_out = held_out_sizes(lengths, horizon, self.validation_size)
        base = SmoothingForecaster(
            default_neurons(),
            shipped_readout(),
            self._find_periods(panel.series, periods),
            self.non_negative,
            _leap_day(periods),
        )
        ends = lengths if self.refit else lengths - n_held_out
        train = (
            (lambda model, y: adapt(model, y, horizon, rng, ends, self.n_jobs))
            if self.adapt
            else None
        )
        adapted, covariates = fit_covariates(
            base, panel, horizon, rng, self._period_search(periods), train
        )
        window_length = self.window_length or default_window(lengths)
        forecaster = Forecaster(
            adapted,
            horizon,
            periods,
            float(GROWTH * lengths.sum()),
            window_length,
            covariates=covariates,
        )
        if not (self.adapt and self._tries_experts(lengths)):
            return forecaster
        sizes = horizon, window_length, forecaster.periods[0]
        selection = Selection(
            forecaster.predictor,
            panel,
            sizes,
            n_held_out,
            self.refit,
            self._expert_budget,
            rng,
            self.n_jobs,
        )
        self._fit_experts(selection, rng)
        return replace(forecaster, blend=selection.blend())

    def _tries_experts(self, lengths: np.ndarray) -> bool:
        """Whether series of these lengths might gain from an expert."""
        raise NotImplementedError

    def _fit_experts(self, selection: Selection, rng: np.random.Generator) -> None:
        """Train experts, and admit to `selection` those that help."""
        raise NotImplementedError

    def _update_forecaster(
        self, forecaster: AnyForecaster, panel: Panel, update_params: bool
    ) -> AnyForecaster:
        """Take in a panel that has grown, by rows or by series at its end."""
        if isinstance(forecaster, Format1Forecaster):
            return forecaster.with_series(panel, len(forecaster.scales))
        if update_params and panel.lengths.sum() >= forecaster.next_adaptation:
            return self._fit_forecaster(panel, forecaster.horizon, forecaster.calendar_periods)
        n_known = len(forecaster.base.periods)
        return (
            self._with_series(forecaster, panel, n_known)
            if len(panel.series) > n_known
            else forecaster
        )

    def _with_series(self, forecaster: Forecaster, panel: Panel, n_kept: int) -> Forecaster:
        """Measure the panel's series after the first `n_kept`, and keep all that was trained."""
        calendar = forecaster.calendar_periods
        found = self._find_periods(panel.series[n_kept:], calendar)
        if calendar is None:  # a series too short to show a season takes that of the others
            found[panel.lengths[n_kept:] < 3 * forecaster.periods[0]] = as_pair(forecaster.periods)
        base = replace(forecaster.base.with_series(found, n_kept), leap_day=_leap_day(calendar))
        search = self._period_search(calendar)
        base, covariates = for_series(
            forecaster.covariates, base, panel, n_kept, forecaster.horizon, search
        )
        forecaster = replace(forecaster, base=base, covariates=covariates)
        blend = forecaster.blend and forecaster.blend.with_series(
            panel, n_kept, forecaster.predictor, self.n_jobs
        )
        return replace(forecaster, blend=blend)

    def _keep(self, forecaster: AnyForecaster) -> None:
        """Set the fitted attributes. A subclass adds those of its nonlinear expert."""
        if forecaster is not getattr(self, "forecaster_", None):
            self.forecaster_, self.horizon_ = forecaster, forecaster.horizon
            self.periods_, self.window_length_ = forecaster.periods, forecaster.window_length
            self.sp_, self.share_ = self.periods_[0], forecaster.expert_weights

    @classmethod
    def _migrate(cls, state: State, version: int) -> State:
        """Parameters that format 1 lacks take their defaults."""
        state = {"adapt": True, "non_negative": None, "past_covariates": None, "n_jobs": 1} | state
        if "linear_" in state:
            state = migrated(state, cls._migrate_expert(state) if state["has_path_"] else None)
        return super()._migrate(state, version)

    @classmethod
    def _migrate_expert(cls, state: State) -> Expert:
        raise NotImplementedError

    def _period_search(self, calendar: tuple[int, int] | None) -> FindPeriods | None:
        return partial(self._find_periods, calendar=calendar) if self.sp is None else None

    def _find_periods(
        self, series: Sequence[np.ndarray], calendar: tuple[int, int] | None
    ) -> np.ndarray:
        if self.sp is None:
            return choose_periods(series, calendar)
        return np.tile(as_pair(self.sp), (len(series), series[0].shape[1], 1))


def _leap_day(calendar: tuple[int, int] | None) -> int | None:
    """A calendar of days counts from 1 January 1970, and 29 February 1972 is its position 789."""
    return 789 if calendar == (7, 365) else None

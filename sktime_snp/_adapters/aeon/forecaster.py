"""The base of the aeon forecasters."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from aeon.forecasting.base import (
    BaseForecaster,
    DirectForecastingMixin,
    IterativeForecastingMixin,
    SeriesToSeriesForecastingMixin,
)

from sktime_snp._adapters.aeon.exog import FittedExog, as_table
from sktime_snp._adapters.pandas import format_1
from sktime_snp._adapters.pandas.backtests import backtest
from sktime_snp._adapters.pandas.explanations import explanation_table
from sktime_snp._adapters.pandas.targets import Answers, Horizon
from sktime_snp._core.forecast.panel import Panel
from sktime_snp._models.base import parameter
from sktime_snp._models.forecast.forecaster import ForecastModel
from sktime_snp._models.forecast.input_checks import MAX_STEPS, check_steps, check_values
from sktime_snp._utils import rules
from sktime_snp._utils.rollback import unchanged_on_failure


@dataclass(eq=False, repr=False)
class AeonForecaster(
    ForecastModel,
    BaseForecaster,
    DirectForecastingMixin,
    IterativeForecastingMixin,
    SeriesToSeriesForecastingMixin,
):
    """Takes `y` as (channel, time) and `exog` as (time, feature), as aeon's forecasters do.

    See Also
    --------
    sktime_snp.forecasting : The same models with dates, panels and intervals.
    """

    horizon: int = parameter(
        1, rules.whole(1, MAX_STEPS), "How many steps ahead `predict` and `forecast` look."
    )

    # `predict` must return one float, so only `series_to_series_forecast` takes several channels.
    _tags = {
        "capability:horizon": True,
        "capability:exogenous": True,
        "capability:missing_values": True,
        "capability:multithreading": True,
    }

    def __post_init__(self) -> None:
        BaseForecaster.__init__(self, horizon=self.horizon, axis=1)

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        # aeon's conformance suite looks for these two in each class's own body.
        for name in ("_fit", "_predict"):
            setattr(cls, name, getattr(cls, name))

    def explain(
        self, y: Any, exog: Any = None, prediction_horizon: int | None = None, axis: int = 1
    ) -> pd.DataFrame:
        """Return the parts of the forecast of each step after `y`, in the units of `y`.

        Parameters
        ----------
        y, exog, axis
            As for `predict`.
        prediction_horizon : int, optional
            The number of steps. By default `horizon`.

        Returns
        -------
        pd.DataFrame
            A row for each step, and a column for the level, for each season and for each feature
            of `exog`. They sum to the forecast. With several channels, those are the outer level.
        """
        self._check_is_fitted()
        y, steps = _time_first(y, axis), prediction_horizon
        steps = self.horizon if steps is None else steps
        parts = self.forecaster_.explain(*self._question(y, exog, steps))
        first = np.zeros(steps, int)
        answers = Answers([parts], first, first, np.arange(steps))
        index = pd.RangeIndex(1, steps + 1, name="step")
        encoding = self._exog.encoding if self._exog else None
        return explanation_table(answers, index, pd.RangeIndex(y.shape[1]), encoding)

    def backtest(
        self,
        y: Any,
        exog: Any = None,
        prediction_horizon: int | None = None,
        axis: int = 1,
        *,
        n_cutoffs: int = 5,
        step_length: int | None = None,
        coverage: float = 0.8,
        strategy: str = "update",
    ) -> pd.DataFrame:
        """Forecast the end of `y` from past cutoffs. This forecaster is not changed.

        It forecasts each step up to `prediction_horizon`, by default `horizon`. The other
        parameters and the table are those of the sktime forecaster's `backtest`.
        """
        y, steps = _time_first(y, axis), prediction_horizon
        check_steps(steps := self.horizon if steps is None else steps)
        X = None if exog is None else as_table(exog, len(y)).reset_index(drop=True)
        options = n_cutoffs, step_length, coverage, strategy
        return backtest(self, pd.DataFrame(y), X, Horizon(pd.RangeIndex(1, steps + 1)), *options)

    def iterative_forecast(
        self, y: Any, prediction_horizon: int, exog: Any = None, *, future_exog: Any = None
    ) -> np.ndarray:
        """Fit once, and forecast each step up to `prediction_horizon`.

        `exog` has a row for each step of `y`, and `future_exog` for each step ahead. The model
        forecasts all steps at once, so no forecast is fed back as if it had been observed.
        """
        y, _ = self._preprocess_forecasting_input(y, None, 1, True)
        like_exog = future_exog
        if self.past_covariates and future_exog is not None:  # it may lack those features
            like_exog = np.zeros((len(future_exog), *np.shape(exog)[1:]))
        self._check_iterative_forecast_inputs(y.T, prediction_horizon, exog, like_exog)
        return self._fit_and_forecast(y, prediction_horizon, exog, future_exog, True)[0]

    def _preprocess_forecasting_input(
        self, y: Any, exog: Any, axis: int, store_meta: bool
    ) -> tuple[np.ndarray, Any]:
        # aeon's own checks refuse a series that is constant, or measured in small units.
        y = _time_first(y, axis)
        if y.shape[1] != 1:
            raise ValueError(
                f"Multivariate data not supported: y has {y.shape[1]} channels, and fit, predict "
                "and forecast take 1. Use series_to_series_forecast, or axis=0 if time is in rows."
            )
        return y, exog

    def _fit(self, y: np.ndarray, exog: Any) -> Self:
        with unchanged_on_failure(self):
            self._fit_ahead(y, self.horizon, exog)
        return self

    def _predict(self, y: np.ndarray, exog: Any) -> float:
        return float(
            self.forecaster_.forecast(*self._question(y, exog, self.horizon)).mean()[0, -1, 0]
        )

    def _forecast(self, y: np.ndarray, exog: Any) -> float:
        return float(self._fit_and_forecast(y, self.horizon, exog, exog)[0, -1])

    def _series_to_series_forecast(self, y: Any, prediction_horizon: int, exog: Any) -> np.ndarray:
        forecast = self._fit_and_forecast(_time_first(y, 1), prediction_horizon, exog, exog)
        return forecast[0] if len(forecast) == 1 else forecast

    def _fit_and_forecast(
        self, y: np.ndarray, steps: int, exog: Any, future: Any, only_ahead: bool = False
    ) -> np.ndarray:
        """Return (channel, step)."""
        with unchanged_on_failure(self):
            self._fit_ahead(y, steps, exog)
            self.is_fitted = True
            return (
                self.forecaster_.forecast(*self._question(y, future, steps, only_ahead)).mean()[0].T
            )

    def _fit_ahead(self, y: np.ndarray, steps: int, exog: Any) -> None:
        self._check_parameters()
        check_steps(steps)
        check_values(y, "y")
        fitted = None if exog is None else FittedExog.of(y, exog, self.past_covariates)
        panel = Panel([y], np.zeros(1, int)) if fitted is None else fitted.panel(y, fitted.features)
        self._keep(self._fit_forecaster(panel, steps, None))
        self._exog: FittedExog | None = fitted
        self.metadata_ = {
            "multivariate": y.shape[1] > 1,
            "n_channels": y.shape[1],
            "n_timepoints": len(y),
            "missing_values": bool(np.isnan(y).any()),
        }

    def _question(
        self, y: np.ndarray, exog: Any, steps: int, only_ahead: bool = False
    ) -> tuple[Panel, np.ndarray, np.ndarray, int, int | None]:
        """The model's arguments for a forecast from the end of `y`."""
        check_steps(steps)
        check_values(y, "y")
        if y.shape[1] != (n_fitted := self.forecaster_.n_columns):
            raise ValueError(
                f"y has {y.shape[1]} channels, but the model was fitted on {n_fitted}."
            )
        if self._exog is not None:
            panel = self._exog.window(y, exog, steps, only_ahead)
        elif exog is None:
            panel = Panel([y], np.zeros(1, int))
        else:
            raise ValueError("exog was given, but the model was fitted without exog.")
        return panel, np.zeros(1, int), np.array([len(y)]), steps, self.n_jobs

    @classmethod
    def _migrate(cls, state: dict[str, Any], version: int) -> dict[str, Any]:
        old, one_hot = state.get("encoding_"), state.pop("fitted_exog_", None)
        # The model reads the encoding, to match its old features to those of exog.
        state["encoding_"] = encoding = format_1.encoding(old)
        state = super()._migrate(state, version)
        state.pop("encoding_", None)
        if old and encoding:
            return state | {"_exog": FittedExog(encoding, None, format_1.features(one_hot, old))}
        return state | {"_exog": None}


def _time_first(y: Any, axis: int) -> np.ndarray:
    if axis not in (0, 1):
        raise ValueError(f"axis must be 0 or 1, got axis={axis!r}.")
    if isinstance(y, pd.Series | pd.DataFrame):
        y = y.to_numpy(float, na_value=np.nan)
    y = np.asarray(y, float)
    if y.ndim not in (1, 2):
        raise ValueError(f"y must have 1 or 2 dimensions, got shape {y.shape}.")
    return y[:, None] if y.ndim == 1 else y.T if axis == 1 else y

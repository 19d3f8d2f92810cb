"""The base of the aeon forecasters."""

from typing import Any

import numpy as np
import pandas as pd
from aeon.forecasting.base import (
    BaseForecaster,
    DirectForecastingMixin,
    IterativeForecastingMixin,
    SeriesToSeriesForecastingMixin,
)

from sktime_snp._adapters.pandas.exogenous import encode, learn_encoding
from sktime_snp._models.forecast.input_checks import check_steps


class AeonForecaster(
    BaseForecaster,
    DirectForecastingMixin,
    IterativeForecastingMixin,
    SeriesToSeriesForecastingMixin,
):
    """Takes `y` as (channel, time) and `exog` as (time, feature), as aeon's forecasters do."""

    # `predict` must return one float, so only `series_to_series_forecast` takes several channels.
    _tags = {
        "capability:horizon": True,
        "capability:exogenous": True,
        "capability:missing_values": True,
    }

    def __init__(self: Any) -> None:
        super().__init__(horizon=self.horizon, axis=1)

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        # aeon's conformance suite looks for these two in each class's own body.
        for name in ("_fit", "_predict"):
            setattr(cls, name, getattr(cls, name))

    def iterative_forecast(
        self: Any, y: Any, prediction_horizon: int, exog: Any = None, *, future_exog: Any = None
    ) -> np.ndarray:
        """Fit once at `horizon`, and reach `prediction_horizon` by feeding forecasts back."""
        self._check_iterative_forecast_inputs(y, prediction_horizon, exog, future_exog)
        self.fit(y, exog)
        y, future_exog = self._preprocess_forecasting_input(y, future_exog, 1, False)
        return self._steps_ahead(y, prediction_horizon, future_exog, only_future=True)[:, 0]

    def _preprocess_forecasting_input(
        self: Any, y: Any, exog: Any, axis: int, store_meta: bool
    ) -> tuple[np.ndarray, pd.DataFrame | None]:
        # aeon's own checks refuse a series that is constant, or measured in small units.
        y = _time_first(y, axis)
        if y.shape[1] != 1:
            raise ValueError(
                f"Multivariate data not supported: y has {y.shape[1]} channels, and fit, predict "
                "and forecast take 1. Use series_to_series_forecast, or axis=0 if time is in rows."
            )
        if store_meta:
            self.metadata_ = {
                "multivariate": False,
                "n_channels": 1,
                "n_timepoints": len(y),
                "missing_values": bool(np.isnan(y).any()),
            }
        return y, None if exog is None else pd.DataFrame(exog)

    def _fit(self: Any, y: np.ndarray, exog: pd.DataFrame | None) -> Any:
        self._fit_ahead(y, self.horizon, exog)
        return self

    def _predict(self: Any, y: np.ndarray, exog: pd.DataFrame | None) -> float:
        return float(self._steps_ahead(y, self.horizon, exog)[-1, 0])

    def _series_to_series_forecast(
        self: Any, y: Any, prediction_horizon: int, exog: Any
    ) -> np.ndarray:
        values, exog = _time_first(y, 1), None if exog is None else pd.DataFrame(exog)
        self._fit_ahead(values, prediction_horizon, exog)
        self.is_fitted = True
        forecast = self._steps_ahead(values, prediction_horizon, exog).T
        return forecast[0] if len(forecast) == 1 else forecast

    def _fit_ahead(self: Any, y: np.ndarray, steps: int, exog: pd.DataFrame | None) -> None:
        encoding = features = None
        if exog is not None:
            if len(exog) < len(y):
                raise ValueError(f"exog has {len(exog)} rows, but y has {len(y)} steps.")
            encoding = learn_encoding(exog)
            features = encode(exog, encoding)[: len(y)]
        self._fit_series([y], steps, None if features is None else [features])
        self.encoding_, self.fitted_exog_ = encoding, features

    def _steps_ahead(
        self: Any, y: np.ndarray, steps: int, exog: pd.DataFrame | None, only_future: bool = False
    ) -> np.ndarray:
        check_steps(steps)
        if (exog is None) != (self.encoding_ is None):
            raise ValueError("exog must be given both when fitting and when predicting, or never.")
        if exog is None:
            return self._predict_series([y], steps).mean[0]
        features = encode(exog, self.encoding_)
        if only_future or len(features) == steps < len(y) == len(self.fitted_exog_):
            features = np.vstack([self.fitted_exog_, features])
        if len(features) != len(y) and len(features) < len(y) + steps:
            raise ValueError(
                f"exog has {len(exog)} rows. It needs one for each of the {len(y)} steps of y, "
                f"followed by the {steps} steps ahead if they are known."
            )
        return self._predict_series([y], steps, [features]).mean[0]


def _time_first(y: Any, axis: int) -> np.ndarray:
    if axis not in (0, 1):
        raise ValueError(f"axis must be 0 or 1, got axis={axis!r}.")
    if isinstance(y, pd.Series | pd.DataFrame):
        y = y.to_numpy(float, na_value=np.nan)
    y = np.asarray(y, float)
    if y.ndim not in (1, 2):
        raise ValueError(f"y must have 1 or 2 dimensions, got shape {y.shape}.")
    return y[:, None] if y.ndim == 1 else y.T if axis == 1 else y

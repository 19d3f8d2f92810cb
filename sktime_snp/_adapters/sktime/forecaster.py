"""The base of the sktime forecasters."""

from typing import Any

import numpy as np
import pandas as pd
from sktime.forecasting.base import BaseForecaster, ForecastingHorizon
from sktime.utils.validation.forecasting import check_fh

from sktime_snp._adapters.pandas.exogenous import learn_encoding
from sktime_snp._adapters.pandas.history import History
from sktime_snp._adapters.sktime.base import SktimeAdapter
from sktime_snp._models.forecast.forecaster import Forecast
from sktime_snp._models.forecast.input_checks import check_steps

FRAMES = ["pd.DataFrame", "pd-multiindex", "pd_multiindex_hier"]


class SktimeForecaster(SktimeAdapter, BaseForecaster):
    """Keeps the history, and turns horizons into steps and forecasts into frames."""

    _tags = {
        "authors": "sktime-snp developers",
        "maintainers": "sktime-snp developers",
        "y_inner_mtype": FRAMES,
        "X_inner_mtype": FRAMES,
        "requires-fh-in-fit": False,
        "X-y-must-have-same-index": False,
        "capability:multivariate": True,
        "capability:exogenous": True,
        "capability:categorical_in_X": True,
        "capability:missing_values": True,
        "capability:insample": False,
        "capability:pred_int": True,
        "capability:pred_int:insample": False,
        "capability:update": True,
        "capability:pretrain": True,
        "capability:random_state": True,
        "property:randomness": "derandomized",
    }

    def _fit(self: Any, y: pd.DataFrame, X: pd.DataFrame | None, fh: Any) -> Any:
        history = self._new_history(y, X)
        horizon = None if fh is None else int(self._steps(fh, history).max())
        if hasattr(self, "pretraining_data_"):
            self._adopt_series(history.series, history.exog)
        else:
            self._fit_series(history.series, horizon, history.exog)
        self._remember(history)
        return self

    def _pretrain(self: Any, y: pd.DataFrame, X: pd.DataFrame | None = None, fh: Any = None) -> Any:
        history = self._new_history(y, X)
        series, exog, horizon = history.series, history.exog, None
        if hasattr(self, "pretraining_data_"):
            self._check_like_fitted(series, exog)
            earlier, earlier_exog, horizon = self.pretraining_data_
            series, exog = earlier + series, exog and earlier_exog + exog
        if fh is not None:
            horizon = int(self._steps(fh, history).max())
        self._fit_series(series, horizon, exog)
        self.pretraining_data_, self.encoding_ = (series, exog, horizon), history.encoding
        # sktime would keep only the attributes that this call created, and none from a fit before.
        self._pretrained_attrs = [name for name in vars(self) if name[0] != "_" == name[-1]]
        return self

    def _update(self: Any, y: pd.DataFrame, X: Any = None, update_params: bool = True) -> Any:
        history, n_known = self._history.merged(*self._placed(y, X)), len(self._history.series)
        if len(history.series) > n_known:
            exog = history.exog and history.exog[n_known:]
            self._adopt_series(history.series[n_known:], exog, n_known)
        self._remember(history)
        return self

    def _update_predict_single(
        self: Any, y: pd.DataFrame, fh: Any, X: Any = None, update_params: bool = True
    ) -> pd.DataFrame:
        return self._update(y, X)._predict(fh, None)

    def _predict(self: Any, fh: ForecastingHorizon, X: pd.DataFrame | None) -> pd.DataFrame:
        forecast, steps, index = self._forecast_from_ends(fh, X)
        return pd.DataFrame(_at(forecast.mean, steps), index, self._history.columns)

    def _predict_quantiles(self: Any, fh: Any, X: Any, alpha: list[float]) -> pd.DataFrame:
        forecast, steps, index = self._forecast_from_ends(fh, X)
        quantiles = _at(self._quantiles_of(forecast, alpha), steps).reshape(len(index), -1)
        columns = pd.MultiIndex.from_product([self._history.columns, alpha])
        return pd.DataFrame(quantiles, index, columns)

    def _predict_moving_cutoff(
        self: Any,
        y: pd.DataFrame,
        cv: Any,
        X: pd.DataFrame | None = None,
        update_params: bool = True,
        reset_forecaster: bool = True,
    ) -> pd.DataFrame | pd.Series:
        """Do `update_predict` as one batch: no forecast reads past its own origin."""
        y, X = self._placed(y, X)
        in_a_window, windows = np.zeros(len(y), bool), []
        for window, _ in cv.split(y):
            in_a_window[window] = True
            # Only the last row of each series matters, and one series has just one.
            windows.append(window[-1:].copy() if y.index.nlevels == 1 else window)
        if not windows:
            return pd.DataFrame()
        numbers, positions = self._history.locate(y.index)
        history = self._history.merged(y[in_a_window] if in_a_window.any() else None, X)
        last = history.last_positions
        np.minimum.at(last, numbers, positions - 1)
        origins = np.empty((len(last), len(windows)), int)
        for split, window in enumerate(windows):
            last[numbers[window]] = positions[window]
            origins[:, split] = last
        forecast, steps = self._forecast_at(cv.get_fh(), history, origins)
        if not reset_forecaster:
            self._remember(history)
            self._check_fh(cv.get_fh())
        is_series = self._y_metadata["mtype"] == "pd.Series"
        table = _by_cutoff(history, origins, steps, _at(forecast.mean, steps), is_series)
        if isinstance(table, pd.Series):
            table.name = self._converter_store_y.get("name", table.name)
        return table

    def _check_fh(self: Any, fh: Any, pred_int: bool = False) -> ForecastingHorizon | None:
        # sktime's check converts dates to periods, which trading calendars don't survive. It also
        # returns an attribute that another thread may have set in the meantime.
        if fh is None:
            if self.is_fitted and self._fh is None:
                raise ValueError("The forecasting horizon `fh` must be passed to fit or predict.")
            return self._fh
        fh = check_fh(fh)
        if fh.is_relative:
            fh = ForecastingHorizon(fh.to_pandas(), is_relative=True, freq=self._cutoff)
        self._fh = fh
        return fh

    def _set_cutoff_from_y(self, y: pd.DataFrame) -> None:
        """The cutoff follows the history instead, once that has accepted `y`."""

    def _check_X(self: Any, X: Any = None) -> tuple[Any, Any]:
        frame, schema = super()._check_X(X)
        return self._after_cutoff(frame) if isinstance(X, np.ndarray) else frame, schema

    def _placed(self: Any, y: pd.DataFrame, X: pd.DataFrame | None) -> tuple[Any, Any]:
        if self._y_metadata["mtype"] not in ("np.ndarray", "numpy3D"):
            return y, X
        return self._after_cutoff(y), None if X is None else self._after_cutoff(X)

    def _after_cutoff(self: Any, frame: pd.DataFrame) -> pd.DataFrame:
        """Arrays have no times, so their rows follow the last ones seen."""
        numbers = np.zeros(len(frame), int)
        if frame.index.nlevels > 1:
            numbers = frame.index.get_level_values(0).to_numpy()
        steps = frame.index.get_level_values(-1).to_numpy() + 1
        history = self._history
        return frame.set_axis(history.index(numbers, history.last_positions[numbers] + steps))

    def _new_history(self: Any, y: pd.DataFrame, X: pd.DataFrame | None) -> History:
        if hasattr(self, "pretraining_data_"):
            encoding = self.encoding_
        else:
            encoding = None if X is None or X.shape[1] == 0 else learn_encoding(X)
        return History(y, encoding).merged(y, X)

    def _remember(self: Any, history: History) -> None:
        self._history = history
        self._cutoff = history.grid.times(history.last_positions.max(keepdims=True))
        if self._fh is not None:
            self._check_fh(self._fh)

    def _steps(self, fh: ForecastingHorizon, history: History, origins: Any = None) -> np.ndarray:
        """Return the steps ahead that `fh` means, in a row for each origin."""
        origins = history.last_positions if origins is None else origins.ravel()
        wanted = fh.to_pandas()
        if not fh.is_relative:
            steps = history.grid.positions(wanted) - origins[:, None]
        elif pd.api.types.is_integer_dtype(wanted):
            steps = np.tile(wanted.to_numpy(int), (len(origins), 1))
        else:
            times = history.grid.times(origins)
            steps = np.array(
                [history.grid.positions(times + ahead) - origins for ahead in wanted]
            ).T
        if steps.min() < 1:
            raise NotImplementedError(
                f"{type(self).__name__} can not perform in-sample prediction, but fh={fh} reaches "
                "back to the cutoff or before it. For a backtest, use update_predict."
            )
        check_steps(int(steps.max()))
        return steps

    def _forecast_at(
        self: Any, fh: ForecastingHorizon, history: History, origins: np.ndarray
    ) -> tuple[Forecast, np.ndarray]:
        """Forecast from grid positions of shape (series, origins)."""
        steps = self._steps(fh, history, origins)
        seen = origins + 1 - np.array(history.offsets)[:, None]
        if seen.min() < 1:
            raise ValueError("cv puts a forecast's origin before the first row of its series.")
        if history.encoding is not None:
            wanted = seen[..., None] - 1 + steps.reshape(*seen.shape, -1)
            for number, each in enumerate(wanted):
                history.require_X(number, each.ravel())
        forecast = self._predict_series(history.series, int(steps.max()), history.exog, list(seen))
        return forecast, steps

    def _forecast_from_ends(self: Any, fh: Any, X: Any) -> tuple[Forecast, np.ndarray, pd.Index]:
        history = self._history if X is None else self._history.merged(None, X)
        origins = history.last_positions[:, None]
        forecast, steps = self._forecast_at(fh, history, origins)
        numbers = np.repeat(np.arange(len(origins)), steps.shape[1])
        return forecast, steps, history.index(numbers, (origins + steps).ravel())


def _at(values: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Pick each origin's steps from (origins, steps, ...), and put them in rows."""
    return values[np.arange(len(steps))[:, None], steps - 1].reshape(steps.size, *values.shape[2:])


def _by_cutoff(
    history: History, origins: np.ndarray, steps: np.ndarray, values: np.ndarray, is_series: bool
) -> pd.DataFrame | pd.Series:
    """Arrange forecasts as sktime's `update_predict` does."""
    n_series, n_splits = origins.shape
    positions = (origins.reshape(-1, 1) + steps).ravel()
    numbers, splits, _ = np.indices((n_series, n_splits, steps.shape[1])).reshape(3, -1)
    if n_series == steps.shape[1] == 1:
        table = pd.DataFrame(values, history.index(numbers, positions), history.columns)
        return table.iloc[:, 0] if is_series else table
    span = positions.max() + 1
    cells, rows = np.unique(numbers * span + positions, return_inverse=True)
    grid = np.full((len(cells), n_splits, values.shape[1]), np.nan)
    grid[rows, splits] = values
    columns = history.grid.times(origins.max(0)).rename(None)
    if not is_series:
        columns = pd.MultiIndex.from_product([columns, history.columns])
    index = history.index(*divmod(cells, span))
    return pd.DataFrame(grid.reshape(len(cells), -1), index, columns).sort_index()

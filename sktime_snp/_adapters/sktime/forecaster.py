"""The base of the sktime forecasters."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from typing import Any, Self

import numpy as np
import pandas as pd
from sktime.datatypes import convert_to, mtype
from sktime.forecasting.base import BaseForecaster, ForecastingHorizon
from sktime.utils.validation.forecasting import check_cv, check_fh

from sktime_snp._adapters.pandas import format_1
from sktime_snp._adapters.pandas.backtests import backtest
from sktime_snp._adapters.pandas.fitted import Fitted, Pretraining
from sktime_snp._adapters.pandas.history import History
from sktime_snp._adapters.pandas.targets import Horizon, Targets
from sktime_snp._adapters.sktime.base import SktimeAdapter
from sktime_snp._adapters.sktime.moving_cutoff import forecast_splits
from sktime_snp._core.forecast.distribution import Distribution
from sktime_snp._models.forecast.forecaster import ForecastModel
from sktime_snp._utils.rollback import unchanged_on_failure

FRAMES = ["pd.DataFrame", "pd-multiindex", "pd_multiindex_hier"]


class SktimeForecaster(ForecastModel, SktimeAdapter, BaseForecaster):
    """Keeps the history, and gives sktime's methods their tables.

    Attributes
    ----------
    pretraining_ : object
        After `pretrain`, the pretrained model and its data.

    See Also
    --------
    sktime_snp.plotting.plot_forecast : History, forecast, intervals and the parts from `explain`.
    """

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
        "capability:insample": True,
        "capability:pred_int": True,
        "capability:pred_int:insample": True,
        "capability:update": True,
        "capability:pretrain": True,
        "capability:random_state": True,
        "property:randomness": "derandomized",
    }
    _history: History
    _fh: ForecastingHorizon | None

    def explain(self, fh: Any = None, X: Any = None) -> pd.DataFrame:
        """Return the parts of the forecast, in the units of `y`.

        Parameters
        ----------
        fh, X
            As for `predict`.

        Returns
        -------
        pd.DataFrame
            The rows of `predict`, with a column for the level, for each season and for each column
            of `X`. They sum to the forecast. If `y` has several columns, those are the outer level.
        """
        fitted, targets = self._asked(*self._checked(fh, X))
        return fitted.explain(targets)

    def backtest(
        self,
        y: Any,
        X: Any = None,
        fh: Any = None,
        *,
        n_cutoffs: int = 5,
        step_length: int | None = None,
        coverage: float = 0.8,
        strategy: str = "update",
    ) -> pd.DataFrame:
        """Forecast the end of `y` from past cutoffs. This forecaster is not changed.

        A new model with these parameters is fitted on the rows up to the first cutoff.

        Parameters
        ----------
        y, X
            As for `fit`.
        fh : int or list of int, optional
            The steps ahead. By default those of this forecaster.
        n_cutoffs : int, default=5
            The number of cutoffs. The last one's furthest step is the end of `y`.
        step_length : int, optional
            The steps between cutoffs. By default the furthest step of `fh`.
        coverage : float, default=0.8
            The probability of the interval.
        strategy : {"update", "no-update_params", "refit"}, default="update"
            How the model reaches each later cutoff, as in sktime's `evaluate`.

        Returns
        -------
        pd.DataFrame
            The columns series, column, cutoff, time, step, actual, forecast, lower, upper and
            seasonal_naive.
        """
        if fh is None and self._fh is None:
            raise ValueError("backtest needs the steps ahead, `fh`.")
        horizon = _horizon(self._fh if fh is None else check_fh(fh))
        options = n_cutoffs, step_length, coverage, strategy
        return backtest(self, _frame(y), _frame(X), horizon, *options, self._pretraining)

    def pretrain(self, y: Any, X: Any = None, fh: Any = None) -> Self:
        """Train on a panel, so that `fit` only measures its series. See sktime's `pretrain`."""
        with unchanged_on_failure(self):
            return super().pretrain(y, X, fh)

    def update(self, y: Any, X: Any = None, update_params: bool = True) -> Self:
        """Add rows, and move the cutoff to their end. See sktime's `update`."""
        self._warn_of_rewinding(y)
        with unchanged_on_failure(self):
            return super().update(y, X, update_params)

    def update_predict_single(
        self, y: Any = None, fh: Any = None, X: Any = None, update_params: bool = True
    ) -> Any:
        """Do `update`, then `predict`. See sktime's `update_predict_single`."""
        with unchanged_on_failure(self):
            return self.update(y, X, update_params).predict(fh, X)

    def update_predict(
        self,
        y: Any,
        cv: Any = None,
        X: Any = None,
        update_params: bool = True,
        reset_forecaster: bool = True,
    ) -> pd.DataFrame | pd.Series:
        """Do `update` and `predict` for each split of `cv`. See sktime's `update_predict`."""
        from sktime.split import ExpandingWindowSplitter

        self.check_is_fitted()
        cv = ExpandingWindowSplitter(initial_window=1) if cv is None else check_cv(cv)
        inner_y, inner_X = _frame(y), _frame(X)
        self._warn_of_rewinding(y)
        table, fitted = forecast_splits(self._current, inner_y, inner_X, cv, update_params)
        if not reset_forecaster:
            with unchanged_on_failure(self):
                self._update_y_X(inner_y, inner_X)
                self._remember(fitted)
                self._fh = cv.get_fh()
        if not isinstance(y, pd.Series) or table.empty:
            return table
        if table.columns.nlevels > 1:
            return table.droplevel(1, axis=1)
        return table.iloc[:, 0].rename(y.name)

    def predict_residuals(self, y: Any = None, X: Any = None) -> Any:
        """Return `y` less its forecast: one step ahead in sample, and from the cutoff after it.

        `y` is by default all that the forecaster has seen.
        """
        self.check_is_fitted()
        history, targets = self._history, None
        frame = history.frame() if y is None else _frame(y)
        # As in sktime, an array that is as long as the horizon holds its steps.
        if (
            isinstance(y, np.ndarray)
            and self._fh is not None
            and len(frame) < history.lengths.sum()
        ):
            targets = Targets.of(history, _horizon(self._fh))
        if targets is None or len(targets.rows) != len(frame):
            targets = Targets.at(history, *history.known_rows(frame.index))
        forecast = self._current.with_X(_frame(X), targets).mean(targets)
        residuals = pd.DataFrame(history.values(frame) - forecast, frame.index, history.columns)
        kind = self._y_metadata["mtype"] if y is None else _mtype(y)
        if kind == "pd.Series":
            name = self._converter_store_y.get("name") if y is None else y.name
            return residuals.iloc[:, 0].rename(name)
        residuals = residuals if kind in FRAMES else convert_to(residuals, kind)
        return residuals.reshape(y.shape) if isinstance(y, np.ndarray) else residuals

    def predict_proba(self, fh: Any = None, X: Any = None, marginal: bool = True) -> Any:
        """Return the forecast distribution of each row and column. See sktime's `predict_proba`."""
        return self._distribution(*self._checked(fh, X))

    def _distribution(self, fh: ForecastingHorizon, X: Any, marginal: bool = True) -> Any:
        from sktime_snp._adapters.sktime.distribution import ForecastDistribution

        fitted, targets = self._asked(fh, X)
        index, columns = targets.index(self._history), self._history.columns
        rows, variables = np.indices((len(index), len(columns)))
        answers, self._fh = fitted.forecast(targets), fh
        return ForecastDistribution(answers, rows, variables, index, columns)

    # A pipeline that finds this method needs skpro, even for `predict_var`.
    if find_spec("skpro"):
        _predict_proba = _distribution

    def _fit(self, y: pd.DataFrame, X: pd.DataFrame | None, fh: Any) -> Self:
        horizon = None if fh is None else _horizon(fh)
        self._remember(Fitted.of(self, y, X, horizon, self._pretraining))
        return self

    def _pretrain(self, y: pd.DataFrame, X: pd.DataFrame | None = None, fh: Any = None) -> Self:
        horizon = None if fh is None else _horizon(fh)
        self.pretraining_ = Pretraining.of(self, y, X, horizon, self._pretraining)
        return self

    def _update(self, y: pd.DataFrame, X: Any = None, update_params: bool = True) -> Self:
        self._remember(self._current.updated(y, X, update_params))
        return self

    def _predict(self, fh: ForecastingHorizon, X: pd.DataFrame | None) -> pd.DataFrame:
        return self._table(fh, X, lambda each: each.mean())

    def _predict_var(
        self, fh: ForecastingHorizon, X: Any = None, cov: bool = False
    ) -> pd.DataFrame:
        return self._table(fh, X, lambda each: each.variance())

    def _predict_quantiles(
        self, fh: ForecastingHorizon, X: Any, alpha: list[float]
    ) -> pd.DataFrame:
        return self._table(fh, X, lambda each: each.quantiles(alpha), alpha)

    def _predict_interval(
        self, fh: ForecastingHorizon, X: Any, coverage: list[float]
    ) -> pd.DataFrame:
        levels = [0.5 + side * each for each in coverage for side in (-0.5, 0.5)]
        return self._table(fh, X, lambda each: each.quantiles(levels), coverage, ["lower", "upper"])

    def _check_X_y(self, X: Any = None, y: Any = None, **options: Any) -> tuple[Any, Any, Any, Any]:
        # sktime sees the type and the first row of a table. It would refuse rows that are not
        # sorted and numbers that are held as objects, and take seconds to scan a large panel.
        super()._check_X_y(_first_row(X), _first_row(y, True), **options)
        return _frame(X), _frame(y), None, None

    def _check_fh(self, fh: Any, pred_int: bool = False) -> ForecastingHorizon | None:
        # sktime's check gives the user's horizon the cutoff's frequency, and fails if it has
        # another. It also returns an attribute that another thread may have set in the meantime.
        if fh is None:
            if self.is_fitted and self._fh is None:
                raise ValueError("The forecasting horizon `fh` must be passed to fit or predict.")
            return self._fh
        fh = check_fh(fh)
        if not self.is_fitted:  # otherwise it is kept once its forecast has succeeded
            self._fh = fh
        return fh

    def _set_cutoff_from_y(self, y: pd.DataFrame) -> None:
        """The cutoff follows the history instead, once that has accepted `y`."""

    @property
    def _current(self) -> Fitted:
        return Fitted(self, self._history, self.forecaster_, self.horizon_)

    @property
    def _pretraining(self) -> Pretraining | None:
        return vars(self).get("pretraining_")

    def _remember(self, fitted: Fitted) -> None:
        cutoff = fitted.history.cutoff
        self._keep(fitted.forecaster)
        self._history, self._cutoff = fitted.history, cutoff

    def _checked(self, fh: Any, X: Any) -> tuple[Any, pd.DataFrame | None]:
        self.check_is_fitted()
        return self._check_fh(fh), _frame(X)

    def _asked(self, fh: ForecastingHorizon, X: pd.DataFrame | None) -> tuple[Fitted, Targets]:
        targets = Targets.of(self._history, _horizon(fh))
        return self._current.with_X(X, targets), targets

    def _table(
        self, fh: Any, X: Any, values: Callable[[Distribution], np.ndarray], *labels: list
    ) -> pd.DataFrame:
        fitted, targets = self._asked(fh, X)
        index, columns = targets.index(self._history), self._history.columns
        if labels:
            columns = pd.MultiIndex.from_product([columns.to_flat_index(), *labels])
        table = fitted.forecast(targets).take(values).reshape(len(index), -1)
        self._fh = fh
        return pd.DataFrame(table, index, columns, copy=False)

    def _warn_of_rewinding(self, y: Any) -> None:
        if not (self.is_fitted and isinstance(y, np.ndarray) and y.ndim):
            return
        if 0 < y.shape[-1 if y.ndim == 3 else 0] < self._history.lengths.min():
            warnings.warn(
                "y is an array, so its rows are numbered from 0 and replace the first rows that "
                "the forecaster has seen. To add rows, pass the whole history, or a pandas object "
                "whose index continues it.",
                stacklevel=3,
            )

    @classmethod
    def _migrate(cls, state: dict[str, Any], version: int) -> dict[str, Any]:
        old, data = state.get("encoding_"), state.pop("pretraining_data_", None)
        history = state.get("_history")
        # The model reads the encoding, to match its old features to the columns of X.
        state["encoding_"] = history.encoding if history else format_1.encoding(old)
        state = super()._migrate(state, version)
        encoding = state.pop("encoding_", None)
        if data:
            series, exog, horizon = data
            covariates = [format_1.features(x, old) for x in exog] if old else []
            offsets = np.zeros(len(series), int)
            state["pretraining_"] = Pretraining(
                state["forecaster_"], encoding, horizon, series, offsets, covariates
            )
            state["_pretrained_attrs"] = ["pretraining_"]
        return state


def _horizon(fh: ForecastingHorizon) -> Horizon:
    return Horizon(fh.to_pandas(), fh.is_relative)


def _is_table(data: Any) -> bool:
    """Whether it is a pandas object with a row for each time, rather than with series in cells."""
    if isinstance(data, pd.DataFrame):
        return not data.size or not np.ndim(data.iat[0, 0])
    return isinstance(data, pd.Series)


def _frame(data: Any) -> Any:
    """Any of sktime's containers as a frame."""
    if not _is_table(data):
        return convert_to(data, FRAMES)
    return data.to_frame() if data.ndim == 1 else data


def _mtype(data: Any) -> str:
    return mtype(_first_row(data), ["Series", "Panel", "Hierarchical"])


def _first_row(data: Any, as_numbers: bool = False) -> Any:
    if not _is_table(data):
        return data
    first = data.iloc[:1]
    if as_numbers and (values := first.to_numpy()).dtype == object:
        with suppress(TypeError, ValueError):
            return 0.0 * first.isna() + np.where(pd.isna(values), np.nan, values).astype(float)
    return first

"""A forecaster together with the tables that it has seen. Nothing here changes an estimator."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from sktime_snp._adapters.pandas.calendars.axis import TimeAxis
from sktime_snp._adapters.pandas.exogenous import Encoding
from sktime_snp._adapters.pandas.explanations import explanation_table
from sktime_snp._adapters.pandas.history import History
from sktime_snp._adapters.pandas.merging import merged, new_history, with_X
from sktime_snp._adapters.pandas.tables import time_level
from sktime_snp._adapters.pandas.targets import Answers, Horizon, Targets
from sktime_snp._core.forecast.distribution import Distribution
from sktime_snp._models.forecast.forecaster import AnyForecaster, ForecastModel
from sktime_snp._utils.saving import saved_as


@saved_as("pretraining")
@dataclass(frozen=True, eq=False)
class Pretraining:
    """A pretrained forecaster, and the data on which a further `pretrain` trains anew."""

    forecaster: AnyForecaster
    encoding: Encoding | None
    horizon: int | None
    series: list[np.ndarray]
    offsets: np.ndarray
    covariates: list[np.ndarray]

    @classmethod
    def of(
        cls,
        model: ForecastModel,
        y: pd.DataFrame,
        X: pd.DataFrame | None,
        horizon: Horizon | None,
        earlier: "Pretraining | None",
    ) -> "Pretraining":
        encoding = earlier.encoding if earlier else _encoding(model, X, None)
        history = new_history(y, X, encoding)
        panel, steps = history.panel, _furthest(history, horizon)
        series, offsets, covariates = (
            list(panel.series),
            panel.offsets,
            list(panel.covariates or ()),
        )
        if earlier:
            _check_columns(history, earlier.forecaster)
            series, covariates = earlier.series + series, earlier.covariates + covariates
            offsets, steps = np.append(earlier.offsets, offsets), steps or earlier.horizon
        panel = replace(panel, series=series, offsets=offsets, covariates=covariates or None)
        forecaster = model._fit_forecaster(panel, steps, history.periods)
        return cls(forecaster, history.encoding, steps, series, offsets, covariates)


@dataclass(frozen=True, eq=False)
class Fitted:
    model: ForecastModel  # only its parameters are read
    history: History
    forecaster: AnyForecaster
    horizon: int | None

    @classmethod
    def of(
        cls,
        model: ForecastModel,
        y: pd.DataFrame,
        X: pd.DataFrame | None,
        horizon: Horizon | None,
        pretraining: Pretraining | None = None,
    ) -> "Fitted":
        encoding = _encoding(model, X, pretraining)
        history = new_history(y, X, encoding)
        steps, pretrained = _furthest(history, horizon), None
        if pretraining:
            _check_columns(history, pretraining.forecaster)
            steps, pretrained = steps or pretraining.horizon, pretraining.forecaster
            if encoding is not pretraining.encoding:
                pretrained = pretrained.without_covariates()
        forecaster = model._fit_forecaster(history.panel, steps, history.periods, pretrained)
        return cls(model, history, forecaster, steps)

    def updated(self, y: pd.DataFrame, X: pd.DataFrame | None, update_params: bool) -> "Fitted":
        return self.moved_to(merged(self.history, y, X), update_params)

    def moved_to(self, history: History, update_params: bool) -> "Fitted":
        """Continue with a later history."""
        if self.has_rows_of(history):
            forecaster = self.model._update_forecaster(
                self.forecaster, history.panel, update_params
            )
        else:
            forecaster = self.model._fit_forecaster(
                history.panel, self.horizon, history.periods, self.forecaster
            )
        return replace(self, history=history, forecaster=forecaster)

    def has_rows_of(self, history: History) -> bool:
        """Whether each row is where it was. A revised calendar lays a series out anew."""
        return np.array_equal(self.history.offsets, history.offsets[: len(self.history.offsets)])

    def with_X(self, X: pd.DataFrame | None, targets: Targets) -> "Fitted":
        """Add the X that is given for a forecast."""
        if X is None:
            return self
        return replace(self, history=with_X(self.history, _placed(X, self.history, targets), True))

    def forecast(self, targets: Targets) -> Answers[Distribution]:
        method = partial(self.forecaster.forecast, n_jobs=self.model.n_jobs)
        return Answers.ask(method, self.history, targets)

    def mean(self, targets: Targets) -> np.ndarray:
        return self.forecast(targets).take(lambda each: each.mean())

    def explain(self, targets: Targets) -> pd.DataFrame:
        history, method = self.history, partial(self.forecaster.explain, n_jobs=self.model.n_jobs)
        answers = Answers.ask(method, history, targets)
        return explanation_table(answers, targets.index(history), history.columns, history.encoding)


def _furthest(history: History, horizon: Horizon | None) -> int | None:
    """The furthest row ahead that is asked for, if there is one."""
    if horizon is None:
        return None
    if horizon.has_steps:
        horizon = Horizon(horizon.values[-1:])
    steps = int(Targets.of(history, horizon).steps.max())
    return steps if steps > 0 else None


def _encoding(
    model: ForecastModel, X: pd.DataFrame | None, pretraining: Pretraining | None
) -> Encoding | None:
    model._check_parameters()
    known = pretraining and pretraining.encoding
    if known and X is not None and set(X.columns) == set(known.names):
        return known
    return Encoding.learn(X, model.past_covariates)


def _check_columns(history: History, pretrained: AnyForecaster) -> None:
    if len(history.columns) != pretrained.n_columns:
        raise ValueError(
            f"y has {len(history.columns)} columns, but the model was pretrained on "
            f"{pretrained.n_columns}."
        )


def _placed(X: pd.DataFrame, history: History, targets: Targets) -> pd.DataFrame:
    """Give times to an X that has none, if it holds only rows ahead.

    sktime numbers an array's rows from 0, in a pipeline before the forecaster sees them. They are
    the series' own rows from its start, unless there are too few of them for that.
    """
    times, wanted = time_level(X.index), targets.series[targets.origin]
    if times.dtype.kind not in "iu" or X.empty or not history.encoding or targets.steps.min() < 1:
        return X
    table, numbers = history.group(X.index, "X", TimeAxis.of(times))
    n_rows, series = len(X) // len(table), table.spread(numbers)
    if numbers.min() < 0 or not np.array_equal(table.ticks, np.tile(np.arange(n_rows), len(table))):
        return X
    is_one_each = np.array_equal(series, wanted)
    if history.axis.has_integers:
        if n_rows > targets.ticks.max():
            return X
        if n_rows > history.ticks(numbers, history.lengths[numbers] - 1).min():
            # It is as long as the history, so it must be as long as the horizon, and be new.
            is_horizon = is_one_each or n_rows == targets.steps.max()
            known = history.X[numbers[0]][: history.lengths[numbers[0]], :-1]
            head = history.encoding.encode(X.iloc[table.order].iloc[: len(known)], True)
            if not is_horizon or np.array_equal(head, known, equal_nan=True):
                return X
    rows = history.advance(series, history.lengths[series] - 1, table.ticks + 1)
    ticks = targets.ticks if is_one_each else history.ticks(series, rows)
    return X.iloc[table.order].set_axis(history.index(series, ticks))

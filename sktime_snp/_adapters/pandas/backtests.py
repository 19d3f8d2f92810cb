"""Forecasts from past cutoffs, beside what happened and beside seasonal naive."""

import numpy as np
import pandas as pd

from sktime_snp._adapters.pandas.fitted import Fitted, Pretraining
from sktime_snp._adapters.pandas.history import History
from sktime_snp._adapters.pandas.merging import new_history
from sktime_snp._adapters.pandas.tables import groups
from sktime_snp._adapters.pandas.targets import Horizon, Targets
from sktime_snp._models.forecast.forecaster import ForecastModel
from sktime_snp._models.forecast.input_checks import SHORTEST_SERIES
from sktime_snp._utils import rules
from sktime_snp._utils.parallel import progress

STRATEGIES = ("update", "no-update_params", "refit")
#: Where a value is missing, seasonal naive looks back over this many seasons.
SEASONS_SEARCHED = 10


def backtest(
    model: ForecastModel,
    y: pd.DataFrame,
    X: pd.DataFrame | None,
    horizon: Horizon,
    n_cutoffs: int,
    step_length: int | None,
    coverage: float,
    strategy: str,
    pretraining: Pretraining | None = None,
) -> pd.DataFrame:
    """Return a row for each series, column, cutoff and step. See the estimators' `backtest`."""
    if not horizon.has_steps or horizon.values[0] < 1:
        raise ValueError(f"fh must be steps ahead, such as 12 or [1, 7], got {horizon.values}.")
    rules.whole(1).check("n_cutoffs", n_cutoffs)
    (rules.whole(1) | rules.NONE).check("step_length", step_length)
    rules.positive(1).check("coverage", coverage)
    rules.one_of(*STRATEGIES).check("strategy", strategy)
    # The whole of y only sets the cutoffs and the rows to score. The model sees none of this.
    whole = new_history(y)
    series, ticks = whole.known_rows(y.index)
    rows, actual, furthest = whole.locate(series, ticks)[0], whole.values(y), horizon.values[-1]
    starts = np.array([np.isnan(each).argmin(0).max() for each in whole.panel.series])
    if X is not None:
        table, X_series = whole.group_known(X.index, "X")
        X = X.iloc[table.order]
        X_rows = whole.locate(X_series, table.ticks)[0]

    def X_between(after: np.ndarray, until: np.ndarray) -> pd.DataFrame | None:
        return None if X is None else X[(X_rows > after[X_series]) & (X_rows <= until[X_series])]

    tables, fitted, everyone = [], None, np.arange(len(starts))
    seen = nothing = np.full(len(starts), -1)
    cutoffs = _cutoffs(whole, furthest, n_cutoffs, step_length or furthest)
    for cutoff, last in progress(cutoffs, len(cutoffs), "Backtesting"):
        last = np.where(last >= starts, last, -1)  # a series joins once each column has a value
        seen = nothing if strategy == "refit" else seen
        new_y, new_X = y[(rows > seen[series]) & (rows <= last[series])], X_between(seen, last)
        if fitted is None or strategy == "refit":
            fitted = Fitted.of(model, new_y, new_X, horizon, pretraining)
        elif len(new_y):
            fitted = fitted.updated(new_y, new_X, strategy == "update")
        seen = last
        ahead = np.column_stack(
            [whole.advance(everyone, last, np.full(len(last), step)) for step in horizon.values]
        )
        near = np.flatnonzero((rows > last[series]) & (rows <= ahead[series, -1]))
        near = near[last[series[near]] >= 0]
        which, steps = np.nonzero(rows[near, None] == ahead[series[near]])
        if len(scored := near[which]):
            history = fitted.history
            targets = Targets.at(history, *history.known_rows(y.index[scored]))
            future = X_between(last, ahead[:, -1])
            if future is not None and history.encoding:
                future = future[history.encoding.names_ahead]
            answers = fitted.with_X(future, targets).forecast(targets)
            bounds = answers.take(lambda d: d.quantiles([(1 - coverage) / 2, (1 + coverage) / 2]))
            labels = series[scored], np.full(len(scored), cutoff), ticks[scored]
            values = {
                "actual": actual[scored].astype(float),
                "forecast": answers.take(lambda each: each.mean()),
                "lower": bounds[..., 0],
                "upper": bounds[..., 1],
                "seasonal_naive": _seasonal_naive(fitted, targets),
            }
            tables.append((np.c_[*labels, horizon.values[steps]], values))
    return _long_table(whole, tables)


def _cutoffs(whole: History, furthest: int, n: int, stride: int) -> list[tuple[int, np.ndarray]]:
    """Each cutoff, and each series' last row by then. No series may know another's future."""
    everyone = np.arange(len(whole.keys))
    ends = whole.ticks(everyone, whole.lengths - 1)
    latest = np.full(n, np.lexsort((whole.lengths, ends))[-1])
    rows = whole.advance(latest, whole.lengths[latest] - 1, -furthest - stride * np.arange(n)[::-1])
    cutoffs = []
    for row, cutoff in zip(rows, whole.ticks(latest, rows), strict=True):
        last = whole.locate(everyone, np.full(len(everyone), cutoff))[0]
        is_alike = whole.calendar_index == whole.calendar_index[latest[0]]
        last -= ~is_alike & (whole.ticks(everyone, last) > cutoff)
        last[latest[0]] = row
        cutoffs.append((cutoff, last))
    if (n_rows := np.minimum(cutoffs[0][1] + 1, whole.lengths).max()) < SHORTEST_SERIES:
        raise ValueError(
            f"{n} cutoffs {stride} steps apart, with {furthest} steps ahead, leave "
            f"{max(n_rows, 0)} steps for a fit that needs {SHORTEST_SERIES}. Lower n_cutoffs."
        )
    return cutoffs


def _seasonal_naive(fitted: Fitted, targets: Targets) -> np.ndarray:
    """The last value at the same point of the shortest season, or else the last value."""
    period = next((each for each in fitted.forecaster.periods if each > 1), 1)
    naive = np.empty((len(targets.rows), len(fitted.history.columns)))
    for i, items in groups(targets.origin):
        y = fitted.history.panel.series[i]
        back = len(y) - 1 - (len(y) - 1 - targets.rows[items, None]) % period
        back = back - period * np.arange(SEASONS_SEARCHED)
        values = np.where(back[..., None] >= 0, y[np.maximum(back, 0)], np.nan)
        values = np.take_along_axis(values, np.isnan(values).argmin(1)[:, None], 1)[:, 0]
        if np.isnan(values).any():
            latest = y[len(y) - 1 - np.isnan(y[::-1]).argmin(0), np.arange(y.shape[1])]
            values = np.where(np.isnan(values), latest, values)
        naive[items] = values
    return naive


def _long_table(
    whole: History, tables: list[tuple[np.ndarray, dict[str, np.ndarray]]]
) -> pd.DataFrame:
    if not tables:
        raise ValueError("y has no row at any step of fh after any cutoff.")
    n_columns = len(whole.columns)
    series, cutoff, time, step = np.vstack([labels for labels, _ in tables]).repeat(n_columns, 0).T
    column = np.arange(len(series)) % n_columns
    order = np.lexsort((step, cutoff, column, series))
    names = whole.columns.to_flat_index()[column[order]]
    is_panel = len(whole.level_names) > 1
    labels = {
        "series": whole.keys.to_flat_index()[series[order]] if is_panel else names,
        "column": names,
        "cutoff": whole.axis.times(cutoff[order]),
        "time": whole.axis.times(time[order]),
        "step": step[order],
    }
    values = {
        name: np.vstack([each[name] for _, each in tables]).ravel()[order] for name in tables[0][1]
    }
    return pd.DataFrame(labels | values)

"""`update_predict` in batches. No forecast reads past its origin, so many share one call."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sktime_snp._adapters.pandas.fitted import Fitted
from sktime_snp._adapters.pandas.history import History
from sktime_snp._adapters.pandas.merging import merged, with_X
from sktime_snp._adapters.pandas.targets import Horizon, Targets

#: For each forecast value: its split, series and tick, and the values themselves.
Batch = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


def forecast_splits(
    fitted: Fitted, y: pd.DataFrame, X: pd.DataFrame | None, cv: Any, update_params: bool
) -> tuple[pd.DataFrame, Fitted]:
    """Return what sktime's loop of `update` and `predict` gives, and the forecaster after it."""
    fh, y = cv.get_fh(), y.sort_index() if y.index.nlevels == 1 else y
    horizon = Horizon(fh.to_pandas(), fh.is_relative)
    series, ticks = fitted.history.known_rows(y.index)
    first_split, ends = np.full(len(y), np.inf), []
    for split, (window, _) in enumerate(cv.split(y)):
        first_split[window] = np.minimum(first_split[window], split)
        # Only the last row of each series matters, and one series has just one.
        ends.append(
            window[-1:].copy() if y.index.nlevels == 1 else window[_is_last(series[window])]
        )
    if not ends:
        return pd.DataFrame(), fitted

    def after(start: int, stop: int) -> History:
        is_new = (start <= first_split) & (first_split < stop)
        return merged(fitted.history, y[is_new], X) if is_new.any() else with_X(fitted.history, X)

    batches, cutoffs, start = [], [], 0
    while start < len(ends):
        stop, history = len(ends), after(start, len(ends))
        if not fitted.has_rows_of(history):  # some row revises a calendar: go up to it singly
            stop, history = start + 1, after(start, start + 1)
        rows, lengths = history.locate(series, ticks)[0], history.lengths.copy()
        if start == 0:  # sktime starts from just before y
            np.minimum.at(lengths, series, rows)
        else:
            lengths = fitted.history.lengths.copy()
        origins = np.empty((stop - start, len(lengths)), int)
        for split, window in enumerate(ends[start:stop]):
            lengths[series[window]] = rows[window] + 1
            origins[split] = lengths
        if origins.min() < 1:
            raise ValueError("cv puts a forecast's origin before the first row of its series.")
        while len(origins):
            fitted = fitted.moved_to(replace(history, lengths=origins[0]), update_params)
            is_due = origins[1:].sum(1) >= fitted.forecaster.next_adaptation
            n = 1 + int(np.append(is_due & update_params, True).argmax())
            fitted = fitted.moved_to(replace(history, lengths=origins[:n].max(0)), False)
            everyone = np.tile(np.arange(len(lengths)), n)
            targets = Targets.of(fitted.history, horizon, (everyone, origins[:n].ravel()))
            splits = start + targets.origin // len(lengths)
            batches.append((splits, everyone[targets.origin], targets.ticks, fitted.mean(targets)))
            cutoffs.append(history.ticks(everyone, targets.n_observed - 1).reshape(n, -1).max(1))
            origins, start = origins[n:], start + n
    return _by_cutoff(fitted.history, np.concatenate(cutoffs), batches), fitted


def _is_last(series: np.ndarray) -> np.ndarray:
    return ~pd.Index(series).duplicated("last")


def _by_cutoff(history: History, cutoffs: np.ndarray, batches: list[Batch]) -> pd.DataFrame:
    """Arrange forecasts as sktime does: in one column if each split has one, else by cutoff."""
    splits, series, ticks, values = map(np.concatenate, zip(*batches, strict=True))
    if len(splits) == len(cutoffs):
        return pd.DataFrame(values, history.index(series, ticks), history.columns)
    cells, rows = np.unique(np.c_[series, ticks], axis=0, return_inverse=True)
    table = np.full((len(cells), len(cutoffs), values.shape[1]), np.nan)
    table[rows.ravel(), splits] = values
    times = history.calendar_of(0).with_freq(history.axis.times(cutoffs).rename(None))
    columns = pd.MultiIndex.from_product([times, history.columns])
    index = history.index(*np.ascontiguousarray(cells.T))
    return pd.DataFrame(table.reshape(len(cells), -1), index, columns).sort_index()

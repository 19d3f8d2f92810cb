"""Users' recordings, and their labels, as arrays."""

from typing import Any

import numpy as np
import pandas as pd

from sktime_snp._adapters.pandas.frames import in_order, numbers
from sktime_snp._core.collection.cases import copy_real


def split_recordings(X: Any) -> list[Any]:
    """One table, a list of tables, or a table whose index is (recording, time)."""
    if isinstance(X, pd.DataFrame | pd.Series) and X.index.nlevels > 1:
        recording = pd.factorize(X.index.droplevel(-1))[0]
        return [part for _, part in X.groupby(recording)]
    if isinstance(X, np.ndarray) and X.ndim == 3:  # sktime's (recording, channel, time)
        return list(X.swapaxes(1, 2))
    return list(X) if isinstance(X, list | tuple) and len(X) and np.ndim(X[0]) else [X]


def read_recording(X: Any, names: list[Any]) -> np.ndarray:
    """A (time, channel) table as float64 of shape (channel, time)."""
    if isinstance(X, pd.DataFrame | pd.Series):
        times = X.index.get_level_values(-1)
        if X.index.nlevels > 1 and X.index.droplevel(-1).nunique() > 1:
            raise ValueError("X holds several recordings. Give one at a time.")
        if (
            isinstance(times, pd.DatetimeIndex | pd.PeriodIndex)
            and not times.is_monotonic_increasing
        ):
            raise ValueError("The times of X must be in order. Use X.sort_index().")
        X = numbers(in_order(X, names) if X.ndim == 2 else X)
    table = np.asanyarray(X)
    if table.ndim not in (1, 2):
        raise ValueError(f"A recording must have the shape (time, channel), got {table.shape}.")
    table = table[:, None] if table.ndim == 1 else table
    values = np.empty(table.shape[::-1])
    copy_real(values, table.T)
    if (is_infinite := np.isinf(values).any(axis=0)).any():
        raise ValueError(f"X has an infinite value at step {is_infinite.argmax()}.")
    return values


def read_labels(y: Any, X: Any, lengths: list[int]) -> tuple[np.ndarray, list[np.ndarray]]:
    """The sorted classes, and each recording's indices into them, with -1 for no label."""
    if y is None:
        return np.zeros(1, np.int64), [np.zeros(length, np.int64) for length in lengths]
    parts = split_recordings(y)
    if len(parts) == 1 < len(lengths) and hasattr(X, "iloc") and len(y) == len(X):
        parts = split_recordings(pd.DataFrame(y).set_axis(X.index))
    if len(parts) != len(lengths):
        raise ValueError(f"y has labels for {len(parts)} recordings, but X has {len(lengths)}.")
    steps = [_labelled_steps(*pair) for pair in zip(parts, lengths, strict=True)]
    if not any(map(len, steps)):
        raise ValueError("y labels no step.")
    classes = np.unique(np.concatenate([part.to_numpy() for part in steps if len(part)]))
    indices = [np.full(length, -1) for length in lengths]
    for row, part in zip(indices, steps, strict=True):
        row[part.index] = pd.Index(classes).get_indexer(part)
    return classes, indices


def _labelled_steps(y: Any, length: int) -> pd.Series:
    """The labels of one recording, indexed by position."""
    if isinstance(y, pd.DataFrame) and "ilocs" in y:
        column = next((name for name in ("labels", "label") if name in y), None)
        if column is None or not isinstance(y["ilocs"].dtype, pd.IntervalDtype):
            raise ValueError('Segments need intervals in "ilocs", and a column "labels".')
        spans = pd.IntervalIndex(y["ilocs"])
        if spans.is_overlapping or spans.left.min() < 0 or spans.right.max() > length:
            raise ValueError(f"Segments must lie within the {length} steps, and not overlap.")
        segments = spans.get_indexer(np.arange(length))
        steps = np.flatnonzero(segments >= 0)
        return y[column].iloc[segments[steps]].set_axis(steps).dropna()
    if np.shape(y) not in ((length,), (length, 1)):
        raise ValueError(f"y must have a label for each of {length} steps, got {np.shape(y)}.")
    return pd.DataFrame(y).iloc[:, 0].reset_index(drop=True).dropna()

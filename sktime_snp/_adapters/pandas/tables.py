"""The rows of a pandas index, grouped by series and sorted by time."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, starmap

import numpy as np
import pandas as pd

from sktime_snp._adapters.pandas.calendars.axis import TimeAxis

#: The keys of data that is one series.
NO_KEYS = pd.Index([None], object)


@dataclass(frozen=True, eq=False)
class LongTable:
    """Series i has the rows ``order[bounds[i]:bounds[i + 1]]`` of the index, at those `ticks`."""

    keys: pd.Index  # in order of appearance
    bounds: np.ndarray
    ticks: np.ndarray
    order: np.ndarray | slice
    freq: pd.offsets.BaseOffset | None = None

    @classmethod
    def of(cls, index: pd.Index, axis: TimeAxis, name: str = "y") -> "LongTable":
        times, keys, starts, series = time_level(index), NO_KEYS, np.zeros(1, int), None
        ticks = axis.ticks(times)
        if isinstance(index, pd.MultiIndex):
            if any(codes.min(initial=0) < 0 for codes in index.codes):
                raise ValueError(f"The index of {name} has a missing label.")
            ticks = ticks[index.codes[-1]]
            changes = np.any([codes[1:] != codes[:-1] for codes in index.codes[:-1]], axis=0)
            starts = np.flatnonzero(np.r_[len(index) > 0, changes])
            keys = index[starts].droplevel(-1)
            if not keys.is_unique:  # the series are interleaved
                runs, keys = keys, keys.unique()
                series = np.repeat(keys.get_indexer(runs), np.diff(starts, append=len(index)))
                starts = np.r_[0, np.bincount(series).cumsum()[:-1]]
        bounds = np.r_[starts, len(ticks)]
        table = cls(keys, bounds, ticks, slice(None), getattr(times, "freq", None))
        if series is None and not table.repeats(ticks).any():
            return table
        order = np.lexsort(
            (ticks, table.spread(np.arange(len(keys))) if series is None else series)
        )
        table = cls(keys, bounds, ticks[order], order)
        if (is_repeated := table.repeats(table.ticks)).any():
            raise ValueError(f"The row {index[order[is_repeated.argmax()]]} of {name} is repeated.")
        return table

    def __len__(self) -> int:
        return len(self.keys)

    def rows(self, series: int) -> slice:
        return slice(self.bounds[series], self.bounds[series + 1])

    def slices(self) -> Iterator[slice]:
        return starmap(slice, pairwise(self.bounds.tolist()))

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Repeat each series' value for its rows."""
        return np.repeat(values, np.diff(self.bounds), axis=0)

    def repeats(self, values: np.ndarray) -> np.ndarray:
        """Mark the rows whose value is not above that of the row before in their series."""
        is_repeated = np.zeros(len(values) + 1, bool)
        is_repeated[1:-1] = values[1:] <= values[:-1]
        is_repeated[self.bounds] = False
        return is_repeated[:-1]

    def select(self, is_selected: np.ndarray) -> "LongTable":
        """Return the table of some of the series."""
        if is_selected.all():
            return self
        rows = self.spread(is_selected)
        bounds = np.r_[0, np.diff(self.bounds)[is_selected].cumsum()]
        order = np.arange(len(rows))[self.order][rows]
        return LongTable(self.keys[is_selected], bounds, self.ticks[rows], order, self.freq)

    def name(self, series: int) -> str:
        return series_name(self.keys[series])


def time_level(index: pd.Index) -> pd.Index:
    return index.levels[-1] if isinstance(index, pd.MultiIndex) else index


def series_name(key: object) -> str:
    if key is None:
        return "y"
    return f"series {', '.join(map(str, key)) if isinstance(key, tuple) else key} of y"


def groups(labels: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Yield each label, and where it stands."""
    order = np.argsort(labels, kind="stable")
    bounds = [0, *(np.flatnonzero(np.diff(labels[order])) + 1).tolist(), len(order)]
    for start, stop in pairwise(bounds if len(order) else ()):
        yield int(labels[order[start]]), order[start:stop]


def closest(series: np.ndarray, rows: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """Select the times that have a row, and of several in one row the closest. Times must rise."""
    found = np.flatnonzero(~np.isnan(shifts))
    if not shifts[found].any():
        return found
    is_first = np.r_[True, (np.diff(series[found]) != 0) | (np.diff(rows[found]) != 0)]
    return found[np.lexsort((np.abs(shifts[found]), is_first.cumsum()))[is_first]]

"""Stretches of one column of several series, laid end to end beside their covariates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sktime_snp._core.forecast.covariates.encoding import Encoder
from sktime_snp._core.forecast.panel import Panel
from sktime_snp._utils.compiled import kernel

#: Values held at once.
BATCH_CELLS = 2**21


@dataclass(frozen=True, eq=False)
class Windows:
    """Rows `begin` to `end` of the series `index`. They may run past the data, as NaN."""

    panel: Panel
    column: int
    index: np.ndarray
    begin: np.ndarray
    end: np.ndarray
    periods: np.ndarray  # (windows, 2)

    @cached_property
    def starts(self) -> np.ndarray:
        """The place of each window's first row, and then the number of rows."""
        return np.append(0, np.cumsum(self.end - self.begin))

    @cached_property
    def window(self) -> np.ndarray:
        """The window of each row."""
        return np.repeat(np.arange(len(self.index)), self.end - self.begin)

    @cached_property
    def first(self) -> np.ndarray:
        """The place at which each row's window begins."""
        return self.starts[self.window]

    @cached_property
    def time(self) -> np.ndarray:
        """The calendar position of each row."""
        zeros = self.panel.offsets[self.index] + self.begin - self.starts[:-1]
        return zeros[self.window] + np.arange(self.starts[-1])

    @cached_property
    def y(self) -> np.ndarray:
        return self._gather(self.panel.series, slice(self.column, self.column + 1), 1)[:, 0]

    @property
    def period(self) -> int:
        """The median short period."""
        return int(np.median(self.periods[:, 0]))

    def x(self, features: np.ndarray) -> np.ndarray:
        return self._gather(self.panel.covariates, features, len(features))

    def inputs(self, encoder: Encoder) -> np.ndarray:
        return encoder.encode(self.x(encoder.feature), self.first)

    def phase(self, which: int = 0) -> np.ndarray:
        """Each row's place in its short or its long cycle, from 0 to 1."""
        period = self.periods[self.window, which]
        return self.time % period / period

    @property
    def year(self) -> np.ndarray:
        """Each row's place in the year, if the cycles look like a day and a week; otherwise 0."""
        short, long = self.periods[self.window].T
        return self.time / (365.2425 * short) % 1 * (long == 7 * short)

    def sums(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.window, values, len(self.index))

    def running_sums(self, values: np.ndarray) -> np.ndarray:
        """Sum within each window, without NaN, so that a large series costs no other its digits."""
        return _running_sums(values.astype(float), self.starts)

    def quantile(self, values: np.ndarray, level: float) -> np.ndarray:
        """Return each window's lower quantile, without NaN."""
        ranks = (level * (self.sums(~np.isnan(values)) - 1)).astype(int)
        if len(self.index) == 1 and len(values):
            return np.partition(values, ranks)[ranks]
        order = np.argsort(values)
        order = order[np.argsort(self.window[order], kind="stable")]
        return np.append(values[order], np.nan)[self.starts[:-1] + ranks]

    def typical_size(self, values: np.ndarray) -> np.ndarray:
        """Return each window's mean size, with sizes capped at their 95% quantile if not 0."""
        sizes = np.abs(values)
        caps = self.quantile(sizes, 0.95)
        sizes = np.minimum(np.nan_to_num(sizes), np.where(caps > 0, caps, np.inf)[self.window])
        return self.sums(sizes) / np.maximum(self.sums(~np.isnan(values)), 1)

    def take(self, part: np.ndarray | slice) -> "Windows":
        arrays = self.index, self.begin, self.end, self.periods
        return Windows(self.panel, self.column, *(each[part] for each in arrays))

    def _gather(
        self, tables: Sequence[np.ndarray] | None, columns: np.ndarray | slice, width: int
    ) -> np.ndarray:
        out = np.full((self.starts[-1], width), np.nan)
        if tables is not None and width:
            spans = (each.tolist() for each in (self.index, self.begin, self.end, self.starts))
            for i, begin, end, start in zip(*spans, strict=False):
                rows = tables[i][begin:end, columns]
                out[start : start + len(rows)] = rows
        return out


@kernel
def _running_sums(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    for i in range(len(starts) - 1):
        total = 0.0
        for t in range(starts[i], starts[i + 1]):
            total += 0.0 if np.isnan(values[t]) else values[t]
            values[t] = total
    return values


def batches(cells: np.ndarray) -> Iterator[slice]:
    """Split items with so many `cells` each into runs that are small enough to hold."""
    edges = np.flatnonzero(np.diff(np.cumsum(cells) // BATCH_CELLS)) + 1
    return map(slice, [0, *edges], [*edges, len(cells)])

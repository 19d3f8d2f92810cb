"""The rows that a horizon asks for, and the model's answer for each."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from sktime_snp._adapters.pandas.history import History
from sktime_snp._adapters.pandas.tables import closest, groups
from sktime_snp._core.forecast.panel import Panel
from sktime_snp._models.forecast.input_checks import check_steps

Answer = TypeVar("Answer")


class Horizon(NamedTuple):
    """Steps or durations from each origin, or else times. They rise."""

    values: pd.Index
    is_relative: bool = True

    @property
    def has_steps(self) -> bool:
        return self.is_relative and self.values.dtype.kind in "iu"


@dataclass(frozen=True, eq=False)
class Targets:
    """Rows to forecast. Origin i is the series `series[i]` after `n_observed[i]` rows."""

    series: np.ndarray
    n_observed: np.ndarray
    origin: np.ndarray  # of each target, as are the rest
    rows: np.ndarray
    ticks: np.ndarray

    @classmethod
    def of(
        cls,
        history: History,
        horizon: Horizon,
        origins: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> "Targets":
        """The horizon from each origin, by default from the end of each series."""
        series, n_observed = origins or (np.arange(len(history.keys)), history.lengths)
        origin = np.repeat(np.arange(len(series)), len(horizon.values))
        if horizon.has_steps:
            steps = np.tile(horizon.values.to_numpy(np.int64), len(series))
            check_steps(max(int(steps.max()), 1))
            rows = history.advance(series[origin], n_observed[origin] - 1, steps)
            return cls(series, n_observed, origin, rows, history.ticks(series[origin], rows))
        axis = history.axis
        if horizon.is_relative:
            cutoffs = axis.times(history.ticks(series, n_observed - 1))
            ticks = np.column_stack([axis.ticks(cutoffs + each) for each in horizon.values]).ravel()
        else:
            ticks = np.tile(axis.ticks(horizon.values), len(series))
        rows, shifts = history.locate(series[origin], ticks)
        # The series of a panel take those of the times that are theirs.
        has_started = (rows >= 0).reshape(len(series), -1)
        shifts[(~has_started & has_started.any(0)).ravel()] = np.nan
        used, is_missed = closest(origin, rows, shifts), np.ones(len(horizon.values), bool)
        is_missed[used % len(is_missed)] = False
        if is_missed.any():
            time = axis.label(ticks[is_missed.argmax()])
            raise ValueError(f"fh asks for {time}, which is not a time of y's calendar.")
        return cls(series, n_observed, origin[used], rows[used], ticks[used])

    @classmethod
    def at(cls, history: History, series: np.ndarray, ticks: np.ndarray) -> "Targets":
        """These times of these series, from their ends. One that has no position gets NaN."""
        rows, shifts = history.locate(series, ticks)
        rows[np.isnan(shifts)] = -1
        return cls(np.arange(len(history.keys)), history.lengths, series, rows, ticks)

    @property
    def steps(self) -> np.ndarray:
        """How many rows each lies ahead of its origin: 0 or fewer if it is in sample."""
        return self.rows + 1 - self.n_observed[self.origin]

    def index(self, history: History) -> pd.Index:
        return history.index(self.series[self.origin], self.ticks)


@dataclass(frozen=True, eq=False)
class Answers(Generic[Answer]):
    """Target i is `parts[part[i]]` at its `origin[i]` and `step[i]`."""

    parts: list[Answer]
    part: np.ndarray
    origin: np.ndarray
    step: np.ndarray

    @classmethod
    def ask(
        cls,
        method: Callable[[Panel, np.ndarray, np.ndarray, int], Answer],
        history: History,
        targets: Targets,
    ) -> "Answers[Answer]":
        """Forecast rows ahead from their origin, and rows in sample from the rows before them."""
        steps, series, parts = targets.steps, targets.series[targets.origin], []
        is_ahead, origin = steps > 0, np.empty(len(steps), int)
        if is_ahead.any():
            check_steps(int(steps.max()))
            if history.encoding is not None and history.encoding.names_ahead:
                rows = targets.rows[is_ahead]
                for i, items in groups(series[is_ahead]):
                    history.require_X(i, rows[items])
            origin[is_ahead], used = pd.factorize(targets.origin[is_ahead])
            origins = targets.series[used], targets.n_observed[used]
            parts.append(method(history.panel, *origins, int(steps.max())))
        if not is_ahead.all():
            series, rows = series[~is_ahead], targets.rows[~is_ahead]
            origin[~is_ahead] = np.arange(len(rows))
            parts.append(method(history.panel, series, _rows_before(history, series, rows), 1))
        return cls(parts, ~is_ahead * (len(parts) - 1), origin, np.maximum(steps - 1, 0))

    def take(self, values: Callable[[Answer], np.ndarray]) -> np.ndarray:
        """Return a row for each target, from `values` of shape (origins, steps, ...)."""
        taken = None
        for i, part in enumerate(self.parts):
            is_here = self.part == i
            rows = values(part)[self.origin[is_here], self.step[is_here]]
            taken = np.empty((len(self.part), *rows.shape[1:])) if taken is None else taken
            taken[is_here] = rows
        assert taken is not None
        return taken


def _rows_before(history: History, series: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """How many rows each in-sample forecast may read.

    A series' first value has none before it, and reads itself. One NaN there would silently turn
    off the shrinkage of sktime's reconciler, and stop any model that follows a `Detrender`.
    """
    n_observed = np.maximum(rows, 0)
    for i, items in groups(series):
        first = np.isnan(history.panel.series[i]).all(1).argmin()
        n_observed[items[rows[items] == first]] += 1
    return n_observed

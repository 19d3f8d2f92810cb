"""The covariate stage: a forecaster of y and `X`, around a base that knows only y."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from sktime_snp._core.forecast.covariates.comparisons import Queries, reach
from sktime_snp._core.forecast.covariates.correction import (
    BASE,
    EFFECT,
    Correction,
    Situation,
    offsets,
)
from sktime_snp._core.forecast.covariates.effects import Effects, Removal
from sktime_snp._core.forecast.covariates.windows import Windows, batches
from sktime_snp._core.forecast.distribution import Distribution
from sktime_snp._core.forecast.panel import Panel
from sktime_snp._core.forecast.smoothing import SmoothingForecaster, step_table
from sktime_snp._utils.saving import saved_as

#: A rough count of the values held for each corrected forecast.
CELLS_A_FORECAST = 128


class Run(NamedTuple):
    """The base's forecasts of the adjusted series, and what was removed from each column."""

    forecast: Distribution  # with the floor of the series themselves
    removals: dict[int, Removal]
    situations: dict[int, Situation]  # with one query for each origin and step


@saved_as("covariates")
@dataclass(frozen=True, eq=False)
class Covariates:
    """A `Predictor`. It removes effects, asks the base, corrects it, and puts the effects back."""

    base: SmoothingForecaster
    horizon: int
    #: As in the panel that it was fitted to.
    n_categories: tuple[int, ...]
    past_only: tuple[bool, ...]
    #: Of each column; None where no covariate helps.
    effects: tuple[Effects | None, ...]
    corrections: tuple[Correction | None, ...]
    #: The least width, in the base's scales.
    least_width: float = 0.02

    def forecast(
        self,
        panel: Panel,
        series_index: np.ndarray,
        n_observed: np.ndarray,
        steps: int | np.ndarray,
        n_jobs: int | None = 1,
    ) -> Distribution:
        table = step_table(steps, len(series_index))
        order, parts = self._batches(panel, series_index, n_observed, table)
        runs = (self.run(panel, series_index[p], n_observed[p], table[p], n_jobs) for p in parts)
        pieces = [self._finish(run) for run in runs]
        arrays = {
            name: np.concatenate([getattr(piece, name) for piece in pieces])[order]
            for name in ("location", "scale", "knots", "floor")
        }
        return replace(pieces[0], **arrays)

    def contributions(
        self,
        panel: Panel,
        series_index: np.ndarray,
        n_observed: np.ndarray,
        steps: int | np.ndarray,
        n_jobs: int | None = 1,
    ) -> np.ndarray:
        """Return what each feature adds to the mean, as (origins, steps, columns, features)."""
        table, n_features = step_table(steps, len(series_index)), len(panel.n_categories)
        out = np.zeros((*table.shape, panel.n_columns, n_features))
        for part in self._batches(panel, series_index, n_observed, table)[1]:
            run = self.run(panel, series_index[part], n_observed[part], table[part], n_jobs)
            for column, removal in run.removals.items():
                situation, correction = run.situations[column], self.corrections[column]
                target, mean = situation.queries.target, run.forecast[:, :, column].mean().ravel()
                moves = np.zeros((len(target), n_features + 2))
                if correction:
                    rows = self._corrected_rows(situation)
                    moves[rows] = correction.credit(situation.take(rows), n_features)
                # The effects scale the base's mean, with what y's own lags add to it.
                parts = removal.contributions(
                    target,
                    mean + moves[:, BASE],
                    moves[:, EFFECT] * removal.factor[target],
                    n_features,
                )
                parts += moves[:, :n_features] * removal.factor[target, None]
                out[part, :, column] = parts.reshape(len(part), -1, n_features)
        return out

    def adjusted(self, panel: Panel) -> Panel:
        """Return the whole panel that the base reads: y without the effects."""
        series, lengths = list(panel.series), panel.lengths
        for part in batches(lengths * self._cells_a_row(panel)):
            index = np.arange(len(series))[part]
            series[part] = self._remove(panel, index, 0 * index, lengths[part])[0].series[part]
        return replace(panel, series=series)

    def run(
        self,
        panel: Panel,
        series_index: np.ndarray,
        n_observed: np.ndarray,
        table: np.ndarray,
        n_jobs: int | None = 1,
    ) -> Run:
        """Forecast the adjusted series, adjusting only the rows that are read."""
        contexts = self.base.contexts(panel, series_index, n_observed).requests
        shape = len(series_index), panel.n_columns
        n_read = (contexts.step + contexts.origin - contexts.begin + 1).reshape(shape)
        n_read = np.where(contexts.begin.reshape(shape) < 0, n_observed[:, None], n_read)
        periods = self.base.periods[series_index]
        n_read = np.maximum(n_read, reach(periods)).max(1)
        n_read += max(effects.reach for effects in self.effects if effects)
        if patience := max(effects.patience.max(initial=0) for effects in self.effects if effects):
            # Obscured rows end a context sooner, and it may then begin a whole stride sooner.
            n_read += patience + self.base.context_length(periods[..., 1]).max(1)
        index, window = np.unique(series_index, return_inverse=True)
        begin, end = np.full(len(index), np.iinfo(np.int64).max), np.zeros(len(index), np.int64)
        np.minimum.at(begin, window, np.maximum(n_observed - n_read, 0))
        np.maximum.at(end, window, n_observed + table.max(1))
        adjusted, removals = self._remove(panel, index, begin, end)
        forecast = self.base.forecast(adjusted, series_index, n_observed, table, n_jobs)
        floor = np.where(contexts.has_floor, 0.0, -np.inf).reshape(shape)[:, None]
        forecast = replace(forecast, floor=np.broadcast_to(floor, forecast.shape))
        situations = {}
        for column, removal in removals.items():
            origin = (removal.windows.starts[:-1] - begin)[window] + n_observed - 1
            n_steps = table.shape[1]
            queries = Queries(
                removal.windows, window.repeat(n_steps), origin.repeat(n_steps), table.ravel()
            )
            median, width = forecast.location[..., column].ravel(), self._width(forecast, column)
            situations[column] = Situation.of(queries, removal, median, width)
        return Run(forecast, removals, situations)

    def _finish(self, run: Run) -> Distribution:
        location, scale = run.forecast.location.copy(), run.forecast.scale.copy()
        for column, removal in run.removals.items():
            situation, correction = run.situations[column], self.corrections[column]
            median, stretch = situation.median.copy(), np.ones(len(situation.median))
            if correction:
                rows = self._corrected_rows(situation)
                moves, stretch[rows] = correction.predict(situation.take(rows))
                median[rows] += moves
            target, shape = situation.queries.target, location.shape[:2]
            factor = removal.factor[target]
            location[..., column] = (factor * median + removal.shift[target]).reshape(shape)
            scale[..., column] *= (factor * stretch).reshape(shape)
        return replace(run.forecast, location=location, scale=scale)

    def _corrected_rows(self, situation: Situation) -> np.ndarray:
        # Beyond the fitted horizon nothing was learned.
        return np.flatnonzero(situation.is_correctable & (situation.queries.step <= self.horizon))

    def _remove(
        self, panel: Panel, index: np.ndarray, begin: np.ndarray, end: np.ndarray
    ) -> tuple[Panel, dict[int, Removal]]:
        """Return a panel in which only these rows of these series may be read."""
        removals = {
            column: effects.remove(
                Windows(panel, column, index, begin, end, self.base.periods[index, column])
            )
            for column, effects in enumerate(self.effects)
            if effects is not None
        }
        series, starts = list(panel.series), np.append(0, np.cumsum(end - begin))
        for i, first, last, start in zip(
            *(a.tolist() for a in (index, begin, end, starts[:-1])), strict=True
        ):
            rows = series[i][first:last]
            # Untouched zeros take neither time nor memory.
            series[i] = np.zeros((first + len(rows), rows.shape[1]))
            series[i][first:] = rows
            for column, removal in removals.items():
                series[i][first:, column] = removal.adjusted[start : start + len(rows)]
        return replace(panel, series=series), removals

    def _width(self, forecast: Distribution, column: int) -> np.ndarray:
        """Return the deviation of a normal distribution with the same 80% interval."""
        own = forecast[:, :, column]
        spread = np.ptp(offsets(own), axis=-1) / (2 * ndtri(0.9))
        return np.maximum(spread, self.least_width * own.scale).ravel()

    def _batches(
        self, panel: Panel, series_index: np.ndarray, n_observed: np.ndarray, table: np.ndarray
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """Group origins that are near each other. Return what undoes the order, and the groups."""
        order = np.lexsort((n_observed, series_index))
        series, n_observed = series_index[order], n_observed[order]
        context = self.base.context_length(self.base.periods[series, :, 1].max(1))
        is_first = np.diff(series, prepend=-1) != 0
        n_rows = np.where(
            is_first,
            np.minimum(n_observed, context) + table.max(1)[order],
            np.diff(n_observed, prepend=0),
        )
        cells = n_rows * self._cells_a_row(panel) + table.shape[1] * CELLS_A_FORECAST
        return np.argsort(order), [order[part] for part in batches(cells)]

    def _cells_a_row(self, panel: Panel) -> int:
        return panel.n_columns + sum(len(e.encoder.feature) + 4 for e in self.effects if e)

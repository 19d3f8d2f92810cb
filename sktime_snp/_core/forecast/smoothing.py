"""The base forecast: the bank runs over each track's context, and the readout weighs it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import ndtri

from sktime_snp._core.forecast.context import Requests, Tracks
from sktime_snp._core.forecast.distribution import Distribution
from sktime_snp._core.forecast.evidence import CENTRE, EXTENT, SCALE, describe, unsquash
from sktime_snp._core.forecast.neurons import Neurons
from sktime_snp._core.forecast.panel import Panel
from sktime_snp._core.forecast.readout import Readout
from sktime_snp._core.forecast.signals import DAYS_IN_FOUR_YEARS
from sktime_snp._utils.parallel import map_chunks
from sktime_snp._utils.saving import saved_as

#: Rows of evidence held at once, and the forecasts in one thread's or worker's task.
BATCH_ROWS, TASK_ROWS = 1024, 3072


class Predictor(Protocol):
    """Whatever forecasts a panel."""

    def forecast(
        self,
        panel: Panel,
        series_index: np.ndarray,
        n_observed: np.ndarray,
        steps: int | np.ndarray,
        n_jobs: int | None = 1,
    ) -> Distribution:
        """Return (origins, steps, columns), for series `series_index` after `n_observed` rows.

        `steps` is their number, or which ones (from 1): for all origins, or a row for each.
        """


def step_table(steps: int | np.ndarray, n_origins: int) -> np.ndarray:
    """Return `Predictor.forecast`'s steps as (origins, steps)."""
    steps = np.asarray(steps if np.ndim(steps) else np.arange(1, steps + 1), np.int64)
    return np.broadcast_to(steps, (n_origins, steps.shape[-1]))


class Contexts(NamedTuple):
    """What the forecasts from some origins read: one context for each origin and column."""

    values: np.ndarray
    requests: Requests  # whose `step` is the number of missing values just before the origin


@saved_as("forecast-fallback")
class Fallback(NamedTuple):
    """The readout before adaptation, for the tracks that lost by it."""

    readout: Readout
    weights: np.ndarray  # (series, columns)


@saved_as("smoothing-forecaster")
@dataclass(frozen=True, eq=False)
class SmoothingForecaster:
    """A bank, its readout, and the periods of the series that it forecasts."""

    neurons: Neurons
    readout: Readout
    periods: np.ndarray  # (series, columns, 2): the short period and the long one
    non_negative: bool | None = None
    leap_day: int | None = None  # the calendar position of a 29 February, if the steps are days
    #: The readout's quantiles are moved this fraction further from the median.
    widening: float = 0.0
    fallback: Fallback | None = None
    #: A context has this many long cycles, within these bounds, but never fewer than three.
    context_cycles: int = 16
    context_bounds: tuple[int, int] = (3072, 16384)
    #: The normal score at which the tails end.
    last_score: float = 5.0
    #: No quantile is further from the median than this many of the context's ranges, plus scales.
    widest: tuple[float, float] = (1.0, 8.0)

    def forecast(
        self,
        panel: Panel,
        series_index: np.ndarray,
        n_observed: np.ndarray,
        steps: int | np.ndarray,
        n_jobs: int | None = 1,
    ) -> Distribution:
        table, n_columns = step_table(steps, len(series_index)), panel.n_columns
        values, contexts = self.contexts(panel, series_index, n_observed)
        order = np.lexsort((contexts.origin, contexts.begin))
        order = order[contexts.begin[order] >= 0]
        shape = len(contexts.step), table.shape[1]
        location, scale = np.full((2, *shape), np.nan)
        scores = np.r_[-self.last_score, ndtri(self.readout.levels), self.last_score]
        knots = np.zeros((*shape, len(scores)), np.float32)
        # Running the bank over 20 steps takes about as long as one forecast.
        is_new = np.diff(contexts.begin[order], prepend=-1) != 0
        work = np.cumsum(shape[1] + is_new * (contexts.origin - contexts.begin)[order] // 20)
        parts = (
            np.split(order, np.flatnonzero(np.diff(work // TASK_ROWS)) + 1) if len(order) else []
        )

        fallback, doubts = None, np.zeros(shape[0])
        if self.fallback:
            fallback, doubts = self.fallback.readout, self.fallback.weights[series_index].ravel()

        def tasks() -> Iterator[tuple[np.ndarray, Requests, np.ndarray]]:
            for part in parts:
                rows = contexts.take(np.repeat(part, shape[1]))
                first, step = rows.begin[0], rows.step + table[part // n_columns].ravel()
                rows = rows._replace(
                    begin=rows.begin - first, origin=rows.origin - first, step=step
                )
                yield (
                    values[first : first + rows.origin.max() + 1],
                    rows,
                    doubts[part].repeat(shape[1]),
                )

        task = partial(_quantiles, self.neurons, self.readout, fallback, scores, self.widest)
        results = map_chunks(task, tasks(), len(parts), n_jobs, "Forecasting")
        for result, part in zip(results, parts, strict=True):
            for whole, piece in zip((location, scale, knots), result, strict=True):
                whole[part] = piece.reshape(len(part), *whole.shape[1:])
        scale *= 1 + self.widening * (1 - doubts[:, None])
        floor = np.broadcast_to(np.where(contexts.has_floor, 0.0, -np.inf)[:, None], shape)
        location, scale, knots, floor = (
            each.reshape(-1, n_columns, *each.shape[1:]).swapaxes(1, 2)
            for each in (location, scale, knots, floor)
        )
        return Distribution(location, scale, knots, floor, scores)

    def with_series(self, periods: np.ndarray, n_kept: int) -> "SmoothingForecaster":
        """Let series with these `periods` follow the first `n_kept`."""
        fallback = None
        if self.fallback and n_kept:
            weights = np.r_[self.fallback.weights[:n_kept], np.zeros(periods.shape[:2])]
            fallback = self.fallback._replace(weights=weights)
        return replace(self, periods=np.r_[self.periods[:n_kept], periods], fallback=fallback)

    def context_length(self, long: np.ndarray) -> np.ndarray:
        return np.maximum(np.clip(self.context_cycles * long, *self.context_bounds), 3 * long)

    def contexts(self, panel: Panel, series_index: np.ndarray, n_observed: np.ndarray) -> Contexts:
        """Find what each forecast reads, in time that does not grow with the history."""
        used, place = np.unique(series_index, return_inverse=True)
        n_columns, periods = panel.n_columns, self.periods[series_index].reshape(-1, 2)
        lengths = self.context_length(periods[:, 1])
        earliest = np.full(len(used), np.iinfo(np.int64).max)
        np.minimum.at(earliest, place, n_observed)
        n_dropped = np.maximum(earliest - 2 * lengths.max(initial=0), 0)
        series = [panel.series[i] for i in used.tolist()]
        for i in np.flatnonzero(n_dropped):
            # After a long gap, the context ends further back.
            if np.isnan(series[i][earliest[i] - lengths.max() // 2 : earliest[i]]).all(0).any():
                n_dropped[i] = 0
            series[i] = series[i][n_dropped[i] :]
        tracks = Tracks.of(series, n_dropped)
        track = (place[:, None] * n_columns + np.arange(n_columns)).ravel()
        n_observed = np.repeat(n_observed, n_columns)
        return Contexts(
            tracks.values,
            self.requests(tracks, panel.offsets[used], periods, track, n_observed, lengths),
        )

    def requests(
        self,
        tracks: Tracks,
        offsets: np.ndarray,
        periods: np.ndarray,
        track: np.ndarray,
        n_observed: np.ndarray,
        lengths: np.ndarray,
    ) -> Requests:
        """Locate contexts of these `lengths`. `offsets` are those of the series in `tracks`."""
        leap_phase = np.full(len(track), -1)
        if self.leap_day is not None:
            positions = offsets[track // self.periods.shape[1]]
            leap_phase = (positions - self.leap_day) % DAYS_IN_FOUR_YEARS
        return tracks.requests(track, n_observed, lengths, periods, leap_phase, self.non_negative)


def _quantiles(
    neurons: Neurons,
    readout: Readout,
    fallback: Readout | None,
    scores: np.ndarray,
    widest: tuple[float, float],
    task: tuple[np.ndarray, Requests, np.ndarray],
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the medians, the scales, and the quantiles in scales from the medians."""
    values, requests, doubts = task
    quantiles, frames = [], []
    for start in range(0, len(requests.step), BATCH_ROWS):
        batch = slice(start, start + BATCH_ROWS)
        rows, frame = describe(values, requests.take(batch), neurons)
        own = readout.quantiles(rows)
        if fallback and len(k := np.flatnonzero(doubts[batch])):
            own[k] += doubts[batch][k, None] * (fallback.quantiles(rows[k]) - own[k])
        quantiles.append(own)
        frames.append(frame)
    frame, inner = (
        np.vstack(frames),
        unsquash(np.minimum(np.maximum(np.vstack(quantiles), -120), 120)),
    )
    median = inner[:, inner.shape[1] // 2].copy()
    inner -= median[:, None]
    knots = np.empty((len(inner), len(scores)), np.float32)
    knots[:, 1:-1] = inner
    reach = (scores[-1] - scores[-2]) / (scores[-2] - scores[-3])
    knots[:, [0, -1]] = inner[:, [0, -1]] + reach * (inner[:, [0, -1]] - inner[:, [1, -2]])
    limit = (widest[0] * frame[:, EXTENT, None] + widest[1]).astype(np.float32)
    knots = np.minimum(np.maximum(knots, -limit), limit)
    return frame[:, CENTRE] + frame[:, SCALE] * median, frame[:, SCALE], knots

"""Series to forecast, standardised and laid end to end.

A *track* is one column of one series. A *row* is a position in the flat arrays, and
stands for the forecast made once the value there has been seen. Whatever is stored for
a row depends on no later value.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sktime_snp._utils.compiled import kernel

WILD_RANGES = 10.0  # a jump this many times a track's usual range is a faulty reading
WILD_RUN = 3  # unless more than this many follow each other: then the level has moved
SPREAD_MEMORY = 0.25  # as a share of the steps seen
LONGEST_SPREAD_MEMORY = 200.0


#: The training statistics "centre", "scale" and "jump_limit", each of shape (series, columns).
Scales = dict[str, np.ndarray]


@dataclass(frozen=True)
class Tracks:
    """Every track, each followed by `horizon` empty places for its future."""

    values: np.ndarray  # standardised, less `effect`; NaN where unknown
    effect: np.ndarray  # what the exogenous data explains
    spread: np.ndarray  # the recent size of a step; 0 until the track has moved
    deviation: np.ndarray  # the standard deviation of the history
    slope: np.ndarray  # of the least-squares line through the history
    starts: np.ndarray  # the first row of each track, and then the number of rows
    firsts: np.ndarray  # the first row of each track that has a value
    lengths: np.ndarray
    exog: Sequence[np.ndarray] | None  # for each series, (length + horizon, features)
    n_columns: int
    horizon: int

    def track_of(self, rows: np.ndarray) -> np.ndarray:
        """Return the track in which each row lies."""
        return np.searchsorted(self.starts, rows, side="right") - 1

    def rows_between(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """Return the usable rows that have seen from `low` to `high - 1` steps."""
        counts = np.maximum(high - low, 0)
        offsets = self.starts[:-1] + low - 1 - (np.cumsum(counts) - counts)
        rows = np.arange(counts.sum()) + np.repeat(offsets, counts)
        return rows[self.spread[rows] > 0]


def measure_scales(series: Sequence[np.ndarray], rare: Sequence[np.ndarray] | None) -> Scales:
    """Measure each column of each series, leaving faulty readings out."""
    shape = len(series), series[0].shape[1]
    centre, scale, jump_limit = np.empty(shape), np.empty(shape), np.empty(shape)
    for i, y in enumerate(series):
        for column in range(shape[1]):
            centre[i, column], scale[i, column], jump_limit[i, column] = _measure(
                np.array(y[:, column]), _exempt(rare, i, len(y))
            )
    return {"centre": centre, "scale": scale, "jump_limit": jump_limit}


def standardise(
    series: Sequence[np.ndarray], scales: Scales, rare: Sequence[np.ndarray] | None
) -> list[np.ndarray]:
    """Centre and scale the series, and turn faulty readings into gaps."""
    result = []
    for i, y in enumerate(series):
        columns = np.array((y - scales["centre"][i]).T, order="C")
        for column, limit in zip(columns, scales["jump_limit"][i], strict=True):
            _drop_wild(column, limit, _exempt(rare, i, len(y)))
        result.append(columns.T / scales["scale"][i])
    return result


def lay_out(
    series: Sequence[np.ndarray],
    horizon: int,
    exog: Sequence[np.ndarray] | None = None,
    effects: Sequence[np.ndarray] | None = None,
) -> Tracks:
    """Lay standardised series end to end, less their exogenous effects."""
    n_columns = series[0].shape[1]
    lengths = np.repeat([len(y) for y in series], n_columns)
    starts = np.concatenate([[0], np.cumsum(lengths + horizon)])
    values = np.full(starts[-1], np.nan)
    for i, y in enumerate(series):
        block = values[starts[i * n_columns] : starts[(i + 1) * n_columns]]
        block.reshape(n_columns, -1)[:, : len(y)] = y.T
    if effects is None:
        effect = np.broadcast_to(0.0, values.shape)
    else:
        effect = np.concatenate([each.T.ravel() for each in effects])
        values -= effect
    spread, deviation, slope, firsts = _running_statistics(values, starts)
    return Tracks(
        values, effect, spread, deviation, slope, starts, firsts, lengths, exog, n_columns, horizon
    )


def _exempt(rare: Sequence[np.ndarray] | None, i: int, length: int) -> np.ndarray:
    """Mark the steps where a rare exogenous value may explain any jump."""
    return np.zeros(length, dtype=bool) if rare is None else rare[i][:length]


def _measure(y: np.ndarray, exempt: np.ndarray) -> tuple[float, float, float]:
    ordered = np.sort(y[~np.isnan(y)])
    tail = len(ordered) // 40 + 1 if len(ordered) >= 12 else 0
    usual_range = ordered[-1 - tail] - ordered[tail]
    limit = WILD_RANGES * usual_range if tail and usual_range > 0 else np.inf
    centre = ordered[len(ordered) // 2]
    y -= centre
    _drop_wild(y, limit, exempt)
    y = y[~np.isnan(y)]
    size = np.abs(y).max()  # dividing by it keeps the squares within float64's range
    return centre, (size * (y / size).std() if size > 0 else 0.0) or 1.0, limit


@kernel
def _drop_wild(centred: np.ndarray, limit: float, exempt: np.ndarray) -> None:
    last, run = 0.0, 0
    for t, value in enumerate(centred):
        if np.isnan(value):
            continue
        wild = abs(value - last) > max(limit, WILD_RANGES * abs(last))
        if wild and run < WILD_RUN and not exempt[t]:
            centred[t] = np.nan
            run += 1
        else:
            last, run = value, 0


@kernel
def _running_statistics(
    values: np.ndarray, starts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    spread, deviation, slope = np.zeros(len(values)), np.zeros(len(values)), np.zeros(len(values))
    firsts = starts[1:].copy()
    for track in range(len(firsts)):
        seen = 0
        last = recent = overall = mean_t = mean_y = sum_tt = sum_ty = sum_yy = 0.0
        for row in range(starts[track], starts[track + 1]):
            y, t = values[row], row - starts[track]
            if not np.isnan(y):
                if seen == 0:
                    firsts[track] = row
                else:
                    step = abs(y - last)
                    memory = min(1 + SPREAD_MEMORY * (seen - 1), LONGEST_SPREAD_MEMORY)
                    recent += (step - recent) / memory
                    overall += (step - overall) / seen
                seen, last = seen + 1, y
                lead, rise = t - mean_t, y - mean_y
                mean_t += lead / seen
                mean_y += rise / seen
                sum_tt += lead * (t - mean_t)
                sum_ty += lead * (y - mean_y)
                sum_yy += rise * (y - mean_y)
            if overall > 1e-6:  # anything less is the residue of a constant
                # The overall part keeps a quiet spell from closing the intervals.
                spread[row] = 0.75 * recent + 0.25 * overall
                deviation[row] = np.sqrt(sum_yy / seen)
                slope[row] = sum_ty / sum_tt
    return spread, deviation, slope, firsts

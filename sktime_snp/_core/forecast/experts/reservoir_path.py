"""A direct ridge on reservoir states and a recent window, for each step ahead.

With few columns, the reservoir hears a whole series and each column has its own readout.
With many, it hears one track at a time and they share a readout.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import TypedDict

import numpy as np

from sktime_snp._core.forecast.experts.forecast_errors import FEW_COLUMNS
from sktime_snp._core.forecast.experts.linear_path import across_steps, probe_steps
from sktime_snp._core.forecast.experts.moments import moments
from sktime_snp._core.forecast.experts.tracks import Tracks
from sktime_snp._core.forecast.experts.windows import Examples
from sktime_snp._core.nsnp.dynamics import run_series
from sktime_snp._core.nsnp.weights import Weights

#: States are computed a span at a time, after a warm-up. Spans start at fixed steps, so a
#: state depends neither on later values nor on which other origins are asked for.
SPAN, WARM_UP = 1024, 320
RECENT_VALUES = 48
RECENT_STEPS = 16
PENALTIES = np.logspace(-13, 3, 17)
#: The readout is not trusted further than this share of the training range outside it.
MARGIN = 0.25


class Readout(TypedDict):
    """A fitted readout."""

    weights: np.ndarray  # (columns heard, features, horizon)
    bounds: np.ndarray  # (2, columns heard)


def columns_heard(tracks: Tracks) -> int:
    return tracks.n_columns if tracks.n_columns <= FEW_COLUMNS else 1


def input_count(tracks: Tracks) -> int:
    return columns_heard(tracks) + (0 if tracks.exog is None else tracks.exog[0].shape[1])


def validate(reservoir: Weights, train: Examples, valid: Examples) -> tuple[float, np.ndarray]:
    """Return the mean log error on `valid`, and the best penalties, (columns, horizon)."""
    steps = probe_steps(train.horizon)
    ridge = _Ridge(reservoir, train, steps)
    trials = np.hstack([ridge.solve(np.array(penalty)) for penalty in PENALTIES])
    losses = np.full((len(PENALTIES), trials.shape[1] // len(PENALTIES)), 1e-300)
    for features, targets in _problems(reservoir, valid, steps):
        errors = (features @ trials).reshape(len(features), *losses.shape) - targets[:, None]
        losses += np.nansum(errors**2, axis=0)
    # Of nearly equal penalties the largest is the safest.
    good = losses <= 1.02 * losses.min(0)
    best = np.log(PENALTIES[::-1][good[::-1].argmax(0)]).reshape(-1, len(steps))
    return np.log(losses.min(0)).mean(), np.exp(across_steps(best, steps, train.horizon))


def fit_readout(reservoir: Weights, train: Examples, penalties: np.ndarray) -> Readout:
    """Fit every step, with the states under `penalties`."""
    weights = _Ridge(reservoir, train, np.arange(train.horizon)).solve(penalties.ravel())
    inputs = train.windows.filled[_origins(train)[:, None] + _column_offsets(train)]
    low, high = inputs.min(0), inputs.max(0)
    return Readout(
        weights=np.array(np.split(weights, len(penalties), axis=1)),
        bounds=np.array([low - MARGIN * (high - low), high + MARGIN * (high - low)]),
    )


def predict_readout(reservoir: Weights, readout: Readout, examples: Examples) -> np.ndarray:
    """Forecast the examples; NaN where the series has left the range seen in training."""
    forecast = np.empty((len(examples), examples.horizon))
    heard = len(readout["weights"])
    columns = examples.windows.tracks.track_of(examples.rows) % heard
    origins, (low, high) = _origins(examples), readout["bounds"]
    for members in _spans(examples):
        unique, place = np.unique(origins[members], return_inverse=True)
        features, recent = _features(reservoir, examples, unique)
        recent = recent[..., :heard]
        features[((recent < low) | (recent > high)).any((1, 2))] = np.nan
        for column, weights in enumerate(readout["weights"]):
            mine = columns[members] == column
            forecast[members[mine]] = features[place[mine]] @ weights
    return forecast + examples.windows.filled[examples.rows, None]


def whole_spans(examples: Examples, n_origins: int) -> Examples:
    """Keep about `n_origins` origins, in whole spans because states are costly to start."""
    spans = _spans(examples)
    order = np.random.default_rng(0).permutation(len(spans))
    totals = np.cumsum([len(spans[i]) for i in order]) / columns_heard(examples.windows.tracks)
    kept = order[: np.searchsorted(totals, n_origins) + 1]
    return examples[np.sort(np.concatenate([spans[i] for i in kept]))]


class _Ridge:
    """A ridge with a slight penalty on the window, and any penalty on the states."""

    def __init__(self, reservoir: Weights, train: Examples, steps: np.ndarray):
        gram, cross = moments(_problems(reservoir, train, steps))
        gram, cross = gram / gram[0, 0], cross / gram[0, 0]  # the first feature is 1
        n = len(gram) - 2 * len(reservoir.bias)
        window = gram[:n, :n] + 1e-3 / len(train) * np.eye(n)
        self.alone = np.linalg.solve(window, cross[:n])
        self.overlap = np.linalg.solve(window, gram[:n, n:])
        sizes, self.basis = np.linalg.eigh(gram[n:, n:] - gram[n:, :n] @ self.overlap)
        self.sizes = np.maximum(sizes, 0)[:, None]
        self.projected = self.basis.T @ (cross[n:] - self.overlap.T @ cross[:n])

    def solve(self, penalties: np.ndarray) -> np.ndarray:
        states = self.basis @ (self.projected / (self.sizes + penalties))
        return np.vstack([self.alone - self.overlap @ states, states])


def _origins(examples: Examples) -> np.ndarray:
    """Return each example's row in the first of the tracks that are heard with it."""
    tracks = examples.windows.tracks
    track = tracks.track_of(examples.rows)
    first = track - track % columns_heard(tracks)
    return examples.rows - tracks.starts[track] + tracks.starts[first]


def _column_offsets(examples: Examples) -> np.ndarray:
    """Return the distances from each example's origin to the rows heard with it."""
    tracks = examples.windows.tracks
    room = tracks.lengths[tracks.track_of(examples.rows)] + tracks.horizon
    return room[:, None] * np.arange(columns_heard(tracks))


def _spans(examples: Examples) -> list[np.ndarray]:
    """Group the examples' positions by the span that holds their origin."""
    origins, tracks = _origins(examples), examples.windows.tracks
    beginnings = origins - (origins - tracks.starts[tracks.track_of(origins)]) % SPAN
    order = np.argsort(beginnings, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(beginnings[order])) + 1) if len(order) else []


def _features(
    reservoir: Weights, examples: Examples, origins: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the features at the sorted origins of one span, and the recent inputs."""
    tracks = examples.windows.tracks
    track = tracks.track_of(origins[0])
    times = origins - tracks.starts[track]
    begin = max(times[0] // SPAN * SPAN - WARM_UP, 0)
    steps = np.arange(begin, times[-1] + 1)
    starts = tracks.starts[track : track + columns_heard(tracks)]
    inputs = examples.windows.filled[steps[:, None] + starts]
    if tracks.exog is not None:  # its next value is known at the origin
        inputs = np.hstack([inputs, tracks.exog[track // tracks.n_columns][steps + 1]])
    states = run_series(reservoir, inputs, np.zeros(len(reservoir.bias)))[times - begin]
    states *= 1 - reservoir.alpha
    lags = np.arange(np.clip(RECENT_VALUES // inputs.shape[1], 2, RECENT_STEPS))
    recent = inputs[np.maximum(times[:, None] - begin - lags, 0)]
    window = recent.reshape(len(times), -1)
    return np.hstack([np.ones((len(times), 1)), window, states, states**2]), recent


def _problems(
    reservoir: Weights, examples: Examples, steps: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each span's features, and the changes ahead, (origins, columns * steps)."""
    all_origins = _origins(examples)
    for members in _spans(examples):
        origins = np.unique(all_origins[members])
        rows = origins[:, None] + _column_offsets(replace(examples, rows=origins))
        every_column = replace(examples, rows=rows.ravel())
        changes = every_column.targets(steps) - examples.windows.filled[rows.ravel(), None]
        yield _features(reservoir, examples, origins)[0], changes.reshape(len(origins), -1)

"""The nonlinear expert: a direct ridge on the states of a recurrent NSNP reservoir.

It learns chaotic dynamics, and how other columns or covariates drive a column. Each column has its
own inputs and readout, which the series of a panel share.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from sktime_snp._core.forecast.experts.moments import moments
from sktime_snp._core.forecast.experts.windows import Origins
from sktime_snp._core.nsnp.dynamics import run_series
from sktime_snp._core.nsnp.weights import Weights
from sktime_snp._utils.saving import saved_as

PENALTIES = np.logspace(-13, 3, 17)
#: The readout is not used further than this fraction of the training range outside it.
MARGIN = 0.25


class Reservoir(Protocol):
    def weights(self) -> Weights: ...


@saved_as("column-model")
@dataclass(frozen=True, eq=False)
class ColumnModel:
    """Forecasts one column's change from ``[1, recent inputs, states, states^2]``."""

    column: int
    columns: np.ndarray  # its inputs: these columns, and the next row of these features
    features: np.ndarray
    n_lags: int
    reservoir: Reservoir
    weights: np.ndarray | None = None  # (features, steps)
    bounds: np.ndarray | None = None  # (2, columns)
    #: States are computed a span at a time, after a warm-up. Spans start at fixed steps, so a
    #: state depends neither on later values nor on which other origins are asked for.
    span: int = 1024
    warm_up: int = 320

    @property
    def n_inputs(self) -> int:
        return len(self.columns) + len(self.features)

    def predict(self, origins: Origins) -> np.ndarray:
        """Forecast this column's origins; NaN where an input has left the training range."""
        assert self.weights is not None and self.bounds is not None
        forecasts = np.empty((len(origins), self.weights.shape[1]))
        for part in self._spans(origins):
            features, recent = self._features(origins[part])
            is_outside = ((recent < self.bounds[0]) | (recent > self.bounds[1])).any((1, 2))
            forecasts[part] = np.where(is_outside[:, None], np.nan, features @ self.weights)
        return forecasts + origins.windows.filled[origins.rows, None]

    def validated(
        self, train: Origins, valid: Origins, steps: np.ndarray, asked: Origins | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the log error on `valid` and the best penalty, at each step.

        Also return the forecasts with those penalties, of `asked` or else of `valid`.
        """
        ridge = _Ridge(self, train, steps)
        trial = self._with(np.hstack([ridge.solve(each) for each in PENALTIES]), train)
        forecasts = trial.predict(valid).reshape(len(valid), len(PENALTIES), len(steps))
        losses = np.nansum((forecasts - valid.targets(steps)[:, None]) ** 2, axis=0) + 1e-300
        # Of nearly equal penalties the largest is the safest.
        best = len(PENALTIES) - 1 - (losses <= 1.02 * losses.min(0))[::-1].argmax(0)
        if asked is not None:
            forecasts = trial.predict(asked).reshape(len(asked), *losses.shape)
        return (
            np.log(losses.min(0)),
            PENALTIES[best],
            forecasts[:, best, np.arange(len(steps))],
        )

    def fitted(self, train: Origins, penalties: np.ndarray) -> "ColumnModel":
        """Fit every step, with the states under its penalty."""
        return self._with(_Ridge(self, train, np.arange(train.horizon)).solve(penalties), train)

    def whole_spans(self, origins: Origins, count: int) -> Origins:
        """Keep about `count` origins, in whole spans because states are costly to start."""
        spans = self._spans(origins)
        order = np.random.default_rng(0).permutation(len(spans))
        kept = order[: np.searchsorted(np.cumsum([len(spans[i]) for i in order]), count) + 1]
        return origins[np.sort(np.concatenate([spans[i] for i in kept]))]

    def problems(
        self, origins: Origins, steps: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield each span's features, and the changes ahead."""
        for part in map(origins.__getitem__, self._spans(origins)):
            yield (
                self._features(part)[0],
                part.targets(steps) - part.windows.filled[part.rows, None],
            )

    def _with(self, weights: np.ndarray, train: Origins) -> "ColumnModel":
        tracks = train.windows.tracks
        room = tracks.lengths[tracks.track_of(train.rows), None] + tracks.horizon
        inputs = train.windows.filled[train.rows[:, None] + room * (self.columns - self.column)]
        low, high = inputs.min(0), inputs.max(0)
        margin = MARGIN * (high - low)
        return replace(self, weights=weights, bounds=np.array([low - margin, high + margin]))

    def _spans(self, origins: Origins) -> list[np.ndarray]:
        """Group the origins' positions by the span that holds them."""
        rows, tracks = origins.rows, origins.windows.tracks
        beginnings = rows - (rows - tracks.starts[tracks.track_of(rows)]) % self.span
        order = np.argsort(beginnings, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(beginnings[order])) + 1) if len(order) else []

    def _features(self, origins: Origins) -> tuple[np.ndarray, np.ndarray]:
        """Return the features at the origins of one span, and the input columns' recent values."""
        tracks, reservoir = origins.windows.tracks, self.reservoir.weights()
        track = tracks.track_of(origins.rows[0])
        times = origins.rows - tracks.starts[track]
        begin = max(times[0] // self.span * self.span - self.warm_up, 0)
        steps = np.arange(begin, times.max() + 1)
        inputs = origins.windows.filled[
            steps[:, None] + tracks.starts[track - self.column + self.columns]
        ]
        if len(self.features) and tracks.exog:  # their next values are known at the origin
            inputs = np.hstack(
                [inputs, tracks.exog[track // tracks.n_columns][steps + 1][:, self.features]]
            )
        states = run_series(reservoir, inputs, np.zeros(len(reservoir.bias)))[times - begin]
        states *= 1 - reservoir.alpha
        recent = inputs[np.maximum(times[:, None] - begin - np.arange(self.n_lags), 0)]
        features = [np.ones((len(times), 1)), recent.reshape(len(times), -1), states, states**2]
        return np.hstack(features), recent[..., : len(self.columns)]


@saved_as("reservoir-expert")
@dataclass(frozen=True, eq=False)
class ReservoirExpert:
    """Models of some columns. It leaves the others to the bank."""

    models: list[ColumnModel]

    def predict(self, origins: Origins) -> np.ndarray:
        forecasts = np.full((len(origins), origins.horizon), np.nan)
        for model in self.models:
            place = slice(model.column, None, origins.windows.tracks.n_columns)
            forecasts[place] = model.predict(origins[place])
        return forecasts


class _Ridge:
    """A ridge with a slight penalty on the recent inputs, and any penalty on the states."""

    def __init__(self, model: ColumnModel, train: Origins, steps: np.ndarray):
        gram, cross = moments(model.problems(train, steps))
        gram, cross = (
            gram / max(gram[0, 0], 1),
            cross / max(gram[0, 0], 1),
        )  # the first feature is 1
        n = 1 + model.n_lags * model.n_inputs
        window = gram[:n, :n] + 1e-3 / len(train) * np.eye(n)
        self.alone, self.overlap = np.hsplit(
            np.linalg.solve(window, np.c_[cross[:n], gram[:n, n:]]), [len(steps)]
        )
        sizes, self.basis = np.linalg.eigh(gram[n:, n:] - gram[n:, :n] @ self.overlap)
        self.sizes = np.maximum(sizes, 0)[:, None]
        self.projected = self.basis.T @ (cross[n:] - self.overlap.T @ cross[:n])

    def solve(self, penalties: np.ndarray | float) -> np.ndarray:
        states = self.basis @ (self.projected / (self.sizes + penalties))
        return np.vstack([self.alone - self.overlap @ states, states])

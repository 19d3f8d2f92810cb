"""Forecasting problems as MTSA-SNN reads them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from sktime_snp._core.forecast.experts.windows import Origins
from sktime_snp._models.mtsa.base import Batch
from sktime_snp._utils.saving import saved_as

#: The loss at step h ahead has the weight h ** -NEAR_BIAS: near steps are less noisy teachers.
NEAR_BIAS = 0.25
#: A level drifts if the means of a window's two halves correlate by more than this.
DRIFT_CORRELATION = 0.5


def _spans(length: int, count: int, power: float) -> np.ndarray:
    """Edges of at most `count` spans that cover `length` steps, widening from single steps."""
    count = min(count, length)
    index = np.arange(count + 1)
    return index + np.round((length - count) * (index / count) ** power).astype(int)


def _pool(values: np.ndarray, count: int, power: float = 3) -> np.ndarray:
    """Average axis 1, which runs away from the origin, over widening spans."""
    edges = _spans(values.shape[1], count, power)
    widths = np.diff(edges).reshape(-1, *[1] * (values.ndim - 2))
    return np.add.reduceat(values, edges[:-1], axis=1) / widths


@saved_as("window-reader")
@dataclass(frozen=True)
class WindowReader:
    """Turns problems into batches. A forecast is ``base + scale * output``."""

    period: int  # the network is told the mean cycle of this period
    removed_period: int  # and its window is taken less the profile of this one
    #: A longer window is averaged down to this many values, the oldest most.
    window_values: int = 128
    #: Likewise the season ahead, and a covariate's past and its future.
    context_values: int = 12
    #: A window that varies by more than this many of its series' deviations is scaled down.
    widest_std: float = 2.0
    #: Whether each window is standardised, so that the network never sees its level.
    is_relative: bool = False
    #: Added to the deviation that a window is standardised by.
    least_std: float = 0.05
    #: The time constant at which the base moves from the last value to the window's mean.
    reversion_steps: float = np.inf

    @classmethod
    def fit(cls, train: Origins, period: int, removed_period: int) -> "WindowReader":
        """Hide a level that drifts: the history has too few of its swings to learn from."""
        past = train.sample(1024).less_season(removed_period).inputs()[0]
        older, newer = (half.mean(axis=1) for half in np.array_split(past, 2, axis=1))
        covariance = np.mean((older - older.mean()) * (newer - newer.mean()))
        drifts = bool(covariance > DRIFT_CORRELATION * older.std() * newer.std())
        return cls(period, removed_period, is_relative=drifts, reversion_steps=past.shape[1] / 4)

    def over(self, origins: Origins) -> Callable[[np.ndarray | slice], Batch]:
        """Return what reads any of these problems."""
        seasonal = origins.less_season(self.period)
        return partial(self._read, seasonal if self.removed_period > 1 else origins, seasonal)

    def _read(self, origins: Origins, seasonal: Origins, index: np.ndarray | slice) -> Batch:
        """The network's inputs, the "target" and its "weight", and the "base" and "scale"."""
        origins = origins[index]
        past, season, _ = origins.inputs()
        last, std = past[:, -1:], past.std(axis=1, keepdims=True)
        mean, steps = past.mean(axis=1, keepdims=True), np.arange(1, origins.horizon + 1)
        base = season + mean + (last - mean) * np.exp(-steps / self.reversion_steps)
        centre, scale, unit = np.zeros_like(mean), np.maximum(std / self.widest_std, 1), 1.0
        if self.is_relative:
            centre, scale = mean, std + self.least_std
            unit = scale
        series = _pool(past[:, ::-1], self.window_values)[:, None, ::-1]
        context = [(last - centre) / unit, 0.5 * np.log(std + 0.01)]
        if self.period > 1:  # the mean cycle from the origin on tells the phase without a calendar
            cycle = season if self.removed_period > 1 else seasonal[index].inputs()[1]
            context.append(_pool(cycle[:, : self.period], self.context_values, power=1) / unit)
        change = (origins.targets() - base) / scale
        weights = steps**-NEAR_BIAS
        return {
            "series": (series - np.stack([last, centre], axis=1)) / scale[:, None],
            "context": np.hstack([*context, *self._covariates(origins)]),
            "target": np.nan_to_num(change).astype(np.float32),
            "weight": (~np.isnan(change) * unit * weights / weights.mean()).astype(np.float32),
            "base": base,
            "scale": scale,
        }

    def _covariates(self, origins: Origins) -> list[np.ndarray]:
        """The covariates over the window, and over the horizon."""
        tracks = origins.windows.tracks
        if tracks.exog is None:
            return []
        track = tracks.track_of(origins.rows)
        times = origins.rows - tracks.starts[track]
        offsets = np.arange(1 - origins.window_length, origins.horizon + 1)
        features = np.stack(
            [
                tracks.exog[series].take(time + offsets, axis=0, mode="clip")
                for series, time in zip(track // tracks.n_columns, times, strict=True)
            ]
        )
        past, future = np.split(features, [origins.window_length], axis=1)
        sides = past[:, ::-1], future
        return [_pool(side, self.context_values).reshape(len(side), -1) for side in sides]

"""Forecasting problems as MTSA-SNN reads them."""

from dataclasses import replace

import numpy as np

from sktime_snp._core.forecast.experts.windows import Examples, Windows
from sktime_snp._models.mtsa.base import Batch

#: A longer window is averaged down to this many values, the oldest most.
WINDOW_VALUES = 128
#: Likewise the season ahead, and an exogenous feature's past and its future.
CONTEXT_VALUES = 12
#: A window that varies by more than this many of its series' deviations is scaled down.
WIDEST_SPREAD = 2.0
#: The loss at step h ahead has the weight h ** -NEAR_BIAS: near steps are less noisy teachers.
NEAR_BIAS = 0.25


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


class WindowReader:
    """Turns some `examples` into batches. A forecast is ``last + scale * output``."""

    def __init__(self, examples: Examples, period: int) -> None:
        self.examples = examples
        self.seasonal = replace(examples, windows=Windows.over(examples.windows.tracks, 1, period))
        weights = np.arange(1, examples.horizon + 1) ** -NEAR_BIAS
        self.step_weights = weights / weights.mean()

    def read(self, index: np.ndarray | slice) -> Batch:
        """The network's inputs, the "target" and its "weight", and the "last" and "scale"."""
        past, future = self.examples.take(index)
        last, spread = past[:, -1:], past.std(axis=1, keepdims=True)
        scale = np.maximum(spread / WIDEST_SPREAD, 1)
        series = _pool(past[:, ::-1], WINDOW_VALUES)[:, None, ::-1]
        context = [last, 0.5 * np.log(spread + 0.01), *self._season(index), *self._exogenous(index)]
        known = ~np.isnan(future)
        return {
            "series": np.concatenate([series - last[:, None], series], axis=1) / scale[:, None],
            "context": np.hstack(context),
            "target": np.where(known, (future - last) / scale, 0).astype(np.float32),
            "weight": (known * self.step_weights).astype(np.float32),
            "last": last,
            "scale": scale,
        }

    def _season(self, index: np.ndarray | slice) -> list[np.ndarray]:
        """The mean cycle so far, from the origin on: it tells the phase without a calendar."""
        period = self.seasonal.windows.period
        if period == 1:
            return []
        _, season, _ = self.seasonal[index].inputs()
        return [_pool(season[:, :period], CONTEXT_VALUES, power=1)]

    def _exogenous(self, index: np.ndarray | slice) -> list[np.ndarray]:
        """The exogenous features over the window, and over the horizon."""
        examples = self.examples[index]
        tracks = examples.windows.tracks
        if tracks.exog is None:
            return []
        track = tracks.track_of(examples.rows)
        origins = examples.rows - tracks.starts[track]
        offsets = np.arange(1 - examples.window_length, examples.horizon + 1)
        features = np.stack(
            [
                tracks.exog[series].take(origin + offsets, axis=0, mode="clip")
                for series, origin in zip(track // tracks.n_columns, origins, strict=True)
            ]
        )
        past, future = np.split(features, [examples.window_length], axis=1)
        sides = past[:, ::-1], future
        return [_pool(side, CONTEXT_VALUES).reshape(len(side), -1) for side in sides]

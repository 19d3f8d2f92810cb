"""Windows of past and future values, cut from tracks on demand."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sktime_snp._core.forecast.experts.tracks import PaddedTracks
from sktime_snp._utils.compiled import kernel

MANY_TRACKS = 20
#: Keeps a nearly constant stretch from outweighing all other rows.
LEAST_ERROR_UNIT = 0.01
_CHUNK_VALUES = 2**21


@dataclass(frozen=True)
class Windows:
    """Tracks seen through a window, less a seasonal profile if `period` exceeds 1."""

    tracks: PaddedTracks
    length: int
    period: int
    filled: np.ndarray
    mean_step: np.ndarray

    @classmethod
    def over(cls, tracks: PaddedTracks, length: int, period: int = 1) -> "Windows":
        """Bridge the tracks' gaps, and follow their seasonal profiles."""
        followed = _follow_season(tracks.values, tracks.starts, tracks.firsts, int(period))
        return cls(tracks, length, int(period), *followed)


@dataclass(frozen=True)
class Origins:
    """Forecasting problems: each is one track at one origin."""

    windows: Windows
    rows: np.ndarray
    ends: np.ndarray  # for each track, the number of steps that may serve as targets

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: np.ndarray | slice) -> "Origins":
        return replace(self, rows=self.rows[index])

    @property
    def window_length(self) -> int:
        """The number of past values in an example."""
        return self.windows.length

    @property
    def horizon(self) -> int:
        """The number of future values in an example."""
        return self.windows.tracks.horizon

    def of_series(self, is_kept: np.ndarray) -> "Origins":
        """Keep the problems of some series."""
        tracks = self.windows.tracks
        return self[is_kept[tracks.track_of(self.rows) // tracks.n_columns]]

    def by_column(self) -> list["Origins"]:
        """Split the problems by the column that they forecast."""
        tracks = self.windows.tracks
        columns = tracks.track_of(self.rows) % tracks.n_columns
        ends = np.cumsum(np.bincount(columns, minlength=tracks.n_columns))
        return [self[part] for part in np.split(np.argsort(columns, kind="stable"), ends[:-1])]

    @property
    def volatility(self) -> np.ndarray:
        """The recent size of a step, as a column."""
        return self.windows.tracks.volatility[self.rows, None]

    @property
    def error_unit(self) -> np.ndarray:
        """What errors are divided by in a fit: it grows as a growing series does."""
        tracks = self.windows.tracks
        std = tracks.std[self.rows, None]
        # Among many tracks, volatility tells smooth ones from rough. Among few, it would mostly
        # favour calm spells, which are no guide to the rest.
        unit = np.sqrt(std * (self.volatility if len(tracks.lengths) >= MANY_TRACKS else 1.0))
        return np.maximum(unit, LEAST_ERROR_UNIT)

    def inputs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the past less its season, the season ahead, and the drift a step."""
        windows, tracks = self.windows, self.windows.tracks
        return _gather(
            windows.filled,
            windows.mean_step,
            tracks.slope,
            self.rows,
            tracks.firsts[tracks.track_of(self.rows)],
            windows.length,
            tracks.horizon,
            windows.period,
        )

    def targets(self, steps: np.ndarray | None = None) -> np.ndarray:
        """Return the values at `steps` (from 0; by default all), NaN where unknown."""
        tracks = self.windows.tracks
        if steps is None or len(steps) == self.horizon:
            steps = np.arange(self.horizon)
            future = sliding_window_view(tracks.values, self.horizon)[self.rows + 1]
        else:
            future = tracks.values[self.rows[:, None] + 1 + steps]
        track = tracks.track_of(self.rows)
        available = tracks.starts[track] + self.ends[track] - self.rows - 1
        future[steps >= available[:, None]] = np.nan
        return future

    def sample(self, size: int) -> "Origins":
        """Return at most `size` problems, in order, and the same ones every time."""
        if len(self) <= size:
            return self
        # A fixed stride could fall into step with the season.
        index = np.random.default_rng(0).choice(len(self), size, replace=False)
        return self[np.sort(index)]

    def chunks(self) -> Iterator["Origins"]:
        """Yield the problems in parts whose windows take a few megabytes."""
        size = max(_CHUNK_VALUES // (self.window_length + self.horizon), 1)
        for start in range(0, max(len(self), 1), size):
            yield self[start : start + size]

    def less_season(self, period: int) -> "Origins":
        """Return the same problems, with the profile of this period taken out of their windows."""
        if period == self.windows.period:
            return self
        return replace(self, windows=Windows.over(self.windows.tracks, self.window_length, period))


@kernel
def _gather(
    filled: np.ndarray,
    mean_step: np.ndarray,
    slope: np.ndarray,
    rows: np.ndarray,
    firsts: np.ndarray,
    length: int,
    horizon: int,
    period: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    past, season = np.empty((len(rows), length)), np.empty((len(rows), horizon))
    drift = np.empty(len(rows))
    profile = np.empty(period)  # from the next step on, relative to the origin's phase
    for i, row in enumerate(rows):
        profile[:] = 0.0
        drift[i] = slope[row]
        if period > 1 and row - firsts[i] >= period:
            steps = mean_step[row - period + 1 : row + 1]
            drift[i], level = steps.mean(), 0.0
            for phase in range(period):
                level += steps[phase] - drift[i]
                profile[phase] = level
        known = min(max(row - firsts[i] + 1, 1), length)
        phase = -known % period
        for j in range(length - known, length):
            past[i, j] = filled[row - length + 1 + j] - profile[phase]
            phase = phase + 1 if phase + 1 < period else 0
        past[i, : length - known] = past[i, length - known]
        phase = 0
        for j in range(horizon):
            season[i, j] = profile[phase]
            phase = phase + 1 if phase + 1 < period else 0
    return past, season, drift


@kernel
def _follow_season(
    values: np.ndarray, starts: np.ndarray, firsts: np.ndarray, period: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the tracks with gaps bridged, and the mean step into each row's phase.

    The mean covers the row and those whole periods before it. The newest cycle has a
    weight of at least 0.03. A gap continues from the last value along the profile.
    """
    filled, mean_step = np.zeros(len(values)), np.zeros(len(values))
    for track, first in enumerate(firsts):
        if first == starts[track + 1]:
            continue
        filled[first] = values[first]
        cycle_total = 0.0
        for row in range(first + 1, starts[track + 1]):
            cycles = (row - first - 1) // period
            usual = mean_step[row - period] if cycles else 0.0
            filled[row] = values[row]
            if np.isnan(values[row]):
                seasonal = usual - cycle_total / period if cycles else 0.0
                filled[row] = filled[row - 1] + seasonal
            step = filled[row] - filled[row - 1]
            mean_step[row] = usual + max(0.03, 1 / (cycles + 1)) * (step - usual)
            cycle_total += mean_step[row] - usual
    return filled, mean_step

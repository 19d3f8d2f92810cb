"""How series are split in time, so that every choice rests on held-out errors."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np

from sktime_snp._core.forecast.experts.windows import Examples, Windows

DEFAULT_HORIZON = 24
#: Steps beyond this are reached by feeding forecasts back.
LONGEST_DIRECT_HORIZON = 1024
DEFAULT_WINDOW_RANGE = 8, 512
#: Below this many values times the window length, one hold-out is too noisy and more are cheap.
SMALL_DATA = 2_000_000


@dataclass(frozen=True)
class Plan:
    """The sizes of a fit. A cut is the number of training steps in each series."""

    horizon: int
    window_length: int
    cuts: list[np.ndarray]  # of the linear path's folds, earliest first
    path_fold: int  # the nonlinear path trains up to this fold's cut, and the rest is held out


def make_plan(
    lengths: np.ndarray,
    n_columns: int,
    horizon: int | None,
    window_length: int | None,
    validation_size: float | None,
) -> Plan:
    """Choose whatever the user left open, from the lengths of the series."""
    longest, typical = int(lengths.max()), int(np.median(np.repeat(lengths, lengths // 8 + 1)))
    horizon = min(horizon or DEFAULT_HORIZON, LONGEST_DIRECT_HORIZON)
    window_length = int(window_length or np.clip(typical // 4, *DEFAULT_WINDOW_RANGE))
    if validation_size is None:
        horizon = min(horizon, max(longest // 3, 1))
        small = lengths.sum() * n_columns * window_length < SMALL_DATA
        held_out = [0.5, 0.375, 0.25, 0.125] if small else [max(0.25, 1.5 * horizon / longest)]
        cuts = [lengths - np.round(share * lengths).astype(int) for share in held_out]
        return Plan(horizon, window_length, cuts, path_fold=2 if small else 0)
    whole = isinstance(validation_size, Integral)
    sizes = validation_size if whole else np.ceil(validation_size * lengths).astype(int)
    cut = np.maximum(lengths - sizes, 0)
    if cut.max() < 3:
        raise ValueError(
            f"validation_size={validation_size} leaves fewer than 3 of the {longest} steps "
            "for training. Lower it."
        )
    horizon = int(min(horizon, (lengths - cut).max(), cut.max() // 2))
    return Plan(horizon, window_length, [cut], path_fold=0)


def training(windows: Windows, cut: np.ndarray) -> Examples:
    """Return the examples whose targets lie before the cut."""
    tracks = windows.tracks
    ends = np.repeat(cut, tracks.n_columns)
    # Early windows are mostly padding, so skip them as far as the data can afford.
    earliest = np.clip(ends // 4, 2, windows.length)
    return Examples(windows, tracks.rows_between(earliest, ends), ends)


def held_out(windows: Windows, cut: np.ndarray, stop: np.ndarray) -> Examples:
    """Return the examples whose origins lie from `cut` up to `stop`."""
    tracks = windows.tracks
    low, high = (np.repeat(steps, tracks.n_columns) for steps in (np.maximum(cut, 1), stop))
    return Examples(windows, tracks.rows_between(low, high), tracks.lengths)


def time_blocks(examples: Examples, n_blocks: int) -> np.ndarray:
    """Number the examples by equal stretches of time, counted back from each series' end."""
    tracks = examples.windows.tracks
    track = tracks.track_of(examples.rows)
    remaining = tracks.starts[track] + tracks.lengths[track] - examples.rows - 2
    return remaining * n_blocks // (remaining.max() + 1)

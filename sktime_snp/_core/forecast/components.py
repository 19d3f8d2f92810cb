"""A forecast split into a level, seasons and the effects of covariates."""

from typing import NamedTuple

import numpy as np


class Components(NamedTuple):
    """Parts of shape (origins, steps, columns) that sum to the mean."""

    level: np.ndarray
    seasons: dict[int, np.ndarray]  # by period
    covariates: np.ndarray | None  # with a last axis of features


def split_seasons(path: np.ndarray, steps: int, short: int, long: int) -> dict[int, np.ndarray]:
    """Return the seasons of the first `steps` of `path`, which has ``max(steps, long) + long``.

    With m = `long`, the level at step h is the mean of steps h to h + m - 1, less (m - 1) / 2 times
    the mean of (path[h + m] - path[h]) / m. That is exact for a line plus a cycle. The short
    season is the mean of the rest at each of its phases, and the long one is what remains.
    """
    n = max(steps, long)
    path = path - path[0]
    totals = np.append(0, np.cumsum(path))
    slope = np.mean(path[long : long + n] - path[:n]) / long
    rest = path[:n] - (totals[long : long + n] - totals[:n]) / long + (long - 1) / 2 * slope
    if short == long:
        return {short: rest[:steps]}
    profile = rest[: long // short * short].reshape(-1, short).mean(0)
    profile = np.resize(profile - profile.mean(), steps)
    return {short: profile, long: rest[:steps] - profile}

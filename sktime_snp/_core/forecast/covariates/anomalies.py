"""Anomalies: what is left of values once their local level and season are taken out.

Effects are fitted between the anomalies of y and those of the terms, so that a covariate gets no
credit for a trend or a season that the base forecast follows anyway.
"""

import numpy as np

from sktime_snp._core.forecast.covariates.windows import Windows
from sktime_snp._utils.compiled import kernel

#: Steps that a level is a mean over, at least; and cycles that a season is.
LEVEL_STEPS, SEASON_CYCLES = 4, 6
#: Some of the season stays, so that a covariate which has always been periodic can be learned.
SEASON_REMOVED = 0.95
LEVEL_FACTOR = 1.0


def anomalies(
    values: np.ndarray, weights: np.ndarray, windows: Windows, horizon: int
) -> np.ndarray:
    """Return the anomalies of (rows, columns), in single precision. Rows of weight 0 are unread."""
    out = np.array(values, np.float32, order="C")
    long = np.ascontiguousarray(windows.periods[:, 1])
    decay = 1 - 1 / max(horizon * LEVEL_FACTOR, LEVEL_STEPS)
    _subtract_neighbours(out, weights, windows.starts, np.ones_like(long), decay, 1.0)
    seasonal = np.where(long > 1, long, 0)
    decay = 1 - 1 / SEASON_CYCLES
    _subtract_neighbours(out, weights, windows.starts, seasonal, decay, SEASON_REMOVED)
    return out


@kernel
def _subtract_neighbours(
    values: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    strides: np.ndarray,
    decay: float,
    fraction: float,
) -> None:
    """Subtract from row t the mean of rows t + k stride, k != 0, weighted by ``decay ** |k|``."""
    n_columns = values.shape[1]
    later, later_weight = np.empty_like(values), np.empty(len(values))
    total, rate = np.empty(n_columns, np.float32), np.float32(decay)
    for i, stride in enumerate(strides):
        for first in range(starts[i], min(starts[i] + stride, starts[i + 1])):
            last = first + (starts[i + 1] - 1 - first) // stride * stride
            total[:], weight = 0, 0.0
            for t in range(last, first - 1, -stride):
                later_weight[t], own = weight, np.float32(weights[t])
                for j in range(n_columns):
                    later[t, j] = total[j]
                    total[j] = rate * total[j] + own * values[t, j]
                weight = decay * weight + own
            total[:], weight = 0, 0.0
            for t in range(first, last + 1, stride):
                own = np.float32(weights[t])
                gain = np.float32(fraction / max(weight + later_weight[t], 1e-20))
                for j in range(n_columns):
                    value = values[t, j]
                    values[t, j] = value - gain * (total[j] + later[t, j])
                    total[j] = rate * total[j] + own * value
                weight = decay * weight + own

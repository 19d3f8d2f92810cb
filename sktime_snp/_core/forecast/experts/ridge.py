"""The linear expert: a ridge regression from a long window to each step ahead.

It learns long memory and fine autocorrelation, which smoothers cannot. The window is taken less
its seasonal profile and its mean, and the penalty on a lag grows with its square.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from sktime_snp._core.forecast.experts.moments import moments
from sktime_snp._core.forecast.experts.windows import Origins
from sktime_snp._utils.saving import saved_as

PENALTIES = np.logspace(-5, 3, 5)
TRIAL_ROWS, TRAINING_ROWS = 4000, 24_000


@saved_as("ridge-expert")
@dataclass(frozen=True, eq=False)
class RidgeExpert:
    """Forecasts ``last + season + [window - last, drift] @ weights``."""

    period: int
    weights: np.ndarray  # (window + 1, steps)
    steps: np.ndarray  # from 0

    def predict(self, origins: Origins) -> np.ndarray:
        parts = map(_features, origins.less_season(self.period).chunks())
        return np.vstack(
            [features @ self.weights + base[:, self.steps] for features, base in parts]
        )


def choose_penalties(
    train: Origins, valid: Origins, steps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the best penalty at each of `steps`, and its forecasts of `valid`."""
    gram, cross = _moments(train.sample(TRIAL_ROWS), steps)
    trials = np.hstack([_solve(gram, cross, penalty) for penalty in PENALTIES])
    expert = RidgeExpert(train.windows.period, trials, np.tile(steps, len(PENALTIES)))
    forecasts = expert.predict(valid).reshape(len(valid), len(PENALTIES), -1)
    errors = (forecasts - valid.targets(steps)[:, None]) / valid.error_unit[..., None]
    losses = np.nansum(errors**2, axis=0)
    # Of nearly equal penalties the largest is the safest.
    best = len(PENALTIES) - 1 - (losses <= 1.005 * losses.min(0))[::-1].argmax(0)
    return PENALTIES[best], forecasts[:, best, np.arange(len(steps))]


def fit_ridge(train: Origins, penalties: np.ndarray) -> RidgeExpert:
    """Fit every step, each with its own penalty from `choose_penalties`."""
    steps, sample = np.arange(train.horizon), train.sample(TRAINING_ROWS)
    gram, cross = _moments(sample, steps)
    weights = np.empty((len(gram) + 1, len(steps)))
    for penalty in np.unique(penalties):
        weights[:, penalties == penalty] = _solve(gram, cross[:, penalties == penalty], penalty)
    return RidgeExpert(train.windows.period, weights, steps)


def _features(origins: Origins) -> tuple[np.ndarray, np.ndarray]:
    """Return the window less its last value with the drift, and what they add to."""
    past, season, drift = origins.inputs()
    last = past[:, -1:]
    return np.hstack([past - last, drift[:, None] * origins.window_length]), season + last


def _moments(train: Origins, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return X'X and X'Y, with each row less its window's mean and in its `error_unit`."""

    def centred(chunk: Origins) -> tuple[np.ndarray, np.ndarray]:
        past, season, _ = chunk.inputs()
        mean, weight = past.mean(1, keepdims=True), 1 / chunk.error_unit
        past -= mean
        past *= weight
        return past, (chunk.targets(steps) - season[:, steps] - mean) * weight

    return moments(map(centred, train.chunks()))


def _solve(gram: np.ndarray, cross: np.ndarray, penalty: float) -> np.ndarray:
    """Return `RidgeExpert.weights`, with none on the drift."""
    length = len(gram)
    lags = np.arange(length, 0, -1) / length
    penalised = gram + np.diag(penalty * max(np.trace(gram) / length, 1e-12) * lags**2)
    weights = linalg.cho_solve(
        linalg.cho_factor(penalised, check_finite=False), cross, check_finite=False
    )
    return np.vstack([weights + (1 - weights.sum(0)) / length, np.zeros(cross.shape[1])])

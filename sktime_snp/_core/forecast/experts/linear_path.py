"""The linear path of both forecasters: a weighted mean of linear forecasts.

The candidates are exponential smoothers with and without drift (the last value is one
of them), and ridge regressions whose penalty grows with the squared lag. Each is tried
with and without a seasonal profile. Held-out errors decide the weights, step by step,
so long series end up with the best ridge and short ones with a cautious mixture. All
are linear in the window, so the mixture is one matrix for each kind of profile.
"""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np
from scipy.special import softmax

from sktime_snp._core.forecast.experts.moments import moments
from sktime_snp._core.forecast.experts.windows import Examples, Windows

SMOOTHING = (1.0, 0.7, 0.45, 0.25, 0.1, 0.0)  # 1 is the last value, 0 the window's mean
DRIFT_SHARES = (0.0, 0.5, 1.0)
RIDGE_CENTRES = (1.0, 0.0)  # the smoothers that the ridges shrink towards
PENALTIES = np.logspace(-6, 4, 16)
TRAINING_VALUES = 2**25
VALIDATION_ROWS = 8192
#: A profile whose share stays below this at every step is not worth computing.
LEAST_SHARE = 0.02


class LinearPath(TypedDict):
    """A fitted mixture, with one entry for each profile: none (period 1), seasonal, or both."""

    periods: np.ndarray
    weights: np.ndarray  # (profiles, window + 1, horizon)
    shares: np.ndarray  # (profiles, horizon); they sum to 1 over the profiles


class _Candidates:
    """Every candidate for one kind of profile, fitted to one set of examples."""

    def __init__(self, train: Examples):
        length, horizon = train.window_length, train.horizon
        gram, cross = _moments(train)
        self.smoothers = [(a, share) for a in SMOOTHING for share in DRIFT_SHARES]
        self.length, self.horizon = length, horizon
        self.ridges = []
        # Dividing by the lag makes a plain ridge penalise the squared lag.
        freedom = np.append(length / np.arange(length, 0, -1), 1.0)
        for smoothing in RIDGE_CENTRES:
            prior = _smoother(smoothing, 0.0, length, np.arange(horizon))
            centring = np.eye(length + 1)
            centring[:, :length] -= _smoother(smoothing, 0.0, length, np.arange(1))
            centred = centring.T @ gram @ centring
            unit = max(np.trace(centred) / length, 1e-12)
            sizes, basis = np.linalg.eigh(centred * freedom * freedom[:, None])
            basis = (centring * freedom) @ basis
            gains = 1 / (np.maximum(sizes, 0)[:, None] + unit * PENALTIES)
            self.ridges.append((prior, basis, gains, basis.T @ (cross - gram @ prior)))

    def at(self, step: int) -> np.ndarray:
        """Return every candidate's weights for one step, a candidate to a column."""
        steps = np.array([step])
        smoothers = [_smoother(*pair, self.length, steps) for pair in self.smoothers]
        ridges = [
            prior[:, steps] + basis @ (gains * projected[:, steps])
            for prior, basis, gains, projected in self.ridges
        ]
        return np.hstack(smoothers + ridges)

    def mix(self, shares: np.ndarray) -> np.ndarray:
        """Sum the candidates' weights, given shares of shape (candidates, horizon)."""
        steps, n = np.arange(self.horizon), len(self.smoothers)
        weights = np.zeros((self.length + 1, self.horizon))
        for pair, share in zip(self.smoothers, shares[:n], strict=True):
            weights += share * _smoother(*pair, self.length, steps)
        for (prior, basis, gains, projected), share in zip(
            self.ridges, np.split(shares[n:], len(self.ridges)), strict=True
        ):
            weights += prior * share.sum(0) + basis @ (gains @ share * projected)
        return weights


class LinearSearch:
    """Weighs the candidates on folds of (training, held-out) examples."""

    def __init__(self, folds: Sequence[tuple[Examples, Examples]], period: int):
        first = folds[0][0]
        self.periods = np.unique([1, period])
        tracks, length = first.windows.tracks, first.window_length
        self.windows = [Windows.over(tracks, length, each) for each in self.periods]
        self.fitted = [
            [_Candidates(train.through(windows)) for windows in self.windows] for train, _ in folds
        ]
        self.shares = self._weigh([valid for _, valid in folds])
        totals = self.shares.sum(1)
        self.kept = np.flatnonzero(totals.max(1) > LEAST_SHARE)
        self.shares /= totals[self.kept].sum(0)

    def of_fold(self, fold: int) -> LinearPath:
        """Return the mixture as fitted to one fold's training examples."""
        return self._mixture([self.fitted[fold][i] for i in self.kept])

    def refit(self, train: Examples) -> LinearPath:
        """Return the mixture fitted to other examples."""
        tracks, length = train.windows.tracks, train.window_length
        views = [Windows.over(tracks, length, self.periods[i]) for i in self.kept]
        return self._mixture([_Candidates(train.through(view)) for view in views])

    def _mixture(self, fitted: Sequence[_Candidates]) -> LinearPath:
        shares = self.shares[self.kept]
        return LinearPath(
            periods=self.periods[self.kept],
            weights=np.array([c.mix(s) for c, s in zip(fitted, shares, strict=True)]),
            shares=shares.sum(1),
        )

    def _weigh(self, held_out: Sequence[Examples]) -> np.ndarray:
        """Return shares of shape (profiles, candidates, horizon)."""
        horizon = held_out[0].horizon
        steps = probe_steps(horizon)
        n_candidates = self.fitted[0][0].at(0).shape[1]
        losses = np.zeros((len(steps), len(self.windows), n_candidates))
        counts = np.zeros(len(steps))
        for valid, fitted in zip(held_out, self.fitted, strict=True):
            sample = valid.sample(VALIDATION_ROWS // len(held_out))
            targets = sample.targets(steps)
            known = ~np.isnan(targets)
            counts += known.sum(0) * len(valid) / max(len(sample), 1)
            for i, candidates in enumerate(fitted):
                features, base = _features(sample.through(self.windows[i]))
                for j, step in enumerate(steps):
                    wanted = targets[:, j] - base[:, step]
                    errors = features @ candidates.at(step) - wanted[:, None]
                    errors /= sample.error_unit
                    losses[j, i] += np.square(errors[known[:, j]]).sum(0)
        losses += 1e-12 * losses.max((1, 2), keepdims=True) + 1e-300
        # Forecasts of step h overlap, so only about one in h is new evidence.
        evidence = counts / (steps + 1)
        regret = np.log(losses / losses.min((1, 2), keepdims=True)).reshape(len(steps), -1)
        regret = (regret + regret.mean(0)) / 2
        shares = softmax(-evidence[:, None] * regret, axis=1)
        shares = across_steps(shares.T, steps, horizon)
        return shares.reshape(len(self.windows), n_candidates, horizon)


def predict_linear(path: LinearPath, examples: Examples) -> np.ndarray:
    """Forecast the examples, season included."""
    forecast = np.zeros((len(examples), examples.horizon))
    for i, (weights, share) in enumerate(zip(path["weights"], path["shares"], strict=True)):
        done = 0
        for chunk in examples.through(profile_windows(path, examples, i)).chunks():
            features, base = _features(chunk)
            forecast[done : done + len(chunk)] += features @ weights + share * base
            done += len(chunk)
    return forecast


def profile_windows(path: LinearPath, examples: Examples, profile: int) -> Windows:
    """Return the examples' windows under one of the path's seasonal profiles."""
    period = int(path["periods"][profile])
    if period == examples.windows.period:
        return examples.windows
    return Windows.over(examples.windows.tracks, examples.window_length, period)


def error_growth(path: LinearPath, steps: int) -> np.ndarray:
    """Return the relative size of the error at each step, were the path the true model.

    An error is the sum of the shocks to come, each times the path's response to it.
    """
    weights = path["weights"].sum(0)[:-1]
    length = len(weights)
    response = np.append(np.zeros(length - 1), 1.0)
    while len(response) < length + steps:
        ahead = response[-1] + (response[-length:] - response[-1]) @ weights
        response = np.append(response, np.clip(ahead, -1e6, 1e6))
    return np.sqrt(np.cumsum(response[length - 1 : length - 1 + steps] ** 2))


def probe_steps(horizon: int) -> np.ndarray:
    """Return the few steps, counted from 0, at which choices are validated."""
    return np.unique(np.geomspace(1, horizon, 6).round().astype(int)) - 1


def across_steps(values: np.ndarray, steps: np.ndarray, horizon: int) -> np.ndarray:
    """Interpolate values given at `steps`, on the last axis, to every step."""
    known, wanted = np.log1p(steps), np.log1p(np.arange(horizon))
    return values @ np.array([np.interp(wanted, known, e) for e in np.eye(len(steps))])


def _features(examples: Examples) -> tuple[np.ndarray, np.ndarray]:
    """Return the window less its last value with the drift, and what they add to."""
    past, season, drift = examples.inputs()
    last = past[:, -1:]
    features = np.empty((len(past), examples.window_length + 1))
    np.subtract(past, last, out=features[:, :-1])
    features[:, -1] = drift * examples.window_length
    season += last
    return features, season


def _smoother(smoothing: float, drift_share: float, length: int, steps: np.ndarray) -> np.ndarray:
    """Return the weights of exponential smoothing along a share of the drift."""
    lags = np.arange(length - 1, -1, -1)
    level = (1 - smoothing) ** lags
    level /= level.sum()
    weights = np.empty((length + 1, len(steps)))
    weights[:-1] = level[:, None]
    weights[-1] = drift_share * (steps + 1 + level @ lags) / length
    return weights


def _moments(train: Examples) -> tuple[np.ndarray, np.ndarray]:
    """Return X'X and X'Y, with each row in its `error_unit`."""

    def weighted(chunk: Examples) -> tuple[np.ndarray, np.ndarray]:
        features, base = _features(chunk)
        targets = chunk.targets()
        targets -= base
        features /= chunk.error_unit
        targets /= chunk.error_unit
        return features, targets

    size = max(train.window_length, train.horizon // 2, 128)
    return moments(map(weighted, train.sample(TRAINING_VALUES // size).chunks()))

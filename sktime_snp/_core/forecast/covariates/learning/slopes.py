"""Each series' own slopes, which leave the shared ones as far as its data supports."""

from dataclasses import replace

import numpy as np

from sktime_snp._core.forecast.covariates.effects import Effects
from sktime_snp._core.forecast.covariates.learning.sampling import since_launch
from sktime_snp._core.forecast.covariates.learning.target import Target
from sktime_snp._core.forecast.covariates.regression import N_FOLDS, Folds, min_evidence
from sktime_snp._core.forecast.covariates.terms import Terms, term
from sktime_snp._core.forecast.covariates.windows import Windows, batches


def with_own_lines(effects: Effects, target: Target, folds: Folds) -> Effects:
    """Let each series scale a feature's shared effect, and add a line, where that helps."""
    values, lines = effects.channels(target.windows), target.windows.inputs(effects.encoder)
    n_shared, residuals = values.shape[1], target.anomaly(values.sum(1))
    variances = _variances(target, target.filter(np.hstack([values, lines])), residuals, folds)
    own = np.flatnonzero(variances[n_shared:])
    variances = np.r_[variances[:n_shared], variances[n_shared + own]]
    prior = np.array([np.arange(len(variances)) < n_shared, variances])
    return replace(
        effects,
        terms=effects.terms.joined(Terms.of([term(k) for k in own.tolist()])),
        weights=np.r_[effects.weights, np.ones(len(own))],
        channel=np.r_[effects.channel, n_shared + np.arange(len(own))],
        prior=prior,
        slopes=prior[:0],
    )


def _variances(
    target: Target, channels: np.ndarray, residuals: np.ndarray, folds: Folds
) -> np.ndarray:
    """Return the variance over series of each channel's slope; 0 without a held-out gain.

    With s = sum(u r) and q = sum(u^2) in a series, E[s^2] = q + variance * q^2 for unit noise.
    """
    windows, variances = target.windows, np.zeros(channels.shape[1])
    roots, residuals = _standardised(target, residuals)
    cell, shape = windows.window * N_FOLDS + folds.fold, (len(windows.index), N_FOLDS)
    for c, u in enumerate(channels.T):
        u = u * roots
        s, q = (np.bincount(cell, u * v, np.prod(shape)).reshape(shape) for v in (residuals, u))
        total_s, total_q = s.sum(1, keepdims=True), q.sum(1, keepdims=True)
        variance = (total_s**2 / (total_q + 1e-30) - (total_q > 0)).sum() / (total_q.sum() + 1e-30)
        if variance > 0:
            part = u * _shrunk(total_s - s, total_q - q, variance).ravel()[cell]
            if folds.evidence(residuals - part, part) > min_evidence(len(variances)):
                variances[c] = variance
                residuals = residuals - u * _shrunk(total_s, total_q, variance)[windows.window, 0]
    return variances


def with_series(effects: Effects, windows: Windows, horizon: int) -> Effects:
    """Return the effects with the units and slopes of further series."""
    units, slopes = [effects.units], [effects.slopes]
    means, variances = effects.prior
    for part in batches((windows.end - windows.begin) * (len(effects.encoder.feature) + 16)):
        some = since_launch(windows.take(part), effects.encoder)
        target = Target.of(some, effects.link, horizon)
        own = np.zeros((len(some.index), len(means)))
        if variances.any():
            values = effects.channels(some)
            target = target.reweighted(target.anomaly(values @ means))
            channels, residuals = target.filter(values), target.anomaly(values @ means)
            for _ in range(3):
                roots, scaled = _standardised(target, residuals)
                for c in np.flatnonzero(variances):
                    u = channels[:, c] * roots
                    q = some.sums(u * u)
                    slope = _shrunk(some.sums(u * scaled) + q * own[:, c], q, variances[c])
                    change, own[:, c] = (slope - own[:, c])[some.window], slope
                    scaled, residuals = scaled - u * change, residuals - channels[:, c] * change
        units.append(target.units)
        slopes.append(means + own)
    return replace(effects, units=np.concatenate(units), slopes=np.vstack(slopes))


def _standardised(target: Target, residuals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return robust row factors, and the residuals times them, whose variance is about 1."""
    roots = target.root_weights(residuals) * 0.85  # a normal's mean size is about 0.8 deviations
    return roots, roots * np.nan_to_num(residuals)


def _shrunk(s: np.ndarray, q: np.ndarray, variance: float) -> np.ndarray:
    """Return the posterior mean s / (q + 1 / variance).

    A series whose own estimate s / q is beyond three standard errors gets a wider prior.
    """
    q = np.maximum(q, 1e-30)
    return s / (q + 1 / np.maximum(variance, (s / q) ** 2 - 9 / q))

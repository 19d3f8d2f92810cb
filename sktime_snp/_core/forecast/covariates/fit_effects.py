"""Fitting effects: the link, the terms that all series share, and each series' own slopes."""


import numpy as np

from sktime_snp._core.forecast.covariates.effects import ABSOLUTE, MULTIPLICATIVE, RELATIVE, Effects
from sktime_snp._core.forecast.covariates.encoding import Encoder
from sktime_snp._core.forecast.covariates.regression import (
    Folds,
    block_score,
    moments,
    ridge,
    select,
)
from sktime_snp._core.forecast.covariates.slopes import slope_variances
from sktime_snp._core.forecast.covariates.target import Target
from sktime_snp._core.forecast.covariates.terms import Terms, candidate_blocks, term
from sktime_snp._core.forecast.covariates.windows import Windows

MOST_TERMS = 256


def fit_effects(windows: Windows, encoder: Encoder, horizon: int) -> Effects:
    """Return effects for no series yet. They have no channel if no covariate helps."""
    inputs, phase = windows.inputs(encoder), windows.phase()
    links = [RELATIVE] + [ABSOLUTE] * (len(windows.index) > 1)
    links += [MULTIPLICATIVE] * bool((windows.y < 0).mean() < 0.01)
    fits = {link: _fit_lines(Target.of(windows, link, horizon), inputs, link) for link in links}
    link = min(fits, key=lambda link: fits[link][0])
    _, target, residuals = fits[link]
    period = int(np.median(windows.periods[:, 0]))
    folds = Folds.of(windows.time, 2 * max(horizon, period))

    def columns(terms: Terms) -> np.ndarray:
        return target.filter(terms.evaluate(inputs, windows.first, phase))

    roots = target.root_weights(residuals)
    scaled = roots * np.nan_to_num(residuals)
    noise = folds.noise(scaled)
    blocks, design = [[term(k)] for k in range(inputs.shape[1])], [target.filter(inputs)]
    chosen: list[tuple[float, list[tuple], np.ndarray]] = []
    for k in range(inputs.shape[1]):
        if not (candidates := candidate_blocks(k, inputs[:, k], period)):
            continue
        values = columns(Terms.of(sum(candidates, [])))
        gram, cross = moments(values * roots[:, None], scaled)
        for block, end in zip(candidates, np.cumsum([len(b) for b in candidates]), strict=True):
            own = slice(end - len(block), end)
            if (score := block_score(gram[own, own], cross[own], noise)) > 1:
                chosen.append((score, block, values[:, own].copy()))
        chosen.sort(key=lambda each: -each[0])
        del chosen[np.searchsorted(np.cumsum([len(each[1]) for each in chosen]), MOST_TERMS) :]
    blocks += [each[1] for each in chosen]
    design = np.hstack(design + [each[2] for each in chosen])
    terms = Terms.of(sum(blocks, []))
    block = np.repeat(np.arange(len(blocks)), [len(each) for each in blocks])
    owner, anomaly = encoder.feature[terms.input], target.anomaly()
    if chosen:
        residuals = _robust_residuals(target, design, anomaly, residuals)
        residuals = _robust_residuals(target, design, anomaly, residuals)
    roots = target.root_weights(residuals)
    noise = folds.noise(roots * np.nan_to_num(residuals))
    weights, _ = select(
        design * roots[:, None], np.nan_to_num(anomaly) * roots, block, owner, folds, noise
    )

    # A series may scale each feature's shared effect, and add a line in each input.
    shared = np.flatnonzero(weights)
    features, channel = np.unique(owner[shared], return_inverse=True)
    n_shared, variances = len(features), np.zeros(len(features) + inputs.shape[1])
    if len(windows.index) > 1:
        mixing = np.zeros((len(weights), n_shared), np.float32)
        mixing[shared, channel] = weights[shared]
        channels = np.hstack([design @ mixing, design[:, : inputs.shape[1]]])
        residuals = anomaly - channels[:, :n_shared].sum(1)
        variances = slope_variances(target, channels, residuals, folds)
    own = np.flatnonzero(variances[n_shared:])
    terms = terms.take(np.r_[shared, own])
    used, source = np.unique(terms.input, return_inverse=True)
    means = np.r_[np.ones(n_shared), np.zeros(len(own))]
    return Effects(
        encoder.take(used),
        terms._replace(input=source),
        np.r_[weights[shared], np.ones(len(own))],
        np.r_[channel, n_shared + np.arange(len(own))],
        link if len(means) else RELATIVE,
        np.array([means, np.r_[variances[:n_shared], variances[n_shared + own]]]),
        np.zeros(0),
        np.zeros((0, len(means))),
    )


def _fit_lines(target: Target, inputs: np.ndarray, link: str) -> tuple[float, Target, np.ndarray]:
    """Fit a line in each input. Return the log of the error left, as a fraction, in y's units."""
    residuals = target.anomaly()
    for _ in range(3):
        target = target.reweighted(residuals)
        anomaly = target.anomaly()
        residuals = _robust_residuals(target, target.filter(inputs), anomaly, residuals)
    sizes = []
    for errors in (residuals, anomaly):
        if link == MULTIPLICATIVE:
            errors = np.exp(target.values) * np.expm1(-errors.clip(-30, 30))
        sizes.append(target.windows.typical_size(errors) + 1e-30)
    return np.log(sizes[0] / sizes[1]) @ target.windows.sums(target.trust > 0), target, residuals


def _robust_residuals(
    target: Target, design: np.ndarray, anomaly: np.ndarray, residuals: np.ndarray
) -> np.ndarray:
    """Take one step of reweighted least squares. Residuals are over 1 - freedom / rows."""
    roots = target.root_weights(residuals)
    gram, cross = moments(design * roots[:, None], np.nan_to_num(anomaly) * roots)
    ratio = len(gram) / max(np.count_nonzero(roots), 1)
    penalties = min(ratio, 4 * ratio**2) * np.diag(gram)
    fitted = design @ ridge(gram, cross, penalties).astype(np.float32)
    return (anomaly - fitted) * (1 + ratio)

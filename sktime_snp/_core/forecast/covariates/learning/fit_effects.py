"""Fitting effects: the link, the terms that all series share, and each series' own slopes."""

from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from sktime_snp._core.forecast.covariates.effects import (
    ABSOLUTE,
    MULTIPLICATIVE,
    RELATIVE,
    Effects,
    Link,
)
from sktime_snp._core.forecast.covariates.encoding import NUMBER, Encoder
from sktime_snp._core.forecast.covariates.learning.sampling import since_launch
from sktime_snp._core.forecast.covariates.learning.slopes import with_own_lines
from sktime_snp._core.forecast.covariates.learning.target import Target
from sktime_snp._core.forecast.covariates.regression import (
    Folds,
    block_score,
    moments,
    ridge,
    select,
)
from sktime_snp._core.forecast.covariates.terms import (
    FINE_PHASES,
    Terms,
    pair_block,
    single_blocks,
    term,
)
from sktime_snp._core.forecast.covariates.windows import Windows

MOST_TERMS = 256
#: So many inputs, those with the largest effects, are tried in pairs.
N_PAIRED = 4
#: The z-score at which a block of terms becomes a candidate.
MIN_SCORE = 1.0
#: The z-score by which an additive link must win, in series that are never negative.
TIE_SCORE = 1.0


class Candidate(NamedTuple):
    """A block of terms, which share a penalty."""

    score: float
    terms: list[tuple]
    anomalies: np.ndarray


def fit_effects(windows: Windows, encoder: Encoder, horizon: int) -> tuple[Effects, float]:
    """Return effects for no series yet, and the fraction of the anomalies' variance explained."""
    windows = since_launch(windows, encoder)
    spreads = Target.of(windows, Link(RELATIVE), horizon).units
    if not len(encoder.feature) or not spreads.any():
        return Effects.none(encoder), 0.0
    inputs, links = windows.inputs(encoder), [Link(RELATIVE)]
    if len(windows.index) > 1:
        links.append(Link(ABSOLUTE, float(np.median(spreads[spreads > 0]))))
    if (windows.y < 0).mean() < 0.01:
        links.append(Link(MULTIPLICATIVE))
    fits = {link: _fit_lines(Target.of(windows, link, horizon), inputs, link) for link in links}
    link = min(fits, key=lambda link: fits[link][0])
    if link.name != MULTIPLICATIVE and _is_mostly_positive(windows):
        product = Link(MULTIPLICATIVE)
        if _evidence_for_adding(*fits[link][1:], *fits[product][1:]) < TIE_SCORE:
            link = product
    _, target, residuals = fits[link]
    folds = Folds.of(windows.time, 2 * max(horizon, windows.period))
    candidates = _candidates(target, inputs, encoder.feature, residuals, folds)
    terms = Terms.of([row for each in candidates for row in each.terms])
    design = np.hstack([each.anomalies for each in candidates])
    block = np.repeat(np.arange(len(candidates)), [len(each.terms) for each in candidates])
    # A pair needs evidence of its own.
    owner = np.where(terms.partner < 0, encoder.feature[terms.input], 2**20 + block)
    anomaly = target.anomaly()
    for _ in range(2):
        residuals = _robust_residuals(target, design, anomaly, residuals)
    weights = _selected(target, design, block, owner, residuals, folds)
    effects = Effects.of(encoder, terms, weights, link)
    if len(windows.index) > 1:
        effects = with_own_lines(effects, target, folds)
    noises, left = target.noise(anomaly), anomaly - design @ weights.astype(np.float32)
    before, after = (np.nansum((each / noises) ** 2) + 1e-30 for each in (anomaly, left))
    patience = _patience(encoder, design, weights, owner, target.noise(left))
    return replace(effects, patience=patience).pruned(), 1 - after / before


def _selected(
    target: Target,
    design: np.ndarray,
    block: np.ndarray,
    owner: np.ndarray,
    residuals: np.ndarray,
    folds: Folds,
) -> np.ndarray:
    """Return the terms' weights. The phases alone compete for what is left of the season.

    Otherwise the ramps of any noise, whose means are not 0, could explain that by their phases.
    """
    windows, roots = target.windows, target.root_weights(residuals)
    n = min(windows.period, FINE_PHASES)
    hats = Terms.of([term(0, hat=(j, n)) for j in range(n)])
    phases = target.filter(hats.evaluate(np.ones((len(roots), 1)), windows.first, windows.phase()))
    return select(
        np.hstack([design, phases]) * roots[:, None],
        np.nan_to_num(target.anomaly()) * roots,
        np.r_[block, np.full(n, block.max() + 1)],
        np.r_[owner, np.full(n, -1)],
        folds,
        folds.noise(roots * np.nan_to_num(residuals)),
    )[:-n]


def _patience(
    encoder: Encoder, design: np.ndarray, weights: np.ndarray, owner: np.ndarray, noise: np.ndarray
) -> np.ndarray:
    """Return a quarter of each effect's variance over the noise's.

    That is how many steps a random walk of the noise takes to grow half as large as the effect.
    It is 0 for a feature that was often missing, as its gaps have an effect of their own.
    """
    patience = np.zeros(len(encoder.feature), int)
    for feature in np.setdiff1d(owner[weights != 0], encoder.feature[encoder.category < NUMBER]):
        effect = design[:, owner == feature] @ weights[owner == feature]
        ratio = np.median(noise) ** -2 * np.mean(effect**2) / (np.pi / 2)
        patience[encoder.feature == feature] = min(ratio / 4, encoder.memory)
    return patience


def _candidates(
    target: Target, inputs: np.ndarray, feature: np.ndarray, residuals: np.ndarray, folds: Folds
) -> list[Candidate]:
    """Return a line in each input, and the other blocks that best explain what the lines leave."""
    windows, roots = target.windows, target.root_weights(residuals)
    scaled, phase, lines = roots * np.nan_to_num(residuals), windows.phase(), target.filter(inputs)
    noise, n_inputs = folds.noise(scaled), inputs.shape[1]
    sizes = np.zeros(n_inputs)
    chosen: list[Candidate] = []

    def consider(blocks: list[list[tuple]]) -> float:
        terms = Terms.of([row for block in blocks for row in block])
        values = target.filter(terms.evaluate(inputs, windows.first, phase))
        gram, cross = moments(values * roots[:, None], scaled)
        scores = [0.0]
        for block, end in zip(blocks, np.cumsum([len(each) for each in blocks]), strict=True):
            own = slice(end - len(block), end)
            scores.append(block_score(gram[own, own], cross[own], noise))
            if scores[-1] > MIN_SCORE:
                chosen.append(Candidate(scores[-1], block, values[:, own].copy()))
        chosen.sort(key=lambda each: -each.score)
        del chosen[np.searchsorted(np.cumsum([len(each.terms) for each in chosen]), MOST_TERMS) :]
        return max(scores)

    gram, cross = moments(lines * roots[:, None], roots * np.nan_to_num(target.anomaly()))
    for k in range(n_inputs):
        line_score = block_score(gram[k : k + 1, k : k + 1], cross[k : k + 1], noise)
        sizes[k] = line_score + consider(single_blocks(k, inputs[:, k], windows.period))
    pairs = combinations(np.argsort(-sizes)[:N_PAIRED], 2)
    consider([pair_block(j, k, inputs) for j, k in pairs if feature[j] != feature[k]])
    return [Candidate(np.inf, [term(k)], lines[:, k : k + 1]) for k in range(n_inputs)] + chosen


def _fit_lines(target: Target, inputs: np.ndarray, link: Link) -> tuple[float, Target, np.ndarray]:
    """Fit a line in each input. Return the log of the error left, as a fraction, in y's units."""
    residuals = target.anomaly()
    for _ in range(3):
        target = target.reweighted(residuals)
        anomaly = target.anomaly()
        residuals = _robust_residuals(target, target.filter(inputs), anomaly, residuals)
    sizes = []
    for errors in (residuals, anomaly):
        if link.name == MULTIPLICATIVE:
            errors = np.exp(target.values) * np.expm1(-errors.clip(-30, 30))
        sizes.append(target.windows.typical_size(errors) + 1e-30)
    return np.log(sizes[0] / sizes[1]) @ target.windows.sums(target.trust > 0), target, residuals


def _is_mostly_positive(windows: Windows) -> bool:
    """Whether y is never negative, and seldom 0 before its last sale: no factor can lift a 0."""
    is_positive = windows.y > 0
    is_live = windows.running_sums(is_positive) < windows.sums(is_positive)[windows.window]
    return not (windows.y < 0).any() and (is_live & (windows.y == 0)).sum() < is_positive.sum() / 4


def _evidence_for_adding(
    target: Target, residuals: np.ndarray, log_target: Target, log_residuals: np.ndarray
) -> float:
    """Return the z-score by which an additive link's errors are the smaller, where inputs act.

    A level shift leaves large but smooth residuals, so the errors are their changes from row to
    row, and the loss is the log of an error's size.
    """
    windows, window = target.windows, target.windows.window

    def changes(values: np.ndarray) -> np.ndarray:
        return np.where(windows.first < np.arange(len(values)), values - np.roll(values, 1), np.nan)

    roots = np.sqrt(np.maximum(windows.y, log_target.units[window]))
    added = np.abs(changes(residuals)) * target.units[window]
    multiplied = np.abs(changes(log_residuals)) * roots * np.roll(roots, 1)
    least = 0.1 * windows.typical_size(np.minimum(added, multiplied))[window] + 1e-30
    weights = np.abs(changes(target.anomaly() - residuals)) / target.noise(residuals)
    gains = np.nan_to_num(weights * np.log((multiplied + least) / (added + least)))
    return float(gains.sum() / (np.linalg.norm(gains) + 1e-30))


def _robust_residuals(
    target: Target, design: np.ndarray, anomaly: np.ndarray, residuals: np.ndarray
) -> np.ndarray:
    """Take one step of reweighted least squares."""
    roots = target.root_weights(residuals)
    gram, cross = moments(design * roots[:, None], np.nan_to_num(anomaly) * roots)
    ratio = len(gram) / max(int(np.count_nonzero(roots)), 1)
    # Many columns for few rows need a penalty, and their residuals are too small.
    penalties = min(ratio, 4 * ratio**2) * np.diag(gram)
    fitted = design @ ridge(gram, cross, penalties).astype(np.float32)
    return (anomaly - fitted) * (1 + ratio)

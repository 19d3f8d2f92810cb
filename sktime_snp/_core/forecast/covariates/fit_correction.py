"""Fitting a correction to the errors of forecasts made inside the history."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from sktime_snp._core.forecast.covariates.correction import (
    BASE,
    Columns,
    Correction,
    Design,
    Situation,
)
from sktime_snp._core.forecast.covariates.encoding import Encoder
from sktime_snp._core.forecast.covariates.regression import (
    Folds,
    block_penalties,
    block_score,
    huber_weights,
    moments,
    ridge,
    select,
)
from sktime_snp._core.forecast.covariates.trees import boost
from sktime_snp._core.forecast.distribution import Distribution

MOST_PAST_INPUTS = 6
#: The most trees, and their depth.
MEDIAN_TREES, STRETCH_TREES = (150, 5), (30, 4)
RATE, CLIP = 0.15, 0.7
STRETCHES = np.exp(np.linspace(-4, 1, 101))
WPOW = 1.0


def fit_correction(
    situation: Situation,
    base: Distribution,
    known: Encoder,
    past: Encoder,
    folds: Folds,
    rng: np.random.Generator,
) -> Correction | None:
    """Return None if there is no `known` input, and no `past` one gains on held-out forecasts."""
    queries, width = situation.queries, situation.width
    errors = ((situation.adjusted[queries.target] - situation.median) / width).clip(-1e6, 1e6)
    # A wide forecast counts for more in the loss, but not a large series.
    logs = np.log(width)
    means = np.bincount(queries.window, logs) / np.maximum(np.bincount(queries.window), 1)
    weights = np.exp(WPOW * (logs - means[queries.window])).clip(0.25, 4)
    design = Design(known, past, float(np.median(situation.gain)))
    design = replace(design, past=_useful_past(design, situation, errors, weights, folds))
    if not len(known.feature) + len(design.past.feature):
        return None
    linear, split = design.columns(situation)
    is_held_out = folds.fold == folds.fold[np.argmax(queries.windows.time[queries.target])]
    coefficients, residuals = _robust_ridge(linear, errors, weights, folds, is_held_out)
    size = _size(residuals)
    trees, fitted = boost(
        split.values, residuals, weights, is_held_out, MEDIAN_TREES, RATE, CLIP * size, rng
    )
    residuals = residuals - fitted
    logs = np.log(np.abs(residuals) + size / 2)
    stretch_trees, logs = boost(
        split.values,
        logs - logs[~is_held_out].mean(),
        weights,
        is_held_out,
        STRETCH_TREES,
        0.15,
        2.0,
        rng,
    )
    offsets = base.knots[:, 1:-1] * (base.scale / width * np.exp(logs))[:, None]
    stretch = _best_stretch(
        *(each[is_held_out] for each in (residuals, offsets, weights)), ndtr(base.scores[1:-1])
    )
    return Correction(design, coefficients, trees, stretch_trees, stretch)


def _useful_past(
    design: Design, situation: Situation, errors: np.ndarray, weights: np.ndarray, folds: Folds
) -> Encoder:
    """Return the past-only inputs that add to everything else that a correction reads."""
    if not len(design.past.feature):
        return design.past
    roots = _root_weights(errors, weights)
    scaled = roots * errors
    scores = [
        block_score(
            *moments(np.hstack(design.past_blocks(situation, u)) * roots[:, None], scaled), 1
        )
        for u in situation.queries.windows.inputs(design.past).T
    ]
    past = design.past.take(np.sort(np.argsort(scores)[-MOST_PAST_INPUTS:]))
    values, owner, block = replace(design, past=past).columns(situation)[0]
    owner = np.where(np.isin(owner, past.feature), owner, BASE)
    coefficients, _ = select(
        values * roots[:, None], scaled, block, owner, folds, folds.noise(scaled)
    )
    return past.take(np.isin(past.feature, owner[coefficients != 0]))


def _robust_ridge(
    columns: Columns, errors: np.ndarray, weights: np.ndarray, folds: Folds, is_held_out: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the coefficients and residuals, by reweighted least squares."""
    residuals = errors
    for _ in range(3):
        roots = _root_weights(residuals, weights * ~is_held_out)
        gram, cross = moments(columns.values * roots[:, None], errors * roots)
        penalties = block_penalties(gram, cross, columns.block, folds.noise(residuals * roots))
        coefficients = ridge(gram, cross, np.minimum(penalties, 1e30)) * np.isfinite(penalties)
        residuals = errors - columns.values @ coefficients.astype(np.float32)
    return coefficients, residuals


def _best_stretch(
    residuals: np.ndarray, offsets: np.ndarray, weights: np.ndarray, levels: np.ndarray
) -> float:
    """Return the factor on the quantiles' `offsets` from the median with the least pinball loss.

    It is a weighted quantile of ``residual / offset``, as the loss is convex and piecewise linear.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = np.nan_to_num(residuals[:, None] / offsets).ravel()
    sizes = np.abs(offsets) * weights[:, None]
    goal = (sizes * np.where(offsets > 0, levels, 1 - levels)).sum()
    order = np.argsort(ratios)
    place = min(np.searchsorted(sizes.ravel()[order].cumsum(), goal), len(order) - 1)
    return float(np.clip(ratios[order[place]], 0.01, 2))


def _size(residuals: np.ndarray) -> float:
    sizes = np.abs(residuals)
    return float(np.minimum(sizes, np.quantile(sizes, 0.95)).mean() + 1e-6)


def _root_weights(residuals: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.sqrt(weights * huber_weights(2 * residuals / _size(residuals))).astype(np.float32)

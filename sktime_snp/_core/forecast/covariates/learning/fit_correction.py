"""Fitting a correction to the errors of forecasts made inside the history."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sktime_snp._core.forecast.covariates import regression
from sktime_snp._core.forecast.covariates.correction import (
    BASE,
    DECILES,
    Columns,
    Correction,
    Design,
    Situation,
    offsets,
)
from sktime_snp._core.forecast.covariates.effects import Effects, Removal
from sktime_snp._core.forecast.covariates.encoding import Encoder
from sktime_snp._core.forecast.covariates.regression import Folds, moments, pinball
from sktime_snp._core.forecast.covariates.stage import Run
from sktime_snp._core.forecast.covariates.trees import Boosting, Trees

FEWEST_TARGETS, MOST_KNOWN_INPUTS, MOST_PAST_INPUTS = 30, 5, 6
MEDIAN_TREES = Boosting(n_trees=150, depth=5, rate=0.12, knee=0.4, prior=30.0, n_fixed=2)
STRETCH_TREES = Boosting(n_trees=50, depth=3, rate=0.8, knee=0.2, prior=30.0, n_fixed=5)
#: The log of how much more the latest forecast counts than the earliest.
RECENCY = 1.0
#: The distance between analogues that differ by one deviation of the effect.
KEY_SCALE = 1.5
#: Later errors are larger than held-out ones, which the effects and the base did see, by this log.
OPTIMISM = 0.02


class Errors(NamedTuple):
    """The base's errors, in widths, and how they are weighed and held out."""

    values: np.ndarray
    weights: np.ndarray
    folds: Folds

    @property
    def is_held_out(self) -> np.ndarray:
        return self.folds.fold == self.folds.fold[self.folds.cluster.argmax()]

    def confirms(self, gains: np.ndarray, leniency: float = 0.0) -> bool:
        # A standard error from few clusters is itself uncertain.
        n_clusters = len(np.unique(self.folds.cluster[self.is_held_out]))
        return self.folds.confirms(
            gains * self.weights * self.is_held_out, (16 + 5 * leniency) / n_clusters - leniency
        )

    def root_weights(self, residuals: np.ndarray) -> np.ndarray:
        weights = self.weights * regression.huber_weights(2 * residuals / _size(residuals))
        return np.sqrt(weights).astype(np.float32)


def fit_correction(
    run: Run, column: int, effects: Effects, past: Encoder, horizon: int, rng: np.random.Generator
) -> Correction | None:
    """Return None if there is no covariate to read, or no gain on held-out forecasts."""
    situation = run.situations[column]
    is_known = ~np.isnan(situation.adjusted[situation.queries.target])
    rows = np.flatnonzero(is_known & situation.is_correctable)
    situation = situation.take(rows)
    if len(np.unique(situation.queries.target)) < FEWEST_TARGETS:
        return None
    base = run.forecast[(*np.unravel_index(rows, run.forecast.shape[:2]), column)]
    errors = _errors(situation, base.floor, horizon)
    design = _design(effects, run.removals[column], past, situation)
    design = replace(design, past=_useful_past(design, situation, errors))
    if not len(design.known.feature) + len(design.past.feature):
        return None

    linear, split = design.columns(situation)
    coefficients, residuals = _robust_ridge(linear, errors)
    rest = split.values, errors.weights, errors.is_held_out, rng
    trees, fitted = MEDIAN_TREES.fit(residuals, _size(residuals), *rest)
    residuals -= fitted
    if not (moves := errors.confirms(np.abs(errors.values) - np.abs(residuals))):
        coefficients, trees, residuals = 0 * coefficients, trees.emptied(), errors.values

    deciles = offsets(base) / situation.width[:, None]
    stretch = _fit_stretch(residuals, deciles, split.values, errors, rng)
    return Correction(design, coefficients, trees, stretch) if moves or stretch else None


def _errors(situation: Situation, floor: np.ndarray, horizon: int) -> Errors:
    queries, window, width = situation.queries, situation.queries.window, situation.width
    values = ((situation.adjusted[queries.target] - situation.median) / width).clip(-1e6, 1e6)
    # A median below the floor stops there, so it is right for an outcome at the floor.
    values[(queries.windows.y[queries.target] == floor) & (values > 0)] = 0
    folds = Folds.of(queries.windows.time[queries.target], max(horizon, queries.windows.period))
    # A wide forecast counts for more, as it does in the loss, but a large series does not.
    means = np.bincount(window, np.log(width)) / np.maximum(np.bincount(window), 1)
    weights = (width / np.exp(means[window])).clip(0.25, 4)
    weights *= np.exp(RECENCY * (folds.cluster / (folds.cluster.max() + 1) - 0.5))
    return Errors(values, weights, folds)


def _design(effects: Effects, removal: Removal, past: Encoder, situation: Situation) -> Design:
    """Read the inputs of the features whose effects vary most, and scale them by that."""
    sizes = np.bincount(effects.features, removal.parts.std(0))[effects.encoder.feature]
    main = np.argsort(-sizes, kind="stable")[:MOST_KNOWN_INPUTS]
    known = effects.encoder.take(main)
    spreads = np.r_[removal.effect.std(), removal.windows.inputs(known).std(0)]
    importance = np.r_[1, np.sqrt(sizes[main] / (sizes.max(initial=0) + 1e-30))]
    scales = KEY_SCALE * importance / (spreads + 1e-9)
    return Design(known, past, scales, float(np.median(situation.gain)))


def _useful_past(design: Design, situation: Situation, errors: Errors) -> Encoder:
    """Return the past-only inputs that add to everything else that a correction reads."""
    if not len(design.past.feature):
        return design.past
    roots = errors.root_weights(errors.values)
    scaled, scores = roots * errors.values, []
    for u in situation.queries.windows.inputs(design.past).T:
        values = np.hstack(design.past_blocks(situation, u), dtype=np.float32)
        scores.append(regression.block_score(*moments(values * roots[:, None], scaled), 1.0))
    past = design.past.take(np.sort(np.argsort(scores)[-MOST_PAST_INPUTS:]))
    values, owner, block = replace(design, past=past).columns(situation)[0]
    owner = np.where(np.isin(owner, past.feature), owner, BASE)
    coefficients = regression.select(
        values * roots[:, None], scaled, block, owner, errors.folds, errors.folds.noise(scaled)
    )
    return past.take(np.isin(past.feature, owner[coefficients != 0]))


def _robust_ridge(columns: Columns, errors: Errors) -> tuple[np.ndarray, np.ndarray]:
    """Return the coefficients and the residuals, by reweighted least squares."""
    residuals = errors.values
    for _ in range(3):
        roots = errors.root_weights(residuals) * ~errors.is_held_out
        gram, cross = moments(columns.values * roots[:, None], errors.values * roots)
        noise = errors.folds.noise(residuals * roots)
        coefficients = regression.block_ridge(gram, cross, columns.block, noise)
        residuals = errors.values - columns.values @ coefficients.astype(np.float32)
    return coefficients, residuals


def _fit_stretch(
    residuals: np.ndarray,
    deciles: np.ndarray,
    x: np.ndarray,
    errors: Errors,
    rng: np.random.Generator,
) -> Trees | None:
    """Return trees for the log of a factor on the width, unless that raises the quantile loss.

    They fit the 80% quantile of ``log(|residual| / bound)``, for the bounds of the 80% interval.
    Only held-out rows serve, as the other residuals were made small by the fit.
    """
    rows, coverage = errors.is_held_out, DECILES[-1] - DECILES[0]
    residuals, deciles = residuals[rows], deciles[rows]
    bounds = np.where(residuals > 0, deciles[:, -1], -deciles[:, 0])
    logs = np.log((np.abs(residuals) + 0.01) / (np.abs(bounds) + 0.01))
    rest = x[rows], np.ones(len(logs)), errors.folds.cluster[rows] % 4 == 0, rng
    trees, fitted = STRETCH_TREES.fit(logs - np.quantile(logs, coverage), 1.0, *rest, coverage)
    intercept = min(np.quantile(logs - fitted, coverage) + OPTIMISM, 1.0)
    stretched, gains = deciles * np.exp(fitted + intercept)[:, None], np.zeros(len(x))
    before, after = (pinball(residuals[:, None] - each, DECILES) for each in (deciles, stretched))
    gains[rows] = before - after
    return trees._replace(intercept=float(intercept)) if errors.confirms(gains, 2.0) else None


def _size(residuals: np.ndarray) -> float:
    sizes = np.abs(residuals)
    return float(np.minimum(sizes, np.quantile(sizes, 0.95)).mean() + 1e-6)

"""The order of the covariate stage's fit: effects, periods, the base, and then corrections."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sktime_snp._core.forecast.covariates.correction import DECILES
from sktime_snp._core.forecast.covariates.effects import Effects
from sktime_snp._core.forecast.covariates.encoding import Encoder
from sktime_snp._core.forecast.covariates.learning.fit_correction import fit_correction
from sktime_snp._core.forecast.covariates.learning.fit_effects import fit_effects
from sktime_snp._core.forecast.covariates.learning.sampling import MOST_ROWS, Sample, tails
from sktime_snp._core.forecast.covariates.learning.slopes import with_series
from sktime_snp._core.forecast.covariates.regression import Folds, pinball
from sktime_snp._core.forecast.covariates.stage import Covariates
from sktime_snp._core.forecast.panel import Panel
from sktime_snp._core.forecast.smoothing import SmoothingForecaster

#: Forecasts that corrections are learned from, and that effects are checked on.
N_EXAMPLES, N_CHECKS = 16_000, 4000
#: Effects that explain less than this fraction of the anomalies' variance are checked.
SURE_FRACTION = 0.25
#: The periods are revised if, without the effects, this fraction of the tracks has others.
REVISED_FRACTION = 0.25

Adapt = Callable[[SmoothingForecaster, Panel], SmoothingForecaster]
FindPeriods = Callable[[Sequence[np.ndarray]], np.ndarray]


class _Draft(NamedTuple):
    """A stage without corrections, or a pretrained one that is kept whole."""

    stage: Covariates
    sample: Sample
    past: Encoder | None = None  # None for a pretrained stage
    is_sure: bool = False


def fit_covariates(
    base: SmoothingForecaster,
    panel: Panel,
    horizon: int,
    rng: np.random.Generator,
    find_periods: FindPeriods | None = None,
    adapt: Adapt | None = None,
    pretrained: Covariates | None = None,
) -> tuple[SmoothingForecaster, Covariates | None]:
    """Return the base, adapted to what it will read, and the stage, if any covariate helps."""
    draft, adjusted = _draft(base, panel, horizon, rng, pretrained), None
    if draft and find_periods:
        # The effects may have hidden or faked a season. They depend on its phase in turn.
        adjusted = draft.stage.adjusted(panel)
        found = find_periods(adjusted.series)
        if (found != base.periods).any(-1).mean() > REVISED_FRACTION:
            base = replace(base, periods=found)
            draft, adjusted = _draft(base, panel, horizon, rng, pretrained), None
    if draft is None:
        return adapt(base, panel) if adapt else base, None
    stage, sample, past, is_sure = draft
    if past is None:
        return base, stage
    # Corrections adapt to the data too, and they learn better from a base that has not seen it.
    if is_sure or not adapt:
        corrected = _with_corrections(stage, sample, past)
        if not adapt or (corrected and all(corrected.corrections)):
            return base, corrected
    base = adapt(base, adjusted or stage.adjusted(panel))
    return base, _with_corrections(replace(stage, base=base), sample, past)


def for_series(
    stage: Covariates | None,
    base: SmoothingForecaster,
    panel: Panel,
    n_kept: int,
    horizon: int,
    find_periods: FindPeriods | None,
) -> tuple[SmoothingForecaster, Covariates | None]:
    """As `fit_covariates` without adaptation, for a panel whose first `n_kept` series are known."""
    if n_kept:
        return base, stage and _extended(stage, base, panel)
    rng = np.random.default_rng(0)
    return fit_covariates(base, panel, horizon, rng, find_periods, pretrained=stage)


def _draft(
    base: SmoothingForecaster,
    panel: Panel,
    horizon: int,
    rng: np.random.Generator,
    pretrained: Covariates | None,
) -> _Draft | None:
    if panel.covariates is None or not panel.n_categories or not panel.lengths.any():
        return None
    # A copy, so that adaptation draws the same numbers with and without X.
    sample = Sample.draw(panel, base.periods, horizon, deepcopy(rng))
    kept = pretrained and _transferred(pretrained, base, sample)
    if kept and kept.n_categories == panel.n_categories:
        return _Draft(kept, sample)
    encoder = Encoder.fit(sample.x, panel.n_categories)
    is_past = np.isin(encoder.feature, np.flatnonzero(panel.past_only))
    stage, is_sure = _with_effects(base, sample, encoder.take(~is_past), bool(is_past.any()))
    if kept and not (stage and _uses_new_category(stage, kept.n_categories, sample)):
        return _Draft(kept, sample)
    return _Draft(stage, sample, encoder.take(is_past), is_sure) if stage else None


def _extended(stage: Covariates, base: SmoothingForecaster, panel: Panel) -> Covariates:
    """Return the stage around `base`, with slopes for the series at the panel's end without any."""

    def widened(effects: Effects, column: int) -> Effects:
        index = np.arange(len(effects.units), len(panel.series))
        windows = tails(panel, base.periods, column, index, MOST_ROWS)
        return with_series(effects, windows, stage.horizon)

    effects = tuple(each and widened(each, column) for column, each in enumerate(stage.effects))
    return replace(stage, base=base, effects=effects)


def _transferred(stage: Covariates, base: SmoothingForecaster, sample: Sample) -> Covariates | None:
    """Return a stage from other series, unless its features are others or it does harm here."""
    panel = sample.panel
    kinds = [([n > 0 for n in each.n_categories], each.past_only) for each in (stage, panel)]
    if kinds[0] != kinds[1]:
        return None
    shared = tuple(e and replace(e, units=e.units[:0], slopes=e.slopes[:0]) for e in stage.effects)
    stage = _extended(replace(stage, effects=shared), base, panel)
    gains, folds = _gains(stage, sample)
    return None if folds.confirms(-gains.sum(1)) else stage


def _uses_new_category(stage: Covariates, n_known: tuple[int, ...], sample: Sample) -> bool:
    """Whether a category beyond each feature's first `n_known` has an effect.

    The commonest category has no input, so if it is new, its effect shows in the others'.
    """
    x = sample.x
    for encoder in (effects.encoder for effects in stage.effects if effects):
        for feature in np.unique(encoder.feature[encoder.category >= 0]):
            commonest = np.bincount(x[x[:, feature] >= 0, feature].astype(int)).argmax()
            if (
                encoder.category[encoder.feature == feature].max(initial=commonest)
                >= n_known[feature]
            ):
                return True
    return False


def _with_effects(
    base: SmoothingForecaster, sample: Sample, known: Encoder, has_past: bool
) -> tuple[Covariates | None, bool]:
    """Return a stage without corrections, and whether every column's effects are beyond doubt.

    Past-only inputs keep a column that has no effect.
    """
    panel, horizon = sample.panel, sample.horizon

    def staged(effects: list[Effects]) -> Covariates:
        kept = tuple(each if len(each.weights) or has_past else None for each in effects)
        kinds = panel.n_categories, panel.past_only
        return _extended(Covariates(base, horizon, *kinds, kept, (None,) * len(kept)), base, panel)

    fits = [fit_effects(sample.windows(c), known, horizon) for c in range(panel.n_columns)]
    effects = [each for each, _ in fits]
    stage = staged(effects)
    doubted = [
        c for c, (e, fraction) in enumerate(fits) if len(e.weights) and fraction < SURE_FRACTION
    ]
    if doubted:
        gains, folds = _gains(stage, sample)
        if failed := [column for column in doubted if not folds.confirms(gains[:, column])]:
            stage = staged(
                [Effects.none(known) if c in failed else e for c, e in enumerate(effects)]
            )
    is_sure = all(len(each.weights) and fraction >= SURE_FRACTION for each, fraction in fits)
    return stage if any(stage.effects) else None, is_sure


def _gains(stage: Covariates, sample: Sample) -> tuple[np.ndarray, Folds]:
    """Return the (forecasts, columns) falls in the base's quantile loss, over its series' mean."""
    series, n_observed, table = sample.forecasts(N_CHECKS)
    y, rows = sample.panel.series, n_observed[:, None] + table - 1
    if not len(series):
        return np.zeros((0, sample.panel.n_columns)), Folds.of(series, 1)
    actual, losses = np.array([y[i][each] for i, each in zip(series, rows, strict=True)]), []
    for model in (stage.base, stage):
        forecast = model.forecast(sample.panel, series, n_observed, table)
        errors = actual[..., None] - forecast.quantiles(DECILES)
        losses.append(np.nan_to_num(pinball(errors, DECILES)))
    _, place, counts = np.unique(series, return_inverse=True, return_counts=True)
    totals = np.add.reduceat(np.mean(losses, (0, 2)), counts.cumsum() - counts)
    gains = (losses[0] - losses[1]) / (totals / counts[:, None] + 1e-300)[place, None]
    time = sample.panel.offsets[series, None] + rows
    return gains.reshape(time.size, -1), Folds.of(time.ravel(), 2 * stage.horizon)


def _with_corrections(stage: Covariates, sample: Sample, past: Encoder) -> Covariates | None:
    effects, corrections = list(stage.effects), list(stage.corrections)
    series, n_observed, table = sample.forecasts(N_EXAMPLES)
    if len(series):
        run = stage.run(sample.panel, series, n_observed, table)
        for column, own in enumerate(effects):
            if own:
                corrections[column] = fit_correction(
                    run, column, own, past, stage.horizon, sample.rng
                )
    pairs = zip(effects, corrections, strict=True)
    kept = tuple(e if e and (len(e.weights) or correction) else None for e, correction in pairs)
    return replace(stage, effects=kept, corrections=tuple(corrections)) if any(kept) else None

"""The order of the covariate stage's fit: effects, then the base, then corrections."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace

import numpy as np

from sktime_snp._core.forecast.covariates.effects import Effects
from sktime_snp._core.forecast.covariates.encoding import Encoder
from sktime_snp._core.forecast.covariates.fit_correction import fit_correction
from sktime_snp._core.forecast.covariates.fit_effects import fit_effects
from sktime_snp._core.forecast.covariates.regression import Folds
from sktime_snp._core.forecast.covariates.slopes import with_series
from sktime_snp._core.forecast.covariates.stage import Covariates
from sktime_snp._core.forecast.covariates.windows import Windows
from sktime_snp._core.forecast.panel import Panel
from sktime_snp._core.forecast.smoothing import SmoothingForecaster

#: Shared effects are learned from at most so many rows, and values of X.
MOST_ROWS, MOST_CELLS = 2**15, 2**21
#: Each series in a sample gives at least so many of its last rows, if it has them.
FEWEST_ROWS = 1024
MOST_EXAMPLES, FEWEST_EXAMPLES, STEPS_AN_ORIGIN = 24_000, 50, 6
MOST_KNOWN_INPUTS = 6
ALIGNED = 0.5

Adapt = Callable[[SmoothingForecaster, Panel], SmoothingForecaster]


def fit_covariates(
    base: SmoothingForecaster,
    panel: Panel,
    horizon: int,
    rng: np.random.Generator,
    adapt: Adapt | None = None,
) -> tuple[SmoothingForecaster, Covariates | None]:
    """Return the base, adapted to what it will read, and the stage, if any covariate helps."""
    if panel.covariates is None or not panel.n_categories:
        return adapt(base, panel) if adapt else base, None
    # `adapt` draws the same numbers with and without X.
    rng = deepcopy(rng)
    samples = _samples(base, panel, rng)
    features = np.arange(len(panel.n_categories))
    encoder = Encoder.fit(samples[0].x(features), panel.n_categories)
    is_past = np.isin(encoder.feature, np.flatnonzero(panel.past_only))
    known, past = encoder.take(~is_past), encoder.take(is_past)
    fitted = [fit_effects(sample, known, horizon) for sample in samples]
    effects = tuple(each if len(each.weights) or is_past.any() else None for each in fitted)
    if not any(effects):
        return adapt(base, panel) if adapt else base, None
    stage = Covariates(base, horizon, effects, (None,) * len(effects))
    stage = extend(stage, base, panel)
    if adapt:
        stage = replace(stage, base=adapt(base, stage.adjusted(panel)))
    stage = _with_corrections(stage, samples[0], past, rng)
    return stage.base, stage if any(stage.effects) else None


def extend(stage: Covariates, base: SmoothingForecaster, panel: Panel) -> Covariates:
    """Return the stage around `base`, with effects for the series at the panel's end that lack them."""

    def extended(effects: Effects, column: int) -> Effects:
        index = np.arange(len(effects.units), len(panel.series))
        return with_series(effects, _tails(base, panel, column, index, MOST_ROWS), stage.horizon)

    effects = tuple(each and extended(each, column) for column, each in enumerate(stage.effects))
    return replace(stage, base=base, effects=effects)


def _tails(
    base: SmoothingForecaster, panel: Panel, column: int, index: np.ndarray, length: int
) -> Windows:
    end = panel.lengths[index]
    return Windows(panel, column, index, (end - length).clip(0), end, base.periods[index, column])


def _samples(base: SmoothingForecaster, panel: Panel, rng: np.random.Generator) -> list[Windows]:
    """Return the same last rows of some series, for each column."""
    lengths = panel.lengths
    n_rows = min(MOST_ROWS, MOST_CELLS // len(panel.n_categories))
    n_rows = max(n_rows // max(panel.n_columns // 4, 1), 4 * FEWEST_ROWS)
    length = max(n_rows // len(lengths), FEWEST_ROWS)
    order = rng.permutation(np.flatnonzero(lengths))
    n_series = np.searchsorted(np.minimum(lengths[order], length).cumsum(), n_rows) + 1
    index = np.sort(order[:n_series])
    return [_tails(base, panel, column, index, length) for column in range(panel.n_columns)]


def _with_corrections(
    stage: Covariates, sample: Windows, past: Encoder, rng: np.random.Generator
) -> Covariates:
    corrections = list(stage.corrections)
    series, n_observed, table = _examples(sample, stage.horizon, rng)
    run = stage.run(sample.panel, series, n_observed, table) if len(series) else None
    for column, situation in run.situations.items() if run else ():
        queries, effects = situation.queries, stage.effects[column]
        is_known = np.isfinite(situation.adjusted[queries.target] * situation.gain)
        rows = np.flatnonzero(is_known & (situation.gain > 0))
        time = queries.windows.time[queries.target[rows]]
        if len(np.unique(queries.target[rows])) < FEWEST_EXAMPLES:
            continue
        folds = Folds.of(time, max(stage.horizon, int(np.median(sample.periods[:, 0]))))
        base = run.forecast[(*np.unravel_index(rows, table.shape), column)]
        known = _main_inputs(effects, run.removals[column].parts)
        corrections[column] = fit_correction(situation.take(rows), base, known, past, folds, rng)
    effects = tuple(
        each if each and (len(each.weights) or correction) else None
        for each, correction in zip(stage.effects, corrections, strict=True)
    )
    return replace(stage, effects=effects, corrections=tuple(corrections))


def _examples(
    sample: Windows, horizon: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Draw origins in the sample, and steps for each. Some targets lie past a series' end."""
    n_steps, sizes = min(horizon, STEPS_AN_ORIGIN), sample.end - sample.begin
    most = max(MOST_EXAMPLES // sample.panel.n_columns, 2000) // n_steps
    rows = np.arange(sample.starts[-1])
    n_later = sample.starts[1:][sample.window] - rows
    period = sample.periods[sample.window, 0]
    length = sample.end[sample.window]
    is_late = length - n_later >= np.minimum(
        0.3 * length, 2 * sample.periods[sample.window, 1] + 20
    )
    chances = is_late * np.where(n_later % period == 0, 1 + ALIGNED / (1 - ALIGNED) * period, 1)
    if not chances.any():
        return rows[:0], rows[:0], rows[:0]
    rows = np.sort(rng.choice(rows, min(most, int(is_late.sum())), p=chances / chances.sum()))
    longest = np.minimum(horizon, n_later[rows])[:, None]
    table = 1 + ((np.arange(n_steps) + rng.random((len(rows), 1))) / n_steps * longest).astype(int)
    return sample.index[sample.window[rows]], (length - n_later)[rows], table


def _main_inputs(effects: Effects, parts: np.ndarray) -> Encoder:
    """Return the inputs of the features whose effects vary most."""
    sizes = np.bincount(effects.features, parts.std(0))[effects.encoder.feature]
    return effects.encoder.take(np.sort(np.argsort(-sizes, kind="stable")[:MOST_KNOWN_INPUTS]))

"""Choosing the reservoir expert: which columns and series it serves, its inputs and its setting.

A small pilot reservoir screens every column, so that ordinary data does not pay for a large one.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from sktime_snp._core.forecast.experts.reservoir import ColumnModel, Reservoir, ReservoirExpert
from sktime_snp._core.forecast.experts.selection import FEWEST_TO_JUDGE, Selection
from sktime_snp._core.forecast.experts.windows import Origins
from sktime_snp._utils.parallel import progress

Setting = tuple[float, float, float]
#: Gives a reservoir of so many neurons, with this setting and so many inputs.
Draw = Callable[[int, Setting, int], Reservoir]

#: The reservoirs tried, from long-lived and nearly linear to brief and strongly driven. Each is
#: (alpha, input scaling, recurrence), where beta * sr = recurrence * (1 - alpha), so states fade.
SETTINGS = ((0.0, 0.03, 0.95), (0.0, 0.2, 0.9), (0.5, 0.6, 0.9), (0.8, 0.6, 0.9), (0.4, 3.0, 0.5))
MOST_DRIVERS, LONGEST_LAG = 3, 24
#: A small reservoir must save this fraction of a column's squared error first.
PILOT_SETTING, PILOT_UNITS, PILOT_ORIGINS, PILOT_GAIN = (0.3, 0.8, 0.7), 24, 1000, 0.12
MIN_EVIDENCE = 4.0
SEARCH_ORIGINS, TRAINING_ORIGINS = 8_000, 30_000
#: Beyond this many promising columns, they share the time that so many would take.
FULL_SIZE_COLUMNS = 4


def try_reservoirs(selection: Selection, draw: Draw, n_units: int) -> None:
    """Admit a reservoir expert for the columns on which a pilot shows promise."""
    n_columns, steps = selection.panel.n_columns, selection.steps
    train, valid, final = (
        each.by_column() for each in (selection.train, selection.valid, selection.final)
    )
    pilots, forecasts = {}, np.full((len(selection.valid), len(steps)), np.nan)
    for column, drivers in enumerate(find_drivers(selection.train)):
        if len(train[column]) >= FEWEST_TO_JUDGE:
            reservoir = draw(min(PILOT_UNITS, n_units), PILOT_SETTING, len(drivers) + 1)
            pilot = _model(column, drivers, train[column], reservoir)
            pilots[column], forecasts[column::n_columns] = _tried(
                pilot, train[column], valid[column], steps, draw
            )
    is_helped = selection.is_helped(forecasts)
    # Far steps have so few independent errors that a return to the mean passes for dynamics.
    gains = selection.gains(forecasts)[steps < LONGEST_LAG].max(0)
    promising = np.flatnonzero((gains > PILOT_GAIN) & is_helped.any(0))
    fraction = min(FULL_SIZE_COLUMNS / max(len(promising), 1), 1)
    n_units = min(max(int(n_units * fraction**0.5), PILOT_UNITS), n_units)
    forecasts[:], models, settings = np.nan, [], list(SETTINGS)
    for rank, column in enumerate(
        progress(promising.tolist(), len(promising), "Training reservoirs")
    ):
        # A series that the pilot did not help would only teach noise.
        fitted, judged, refitted = (
            each[column].of_series(is_helped[:, column]) for each in (train, valid, final)
        )
        if len(fitted) < FEWEST_TO_JUDGE:
            continue
        pilot = pilots[column]
        sample = pilot.whole_spans(fitted, int(SEARCH_ORIGINS * fraction))
        trials = [
            replace(pilot, reservoir=draw(min(n_units, len(sample)), each, pilot.n_inputs))
            for each in settings
        ]
        losses = np.array([each.validated(sample, judged, steps)[0] for each in trials])
        best = int(losses[:, selection.nearest_probes()].mean(1).argmin())
        model, sample = trials[best], pilot.whole_spans(fitted, int(TRAINING_ORIGINS * fraction))
        _, penalties, forecasts[column::n_columns] = model.validated(
            sample, judged, steps, valid[column]
        )
        sample = pilot.whole_spans(refitted, int(TRAINING_ORIGINS * fraction))
        models.append(model.fitted(sample, penalties[selection.nearest_probes()]))
        if rank + 1 >= FULL_SIZE_COLUMNS:
            settings = [settings[best]]
    if not models:
        return
    # At step h there are about n / h independent errors, so the log gain must exceed 4 h / n.
    n_held_out = len(selection.all_valid) / n_columns
    least = np.maximum(1 - np.exp(-MIN_EVIDENCE * (steps + 1) / n_held_out), PILOT_GAIN / 2)
    is_proven = selection.gains(forecasts) > least[:, None]
    if is_proven.any():
        forecasts.reshape(-1, n_columns, len(steps))[:, ~is_proven.T] = np.nan
        kept = [model for model in models if is_proven[:, model.column].any()]
        selection.admit(ReservoirExpert(kept), forecasts)


def _tried(
    pilot: ColumnModel, train: Origins, valid: Origins, steps: np.ndarray, draw: Draw
) -> tuple[ColumnModel, np.ndarray]:
    """Return the pilot without the covariates that it gains little from, and its forecasts.

    Each must itself save `PILOT_GAIN` of the held-out squared error. The covariate stage's verdict
    would not do, as that cannot see a product of lags, for example.
    """
    sample, n_units = pilot.whole_spans(train, PILOT_ORIGINS), len(pilot.reservoir.weights().bias)
    loss, _, forecasts = pilot.validated(sample, valid, steps)
    for feature in pilot.features:
        reservoir = draw(n_units, PILOT_SETTING, pilot.n_inputs - 1)
        trial = replace(pilot, features=np.setdiff1d(pilot.features, feature), reservoir=reservoir)
        without = trial.validated(sample, valid, steps)
        if (loss - without[0])[steps < LONGEST_LAG].min() > np.log1p(-PILOT_GAIN):
            pilot, (loss, _, forecasts) = trial, without
    return pilot, forecasts


def _model(column: int, drivers: np.ndarray, train: Origins, reservoir: Reservoir) -> ColumnModel:
    n_columns = train.windows.tracks.n_columns
    columns, features = (
        np.append(column, drivers[drivers < n_columns]),
        drivers[drivers >= n_columns],
    )
    n_lags = int(np.clip(len(train) // (6 * (len(drivers) + 1)), 2, LONGEST_LAG))
    return ColumnModel(int(column), columns, features - n_columns, n_lags, reservoir)


def find_drivers(train: Origins) -> list[np.ndarray]:
    """Return, for each column, the few others that best foretell it. Features follow the columns.

    A driver's score is the largest correlation, at any lag, between its innovations and the
    column's. Where there are too few to choose from, all are kept, as a link may be nonlinear.
    """
    tracks = train.windows.tracks
    n_columns, tables = tracks.n_columns, []
    n_inputs = n_columns + (tracks.exog[0].shape[1] if tracks.exog else 0)
    if n_inputs <= MOST_DRIVERS + 1:
        return [np.delete(np.arange(n_inputs), column) for column in range(n_columns)]
    for first in range(0, len(tracks.lengths), n_columns):
        steps = np.arange(train.ends[first])
        table = train.windows.filled[steps[:, None] + tracks.starts[first : first + n_columns]]
        tables.append(
            np.c_[table, tracks.exog[first // n_columns][steps + 1]] if tracks.exog else table
        )
    table = np.vstack(tables)[-int(np.clip(2e9 / n_inputs / n_columns / LONGEST_LAG, 256, 4096)) :]
    table = (table - table.mean(0)).astype(np.float32)
    persistence = (table[1:] * table[:-1]).sum(0) / ((table**2).sum(0) + 1e-12)
    shocks = table[1:] - persistence * table[:-1]
    shocks /= np.linalg.norm(shocks, axis=0) + 1e-12
    scores = np.zeros((n_columns, n_inputs), np.float32)
    for lag in range(1, min(LONGEST_LAG, len(shocks) // 4) + 1):
        np.maximum(scores, np.abs(shocks[lag:, :n_columns].T @ shocks[:-lag]), out=scores)
    np.fill_diagonal(scores, 0)
    # The largest of m correlations of n independent values is about sqrt(2 log(m) / n).
    chance = (np.sqrt(2 * np.log(LONGEST_LAG * n_inputs)) + 0.5) / np.sqrt(len(shocks))
    best = np.argsort(-scores, axis=1)[:, :MOST_DRIVERS]
    return [np.sort(each[row[each] > chance]) for row, each in zip(scores, best, strict=True)]

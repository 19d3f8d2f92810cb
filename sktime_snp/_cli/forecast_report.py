"""What the forecast command prints."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from sktime_snp._adapters.pandas.calendars import TimeGrid
from sktime_snp._cli.csv_series import read_series
from sktime_snp._cli.forecast import BUNDLED
from sktime_snp._models.forecast.input_checks import MAX_STEPS, SHORTEST_SERIES, check_values
from sktime_snp._models.forecast.nsnp import NSNPForecastModel
from sktime_snp._utils.rules import whole

BACKTEST_ORIGINS = 100


def print_report(args: argparse.Namespace) -> None:

    whole(1, MAX_STEPS).check("--horizon", args.horizon)
    whole(0).check("--seed", args.seed)
    if not 1 < args.coverage < 100:
        raise ValueError(f"--coverage is a percentage between 1 and 100, got {args.coverage:g}.")
    table = _load(args)
    check_values(table.to_numpy(float), args.data, table.columns)
    grid = TimeGrid(table.index)
    positions = grid.positions(table.index)
    y = np.full((positions[-1] + 1, table.shape[1]), np.nan)
    y[positions] = table
    # Rows at the end that have a time but no values yet are what is to be forecast.
    y = y[: np.flatnonzero(~np.isnan(y).all(1))[-1] + 1]

    model = NSNPForecastModel(random_state=args.seed)
    model._fit_series([y], args.horizon)
    forecast = model._predict_series([y], args.horizon)
    tail = (1 - args.coverage / 100) / 2
    bounds = model._quantiles_of(forecast, [tail, 1 - tail])[0]
    times = grid.times(len(y) + np.arange(args.horizon))
    names = ["forecast", f"lower {args.coverage:g}%", f"upper {args.coverage:g}%"]
    scores = _backtest(y, args.horizon, args.seed)
    for i, column in enumerate(table.columns):
        values = np.column_stack([forecast.mean[0, :, i], bounds[:, i]])
        print(f"{column}: {len(y)} steps, forecast by NSNPForecaster")
        style = _number_style(y[:, i])
        print(pd.DataFrame(values, times, names).to_string(float_format=style.format))
        if scores is None or np.isnan(scores[1][0, i]):
            print("Too few values for a backtest.\n")
        else:
            steps, (ours, naive) = scores[0], map(style.format, scores[1][:, i])
            print(f"Backtest on the last {steps} steps, mean absolute error: {ours}", end="")
            print(f" (repeating the last value: {naive})\n")


def _load(args: argparse.Namespace) -> pd.DataFrame:

    path = Path(args.data)
    if args.data in BUNDLED:
        from sktime import datasets

        return getattr(datasets, BUNDLED[args.data])().to_frame(args.data)
    if not path.exists():
        raise ValueError(f"{args.data} is neither a file nor one of {', '.join(BUNDLED)}.")
    return read_series(path, args.columns, args.encoding, args.decimal, args.date_format)


def _backtest(y: np.ndarray, horizon: int, seed: int) -> tuple[int, np.ndarray] | None:
    """Hold the last quarter out of a new fit, and forecast it from every origin.

    Returns its length, and the mean absolute errors (ours and the last value's, columns).
    """

    held_out = len(y) // 4
    cut, steps = len(y) - held_out, min(horizon, held_out)
    if cut < SHORTEST_SERIES or np.isnan(y[:cut]).all(0).any():
        return None
    origins = np.unique(np.linspace(cut, len(y) - steps, BACKTEST_ORIGINS).astype(int))
    model = NSNPForecastModel(random_state=seed)
    model._fit_series([y[:cut]], steps)
    ours = model._predict_series([y], steps, origins=[origins]).mean
    last = pd.DataFrame(y).ffill().to_numpy()[origins - 1, None]
    truth = y[origins[:, None] + np.arange(steps)]
    errors = (pd.DataFrame(np.vstack(np.abs(truth - each))).mean() for each in (ours, last))
    return held_out, np.array(list(errors))


def _number_style(y: np.ndarray) -> str:
    """A format with enough decimals to show three digits of a typical change."""

    known = y[~np.isnan(y)]
    change = np.abs(np.diff(known, prepend=known[0])).mean() or abs(known[0]) or 1.0
    return f"{{:.{max(2 - int(np.floor(np.log10(change))), 0)}f}}"

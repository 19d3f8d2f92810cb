"""What the forecast command prints."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from sktime_snp._cli.csv_series import read_series
from sktime_snp._cli.forecast import BUNDLED
from sktime_snp._models.forecast.input_checks import MAX_STEPS, check_values
from sktime_snp._utils.rules import whole
from sktime_snp.forecasting import NSNPForecaster

BACKTEST_ORIGINS = 100


def print_report(args: argparse.Namespace) -> None:

    whole(1, MAX_STEPS).check("--horizon", args.horizon)
    whole(0).check("--seed", args.seed)
    if not 1 < args.coverage < 100:
        raise ValueError(f"--coverage is a percentage between 1 and 100, got {args.coverage:g}.")
    table = _load(args)
    check_values(table.to_numpy(float), args.data, table.columns)
    # Rows at the end that have a time but no values yet are what is to be forecast.
    y = table.loc[: table.last_valid_index()]

    model = NSNPForecaster(random_state=args.seed).fit(y, fh=range(1, args.horizon + 1))
    forecast, bounds = model.predict(), model.predict_interval(coverage=args.coverage / 100)
    names = ["forecast", f"lower {args.coverage:g}%", f"upper {args.coverage:g}%"]
    scores = _backtest(model, y, args.horizon)
    for i, column in enumerate(table.columns):
        values = np.column_stack([forecast[column], bounds[column]])
        print(f"{column}: {len(y)} steps, forecast by NSNPForecaster")
        style = _number_style(y[column].to_numpy(float))
        print(pd.DataFrame(values, forecast.index, names).to_string(float_format=style.format))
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


def _backtest(
    model: NSNPForecaster, y: pd.DataFrame, horizon: int
) -> tuple[int, np.ndarray] | None:
    """Hold the last quarter out of a new fit, and forecast it from origins all along it.

    Returns its length, and the mean absolute errors (ours and the last value's, columns).
    """

    steps = min(horizon, len(y) // 4)
    n_origins = len(y) // 4 - steps + 1
    stride = -(-n_origins // BACKTEST_ORIGINS)
    n_cutoffs = -(-n_origins // stride)
    try:
        table = model.backtest(
            y, fh=steps, n_cutoffs=n_cutoffs, step_length=stride, strategy="no-update_params"
        )
    except ValueError:  # too few values before the first cutoff
        return None
    last = y.ffill().reindex(table["cutoff"], method="ffill").to_numpy(float)
    table["last"] = last[np.arange(len(table)), y.columns.get_indexer(table["column"])]
    errors = table[["forecast", "last"]].sub(table["actual"], axis=0).abs()
    means = errors.groupby(table["column"]).mean().reindex(y.columns)
    return steps + (n_cutoffs - 1) * stride, means.to_numpy().T


def _number_style(y: np.ndarray) -> str:
    """A format with enough decimals to show three digits of a typical change."""

    known = y[~np.isnan(y)]
    change = np.abs(np.diff(known, prepend=known[0])).mean() or abs(known[0]) or 1.0
    return f"{{:.{max(2 - int(np.floor(np.log10(change))), 0)}f}}"

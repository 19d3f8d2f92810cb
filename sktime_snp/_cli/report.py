"""What the forecast command prints."""

import textwrap
from collections.abc import Iterator

import numpy as np
import pandas as pd

from sktime_snp._cli.console import say


def lengths(y: pd.DataFrame) -> pd.Series:
    """The number of rows of each series."""
    if y.index.nlevels == 1:
        return pd.Series([len(y)])
    return _by_series(y).size()


def print_forecasts(
    y: pd.DataFrame, table: pd.DataFrame, scores: pd.DataFrame | None, coverage: float
) -> None:
    """Print each series' forecasts, then the backtest. `table` has the series in `y`'s order."""
    histories = [((), y)] if y.index.nlevels == 1 else list(_by_series(y))
    shape = len(histories), -1, y.shape[1]
    times = table.iloc[:, -5].astype(str).to_numpy().reshape(shape)
    values = table.iloc[:, -3:].to_numpy().reshape(*shape, 3)
    header = ["", "forecast", f"lower {coverage:g}%", f"upper {coverage:g}%"]
    for i, (key, history) in enumerate(histories):
        for j, column in enumerate(y.columns):
            name = ", ".join([*np.atleast_1d(key), column])
            style = _number_style(history[column].to_numpy(float))
            rows = zip(times[i, :, j], values[i, :, j], strict=True)
            lines = _aligned([header, *([time, *map(style.format, row)] for time, row in rows)])
            say(f"{name}: {len(history)} steps, forecast by NSNPForecaster", *lines, "")
    _print_backtest(scores, coverage)


def print_summary(y: pd.DataFrame, scores: pd.DataFrame | None, coverage: float) -> None:
    *ids, time = y.index.names
    series = f"{len(lengths(y))} series by {', '.join(ids)}" if ids else "one series"
    columns = textwrap.shorten(", ".join(y.columns), 80)
    say(f"Read {len(y)} rows of {columns}: {series}, in order of {time}.")
    _print_backtest(scores, coverage)


def _print_backtest(scores: pd.DataFrame | None, coverage: float) -> None:
    if scores is None or (scores := scores.dropna(subset="actual")).empty:
        return
    errors = scores[["forecast", "seasonal_naive"]].sub(scores["actual"], axis=0).abs()
    errors["inside"] = scores["actual"].between(scores["lower"], scores["upper"])
    rows = [["", "forecast", "seasonal naive", f"inside the {coverage:g}% interval"]]
    for column, (*means, inside) in errors.groupby(scores["column"], sort=False).mean().iterrows():
        style = _number_style(np.array([0, max(means)]))
        rows.append([column, *map(style.format, means), f"{inside:.0%}"])
    cutoffs = scores["cutoff"].nunique()
    say(f"Backtest on the last quarter, from {cutoffs} cutoffs. Mean absolute errors:")
    say(*_aligned(rows))


def _by_series(y: pd.DataFrame) -> pd.api.typing.DataFrameGroupBy:
    return y.groupby(level=0 if y.index.nlevels == 2 else [*range(y.index.nlevels - 1)], sort=False)


def _aligned(rows: list[list[str]]) -> Iterator[str]:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for label, *cells in rows:
        yield "  ".join([label.ljust(first), *map(str.rjust, cells, widths)])


def _number_style(y: np.ndarray) -> str:
    """A format with enough decimals to show three digits of a typical change."""
    known = y[~np.isnan(y)]
    change = np.abs(np.diff(known, prepend=known[0])).mean() or abs(known[0]) or 1.0
    return f"{{:.{max(2 - int(np.floor(np.log10(change))), 0)}f}}"

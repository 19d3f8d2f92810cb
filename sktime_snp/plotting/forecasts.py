"""A forecast, and what it is made of."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator
from mpl_toolkits.axes_grid1 import make_axes_locatable

from sktime_snp.plotting.common import add_legend, axes_or_new

#: With more parts than this, the smallest are shown as one.
MOST_PARTS = 8
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}


def plot_forecast(
    forecaster: Any,
    y: Any,
    fh: Any = None,
    X: Any = None,
    *,
    series: Hashable = None,
    column: Hashable = None,
    coverage: float | Sequence[float] = (0.5, 0.8),
    n_past: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the history, forecast, intervals and level, and below them the seasons and effects.

    Parameters
    ----------
    forecaster : a fitted forecaster of either toolkit
        One of aeon's forecasts from the end of `y`, and has no intervals.
    y : the history to draw
        For sktime it may run past the cutoff, to show what happened.
    fh, X
        As for sktime's `predict`. For aeon, the number of steps and `exog`.
    series, column : optional
        Which series of a panel, and which column or channel, if there are several.
    coverage : float or list of float, default=(0.5, 0.8)
        The probability of each interval.
    n_past : int, optional
        How many rows before the forecast to draw. By default three times its length, at least 30.
    ax : Axes, optional
        The lower part of it is taken for the seasons and effects.
    """
    if not hasattr(forecaster, "explain"):
        raise TypeError(f"This plot is for forecasters, got {type(forecaster).__name__}.")
    bounds = None
    if hasattr(forecaster, "predict_interval"):
        parts = forecaster.explain(fh, X)
        bounds = forecaster.predict_interval(fh, X, np.ravel(coverage).tolist())
        y = _as_table(y)
    else:
        parts = forecaster.explain(y, X, fh)
        y = pd.DataFrame(np.asarray(y).T)
        parts.index += len(y) - 1
    if parts.index.nlevels > 1:
        series = _chosen("series", series, parts.index.droplevel(-1).unique())
        parts, bounds, y = (_rows_of(each, series) for each in (parts, bounds, y))
    name = _chosen("column", column, y.columns)
    if parts.columns.nlevels > 1:
        parts = parts.loc[:, parts.columns.get_level_values(0).isin([name])].droplevel(0, axis=1)
        bounds = None if bounds is None else bounds.loc[:, bounds.columns.isin([name], level=0)]

    actual = y[name].sort_index().loc[: parts.index[-1]].astype(float)
    n_past = max(3 * len(parts), 30) if n_past is None else n_past
    actual = actual.iloc[max(actual.index.searchsorted(parts.index[0]) - n_past, 0) :]
    # Rows are evenly spaced, so that nights and weekends without rows take no room.
    times = actual.index.union(parts.index)
    x, ax = times.get_indexer(parts.index), axes_or_new(ax, 5)
    marker = "o" if len(x) == 1 else None
    lines = {
        "actual": ax.plot(times.get_indexer(actual.index), actual, color="0.2", lw=1)[0],
        "forecast": ax.plot(x, parts.sum(axis=1, skipna=False), color="C0", marker=marker)[0],
        "level": ax.plot(x, parts["level"], color="C0", lw=1, ls="--")[0],
    }
    bands = {} if bounds is None else _draw_intervals(ax, x, bounds)
    add_legend(ax, [*lines.values(), *bands.values()], [*lines, *bands])
    if series is not None:
        ax.set_title(
            ", ".join(map(str, series if isinstance(series, tuple) else [series])), **PLAIN
        )
    ax.set_ylabel("" if y.shape[1] == 1 and name == 0 else str(name), **PLAIN)

    lowest = ax
    if parts.shape[1] > 1:
        lowest = _split_off(ax)
        _draw_parts(lowest, x, parts.drop(columns="level"))
        ax.tick_params(labelbottom=False)
    labels = times.astype(str).str.replace(r" (\d\d:\d\d)(:00)?", r"\n\1", n=1, regex=True)
    lowest.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    lowest.xaxis.set_major_formatter(
        FuncFormatter(lambda at, _: labels[int(at)] if 0 <= at < len(labels) else "")
    )
    lowest.set_xlabel(str(times.name or ""), **PLAIN)
    return ax


def _as_table(y: Any) -> pd.DataFrame:
    if isinstance(y, list) or np.ndim(y) == 3:  # a panel, as frames or as (series, column, time)
        return pd.concat(
            dict(enumerate(pd.DataFrame(a if isinstance(y, list) else a.T) for a in y))
        )
    return pd.DataFrame(y)


def _chosen(name: str, choice: Hashable, options: pd.Index) -> Hashable:
    if choice is None and len(options) == 1:
        return options[0]
    if choice not in options.tolist():
        raise ValueError(f"Pass {name}=, one of {options[:5].tolist()}, got {name}={choice!r}.")
    return choice


def _rows_of(table: Any, series: Hashable) -> Any:
    keys = list(range(table.index.nlevels - 1))
    return table[table.index.droplevel(-1).isin([series])].droplevel(keys) if keys else table


def _split_off(ax: Axes) -> Axes:
    """Give the lower part of `ax` to new axes, within the figure's layout if it is in one."""
    if (place := ax.get_subplotspec()) is None:
        return make_axes_locatable(ax).append_axes("bottom", "55%", pad=0.15, sharex=ax)
    places = place.subgridspec(2, 1, height_ratios=(1, 0.55), hspace=0.05)
    ax.set_subplotspec(places[0])
    return ax.figure.add_subplot(places[1], sharex=ax)


def _draw_intervals(ax: Axes, x: np.ndarray, bounds: pd.DataFrame) -> dict[str, Any]:
    if len(x) == 1:  # a band needs a width
        x, bounds = x + np.array([-0.4, 0.4]), bounds.iloc[[0, 0]]
    coverages, values = bounds.columns.get_level_values(1)[::2], bounds.to_numpy().T
    return {
        f"{100 * coverages[i]:g}% interval": ax.fill_between(
            x, values[2 * i], values[2 * i + 1], color="C0", alpha=0.3 / (1 + rank), lw=0
        )
        for rank, i in enumerate(np.argsort(coverages))
    }


def _draw_parts(ax: Axes, x: np.ndarray, parts: pd.DataFrame) -> None:
    """Stack the parts that raise the forecast above zero, and those that lower it below."""
    names, values = list(parts.columns), np.nan_to_num(parts.to_numpy().T)
    if len(names) > MOST_PARTS:
        kept = np.sort(np.argsort(-np.abs(values).sum(1), kind="stable")[: MOST_PARTS - 1])
        names = [*(names[i] for i in kept), f"{len(names) - len(kept)} others"]
        values = np.vstack([values[kept], np.delete(values, kept, 0).sum(0)])
    above, below, bars = np.zeros(len(x)), np.zeros(len(x)), []
    for i, part in enumerate(values):
        bars.append(ax.bar(x, part, 0.9, np.where(part > 0, above, below), color=f"C{i + 1}"))
        above, below = above + np.maximum(part, 0), below + np.minimum(part, 0)
    ax.use_sticky_edges = False
    ax.axhline(0, color="0.5", lw=0.6)
    ax.set_ylabel("added to the level")
    add_legend(ax, bars, names)

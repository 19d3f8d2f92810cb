"""``sktime-snp forecast``: forecasts, intervals and a backtest for one table."""

import argparse
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sktime_snp._cli import report
from sktime_snp._cli.console import note, printable, say
from sktime_snp._cli.files import as_csv, draft_of, without_zone
from sktime_snp._cli.readers.series import Task, load
from sktime_snp._models.forecast.input_checks import MAX_STEPS, SHORTEST_SERIES
from sktime_snp._utils import rules

#: The backtest has at most this many cutoffs, and fewer where that many would pass MOST_SCORED.
MOST_CUTOFFS = 20
MOST_SCORED = 50_000
MOST_PLOTTED = 4


def run(args: argparse.Namespace) -> None:
    (rules.whole(1, MAX_STEPS) | rules.NONE).check("--horizon", args.horizon)
    rules.whole(0).check("--seed", args.seed)
    if not 1 < args.coverage < 100:
        raise ValueError(f"--coverage is a percentage between 1 and 100, got {args.coverage:g}.")
    if args.plot:
        import_module("sktime_snp.plotting")  # a missing extra is reported before the work
    data, coverage = Path(args.data), args.coverage / 100
    with draft_of(args.output, data, args.plot) as output, draft_of(args.plot, data) as picture:
        task = load(args)
        from sktime_snp.forecasting import NSNPForecaster

        model = NSNPForecaster(
            adapt=not args.zero_shot, past_covariates=task.past_covariates, random_state=args.seed
        ).fit(task.y, task.X, fh=range(1, task.horizon + 1))
        table = _forecasts(model, task, coverage)
        scores = None if args.no_backtest else _backtest(model, task, coverage)
        if output:
            output.write_text(as_csv(table), "utf-8")
        if picture:
            _plot(model, task, coverage, picture)
    if args.output:
        report.print_summary(task.y, scores, args.coverage)
        say(f"Wrote {len(table)} forecasts to {args.output}.")
    else:
        report.print_forecasts(task.y, table, scores, args.coverage)


def _forecasts(model: Any, task: Task, coverage: float) -> pd.DataFrame:
    """A long table: the ids, the time, the column, the forecast and its bounds."""
    mean = model.predict(X=task.X_future)
    bounds = model.predict_interval(X=task.X_future, coverage=coverage).to_numpy().reshape(-1, 2)
    keys = mean.index.repeat(mean.shape[1]).to_frame(index=False)
    keys = without_zone(keys) if task.zone_is_inferred else keys
    values = {"column": np.tile(mean.columns, len(mean)), "forecast": mean.to_numpy().ravel()}
    values |= {"lower": bounds[:, 0], "upper": bounds[:, 1]}
    return pd.concat([keys, pd.DataFrame(values)], axis=1)


def _backtest(model: Any, task: Task, coverage: float) -> pd.DataFrame | None:
    """Hold the last quarter out of a new fit, and forecast it from cutoffs all along it."""
    lengths = report.lengths(task.y)
    held_out = max(lengths.max() // 4, 1)
    if lengths.max() - held_out < SHORTEST_SERIES:
        note("too few values for a backtest.")
        return None
    steps = min(task.horizon, held_out)
    affordable = MOST_SCORED // (steps * len(lengths) * task.y.shape[1])
    n_cutoffs = min(held_out - steps + 1, MOST_CUTOFFS, max(affordable, 2))
    stride = max((held_out - steps) // max(n_cutoffs - 1, 1), 1)
    options = {"n_cutoffs": n_cutoffs, "step_length": stride, "strategy": "no-update_params"}
    try:
        return model.backtest(task.y, task.X, steps, coverage=coverage, **options)
    except ValueError as error:  # such as a column that begins in the last quarter
        note(f"no backtest: {error}")
        return None


def _plot(model: Any, task: Task, coverage: float, path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.font_manager import findfont, get_font
    from matplotlib.text import Text

    from sktime_snp.plotting import plot_forecast

    keys = report.lengths(task.y).index if task.y.index.nlevels > 1 else [None]
    shown = [(key, column) for key in keys[:MOST_PLOTTED] for column in task.y][:MOST_PLOTTED]
    figure = Figure(figsize=(9, 4.5 * len(shown)), layout="constrained")
    for (key, column), ax in zip(
        shown, figure.subplots(len(shown), squeeze=False).flat, strict=True
    ):
        options = {"series": key, "column": column, "coverage": coverage, "ax": ax}
        plot_forecast(model, task.y, X=task.X_future, **options)
    for text in figure.findobj(Text):
        # A character that the font lacks would be an empty box, and so is spelled out.
        font = get_font(findfont(text.get_fontproperties()))
        lines = "\n".join(map(printable, text.get_text().split("\n")))
        lacking = {c for c in lines if not (c.isascii() or font.get_char_index(ord(c)))}
        text.set_text(lines.translate({ord(c): ascii(c)[1:-1] for c in lacking}))
    figure.savefig(path, format=path.suffix[1:] or "png")

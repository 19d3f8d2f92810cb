"""The public forecasting tasks, and their scores.

A model is fitted once, on all series of a task as a panel, before the first of the last `windows`
blocks of `horizon` steps. Each block is then forecast from everything before it.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

LEVELS = np.arange(1, 10) / 10


class Task(NamedTuple):
    spec: pd.Series  # its row of tasks.csv or practice.csv
    series: list[np.ndarray]  # with the test part
    y: pd.DataFrame
    X: pd.DataFrame | None
    steps_to_end: np.ndarray  # of each row of y

    def rows(self, first, last=None):
        """The rows from before block `first` (None: from the start) to before block `last`."""
        back = self.steps_to_end / self.spec.horizon
        is_late = True if first is None else back < self.spec.windows - first
        return is_late & (back >= self.spec.windows - last)

    def histories(self, window):
        return [y[: len(y) - (self.spec.windows - window) * self.spec.horizon] for y in self.series]


def specs(data_dir, practice=False):
    if not practice:
        return pd.read_csv(data_dir / "tasks" / "tasks.csv", index_col="task")
    table = pd.read_csv(data_dir / "tasks" / "practice.csv")
    return table.set_index(table["set"].rename("task")).assign(windows=1, quantile_loss="SQL")


def load(data_dir, spec, covariates=True):
    """Series with no value before the test are left out."""
    with np.load(data_dir / "tasks" / f"{spec['set']}.npz") as stored:
        series = np.split(stored["values"].astype(float), stored["lengths"].cumsum()[:-1])
    series = [y for y in series if np.isfinite(y[: -spec.windows * spec.horizon]).any()]
    lengths = np.array([len(y) for y in series])
    times = pd.period_range(end="2020-12-31", periods=lengths.max(), freq=spec.freq)
    steps_to_end = np.concatenate([np.arange(n)[::-1] for n in lengths])
    codes = np.repeat(np.arange(len(series)), lengths), len(times) - 1 - steps_to_end
    index = pd.MultiIndex([np.arange(len(series)), times], codes, names=["series", "time"])
    X, path = None, data_dir / "covariates" / f"{spec['set']}.csv"
    if covariates and path.exists():
        X = pd.read_csv(path, index_col=0).iloc[:, :-1].set_axis(index)
    return Task(spec, series, pd.DataFrame({"y": np.concatenate(series)}, index), X, steps_to_end)


def forecast(model, task):
    """Return the quantiles, (series, windows, horizon, levels), and the means, through sktime."""

    def X_of(first, last):
        return None if task.X is None else task.X[task.rows(first, last)]

    model.fit(task.y[task.rows(None, 0)], X_of(None, 0), fh=range(1, task.spec.horizon + 1))
    blocks = []
    for window in range(task.spec.windows):
        if window:
            model.update(task.y[task.rows(window - 1, window)], X_of(window - 1, window), False)
        X = X_of(window, window + 1)
        block = np.c_[model.predict_quantiles(X=X, alpha=list(LEVELS)), model.predict(X=X)]
        blocks.append(block.reshape(len(task.series), task.spec.horizon, -1))
    values = np.stack(blocks, axis=1)
    return values[..., :-1], values[..., -1]


def seasonal_naive(task):
    """Return (series, windows, horizon): the last observed value at each step's phase."""
    season, blocks = task.spec.season, []
    for window in range(task.spec.windows):
        cycles = []
        for y in task.histories(window):
            table = pd.DataFrame(
                np.append(np.full(-len(y) % season, np.nan), y).reshape(-1, season)
            )
            cycles.append(
                np.resize(table.ffill().iloc[-1].fillna(np.nanmean(y)), task.spec.horizon)
            )
        blocks.append(cycles)
    return np.swapaxes(blocks, 0, 1)


def score(task, quantiles, means):
    """MASE of the median, the quantile loss, the mean's scaled squared error, and 80% coverage."""
    spec = task.spec
    truth = np.reshape([y[-spec.windows * spec.horizon :] for y in task.series], means.shape)
    scales = np.transpose(
        [
            [
                np.nanmean(np.abs(y[spec.season :] - y[: -spec.season]))
                for y in task.histories(window)
            ]
            for window in range(spec.windows)
        ]
    )

    def scaled(losses):
        return np.ma.masked_invalid(np.nanmean(losses, axis=-1) / scales).mean()

    errors = truth[..., None] - quantiles
    pinball = 2 * np.maximum(LEVELS * errors, (LEVELS - 1) * errors).mean(-1)
    is_scaled = spec.quantile_loss == "SQL"
    is_inside = (errors[..., 0] >= 0) & (errors[..., -1] <= 0)
    return {
        "MASE": scaled(np.abs(errors[..., len(LEVELS) // 2])),
        "quantile loss": scaled(pinball)
        if is_scaled
        else np.nansum(pinball) / np.nansum(abs(truth)),
        "squared error": scaled((truth - means) ** 2 / scales[..., None]),
        "coverage": 100 * is_inside.sum() / np.isfinite(truth).sum(),
    }

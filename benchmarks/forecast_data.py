"""Data for forecasting, and the protocol under which the long series are scored.

ETT is split into 12, 4 and 4 months, and other sets 70, 10 and 20 percent. Columns are
standardised by the training part. A model is given the training and validation parts, holds the
latter out, and is not refitted. Every test window is then forecast, at stride 1.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from reservoirpy import datasets

from sktime_snp._core.forecast.panel import Panel

ETT_STEPS_A_DAY = {"ETTh1": 24, "ETTh2": 24, "ETTm1": 96}
GENERATED_STEPS = 10_000
SCORED_VALUES = 2**19


class Split(NamedTuple):
    values: np.ndarray  # (time, columns)
    train_end: int
    valid_end: int
    exog: np.ndarray | None = None


def load(data_dir, name):
    """ETT, exchange_rate, national_illness or stock; or generate mackey_glass, lorenz or narma."""
    exog = None
    if name == "mackey_glass":
        values = datasets.mackey_glass(GENERATED_STEPS, seed=0)
    elif name == "lorenz":
        values = datasets.lorenz(GENERATED_STEPS)
    elif name == "narma":
        drive, values = datasets.narma(GENERATED_STEPS, order=10, a1=0.3, a2=0.05, c=0.1, seed=0)
        exog = drive[-GENERATED_STEPS:]
    elif name == "stock":
        table = pd.read_csv(data_dir / "forecast" / "sse_composite_000001.csv", index_col=0)
        values = table.loc["2013-06-06":"2023-06-06", ["open", "close"]].to_numpy()
    else:
        values = pd.read_csv(data_dir / "forecast" / f"{name}.csv", index_col=0).to_numpy(float)
    n = len(values)
    ends = int(0.7 * n), n - int(0.2 * n), n
    if name in ETT_STEPS_A_DAY:
        ends = [months * 30 * ETT_STEPS_A_DAY[name] for months in (12, 16, 20)]
    train = values[: ends[0]]
    return Split((values[: ends[2]] - train.mean(0)) / train.std(0), ends[0], ends[1], exog)


def fit_on(model, split, horizon):
    """Fit an sktime forecaster, with the validation part as its hold-out."""
    model.set_params(validation_size=split.valid_end - split.train_end, refit=False)
    X = None if split.exog is None else pd.DataFrame(split.exog[: split.valid_end])
    return model.fit(pd.DataFrame(split.values[: split.valid_end]), X, fh=range(1, horizon + 1))


def origins_of(split, horizon, on="test", stride=1):
    """The numbers of steps seen by each forecast of the test or the validation part."""
    start, stop = split.valid_end, len(split.values)
    if on == "validation":
        start, stop = split.train_end, split.valid_end
    return np.arange(start, stop - horizon + 1, stride)


def forecasts(model, split, horizon, origins, part="blend"):
    """Yield chunks of (forecast, truth), of shape (origins, horizon, columns).

    "blend" is the model's distribution, and "bank" that without the experts. "expert" is the mean
    of its nonlinear expert alone, and "last" repeats the last value. The fitted parts are called
    directly, as `update_predict`'s table would hold every origin at every time.
    """
    forecaster, covariates, kinds = model.forecaster_, None, ()
    if split.exog is not None:
        covariates, kinds = [split.exog], (0,) * split.exog.shape[1]
    panel = Panel([split.values], np.zeros(1, int), covariates, kinds, tuple(map(bool, kinds)))
    size = max(SCORED_VALUES // (horizon * split.values.shape[1]), 1)
    for chunk in np.split(origins, range(size, len(origins), size)):
        series, forecast = np.zeros(len(chunk), int), split.values[chunk - 1, None]
        if part == "expert":
            problems = forecaster.blend.inputs.origins(panel, series, chunk)
            means = forecaster.blend.inputs.in_units(
                forecaster.expert.predict(problems), problems, series
            )
            forecast = np.where(np.isnan(means), forecast, means)
        elif part != "last":
            predictor = forecaster if part == "blend" else forecaster.predictor
            forecast = predictor.forecast(panel, series, chunk, horizon)
        yield forecast, futures(split, horizon, chunk)


def errors(model, split, horizon, origins, part="blend"):
    for forecast, truth in forecasts(model, split, horizon, origins, part):
        yield truth - (forecast if isinstance(forecast, np.ndarray) else forecast.mean())


def futures(split, horizon, origins):
    return sliding_window_view(split.values, horizon, axis=0)[origins].transpose(0, 2, 1)


def score(model, split, horizon, parts=("blend", "bank"), stride=1, on="test"):
    """Return {part: (MSE, MAE)}."""
    origins, scores = origins_of(split, horizon, on, stride), {}
    for part in parts:
        sums = [
            (np.vdot(e, e), abs(e).sum(), e.size)
            for e in errors(model, split, horizon, origins, part)
        ]
        squares, sizes, count = np.sum(sums, 0)
        scores[part] = float(squares / count), float(sizes / count)
    return scores


def short_sets():
    """Yield (name, seasonal period, [(train, test), ...]) for forecasts 6 steps ahead."""
    from aeon import datasets as aeon_data
    from sktime import datasets as sktime_data

    for name, period, y in (
        ("airline", 12, sktime_data.load_airline()),
        ("lynx", 10, sktime_data.load_lynx()),
        ("shampoo sales", 12, sktime_data.load_shampoo_sales()),
        ("US change", 4, sktime_data.load_uschange()[0]),
    ):
        y = y.reset_index(drop=True).rename("y").to_frame()
        yield name, period, [(y[: len(y) - k], y[len(y) - k :][:6]) for k in (18, 12, 6)]
    path = Path(aeon_data.__file__).parent / "data/m1_yearly_dataset/m1_yearly_dataset.tsf"
    table = aeon_data.load_from_tsf_file(str(path))[0].set_index("series_name")["series_value"]
    kept = {name: pd.Series(np.array(y, float)) for name, y in table.items() if len(y) >= 21}
    panel = pd.concat(kept, names=["series", "year"]).to_frame("y").sort_index()
    yield "M1 yearly", 1, [split_panel(panel, 6)]


def shops(n_shops, n_days, seed=0):
    """Daily counts with a weekly cycle, a wandering level and two kinds of promotion: (y, X)."""
    rng = np.random.default_rng(seed)
    shape, days = (n_shops, n_days), pd.period_range("2022-01-03", periods=n_days, freq="D")
    level = rng.normal(3, 0.8, (n_shops, 1)) + rng.normal(0, 0.015, shape).cumsum(1)
    week = np.array([-0.2, -0.2, -0.1, 0, 0.2, 0.4, -0.1]) + rng.normal(0, 0.1, (n_shops, 7))
    kind = rng.choice(3, shape, p=[0.85, 0.1, 0.05])
    uplift = np.array([0, 0.3, 0.7])[kind] * rng.uniform(0.5, 1.5, (n_shops, 1))
    sales = rng.poisson(np.exp(level + week[:, days.dayofweek] + uplift))
    index = pd.MultiIndex.from_product([range(n_shops), days], names=["shop", "day"])
    promotion = pd.Categorical.from_codes(kind.ravel(), ["none", "leaflet", "discount"])
    y = pd.DataFrame({"sales": sales.ravel().astype(float)}, index)
    return y, pd.DataFrame({"promotion": promotion}, index)


def split_panel(panel, steps):
    """Split the last `steps` rows off each series."""
    is_test = panel.groupby(level=0).cumcount(ascending=False) < steps
    return panel[~is_test], panel[is_test]

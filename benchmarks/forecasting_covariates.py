"""What covariates add to a forecast, beside boosted trees on lags, calendar and `X`.

A row of ``--only`` is a data set. Each forecaster is fitted once, before the first origin.
"""

import time
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor

from benchmarks import harness
from sktime_snp.forecasting import NSNPForecaster

DAY, TEST_DAYS, YEAR = 24, 60, 365
PEER_LAGS = *range(24, 49), 72, 96, 120, 144, 168, 336
WEEKS, N_ORIGINS, N_NOISE = 13, 4, 10


class Hourly(NamedTuple):
    y: pd.Series
    X: pd.DataFrame
    is_holiday: pd.Series


def bike_hire(folder):
    table = pd.read_csv(folder / "bike_hire.csv", index_col=0, parse_dates=True).asfreq("h")
    X = table[["holiday", "workingday", "weather", "temp", "atemp", "hum", "windspeed"]]
    return Hourly(table["users"], X, table["holiday"] > 0)


def victoria(folder):
    """Hourly means, in standard time, so that each day has 24 hours."""
    table = pd.read_csv(folder / "victoria_electricity.csv", index_col=0, parse_dates=True)
    table.index = table.index.tz_localize(None) + pd.Timedelta(hours=10)
    table = table[["Demand", "Temperature", "Holiday"]].astype(float).resample("h").mean()
    table = table.loc["2012-01-01":"2014-12-30"]
    return Hourly(table["Demand"], table[["Temperature", "Holiday"]], table["Holiday"] > 0)


def with_noise(X):
    noise = np.random.default_rng(0).normal(size=(len(X), N_NOISE))
    return X.join(pd.DataFrame(noise, X.index).add_prefix("noise "))


def fitted(y, X, steps):
    """Return a fitted forecaster, and the processor time of its fit."""
    start = time.process_time()
    model = NSNPForecaster(random_state=0).fit(y, X, fh=range(1, steps + 1))
    return model, time.process_time() - start


def day_ahead(y, X, n_days):
    """Return the means and 80% bounds of the last days, and the least time of three fits."""

    def rows(begin, end):
        return None if X is None else X.iloc[begin:end]

    first = len(y) - n_days * DAY
    fits = [fitted(y.iloc[:first], rows(0, first), DAY) for _ in range(3)]
    model, days = fits[0][0], []
    for origin in range(first, len(y), DAY):
        future = rows(origin, origin + DAY)
        bounds = model.predict_interval(X=future, coverage=0.8)
        days.append(np.column_stack([model.predict(X=future), bounds]))
        model.update(y.iloc[origin : origin + DAY], future, update_params=False)
    return np.vstack(days), min(seconds for _, seconds in fits)


def boosted_trees(y, X):
    """Return the peer's forecasts of the last days. Every lag is a day or more."""
    calendar = {name: getattr(y.index, name) for name in ("hour", "day_of_week", "day_of_year")}
    lags = {f"lag {lag}": y.shift(lag) for lag in PEER_LAGS}
    table, n = pd.get_dummies(X, dtype=float).assign(**calendar, **lags), TEST_DAYS * DAY
    return HistGradientBoostingRegressor(random_state=0).fit(table[:-n], y[:-n]).predict(table[-n:])


def hourly(args, name, data):
    y, X, is_holiday = data
    actual, is_holiday = (each.to_numpy()[-TEST_DAYS * DAY :] for each in (y, is_holiday))
    errors, seconds = {"peer": np.abs(actual - boosted_trees(y, X))}, {}
    for label, table in {"without": None, "with": X, "noise": with_noise(X)}.items():
        forecasts, seconds[label] = day_ahead(y, table, TEST_DAYS)
        errors[label] = np.abs(actual - forecasts[:, 0])
    _, low, high = day_ahead(y, X, YEAR)[0].T
    coverage = 100 * y[-YEAR * DAY :].between(low, high).groupby(lambda t: t.hour).mean()
    mae = {label: each.mean() for label, each in errors.items()}
    values = {
        "MAE": mae["with"],
        "without X": mae["without"],
        "peer": mae["peer"],
        "over the peer's": mae["with"] / mae["peer"],
        "on holidays": errors["with"][is_holiday].mean() / errors["peer"][is_holiday].mean(),
        "with noise, over without": mae["noise"] / mae["with"],
        "80% coverage, lowest hour": coverage.min(),
        "highest hour": coverage.max(),
        "fit (s)": seconds["with"],
        "fit without X (s)": seconds["without"],
    }
    frame = harness.record(args, "forecasting_covariates", name, values)
    harness.write_table(args, "forecasting_covariates", frame.rename_axis("data").round(3))


def walmart(args, folder):
    table = pd.read_csv(folder / "walmart_stores.csv", index_col=[0, 1], parse_dates=["Date"])
    y, X, dates = table[["Weekly_Sales"]], table.iloc[:, 1:], table.index.get_level_values(1)
    for end in dates.unique()[::-WEEKS][:N_ORIGINS][::-1]:
        cutoff = end - pd.Timedelta(weeks=WEEKS)
        past, future = dates <= cutoff, (dates > cutoff) & (dates <= end)
        mae, seconds = {}, {}
        for label, x in {"without": None, "with": X, "noise": with_noise(X)}.items():
            model, seconds[label] = fitted(y[past], None if x is None else x[past], WEEKS)
            forecast = model.predict(X=None if x is None else x[future])
            mae[label] = (y[future] - forecast).abs().mean(axis=None)
        values = {
            "MAE": mae["with"],
            "without X": mae["without"],
            "with X, over without": mae["with"] / mae["without"],
            "with noise, over without": mae["noise"] / mae["with"],
            "fit (s)": seconds["with"],
            "fit without X (s)": seconds["without"],
        }
        frame = harness.record(args, "forecasting_walmart", f"{cutoff:%Y-%m-%d}", values)
        harness.write_table(args, "forecasting_walmart", frame.rename_axis("cutoff").round(3))


def main():
    args = harness.options(__doc__).parse_args()
    folder, loaders = args.data / "covariates", {"bike hire": bike_hire, "Victoria": victoria}
    for name in harness.chosen([*loaders, "Walmart"], args):
        if name in loaders:
            hourly(args, name, loaders[name](folder))
        else:
            walmart(args, folder)


if __name__ == "__main__":
    main()

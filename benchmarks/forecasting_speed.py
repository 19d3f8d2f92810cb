"""The time of `NSNPForecaster` through sktime, once its kernels are compiled, and its updates."""

import resource
import sys

import numpy as np
import pandas as pd
from sktime.datasets import load_airline
from sktime.forecasting.model_evaluation import evaluate
from sktime.performance_metrics.forecasting import MeanAbsoluteError
from sktime.split import ExpandingWindowSplitter

from benchmarks import forecast_data as data
from benchmarks import forecast_tasks as tasks
from benchmarks import harness
from sktime_snp.forecasting import NSNPForecaster

STEPS = list(range(1, 13))
#: `evaluate` runs on the first series of these tasks, from a third of it on.
UPDATED_TASKS = (
    "chronos_zs/monash_m3_monthly",
    "chronos_zs/nn5",
    "gift/ett1/D/short",
    "gift/m4_hourly/H/short",
    "gift/us_births/W/short",
)


def waves(n_steps, n_columns):
    """Noisy daily cycles on a wandering level."""
    rng = np.random.default_rng(0)
    cycle = np.sin(2 * np.pi * (np.arange(n_steps)[:, None] / 24 + rng.random(n_columns)))
    level = rng.normal(0, 0.03, cycle.shape).cumsum(0)
    return pd.DataFrame(cycle + level + rng.normal(0, 0.2, cycle.shape))


def panel(n_series, n_steps):
    index = pd.MultiIndex.from_product([range(n_series), range(n_steps)], names=["series", "time"])
    return pd.DataFrame({"y": waves(n_steps, n_series).to_numpy().ravel("F")}, index)


def shops(n_shops):
    y, X = data.shops(n_shops, 500 + len(STEPS))
    return data.split_panel(y, len(STEPS))[0], *data.split_panel(X, len(STEPS))


SIZES = {
    "100 steps": lambda: (waves(100, 1), None, None),
    "10,000 steps": lambda: (waves(10_000, 1), None, None),
    "1,000,000 steps": lambda: (waves(1_000_000, 1), None, None),
    "1,000 columns of 500 steps": lambda: (waves(500, 1000), None, None),
    "1,000 shops of 500 steps, with X": lambda: shops(1000),
    "100,000 series of 128 steps": lambda: (panel(100_000, 128), None, None),
}


def forecaster(adapt=True):
    return NSNPForecaster(adapt=adapt, random_state=0, n_jobs=harness.THREADS)


def report(args, table, row, values):
    harness.write_table(args, table, harness.record(args, table, row, values), 3)


def measure_size(args, row):
    y, X, future = SIZES[row]()

    def seconds(adapt):
        def job():
            return forecaster(adapt).fit(y, X, fh=STEPS).predict(X=future)

        return harness.timed(job, 20 if y.size <= 100 else 1)[1]

    values = {"zero-shot, seconds": seconds(False), "default, seconds": seconds(True)}
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    values["the process's peak, GB"] = peak * (1 if sys.platform == "darwin" else 1024) / 1e9
    report(args, "forecasting_speed", row, values)


def measure_update(args, n_steps):
    y = waves(n_steps + 50, 1)
    model = forecaster().fit(y[:n_steps], fh=STEPS)
    rows = [y[t : t + 1] for t in range(n_steps, len(y))]
    times = [harness.timed(lambda row=row: model.update(row).predict())[1] for row in rows]
    values = {"update and predict, median ms": 1e3 * np.median(times)}
    report(args, "forecasting_update", f"after {n_steps:,} steps", values)


def measure_strategies(args, name):
    y, horizon = load_airline(), 12
    if name != "airline":
        task = tasks.load(args.data, tasks.specs(args.data).loc[name])
        y, horizon = task.y.loc[0].y.interpolate(), task.spec.horizon
    cv = ExpandingWindowSplitter(range(1, horizon + 1), len(y) // 3, max(len(y) // 30, 1))
    options = {"scoring": MeanAbsoluteError(), "error_score": "raise"}
    errors = {
        strategy: evaluate(forecaster(), cv, y, strategy=strategy, **options).iloc[:, 0].mean()
        for strategy in ("update", "refit")
    }
    errors["ratio"] = errors["update"] / errors["refit"]
    report(args, "forecasting_strategies", name, errors)


def main():
    args = harness.options(__doc__).parse_args()
    y, X, future = shops(4)
    forecaster().fit(y, X, fh=STEPS).predict(X=future)
    forecaster().fit(waves(300, 1), fh=STEPS).predict()
    for row in harness.chosen([*SIZES, "update", "airline", *UPDATED_TASKS], args):
        if row in SIZES:
            measure_size(args, row)
        elif row == "update":
            for n_steps in (2000, 1_000_000):
                measure_update(args, n_steps)
        else:
            measure_strategies(args, row)


if __name__ == "__main__":
    main()

"""Time and memory of the forecasters at defaults, through sktime, once their kernels are compiled.

Memory is the peak of what Python and NumPy allocate, traced in a second run.
"""

import tracemalloc

import numpy as np
import pandas as pd
from sktime.split import ExpandingWindowSplitter

from benchmarks import forecast_data as data
from benchmarks import harness
from benchmarks.forecasting import MODELS

STEPS = list(range(1, 13))
N_ORIGINS = 1000


def waves(n_steps, n_columns):
    """Noisy daily cycles with a nonlinear part, so that the reservoir stays in use."""
    rng = np.random.default_rng(0)
    cycle = np.sin(2 * np.pi * (np.arange(n_steps)[:, None] / 24 + rng.random(n_columns)))
    logistic = [rng.uniform(0.2, 0.8, n_columns)]
    for _ in range(n_steps - 1):
        logistic.append(3.9 * logistic[-1] * (1 - logistic[-1]))
    return pd.DataFrame(0.2 * cycle + np.array(logistic) + rng.normal(0, 0.01, cycle.shape))


def sized_jobs(args):
    """For each row, what prepares its data and returns the job to measure."""

    def fit_predict(y, X=None, future=None):
        return lambda model: model.fit(y, X, fh=STEPS).predict(X=future)

    def shops(n_shops):
        y, X = data.shops(n_shops, 500 + len(STEPS))
        return fit_predict(data.split_panel(y, len(STEPS))[0], *data.split_panel(X, len(STEPS)))

    def ett(horizon):
        split = data.load(args.data, "ETTh1")
        return lambda model: data.fit_on(model, split, horizon)

    return {
        "ETTh1, horizon 96, fit": lambda: ett(96),
        "ETTh1, horizon 720, fit": lambda: ett(720),
        "60 steps": lambda: fit_predict(waves(60, 1)),
        "10,000 steps": lambda: fit_predict(waves(10_000, 1)),
        "100,000 steps": lambda: fit_predict(waves(100_000, 1)),
        "100 columns of 500 steps": lambda: fit_predict(waves(500, 100)),
        "1,000 columns of 500 steps": lambda: fit_predict(waves(500, 1000)),
        "100 shops of 500 steps": lambda: shops(100),
        "1,000 shops of 500 steps": lambda: shops(1000),
    }


def measure_size(args, row, job):
    _, seconds = harness.timed(lambda: job(MODELS[args.model](random_state=0)))
    values = {f"{args.model}, seconds": seconds}
    if args.model == "NSNP":  # torch's allocations are not traced
        tracemalloc.start()
        job(MODELS[args.model](random_state=0))
        values["NSNP, MB"] = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
    frame = harness.record(args, "forecasting_speed", row, values)
    harness.write_table(args, "forecasting_speed", frame.rename_axis("fit and predict"), 3)


def measure_backtest(args):
    """`update_predict` against a loop of `update` and `predict`, on Mackey-Glass."""
    y = pd.Series(data.load(None, "mackey_glass").values[: 2000 + N_ORIGINS + len(STEPS), 0])
    # The training budget has no bearing on the time of a forecast.
    budget = {"max_iter": 500} if args.model == "MTSA-SNN" else {}
    model = MODELS[args.model](random_state=0, **budget).fit(y[:2000], fh=STEPS)
    cv = ExpandingWindowSplitter(STEPS, initial_window=1)
    batch, batch_seconds = harness.timed(lambda: model.update_predict(y[2000:], cv), repeats=3)
    loop, loop_seconds = harness.timed(
        lambda: [model.update(y[t : t + 1]).predict() for t in range(2000, 2000 + N_ORIGINS)]
    )
    values = {
        "update_predict, seconds": batch_seconds,
        "loop, seconds": loop_seconds,
        "times faster": loop_seconds / batch_seconds,
        "largest difference": (batch - pd.concat(loop, axis=1).to_numpy()).abs().max(axis=None),
        "nonlinear share": model.share_.mean(),
    }
    frame = harness.record(args, "forecasting_backtest", args.model, values)
    harness.write_table(args, "forecasting_backtest", frame.rename_axis("1,000 origins"), 3)


def main():
    parser = harness.options(__doc__)
    parser.add_argument("--model", choices=MODELS, default="NSNP")
    args = parser.parse_args()
    MODELS["NSNP"]().fit(waves(300, 1), fh=STEPS).predict()
    jobs = sized_jobs(args)
    for row in harness.chosen([*jobs, "backtest"], args):
        if row == "backtest":
            measure_backtest(args)
        else:
            measure_size(args, row, jobs[row]())


if __name__ == "__main__":
    main()

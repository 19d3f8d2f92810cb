"""Seconds to fit and to give quantiles for a task's last block, beside Chronos-2 and AutoETS.

It needs the packages chronos-forecasting and statsforecast. Everything has 2 threads, is warm, and
runs without covariates. AutoETS fits each series alone, so its time is scaled up from a sample.
"""

from functools import cache

import numpy as np
import pandas as pd

from benchmarks import forecast_tasks as tasks
from benchmarks import harness
from sktime_snp.forecasting import NSNPForecaster

ETS_SAMPLE = 40
TASKS = {
    "Chronos-2": [
        "chronos_zs/ETTh",
        "chronos_zs/monash_car_parts",
        "chronos_zs/monash_m3_monthly",
        "chronos_zs/nn5",
        "fev_bench/bizitobs_l2c_5T",
        "gift/ett1/15T/long",
        "gift/m4_hourly/H/short",
        "gift/us_births/D/short",
    ],
    "AutoETS": [
        "chronos_zs/monash_m1_yearly",
        "chronos_zs/monash_m1_quarterly",
        "chronos_zs/monash_m1_monthly",
        "chronos_zs/monash_m3_monthly",
        "gift/m4_hourly/H/short",
    ],
}
OURS = {"default": {}, "zero-shot": {"adapt": False}}


@cache
def chronos():
    import torch
    from chronos import Chronos2Pipeline

    torch.set_num_threads(harness.THREADS)
    pipeline = Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")
    pipeline.predict_quantiles([np.arange(100.0)], prediction_length=4)
    return pipeline


def time_chronos(histories, spec):
    pipeline, options = chronos(), {"quantile_levels": list(tasks.LEVELS), "batch_size": 32}
    return harness.timed(lambda: pipeline.predict_quantiles(histories, spec.horizon, **options))[1]


def time_ets(histories, spec):
    """On two cores, with no cost for the second."""
    from statsforecast.models import AutoETS

    def run(series):
        for y in series:
            AutoETS(season_length=int(spec.season)).forecast(
                y, spec.horizon, level=[20, 40, 60, 80]
            )

    run(histories[:1])
    sample = histories[:: -(-len(histories) // ETS_SAMPLE)]
    return harness.timed(lambda: run(sample))[1] * len(histories) / len(sample) / harness.THREADS


def time_ours(task, parameters):
    y, steps = task.y[task.rows(None, task.spec.windows - 1)], range(1, task.spec.horizon + 1)
    model = NSNPForecaster(n_jobs=harness.THREADS, random_state=0, **parameters)
    return harness.timed(
        lambda: model.fit(y, fh=steps).predict_quantiles(alpha=list(tasks.LEVELS)), 3
    )[1]


def main():
    parser = harness.options(__doc__)
    parser.add_argument("--peer", choices=TASKS, default="Chronos-2")
    args = parser.parse_args()
    specs, table = tasks.specs(args.data), f"forecasting_speed_{args.peer.lower().replace('-', '')}"
    for name in harness.chosen(TASKS[args.peer], args):
        task = tasks.load(args.data, specs.loc[name], covariates=False)
        seconds = {label: time_ours(task, parameters) for label, parameters in OURS.items()}
        time_peer = time_chronos if args.peer == "Chronos-2" else time_ets
        seconds[args.peer] = time_peer(task.histories(task.spec.windows - 1), task.spec)
        frame = harness.record(args, table, name, seconds)
    means = frame.apply(harness.geometric_mean)
    frame = pd.concat([frame, pd.DataFrame({"total": frame.sum(), "geometric mean": means}).T])
    ratios = {f"{label}, times faster": frame[args.peer] / frame[label] for label in OURS}
    print(harness.write_table(args, table, frame.assign(**ratios).rename_axis("seconds"), 3))


if __name__ == "__main__":
    main()

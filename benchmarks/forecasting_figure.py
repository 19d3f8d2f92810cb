"""The README's picture of forecast error against time, from two benchmarks' rows."""

import pandas as pd

from benchmarks import forecast_tasks
from benchmarks.harness import THREADS, geometric_mean, options
from benchmarks.speed_figure import draw

if __name__ == "__main__":
    args = options(__doc__).parse_args()
    seconds = pd.read_csv(args.out / "forecasting_speed_chronos2.csv", index_col=0)
    scores = pd.read_csv(args.out / "forecasting_tasks.csv", index_col=0)
    specs = forecast_tasks.specs(args.data)
    scores["Chronos-2 MASE"] = specs.Chronos2_mase / specs.naive_mase
    labels = {"default": "NSNPForecaster", "zero-shot": "NSNPForecaster, zero-shot"}
    points = {
        labels.get(name, name): (
            geometric_mean(seconds[name]),
            geometric_mean(scores[f"{name} MASE"]),
        )
        for name in seconds
    }
    ax = draw(points, f"{len(scores)} public tasks, on {THREADS} threads")
    ax.set_xlabel(f"seconds to fit and predict (geometric mean of {len(seconds)} tasks)")
    ax.set_ylabel("MASE over seasonal naive's")
    ax.invert_yaxis()
    ax.figure.savefig(args.out / "error_against_time.png", dpi=120)

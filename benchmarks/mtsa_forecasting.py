"""MTSA-SNN's forecasts of ETT, Mackey-Glass, exchange rates and a stock index.

A row is named SET-HORIZON at defaults, as in ``--only ETTh1-96``, or SET-HORIZON-VARIANT.
"""

import pandas as pd

from benchmarks import forecast_data, harness
from sktime_snp.forecasting import MTSASNNForecaster

HORIZONS = 96, 192, 336, 720
ALONE = {"linear_path": False, "window_length": 96}
VARIANTS = {
    "": {},
    "seed1": {"random_state": 1},
    "seed2": {"random_state": 2},
    "alone": ALONE,
    "strict": ALONE | {"sp": 1},  # the seasonal profile is a mean over all earlier cycles
}
#: Test MSE at each horizon, from Qiu et al. 2025.
DUET = {
    "ETTh1": (0.352, 0.398, 0.414, 0.429),
    "ETTh2": (0.270, 0.332, 0.353, 0.382),
    "ETTm1": (0.279, 0.320, 0.348, 0.405),
}
#: On ETTh1: from Wu et al. 2025, and from Table II of the MTSA-SNN paper.
SPIKF = 0.379, 0.432, 0.473, 0.474
PAPER = {"paper MSE": (0.235, 0.345, 0.358, 0.396), "paper MAE": (0.247, 0.371, 0.362, 0.439)}
PARTS = {"blend": "blend", "linear": "ridge", "path": "network", "last": "last value"}
SEEDS = ["ETTh1-96", "ETTh1-96-seed1", "ETTh1-96-seed2"]
OTHERS = ["mackey_glass-96", "exchange_rate-96", "stock-1", "stock-5", "stock-20"]


def horizons_of(name, suffix=""):
    return [f"{name}-{horizon}{suffix}" for horizon in HORIZONS]


ROWS = [row for name in DUET for row in horizons_of(name)] + SEEDS[1:] + OTHERS
ROWS += horizons_of("ETTh1", "-alone") + horizons_of("ETTh1", "-strict")


def measure(data, row):
    name, horizon, *variant = row.split("-")
    split, horizon = forecast_data.load(data, name), int(horizon)
    model = MTSASNNForecaster(**{"random_state": 0} | VARIANTS["".join(variant)])
    forecast_data.fit_on(model, split, horizon)
    scores = forecast_data.score(model, split, horizon, PARTS)
    values = {"network's share": model.share_.mean(), "steps": model.history_["step"][-1]}
    for part, (mse, mae) in scores.items():
        values |= {f"{PARTS[part]} MSE": mse, f"{PARTS[part]} MAE": mae}
    return values


def with_mean(frame, name):
    frame.loc[f"{name} mean"] = frame.mean(skipna=False)
    return frame


def write_tables(args, results):
    results = results.reindex(ROWS)
    errors = [f"{part} {kind}" for kind in ("MSE", "MAE") for part in ("blend", "ridge", "network")]
    parts = []
    for name, duet in DUET.items():
        published = {"DUET MSE": duet} | (PAPER if name == "ETTh1" else {})
        parts.append(with_mean(results.loc[horizons_of(name), errors].assign(**published), name))
    harness.write_table(args, "mtsa_ett", pd.concat(parts), digits=3)

    alone = results.loc[horizons_of("ETTh1", "-alone"), ["network MSE", "network MAE", "ridge MSE"]]
    strict = results.loc[horizons_of("ETTh1", "-strict"), "network MSE"].to_numpy()
    alone = alone.set_axis(horizons_of("ETTh1"))
    alone = alone.assign(**{"network MSE, sp=1": strict, "SpikF MSE": SPIKF} | PAPER)
    harness.write_table(args, "mtsa_network_alone", with_mean(alone, "ETTh1"), digits=3)

    seeds = results.loc[SEEDS, errors].set_axis(["seed 0", "seed 1", "seed 2"])
    harness.write_table(args, "mtsa_seeds", seeds)
    columns = [*errors[:3], "last value MSE", "blend MAE", "last value MAE", "network's share"]
    harness.write_table(args, "mtsa_other_series", results.loc[OTHERS, columns], digits=3)


if __name__ == "__main__":
    args = harness.options(__doc__).parse_args()
    for row in harness.chosen(ROWS, args):
        write_tables(args, harness.record(args, "mtsa_forecasting", row, measure(args.data, row)))

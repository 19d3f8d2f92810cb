"""MTSA-SNN's network alone on ETTh1, Mackey-Glass, exchange rates and a stock index.

It has a look-back of 96 and no seasonal profile, which would draw on earlier values. A row is
named SET-HORIZON, as in ``--only ETTh1-96``.
"""

from benchmarks import forecast_data, harness
from sktime_snp.forecasting import MTSASNNForecaster

ETT = [f"ETTh1-{horizon}" for horizon in (96, 192, 336, 720)]
OTHERS = ["mackey_glass-96", "exchange_rate-96", "stock-1", "stock-5", "stock-20"]
#: On ETTh1: from Wu et al. 2025, and from Table II of the MTSA-SNN paper.
PUBLISHED = {
    "SpikF MSE": (0.379, 0.432, 0.473, 0.474),
    "paper MSE": (0.235, 0.345, 0.358, 0.396),
    "paper MAE": (0.247, 0.371, 0.362, 0.439),
}
PARTS = {"expert": "network", "last": "last value"}


def measure(data, row):
    name, horizon = row.split("-")
    split, horizon = forecast_data.load(data, name), int(horizon)
    model = MTSASNNForecaster(linear_path=False, window_length=96, sp=1, random_state=0)
    forecast_data.fit_on(model, split, horizon)
    values = {}
    for part, (mse, mae) in forecast_data.score(model, split, horizon, PARTS).items():
        values |= {f"{PARTS[part]} MSE": mse, f"{PARTS[part]} MAE": mae}
    return values


def write_tables(args, results):
    ett = results.reindex(ETT)[["network MSE", "network MAE"]].assign(**PUBLISHED)
    ett.loc["ETTh1 mean"] = ett.mean(skipna=False)
    harness.write_table(args, "mtsa_network_alone", ett, digits=3)
    if len(others := results.reindex(OTHERS).dropna()):
        harness.write_table(args, "mtsa_other_series", others, digits=3)


if __name__ == "__main__":
    args = harness.options(__doc__).parse_args()
    for row in harness.chosen(ETT + OTHERS, args):
        write_tables(args, harness.record(args, "mtsa_forecasting", row, measure(args.data, row)))

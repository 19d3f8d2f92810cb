"""MTSA-SNN with parts switched off, on MIT-BIH's random split and on ETTm1 at horizon 96.

A row is named TASK-VARIANT, as in ``--only ETTm1-full``. The full networks also give the table
of firing rates and energy.
"""

from benchmarks import forecast_data, harness, heartbeats, mtsa_energy
from benchmarks.mtsa_heartbeats import scores
from sktime_snp.classification import MTSASNNClassifier
from sktime_snp.forecasting import MTSASNNForecaster

VARIANTS = {
    "full": {},
    "series": {"modalities": "series"},
    "image": {"modalities": "image"},
    "no_wavelet": {"wavelet": None},
    "no_fusion": {"fusion": False},
    "no_memory": {"memory": False},
}
SHARED = {"max_iter": 1500, "random_state": 0}
HORIZON, STRIDE = 96, 7


def classify(data, switches):
    """Return the model, and a function that scores it on the test part."""
    train, test = heartbeats.random_split(data)
    model = MTSASNNClassifier(**SHARED, **switches).fit(train.X, train.y)

    def score():
        values = scores(test.y, model.predict(test.X))
        return {f"MIT-BIH {name}": values[name] for name in ("accuracy", "macro F1")}

    return model, score


def forecast(data, switches):
    split = forecast_data.load(data, "ETTm1")
    model = MTSASNNForecaster(linear_path=False, window_length=96, **SHARED, **switches)
    forecast_data.fit_on(model, split, HORIZON)

    def score():
        mse, mae = forecast_data.score(model, split, HORIZON, ["expert"], STRIDE)["expert"]
        return {"ETTm1 MSE": mse, "ETTm1 MAE": mae}

    return model, score


TASKS = {"MITBIH": classify, "ETTm1": forecast}

if __name__ == "__main__":
    args = harness.options(__doc__).parse_args()
    for row in harness.chosen([f"{task}-{name}" for task in TASKS for name in VARIANTS], args):
        task, variant = row.split("-")
        model, score = TASKS[task](args.data, VARIANTS[variant])
        rows = harness.record(args, "mtsa_ablation", variant, score())
        harness.write_table(args, "mtsa_ablation", rows)
        if variant == "full":
            rows = harness.record(args, "mtsa_energy", task, mtsa_energy.estimate(model, score))
            harness.write_table(args, "mtsa_energy", rows, digits=3)

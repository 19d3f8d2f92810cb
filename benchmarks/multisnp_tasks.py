"""MultiSNP's features in regression and clustering, and on MIT-BIH, each beside aeon's models."""

import numpy as np
from aeon.classification.convolution_based import MiniRocketClassifier
from aeon.clustering import KShape, TimeSeriesKMeans
from aeon.datasets import load_cardano_sentiment, load_covid_3month
from aeon.regression.convolution_based import MultiRocketRegressor
from sklearn.metrics import adjusted_rand_score, f1_score, root_mean_squared_error
from sktime.datasets import load_tecator

from benchmarks import collections_data as data
from benchmarks.harness import THREADS, chosen, options, record, write_table
from benchmarks.heartbeats import patient_split
from sktime_snp.aeon import MultiSNPClassifier, MultiSNPRegressor, NSNPClusterer

REGRESSION_SETS = {
    "CardanoSentiment": load_cardano_sentiment,
    "Covid3Month": load_covid_3month,
    "Tecator": lambda split: load_tecator(split, return_type="numpy3D"),
}


def regression(args):
    for name, load in REGRESSION_SETS.items():
        (X, y), (X_test, y_test) = load("train"), load("test")
        row = {}
        for model in (MultiSNPRegressor, MultiRocketRegressor):
            fits = [model(random_state=seed).fit(X, y) for seed in range(3)]
            errors = [root_mean_squared_error(y_test, fit.predict(X_test)) for fit in fits]
            row[model.__name__] = np.mean(errors)
        row["ratio"] = row["MultiSNPRegressor"] / row["MultiRocketRegressor"]
        frame = record(args, "regression", name, row)
    frame.loc["**mean**"] = {"ratio": frame["ratio"].mean()}
    print(write_table(args, "regression", frame, digits=3))


def clustering(args):
    for name in chosen(data.names(args, "ucr"), args):
        X, y, _, _ = data.load(args, "ucr", name)
        k = len(set(y))
        models = {
            "NSNPClusterer": NSNPClusterer(k, random_state=0),
            "k-Shape": KShape(k, n_init=args.shape_starts, random_state=0),
            "k-means": TimeSeriesKMeans(
                k, distance="euclidean", averaging_method="mean", random_state=0
            ),
        }
        if args.ours:
            models = {"NSNPClusterer": models["NSNPClusterer"]}
        row = {label: adjusted_rand_score(y, m.fit_predict(X)) for label, m in models.items()}
        frame = record(args, "clustering", name, row)
    summary = frame.mean().to_frame(f"mean adjusted Rand index, {len(frame)} sets")
    print(write_table(args, "clustering", summary, digits=3))


def heartbeats(args):
    train, test = patient_split(args.data)
    models = {
        "MultiSNP": MultiSNPClassifier,
        "MultiSNP, balanced": lambda **given: MultiSNPClassifier(class_weight="balanced", **given),
        "MiniRocket": MiniRocketClassifier,
    }
    for label in chosen(models, args):
        model = models[label](n_jobs=THREADS, random_state=0)
        predicted = model.fit(train.X, train.y).predict(test.X)
        scores = f1_score(test.y, predicted, labels=list("NSV"), average=None)
        row = {"accuracy": np.mean(predicted == test.y), "macro F1": scores.mean()}
        row |= {f"F1 of {kind}": score for kind, score in zip("NSV", scores, strict=True)}
        frame = record(args, "multisnp_heartbeats", label, row)
    print(write_table(args, "multisnp_heartbeats", frame, digits=3))


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (regression, clustering, heartbeats)}
    parser = options(__doc__)
    parser.add_argument("task", choices=tasks)
    parser.add_argument("--shape-starts", type=int, default=1, help="k-Shape's n_init")
    parser.add_argument("--ours", action="store_true", help="keep the other clusterers' scores")
    args = parser.parse_args()
    tasks[args.task](args)

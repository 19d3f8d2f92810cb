"""MultiSNP on sensors: SKAB's pump (Katser and Kozitsin 2020), and sets with unrelated channels."""

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold

from benchmarks import collections_data as data
from benchmarks.harness import THREADS, options, record, timed, write_table
from sktime_snp.aeon import MultiSNPClassifier, RCRMSSNPClassifier, RCSNPClassifier
from sktime_snp.detection import MultiSNPSegmenter

WINDOW, STEP = 60, 30
SIZES = {"MultiSNP": "auto", "MultiSNP 10,000": 10_000}
MULTIVARIATE = [
    *(("uea", name) for name in ("BasicMotions", "ERing", "FingerMovements", "Handwriting")),
    *(("uea", "Libras"), ("uea", "NATOPS"), ("paper", "RobotFail")),
]


def recordings(args):
    """Each run's table of sensors, and its labels."""
    table = pd.read_csv(args.data / "sensors" / "skab.csv").drop(columns="datetime")
    return [(run.drop(columns=["run", "label"]), run["label"]) for _, run in table.groupby("run")]


def windows(args):
    """X, y and the run of every window with one label."""
    rows = [
        (sensors.to_numpy()[start : start + WINDOW].T, labels.iloc[start], run)
        for run, (sensors, labels) in enumerate(recordings(args))
        for start in range(0, len(labels) - WINDOW + 1, STEP)
        if labels.iloc[start : start + WINDOW].nunique() == 1
    ]
    return tuple(map(np.array, zip(*rows, strict=True)))


def folds(y, runs):
    known = np.flatnonzero(y != "other")
    splits = StratifiedGroupKFold(3).split(known, y[known], runs[known])
    return [(known[train], known[test]) for train, test in splits]


def faults(X):
    """Copies of `X` as broken equipment would give it. Each case loses another channel."""
    is_broken = (np.arange(len(X))[:, None] % X.shape[1] == np.arange(X.shape[1]))[:, :, None]
    return {
        "a dead channel": np.where(is_broken, 0, X),
        "a frozen channel": np.where(is_broken, X[:, :, :1], X),
        "all zeros": 0 * X,
        "units off by 1,000": 1000 * X,
        "channels reversed": X[:, ::-1],
    }


def accuracy(args):
    X, y, runs = windows(args)
    four = np.hstack([statistic(X, axis=2) for statistic in (np.mean, np.std, np.min, np.max)])
    for label, size in (SIZES | {"extra trees on four statistics": None}).items():
        scores = []
        for seed in range(10):
            model, inputs = MultiSNPClassifier(size, n_jobs=THREADS, random_state=seed), X
            if size is None:
                model, inputs = ExtraTreesClassifier(random_state=seed), four
            fits = (model.fit(inputs[a], y[a]).score(inputs[b], y[b]) for a, b in folds(y, runs))
            scores.append(np.mean(list(fits)))
        row = {"worst seed": min(scores), "mean": np.mean(scores), "best seed": max(scores)}
        frame = record(args, "sensors_accuracy", label, row)
    print(write_table(args, "sensors_accuracy", frame, digits=3))


def novelty(args):
    (X, y, runs), rows = windows(args), []
    for train, test in folds(y, runs):
        model = MultiSNPClassifier(n_jobs=THREADS, random_state=0)
        model.fit(X[train], y[train], groups=runs[train])
        usual = model.novelty(X[test])
        kinds = {"held-out runs": X[test], "unseen faults": X[y == "other"]} | faults(X[test])
        for kind, cases in kinds.items():
            scores = model.novelty(cases)
            is_odd = np.arange(len(usual) + len(scores)) >= len(usual)
            row = {"windows": kind, "median novelty": np.median(scores)}
            row["AUC against held-out runs"] = roc_auc_score(is_odd, np.r_[usual, scores])
            rows.append(row | {"mean confidence": model.predict_proba(cases).max(axis=1).mean()})
    frame = pd.DataFrame(rows).groupby("windows", sort=False).mean()
    print(write_table(args, "sensors_novelty", frame, digits=3))


def channels(args):
    """Each added channel is a real one, taken from a random other case."""
    models = {"MultiSNP": MultiSNPClassifier, "RC-RMS-SNP": RCRMSSNPClassifier}
    rows = []
    for group, name in MULTIVARIATE:
        X, y, X_test, y_test = data.load(args, group, name)
        for seed in range(2):
            rng, clean = np.random.default_rng(seed), data.rectangular(X, X_test)
            sources = np.arange(60) % clean[0].shape[1]
            noisy = [
                np.hstack([x, x[rng.integers(len(x), size=(len(x), 60)), sources]]) for x in clean
            ]
            for label, model in (models | {"RC-SNP": RCSNPClassifier}).items():
                fit = model(n_jobs=THREADS, random_state=seed).fit
                scores = [fit(train, y).score(test, y_test) for train, test in (clean, noisy)]
                rows.append([label, *scores])
    frame = pd.DataFrame(rows, columns=["", "as they are", "with 60 unrelated channels"])
    print(write_table(args, "sensors_channels", frame.groupby("", sort=False).mean(), digits=3))


def segmenter(args):
    runs = [(X, y) for X, y in recordings(args) if "other" not in set(y)]
    order = np.argsort([min(set(y) - {"normal"}) for _, y in runs], kind="stable")
    model, right, changes = MultiSNPSegmenter(n_jobs=THREADS, random_state=0), [], []
    for fold in range(3):
        model.fit(
            *map(list, zip(*(runs[i] for i in order if i not in order[fold::3]), strict=True))
        )
        for X, y in (runs[i] for i in order[fold::3]):
            right.append(model.transform(X)["labels"].to_numpy() == y.to_numpy())
            changes.append([len(model.predict(X)) - 1, (y != y.shift()).sum() - 1])
    rows = {"SKAB: steps labelled rightly": np.concatenate(right).mean()}
    rows["SKAB: changes of label in a run"], rows["SKAB: true changes"] = np.mean(changes, axis=0)

    rng, steps = np.random.default_rng(0), np.arange(3600 * 50)
    y = rng.integers(5, size=120).repeat(1500)
    X, X_test = np.sin((0.2 + 0.1 * y) * steps)[:, None] + rng.normal(size=(2, len(y), 8))
    rows["an hour of 8 channels at 50 Hz: s to fit"] = timed(lambda: model.fit(X, y))[1]
    rows["s to label another"] = timed(lambda: model.predict(X_test))[1]
    live = pd.DataFrame(X_test[:2000])
    rows_ms = [1000 * timed(lambda t=t: model.update(live[t : t + 1]))[1] for t in range(2000)]
    rows["ms for a live update of one row: median"] = np.median(rows_ms)
    rows["99th percentile"] = np.quantile(rows_ms, 0.99)
    print(write_table(args, "sensors_segmenter", pd.Series(rows).to_frame("measured"), digits=3))


if __name__ == "__main__":
    tasks = {task.__name__: task for task in (accuracy, novelty, channels, segmenter)}
    parser = options(__doc__)
    parser.add_argument("task", choices=tasks)
    args = parser.parse_args()
    tasks[args.task](args)

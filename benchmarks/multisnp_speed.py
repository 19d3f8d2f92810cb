"""Warm seconds for fit plus predict, beside aeon's MiniRocket, MultiRocket-Hydra and QUANT."""

from functools import partial

import numpy as np
import pandas as pd
from aeon.classification.convolution_based import MiniRocketClassifier, MultiRocketHydraClassifier
from aeon.classification.interval_based import QUANTClassifier
from sklearn.ensemble import ExtraTreesClassifier

from benchmarks import collections_data as data
from benchmarks.harness import THREADS, chosen, geometric_mean, options, record, timed, write_table
from sktime_snp.aeon import MultiSNPClassifier

OURS = ("MultiSNP", "MultiSNP 10,000")
SLOW = ("QUANT", "MultiRocket-Hydra")
MIN_LENGTHS = {"MiniRocket": 9, "MultiRocket-Hydra": 10}
COMMON = {"n_jobs": THREADS, "random_state": 0}
MODELS = {
    "MultiSNP 10,000": lambda: MultiSNPClassifier(10_000, **COMMON),
    "MultiSNP": lambda: MultiSNPClassifier(**COMMON),
    "MiniRocket": lambda: MiniRocketClassifier(**COMMON),
    # QUANT's own default forest, given the same threads as the others.
    "QUANT": lambda: QUANTClassifier(
        estimator=ExtraTreesClassifier(200, max_features=0.1, criterion="entropy", **COMMON)
    ),
    "MultiRocket-Hydra": lambda: MultiRocketHydraClassifier(**COMMON),
}


def fit_and_predict(model, X, y, X_test):
    return model().fit(X, y).predict(X_test)


def measure(X, y, X_test, y_test, skipped=()):
    row = {}
    for label, model in MODELS.items():
        if label in skipped:
            row[label] = np.nan
            continue
        train, test = data.rectangular(X, X_test, MIN_LENGTHS.get(label, 1))
        parts = train, y, test
        predicted, seconds = timed(partial(fit_and_predict, model, *parts))
        if seconds < 0.5:  # short runs are noisy
            seconds = min(seconds, timed(partial(fit_and_predict, model, *parts))[1])
        row |= {label: seconds, f"{label} accuracy": np.mean(predicted == y_test)}
    return row


def summary(frame):
    rows = {}
    for label in MODELS:
        rows[label] = {
            "accuracy": frame[f"{label} accuracy"].mean(),
            "sets timed": frame[label].count(),
            "seconds, PenDigits": frame[label].get("PenDigits"),
        }
        if label not in OURS:
            for ours in OURS:
                rows[label][f"{ours}: times faster"] = geometric_mean(frame[label] / frame[ours])
                rows[label][f"{ours}: at least"] = (frame[label] / frame[ours]).min()
    return pd.DataFrame(rows).T.rename_axis(f"{len(frame)} sets")


if __name__ == "__main__":
    parser = options(__doc__)
    parser.add_argument("--every", type=int, default=1, help="time slow peers on every n-th set")
    args = parser.parse_args()
    for channels in (1, 2):  # compile every model
        X = np.random.default_rng(0).normal(size=(12, channels, 30))
        measure(X, np.arange(12) % 2, X, np.arange(12) % 2)
    groups = {name: group for group in ("ucr", "uea") for name in data.names(args, group)}
    for name in chosen(groups, args):
        skipped = () if name in list(groups)[:: args.every] else SLOW
        row = measure(*data.load(args, groups[name], name), skipped)
        frame = record(args, "multisnp_speed", name, row)
    print(write_table(args, "multisnp_speed", summary(frame)))

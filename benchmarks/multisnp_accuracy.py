"""MultiSNP's accuracy on the default splits, as the mean of 3 seeds, beside published scores."""

import numpy as np
import pandas as pd
from aeon.classification.convolution_based import MultiRocketHydraClassifier
from sklearn.metrics import log_loss

from benchmarks import collections_data as data
from benchmarks.harness import THREADS, chosen, options, record, write_table
from sktime_snp.aeon import MultiSNPClassifier

GROUPS = ("ucr", "uea", "paper", "ucr_irregular")
PUBLISHED = {"HC2": "HIVE-COTE 2", "MR-Hydra": "MultiRocket-Hydra", "MiniROCKET": "MiniRocket"}


def measure(args, group, name):
    X, y, X_test, y_test = data.load(args, group, name)
    row, sizes = {}, {"MultiSNP": "auto", "MultiSNP 10,000": 10_000}
    for label, n_features in sizes.items():
        scores = []
        for seed in range(3):
            model = MultiSNPClassifier(n_features, n_jobs=THREADS, random_state=seed).fit(X, y)
            found = model.predict_proba(X_test)
            scores.append(np.mean(model.classes_[found.argmax(axis=1)] == y_test))
            if label == "MultiSNP" and seed == 0:
                row["log loss"] = log_loss(y_test, found, labels=model.classes_)
                row["novelty above .95"] = np.mean(model.novelty(X_test) > 0.95)
        row[label] = np.mean(scores)
    if group == "ucr_irregular" and not args.ours:
        padded, padded_test = data.rectangular(X, X_test)
        peer = MultiRocketHydraClassifier(random_state=0).fit(padded, y)
        row["MultiRocket-Hydra"] = peer.score(padded_test, y_test)
    elif group in ("ucr", "uea"):
        published = pd.read_csv(args.data / "published" / f"{group}.csv", index_col=0).loc[name]
        row |= {label: published[key] for key, label in PUBLISHED.items() if key in published}
    return row


if __name__ == "__main__":
    parser = options(__doc__ + " --only takes groups, or GROUP/NAME.")
    parser.add_argument("--ours", action="store_true", help="keep the peer's recorded scores")
    args = parser.parse_args()
    for group in GROUPS:
        rows = [f"{group}/{name}" for name in data.names(args, group)]
        for row in rows if chosen([group], args) else chosen(rows, args):
            frame = record(args, "multisnp_accuracy", row, measure(args, *row.split("/")))
    by_group = frame.groupby(lambda row: row.split("/")[0], sort=False)
    print(write_table(args, "multisnp_accuracy", by_group.mean().assign(sets=by_group.size())))
